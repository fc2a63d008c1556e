from functools import partial

import numpy as np
import pytest

from rbench.errors import InputError
from rbench.suites.tucker import (
    DTA,
    LRUT,
    STA,
    WTA,
    DynamicL1Tucker,
    GrowingBatch,
    InstantHOSVD,
    streams,
    track,
)
from tests.reference import tucker as reference

TRACKERS = {
    "dl1tucker": DynamicL1Tucker,
    "centred": partial(DynamicL1Tucker, centre=True, batch=3),
    "dtucker": partial(DynamicL1Tucker, solver="svd"),
    "dta": partial(DTA, forgetting=0.8),
    "sta": STA,
    "wta": partial(WTA, window=3),
    "lrut": LRUT,
    "hosvd": InstantHOSVD,
    "growing": partial(GrowingBatch, solver="fixed_point", centre=True),
}
every_tracker = pytest.mark.parametrize("make", TRACKERS.values(), ids=TRACKERS)


def stream_of(seed, shape, length=24):
    """Rank-2 measurements with an outlier and a change, cut to unequal sides."""
    rng = np.random.default_rng(seed)
    data, _ = streams.problem(rng, len(shape), max(shape), 2, length, 3, change_after=14, outlier_at=8)
    return data[:, *map(slice, shape)].copy()


def assert_same_spans(bases, expected, atol=1e-7):
    for Q, P in zip(bases, expected, strict=True):
        np.testing.assert_allclose(Q @ Q.mT, np.eye(len(Q)) if P is None else P @ P.mT, atol=atol)


@pytest.mark.parametrize(
    ("shape", "ranks", "solver", "settings"),
    [
        ((7, 6, 8), (2, 3, 2), "bit_flip", {}),
        ((9, 8), (2, 2), "bit_flip", {"batch": 5, "memory": 3, "threshold": "min"}),
        ((5, 4, 5, 4), (2, 1, 2, None), "bit_flip", {"batch": 4, "threshold": 0.3, "window": 0}),
        ((7, 6, 8), (2, 2, 2), "bit_flip", {"batch": 5, "centre": True, "threshold": 0.2}),
        ((7, 6, 8), (2, 2, 2), "bit_flip", {"rho": 0.8, "threshold": 0.3}),
        ((7, 6, 8), (2, 2, 2), "fixed_point", {"memory": 0, "threshold": 0.3}),
        ((7, 6, 8), (2, 2, 2), "svd", {"threshold": "max", "memory": 2}),
    ],
)
def test_dynamic_l1tucker_follows_algorithm_2_5(shape, ranks, solver, settings):
    settings = {"batch": 3, "memory": 6, "window": 3, "threshold": "median", "rho": 1.0} | settings
    solve = getattr(reference, "svd_step" if solver == "svd" else solver)
    stream = stream_of(0, shape)
    expected = reference.dynamic(stream, ranks, solve=solve, rng=np.random.default_rng(5), **settings)
    tracker = DynamicL1Tucker(
        ranks, solver=solver, process_probability=settings.pop("rho"), rng=5, **settings
    )
    for x in stream[: settings["batch"]]:
        assert tracker.bases is None
        tracker.update(x)
    resets = 0
    for x, (bases, reliability, rejected) in zip(stream[settings["batch"] :], expected, strict=True):
        tracker.update(x)
        assert_same_spans(tracker.bases, bases)
        assert (tracker.reliability, tracker.rejected) == (pytest.approx(reliability), rejected)
        resets += tracker.reset
    assert {rejected for *_, rejected in expected} == {False, True}
    assert bool(resets) == bool(settings["window"])


@pytest.mark.parametrize(
    ("make", "oracle"),
    [
        (partial(DTA, forgetting=0.7), partial(reference.dta, forgetting=0.7)),
        (InstantHOSVD, partial(reference.dta, forgetting=0)),
        (partial(STA, forgetting=0.98, fraction=0.3), partial(reference.sta, forgetting=0.98, fraction=0.3)),
        (partial(LRUT, extra=2, rng=3), lambda *args: reference.lrut(*args, 2, np.random.default_rng(3))),
    ],
    ids=["dta", "hosvd", "sta", "lrut"],
)
def test_baselines_equal_their_oracles(make, oracle):
    stream, ranks = stream_of(1, (7, 6, 8)), (2, 3, 2)
    expected = [np.array(bases) for bases in zip(*oracle(stream, ranks), strict=True)]
    assert_same_spans(track(make(ranks), stream).bases, expected, atol=1e-6)


def test_batch_trackers_refit_their_window():
    stream, ranks = stream_of(2, (7, 6, 8), length=9), (2, 3, 2)
    window = np.stack(stream[-4:], axis=-1)
    expected = reference.alternate(window, reference.hosvd(window, ranks), reference.svd_step)
    assert_same_spans([Q[-1] for Q in track(WTA(ranks, window=4), stream).bases], expected)

    tracker = GrowingBatch(ranks, solver="fixed_point", centre=True)
    before = [Q[-1] for Q in track(tracker, stream[:-1]).bases]
    tracker.update(stream[-1])
    centred = np.stack(stream - stream.mean(axis=0), axis=-1)
    assert_same_spans(tracker.bases, reference.alternate(centred, before, reference.fixed_point))
    np.testing.assert_allclose(tracker.mean, stream.mean(axis=0), atol=1e-12)


def test_without_a_batch_tracking_starts_from_given_or_random_bases():
    stream, truth = streams.problem(np.random.default_rng(3), length=15, snr_db=10)
    start = [Q[0] for Q in truth]
    frozen = track(DynamicL1Tucker(3, batch=0, threshold=1.0, window=0, init=start), stream)
    assert frozen.rejected.all()
    assert streams.mansse(frozen, truth).max() < 1e-12
    assert streams.final_mansse(track(DynamicL1Tucker(3, batch=0, threshold=0.0), stream), truth) < 0.01


def test_the_cross_validated_threshold_can_be_scaled():
    plain, scaled = DynamicL1Tucker(2), DynamicL1Tucker(2, threshold_scale=0.88)
    for tracker in plain, scaled:
        track(tracker, stream_of(4, (6, 6), length=2))
    assert 0 < scaled.threshold == 0.88 * plain.threshold


@every_tracker
@pytest.mark.parametrize("kind", ["zero", "constant", "rank one", "some zero", "one entry"])
def test_degenerate_streams_give_orthonormal_bases(make, kind):
    rng = np.random.default_rng(5)
    line = np.einsum("t,i,j,k->tijk", *(rng.standard_normal(size) for size in (16, 5, 6, 4)))
    stream = {
        "zero": 0 * line,
        "constant": np.ones(line.shape, int),
        "rank one": line,
        "some zero": rng.standard_normal(line.shape) * (np.arange(16) % 3 == 2)[:, None, None, None],
        "one entry": np.eye(16, 120).reshape(line.shape),
    }[kind]
    bases = track(make(3), stream).bases
    for Q in bases:
        np.testing.assert_allclose(Q.mT @ Q, np.broadcast_to(np.eye(3), (16, 3, 3)), atol=1e-9)
    if kind == "rank one" and make is not LRUT:
        np.testing.assert_allclose(
            reference.approximate(line[-1], [Q[-1] for Q in bases]), line[-1], atol=1e-5
        )


@every_tracker
@pytest.mark.parametrize("scale", [2.0**-520, 2.0**520])
def test_scale_does_not_matter(make, scale):
    stream = stream_of(6, (7, 6, 8))
    assert_same_spans(track(make(2), stream * scale).bases, track(make(2), stream).bases)


@every_tracker
def test_a_refused_measurement_changes_nothing_and_none_is_kept(make):
    stream = stream_of(7, (5, 6))
    tracker, reused = make(2), np.empty((5, 6))
    for x in stream:
        with pytest.raises(InputError, match=r"finite.*nan at index \(0, 0\)"):
            tracker.update(np.full((5, 6), np.nan))
        reused[:] = x
        tracker.update(reused)
        assert np.array_equal(reused, x)
        with pytest.raises(InputError, match=r"shape \(6, 5\), but the first had \(5, 6\)"):
            tracker.update(x.T)
    stream.flags.writeable = False
    for Q, expected in zip(tracker.bases, track(make(2), stream).bases, strict=True):
        assert np.array_equal(Q, expected[-1])


@pytest.mark.parametrize(
    ("make", "message"),
    [
        (partial(DynamicL1Tucker, 7), r"rank of mode 0 \(size 5\)"),
        (partial(DynamicL1Tucker, 2, batch=1), "needs batch >= 2"),
        (partial(DynamicL1Tucker, 2, batch=30), "ended after 24 measurements"),
        (partial(DynamicL1Tucker, 2, threshold="mean"), "Did you mean 'median'"),
        (partial(DynamicL1Tucker, 2, threshold=1.5), "threshold must be"),
        (partial(DynamicL1Tucker, 2, memory=0, centre=True), "memory must be at least 1"),
        (partial(DynamicL1Tucker, 2, init=[np.ones((5, 2)), np.eye(6, 2)]), "orthonormal"),
        (partial(DTA, 2, forgetting=1.1), "forgetting must be"),
        (partial(LRUT, 2, extra=4), "extra for mode 0"),
    ],
)
def test_bad_settings_are_named(make, message):
    with pytest.raises(InputError, match=message):
        track(make(), stream_of(8, (5, 6)))

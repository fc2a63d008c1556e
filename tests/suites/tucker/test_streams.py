import numpy as np
import pytest

from rbench.errors import InputError
from rbench.suites.tucker import streams
from tests.reference import tucker as reference

# Means and standard errors of 2,000 realizations by an independent NumPy implementation.
UPDATES = np.array([3, 44, 45, 50, 72, 80, 100])
FIGURE_2_26 = {
    "dl1tucker": ([.0635, .01057, .0119, .0130, .6536, .0175, .01070], [9, .7, 5, 6, 6, 8, .8]),
    "dta_short": ([.2088, .2045, .6884, .2057, .2224, .2042, .2091], [17, 17, 13, 17, 17, 17, 17]),
    "dta_long": ([.0931, .02230, .6530, .5493, .4592, .03126, .02247], [9, 1.2, 13, 14, 14, 1.9, 1.2]),
    "hosvd": ([.2898, .2878, .6907, .2906, .2906, .2888, .2933], [19, 20, 13, 20, 19, 20, 19]),
    "rejected": ([.114, .040, .993, .049, .994, .046, .040], [70, 40, 20, 50, 20, 50, 40]),
    "reliability": ([.1666, .2144, .0306, .2126, .0294, .2103, .2118], [10, 10, 2, 11, 2, 11, 10]),
}  # fmt: skip


def test_figure_2_26():
    rng, count = np.random.default_rng(0), 500
    values = {name: [] for name in FIGURE_2_26}
    for _ in range(count):
        stream, truth = streams.problem(rng, change_after=70, outlier_at=45)
        proposed = streams.dl1tucker(stream, 3)
        values["rejected"].append(streams.rejected(proposed, truth))
        values["reliability"].append(streams.reliability(proposed, truth))
        values["dl1tucker"].append(streams.mansse(proposed, truth))
        values["dta_short"].append(streams.mansse(streams.dta(stream, 3, 0.2), truth))
        values["dta_long"].append(streams.mansse(streams.dta(stream, 3, 0.8), truth))
        values["hosvd"].append(streams.mansse(streams.instant_hosvd(stream, 3), truth))
    for name, (means, errors) in FIGURE_2_26.items():
        # The spread is the reference's: a few hundred realizations may hold none of a rare event.
        allowed = 4 * np.array(errors) * 1e-4 * np.sqrt(1 + 2000 / count)
        if name.startswith("d"):
            allowed[UPDATES == 72] = 0.015  # depends on how the proximity is spread over its range
        assert (np.abs(np.mean(values[name], axis=0)[UPDATES - 1] - means) < allowed).all(), name


@pytest.mark.parametrize(("order", "dim", "rank"), [(2, 40, 1), (3, 10, 3), (4, 5, 3), (2, 10, 8), (2, 4, 4)])
def test_the_stream_has_its_snr_onr_and_proximity(order, dim, rank):
    rng = np.random.default_rng(1)
    stream, truth = streams.problem(rng, order, dim, rank, 900, 3, 20, change_after=500, outlier_at=7)
    energies = np.square(stream).reshape(900, -1).mean(axis=1)
    assert energies.argmax() == 6
    assert np.delete(energies, 6).mean() == pytest.approx(1 + 10**0.3, rel=0.15)
    assert energies[6] == pytest.approx(103, rel=4 * np.sqrt(2 / dim**order))
    for t in 499, 500:
        noise = stream[t] - reference.approximate(stream[t], [Q[t] for Q in truth])
        assert np.square(noise).mean() < 1.4
    least = max(2 * rank - dim, 0) / rank
    for Q in truth:
        assert np.array_equal(Q[0], Q[499])
        proximity = np.square(Q[499].T @ Q[500]).sum() / rank
        assert max(0.3, least) - 1e-6 < proximity < max(0.4, least) + 1e-6


def test_random_outliers_spare_the_first_measurements():
    stream, _ = streams.problem(np.random.default_rng(2), length=400, outlier_probability=0.5, clean=20)
    outliers = stream.std(axis=(1, 2, 3)) > 4
    assert not outliers[:20].any()
    assert outliers[20:].mean() == pytest.approx(0.5, abs=0.1)


def test_mansse_is_equation_2_53_and_takes_plain_lists():
    rng = np.random.default_rng(3)
    estimate, truth = (list(np.linalg.qr(rng.standard_normal((3, 5, 7, 2))).Q) for _ in range(2))
    squares = [np.square(Q @ Q.mT - P @ P.mT).sum(axis=(1, 2)) for Q, P in zip(estimate, truth, strict=True)]
    np.testing.assert_allclose(streams.mansse(estimate, truth), sum(squares) / (2 * 3 * 2))
    assert streams.change(estimate, None)[2] == streams.mansse(
        [Q[3] for Q in estimate], [Q[2] for Q in estimate]
    )
    for metric in streams.reliability, streams.rejected, streams.rejection_rate, streams.update_seconds:
        assert metric(estimate, truth) is None
    with pytest.raises(InputError, match="orthonormal"):
        streams.mansse([2 * Q for Q in estimate], truth)
    with pytest.raises(InputError, match="list of 3 arrays"):
        streams.mansse([Q[-1] for Q in estimate], truth)


@pytest.mark.parametrize(
    ("settings", "message"),
    [
        ({"rank": 11}, "dim is 10"),
        ({"order": 1}, "order"),
        ({"order": 9}, "limit"),
        ({"snr_db": "x"}, "snr_db"),
    ],
)
def test_bad_problems_are_refused(settings, message):
    with pytest.raises(InputError, match=message):
        streams.problem(np.random.default_rng(0), **settings)


@pytest.mark.parametrize(
    ("threshold", "error", "rate"),
    [
        (0.0, (0.0150, 0.0011), (0, 0)),
        (0.4, (0.0037, 0.0001), (0.103, 0.006)),
        (0.7, (0.0083, 0.0001), (1, 0)),
    ],
)
def test_figures_2_22_and_2_23(threshold, error, rate):
    rng, values = np.random.default_rng(4), []
    for _ in range(100):  # as many as the reference has, so its standard errors serve for both
        stream, truth = streams.problem(rng, 3, 10, 5, 30, 0, 14, outlier_probability=0.1, clean=5)
        estimate = streams.dl1tucker(stream, 5, batch=5, memory=10, window=0, threshold=threshold)
        values.append([streams.final_mansse(estimate, truth), streams.rejection_rate(estimate, truth)])
    for mean, (expected, se) in zip(np.mean(values, axis=0), (error, rate), strict=True):
        assert mean == pytest.approx(expected, abs=4 * np.sqrt(2) * se)

from functools import partial

import numpy as np
import pytest
from scipy.linalg import null_space

from rbench import InputError
from rbench.suites import detection
from tests.reference import detection as literal

DETECTORS = [detection.prior, detection.omp, detection.sbl, detection.ka_fixed, detection.ka_learned]


def draw(seed=0, **settings):
    return detection.problem(np.random.default_rng(seed), **settings)


def complex_normal(rng, *shape):
    return rng.standard_normal(shape) + 1j * rng.standard_normal(shape)


@pytest.mark.parametrize("kind", ["fourier", "damped", "gaussian"])
@pytest.mark.parametrize("project", [False, True])
@pytest.mark.parametrize("learn", [False, True])
def test_sparse_bayes_equals_the_literal_version(kind, project, learn):
    rng = np.random.default_rng(0)
    D = detection.fourier_atoms(13, rng.random(20)) * complex_normal(rng, 20)
    D = {"fourier": D, "damped": D * 0.9 ** np.arange(13)[:, None], "gaussian": complex_normal(rng, 13, 20)}[
        kind
    ]
    snapshots = 30 * complex_normal(rng, 2, 3) @ D[:, :3].T + complex_normal(rng, 2, 13)
    believed, nuisance = rng.random((2, 20)) < 0.3, complex_normal(rng, 13) if project else None
    B = null_space(nuisance.conj()[None]).conj().T if project else np.eye(13)
    expected = [
        literal.sparse_bayes(B @ D, B @ y, mask, learn) for y, mask in zip(snapshots, believed, strict=True)
    ]
    found = detection.sparse_bayes(D, snapshots, believed=believed, learn=learn, nuisance=nuisance)
    np.testing.assert_allclose(found, expected, atol=1e-7)


@pytest.mark.parametrize("shared", [False, True])
@pytest.mark.parametrize("seed", range(3))
def test_detectors_equal_the_literal_versions(seed, shared):
    data, truth = draw(seed, snr_db=[15])
    for row, (y, mask) in enumerate(zip(data.snapshots, data.prior, strict=True)):
        for found, pick in [
            (detection.oracle(data, truth), lambda A, z, row=row: np.flatnonzero(truth.support[row])),
            (detection.prior(data), lambda A, z, mask=mask: np.flatnonzero(mask)),
            (detection.omp(data, shared), partial(literal.omp, rank=14)),
            (detection.sbl(data, shared), partial(literal.sbl, rank=14)),
            (detection.ka_fixed(data, shared), partial(literal.sbl, rank=14, prior=mask)),
            (detection.ka_learned(data, shared), partial(literal.sbl, rank=14, prior=mask, learn=True)),
        ]:
            statistic, support = literal.glrt(data.dictionary, data.target, y, pick, shared)
            assert found.statistic[row] == pytest.approx(statistic, rel=1e-8)
            assert set(np.flatnonzero(found.support[row])) == set(support)


@pytest.mark.parametrize("detector", DETECTORS)
def test_a_snapshot_is_judged_alone_and_whatever_its_scale(detector):
    data, _ = draw(snr_db=[0, 20])
    data.prior[-1] = np.roll(data.prior[-1], 1)
    alone = [
        detector(data._replace(snapshots=1e-6 * y, prior=mask, target=3j * data.target)).statistic[0]
        for y, mask in zip(data.snapshots, data.prior, strict=True)
    ]
    np.testing.assert_allclose(detector(data).statistic, alone, rtol=1e-8)


@pytest.mark.parametrize("detector", DETECTORS)
def test_snapshots_without_noise(detector):
    data, truth = draw(rank=2, miss=0, wrong=0)
    clean = truth.interference[1]
    found = detector(data._replace(snapshots=[0 * clean, clean, clean + data.target])).statistic
    assert found[:2].tolist() == [1, 1]
    assert 1e6 < found[2] < np.inf


def test_a_repeated_atom_changes_nothing():
    data, _ = draw()
    twice = data._replace(dictionary=np.tile(data.dictionary, 2), prior=np.tile(data.prior, 2))
    np.testing.assert_allclose(detection.prior(twice).statistic, detection.prior(data).statistic)


def test_the_problem_has_the_stated_prior_and_powers():
    data, truth = draw(snr_db=[0, 20], miss=2, wrong=5)
    assert data.dictionary.shape == (32, 59)
    np.testing.assert_allclose(data.target, np.exp(2j * np.pi * np.arange(32) * 20 / 64) / 32**0.5)
    assert (truth.support & ~data.prior).sum(axis=1).tolist() == [2] * 4
    assert (~truth.support & data.prior).sum(axis=1).tolist() == [5] * 4
    np.testing.assert_allclose(data.snapshots[3] - data.snapshots[1], 10 * data.target)
    assert np.mean([np.abs(draw(seed)[1].interference[:2]) ** 2 for seed in range(200)]) == pytest.approx(
        1e3, 0.06
    )


@pytest.mark.parametrize(
    ("change", "message"),
    [
        ({"snapshots": np.ones((3, 31))}, r"\(count, 32\)"),
        ({"snapshots": np.full((3, 32), np.nan)}, "NaN"),
        ({"target": np.ones(31)}, "target must have"),
        ({"target": np.zeros(32)}, "target is zero"),
        ({"target": None}, "target must have"),
        ({"target": detection.fourier_atoms(32, 0)}, "multiple of the target"),
        ({"dictionary": np.ones(32)}, "dictionary must have"),
        ({"dictionary": np.eye(32, 5)}, "only 5 atoms"),
        ({"rank": 31}, "from 1 to 30"),
        ({"prior": None}, "boolean mask"),
        ({"prior": np.arange(59)}, "boolean mask"),
    ],
)
def test_bad_data(change, message):
    with pytest.raises(InputError, match=message):
        detection.ka_fixed(draw()[0]._replace(**change))


@pytest.mark.parametrize(
    ("settings", "message"),
    [({"miss": 15}, "from 0 to 14"), ({"wrong": 20}, "31 atoms"), ({"length": 2}, "length")],
)
def test_bad_settings(settings, message):
    with pytest.raises(InputError, match=message):
        detection.prior(draw(**settings)[0])

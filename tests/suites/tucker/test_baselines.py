import numpy as np
import pytest

from rbench.suites.tucker import glram, horpca, l1hooi, reconstruct, rttd, tensors, tpca_l1
from tests.reference import tucker as reference


def corrupted(seed, shape, ranks):
    return tensors.problem(np.random.default_rng(seed), shape, ranks, core_std=12, outliers=8, outlier_std=20)


@pytest.mark.parametrize(("shape", "mu"), [((5, 6, 4, 5), 100), ((30, 4, 5), 30), ((6, 7, 5), 0.03)])
def test_horpca_equals_its_oracle(shape, mu):
    X, _ = corrupted(0, shape, 2)
    np.testing.assert_allclose(horpca(X, 0.6, mu), reference.horpca(X, 0.6, mu), atol=1e-7)


def test_horpca_skips_empty_slices_without_changing_the_answer():
    X, _ = corrupted(0, (6, 8, 7), 2)
    X[2], X[:, [0, 5]] = 0, 0
    np.testing.assert_allclose(horpca(X, 0.6, 30), reference.horpca(X, 0.6, 30), atol=1e-7)
    assert not horpca(0 * X).any()


@pytest.mark.parametrize("ranks", [(2, 3, 2), (None, 2, 2)])
def test_rttd_equals_its_oracle(ranks):
    X, _ = corrupted(1, (7, 6, 8), ranks)
    expected = reference.rttd(X, ranks, 0.004, 1.3)
    np.testing.assert_allclose(reconstruct(rttd(X, ranks, 0.004, growth=1.3)), expected, atol=1e-6)


def test_without_dense_noise_both_remove_the_outliers_exactly():
    _, clean = corrupted(2, (14, 15, 16), 2)
    X = clean + 5 * (np.random.default_rng(3).random(clean.shape) < 0.02)
    assert tensors.nse(X, clean) > 0.5
    assert tensors.nse(rttd(X, 2), clean) < 1e-8
    assert tensors.nse(horpca(X, 0.5, tol=1e-6), clean) < 1e-8


def test_glram_alternates_from_the_coordinate_axes():
    X, _ = corrupted(4, (7, 6, 9), (3, 2, None))
    expected = reference.approximate(X, reference.glram(X, (3, 2), tol=0))
    np.testing.assert_allclose(reconstruct(glram(X, (3, 2), tol=0)), expected, atol=1e-6)


def test_tpca_l1_equals_its_oracle():
    X, _ = corrupted(4, (7, 6, 9), (3, 2, None))
    expected = reference.approximate(X, reference.tpca_l1(X, (3, 2), np.random.default_rng(1)))
    np.testing.assert_allclose(reconstruct(tpca_l1(X, (3, 2), rng=1)), expected, atol=1e-6)


def test_tpca_l1_ends_at_a_fixed_point_that_depends_on_its_start():
    X = np.random.default_rng(5).standard_normal((6, 7, 20))
    norms = set()
    for seed in range(5):
        core, factors = tpca_l1(X, 1, rng=seed)
        norms.add(np.abs(core).sum().round(3))
        again = l1hooi(X, [1, 1, None], init=factors)
        assert np.abs(again.core).sum() == pytest.approx(np.abs(core).sum())
    assert len(norms) > 1


def test_tpca_l1_finds_the_subspaces_of_higher_rank():
    _, clean = corrupted(6, (7, 8, 12), (3, 2, None))
    assert tensors.nse(tpca_l1(clean, (3, 2)), clean) < 1e-20

from functools import partial

import numpy as np
import pytest
import tensorly
from tensorly.decomposition import tucker as tensorly_tucker

from rbench.errors import InputError
from rbench.suites import tucker
from rbench.suites.tucker import hooi, hosvd, l1hooi, l1hosvd, l1pca, pca, reconstruct, tensors
from tests.reference import tucker as reference

METHODS = {
    "hosvd": hosvd,
    "hooi": hooi,
    "l1hosvd": l1hosvd,
    "l1hooi": l1hooi,
    "l1hooi by bit flipping": partial(l1hooi, solver="bit_flip"),
    "rttd": tucker.rttd,
    "horpca_hosvd": tucker.horpca_hosvd,
    "glram": lambda X, ranks: tucker.glram(X, ranks[:2]),
    "tpca_l1": lambda X, ranks: tucker.tpca_l1(X, ranks[:2]),
    "l1tucker2_exact": lambda X, ranks: tucker.l1tucker2_exact(X),
}
every_method = pytest.mark.parametrize("fit", METHODS.values(), ids=METHODS)
SHAPES = [((9, 14), (3, 3)), ((7, 8, 9), (2, 3, 4)), ((40, 3, 4), (3, 2, 2)), ((5, 4, 6, 5), (2, 3, 2, 2))]


def noisy(seed, shape, ranks):
    return tensors.problem(np.random.default_rng(seed), shape, ranks, core_std=10, outliers=4, outlier_std=8)[
        0
    ]


@pytest.mark.parametrize(("shape", "ranks"), SHAPES)
def test_hosvd_and_hooi_agree_with_tensorly(shape, ranks):
    X = noisy(0, shape, ranks)
    for ours, sweeps in (hosvd(X, ranks), 0), (hooi(X, ranks, tol=0), 100):
        theirs = tensorly_tucker(X, list(ranks), n_iter_max=sweeps, tol=0)
        np.testing.assert_allclose(reconstruct(ours), tensorly.tucker_to_tensor(theirs), atol=1e-5)
        np.testing.assert_allclose(reconstruct(ours), tensorly.tucker_to_tensor(ours), atol=1e-12)


@pytest.mark.parametrize(("shape", "ranks"), [*SHAPES, ((6, 7, 30), (2, 3, None)), ((8, 6, 7), (None, 2, 3))])
@pytest.mark.parametrize("solver", ["fixed_point", "bit_flip"])
def test_l1_methods_follow_algorithms_2_2_to_2_4(shape, ranks, solver):
    X, solve = noisy(1, shape, ranks), getattr(reference, solver)
    start = reference.hosvd(X, ranks)
    expected = reference.approximate(X, reference.l1hosvd(X, start, solve))
    np.testing.assert_allclose(reconstruct(l1hosvd(X, ranks, solver)), expected, atol=1e-8)
    expected = reference.approximate(X, reference.alternate(X, reference.l1hosvd(X, start), solve))
    np.testing.assert_allclose(reconstruct(l1hooi(X, ranks, solver)), expected, atol=1e-8)


@pytest.mark.parametrize(("size", "count", "rank"), [(12, 5000, 4), (70, 1500, 14), (3, 64, 3), (5, 129, 1)])
def test_single_precision_screening_changes_no_iterate(size, count, rank):
    rng = np.random.default_rng(2)
    X = rng.standard_normal((size, count)) * rng.choice([0, 1e-30, 1, 1, 1], count)
    start = np.linalg.qr(rng.standard_normal((size, rank))).Q
    expected = reference.fixed_point(X, start, tol=1e-9)[0]
    np.testing.assert_allclose(l1pca(X, rank, "fixed_point", init=start, tol=1e-9), expected, atol=1e-10)


def test_a_sign_below_single_precision_is_still_found():
    # The first step leads to u = (1, 1) / sqrt(2), within 1e-12. The last sample then changes sides by 1e-9.
    X = np.array([[1, 0, 1], [0, 1, -1 - 1e-9]]) * [1, 1, 1e-12]
    found = l1pca(X, 1, "fixed_point", init=[[0.8], [0.6]], tol=0)
    assert found[1, 0] > found[0, 0]


@pytest.mark.parametrize("solver", ["fixed_point", "bit_flip", "exact"])
def test_the_l1_norm_never_falls(solver):
    rng = np.random.default_rng(3)
    for _ in range(15):
        shape = rng.integers(2, 5 if solver == "exact" else 9, 3)
        ranks = [rng.integers(1, min(size, 2 if solver == "exact" else 4) + 1) for size in shape]
        X, norms = rng.standard_t(2, shape), []
        core, _ = l1hooi(X, ranks, solver, trace=norms)
        assert norms[0] == pytest.approx(np.abs(l1hosvd(X, ranks).core).sum())
        assert norms[-1] == pytest.approx(np.abs(core).sum())
        assert (np.diff(norms) >= -1e-12 * norms[0]).all()


def test_a_function_can_be_the_solver():
    X = noisy(4, (7, 8, 9), 3)
    ours = l1hooi(X, [3, 2, None], lambda A, U: reference.bit_flip(A, U)[0])
    np.testing.assert_allclose(reconstruct(ours), reconstruct(l1hooi(X, [3, 2, None], "bit_flip")), atol=1e-8)
    assert np.array_equal(ours.factors[2], np.eye(9))
    with pytest.raises(InputError, match="solver's result must have orthonormal columns"):
        l1hosvd(X, 2, lambda A, U: 1.1 * U)


def test_pca_and_l1pca_take_samples_as_columns():
    X = noisy(5, (6, 50), 2)
    np.testing.assert_allclose(np.abs(pca(X, 2).T @ np.linalg.svd(X).U[:, :2]), np.eye(2), atol=1e-10)
    np.testing.assert_allclose(l1pca(X, 2), reference.bit_flip(X, pca(X, 2))[0], atol=1e-10)


@every_method
def test_any_real_array_gives_the_same_answer_and_is_left_alone(fit):
    ranks = (2, 2, 2)
    X = np.round(100 * noisy(6, (5, 6, 7), ranks))
    expected = reconstruct(fit(X.copy(), ranks))
    frozen = X.copy()
    frozen.flags.writeable = False
    strided = np.repeat(X, 2, axis=1)[:, ::2]
    for given in (
        X.copy(),
        X.astype(int),
        X.astype("f4"),
        X.astype(">f8"),
        np.asfortranarray(X),
        frozen,
        strided,
        X.tolist(),
    ):
        assert np.array_equal(reconstruct(fit(given, ranks)), expected)
        assert np.array_equal(given, X)
    for scale in 1e-150, 1e-200, 1e150, 1e200:
        given = X * scale
        np.testing.assert_allclose(reconstruct(fit(given, ranks)) / scale, expected, atol=1e-5)
        assert np.array_equal(given, X * scale)


def test_a_start_is_used_and_left_alone():
    X = noisy(7, (5, 6, 7), 2)
    start = [np.eye(size, 2) for size in X.shape]
    for fit, solve in (hooi, reference.svd_step), (l1hooi, reference.fixed_point):
        expected = reference.approximate(X, reference.alternate(X, start, solve, max_sweeps=1))
        np.testing.assert_allclose(reconstruct(fit(X, 2, init=start, max_sweeps=1)), expected, atol=1e-9)
    assert all(np.array_equal(U, np.eye(len(U), 2)) for U in start)


@pytest.mark.parametrize("fit", list(METHODS.values())[:5], ids=list(METHODS)[:5])
def test_an_ill_conditioned_tensor_is_recovered(fit):
    rng = np.random.default_rng(8)
    core = np.zeros((3, 3, 3))
    core[*np.diag_indices(3, 3)] = 1, 1e-5, 1e-10
    X = reconstruct((core, [np.linalg.qr(rng.standard_normal((size, 3))).Q for size in (8, 9, 10)]))
    assert np.linalg.norm(reconstruct(fit(X, 3)) - X) < 1e-12


@every_method
@pytest.mark.parametrize("X", [np.zeros((4, 5, 6)), np.ones((4, 5, 6)), np.eye(4, 30).reshape(4, 5, 6)])
def test_degenerate_tensors_give_orthonormal_factors(fit, X):
    core, factors = fit(X, (3, 3, 2))
    assert np.isfinite(core).all()
    for U in factors:
        np.testing.assert_allclose(U.T @ U, np.eye(U.shape[1]), atol=1e-10)


def test_a_rank_may_exceed_the_product_of_the_others():
    X = noisy(9, (8, 3, 3), 2)
    for fit in hooi, l1hooi:
        U = fit(X, (5, 2, 1)).factors[0]
        np.testing.assert_allclose(U.T @ U, np.eye(5), atol=1e-10)


@every_method
@pytest.mark.parametrize(
    ("X", "message"),
    [
        (np.full((3, 3, 3), np.nan), "finite"),
        (np.full((3, 3, 3), -np.inf), "finite"),
        (np.ones((3, 3, 3), complex), "complex"),
        (np.ones((3, 0, 3)), "empty"),
        (np.ones(3), "axes"),
        ([[1, 2], [3]], "differ in shape"),
        (np.ma.masked_equal(np.ones((3, 3, 3)), 1), "masked"),
        ("text", "real numbers"),
    ],
)
def test_bad_data_are_named(fit, X, message):
    with pytest.raises(InputError, match=message):
        fit(X, (2, 2, 2))


@pytest.mark.parametrize(
    ("settings", "message"),
    [
        ({"ranks": (2, 2)}, "2 entries, but the tensor has 3 modes"),
        ({"ranks": (2, 6, 2)}, r"mode 1 \(size 5\).*from 1 to 5, not 6"),
        ({"ranks": 0}, "not 0"),
        ({"ranks": 1.5}, "whole number"),
        ({"ranks": None}, "every mode uncompressed"),
        ({"solver": "bitflip"}, "Did you mean 'bit_flip'"),
        ({"tol": -1}, "tol"),
        ({"max_sweeps": 0}, "max_sweeps"),
        ({"init": [np.eye(4, 2)]}, "list of 3 bases"),
        ({"init": [np.eye(4, 2)] * 3}, r"init\[1\] must have shape \(5, 2\)"),
    ],
)
def test_bad_settings_are_named(settings, message):
    with pytest.raises(InputError, match=message):
        l1hooi(np.ones((4, 5, 6)), **{"ranks": 2} | settings)

import numpy as np
import pytest
from scipy import sparse
from scipy.optimize import nnls

from rbench import InputError
from rbench.suites import maxvar
from rbench.suites.maxvar.products import product, squared_norm
from tests.reference import maxvar as literal

REGULARISERS = [
    {"ridge": 0.1},
    {"l21": 0.2},
    {"ridge": 1, "l21": 0.2},
    {"nonneg": True},
    {"nonneg": True, "l21": 0.1},
    {"l21": 1e3},
]


def some_views(kind="dense"):
    rng = np.random.default_rng(0)
    views = [
        rng.standard_normal((31, features)) * (rng.random((31, features)) < 0.3) for features in (6, 13, 40)
    ]
    return views if kind == "dense" else [sparse.csc_array(views[0]), sparse.coo_matrix(views[1]), views[2]]


@pytest.mark.parametrize("shape", [(1, 1), (7, 3), (16, 9), (3000, 5)])
@pytest.mark.parametrize("rank", [1, 5, 8, 9, 17, 30])
@pytest.mark.parametrize("form", [np.asarray, sparse.csr_array])
def test_products_equal_numpy(shape, rank, form):
    rng = np.random.default_rng(0)
    X = rng.standard_normal(shape) * (rng.random(shape) < 0.4)
    for matrix in (X, X.T):
        factor, out = rng.standard_normal((matrix.shape[1], rank)), np.full((len(matrix) + 1, rank), np.nan)
        product(form(matrix))(factor, out[:-1])
        np.testing.assert_allclose(out[:-1], matrix @ factor, atol=1e-11)
        assert np.isnan(out[-1]).all()


@pytest.mark.parametrize("shape", [(9, 30), (250, 210), (210, 250)])
@pytest.mark.parametrize("form", [np.asarray, sparse.csr_array])
def test_the_norm_equals_numpy(shape, form):
    X = np.random.default_rng(0).standard_normal(shape)
    found = squared_norm(form(X), product(form(X)), product(form(X.T)))
    assert found == pytest.approx(np.linalg.norm(X, 2) ** 2, rel=1e-10)


@pytest.mark.parametrize("kind", ["dense", "mixed"])
@pytest.mark.parametrize("inner_steps", [1, 3])
@pytest.mark.parametrize("regulariser", REGULARISERS, ids=str)
def test_altmaxvar_equals_the_literal_version_and_its_cost_never_rises(kind, inner_steps, regulariser):
    init = maxvar.mvlsa(some_views(), 3, 2)
    settings = {"init": init, "inner_steps": inner_steps, "max_iterations": 30, **regulariser}
    G, weights, costs = literal.altmaxvar(some_views(), **settings)
    found = maxvar.altmaxvar(some_views(kind), 3, **settings)
    np.testing.assert_allclose(found.costs, costs, rtol=1e-10)
    np.testing.assert_allclose(found.common, G, atol=1e-9)
    np.testing.assert_allclose(np.vstack(found.weights), np.vstack(weights), atol=1e-9)
    np.testing.assert_allclose(found.common.T @ found.common, np.eye(3), atol=1e-10)
    assert np.diff(found.costs).max() <= 1e-10
    penalties = regulariser.get("ridge", 0), regulariser.get("l21", 0)
    assert maxvar.objective(some_views(kind), found, *penalties) == pytest.approx(costs[-1])
    np.testing.assert_array_equal(
        np.vstack(init.weights), np.vstack(maxvar.mvlsa(some_views(), 3, 2).weights)
    )


def test_nonnegative_weights_end_at_scipys():
    views = some_views()[:2]
    found = maxvar.altmaxvar(views, 2, nonneg=True, inner_steps=20, tolerance=1e-13)
    assert found.converged
    for X, Q in zip(views, found.weights, strict=True):
        np.testing.assert_allclose(Q.T, [nnls(X, column)[0] for column in found.common.T], atol=1e-5)


def test_views_of_lower_rank_than_asked_still_give_an_orthonormal_basis():
    views = [np.outer(np.arange(9), np.ones(4))] * 2
    found = maxvar.altmaxvar(views, 3)
    np.testing.assert_allclose(found.common.T @ found.common, np.eye(3), atol=1e-10)
    assert found.costs[-1] == pytest.approx(2)  # each view fits one column of three


@pytest.mark.parametrize("ridge", [0, 0.1])
@pytest.mark.parametrize("kind", ["dense", "mixed"])
def test_exact_equals_the_eigendecomposition(ridge, kind):
    views = some_views()
    G, values = literal.exact(views, 4, ridge)
    found = maxvar.exact(some_views(kind), 4, ridge)
    assert maxvar.objective(views, found, ridge) == pytest.approx((3 * 4 - values[-4:].sum()) / 2, abs=1e-10)
    np.testing.assert_allclose(np.abs(G.T @ found.common), np.eye(4), atol=1e-8)


@pytest.mark.parametrize("kind", ["dense", "mixed"])
def test_mvlsa_is_exact_on_truncated_views(kind):
    truncated = [(U[:, :2] * s[:2]) @ Vt[:2] for U, s, Vt in map(np.linalg.svd, some_views())]
    found, expected = maxvar.mvlsa(some_views(kind), 3, 2, 0.1), maxvar.exact(truncated, 3, 0.1)
    for Q, other in zip(found.weights, expected.weights, strict=True):
        np.testing.assert_allclose(Q @ found.common.T, other @ expected.common.T, atol=1e-10)


def test_large_sparse_views_are_never_made_dense():
    views, _ = maxvar.sparse_problem(np.random.default_rng(0), 50_000, 100_000)
    assert views[0].nnz == pytest.approx(500_000, rel=0.02)
    found = maxvar.altmaxvar(views, 5, ridge=0.1, max_iterations=3)
    assert (np.diff(found.costs) < 0).all()
    assert not found.converged
    with pytest.raises(InputError, match="too large"):
        maxvar.exact(views, 5)


@pytest.mark.parametrize("method", [maxvar.exact, maxvar.altmaxvar])
@pytest.mark.parametrize(
    ("views", "rank", "message"),
    [
        ([], 1, "list of matrices"),
        (np.ones((5, 3)), 1, "list of matrices"),
        ([np.ones((5, 3)), np.ones((4, 3))], 1, r"views\[1\] has 4"),
        ([np.ones(5)], 1, "real matrix"),
        ([np.ones((5, 3), complex)], 1, "real matrix"),
        ([sparse.csr_array(np.full((5, 3), np.nan))], 1, "NaN"),
        ([np.ones((5, 3)), sparse.csr_array((5, 3))], 1, "all zero"),
        ([np.ones((5, 3))] * 2, 6, "from 1 to 5"),
    ],
)
def test_bad_views(method, views, rank, message):
    with pytest.raises(InputError, match=message):
        method(views, rank)


@pytest.mark.parametrize(
    ("settings", "message"),
    [
        ({"l21": -1}, "l21"),
        ({"inner_steps": 0}, "inner_steps"),
        ({"rank": 4, "warm_rank": 1}, "only 3 directions"),
        ({"init": (np.eye(31, 2), [])}, "shapes"),
        ({"init": (np.zeros((31, 2)), [np.zeros((size, 2)) for size in (6, 13, 40)])}, "orthonormal"),
        ({"init": (np.eye(31, 3), [np.zeros((size, 3)) for size in (6, 13, 40)])}, "rank 3"),
        ({"init": (), "warm_rank": 2}, "not both"),
    ],
)
def test_bad_settings(settings, message):
    with pytest.raises(InputError, match=message):
        maxvar.altmaxvar(some_views(), **{"rank": 2} | settings)

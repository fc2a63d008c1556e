from itertools import pairwise

import numpy as np
import pytest
from sklearn.datasets import load_breast_cancer

from rbench.errors import InputError
from rbench.linalg.signs import SearchTooLarge
from rbench.suites.lppca import lppca, nearest_orthonormal, objective, pca, refine, relax
from tests.reference import NO_CVXPY
from tests.reference import lppca as reference

pytestmark = pytest.mark.filterwarnings(
    "ignore:Solution may be inaccurate", "ignore:::cvxpy.*", "error::RuntimeWarning:rbench.*"
)

X0 = np.array([[1, 2, -1, 0.5, 3], [0, 1, 2, -2, 1], [2, -1, 1, 1, -0.5]])
X1 = np.array([[4, 3, 5, 4, 3], [1, -0.5, 0.2, -1, 0.7], [0.3, 1, -0.8, 0.4, -0.6]])
EXACT = ["exact", "exhaustive", "polynomial"]
AWKWARD = {
    "gaussian": lambda rng, X: X,
    "integers": lambda rng, X: X.round(),
    "sample scales": lambda rng, X: X * 10 ** rng.uniform(-8, 8, X.shape[1]),
    "feature scales": lambda rng, X: X * 10 ** rng.uniform(-8, 0, (len(X), 1)),
    "low rank": lambda rng, X: X[:, :2] @ X[:2],
    "repeats and zeros": lambda rng, X: (
        X[:, rng.integers(0, 3, X.shape[1])] * rng.integers(-1, 2, X.shape[1])
    ),
    "near repeats": lambda rng, X: X[:, rng.integers(0, 3, X.shape[1])] * np.sign(X[0]) + 1e-9 * X,
}


def attained(X, rank, p, **options):
    Q = lppca(X, rank, p, **options)
    np.testing.assert_allclose(Q.T @ Q, np.eye(rank), atol=1e-12)
    return objective(X, Q, p)


@pytest.mark.parametrize("solver", EXACT)
@pytest.mark.parametrize(
    ("p", "value"),
    [(0.1, 5.20723481), (0.25, 5.54047830), (0.5, 6.16508887), (0.75, 6.89760112), (1, 7.77817459)],
)
def test_one_component_reference_values(p, value, solver):
    assert attained(X0, 1, p, solver=solver) == pytest.approx(value, abs=1e-8)


def test_reference_direction_at_any_scale():
    for scale in (1e-300, -1, 1e300):
        np.testing.assert_allclose(lppca(scale * X0, 1, 0.5)[:, 0], [0.93907, -0.32119, 0.12245], atol=1e-5)


@pytest.mark.parametrize(
    ("p", "value"), [(0.01, 21.5015883), (0.1, 41.2774945), (0.5, 759.643505), (1, 29879.3763)]
)
def test_breast_cancer_reference_values(p, value):
    features, benign = load_breast_cancer(return_X_y=True)
    assert attained(features[benign == 0][:20].T, 1, p) == pytest.approx(value, rel=3e-9)


@pytest.mark.parametrize(
    ("p", "tight", "bound", "best"),
    [
        (0.5, 12.109178, 16.317621, 16.284179),
        (0.75, 13.480258, 20.918139, 20.885558),
        (1, 15.146193, 26.87936, 26.87936),
    ],
)
def test_two_component_reference_values(p, tight, bound, best):
    assert relax(X0, 2, p).tight
    assert not relax(X1, 2, p).tight
    found = relax(X0, 2, p).bound, attained(X0, 2, p), relax(X1, 2, p).bound, attained(X1, 2, p)
    assert found == pytest.approx((tight, tight, bound, best), abs=1e-6)


def test_components_may_leave_the_span_of_the_data():
    assert attained(np.vstack([X1, np.zeros(5)]), 2, 0.5) == pytest.approx(16.317621, abs=1e-6)


@pytest.mark.parametrize(
    ("shape", "rank", "p"), [((4, 6), 1, 0.2), ((6, 5), 1, 0.8), ((3, 4), 2, 0.6), ((4, 3), 3, 0.75)]
)
def test_agrees_with_cvxpy(shape, rank, p):
    pytest.importorskip("cvxpy", reason=NO_CVXPY)
    X = np.random.default_rng(rank).standard_normal(shape)
    value, _ = reference.search(X, p, rank)
    assert relax(X, rank, p).bound == pytest.approx(value, rel=1e-6)
    assert attained(X, rank, p) == pytest.approx(value, rel=1e-6)


def test_refinement_steps_agree_with_cvxpy():
    pytest.importorskip("cvxpy", reason=NO_CVXPY)
    relaxation = relax(X1, 2, 0.5)
    iterates = refine(relaxation, tau=2, iterations=8)
    for before, after in pairwise(iterates[2:]):
        _, expected = reference.solve_cell(X1, relaxation.signs, 0.5, bound=relaxation.bound, pull=2 * before)
        np.testing.assert_allclose(after, expected, atol=2e-4)
    np.testing.assert_allclose(iterates[-1].T @ iterates[-1], np.eye(2), atol=1e-8)
    assert 16.27 < objective(X1, iterates[-1], 0.5) <= 16.284180


@pytest.mark.parametrize("kind", AWKWARD)
def test_one_component_of_awkward_data(kind):
    rng = np.random.default_rng(0)
    for p in [1e-6, 0.01, 0.3, 0.9, 0.999, 1 - 1e-6, 1 - 1e-12, 1] * 8:
        X = AWKWARD[kind](rng, rng.standard_normal((rng.integers(2, 5), rng.integers(3, 12))))
        best = attained(X, 1, p, solver="exhaustive")
        assert attained(X, 1, p, solver="polynomial") == pytest.approx(best, rel=1e-11)
        rivals = nearest_orthonormal(rng.standard_normal((200, len(X), 1)))
        assert max(attained(X, 1, p, solver="bit_flip"), *objective(X, rivals, p)) <= best * (1 + 1e-11)


@pytest.mark.parametrize("kind", AWKWARD)
def test_several_components_of_awkward_data(kind):
    rng = np.random.default_rng(0)
    for p, (dim, rank) in zip([0.01, 0.3, 0.9, 1] * 3, [(2, 2), (3, 2), (4, 3)] * 4, strict=True):
        X = AWKWARD[kind](rng, rng.standard_normal((dim, 5)))
        best = attained(X, rank, p)
        rivals = np.linalg.qr(rng.standard_normal((500, dim, rank))).Q
        assert max(attained(X, rank, p, solver="bit_flip"), *objective(X, rivals, p)) <= best * (1 + 1e-8)
        assert best <= relax(X, rank, p).bound * (1 + 1e-8)


def test_non_negative_data_need_no_search():
    X = np.random.default_rng(0).exponential(size=(40, 300))
    np.testing.assert_allclose(
        lppca(X[:, :9], 1, 0.3), lppca(X[:, :9], 1, 0.3, solver="exhaustive"), atol=1e-6
    )
    q = lppca(X, 1, 0.3)[:, 0]
    gradient = X @ (q @ X) ** -0.7
    np.testing.assert_allclose(gradient / np.linalg.norm(gradient), q, atol=1e-6)


def test_bit_flipping_ends_where_no_neighbouring_cell_is_better():
    pytest.importorskip("cvxpy", reason=NO_CVXPY)
    X = np.random.default_rng(0).standard_normal((3, 25))
    q = lppca(X, 1, 0.3, solver="bit_flip")
    neighbours = np.sign(q.T @ X) * (1 - 2 * np.eye(25))
    assert reference.search(X, 0.3, table=neighbours)[0] < objective(X, q, 0.3)


def test_bit_flipping_usually_finds_the_optimum():
    inputs = np.random.default_rng(0).standard_normal((100, 4, 12))
    assert sum(attained(X, 1, 0.5, solver="bit_flip") > attained(X, 1, 0.5) - 1e-9 for X in inputs) >= 80


def test_bit_flipping_resists_outliers_where_exact_search_is_refused():
    rng = np.random.default_rng(0)
    basis = np.linalg.qr(rng.standard_normal((20, 3))).Q
    X = basis @ rng.standard_normal((3, 300)) + 0.02 * rng.standard_normal((20, 300))
    X[:, :6] = 10 * rng.standard_normal((20, 6))
    for rank in (1, 3):
        with pytest.raises(SearchTooLarge, match="bit flipping"):
            lppca(X, rank)
    assert np.linalg.svdvals(basis.T @ lppca(X, 3, 0.3, solver="bit_flip"))[-1] > 0.99
    assert np.linalg.svdvals(basis.T @ pca(X, 3))[-1] < 0.7


@pytest.mark.parametrize("solver", [*EXACT, "bit_flip"])
def test_more_components_than_the_data_have(solver):
    assert attained(np.zeros((3, 4)), 2, 0.5, solver=solver) == 0
    assert attained([[3], [4], [0]], 1, 0.5, solver=solver) == pytest.approx(5**0.5)
    assert attained([[3, 3], [4, 4], [0, 0]], 3, 0.5, solver=solver) >= 2 * 5**0.5 - 1e-12


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        *(({"p": p}, r"p must be in \(0, 1\]") for p in (0, -1, 1.01, np.nan, "half")),
        *(({"rank": rank}, "rank must be a whole number from 1 to 3") for rank in (0, 4, 1.5)),
        ({"X": X0 * np.nan}, "NaN"),
        ({"X": X0 * 1j}, "real matrix"),
        ({"X": X0[0]}, "real matrix"),
        ({"solver": "bitflip"}, "Did you mean 'bit_flip'"),
    ],
)
def test_bad_input(arguments, message):
    with pytest.raises(InputError, match=message):
        lppca(**{"X": X0, **arguments})

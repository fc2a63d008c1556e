import numpy as np
import pytest

from rbench.errors import InputError
from rbench.suites.tucker import l1hooi, l1pca, l1tucker2_exact
from tests.reference import tucker as reference

ENTRIES = {
    "gaussian": lambda rng, shape: rng.standard_normal(shape),
    "heavy tails": lambda rng, shape: rng.standard_cauchy(shape),
    "ties and zeros": lambda rng, shape: rng.integers(-1, 2, shape).astype(float),
    "near ties": lambda rng, shape: rng.integers(-1, 2, shape) + 1e-8 * rng.standard_normal(shape),
}


@pytest.mark.parametrize("kind", ENTRIES)
def test_exact_l1pca_equals_brute_force(kind):
    rng = np.random.default_rng(0)
    for size, count, rank in [
        (1, 3, 1),
        (3, 12, 1),
        (20, 9, 1),
        (2, 6, 2),
        (4, 6, 2),
        (9, 4, 3),
        (4, 2, 3),
    ] * 3:
        X = ENTRIES[kind](rng, (size, count))
        Q = l1pca(X, rank, "exact")
        np.testing.assert_allclose(Q.T @ Q, np.eye(rank), atol=1e-10)
        assert reference.l1(X, Q) == pytest.approx(reference.best_l1pca_norm(X, rank), rel=1e-8)


@pytest.mark.parametrize("kind", ENTRIES)
@pytest.mark.parametrize("search", ["auto", "exhaustive", "polynomial"])
def test_exact_l1tucker2_equals_brute_force(kind, search):
    rng = np.random.default_rng(1)
    for shape in [
        (3, 4, 1),
        (3, 3, 2),
        (5, 2, 5),
        (1, 1, 7),
        (1, 3, 10),
        (2, 2, 11),
        (6, 9, 9),
        (13, 11, 8),
    ] * 2:
        X = ENTRIES[kind](rng, shape)
        core, (u, v, _) = l1tucker2_exact(X, search)
        np.testing.assert_allclose(core.ravel(), np.einsum("i,ijk,j", u[:, 0], X, v[:, 0]), atol=1e-9)
        accuracy = 1e-8 if search != "exhaustive" else 1e-11  # the cells come from slightly moved samples
        assert np.abs(core).sum() == pytest.approx(reference.best_l1tucker2_norm(X), rel=accuracy)


def test_the_polynomial_search_takes_many_small_matrices():
    X = np.random.default_rng(2).standard_normal((2, 2, 60))
    angles = np.linspace(0, np.pi, 200)
    circle = np.array([np.cos(angles), np.sin(angles)])
    on_grid = np.abs(np.einsum("ia,ijk,jb->abk", circle, X, circle, optimize=True)).sum(axis=-1).max()
    assert on_grid <= np.abs(l1tucker2_exact(X).core).sum() < 1.001 * on_grid


def test_a_search_too_large_is_refused_with_its_size():
    rng = np.random.default_rng(3)
    with pytest.raises(InputError, match=r"40 matrices.*5\.50e\+11 sign patterns"):
        l1tucker2_exact(rng.standard_normal((20, 20, 40)))
    with pytest.raises(InputError, match="too many to finish"):
        l1tucker2_exact(rng.standard_normal((200, 200, 24)))
    with pytest.raises(InputError, match="candidate sign patterns"):
        l1pca(rng.standard_normal((10, 100)), 2, "exact")
    with pytest.raises(InputError, match="candidate sign patterns"):
        l1hooi(rng.standard_normal((10, 10, 10)), 5, "exact")
    with pytest.raises(InputError, match="Did you mean 'polynomial'"):
        l1tucker2_exact(np.ones((2, 2, 2)), "polinomial")

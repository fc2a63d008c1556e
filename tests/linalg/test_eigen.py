import numpy as np
import pytest

from rbench.linalg.eigen import eigen_workspace, symmetric_eigen


def with_spectrum(rng, values):
    Q = np.linalg.qr(rng.standard_normal((len(values), len(values)))).Q
    return Q * values @ Q.T


MATRICES = {
    "random": lambda rng, n: rng.standard_normal((n, n)),
    "zero": lambda rng, n: np.zeros((n, n)),
    "diagonal": lambda rng, n: np.diag(rng.standard_normal(n)),
    "ones": lambda rng, n: np.ones((n, n)),
    "sparse": lambda rng, n: 1.0 * (rng.random((n, n)) < 0.1),
    "repeated": lambda rng, n: with_spectrum(rng, rng.integers(0, 3, n)),
    "graded": lambda rng, n: with_spectrum(rng, np.logspace(0, -20, n)),
    "graded rows": lambda rng, n: rng.standard_normal((n, n)) * np.outer(*[np.logspace(0, -100, n)] * 2),
    "wilkinson": lambda rng, n: np.diag(np.abs(np.arange(n) - n // 2)) + 2 * np.eye(n, k=1),
}


@pytest.mark.parametrize("kind", MATRICES)
def test_eigenpairs_are_as_accurate_as_lapacks(kind):
    rng = np.random.default_rng(0)
    for size in [*range(1, 22)] * 5 + [65, 150]:
        C = MATRICES[kind](rng, size) * rng.choice([1e-60, 1, 1e60])
        C = C + C.T
        wanted = rng.integers(0, size + 1)
        values, vectors = np.empty(size), np.empty((wanted, size))
        symmetric_eigen(C.copy(), values, vectors, eigen_workspace(size))
        error = 1e-13 * np.linalg.norm(C)
        np.testing.assert_allclose(values, np.linalg.eigvalsh(C)[::-1], rtol=0, atol=error)
        np.testing.assert_allclose(vectors @ C, values[:wanted, None] * vectors, rtol=0, atol=error)
        np.testing.assert_allclose(vectors @ vectors.T, np.eye(wanted), atol=1e-13)

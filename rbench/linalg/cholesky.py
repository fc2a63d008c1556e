"""Small positive definite systems, for kernels. At these sizes a LAPACK call is mostly overhead."""

import math

import numpy as np

from rbench.compiled import kernel
from rbench.linalg.lanes import WIDTH, fma, load, store, times, zeros


@kernel(error_model="numpy", fastmath={"reassoc", "contract"})
def factor(A: np.ndarray) -> bool:
    """Overwrite the lower triangle of A with its Cholesky factor, holding reciprocals on the diagonal.

    Returns whether A is positive definite. A pivot lost to rounding counts as infinite, so that `solve`
    does not move in that direction.

    Parameters
    ----------
    A : ndarray, shape (n, n)
        A symmetric matrix. Only its lower triangle is read.

    Returns
    -------
    bool
        Whether every pivot was positive.

    Examples
    --------
    >>> factor(np.array([[1.0, 2.0], [2.0, 1.0]]))
    False
    """
    definite = True
    for i in range(len(A)):
        for j in range(i + 1):
            rest = A[i, j]
            for k in range(j):
                rest -= A[i, k] * A[j, k]
            if j < i:
                A[i, j] = rest * A[j, j]
            elif rest > 1e-15 * abs(A[i, i]):
                A[i, i] = 1 / math.sqrt(rest)
            else:
                A[i, i], definite = 0.0, False
    return definite


@kernel(fastmath={"reassoc", "contract"})
def solve(factored: np.ndarray, x: np.ndarray) -> None:
    """Overwrite x with A^-1 x, after `factor(A)`.

    Parameters
    ----------
    factored : ndarray, shape (n, n)
        A, after `factor`.
    x : ndarray, shape (n,)
        The right-hand side, and then the solution.

    Examples
    --------
    >>> A, x = np.diag([4.0, 1.0]), np.ones(2)
    >>> factor(A)
    True
    >>> solve(A, x)
    >>> x
    array([0.25, 1.  ])
    """
    for i in range(len(x)):
        rest = x[i]
        for k in range(i):
            rest -= factored[i, k] * x[k]
        x[i] = rest * factored[i, i]
    for i in range(len(x) - 1, -1, -1):
        x[i] *= factored[i, i]
        entry = x[i]
        for k in range(i):
            x[k] -= factored[i, k] * entry


@kernel
def inverse_factor(factored: np.ndarray) -> np.ndarray:
    """The inverse W of the Cholesky factor, after `factor(A)`. Then A^-1 = W'W.

    Parameters
    ----------
    factored : ndarray, shape (n, n)
        A, after `factor`.

    Returns
    -------
    ndarray, shape (n, n)
        A lower triangular matrix.

    Examples
    --------
    >>> A = np.array([[4.0, 2.0], [2.0, 2.0]])
    >>> factor(A)
    True
    >>> inverse_factor(A).tolist()
    [[0.5, 0.0], [-0.5, 1.0]]
    """
    size = len(factored)
    W = np.zeros((size, size))
    for i in range(size):
        for j in range(0, i, WIDTH):
            sums = zeros()
            for k in range(j, i):
                sums = fma(factored[i, k], load(W, k * size + j, i - j), sums)
            store(W, i * size + j, i - j, times(-factored[i, i], sums))
        W[i, i] = factored[i, i]
    return W

"""Orthonormal bases for kernels. A basis is stored with one vector a row, float64 and C-contiguous.

Each function works through a small Gram matrix where that is accurate. Elsewhere it takes LAPACK's SVD.
Entries must be of a size that `rescale` leaves.
"""

import math

import numpy as np

from rbench.compiled import kernel, leaf
from rbench.linalg.eigen import eigen_workspace, symmetric_eigen
from rbench.linalg.fortran import THIN, dgesdd
from rbench.linalg.lanes import WIDTH, fma, load, store, total, zeros
from rbench.linalg.products import gram_matrix, inner, multiply, transposed

# A Gram matrix loses at most six of the sixteen digits if the singular values span less than this.
GRAM_RANGE = 1e3


@kernel
def thin_svd(A: np.ndarray) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
    """Return (U', s, V') with A = U diag(s) V', both bases by rows.

    Parameters
    ----------
    A : ndarray, shape (m, k)
        A matrix.

    Returns
    -------
    left : ndarray, shape (r, m)
        U', where r = min(m, k).
    values : ndarray, shape (r,)
        The singular values, largest first.
    right : ndarray, shape (r, k)
        V'.

    Examples
    --------
    >>> thin_svd(np.array([[0.0, 2.0], [3.0, 0.0]]))[1]
    array([3., 2.])
    """
    rows, columns = A.shape
    if not math.isfinite(inner(A, A)):
        raise ArithmeticError("The SVD needs finite entries.")
    rank = min(rows, columns)
    # LAPACK reads A as A', and overwrites it. Its factors of A' are the wanted ones, transposed.
    copy, values = transposed(transposed(A)), np.empty(rank)
    U, Vt = np.empty((rows, rank)), np.empty((rank, columns))
    status, work, size = np.empty(1 + 8 * rank, np.int32), np.empty(1), -1
    for _ in range(2):  # the first call only asks how much room it wants
        dgesdd(
            (THIN, columns, rows, copy, columns, values, Vt, columns, U, rank, work, size, status[1:], status)
        )
        size = int(work[0])
        work = np.empty(size)
    if status[0]:
        raise ArithmeticError("The SVD did not converge.")
    return transposed(U), values, Vt


@leaf
def gram_svd(
    A: np.ndarray, gram: np.ndarray, sigma: np.ndarray, vectors: np.ndarray, work: np.ndarray
) -> float:
    """Singular values and leading left singular vectors of A, by `symmetric_eigen` of A A', kept in `gram`.

    Returns the nuclear norm, or 0 if the smallest values are too inaccurate for that.
    """
    gram_matrix(A, gram)
    symmetric_eigen(gram, sigma, vectors, work)
    norm = 0.0
    for i in range(sigma.size):
        sigma[i] = math.sqrt(max(sigma[i], 0.0))
        norm += sigma[i]
    return norm if sigma[-1] * GRAM_RANGE > sigma[0] > 1e-50 else 0.0


@leaf
def inverse_root(sigma: np.ndarray, vectors: np.ndarray, out: np.ndarray) -> None:
    """out = (A A')^(-1/2), from all the singular values and left singular vectors of A."""
    size = sigma.size
    for i in range(size):
        for j in range(0, size, WIDTH):
            sums = zeros()
            for k in range(size):
                sums = fma(vectors[k, i] / sigma[k], load(vectors, k * size + j, size - j), sums)
            store(out, i * size + j, size - j, sums)


@kernel
def polar(S: np.ndarray, basis: np.ndarray) -> float:
    """Replace `basis` by the matrix with orthonormal rows that is nearest to S, (d, D) with d <= D.

    If S is rank-deficient there are many, and the one nearest to the old `basis` is taken: left to the SVD,
    the choice would hang on rounding. Returns the nuclear norm of S.

    Parameters
    ----------
    S : ndarray, shape (d, D)
        The matrix.
    basis : ndarray, shape (d, D)
        Orthonormal rows, which are overwritten.

    Returns
    -------
    float
        The sum of the singular values of S.

    Examples
    --------
    >>> basis = np.eye(1, 2)
    >>> polar(np.array([[3.0, 4.0]]), basis), basis.round(6)
    (5.0, array([[0.6, 0.8]]))
    """
    rank = S.shape[0]
    root, sigma, vectors = np.empty((rank, rank)), np.empty(rank), np.empty((rank, rank))
    norm = gram_svd(S, root, sigma, vectors, eigen_workspace(rank))
    if norm:
        inverse_root(sigma, vectors, root)
        multiply(root, S, basis)
        return norm
    left, sigma, right = thin_svd(S)
    span = numerical_rank(sigma)
    if span < rank:
        rest = right[span:]
        multiply(left[span:], basis, rest)
        for row in range(span, rank):
            _deflate(right, row, span)
        rest_left, _, rest_right = thin_svd(rest)
        multiply(transposed(rest_left), rest_right, rest)
        orthonormalize(right, span)
    multiply(transposed(left), right, basis)
    return sigma.sum()


@leaf
def numerical_rank(sigma: np.ndarray) -> int:
    """The number of singular values, given largest first, that are more than rounding."""
    span = 0
    for value in sigma:
        span += value > 1e-13 * sigma[0]
    return span


@leaf
def orthonormalize(basis: np.ndarray, start: int) -> None:
    """Gram-Schmidt, in place, on the rows from `start` on. The earlier ones must be orthonormal.

    A row that depends on the earlier ones is replaced by the first coordinate axis that does not.

    Parameters
    ----------
    basis : ndarray, shape (d, D)
        It is overwritten.
    start : int
        The first row to change.

    Examples
    --------
    >>> basis = np.array([[1.0, 0.0], [5.0, 2.0]])
    >>> orthonormalize(basis, 1)
    >>> basis.tolist()
    [[1.0, 0.0], [0.0, 1.0]]
    """
    rows, size = basis.shape
    for row in range(start, rows):
        for axis in range(size + 1):
            energy = _row_product(basis, row, row)
            _deflate(basis, row, row)
            left = _row_product(basis, row, row)
            if left > 1e-20 * energy:
                break
            for j in range(size):
                basis[row, j] = j == axis
        scale = 1.0 / math.sqrt(left)
        for j in range(size):
            basis[row, j] *= scale


@leaf
def is_orthonormal(basis: np.ndarray, tolerance: float) -> bool:
    """Whether every product of two rows is within `tolerance` of the identity's entry.

    Parameters
    ----------
    basis : ndarray, shape (d, D)
        A vector in each row.
    tolerance : float
        The largest difference that is allowed.

    Returns
    -------
    bool
        False if there is a NaN.

    Examples
    --------
    >>> is_orthonormal(np.array([[0.6, 0.8]]), 1e-9)
    True
    """
    for i in range(len(basis)):
        for j in range(i + 1):
            if not abs(_row_product(basis, i, j) - (i == j)) <= tolerance:
                return False
    return True


@leaf
def _deflate(basis: np.ndarray, row: int, count: int) -> None:
    """Remove from one row its parts along the first `count`, which are orthonormal."""
    size = basis.shape[1]
    for _ in range(2):  # the second pass removes what rounding left
        for earlier in range(count):
            along = _row_product(basis, row, earlier)
            for j in range(0, size, WIDTH):
                at, left = row * size + j, size - j
                store(
                    basis, at, left, fma(-along, load(basis, earlier * size + j, left), load(basis, at, left))
                )


@kernel(forceinline=True)
def _row_product(A: np.ndarray, first: int, second: int) -> float:
    size, sums = A.shape[1], zeros()
    for j in range(0, size, WIDTH):
        sums = fma(load(A, first * size + j, size - j), load(A, second * size + j, size - j), sums)
    return total(sums)


@kernel
def principal_basis(A: np.ndarray, out: np.ndarray) -> float:
    """Put the leading left singular vectors of A in the rows of `out`. Returns ||out A||_F.

    Parameters
    ----------
    A : ndarray, shape (m, k)
        A matrix.
    out : ndarray, shape (d, m)
        Gets the d leading vectors.

    Returns
    -------
    float
        The norm of the d largest singular values.

    Examples
    --------
    >>> out = np.empty((1, 2))
    >>> principal_basis(np.diag([1.0, 3.0]), out), abs(out)
    (3.0, array([[0., 1.]]))
    """
    rank = out.shape[0]
    size, count = A.shape
    energy = 0.0
    if rank <= count:
        tall = count < size  # then the right singular vectors come from a smaller problem
        short = transposed(A) if tall else A
        side = short.shape[0]
        gram, values = np.empty((side, side)), np.empty(side)
        vectors = np.empty((rank, side)) if tall else out
        gram_svd(short, gram, values, vectors, eigen_workspace(side))
        if values[rank - 1] * GRAM_RANGE > values[0]:
            if tall:
                multiply(vectors, short, out)
                orthonormalize(out, np.intp(0))
            for i in range(rank):
                energy += values[i] ** 2
            return math.sqrt(energy)
    padded = np.empty((size, max(count, rank)))  # zero columns make the thin SVD return enough vectors
    for i in range(size):
        for j in range(padded.shape[1]):
            padded[i, j] = A[i, j] if j < count else 0.0
    left, values, _ = thin_svd(padded)
    for i in range(rank):
        energy += values[i] * values[i]
        for j in range(size):
            out[i, j] = left[i, j]
    return math.sqrt(energy)

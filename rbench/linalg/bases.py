"""Orthonormal bases for kernels. A basis is stored with one vector a row, float64 and C-contiguous.

Each function works through a small Gram matrix where that is accurate. Elsewhere it takes LAPACK's SVD,
which also completes the basis of a rank-deficient matrix. Entries must be of a size that `rescale` leaves.
"""

import math

import numpy as np

from rbench.compiled import kernel
from rbench.linalg.eigen import eigen_workspace, symmetric_eigen
from rbench.linalg.lanes import WIDTH, fma, load, store, total, zeros
from rbench.linalg.products import multiply, multiply_transposed, transposed

# A Gram matrix whose eigenvalues span less than this loses at most six of the sixteen digits.
GRAM_RANGE = 1e6


@kernel
def thin_svd(A: np.ndarray) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
    """Return (U', s, V') with A = U diag(s) V', both bases by rows."""
    # LAPACK's Fortran-ordered factors of A' are the wanted ones, transposed.
    V, values, Ut = np.linalg.svd(transposed(A), full_matrices=False)
    return transposed(Ut.T), values, V.T


@kernel
def gram_eigen(
    A: np.ndarray, gram: np.ndarray, values: np.ndarray, vectors: np.ndarray, work: np.ndarray
) -> bool:
    """`symmetric_eigen` of A A', with `gram` as scratch. Returns whether every eigenvalue is accurate."""
    multiply_transposed(A, A, gram)
    symmetric_eigen(gram, values, vectors, work)
    return values[-1] * GRAM_RANGE > values[0] > 1e-100


@kernel(error_model="numpy")
def inverse_root(values: np.ndarray, vectors: np.ndarray, out: np.ndarray) -> None:
    """out = C^(-1/2), from all the eigenpairs of a positive definite C."""
    size = values.size
    for k in range(size):
        weight = 1.0 / math.sqrt(values[k])
        for i in range(size):
            for j in range(size):
                out[i, j] = (out[i, j] if k else 0.0) + weight * vectors[k, i] * vectors[k, j]


@kernel
def polar(S: np.ndarray, out: np.ndarray) -> float:
    """Put in `out` the matrix with orthonormal rows that is nearest to S, (d, D) with d <= D.

    Returns the nuclear norm of S.
    """
    rank = S.shape[0]
    root, values, vectors = np.empty((rank, rank)), np.empty(rank), np.empty((rank, rank))
    if gram_eigen(S, root, values, vectors, eigen_workspace(rank)):
        inverse_root(values, vectors, root)
        multiply(root, S, out)
        for i in range(rank):
            values[i] = math.sqrt(values[i])
    else:
        left, values, right = thin_svd(S)
        multiply(transposed(left), right, out)
    norm = 0.0
    for i in range(rank):
        norm += values[i]
    return norm


@kernel(error_model="numpy")
def orthonormalize(basis: np.ndarray, start: int) -> None:
    """Gram-Schmidt, in place, on the rows from `start` on. The earlier ones must be orthonormal.

    A row that depends on the earlier ones is replaced by the first coordinate axis that does not.
    """
    rows, size = basis.shape
    for row in range(start, rows):
        for axis in range(size + 1):
            energy = _row_product(basis, row, row)
            for _ in range(2):  # the second pass removes what rounding left
                for earlier in range(row):
                    along = _row_product(basis, row, earlier)
                    for j in range(0, size, WIDTH):
                        at, count = row * size + j, size - j
                        other = load(basis, earlier * size + j, count)
                        store(basis, at, count, fma(-along, other, load(basis, at, count)))
            left = _row_product(basis, row, row)
            if left > 1e-20 * energy:
                break
            for j in range(size):
                basis[row, j] = j == axis
        scale = 1.0 / math.sqrt(left)
        for j in range(size):
            basis[row, j] *= scale


@kernel(inline="always")
def _row_product(A: np.ndarray, first: int, second: int) -> float:
    size, sums = A.shape[1], zeros()
    for j in range(0, size, WIDTH):
        sums = fma(load(A, first * size + j, size - j), load(A, second * size + j, size - j), sums)
    return total(sums)


@kernel
def principal_basis(A: np.ndarray, out: np.ndarray) -> float:
    """Put the leading left singular vectors of A in the rows of `out`. Returns the Frobenius norm of out A."""
    rank = out.shape[0]
    size, count = A.shape
    energy = 0.0
    if rank <= count:
        tall = count < size  # then the right singular vectors come from a smaller problem
        short = transposed(A) if tall else A
        side = short.shape[0]
        gram, values = np.empty((side, side)), np.empty(side)
        vectors = np.empty((rank, side)) if tall else out
        gram_eigen(short, gram, values, vectors, eigen_workspace(side))
        if values[rank - 1] * GRAM_RANGE > values[0]:
            if tall:
                multiply(vectors, short, out)
                orthonormalize(out, np.intp(0))
            for i in range(rank):
                energy += values[i]
            return math.sqrt(energy)
    padded = np.zeros((size, max(count, rank)))  # zero columns make the thin SVD return enough vectors
    for i in range(size):
        for j in range(count):
            padded[i, j] = A[i, j]
    left, values, _ = thin_svd(padded)
    for i in range(rank):
        energy += values[i] * values[i]
        for j in range(size):
            out[i, j] = left[i, j]
    return math.sqrt(energy)

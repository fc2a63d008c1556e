"""The leading eigenpairs of a real symmetric matrix, for kernels.

Householder reduction and shifted QL (Golub and Van Loan, Matrix Computations, section 8.3). The rotations are
recorded and then applied to the wanted vectors alone. At size 10 a LAPACK call takes several times as long.
"""

import math

import numpy as np

from rbench.compiled import kernel, leaf
from rbench.linalg.lanes import WIDTH, fma, load, store, total, zeros

EPSILON = 2.0**-52


@kernel
def eigen_workspace(size: int) -> np.ndarray:
    """Scratch space for `symmetric_eigen`. QL takes under two passes an eigenvalue; this holds eight."""
    return np.empty((3, 4 * size * size + 64))


@leaf
def symmetric_eigen(C: np.ndarray, values: np.ndarray, vectors: np.ndarray, work: np.ndarray) -> None:
    """Put the eigenvalues of C in `values`, largest first, and the leading eigenvectors in `vectors`' rows.

    `vectors` may have any number of rows up to the size of C, none included. C is overwritten. Its entries
    must be finite, and small and large enough to be squared (see `rescale`).

    Parameters
    ----------
    C : ndarray, shape (n, n)
        A symmetric matrix.
    values : ndarray, shape (n,)
        Gets the eigenvalues.
    vectors : ndarray, shape (d, n)
        Gets the d leading eigenvectors.
    work : ndarray
        From `eigen_workspace(n)`.

    References
    ----------
    Golub and Van Loan, Matrix Computations, section 8.3.

    Examples
    --------
    >>> values, vectors = np.empty(2), np.empty((1, 2))
    >>> symmetric_eigen(np.array([[2.0, 1.0], [1.0, 2.0]]), values, vectors, eigen_workspace(2))
    >>> values.round(6)
    array([3., 1.])
    """
    size = C.shape[0]
    _tridiagonalize(C, values, work)
    end = _diagonalize(values, work)
    # Row 1 of `work` is free again: it remembers where each sorted eigenvalue came from.
    for i in range(size):
        value, j = values[i], i
        while j > 0 and values[j - 1] < value:
            values[j], work[1, j] = values[j - 1], work[1, j - 1]
            j -= 1
        values[j], work[1, j] = value, i
    for row in range(vectors.shape[0]):
        for i in range(size):
            vectors[row, i] = 1.0 if i == work[1, row] else 0.0
    for step in range(end - 1, size - 1, -1):
        at = np.uintp(step)
        here, cosine, sine = np.uintp(work[0, at]), work[1, at], work[2, at]
        after = here + np.uintp(1)
        for row in range(vectors.shape[0]):
            a, b = vectors[row, here], vectors[row, after]
            vectors[row, here], vectors[row, after] = cosine * a + sine * b, cosine * b - sine * a
    for last in range(2, size):
        for row in range(vectors.shape[0]):
            along = 0.0
            for i in range(last):
                along += C[last, i] * vectors[row, i]
            along *= C[last, last]
            for i in range(last):
                vectors[row, i] -= along * C[last, i]


@kernel(forceinline=True)
def _tridiagonalize(C: np.ndarray, diagonal: np.ndarray, work: np.ndarray) -> None:
    """Leave the off-diagonal in work[0]. Row i of C keeps v, then w, of the reflection I - w v v'."""
    size = C.shape[0]
    for last in range(size - 1, 1, -1):
        diagonal[last], pivot = C[last, last], C[last, last - 1]
        energy = 0.0
        for i in range(last - 1):
            energy += C[last, i] * C[last, i]
        if energy < 1e-290:
            work[0, last - 1], C[last, last] = pivot, 0.0
            continue
        energy += pivot * pivot
        norm = -math.copysign(math.sqrt(energy), pivot)
        weight = 1.0 / (energy - pivot * norm)
        work[0, last - 1], C[last, last - 1], C[last, last] = norm, pivot - norm, weight
        # C <- C + v q' + q v', with p = -w C v and q = p - (w v'p / 2) v; `diagonal` has room for q.
        along = zeros()
        for j in range(0, last, WIDTH):
            sums = zeros()
            for i in range(last):
                sums = fma(C[last, i], load(C, i * size + j, last - j), sums)
            sums = fma(-weight, sums, 0.0)
            store(diagonal, j, last - j, sums)
            along = fma(sums, load(C, last * size + j, last - j), along)
        shift = -0.5 * weight * total(along)
        for i in range(last):
            diagonal[i] += shift * C[last, i]
        for i in range(last):
            v, q = C[last, i], diagonal[i]
            for j in range(0, last, WIDTH):
                count = last - j
                row = fma(v, load(diagonal, j, count), load(C, i * size + j, count))
                store(C, i * size + j, count, fma(q, load(C, last * size + j, count), row))
    diagonal[0] = C[0, 0]
    if size > 1:
        diagonal[1], work[0, 0] = C[1, 1], C[1, 0]
    work[0, size - 1] = 0.0


@kernel(forceinline=True)
def _diagonalize(d: np.ndarray, work: np.ndarray) -> int:
    """Turn the diagonal d into eigenvalues.

    Each rotation's position, cosine and sine fill a column of `work`, from d.size to the one returned.
    """
    size = d.size
    negligible = 0.0
    for row in range(size):
        negligible = max(negligible, EPSILON * (abs(d[row]) + abs(work[0, row])))
    end = size
    for first in range(size - 1):
        while abs(work[0, first]) > negligible:
            last = first + 1
            while abs(work[0, last]) > negligible:
                last += 1
            if end + size > work.shape[1]:
                raise ArithmeticError("The QL iteration did not converge.")
            half, off = 0.5 * (d[first + 1] - d[first]), work[0, first]
            shift = d[first] - off * off / (half + math.copysign(math.sqrt(half * half + off * off), half))
            pivot, cosine, sine = d[last] - shift, 1.0, 0.0
            for step in range(last - first):
                i, after, at = np.uintp(last - 1 - step), np.uintp(last - step), np.uintp(end + step)
                off, entry = work[0, i], d[i] - shift
                g, h = cosine * off, cosine * pivot
                radius = math.sqrt(pivot * pivot + off * off)
                work[0, after] = sine * radius
                pivot, cosine, sine = (pivot * entry - off * g) / radius, pivot / radius, off / radius
                d[after] = h + sine * (cosine * g + sine * entry) + shift
                work[0, at], work[1, at], work[2, at] = i, cosine, sine
            end += last - first
            work[0, first], d[first] = sine * pivot, cosine * pivot + shift
    return end

"""Matrix and mode products for kernels. Every array is float64 and C-contiguous.

Large products go to BLAS. Small and thin ones are done here, as a BLAS call would cost more than they do.
"""

import math
from typing import Any

import numpy as np

from rbench.compiled import kernel
from rbench.linalg.lanes import WIDTH, fma, load, store, total, zeros

BLAS_ROWS = 13  # from this many rows on both sides, BLAS repays the packing of its operands
BLAS_ENTRIES = 2**12
CACHE_ENTRIES = 2**14  # a block of this size stays in cache while every row of a thin matrix passes over it


@kernel
def inner(a: np.ndarray, b: np.ndarray) -> float:
    """The sum of a * b, for arrays of equal size."""
    sums = zeros()
    for i in range(0, a.size, WIDTH):
        sums = fma(load(a, i, a.size - i), load(b, i, a.size - i), sums)
    return total(sums)


@kernel
def rescale(A: np.ndarray) -> float:
    """Divide a matrix in place by a power of two, if its eighth power could overflow or vanish.

    Returns the divisor, which is 1 for ordinary data.
    """
    if 1e-40 < inner(A, A) < 1e40:
        return 1.0
    largest = 0.0
    for i in range(A.shape[0]):
        for j in range(A.shape[1]):
            largest = max(largest, abs(A[i, j]))
    unit = math.ldexp(0.5, math.frexp(largest)[1])
    for i in range(A.shape[0]):
        for j in range(A.shape[1]):
            A[i, j] /= unit
    return unit


@kernel
def multiply(A: np.ndarray, X: np.ndarray, out: np.ndarray) -> None:
    """out = A X. X may be several matrices, one below another; `out` then holds their products likewise."""
    rows, depth = A.shape
    columns = X.shape[1]
    block = depth * columns
    for batch in range(X.shape[0] // depth):
        if block > 16 * CACHE_ENTRIES or (block > BLAS_ENTRIES and rows >= BLAS_ROWS):
            np.dot(A, X[batch * depth : (batch + 1) * depth], out[batch * rows : (batch + 1) * rows])
        else:
            _multiply_block(A, X, batch * block, out, batch * rows * columns)


@kernel(inline="always")
def _multiply_block(A: np.ndarray, X: np.ndarray, source: int, out: np.ndarray, target: int) -> None:
    """Work in tiles of three rows and two registers. Past the last row, a tile repeats it."""
    rows, depth = A.shape
    columns = X.shape[1]
    for j in range(0, columns, 2 * WIDTH):
        left, right = columns - j, columns - j - WIDTH
        for i in range(0, rows, 3):
            a, b, c = np.uintp(i), np.uintp(min(i + 1, rows - 1)), np.uintp(min(i + 2, rows - 1))
            a0 = a1 = b0 = b1 = c0 = c1 = zeros()
            for k in range(depth):
                x0 = load(X, source + k * columns + j, left)
                x1 = load(X, source + k * columns + j + WIDTH, right)
                a0, a1 = fma(A[a, k], x0, a0), fma(A[a, k], x1, a1)
                b0, b1 = fma(A[b, k], x0, b0), fma(A[b, k], x1, b1)
                c0, c1 = fma(A[c, k], x0, c0), fma(A[c, k], x1, c1)
            for row, first, second in ((a, a0, a1), (b, b0, b1), (c, c0, c1)):
                store(out, target + np.intp(row) * columns + j, left, first)
                store(out, target + np.intp(row) * columns + j + WIDTH, right, second)


@kernel
def multiply_transposed(A: np.ndarray, B: np.ndarray, out: np.ndarray) -> None:
    """out = A B', in tiles of two rows of A and three of B."""
    rows, depth = A.shape
    columns = B.shape[0]
    if min(rows, columns) >= BLAS_ROWS and A.size > BLAS_ENTRIES:
        np.dot(A, B.T, out)
        return
    for i in range(0, rows, 2):
        a, b = i, min(i + 1, rows - 1)
        for j in range(0, columns, 3):
            x, y, z = j, min(j + 1, columns - 1), min(j + 2, columns - 1)
            ax = ay = az = bx = by = bz = zeros()
            for k in range(0, depth, WIDTH):
                count = depth - k
                row_a, row_b = load(A, a * depth + k, count), load(A, b * depth + k, count)
                row = load(B, x * depth + k, count)
                ax, bx = fma(row_a, row, ax), fma(row_b, row, bx)
                row = load(B, y * depth + k, count)
                ay, by = fma(row_a, row, ay), fma(row_b, row, by)
                row = load(B, z * depth + k, count)
                az, bz = fma(row_a, row, az), fma(row_b, row, bz)
            out[a, x], out[a, y], out[a, z] = total(ax), total(ay), total(az)
            out[b, x], out[b, y], out[b, z] = total(bx), total(by), total(bz)


@kernel(inline="always")
def weighted_rows(weights: np.ndarray, row: int, X: np.ndarray, column: int) -> Any:
    """One register of `weights[row] @ X`, from `column` on."""
    sums = zeros()
    for k in range(X.shape[0]):
        sums = fma(weights[row, k], load(X, k * X.shape[1] + column, X.shape[1] - column), sums)
    return sums


@kernel
def transposed(A: np.ndarray) -> np.ndarray:
    """A contiguous copy of A'."""
    rows, columns = A.shape
    out = np.empty((columns, rows))
    for start in range(0, rows, 4 * WIDTH):
        for j in range(columns):
            for i in range(start, min(start + 4 * WIDTH, rows)):
                out[j, np.uintp(i)] = A[np.uintp(i), j]
    return out


@kernel(inline="always")
def _trailing_size(shape: np.ndarray, mode: int) -> int:
    size = 1
    for later in range(mode + 1, shape.size):
        size *= shape[later]
    return size


@kernel
def mode_product(X: np.ndarray, shape: np.ndarray, mode: int, A: np.ndarray) -> np.ndarray:
    """The flat tensor X of the given shape, multiplied along `mode` by A (new size, old size); flat again."""
    new, old = A.shape
    after = _trailing_size(shape, mode)
    before = X.size // (old * after)
    out = np.empty(before * new * after)
    if after > 1:
        multiply(A, X.reshape(before * old, after), out.reshape(before * new, after))
    elif old > 4 * WIDTH:
        multiply_transposed(X.reshape(before, old), A, out.reshape(before, new))
    else:
        multiply(X.reshape(before, old), transposed(A), out.reshape(before, new))
    return out


@kernel
def unfold(X: np.ndarray, shape: np.ndarray, mode: int) -> np.ndarray:
    """A new matrix whose columns are the fibres along `mode` of the flat tensor X, in C order."""
    size, after = shape[mode], _trailing_size(shape, mode)
    before = X.size // (size * after)
    if after == 1:
        return transposed(X.reshape(before, size))
    out = np.empty((size, before * after))
    for block in range(before):
        for i in range(size):
            source, target = (block * size + i) * after, (i * before + block) * after
            for j in range(0, after, WIDTH):
                store(out, target + j, after - j, load(X, source + j, after - j))
    return out


@kernel
def frobenius(x: np.ndarray) -> float:
    """The norm of a flat array, whatever its scale."""
    scaled = x.copy().reshape(1, x.size)
    return rescale(scaled) * math.sqrt(inner(scaled, scaled))

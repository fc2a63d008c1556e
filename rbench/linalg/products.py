"""Matrix and mode products for kernels. Arrays are C-contiguous float64; `multiply` takes float32 too.

Large products go to BLAS. Small and thin ones are done here, as a BLAS call would cost more than they do.
"""

import math

import numpy as np

from rbench.compiled import kernel, leaf
from rbench.linalg.fortran import PLAIN, TRANSPOSED, UPPER, dgemm, dsyrk
from rbench.linalg.lanes import WIDTH, fma, load, prefetch, store, total, width, zeros
from rbench.linalg.tiles import TILE_HEIGHT, multiply_tiles

BLAS_ROWS = 25  # from this many rows on both sides, BLAS repays the packing of its operands
BLAS_ENTRIES = 2**12
GRAM_BLAS_ROWS, GRAM_COLUMNS = 128, 512
CACHE_ENTRIES, GROUP_ENTRIES = 2**14, 2**11
MEMORY_ENTRIES = 2**18  # a larger array is taken to be out of cache
PANEL, BAND = 2048, 20  # the processor fetches ahead along only so many rows at once
STRIP = 256  # columns that are transposed together

Span = tuple[int, int]


@leaf
def inner(a: np.ndarray, b: np.ndarray) -> float:
    """The sum of a * b, for arrays of equal size.

    Parameters
    ----------
    a : ndarray
        Of any shape.
    b : ndarray
        Of the same size.

    Returns
    -------
    float
        The sum, always taken in the same order.

    Examples
    --------
    >>> inner(np.arange(3.0), np.ones(3))
    3.0
    """
    even = odd = zeros()
    for i in range(0, a.size, 2 * WIDTH):
        left, j = a.size - i, i + WIDTH
        even = fma(load(a, i, left), load(b, i, left), even)
        odd = fma(load(a, j, left - WIDTH), load(b, j, left - WIDTH), odd)
    return total(fma(1.0, even, odd))


@leaf
def rescale(A: np.ndarray) -> float:
    """Divide a matrix in place by a power of two, if its eighth power could overflow or vanish.

    Returns the divisor, which is 1 for ordinary data.

    Parameters
    ----------
    A : ndarray, shape (m, k)
        A matrix.

    Returns
    -------
    float
        The divisor.

    Examples
    --------
    >>> A = np.array([[2.0**200]])
    >>> rescale(A) == 2.0**200, A.tolist()
    (True, [[1.0]])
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


@leaf
def multiply(A: np.ndarray, X: np.ndarray, out: np.ndarray) -> None:
    """out = A X. X may be several matrices, one below another; `out` then holds their products likewise.

    Parameters
    ----------
    A : ndarray, shape (m, k)
        A matrix.
    X : ndarray, shape (batches k, n)
        One or more matrices.
    out : ndarray, shape (batches m, n)
        Gets the products.

    Examples
    --------
    >>> out = np.empty((1, 2))
    >>> multiply(np.ones((1, 2)), np.array([[1.0, 2.0], [3.0, 4.0]]), out)
    >>> out
    array([[4., 6.]])
    """
    rows, depth = A.shape
    columns = X.shape[1]
    if rows >= BLAS_ROWS and depth * columns > BLAS_ENTRIES and width(X) == WIDTH:
        for batch in range(X.shape[0] // depth):
            source, target = X[batch * depth :], out[batch * rows :]
            dgemm((PLAIN, PLAIN, columns, rows, depth, 1.0, source, columns, A, depth, 0.0, target, columns))
        return
    # Take X in blocks that stay in cache: a group of small matrices, or a band of a panel of a large one.
    group = batches = X.shape[0] // depth
    band = BAND if depth * columns > CACHE_ENTRIES and columns > 4 * WIDTH else depth
    if X.size > CACHE_ENTRIES:
        group = max(GROUP_ENTRIES // (depth * columns), 1)
    batch = j = k = i = 0
    while batch < batches:
        # The last two sets of rows are made even, as a low tile is slow.
        height = rows - i if rows - i <= TILE_HEIGHT else min((rows - i + 1) // 2, TILE_HEIGHT)
        starts = i * depth + k, (batch * depth + k) * columns + j, (batch * rows + i) * columns + j
        sizes = height, min(group, batches - batch), min(band, depth - k), min(PANEL, columns - j)
        multiply_tiles(A, X, out, starts, sizes, k > 0)
        i += height
        if i == rows:
            i, k = 0, k + band
        if k >= depth:
            k, j = 0, j + PANEL
        if j >= columns:
            j, batch = 0, batch + group


@leaf
def multiply_transposed(A: np.ndarray, B: np.ndarray, out: np.ndarray) -> None:
    """out = A B'.

    Parameters
    ----------
    A : ndarray, shape (m, k)
        A matrix.
    B : ndarray, shape (n, k)
        Another.
    out : ndarray, shape (m, n)
        Gets the product.

    Examples
    --------
    >>> out = np.empty((1, 2))
    >>> multiply_transposed(np.ones((1, 2)), np.array([[1.0, 2.0], [3.0, 4.0]]), out)
    >>> out
    array([[3., 7.]])
    """
    if min(len(A), len(B)) >= BLAS_ROWS and A.size > BLAS_ENTRIES:
        rows, depth = A.shape
        dgemm((TRANSPOSED, PLAIN, len(B), rows, depth, 1.0, B, depth, A, depth, 0.0, out, len(B)))
    else:
        _tiles(A, B, out, (np.intp(0), A.shape[1]), np.bool_(False))


@leaf
def gram_matrix(A: np.ndarray, out: np.ndarray) -> None:
    """out = A A'. Only one triangle is computed, from blocks of columns that stay in cache.

    Parameters
    ----------
    A : ndarray, shape (m, k)
        A matrix.
    out : ndarray, shape (m, m)
        Gets both triangles.

    Examples
    --------
    >>> out = np.empty((1, 1))
    >>> gram_matrix(np.array([[3.0, 4.0]]), out)
    >>> out
    array([[25.]])
    """
    rows, depth = A.shape
    if rows >= GRAM_BLAS_ROWS:
        dsyrk((UPPER, TRANSPOSED, rows, depth, 1.0, A, depth, 0.0, out, rows))
    else:
        for start in range(0, depth, GRAM_COLUMNS):
            _tiles(A, A, out, (start, min(start + GRAM_COLUMNS, depth)), np.bool_(True))
    for i in range(rows):
        for j in range(i):
            out[j, i] = out[i, j]


@leaf(forceinline=True)
def _tiles(A: np.ndarray, B: np.ndarray, out: np.ndarray, span: Span, lower: bool) -> None:
    """The terms that some columns give to A B', in tiles of two rows of A and three of B. Later spans add."""
    rows, depth = A.shape
    columns = B.shape[0]
    for i in range(0, rows, 2):
        a, b = i, min(i + 1, rows - 1)
        for j in range(0, b + 1 if lower else columns, 3):
            x, y, z = j, min(j + 1, columns - 1), min(j + 2, columns - 1)
            ax = ay = az = bx = by = bz = zeros()
            if span[0]:
                ax, ay, az = (
                    load(out, a * columns + x, 1),
                    load(out, a * columns + y, 1),
                    load(out, a * columns + z, 1),
                )
                bx, by, bz = (
                    load(out, b * columns + x, 1),
                    load(out, b * columns + y, 1),
                    load(out, b * columns + z, 1),
                )
            for k in range(span[0], span[1], WIDTH):
                count = span[1] - k
                if A.size > MEMORY_ENTRIES:
                    prefetch(A, (a + 4) * depth + k)
                    prefetch(A, (b + 4) * depth + k)
                row_a, row_b = load(A, a * depth + k, count), load(A, b * depth + k, count)
                row = load(B, x * depth + k, count)
                ax, bx = fma(row_a, row, ax), fma(row_b, row, bx)
                row = load(B, y * depth + k, count)
                ay, by = fma(row_a, row, ay), fma(row_b, row, by)
                row = load(B, z * depth + k, count)
                az, bz = fma(row_a, row, az), fma(row_b, row, bz)
            out[a, x], out[a, y], out[a, z] = total(ax), total(ay), total(az)
            out[b, x], out[b, y], out[b, z] = total(bx), total(by), total(bz)


@kernel
def transposed(A: np.ndarray) -> np.ndarray:
    """A contiguous copy of A'.

    Parameters
    ----------
    A : ndarray, shape (m, k)
        A matrix.

    Returns
    -------
    ndarray, shape (k, m)
        The copy.

    Examples
    --------
    >>> transposed(np.array([[1.0, 2.0]])).tolist()
    [[1.0], [2.0]]
    """
    rows, columns = A.shape
    out = np.empty((columns, rows))
    # Rows that are far apart in a large matrix may compete for the same few places in the cache.
    height = WIDTH if A.size > 4 * MEMORY_ENTRIES else 4 * WIDTH
    for left in range(0, columns, STRIP):
        for top in range(0, rows, height):
            for j in range(left, min(left + STRIP, columns)):
                for i in range(top, min(top + height, rows)):
                    out[np.uintp(j), np.uintp(i)] = A[np.uintp(i), np.uintp(j)]
    return out


@leaf
def _trailing_size(shape: np.ndarray, mode: int) -> int:
    size = 1
    for later in range(mode + 1, shape.size):
        size *= shape[later]
    return size


@kernel
def mode_product(X: np.ndarray, shape: np.ndarray, mode: int, A: np.ndarray) -> np.ndarray:
    """The flat tensor X of the given shape, multiplied along `mode` by A (new size, old size); flat again.

    Parameters
    ----------
    X : ndarray
        A tensor's entries in C order.
    shape : ndarray of intp
        The tensor's shape.
    mode : int
        Counted from 0.
    A : ndarray, shape (new size, old size)
        The matrix.

    Returns
    -------
    ndarray
        The product's entries in C order.

    Examples
    --------
    >>> mode_product(np.arange(6.0), np.array([2, 3], np.intp), 1, np.ones((1, 3)))
    array([ 3., 12.])
    """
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
    """A new matrix whose columns are the fibres along `mode` of the flat tensor X, in C order.

    Parameters
    ----------
    X : ndarray
        A tensor's entries in C order.
    shape : ndarray of intp
        The tensor's shape.
    mode : int
        Counted from 0.

    Returns
    -------
    ndarray, shape (shape[mode], the product of the other sizes)
        The unfolding.

    Examples
    --------
    >>> unfold(np.arange(6.0), np.array([2, 3], np.intp), 1).tolist()
    [[0.0, 3.0], [1.0, 4.0], [2.0, 5.0]]
    """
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
    """The norm of a flat array, whatever its scale.

    Parameters
    ----------
    x : ndarray, shape (n,)
        The entries.

    Returns
    -------
    float
        The root of the sum of their squares.

    Examples
    --------
    >>> round(frobenius(np.array([3e200, 4e200])) / 1e200, 6)
    5.0
    """
    energy = inner(x, x)
    if 1e-200 < energy < 1e200:
        return math.sqrt(energy)
    scaled = np.empty((1, x.size))
    for i in range(x.size):
        scaled[0, i] = x[i]
    return rescale(scaled) * math.sqrt(inner(scaled, scaled))

"""Products of a view with a matrix of few columns, where general-purpose routines are slow."""

from collections.abc import Callable
from functools import partial

import numpy as np
from scipy import sparse
from scipy.sparse.linalg import LinearOperator, eigsh

from rbench.compiled import leaf
from rbench.linalg.lanes import WIDTH, entry, fma, load, prefetch, store, zeros
from rbench.suites.maxvar.model import View

Product = Callable[[np.ndarray, np.ndarray], object]  # (factor, out): writes the product to `out`

FEW_COLUMNS = 24  # past this, a general matrix product is the faster
WINDOW = 2048  # sparse rows are reordered within blocks of this many, which keeps the output in cache
LOOK_AHEAD = 32  # sparse entries between asking for a row of the factor and using it
SMALL_SIDE = 200  # up to this, a dense eigensolver is the faster


def product(X: View) -> Product:
    """Return a function that multiplies by X. It may hold a copy of X."""
    if sparse.issparse(X):
        X = X.tocsr()
        # Rows of equal length go together, so that the processor predicts where each ends.
        rows = np.lexsort((np.diff(X.indptr), np.arange(X.shape[0]) // WINDOW))
        X = X[rows]
        columns = np.zeros(X.nnz + LOOK_AHEAD, np.result_type(np.uint32, np.min_scalar_type(X.shape[1])))
        columns[: X.nnz] = X.indices
        return partial(_sparse_product, rows, X.indptr.astype(np.int64), columns, X.data)
    X = np.ascontiguousarray(X).view()
    X.flags.writeable = False  # so that the kernel is compiled for one type
    return lambda factor, out: (np.dot if factor.shape[1] > FEW_COLUMNS else _dense_product)(X, factor, out)


def squared_norm(X: View, times_view: Product, times_transpose: Product) -> float:
    """Return the square of the largest singular value."""
    rows, columns = X.shape
    if min(rows, columns) <= SMALL_SIDE:
        gram = X.T @ X if rows >= columns else X @ X.T
        return float(np.linalg.eigvalsh(gram.toarray() if sparse.issparse(gram) else gram)[-1])
    image = np.empty((rows, 1))

    def times_gram(vector: np.ndarray) -> np.ndarray:
        result = np.empty((columns, 1))
        times_view(np.ascontiguousarray(vector.reshape(-1, 1)), image)
        times_transpose(image, result)
        return result

    gram = LinearOperator((columns, columns), times_gram, dtype=float)
    start = np.random.default_rng(0).standard_normal(columns)
    # The eigenvalue's error is about the square of the tolerance.
    return float(eigsh(gram, 1, v0=start, ncv=10, tol=1e-7, return_eigenvectors=False)[0])


@leaf
def _sparse_product(
    rows: np.ndarray,
    bounds: np.ndarray,
    columns: np.ndarray,
    values: np.ndarray,
    factor: np.ndarray,
    out: np.ndarray,
) -> None:
    """A CSR matrix with its rows in the order `rows`."""
    rank = factor.shape[1]
    if rank <= WIDTH:  # the loop is short enough for the processor to run ahead unaided
        for i in range(len(rows)):
            sums = zeros()
            for j in range(bounds[i], bounds[i + 1]):
                sums = fma(entry(values, j), load(factor, np.intp(columns[np.uintp(j)]) * rank, rank), sums)
            store(out, rows[i] * rank, rank, sums)
        return
    for k in range(0, rank, 2 * WIDTH):
        count = min(rank - k, 2 * WIDTH)
        for i in range(len(rows)):
            _prefetch_span(out, rows[min(i + 8, len(rows) - 1)] * rank + k, count)
            low = high = zeros()
            for j in range(bounds[i], bounds[i + 1]):
                _prefetch_span(factor, np.intp(columns[np.uintp(j + LOOK_AHEAD)]) * rank + k, count)
                start, value = np.intp(columns[np.uintp(j)]) * rank + k, entry(values, j)
                low = fma(value, load(factor, start, count), low)
                high = fma(value, load(factor, start + WIDTH, count - WIDTH), high)
            store(out, rows[i] * rank + k, count, low)
            store(out, rows[i] * rank + k + WIDTH, count - WIDTH, high)


@leaf
def _prefetch_span(array: np.ndarray, start: int, count: int) -> None:
    prefetch(array, start)
    prefetch(array, start + count - 1)


@leaf
def _dense_product(X: np.ndarray, factor: np.ndarray, out: np.ndarray) -> None:
    """Eight rows at a time, with their sums in registers. Past the end, the last row stands in."""
    rows, depth = X.shape
    rank, last = factor.shape[1], (rows - 1) * depth
    for i in range(0, rows, 8):
        r0 = i * depth
        r1, r2, r3 = min(r0 + depth, last), min(r0 + 2 * depth, last), min(r0 + 3 * depth, last)
        r4, r5 = min(r0 + 4 * depth, last), min(r0 + 5 * depth, last)
        r6, r7 = min(r0 + 6 * depth, last), min(r0 + 7 * depth, last)
        for k in range(0, rank, WIDTH):
            s0 = s1 = s2 = s3 = s4 = s5 = s6 = s7 = zeros()
            for j in range(depth):
                prefetch(X, r0 + 8 * (depth + j))
                f = load(factor, j * rank + k, rank - k)
                s0, s1 = fma(entry(X, r0 + j), f, s0), fma(entry(X, r1 + j), f, s1)
                s2, s3 = fma(entry(X, r2 + j), f, s2), fma(entry(X, r3 + j), f, s3)
                s4, s5 = fma(entry(X, r4 + j), f, s4), fma(entry(X, r5 + j), f, s5)
                s6, s7 = fma(entry(X, r6 + j), f, s6), fma(entry(X, r7 + j), f, s7)
            for row in range(i, min(i + 8, rows)):
                store(out, row * rank + k, rank - k, s0)
                s0, s1, s2, s3, s4, s5, s6 = s1, s2, s3, s4, s5, s6, s7

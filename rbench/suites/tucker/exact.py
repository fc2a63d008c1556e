"""Exact L1-PCA and exact rank-1 L1-Tucker2, by searches over sign patterns (Chachlakis 2021, Sections 2.2, 2.4)."""

from decimal import Decimal

import numpy as np

from rbench.compiled import kernel, leaf
from rbench.linalg.bases import gram_svd, polar, thin_svd
from rbench.linalg.eigen import eigen_workspace
from rbench.linalg.lanes import above, fma, load, lowest_bit, quotient, square_root, store
from rbench.linalg.products import inner, multiply, multiply_transposed, rescale, transposed
from rbench.linalg.signs import MAX_CANDIDATES, SearchTooLarge, cell_count, pattern_multisets, sign_patterns

LANES = 16  # float32 values in a register: the sign patterns of four matrices
MAX_OPERATIONS = 2**38  # a minute or two


def exact_l1pca(A: np.ndarray, basis: np.ndarray) -> None:
    """Put in the rows of `basis` the polar factor of the signs B that maximise ||A B||_* (Theorem 2.1).

    A may be overwritten.
    """
    rescale(A)
    rank = len(basis)
    table = sign_patterns(A, components=rank)
    R = np.linalg.qr(A).R if len(A) > A.shape[1] else A  # the same lengths and angles in fewer rows
    if rank == 1:
        parts = np.array_split(table, 1 + table.size // 2**20)
        chosen = [np.concatenate([np.square(part @ R.T).sum(axis=1) for part in parts]).argmax()]
    else:
        sums = table @ R.T
        lengths = np.linalg.norm(sums, axis=1)
        order = np.argsort(-lengths, kind="stable")
        candidates = pattern_multisets(len(table), rank)
        chosen = order[candidates[_largest_nuclear_norm(sums[order], lengths[order], candidates)]]
    polar(table[chosen] @ A.T, basis)


@kernel
def _largest_nuclear_norm(vectors: np.ndarray, lengths: np.ndarray, candidates: np.ndarray) -> int:
    """The row of `candidates` that picks the vectors of largest nuclear norm, which their lengths bound."""
    rank, size = candidates.shape[1], vectors.shape[1]
    S, gram, sigma = np.empty((rank, size)), np.empty((rank, rank)), np.empty(rank)
    no_vectors, work = np.empty((0, rank)), eigen_workspace(rank)
    best, best_norm = 0, 0.0
    for row in range(len(candidates)):
        bound = 0.0
        for i in range(rank):
            bound += lengths[candidates[row, i]]
        if bound > best_norm:
            for i in range(rank):
                for j in range(size):
                    S[i, j] = vectors[candidates[row, i], j]
            norm = gram_svd(S, gram, sigma, no_vectors, work) or thin_svd(S)[1].sum()
            if norm > best_norm:
                best, best_norm = row, norm
    return best


def best_signs(X: np.ndarray, search: str) -> np.ndarray:
    """The signs b that maximise the largest singular value of X @ b (Proposition 2.1). X has entries up to 1.

    The patterns of all but the last four matrices come from a table. Each is tested together with every
    pattern of those four, and only one that may beat the best so far is decomposed.
    """
    short, long = sorted(X.shape[:2])
    matrices = (X.transpose(2, 0, 1) if X.shape[0] >= X.shape[1] else X.T).reshape(X.shape[2], -1).copy()
    count = len(matrices)
    listed = max(count - 4, 1)
    limit = min(MAX_CANDIDATES, max(MAX_OPERATIONS // (short * long * (short + count)), 1))
    try:
        table = sign_patterns(matrices[:listed].T, search, limit=limit)
    except SearchTooLarge:
        size = Decimal(cell_count(count, count if search == "exhaustive" else short * long))
        raise SearchTooLarge(
            f"An exact search over {count} matrices of size {X.shape[0]} x {X.shape[1]} has up to {size:.3g} sign "
            "patterns, too many to finish. Use fewer or smaller matrices, or l1hooi(X, [1, 1, None], 'bit_flip')."
        ) from None
    endings = 1.0 - 2 * (np.arange(LANES)[:, None] >> np.arange(count - listed) & 1)
    tails = np.ascontiguousarray((endings @ matrices[listed:]).T, np.float32)
    # Cache-line alignment doubles the speed of the test, and changes no result.
    memory = np.zeros(((long + short) * short + 5) * LANES, np.float32)
    work = memory[-memory.ctypes.data % 64 // 4 :]
    # Bounds on float32 rounding: of the sum's largest singular value, and, relatively, of the test.
    errors = 2.0**-22 * np.linalg.norm(matrices, axis=1).sum(), 2.0**-23 * short * (long + short + 4)
    return _search(matrices, short, np.ascontiguousarray(table), endings, tails, work, errors)


@kernel
def _search(
    matrices: np.ndarray,
    short: int,
    table: np.ndarray,
    endings: np.ndarray,
    tails: np.ndarray,
    work: np.ndarray,
    errors: tuple[float, float],
) -> np.ndarray:
    count, size = matrices.shape
    listed = table.shape[1]
    best, signs = np.ones((1, count)), np.empty((1, count))
    best_value = _local_search(matrices, short, best)
    head, pattern = np.empty((1, size)), np.empty((1, listed))
    for row in range(len(table)):
        for i in range(listed):
            pattern[0, i] = table[row, i]
        multiply(pattern, matrices[:listed], head)
        ceiling = max(best_value - errors[0], 0.0) ** 2 * (1.0 - errors[1])
        hopeful = _reaches(head, tails, short, ceiling, work)
        while hopeful:
            lane = lowest_bit(hopeful)
            hopeful &= hopeful - 1
            for i in range(count):
                signs[0, i] = pattern[0, i] if i < listed else endings[lane, i - listed]
            value = _local_search(matrices, short, signs)
            if value > best_value:
                best, signs, best_value = signs, best, value
    return best[0]


@leaf
def _reaches(head: np.ndarray, tails: np.ndarray, short: int, ceiling: float, work: np.ndarray) -> int:
    """A bit for each lane whose matrix M = head + tail has a squared singular value of `ceiling` or more.

    That is where the Cholesky factorisation L'L of ceiling I - M'M fails. With the rows of L stored below those
    of M, each entry of M'M + L'L is one product of columns.
    """
    long = head.size // short
    for at in range(head.size):
        store(work, at * LANES, LANES, fma(1.0, load(tails, at * LANES, LANES), head[0, at]))
    below, scale = (1 << LANES) - 1, load(work, 0, 0)
    for j in range(short):
        for i in range(j, short, 4):
            a = b = c = d = load(work, 0, 0)
            for k in range(long + j):
                at, column = (k * short + i) * LANES, load(work, (k * short + j) * LANES, LANES)
                a, b = fma(column, load(work, at, LANES), a), fma(column, load(work, at + LANES, LANES), b)
                c = fma(column, load(work, at + 2 * LANES, LANES), c)
                d = fma(column, load(work, at + 3 * LANES, LANES), d)
            if i == j:
                pivot = fma(-1.0, a, ceiling)
                below &= above(pivot, 0.0)
                scale = quotient(-1.0, square_root(pivot))
            for offset in range(min(4, short - i)):
                store(work, ((long + j) * short + i + offset) * LANES, LANES, fma(a, scale, 0.0))
                a, b, c = b, c, d
    return below ^ ((1 << LANES) - 1)


@kernel
def _local_search(matrices: np.ndarray, short: int, signs: np.ndarray) -> float:
    """Set the signs to those of u'X_i v, in place, while that raises the largest singular value. Returns it."""
    count, size = matrices.shape
    long = size // short
    M, u, v, outer = np.empty((1, size)), np.empty((long, 1)), np.empty((1, short)), np.empty((long, short))
    gram, sigma, work = np.empty((short, short)), np.empty(short), eigen_workspace(short)
    changed = True
    while changed:
        multiply(signs, matrices, M)
        gram_svd(transposed(M.reshape(long, short)), gram, sigma, v, work)
        multiply_transposed(M.reshape(long, short), v, u)
        multiply(u, v, outer)  # sigma u v'
        changed = False
        for i in range(count):
            if signs[0, i] * inner(matrices[i], outer.reshape(size)) < -1e-12 * sigma[0] ** 2:
                signs[0, i], changed = -signs[0, i], True
    return sigma[0]

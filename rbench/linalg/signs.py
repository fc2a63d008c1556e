"""The sign patterns sgn(X'q) that an exact L1 or Lp search must visit (Chachlakis 2021, Sections 2.4, 3.3).

The N hyperplanes x_n'q = 0 cut space into cells, on each of which the pattern is constant. The objectives
searched here are even in q, so only one of b and -b is listed.
"""

from itertools import chain, combinations, combinations_with_replacement
from math import comb

import numpy as np

from rbench.errors import InputError, did_you_mean

SEARCHES = ("auto", "exhaustive", "polynomial")
MAX_CANDIDATES = 2**22
MAX_SIGNS = 2**28  # bytes in one table of patterns
_MAX_RANK = 32  # 2^31 cells at least: far past any search
_JITTER = 1e-8


class SearchTooLarge(InputError):
    """An exact search with more candidates than its limit."""


def sign_patterns(
    X: np.ndarray, search: str = "auto", *, components: int = 1, limit: int = MAX_CANDIDATES
) -> np.ndarray:
    """Return an int8 table of +-1, one row a pattern, that holds b or -b for every cell of finite X (D x N).

    `search` is "exhaustive" (2^(N-1) patterns), "polynomial" (`cell_count(N, rank(X))` patterns) or "auto"
    (the quicker). Zero samples get +1, and they and samples parallel to an earlier one do not count in N.
    The samples need not be in general position; the table may then hold patterns of empty cells as well.
    For rank-1 L1-Tucker2, the columns of X are the vectorised matrices.

    Raises `SearchTooLarge`, before any work, if the caller would have more than `limit` candidates: the
    multisets of `components` patterns, which `pattern_multisets` lists.

    Parameters
    ----------
    X : ndarray, shape (D, N)
        A sample in each column.
    search : {"auto", "exhaustive", "polynomial"}
        How the patterns are listed.
    components : int
        K, the number of patterns in a candidate.
    limit : int
        The most candidates that the caller can visit.

    Returns
    -------
    ndarray of int8, shape (patterns, N)
        The table.

    References
    ----------
    Chachlakis 2021, Sections 2.4 and 3.3.

    Examples
    --------
    >>> sign_patterns(np.array([[1.0, 0.0, 1.0], [0.0, 1.0, 1.0]]), "polynomial").shape
    (3, 3)
    """
    if search not in SEARCHES:
        raise InputError(f"search must be one of {SEARCHES}, not {search!r}.{did_you_mean(search, SEARCHES)}")
    directions, source, orientation = _distinct_directions(np.asarray(X, dtype=float))
    distinct = directions.shape[1]
    if distinct == 0:
        return np.ones((1, len(source)), np.int8)
    rank = distinct
    if search != "exhaustive" and not (search == "auto" and components == 1 and distinct <= 8):
        directions = _whiten(directions)
        rank = len(directions)
    count = cell_count(distinct, rank)
    check_search_size(comb(count + components - 1, components), limit)
    if count * len(source) > MAX_SIGNS:
        raise SearchTooLarge(
            f"An exact search here needs a table of {count:,} patterns of {len(source):,} signs, and the "
            f"limit is {MAX_SIGNS:,} signs. Use fewer samples, or bit flipping."
        )
    exhaustive = rank == distinct and search != "polynomial"
    table = all_patterns(distinct) if exhaustive else _cell_patterns(directions)
    table = table.take(source, axis=1)
    table *= orientation
    table[:, orientation == 0] = 1
    return table


def all_patterns(samples: int) -> np.ndarray:
    """Return the 2^(samples-1) patterns that start with +1, as int8 rows.

    Parameters
    ----------
    samples : int
        N, the number of samples.

    Returns
    -------
    ndarray of int8, shape (2^(N-1), N)
        The table.

    References
    ----------
    Chachlakis 2021, Sections 2.4 and 3.3.

    Examples
    --------
    >>> all_patterns(2).tolist()
    [[1, 1], [1, -1]]
    """
    check_search_size(2 ** (samples - 1))
    codes = np.arange(0, 2**samples, 2, dtype="<u4").view(np.uint8).reshape(-1, 4)
    return 1 - 2 * np.unpackbits(codes, axis=1, count=samples, bitorder="little").view(np.int8)


def pattern_multisets(count: int, components: int) -> np.ndarray:
    """Return the rows of indices i_1 <= ... <= i_K into a table of `count` patterns.

    `table[row].T` is an N x K sign matrix. Reordering or negating its columns changes no objective, so
    these are all the candidates for K components. Repeats are needed: an optimum can have equal columns.

    Parameters
    ----------
    count : int
        The number of patterns.
    components : int
        K, the number of patterns in a candidate.

    Returns
    -------
    ndarray, shape (candidates, K)
        The indices.

    References
    ----------
    Chachlakis 2021, Sections 2.4 and 3.3.

    Examples
    --------
    >>> pattern_multisets(2, 2).tolist()
    [[0, 0], [0, 1], [1, 1]]
    """
    check_search_size(comb(count + components - 1, components))
    indices = chain.from_iterable(combinations_with_replacement(range(count), components))
    return np.fromiter(indices, np.int32).reshape(-1, components)


def cell_count(samples: int, rank: int) -> int:
    """Return the number of pairs of opposite cells for samples in general position: half of (2.27).

    Parameters
    ----------
    samples : int
        N, the number of samples.
    rank : int
        The rank of the samples.

    Returns
    -------
    int
        The number of patterns that a polynomial search lists.

    References
    ----------
    Chachlakis 2021, Sections 2.4 and 3.3.

    Examples
    --------
    >>> cell_count(3, 2)
    3
    """
    if rank >= samples:
        return 2 ** (samples - 1)
    return sum(comb(samples - 1, j) for j in range(rank))


def check_search_size(candidates: int, limit: int = MAX_CANDIDATES) -> None:
    """Raise `SearchTooLarge` if there are more than `limit` candidates."""
    if candidates > limit:
        size = f"{candidates:,}" if candidates < 10**12 else f"at least 2^{candidates.bit_length() - 1}"
        raise SearchTooLarge(
            f"An exact search here has {size} candidate sign patterns, and the limit is {limit:,}. "
            "Use fewer samples, dimensions or components, or bit flipping."
        )


def _distinct_directions(X: np.ndarray) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
    """Return W, source and orientation, with x_n a positive multiple of orientation[n] W[:, source[n]]."""
    peaks = X[np.abs(X).argmax(axis=0), np.arange(X.shape[1])]
    nonzero = np.flatnonzero(peaks)
    scaled = X.T[nonzero] / peaks[nonzero, None]
    # Parallel samples that rounding keeps apart only lengthen the table.
    first_seen: dict[bytes, int] = {}
    firsts = [first_seen.setdefault(row.tobytes(), n) for n, row in enumerate(scaled.round(13) + 0.0)]
    kept = np.fromiter(first_seen.values(), np.intp)
    source = np.zeros(X.shape[1], np.intp)
    source[nonzero] = np.searchsorted(kept, firsts)
    return scaled[kept].T, source, np.sign(peaks).astype(np.int8)


def _whiten(W: np.ndarray) -> np.ndarray:
    """Return a well-conditioned matrix of full row rank with the same cells as W."""
    if min(W.shape) > _MAX_RANK:
        # A random sketch keeps any row space small enough to search, and spares a large SVD.
        W = np.random.default_rng(0).standard_normal((_MAX_RANK, len(W))) @ W
    _, values, rows = np.linalg.svd(W, full_matrices=False)
    rows = rows[values > values[0] * max(W.shape) * np.finfo(float).eps]
    return rows / np.linalg.norm(rows, axis=0)


def _cell_patterns(W: np.ndarray) -> np.ndarray:
    """Return the pattern of each cell with w_1'c > 0, once, for W of full row rank.

    Algorithms 2.1 and 3.2 list all 2^(rank-1) cells around each vertex, and so most cells many times. Here
    the axes are turned so that w_1 is the first, and each cell is cut by the plane c_1 = 1. Either c_2 is
    bounded above on the cut, and the cell is listed at its top vertex alone; or it is not, and the cell is
    one of the same problem without the first coordinate.
    """
    rank, samples = W.shape
    rng = np.random.default_rng(0)
    # A jitter brings general position. It keeps every cell that is wider than itself.
    W = W + _JITTER * rng.standard_normal(W.shape)
    axes, triangle = np.linalg.qr(np.column_stack([W[:, 0], rng.standard_normal((rank, rank - 1))]))
    others = W[:, 1:].T @ axes * np.sign(triangle[0, 0])
    table = np.ones((cell_count(samples, rank), samples), np.int8)
    table[0, 1:] = np.where(others[:, -1] < 0, -1, 1)
    filled = 1
    for level in range(rank - 1):
        offsets, normals = others[:, level], others[:, level + 1 :]
        size = normals.shape[1]
        subsets = np.fromiter(chain.from_iterable(combinations(range(samples - 1), size)), np.int32)
        for walls in np.array_split(subsets.reshape(-1, size), 1 + len(subsets) * samples // 2**22):
            sides = np.zeros((len(walls), size, 1))
            sides[:, 0] = 1
            vertices = np.linalg.solve(normals[walls], -offsets[walls, None])[..., 0]
            margins = offsets + vertices @ normals.T
            # The vertex is the top of the cell whose inward normals combine positively to "down".
            inward = np.linalg.solve(normals[walls].mT, -sides)[..., 0]
            np.put_along_axis(margins, walls, inward, axis=1)
            table[filled : filled + len(walls), 1:][margins < 0] = -1
            filled += len(walls)
    return table

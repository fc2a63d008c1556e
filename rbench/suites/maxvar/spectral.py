"""Solutions from the singular value decompositions of the views."""

from collections.abc import Sequence

import numpy as np
from scipy import linalg, sparse
from scipy.sparse.linalg import svds

from rbench.arguments import as_count, as_number
from rbench.errors import InputError
from rbench.linalg.bases import GRAM_RANGE
from rbench.suites.maxvar.model import Solution, View, checked_views

MAX_DENSIFIED_ENTRIES = 2**25


def exact(views: Sequence[View], rank: int, ridge: float = 0.0) -> Solution:
    """Return the global optimum: G spans the top eigenvectors of sum_i X_i (X_i'X_i + ridge I)^+ X_i'.

    Each view is decomposed in full, so a sparse one is made dense, and is refused past 2^25 entries.

    Parameters
    ----------
    views : sequence of matrices
        Each is dense or sparse, of shape (entities, features). They are not centred.
    rank : int
        The number of columns of G.
    ridge : float
        The weight of ||Q_i||^2 / 2.

    Returns
    -------
    Solution
        G and the weights.

    References
    ----------
    Modelled on Fu et al. 2017.

    Examples
    --------
    >>> from rbench.suites.maxvar import dense_problem, objective
    >>> views, clean = dense_problem(np.random.default_rng(0), 40, 5, factors=2)
    >>> round(objective(views, exact(views, 2, ridge=0.1), ridge=0.1), 3)
    0.137
    """
    views = checked_views(views, rank)
    return mvlsa(views, rank, max(rank, *(min(X.shape) for X in views)), ridge)


def mvlsa(views: Sequence[View], rank: int, view_rank: int, ridge: float = 0.0) -> Solution:
    """Multiview latent semantic analysis: `exact` on the top `view_rank` singular triplets of each view.

    Parameters
    ----------
    views : sequence of matrices
        Each is dense or sparse, of shape (entities, features). They are not centred.
    rank : int
        The number of columns of G.
    view_rank : int
        The number of singular triplets that are kept of each view.
    ridge : float
        The weight of ||Q_i||^2 / 2.

    Returns
    -------
    Solution
        G and the weights.

    References
    ----------
    Modelled on Fu et al. 2017.

    Examples
    --------
    >>> from rbench.suites.maxvar import dense_problem, objective
    >>> views, clean = dense_problem(np.random.default_rng(0), 40, 5, factors=2)
    >>> round(objective(views, mvlsa(views, 2, view_rank=2, ridge=0.1), ridge=0.1), 3)
    0.137
    """
    views = checked_views(views, rank)
    as_count(view_rank, "view_rank")
    as_number(ridge, "ridge")
    triplets = [_top_triplets(X, view_rank) for X in views]
    stacked = np.hstack([U * (s / np.sqrt(s**2 + ridge)) for U, s, _ in triplets])
    if stacked.shape[1] < rank:
        raise InputError(f"rank is {rank}, but only {stacked.shape[1]} directions are kept of all views.")
    G = _dense_triplets(stacked, rank)[0][:, :rank].copy()
    return Solution(G, [Vt.T @ ((s / (s**2 + ridge))[:, None] * (U.T @ G)) for U, s, Vt in triplets])


def _top_triplets(X: View, count: int) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
    if sparse.issparse(X) and 2 * count < min(X.shape):
        U, s, Vt = svds(X, count, rng=np.random.default_rng(0))
    else:
        if sparse.issparse(X):
            if X.shape[0] * X.shape[1] > MAX_DENSIFIED_ENTRIES:
                raise InputError(
                    f"A sparse view of {X.shape[0]} x {X.shape[1]} is too large to decompose in full. "
                    "Use altmaxvar, or mvlsa with a small view_rank."
                )
            X = X.toarray()
        U, s, Vt = _dense_triplets(X, count)
    keep = np.argsort(-s, kind="stable")[: min(count, np.count_nonzero(s > 1e-10 * s.max()))]
    return U[:, keep], s[keep], Vt[keep]


def _dense_triplets(X: np.ndarray, count: int) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
    """At least the top `count`, largest first: from the smaller Gram matrix where that is accurate."""
    if X.shape[0] < X.shape[1]:
        V, s, Ut = _dense_triplets(X.T, count)
        return Ut.T, s, V.T
    size = X.shape[1]
    if 1e-100 < np.vdot(X, X) < 1e100:
        few = {"subset_by_index": (size - count, size - 1)} if 4 * count < size else {"driver": "evd"}
        squares, V = linalg.eigh(X.T @ X, check_finite=False, **few)
        squares, V = squares[::-1][:count], V[:, ::-1][:, :count]
        if len(squares) == min(count, size) and squares[-1] * GRAM_RANGE**2 > squares[0]:
            s = np.sqrt(squares)
            return X @ (V / s), s, V.T
    return np.linalg.svd(X, full_matrices=False)

"""Lp-PCA and ordinary PCA."""

import numpy as np
from numpy.typing import ArrayLike

from rbench.arguments import as_choice
from rbench.suites.lppca.relaxation import joint_components
from rbench.suites.lppca.samples import checked_data, checked_exponent, weighted_samples
from rbench.suites.lppca.search import exact_component, flipped_component

SOLVERS = ("exact", "exhaustive", "polynomial", "bit_flip")


def lppca(X: ArrayLike, rank: int = 1, p: float = 0.5, *, solver: str = "exact") -> np.ndarray:
    """Return an orthonormal basis Q (D x rank) that maximises `sum |X'Q|^p`, for X (D x N) and 0 < p <= 1.

    Chachlakis 2021, Chapter 3. The data are not centred. Each column's largest entry is positive.

    "exhaustive" and "polynomial" are Algorithms 3.1 and 3.2. "exact" takes the quicker, and needs no search
    for one component of non-negative data. All three are exact for one component, for p = 1, and wherever
    the relaxation is tight (see `relax`); elsewhere they refine it. They raise `SearchTooLarge` at once for
    more than 2^22 sign patterns, or 2^19 sign matrices.

    "bit_flip" takes any size. It finds one component at a time, each a local optimum, and projects it out.

    Parameters
    ----------
    X : array_like, shape (D, N)
        The samples, one in each column.
    rank : int
        K, the number of components.
    p : float
        The exponent, in (0, 1].
    solver : {"exact", "exhaustive", "polynomial", "bit_flip"}
        How sign patterns are searched.

    Returns
    -------
    ndarray, shape (D, K)
        An orthonormal basis.

    References
    ----------
    Chachlakis 2021, Algorithms 3.1 to 3.3.

    Examples
    --------
    >>> lppca([[1, 2, -1, 0.5, 3], [0, 1, 2, -2, 1], [2, -1, 1, 1, -0.5]], 1, p=0.5).round(3).T
    array([[ 0.939, -0.321,  0.122]])
    """
    X, p = checked_data(X, rank), checked_exponent(p)
    as_choice(solver, "solver", SOLVERS)
    search = "auto" if solver == "exact" else solver
    if not X.any():
        return np.eye(len(X), rank)
    if solver == "bit_flip":
        Q = _deflate(X, rank, p)
    elif rank == 1:
        Q = exact_component(weighted_samples(X, p), p, search)[:, None]
    else:
        Q = joint_components(X, rank, p, search)
    return np.where(Q.max(axis=0) < -Q.min(axis=0), -Q, Q)


def pca(X: ArrayLike, rank: int = 1) -> np.ndarray:
    """Return the `rank` leading left singular vectors of X (D x N), which is not centred.

    Parameters
    ----------
    X : array_like, shape (D, N)
        The samples, one in each column.
    rank : int
        K, the number of components.

    Returns
    -------
    ndarray, shape (D, K)
        An orthonormal basis.

    References
    ----------
    Chachlakis 2021, Chapter 3.

    Examples
    --------
    >>> abs(pca([[3, -6], [4, -8]])).round(2).ravel()
    array([0.6, 0.8])
    """
    X = checked_data(X, rank)
    return np.linalg.svd(X, full_matrices=rank > X.shape[1]).U[:, :rank]


def _deflate(X: np.ndarray, rank: int, p: float) -> np.ndarray:
    Q = np.zeros((len(X), rank))
    # What rounding leaves of a projected-out sample would still count at small p.
    negligible = 1e-12 * np.abs(X).max(axis=0)
    for k in range(rank):
        X = X * (np.abs(X).max(axis=0) > negligible)
        if X.any():
            Q[:, k] = flipped_component(weighted_samples(X, p), p)
            X = X - np.outer(Q[:, k], Q[:, k] @ X)
    return np.linalg.qr(Q).Q  # completes the basis if the data ran out

"""The objective, the checks on its arguments, and the form in which the solvers take the data."""

from numbers import Real
from typing import NamedTuple

import numpy as np
from numpy.typing import ArrayLike

from rbench.arguments import as_count
from rbench.errors import InputError


class Samples(NamedTuple):
    """The non-zero samples, such that sum |x_n'q|^p is proportional to sum w_n |y_n'q|^p.

    The solvers thus see numbers near 1, whatever the scale of each sample.
    """

    directions: np.ndarray  # y_n, unit rows
    weights: np.ndarray  # w_n, with sum 1


def objective(X: ArrayLike, Q: ArrayLike, p: float) -> np.ndarray:
    """Return `sum |X'Q|^p`, (3.1), for X (D x N) and Q (D, D x K, or a stack of D x K).

    Parameters
    ----------
    X : array_like, shape (D, N)
        The samples, one in each column.
    Q : array_like, shape (D,), (D, K) or (..., D, K)
        One basis, or a stack of them.
    p : float
        The exponent, in (0, 1].

    Returns
    -------
    float or ndarray
        One value for each basis.

    References
    ----------
    Chachlakis 2021, equation 3.1.

    Examples
    --------
    >>> print(objective([[4, -9], [1, 1]], [1, 0], p=0.5))
    5.0
    """
    projections = np.atleast_2d(np.asarray(X).T @ np.asarray(Q))
    return (np.abs(projections) ** p).sum(axis=(-2, -1))


def nearest_orthonormal(Q: np.ndarray) -> np.ndarray:
    """Return the Procrustes projection (3.28) of Q (D x K, or a stack). It is not unique if rank(Q) < K.

    Parameters
    ----------
    Q : ndarray, shape (..., D, K)
        One matrix, or a stack of them.

    Returns
    -------
    ndarray
        The same shape, with orthonormal columns.

    References
    ----------
    Chachlakis 2021, equation 3.28.

    Examples
    --------
    >>> nearest_orthonormal(np.array([[3.0], [4.0]])).round(2).ravel()
    array([0.6, 0.8])
    """
    left, _, right = np.linalg.svd(Q, full_matrices=False)
    return left @ right


def weighted_samples(X: np.ndarray, p: float) -> Samples:
    """Split the columns of X into directions and weights. Zero columns add nothing and are left out."""
    peaks = np.abs(X).max(axis=0)
    if not peaks.all():
        X, peaks = X[:, peaks > 0], peaks[peaks > 0]
    rows = np.divide(X.T, peaks[:, None], order="C")
    lengths = np.sqrt(np.vecdot(rows, rows))
    rows /= lengths[:, None]
    weights = (peaks**p / peaks.max(initial=0) ** p) * lengths**p
    return Samples(rows, weights / weights.sum())


def checked_data(X: ArrayLike, rank: int) -> np.ndarray:
    """Return X as a finite float matrix with at least `rank` rows, or raise `InputError`."""
    X = np.asarray(X)
    if X.ndim != 2 or X.size == 0 or X.dtype.kind not in "biuf":
        raise InputError(f"X must be a real matrix with a sample in each column, not {X.dtype} {X.shape}.")
    if not np.isfinite(X).all():
        raise InputError("X has NaN or infinite entries. Remove or fill those samples.")
    as_count(rank, "rank", 1, len(X))
    return X.astype(float, copy=False)


def checked_exponent(p: float) -> float:
    """Return p as the solvers use it, or raise `InputError`."""
    if not isinstance(p, Real) or not 0 < p <= 1:
        raise InputError(f"p must be in (0, 1], not {p!r}. For p = 2, use pca.")
    # Closer to 1 the dual exponent p / (1 - p) outruns double precision, and the solution is that of p = 1.
    return 1.0 if p > 1 - 1e-7 else float(p)

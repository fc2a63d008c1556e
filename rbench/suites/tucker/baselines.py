"""Other batch methods that L1-Tucker is compared with.

RTTD, GLRAM and TPCA-L1 are reconstructions that have not been checked against their papers.
"""

import numpy as np
from numpy.typing import ArrayLike

from rbench.arguments import as_count, as_number
from rbench.linalg.bases import GRAM_RANGE, orthonormalize
from rbench.linalg.products import frobenius, rescale
from rbench.suites.tucker.batch import Tucker, hooi, hosvd, l1hooi, multiply_modes, unfolding
from rbench.suites.tucker.fixed_point import fixed_point
from rbench.suites.tucker.inputs import Layout, Ranks, as_tensor, per_mode
from rbench.suites.tucker.sweeps import TOL


def horpca(
    X: ArrayLike,
    sparsity: float | None = None,
    mu: float | None = None,
    *,
    tol: float = 1e-3,
    max_iterations: int = 1000,
) -> np.ndarray:
    """HoRPCA-S (Goldfarb and Qin 2014): the low-rank part L of X = L + E, as a full tensor.

    It minimises the sum of the nuclear norms of L's unfoldings plus `sparsity` ||E||_1 by ADMM. `sparsity`
    (lambda) defaults to 1 / (4 sqrt(largest size)). `mu`, the threshold on singular values, is in the units of X
    and defaults to ten standard deviations of it. It stops when the relative residual and change in E are both
    within `tol`.

    Parameters
    ----------
    X : array_like, shape (D_1, ..., D_N)
        The tensor. It is not changed.
    sparsity : float, optional
        The weight of the outliers' L1 norm.
    mu : float, optional
        The threshold on singular values.
    tol : float
        The relative residual at which it stops.
    max_iterations : int
        The most iterations.

    Returns
    -------
    ndarray
        L, with the shape of X.

    References
    ----------
    Goldfarb and Qin 2014.

    Examples
    --------
    >>> X = np.ones((6, 6, 6))
    >>> X[0, 0, 0] = 30  # an outlier
    >>> print(horpca(X, sparsity=0.5)[0, 0, 0].round(1))
    1.0
    """
    X = as_tensor(X, least_order=2)
    sparsity = (
        0.25 / np.sqrt(max(X.shape)) if sparsity is None else as_number(sparsity, "sparsity", strict=True)
    )
    tol, unit = as_number(tol, "tol"), frobenius(X.ravel()) or 1.0
    X = X / unit
    spread = X.std() if np.ptp(X) else X.size**-0.5
    mu = 10 * spread if mu is None else as_number(mu, "mu", strict=True) / unit
    # Empty slices stay empty in every iterate, so they are left out.
    low_rank, used = np.zeros(X.shape), np.ix_(*(unfolding(X, mode).any(axis=1) for mode in range(X.ndim)))
    if not (X := X[used]).size:
        return low_rank
    copies, multipliers, E = np.empty((X.ndim, *X.shape)), np.zeros((X.ndim, *X.shape)), np.zeros(X.shape)
    for _ in range(as_count(max_iterations, "max_iterations")):
        targets = multipliers + (X - E)  # the multipliers are kept times mu
        for mode, target in enumerate(targets):
            copies[mode] = _shrink_mode(target, mode, mu)
        previous, E = E, _soft(E + (targets - copies).mean(axis=0), sparsity * mu / X.ndim)
        residuals = copies + (E - X)
        feasible = np.linalg.norm(residuals) <= tol * np.sqrt(X.ndim)
        if feasible and np.linalg.norm(E - previous) <= tol * np.linalg.norm(previous):
            break
        multipliers -= residuals
    low_rank[used] = unit * copies.mean(axis=0)
    return low_rank


def horpca_hosvd(
    X: ArrayLike, ranks: Ranks, sparsity: float | None = None, mu: float | None = None
) -> Tucker:
    """The `hosvd` of what `horpca` returns, which takes out dense noise too.

    Parameters
    ----------
    X : array_like, shape (D_1, ..., D_N)
        The tensor. It is not changed.
    ranks : int or sequence
        One rank for every mode, or one for each. None leaves a mode uncompressed.
    sparsity : float, optional
        As in `horpca`.
    mu : float, optional
        As in `horpca`.

    Returns
    -------
    Tucker
        The core and the factors.

    References
    ----------
    Goldfarb and Qin 2014; Chachlakis 2021, Figure 2.10.

    Examples
    --------
    >>> from rbench.suites.tucker import reconstruct
    >>> X = np.ones((6, 6, 6))
    >>> X[0, 0, 0] = 30  # an outlier
    >>> print(reconstruct(horpca_hosvd(X, 1, sparsity=0.5))[0, 0, 0].round(1))
    1.0
    """
    X = as_tensor(X, least_order=2)
    Layout.of(X.shape, ranks)  # refuse bad ranks before the slow part
    return hosvd(horpca(X, sparsity, mu), ranks)


def rttd(
    X: ArrayLike,
    ranks: Ranks,
    mu: float | None = None,
    *,
    growth: float = 1.1,
    tol: float = TOL,
    max_iterations: int = 1000,
) -> Tucker:
    """Robust Tucker decomposition (Zhang and Ding 2013): the Tucker tensor Y that minimises ||X - Y||_1.

    An augmented Lagrangian from the HOSVD, with one HOOI sweep an iteration. The penalty starts at `mu` (default
    1 / ||X||_F) and is multiplied by `growth`, up to 1e10 times that. The core is Y's, not a projection of X.

    Parameters
    ----------
    X : array_like, shape (D_1, ..., D_N)
        The tensor. It is not changed.
    ranks : int or sequence
        One rank for every mode, or one for each. None leaves a mode uncompressed.
    mu : float, optional
        The first penalty.
    growth : float
        The factor by which the penalty grows at each iteration.
    tol : float
        The relative residual at which it stops.
    max_iterations : int
        The most iterations.

    Returns
    -------
    Tucker
        The core and the factors of Y.

    References
    ----------
    Zhang and Ding 2013. This is a reconstruction that was not checked against the paper.

    Examples
    --------
    >>> from rbench.suites.tucker import reconstruct
    >>> X = np.ones((6, 6, 6))
    >>> X[0, 0, 0] = 9  # an outlier
    >>> print(reconstruct(rttd(X, 1))[0, 0, 0].round(1))
    1.0
    """
    X = as_tensor(X, least_order=2)
    ranks, unit = per_mode(ranks, X.ndim, "ranks"), frobenius(X.ravel()) or 1.0
    X, tol, growth = X / unit, as_number(tol, "tol"), as_number(growth, "growth", 1)
    mu = 1.0 if mu is None else as_number(mu, "mu", strict=True) * unit
    largest_mu = 1e10 * mu

    def expand(tucker: Tucker) -> np.ndarray:
        return multiply_modes(
            tucker.core, [U if rank else None for U, rank in zip(tucker.factors, ranks, strict=True)]
        )

    tucker = hosvd(X, ranks)
    Y, multiplier = expand(tucker), np.zeros(X.shape)
    for _ in range(as_count(max_iterations, "max_iterations")):
        shifted = X + multiplier / mu
        E = _soft(shifted - Y, 1 / mu)
        tucker = hooi(shifted - E, ranks, init=tucker.factors, max_sweeps=1)
        Y = expand(tucker)
        residual = X - Y - E
        if np.linalg.norm(residual) <= tol:
            break
        multiplier += mu * residual
        mu = min(growth * mu, largest_mu)
    return Tucker(unit * tucker.core, tucker.factors)


def glram(X: ArrayLike, rank: int | tuple[int, int], *, tol: float = TOL) -> Tucker:
    """GLRAM (Ye 2005) of the matrices X[:, :, i]: HOOI of two modes, from the first coordinate axes as left basis.

    Parameters
    ----------
    X : array_like, shape (D, M, N)
        N matrices, along the last axis.
    rank : int or (int, int)
        The ranks of the left and the right basis.
    tol : float
        The relative gain at which the iteration stops.

    Returns
    -------
    Tucker
        The last factor is the identity.

    References
    ----------
    Ye 2005. This is a reconstruction that was not checked against the paper.

    Examples
    --------
    >>> glram(np.random.default_rng(0).random((5, 4, 9)), (3, 2)).core.shape
    (3, 2, 9)
    """
    X = as_tensor(X, order=3)
    left, right, _ = Layout.of(X.shape, [*per_mode(rank, 2, "rank"), None]).core_shape
    start = [np.eye(X.shape[1], right), np.eye(X.shape[0], left), None]
    core, (V, U, identity) = hooi(X.swapaxes(0, 1), [right, left, None], init=start, tol=tol)  # V goes first
    return Tucker(core.swapaxes(0, 1).copy(), [U, V, identity])


def tpca_l1(X: ArrayLike, rank: int | tuple[int, int], rng: np.random.Generator | int | None = 0) -> Tucker:
    """TPCA-L1 (Pang, Li and Yuan 2010) of the matrices X[:, :, i].

    From random bases, it refits the left and the right one in turn, each one L1 component after another.

    Parameters
    ----------
    X : array_like, shape (D, M, N)
        N matrices, along the last axis.
    rank : int or (int, int)
        The ranks of the left and the right basis.
    rng : numpy.random.Generator or int
        The generator or seed of the first bases.

    Returns
    -------
    Tucker
        The last factor is the identity.

    References
    ----------
    Pang, Li and Yuan 2010. This is a reconstruction that was not checked against the paper.

    Examples
    --------
    >>> tpca_l1(np.random.default_rng(0).random((5, 4, 9)), (3, 2)).core.shape
    (3, 2, 9)
    """
    X = as_tensor(X, order=3)
    ranks = [*per_mode(rank, 2, "rank"), None]
    layout = Layout.of(X.shape, ranks)
    start = layout.unpack(layout.random(np.random.default_rng(rng)))
    return l1hooi(X, ranks, _greedy_l1pca, init=start, tol=1e-8)


def _greedy_l1pca(A: np.ndarray, start: np.ndarray) -> np.ndarray:
    """A is overwritten."""
    basis = start.T.copy()
    for row in range(len(basis)):
        if row:
            A -= np.outer(basis[row - 1], basis[row - 1] @ A)
        rescale(A)
        fixed_point(A, basis[row : row + 1], 0.0)
        orthonormalize(basis[: row + 1], row)
    return basis.T


def _soft(X: np.ndarray, threshold: float) -> np.ndarray:
    return X - X.clip(-threshold, threshold)


def _shrink_mode(X: np.ndarray, mode: int, threshold: float) -> np.ndarray:
    """X with the singular values of one unfolding lowered by `threshold`, or to zero."""
    A = unfolding(X, mode)
    if (
        len(A) <= A.shape[1] and np.linalg.norm(A) < GRAM_RANGE * threshold
    ):  # the values that stay are accurate
        squares, U = np.linalg.eigh(A @ A.T)
        sigma = np.sqrt(squares.clip(0))
    else:
        U, sigma, _ = np.linalg.svd(A, full_matrices=False)
    kept = U * (1 - threshold / np.maximum(sigma, threshold))
    shrunk = (kept @ (U.T @ A)).reshape(len(A), -1, X[(0,) * (mode + 1)].size)
    return shrunk.swapaxes(0, 1).reshape(X.shape)

"""Several components at once: the convex relaxation (Algorithm 3.3) and the Stiefel refinement (3.29)."""

from collections.abc import Iterator
from dataclasses import dataclass
from itertools import islice
from math import inf, sqrt

import numpy as np
from numpy.typing import ArrayLike

from rbench.arguments import as_count, as_number
from rbench.linalg.signs import pattern_multisets, sign_patterns
from rbench.suites.lppca.barrier import solve_relaxed
from rbench.suites.lppca.cell import EMPTY, solve_cell
from rbench.suites.lppca.samples import (
    checked_data,
    checked_exponent,
    nearest_orthonormal,
    objective,
    weighted_samples,
)

MAX_SIGN_MATRICES = 2**19
_TIGHT = 1 - 1e-5  # the least singular value that counts as 1


@dataclass(frozen=True)
class Relaxation:
    """The maximiser `Q` of `sum |X'Q|^p` over the spectral ball, (3.25), and its `signs` sgn(X'Q).

    Parameters
    ----------
    X : array_like, shape (D, N)
        The samples, one in each column.
    p : float
        The exponent, in (0, 1].
    Q : ndarray, shape (D, K)
        The maximiser. Its singular values are at most 1.
    signs : ndarray, shape (N, K)
        The signs of X'Q.

    References
    ----------
    Chachlakis 2021, equation 3.25.

    Examples
    --------
    >>> X = [[1, 2, -1, 0.5], [0, 1, 2, -2], [2, -1, 1, 1]]
    >>> relaxation = relax(X, 2)
    >>> relaxation.Q.shape, relaxation.tight
    ((3, 2), True)
    """

    X: np.ndarray
    p: float
    Q: np.ndarray
    signs: np.ndarray

    @property
    def bound(self) -> float:
        """The relaxed maximum, which no orthonormal basis exceeds."""
        return float(objective(self.X, self.Q, self.p))

    @property
    def tight(self) -> bool:
        """Whether Q is orthonormal, and so solves Lp-PCA exactly (Proposition 3.4)."""
        return bool(np.linalg.svdvals(self.Q)[-1] > _TIGHT)


def relax(X: ArrayLike, rank: int, p: float = 0.5) -> Relaxation:
    """Solve the convex relaxation of Lp-PCA for X (D x N) exactly, by Algorithm 3.3.

    Raises `SearchTooLarge` at once if there are more than 2^19 sign matrices to consider.

    Parameters
    ----------
    X : array_like, shape (D, N)
        The samples, one in each column.
    rank : int
        K, the number of components.
    p : float
        The exponent, in (0, 1].

    Returns
    -------
    Relaxation
        The maximiser, with its `bound` and whether it is `tight`.

    References
    ----------
    Chachlakis 2021, Algorithm 3.3.

    Examples
    --------
    >>> X = [[1, 2, -1, 0.5], [0, 1, 2, -2], [2, -1, 1, 1]]
    >>> round(relax(X, 2, p=0.5).bound, 2)
    9.24
    """
    X, p = checked_data(X, rank), checked_exponent(p)
    if not X.any():
        return Relaxation(X, p, np.eye(len(X), rank), np.ones((X.shape[1], rank), np.int8))
    patterns = sign_patterns(X[:, X.any(axis=0)], components=rank, limit=MAX_SIGN_MATRICES)
    cells = _Cells(X, rank, p)
    best, solution = -inf, np.empty(0)
    for bound, signs in cells.candidates(patterns):
        if bound <= best + 1e-9:
            break
        value, Q = cells.solve(signs, floor=best)
        if value > best:
            best, solution = value, cells.axes @ Q
    return Relaxation(X, p, solution, np.where(X.T @ solution < 0, -1, 1).astype(np.int8))


def refine(
    relaxation: Relaxation,
    tau: float | None = None,
    iterations: int = 15,
    *,
    perturbation: float = 1e-6,
    rng: np.random.Generator | int = 0,
) -> np.ndarray:
    """Return the iterates Q_1, ..., Q_I of (3.29), as I x D x K. `tau` defaults to K.

    Q_1 is the relaxed solution, and `nearest_orthonormal` gives the parallel stream W_i. As printed, the
    iteration starts at a fixed point, which only a solver's rounding leaves. So the first step's anchor has
    Gaussian noise of standard deviation `perturbation` added.

    Parameters
    ----------
    relaxation : Relaxation
        What `relax` returns.
    tau : float, optional
        The weight of the pull towards the last iterate.
    iterations : int
        I, the number of iterates.
    perturbation : float
        The standard deviation of that noise.
    rng : numpy.random.Generator or int
        Its generator or seed.

    Returns
    -------
    ndarray, shape (I, D, K)
        The iterates.

    References
    ----------
    Chachlakis 2021, equation 3.29.

    Examples
    --------
    >>> X = [[1, 2, -1, 0.5], [0, 1, 2, -2], [2, -1, 1, 1]]
    >>> refine(relax(X, 2), iterations=3).shape
    (3, 3, 2)
    """
    rank = relaxation.Q.shape[1]
    tau = rank if tau is None else tau
    tau = as_number(tau, "tau", strict=True)
    as_count(iterations, "iterations")
    if not relaxation.X.any():
        return np.repeat(relaxation.Q[None], iterations, axis=0)
    cells = _Cells(relaxation.X, rank, relaxation.p)
    signs = np.ascontiguousarray(relaxation.signs[relaxation.X.any(axis=0)].T)
    noise = perturbation * np.random.default_rng(rng).standard_normal(relaxation.Q.shape)
    steps = cells.refinements(signs, cells.axes.T @ relaxation.Q, cells.axes.T @ noise, tau)
    return np.stack([relaxation.Q, *(cells.axes @ Q for Q in islice(steps, iterations - 1))])


def joint_components(X: np.ndarray, rank: int, p: float, search: str) -> np.ndarray:
    """Return the best orthonormal basis found: the exact one if the relaxation is tight, or if p = 1.

    Goes on past the relaxed optimum, through every sign matrix that could beat the best basis so far.
    """
    patterns = sign_patterns(X[:, X.any(axis=0)], search, components=rank, limit=MAX_SIGN_MATRICES)
    cells = _Cells(X, rank, p)
    best, solution = -inf, np.empty(0)
    for bound, signs in cells.candidates(patterns):
        if p == 1:
            return cells.axes @ nearest_orthonormal(cells.Y.T @ (signs * cells.weights).T)
        if bound <= best + 1e-9:
            break
        value, Q = cells.solve(signs, floor=best)
        if value > best + 1e-9:
            Q = cells.orthonormal_near(signs, Q)
            if cells.value(Q) > best:
                best, solution = cells.value(Q), Q
    return cells.axes @ solution


class _Cells:
    """The relaxed problems of one data set, in the coordinates `axes`, valued as `solve_relaxed` does.

    The axes are those of the data's span and up to K more. Lemma 3.1 drops the latter, wrongly for K > 1 and
    p < 1: they let components be orthogonal though their parts in the span are not.
    """

    def __init__(self, X: np.ndarray, rank: int, p: float) -> None:
        self.rank, self.p = rank, p
        Y, self.weights = weighted_samples(X, p)
        # Zero columns make the thin SVD complete the span.
        left, values, _ = np.linalg.svd(np.hstack([Y.T, np.zeros((len(X), rank))]), full_matrices=False)
        self.span = int((values > values[0] * max(Y.shape) * np.finfo(float).eps).sum())
        self.axes = left[:, : self.span + rank]
        self.Y = Y @ self.axes
        self.Y[:, self.span :] = 0
        self._interior: dict[bytes, np.ndarray | None] = {}

    def value(self, Q: np.ndarray) -> float:
        with np.errstate(divide="ignore"):
            return float((self.weights @ np.expm1(self.p * np.log(np.abs(self.Y @ Q)))).sum() / self.p)

    def candidates(self, patterns: np.ndarray) -> Iterator[tuple[float, np.ndarray]]:
        """Yield (bound on the value, K x N signs) by falling bound."""
        sums = (patterns * self.weights) @ self.Y
        choices = pattern_multisets(len(patterns), self.rank)
        # By concavity, no value exceeds that of equal margins with the largest possible weighted sum.
        blocks = (choices[start : start + 2**14] for start in range(0, len(choices), 2**14))
        norms = np.concatenate([np.linalg.svdvals(sums[block]).sum(axis=1) for block in blocks])
        bounds = self.rank * np.expm1(self.p * np.log(norms / self.rank + 1e-300)) / self.p
        for choice in np.argsort(-bounds, kind="stable"):
            yield bounds[choice], patterns[choices[choice]]

    def solve(
        self, signs: np.ndarray, *, floor: float = -inf, pull: np.ndarray | None = None
    ) -> tuple[float, np.ndarray]:
        """Return the maximum of the value plus <pull, Q>, and Q; or -inf if that is below `floor`."""
        Q = np.empty((self.rank, self.Y.shape[1]))
        for k, pattern in enumerate(signs):
            inside = self._inside(pattern)
            if inside is None:
                return -inf, Q.T
            Q[k] = inside
        C = np.zeros_like(Q) if pull is None else np.ascontiguousarray(pull.T)
        return solve_relaxed(self.Y, self.weights, signs, self.p, C, floor, Q), Q.T

    def refinements(
        self, signs: np.ndarray, Q: np.ndarray, noise: np.ndarray, tau: float
    ) -> Iterator[np.ndarray]:
        """Yield Q_2, Q_3, ... of (3.29), from the relaxed solution Q of these signs."""
        strength = tau * (self.value(Q) + self.rank / self.p)  # (3.29) times its v-bar, in these units
        Q = Q + noise
        while True:
            _, Q = self.solve(signs, pull=strength * Q)
            yield Q

    def orthonormal_near(self, signs: np.ndarray, Q: np.ndarray) -> np.ndarray:
        """Return a good orthonormal basis, given the relaxed solution Q of these signs."""
        _, values, right = np.linalg.svd(Q, full_matrices=False)
        short = values < _TIGHT
        if short.sum() <= len(Q) - self.span:
            # Spare axes make up the missing lengths and change no margin, so the bound is attained.
            Q = Q.copy()
            Q[self.span :][: short.sum()] = np.sqrt(1 - values[short, None] ** 2) * right[short]
            return nearest_orthonormal(Q)
        from scipy.optimize import minimize

        def loss(entries: np.ndarray) -> float:
            return -self.value(nearest_orthonormal(entries.reshape(Q.shape)))

        # Slight noise lets (3.29) choose its own way out of the fixed point, and more noise tries other ways.
        # Once orthonormal it only creeps, so BFGS finishes the climb.
        rng, ends = np.random.default_rng(0), []
        for size in (1e-6, 0.1, 0.1, 0.1, 0.1):
            steps = self.refinements(signs, Q, size * rng.standard_normal(Q.shape), self.rank * self.p)
            start = nearest_orthonormal(next(islice(steps, 9, None)))
            ends.append(minimize(loss, start.ravel(), method="BFGS", tol=1e-6))
        return nearest_orthonormal(min(ends, key=lambda end: end.fun).x.reshape(Q.shape))

    def _inside(self, pattern: np.ndarray) -> np.ndarray | None:
        """Return a short vector well inside the cell, or None if the cell is empty."""
        key = pattern.tobytes()
        if key not in self._interior:
            count, dim = self.Y.shape
            u, self._interior[key] = np.empty(dim), None
            score = solve_cell(self.Y, np.full(count, 1 / count), pattern, 0.5, EMPTY, np.ones(count), u)
            if score > -inf and (pattern * (self.Y @ u)).min() > 0:
                self._interior[key] = u * (0.8 / sqrt(self.rank * (u @ u)))
        return self._interior[key]

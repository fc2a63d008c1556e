"""AltMaxVar: proximal gradient steps on each Q_i, then a Procrustes step on G."""

from collections.abc import Sequence
from typing import Any

import numpy as np
from scipy.linalg.lapack import dsyev

from rbench.arguments import as_count, as_number
from rbench.compiled import kernel, leaf
from rbench.errors import InputError
from rbench.linalg.lanes import WIDTH, fma, load, store, total, zeros
from rbench.suites.maxvar.model import Solution, View, checked_solution, checked_views
from rbench.suites.maxvar.products import product, squared_norm
from rbench.suites.maxvar.spectral import mvlsa

DAMPING = 0.9999  # keeps G determined when a penalty leaves the mean of X_i Q_i short of full rank


def altmaxvar(
    views: Sequence[View],
    rank: int,
    ridge: float = 0.0,
    l21: float = 0.0,
    nonneg: bool = False,
    *,
    inner_steps: int = 1,
    init: Sequence[Any] | None = None,
    warm_rank: int | None = None,
    warm_ridge: float | None = None,
    tolerance: float = 1e-8,
    max_iterations: int = 1000,
    rng: np.random.Generator | int | None = 0,
) -> Solution:
    """Minimise the MAX-VAR cost with any mix of a ridge, a row-sparsity penalty `l21` and Q_i >= 0.

    `views` are dense or sparse matrices of shape (entities, features). An iteration takes `inner_steps`
    steps of length 1 / (||X_i||^2 + ridge) on each Q_i, so the cost never rises. It ends when the cost
    changes by a share of `tolerance` or less.

    The start is `init`, a `Solution` or a pair (G, weights); or `mvlsa` with view rank `warm_rank` and ridge
    `warm_ridge` (by default `ridge`); or else Q_i = 0 and a random G from `rng`. Memory is one more copy of
    the views and a few arrays of `rank` columns.

    Parameters
    ----------
    views : sequence of matrices
        Each is dense or sparse, of shape (entities, features). They are not centred.
    rank : int
        The number of columns of G.
    ridge : float
        The weight of ||Q_i||^2 / 2.
    l21 : float
        The weight of the sum of the row norms of Q_i.
    nonneg : bool
        Whether the weights must not be negative.
    inner_steps : int
        The number of steps on each Q_i in an iteration.
    init : Solution or (G, weights), optional
        Where to start.
    warm_rank : int, optional
        The view rank of an `mvlsa` to start from.
    warm_ridge : float, optional
        Its ridge.
    tolerance : float
        The relative change at which the iteration stops.
    max_iterations : int
        The most iterations. If they run out, `converged` is false.
    rng : numpy.random.Generator or int
        The generator or seed of a random start.

    Returns
    -------
    Solution
        G, the weights and the cost at each iteration.

    References
    ----------
    Modelled on Fu et al. 2017.

    Examples
    --------
    >>> from rbench.suites.maxvar import dense_problem, objective
    >>> views, clean = dense_problem(np.random.default_rng(0), 40, 5, factors=2)
    >>> round(objective(views, altmaxvar(views, 2, ridge=0.1), ridge=0.1), 3)
    0.137
    """
    views = checked_views(views, rank)
    as_number(ridge, "ridge")
    as_number(l21, "l21")
    as_number(tolerance, "tolerance")
    as_count(inner_steps, "inner_steps")
    as_count(max_iterations, "max_iterations")
    if warm_rank is not None:
        if init is not None:
            raise InputError("Give init or warm_rank, not both.")
        as_count(warm_rank, "warm_rank")
        init = mvlsa(views, rank, warm_rank, ridge if warm_ridge is None else warm_ridge)
    if init is None:
        random = np.random.default_rng(rng).standard_normal((views[0].shape[0], rank))
        init = _polar(random, np.empty_like(random)), [np.zeros((X.shape[1], rank)) for X in views]
    G, weights = checked_solution(views, init)
    if G.shape[1] != rank:
        raise InputError(f"init has rank {G.shape[1]}, not {rank}.")

    projections, G, blend = np.empty((len(views), *G.shape)), G.copy(), np.empty(G.shape)
    blocks = [
        _Block(X, Q, projection, (float(ridge), float(l21), bool(nonneg)), inner_steps)
        for X, Q, projection in zip(views, weights, projections, strict=True)
    ]
    damping = DAMPING if l21 or nonneg else 1.0
    costs, converged = [sum(block.cost_and_gradient(G) for block in blocks)], False
    while len(costs) <= max_iterations and not converged:
        for block in blocks:
            block.descend(G)
        _damped_mean(projections, G, damping, blend)
        _polar(blend, G)
        costs.append(
            sum([block.cost_and_gradient(G) for block in reversed(blocks)])
        )  # the last is still in cache
        converged = abs(costs[-2] - costs[-1]) <= tolerance * costs[-2]
    return Solution(G, [block.Q for block in blocks], np.array(costs), converged)


class _Block:
    """One view's weights Q and the steps on them. Call `cost_and_gradient` and `descend` in turn."""

    def __init__(
        self,
        X: View,
        Q: np.ndarray,
        projection: np.ndarray,
        regulariser: tuple[float, float, bool],
        steps: int,
    ) -> None:
        self.Q, self.gradient, self.projection = Q.copy(), np.zeros(Q.shape), projection
        self.regulariser, self.steps = regulariser, steps
        self.times_view, self.times_transpose = product(X), product(X.T)
        self.step = 1 / (squared_norm(X, self.times_view, self.times_transpose) + regulariser[0])
        # The Gram matrix of a tall dense view is smaller than the view, and makes further steps cheap.
        tall = steps > 1 and isinstance(X, np.ndarray) and X.shape[0] >= X.shape[1]
        self.times_gram = product(X.T @ X) if tall else None
        self.penalty = _proximal_step(self.Q, self.gradient, 0.0, *regulariser)  # a step of 0 only clips
        self.times_view(self.Q, projection)

    def cost_and_gradient(self, G: np.ndarray) -> float:
        """Turn `projection` from X Q into X Q - G, find the gradient, and return this view's cost."""
        misfit = _subtract(self.projection, G)
        self.times_transpose(self.projection, self.gradient)
        return misfit / 2 + self.penalty

    def descend(self, G: np.ndarray) -> None:
        """Take the steps, and leave X Q in `projection`."""
        Q, gradient = self.Q, self.gradient
        if self.times_gram:
            correlation = np.empty_like(Q)  # X'G
            self.times_gram(Q, correlation)
            correlation -= gradient
        for _ in range(self.steps - 1):
            _proximal_step(Q, gradient, self.step, *self.regulariser)
            if self.times_gram:
                self.times_gram(Q, gradient)
                gradient -= correlation
            else:
                self.times_view(Q, self.projection)
                self.cost_and_gradient(G)
        self.penalty = _proximal_step(Q, gradient, self.step, *self.regulariser)
        self.times_view(Q, self.projection)


def _polar(R: np.ndarray, out: np.ndarray) -> np.ndarray:
    """Write U V', from the thin SVD of R, to `out`."""
    squares, V, failed = dsyev(np.dot(R.T, R))
    # R (R'R)^(-1/2) is much faster, but squares the condition number: this bound keeps 12 digits.
    if not failed and squares[0] > 1e-4 * squares[-1]:
        product(R)(np.dot(V / np.sqrt(squares), V.T), out)
    else:
        U, _, Vt = np.linalg.svd(R, full_matrices=False)
        np.dot(U, Vt, out)
    return out


@kernel(fastmath={"reassoc", "contract"}, error_model="numpy")
def _proximal_step(
    Q: np.ndarray, gradient: np.ndarray, step: float, ridge: float, l21: float, nonneg: bool
) -> float:
    """Update Q in place and return its penalty. Clipping, then shrinking rows, is the prox of both."""
    flat, slopes = Q.reshape(Q.size), gradient.reshape(Q.size)
    least, squares, norms = 0.0 if nonneg else -np.inf, 0.0, 0.0
    for j in range(len(flat)):
        value = flat[j] - step * (slopes[j] + ridge * flat[j])
        flat[j] = value = value if value > least else least
        squares += value * value
    if l21:
        squares = 0.0
        for i in range(len(Q)):
            norm = 0.0
            for k in range(Q.shape[1]):
                norm += Q[i, k] ** 2
            norm = norm**0.5
            shrunk = max(norm - step * l21, 0.0)
            factor = shrunk / norm if shrunk else 0.0
            for k in range(Q.shape[1]):
                Q[i, k] *= factor
            squares, norms = squares + shrunk**2, norms + shrunk
    return ridge * squares / 2 + l21 * norms


@leaf
def _damped_mean(projections: np.ndarray, G: np.ndarray, damping: float, out: np.ndarray) -> None:
    """Write damping * (the mean of the projections) + (1 - damping) * G to `out`."""
    share = damping / len(projections)
    for j in range(0, G.size, WIDTH):
        count = G.size - j
        sums = fma(1 - damping, load(G, j, count), zeros()) if damping < 1 else zeros()
        for view in range(len(projections)):
            sums = fma(share, load(projections, view * G.size + j, count), sums)
        store(out, j, count, sums)


@leaf
def _subtract(projection: np.ndarray, G: np.ndarray) -> float:
    """Subtract G in place, and return the sum of the squares of the result."""
    squares = zeros()
    for j in range(0, G.size, WIDTH):
        misfit = fma(-1.0, load(G, j, G.size - j), load(projection, j, G.size - j))
        store(projection, j, G.size - j, misfit)
        squares = fma(misfit, misfit, squares)
    return total(squares)

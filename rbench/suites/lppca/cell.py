"""The best direction in one cell, (3.4), by Newton's method on the dual.

A direction's score is the log of the power mean (sum w_n t_n^p)^(1/p) of its margins t_n = b_n y_n'q. It
orders directions as the objective does, and keeps its precision as p tends to 0.

For any multipliers m > 0, with u = sum w_n m_n b_n y_n and r = p / (1 - p), Hoelder's inequality bounds every
score in the cell by log |u| + log(sum w_n m_n^-r) / r. The least bound is attained by q = u / |u|. So no
feasible start is needed, and a cell is dropped as soon as its bound is below the best score so far.
"""

import math

import numpy as np

from rbench.compiled import kernel
from rbench.linalg.cholesky import factor, solve

GAP = 1e-13  # between a solved cell's score and its bound
EMPTY = math.log(1e-5)  # a cell with a lower score is empty, or too thin to hold a solution
_MAX_STEPS = 200


@kernel(error_model="numpy", fastmath={"reassoc", "contract"})
def solve_cell(
    Y: np.ndarray,
    weights: np.ndarray,
    signs: np.ndarray,
    p: float,
    floor: float,
    m: np.ndarray,
    u: np.ndarray,
) -> float:
    """Return the cell's best score, or -inf if that does not exceed `floor`.

    Starts from the multipliers `m` (ones if p = 1), and leaves the solution in `m` and `u`.
    """
    samples, dim = Y.shape
    energy = combine(Y, weights, signs, m, u)
    if p == 1 or energy == 0:
        return 0.5 * math.log(energy) if 0.5 * math.log(energy) > floor + GAP else -np.inf
    r = p / (1 - p)
    hessian, du = np.empty((dim, dim)), np.empty(dim)
    residuals, curvatures, dm, trial = (
        np.empty(samples),
        np.empty(samples),
        np.empty(samples),
        np.empty(samples),
    )
    penalty, score, gap = _penalty(weights, m, r), -np.inf, np.inf
    for _ in range(_MAX_STEPS):
        log_norm, log_mean = 0.5 * math.log(energy), math.log1p(r * penalty) / r
        if not log_norm + log_mean > floor + GAP:
            return -np.inf
        # The dual objective is |u|^2 / 2 + penalty. Its best scale for m is known in closed form.
        log_scale = (r * log_mean - 2 * log_norm) / (r + 2)
        scale, powers, outside = math.exp(log_scale), 0.0, 0.0
        for i in range(dim):
            u[i], du[i] = scale * u[i], 0.0
            for j in range(i + 1):
                hessian[i, j] = i == j
        for n in range(samples):
            m[n] *= scale
            margin = signs[n] * row_dot(Y, n, u)
            log_wanted = -(r + 1) * math.log(m[n])
            wanted = math.exp(log_wanted)
            residuals[n] = margin - wanted
            log_margin = math.log(abs(margin))
            powers += weights[n] * math.expm1(p * (log_margin - log_norm - log_scale))
            outside += weights[n] * max(-margin, 0.0)
            # Newton's curvature has `wanted`. Its logarithmic mean with the margin gives the same limit,
            # in far fewer steps where m^-r is steep.
            if margin > 0 and abs(log_margin - log_wanted) > 1e-6:
                wanted = residuals[n] / (log_margin - log_wanted)
            curvatures[n] = max((r + 1) * wanted, -margin) / m[n] + 1e-300
        score = math.log1p(powers) / p
        # Near p = 1 a cell's solution can be on its wall to within rounding, and on either side.
        gap = max(log_norm + log_mean - score, outside)
        if gap <= GAP:
            break
        # The N x N Newton system is diagonal plus rank D, so solve for the step in u.
        for n in range(samples):
            curvatures[n] = max(curvatures[n], 1e-12 * weights[n])
            for i in range(dim):
                entry = weights[n] / curvatures[n] * Y[n, i]
                du[i] -= entry * signs[n] * residuals[n]
                for j in range(i + 1):
                    hessian[i, j] += entry * Y[n, j]
        factor(hessian)
        solve(hessian, du)
        slope, step = 0.0, 1.0
        for n in range(samples):
            dm[n] = -(residuals[n] + signs[n] * row_dot(Y, n, du)) / curvatures[n]
            slope += weights[n] * residuals[n] * dm[n]
            if step * dm[n] < -0.9 * m[n]:
                step = -0.9 * m[n] / dm[n]
        before = 0.5 * energy * scale**2 + math.expm1(r * (log_mean - log_scale)) / r
        for _ in range(60):
            for n in range(samples):
                trial[n] = m[n] + step * dm[n]
            energy, penalty = combine(Y, weights, signs, trial, u), _penalty(weights, trial, r)
            if 0.5 * energy + penalty <= before + 0.1 * step * slope + 1e-14:
                break
            step *= 0.5
        for n in range(samples):
            m[n] = trial[n]
    else:
        # A cell with no width has no dual solution. Its best point is on a wall, where a neighbour does better.
        least = np.inf
        for n in range(samples):
            least = min(least, signs[n] * row_dot(Y, n, u))
        if not (gap <= 1e-9 or least < 1e-6):
            raise ArithmeticError("Newton's method did not converge in a cell of the Lp-PCA search.")
    return score if score > floor + GAP else -np.inf


@kernel(fastmath={"reassoc", "contract"})
def combine(Y: np.ndarray, weights: np.ndarray, signs: np.ndarray, m: np.ndarray, u: np.ndarray) -> float:
    """Set u = sum w_n m_n b_n y_n, and return |u|^2."""
    for i in range(len(u)):
        u[i] = 0.0
    for n in range(len(Y)):
        coefficient = weights[n] * m[n] * signs[n]
        for i in range(len(u)):
            u[i] += coefficient * Y[n, i]
    energy = 0.0
    for i in range(len(u)):
        energy += u[i] * u[i]
    return energy


@kernel(error_model="numpy")
def _penalty(weights: np.ndarray, m: np.ndarray, r: float) -> float:
    """Return (sum w_n m_n^-r - 1) / r."""
    total = 0.0
    for n in range(len(m)):
        total += weights[n] * math.expm1(-r * math.log(m[n]))
    return total / r


@kernel(fastmath={"reassoc", "contract"})
def row_dot(Y: np.ndarray, row: int, u: np.ndarray) -> float:
    """Return Y[row] @ u."""
    total = 0.0
    for i in range(len(u)):
        total += Y[row, i] * u[i]
    return total

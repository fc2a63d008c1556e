"""The convex problems (3.24) and (3.29) for one sign matrix, by a barrier method.

Maximises sum w_n (t_nk^p - 1) / p + <C, Q> over Q with spectral norm at most 1 and margins
t_nk = b_kn y_n'q_k >= 0 (Boyd and Vandenberghe, Convex Optimization, Section 11.3). Here Q, C and the signs
hold one component in each row.
"""

import math

import numpy as np

from rbench.compiled import kernel
from rbench.linalg.cholesky import factor, solve
from rbench.suites.lppca.cell import row_dot

_FIRST_WEIGHT, _SHRINK, _STAGES = 1e-2, 0.1, 10


@kernel(error_model="numpy")
def solve_relaxed(
    Y: np.ndarray,
    weights: np.ndarray,
    signs: np.ndarray,
    p: float,
    C: np.ndarray,
    floor: float,
    Q: np.ndarray,
) -> float:
    """Move the strictly feasible Q to the maximum and return it, or -inf once it cannot exceed `floor`."""
    rank, dim = Q.shape
    slack, trial = np.empty((rank, rank)), np.empty((rank, dim))
    hessian, gradient, move = np.empty((Q.size, Q.size)), np.empty(Q.size), np.empty(Q.size)
    value, barrier = _evaluate(Y, weights, signs, p, C, Q, slack)
    size = 1.0  # of the objective's slope
    for k in range(rank):
        size += math.sqrt(row_dot(C, k, C[k]))
    for stage in range(_STAGES):
        weight, centred = _FIRST_WEIGHT * _SHRINK**stage * size, False
        for _ in range(100):
            _derivatives(Y, weights, signs, p, C, Q, slack, weight, gradient, hessian)
            for i in range(Q.size):
                move[i] = gradient[i]
            factor(hessian)
            solve(hessian, move)
            decrement = 0.0
            for i in range(Q.size):
                decrement += gradient[i] * move[i]
            centred = decrement < 0.05 * weight
            if centred:
                break
            before, step = value + weight * barrier, 1.0
            while step > 0:
                step = step if step > 1e-12 else 0.0
                for k in range(rank):
                    for i in range(dim):
                        trial[k, i] = Q[k, i] + step * move[k * dim + i]
                value, barrier = _evaluate(Y, weights, signs, p, C, trial, slack)
                if value + weight * barrier >= before + 0.2 * step * decrement:
                    break
                step *= 0.5
            for k in range(rank):
                for i in range(dim):
                    Q[k, i] = trial[k, i]
        # On the central path the maximum is within `weight` times the number of barrier terms. Twice that
        # allows for being only near the path.
        if centred and value + 2 * weight * (signs.size + rank) < floor:
            return -np.inf
    if not centred:
        raise ArithmeticError("The barrier method did not converge in a cell of the Lp-PCA relaxation.")
    return value


@kernel(error_model="numpy")
def _evaluate(
    Y: np.ndarray,
    weights: np.ndarray,
    signs: np.ndarray,
    p: float,
    C: np.ndarray,
    Q: np.ndarray,
    slack: np.ndarray,
) -> tuple[float, float]:
    """Return the objective and the barrier (-inf outside), and leave I - QQ' factored in `slack`."""
    value, barrier = 0.0, 0.0
    for k in range(len(Q)):
        for other in range(k + 1):
            slack[k, other] = (k == other) - row_dot(Q, other, Q[k])
    if not factor(slack):
        return 0.0, -np.inf
    for k in range(len(Q)):
        q = Q[k]
        value += row_dot(C, k, q)
        barrier -= 2 * math.log(slack[k, k])
        for n in range(len(Y)):
            margin = signs[k, n] * row_dot(Y, n, q)
            if margin <= 0:
                return 0.0, -np.inf
            value += weights[n] * math.expm1(p * math.log(margin)) / p
            barrier += math.log(margin)
    return value, barrier


@kernel(error_model="numpy")
def _derivatives(
    Y: np.ndarray,
    weights: np.ndarray,
    signs: np.ndarray,
    p: float,
    C: np.ndarray,
    Q: np.ndarray,
    slack: np.ndarray,
    weight: float,
    gradient: np.ndarray,
    hessian: np.ndarray,
) -> None:
    """Set the gradient of objective + weight * barrier, and the lower triangle of minus its Hessian."""
    rank, dim = Q.shape
    P, G = np.empty((rank, rank)), np.empty((dim, rank))  # (I - QQ')^-1 and Q'P
    for k in range(rank):
        for other in range(rank):
            P[k, other] = k == other
        solve(slack, P[k])
    for i in range(dim):
        for k in range(rank):
            G[i, k] = Q[k, i]
        solve(slack, G[i])
    for i in range(dim):
        for j in range(dim):
            outer = 1.0 if i == j else 0.0
            for k in range(rank):
                outer += G[i, k] * Q[k, j]
            for k in range(rank):
                for other in range(k + 1):
                    curvature = outer * P[k, other] + G[i, other] * G[j, k]
                    hessian[k * dim + i, other * dim + j] = 2 * weight * curvature
    for k in range(rank):
        q, at = Q[k], k * dim
        for i in range(dim):
            gradient[at + i] = C[k, i] - 2 * weight * G[i, k]
        for n in range(len(Y)):
            projection = row_dot(Y, n, q)
            power = weights[n] * (signs[k, n] * projection) ** p
            slope, curvature = (power + weight) / projection, ((1 - p) * power + weight) / projection**2
            for i in range(dim):
                gradient[at + i] += slope * Y[n, i]
                for j in range(i + 1):
                    hessian[at + i, at + j] += curvature * Y[n, i] * Y[n, j]

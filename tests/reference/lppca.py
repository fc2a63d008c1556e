"""Lp-PCA as the thesis computes it: one cvxpy problem for each sign pattern (Figures 3.3 and 3.7)."""

import itertools

import numpy as np


def solve_cell(X, B, p, *, bound=1.0, pull=0.0):
    """Return the maximum and maximiser of (3.24), or of (3.29) with `pull` = tau Q_i. B is N x K."""
    import cvxpy as cp

    Q = cp.Variable((len(X), B.shape[1]))
    margins = cp.multiply(B, X.T @ Q)
    norm = cp.norm(Q[:, 0]) if B.shape[1] == 1 else cp.sigma_max(Q)
    value = cp.sum(cp.power(margins, p)) / bound + cp.sum(cp.multiply(pull, Q))
    problem = cp.Problem(cp.Maximize(value), [norm <= 1, margins >= 0])
    problem.solve(cp.CLARABEL)
    return problem.value, Q.value


def patterns(samples):
    return np.array([(1, *rest) for rest in itertools.product((1, -1), repeat=samples - 1)])


def search(X, p, rank=1, table=None):
    """Algorithms 3.1 and 3.3: return the maximum over the spectral ball, and its argument."""
    table = patterns(X.shape[1]) if table is None else table
    choices = itertools.combinations_with_replacement(table, rank)
    solutions = [solve_cell(X, np.array(choice).T, p)[1] for choice in choices]
    # In an empty cell the solver's own value can be NaN, so each solution is valued afresh.
    values = [(np.abs(X.T @ Q) ** p).sum() for Q in solutions]
    return max(values), solutions[np.argmax(values)]


def bit_flip(X, p):
    """From the signs of the first principal component, take each flip that gives a better cell."""
    signs = np.where(X.T @ np.linalg.svd(X, full_matrices=False).U[:, 0] < 0, -1, 1)
    best, q = search(X, p, table=[signs])
    while True:
        value, neighbour = search(X, p, table=signs * (1 - 2 * np.eye(len(signs))))
        if value <= best + 1e-6:
            return q
        best, q, signs = value, neighbour, np.where(X.T @ neighbour[:, 0] < 0, -1, 1)

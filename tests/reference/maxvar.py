"""The MAX-VAR methods in literal NumPy and SciPy."""

import numpy as np
from scipy.sparse import issparse
from scipy.sparse.linalg import svds


def polar(R):
    U, _, Vt = np.linalg.svd(R, full_matrices=False)
    return U @ Vt


def largest_singular_value(X):
    if issparse(X) or min(X.shape) > 200:
        return svds(X, 1, tol=3e-4, return_singular_vectors=False, rng=np.random.default_rng(0))[0]
    return np.linalg.norm(X, 2)


def altmaxvar(views, init, ridge=0.0, l21=0.0, nonneg=False, inner_steps=1, max_iterations=1000):
    """Return G, the Q_i, and the cost at the start and after each iteration."""
    G, weights = init[0], [np.maximum(Q, 0) if nonneg else Q for Q in init[1]]
    steps = [1 / (largest_singular_value(X) ** 2 + ridge) for X in views]
    gamma = 0.9999 if l21 or nonneg else 1
    projections = [X @ Q for X, Q in zip(views, weights, strict=True)]

    def cost():
        total = sum(np.sum((P - G) ** 2) for P in projections) / 2
        if ridge:
            total += ridge * sum(np.sum(Q**2) for Q in weights) / 2
        if l21:
            total += l21 * sum(np.linalg.norm(Q, axis=1).sum() for Q in weights)
        return total

    costs = [cost()]
    for _ in range(max_iterations):
        for i, (X, step) in enumerate(zip(views, steps, strict=True)):
            for _ in range(inner_steps):
                Q = weights[i] - step * (X.T @ (projections[i] - G) + ridge * weights[i])
                if nonneg:
                    Q = np.maximum(Q, 0)
                if l21:
                    norms = np.linalg.norm(Q, axis=1, keepdims=True)
                    Q = Q * np.maximum(0, 1 - step * l21 / np.maximum(norms, 1e-300))
                weights[i], projections[i] = Q, X @ Q
        G = polar(gamma * sum(projections) / len(views) + (1 - gamma) * G)
        costs.append(cost())
        if abs(costs[-2] - costs[-1]) <= 1e-8 * costs[-2]:
            break
    return G, weights, np.array(costs)


def exact(views, rank, ridge):
    """The top eigenvectors of the sum of the views' projectors, and all its eigenvalues."""
    total = sum(X @ np.linalg.pinv(X.T @ X + ridge * np.eye(X.shape[1]), 1e-12) @ X.T for X in views)
    values, vectors = np.linalg.eigh(total)
    return vectors[:, : -rank - 1 : -1], values


def mvlsa(views, rank, view_rank, ridge):
    parts = []
    for X in views:
        U, s, _ = svds(X, view_rank) if issparse(X) else np.linalg.svd(X, full_matrices=False)
        parts.append((U * s / np.sqrt(s**2 + ridge))[:, :view_rank])
    return np.linalg.svd(np.hstack(parts), full_matrices=False).U[:, :rank]

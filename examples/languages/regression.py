import numpy as np


def problem(rng, n, p=10):
    X, beta = rng.standard_normal((n, p)), rng.standard_normal(p)
    return (X, X @ beta + rng.standard_normal(n)), beta


def ridge(data, penalty):
    X, y = data
    return np.linalg.solve(X.T @ X + penalty * np.eye(X.shape[1]), X.T @ y)


def error(estimate, truth):
    return np.linalg.norm(estimate - truth)

"""Iterative solvers of A x = b. Each returns its residual at every step. Run: rbench examples/solvers.yaml"""

from time import perf_counter

import numpy as np


def problem(rng, condition, size=50):
    basis = np.linalg.qr(rng.normal(size=(size, size))).Q
    matrix = (
        basis * condition ** -rng.random(size) @ basis.T
    )  # its eigenvalues lie between 1 / condition and 1
    return (matrix, rng.normal(size=size)), 0.0  # the truth is the best residual


def heavy_ball(data, momentum, steps=300):
    matrix, b = data
    x = velocity = np.zeros(len(b))
    residuals, times = [], []
    for _ in range(steps):
        residual = b - matrix @ x
        residuals.append(np.linalg.norm(residual))
        times.append(perf_counter())
        velocity = momentum * velocity + residual
        x = x + velocity
    return {"objective": np.divide(residuals, residuals[0]), "seconds": np.subtract(times, times[0])}


def conjugate_gradients(data, steps=300):
    matrix, residual = data
    direction, residuals, times = residual, [np.linalg.norm(residual)], [perf_counter()]
    while len(residuals) < steps and residuals[-1] > 1e-15:
        product = matrix @ direction
        residual = residual - residuals[-1] ** 2 / (direction @ product) * product
        residuals.append(np.linalg.norm(residual))
        times.append(perf_counter())
        direction = residual + (residuals[-1] / residuals[-2]) ** 2 * direction
    return {"objective": np.divide(residuals, residuals[0]), "seconds": np.subtract(times, times[0])}


def residuals(estimate, truth):
    return estimate["objective"]

"""The nearest positive semidefinite Toeplitz matrix, in real form.

ADMM on a Toeplitz T and a semidefinite P = T is a fixed-point iteration on one matrix V, whose positive part
is P and whose negative part is the scaled multiplier. Anderson's extrapolation cuts its steps several times.
"""

import math

import numpy as np

from rbench.compiled import kernel
from rbench.linalg.cholesky import factor, solve
from rbench.linalg.eigen import eigen_workspace, symmetric_eigen
from rbench.linalg.products import inner
from rbench.suites.coprime.real_form import from_eigenpairs, nearest_toeplitz

_MEMORY = 8
_RELAXATION = 1.6


@kernel
def project(C: np.ndarray, tolerance: float, iterations: int) -> bool:
    """Replace C by its projection. Returns whether that converged."""
    size = len(C)
    nearest_toeplitz(C, C)
    T, N = np.empty((size, size)), np.empty((size, size))
    values, vectors, work = np.empty(size), np.empty((size, size)), eigen_workspace(size)
    c, t, n = C.reshape(C.size), T.reshape(C.size), N.reshape(C.size)
    v, plain, residual = c.copy(), c.copy(), np.empty(C.size)
    history, gram = np.empty((2, _MEMORY + 1, C.size)), np.empty((_MEMORY + 1, _MEMORY + 1))
    penalty = max(1.0, size / 12)
    goal, previous, error = inner(c, c) * (tolerance / penalty) ** 2, np.inf, np.inf
    negative, steps = size, 0
    for _ in range(iterations):
        # N = P - V has few eigenvectors. Guess their number from last time, and go again if that is short.
        computed = -1
        while computed < negative:
            computed = min(size, negative + 1)
            for i in range(C.size):
                n[i] = -v[i]
            symmetric_eigen(N, values, vectors[:computed], work)
            negative = 0
            while negative < size and values[negative] > 0:
                negative += 1
        from_eigenpairs(values, vectors[:negative], 0.0, N)
        for i in range(C.size):
            t[i] = (c[i] + penalty * (v[i] + 2 * n[i])) / (1 + penalty)
        nearest_toeplitz(T, T)
        for i in range(C.size):
            residual[i] = t[i] - v[i] - n[i]
        error = inner(residual, residual)
        if error <= goal:
            break
        if steps > 1 and not error < 2 * previous:  # the extrapolation failed: take the plain step instead
            steps = 0
            for i in range(C.size):
                v[i] = plain[i]
            continue
        for i in range(C.size):
            plain[i] = v[i] + _RELAXATION * residual[i]
        _extrapolate(plain, residual, steps, history, gram, v)
        previous, steps = error, steps + 1
    for i in range(C.size):
        c[i] = t[i]
    for i in range(size):
        C[i, i] += math.sqrt(error)  # |T - P| bounds any negative eigenvalue of T
    return error <= goal


@kernel(error_model="numpy", fastmath={"contract"})
def _extrapolate(
    point: np.ndarray, residual: np.ndarray, step: int, history: np.ndarray, gram: np.ndarray, out: np.ndarray
) -> None:
    """Record a point, and put in `out` the affine combination of the latest ones with the least residual."""
    slot, count = step % len(gram), min(step + 1, len(gram))
    for i in range(len(point)):
        history[0, slot, i], history[1, slot, i], out[i] = point[i], residual[i], 0.0
    for k in range(count):
        gram[k, slot] = gram[slot, k] = inner(history[1, k], residual)
    system, weights, total = np.empty((count, count)), np.ones(count), 0.0
    for k in range(count):
        for other in range(k + 1):
            system[k, other] = gram[k, other] * (1 + 1e-10 * (k == other))
    factor(system)
    solve(system, weights)
    for k in range(count):
        total += weights[k]
    for k in range(count):
        weight = weights[k] / total
        for i in range(len(point)):
            out[i] += weight * history[0, k, i]

"""The detectors in literal NumPy, for one snapshot. Supports are arrays of indices."""

import numpy as np
from scipy.linalg import null_space


def residual(A, z, support):
    return z - A[:, support] @ np.linalg.lstsq(A[:, support], z)[0]


def omp(A, z, rank):
    support, r = [], z
    for _ in range(rank):
        scores = np.abs(A.conj().T @ r) / np.linalg.norm(A, axis=0)
        scores[support] = -1
        support.append(np.argmax(scores))
        r = residual(A, z, support)
    return np.array(support)


def sparse_bayes(A, z, prior=None, learn=False, iterations=30):
    scale = np.sqrt(np.mean(np.abs(z) ** 2))
    z, adjoint, identity = z / scale, A.conj().T, np.eye(len(z))
    g, b, v, a0 = np.ones(A.shape[1]), np.full(A.shape[1], 1e-6), 0.01, 1e-6
    if prior is not None:
        b[prior] = 0.1
    for _ in range(iterations):
        W = adjoint @ np.linalg.inv(v * identity + (A * g) @ adjoint)
        mu = g * (W @ z)
        h = g * np.einsum("ij,ji->i", W, A).real
        g = (b + np.abs(mu) ** 2 + g * (1 - h)) / (1 + a0)
        v = (np.linalg.norm(z - A @ mu) ** 2 + v * h.sum() + 1e-6) / (len(z) + 1e-6)
        if learn:
            b[prior] = (0.1 + a0) / (0.1 + 1 / g[prior])
    return mu * scale


def sbl(A, z, rank, **options):
    return np.argsort(-np.abs(sparse_bayes(A, z, **options)) * np.linalg.norm(A, axis=0))[:rank]


def glrt(D, s, y, pick, shared=False):
    """Return the statistic and the H1 support. `pick(A, z)` returns a support."""
    B = null_space(s.conj()[None])
    A, z = B.conj().T @ D, B.conj().T @ y
    support = pick(A, z)
    under_h0 = residual(D, y, support if shared else pick(D, y))
    return (np.linalg.norm(under_h0) / np.linalg.norm(residual(A, z, support))) ** 2, support

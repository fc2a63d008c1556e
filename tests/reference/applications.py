"""OSTD, the adaptive mean and SSCD in plain NumPy, written as their sources state them."""

import numpy as np

from tests.reference import tucker


def ostd(frames, rank=10):
    """Yield each frame's background. One unfolding stands for all, as they are permutations of each other."""
    P = frames[0].size
    lambda1 = 1 / np.sqrt(P)
    L, A, B = np.tile(frames[0].reshape(P, 1), rank), np.zeros((rank, rank)), np.zeros((P, rank))
    for frame in frames:
        z, c, e = frame.ravel(), np.zeros(rank), np.zeros(P)
        inverse = np.linalg.inv(L.T @ L + lambda1 * np.eye(rank))
        for _ in range(1000):
            old_c, old_e = c, e
            c = inverse @ (L.T @ (z - e))
            e = tucker.soft(z - L @ c, 10 * lambda1)
            if max(np.linalg.norm(c - old_c), np.linalg.norm(e - old_e)) / P < 1e-6:
                break
        A += np.outer(c, c)
        B += np.outer(z - e, c)
        ridged = A + lambda1 * np.eye(rank)
        for j in range(rank):
            v = L[:, j] + (B[:, j] - L @ ridged[:, j]) / ridged[j, j]
            L[:, j] = v / max(np.linalg.norm(v), 1)
        yield (L @ c).reshape(frame.shape)


def adaptive_mean(frames, forgetting):
    C = frames[0]
    for X in frames:
        C = forgetting * C + (1 - forgetting) * X
        yield C


def subspace(history, ranks, model):
    if model == "pca":
        return [np.linalg.svd(history.reshape(len(history), -1).T, full_matrices=False)[0][:, :ranks]]
    factors = tucker.hosvd(history, [None, *ranks])
    if model == "hooi":
        return tucker.alternate(history, factors, tucker.svd_step)[1:]
    return tucker.alternate(history, tucker.l1hosvd(history, factors), tucker.fixed_point)[1:]


def sscd(frames, ranks, model, history, drift, threshold=1.0, forgetting=0.2):
    """Return the alarms, and each scored frame's energy outside the subspace."""
    tracked = list(tucker.dta(frames, ranks, forgetting)) if model == "dta" else None
    alarms, residuals, start, y = [], {}, 0, 0.0
    for t, X in enumerate(frames):
        if t < start + history:
            continue
        if tracked:
            bases = tracked[t - 1]
        elif t == start + history:
            bases = subspace(frames[start:t], ranks, model)
        core = tucker.project(X.ravel() if model == "pca" else X, bases)
        residuals[t] = np.vdot(X, X) - np.vdot(core, core)
        y = max(y + residuals[t] - drift, 0)
        if y > threshold:
            alarms.append(t)
            start, y = t, 0.0
    return alarms, residuals

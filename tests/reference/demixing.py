"""The demixing methods in literal NumPy. Each returns the stacked coefficients t = [w; z]."""

import numpy as np
from scipy.fft import dct, idct

LINKS = {
    "identity": (lambda u: u, lambda u: u**2 / 2),
    "sin": (lambda u: 2 * u + np.sin(u), lambda u: u**2 - np.cos(u)),
    "tanh": (np.tanh, lambda u: np.logaddexp(u, -u)),
}


def synthesize(t):
    return t[: len(t) // 2] + idct(t[len(t) // 2 :], norm="ortho")


def analyze(x):
    return np.concatenate([x, dct(x, norm="ortho")])


def hard(v, count, tuned=False):
    order = np.argpartition(-np.abs(v), count - 1) if tuned else np.argsort(-np.abs(v), kind="stable")
    kept = np.zeros_like(v)
    kept[order[:count]] = v[order[:count]]
    return kept


def soft(v, amount):
    return np.sign(v) * np.maximum(np.abs(v) - amount, 0)


def oneshot(A, y, s):
    return np.concatenate([hard(half, s) for half in np.split(analyze(A.T @ y / len(y)), 2)])


def descend(A, y, link, prox, step=None, max_iterations=300, tuned=False):
    """Return the coefficients and the number of iterations. `tuned` reuses the line search's last product."""
    g, theta = LINKS[link]
    m = len(y)
    t, u, eta = np.zeros(2 * A.shape[1]), np.zeros(m), 0.5
    loss = np.mean(theta(u) - y * u)
    for iteration in range(1, max_iterations + 1):  # noqa: B007
        u = u if tuned else A @ synthesize(t)
        gradient = analyze(A.T @ (g(u) - y)) / m
        eta = step or 2 * eta
        for _ in range(50):
            new = prox(t - eta * gradient, eta)
            d = new - t
            u = A @ synthesize(new)
            new_loss = np.mean(theta(u) - y * u)
            if step or new_loss <= loss + gradient @ d + d @ d / (2 * eta) + 1e-14:
                break
            eta /= 2
        t, loss = new, new_loss
        if np.linalg.norm(d) <= 1e-6 * np.linalg.norm(t):
            break
    return t, iteration


def dht(A, y, link, s, tuned=False, **options):
    return descend(A, y, link, lambda v, eta: hard(v, 2 * s, tuned), tuned=tuned, **options)


def dst(A, y, link, factor=0.02, **options):
    weight = factor * np.abs(analyze(A.T @ (LINKS[link][0](np.zeros(len(y))) - y))).max() / len(y)
    return descend(A, y, link, lambda v, eta: soft(v, eta * weight), **options)


def project_l1(v, radius):
    if np.abs(v).sum() <= radius:
        return v
    u = np.sort(np.abs(v))[::-1]
    c = (np.cumsum(u) - radius) / np.arange(1, len(u) + 1)
    return soft(v, c[u > c][-1])


def nlcd_lasso(A, y, s):
    linear, t = A.T @ y / len(y), np.zeros(2 * A.shape[1])
    for _ in range(200):
        w = project_l1(linear - idct(t[len(linear) :], norm="ortho"), np.sqrt(s))
        z = project_l1(dct(linear - w, norm="ortho"), np.sqrt(s))
        t, before = np.concatenate([w, z]), t
        if np.linalg.norm(t - before) <= 1e-6 * np.linalg.norm(t):
            break
    return t

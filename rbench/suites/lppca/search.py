"""One component: the exact search over cells, and bit flipping."""

import math

import numpy as np

from rbench.compiled import kernel
from rbench.linalg.signs import sign_patterns
from rbench.suites.lppca.cell import EMPTY, combine, row_dot, solve_cell
from rbench.suites.lppca.samples import Samples

_STARTS = 8


def exact_component(samples: Samples, p: float, search: str) -> np.ndarray:
    """Return the unit vector that maximises the objective (Algorithms 3.1 and 3.2, Proposition 3.2)."""
    Y, weights = samples
    one_cell = search == "auto" and Y.min() >= 0
    patterns = np.ones((1, len(Y)), np.int8) if one_cell else sign_patterns(Y.T, search)
    Y, axes = _in_span(Y)
    bounds = _first_bounds(Y, weights, patterns)
    u = _best_cell(Y, weights, patterns, p, bounds, np.argsort(-bounds, kind="stable"))
    return _unit(u, axes)


def flipped_component(samples: Samples, p: float) -> np.ndarray:
    """Return a unit vector whose cell no single sign flip improves: the best from a few fixed starts."""
    Y, axes = _in_span(samples.directions)
    weights = samples.weights
    # Each start approximates |t|^p, by t^2 and then by |t|. The first is the leading eigenvector.
    scatter = (Y.T * weights) @ Y
    starts = scatter @ np.random.default_rng(0).standard_normal((Y.shape[1], _STARTS))
    starts[:, 0] = np.linalg.eigh(scatter).eigenvectors[:, -1]
    for _ in range(30):
        starts, previous = Y.T @ np.copysign(weights[:, None], Y @ starts), starts
        if np.array_equal(starts, previous):
            break
    patterns = np.where(starts.T @ Y.T < 0, -1, 1).astype(np.int8)
    distinct = {row.tobytes(): row for row in patterns * patterns[:, :1]}
    _, u = max((_flip_bits(Y, weights, row, p) for row in distinct.values()), key=lambda end: end[0])
    return _unit(u, axes)


def _in_span(Y: np.ndarray) -> tuple[np.ndarray, np.ndarray | None]:
    """Return a few long samples in the coordinates of their span, and its axes (Lemma 3.1)."""
    if Y.shape[1] <= max(len(Y), 32):
        return Y, None
    axes, coordinates = np.linalg.qr(Y.T)
    return np.ascontiguousarray(coordinates.T), axes


def _unit(u: np.ndarray, axes: np.ndarray | None) -> np.ndarray:
    u = u if axes is None else axes @ u
    return u / math.sqrt(u @ u)


@kernel(fastmath={"reassoc", "contract"})
def _first_bounds(Y: np.ndarray, weights: np.ndarray, patterns: np.ndarray) -> np.ndarray:
    """Return exp(2 bound) of each cell at m = 1, which is its exact value if p = 1."""
    bounds, m, u = np.empty(len(patterns)), np.ones(len(Y)), np.empty(Y.shape[1])
    for cell in range(len(patterns)):
        bounds[cell] = combine(Y, weights, patterns[cell], m, u)
    return bounds


@kernel
def _best_cell(
    Y: np.ndarray, weights: np.ndarray, patterns: np.ndarray, p: float, bounds: np.ndarray, order: np.ndarray
) -> np.ndarray:
    best, best_u = EMPTY, np.empty(Y.shape[1])
    m, u = np.empty(len(Y)), np.empty(Y.shape[1])
    for cell in order:
        if 0.5 * math.log(bounds[cell]) <= best:
            break
        m.fill(1.0)
        score = solve_cell(Y, weights, patterns[cell], p, best, m, u)
        if score > best:
            best, best_u, u = score, u, best_u
    return best_u


@kernel
def _flip_bits(Y: np.ndarray, weights: np.ndarray, signs: np.ndarray, p: float) -> tuple[float, np.ndarray]:
    """Flip `signs` one at a time while that gives a better cell. Returns the last score and direction."""
    samples, dim = Y.shape
    m, u = np.ones(samples), np.empty(dim)
    trial_m, trial_u = np.empty(samples), np.empty(dim)
    best = solve_cell(Y, weights, signs, p, EMPTY, m, u)
    n, unchanged = 0, 0
    while unchanged < samples:
        n, unchanged = (n + 1) % samples, unchanged + 1
        # The multipliers bound the neighbour too: it can be better only if the flip lengthens u.
        if weights[n] * m[n] > signs[n] * row_dot(Y, n, u):
            signs[n] = -signs[n]
            for k in range(samples):
                trial_m[k] = m[k]
            score = solve_cell(Y, weights, signs, p, max(best, EMPTY), trial_m, trial_u)
            if score > best:
                best, m, trial_m, u, trial_u, unchanged = score, trial_m, m, trial_u, u, 0
            else:
                signs[n] = -signs[n]
    return best, u

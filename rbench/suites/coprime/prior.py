"""Distributions of the directions of arrival."""

import math
from collections.abc import Callable
from dataclasses import dataclass
from functools import lru_cache

import numpy as np

from rbench.errors import InputError

_PANELS, _NODES = 4096, 4


@dataclass(frozen=True)
class Prior:
    """A distribution on (low, high) degrees: uniform, or with `std` a truncated normal, (4.29).

    For any other, give `density`: a function of an array of degrees, such as a SciPy `pdf`. It need not be
    normalised, and is resolved to about 1/4000 of the support.

    Parameters
    ----------
    low : float
        The least direction, in degrees.
    high : float
        The greatest.
    mean : float
        The normal's mean before truncation.
    std : float
        Its standard deviation. Infinity gives the uniform distribution.
    density : callable, optional
        Multiplies that density.

    References
    ----------
    Chachlakis 2021, equations 4.28 and 4.29.

    Examples
    --------
    >>> Prior(-45, 30).mean_response(np.array([1])).round(4)
    array([0.434+0.1855j])
    """

    low: float = -90
    high: float = 90
    mean: float = 0
    std: float = math.inf
    density: Callable[[np.ndarray], np.ndarray] | None = None

    def __post_init__(self) -> None:
        if not -90 <= self.low < self.high <= 90:
            raise InputError(
                f"A prior needs -90 <= low < high <= 90 degrees, not {self.low} and {self.high}."
            )
        if not (self.std > 0 and math.isfinite(self.mean)):
            raise InputError(
                f"A prior needs a finite mean and a positive std, not {self.mean} and {self.std}."
            )

    def draw(self, rng: np.random.Generator, sources: int) -> np.ndarray:
        """Return `sources` independent directions in degrees, sorted."""
        _, _, edges, cumulative = _quadrature(self)
        return np.interp(np.sort(rng.random(sources)), cumulative, edges)

    def mean_response(self, lags: np.ndarray) -> np.ndarray:
        """Return I(x) = E exp(-j pi x sin(theta)) of (4.28), for an array of whole-number lags x."""
        nodes, weights, _, _ = _quadrature(self)
        distinct, where = np.unique(np.abs(lags), return_inverse=True)
        phases = -1j * np.pi * np.sin(np.radians(nodes))
        values = np.array([weights @ np.exp(lag * phases) for lag in distinct])[where]
        return np.where(np.less(lags, 0), values.conj(), values)


def check_prior(prior: object) -> None:
    """Raise `InputError` unless this is a `Prior`."""
    if not isinstance(prior, Prior):
        raise InputError(f"prior must be a Prior, such as Prior(-45, 30), not {prior!r}.")


@lru_cache(32)
def _quadrature(prior: Prior) -> tuple[np.ndarray, np.ndarray, np.ndarray, np.ndarray]:
    """Return Gauss-Legendre nodes, their probabilities, the panels' edges and the distribution function there."""
    low, high, std = prior.low, prior.high, prior.std
    mode = min(max(prior.mean, low), high)
    edges = np.linspace(max(low, mode - 9 * std), min(high, mode + 9 * std), _PANELS + 1)
    offsets, rule = np.polynomial.legendre.leggauss(_NODES)
    nodes = (edges[:-1, None] + np.diff(edges)[:, None] * (offsets + 1) / 2).ravel()
    weights = np.tile(rule, _PANELS) * np.exp(
        ((mode - prior.mean) ** 2 - (nodes - prior.mean) ** 2) / (2 * std**2)
    )
    if prior.density is not None:
        weights = weights * prior.density(nodes)
    if not (weights.min() >= 0 and 0 < weights.sum() < math.inf):
        raise InputError(
            f"A prior's density must be finite, non-negative and not all zero on ({low}, {high})."
        )
    weights /= weights.sum()
    return nodes, weights, edges, np.append(0, weights.cumsum()[_NODES - 1 :: _NODES])

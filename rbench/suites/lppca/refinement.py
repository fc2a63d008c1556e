"""The study of the Stiefel refinement (Section 3.6).

A method takes a `Relaxation` that is not tight and returns its iterates, I x D x K. `refine` is one.
"""

import numpy as np

from rbench.arguments import as_count
from rbench.errors import InputError
from rbench.suites.lppca.relaxation import Relaxation, refine, relax
from rbench.suites.lppca.samples import nearest_orthonormal, objective


def problem(
    rng: np.random.Generator,
    dim: int = 3,
    samples: int = 5,
    rank: int = 2,
    p: float = 0.75,
    max_draws: int = 5000,
) -> tuple[Relaxation, tuple[Relaxation, int]]:
    """Draw Gaussian matrices until one's relaxation is not tight. The truth also holds the number of draws."""
    as_count(dim, "dim", 2)
    as_count(samples, "samples")
    as_count(rank, "rank", 2, dim)
    as_count(max_draws, "max_draws")
    for draw in range(1, max_draws + 1):
        relaxation = relax(rng.standard_normal((dim, samples)), rank, p)
        if not relaxation.tight:
            return relaxation, (relaxation, draw)
    raise InputError(
        f"The relaxation was tight in all {max_draws} draws. Raise max_draws or change the sizes."
    )


def proximal(
    data: Relaxation, rng: np.random.Generator, tau_per_component: float = 1, iterations: int = 15
) -> np.ndarray:
    """Run (3.29) with tau a multiple of K."""
    return refine(data, tau_per_component * data.Q.shape[1], iterations, rng=rng)


def procrustes(data: Relaxation, iterations: int = 15) -> np.ndarray:
    """Project the relaxed solution once, (3.28), and stay there."""
    return np.repeat(nearest_orthonormal(data.Q)[None], iterations, axis=0)


def bound_ratio(estimate: np.ndarray, truth: tuple[Relaxation, int], projected: bool = True) -> np.ndarray:
    """Return the objective of each W_i, or if not `projected` each Q_i, as a share of the relaxed bound."""
    relaxation, _ = truth
    iterates = nearest_orthonormal(estimate) if projected else estimate
    return objective(relaxation.X, iterates, relaxation.p) / relaxation.bound


def stiefel_distance(estimate: np.ndarray, truth: object) -> np.ndarray:
    """Return e(i) = |Q_i'Q_i - I|^2 / K."""
    rank = estimate.shape[-1]
    return ((estimate.mT @ estimate - np.eye(rank)) ** 2).sum(axis=(-2, -1)) / rank


def draws(estimate: object, truth: tuple[Relaxation, int]) -> int:
    """Return the number of matrices drawn to find this one. Its mean is 1 / P(not tight)."""
    return truth[1]

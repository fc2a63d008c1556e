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
    """Draw Gaussian matrices until one's relaxation is not tight. The truth also holds the number of draws.

    Parameters
    ----------
    rng : numpy.random.Generator
        The source of randomness.
    dim : int
        D, the size of a sample.
    samples : int
        N, the number of samples.
    rank : int
        K, the number of components.
    p : float
        The exponent, in (0, 1].
    max_draws : int
        After this many, it raises `InputError`.

    Returns
    -------
    data : Relaxation
        One that is not tight.
    truth : (Relaxation, int)
        The same, and the number of draws.

    References
    ----------
    Chachlakis 2021, Section 3.6.

    Examples
    --------
    >>> data, truth = problem(np.random.default_rng(1), samples=4)
    >>> data.tight
    False
    """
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
    """Run (3.29) with tau a multiple of K.

    Parameters
    ----------
    data : Relaxation
        What `problem` draws.
    rng : numpy.random.Generator
        The source of randomness.
    tau_per_component : float
        tau / K.
    iterations : int
        I, the number of iterates.

    Returns
    -------
    ndarray, shape (I, D, K)
        The iterates.

    References
    ----------
    Chachlakis 2021, equation 3.29.

    Examples
    --------
    >>> data, truth = problem(np.random.default_rng(1), samples=4)
    >>> proximal(data, np.random.default_rng(0), iterations=3).shape
    (3, 3, 2)
    """
    return refine(data, tau_per_component * data.Q.shape[1], iterations, rng=rng)


def procrustes(data: Relaxation, iterations: int = 15) -> np.ndarray:
    """Project the relaxed solution once, (3.28), and stay there.

    Parameters
    ----------
    data : Relaxation
        What `problem` draws.
    iterations : int
        I, the number of iterates.

    Returns
    -------
    ndarray, shape (I, D, K)
        One matrix, repeated.

    References
    ----------
    Chachlakis 2021, equation 3.28.

    Examples
    --------
    >>> data, truth = problem(np.random.default_rng(1), samples=4)
    >>> stiefel_distance(procrustes(data, iterations=2), truth).round(6)
    array([0., 0.])
    """
    return np.repeat(nearest_orthonormal(data.Q)[None], iterations, axis=0)


def bound_ratio(estimate: np.ndarray, truth: tuple[Relaxation, int], projected: bool = True) -> np.ndarray:
    """Return the objective of each W_i, or if not `projected` each Q_i, as a share of the relaxed bound.

    Parameters
    ----------
    estimate : ndarray, shape (I, D, K)
        A method's iterates.
    truth : (Relaxation, int)
        The second value that `problem` returns.
    projected : bool
        Whether each iterate is first made orthonormal.

    Returns
    -------
    ndarray, shape (I,)
        At most 1.

    References
    ----------
    Chachlakis 2021, Section 3.6.

    Examples
    --------
    >>> data, truth = problem(np.random.default_rng(1), samples=4)
    >>> bound_ratio(data.Q[None], truth, projected=False).round(6)
    array([1.])
    """
    relaxation, _ = truth
    iterates = nearest_orthonormal(estimate) if projected else estimate
    return objective(relaxation.X, iterates, relaxation.p) / relaxation.bound


def stiefel_distance(estimate: np.ndarray, truth: object) -> np.ndarray:
    """Return e(i) = |Q_i'Q_i - I|^2 / K.

    Parameters
    ----------
    estimate : ndarray, shape (I, D, K)
        A method's iterates.
    truth : object
        Not used.

    Returns
    -------
    ndarray, shape (I,)
        0 for an orthonormal iterate.

    References
    ----------
    Chachlakis 2021, Section 3.6.

    Examples
    --------
    >>> stiefel_distance(np.array([np.eye(2), np.diag([1.0, 0.0])]), None)
    array([0. , 0.5])
    """
    rank = estimate.shape[-1]
    return ((estimate.mT @ estimate - np.eye(rank)) ** 2).sum(axis=(-2, -1)) / rank


def draws(estimate: object, truth: tuple[Relaxation, int]) -> int:
    """Return the number of matrices drawn to find this one. Its mean is 1 / P(not tight).

    Parameters
    ----------
    estimate : object
        Not used.
    truth : (Relaxation, int)
        The second value that `problem` returns.

    Returns
    -------
    int
        At least 1.

    References
    ----------
    Chachlakis 2021, Section 3.6.

    Examples
    --------
    >>> data, truth = problem(np.random.default_rng(1), samples=4)
    >>> draws(None, truth) >= 1
    True
    """
    return truth[1]

"""Linear estimates of the coarray matrix Z from a sample covariance R (Sections 4.3 and 4.5).

`positions` are any distinct whole numbers, in the order of R's rows. Z is D x D, Hermitian and Toeplitz, for
the D lags that the array has without a hole.
"""

from functools import lru_cache

import numpy as np
from numpy.typing import ArrayLike

from rbench.arguments import as_count, as_number
from rbench.errors import InputError
from rbench.suites.coprime import checks
from rbench.suites.coprime.geometry import Coarray, coarray, toeplitz
from rbench.suites.coprime.prior import Prior, check_prior

MAX_SENSORS = 50  # the moments are L^2 x L^2
MAX_APERTURE = 1000  # the prior's quadrature resolves twice this lag


def selection(R: ArrayLike, positions: ArrayLike) -> np.ndarray:
    """Take each lag from its first sensor pair, (4.13). Lags n and -n share the pair, or Z is not Hermitian.

    Parameters
    ----------
    R : array_like, shape (L, L)
        The sensors' covariance.
    positions : array_like, shape (L,)
        The sensors' places in half wavelengths, in the order of the rows of R.

    Returns
    -------
    ndarray, shape (D, D)
        Z.

    References
    ----------
    Chachlakis 2021, equation 4.13.

    Examples
    --------
    >>> R = [[1, 0.5, 0], [0.5, 2, 0.3], [0, 0.3, 3]]
    >>> selection(R, [0, 1, 2])[0].real
    array([1. , 0.5, 0. ])
    """
    entries, array = _entries(R, positions)
    return toeplitz(entries[array.pairs[array.starts]])


def averaging(R: ArrayLike, positions: ArrayLike) -> np.ndarray:
    """Average each lag over all its sensor pairs, (4.16).

    Parameters
    ----------
    R : array_like, shape (L, L)
        The sensors' covariance.
    positions : array_like, shape (L,)
        The sensors' places in half wavelengths, in the order of the rows of R.

    Returns
    -------
    ndarray, shape (D, D)
        Z.

    References
    ----------
    Chachlakis 2021, equation 4.16.

    Examples
    --------
    >>> R = [[1, 0.5, 0], [0.5, 2, 0.3], [0, 0.3, 3]]
    >>> averaging(R, [0, 1, 2])[0].real
    array([2. , 0.4, 0. ])
    """
    entries, array = _entries(R, positions)
    return toeplitz(np.add.reduceat(entries[array.pairs], array.starts) / array.counts)


def mmse(
    R: ArrayLike,
    positions: ArrayLike,
    *,
    snapshots: int,
    powers: ArrayLike,
    noise_power: float = 1,
    prior: Prior = Prior(),  # noqa: B008 (frozen)
) -> np.ndarray:
    """Combine all entries of R with the least mean squared error over DoAs drawn from `prior`, (4.35).

    `powers` lists one power for each source. The combiner is cached; building it takes O(L^6) time for L
    sensors, at most 50. The thesis prints the conjugates of the moments and applies E^T. The two errors
    cancel; this uses the true moments and E^H.

    Parameters
    ----------
    R : array_like, shape (L, L)
        The sensors' covariance.
    positions : array_like, shape (L,)
        The sensors' places in half wavelengths, in the order of the rows of R.
    snapshots : int
        Q, the number of snapshots.
    powers : array_like, shape (K,)
        A power for each source.
    noise_power : float
        The noise's power at each sensor.
    prior : Prior
        The distribution of the directions.

    Returns
    -------
    ndarray, shape (D, D)
        Z.

    References
    ----------
    Chachlakis 2021, Section 4.5.

    Examples
    --------
    >>> R = [[1, 0.5, 0], [0.5, 2, 0.3], [0, 0.3, 3]]
    >>> mmse(R, [0, 1, 2], snapshots=10, powers=[1], prior=Prior(-45, 45))[0].real.round(2)
    array([ 1.92,  0.38, -0.07])
    """
    entries, array = _entries(R, positions)
    powers = np.asarray(powers)
    if powers.ndim != 1:
        raise InputError("powers must list one power for each source, such as [10] * 7.")
    weights = mmse_weights(
        tuple(array.positions.tolist()), snapshots, tuple(powers.tolist()), noise_power, prior
    )
    return toeplitz(weights @ entries)


@lru_cache(64)
def mmse_weights(
    positions: tuple[int, ...], snapshots: int, powers: tuple[float, ...], noise_power: float, prior: Prior
) -> np.ndarray:
    """Return E^H for lags 0, ..., D - 1, which acts on R.ravel()."""
    array = coarray(positions)
    checks.source_count(len(powers), len(array.counts))
    H, V = prior_moments(array, prior, np.array(checks.source_powers(powers), float), noise_power)
    if noise_power == 0:
        raise InputError("The MMSE combiner needs a positive noise_power.")
    snapshots = as_count(snapshots, "snapshots")
    # E = E_avg - (QH + V)^-1 V E_avg solves (4.35), and its rounding errors shrink with the correction.
    E = averaging_weights(array).T
    return (E - np.linalg.solve(snapshots * H + V, V @ E)).conj().T


def averaging_weights(array: Coarray) -> np.ndarray:
    """Return `averaging` as a matrix that acts on R.ravel()."""
    weights = np.zeros((len(array.counts), len(array.positions) ** 2))
    lags = np.repeat(np.arange(len(array.counts)), array.counts)
    weights[lags, array.pairs] = 1 / array.counts[lags]
    return weights


def prior_moments(
    array: Coarray, prior: Prior, powers: np.ndarray, noise_power: float
) -> tuple[np.ndarray, np.ndarray]:
    """Return H = E rr^H and V = Q cov(r_hat), for r = R.ravel() and independent DoAs from the prior.

    One formula replaces Lemma 4.6 and Tables 4.1-4.3, as both are made of products of two entries of R.
    """
    check_prior(prior)
    sensors, aperture = len(array.positions), np.ptp(array.positions)
    if sensors > MAX_SENSORS or aperture > MAX_APERTURE:
        raise InputError(
            f"The array has {sensors} sensors and spans {aperture} half wavelengths. With a prior, the limits "
            f"are {MAX_SENSORS} and {MAX_APERTURE}."
        )
    lags = np.subtract.outer(array.positions, array.positions).ravel()
    distinct, where = np.unique(lags, return_inverse=True)
    response = prior.mean_response(distinct)
    mean = powers.sum() * response + as_number(noise_power, "noise_power") * (distinct == 0)
    spread = prior.mean_response(np.subtract.outer(distinct, distinct)) - np.outer(response, response.conj())
    H = (np.outer(mean, mean.conj()) + powers @ powers * spread)[np.ix_(where, where)]
    # Q cov(R_ab, R_cd) = R_ac conj(R_bd), so V is H with its indices in another order.
    return H, H.reshape((sensors,) * 4).transpose(0, 2, 1, 3).reshape(H.shape)


def _entries(R: ArrayLike, positions: ArrayLike) -> tuple[np.ndarray, Coarray]:
    R, array = checks.hermitian(R, "R"), coarray(positions)
    if len(R) != len(array.positions):
        raise InputError(f"R is {len(R)} x {len(R)}, but there are {len(array.positions)} positions.")
    return R.ravel(), array

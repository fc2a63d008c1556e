"""The signal model (4.1): independent Gaussian sources in white noise."""

from functools import lru_cache

import numpy as np
from numpy.typing import ArrayLike

from rbench.arguments import as_count, as_number
from rbench.errors import InputError
from rbench.suites.coprime import checks
from rbench.suites.coprime.geometry import steering


def covariance(
    positions: ArrayLike, doas: ArrayLike, powers: ArrayLike = 1, noise_power: float = 1
) -> np.ndarray:
    """Return the true R, (4.2). With positions `range(D)` it is the true Z, (4.7).

    Parameters
    ----------
    positions : array_like, shape (L,)
        The sensors' places in half wavelengths, in the order of the rows of R.
    doas : array_like, shape (K,)
        The directions of arrival, in degrees from broadside.
    powers : float or array_like, shape (K,)
        The sources' powers.
    noise_power : float
        The noise's power at each sensor.

    Returns
    -------
    ndarray, shape (L, L)
        R.

    References
    ----------
    Chachlakis 2021, equations 4.2 and 4.7.

    Examples
    --------
    >>> covariance([0, 1], [0], powers=10).real.tolist()
    [[11.0, 10.0], [10.0, 11.0]]
    """
    S = steering(positions, doas)
    R = (S * checks.source_powers(powers, S.shape[1])) @ S.conj().T
    R.flat[:: len(R) + 1] += as_number(noise_power, "noise_power")
    return R


def sample_covariance(Y: ArrayLike) -> np.ndarray:
    """Return YY^H / Q, (4.9), for Y of sensors x Q snapshots.

    Parameters
    ----------
    Y : array_like, shape (L, Q)
        A snapshot in each column.

    Returns
    -------
    ndarray, shape (L, L)
        The estimate of R.

    References
    ----------
    Chachlakis 2021, equation 4.9.

    Examples
    --------
    >>> sample_covariance([[1, -1], [2, 0]]).real.tolist()
    [[1.0, 1.0], [1.0, 2.0]]
    """
    Y = np.asarray(Y, dtype=complex)
    if Y.ndim != 2 or Y.size == 0:
        raise InputError(f"Y must be a matrix with a snapshot in each column, not of shape {Y.shape}.")
    return Y @ Y.conj().T / Y.shape[1]


def draw_snapshots(rng: np.random.Generator, R: ArrayLike, snapshots: int) -> np.ndarray:
    """Return sensors x snapshots circular Gaussian samples with covariance R.

    Parameters
    ----------
    rng : numpy.random.Generator
        The source of randomness.
    R : array_like, shape (L, L)
        The sensors' covariance.
    snapshots : int
        Q, the number of snapshots.

    Returns
    -------
    ndarray, shape (L, Q)
        A snapshot in each column.

    References
    ----------
    Chachlakis 2021, equation 4.1.

    Examples
    --------
    >>> draw_snapshots(np.random.default_rng(0), np.eye(3), 100).shape
    (3, 100)
    """
    root = square_root(R)
    shape = len(root), 2 * as_count(snapshots, "snapshots")
    return root @ rng.normal(scale=0.5**0.5, size=shape).view(complex)


def draw_covariance(rng: np.random.Generator, R: ArrayLike, snapshots: int) -> np.ndarray:
    """Return a matrix distributed as `sample_covariance(draw_snapshots(...))`, at a cost free of `snapshots`.

    Parameters
    ----------
    rng : numpy.random.Generator
        The source of randomness.
    R : array_like, shape (L, L)
        The sensors' covariance.
    snapshots : int
        Q, the number of snapshots.

    Returns
    -------
    ndarray, shape (L, L)
        A complex Wishart matrix over Q.

    References
    ----------
    Chachlakis 2021, equation 4.9.

    Examples
    --------
    >>> abs(draw_covariance(np.random.default_rng(0), np.diag([1, 4]), 10**9)).round(2).tolist()
    [[1.0, 0.0], [0.0, 4.0]]
    """
    return draw_wishart(rng, square_root(R), as_count(snapshots, "snapshots"))


def square_root(R: ArrayLike) -> np.ndarray:
    """Return C with CC^H = R."""
    R = checks.hermitian(R, "R")
    try:
        return np.linalg.cholesky(R)
    except np.linalg.LinAlgError:
        values, vectors = np.linalg.eigh(R)
    if values[0] < -1e-10 * values[-1]:
        raise InputError(f"R is not a covariance: it has the eigenvalue {values[0]:.3g}.")
    return vectors * np.sqrt(values.clip(0))


def draw_wishart(rng: np.random.Generator, root: np.ndarray, snapshots: int) -> np.ndarray:
    """`draw_covariance` from a square root of R.

    White snapshots factor as T times a matrix with orthonormal rows, which YY^H does not see. T is lower
    trapezoidal, Gaussian below its diagonal and chi-distributed on it (Bartlett), for any number of snapshots.
    """
    size = len(root)
    below, degrees = _bartlett(size, snapshots)
    T = rng.standard_normal((size, 2 * size)).view(complex) * below
    T.flat[:: size + 1] = [(rng.standard_gamma(shape) / snapshots) ** 0.5 for shape in degrees]
    F = root.dot(T)
    return F.dot(F.conj().T)


@lru_cache(64)
def _bartlett(size: int, snapshots: int) -> tuple[np.ndarray, tuple[float, ...]]:
    below = np.tri(size, k=-1, dtype=complex) * (np.arange(size) < snapshots) / (2 * snapshots) ** 0.5
    return below, tuple(float(max(snapshots - row, 0)) for row in range(size))

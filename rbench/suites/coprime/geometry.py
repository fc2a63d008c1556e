"""Sensor positions, their responses and their difference coarray (Section 4.2)."""

import math
from functools import lru_cache
from typing import NamedTuple

import numpy as np
from numpy.typing import ArrayLike

from rbench.arguments import as_count
from rbench.compiled import kernel
from rbench.errors import InputError
from rbench.suites.coprime import checks

MAX_SENSORS = 1000
MAX_COARRAY = 1000


class Coarray(NamedTuple):
    """The lags 0, ..., D - 1 that an array has without a hole. Entry (a, b) of R has lag p_a - p_b."""

    positions: np.ndarray
    pairs: np.ndarray  # indices into R.ravel(), by lag and then by column: the sets J_n, one after another
    starts: np.ndarray  # where each lag begins in `pairs`
    counts: np.ndarray  # |J_n|


def coprime_positions(m: int, n: int) -> np.ndarray:
    """Return the 2m + n - 1 sensor positions of the extended coprime array, for coprime m < n.

    Parameters
    ----------
    m : int
        The smaller number of the coprime pair.
    n : int
        The larger.

    Returns
    -------
    ndarray, shape (2m + n - 1,)
        Whole numbers of half wavelengths, in rising order.

    References
    ----------
    Chachlakis 2021, Section 4.2.

    Examples
    --------
    >>> coprime_positions(2, 3)
    array([0, 2, 3, 4, 6, 9])
    """
    m, n = as_count(m, "m"), as_count(n, "n")
    if math.gcd(m, n) != 1:
        raise InputError(f"m and n must be coprime, but {m} and {n} share the factor {math.gcd(m, n)}.")
    if m >= n:
        raise InputError(f"m must be less than n, not {m} and {n}.")
    if m * n + m > MAX_COARRAY:
        raise InputError(f"The coarray would have size {m * n + m:,}, and the limit is {MAX_COARRAY:,}.")
    return np.union1d(m * np.arange(n), n * np.arange(2 * m))


def steering(positions: ArrayLike, doas: ArrayLike) -> np.ndarray:
    """Return the array responses, sensors x sources. The positions need not be whole numbers.

    Parameters
    ----------
    positions : array_like, shape (L,)
        The sensors' places in half wavelengths, in the order of the rows of R.
    doas : array_like, shape (K,)
        The directions of arrival, in degrees from broadside.

    Returns
    -------
    ndarray, shape (L, K)
        exp(-j pi p sin(theta)) for each position p and direction theta.

    References
    ----------
    Chachlakis 2021, Section 4.2.

    Examples
    --------
    >>> np.angle(steering([0, 1], [30]), deg=True).round().ravel() + 0
    array([  0., -90.])
    """
    sines = np.sin(np.radians(checks.vector(doas, "doas", -90, 90)))
    return np.exp(-1j * np.pi * checks.vector(positions, "positions")[:, None] * sines)


def coarray_size(positions: ArrayLike) -> int:
    """Return D, the size of Z: the array resolves D - 1 sources. For a coprime array D = mn + m.

    Parameters
    ----------
    positions : array_like, shape (L,)
        The sensors' places in half wavelengths, in the order of the rows of R.

    Returns
    -------
    int
        The number of lags 0, 1, ... that the array has before its first hole.

    References
    ----------
    Chachlakis 2021, Section 4.2.

    Examples
    --------
    >>> coarray_size([0, 2, 3, 4, 6, 9])
    8
    """
    return len(coarray(positions).counts)


def coarray(positions: ArrayLike) -> Coarray:
    """Return the coarray of distinct whole-number positions, given in the order of the rows of R."""
    positions = np.asarray(positions)
    if positions.ndim != 1:
        raise InputError(f"positions must be a list of whole numbers, not of shape {positions.shape}.")
    return _coarray(tuple(positions.tolist()))


@kernel
def toeplitz(lags: np.ndarray) -> np.ndarray:
    """Return Z of (4.6) from its first column, the autocorrelations at lags 0, ..., D - 1."""
    Z = np.empty((len(lags), len(lags)), np.complex128)
    for i in range(len(lags)):
        Z[i, i] = lags[0].real
        for j in range(i):
            Z[i, j], Z[j, i] = lags[i - j], lags[i - j].conjugate()
    return Z


@lru_cache(64)
def _coarray(given: tuple[float, ...]) -> Coarray:
    values = checks.vector(given, "positions")
    positions = values.round().astype(np.int64)
    if np.abs(values - positions).max() > 1e-9 or len(set(positions)) < len(positions):
        raise InputError(f"positions must be distinct whole numbers of half wavelengths, not {list(given)}.")
    if len(positions) > MAX_SENSORS:
        raise InputError(f"There are {len(positions):,} sensors, and the limit is {MAX_SENSORS:,}.")
    lags = np.subtract.outer(positions, positions).ravel()
    present, counts = np.unique(lags[lags >= 0], return_counts=True)
    size = np.count_nonzero(present == np.arange(len(present)))
    if size < 2:
        raise InputError(
            f"No two of the positions {list(given)} are 1 apart, so there is no uniform coarray."
        )
    if size > MAX_COARRAY:
        raise InputError(f"The coarray has size {size:,}, and the limit is {MAX_COARRAY:,}.")
    pairs = np.flatnonzero((lags >= 0) & (lags < size))
    pairs = pairs[np.lexsort((pairs % len(positions), lags[pairs]))]
    return Coarray(positions, pairs, np.cumsum(counts[:size]) - counts[:size], counts[:size])

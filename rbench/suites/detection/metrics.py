"""Per-realization statistics, and the aggregates that turn them into thresholds and rates.

An aggregate takes `values` of shape (realizations, samples), whose columns are the calibration statistic,
the H0 statistic, and an H1 statistic for each SNR. `pfa` is one false-alarm rate or a list. A bootstrap over
rows redraws the threshold too, so its intervals include the threshold's noise.
"""

import numpy as np
from numpy.typing import ArrayLike

from rbench.errors import InputError, NotApplicable
from rbench.suites.detection.detectors import Detection
from rbench.suites.detection.model import Truth, checked_rates

MIN_EXCEEDANCES = 20


def statistics(estimate: Detection | ArrayLike, truth: Truth) -> np.ndarray:
    """The detector's statistic for each snapshot.

    Parameters
    ----------
    estimate : Detection or array_like, shape (count,)
        A detector's result.
    truth : Truth
        The true atoms and interference.

    Returns
    -------
    ndarray, shape (count,)
        The calibration statistic, that under H0, and one under H1 for each SNR.

    Examples
    --------
    >>> truth = Truth(np.array([[True, True, False]]), np.zeros((1, 8)))
    >>> statistics([2.5], truth)
    array([2.5])
    """
    values = np.asarray(estimate.statistic if isinstance(estimate, Detection) else estimate)
    if values.shape != (len(truth.support),) or np.iscomplexobj(values):
        raise InputError(
            f"A detector must return one real number for each of the {len(truth.support)} snapshots, not "
            f"{values.dtype} of shape {values.shape}."
        )
    return values.astype(float)


def recall(estimate: Detection | ArrayLike, truth: Truth) -> float | None:
    """The share of the true atoms that were picked under H1 in the last snapshot.

    Parameters
    ----------
    estimate : Detection or array_like, shape (count,)
        A detector's result.
    truth : Truth
        The true atoms and interference.

    Returns
    -------
    float or None
        None for a detector that picks no atoms.

    Examples
    --------
    >>> truth = Truth(np.array([[True, True, False]]), np.zeros((1, 8)))
    >>> recall(Detection(np.ones(1), np.array([[True, False, True]])), truth)
    0.5
    """
    if not isinstance(estimate, Detection) or estimate.support is None:
        return None
    return float(estimate.support[-1][truth.support[-1]].mean())


def threshold(values: np.ndarray, pfa: ArrayLike) -> np.ndarray:
    """The ceil((R + 1)(1 - pfa))-th smallest of R calibration statistics.

    A rate needs R pfa >= 20. Those short of it give NaN, and `NotApplicable` is raised if all are.

    Parameters
    ----------
    values : ndarray, shape (R, 2 + SNRs)
        The `statistics` of R realizations.
    pfa : float or sequence of float
        The false-alarm rate.

    Returns
    -------
    ndarray
        With the shape of `pfa`.

    Examples
    --------
    >>> values = np.arange(1.0, 101)[:, None] + [0, 0, 30]  # the target adds 30
    >>> threshold(values, [0.2, 0.5])
    array([81., 51.])
    """
    rates, count = checked_rates(pfa), len(values)
    needed = np.ceil(MIN_EXCEEDANCES / rates - 1e-9)
    if count < needed.min():
        raise NotApplicable(f"a false-alarm rate of {rates.max():g} needs {needed.min():.0f} realizations")
    place = np.ceil((count + 1) * (1 - rates) - 1e-9).astype(int).clip(1, count)
    return np.where(count >= needed, np.sort(values[:, 0])[place - 1], np.nan)


def false_alarm_rate(values: np.ndarray, pfa: ArrayLike) -> np.ndarray:
    """The share of H0 statistics above the threshold, with the shape of `pfa`.

    Parameters
    ----------
    values : ndarray, shape (R, 2 + SNRs)
        The `statistics` of R realizations.
    pfa : float or sequence of float
        The false-alarm rate.

    Returns
    -------
    ndarray
        The rate that each threshold achieves.

    Examples
    --------
    >>> values = np.arange(1.0, 101)[:, None] + [0, 0, 30]  # the target adds 30
    >>> false_alarm_rate(values, [0.2, 0.5])
    array([0.19, 0.49])
    """
    return _share_above(values[:, 1], threshold(values, pfa))


def detection_rate(values: np.ndarray, pfa: ArrayLike) -> np.ndarray:
    """The share of H1 statistics above the threshold, with the shape of `pfa` and then an axis of SNRs.

    Parameters
    ----------
    values : ndarray, shape (R, 2 + SNRs)
        The `statistics` of R realizations.
    pfa : float or sequence of float
        The false-alarm rate.

    Returns
    -------
    ndarray
        The rate that each threshold achieves at each SNR.

    Examples
    --------
    >>> values = np.arange(1.0, 101)[:, None] + [0, 0, 30]  # the target adds 30
    >>> detection_rate(values, 0.2)
    array([0.49])
    """
    return _share_above(values[:, 2:], threshold(values, pfa))


def _share_above(samples: np.ndarray, thresholds: np.ndarray) -> np.ndarray:
    levels = thresholds.reshape(thresholds.shape + (1,) * samples.ndim)
    return np.where(np.isnan(levels), np.nan, samples > levels).mean(axis=thresholds.ndim)

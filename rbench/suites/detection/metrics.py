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
    """The detector's statistic for each snapshot."""
    values = np.asarray(estimate.statistic if isinstance(estimate, Detection) else estimate)
    if values.shape != (len(truth.support),) or np.iscomplexobj(values):
        raise InputError(
            f"A detector must return one real number for each of the {len(truth.support)} snapshots, not "
            f"{values.dtype} of shape {values.shape}."
        )
    return values.astype(float)


def recall(estimate: Detection | ArrayLike, truth: Truth) -> float | None:
    """The share of the true atoms that were picked under H1 in the last snapshot."""
    if not isinstance(estimate, Detection) or estimate.support is None:
        return None
    return float(estimate.support[-1][truth.support[-1]].mean())


def threshold(values: np.ndarray, pfa: ArrayLike) -> np.ndarray:
    """The ceil((R + 1)(1 - pfa))-th smallest of R calibration statistics.

    A rate needs R pfa >= 20. Those short of it give NaN, and `NotApplicable` is raised if all are.
    """
    rates, count = checked_rates(pfa), len(values)
    needed = np.ceil(MIN_EXCEEDANCES / rates - 1e-9)
    if count < needed.min():
        raise NotApplicable(f"a false-alarm rate of {rates.max():g} needs {needed.min():.0f} realizations")
    place = np.ceil((count + 1) * (1 - rates) - 1e-9).astype(int).clip(1, count)
    return np.where(count >= needed, np.sort(values[:, 0])[place - 1], np.nan)


def false_alarm_rate(values: np.ndarray, pfa: ArrayLike) -> np.ndarray:
    """The share of H0 statistics above the threshold, with the shape of `pfa`."""
    return _share_above(values[:, 1], threshold(values, pfa))


def detection_rate(values: np.ndarray, pfa: ArrayLike) -> np.ndarray:
    """The share of H1 statistics above the threshold, with the shape of `pfa` and then an axis of SNRs."""
    return _share_above(values[:, 2:], threshold(values, pfa))


def _share_above(samples: np.ndarray, thresholds: np.ndarray) -> np.ndarray:
    levels = thresholds.reshape(thresholds.shape + (1,) * samples.ndim)
    return np.where(np.isnan(levels), np.nan, samples > levels).mean(axis=thresholds.ndim)

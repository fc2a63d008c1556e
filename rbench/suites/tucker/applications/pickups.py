"""Counts by day, hour and place: compressing one day (Section 2.5.3), and finding unusual days (Section 2.6.2).

For compression the data are one tensor (hour, row, column), and an estimate is as in `tensors`. For anomalies they
are `Days`, and an estimate is `(reliability of each day, threshold)`.
"""

from functools import cache
from typing import Any, NamedTuple

import numpy as np

from rbench.arguments import as_choice, as_count
from rbench.datasets import read_sparse
from rbench.errors import InputError
from rbench.suites.tucker.applications.sharing import read_only
from rbench.suites.tucker.dynamic import DynamicL1Tucker
from rbench.suites.tucker.inputs import Layout, as_shape
from rbench.suites.tucker.tracking import track
from rbench.versions import version

WEEK = ("monday", "tuesday", "wednesday", "thursday", "friday", "saturday", "sunday")
SATURDAY = WEEK.index("saturday")
Scores = tuple[np.ndarray, float]


@version(2)
def compression(
    rng: np.random.Generator,
    path: str,
    key: str | None = None,
    day: int = 1,
    cells: int = 86,
    outliers: int = 0,
    largest_outlier: int = 500,
) -> tuple[np.ndarray, np.ndarray]:
    """Return one day's counts, with and without outliers (Chachlakis 2021, Figures 2.15-2.17).

    Parameters
    ----------
    rng : Generator
        The realization's generator.
    path, key
        As in `rbench.datasets.read_sparse`. The axes are ([day,] hour, row, column).
    day : int
        Counted from 1.
    cells : int
        The map is summed over square blocks, so that its longer side has about this many cells.
    outliers, largest_outlier : int
        In one random hour, `outliers` cells gain a whole number from 1 to `largest_outlier`.

    Returns
    -------
    data, truth : ndarray, (hour, row, column)

    Examples
    --------
    >>> from tempfile import TemporaryDirectory
    >>> with TemporaryDirectory() as folder:
    ...     path = f"{folder}/data.npy"
    ...     np.save(path, np.ones((24, 8, 12)))
    ...     data, truth = compression(np.random.default_rng(0), path, cells=6, outliers=3)
    >>> data.shape, int((data != truth).sum())
    ((24, 4, 6), 3)
    """
    clean = _one_day(path, key, as_count(day, "day"), as_count(cells, "cells"))
    X = clean.copy()
    hour = X[rng.integers(len(X))]
    places = rng.permutation(hour.size)[: as_count(outliers, "outliers", 0, hour.size)]
    hour.flat[places] += rng.integers(
        1, as_count(largest_outlier, "largest_outlier"), len(places), endpoint=True
    )
    return X, clean


def compression_ratio(estimate: Any, truth: np.ndarray) -> float | None:
    """Return the tensor's entries for each number in the core and in the factors of the compressed modes.

    Parameters
    ----------
    estimate : (core, factors) or ndarray
        A plain tensor has no ratio, and gives None.
    truth : ndarray, (hour, row, column)

    Examples
    --------
    >>> compression_ratio((np.ones((4, 1, 1)), [None, np.ones((8, 1)), np.ones((8, 1))]), np.ones((4, 8, 8)))
    12.8
    """
    if isinstance(estimate, np.ndarray):
        return None
    core, factors = estimate
    return truth.size / (
        core.size + sum(U.size for U in factors if U is not None and U.shape[0] != U.shape[1])
    )


def log_counts(estimate: Any, truth: np.ndarray, hours: list[int]) -> np.ndarray | None:
    """Return log10(1 + count) of the clean tensor in some hours, to show.

    Parameters
    ----------
    estimate
        Not used.
    truth : ndarray, (hour, row, column)
    hours : list of int
        Counted from 1. Those beyond the tensor are left out.

    Examples
    --------
    >>> log_counts(None, np.full((24, 1, 1), 99), hours=[8]).ravel()
    array([2.])
    """
    shown = [hour - 1 for hour in hours if hour <= len(truth)]
    return np.log10(1 + truth[shown].clip(0)) if shown else None


class Days(NamedTuple):
    """The data in which to find unusual days.

    Attributes
    ----------
    maps : ndarray, (day, row, column)
    known : ndarray
        The indices of the days that are given as weekdays.

    Examples
    --------
    >>> days = Days(np.ones((14, 4, 4)), known=np.arange(5))
    >>> days.maps[days.known].shape
    (5, 4, 4)
    """

    maps: np.ndarray
    known: np.ndarray


@version(2)
def anomalies(
    rng: np.random.Generator,
    path: str,
    key: str | None = None,
    side: int = 250,
    first_day: str = "tuesday",
    known: int = 5,
) -> tuple[Days, np.ndarray]:
    """Return each day's counts, summed over hours, in the busiest square (Chachlakis 2021, Figure 2.37).

    Parameters
    ----------
    rng : Generator
        Not used: realizations differ by the methods' starting bases.
    path, key
        As in `rbench.datasets.read_sparse`. The axes are (day, [hour,] row, column).
    side : int
        The most cells along a side of the square.
    first_day : str
        The first day's name in English.
    known : int
        How many of the first weekdays are given as such.

    Returns
    -------
    data : Days
    truth : ndarray, (day,)
        Each day's place in the week, with Monday as 0.

    Examples
    --------
    >>> from tempfile import TemporaryDirectory
    >>> with TemporaryDirectory() as folder:
    ...     path = f"{folder}/data.npy"
    ...     np.save(path, np.ones((14, 8, 8)))
    ...     data, week = anomalies(np.random.default_rng(0), path, side=4)
    >>> data.maps.shape, data.known
    ((14, 4, 4), array([0, 1, 2, 3, 6]))
    """
    maps = _daily_maps(path, key, as_count(side, "side"))
    week = (WEEK.index(as_choice(str(first_day).lower(), "first_day", WEEK)) + np.arange(len(maps))) % 7
    weekdays = np.flatnonzero(week < SATURDAY)
    if len(weekdays) <= as_count(known, "known", 2) or SATURDAY not in week:
        raise InputError(
            f"{path} has {len(maps)} days, which must include a Saturday and more than {known} weekdays."
        )
    return Days(maps, weekdays[:known]), week


def dl1tucker(
    data: Days,
    rng: np.random.Generator,
    rank: int = 10,
    memory: int = 5,
    threshold: float | str = "median",
    solver: str = "bit_flip",
) -> Scores:
    """Fit `DynamicL1Tucker` to the known days, and run it over the others. It never resets.

    Parameters
    ----------
    data : Days
    rng : Generator
        Draws the starting bases.
    rank, memory, threshold, solver
        As in `DynamicL1Tucker`.

    Returns
    -------
    reliability : ndarray, (day,)
        NaN for the known days.
    threshold : float

    References
    ----------
    Chachlakis 2021, Section 2.6.2.

    Examples
    --------
    >>> maps = np.array([np.ones((4, 4))] * 6 + [np.eye(4)])
    >>> dl1tucker(Days(maps, np.arange(5)), np.random.default_rng(0), rank=1)[0][5:].round(2)
    array([1.  , 0.25])
    """
    layout = Layout.of(data.maps.shape[1:], rank)
    start = layout.unpack(layout.random(rng))
    tracker = DynamicL1Tucker(
        rank, batch=len(data.known), memory=memory, window=0, threshold=threshold, solver=solver, init=start
    )
    order = np.concatenate([data.known, np.delete(np.arange(len(data.maps)), data.known)])
    scores = np.empty(len(order))
    scores[order] = track(tracker, (data.maps[day] for day in order)).reliability
    return scores, tracker.threshold


def reliability(estimate: Scores, truth: np.ndarray, day: str | None = None) -> np.ndarray:
    """Return each day's reliability.

    Parameters
    ----------
    estimate : (ndarray, float)
        Each day's reliability, with NaN for the known days, and the threshold.
    truth : ndarray, (day,)
        Each day's place in the week, with Monday as 0.
    day : str, optional
        One day of the week. The others are then NaN.

    Examples
    --------
    >>> estimate, week = (np.array([0.9, 0.9, 0.9, 0.9, 0.4, 0.2, 0.1]), 0.5), np.arange(7)
    >>> reliability(estimate, week, "saturday")
    array([nan, nan, nan, nan, nan, 0.2, nan])
    """
    scores = np.asarray(estimate[0], float)
    if scores.shape != truth.shape:
        raise InputError(f"An estimate must be (a reliability for each of {len(truth)} days, a threshold).")
    return (
        scores if day is None else np.where(truth == WEEK.index(as_choice(day, "day", WEEK)), scores, np.nan)
    )


def threshold(estimate: Scores, truth: np.ndarray) -> np.ndarray:
    """Return the threshold on each day, to draw it.

    Parameters
    ----------
    estimate : (ndarray, float)
        Each day's reliability, with NaN for the known days, and the threshold.
    truth : ndarray, (day,)
        Each day's place in the week, with Monday as 0.

    Examples
    --------
    >>> estimate, week = (np.array([0.9, 0.9, 0.9, 0.9, 0.4, 0.2, 0.1]), 0.5), np.arange(7)
    >>> threshold(estimate, week)
    array([0.5, 0.5, 0.5, 0.5, 0.5, 0.5, 0.5])
    """
    return np.full(len(truth), estimate[1])


def flagged(estimate: Scores, truth: np.ndarray) -> np.ndarray:
    """Return, for Monday to Sunday, the share of the scored days that are below the threshold.

    Parameters
    ----------
    estimate : (ndarray, float)
        Each day's reliability, with NaN for the known days, and the threshold.
    truth : ndarray, (day,)
        Each day's place in the week, with Monday as 0.

    Examples
    --------
    >>> estimate, week = (np.array([0.9, 0.9, 0.9, 0.9, 0.4, 0.2, 0.1]), 0.5), np.arange(7)
    >>> flagged(estimate, week)
    array([0., 0., 0., 0., 1., 1., 1.])
    """
    scores = reliability(estimate, truth)
    below, scored = (np.bincount(truth, days, 7) for days in (scores < estimate[1], ~np.isnan(scores)))
    return np.divide(below, scored, out=np.full(7, np.nan), where=scored > 0)


def balanced_accuracy(estimate: Scores, truth: np.ndarray) -> float:
    """Return the mean of the shares of Saturdays flagged and of weekdays passed.

    The thesis puts Sundays in neither class.

    Parameters
    ----------
    estimate : (ndarray, float)
        Each day's reliability, with NaN for the known days, and the threshold.
    truth : ndarray, (day,)
        Each day's place in the week, with Monday as 0.

    Examples
    --------
    >>> estimate, week = (np.array([0.9, 0.9, 0.9, 0.9, 0.4, 0.2, 0.1]), 0.5), np.arange(7)
    >>> float(balanced_accuracy(estimate, week))
    0.9
    """
    shares = flagged(estimate, truth)
    return (shares[SATURDAY] + 1 - np.nanmean(shares[:SATURDAY])) / 2


def auc(estimate: Scores, truth: np.ndarray) -> float:
    """Return the area under the ROC curve: the chance that a Saturday is less reliable than a weekday.

    Ties count half. The threshold plays no part.

    Parameters
    ----------
    estimate : (ndarray, float)
        Each day's reliability, with NaN for the known days, and the threshold.
    truth : ndarray, (day,)
        Each day's place in the week, with Monday as 0.

    Examples
    --------
    >>> estimate, week = (np.array([0.9, 0.9, 0.9, 0.9, 0.4, 0.2, 0.1]), 0.5), np.arange(7)
    >>> auc(estimate, week)
    1.0
    """
    scores = reliability(estimate, truth)
    saturdays, weekdays = (scores[days & ~np.isnan(scores)] for days in (truth == SATURDAY, truth < SATURDAY))
    return float(np.sign(weekdays - saturdays[:, None]).mean() + 1) / 2


def _counts(path: str, key: str | None, three_axes: str) -> Any:
    counts = read_sparse(path, key)
    if counts.ndim not in (3, 4):
        raise InputError(
            f"{path} has shape {counts.shape}, but must be (day, hour, row, column) or {three_axes}."
        )
    return counts


def _summed(path: str, coordinates: list[np.ndarray], values: np.ndarray, shape: list[int]) -> np.ndarray:
    if not values.any():
        raise InputError(f"the chosen part of {path} is all zeros.")
    places = np.ravel_multi_index(coordinates, as_shape(shape))
    return read_only(np.bincount(places, values, np.prod(shape)).reshape(shape))


@cache
def _one_day(path: str, key: str | None, day: int, cells: int) -> np.ndarray:
    counts = _counts(path, key, "(hour, row, column)")
    *days, hours, rows, columns = counts.shape
    as_count(day, "day", most=days[0] if days else 1)
    kept = counts.coords[0] == day - 1 if days else slice(None)
    hour, row, column = (axis[kept] for axis in counts.coords[-3:])
    block = max(round(max(rows, columns) / cells), 1)
    shape = [hours, -(-rows // block), -(-columns // block)]
    return _summed(path, [hour, row // block, column // block], counts.data[kept], shape)


@cache
def _daily_maps(path: str, key: str | None, side: int) -> np.ndarray:
    counts = _counts(path, key, "(day, row, column)")
    day, (row, column) = counts.coords[0], counts.coords[-2:]
    height, width = (min(side, size) for size in counts.shape[-2:])
    total = _summed(path, [row, column], np.abs(counts.data), list(counts.shape[-2:]))
    S = np.pad(
        total.cumsum(axis=0).cumsum(axis=1), (1, 0)
    )  # the sum over any rectangle is four of its entries
    squares = S[height:, width:] - S[:-height, width:] - S[height:, :-width] + S[:-height, :-width]
    top, left = map(int, np.unravel_index(squares.argmax(), squares.shape))
    kept = (top <= row) & (row < top + height) & (left <= column) & (column < left + width)
    inside = [day[kept], row[kept] - top, column[kept] - left]
    return _summed(path, inside, counts.data[kept], [counts.shape[0], height, width])

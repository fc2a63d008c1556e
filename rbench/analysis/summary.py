"""Each method's aggregate at each point, with its standard error and interval."""

from collections.abc import Iterable, Sequence
from typing import Any

import numpy as np
import pandas as pd
import xarray as xr

from rbench.analysis.influence import Linear, linearize
from rbench.analysis.intervals import ALPHA, Estimate, median_interval, rate_interval
from rbench.analysis.sample import Reader, Sample, blocks
from rbench.store.view import MetricInfo

FEW = 5  # realizations
STATISTICS = ("value", "se", "low", "high", "count", "failed", "dominated")
Summary = dict[str, xr.DataArray]  # by statistic; no Dataset, as an axis may be called `count`


def aggregate(
    results: xr.Dataset, metric: str | None = None, *, only: Sequence[str] | None = None
) -> xr.Dataset:
    """Aggregate one metric (by default the primary one) over realizations.

    Returns `value`, its standard error `se`, the 95% interval `low` to `high`, the `count` of values, the
    number of `failed` cells, and whether a few realizations have `dominated` the spread, each over
    (estimator, *grid axes, *the metric's axes). Failed cells are left out, so compare methods that fail
    with `leaderboard` or `compare`.
    """
    reader = Reader(results, only)
    summary = summary_of(reader.sample(metric or reader.metrics[0]), reader.chosen)
    names = {dim: axis_column(dim, STATISTICS) for dim in summary["value"].dims if dim in STATISTICS}
    layout = summary["value"].rename(names)
    return xr.Dataset({name: (layout.dims, array.values) for name, array in summary.items()}, layout.coords)


def summarize(results: xr.Dataset, *, only: Sequence[str] | None = None) -> pd.DataFrame:
    """Return `aggregate` of every metric as one table: estimator, the axes, metric, value, se, ..."""
    reader = Reader(results, only)
    return summary_table({name: summary_of(reader.sample(name), reader.chosen) for name in reader.metrics})


def summary_of(sample: Sample, methods: Sequence[str]) -> Summary:
    ids = sample.ids.sel(estimator=list(methods))
    flat = ids.values.ravel()
    columns = {name: np.empty(len(flat)) for name in ("value", "se", "low", "high")}
    columns |= {"count": np.empty(len(flat), int), "dominated": np.empty(len(flat), bool)}
    for block in blocks(len(flat), sample.length):
        values = sample.table.rows(flat[block])
        linear = linearize(values, sample.metric.aggregate, sample.successes(flat[block]))
        for name, column in describe_rows(values, linear, sample).items():
            columns[name][block] = column
    columns["failed"] = sample.failures(flat)
    return {name: ids.copy(data=columns[name].reshape(ids.shape)) for name in STATISTICS}


@np.errstate(all="ignore")
def describe_rows(
    values: np.ndarray, linear: Linear, sample: Sample, alpha: float = ALPHA
) -> dict[str, np.ndarray]:
    """Return the statistics of rows of a Sample, given their `linearize`."""
    estimate, metric = linear.estimate(), sample.metric
    value, count = estimate.value, estimate.count
    least = np.fmin.reduce(values, -1)
    dominated = np.zeros(value.shape, bool)
    if metric.aggregate == "median":
        low, high = median_interval(np.sort(values, -1), count, alpha)
    elif metric.aggregate == "function":
        low, high = estimate.interval(alpha)
        if alpha >= ALPHA:  # the replicates show the function's range, but do not reach farther tails
            low, high = np.maximum(low, least), np.minimum(high, np.fmax.reduce(values, -1))
        bottom, top = metric.range
        if bottom is not None and top is not None:  # no resample of all successes shows a miss
            unseen = (top - bottom) * _unseen_share(count, alpha)
            low = np.where((estimate.se == 0) & (value == top), top - unseen, low)
            high = np.where((estimate.se == 0) & (value == bottom), bottom + unseen, high)
    else:
        dominated = _dominated(linear, estimate)
        low, high = estimate.interval(alpha)
        if metric.aggregate == "rms":  # squares are so skewed that the interval is taken for 1 / RMS
            ends = (value / np.maximum(2 - end / value, 0.2) for end in (low, high))
            low, high = np.where(estimate.se > 0, tuple(ends), (low, high))
        elif sample.is_rate:
            low, high = np.where(count > 1, rate_interval(value, count, alpha), np.nan)
            dominated[:] = False
        elif (least == 0).any() and (rare := scarce(values)).any():
            high = np.where(rare, np.fmax(high, value + sample.largest * _unseen_share(count, alpha)), high)
    low, high = keep_in_range(value, low, high, metric, least >= 0)
    return {
        "value": value,
        "se": estimate.se,
        "low": low,
        "high": high,
        "count": count,
        "dominated": dominated,
    }


def scarce(values: np.ndarray) -> np.ndarray:
    """Whether a row counts rare events, as a bit error rate does at a high SNR, and has met too few of them."""
    if not (is_zero := values == 0).any():  # most metrics never are
        return np.zeros(values.shape[:-1], bool)
    events = np.count_nonzero(np.abs(values) > 0, -1)
    return (events < FEW) & (np.count_nonzero(is_zero, -1) > 9 * events)


def _unseen_share(count: np.ndarray, alpha: float) -> np.ndarray:
    """How common an outcome can be that `count` realizations have not met."""
    return rate_interval(np.zeros(count.shape), count, alpha)[1]


def keep_in_range(
    value: np.ndarray, low: np.ndarray, high: np.ndarray, metric: MetricInfo, positive: np.ndarray | bool
) -> tuple[np.ndarray, np.ndarray]:
    """Cut intervals at the metric's range. If it names no lower end, that is 0 for values of one sign."""
    bottom, top = metric.range
    floor = np.where(positive, 0, -np.inf) if bottom is None else bottom
    ceiling = np.inf if top is None else top
    return np.minimum(np.maximum(low, floor), value), np.maximum(np.minimum(high, ceiling), value)


def _dominated(linear: Linear, estimate: Estimate) -> np.ndarray:
    """Whether under five realizations, and under a tenth of them, carry the variance."""
    shares = np.square(linear.terms / estimate.se[..., None])
    return 1 / np.vecdot(shares, shares) < np.minimum(FEW, estimate.count / 10)


def axis_column(axis: Any, taken: Iterable[str]) -> str:
    return f"axis_{axis}" if axis in taken else str(axis)


def summary_table(summaries: dict[str, Summary]) -> pd.DataFrame:
    """Stack the metrics' summaries. A method has rows for a metric unless it is plain that none applies."""
    frames = []
    for metric, summary in summaries.items():
        layout = summary["value"]
        columns: dict[str, Any] = {}
        for dim, index in zip(layout.dims, np.indices(layout.shape).reshape(layout.ndim, -1), strict=True):
            labels = layout[dim].values[index]
            columns[axis_column(dim, ("metric", *STATISTICS))] = (
                pd.array(labels) if labels.dtype.kind in "iub" else labels
            )
        columns |= {"metric": metric} | {name: array.values.ravel() for name, array in summary.items()}
        rest = layout.dims[1:]
        applies = (summary["count"] + summary["failed"]).any(rest).broadcast_like(layout)
        frames.append(pd.DataFrame(columns)[applies.values.ravel()])
    table = pd.concat(frames, ignore_index=True)
    last = ["metric", *STATISTICS]
    return table[[column for column in table if column not in last] + last]

"""Each method's aggregate at each point, with its standard error and interval."""

from collections.abc import Iterable, Sequence
from dataclasses import replace
from typing import Any

import numpy as np
import pandas as pd
import xarray as xr
from scipy import special

from rbench.analysis.batches import blocks, dot
from rbench.analysis.influence import InfluenceFunction
from rbench.analysis.intervals import (
    ALPHA,
    Estimate,
    clopper_pearson_interval,
    median_interval,
    wilson_interval,
)
from rbench.analysis.reader import Reader
from rbench.analysis.sample import FEW, Sample
from rbench.store.view import MetricInfo

STATISTICS = ("value", "se", "low", "high", "count", "failed", "share", "warned", "misses", "dominated")
# Squares that have not met their tail understate their skewness, and those are the ones that `precision` stops.
# With this factor, the RMS of log-normal errors keeps 93% coverage at any precision (benchmarks/statistics.py).
UNSEEN_SKEW = 4 / 3
Summary = dict[str, xr.DataArray]  # by statistic; no Dataset, as an axis may be called `count`


def aggregate(
    results: xr.Dataset, metric: str | None = None, *, only: Sequence[str] | None = None
) -> xr.Dataset:
    """Aggregate one metric over the realizations, for each method at each point.

    Every number is made of the method's own results. Where `share` is below 1 some are missing, perhaps the hard
    ones, so compare such methods with `leaderboard` or `compare`.

    Parameters
    ----------
    results
        What `rbench.run` or `rbench.load` returns, or any selection of it.
    metric
        Its name. The default is the primary metric.
    only
        The methods to keep.

    Returns
    -------
    xarray.Dataset
        Over the estimator, the grid's axes and the metric's own. It has the `value`, its standard error `se`, the
        95% interval `low` to `high`, the `count` of values, how many cells `failed`, the `share` of realizations
        that gave a value, how many `warned`, whether the value clearly `misses` a `near` target, and whether a few
        realizations have `dominated` the spread.

    Examples
    --------
    >>> import rbench, tempfile
    >>> study = rbench.Study(lambda rng: (rng.random(), 0), methods={"draw": float}, metrics={"x": lambda x, _: x})
    >>> results = rbench.run(study, out=tempfile.mkdtemp(), cluster="serial", report=False, quiet=True)
    >>> summary = aggregate(results).sel(estimator="draw")
    >>> bool(summary.low < 0.5 < summary.high), int(summary["count"])
    (True, 100)
    """
    reader = Reader(results, only)
    summary = summary_of(reader.sample(metric or reader.metrics[0]), reader.chosen)
    names = {dim: axis_column(dim, STATISTICS) for dim in summary["value"].dims if dim in STATISTICS}
    layout = summary["value"].rename(names)
    return xr.Dataset({name: (layout.dims, array.values) for name, array in summary.items()}, layout.coords)


def summarize(results: xr.Dataset, *, only: Sequence[str] | None = None) -> pd.DataFrame:
    """Return `aggregate` of every metric as one table.

    Parameters
    ----------
    results, only
        As for `aggregate`.

    Returns
    -------
    pandas.DataFrame
        A row for each method, point and metric: `estimator`, the axes, `metric`, and the variables of `aggregate`.

    Examples
    --------
    >>> import rbench, tempfile
    >>> study = rbench.Study(lambda rng, n: (n, 0), methods={"same": float}, metrics={"x": max}, grid={"n": [1, 2]})
    >>> results = rbench.run(study, out=tempfile.mkdtemp(), cluster="serial", report=False, quiet=True)
    >>> summarize(results)[["estimator", "n", "metric", "value"]].values.tolist()
    [['same', 1, 'x', 1.0], ['same', 2, 'x', 2.0]]
    """
    reader = Reader(results, only)
    return summary_table({name: summary_of(reader.sample(name), reader.chosen) for name in reader.metrics})


def summary_of(sample: Sample, methods: Sequence[str]) -> Summary:
    ids = sample.ids.sel(estimator=list(methods))
    flat = ids.values.ravel()
    parts = [
        statistics(sample, flat[block], sample.influence(flat[block]))
        for block in blocks(len(flat), sample.terms)
    ]
    columns = {name: np.concatenate([part[name] for part in parts]) for name in parts[0]}
    columns |= {"failed": sample.tally.failed[flat], "share": sample.share(flat)}
    columns["warned"] = sample.cells.warned.ravel()[flat // sample.width]
    return {name: ids.copy(data=columns[name].reshape(ids.shape)) for name in STATISTICS}


@np.errstate(all="ignore")
def statistics(sample: Sample, ids: np.ndarray, influence: InfluenceFunction) -> dict[str, np.ndarray]:
    """Describe rows of a Sample, given their influence functions."""
    estimate, aggregate = influence.estimate(), sample.metric.aggregate
    value, se, count = estimate.value, estimate.se, estimate.count
    low, high = interval(sample, ids, influence, estimate, ALPHA)
    misses, dominated = np.zeros((2, *ids.shape), bool)
    if sample.metric.better == "near":  # among many values, one in twenty would miss by chance
        least, most = interval(sample, ids, influence, estimate, ALPHA / sample.ids.size)
        target = sample.target(ids)
        misses = ((least > target) | (most < target)) & ~np.isclose(value, target, rtol=1e-12, atol=1e-12)
    if aggregate == "mean" and sample.is_binary:
        se = np.where(count > 1, np.sqrt(value * (1 - value) / count), np.nan)
    elif aggregate not in ("median", "function", "rate"):
        # The effective number of realizations that carry the variance, as in Satterthwaite's approximation.
        shares = np.square(influence.terms / se[..., None])
        dominated = 1 / dot(shares, shares) < np.minimum(FEW, count / 10)
    se = se if influence.normal_se is None else influence.normal_se
    return {
        "value": value,
        "se": se,
        "low": low,
        "high": high,
        "count": count,
        "misses": misses,
        "dominated": dominated,
    }


@np.errstate(all="ignore")
def interval(
    sample: Sample, ids: np.ndarray, influence: InfluenceFunction, estimate: Estimate, alpha: float
) -> tuple[np.ndarray, np.ndarray]:
    """Bound the rows' own aggregates, each kind in the way that suits it."""
    metric, tally = sample.metric, sample.tally
    value, count = estimate.value, estimate.count
    low, high = estimate.interval(alpha)
    match metric.aggregate:
        case "median" if influence.central is not None:
            low, high = median_interval(influence.central, count, alpha)
        case "rms" | "sd" | "empirical_se":  # squares are so skewed that the interval is taken for 1 / value
            if metric.aggregate == "rms" or sample.info.precision:
                low, high = replace(estimate, skew=UNSEEN_SKEW * estimate.skew).interval(alpha)
            ends = (value / np.maximum(2 - end / value, 0.2) for end in (low, high))
            low, high = np.where(estimate.se > 0, tuple(ends), (low, high))
        case "rate":
            share = (tally.least[ids] >= 0) & (tally.most[ids] <= 1)  # and not, say, arrivals in a time
            low, high = np.where(share, _korn_graubard(sample, ids, estimate, alpha), (low, high))
        case "function":
            if alpha >= ALPHA:  # the replicates show the function's range, but do not reach farther tails
                low, high = np.maximum(low, tally.least[ids]), np.minimum(high, tally.most[ids])
            bottom, top = metric.range
            if bottom is not None and top is not None:  # no resample of all successes shows a miss
                unseen = (top - bottom) * _unseen_share(count, alpha)
                low = np.where((estimate.se == 0) & (value == top), top - unseen, low)
                high = np.where((estimate.se == 0) & (value == bottom), bottom + unseen, high)
        case "mean" if sample.is_binary:
            low, high = np.where(count > 1, wilson_interval(value, count, alpha), np.nan)
        case "mean":
            unseen = value + sample.largest * _unseen_share(count, alpha)
            high = np.where(sample.has_few_events(ids) & (tally.least[ids] == 0), np.fmax(high, unseen), high)
    return keep_in_range(value, low, high, metric, sample.nonnegative(ids))


def _korn_graubard(
    sample: Sample, ids: np.ndarray, rate: Estimate, alpha: float
) -> tuple[np.ndarray, np.ndarray]:
    """Clopper and Pearson's interval at the effective number of trials (Korn and Graubard 1998)."""
    trials, effect = sample.tally.weight[ids], sample.design_effects[ids]
    # Their allowance for a variance that is estimated from few realizations.
    allowance = (special.stdtrit(rate.count - 1.0, alpha / 2) / special.ndtri(alpha / 2)) ** 2
    effective = trials / np.fmax(effect * allowance, 1)
    return clopper_pearson_interval(rate.value, np.where(rate.count > 1, effective, np.nan), alpha)


def _unseen_share(count: np.ndarray, alpha: float) -> np.ndarray:
    """How common an outcome can be that `count` realizations have not met."""
    return wilson_interval(np.zeros(count.shape), count, alpha)[1]


def keep_in_range(
    value: np.ndarray, low: np.ndarray, high: np.ndarray, metric: MetricInfo, positive: np.ndarray | bool
) -> tuple[np.ndarray, np.ndarray]:
    """Cut intervals at the metric's range. If it names no lower end, that is 0 for values of one sign."""
    bottom, top = metric.range
    floor = np.where(positive, 0, -np.inf) if bottom is None else bottom
    ceiling = np.inf if top is None else top
    return np.minimum(np.maximum(low, floor), value), np.maximum(np.minimum(high, ceiling), value)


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

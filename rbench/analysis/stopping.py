"""When a method has had enough realizations at a grid point."""

import itertools

import numpy as np
import xarray as xr

from rbench.analysis.reader import Reader
from rbench.analysis.sample import Sample
from rbench.analysis.summary import Summary, summary_of


def checkpoints(cap: int) -> list[int]:
    """Return the counts of realizations at which `precision`, `events` and `floor` decide.

    They start at 100, since fewer skewed errors often miss their tail and look precise.

    Parameters
    ----------
    cap
        The most realizations. It ends the list, and changes none of the counts before it.

    Examples
    --------
    >>> checkpoints(1200)
    [100, 150, 200, 300, 500, 700, 1000, 1200]
    """
    counts = (step * 10**power for power in itertools.count() for step in (100, 150, 200, 300, 500, 700))
    return [*itertools.takewhile(lambda count: count < cap, counts), cap]


def precise_enough(results: xr.Dataset, precision: float) -> xr.DataArray:
    """Return, for each grid point, whether every method's interval of the primary metric is tight enough.

    A method without values at a point does not hold it up. A value of 0 is never precise, as the event
    that it counts may be yet to come; nor is a function whose replicates are not in `results`.

    Parameters
    ----------
    results
        What `rbench.run` or `rbench.load` returns, or any selection of it.
    precision
        How far each end of an interval may be from its value, as a share of that.

    Examples
    --------
    >>> import rbench, tempfile
    >>> study = rbench.Study(lambda rng: (rng.random(), 0), methods={"draw": float}, metrics={"x": max})
    >>> results = rbench.run(study, out=tempfile.mkdtemp(), cluster="serial", report=False, quiet=True)
    >>> bool(precise_enough(results, 0.2)), bool(precise_enough(results, 0.02))
    (True, False)
    """
    reader = Reader(results)
    return has_enough(reader, precision=precision).all("estimator") & reader.cells.ran.any(0)


def has_enough(
    reader: Reader,
    *,
    precision: float | None = None,
    events: int | None = None,
    floor: float | None = None,
    summary: Summary | None = None,
) -> xr.DataArray:
    """Return, over (estimator, *grid axes), whether the primary metric meets any of the rules that are given.

    It must do so at every index of its own axes. A method that has no values at a point has enough there.
    """
    name = reader.metrics[0]
    sample = reader.sample(name)
    summary = summary or summary_of(sample, reader.chosen)
    ids = sample.ids.sel(estimator=reader.chosen)
    done = ids.copy(data=sample.successes(ids.values) == 0) if sample.resampled else summary["count"] == 0
    if precision:
        done = done | _is_precise(precision, sample, ids, summary)
    if floor:
        # An interval without width, before any event has been met, bounds nothing.
        done = done | ((summary["high"] < floor) & (summary["high"] != 0))
    done = done.all(sample.own)
    if events:
        raw = reader.sample(name, raw=True) if sample.resampled else sample
        rows = raw.ids.sel(estimator=reader.chosen)
        done = done | rows.copy(data=raw.tally.events[rows.values] >= events).all(raw.own)
    return done


def _is_precise(precision: float, sample: Sample, ids: xr.DataArray, summary: Summary) -> xr.DataArray:
    value, low, high, se, count = (summary[name].values for name in ("value", "low", "high", "se", "count"))
    size = np.abs(value)
    if sample.metric.better == "near":  # a bias of 0 has no size of its own, and is held against the spread
        target = np.abs(sample.target(ids.values))
        size = np.maximum(size, np.where(target > 0, target, se * np.sqrt(count)))
    with np.errstate(all="ignore"):
        precise = np.maximum(value - low, high - value) <= precision * size
    return ids.copy(data=precise & ((value != 0) | (sample.metric.better == "near")))

"""When a grid point has enough realizations."""

import itertools

import xarray as xr

from rbench.analysis.sample import Reader, Sample
from rbench.analysis.summary import Summary, summary_of


def checkpoints(cap: int) -> list[int]:
    """Return the counts at which `precision` decides: 100, 150, 200, 300, 500, 700, 1000, ..., cap.

    Fewer than 100 skewed errors often miss their tail and look precise.
    """
    counts = (step * 10**power for power in itertools.count() for step in (100, 150, 200, 300, 500, 700))
    return [*itertools.takewhile(lambda count: count < cap, counts), cap]


def precise_enough(results: xr.Dataset, precision: float) -> xr.DataArray:
    """Return, for each grid point, whether all intervals of the primary metric are within `precision` of it.

    A method without values at a point does not hold it up. A value of 0 is never precise, as the event
    that it counts may be yet to come; nor is a function whose replicates are not in `results`.
    """
    reader = Reader(results)
    sample = reader.sample(reader.metrics[0])
    return within(precision, sample, summary_of(sample, reader.chosen)) & reader.status.any((0, -1))


def within(precision: float, sample: Sample, summary: Summary) -> xr.DataArray:
    value = summary["value"]
    allowed = precision * abs(value)
    precise = (value - summary["low"] <= allowed) & (summary["high"] - value <= allowed) & (value != 0)
    if sample.metric.aggregate == "function":
        absent = value.copy(data=sample.successes(sample.ids.sel(estimator=value["estimator"]).values) == 0)
    else:
        absent = summary["count"] == 0
    return (precise | absent).all(["estimator", *sample.own])

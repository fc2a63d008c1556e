"""Results as rows of realizations, the form in which every statistic takes them."""

import itertools
import math
import tempfile
import weakref
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from typing import Any

import numpy as np
import xarray as xr

from rbench.errors import InputError, did_you_mean
from rbench.store.view import FAILURES, MetricInfo, Status, describe

MEMORY_VALUES = 2**24  # a larger table lives in a temporary file
READ_VALUES = 2**22  # read from the store at a time
BLOCK_VALUES = 2**18  # worked on at a time; small enough for the processor's cache
SECONDS = MetricInfo(range=[0.0, None], timing=True)


class Table:
    """A float array that is kept in a temporary file if it is large.

    The store is chunked across realizations, but a median or a paired difference needs all of a row. Copying
    once makes the time linear in the realizations, and mapping the file anew at each access keeps it out of
    this process's memory.
    """

    def __init__(self, shape: tuple[int, ...]) -> None:
        self.shape = shape
        self._memory = np.empty(shape) if math.prod(shape) <= MEMORY_VALUES else None
        if self._memory is None:
            self._file = tempfile.TemporaryFile(prefix="rbench-")  # noqa: SIM115
            self._file.truncate(8 * math.prod(shape))
            weakref.finalize(self, self._file.close)

    def _array(self) -> np.ndarray:
        if self._memory is not None:
            return self._memory
        return np.asarray(np.memmap(self._file, dtype=float, mode="r+", shape=self.shape))

    def __setitem__(self, key: Any, values: np.ndarray) -> None:
        self._array()[key] = values

    def rows(self, ids: np.ndarray) -> np.ndarray:
        """Return a copy of the rows with these flat indices."""
        return self._array().reshape(math.prod(self.shape[:-1]), self.shape[-1])[ids]


def blocks(count: int, values_each: int) -> Iterator[slice]:
    """Split `count` items into slices of a size to work on."""
    step = max(1, BLOCK_VALUES // max(1, values_each))
    return (slice(start, start + step) for start in range(0, count, step))


@dataclass(frozen=True)
class Sample:
    """One metric's values, NaN where there is none.

    For an aggregate that is a function, a row holds the estimate and then its bootstrap replicates.
    """

    metric: MetricInfo
    ids: xr.DataArray  # the row of each (estimator, *grid axes, *own axes)
    own: list[str]
    table: Table
    status: np.ndarray  # (estimators x grid points, realizations)

    @property
    def length(self) -> int:
        return self.table.shape[-1]

    @property
    def rows_per_point(self) -> int:
        return math.prod(self.ids.sizes[dim] for dim in self.own)

    def status_of(self, ids: np.ndarray) -> np.ndarray:
        return self.status[ids // self.rows_per_point]

    def failed(self, ids: np.ndarray) -> np.ndarray:
        return is_failure(self.status_of(ids))

    def successes(self, ids: np.ndarray) -> np.ndarray:
        return self._counts[0][ids // self.rows_per_point]

    def failures(self, ids: np.ndarray) -> np.ndarray:
        return self._counts[1][ids // self.rows_per_point]

    @cached_property
    def is_rate(self) -> bool:
        """Whether the metric counts events. One that is always 0 may be an exact result, unless its range says so."""
        ids, happens = self.ids.values.ravel(), list(self.metric.range) == [0, 1]
        for block in blocks(len(ids), self.length):
            values = self.table.rows(ids[block])
            ones = values == 1
            if not (ones | (values == 0) | np.isnan(values)).all():
                return False
            happens |= bool(ones.any())
        return happens

    @cached_property
    def largest(self) -> float:
        """The largest finite value of any method at any point, or 0."""
        ids = self.ids.values.ravel()
        parts = (self.table.rows(ids[block]) for block in blocks(len(ids), self.length))
        return max(float(values.max(where=np.isfinite(values), initial=0)) for values in parts)

    @cached_property
    def _counts(self) -> tuple[np.ndarray, np.ndarray]:
        return np.count_nonzero(self.status == Status.OK.value, -1), np.count_nonzero(
            is_failure(self.status), -1
        )

    @np.errstate(all="ignore")
    def per_point(self) -> Sample:
        """Average each realization over the metric's own axes (its squares, for an RMS)."""
        if not self.own:
            return self
        points, width = len(self.status), self.rows_per_point
        table = Table((points, self.length))
        power = 2 if self.metric.aggregate == "rms" else 1
        for block in blocks(points, width * self.length):
            first = np.arange(*block.indices(points))[:, None] * width
            total, count = np.zeros((2, len(first), self.length))
            for part in blocks(width, len(first) * self.length):
                values = self.table.rows(first + np.arange(*part.indices(width)))
                present = ~np.isnan(values)
                total += (values**power).sum(1, where=present)
                count += present.sum(1)
            table[block] = (total / count) ** (1 / power)
        return replace(self, ids=_row_ids(self.ids, self.ids.dims[: -len(self.own)]), own=[], table=table)


def is_failure(status: np.ndarray) -> np.ndarray:
    return (status >= min(FAILURES).value) & (status <= max(FAILURES).value)


class Reader:
    """A Dataset of results, with its status read once so that all statistics see the same moment of a run."""

    def __init__(
        self, results: xr.Dataset, only: Sequence[str] | None = None, baseline: str | None = None
    ) -> None:
        self.info = describe(results)
        for dim in ("estimator", "realization"):
            if dim not in results.dims:
                results = results.expand_dims(dim)
        self.axes = [axis for axis in self.info.axes if axis in results.dims]
        self.dims = ["estimator", *self.axes]
        stored = [str(label) for label in results["estimator"].values]
        labels = [label for label in self.info.methods if label in stored]
        only = [only] if isinstance(only, str) else only
        for label in only or []:
            if label not in labels:
                raise InputError(
                    f"only: there is no method {label!r}. The results have {', '.join(labels)}."
                    + did_you_mean(label, labels)
                )
        self.current = [label for label in labels if self.info.methods[label].current]
        self.chosen = [label for label in labels if label in (only or self.current) or label == baseline]
        self.labels = [label for label in labels if label in self.chosen or label in self.current]
        if self.labels != stored:
            results = results.isel(estimator=[stored.index(label) for label in self.labels])
        status = load(results["status"].transpose(*self.dims, "realization"))
        started = np.flatnonzero(status.any(tuple(range(len(self.dims)))))
        self.length = results.sizes["realization"]  # asked for; the status ends with the last that has run
        length = started[-1] + 1 if len(started) else 1
        self.status = status[..., :length]
        self.results = results.isel(realization=slice(length))
        self._recent: dict[tuple[str, bool], Sample] = {}

    @property
    def metrics(self) -> list[str]:
        return [name for name in self.info.metrics if name in self.results]

    def metric(self, name: str) -> MetricInfo:
        if name not in self.metrics and name != "seconds":
            raise InputError(
                f"there is no metric {name!r}. The results have {', '.join(self.metrics)}."
                + did_you_mean(name, self.metrics)
            )
        return self.info.metrics.get(name, SECONDS)

    def sample(self, name: str, *, raw: bool = False) -> Sample:
        """Read a metric: a function's replicates, the magnitudes for an RMS, or with `raw` the stored values."""
        aggregate = self.metric(name).aggregate
        resampled, magnitudes = aggregate == "function" and not raw, aggregate == "rms" and not raw
        if (key := (name, resampled or magnitudes)) not in self._recent:
            self._recent.clear()
            self._recent[key] = self._replicates(name) if resampled else self._values(name, magnitudes)
        return self._recent[key]

    def _values(self, name: str, magnitudes: bool) -> Sample:
        metric = self.metric(name)
        array = self.results[name].transpose(*self.dims, "realization", ...)
        lead = len(self.dims)
        table = Table((*array.shape[:lead], *array.shape[lead + 1 :], array.shape[lead]))
        for slab in _slabs(array, lead + 1):
            values = np.moveaxis(load(array[slab]), lead, -1)
            values = np.abs(values) if magnitudes else values
            if metric.pad == "last":
                values = hold_last(values, range(lead, values.ndim - 1))
            usable = self.status[slab] == Status.OK.value
            if not usable.all():
                values = np.where(np.expand_dims(usable, tuple(range(lead, values.ndim - 1))), values, np.nan)
            table[*slab[:lead], ..., slab[lead]] = values
        if metric.aggregate == "function":
            metric = replace(metric, aggregate="mean")
        return self._sample(metric, array.isel(realization=0, drop=True), table)

    def _replicates(self, name: str) -> Sample:
        if f"{name}_replicates" in self.results:
            array = self.results[f"{name}_replicates"]
        else:
            array = xr.full_like(self.results["status"].isel(realization=[0]), np.nan, dtype=float)
            array = array.rename(realization="replicate")
        array = array.transpose(*self.dims, ..., "replicate")
        table = Table(array.shape)
        for slab in _slabs(array, len(self.dims)):
            table[slab] = load(array[slab])
        return self._sample(self.metric(name), array.isel(replicate=0, drop=True), table)

    def _sample(self, metric: MetricInfo, layout: xr.DataArray, table: Table) -> Sample:
        own = [str(dim) for dim in layout.dims[len(self.dims) :]]
        status = self.status.reshape(-1, self.status.shape[-1])
        return Sample(metric, _row_ids(layout, layout.dims), own, table, status)


def load(array: xr.DataArray) -> np.ndarray:
    """Read in this process, also when a Dask cluster is the default scheduler."""
    return np.asarray(array.variable.compute(scheduler="threads", num_workers=2))


def hold_last(values: np.ndarray, axes: Sequence[int]) -> np.ndarray:
    """Replace the NaN that pad the end of each trace by its last value."""
    for axis in axes:
        traces = np.moveaxis(values, axis, -1)
        steps = np.arange(traces.shape[-1])
        last = np.where(np.isnan(traces), 0, steps).max(-1, keepdims=True, initial=0)
        values = np.moveaxis(np.take_along_axis(traces, np.minimum(steps, last), -1), -1, axis)
    return values


def _row_ids(layout: xr.DataArray, dims: Sequence[Any]) -> xr.DataArray:
    shape = [layout.sizes[dim] for dim in dims]
    coords = {dim: layout[dim].values for dim in dims}
    return xr.DataArray(np.arange(math.prod(shape)).reshape(shape), coords, dims)


def _slabs(array: xr.DataArray, lead: int) -> Iterator[tuple[slice, ...]]:
    """Cover the first `lead` dimensions with slabs of whole chunks."""
    steps = [max(1, *sizes) for sizes in array.chunks[:lead]] if array.chunks else [1] * lead
    for axis in reversed(range(lead)):
        room = READ_VALUES // max(1, math.prod(steps) * math.prod(array.shape[lead:]))
        steps[axis] = max(1, min(array.shape[axis], steps[axis] * max(1, room)))
    starts = (range(0, size, step) for size, step in zip(array.shape, steps, strict=False))
    for corner in itertools.product(*starts):
        yield tuple(slice(start, start + step) for start, step in zip(corner, steps, strict=True))

"""Opens a Dataset of results, or any selection or concatenation of such, for the statistics."""

import json
from collections.abc import Callable, Iterator, Sequence
from dataclasses import replace
from functools import cached_property

import numpy as np
import xarray as xr

from rbench.analysis import batches
from rbench.analysis.batches import Table, blocks
from rbench.analysis.sample import Sample, row_ids
from rbench.analysis.stored import Box, Cells, Stored, all_succeeded, load
from rbench.errors import InputError, did_you_mean
from rbench.store.view import MethodInfo, MetricInfo, Status, describe
from rbench.study.binding import PARTS

SECONDS = MetricInfo(range=[0.0, None], timing=True)


class Reader:
    """A Dataset of results, with the methods to look at.

    Attributes
    ----------
    current, chosen, labels
        The study's present methods; those that `only` asks for; and both together, as `results` has them.
    axes, dims
        The grid's axes, and the same after "estimator".
    """

    def __init__(
        self, results: xr.Dataset, only: Sequence[str] | None = None, baseline: str | None = None
    ) -> None:
        info = describe(results)
        for dim in ("estimator", "realization"):
            if dim not in results.dims:
                results = results.expand_dims(dim)
        cell = [str(dim) for dim in results["status"].dims if dim not in ("estimator", "realization")]
        joined = [dim for dim in cell if dim not in info.axes]  # by xr.concat
        self.axes = [axis for axis in (*info.axes, *joined) if axis in cell]
        self.dims = ["estimator", *self.axes]
        stored = [str(label) for label in results["estimator"].values]
        if twice := [label for label in stored if stored.count(label) > 1]:
            raise InputError(
                f"the results have the method {twice[0]!r} twice. Drop one, or rename it with assign_coords."
            )
        methods = {label: replace(one, axes=[*one.axes, *joined]) for label, one in info.methods.items()}
        for label in stored:
            methods.setdefault(label, MethodInfo(axes=self.axes, current="@" not in label))
        self.info = replace(info, methods=methods, axes=[*info.axes, *joined])
        labels = [label for label in methods if label in stored]
        only = [only] if isinstance(only, str) else only
        for label in only or []:
            if label not in labels:
                raise InputError(
                    f"only: there is no method {label!r}. The results have {', '.join(labels)}."
                    + did_you_mean(label, labels)
                )
        self.current = [label for label in labels if methods[label].current]
        self.chosen = [label for label in labels if label in (only or self.current) or label == baseline]
        self.labels = [label for label in labels if label in self.chosen or label in self.current]
        if self.labels != stored:
            results = results.isel(estimator=[stored.index(label) for label in self.labels])
        self.results = results
        self.length = results.sizes[
            "realization"
        ]  # asked for; `cells.length` ends with the last that has run
        status = self.stored("status")
        # Joining results of different sizes fills the status with NaN.
        status = replace(status, read=lambda box, span, read=status.read: _codes(read(box, span)))  # type: ignore[misc]
        self.cells = Cells(status, self.planned, self.stored("warned") if "warned" in results else None)
        self._recent: dict[tuple[str, bool], Sample] = {}

    def stored(self, name: str) -> Stored:
        return Stored.of(self.results[name], self.dims)

    @cached_property
    def planned(self) -> np.ndarray:
        """How many realizations each method is to have at each grid point."""
        sizes = {dim: self.results.sizes[dim] for dim in self.dims}
        if "planned" not in self.results or not self._is_from_the_start():
            return np.full(tuple(sizes.values()), self.length)
        planned = np.nan_to_num(load(self.results["planned"].variable.set_dims(sizes)))
        return np.where(planned > 0, np.minimum(planned, self.length), self.length).astype(int)

    def _is_from_the_start(self) -> bool:
        """Whether the realizations are the run's own first ones, and not picked or joined."""
        ends = self.results["realization"].variable[[0, -1]].values
        return ends.tolist() == [0, self.length - 1] and self.length <= self.info.realizations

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

    @cached_property
    def timed(self) -> tuple[Cells, str]:
        """The cells whose times can be compared, and the name of their type of CPU if there are several.

        That is the type on which most methods and grid points have run, and of such the one with most cells.
        """
        names = self.results.attrs.get("cpu_types", [])
        if "cpu_type" not in self.results or len(names) < 2:
            return self.cells, ""
        types = self.stored("cpu_type")

        def on(code: int) -> Cells:
            def read(box: Box, span: slice) -> np.ndarray:
                return self.cells.read(box, span) * (types.read(box, span) == code)

            return Cells(replace(types, read=read), self.cells.extent)

        found = [(cells, name) for code, name in enumerate(names) if (cells := on(code)).successes.any()]
        if len(found) < 2:
            return self.cells, ""
        return max(found, key=lambda pair: (np.count_nonzero(pair[0].successes), pair[0].successes.sum()))

    def sample(self, name: str, *, raw: bool = False) -> Sample:
        """Read a metric: a function's replicates, the magnitudes for an RMS, or with `raw` the stored values."""
        aggregate = self.metric(name).aggregate
        resampled, magnitudes = aggregate == "function" and not raw, aggregate == "rms" and not raw
        if (key := (name, resampled or magnitudes)) not in self._recent:
            self._recent.clear()
            self._recent[key] = self._replicates(name) if resampled else self._values(name, magnitudes)
        return self._recent[key]

    def realization(self, name: str, index: int) -> xr.DataArray:
        """Read one realization of a metric or an example, over (estimator, *grid axes, *own axes)."""
        metric = self.info.metrics.get(name, MetricInfo())
        stored, ids = self._usable(name, metric, self.cells, magnitudes=False)
        values = stored.read(tuple(slice(0, size) for size in stored.shape), slice(index, index + 1))[..., 0]
        with np.errstate(all="ignore"):
            return ids.copy(
                data=values[..., 0] / values[..., 1] if metric.aggregate == "rate" else values[..., 0]
            )

    def _usable(
        self, name: str, metric: MetricInfo, cells: Cells, *, magnitudes: bool
    ) -> tuple[Stored, xr.DataArray]:
        """Return a variable as (method, *grid axes, *own axes, parts, realization), and the numbers of its rows."""
        array, lead = self.results[name], len(self.dims)
        own = [str(dim) for dim in array.dims if dim not in (*self.dims, "realization")]
        stored, part = Stored.of(array, self.dims), f"{name}_part"
        if metric.aggregate in PARTS and array.sizes.get(part) != 2:
            raise InputError(
                f"{name} needs both {' and '.join(PARTS[metric.aggregate])}. Do not select along {part}."
            )
        position = lead + own.index(part) if metric.aggregate in PARTS else None
        own = [dim for dim in own if position is None or dim != part]
        # A cell fails with any of its metrics, and the others keep their values.
        last = Status.FAILED if len(self.info.metrics) + len(self.info.examples) > 1 else Status.OK

        def read(box: Box, span: slice) -> np.ndarray:
            values = stored.read(box, span).astype(float, copy=False)
            values = values[..., None, :] if position is None else np.moveaxis(values, position, -2)
            values = np.abs(values) if magnitudes else values
            if metric.pad == "last":
                values = hold_last(values, range(lead, values.ndim - 2))
            if position is not None and not metric.finite:
                values = np.where(np.isnan(values).any(-2, keepdims=True), np.nan, values)
            if not all_succeeded(status := cells.read(box, span)):
                usable = (status >= Status.OK.value) & (status <= last.value)
                values = np.where(np.expand_dims(usable, tuple(range(lead, values.ndim - 1))), values, np.nan)
            return values

        sizes = tuple(array.sizes[dim] for dim in own)
        return replace(stored, own=sizes, read=read), row_ids(array, [*self.dims, *own])

    def _values(self, name: str, magnitudes: bool) -> Sample:
        metric = self.metric(name)
        cells = self.timed[0] if metric.timing else self.cells
        stored, ids = self._usable(name, metric, cells, magnitudes=magnitudes)
        if metric.aggregate == "function":
            metric = replace(metric, aggregate="mean")
        if metric.target_axis and metric.target_axis not in self.axes:  # one of its values is selected
            if metric.target_axis not in self.results.coords:
                raise InputError(
                    f"the target of {name} is {metric.target_axis}. Select it without drop=True."
                )
            metric = replace(metric, target=float(self.results[metric.target_axis]), target_axis=None)
        own = [str(dim) for dim in ids.dims[len(self.dims) :]]
        if cells.length <= batches.SINGLES:
            read, groups = _copied(stored, 1 + (metric.aggregate in PARTS), cells.length)
            return Sample(metric, self.info, ids, own, cells, read, groups, batches.SINGLES)
        groups = [stored.rows(box) for box in stored.boxes(2**62)]
        piece = batches.power_of_two_within(batches.BLOCK_VALUES // 4 // len(groups[0]))
        return Sample(metric, self.info, ids, own, cells, stored.pieces, groups, max(piece, 64))

    def _replicates(self, name: str) -> Sample:
        metric = self.metric(name)
        if f"{name}_replicates" in self.results:
            array = self.results[f"{name}_replicates"]
            self._check_unselected(name, array)
        else:
            array = xr.full_like(self.results["status"].isel(realization=[0]), np.nan, dtype=float)
            array = array.rename(realization="replicate")
        stored = Stored.of(array, self.dims, "replicate")
        own = [str(dim) for dim in array.dims if dim not in (*self.dims, "replicate")]
        read, groups = _copied(stored, 1, array.sizes["replicate"])
        complete = (
            metric.finite and (self.cells.successes == self.cells.ran).all() and len(self.info.metrics) == 1
        )
        source = None if complete else self._values(name, magnitudes=False)
        return Sample(
            metric,
            self.info,
            row_ids(array, [*self.dims, *own]),
            own,
            self.cells,
            read,
            groups,
            2**62,
            source,
        )

    def _check_unselected(self, name: str, replicates: xr.DataArray) -> None:
        """An aggregate function ran on all values when the run ended, and the results do not hold its code."""
        least = dict.fromkeys(self.metric(name).dims, 1) | {"realization": self.info.realizations}
        for dim, size in (json.loads(used) if (used := replicates.attrs.get("sizes")) else least).items():
            if self.results[name].sizes.get(dim, 0) < size:
                raise InputError(
                    f"{name} is aggregated by a function, which cannot follow a selection along {dim}. Aggregate "
                    f"the selection again: results['{name}_replicates'] = analysis.bootstrap_aggregate(...)."
                )


def _codes(status: np.ndarray) -> np.ndarray:
    return status if status.dtype == np.uint8 else np.nan_to_num(status).astype(np.uint8)


def _copied(
    stored: Stored, parts: int, length: int
) -> tuple[Callable[[np.ndarray, int, int], Iterator[np.ndarray]], list[np.ndarray]]:
    """Copy short rows out of their chunks once, as statistics take them in any order. Return a Sample's `read`."""
    size = int(np.prod(stored.shape)) * stored.width
    table = Table((size, parts, length))
    for box in stored.boxes(length):
        rows, step = stored.rows(box), stored.window(box)
        for start in range(0, length, step):
            span = slice(start, min(start + step, length))
            table[rows, :, span] = stored.read(box, span).reshape(len(rows), parts, -1)
    everything = np.arange(size)
    return lambda ids, *_: iter([table[ids]]), [everything[block] for block in blocks(size, length)]


def hold_last(values: np.ndarray, axes: Sequence[int]) -> np.ndarray:
    """Replace the NaN that pad the end of each trace by its last value."""
    for axis in axes:
        traces = np.moveaxis(values, axis, -1)
        steps = np.arange(traces.shape[-1])
        last = np.where(np.isnan(traces), 0, steps).max(-1, keepdims=True, initial=0)
        values = np.moveaxis(np.take_along_axis(traces, np.minimum(steps, last), -1), -1, axis)
    return values

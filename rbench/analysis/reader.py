"""Opens a Dataset of results, or any selection or concatenation of such, for the statistics."""

import json
import math
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace
from functools import cached_property

import numpy as np
import xarray as xr

from rbench.analysis import batches
from rbench.analysis.batches import TemporaryArray, blocks
from rbench.analysis.sample import ReadRows, Sample, row_ids
from rbench.analysis.stored import Box, CellStatus, StoredArray, all_succeeded, load
from rbench.errors import InputError, did_you_mean
from rbench.store.view import MethodInfo, MetricInfo, Status, describe
from rbench.study.binding import PARTS

SECONDS = MetricInfo(range=[0.0, None], timing=True)


@dataclass(frozen=True)
class TimedCells:
    cells: CellStatus
    cpu: str = ""  # its name, if the run used several types


class Reader:
    """A Dataset of results, with the methods to look at.

    Attributes
    ----------
    current, chosen, labels
        The study's present methods; those that `only` asks for; and both together, as `results` has them.
    axes, dims
        The grid's axes, and the same after "estimator".
    length
        The number of realizations that were asked for. `cells.length` ends with the last that has run.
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
        self.length = results.sizes["realization"]
        warned = self.stored("warned") if "warned" in results else None
        self.cells = CellStatus(_as_codes(self.stored("status")), self.planned, warned)
        self._recent: dict[tuple[str, bool], Sample] = {}

    def stored(self, name: str) -> StoredArray:
        return StoredArray.of(self.results[name], self.dims)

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

    def without_copies(self, method: str, counts: np.ndarray) -> np.ndarray:
        """Return a method's part of `counts`, which is over `dims`, with length 1 along the axes that it ignores.

        Along those, its cells are copies of one call.
        """
        takes = self.info.methods[method].axes
        ignored = tuple(position for position, axis in enumerate(self.axes) if axis not in takes)
        return counts[self.labels.index(method)].max(ignored, keepdims=True)

    @property
    def metrics(self) -> list[str]:
        """The names of those that the results hold, the primary one first."""
        return [name for name in self.info.metrics if name in self.results]

    def metric(self, name: str) -> MetricInfo:
        if name not in self.metrics and name != "seconds":
            raise InputError(
                f"there is no metric {name!r}. The results have {', '.join(self.metrics)}."
                + did_you_mean(name, self.metrics)
            )
        return self.info.metrics.get(name, SECONDS)

    @cached_property
    def timed(self) -> TimedCells:
        """The cells whose times can be compared, as they ran on one type of CPU.

        That is the type on which most methods and grid points have run. The number of cells breaks a tie.
        """
        names = self.results.attrs.get("cpu_types", [])
        if "cpu_type" not in self.results or len(names) < 2:
            return TimedCells(self.cells)
        types = self.stored("cpu_type")

        def on(code: int) -> CellStatus:
            def read(box: Box, span: slice) -> np.ndarray:
                return self.cells.read(box, span) * (types.read(box, span) == code)

            return CellStatus(replace(types, read=read), self.cells.extent)

        found = [TimedCells(on(code), name) for code, name in enumerate(names)]
        found = [one for one in found if one.cells.successes.any()]
        if len(found) < 2:
            return TimedCells(self.cells)
        return max(found, key=lambda one: (np.count_nonzero(one.cells.successes), one.cells.successes.sum()))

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
        self, name: str, metric: MetricInfo, cells: CellStatus, *, magnitudes: bool
    ) -> tuple[StoredArray, xr.DataArray]:
        """Return a variable as (method, *grid axes, *own axes, parts, realization), and the numbers of its rows."""
        array, lead = self.results[name], len(self.dims)
        own = [str(dim) for dim in array.dims if dim not in (*self.dims, "realization")]
        stored, part = StoredArray.of(array, self.dims), f"{name}_part"
        if metric.aggregate in PARTS and array.sizes.get(part) != 2:
            raise InputError(
                f"{name} needs both {' and '.join(PARTS[metric.aggregate])}. Do not select along {part}."
            )
        part_axis = None
        if metric.aggregate in PARTS:
            part_axis = lead + own.index(part)
            own.remove(part)
        # A cell fails with any of its metrics, and the others keep their values.
        last = Status.FAILED if len(self.info.metrics) + len(self.info.examples) > 1 else Status.OK

        def read(box: Box, span: slice) -> np.ndarray:
            values = stored.read(box, span).astype(float, copy=False)
            values = values[..., None, :] if part_axis is None else _parts_last(values, part_axis)
            values = np.abs(values) if magnitudes else values
            if metric.pad == "last":
                values = hold_last(values, range(lead, values.ndim - 2))
            if part_axis is not None and not metric.finite:
                values = np.where(np.isnan(values).any(-2, keepdims=True), np.nan, values)
            if not all_succeeded(status := cells.read(box, span)):
                usable = (status >= Status.OK.value) & (status <= last.value)
                values = np.where(np.expand_dims(usable, tuple(range(lead, values.ndim - 1))), values, np.nan)
            return values

        sizes = tuple(array.sizes[dim] for dim in own)
        return replace(stored, own=sizes, read=read), row_ids(array, [*self.dims, *own])

    def _values(self, name: str, magnitudes: bool) -> Sample:
        metric = self.metric(name)
        cells = self.timed.cells if metric.timing else self.cells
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
            read, groups = _copied(stored, 2 if metric.aggregate in PARTS else 1, cells.length)
            return Sample(metric, self.info, ids, own, cells, read, groups, batches.SINGLES)
        groups = [stored.rows(box) for box in stored.boxes(batches.UNLIMITED)]
        piece = batches.power_of_two_within(batches.BLOCK_VALUES // len(groups[0]))
        return Sample(metric, self.info, ids, own, cells, stored.pieces, groups, max(piece, 64))

    def _replicates(self, name: str) -> Sample:
        metric = self.metric(name)
        if f"{name}_replicates" in self.results:
            array = self.results[f"{name}_replicates"]
            self._check_unselected(name, array)
        else:
            array = xr.full_like(self.results["status"].isel(realization=[0]), np.nan, dtype=float)
            array = array.rename(realization="replicate")
        stored = StoredArray.of(array, self.dims, "replicate")
        own = [str(dim) for dim in array.dims if dim not in (*self.dims, "replicate")]
        read, groups = _copied(stored, 1, array.sizes["replicate"])
        complete = (
            metric.finite and (self.cells.successes == self.cells.ran).all() and len(self.info.metrics) == 1
        )
        source = None if complete else self._values(name, magnitudes=False)
        ids = row_ids(array, [*self.dims, *own])
        return Sample(metric, self.info, ids, own, self.cells, read, groups, batches.UNLIMITED, source)

    def _check_unselected(self, name: str, replicates: xr.DataArray) -> None:
        """An aggregate function ran on all values when the run ended, and the results do not hold its code."""
        least = dict.fromkeys(self.metric(name).dims, 1) | {"realization": self.info.realizations}
        used = json.loads(replicates.attrs["sizes"]) if "sizes" in replicates.attrs else least
        for dim, size in used.items():
            if self.results[name].sizes.get(dim, 0) < size:
                raise InputError(
                    f"{name} is aggregated by a function, which cannot follow a selection along {dim}. Aggregate "
                    f"the selection again: results['{name}_replicates'] = analysis.bootstrap_aggregate(...)."
                )


def _as_codes(status: StoredArray) -> StoredArray:
    """Joining results of different sizes fills the status with NaN, which stands for a cell that has not run."""

    def read(box: Box, span: slice) -> np.ndarray:
        codes = status.read(box, span)
        return codes if codes.dtype == np.uint8 else np.nan_to_num(codes).astype(np.uint8)

    return replace(status, read=read)


def _copied(stored: StoredArray, parts: int, length: int) -> tuple[ReadRows, list[np.ndarray]]:
    """Copy short rows out of their chunks once, as statistics take them in any order.

    Returns a Sample's `read` and `groups`.
    """
    count = math.prod(stored.shape) * stored.width
    copy = TemporaryArray((count, parts, length))
    for box in stored.boxes(length):
        rows = stored.rows(box)
        for span, values in stored.windows(box, length):
            copy[rows, :, span] = values.reshape(len(rows), parts, -1)

    def read(ids: np.ndarray, stop: int, size: int) -> Iterator[np.ndarray]:
        yield copy[ids]  # whole, as one piece

    return read, [np.arange(count)[block] for block in blocks(count, length)]


def _parts_last(values: np.ndarray, axis: int) -> np.ndarray:
    """Move the axis of a rate's two parts next to the realizations. Sums are faster along contiguous rows."""
    return np.ascontiguousarray(np.moveaxis(values, axis, -2))


def hold_last(values: np.ndarray, axes: Sequence[int]) -> np.ndarray:
    """Replace the NaN that pad the end of each trace by its last value."""
    for axis in axes:
        traces = np.moveaxis(values, axis, -1)
        steps = np.arange(traces.shape[-1])
        last = np.where(np.isnan(traces), 0, steps).max(-1, keepdims=True, initial=0)
        values = np.moveaxis(np.take_along_axis(traces, np.minimum(steps, last), -1), -1, axis)
    return values

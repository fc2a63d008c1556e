"""Reads a variable of the results in boxes that suit its chunks."""

import itertools
import math
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass, replace
from functools import cached_property

import numpy as np
import xarray as xr

from rbench.analysis import batches
from rbench.store.view import Status, is_failure

READ_VALUES = 2**20  # read from the store at a time

type Box = tuple[slice, ...]  # along the methods and the grid's axes


def load(array: xr.DataArray | xr.Variable) -> np.ndarray:
    """Read in this thread, also when a Dask cluster is the default scheduler."""
    variable = array.variable if isinstance(array, xr.DataArray) else array
    return np.asarray(variable.compute(scheduler="synchronous"))


def _keep_freed_memory() -> None:
    """Keep glibc from handing each window's memory back to the system, as faulting it in again doubles the time.

    Freeing one untouched block of up to 32 MB raises its thresholds (mallopt(3), M_MMAP_THRESHOLD).
    """
    np.empty(31 * 2**20, np.uint8)


@dataclass(frozen=True)
class StoredArray:
    """An array over (method, *grid axes, *own axes, ..., realization). A row is an index of the first three."""

    shape: tuple[int, ...]  # of the methods and the grid's axes
    chunks: tuple[int, ...]  # likewise
    own: tuple[int, ...]  # the sizes of the own axes
    read: Callable[[Box, slice], np.ndarray]  # takes a box and a span of realizations
    chunk_length: int  # along the realizations

    @staticmethod
    def of(array: xr.DataArray, dims: Sequence[str], last: str = "realization") -> StoredArray:
        """`dims` are those of the methods and the grid. `last` is the one that is read in spans."""
        variable = array.variable
        chunks = {dim: max(sizes) for dim, sizes in variable.chunksizes.items()}
        chunks = chunks or array.encoding.get("preferred_chunks", {})
        own = [dim for dim in variable.dims if dim not in (*dims, last)]
        order = variable.get_axis_num([*dims, *own, last])

        def read(box: Box, span: slice) -> np.ndarray:
            return load(variable.isel({**dict(zip(dims, box, strict=True)), last: span})).transpose(order)

        shape = tuple(variable.sizes[dim] for dim in dims)
        steps = tuple(max(1, min(variable.sizes[dim], chunks.get(dim, 1))) for dim in dims)
        own_sizes = tuple(variable.sizes[dim] for dim in own)
        return StoredArray(shape, steps, own_sizes, read, chunks.get(last, 1))

    @property
    def width(self) -> int:
        """The number of rows for each method and grid point."""
        return math.prod(self.own)

    def boxes(self, length: int) -> Iterator[Box]:
        """Cover the array with boxes of whole chunks, several at once if `length` realizations leave room."""
        steps = list(self.chunks)
        for axis in reversed(range(len(steps))):
            room = READ_VALUES // max(1, math.prod(steps) * self.width * length)
            steps[axis] = max(1, min(self.shape[axis], steps[axis] * max(1, room)))
        starts = (range(0, size, step) for size, step in zip(self.shape, steps, strict=True))
        for corner in itertools.product(*starts):
            yield tuple(slice(start, start + step) for start, step in zip(corner, steps, strict=True))

    def rows(self, box: Box) -> np.ndarray:
        """Return the flat index of each row in a box."""
        ranges = (np.arange(*part.indices(size)) for part, size in zip(box, self.shape, strict=True))
        points = np.ravel_multi_index(np.ix_(*ranges), self.shape)
        return (points[..., None] * self.width + np.arange(self.width)).ravel()

    def windows(self, box: Box, stop: int) -> Iterator[tuple[slice, np.ndarray]]:
        """Yield spans that cover the first `stop` realizations, each with the box's values in it.

        Spans end where chunks do, so that none is decoded twice.
        """
        step = max(1, READ_VALUES // len(self.rows(box)))
        if self.chunk_length <= 2 * step:
            step = self.chunk_length * max(1, step // self.chunk_length)
        _keep_freed_memory()
        for start in range(0, stop, step):
            span = slice(start, min(start + step, stop))
            yield span, self.read(box, span)

    def pieces(self, ids: np.ndarray, stop: int, size: int) -> Iterator[np.ndarray]:
        """Yield the rows `ids`, as (*ids.shape, ..., realizations), in the spans of `batches.spans`."""
        index = np.unravel_index(ids, (*self.shape, *self.own))
        box = tuple(slice(int(along.min()), int(along.max()) + 1) for along in index[: len(self.shape)])
        inside = [along - part.start for along, part in zip(index, box, strict=False)]
        is_whole_box = np.array_equal(ids.ravel(), self.rows(box))

        def rows_of(values: np.ndarray) -> np.ndarray:
            if is_whole_box:  # needs no copy
                return values.reshape(*ids.shape, *values.shape[len(index) :])
            return values[*inside, *index[len(box) :]]

        windows = self.windows(box, stop)
        window, values = next(windows)
        for span in batches.spans(stop, size):
            parts = []
            while True:
                if (start := max(span.start, window.start)) < window.stop:
                    parts.append(rows_of(values[..., start - window.start : span.stop - window.start]))
                if span.stop <= window.stop:
                    break
                window, values = next(windows)
            yield parts[0] if len(parts) == 1 else np.concatenate(parts, -1)


class CellStatus:
    """The status of every cell, counted once so that all statistics see the same moment of a run.

    Attributes
    ----------
    counts
        (method, *grid axes, status): how many cells have each status. That of NOT_RUN is left at 0.
    extent
        (method, *grid axes): how many realizations there are up to the last that has run.
    head
        (method, *grid axes, realization): the status of the first `batches.SINGLES` realizations.
    """

    def __init__(self, status: StoredArray, limits: np.ndarray, warned: StoredArray | None = None) -> None:
        """Nothing is read beyond `limits`, a number of realizations for each method and grid point."""
        self.stored, self._warned = status, warned
        self.counts = np.zeros((*status.shape, len(Status)), int)
        self.extent = np.zeros(status.shape, int)
        longest = int(limits.max(initial=1))
        head = np.zeros((*status.shape, min(longest, batches.SINGLES)), np.uint8)
        for box in status.boxes(longest):
            for span, codes in status.windows(box, int(limits[box].max())):
                self._count(box, span.start, codes)
                first = codes[..., : max(0, head.shape[-1] - span.start)]
                head[*box, span.start : span.start + first.shape[-1]] = first
        self.length = int(self.extent.max(initial=1))
        self.head = head[..., : self.length]

    def _count(self, box: Box, start: int, codes: np.ndarray) -> None:
        least, most = int(codes.min()), int(codes.max())
        if least == most != Status.NOT_RUN:
            self.counts[box][..., most] += codes.shape[-1]
            self.extent[box] = start + codes.shape[-1]
            return
        for code in range(max(least, 1), most + 1):
            self.counts[box][..., code] += np.count_nonzero(codes == code, -1)
        ran = codes[..., ::-1] > 0
        np.copyto(self.extent[box], start + codes.shape[-1] - ran.argmax(-1), where=ran.any(-1))

    @property
    def ran(self) -> np.ndarray:
        """How many cells of each method and grid point have a status."""
        return self.counts.sum(-1)

    @property
    def successes(self) -> np.ndarray:
        return self.counts[..., Status.OK]

    @property
    def failures(self) -> np.ndarray:
        return self.counts[..., is_failure(np.arange(len(Status)))].sum(-1)

    @cached_property
    def warned(self) -> np.ndarray:
        """How many cells of each method and grid point raised a warning."""
        if (stored := self._warned) is None:
            return np.zeros(self.extent.shape, int)
        return self.total(replace(stored, read=lambda box, span: stored.read(box, span) > 0)).astype(int)

    def read(self, box: Box, span: slice) -> np.ndarray:
        """Return the status of a box, without going to the store where the counts tell it."""
        if span.stop <= self.head.shape[-1]:
            return self.head[*box, span]
        extent = self.extent[box][..., None]
        if (self.counts[box][..., Status.OK] == self.extent[box]).all() and (extent >= span.stop).all():
            return np.broadcast_to(np.uint8(Status.OK), (*extent.shape[:-1], span.stop - span.start))
        return self.stored.read(box, span) * (np.arange(span.start, span.stop) < extent)

    def pieces(self, points: np.ndarray, stop: int, size: int) -> Iterator[np.ndarray]:
        """Yield the status at flat indices of (method, *grid axes), as `StoredArray.pieces` does."""
        return replace(self.stored, read=self.read).pieces(points, stop, size)

    def total(self, array: StoredArray, *, successes_only: bool = False) -> np.ndarray:
        """Sum a variable with one number for each cell over the realizations that have run."""
        totals = np.zeros(array.shape)
        for box in array.boxes(self.length):
            for span, values in array.windows(box, int(self.extent[box].max())):
                status = self.read(box, span)
                if all_succeeded(status) and np.isfinite(sums := values.sum(-1, dtype=float)).all():
                    totals[box] += sums
                else:
                    used = status == Status.OK.value if successes_only else status > 0
                    totals[box] += values.sum(-1, dtype=float, where=used & ~np.isnan(values))
        return totals


def all_succeeded(status: np.ndarray) -> bool:
    status = status[..., :1] if status.strides[-1] == 0 else status  # a broadcast constant
    return bool(status.min() == status.max() == Status.OK)

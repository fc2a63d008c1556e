"""The arrays that a catalog calls for, and how results get into them."""

import math
from collections.abc import Collection, Iterator
from typing import Any

import numpy as np

from rbench.store.catalog import Catalog
from rbench.store.cells import WARNED, Result, status_of, worst_status
from rbench.store.chunks import CellArray, Chunk, SlotArray, Tiling

RESULTS = "results.zarr"
OUTCOMES = "outcomes.zarr"  # each output's own status in each cell: the record of what is done
_CELLS_PER_WINDOW = 2**21


class Arrays:
    """`files` is a `Folder`, or a dict in which a worker encodes chunks for the driver."""

    def __init__(self, catalog: Catalog, files: Any) -> None:
        self.files, self.generation = files, catalog.generation
        self.tiling = Tiling(catalog.shape, [axis.chunk for axis in catalog.axes.values()])
        self.rows, self.slots, self.cpu_types = catalog.rows[:], catalog.slots[:], catalog.cpu_types[:]
        self.realizations, self.length = catalog.stored_realizations, catalog.realization_chunk
        self._positions = catalog.positions()
        self._alike = [catalog.alike(catalog.methods[row].cell_axes) for row in catalog.rows]

        def array(name: str, dtype: str, chunks: Any = None, own: Any = (), marks: Any = ()) -> CellArray:
            path, chunks = f"{RESULTS}/{name}", chunks or [self.length, *(1 for _ in own)]
            return CellArray(
                files, path, dtype, self.tiling, chunks, own, generation=self.generation, marks=marks
            )

        self.outcomes: list[SlotArray] = []
        self.values: list[CellArray] = []
        lengths = own_lengths(catalog)
        for slot, output in enumerate(catalog.outputs):
            chunks = self.length, catalog.slot_chunk
            self.outcomes.append(
                SlotArray(files, OUTCOMES, "u1", self.tiling, chunks, generation=self.generation)
            )
            self.outcomes[slot].slot = slot
            own = [lengths[output.dim(dim)] for dim in output.coords]
            self.values.append(array(output.variable, "<f8", output.chunks, own, [self.outcomes[slot]]))
        current = [self.outcomes[slot] for slot in self.slots]
        self.status = array("status", "u1", marks=current)
        self.seconds = array("seconds", "<f8", marks=current)
        self.warned = array("warned", "u1") if catalog.warned else None
        self.cpu_type = array("cpu_type", "u1") if len(catalog.cpu_types) > 1 else None

    def __iter__(self) -> Iterator[CellArray]:
        """Those in `results.zarr`."""
        return filter(None, [*self.values, self.seconds, self.cpu_type, self.warned, self.status])

    def windows(self, start: int, stop: int, width: int, length: int = 0) -> Iterator[tuple[int, int]]:
        """Cut realizations, each of `width` numbers, into runs that fit in memory and end where chunks do."""
        length = length or self.length
        step = length * max(_CELLS_PER_WINDOW // (length * max(width, 1)), 1)
        for first in range(start - start % step, stop, step):
            if max(first, start) < min(first + step, stop):
                yield max(first, start), min(first + step, stop)

    def extents(self) -> dict[int, int]:
        """For each row that has any outcome, how many realizations reach to its last."""
        chunks: dict[int, set[Chunk]] = {}
        for chunk, _ in self.outcomes[0].stored().values() if self.outcomes else ():
            chunks.setdefault(chunk[0], set()).add(chunk)
        extents = {}
        for row, stored in chunks.items():
            last = max(index for *_, index in stored)
            loaded = (array.load(chunk) for chunk in stored if chunk[2] == last for array in self.outcomes)
            ends = [len(np.trim_zeros(each.any(axis=0), "b")) for each in loaded if each is not None]
            extents[row] = last * self.length + max(ends, default=0)
        return extents

    def stage(self, result: Result) -> None:
        """Give each series' results to its grid point, and to those along the axes that it ignores."""
        cells, outcomes = result.cells, result.outcomes
        if outcomes is None:
            return
        parts: list[tuple[CellArray, np.ndarray, Any]] = []
        for output, slot in enumerate(self.slots):
            if outcomes[output].any():
                mask = None if outcomes[output].all() else outcomes[output] > 0
                parts.append((self.outcomes[slot], outcomes[output], mask))
                if output in result.values:
                    parts.append((self.values[slot], result.values[output], mask))
        mask = None if (done := outcomes.any(axis=0)).all() else done
        if result.seconds is not None:
            parts.append((self.seconds, result.seconds, mask))
        if self.cpu_type:
            types = np.full(cells.shape, self.cpu_types.index(result.cpu_type), np.uint8)
            for offsets, name in result.other_cpu_types.items():
                types[offsets] = self.cpu_types.index(name)
            parts.append((self.cpu_type, types, mask))
        for method in np.unique(cells.methods).tolist():
            indices = np.full(len(self._positions), -1)
            indices[cells.points[cells.methods == method]] = np.flatnonzero(cells.methods == method)
            series = indices[self._alike[method]]
            positions, series = self._positions[series >= 0], series[series >= 0]
            for array, values, mask in parts:
                array.stage(self.rows[method], positions, cells.start, values, mask, series)

    def save(self) -> None:
        """Write what is staged: values first, and last the outcomes that declare them done."""
        for array in self:
            array.save()
        for chunk in sorted({chunk for array in self.outcomes for chunk in array.staged}):
            changed = [slot for slot, array in enumerate(self.outcomes) if chunk in array.staged]
            outcomes = {slot: self.outcomes[slot].merged(chunk) for slot in {*changed, *self.slots}}
            self.summarize(chunk, [outcomes[slot] for slot in self.slots])
            for slot in changed:
                self.outcomes[slot].put(chunk, outcomes[slot])

    def summarize(self, chunk: Chunk, outcomes: Collection[np.ndarray], *, if_changed: bool = False) -> None:
        """Write `status` and `warned`, which follow from the current outputs' outcomes."""
        stacked = np.array(outcomes)
        summaries = [(self.status, worst_status(status_of(stacked)))]
        if self.warned:
            summaries.append((self.warned, stacked.max(axis=0) // np.uint8(WARNED)))
        for array, summary in summaries:
            if not (if_changed and np.array_equal(array.load(chunk), summary)):  # type: ignore[arg-type]
                array.put(chunk, summary)

    def encode(self, result: Result) -> None:
        """Replace those of a result's arrays that fill whole chunks by the chunks' files.

        The caller knows that nothing else is stored, or on its way, for these realizations of these methods.
        """
        cells = result.cells

        def fits(array: CellArray) -> bool:
            ends_with_chunk = cells.stop % array.length == 0 or cells.stop == self.realizations
            return cells.start % array.length == 0 and ends_with_chunk

        arrays = {output: self.values[self.slots[output]] for output in result.values}
        grown = any(np.greater(result.values[o].shape[2:], array.own).any() for o, array in arrays.items())
        if grown or result.own_labels or result.outcomes is None or not any(map(fits, arrays.values())):
            return
        is_known = result.cpu_type in self.cpu_types and (self.warned or result.outcomes.max() < WARNED)
        if is_known and fits(self.status) and all(map(fits, arrays.values())):
            self.stage(result)
            self.save()
            result.outcomes, result.seconds, result.values = None, None, {}
        else:
            self.cpu_type = None
            self.stage(result)
            for output in [output for output, array in arrays.items() if fits(array)]:
                arrays[output].save()
                del result.values[output]
        # Dask sends arrays as they are, where it would copy bytes into a pickle and out again.
        result.chunks = {name: np.frombuffer(content, np.uint8) for name, content in self.files.items()}
        result.generation = self.generation


def own_lengths(catalog: Catalog) -> dict[str, int]:
    """The length of each of the outputs' own axes."""
    lengths: dict[str, int] = {}
    for output in catalog.outputs:
        for index, (dim, labels) in enumerate(output.coords.items()):
            size = output.shape[index] if output.shape else len(labels) if isinstance(labels, list) else 1
            lengths[output.dim(dim)] = max(size, lengths.get(output.dim(dim), 0))
    return lengths


def bytes_needed(catalog: Catalog, to_do: np.ndarray) -> int:
    """Disk space for `to_do` cells of each method and their copies, if nothing compresses."""
    outputs = [catalog.outputs[slot] for slot in catalog.slots]
    values = 1 + sum(
        math.prod(o.shape or ()) * min((o.count or math.inf) / catalog.realizations, 1) for o in outputs
    )
    copies = [
        math.prod(size for name, size in catalog.sizes.items() if name not in catalog.methods[row].cell_axes)
        for row in catalog.rows
    ]
    return int(8 * values * np.dot(to_do, np.array(copies, float)))

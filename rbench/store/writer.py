"""The one writer of a results folder."""

import copy
import math
import time
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Any

import numpy as np

from rbench.errors import RunError
from rbench.store import records
from rbench.store.catalog import Catalog
from rbench.store.cells import Result, overall_status, stack_padded
from rbench.store.layout import Layout
from rbench.store.view import StudyInfo

_FLUSH_SECONDS = 2.0
_MAX_FLUSH_SECONDS = 60.0
_MAX_BUFFER_BYTES = 2**24


def make_room(catalog: Catalog, result: Result) -> bool:
    """Grow the metrics' own axes to hold `result`. Return whether the catalog changed."""
    outputs = [
        (catalog.outputs[catalog.slots[output]], values) for output, (_, values) in result.values.items()
    ]
    grown = [
        output.fit(values.shape[1:], catalog.points_per_chunk, catalog.realization_chunk)
        for output, values in outputs
    ]
    return any(grown)


def bytes_needed(catalog: Catalog, to_do: np.ndarray) -> int:
    """Disk space for `to_do` cells of each method and their copies, if nothing compresses."""
    total = 0.0
    for row, count in zip(catalog.rows, to_do.tolist(), strict=True):
        ignored = [
            len(axis.labels)
            for name, axis in catalog.axes.items()
            if name not in catalog.methods[row].cell_axes
        ]
        values = 1.0
        for output in (catalog.outputs[slot] for slot in catalog.slots):
            values += math.prod(output.shape or ()) * min(
                (output.count or math.inf) / catalog.realizations, 1
            )
        total += 8 * values * count * math.prod(ignored)
    return int(total)


class Writer:
    """Buffers results, and writes values before the marks that declare them done."""

    def __init__(self, out: Path, catalog: Catalog, previous: Catalog | None, info: StudyInfo) -> None:
        self.out, self.catalog, self._committed, self.info = out, catalog, previous, info
        self._buffer: list[Result] = []
        self._buffered_bytes = 0
        self._next_flush = time.monotonic() + _FLUSH_SECONDS
        self.commit()

    def commit(self) -> None:
        with self.writing():
            self.layout = Layout(self.out, self.catalog)
            self.layout.commit(self.info.to_json(), self._committed)
        self._committed = copy.deepcopy(self.catalog)

    def add(self, result: Result) -> None:
        self._buffer.append(result)
        self._buffered_bytes += result.nbytes

    def flush_is_due(self) -> bool:
        return time.monotonic() >= self._next_flush or self._buffered_bytes > _MAX_BUFFER_BYTES

    def flush(self) -> None:
        start = time.monotonic()
        results, self._buffer, self._buffered_bytes = self._buffer, [], 0
        if results:
            for result in results:
                make_room(self.catalog, result)
            if self.catalog != self._committed:
                self.commit()
            with self.writing():
                records.append_faults(self.out, self.catalog, results)
                self._write(results)
        # Writing may take a fortieth of the time.
        now = time.monotonic()
        self._next_flush = now + min(max(_FLUSH_SECONDS, 40 * (now - start)), _MAX_FLUSH_SECONDS)

    @contextmanager
    def writing(self) -> Iterator[None]:
        try:
            yield
        except OSError as error:
            raise RunError(
                f"cannot write to {self.out}: {error.strerror or error}. What was stored before is intact; "
                "once there is room, the same command carries on."
            ) from error

    def _write(self, results: list[Result]) -> None:
        catalog, layout = self.catalog, self.layout
        cells = np.concatenate([result.cells for result in results])
        for output, slot in enumerate(catalog.slots):
            scored = [(result.cells, *result.values[output]) for result in results if output in result.values]
            if scored:
                values = stack_padded([values for _, _, values in scored])
                self._put(
                    layout.outputs[slot], np.concatenate([table[rows] for table, rows, _ in scored]), values
                )
        self._put(layout.seconds, cells, np.concatenate([result.seconds for result in results]))

        for region, index, rows in self._blocks(layout.outcomes, cells):
            block = layout.outcomes[region]
            view = _cells_first(block, index)
            chosen = tuple(position for position in index if position is not None)
            for output, slot in enumerate(catalog.slots):
                wanted = cells["wanted"][rows, output]
                outcome = cells["outcome"][rows[wanted], output]
                view[(*(position[wanted] for position in chosen), ..., slot)] = _per_cell(outcome, index)
            layout.outcomes[region] = block
            layout.status[region] = overall_status(block[..., catalog.slots])

    def _put(self, array: Any, cells: np.ndarray, values: np.ndarray) -> None:
        own = tuple(map(slice, values.shape[1:]))
        for region, index, rows in self._blocks(array, cells):
            block = array[region]
            chosen = (position for position in index if position is not None)
            _cells_first(block, index)[(*chosen, ..., *own)] = _per_cell(values[rows], index)
            array[region] = block

    def _blocks(
        self, array: Any, cells: np.ndarray
    ) -> Iterator[tuple[tuple[Any, ...], list[Any], np.ndarray]]:
        """Group cells by chunk. Yield its region, their positions in it, and their rows in `cells`.

        Along an axis that a method ignores, the region is the whole axis and the position is None.
        """
        for method, row in enumerate(self.catalog.rows):
            rows = np.flatnonzero(cells["method"] == method)
            positions = self.catalog.positions(cells["point"][rows], self.catalog.methods[row].cell_axes)
            axes = list(
                zip([*positions, cells["realization"][rows]], array.chunks[1:], array.shape[1:], strict=False)
            )
            key = np.zeros(len(rows), np.int64)
            for position, chunk, size in axes:
                if position is not None:
                    key = key * (size // chunk + 1) + position // chunk
            order = np.argsort(key, kind="stable")
            for group in np.split(order, np.flatnonzero(np.diff(key[order])) + 1) if len(rows) else ():
                region: list[Any] = [row]
                for position, chunk, _ in axes:
                    start = 0 if position is None else int(position[group[0]]) // chunk * chunk
                    region.append(slice(None) if position is None else slice(start, start + chunk))
                yield (
                    tuple(region),
                    [None if p is None else p[group] % chunk for p, chunk, _ in axes],
                    rows[group],
                )


def _cells_first(block: np.ndarray, index: list[Any]) -> np.ndarray:
    """A view of `block` with the indexed axes first, then those to copy along, then the metric's own."""
    indexed = [axis for axis, position in enumerate(index) if position is not None]
    return np.moveaxis(block, indexed, range(len(indexed)))


def _per_cell(values: np.ndarray, index: list[Any]) -> np.ndarray:
    return np.expand_dims(values, tuple(range(1, 1 + sum(position is None for position in index))))

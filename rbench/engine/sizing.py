"""Cut the cells to do into batches of about a second each."""

import math
from dataclasses import replace

import numpy as np

from rbench.engine.batches import Batch
from rbench.store.arrays import Arrays
from rbench.store.cells import Cells, Result
from rbench.store.chunks import CellArray

BATCH_SECONDS = 1.0
_MIN_BATCH_SECONDS = 0.05
_MAX_BATCH_SECONDS = 120.0
_RAW_BYTES_PER_SECOND = 2**26  # beyond this, the driver must leave the encoding to the workers
_BATCHES_PER_SECOND = 40  # well within what one driver can take; more cores get longer batches
_MAX_RESULT_BYTES = 2**26
_SERIES_SECONDS = 0.003  # a series' share of a batch, next to which what it costs to begin one is small
_MAX_SHORTEST = 512


class BatchSizer:
    """Learns what a cell costs from the latest results. `block` is 1 if nothing is vectorized."""

    def __init__(self, block: int) -> None:
        self._block, self._cells, self._seconds, self._bytes = block, 0.0, 0.0, 0.0
        self.recalled_bytes = 0.0  # of a stored estimate that travels with its cell

    def observe(self, result: Result) -> None:
        if result.busy_seconds:
            self._cells = 0.8 * self._cells + int(result.counts[0].sum())
            self._seconds = 0.8 * self._seconds + result.busy_seconds
            self._bytes = 0.8 * self._bytes + result.nbytes

    def seconds(self, cells: int) -> float:
        return cells * (self._seconds / self._cells if self._cells else BATCH_SECONDS)

    def batch_seconds(self, cells_left: int, cores: int) -> float:
        """Towards the end batches shrink, so that all cores finish together."""
        longest = max(BATCH_SECONDS, cores / _BATCHES_PER_SECOND)
        if cores * self._bytes > _RAW_BYTES_PER_SECOND * self._seconds:  # long enough to fill whole chunks
            filling = _MAX_RESULT_BYTES / 2 * self._seconds / self._bytes
            longest = max(longest, min(filling, _MAX_BATCH_SECONDS))
        return max(min(longest, self.seconds(cells_left) / (4 * cores)), _MIN_BATCH_SECONDS)

    def cut(self, batch: Batch, seconds: float, arrays: Arrays, most_realizations: int | None) -> list[Batch]:
        """Return the first part of `batch` that takes about `seconds`, and then the rest."""
        cells = batch.cells
        wanted = [
            arrays.values[arrays.slots[output]] for output in np.flatnonzero(cells.wanted.any(axis=(1, 2)))
        ]
        most_cells = max(int(_MAX_RESULT_BYTES // self._cell_bytes(wanted)), 1)
        target_cells = min(max(int(seconds / self.seconds(1)), 1), most_cells)
        length = self._length(cells, target_cells, most_cells)
        length = min(length, most_realizations or length)
        # It ends where chunks do, if those are not much longer, so that a worker can encode them.
        longest = min(2 * length, most_cells // cells.shape[0]) if batch.arrays else 0
        chunk_lengths = (array.length for array in (arrays.status, *wanted))
        units = [unit for unit in chunk_lengths if unit <= longest and unit % self._block == 0]
        stop = self._stop(cells.start, length, max(units, default=self._block))

        first, later = cells.window(cells.start, stop), cells.window(stop, cells.stop)
        parts = [replace(batch, cells=first)]
        if (count := _series_count(first, target_cells, most_cells)) < first.shape[0]:
            halves = first.series(slice(count)), first.series(slice(count, None))
            parts = [replace(batch, cells=half, arrays=None) for half in halves]
        return [part for part in (*parts, replace(batch, cells=later)) if part.cells.shape[1]]

    def _cell_bytes(self, wanted: list[CellArray]) -> float:
        """What travels with a cell: its time, each output's outcome and values, or its estimate."""
        declared = 8 + sum(1 + 8 * math.prod(array.own) for array in wanted)
        return max(declared, self._bytes / (self._cells or 1), self.recalled_bytes)

    def _length(self, cells: Cells, target_cells: int, most_cells: int) -> int:
        """How many realizations a batch should span. For cheap cells, that may leave no room for all series."""
        counts = cells.per_realization()
        if cells.wanted.shape[2] == 1:
            length = target_cells // int(counts[0])
        else:
            length = int(np.searchsorted(counts.cumsum(), target_cells))
        shortest = min(int(_SERIES_SECONDS / self.seconds(1)), _MAX_SHORTEST)
        return max(min(length, most_cells // cells.shape[0]), shortest)

    def _stop(self, start: int, length: int, unit: int) -> int:
        """The multiple of `unit` at which a batch ends. One that begins inside a chunk only finishes that."""
        next_edge = start - start % unit + unit
        if start % unit and unit > self._block:
            return next_edge
        return max((start + length) // unit * unit, next_edge)


def _series_count(cells: Cells, target_cells: int, most_cells: int) -> int:
    """How many of the first series a batch takes. Those that share their data stay together, if they fit."""
    series, realizations = cells.shape
    if len(cells) <= 2 * target_cells and series * realizations <= most_cells:
        return series
    count = max(int(np.searchsorted(cells.mask.sum(axis=1).cumsum(), target_cells)), 1)
    while count < series and cells.draws[count] == cells.draws[count - 1]:
        count += 1
    return min(count, max(most_cells // realizations, 1))

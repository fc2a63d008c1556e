"""Cut the cells to do into batches of about a second each."""

import math
from dataclasses import replace

import numpy as np

from rbench.engine.batches import Batch
from rbench.store.arrays import Arrays
from rbench.store.cells import Result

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
            longest = max(
                longest, min(_MAX_RESULT_BYTES / 2 * self._seconds / self._bytes, _MAX_BATCH_SECONDS)
            )
        return max(min(longest, self.seconds(cells_left) / (4 * cores)), _MIN_BATCH_SECONDS)

    def cut(self, batch: Batch, seconds: float, arrays: Arrays, most_realizations: int | None) -> list[Batch]:
        """Return the first part of `batch` that takes about `seconds`, and then the rest."""
        cells, current = batch.cells, [arrays.values[slot] for slot in arrays.slots]
        wanted = [
            array
            for array, is_wanted in zip(current, cells.wanted.any(axis=(1, 2)), strict=True)
            if is_wanted
        ]
        each = max(
            8 + sum(1 + 8 * math.prod(array.own) for array in wanted),
            self._bytes / (self._cells or 1),
            self.recalled_bytes,
        )
        fitting = max(int(_MAX_RESULT_BYTES // each), 1)
        size = min(max(int(seconds / self.seconds(1)), 1), fitting)
        counts = cells.per_realization()
        length = (
            size // int(counts[0])
            if cells.wanted.shape[2] == 1
            else int(np.searchsorted(counts.cumsum(), size))
        )
        shortest = min(int(_SERIES_SECONDS / self.seconds(1)), _MAX_SHORTEST)
        length = min(max(min(length, fitting // cells.shape[0]), shortest), most_realizations or 2**62)
        # It ends where chunks do, if those are not much longer, so that a worker can encode them.
        lengths = {
            array.length
            for array in (arrays.status, *wanted)
            if array.length % self._block == 0 and batch.arrays
        }
        unit = max(
            (unit for unit in lengths if unit <= 2 * length and unit * cells.shape[0] <= fitting),
            default=self._block,
        )
        is_unaligned = cells.start % unit and unit > self._block
        stop = (
            (cells.start // unit + 1) * unit
            if is_unaligned
            else max((cells.start + length) // unit, cells.start // unit + 1) * unit
        )
        first, later = cells.window(cells.start, stop), cells.window(stop, cells.stop)
        parts = [replace(batch, cells=first)]
        if len(first) > 2 * size or math.prod(first.shape) > fitting:
            count = (
                min(int(np.searchsorted(first.mask.sum(axis=1).cumsum(), size)), fitting // first.shape[1])
                or 1
            )
            others = np.flatnonzero(
                first.draws[count:] != first.draws[count - 1]
            )  # keep a draw's series together
            count = min(
                count + int(others[0]) if len(others) else first.shape[0], max(fitting // first.shape[1], 1)
            )
            if count < first.shape[0]:
                parts = [
                    replace(batch, cells=first.series(part), arrays=None)
                    for part in (slice(count), slice(count, None))
                ]
        return [part for part in (*parts, replace(batch, cells=later)) if part.cells.shape[1]]

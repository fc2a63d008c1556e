"""How realizations are cut into pieces to work on, and summed into batches so that memory stays flat.

The first `SINGLES` realizations are batches of one. After them, each doubling of the count adds `PER_DOUBLING`
batches. The edges are the same for every method and grid point, so batches pair as realizations do, and a
method that stopped early still has many.
"""

import math
import tempfile
import weakref
from collections.abc import Iterator
from typing import Any

import numpy as np

SINGLES = 2**14
PER_DOUBLING = 2**11
BLOCK_VALUES = 2**18  # worked on at a time; small enough for the processor's cache
MEMORY_VALUES = 2**24  # a larger array lives in a temporary file
UNLIMITED = 2**62  # a power of two that no count reaches


def power_of_two_within(number: int) -> int:
    """The largest power of two that is at most `number`, or 1."""
    return 1 << max(0, int(number).bit_length() - 1)


def batch_size(start: int) -> int:
    """The size of the batch that holds realization `start`."""
    return 1 if start < SINGLES else power_of_two_within(start) // PER_DOUBLING


def spans(stop: int, size: int) -> Iterator[slice]:
    """Cut the first `stop` realizations into pieces of whole, equal batches. `size` is a power of two."""
    start = 0
    while start < stop:
        end = start + max(batch_size(start), min(size, max(start, SINGLES)))
        yield slice(start, min(end, stop))
        start = end


def batch_count(length: int) -> int:
    """How many batches `length` realizations make. The last may be short."""
    return sum(
        math.ceil((span.stop - span.start) / batch_size(span.start)) for span in spans(length, UNLIMITED)
    )


def batch_sums(piece: np.ndarray, start: int) -> np.ndarray:
    """Sum a piece, whose last axis begins at realization `start`, by batch."""
    size = batch_size(start)
    if size == 1:
        return piece
    if spare := -piece.shape[-1] % size:
        piece = np.concatenate([piece, np.zeros((*piece.shape[:-1], spare))], -1)
    # `sum` is slow along a short axis.
    return np.einsum("...i->...", piece.reshape(*piece.shape[:-1], -1, size))


def dot(a: np.ndarray, b: np.ndarray) -> np.ndarray:
    """`np.vecdot` without BLAS, whose waiting threads would triple the CPU time of a report."""
    return np.einsum("...i,...i->...", a, b)


def blocks(count: int, values_each: int) -> Iterator[slice]:
    """Split `count` items into slices of a size to work on."""
    step = max(1, BLOCK_VALUES // max(1, values_each))
    return (slice(start, start + step) for start in range(0, count, step))


class TemporaryArray:
    """A float array that is kept in a temporary file if it is large.

    Mapping the file anew at each access keeps it out of this process's memory.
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

    def __getitem__(self, rows: np.ndarray) -> np.ndarray:
        """Return a copy of these rows."""
        return self._array().take(rows, 0)

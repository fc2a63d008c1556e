"""Which of the latest study's cells are done, and which are still to do."""

import itertools
import math
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace
from pathlib import Path

import numpy as np

from rbench.store.arrays import Arrays
from rbench.store.catalog import Catalog
from rbench.store.cells import Cells, status_of, worst_status
from rbench.store.chunks import Folder
from rbench.store.matching import Match
from rbench.store.view import Status, is_failure


@dataclass(frozen=True)
class Tally:
    """A cell that lacks a metric counts as not run. A copy along an axis that its method ignores does not count."""

    counts: np.ndarray  # (method, status)
    to_do: np.ndarray  # (method, point)
    succeeded: np.ndarray  # (method, point): in any realization
    first: np.ndarray  # (method, point): the first realization to do, or -1


class Progress:
    """The cells of `matches` count as done already, although they are yet to be copied."""

    def __init__(
        self,
        out: Path,
        catalog: Catalog,
        *,
        retry: bool = False,
        matches: Sequence[Match] = (),
        is_new: bool = False,
    ) -> None:
        self._catalog, self._retry, self._matches, self._is_new = catalog, retry, matches, is_new
        self._arrays, self._positions = Arrays(catalog, Folder(out)), catalog.positions()
        self._counts = np.array([catalog.outputs[slot].count or math.inf for slot in catalog.slots])
        self.shape = len(catalog.rows), len(self._positions)
        methods = [catalog.methods[row] for row in catalog.rows]
        draws, calls = catalog.alike(catalog.problem.axes), np.array([catalog.alike(m.axes) for m in methods])
        self.alike = np.array([catalog.alike(method.cell_axes) for method in methods])
        method, point = np.nonzero(self.alike == np.arange(self.shape[1]))
        order = np.lexsort((point, calls[method, point], method, draws[point]))
        everything = np.ones((len(catalog.slots), len(order), 1), bool)
        method, point = method[order], point[order]
        self.all = Cells(method, point, draws[point], 0, catalog.realizations, everything)

    def missing(self, start: int, stop: int, allowed: np.ndarray) -> Iterator[tuple[Cells, bool]]:
        """Yield the cells to do, in the order of their realizations. `allowed` is (method, point).

        With each set comes whether nothing at all is stored for those realizations of those methods.
        """
        cells = self.all.series(allowed[self.all.methods, self.all.points]).window(start, stop)
        for part, outcomes in self._parts(cells):
            if outcomes is None:
                yield part, True
            elif len(part := part.where(self._open(outcomes))):
                yield part, False

    def wanted(self, cells: Cells) -> Cells:
        """Those of a few `cells` that are to do."""
        counted = np.arange(cells.start, cells.stop) < self._counts[:, None, None]
        return cells.where(counted & self._open(self._read(cells)))

    def tally(self, allowed: np.ndarray | None = None) -> Tally:
        cells, catalog = self.all, self._catalog
        planned = np.broadcast_to(catalog.planned or catalog.realizations, self.shape)
        planned = planned[cells.methods, cells.points]
        counts = np.zeros((len(Status), len(planned)), np.int64)
        to_do, first = np.zeros(len(planned), np.int64), np.full(len(planned), -1)
        for part, outcomes in self._parts(cells.window(0, int(planned.max()))):
            length = np.clip(planned - part.start, 0, part.shape[1])
            if outcomes is None:
                counts[Status.NOT_RUN] += length
                open_count, offset = length, 0
            elif outcomes.min() == outcomes.max() == Status.OK:
                counts[Status.OK] += length
                continue
            else:
                counted = np.arange(part.shape[1]) < length[:, None]
                status = worst_status(outcomes)
                status[(part.wanted & (outcomes == 0)).any(axis=0)] = Status.NOT_RUN
                for code in range(status.max() + 1):
                    counts[code] += np.count_nonzero((status == code) & counted, axis=1)
                open_cells = (part.wanted & self._open(outcomes)).any(axis=0) & counted
                open_count, offset = np.count_nonzero(open_cells, axis=1), open_cells.argmax(axis=1)
            first = np.where((first < 0) & (open_count > 0), part.start + offset, first)
            to_do += open_count
        counts, to_do, first = self._tabled(counts, 0), self._tabled(to_do, 0), self._tabled(first, -1)
        if allowed is not None:
            to_do[~allowed], first[~allowed] = 0, -1
        return Tally(counts.sum(axis=2).T, to_do, counts[Status.OK] > 0, first)

    def _tabled(self, values: np.ndarray, fill: int) -> np.ndarray:
        """Turn a last axis over the series into two, over the methods and the points."""
        table = np.full((*values.shape[:-1], *self.shape), fill, np.int64)
        table[..., self.all.methods, self.all.points] = values
        return table

    def _open(self, outcomes: np.ndarray) -> np.ndarray:
        return (outcomes == 0) | is_failure(outcomes) if self._retry else outcomes == 0

    def _parts(self, cells: Cells) -> Iterator[tuple[Cells, np.ndarray | None]]:
        """Yield `cells` piece by piece, without the examples past their count, and with their outcomes if any."""
        extents = {} if self._is_new else self._arrays.extents()
        methods = np.unique(cells.methods).tolist()
        ends = [extents.get(self._catalog.rows[method], 0) for method in methods]
        extent = max([0, *ends, *(match.extent for match in self._matches)])
        cuts = {cells.start, cells.stop, extent, *self._counts.tolist()}
        cuts = {int(cut) for cut in cuts if cells.start <= cut <= cells.stop}
        for start, stop in itertools.pairwise(sorted(cuts) if methods else ()):
            part = replace(cells, wanted=cells.wanted & (start < self._counts[:, None, None]))
            if start >= extent:
                yield part.window(start, stop), None
                continue
            for window in self._arrays.windows(start, stop, cells.shape[0]):
                yield part.window(*window), self._read(part.window(*window))

    def _read(self, cells: Cells) -> np.ndarray:
        outcomes = np.zeros((len(self._catalog.slots), *cells.shape), np.uint8)
        for method in np.unique(cells.methods).tolist():
            series = np.flatnonzero(cells.methods == method)
            points, row = cells.points[series], self._catalog.rows[method]
            for output, slot in enumerate(() if self._is_new else self._catalog.slots):
                marks = self._arrays.outcomes[slot]
                outcomes[output, series] = marks.read(row, self._positions[points], cells.start, cells.stop)
            for match in (match for match in self._matches if match.method == method):
                for link in match.links:
                    stored = outcomes[link.output, series]
                    offered = match.offered(link, points, cells.start, cells.stop)
                    outcomes[link.output, series] = np.where(stored, stored, offered)
        return status_of(outcomes)

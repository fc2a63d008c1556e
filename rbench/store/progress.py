"""Which of the latest study's cells are done, and which are still to do."""

import math
from collections.abc import Iterator
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import numpy as np

from rbench.store.catalog import Catalog
from rbench.store.cells import is_failure, new_cells, overall_status
from rbench.store.layout import RESULTS, Layout
from rbench.store.view import Status
from rbench.study.grid import representatives

_CELLS_PER_TABLE = 2**17


@dataclass(frozen=True)
class Tally:
    counts: (
        np.ndarray
    )  # (method, status). A cell that lacks a metric counts as not run; a copy does not count.
    to_do: np.ndarray  # (method, point)
    succeeded: np.ndarray  # (method, point): in any realization
    first: np.ndarray  # a table with the first cell to do of each method at each point


class Progress:
    def __init__(self, out: Path, catalog: Catalog, *, retry: bool = False) -> None:
        self._catalog, self._retry = catalog, retry
        self._outcomes: Any = Layout(out, catalog).outcomes if (out / RESULTS).is_dir() else None
        self._sizes = {name: len(catalog.axes[name].chosen) for name in catalog.axis_order}
        self.points = math.prod(self._sizes.values())
        methods = [catalog.methods[row] for row in catalog.rows]
        self._draws = representatives(self._sizes, catalog.problem_axes)
        calls = np.array([representatives(self._sizes, method.axes) for method in methods])
        own = np.array([representatives(self._sizes, method.cell_axes) for method in methods])
        # The cells of one realization, ordered so that those with the same data, then estimate, are neighbours.
        method, point = np.nonzero(own == np.arange(self.points))
        order = np.lexsort((point, calls[method, point], method, self._draws[point]))
        self._method, self._point = method[order], point[order]
        self.cells = np.bincount(method)  # of each method in one realization
        self.draws = np.unique(self._draws)  # one grid point for each set of data

    def missing(self, start: int, stop: int, allowed: np.ndarray) -> Iterator[np.ndarray]:
        """Yield tables of the cells to do, realization by realization. `allowed` is (method, point)."""
        for realizations, outcomes in self._windows(start, stop):
            wanted = self._wanted(realizations, outcomes)
            wanted &= allowed[self._method, self._point, None]
            offset, cell = np.nonzero(overall_status(wanted.view(np.uint8)))
            if len(cell):
                yield self._table(realizations[offset], cell, wanted[offset, cell])

    def tally(self, allowed: np.ndarray | None = None) -> Tally:
        shape = len(self._catalog.rows), self.points
        allowed = np.ones(shape, bool) if allowed is None else allowed
        planned = np.broadcast_to(self._catalog.planned or self._catalog.realizations, shape)[
            self._method, self._point
        ]
        counts = np.zeros((len(Status), len(self._point)), np.int64)
        to_do = np.zeros(len(self._point), np.int64)
        firsts = [new_cells(0, len(self._catalog.slots))]
        for realizations, outcomes in self._windows(0, self._catalog.realizations):
            counted = realizations[:, None] < planned
            status = overall_status(outcomes)
            lacking = overall_status((self._kept(realizations) & (outcomes == 0)).view(np.uint8)) > 0
            status[lacking] = Status.NOT_RUN
            for code in Status:
                counts[code] += ((status == code.value) & counted).sum(axis=0)
            wanted = self._wanted(realizations, outcomes)
            open_cells = (
                (overall_status(wanted.view(np.uint8)) > 0) & counted & allowed[self._method, self._point]
            )
            cell = np.flatnonzero((to_do == 0) & open_cells.any(axis=0))
            offset = open_cells[:, cell].argmax(axis=0)
            firsts.append(self._table(realizations[offset], cell, wanted[offset, cell]))
            to_do += open_cells.sum(axis=0)
        by_point = np.zeros((len(Status) + 1, *shape), np.int64)
        by_point[:, self._method, self._point] = [*counts, to_do]
        first = np.concatenate(firsts)
        first = first[np.argsort(first["draw"], kind="stable")]
        return Tally(by_point[:-1].sum(axis=2).T, by_point[-1], by_point[Status.OK] > 0, first)

    def _table(self, realization: np.ndarray, cell: np.ndarray, wanted: np.ndarray) -> np.ndarray:
        cells = new_cells(len(cell), wanted.shape[-1])
        cells["realization"], cells["point"], cells["method"] = (
            realization,
            self._point[cell],
            self._method[cell],
        )
        cells["draw"] = realization * self.points + self._draws[cells["point"]]
        cells["wanted"] = wanted
        return cells

    def _kept(self, realizations: np.ndarray) -> np.ndarray:
        counts = [self._catalog.outputs[slot].count or math.inf for slot in self._catalog.slots]
        return realizations[:, None, None] < np.array(counts)

    def _wanted(self, realizations: np.ndarray, outcomes: np.ndarray) -> np.ndarray:
        return self._kept(realizations) & ((outcomes == 0) | (self._retry & is_failure(outcomes)))

    def _windows(self, start: int, stop: int) -> Iterator[tuple[np.ndarray, np.ndarray]]:
        """Yield some realizations and their outcomes, as (realization, cell of a realization, output)."""
        chunk, step = self._catalog.realization_chunk, max(_CELLS_PER_TABLE // len(self._point), 1)
        for chunk_start in range(start - start % chunk, stop, chunk):
            low, high = max(start, chunk_start), min(stop, chunk_start + chunk)
            outcomes = self._read(low, high)
            for offset in range(0, high - low, step):
                yield np.arange(low, high)[offset : offset + step], outcomes[offset : offset + step]

    def _read(self, low: int, high: int) -> np.ndarray:
        catalog = self._catalog
        outcomes = np.zeros((high - low, len(self._point), len(catalog.slots)), np.uint8)
        for method, row in enumerate(catalog.rows if self._outcomes is not None else ()):
            cells = np.flatnonzero(self._method == method)
            # Along an axis that the method ignores, the first stored position speaks for all.
            positions = catalog.positions(self._point[cells], catalog.methods[row].cell_axes)
            extents = [slice(1) if position is None else slice(None) for position in positions]
            block = self._outcomes[(row, *extents, slice(low, high))][..., catalog.slots]
            picked = block[None][(np.zeros(len(cells), int), *(0 if p is None else p for p in positions))]
            outcomes[:, cells] = picked.swapaxes(0, 1)
        return outcomes

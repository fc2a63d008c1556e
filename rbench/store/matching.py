"""Find a study's cells in a store by their keys, wherever they are."""

from collections.abc import Iterator
from dataclasses import dataclass, field
from functools import cached_property
from pathlib import Path

import numpy as np

from rbench.store.arrays import Arrays
from rbench.store.catalog import Catalog, MethodRecord
from rbench.store.cells import relabelled, status_of
from rbench.store.chunks import Folder
from rbench.store.records import Witnesses
from rbench.store.view import Status, is_failure
from rbench.study.grid import Label
from rbench.study.identity import Identities


class Source:
    """A results folder, which is only read."""

    def __init__(self, folder: Path, catalog: Catalog) -> None:
        self.folder, self.catalog, self.arrays = folder, catalog, Arrays(catalog, Folder(folder))
        self._done: dict[tuple[int, int], np.ndarray] = {}

    @cached_property
    def extents(self) -> dict[int, int]:
        return self.arrays.extents()

    @cached_property
    def witnesses(self) -> Witnesses:
        return Witnesses(self.folder)

    def done(self, row: int, slot: int) -> np.ndarray:
        """At each position, how many realizations have an outcome, and how many have one that is no failure."""
        if (row, slot) not in self._done:
            positions = np.arange(np.prod(self.catalog.shape, dtype=int))
            counts = np.zeros((2, len(positions)), int)
            for window in self.arrays.windows(0, self.extents.get(row, 0), len(positions)):
                outcomes = status_of(self.arrays.outcomes[slot].read(row, positions, *window))
                counts += np.count_nonzero(outcomes, axis=1)
                if outcomes.max() > Status.OK:
                    counts[1] -= np.count_nonzero(is_failure(outcomes), axis=1)
            self._done[row, slot] = counts
        return self._done[row, slot]


@dataclass(frozen=True)
class Link:
    output: int
    slot: int
    positions: np.ndarray  # where the source has each of the study's grid points, or -1


@dataclass
class Match:
    """A stored row that holds estimates of one of the study's methods, and the slots that hold their scores."""

    source: Source
    method: int
    row: int
    positions: np.ndarray
    links: list[Link] = field(default_factory=list)
    with_failures: bool = False  # as a rule they get another chance

    @property
    def record(self) -> MethodRecord:
        return self.source.catalog.methods[self.row]

    @property
    def extent(self) -> int:
        return self.source.extents.get(self.row, 0)

    def counts(self, link: Link, *, failures: bool = False) -> np.ndarray:
        """How many realizations it has at each of the study's grid points."""
        done = self.source.done(self.row, link.slot)[0 if failures else 1]
        return np.where(link.positions >= 0, done[link.positions], 0)

    def outcomes(self, link: Link, points: np.ndarray, start: int, stop: int) -> np.ndarray:
        """The stored outcomes at some of the study's grid points."""
        positions, outcomes = link.positions[points], np.zeros((len(points), stop - start), np.uint8)
        marks = self.source.arrays.outcomes[link.slot]
        outcomes[positions >= 0] = marks.read(self.row, positions[positions >= 0], start, stop)
        return outcomes

    def offered(self, link: Link, points: np.ndarray, start: int, stop: int) -> np.ndarray:
        outcomes = self.outcomes(link, points, start, stop)
        return outcomes if self.with_failures else outcomes * ~is_failure(status_of(outcomes))

    def values(
        self, link: Link, points: np.ndarray, start: int, stop: int, labels: dict[str, list[Label]]
    ) -> np.ndarray:
        """The stored values, with any labels that came with them arranged as in `labels`."""
        catalog = self.source.catalog
        record = catalog.outputs[link.slot]
        values = self.source.arrays.values[link.slot].read(self.row, link.positions[points], start, stop)
        for axis, dim in enumerate(record.coords, 2):
            if dim in record.labelled:
                values = relabelled(values, axis, catalog.own_labels[dim], labels.setdefault(dim, []))
        return values


def find_matches(source: Source, identities: Identities) -> Iterator[Match]:
    """A random stream goes by its function's name, so a function that uses one matches only under that name."""
    catalog = source.catalog
    row_keys = [catalog.keys(record) for record in catalog.methods]
    slot_keys = [catalog.keys(record) for record in catalog.outputs]
    scores = [
        (output, function.keys, slot)
        for output, (name, function) in enumerate(identities.outputs.items())
        for slot, record in enumerate(catalog.outputs)
        if (record.name == name or not record.draws_by_name) and np.isin(function.keys, slot_keys[slot]).any()
    ]
    for method, name in enumerate(identities.methods):
        keys = identities.estimate_keys(name)
        for row, record in enumerate(catalog.methods):
            if record.draws_by_name and record.name != name:
                continue
            match = Match(source, method, row, _look_up(keys, row_keys[row], row_keys[row] > 0))
            if match.positions.max() < 0 or not match.extent:
                continue
            for output, output_keys, slot in scores:
                done = source.done(row, slot)[0] * ((row_keys[row] > 0) & (slot_keys[slot] > 0))
                positions = _look_up(keys + output_keys, row_keys[row] + slot_keys[slot], done)
                if positions.max() >= 0:
                    match.links.append(Link(output, slot, positions))
            yield match


def _look_up(wanted: np.ndarray, keys: np.ndarray, worth: np.ndarray) -> np.ndarray:
    """For each wanted key, the position with that key which is worth most, or -1 if none is worth anything."""
    order = np.lexsort((-worth.astype(int), keys))
    found = order[np.minimum(np.searchsorted(keys[order], wanted), len(keys) - 1)]
    return np.where((keys[found] == wanted) & (worth[found] > 0), found, -1)

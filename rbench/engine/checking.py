"""Compute a few stored cells again, as no analysis of code sees all that results depend on."""

import math
from collections import Counter
from collections.abc import Iterable
from dataclasses import dataclass, field
from typing import Any

import numpy as np

from rbench import system
from rbench.engine.batches import Batch, Series
from rbench.engine.conditions import environment
from rbench.engine.preparation import Prepared
from rbench.engine.witnesses import OPAQUE, differing
from rbench.store.cells import Cells, Result, Witness, padded, status_of
from rbench.store.matching import Match, Source
from rbench.store.view import Status, is_failure
from rbench.study.grid import Label, representatives

type Cell = tuple[int, int, int]  # a method, a grid point and a realization
type Difference = tuple[str, Any]  # "data" or "estimate" and a part of it, or "value" and the index of a link

WITNESSED = 64  # the first realizations, of which each has a witness at one grid point
_MAX_POINTS = 32
_SECONDS, _THOROUGH_SECONDS = 0.7, 3.0
# Relative differences that count as round-off, on the same CPU type and libraries and on others.
_SAME, _BLOCKS, _ELSEWHERE = 1e-13, 1e-9, 1e-6


def spread(count: int) -> list[int]:
    """Up to 32 of `count` points: the first, the last, and then ever finer between them."""
    fractions = [0, 1, *(int(f"{step:05b}"[::-1], 2) / _MAX_POINTS for step in range(1, _MAX_POINTS))]
    chosen = [round(fraction * (count - 1)) for fraction in fractions] if count else []
    return list(dict.fromkeys([*chosen, *range(min(count, _MAX_POINTS))]))[:_MAX_POINTS]


def witnessed_cells(alike: np.ndarray, realizations: int) -> dict[Series, list[int]]:
    """`alike` is (method, point): the point whose series stands for it."""
    points, cells = spread(alike.shape[1]), dict[Series, list[int]]()
    for index in range(WITNESSED):
        for method, point in enumerate(alike[:, points[index % len(points)]].tolist()):
            cells.setdefault((method, point), []).append(index % realizations)
    return cells


@dataclass
class Observation:
    """One cell, as it is stored or as it comes out now. Outcomes and values are by link or by output."""

    data: Witness | None = None
    estimate: Witness | None = None
    outcomes: dict[int, int] = field(default_factory=dict)
    values: dict[int, np.ndarray] = field(default_factory=dict)


@dataclass(frozen=True)
class Finding:
    """What differs from the stored cells, and would do so again."""

    data: bool = False
    estimates: bool = False
    links: frozenset[int] = frozenset()
    unrepeatable: bool = False  # something comes out differently each time


class Checker:
    def __init__(self, prepared: Prepared) -> None:
        self._prepared, bound = prepared, prepared.bound
        self._draws = representatives(bound.grid.sizes, bound.problem.axes)
        self._counts = np.array([output.count or math.inf for output in bound.outputs.values()])
        self._timings = {index for index, metric in enumerate(bound.metrics.values()) if metric.timing}
        self._seen: dict[tuple[Cell, int], Observation] = {}  # by cell and attempt
        self._labels: dict[str, list[Label]] = {}
        self._seconds, self._careful = 0.0, False
        self.results: list[Result] = []

    def check(self, matches: list[Match], *, thorough: bool = False) -> list[Finding]:
        """One cell of each match is computed whatever it costs, and more for about a second."""
        budget = self._seconds + (_THOROUGH_SECONDS if thorough else _SECONDS)
        samples = [
            self._sample(match, (budget - self._seconds) / len(matches), thorough) for match in matches
        ]
        self._observe([cell for sample in samples for cell in sample[:1]])
        for part in (slice(1, 8), slice(8, None)):
            self._observe([cell for sample in samples for cell in sample[part]], budget - self._seconds)
        stored = [
            self._stored(match, [cell for cell in sample if (cell, 0) in self._seen])
            for match, sample in zip(matches, samples, strict=True)
        ]
        found = [
            {cell: self._differences(match, old, self._now(match, cell, 0)) for cell, old in cells.items()}
            for match, cells in zip(matches, stored, strict=True)
        ]
        # Before anything is blamed, the cells that differ must agree with themselves, at last in a new process.
        volatile: list[set[Difference]] = [set() for _ in matches]
        for attempt in (1, 2, 3, -1):
            suspects = [
                [cell for cell, differences in each.items() if differences - unsure][:8]
                for each, unsure in zip(found, volatile, strict=True)
            ]
            if attempt < 0 or self._seconds < budget + _SECONDS:
                self._observe([cell for cells in suspects for cell in cells], attempt=attempt)
                for match, cells, unsure in zip(matches, suspects, volatile, strict=True):
                    for cell in cells:
                        unsure |= self._differences(
                            match, self._now(match, cell, 0), self._now(match, cell, attempt)
                        )
        return [_finding(*parts) for parts in zip(stored, found, volatile, strict=True)]

    def data_differ(self, source: Source) -> bool:
        """Check the data alone, unless a check of cells has done so."""
        problem, keys = source.catalog.problem, self._prepared.identities.problem.keys
        if any(
            seen.data and cell[2] in source.witnesses.of(problem, keys[cell[1]])
            for (cell, _), seen in self._seen.items()
        ):
            return False
        points = np.flatnonzero(np.isin(keys, source.witnesses.keys(problem)))
        stored = {
            (-1, point, realization): old
            for point in points[spread(len(points))[:3]].tolist()
            for realization, old in list(source.witnesses.of(problem, keys[point]).items())[:2]
        }
        self._observe(list(stored)[:1])
        self._observe(stored, _SECONDS)
        for cell, old in stored.items():
            if (new := self._seen.get((cell, 0), Observation()).data) and (
                paths := differing(old, new, _ELSEWHERE)
            ):
                for attempt in (1, -1):
                    self._observe([cell], attempt=attempt)
                    paths -= differing(new, self._seen[cell, attempt].data or {}, _ELSEWHERE)
                return bool(paths)
        return False

    def _sample(self, match: Match, seconds: float, thorough: bool) -> list[Cell]:
        """Cells that are spread over the grid. Those with a witness come first."""
        keys = self._prepared.identities.estimate_keys(list(self._prepared.bound.methods)[match.method])
        linked = np.flatnonzero(match.positions >= 0)
        linked = linked[np.sort(np.unique(keys[linked], return_index=True)[1])]
        witnessed = linked[np.isin(keys[linked], match.source.witnesses.keys(match.record))]
        points = np.array(
            [*dict.fromkeys([*witnessed[spread(len(witnessed))], *linked[spread(len(linked))]])], int
        )
        outcomes = status_of(
            np.array([match.outcomes(link, points, 0, WITNESSED) for link in match.links], np.uint8)
        )
        outcomes = outcomes.reshape(-1, len(points), WITNESSED)
        self._careful |= bool((outcomes > Status.FAILED).any() or not match.links)
        usable = (outcomes > 0).any(axis=0) & ~is_failure(outcomes).any(axis=0)
        times = match.source.arrays.seconds.read(match.row, match.positions[points], 0, WITNESSED)
        queues = []
        for index, point in enumerate(points.tolist()):
            first = [
                r
                for r in match.source.witnesses.of(match.record, keys[point])
                if not is_failure(outcomes[:, index, r]).any()
            ]
            queues.append(
                [*dict.fromkeys([*first, *np.roll(np.flatnonzero(usable[index]), -index).tolist()])]
            )
        ordered = [
            (i, queue[turn])
            for turn in range(WITNESSED)
            for i, queue in enumerate(queues)
            if turn < len(queue)
        ]
        size = (
            4 * WITNESSED
            if thorough
            else max(min(len(linked) * match.extent // 10, WITNESSED), len(points), 6)
        )
        sample: list[Cell] = []
        for index, realization in ordered[:size]:
            if (seconds := seconds - np.nan_to_num(times[index, realization])) < 0 and sample:
                break
            sample.append((match.method, int(points[index]), realization))
        return sample

    def _observe(self, cells: Iterable[Cell], seconds: float = math.inf, *, attempt: int = 0) -> None:
        """The method -1 stands for the data alone. A negative attempt is made in a new process."""
        if not (cells := [cell for cell in cells if (cell, attempt) not in self._seen]):
            return
        witnessed: dict[Series, list[int]] = {}
        for method, point, realization in sorted(set(cells), key=lambda cell: (self._draws[cell[1]], cell)):
            witnessed.setdefault((max(method, 0), point), []).append(realization)
        methods, points = np.array(list(witnessed)).T
        mask = np.array([np.isin(np.arange(WITNESSED), realizations) for realizations in witnessed.values()])
        wanted = mask & (np.arange(WITNESSED) < self._counts[:, None, None])
        batch = Batch(
            Cells(methods, points, self._draws[points], 0, WITNESSED, wanted),
            seconds,
            witnessed=witnessed,
            data_only=cells[0][0] < 0,
            careful=self._careful,
            alone=attempt < 0,
        )
        for result in self._prepared.compute(batch):
            self.results.append(result)
            self._seconds += result.busy_seconds
            for cell, seen in observations(result, self._labels):
                self._seen[(-1 if batch.data_only else cell[0], *cell[1:]), attempt] = seen

    def _stored(self, match: Match, cells: list[Cell]) -> dict[Cell, Observation]:
        identities, source = self._prepared.identities, match.source
        keys = identities.estimate_keys(list(identities.methods)[match.method])
        stored = {
            (method, point, realization): Observation(
                source.witnesses.of(source.catalog.problem, identities.problem.keys[point]).get(realization),
                source.witnesses.of(match.record, keys[point]).get(realization),
            )
            for method, point, realization in cells
        }
        for index, link in enumerate(match.links):
            if linked := [cell for cell in cells if link.positions[cell[1]] >= 0]:
                points, series = np.unique([cell[1] for cell in linked], return_inverse=True)
                stop = min(
                    max(cell[2] for cell in linked) + 1, source.catalog.outputs[link.slot].count or WITNESSED
                )
                outcomes = status_of(match.outcomes(link, points, 0, WITNESSED))
                values = match.values(link, points, 0, stop, self._labels)
                for cell, each in zip(linked, series, strict=True):
                    if cell[2] < stop and outcomes[each, cell[2]]:
                        stored[cell].outcomes[index] = int(outcomes[each, cell[2]])
                        stored[cell].values[index] = values[each, cell[2]]
        return stored

    def _now(self, match: Match, cell: Cell, attempt: int) -> Observation:
        seen, outputs = self._seen.get((cell, attempt), Observation()), [link.output for link in match.links]
        outcomes, values = (
            {
                index: found[output]
                for index, output in enumerate(outputs)
                if output in found.keys() - self._timings
            }
            for found in (seen.outcomes, seen.values)
        )
        return Observation(seen.data, seen.estimate, outcomes, values)  # type: ignore[arg-type]

    def _differences(self, match: Match, old: Observation, new: Observation) -> set[Difference]:
        is_same = match.record.environments == [environment(self._prepared, system.cpu_type())]
        return differences(
            old, new, _ELSEWHERE if not is_same else _BLOCKS if self._prepared.bound.vectorized else _SAME
        )


def observations(
    result: Result, labels: dict[str, list[Label]], count: int | None = None
) -> Iterable[tuple[Cell, Observation]]:
    """The cells of the first `count` realizations. Labels that came with its values are arranged as in `labels`."""
    assert result.outcomes is not None
    result.arrange(labels)
    cells, outcomes = result.cells, status_of(result.outcomes)
    for series, offset in np.argwhere(outcomes[:, :, :count].any(axis=0)).tolist():
        marks = {
            output: outcome for output, outcome in enumerate(outcomes[:, series, offset].tolist()) if outcome
        }
        values = {
            output: result.values[output][series, offset] for output in marks if marks[output] == Status.OK
        }
        cell = int(cells.methods[series]), int(cells.points[series]), cells.start + offset
        data, estimate = (
            found.get((series, offset)) for found in (result.data_witnesses, result.estimate_witnesses)
        )
        yield cell, Observation(data, estimate, marks, values)


def differences(old: Observation, new: Observation, tolerance: float = _SAME) -> set[Difference]:
    """A failed draw, a timeout and a crash tell nothing."""
    if new.data is None or {Status.TIMED_OUT, Status.CRASHED} & {
        *old.outcomes.values(),
        *new.outcomes.values(),
    }:
        return set()
    found: set[Difference] = {("data", path) for path in differing(old.data or new.data, new.data, tolerance)}
    if old.estimate is not None:
        found |= {("estimate", path) for path in differing(old.estimate, new.estimate or {}, tolerance)}
    entries = (new.estimate or {}).values()
    tolerance **= 0.5 if any("single" in text for text, _ in entries) else 1
    scale = max((numbers[0] for _, numbers in entries if numbers and math.isfinite(numbers[0])), default=0)
    for index in old.outcomes.keys() & new.outcomes.keys():
        if old.outcomes[index] != new.outcomes[index]:
            found.add(("value", index))
        elif old.outcomes[index] == Status.OK:
            before, after = old.values[index], new.values[index]
            before, after = padded(np.asarray(before), after.shape), padded(np.asarray(after), before.shape)
            size = max(scale, np.abs(before[np.isfinite(before)]).max(initial=0))
            if not np.allclose(before, after, tolerance, 1e-3 * tolerance * size, equal_nan=True):
                found.add(("value", index))
    return found


def _finding(
    stored: dict[Cell, Observation], found: dict[Cell, set[Difference]], volatile: set[Difference]
) -> Finding:
    counts = Counter(difference for differences in found.values() for difference in differences - volatile)
    kinds, is_random = {kind for kind, _ in counts}, any(kind != "value" for kind, _ in volatile)
    # A random estimate can change a value that seldom changes, such as a test's decision.
    links = {
        index
        for (kind, index), count in counts.items()
        if kind == "value" and (not is_random or count == len(found) > 3)
    }
    # Where the estimate cannot be seen to be the same, the method takes the blame for a value.
    is_unseen = any(
        OPAQUE in (stored[cell].estimate or [OPAQUE])
        for cell, differences in found.items()
        if any(("value", index) in differences for index in links)
    )
    estimates = "estimate" in kinds or is_unseen
    return Finding("data" in kinds, estimates, frozenset(() if estimates else links), bool(volatile))

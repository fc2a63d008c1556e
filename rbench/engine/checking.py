"""Compute a few stored cells again, as no analysis of code sees all that results depend on."""

import itertools
from collections import Counter
from dataclasses import dataclass

import numpy as np

from rbench import system
from rbench.engine.conditions import environment
from rbench.engine.observing import (
    DATA_ONLY,
    WITNESSED,
    Attempt,
    Cell,
    Difference,
    Observation,
    Observer,
    differences,
    spread,
)
from rbench.engine.preparation import Prepared
from rbench.engine.witnesses import OPAQUE, differing
from rbench.store.cells import status_of
from rbench.store.matching import Match, Source
from rbench.store.view import Status, is_failure

_SECONDS, _THOROUGH_SECONDS = 0.7, 3.0
_FEWEST_CELLS, _MOST_REPEATED_CELLS = 6, 8
# The relative differences that count as round-off:
ROUND_OFF = 1e-13  # on the same type of CPU with the same libraries
_IN_BLOCKS = 1e-9  # where a block may have been filled up with other realizations
_ELSEWHERE = 1e-6


@dataclass(frozen=True)
class Finding:
    """What differs from the stored cells, and would do so again."""

    data: bool = False
    estimates: bool = False
    links: frozenset[int] = frozenset()
    unrepeatable: bool = False  # something comes out differently each time


class Checker:
    def __init__(self, prepared: Prepared) -> None:
        self._prepared, self.observer = prepared, Observer(prepared)

    def check(self, matches: list[Match], *, thorough: bool = False) -> list[Finding]:
        """One cell of each match is computed whatever it costs, and more for about a second."""
        observer, seconds = self.observer, _THOROUGH_SECONDS if thorough else _SECONDS
        end = observer.seconds + seconds
        share = seconds / len(matches)
        samples = [_Sample(self._prepared, observer, match, share, thorough) for match in matches]
        observer.observe(cell for sample in samples for cell in sample.cells[:1])
        for part in (slice(1, 8), slice(8, None)):
            cells = (cell for sample in samples for cell in sample.cells[part])
            observer.observe(cells, seconds=end - observer.seconds)
        for sample in samples:
            sample.compare()
        # Before anything is blamed, the cells that differ must agree with themselves.
        for attempt in list(Attempt)[1:]:
            if attempt is Attempt.NEW_PROCESS or observer.seconds < end + _SECONDS:
                observer.observe((cell for sample in samples for cell in sample.suspects()), attempt)
                for sample in samples:
                    sample.note_volatile(attempt)
        return [sample.finding() for sample in samples]

    def data_differ(self, source: Source) -> bool:
        """Check the data alone, unless a check of cells has done so."""
        observer, witnesses, problem = self.observer, source.witnesses, source.catalog.problem
        keys = self._prepared.identities.problem.keys
        for ((_, point, realization), _), seen in observer.seen.items():
            if seen.data and realization in witnesses.of(problem, keys[point]):
                return False
        points = np.flatnonzero(np.isin(keys, witnesses.keys(problem)))
        stored = {
            (DATA_ONLY, point, realization): old
            for point in points[spread(len(points))[:3]].tolist()
            for realization, old in itertools.islice(witnesses.of(problem, keys[point]).items(), 2)
        }
        observer.observe(itertools.islice(stored, 1))
        observer.observe(stored, seconds=_SECONDS)
        for cell, old in stored.items():
            new = observer.get(cell).data or old
            if paths := differing(old, new, _ELSEWHERE):
                for attempt in (Attempt.SECOND, Attempt.NEW_PROCESS):
                    observer.observe([cell], attempt)
                    paths -= differing(new, observer.get(cell, attempt).data or {}, _ELSEWHERE)
                return bool(paths)
        return False


class _Sample:
    """Some cells of one match. Here, a value goes by the index of its link, not by that of its output."""

    def __init__(
        self, prepared: Prepared, observer: Observer, match: Match, seconds: float, thorough: bool
    ) -> None:
        self._observer, self._match = observer, match
        bound, identities = prepared.bound, prepared.identities
        self._keys = identities.estimate_keys(list(bound.methods)[match.method])
        self._data_keys = identities.problem.keys
        self._timings = {index for index, metric in enumerate(bound.metrics.values()) if metric.timing}
        is_here = match.record.environments == [environment(prepared, system.cpu_type())]
        self._tolerance = _ELSEWHERE if not is_here else _IN_BLOCKS if bound.vectorized else ROUND_OFF
        self._stored: dict[Cell, Observation] = {}
        self._found: dict[Cell, set[Difference]] = {}
        self._volatile: set[Difference] = set()
        self.cells = self._choose(seconds, thorough)

    def compare(self) -> None:
        self._read([cell for cell in self.cells if (cell, Attempt.FIRST) in self._observer.seen])
        for cell, old in self._stored.items():
            self._found[cell] = differences(old, self._now(cell, Attempt.FIRST), self._tolerance)

    def suspects(self) -> list[Cell]:
        return [cell for cell, found in self._found.items() if found - self._volatile][:_MOST_REPEATED_CELLS]

    def note_volatile(self, attempt: Attempt) -> None:
        for cell in self.suspects():
            first, again = self._now(cell, Attempt.FIRST), self._now(cell, attempt)
            self._volatile |= differences(first, again, self._tolerance)

    def finding(self) -> Finding:
        counts = Counter(each for found in self._found.values() for each in found - self._volatile)
        kinds = {kind for kind, _ in counts}
        # A random estimate can change a value that seldom changes, such as a test's decision.
        is_random = any(kind != "value" for kind, _ in self._volatile)
        needed = max(len(self._found), 4) if is_random else 1
        values = {each for each, count in counts.items() if each[0] == "value" and count >= needed}
        # Where the estimate cannot be seen to be the same, the method takes the blame for a value.
        witnesses = [self._stored[cell].estimate for cell, found in self._found.items() if found & values]
        estimates = "estimate" in kinds or any(witness is None or OPAQUE in witness for witness in witnesses)
        links = frozenset(index for _, index in values if not estimates) | self._unlabelled()
        return Finding("data" in kinds, estimates, links, bool(self._volatile))

    def _unlabelled(self) -> set[int]:
        """The links whose values were stored by position, as format 1 did, and now come with labels."""
        outputs = self._match.source.catalog.outputs
        return {
            index
            for index, link in enumerate(self._match.links)
            if link.output in self._observer.labelled
            and outputs[link.slot].shape
            and not outputs[link.slot].labelled
        }

    def _choose(self, seconds: float, thorough: bool) -> list[Cell]:
        """Go round the grid points, taking those cells first that have a witness."""
        match, keys, witnesses = self._match, self._keys, self._match.source.witnesses
        linked = np.flatnonzero(match.positions >= 0)
        linked = linked[np.sort(np.unique(keys[linked], return_index=True)[1])]
        witnessed = linked[np.isin(keys[linked], witnesses.keys(match.record))]
        in_order = [*witnessed[spread(len(witnessed))], *linked[spread(len(linked))]]
        points = np.array(list(dict.fromkeys(in_order)))
        outcomes = np.array([match.outcomes(link, points, 0, WITNESSED) for link in match.links], np.uint8)
        outcomes = status_of(outcomes).reshape(-1, len(points), WITNESSED)
        self._observer.careful |= bool((outcomes > Status.FAILED).any() or not match.links)
        is_done, has_failed = outcomes.any(axis=0), is_failure(outcomes).any(axis=0)
        queues = []
        for index, point in enumerate(points.tolist()):
            others = np.roll(np.flatnonzero(is_done[index]), -index).tolist()
            realizations = dict.fromkeys([*witnesses.of(match.record, keys[point]), *others])
            queues.append([(index, each) for each in realizations if not has_failed[index, each]])
        size = max(min(len(linked) * match.extent // 10, WITNESSED), len(points), _FEWEST_CELLS)
        in_turn = filter(None, itertools.chain.from_iterable(itertools.zip_longest(*queues)))
        times = match.source.arrays.seconds.read(match.row, match.positions[points], 0, WITNESSED)
        cells: list[Cell] = []
        for index, realization in itertools.islice(in_turn, 4 * WITNESSED if thorough else size):
            seconds -= np.nan_to_num(times[index, realization])
            if seconds < 0 and cells:
                break
            cells.append((match.method, int(points[index]), realization))
        return cells

    def _read(self, cells: list[Cell]) -> None:
        match, witnesses, catalog = self._match, self._match.source.witnesses, self._match.source.catalog
        for method, point, realization in cells:
            self._stored[method, point, realization] = Observation(
                witnesses.of(catalog.problem, self._data_keys[point]).get(realization),
                witnesses.of(match.record, self._keys[point]).get(realization),
            )
        for index, link in enumerate(match.links):
            count = catalog.outputs[link.slot].count or WITNESSED
            if linked := [cell for cell in cells if link.positions[cell[1]] >= 0 and cell[2] < count]:
                points, series = np.unique([point for _, point, _ in linked], return_inverse=True)
                stop = max(realization for _, _, realization in linked) + 1
                outcomes = status_of(match.outcomes(link, points, 0, stop))
                values = match.values(link, points, 0, stop, self._observer.labels)
                for cell, each in zip(linked, series, strict=True):
                    if outcome := int(outcomes[each, cell[2]]):
                        self._stored[cell].outcomes[index] = outcome
                        self._stored[cell].values[index] = values[each, cell[2]]

    def _now(self, cell: Cell, attempt: Attempt) -> Observation:
        seen = self._observer.get(cell, attempt)
        by_link, unlabelled = Observation(seen.data, seen.estimate), self._unlabelled()
        for index, link in enumerate(self._match.links):
            if link.output in seen.outcomes and link.output not in self._timings and index not in unlabelled:
                by_link.outcomes[index] = seen.outcomes[link.output]
                if link.output in seen.values:
                    by_link.values[index] = seen.values[link.output]
        return by_link

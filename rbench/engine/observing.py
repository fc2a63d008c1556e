"""Compute single cells with their witnesses, and tell how two observations of a cell differ."""

import math
from collections.abc import Iterable, Iterator
from dataclasses import dataclass, field
from enum import Enum, auto
from typing import Any

import numpy as np

from rbench.engine.batches import Batch, Series
from rbench.engine.preparation import Prepared
from rbench.engine.witnesses import differing
from rbench.store.cells import Cells, Result, Witness, padded, status_of
from rbench.store.view import Status
from rbench.study.grid import Label, representatives

type Cell = tuple[int, int, int]  # a method, a grid point and a realization
type Difference = tuple[str, Any]  # "data" or "estimate" and a part of it, or "value" and an output's index

DATA_ONLY = -1  # in place of a method
WITNESSED = 64  # the first realizations, of which each has a witness at one grid point
MAX_POINTS = 32


class Attempt(Enum):
    FIRST = auto()
    SECOND = auto()
    THIRD = auto()
    FOURTH = auto()
    NEW_PROCESS = auto()


@dataclass
class Observation:
    """One cell, as it is stored or as it comes out now."""

    data: Witness | None = None
    estimate: Witness | None = None
    outcomes: dict[int, int] = field(default_factory=dict)  # by output
    values: dict[int, np.ndarray] = field(default_factory=dict)


class Observer:
    """Computes cells among the first realizations, and remembers them."""

    def __init__(self, prepared: Prepared) -> None:
        self._prepared, bound = prepared, prepared.bound
        self._draws = representatives(bound.grid.sizes, bound.problem.axes)
        self._counts = np.array([output.count or math.inf for output in bound.outputs.values()])
        self.seen: dict[tuple[Cell, Attempt], Observation] = {}
        self.labels: dict[str, list[Label]] = {}  # of the values that bring their own
        self.labelled: set[int] = set()  # the outputs that do
        self.results: list[Result] = []
        self.seconds = 0.0
        self.careful = False  # other cells of a block may crash or hang

    def observe(
        self, cells: Iterable[Cell], attempt: Attempt = Attempt.FIRST, seconds: float = math.inf
    ) -> None:
        if not (new := {cell for cell in cells if (cell, attempt) not in self.seen}):
            return
        data_only = min(new)[0] == DATA_ONLY
        witnessed: dict[Series, list[int]] = {}
        for method, point, realization in sorted(new, key=lambda cell: (self._draws[cell[1]], cell)):
            witnessed.setdefault((0 if data_only else method, point), []).append(realization)
        methods, points = np.array(list(witnessed)).T
        realizations = np.arange(WITNESSED)
        mask = np.array([np.isin(realizations, some) for some in witnessed.values()])
        wanted = mask & (realizations < self._counts[:, None, None])
        batch = Batch(
            Cells(methods, points, self._draws[points], 0, WITNESSED, wanted),
            seconds,
            witnessed=witnessed,
            data_only=data_only,
            careful=self.careful,
            alone=attempt is Attempt.NEW_PROCESS,
        )
        for result in self._prepared.compute(batch):
            self.results.append(result)
            self.labelled |= {output for output, _, _ in result.labelled}
            self.seconds += result.busy_seconds
            for (method, point, realization), seen in observations(result, self.labels):
                self.seen[(DATA_ONLY if data_only else method, point, realization), attempt] = seen

    def get(self, cell: Cell, attempt: Attempt = Attempt.FIRST) -> Observation:
        return self.seen.get((cell, attempt), Observation())


def spread(count: int) -> list[int]:
    """Up to 32 of `count` points: the first, the last, and then ever finer between them."""
    fractions = [0, 1, *(int(f"{step:05b}"[::-1], 2) / MAX_POINTS for step in range(1, MAX_POINTS))]
    chosen = [round(fraction * (count - 1)) for fraction in fractions] if count else []
    return list(dict.fromkeys([*chosen, *range(min(count, MAX_POINTS))]))[:MAX_POINTS]


def witnessed_cells(alike: np.ndarray, realizations: int) -> dict[Series, list[int]]:
    """The cells whose witnesses a run stores. `alike` is (method, point): the point whose series stands for it."""
    points, cells = spread(alike.shape[1]), dict[Series, list[int]]()
    for index in range(WITNESSED):
        for method, point in enumerate(alike[:, points[index % len(points)]].tolist()):
            cells.setdefault((method, point), []).append(index % realizations)
    return cells


def observations(
    result: Result, labels: dict[str, list[Label]], count: int | None = None
) -> Iterator[tuple[Cell, Observation]]:
    """The cells of the first `count` realizations. Labels that came with its values are arranged as in `labels`."""
    assert result.outcomes is not None
    result.arrange(labels)
    cells, outcomes = result.cells, status_of(result.outcomes)
    for series, offset in np.argwhere(outcomes[:, :, :count].any(axis=0)).tolist():
        seen = Observation(
            result.data_witnesses.get((series, offset)), result.estimate_witnesses.get((series, offset))
        )
        for output in np.flatnonzero(outcomes[:, series, offset]).tolist():
            seen.outcomes[output] = int(outcomes[output, series, offset])
            if seen.outcomes[output] == Status.OK:
                seen.values[output] = result.values[output][series, offset]
        yield (int(cells.methods[series]), int(cells.points[series]), cells.start + offset), seen


def differences(old: Observation, new: Observation, tolerance: float) -> set[Difference]:
    """What differs by more than the relative `tolerance`. A failed draw, a timeout and a crash tell nothing."""
    outcomes = {*old.outcomes.values(), *new.outcomes.values()}
    if new.data is None or outcomes & {Status.TIMED_OUT, Status.CRASHED}:
        return set()
    found: set[Difference] = {("data", path) for path in differing(old.data or new.data, new.data, tolerance)}
    if old.estimate is not None:
        found |= {("estimate", path) for path in differing(old.estimate, new.estimate or {}, tolerance)}
    # An error is a difference, so its round-off goes by the size and precision of the estimate.
    entries = (new.estimate or {}).values()
    tolerance **= 0.5 if any("single" in text for text, _ in entries) else 1
    scale = max((numbers[0] for _, numbers in entries if numbers and math.isfinite(numbers[0])), default=0)
    for output in old.outcomes.keys() & new.outcomes.keys():
        if old.outcomes[output] != new.outcomes[output] or (
            output in new.values and not _are_close(old.values[output], new.values[output], tolerance, scale)
        ):
            found.add(("value", output))
    return found


def _are_close(old: np.ndarray, new: np.ndarray, tolerance: float, scale: float) -> bool:
    old, new = padded(np.asarray(old), new.shape), padded(np.asarray(new), old.shape)
    size = max(scale, np.abs(old[np.isfinite(old)]).max(initial=0))
    return np.allclose(old, new, tolerance, 1e-3 * tolerance * size, equal_nan=True)

"""The unit of work that a worker gets."""

import math
from dataclasses import dataclass, field, replace

import numpy as np

from rbench.store.arrays import Arrays
from rbench.store.cells import Cells, Estimate, Result, status_of, worst_status
from rbench.store.view import Status, is_failure

type Series = tuple[int, int]  # a method and a grid point


@dataclass(frozen=True)
class Batch:
    cells: Cells
    budget_seconds: float = math.inf  # after this, what is left is handed back
    timeout: float | None = None
    seeded: frozenset[tuple[str, str]] = frozenset()  # a function, and a global generator that it uses
    witnessed: dict[Series, list[int]] = field(
        default_factory=dict
    )  # the realizations to return witnesses of
    estimates: dict[Series, dict[int, Estimate]] = field(
        default_factory=dict
    )  # the stored ones, by realization
    keep_estimates: bool | None = False  # None keeps those that are worth their space
    arrays: Arrays | None = None  # to encode the results for, if nothing else goes into their chunks
    trial: bool = False  # test that vectorized functions are what they claim to be
    memory_limit: float = math.inf  # for one call on a block
    data_only: bool = False
    careful: bool = False  # a block has crashed or hung, so its realizations are tried one by one first
    alone: bool = False  # it has crashed in a process that had run other cells, and now gets a new one

    def part(self, mask: np.ndarray, **changes: bool) -> list[Batch]:
        """The batch of the cells in `mask`, if there are any."""
        cells = self.cells.where(mask)
        return [replace(self, cells=cells, arrays=None, **{"alone": False, **changes})] if len(cells) else []  # type: ignore[arg-type]


def count_cells(result: Result) -> None:
    """Set `result.counts`. A cell is done once none of its outputs is wanted any more."""
    outcomes, (series, realizations) = result.outcomes, result.cells.shape
    assert outcomes is not None
    if outcomes.min(initial=Status.OK) == outcomes.max(initial=Status.OK) == Status.OK:
        result.counts = np.repeat([[realizations], [0], [realizations]], series, axis=1)
        return
    status = worst_status(status_of(outcomes))
    done = (status > 0) & ~(result.cells.wanted & (outcomes == 0)).any(axis=0)
    any_ok = (status_of(outcomes) == Status.OK).any(axis=0)
    result.counts = np.count_nonzero([done, is_failure(status), any_ok], axis=2)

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
    """Some cells, and how to compute them.

    Attributes:
        budget_seconds: After this time, what is left is handed back.
        seeded: Pairs of a function and a global generator that it uses.
        witnessed: The realizations to return witnesses of.
        estimates: The stored ones, by realization.
        keep_estimates: None keeps those that are worth their space.
        arrays: Those to encode the results for, if nothing else goes into their chunks.
        trial: Test that vectorized functions are what they claim to be.
        memory_limit: For one call on a block.
        careful: A block has crashed or hung, so its realizations are tried one by one first.
        alone: It has crashed in a process that had run other cells, and now gets a new one.
    """

    cells: Cells
    budget_seconds: float = math.inf
    timeout: float | None = None
    seeded: frozenset[tuple[str, str]] = frozenset()
    witnessed: dict[Series, list[int]] = field(default_factory=dict)
    estimates: dict[Series, dict[int, Estimate]] = field(default_factory=dict)
    keep_estimates: bool | None = False
    arrays: Arrays | None = None
    trial: bool = False
    memory_limit: float = math.inf
    data_only: bool = False
    careful: bool = False
    alone: bool = False

    def part(self, mask: np.ndarray, *, careful: bool = False, alone: bool = False) -> list[Batch]:
        """The batch of the cells in `mask`, if there are any."""
        if not len(cells := self.cells.where(mask)):
            return []
        return [replace(self, cells=cells, arrays=None, careful=self.careful or careful, alone=alone)]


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

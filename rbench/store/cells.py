"""Tables of cells: the work that goes to a worker, and the results that come back.

A cell is one method at one grid point in one realization. Points and methods are numbered as the study lists them.
"""

from dataclasses import dataclass, field

import numpy as np

from rbench.store.view import Status

# A cell's status is the most severe of its metrics' outcomes.
_BY_SEVERITY = np.array(
    [Status.NOT_RUN, Status.NOT_APPLICABLE, Status.OK, Status.FAILED, Status.TIMED_OUT, Status.CRASHED],
    np.uint8,
)
_SEVERITY = np.argsort(_BY_SEVERITY).astype(np.uint8)


def new_cells(count: int, outputs: int) -> np.ndarray:
    """An empty table. Cells with the same `draw` have the same data, and stand next to each other."""
    return np.zeros(
        count,
        [
            ("draw", "i8"),
            ("realization", "i4"),
            ("point", "i4"),
            ("method", "i4"),
            ("wanted", "?", (outputs,)),
            ("outcome", "u1", (outputs,)),
        ],
    )


def overall_status(outcomes: np.ndarray) -> np.ndarray:
    """Reduce the metrics' outcomes, along the last axis, to the cell's status."""
    severity = np.zeros(outcomes.shape[:-1], np.uint8)
    for index in range(outcomes.shape[-1]):  # far quicker than a reduction along a short axis
        np.maximum(severity, _SEVERITY[outcomes[..., index]], out=severity)
    return _BY_SEVERITY[severity]


def is_failure(status: np.ndarray) -> np.ndarray:
    return (status >= Status.FAILED) & (status <= Status.CRASHED)


@dataclass
class Fault:
    """Why some cells of a result have no value."""

    status: int
    message: str
    traceback: str = ""
    bad_input: bool = False
    rows: list[int] = field(default_factory=list)


@dataclass
class Result:
    cells: np.ndarray
    seconds: np.ndarray  # the method's time in each cell
    values: dict[int, tuple[np.ndarray, np.ndarray]] = field(
        default_factory=dict
    )  # output: rows, their values
    faults: list[Fault] = field(default_factory=list)
    busy_seconds: float = 0.0  # all that the cells took, less start-up and compilation
    cpu_seconds: np.ndarray | None = None  # by method, with its share of drawing the data
    seeded_globals: frozenset[str] = frozenset()  # the global generators that the study was seen to use
    reads: dict[str, set[str]] = field(default_factory=dict)  # "methods.mine": the files that it opened
    writes: set[str] = field(default_factory=set)

    @property
    def nbytes(self) -> int:
        return (
            self.cells.nbytes + self.seconds.nbytes + sum(values.nbytes for _, values in self.values.values())
        )


def stack_padded(arrays: list[np.ndarray]) -> np.ndarray:
    """Concatenate along the first axis, padding the others with NaN."""
    shape = np.max([array.shape[1:] for array in arrays], axis=0).astype(int)
    stacked = np.full((sum(map(len, arrays)), *shape), np.nan)
    start = 0
    for array in arrays:
        stacked[(slice(start, start + len(array)), *map(slice, array.shape[1:]))] = array
        start += len(array)
    return stacked

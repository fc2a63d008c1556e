"""Sets of cells: the work that goes to a worker, and the results that come back.

A cell is one method at one grid point in one realization, and a series is all the realizations of such a pair.
Points, methods and outputs (the metrics, then the examples) are numbered as the study lists them.
"""

from collections.abc import Sequence
from dataclasses import dataclass, field, replace
from typing import Any, NamedTuple

import numpy as np

from rbench.store.view import Status
from rbench.study.grid import Label

# An outcome is one output's status in one cell, with this bit set if computing it raised a warning.
WARNED = 0x80
_BY_SEVERITY = np.array(
    [Status.NOT_RUN, Status.NOT_APPLICABLE, Status.OK, Status.FAILED, Status.TIMED_OUT, Status.CRASHED],
    np.uint8,
)
_SEVERITY = np.resize(np.pad(np.argsort(_BY_SEVERITY), (0, WARNED - len(Status))), 256).astype(np.uint8)


def status_of(outcomes: np.ndarray) -> np.ndarray:
    """Outcomes without their warnings."""
    return outcomes & np.uint8(WARNED - 1)


def worst_status(outcomes: Sequence[np.ndarray] | np.ndarray) -> np.ndarray:
    """The status of cells: the most severe of their outputs' outcomes, which run along the first axis."""
    worst: np.ndarray = np.max(outcomes, axis=0, initial=0)
    if worst.max(initial=0) < Status.NOT_APPLICABLE:  # the other codes are in order already
        return worst
    return _BY_SEVERITY[np.max([_SEVERITY[each] for each in outcomes], axis=0)]


@dataclass(frozen=True)
class Cells:
    """Some realizations of some series. Series with the same data stand together, and so do a method's."""

    methods: np.ndarray
    points: np.ndarray
    draws: np.ndarray  # the first grid point that has the series' data
    start: int
    stop: int
    wanted: np.ndarray  # (output, series, realization); the last axis has length 1 if all are alike

    @property
    def shape(self) -> tuple[int, int]:
        return len(self.methods), self.stop - self.start

    @property
    def mask(self) -> np.ndarray:
        """(series, realization): where any output is wanted."""
        return np.broadcast_to(self.wanted.any(axis=0), self.shape)

    def per_realization(self) -> np.ndarray:
        return np.broadcast_to(np.count_nonzero(self.wanted.any(axis=0), axis=0), self.shape[1])

    def __len__(self) -> int:
        return int(np.count_nonzero(self.wanted.any(axis=0))) * self.shape[1] // max(self.wanted.shape[2], 1)

    def series(self, chosen: Any) -> Cells:
        parts = {name: getattr(self, name)[chosen] for name in ("methods", "points", "draws")}
        return replace(self, wanted=self.wanted[:, chosen], **parts)

    def window(self, start: int, stop: int) -> Cells:
        start, stop = (min(max(end, self.start), self.stop) for end in (start, stop))
        columns = slice(None) if self.wanted.shape[2] == 1 else slice(start - self.start, stop - self.start)
        return replace(self, start=start, stop=stop, wanted=self.wanted[:, :, columns])

    def where(self, mask: np.ndarray) -> Cells:
        """The smallest rectangle that holds the cells in `mask`."""
        kept = replace(self, wanted=self.wanted & mask)
        columns = np.flatnonzero(kept.per_realization())
        first, last = (int(columns[0]), int(columns[-1])) if len(columns) else (0, -1)
        return kept.series(kept.wanted.any(axis=(0, 2))).window(self.start + first, self.start + last + 1)


@dataclass
class Fault:
    """Why some cells of one method have no value. With the status OK, it is a warning."""

    status: int
    message: str
    traceback: str = ""
    bad_input: bool = False
    cells: list[int] = field(default_factory=list)  # flat indices into (series, realization)


class Estimate(NamedTuple):
    content: bytes
    seconds: float
    cpu_type: str
    warned: bool


type Offsets = tuple[int, int]  # of a series and of a realization, within some Cells
type Witness = dict[str, tuple[str, list[float]]]  # see rbench.engine.witnesses


@dataclass
class Result:
    """What a worker found out about some cells.

    Attributes:
        outcomes: Over (output, series, realization), with 0 where nothing was computed.
        seconds: The methods' times, over (series, realization).
        values: For each output, an array over (series, realization, *own axes).
        chunks: Encoded files by name, which stand in for some of those three.
        generation: That of the arrays which `chunks` are for.
        own_labels: The labels that came with the values, by axis.
        labelled: The axes that those are on: an output, and its axis's index and name.
        counts: How many cells of each series are done, have failed and have succeeded.
        unkept: For a method whose estimates are not in `estimates`, the reason.
        other_cpu_types: Those of cells that were scored from stored estimates.
        busy_seconds: All that the cells took, less start-up and compilation.
        cpu_seconds: By series, with a share of drawing the data.
        seeded: Pairs of a function and a global generator that it uses.
        reads: For a function such as "methods.mine", the files that it opened.
    """

    cells: Cells
    outcomes: np.ndarray | None
    seconds: np.ndarray | None
    values: dict[int, np.ndarray] = field(default_factory=dict)
    chunks: dict[str, np.ndarray] = field(default_factory=dict)
    generation: int = 0
    own_labels: dict[str, list[Label]] = field(default_factory=dict)
    labelled: set[tuple[int, int, str]] = field(default_factory=set)
    counts: np.ndarray = field(default_factory=lambda: np.zeros((3, 0), int))
    faults: list[Fault] = field(default_factory=list)
    estimates: dict[Offsets, Estimate] = field(default_factory=dict)
    unkept: dict[int, str] = field(default_factory=dict)
    cpu_type: str = ""
    other_cpu_types: dict[Offsets, str] = field(default_factory=dict)
    data_witnesses: dict[Offsets, Witness] = field(default_factory=dict)
    estimate_witnesses: dict[Offsets, Witness] = field(default_factory=dict)
    busy_seconds: float = 0.0
    cpu_seconds: np.ndarray | None = None
    seeded: frozenset[tuple[str, str]] = frozenset()
    reads: dict[str, set[str]] = field(default_factory=dict)
    writes: set[str] = field(default_factory=set)

    @property
    def nbytes(self) -> int:
        arrays = (self.outcomes, self.seconds, *self.values.values(), *self.chunks.values())
        estimate_bytes = sum(len(estimate.content) for estimate in self.estimates.values())
        return estimate_bytes + sum(array.nbytes for array in arrays if array is not None)

    def arrange(self, own_labels: dict[str, list[Label]]) -> None:
        """Move the values whose labels came with them to where `own_labels` has those, which may gain some."""
        for output, axis, dim in self.labelled:
            if output in self.values:
                known = own_labels.setdefault(dim, [])
                self.values[output] = relabelled(self.values[output], 2 + axis, self.own_labels[dim], known)
        self.own_labels = {dim: own_labels.get(dim, labels)[:] for dim, labels in self.own_labels.items()}

    def first_cell(self, fault: Fault) -> tuple[int, int, int]:
        """The method, point and realization in which a fault occurred first."""
        series, offset = divmod(fault.cells[0], self.cells.shape[1])
        return int(self.cells.methods[series]), int(self.cells.points[series]), self.cells.start + offset


def resized(array: np.ndarray, shape: tuple[int, ...], fill: float = np.nan) -> np.ndarray:
    """Cut or pad the last axes to `shape`."""
    first = array.ndim - len(shape)
    if array.shape[first:] == shape:
        return array
    result = np.full((*array.shape[:first], *shape), fill, np.result_type(array, fill))
    common: Any = (..., *(slice(min(sizes)) for sizes in zip(shape, array.shape[first:], strict=True)))
    result[common] = array[common]
    return result


def padded(array: np.ndarray, shape: Sequence[int]) -> np.ndarray:
    """Extend the last axes with NaN to at least `shape`."""
    return resized(array, tuple(map(max, array.shape[array.ndim - len(shape) :], shape, strict=True)))


def stack_padded(arrays: Sequence[np.ndarray]) -> np.ndarray:
    shape = [max(sizes) for sizes in zip(*{array.shape for array in arrays}, strict=True)]
    return np.array([padded(array, shape) for array in arrays])


def relabelled(values: np.ndarray, axis: int, labels: list[Label], known: list[Label]) -> np.ndarray:
    """Move `values` along `axis` from their `labels` to those `known`, which gain any that they lack."""
    indices = {label: index for index, label in enumerate(known)}
    places = [indices.setdefault(label, len(indices)) for label in labels[: values.shape[axis]]]
    known[:] = indices
    if places == list(range(len(places))):
        return values
    moved = np.full((*values.shape[:axis], len(known), *values.shape[axis + 1 :]), np.nan)
    np.moveaxis(moved, axis, 0)[places] = np.moveaxis(values, axis, 0)[: len(places)]
    return moved

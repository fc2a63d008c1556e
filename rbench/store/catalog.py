"""The catalog: what each row, slot and position of the store holds.

Everything is appended and nothing is moved, so a cell keeps its place whatever is added, renamed or reordered.
"""

import copy
import json
import math
from collections.abc import Collection
from dataclasses import asdict, dataclass, field
from typing import Any

import numpy as np

from rbench.errors import InputError
from rbench.store.view import MethodInfo
from rbench.study.binding import BoundStudy
from rbench.study.grid import Label, label_key
from rbench.study.identity import Identities, Identity
from rbench.study.inputs import Reads

_POINTS_PER_CHUNK = 256
_CELLS_PER_CHUNK = 2**16
_VALUES_PER_CHUNK = 2**18


@dataclass
class AxisRecord:
    chunk: int
    labels: list[Label] = field(default_factory=list)
    ids: list[str] = field(default_factory=list)
    chosen: list[int] = field(default_factory=list)  # the positions of the study's values, in its order


@dataclass
class MethodRecord:
    name: str
    identity: Identity
    label: str = ""
    axes: list[str] = field(default_factory=list)  # its estimate depends on these
    cell_axes: list[str] = field(default_factory=list)  # its scores depend on these
    shown: dict[str, Any] = field(default_factory=dict)  # its MethodInfo, for the report


@dataclass
class OutputRecord:
    name: str
    identity: Identity
    coords: dict[str, Any]
    count: int | None = None
    variable: str = ""
    shape: list[int] | None = None  # of its own axes: the largest value so far
    chunks: list[int] | None = None  # along the realizations and its own axes

    def dim(self, name: str) -> str:
        """An old version keeps axes of its own, as the new one may label them differently."""
        return name + self.variable.removeprefix(self.name)

    def fit(self, shape: tuple[int, ...], cells_per_realization: int, realization_chunk: int) -> bool:
        """Make room for a value of `shape`. Return whether anything changed."""
        old = self.shape
        labelled = [len(labels) if isinstance(labels, list) else 0 for labels in self.coords.values()]
        self.shape = [max(sizes) for sizes in zip(shape, labelled, old or shape, strict=True)]
        if self.chunks is None:
            own = [
                max(size, 16 if labelled == [0] else 1) for size in self.shape
            ]  # a trace is likely to grow
            fitting = _power_of_two(_VALUES_PER_CHUNK // (cells_per_realization * math.prod(own)))
            self.chunks = [min(fitting, realization_chunk, self.count or fitting), *own]
        return self.shape != old


@dataclass
class Catalog:
    identity: Identity
    axes: dict[str, AxisRecord]  # in the order of the arrays' dimensions
    problem_axes: list[str]
    realization_chunk: int
    methods: list[MethodRecord] = field(default_factory=list)
    outputs: list[OutputRecord] = field(default_factory=list)
    stored_realizations: int = 0
    reads: Reads = field(default_factory=dict)  # the files that functions opened without naming them
    # The latest study:
    axis_order: list[str] = field(default_factory=list)
    rows: list[int] = field(default_factory=list)
    slots: list[int] = field(default_factory=list)
    realizations: int = 0
    planned: list[int] | None = None  # for each grid point, where `precision` stopped it
    references: dict[str, Any] = field(default_factory=dict)  # name: {dims, values}

    @property
    def points_per_chunk(self) -> int:
        return math.prod(axis.chunk for axis in self.axes.values())

    def positions(self, points: np.ndarray, axes: Collection[str] | None = None) -> list[np.ndarray | None]:
        """Where the study's grid points are along each stored axis; None for an axis that is not in `axes`."""
        shape = [len(self.axes[name].chosen) for name in self.axis_order]
        indices = dict(zip(self.axis_order, np.unravel_index(points, shape) if shape else (), strict=True))
        return [
            np.array(axis.chosen)[indices[name]] if axes is None or name in axes else None
            for name, axis in self.axes.items()
        ]

    def to_json(self) -> str:
        return json.dumps(asdict(self))

    @staticmethod
    def from_json(text: str) -> Catalog:
        fields = json.loads(text)
        for entry in (fields, *fields["methods"], *fields["outputs"]):
            entry["identity"] = Identity(**entry["identity"])
        fields["axes"] = {name: AxisRecord(**axis) for name, axis in fields["axes"].items()}
        fields["methods"] = [MethodRecord(**method) for method in fields["methods"]]
        fields["outputs"] = [OutputRecord(**output) for output in fields["outputs"]]
        return Catalog(**fields)


def extend(old: Catalog | None, bound: BoundStudy, identities: Identities) -> tuple[Catalog, list[str]]:
    """Return the catalog with room for this study, and the reasons why any method runs again."""
    catalog = copy.deepcopy(old) if old else _empty(bound, identities)
    if catalog.identity.id != identities.study.id:
        raise InputError(
            f"`out` holds a different study: {identities.study.changes_from(catalog.identity)}. "
            "Choose another `out`, or leave it unset."
        )
    for name, axis in bound.grid.axes.items():
        _choose_values(name, catalog.axes[name], axis.labels, identities.values[name])
    reasons: list[str] = []
    catalog.rows = _choose(
        catalog.methods,
        catalog.rows,
        [MethodRecord(*item) for item in identities.methods.items()],
        reasons,
        "{} runs again",
    )
    catalog.slots = _choose(
        catalog.outputs,
        catalog.slots,
        [
            OutputRecord(name, identities.outputs[name], output.coords)
            for name, output in bound.outputs.items()
        ],
        reasons,
        "Every method runs again to score {}",
    )
    if old:
        new = [name for name in bound.outputs if all(name != record.name for record in old.outputs)]
        reasons += [
            f"Every method runs again to score {name}: it is new, and estimates are not stored."
            for name in new
        ]

    current = {catalog.methods[row].name for row in catalog.rows}
    for row, method in enumerate(catalog.methods):
        if row in catalog.rows:
            method.label = method.name
            method.axes, method.cell_axes = (
                sorted(bound.method_axes(method.name)),
                sorted(bound.cell_axes(method.name)),
            )
            method.shown = asdict(method_info(bound, method.name))
        elif method.name in current:
            method.label = _retired(method)
    for slot, output in enumerate(catalog.outputs):
        output.variable = output.name if slot in catalog.slots else _retired(output)
        if slot in catalog.slots:
            output.count = bound.outputs[output.name].count
            if not output.coords:
                output.fit((), catalog.points_per_chunk, catalog.realization_chunk)
    catalog.axis_order = list(bound.grid.axes)
    catalog.realizations, catalog.planned = bound.realizations, None
    catalog.stored_realizations = max(catalog.stored_realizations, bound.realizations)
    return catalog, reasons


def method_info(bound: BoundStudy, name: str) -> MethodInfo:
    call = bound.methods[name]
    return MethodInfo(
        axes=sorted(bound.method_axes(name)),
        target=call.target,
        settings=call.shown_settings,
        oracle="truth" in call.supplied,
    )


def _retired(record: MethodRecord | OutputRecord) -> str:
    return f"{record.name}@{record.identity.id[:8]}"


def _choose(
    records: list[Any], previous: list[int], wanted: list[Any], reasons: list[str], rerun: str
) -> list[int]:
    """Return the place of each wanted record, appending those that are not there yet."""
    places = []
    for record in wanted:
        ids = [known.identity.id for known in records]
        versions = [place for place, known in enumerate(records) if known.name == record.name]
        latest = next((place for place in previous if place in versions), versions[-1] if versions else None)
        if record.identity.id in ids:
            places.append(ids.index(record.identity.id))
            if places[-1] != latest:
                reasons.append(f"{record.name} is as it once was: its results from then come back.")
            continue
        if latest is not None:
            change = record.identity.changes_from(records[latest].identity)
            reasons.append(
                f"{rerun.format(record.name)}: {change}. Its old results stay as {_retired(records[latest])}."
            )
        places.append(len(records))
        records.append(record)
    return places


def _choose_values(name: str, axis: AxisRecord, labels: list[Label], ids: list[str]) -> None:
    positions = {label_key(label): position for position, label in enumerate(axis.labels)}
    axis.chosen = []
    for label, value_id in zip(labels, ids, strict=True):
        position = positions.get(label_key(label), len(axis.labels))
        if position == len(axis.labels):
            axis.labels.append(label)
            axis.ids.append(value_id)
        elif axis.ids[position] != value_id:
            raise InputError(
                f"{label!r} on the grid axis {name!r} stood for something else (another value, zipped value or file "
                "content) when the stored results were computed. Give it a new label, or choose another `out`."
            )
        axis.chosen.append(position)


def _empty(bound: BoundStudy, identities: Identities) -> Catalog:
    """Choose the chunks: few files, but small enough to rewrite every few seconds."""
    sizes = {name: len(axis.labels) for name, axis in bound.grid.axes.items()}
    while math.prod(sizes.values()) > _POINTS_PER_CHUNK:
        longest = max(sizes, key=lambda name: sizes[name])
        sizes[longest] = (sizes[longest] + 1) // 2
    # The second bound keeps one chunk's realizations of the whole grid within a few megabytes.
    realizations = min(_CELLS_PER_CHUNK // math.prod(sizes.values()), 2**20 // bound.grid.size, 8192)
    axes = {name: AxisRecord(size) for name, size in sizes.items()}
    return Catalog(identities.study, axes, sorted(bound.problem.axes), _power_of_two(realizations))


def _power_of_two(at_most: int) -> int:
    return 1 << max(at_most.bit_length() - 1, 0)

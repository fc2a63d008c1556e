"""The catalog: what each row, slot and position of the store holds.

A row is one version of a method, a slot is one version of a metric, and a position is a point of the grid of all
the labels that were ever used. They are only appended, so a cell keeps its place whatever is added or reordered.
"""

import base64
import json
import math
from collections.abc import Collection
from dataclasses import asdict, dataclass, field
from typing import Any, TypedDict

import numpy as np

from rbench.store.format1 import Evidence
from rbench.store.view import Choice, MethodInfo
from rbench.study.binding import BoundStudy
from rbench.study.grid import Label, label_key, representatives
from rbench.study.identity import Identified, Identity
from rbench.study.inputs import Reads


@dataclass
class AxisRecord:
    chunk: int = 1
    labels: list[Label] = field(default_factory=list)
    chosen: list[int] = field(default_factory=list)  # the indices of the study's labels, in its order


@dataclass(kw_only=True)
class Version:
    """One version of a function, and the conditions under which its results were computed."""

    name: str
    identity: Identity
    serial: int = 0  # names it in the files beside the arrays, as its index changes when others are deleted
    tag: str = ""  # tells it from the other versions of its name
    axes: list[str] = field(default_factory=list)  # its keys depend on these
    keys: str = ""  # its first keys along `axes`, in base64; 0 where it was never asked for
    key_shape: list[int] = field(default_factory=list)
    shift: int = 0  # what the edits that `keep` accepted have added to its keys since
    reads: Reads = field(default_factory=dict)  # the files that it opened, although no setting names them
    environments: list[str] = field(default_factory=list)  # digests of the CPUs and libraries that it ran on
    draws_by_name: bool = False  # it uses a random stream, so under another name it gives other results

    @property
    def retired_name(self) -> str:
        return f"{self.name}@{self.tag}"

    def first_key(self, key: int) -> int:
        """What a key was before any edit that `keep` accepted. The files beside the arrays go by that."""
        return (int(key) - self.shift) % 2**64


@dataclass(kw_only=True)
class MethodRecord(Version):
    """Its keys are those of its estimates, so they include the problem's."""

    label: str = ""
    cell_axes: list[str] = field(default_factory=list)  # its scores depend on these
    shown: dict[str, Any] = field(default_factory=dict)  # its MethodInfo, for the report
    unkept: str = ""  # why some of its estimates were not stored


@dataclass(kw_only=True)
class OutputRecord(Version):
    coords: dict[str, Any]
    count: int | None = None
    variable: str = ""
    shape: list[int] | None = None  # of its own axes: the largest value so far
    chunks: list[int] | None = None  # along the realizations and its own axes
    labelled: list[str] = field(default_factory=list)  # the own axes whose labels came with its values

    def dim(self, name: str) -> str:
        """An old version keeps axes of its own, as the new one may label them differently."""
        return name + self.variable.removeprefix(self.name)

    def fit(self, shape: tuple[int, ...]) -> None:
        """Make room for a value of `shape`."""
        declared = [len(labels) if isinstance(labels, list) else 0 for labels in self.coords.values()]
        self.shape = [max(sizes) for sizes in zip(shape, declared, self.shape or shape, strict=True)]


class Curve(TypedDict):
    """A reference, over the grid and then its metric's own axes `dims`."""

    dims: list[str]
    values: Any  # nested lists


@dataclass
class Catalog:
    problem: Version
    axes: dict[str, AxisRecord]  # in the order of the arrays' dimensions
    methods: list[MethodRecord] = field(default_factory=list)
    outputs: list[OutputRecord] = field(default_factory=list)
    serials: int = 0  # how many have been given out
    stored_realizations: int = 0
    realization_chunk: int = 1
    slot_chunk: int = 1
    generation: int = 0  # how often the arrays have been rewritten
    own_labels: dict[str, list[Label]] = field(default_factory=dict)  # see OutputRecord.labelled
    cpu_types: list[str] = field(default_factory=list)
    warned: bool = False
    written: list[str] = field(default_factory=list)  # the files that the study writes, which are no inputs
    format1: Evidence | None = None
    # The latest study:
    axis_order: list[str] = field(default_factory=list)
    rows: list[int] = field(default_factory=list)
    slots: list[int] = field(default_factory=list)
    realizations: int = 0
    planned: list[Any] | None = None  # where a stopping rule ended each method at each grid point
    references: dict[str, Curve] = field(default_factory=dict)
    tuning: list[Choice] = field(default_factory=list)
    bundle: str = ""  # names its code in the owner's cache

    @property
    def shape(self) -> tuple[int, ...]:
        return tuple(len(axis.labels) for axis in self.axes.values())

    @property
    def sizes(self) -> dict[str, int]:
        """The latest study's grid."""
        return {name: len(self.axes[name].chosen) for name in self.axis_order}

    def positions(self) -> np.ndarray:
        """The position of each of the latest study's grid points."""
        grid = np.arange(math.prod(self.shape)).reshape(self.shape)
        chosen = np.asarray(grid[np.ix_(*(axis.chosen for axis in self.axes.values()))])
        return chosen.transpose([list(self.axes).index(name) for name in self.axis_order]).ravel()

    def alike(self, axes: Collection[str]) -> np.ndarray:
        """For each of the latest study's grid points, the first that agrees with it on `axes`."""
        return representatives(self.sizes, axes)

    def labels_at(self, position: int) -> dict[str, Label]:
        indices = np.unravel_index(position, self.shape)
        return {name: axis.labels[at] for (name, axis), at in zip(self.axes.items(), indices, strict=True)}

    def keys(self, version: Version) -> np.ndarray:
        """A version's key at each position, or 0 where it has none."""
        table = self._key_table(version)
        return np.broadcast_to(np.where(table, table + np.uint64(version.shift), 0), (1, *self.shape)).ravel()

    def add_keys(self, version: Version, keys: np.ndarray) -> None:
        """Record its `keys` at the latest study's grid points."""
        table = self._key_table(version)
        places = np.broadcast_to(np.arange(table.size).reshape(table.shape), (1, *self.shape)).ravel()
        table.flat[places[self.positions()]] = keys - np.uint64(version.shift)
        version.keys, version.key_shape = base64.b64encode(table.tobytes()).decode(), list(table.shape)

    def agrees(self, version: Version, identity: Identity, keys: np.ndarray) -> bool:
        """Whether it is this function, and no label has come to stand for another of its settings."""
        known = self.keys(version)[self.positions()]
        return version.identity.id == identity.id and bool(((known == 0) | (known == keys)).all())

    def _key_table(self, version: Version) -> np.ndarray:
        shape = [len(axis.labels) if name in version.axes else 1 for name, axis in self.axes.items()]
        table = np.zeros([1, *shape], "<u8")
        if version.keys:
            known = np.frombuffer(base64.b64decode(version.keys), "<u8").reshape(version.key_shape)
            table[tuple(map(slice, known.shape))] = known
        return table

    def choose_grid(self, bound: BoundStudy) -> None:
        """Make the study's labels and realizations the latest."""
        for name, labels in bound.grid.labels.items():
            axis = self.axes[name]
            indices = {label_key(label): index for index, label in enumerate(axis.labels)}
            axis.chosen = [indices.setdefault(label_key(label), len(indices)) for label in labels]
            relabelled = dict(enumerate(axis.labels)) | dict(zip(axis.chosen, labels, strict=True))
            axis.labels = list(relabelled.values())
        self.axis_order = list(bound.grid.axes)
        self.realizations, self.planned = bound.realizations, None
        self.stored_realizations = max(self.stored_realizations, bound.realizations)

    def add_method(self, bound: BoundStudy, name: str, function: Identified) -> int:
        record = MethodRecord(name=name, identity=function.identity, axes=sorted(bound.method_axes(name)))
        return self._append(self.methods, record)

    def add_output(self, bound: BoundStudy, name: str, function: Identified) -> int:
        axes, coords = sorted(function.call.axes), bound.outputs[name].coords
        record = OutputRecord(name=name, identity=function.identity, axes=axes, coords=coords)
        return self._append(self.outputs, record)

    def _append[Record: Version](self, records: list[Record], record: Record) -> int:
        record.serial, record.tag = self.serials, record.identity.id[:8]
        if any(other.retired_name == record.retired_name for other in records):
            record.tag = f"{int(record.tag, 16) ^ (record.serial + 1):08x}"
        self.serials += 1
        records.append(record)
        return len(records) - 1

    def choose_versions(self, bound: BoundStudy, rows: list[int], slots: list[int]) -> None:
        """Make these the latest study's methods and outputs. Other versions of their names are retired."""
        self.rows, self.slots = rows, slots
        for row, method in enumerate(self.methods):
            if row in rows:
                method.label, method.cell_axes = method.name, sorted(bound.cell_axes(method.name))
                method.shown = asdict(method_info(bound, method.name))
            elif method.name in bound.methods:
                method.label = method.retired_name
        for slot, output in enumerate(self.outputs):
            output.variable = output.name if slot in slots else output.retired_name
            if slot in slots:
                output.count = bound.outputs[output.name].count
                if not output.coords:
                    output.fit(())

    def to_json(self) -> str:
        return json.dumps(asdict(self))

    @staticmethod
    def from_fields(fields: dict[str, Any]) -> Catalog:
        for entry in (fields["problem"], *fields["methods"], *fields["outputs"]):
            entry["identity"] = Identity(**entry["identity"])
        fields["problem"] = Version(**fields["problem"])
        fields["axes"] = {name: AxisRecord(**axis) for name, axis in fields["axes"].items()}
        fields["methods"] = [MethodRecord(**method) for method in fields["methods"]]
        fields["outputs"] = [OutputRecord(**output) for output in fields["outputs"]]
        fields["tuning"] = [Choice(**choice) for choice in fields.get("tuning", ())]
        return Catalog(**fields)


def empty_catalog(problem: Identified, bound: BoundStudy) -> Catalog:
    version = Version(name="problem", identity=problem.identity, axes=sorted(problem.call.axes))
    return Catalog(version, {name: AxisRecord() for name in bound.grid.axes})


def method_info(bound: BoundStudy, name: str) -> MethodInfo:
    call = bound.methods[name]
    return MethodInfo(
        axes=sorted(bound.method_axes(name)),
        target=call.target,
        settings=call.shown_settings,
        oracle="truth" in call.supplied,
    )

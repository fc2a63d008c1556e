"""The grid: a product of labelled axes. A point is an index into that product, in C order."""

import math
import re
import unicodedata
from collections.abc import Collection, Mapping
from dataclasses import dataclass, field
from typing import Any

import numpy as np

from rbench.errors import InputError
from rbench.study import checks
from rbench.study.arithmetic import calculate, is_formula
from rbench.study.model import Axis
from rbench.study.nested import holds
from rbench.study.unquoted import Unquoted, plain

MAX_POINTS = 100_000
_SEQUENCE = re.compile(r"[-+\d.e]+([,;:\s]+[-+\d.e]+)+|[\w.]*(linspace|logspace|geomspace|arange)\(.*")
Label = bool | int | float | str


@dataclass(frozen=True)
class GridAxis:
    labels: list[Label]
    columns: dict[str, list[Any]]  # the axis's own values under its name, then the zipped ones
    to: list[str] | None
    # The columns that hold values such as `no` or `1/2`, as they were typed. Each function reads them in its own way.
    unquoted: dict[str, list[Any]] = field(default_factory=dict)


@dataclass(frozen=True)
class Grid:
    axes: dict[str, GridAxis]

    @property
    def size(self) -> int:
        return math.prod(self.sizes.values())

    @property
    def labels(self) -> dict[str, list[Label]]:
        return {name: axis.labels for name, axis in self.axes.items()}

    def indices(self, point: int) -> dict[str, int]:
        indices = {}
        for name, axis in reversed(self.axes.items()):
            point, indices[name] = divmod(point, len(axis.labels))
        return dict(reversed(indices.items()))

    def labels_at(self, point: int) -> dict[str, Label]:
        return {name: self.axes[name].labels[index] for name, index in self.indices(point).items()}

    @property
    def sizes(self) -> dict[str, int]:
        return {name: len(axis.labels) for name, axis in self.axes.items()}


def representatives(sizes: Mapping[str, int], axes: Collection[str]) -> np.ndarray:
    """For each point of a grid, the first point that agrees with it on `axes`."""
    shape = tuple(sizes.values())
    points = np.arange(math.prod(shape)).reshape(shape)
    return np.broadcast_to(points[tuple(slice(None if name in axes else 1) for name in sizes)], shape).ravel()


def build_grid(axes: Any) -> Grid:
    grid = Grid({name: _build_axis(name, axis) for name, axis in checks.mapping("grid", axes).items()})
    if grid.size > MAX_POINTS:
        raise InputError(
            f"the grid has {grid.size:,} points, above the limit of {MAX_POINTS:,}. Split the study."
        )
    columns = [column for axis in grid.axes.values() for column in axis.columns]
    for column in columns:
        if columns.count(column) > 1:
            raise InputError(f"the grid sets {column!r} twice. Keep one of the two.")
    return grid


def coordinate(labels: list[Label]) -> np.ndarray:
    """Labels as one array: of their common kind if they have one, else as text."""
    kinds = {type(label) for label in labels}
    if kinds <= {int, float} or kinds == {bool}:
        return np.array(labels)
    return np.array([label_text(label) for label in labels], dtype=object)


def label_text(label: Any) -> str:
    """As YAML writes it."""
    if label is None:
        return "null"
    return str(label).lower() if isinstance(label, bool) else str(label)


def unique_labels(where: str, values: list[Any]) -> list[Label]:
    labels = [_label(where, value) for value in values]
    seen: dict[str, Label] = {}
    for label in labels:
        if (shown := _as_printed(label)) not in seen:
            seen[shown] = label
        elif label_key(seen[shown]) == label_key(label):
            raise InputError(f"{where} lists {label!r} twice. Remove one.")
        else:
            raise InputError(
                f"{where} lists {seen[shown]!r} and {label!r}, which would both print as {shown}. "
                "Remove one, or label them: {values: {label: value}}."
            )
    return labels


def _as_printed(label: Label) -> str:
    if isinstance(label, float) and not label.is_integer():
        label = float(f"{label:.12g}")
    return " ".join(unicodedata.normalize("NFC", label_key(label)).split())


def label_key(label: Label) -> str:
    """Equal for labels that one coordinate could not tell apart: 10, 10.0 and '10'."""
    return label_text(int(label) if isinstance(label, float) and label.is_integer() else label)


def _label(where: str, value: Any) -> Label:
    if isinstance(value, np.generic | np.ndarray):
        value = value.tolist()
    if isinstance(value, float) and math.isnan(value):
        raise InputError(f"{where} holds NaN, which cannot label a result. Label it: {{none: .nan}}.")
    if isinstance(value, bool | float | str) or (isinstance(value, int) and abs(value) < 2**63):
        return value
    if value is None or isinstance(value, int | complex):
        return label_text(value)
    if isinstance(value, list | tuple):
        return f"[{', '.join(label_text(_label(where, item)) for item in value)}]"
    raise InputError(
        f"{where} holds a {type(value).__name__}, which needs a label: {{values: {{label: value}}}}."
    )


def _refuse_mistyped_numbers(where: str, values: list[Any]) -> None:
    """Refuse text that was meant as numbers. Once stored, it would turn the whole coordinate into text."""
    has_numbers = any(type(value) in (int, float) for value in values)
    for text in (value for value in values if isinstance(value, str)):
        mistyped = has_numbers and re.match(r"[-+.]*\d", text)
        if mistyped or ((has_numbers or len(values) == 1) and _SEQUENCE.fullmatch(text)):
            raise InputError(
                f"{where} holds the text {text!r}. Write numbers as [0.5, 1, 2], range(0, 21, 5), "
                "linspace(0, 1, 11) or logspace(-3, 0, 4). "
                "If it is meant as text, label the values: {values: {label: value}}."
            )


def _build_axis(name: str, axis: Any) -> GridAxis:
    checks.axis_name(name)
    where = f"grid.{name}"
    axis = axis if isinstance(axis, Axis) else Axis(axis)
    if isinstance(axis.values, range) and len(axis.values) > MAX_POINTS:
        raise InputError(
            f"{where} has {len(axis.values):,} values, above the limit of {MAX_POINTS:,} points."
        )
    if isinstance(axis.values, Mapping):
        names, values = list(axis.values), list(axis.values.values())
    else:
        values = _calculated(where, checks.listed(axis.values))
        names = plain(values)
        _refuse_mistyped_numbers(where, names)
    if not values:
        raise InputError(f"{where} has no values. Give it at least one, or remove it.")
    columns = {name: values}
    for column, zipped in checks.mapping(f"{where}.zip", axis.zip).items():
        if column == name or len(checks.listed(zipped)) != len(values):
            raise InputError(
                f"{where}.zip.{column} needs a name of its own and {len(values)} values, as {where} has."
            )
        columns[column] = checks.listed(zipped)
    unquoted = {key: column for key, column in columns.items() if holds(column, Unquoted)}
    return GridAxis(
        unique_labels(where, names),
        columns | plain(unquoted),
        None if axis.to is None else checks.listed(axis.to),
        unquoted,
    )


def _calculated(where: str, values: list[Any]) -> list[Any]:
    """`[1, 1/2]` and `[2**4, 2**5]` are numbers. `[1/2, 3/4]` may be names, so each function decides."""

    def has_operator(value: Any) -> bool:
        return isinstance(value, Unquoted) and bool(re.search(r"[*/^(]", value))

    formulas = list(filter(has_operator, values))
    others = plain([value for value in values if not has_operator(value)])
    if not all(map(is_formula, formulas)) or not all(type(value) in (int, float) for value in others):
        return values
    if not others and all(re.fullmatch(r"[\d/]+", formula) for formula in formulas):
        return values
    try:
        return [calculate(value) if has_operator(value) else value for value in values]
    except InputError as error:
        raise InputError(f"{where}: {error}") from None

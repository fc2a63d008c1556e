"""`${grid.x}`, `${problem.x}` and `${calc:...}` in settings. Their values may differ between grid points."""

import re
from abc import ABC, abstractmethod
from collections.abc import Iterator, Mapping
from dataclasses import dataclass, field, replace
from typing import Any

from rbench.errors import InputError, did_you_mean
from rbench.study.arithmetic import calculate, is_formula
from rbench.study.expected import Expected
from rbench.study.grid import Grid
from rbench.study.nested import holds, leaves, map_leaves
from rbench.study.unquoted import NUMBER, Unquoted

PER_POINT = re.compile(r"\$\{\s*(problem|grid)\.([^}.\[\s]+)\s*\}")
CALC = re.compile(r"\$\{\s*calc\s*:")
_TOKEN = re.compile(rf"{PER_POINT.pattern}|{CALC.pattern}|\}}|.", re.DOTALL)
_MAX_DEPTH = 20


class PerPoint(ABC):
    """A leaf of a setting whose value depends on the grid point."""

    @abstractmethod
    def sources(self) -> list[FromAxis]:
        """The columns of the grid that the value depends on."""

    @abstractmethod
    def at(self, grid: Grid, indices: Mapping[str, int]) -> Any:
        """The value that the function gets where each axis is at its index."""


@dataclass(frozen=True, repr=False)
class FromAxis(PerPoint):
    """A column's value."""

    axis: str
    column: str
    expected: Expected | None = field(default=None, compare=False)  # how to read a value such as `no`

    def sources(self) -> list[FromAxis]:
        return [FromAxis(self.axis, self.column)]

    def at(self, grid: Grid, indices: Mapping[str, int]) -> Any:
        axis, index = grid.axes[self.axis], indices[self.axis]
        if self.expected is None:
            return axis.columns[self.column][index]
        return self.expected.read(f"a value of grid.{self.column}", axis.unquoted[self.column][index])

    def __repr__(self) -> str:
        return f"${{grid.{self.column}}}"


@dataclass(frozen=True, repr=False)
class Text(PerPoint):
    """A string that has values from the grid inside it."""

    pieces: list[Any]  # texts and values in turn, beginning and ending with a text

    def sources(self) -> list[FromAxis]:
        return sources_of(self.pieces)

    def at(self, grid: Grid, indices: Mapping[str, int]) -> str:
        return "".join(map(str, fill(self.pieces, grid, indices)))

    def __repr__(self) -> str:
        return "".join(map(str, self.pieces))


@dataclass(frozen=True, repr=False)
class Calc(PerPoint):
    """A formula, in which `_0`, `_1`, ... are the `operands`. So a negative one needs no brackets."""

    formula: str
    operands: list[Any]
    expected: Expected = field(default_factory=Expected)

    def sources(self) -> list[FromAxis]:
        return sources_of(self.operands)

    def at(self, grid: Grid, indices: Mapping[str, int]) -> float:
        operands = fill(self.operands, grid, indices)
        try:
            result = calculate(self.formula, {f"_{index}": value for index, value in enumerate(operands)})
        except InputError as error:
            raise InputError(f"cannot calculate {replace(self, operands=operands)!r}: {error}") from None
        return self.expected.as_number(result)

    def __repr__(self) -> str:
        filled = re.sub(r"(?<!\w)_(\d+)", lambda match: str(self.operands[int(match[1])]), self.formula)
        return f"${{calc:{filled}}}"


class _AmbiguousText(Text):
    """Such as `${grid.n}/2`, until it is known what the function expects."""


def fill(value: Any, grid: Grid, indices: Mapping[str, int]) -> Any:
    """`value` where each axis is at its index."""
    return map_leaves(lambda leaf: leaf.at(grid, indices) if isinstance(leaf, PerPoint) else leaf, value)


def sources_of(value: Any) -> list[FromAxis]:
    return [source for leaf in leaves(value) if isinstance(leaf, PerPoint) for source in leaf.sources()]


def resolve(where: str, value: Any, grid: Grid, problem: Mapping[str, Any], depth: int = 0) -> Any:
    """Replace each reference by a constant, or by what stands for the grid's value. `problem` has its settings."""
    if depth > _MAX_DEPTH:
        raise InputError(f"{where} refers to itself.")

    def look_up(section: str, name: str) -> Any:
        known = problem
        if section == "grid":
            known = {
                column: FromAxis(key, column) for key, axis in grid.axes.items() for column in axis.columns
            }
        if name not in known:
            raise InputError(
                f"{where} refers to ${{{section}.{name}}}, which is not set.{did_you_mean(name, known)}"
            )
        return resolve(where, known[name], grid, problem, depth + 1)

    def parse(tokens: Iterator[re.Match[str]], *, in_calc: bool) -> list[Any]:
        """The pieces of a Text, up to the end or to the brace that closes a formula."""
        pieces: list[Any] = [""]
        for token in tokens:
            if token[0] == "}" and in_calc:
                return pieces
            if token[1]:
                pieces += [look_up(token[1], token[2]), ""]
            elif CALC.match(token[0]):
                pieces += [_calc(where, parse(tokens, in_calc=True), grid, Expected()), ""]
            else:
                pieces[-1] += token[0]
        if in_calc:
            raise InputError(f"{where} has a ${{calc:...}} without its closing brace.")
        return pieces

    def resolve_leaf(leaf: Any) -> Any:
        if not _refers(leaf):
            return leaf
        pieces = parse(_TOKEN.finditer(leaf), in_calc=False)
        if pieces[::2] == ["", ""]:  # a reference alone
            return pieces[1]
        if isinstance(leaf, Unquoted) and PER_POINT.search(leaf):
            return _AmbiguousText(pieces)
        return _text(pieces)

    return map_leaves(resolve_leaf, value)


def resolve_formulas(where: str, value: Any) -> Any:
    """Work out each `${calc:...}` in `value` that refers neither to the grid nor to the problem."""

    def resolve_leaf(leaf: Any) -> Any:
        return resolve(where, leaf, Grid({}), {}) if _refers(leaf) and not PER_POINT.search(leaf) else leaf

    return map_leaves(resolve_leaf, value)


def is_ambiguous(value: Any, grid: Grid) -> bool:
    """Whether a resolved setting has a part whose meaning depends on what the function expects."""
    has_unquoted = any(source.column in grid.axes[source.axis].unquoted for source in sources_of(value))
    return has_unquoted or holds(value, _AmbiguousText)


def as_expected(where: str, value: Any, expected: Expected, grid: Grid) -> Any:
    """Decide what is ambiguous in a resolved setting: values from the grid, and text that may be a formula."""
    if type(value) is dict:
        return {key: as_expected(where, item, expected.of_item(key), grid) for key, item in value.items()}
    if type(value) in (list, tuple):
        return type(value)(as_expected(where, item, expected, grid) for item in value)
    if isinstance(value, FromAxis) and (column := grid.axes[value.axis].unquoted.get(value.column)):
        expected.read(f"{where}, from grid.{value.column},", column)  # to refuse a bad one before the run
        return replace(value, expected=expected)
    return _text_or_number(where, value, expected, grid) if isinstance(value, _AmbiguousText) else value


def _text_or_number(where: str, text: Text, expected: Expected, grid: Grid) -> Any:
    first = fill(text.pieces, grid, dict.fromkeys(grid.axes, 0))
    literal, operands = first[::2], first[1::2]
    if "" in literal[1:-1] or not is_formula(_formula(literal)):
        example = "".join(map(str, first))
        is_tuple = example.startswith("(") and "," in example
        if not expected.text and (is_tuple or (expected.number and NUMBER.match(example))):
            raise InputError(
                f"{where} is {text!r}, which gives the text {example!r}. Write a list as "
                '["${grid.n}", 2], and a number as "${calc:${grid.n} * 1e-3}". '
                "If it is text, annotate the parameter as str."
            )
        return _text(text.pieces)
    if expected.number:
        return _calc(where, text.pieces, grid, expected)
    is_joined_by_dashes = not literal[0] and set("".join(literal)) <= {"-"}  # a dash in front is a sign
    if expected.text or is_joined_by_dashes or any(isinstance(operand, str) for operand in operands):
        return _text(text.pieces)
    raise InputError(
        f'{where} is {text!r}. Write "${{calc:{text!r}}}" for the number. '
        "If it is text, annotate the parameter as str."
    )


def _refers(leaf: Any) -> bool:
    return isinstance(leaf, str) and bool(PER_POINT.search(leaf) or CALC.search(leaf))


def _text(pieces: list[Any]) -> Text | str:
    return Text(pieces) if holds(pieces, PerPoint) else "".join(map(str, pieces))


def _formula(literal: list[str]) -> str:
    """Join the texts of a formula, with `_0`, `_1`, ... for the operands between them."""
    return literal[0] + "".join(f"_{index}{piece}" for index, piece in enumerate(literal[1:]))


def _calc(where: str, pieces: list[Any], grid: Grid, expected: Expected) -> Calc | float:
    """The formula of these pieces, or its value if that is constant."""
    operands = as_expected(where, pieces[1::2], Expected(("float", "int")), grid)
    calc = Calc(_formula(pieces[::2]), operands, expected)
    try:
        first = calc.at(grid, dict.fromkeys(grid.axes, 0))
    except InputError as error:
        raise InputError(f"{where}: {error}") from None
    return calc if calc.sources() else first

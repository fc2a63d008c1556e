"""Bind a function's parameters to literal settings and to grid axes."""

import inspect
import re
import reprlib
from abc import ABC, abstractmethod
from collections.abc import Iterator, Mapping
from contextlib import suppress
from dataclasses import dataclass, field, fields, replace
from functools import cached_property, partial
from typing import Any

from rbench.errors import InputError, did_you_mean
from rbench.study import checks
from rbench.study.arithmetic import calculate, is_formula
from rbench.study.grid import Grid
from rbench.study.model import Function, Method, Metric
from rbench.study.typed import Expected, Typed, leaves, map_leaves, signature

PER_POINT = re.compile(r"\$\{\s*(problem|grid)\.([^}.\[\s]+)\s*\}")
CALC = re.compile(r"\$\{\s*calc\s*:")
_TOKEN = re.compile(rf"{PER_POINT.pattern}|{CALC.pattern}|\}}|.", re.DOTALL)
_OWN_KEYS = {"methods": [key.name for key in fields(Method)], "metrics": [key.name for key in fields(Metric)]}
_BRIEF = reprlib.Repr()
_BRIEF.maxstring = _BRIEF.maxother = 200
_BRIEF.maxlist = _BRIEF.maxtuple = _BRIEF.maxdict = 20
brief = _BRIEF.repr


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
        return self.expected.read(f"a value of grid.{self.column}", axis.typed[self.column][index])

    def __repr__(self) -> str:
        return f"${{grid.{self.column}}}"


@dataclass(frozen=True, repr=False)
class Text(PerPoint):
    """A string that has values from the grid inside it."""

    pieces: list[Any]

    def sources(self) -> list[FromAxis]:
        return _sources(self.pieces)

    def at(self, grid: Grid, indices: Mapping[str, int]) -> str:
        return "".join(map(str, _fill(self.pieces, grid, indices)))

    def __repr__(self) -> str:
        return "".join(map(str, self.pieces))


@dataclass(frozen=True, repr=False)
class Calc(PerPoint):
    """A formula, in which `_0`, `_1`, ... are the `operands`. So a negative one needs no brackets."""

    formula: str
    operands: list[Any]
    expected: Expected = field(default_factory=Expected)

    def sources(self) -> list[FromAxis]:
        return _sources(self.operands)

    def at(self, grid: Grid, indices: Mapping[str, int]) -> float:
        operands = _fill(self.operands, grid, indices)
        try:
            result = calculate(self.formula, {f"_{index}": value for index, value in enumerate(operands)})
        except InputError as error:
            raise InputError(f"cannot calculate {replace(self, operands=operands)!r}: {error}") from None
        return self.expected.as_number(result)

    def __repr__(self) -> str:
        filled = re.sub(r"(?<!\w)_(\d+)", lambda match: str(self.operands[int(match[1])]), self.formula)
        return f"${{calc:{filled}}}"


@dataclass(frozen=True)
class Call:
    where: str  # such as "methods.trimmed"
    function: Function
    settings: dict[str, Any]  # may hold PerPoint leaves, at any depth
    defaults: dict[str, Any]
    parameters: list[str]  # those that a setting can have by name
    supplied: tuple[str, ...]  # which of rng, truth and data the engine passes by keyword

    @cached_property
    def columns(self) -> dict[str, list[FromAxis]]:
        """For each setting that depends on the grid point, the columns that it follows."""
        return {name: sources for name, value in self.settings.items() if (sources := _sources(value))}

    @property
    def axes(self) -> set[str]:
        return {source.axis for sources in self.columns.values() for source in sources}

    @property
    def target(self) -> str:
        named = self.function if hasattr(self.function, "__name__") else type(self.function)
        return f"{getattr(named, '__module__', None) or ''}.{named.__name__}".lstrip(".")

    @property
    def takes_truth_first(self) -> bool:
        """As scikit-learn's metrics do."""
        with suppress(TypeError, ValueError):
            return (
                re.fullmatch(r"truth|\w+_true", next(iter(signature(self.function).parameters), ""))
                is not None
            )
        return False

    @property
    def shown_settings(self) -> dict[str, Any]:
        """The settings as numbers and short texts."""
        simple = (type(None), bool, int, float, str)
        return {
            name: value if type(value) in simple else brief(value) for name, value in self.settings.items()
        }

    def settings_at(self, grid: Grid, indices: Mapping[str, int]) -> dict[str, Any]:
        """Exactly the values that the function gets where each axis is at its index."""
        return {
            name: _fill(value, grid, indices) if name in self._varying else value
            for name, value in self.settings.items()
        }

    @cached_property
    def _varying(self) -> set[str]:
        return {name for name, value in self.settings.items() if _holds(value, PerPoint)}


def bind_call(
    where: str,
    function: Any,
    settings: Mapping[str, Any],
    grid: Grid,
    *,
    problem: Call | None,
    positional: tuple[str, ...],
    offered: tuple[str, ...] = (),
    required: tuple[str, ...] = (),
) -> Call:
    """Bind one function of a study; `problem` is None when it is the problem itself.

    It is called with the `positional` arguments, those of `offered` that it has a parameter for, all of
    `required`, and its settings.
    """
    settings = checks.mapping(f"{where}.settings", settings)
    while type(function) is partial and not function.args:
        function, settings = function.func, {**function.keywords, **settings}
    if not callable(function):
        raise InputError(f"{where} must be a function, not {function!r}.")
    parameters, takes_any = _named_parameters(where, function, positional)
    supplied = (*(name for name in offered if name in parameters and name not in settings), *required)
    names = [name for name in parameters if name not in supplied]

    for axis_name, axis in grid.axes.items():
        for column in axis.columns:
            source = FromAxis(axis_name, column)
            if column == axis_name and axis.to is not None:
                settings |= {name: source for owner, name in map(split_target, axis.to) if owner == where}
            elif column in names and (problem is None or column not in settings):
                settings[column] = source

    for name in (*settings, *required):
        if name not in parameters and not takes_any:
            raise InputError(
                f"{where} has no parameter {name!r}. It takes {', '.join(names) or 'no settings'}."
                + did_you_mean(name, [*names, *_OWN_KEYS.get(where.partition(".")[0], ())])
            )
    defaults = {name: parameters[name] for name in names if parameters[name] is not inspect.Parameter.empty}
    settings = read_settings(where, function, settings)
    scope = {**problem.defaults, **problem.settings} if problem else {**defaults, **settings}
    for name, value in settings.items():
        value = _resolve(f"{where}.{name}", value, grid, scope)
        settings[name] = _as_expected(f"{where}.{name}", value, function, name, grid)
    return Call(where, function, dict(sorted(settings.items())), defaults, names, supplied)


def read_settings(where: str, function: Function, settings: Mapping[str, Any]) -> dict[str, Any]:
    """Read settings such as `no` and `1/2` as `function` expects them. Values from Python stay as they are."""

    def read(name: str, value: Any) -> Any:
        if not _holds(value, Typed):
            return value
        expected = _expected(function, name, value)
        return map_leaves(
            lambda x: x if _refers(x) else expected.read(f"{where}.{name}", x),
            value,
        )

    return {name: read(name, value) for name, value in settings.items()}


def check_complete(call: Call) -> None:
    for name in call.parameters:
        if name not in call.settings and name not in call.defaults:
            fix = (
                "Set `oracle: true`."
                if name == "truth"
                else f"Set {call.where}.{name}, or add a grid axis {name!r}."
            )
            raise InputError(f"{call.where} needs a value for {name!r}. {fix}")


def resolve_constant(where: str, value: Any, grid: Grid, problem: Call) -> Any:
    """Resolve `${problem.x}` in a value that must be the same at every grid point."""
    value = _resolve(where, value, grid, {**problem.defaults, **problem.settings})
    for source in _sources(value):
        raise InputError(
            f"{where} must be the same at every grid point, but follows the axis {source.axis!r}."
        )
    return value


def resolve_formulas(where: str, value: Any) -> Any:
    """Work out each `${calc:...}` in `value` that refers neither to the grid nor to the problem."""

    def resolve(leaf: Any) -> Any:
        return _resolve(where, leaf, Grid({}), {}) if _refers(leaf) and not PER_POINT.search(leaf) else leaf

    return map_leaves(resolve, value)


def split_target(target: Any) -> tuple[str, str]:
    owner, _, parameter = str(target).rpartition(".")
    return owner, parameter


def _named_parameters(
    where: str, function: Function, positional: tuple[str, ...]
) -> tuple[dict[str, Any], bool]:
    """Return the defaults of the parameters after the positional ones, and whether any keyword is taken."""
    try:
        takes = signature(function)
    except TypeError, ValueError:  # some compiled functions do not tell
        return {}, True
    try:
        taken = takes.bind_partial(*positional).arguments
    except TypeError:
        shown = takes.format(quote_annotation_strings=False)
        raise InputError(
            f"{where} is called with ({', '.join(positional)}) first, but takes {shown}."
        ) from None
    rest = [parameter for name, parameter in takes.parameters.items() if name not in taken]
    named = {p.name: p.default for p in rest if p.kind in (p.POSITIONAL_OR_KEYWORD, p.KEYWORD_ONLY)}
    return named, any(p.kind is p.VAR_KEYWORD for p in rest)


def _resolve(where: str, value: Any, grid: Grid, problem: dict[str, Any], depth: int = 0) -> Any:
    """Replace `${problem.x}` and `${grid.x}` by a literal, or by what stands for the grid's value."""
    if depth > 20:
        raise InputError(f"{where} refers to itself.")

    def look_up(section: str, name: str) -> Any:
        known: dict[str, Any] = problem
        if section == "grid":
            known = {
                column: FromAxis(key, column) for key, axis in grid.axes.items() for column in axis.columns
            }
        if name not in known:
            raise InputError(
                f"{where} refers to ${{{section}.{name}}}, which is not set.{did_you_mean(name, known)}"
            )
        return _resolve(where, known[name], grid, problem, depth + 1)

    def read(tokens: Iterator[re.Match[str]], *, in_calc: bool) -> Any:
        text: list[str] = [""]
        operands: list[Any] = []
        for token in tokens:
            if token[0] == "}" and in_calc:
                return _calc(where, text, operands, grid)
            if token[1] or CALC.match(token[0]):
                operands.append(look_up(token[1], token[2]) if token[1] else read(tokens, in_calc=True))
                text.append("")
            else:
                text[-1] += token[0]
        if in_calc:
            raise InputError(f"{where} has a ${{calc:...}} without its closing brace.")
        return text, operands

    def resolve(leaf: Any) -> Any:
        if not _refers(leaf):
            return leaf
        text, operands = read(_TOKEN.finditer(leaf), in_calc=False)
        if text == ["", ""]:
            return operands[0]
        pieces = [text[0], *(piece for pair in zip(operands, text[1:], strict=True) for piece in pair)]
        if (
            isinstance(leaf, Typed)
            and PER_POINT.search(leaf)
            and "" not in text[1:-1]
            and is_formula(_formula(text))
        ):
            return _TextOrFormula(pieces)
        return Text(pieces) if _holds(pieces, PerPoint) else "".join(map(str, pieces))

    return map_leaves(resolve, value)


class _TextOrFormula(Text):
    """Such as `${grid.n}/2`, until it is known what the function expects."""


def _refers(leaf: Any) -> bool:
    return isinstance(leaf, str) and bool(PER_POINT.search(leaf) or CALC.search(leaf))


def _formula(text: list[str]) -> str:
    return text[0] + "".join(f"_{index}{piece}" for index, piece in enumerate(text[1:]))


def _calc(
    where: str, text: list[str], operands: list[Any], grid: Grid, expected: Expected | None = None
) -> Any:
    """The formula that has `operands` between the pieces of `text`, or its value if that is constant."""
    numbers = Expected(("float", "int"))
    calc = Calc(_formula(text), _expecting(where, operands, numbers, grid), expected or Expected())
    try:
        first = calc.at(grid, dict.fromkeys(grid.axes, 0))
    except InputError as error:
        raise InputError(f"{where}: {error}") from None
    return calc if calc.sources() else first


def _expected(function: Function, name: str, value: Any) -> Expected:
    expected = Expected.by(function, name)
    # In `dict[str, float]`, the text is the keys'.
    is_mixed = isinstance(value, dict) and expected.text and (expected.number or "bool" in expected.kinds)
    return replace(expected, kinds=tuple(k for k in expected.kinds if k != "text")) if is_mixed else expected


def _as_expected(where: str, value: Any, function: Function, name: str, grid: Grid) -> Any:
    """Settle what is still in doubt in a resolved setting: values from the grid, and formulas."""
    if not _holds(value, PerPoint):
        return value
    typed = any(source.column in grid.axes[source.axis].typed for source in _sources(value))
    if not typed and not _holds(value, _TextOrFormula):
        return value
    return _expecting(where, value, _expected(function, name, value), grid)


def _expecting(where: str, value: Any, expected: Expected, grid: Grid) -> Any:
    def settle(leaf: Any) -> Any:
        if isinstance(leaf, FromAxis) and leaf.column in grid.axes[leaf.axis].typed:
            expected.read(f"{where}, from grid.{leaf.column},", grid.axes[leaf.axis].typed[leaf.column])
            return replace(leaf, expected=expected)
        if not isinstance(leaf, _TextOrFormula):
            return leaf
        text, operands = leaf.pieces[::2], leaf.pieces[1::2]
        if expected.number:
            return _calc(where, text, operands, grid, expected)
        first = _fill(operands, grid, dict.fromkeys(grid.axes, 0))
        if expected.text or set("".join(text)) <= {"-"} or any(isinstance(x, str) for x in first):
            return Text(leaf.pieces) if leaf.sources() else leaf.at(grid, {})
        raise InputError(
            f'{where} is {leaf!r}. Write "${{calc:{leaf!r}}}" for the number. '
            "If it is text, annotate the parameter as str."
        )

    return map_leaves(settle, value)


def _holds(value: Any, kind: type) -> bool:
    return any(isinstance(leaf, kind) for leaf in leaves(value))


def _fill(value: Any, grid: Grid, indices: Mapping[str, int]) -> Any:
    return map_leaves(lambda leaf: leaf.at(grid, indices) if isinstance(leaf, PerPoint) else leaf, value)


def _sources(value: Any) -> list[FromAxis]:
    return [source for leaf in leaves(value) if isinstance(leaf, PerPoint) for source in leaf.sources()]

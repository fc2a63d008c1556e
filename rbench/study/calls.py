"""Bind a function's parameters to literal settings and to grid axes."""

import inspect
import re
import reprlib
from collections.abc import Callable, Mapping
from contextlib import suppress
from dataclasses import dataclass, field, fields
from functools import partial
from typing import Any, NamedTuple

from rbench.errors import InputError, did_you_mean
from rbench.study import checks
from rbench.study.grid import Grid
from rbench.study.model import Function, Method, Metric

PER_POINT = re.compile(r"\$\{\s*(problem|grid)\.([^}.\[\s]+)\s*\}")
_OWN_KEYS = {"methods": [key.name for key in fields(Method)], "metrics": [key.name for key in fields(Metric)]}
_BRIEF = reprlib.Repr()
_BRIEF.maxstring = _BRIEF.maxother = 200
_BRIEF.maxlist = _BRIEF.maxtuple = _BRIEF.maxdict = 20
brief = _BRIEF.repr


class FromAxis(NamedTuple):
    """Stands for a column's value at the grid point."""

    axis: str
    column: str

    def __repr__(self) -> str:
        return f"${{grid.{self.column}}}"


class Text(NamedTuple):
    """Stands for a string that has values from the grid inside it."""

    pieces: list[Any]

    def __repr__(self) -> str:
        return "".join(map(str, self.pieces))


@dataclass(frozen=True)
class Call:
    where: str  # such as "methods.trimmed"
    function: Function
    settings: dict[str, Any]  # may hold FromAxis and Text, at any depth
    defaults: dict[str, Any]
    parameters: list[str]  # those that a setting can have by name
    supplied: tuple[str, ...]  # which of rng, truth and data the engine passes by keyword
    columns: dict[str, list[FromAxis]] = field(default_factory=dict)  # by parameter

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
                re.fullmatch(r"truth|\w+_true", next(iter(inspect.signature(self.function).parameters)))
                is not None
            )
        return False

    @property
    def shown_settings(self) -> dict[str, Any]:
        """The settings as numbers and short texts."""
        plain = (type(None), bool, int, float, str)
        return {
            name: value if type(value) in plain else brief(value) for name, value in self.settings.items()
        }

    def settings_at(self, grid: Grid, indices: Mapping[str, int]) -> dict[str, Any]:
        def fill(value: Any) -> Any:
            if isinstance(value, FromAxis):
                return grid.axes[value.axis].columns[value.column][indices[value.axis]]
            if isinstance(value, Text):
                return "".join(str(fill(piece)) for piece in value.pieces)
            return value

        return {
            name: map_leaves(fill, value) if name in self.columns else value
            for name, value in self.settings.items()
        }


def map_leaves(change: Callable[[Any], Any], value: Any) -> Any:
    if type(value) is dict:
        return {key: map_leaves(change, item) for key, item in value.items()}
    if type(value) in (list, tuple):
        return type(value)(map_leaves(change, item) for item in value)
    return change(value)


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
    columns: dict[str, list[FromAxis]] = {}
    scope = {**problem.defaults, **problem.settings} if problem else {**defaults, **settings}
    for name, value in settings.items():
        settings[name] = _resolve(f"{where}.{name}", value, grid, scope)
        if sources := _sources(settings[name]):
            columns[name] = sources
    return Call(where, function, dict(sorted(settings.items())), defaults, names, supplied, columns)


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


def split_target(target: Any) -> tuple[str, str]:
    owner, _, parameter = str(target).rpartition(".")
    return owner, parameter


def _named_parameters(
    where: str, function: Function, positional: tuple[str, ...]
) -> tuple[dict[str, Any], bool]:
    """Return the defaults of the parameters after the positional ones, and whether any keyword is taken."""
    try:
        signature = inspect.signature(function)
    except TypeError, ValueError:  # some compiled functions do not tell
        return {}, True
    try:
        taken = signature.bind_partial(*positional).arguments
    except TypeError:
        raise InputError(
            f"{where} is called with ({', '.join(positional)}) first, but takes {signature}."
        ) from None
    rest = [parameter for name, parameter in signature.parameters.items() if name not in taken]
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

    def resolve(leaf: Any) -> Any:
        if not isinstance(leaf, str) or not PER_POINT.search(leaf):
            return leaf
        split = PER_POINT.split(leaf)
        pieces = [split[0]]
        for section, name, text in zip(split[1::3], split[2::3], split[3::3], strict=True):
            pieces += [look_up(section, name), text]
        if PER_POINT.fullmatch(leaf):
            return pieces[1]
        return Text(pieces) if _sources(pieces) else "".join(map(str, pieces))

    return map_leaves(resolve, value)


def _sources(value: Any) -> list[FromAxis]:
    found: list[FromAxis] = []

    def note(leaf: Any) -> None:
        found.extend(
            [leaf] if isinstance(leaf, FromAxis) else _sources(leaf.pieces) if isinstance(leaf, Text) else []
        )

    map_leaves(note, value)
    return found

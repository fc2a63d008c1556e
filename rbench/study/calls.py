"""Bind a function's parameters to literal settings and to grid axes."""

import inspect
import re
import reprlib
from collections.abc import Mapping
from dataclasses import dataclass, fields
from functools import cached_property, partial
from typing import Any

from rbench.errors import InputError, did_you_mean
from rbench.study import checks
from rbench.study.expected import Expected, signature
from rbench.study.grid import Grid
from rbench.study.interpolation import (
    FromAxis,
    PerPoint,
    as_expected,
    fill,
    is_ambiguous,
    resolve,
    sources_of,
)
from rbench.study.model import Function, Method, Metric
from rbench.study.nested import holds
from rbench.study.unquoted import Unquoted

_OWN_KEYS = {"methods": [key.name for key in fields(Method)], "metrics": [key.name for key in fields(Metric)]}
_BRIEF = reprlib.Repr(maxstring=200, maxother=200, maxlist=20, maxtuple=20, maxdict=20)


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
        return {name: sources for name, value in self.settings.items() if (sources := sources_of(value))}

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
        try:
            first = next(iter(signature(self.function).parameters), "")
        except TypeError, ValueError:
            return False
        return first == "truth" or first.endswith("_true")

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
            name: fill(value, grid, indices) if name in self._varying else value
            for name, value in self.settings.items()
        }

    @cached_property
    def _varying(self) -> set[str]:
        return {name for name, value in self.settings.items() if holds(value, PerPoint)}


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
        replaced = {name: value for name, value in settings.items() if name in function.keywords}
        settings = {**function.keywords, **settings, **read_settings(where, function, replaced)}
        function = function.func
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
        value = resolve(f"{where}.{name}", value, grid, scope)
        if is_ambiguous(value, grid):
            value = as_expected(f"{where}.{name}", value, Expected.by(function, name), grid)
        settings[name] = value
    return Call(where, function, dict(sorted(settings.items())), defaults, names, supplied)


def read_settings(where: str, function: Function, settings: Mapping[str, Any]) -> dict[str, Any]:
    """Read settings such as `no` and `1/2` as `function` expects them. Values from Python stay as they are."""
    return {
        name: Expected.by(function, name).read(f"{where}.{name}", value) if holds(value, Unquoted) else value
        for name, value in settings.items()
    }


def check_complete(call: Call) -> None:
    for name in call.parameters:
        if name not in call.settings and name not in call.defaults:
            fix = f"Set {call.where}.{name}, or add a grid axis {name!r}."
            if name == "truth":
                fix = "Set `oracle: true`."
            raise InputError(f"{call.where} needs a value for {name!r}. {fix}")


def resolve_constant(where: str, value: Any, grid: Grid, problem: Call) -> Any:
    """Resolve `${problem.x}` in a value that must be the same at every grid point."""
    value = resolve(where, value, grid, {**problem.defaults, **problem.settings})
    if sources := sources_of(value):
        raise InputError(
            f"{where} must be the same at every grid point, but follows the axis {sources[0].axis!r}."
        )
    return value


def brief(value: Any) -> str:
    """A short text for messages, without the addresses that differ from run to run."""
    return re.sub(" at 0x[0-9a-fA-F]+", "", _BRIEF.repr(value))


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

"""Reads the declaration of a figure."""

from collections.abc import Mapping
from contextlib import suppress
from dataclasses import dataclass, field
from typing import Any

from rbench.analysis.selection import (
    NotInRun,
    Vocabulary,
    Where,
    as_list,
    bounds,
    known_entries,
    names,
    one_of,
)
from rbench.errors import InputError
from rbench.report import options
from rbench.report.labels import Label, parse_label
from rbench.study.checks import whole_number

_COMMON = ("kind", "methods", "where", "facet", "caption", "size", "columns", "titles", "letters")
_AXES = ("x", "log", "db", "xlabel", "ylabel")
_MARKINGS = ("legend", "xlim", "ylim", "xticks", "yticks", "hlines", "vlines")
_LINES = (*_COMMON, *_AXES, *_MARKINGS, "lines", "sharey")
APPEARANCE = ("caption", "size", "titles", "letters", "log", "xlabel", "ylabel", "intervals", *_MARKINGS)
_KEYS = {
    "curves": (*_LINES, "y", "intervals", "along", "realization", "references"),
    "difference": (*_LINES, "y", "intervals", "baseline", "ratio"),
    "box": (*_LINES, "y"),
    "cdf": _LINES,
    "heatmap": (*_COMMON, *_AXES, "y", "value"),
    "image": (*_COMMON, "value", "realization"),
}
OUTSIDE = ("below", "above", "right")
INSIDE = {  # as shares of the panel's width and height
    "upper right": (1, 1),
    "upper left": (0, 1),
    "lower left": (0, 0),
    "lower right": (1, 0),
    "upper center": (0.5, 1),
    "lower center": (0.5, 0),
    "center left": (0, 0.5),
    "center right": (1, 0.5),
}
_FOR_LABELS = "On an axis of labels, choose them with `where` or `methods`, and rename them with `labels`."
Limits = tuple[float | None, float | None]
Positions = dict[float, Label | None]  # along an axis, each with its label if it has one


@dataclass(frozen=True)
class LegendSpec:
    place: str = "below"  # one of OUTSIDE or INSIDE, "best" or "none"
    columns: int | None = None
    panel: int = 1  # that holds a legend which is inside


@dataclass(frozen=True, kw_only=True)
class FigureSpec:
    """docs/reports.md explains the keys."""

    name: str
    variables: list[str]
    kind: str = "curves"
    x: str | None = None  # the axis that a curve follows, or a heat map's columns
    y: str | None = None  # a heat map's rows
    x_metric: str | None = None
    methods: list[str] = field(default_factory=list)
    where: Where = field(default_factory=dict)
    facet: list[str] = field(default_factory=list)
    lines: list[str] = field(default_factory=list)
    log: list[str] = field(default_factory=list)
    db: int = 0
    realization: int | None = None
    references: list[str] | None = None
    baseline: str | None = None
    ratio: bool = False
    intervals: str | None = None
    size: options.Size | None = None
    columns: int | None = None
    legend: LegendSpec = LegendSpec()
    titles: list[Label] | None = None
    letters: bool = False
    sharey: bool | None = None  # by default, unless that would flatten a panel
    xlim: Limits = (None, None)
    ylim: Limits = (None, None)
    xticks: Positions | None = None
    yticks: Positions | None = None
    hlines: Positions = field(default_factory=dict)
    vlines: Positions = field(default_factory=dict)
    xlabel: Label | None = None
    ylabel: Label | None = None
    caption: str = ""

    @property
    def shows_pictures(self) -> bool:
        return self.kind in ("image", "heatmap")


def parse_figure(name: str, declaration: object, vocabulary: Vocabulary) -> FigureSpec:
    """Raise InputError if the figure is malformed, and NotInRun if it is not about this run."""
    kind = declaration.get("kind") if isinstance(declaration, Mapping) else None
    kind = one_of(kind or "curves", _KEYS, "kind")
    keys = known_entries(declaration, _KEYS[kind])
    fields = {key: _READERS[key](value, key) for key, value in keys.items() if key in _READERS}
    variables = _variables(kind, keys, vocabulary)
    if kind == "heatmap":
        if "x" not in keys or "y" not in keys or keys["x"] == keys["y"]:
            raise InputError("a heat map needs two different axes, x and y.")
        fields |= {side: vocabulary.axis(keys[side], variables) for side in "xy"}
    elif kind == "curves" and keys.get("x") in [*vocabulary.info.metrics, "seconds"]:
        fields["x_metric"] = keys["x"]
        fields["x"] = vocabulary.axis(keys["along"], [*variables, keys["x"]]) if "along" in keys else None
    elif "along" in keys:
        vocabulary.metric(keys.get("x") or "")  # raises: `along` needs a metric as x
    elif kind != "cdf" and "x" in keys:
        fields["x"] = vocabulary.axis(keys["x"], variables)
    if "references" in keys:
        fields["references"] = []
        for one in names(keys["references"] or None, "references"):
            with suppress(NotInRun):
                known = vocabulary.known(one, vocabulary.info.references, "reference", "references")
                fields["references"].append(known)
    if "baseline" in keys:
        fields["baseline"] = vocabulary.known(keys["baseline"], vocabulary.info.methods, "method", "methods")
    where = vocabulary.where(keys.get("where"), variables)
    spec = FigureSpec(name=options.file_name(name), kind=kind, variables=variables, where=where, **fields)
    _check_axes(spec, vocabulary)
    return spec


def variable_key(kind: str) -> str:
    """The key that names what a kind of figure shows."""
    return {"cdf": "x", "heatmap": "value", "image": "value"}.get(kind, "y")


def _variables(kind: str, keys: Mapping[str, Any], vocabulary: Vocabulary) -> list[str]:
    key = variable_key(kind)
    wanted, info = names(keys.get(key), key), vocabulary.info
    if kind != "image":
        return [*map(vocabulary.metric, wanted)] or [vocabulary.metric(None)]
    choices = [*info.examples, *info.metrics]
    wanted = wanted or list(info.examples)[:1] or ["value"]
    return [vocabulary.known(one, choices, "example", "examples") for one in wanted]


def _check_axes(spec: FigureSpec, vocabulary: Vocabulary) -> None:
    for axis in (*spec.facet, *spec.lines):
        if axis not in ("metric", "estimator"):
            vocabulary.axis(axis, spec.variables)
    used = [axis for axis in (spec.x, spec.y, *spec.facet, *spec.lines) if axis]
    for axis in used:
        if used.count(axis) > 1:
            raise InputError(f"{axis!r} can be only one of x, facet and lines.")
    for side in spec.log:
        one_of(side, ["x", "y", "value"] if spec.kind == "heatmap" else ["x", "y"], "choice of `log`")
    for side, limits in (("x", spec.xlim), ("y", spec.ylim)):
        if limits[0] is not None and limits[0] == limits[1]:
            raise InputError(f"{side}lim needs two different ends.")
    if spec.kind == "box":
        refuse_x_numbers(spec, "boxes stand at even steps, each with its label")
    if spec.kind == "difference" and not spec.ratio and spec.db:
        raise InputError("a difference has no value in dB. Add `ratio: true`.")


def refuse_x_numbers(spec: FigureSpec, cause: str) -> None:
    """Raise InputError for the keys that need an x axis of numbers. `cause` says why this one is not."""
    for key, given in (("xticks", spec.xticks is not None), ("xlim", spec.xlim != (None, None))):
        if given:
            raise InputError(f"{key} needs an x axis of numbers, but {cause}. {_FOR_LABELS}")


def _x_ticks(value: object, key: str) -> Positions:
    for at in value if isinstance(value, Mapping) else as_list(value):
        try:
            options.number(at, key)
        except InputError as error:
            raise InputError(f"{error} {_FOR_LABELS}") from None
    return _positions(value, key)


def _legend(value: object, key: str) -> LegendSpec:
    with options.errors_about(key):
        keys = known_entries(
            value if isinstance(value, Mapping) else {"place": value}, ("place", "columns", "panel")
        )
        place = keys.pop("place", True)
        place = "none" if options.is_none(place) else "below" if place is True else place
        counts = {name: whole_number(name, count, 1) for name, count in keys.items()}
        return LegendSpec(one_of(place, [*OUTSIDE, *INSIDE, "best", "none"], "place"), **counts)


def _positions(value: object, key: str) -> Positions:
    if isinstance(value, Mapping):
        return {options.number(at, key): parse_label(label, key) for at, label in value.items()}
    return dict.fromkeys(options.number(at, key) for at in as_list(value))


def _titles(value: object, key: str) -> list[Label]:
    return [] if options.is_none(value) else [parse_label(title, key) for title in as_list(value)]


def _decibels(value: object, key: str) -> int:
    """Return the factor before the logarithm, or 0. Python takes 1 for true, and 0 for false."""
    factors = {True: 10, False: 0, 10: 10, 20: 20}
    return factors[one_of(value, factors, "choice of `db`")]


def _intervals(value: object, key: str) -> str:
    return one_of("none" if options.is_none(value) else value, ("bands", "bars", "none"), "kind of intervals")


def _realization(value: object, key: str) -> int:
    if type(value) is not int or value < 0:
        raise InputError(f"realization is a number from 0 up, not {value!r}.")
    return value


_READERS: dict[str, Any] = {  # of the keys that need nothing but their value
    **dict.fromkeys(("methods", "facet", "lines"), names),
    **dict.fromkeys(("xlim", "ylim"), bounds),
    **dict.fromkeys(("yticks", "hlines", "vlines"), _positions),
    "xticks": _x_ticks,
    **dict.fromkeys(("xlabel", "ylabel", "caption"), parse_label),
    **dict.fromkeys(("ratio", "letters", "sharey"), options.flag),
    "size": lambda value, key: options.size(value),
    "columns": lambda value, key: whole_number(key, value, 1, 36),
    "log": lambda value, key: as_list(value),
    "legend": _legend,
    "titles": _titles,
    "db": _decibels,
    "intervals": _intervals,
    "realization": _realization,
}

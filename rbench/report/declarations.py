"""Reads a study's `figures:`, and checks them with its `claims:` and `labels:` before a run."""

import re
from collections.abc import Iterator, Mapping
from contextlib import contextmanager, suppress
from dataclasses import dataclass, field
from typing import Any

from rbench.analysis.claim_syntax import parse_claim
from rbench.analysis.selection import Absent, Vocabulary, as_list, bounds, keyed, names, one_of, positions
from rbench.errors import InputError
from rbench.store.view import StudyInfo

_COMMON = ("kind", "methods", "where", "facet", "caption")
_AXES = ("x", "log", "db", "xlim", "ylim", "xlabel", "ylabel")
_KEYS = {
    "curves": (*_COMMON, *_AXES, "y", "along", "lines", "realization", "references"),
    "cdf": (*_COMMON, *_AXES, "lines"),
    "heatmap": (*_COMMON, "x", "y", "value", "log", "db", "xlabel", "ylabel"),
    "image": (*_COMMON, "value", "realization"),
}
Limits = tuple[float | None, float | None]


@dataclass(frozen=True, kw_only=True)
class FigureSpec:
    name: str
    variables: list[str]
    kind: str = "curves"
    x: str | None = None  # the axis that a curve follows, or a heat map's columns
    y: str | None = None  # a heat map's rows
    x_metric: str | None = None
    methods: list[str] = field(default_factory=list)
    where: dict[str, Any] = field(default_factory=dict)
    facet: list[str] = field(default_factory=list)
    lines: list[str] = field(default_factory=list)
    log: list[str] = field(default_factory=list)
    db: int = 0
    realization: int | None = None
    references: list[str] | None = None
    xlim: Limits = (None, None)
    ylim: Limits = (None, None)
    xlabel: str | None = None
    ylabel: str | None = None
    caption: str = ""


def check(info: StudyInfo, coords: Mapping[str, list[Any]]) -> None:
    """Raise InputError for a malformed figure, claim or label. `coords` has each grid axis's values.

    Methods and axis values that the study lacks are no error, as an override may have removed them.
    """
    vocabulary = Vocabulary(info)
    for key, kind, wanted in (("labels", Mapping, "text"), ("figures", Mapping, "declarations")):
        if not isinstance(getattr(info, key), kind):
            raise InputError(f"{key} must map names to {wanted}.")
    if not isinstance(info.claims, list):
        raise InputError("claims must be a list.")
    for name, text in info.labels.items():
        if not isinstance(text, str | int | float):
            raise InputError(f"labels.{name} must be text, not {text!r}. Put it in quotes.")
    for name, declaration in info.figures.items():
        if declaration is not None:
            with _about(f"figures.{name}"):
                _check_ranges(parse_figure(name, declaration, vocabulary).where, coords)
    for number, declaration in enumerate(info.claims):
        with _about(f"claims[{number}]"):
            _check_ranges(parse_claim(declaration, vocabulary).where, coords)


@contextmanager
def _about(what: str) -> Iterator[None]:
    try:
        with suppress(Absent):
            yield
    except InputError as error:
        raise InputError(f"{what}: {error}") from None


def _check_ranges(where: dict[str, Any], coords: Mapping[str, list[Any]]) -> None:
    for axis in where.keys() & coords.keys():
        with suppress(Absent):
            positions(axis, list(coords[axis]), where[axis], strict=False)


def parse_figure(name: str, declaration: Any, vocabulary: Vocabulary) -> FigureSpec:
    """Raise InputError if the figure is malformed, and Absent if it is not about this run."""
    if not re.fullmatch(r"\w[\w.-]{0,99}", str(name)):
        raise InputError("a figure's name is that of its files, so use letters, digits, '_', '-' and '.'.")
    kind = declaration.get("kind") if isinstance(declaration, Mapping) else None
    kind = one_of(kind or "curves", _KEYS, "kind")
    keys = keyed(declaration, _KEYS[kind])
    info = vocabulary.info
    key = {"curves": "y", "cdf": "x"}.get(kind, "value")
    if kind == "image":
        wanted = names(keys.get(key), key) or list(info.examples)[:1] or ["value"]
        choices = [*info.examples, *info.metrics]
        variables = [vocabulary.known(one, choices, "example", ["examples"]) for one in wanted]
    else:
        variables = [vocabulary.metric(one) for one in names(keys.get(key), key) or [None]]  # type: ignore[list-item]
    fields: dict[str, Any] = {"where": vocabulary.where(keys.get("where"), variables)}
    if kind == "heatmap":
        if "x" not in keys or "y" not in keys or keys["x"] == keys["y"]:
            raise InputError("a heat map needs two different axes, x and y.")
        fields |= {side: vocabulary.axis(keys[side], variables) for side in "xy"}
    elif kind == "curves":
        fields |= _abscissa(keys, variables, vocabulary)
    for option in ("facet", "lines"):
        fields[option] = names(keys.get(option), option)
        for axis in fields[option]:
            if axis not in ("metric", "estimator"):
                vocabulary.axis(axis, variables)
    used = [axis for axis in (fields.get("x"), fields.get("y"), *fields["facet"], *fields["lines"]) if axis]
    for axis in used:
        if used.count(axis) > 1:
            raise InputError(f"{axis!r} can be only one of x, facet and lines.")
    sides = ["value"] if kind == "heatmap" else ["x", "y"]
    fields["log"] = [
        one_of(side, ["x", "y", *sides], "choice of `log`")
        for side in dict.fromkeys(as_list(keys.get("log")))
    ]
    decibels = one_of(keys.get("db", False), (True, False, 10, 20), "choice of `db`")
    fields["db"] = 10 if decibels is True else int(decibels)
    if "realization" in keys:
        fields["realization"] = keys["realization"]
        if type(keys["realization"]) is not int or keys["realization"] < 0:
            raise InputError(f"realization is a number from 0 up, not {keys['realization']!r}.")
    if "references" in keys:
        fields["references"] = []
        for one in names(keys["references"] or None, "references"):
            with suppress(Absent):
                fields["references"].append(
                    vocabulary.known(one, info.references, "reference", ["references"])
                )
    fields |= {option: bounds(keys[option], option) for option in ("xlim", "ylim") if option in keys}
    fields |= {option: str(keys[option]) for option in ("xlabel", "ylabel", "caption") if option in keys}
    methods = names(keys.get("methods"), "methods")
    return FigureSpec(name=str(name), kind=kind, variables=variables, methods=methods, **fields)


def _abscissa(keys: dict[str, Any], variables: list[str], vocabulary: Vocabulary) -> dict[str, Any]:
    x = keys.get("x")
    if x in [*vocabulary.info.metrics, "seconds"]:
        return {
            "x_metric": x,
            "x": vocabulary.axis(keys["along"], [*variables, x]) if "along" in keys else None,
        }
    if "along" in keys:
        vocabulary.metric(x or "")
    return {"x": None if x is None else vocabulary.axis(x, variables)}

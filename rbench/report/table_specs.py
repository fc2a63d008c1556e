"""Reads the declaration of a table."""

import re
from collections.abc import Callable, Mapping
from dataclasses import dataclass, field
from typing import Any

from rbench.analysis.selection import Vocabulary, Where, known_entries, names, one_of
from rbench.errors import InputError
from rbench.report import options
from rbench.report.labels import parse_label
from rbench.report.numbers import ERROR_NOTES, NumberForm
from rbench.study.checks import whole_number

_LAYOUT = ("value", "rows", "columns", "methods", "where", "crossing", "baseline")
_FORM = ("percent", "digits", "scientific", "errors", "bold", "notes", "caption", "label", "wide")


@dataclass(frozen=True)
class CrossingSpec:
    level: float
    along: str


@dataclass(frozen=True, kw_only=True)
class TableSpec:
    """docs/reports.md explains the keys."""

    name: str
    forms: dict[str, NumberForm]  # of each metric, in order
    rows: list[str] = field(default_factory=list)
    columns: list[str] = field(default_factory=list)
    methods: list[str] = field(default_factory=list)
    where: Where = field(default_factory=dict)
    crossing: CrossingSpec | None = None
    baseline: str | None = None
    bold: bool = True
    notes: bool = True
    caption: str = ""
    label: str = ""
    wide: bool = False


def parse_table(name: str, declaration: object, vocabulary: Vocabulary) -> TableSpec:
    """Raise InputError if the table is malformed, and NotInRun if it is not about this run."""
    keys = known_entries(declaration, (*_LAYOUT, *_FORM))
    metrics = [*map(vocabulary.metric, names(keys.get("value"), "value"))] or [vocabulary.metric(None)]
    fields: dict[str, Any] = {
        key: names(keys[key], key) for key in ("rows", "columns", "methods") if key in keys
    }
    fields |= {key: options.flag(keys[key], key) for key in ("bold", "notes", "wide") if key in keys}
    if "caption" in keys:
        fields["caption"] = parse_label(keys["caption"], "caption")
    if "label" in keys:
        fields["label"] = str(keys["label"])
        if not re.fullmatch(r"[\w:./+-]+", fields["label"], re.ASCII):
            raise InputError(f"label is LaTeX's key for \\ref, such as tab:sizes, not {keys['label']!r}.")
    if "crossing" in keys:
        fields["crossing"] = _crossing(keys["crossing"], metrics, vocabulary)
    if "baseline" in keys:
        if "crossing" not in keys:
            raise InputError(
                "baseline is what a crossing's gains are measured from, so it goes with `crossing`."
            )
        fields["baseline"] = vocabulary.known(keys["baseline"], vocabulary.info.methods, "method", "methods")
    readers: dict[str, Callable[[Any, str], Any]] = {
        "percent": options.flag,
        "scientific": options.flag,
        "digits": lambda value, key: whole_number(key, value, 0, 12),
        "errors": _errors,
    }
    own = {key: _by_metric(keys[key], key, metrics, read) for key, read in readers.items() if key in keys}
    forms = {
        one: NumberForm(**{key: each[one] for key, each in own.items() if one in each}) for one in metrics
    }
    where = vocabulary.where(keys.get("where"), metrics)
    spec = TableSpec(name=options.file_name(name), forms=forms, where=where, **fields)
    placed = [*spec.rows, *spec.columns]
    for axis in placed:
        if axis not in ("metric", "estimator"):
            vocabulary.axis(axis, metrics)
        if placed.count(axis) > 1:
            raise InputError(f"{axis!r} can be only one of rows and columns.")
        if spec.crossing and axis == spec.crossing.along:
            raise InputError(f"the crossing runs along {axis!r}, so that is no row or column.")
    return spec


def _by_metric(
    value: object, key: str, metrics: list[str], read: Callable[[Any, str], Any]
) -> dict[str, Any]:
    """Read one setting for all metrics, or a mapping with each one's own."""
    given = value if isinstance(value, Mapping) else dict.fromkeys(metrics, value)
    return {one_of(metric, metrics, f"metric for `{key}`"): read(one, key) for metric, one in given.items()}


def _errors(value: object, key: str) -> str:
    value = "none" if options.is_none(value) else "pm" if value in ("±", "+-") else value
    return one_of(value, ERROR_NOTES, "form of errors")


def _crossing(value: object, metrics: list[str], vocabulary: Vocabulary) -> CrossingSpec:
    with options.errors_about("crossing"):
        keys = known_entries(value, ("level", "along"))
        if len(keys) < 2 or len(metrics) > 1:
            raise InputError("it takes one metric, with a level and an axis: {level: 1e-3, along: snr_db}.")
        return CrossingSpec(options.number(keys["level"], "level"), vocabulary.axis(keys["along"], metrics))

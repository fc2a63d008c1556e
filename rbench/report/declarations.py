"""Checks a study's style, figures, tables and claims before a run."""

from collections.abc import Mapping
from contextlib import suppress
from typing import Any

from rbench.analysis.claim_syntax import parse_claim
from rbench.analysis.selection import NotInRun, Vocabulary, Where, is_number, positions
from rbench.errors import InputError
from rbench.report.figure_specs import FigureSpec, parse_figure, refuse_x_numbers
from rbench.report.options import errors_about
from rbench.report.style import parse_style
from rbench.report.table_specs import parse_table
from rbench.store.view import StudyInfo

WHOLE_TABLES = ("summary", "leaderboard", "comparisons", "claims")  # the CSV files of every report


def check(info: StudyInfo, coords: Mapping[str, list[Any]]) -> None:
    """Raise InputError for a malformed declaration. `coords` has each grid axis's values.

    Methods and axis values that the study lacks are no error, as an override may have removed them.
    """
    vocabulary = Vocabulary(info)
    if not isinstance(info.claims, list):
        raise InputError("claims must be a list.")
    parse_style(info.style)
    for name, declaration in info.figures.items():
        if declaration is not None:
            with errors_about(f"figures.{name}"), suppress(NotInRun):
                spec = parse_figure(name, declaration, vocabulary)
                _check_ranges(spec.where, coords)
                _check_x(spec, info, coords)
    figures = {str(name).lower() for name, declaration in info.figures.items() if declaration is not None}
    for name, declaration in info.tables.items():
        if declaration is not None:
            with errors_about(f"tables.{name}"), suppress(NotInRun):
                if str(name).lower() in {*figures, *WHOLE_TABLES}:
                    owner = "a figure" if str(name).lower() in figures else "the report"
                    raise InputError(f"{owner} writes {name}.csv too. Give the table another name.")
                _check_ranges(parse_table(name, declaration, vocabulary).where, coords)
    for number, declaration in enumerate(info.claims):
        with errors_about(f"claims[{number}]"), suppress(NotInRun):
            _check_ranges(parse_claim(declaration, vocabulary).where, coords)


def _check_x(spec: FigureSpec, info: StudyInfo, coords: Mapping[str, list[Any]]) -> None:
    """The values of a metric's own axes are known only later."""
    if spec.kind not in ("curves", "difference") or spec.x_metric:
        return
    numeric = [axis for axis, values in coords.items() if all(map(is_number, values))]
    metrics = [info.metrics[name] for name in spec.variables if name in info.metrics]
    if spec.x in coords and spec.x not in numeric:
        refuse_x_numbers(spec, f"{spec.x!r} has labels")
    if not numeric and not any(metric.dims or metric.aggregate == "function" for metric in metrics):
        refuse_x_numbers(spec, "the study has none")


def _check_ranges(where: Where, coords: Mapping[str, list[Any]]) -> None:
    for axis in where.keys() & coords.keys():
        with suppress(NotInRun):
            positions(axis, list(coords[axis]), where[axis], strict=False)

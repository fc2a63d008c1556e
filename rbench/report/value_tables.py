"""Lays out the values of metrics in the rows and columns that a table asks for."""

import itertools
import math
from collections.abc import Callable, Iterator
from dataclasses import dataclass
from functools import cache

import numpy as np
import pandas as pd
import xarray as xr

from rbench.analysis.differences import PAIRED
from rbench.analysis.ranking import Leaderboard, board_of
from rbench.analysis.selection import NotInRun, select
from rbench.analysis.summary import Summary
from rbench.report.labels import Names, joined
from rbench.report.leaderboards import SHARE_NOTE, lacking_note, share_remark
from rbench.report.numbers import ERROR_NOTES, NONE, bounded, upper_bound, with_error
from rbench.report.panels import Labels, Point, labels_of, product
from rbench.report.statistics import Statistics, narrowed
from rbench.report.table_specs import TableSpec
from rbench.report.tables import DOMINATED, MISSES, MOST_ROWS, UPPER_BOUND, Cell, Span, Table

MOST_COLUMNS = 60
_NUMBERS = ("value", "se", "low", "high", "count", "share")


@dataclass(frozen=True)
class Tabulated:
    table: Table
    numbers: pd.DataFrame  # a row for each cell, unrounded and in the metric's units


class ValueTabulator:
    """Lays out arrays of statistics, one set for each metric, over (estimator, *axes)."""

    def __init__(self, statistics: Statistics, spec: TableSpec, entries: set[str] | None = None) -> None:
        """With `entries`, it shows only those of the leaderboard, and how each compares with the baseline."""
        self.statistics, self.spec, self.entries = statistics, spec, entries
        self.info, self.names = statistics.info, Names(statistics.info)
        self.methods, self.notes = statistics.methods(spec.methods)
        self.selected = statistics.selected(spec.where)

    def _arrays(self) -> dict[str, Summary]:
        """A metric's own axes are averaged over, as on the leaderboard, unless the table names one."""
        spec, arrays = self.spec, {}
        for metric in spec.forms:
            summary = self.statistics.summary(metric)
            own = [str(dim) for dim in summary["value"].dims if dim not in self.statistics.reader.dims]
            if not {*own} & {*spec.rows, *spec.columns, *spec.where}:
                summary = self._on_grid(self.statistics.board(metric))
                if own:
                    self.notes.append("Averaged over " + joined(" and ", map(self.names, own)) + ".")
            elif own:
                layout = summary["value"]
                index = layout.isel({dim: 0 for dim in layout.dims if dim not in own}, drop=True)
                index = index.copy(data=np.arange(index.size).reshape(index.shape))
                summary = summary | {"index": index.broadcast_like(layout).transpose(*layout.dims)}
            arrays[metric] = narrowed(summary, self._select)
            self.notes += self._lacking(metric)
        return arrays

    def _lacking(self, metric: str) -> list[str]:
        """Name the methods that have run, and get no row or column because the metric has nothing for them."""
        summary = self.statistics.summary(metric)
        held = summary["count"] + summary["failed"]
        ran = {entry.method for entry in self.statistics.entries if entry.calls}
        methods = [one for one in self.methods if one in ran and not held.sel(estimator=one).any()]
        return lacking_note(self.names(metric), [*map(self.names.method, methods)])

    def _select(self, array: xr.DataArray) -> xr.DataArray:
        array = array.sel(estimator=self.methods).transpose(*self.statistics.reader.dims, ...)
        return select(array, self.spec.where, strict=False)

    def _on_grid(self, board: Leaderboard) -> Summary:
        """Put a leaderboard's columns on the grid."""
        reader = self.statistics.reader
        coords = {axis: reader.results[axis].values.tolist() for axis in reader.axes}
        coords["estimator"] = reader.chosen
        order = ["estimator", *(axis for axis in reader.axes if axis not in board.points), *board.points]
        shape = [len(coords[dim]) for dim in order]
        points_shape = [len(coords[axis]) for axis in board.points]
        names = (*_NUMBERS, *PAIRED, "place", "failed", "dominated", "misses")
        arrays = {name: np.full(shape, np.nan) for name in names}
        for index, entry in enumerate(board.entries):
            if self.entries is not None and entry.label not in self.entries:
                continue
            own = {"estimator": entry.method} | entry.settings
            key = tuple(coords[dim].index(own[dim]) if dim in own else slice(None) for dim in order)
            for name, array in arrays.items():
                if name not in PAIRED or entry is not self.statistics.baseline:
                    array[key] = board.columns[name][index, :-1].reshape(points_shape)
        if len(board.entries) < 2:
            arrays["place"][:] = np.nan
        layout = xr.DataArray(arrays["value"], {dim: coords[dim] for dim in order}, order)
        return {name: layout.copy(deep=False, data=array) for name, array in arrays.items()}

    def _sides(self, labels: Labels) -> tuple[list[str], list[str]]:
        """The dimensions of the rows and the columns. Those that the declaration leaves out go where they fit."""
        rows = [dim for dim in self.spec.rows if dim in labels]
        columns = [dim for dim in self.spec.columns if dim in labels]
        left = [dim for dim, values in labels.items() if dim not in rows + columns and len(values) > 1]
        rows = [dim for dim in left if dim not in ("metric", "estimator")] + rows
        if "estimator" not in rows + columns:
            (columns if rows and not self.spec.crossing else rows).append("estimator")
        if "metric" not in rows + columns and ("metric" in left or not columns):
            columns.insert(len(columns) if self.spec.crossing else 0, "metric")
        return rows, columns

    def tabulate(self) -> Tabulated:
        spec = self.spec
        self.arrays = self._arrays()
        values = [summary["value"] for summary in self.arrays.values()]
        labels = {"metric": list(self.arrays)} | labels_of(values)
        row_dims, column_dims = self._sides(labels)
        fixed = {dim: labels[dim][0] for dim in labels if dim not in row_dims + column_dims}
        rows = self._lines({dim: labels[dim] for dim in row_dims}, MOST_ROWS, "rows")
        columns = self._lines({dim: labels[dim] for dim in column_dims}, MOST_COLUMNS, "columns")
        if not rows or not columns:
            raise NotInRun("It has no values yet")

        body, records = [], []
        numbers_at = self._statistics_lookup()
        for row, above in zip(rows, [{}, *rows], strict=False):
            cells = self._row_headings(row, above)
            for column in columns:
                point = fixed | row | column
                numbers = numbers_at(point)
                cells.append(self._cell(point["metric"], numbers))
                records += self._records({dim: point[dim] for dim in labels}, numbers)
            body.append(cells)
        if any(cell.number and cell.text.endswith("%]") for cells in body for cell in cells):
            self.notes.append(SHARE_NOTE)

        *groups, last = _spans([self._headings(column) for column in columns])
        corner = [{"estimator": "Method", "metric": ""}.get(dim, self.names(dim)) for dim in row_dims]
        title = self._title() + self._title_ending(fixed)
        notes = [*self._explanations(body), *self.notes] if spec.notes else self.notes
        table = Table(
            title=title,
            header=corner + [text for text, _ in last],
            rows=body,
            notes=list(dict.fromkeys(notes)),
            groups=[[("", len(corner)), *spans] if corner else spans for spans in groups],
            breaks=_breaks(rows, row_dims),
            caption=spec.caption or (title if spec.label or spec.wide else ""),
            label=spec.label,
            wide=spec.wide,
        )
        return Tabulated(table, pd.DataFrame(records).drop_duplicates())

    def _statistics_lookup(self) -> Callable[[Point], dict[str, float]]:
        """Return the function that gives a cell's statistics."""
        lookups = {metric: _Lookup(summary) for metric, summary in self.arrays.items()}

        @cache
        def places(metric: str, index: int) -> _Lookup:
            """Rank the methods at one index into a metric's own axes, which the leaderboard averages over."""
            board = board_of(self.statistics.reader, metric, self.statistics.entries, None, index)
            return _Lookup({"place": self._select(self._on_grid(board)["place"])})

        def numbers_at(point: Point) -> dict[str, float]:
            numbers = lookups[point["metric"]](point)
            if self.spec.bold and math.isfinite(index := numbers.get("index", math.nan)):
                numbers |= places(point["metric"], int(index))(point)
            return numbers

        return numbers_at

    def _title_ending(self, fixed: Point) -> str:
        """The end of the title, which names the axes that are held at one value."""
        where = self.selected | {dim: value for dim, value in fixed.items() if dim != "metric"}
        for summary in self.arrays.values():
            where |= {
                str(dim): value.item() for dim, value in summary["value"].coords.items() if not value.ndim
            }
        return " at " + self.names.point(where) if where else ""

    def _lines(self, labels: Labels, most: int, what: str) -> list[Point]:
        """The rows or columns that hold anything. A method is listed once along an axis that it does not take."""
        held = {}
        for metric, summary in self.arrays.items():
            filled = (summary["count"] > 0) | (summary["failed"] > 0)
            held[metric] = _Lookup({"any": filled.any([dim for dim in filled.dims if dim not in labels])})

        def wanted(line: Point) -> bool:
            if any(line[dim] != labels[dim][0] for dim in line if self._ignores(dim, line)):
                return False
            return any(
                find(line)["any"] for metric, find in held.items() if line.get("metric", metric) == metric
            )

        lines = list(itertools.islice(filter(wanted, product(labels)), most + 1))
        if len(lines) > most:
            self.notes.append(f"Shows the first {most} {what}; summary.csv has all.")
        return lines[:most]

    def _ignores(self, dim: str, line: Point) -> bool:
        """Whether a line's method or metric has nothing to do with one of its axes."""
        if dim in self.info.method_axes and "estimator" in line:
            return dim not in self.info.methods[line["estimator"]].axes
        return dim != "metric" and "metric" in line and dim not in self.arrays[line["metric"]]["value"].dims

    def _name(self, dim: str, line: Point) -> str:
        if dim == "metric":
            return self.names(line[dim]) + (" (%)" if self.spec.forms[line[dim]].percent else "")
        if dim == "estimator":
            return self.names.method(line[dim]) + self.names.oracle_remark(line[dim])
        return "" if self._ignores(dim, line) else self.names.value(line[dim])

    def _row_headings(self, row: Point, above: Point) -> list[Cell]:
        """Leave blank those that repeat the row above, from the left. The last is always written."""
        cells, repeats = [], True
        for level, (dim, value) in enumerate(row.items(), 1):
            repeats = repeats and level < len(row) and dim in above and above[dim] == value
            is_number = not isinstance(value, str | bool)
            cells.append(Cell("") if repeats else Cell(self._name(dim, row), number=is_number))
        return cells

    def _headings(self, column: Point) -> list[str]:
        """One for each level. Numbers come with their axis's name, which the last level has once, above them."""
        texts = []
        for dim, value in column.items():
            name = self._name(dim, column)
            if not name or isinstance(value, str):
                texts.append(name)
            elif dim == [*column][-1] and dim not in self.info.method_axes:
                texts += [self.names(dim), name]
            else:
                texts.append(self.names.point({dim: value}))
        return texts or ["Value"]

    def _title(self) -> str:
        return joined(", ", (self._name("metric", {"metric": metric}) for metric in self.spec.forms))

    def _cell(self, metric: str, numbers: dict[str, float]) -> Cell:
        value, form = numbers["value"], self.spec.forms[metric]
        if math.isnan(value):
            return Cell(NONE, number=True)
        text = with_error(value, numbers["se"], form)
        marks = (DOMINATED if numbers["dominated"] == 1 else "") + (MISSES if numbers["misses"] == 1 else "")
        if value == numbers["se"] == 0 < numbers["high"] and (form.digits is None or form.scientific):
            text = "<" + upper_bound(numbers["high"], form)
            marks += UPPER_BOUND
        kind = "diff" if math.isnan(numbers.get("ratio", math.nan)) else "ratio"
        gap = [numbers.get(name, math.nan) for name in (kind, f"{kind}_low", f"{kind}_high")]
        detail = "" if math.isnan(gap[0]) or self.entries is None else f"{kind} {bounded(*gap)}"
        best = self.spec.bold and numbers.get("place") == 1
        return Cell(text + share_remark(numbers["share"]), number=True, bold=best, marks=marks, detail=detail)

    def _records(self, point: Point, numbers: dict[str, float]) -> list[Point]:
        if not numbers["count"] > 0:
            return []
        own = {dim: None if self._ignores(dim, point) else value for dim, value in point.items()}
        return [own | {name: numbers[name] for name in _NUMBERS} | {"count": int(numbers["count"])}]

    def _explanations(self, body: list[list[Cell]]) -> Iterator[str]:
        forms = self.spec.forms.values()
        if all(form.percent for form in forms) and not self.spec.crossing:
            yield "Values are percentages."
        yield from (ERROR_NOTES[form.errors] for form in forms)
        cells = [cell for row in body for cell in row]
        if any(cell.bold for cell in cells):
            yield "Bold: no method is clearly better at that point."


class _Lookup:
    """The statistics at a point, without the cost of xarray's indexing."""

    def __init__(self, summary: Summary) -> None:
        layout = next(iter(summary.values()))
        self.places = {
            dim: {label: n for n, label in enumerate(values)} for dim, values in labels_of([layout]).items()
        }
        self.arrays = {name: array.transpose(*layout.dims).values for name, array in summary.items()}

    def __call__(self, point: Point) -> dict[str, float]:
        key = tuple(places.get(point[dim]) for dim, places in self.places.items())
        return {name: math.nan if None in key else float(array[key]) for name, array in self.arrays.items()}


def _breaks(rows: list[Point], dims: list[str]) -> list[int]:
    """The rows at which the outermost of several dimensions changes, unless it does at every row."""
    if len(dims) < 2:
        return []
    breaks = [number for number in range(1, len(rows)) if rows[number][dims[0]] != rows[number - 1][dims[0]]]
    return breaks if len(breaks) < len(rows) - 1 else []


def _spans(headings: list[list[str]]) -> list[list[Span]]:
    """Merge the equal headings of neighbouring columns, level by level. A lone heading sinks to the last level."""
    depth = max(map(len, headings))
    headings = [sorted(texts + [""] * (depth - len(texts)), key=bool) for texts in headings]
    levels = []
    for level in range(depth - 1):
        runs = itertools.groupby(texts[: level + 1] for texts in headings)
        spans = [(texts[-1], len(list(run))) for texts, run in runs]
        if any(text for text, _ in spans):
            levels.append(spans)
    return [*levels, [(texts[-1], 1) for texts in headings]]

"""Turns the declaration of a table into rows of cells."""

import itertools
import math
from collections.abc import Iterator
from dataclasses import dataclass, replace
from typing import Any

import numpy as np
import pandas as pd
import xarray as xr

from rbench import analysis
from rbench.analysis.ranking import Board, board_of
from rbench.analysis.selection import NotInRun, plain, select
from rbench.analysis.summary import Summary
from rbench.report.labels import Names, joined
from rbench.report.leaderboards import SHARE_NOTE, lacking_note
from rbench.report.numbers import ERROR_NOTES, upper_bound, with_error, with_interval
from rbench.report.panels import labels_of, product
from rbench.report.statistics import Statistics, narrowed
from rbench.report.table_specs import Errors, NumberForm, TableSpec
from rbench.report.tables import MISSES, MOST_ROWS, Cell, Span, Table
from rbench.report.wording import NONE, bounded, percent

MOST_COLUMNS = 60
MOST_ENTRIES = 12  # across a default table
_NUMBERS = ("value", "se", "low", "high", "count", "share")
_COMPARED = ("place", "diff", "diff_low", "diff_high", "ratio", "ratio_low", "ratio_high")
_GAIN = "gain "  # stands beside a crossing as a metric would; no metric's name ends in a space
Point = dict[str, Any]


@dataclass(frozen=True)
class Tabulated:
    table: Table
    numbers: pd.DataFrame  # a row for each cell, unrounded and in the metric's units


def tabulate(statistics: Statistics, spec: TableSpec) -> Tabulated:
    """Raise NotInRun if there is nothing to show."""
    return (_Crossings if spec.crossing else _Values)(statistics, spec).tabulate()


def points_table(statistics: Statistics, metric: str, title: str, errors: Errors) -> Table | None:
    """The default table of a metric: the best methods at each grid point, if there are several points."""
    board = statistics.board(metric)
    if len(board.points) < 2 or not board.columns["count"].any():
        return None
    best = [board.entries[index] for index in board.overall().index[:MOST_ENTRIES]]
    spec = TableSpec(
        name="points",
        forms={metric: NumberForm(errors=errors)},
        rows=list(board.points),
        columns=["estimator", *statistics.info.method_axes],
    )
    table = _Values(statistics, spec, {entry.label for entry in best}).tabulate().table
    more = [f"The best {len(best)} of {len(board.entries):,} entries; comparisons.csv has all."] * (
        len(best) < len(board.entries)
    )
    return replace(table, title=title + " at each grid point", notes=table.notes + more)


class _Values:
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
                summary = self._spread(self.statistics.board(metric))
                self.notes += ["Averaged over " + joined(" and ", map(self.names, own)) + "."] * bool(own)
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

    def _places(self, metric: str, indices: set[float]) -> dict[float, _Lookup]:
        """Rank the methods at each of these indices into a metric's own axes, as the leaderboard does not."""
        statistics, places = self.statistics, {}
        for index in filter(math.isfinite, indices):
            board = board_of(statistics.reader, metric, statistics.entries, None, int(index))
            places[index] = _Lookup({"place": self._select(self._spread(board)["place"])})
        return places

    def _select(self, array: xr.DataArray) -> xr.DataArray:
        array = array.sel(estimator=self.methods).transpose(*self.statistics.reader.dims, ...)
        return select(array, self.spec.where, strict=False)

    def _spread(self, board: Board) -> Summary:
        """Put a leaderboard's columns on the grid."""
        reader = self.statistics.reader
        coords = {"estimator": reader.chosen} | {
            axis: reader.results[axis].values.tolist() for axis in reader.axes
        }
        order = ["estimator", *(axis for axis in reader.axes if axis not in board.points), *board.points]
        shape = [len(coords[dim]) for dim in order]
        arrays = {
            name: np.full(shape, np.nan) for name in (*_NUMBERS, *_COMPARED, "failed", "dominated", "misses")
        }
        for index, entry in enumerate(board.entries):
            if self.entries is not None and entry.label not in self.entries:
                continue
            own = {"estimator": entry.method} | entry.settings
            key = tuple(coords[dim].index(own[dim]) if dim in own else slice(None) for dim in order)
            for name, array in arrays.items():
                if name not in _COMPARED[1:] or entry is not self.statistics.baseline:
                    array[key] = board.columns[name][index, :-1].reshape(
                        shape[len(order) - board.points.shape[1] :]
                    )
        if len(board.entries) < 2:
            arrays["place"][:] = np.nan
        layout = xr.DataArray(arrays["value"], {dim: coords[dim] for dim in order}, order)
        return {name: layout.copy(deep=False, data=array) for name, array in arrays.items()}

    def _sides(self, labels: dict[str, list[Any]]) -> tuple[list[str], list[str]]:
        """The dimensions of the rows and the columns. Those that the declaration leaves out go where they fit."""
        rows, columns = (
            [dim for dim in side if dim in labels] for side in (self.spec.rows, self.spec.columns)
        )
        left = [dim for dim, values in labels.items() if dim not in rows + columns and len(values) > 1]
        rows = [dim for dim in left if dim not in ("metric", "estimator")] + rows
        if "estimator" not in rows + columns:
            (columns if rows and not self.spec.crossing else rows).append("estimator")
        if "metric" not in rows + columns and ("metric" in left or not columns):
            columns.insert(len(columns) if self.spec.crossing else 0, "metric")
        return rows, columns

    def tabulate(self) -> Tabulated:
        self.arrays = self._arrays()
        labels = {"metric": list(self.arrays)} | labels_of(
            [summary["value"] for summary in self.arrays.values()]
        )
        rows, columns = self._sides(labels)
        fixed = {dim: values[0] for dim, values in labels.items() if dim not in rows + columns}
        down = self._lines({dim: labels[dim] for dim in rows}, MOST_ROWS, "rows")
        across = self._lines({dim: labels[dim] for dim in columns}, MOST_COLUMNS, "columns")
        if not down or not across:
            raise NotInRun("It has no values yet")
        find = {metric: _Lookup(summary) for metric, summary in self.arrays.items()}
        points = [fixed | row | column for row in down for column in across]
        places = {
            metric: self._places(
                metric, {find[metric](at)["index"] for at in points if at["metric"] == metric}
            )
            for metric, summary in self.arrays.items()
            if self.spec.bold and "index" in summary
        }
        body, records = [], []
        for row, before in zip(down, [{}, *down], strict=False):
            same = len([*itertools.takewhile(lambda dim: before.get(dim, ...) == row[dim], rows[:-1])])  # noqa: B023
            cells = [Cell("") if index < same else self._stub(dim, row) for index, dim in enumerate(rows)]
            for column in across:
                point = fixed | row | column
                numbers = find[point["metric"]](point)
                if ranked := places.get(point["metric"], {}).get(numbers.get("index", math.nan)):
                    numbers |= ranked(point)
                cells.append(self._cell(point["metric"], numbers))
                records += self._records({dim: point[dim] for dim in labels}, numbers)
            body.append(cells)
        if any(cell.number and cell.text.endswith("%]") for row in body for cell in row):
            self.notes.append(SHARE_NOTE)
        headings = [self._headings(column) for column in across]
        *groups, last = _spans(headings)
        breaks = [
            n for n in range(1, len(down)) if len(rows) > 1 and down[n][rows[0]] != down[n - 1][rows[0]]
        ]
        where = self.selected | {dim: value for dim, value in fixed.items() if dim != "metric"}
        where |= {
            str(dim): value.item()
            for summary in self.arrays.values()
            for dim, value in summary["value"].coords.items()
            if not value.ndim
        }
        title = self._title() + (" at " + self.names.point(where) if where else "")
        table = Table(
            title,
            [
                *({"estimator": "Method", "metric": ""}.get(dim, self.names(dim)) for dim in rows),
                *(text for text, _ in last),
            ],
            body,
            list(dict.fromkeys([*self._explanations(body), *self.notes] if self.spec.notes else self.notes)),
            [[("", len(rows))] * bool(rows) + spans for spans in groups],
            breaks if len(breaks) < len(down) - 1 else [],
            self.spec.caption or (title if self.spec.label or self.spec.wide else ""),
            self.spec.label,
            self.spec.wide,
        )
        return Tabulated(table, pd.DataFrame(records).drop_duplicates())

    def _lines(self, labels: dict[str, list[Any]], most: int, what: str) -> list[Point]:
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
            return self.names(line[dim]) + " (%)" * self.spec.forms[line[dim]].percent
        if dim == "estimator":
            oracle = self.info.methods[line[dim]].oracle and "oracle" not in self.names(line[dim]).lower()
            return self.names.method(line[dim]) + " (oracle)" * oracle
        return "" if self._ignores(dim, line) else self.names.value(line[dim])

    def _stub(self, dim: str, row: Point) -> Cell:
        return Cell(self._name(dim, row), not isinstance(row[dim], str | bool))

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
            return Cell(NONE, True)
        text = with_error(value, numbers["se"], form)
        marks = "*" * (numbers["dominated"] == 1) + MISSES * (numbers["misses"] == 1)
        if value == numbers["se"] == 0 < numbers["high"] and (form.digits is None or form.scientific):
            text, marks = (
                "<" + upper_bound(numbers["high"], form),
                marks + "§",
            )
        kind = "diff" if math.isnan(numbers.get("ratio", math.nan)) else "ratio"
        gap = [numbers.get(name, math.nan) for name in (kind, f"{kind}_low", f"{kind}_high")]
        detail = "" if math.isnan(gap[0]) or self.entries is None else f"{kind} {bounded(*gap)}"
        return Cell(text + _share(numbers), True, self.spec.bold and numbers.get("place") == 1, marks, detail)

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


class _Crossings(_Values):
    """Where each method's curve meets a level, and its gain over the baseline."""

    def _arrays(self) -> dict[str, Summary]:
        assert self.spec.crossing is not None
        reader, self.crossing, (self.metric,) = self.statistics.reader, self.spec.crossing, self.spec.forms
        default = self.statistics.baseline
        self.baseline = self.spec.baseline or (default.method if default else "")
        if self.baseline not in reader.labels:
            raise NotInRun(f"This run has no method {self.baseline!r}")
        results = select(reader.results, self.spec.where, strict=False)
        self.selected |= {
            axis: results[axis].item()
            for axis in self.spec.where
            if axis in results.coords and not results[axis].ndim
        }
        found = analysis.crossing(
            results,
            self.statistics.stored(self.metric),
            level=self.crossing.level,
            along=self.crossing.along,
            baseline=self.baseline,
            only=self.methods,
        )
        found = found[found["estimator"].isin(self.methods)]
        self.notes += [
            f"{NONE} {reason[0].upper()}{reason[1:].rstrip('.')}."
            for reason in found["reason"].unique()
            if reason
        ]
        dims = list(found.columns[: found.columns.get_loc("value")])
        sign = self._gain_sign()
        ends = (sign or 1) * found[["diff_low", "diff_high"]] + 0.0
        found = found.assign(
            count=1,
            failed=0,
            gain=(sign or 1) * found["diff"] + 0.0,
            gain_low=ends.min(axis=1),
            gain_high=ends.max(axis=1),
        )
        order = {dim: found[dim].unique().tolist() for dim in dims} | {"estimator": self.methods}
        grid = found.drop(columns="reason").set_index(dims).to_xarray().reindex(order)
        summary = {str(name): array for name, array in grid.items()}
        others = summary["count"].where(grid["estimator"] != self.baseline, 0)
        self.gain = "Gain" if sign else "Difference"
        return {self.metric: summary, _GAIN: summary | {"count": others}}

    def _gain_sign(self) -> int:
        """-1 if meeting the level earlier is better, 1 if later is, and 0 if neither."""
        better = {"lower": -1, "higher": 1}.get(self.statistics.reader.metric(self.metric).better, 0)
        curves = self.statistics.summary(self.metric)["value"].sortby(self.crossing.along)
        rises = np.nansum(np.sign(curves.diff(self.crossing.along).values))
        return -better * int(np.sign(rises))

    def _name(self, dim: str, line: Point) -> str:
        if dim == "metric":
            return self.gain if line[dim] == _GAIN else self.names(self.crossing.along)
        return super()._name(dim, line)

    def _title(self) -> str:
        return (
            self.names(self.crossing.along)
            + " at which "
            + self.names(self.metric)
            + f" is {plain(self.crossing.level)}"
        )

    def _cell(self, metric: str, numbers: dict[str, float]) -> Cell:
        form = self.spec.forms[self.metric]
        if metric != _GAIN:
            known = not math.isnan(numbers["value"])
            return Cell(
                with_error(numbers["value"], numbers["se"], form) + _share(numbers) if known else NONE, True
            )
        if numbers["count"] == 0:
            return Cell("", True)
        return Cell(with_interval(numbers["gain"], numbers["gain_low"], numbers["gain_high"], form), True)

    def _records(self, point: Point, numbers: dict[str, float]) -> list[Point]:
        kept = {name: value for name, value in numbers.items() if name not in ("count", "failed")}
        return [point | {"metric": self.metric} | kept] * (point["metric"] != _GAIN)

    def _explanations(self, body: list[list[Cell]]) -> Iterator[str]:
        yield self._title() + "."
        yield from super()._explanations(body)
        if self.arrays[_GAIN]["count"].any():
            interval = ", with its paired 95% interval" * (self.spec.forms[self.metric].errors != "none")
            yield f"{self.gain}: against " + self.names.method(self.baseline) + f"{interval}."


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


def _share(numbers: dict[str, float]) -> str:
    return f" [{percent(numbers['share'])}]" if numbers["share"] < 1 else ""


def _spans(headings: list[list[str]]) -> list[list[Span]]:
    """Merge the equal headings of neighbouring columns, level by level. A lone heading sinks to the last level."""
    depth = max(map(len, headings))
    headings = [sorted(texts + [""] * (depth - len(texts)), key=bool) for texts in headings]
    levels = [
        [
            (key[-1], len(list(run)))
            for key, run in itertools.groupby(texts[: level + 1] for texts in headings)
        ]
        for level in range(depth - 1)
    ]
    return [
        *(spans for spans in levels if any(text for text, _ in spans)),
        [(texts[-1], 1) for texts in headings],
    ]

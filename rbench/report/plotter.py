"""Turns the declaration of a figure into panels of numbers."""

import itertools
from abc import ABC, abstractmethod
from collections.abc import Iterator
from typing import Any, Literal

import numpy as np
import xarray as xr

from rbench.analysis.selection import NotInRun, select
from rbench.analysis.summary import Summary
from rbench.errors import did_you_mean
from rbench.report.figure_specs import FigureSpec
from rbench.report.labels import Names, joined
from rbench.report.panels import (
    MOST_PANELS,
    Facets,
    Guide,
    Labels,
    Panel,
    Plot,
    Point,
    at,
    is_numeric,
    labels_of,
    product,
)
from rbench.report.statistics import Statistics, narrowed
from rbench.report.wording import missing_remark

MOST_CURVES = 60
_COUNTS = ("share", "count", "failed")


class Plotter(ABC):
    """What the kinds of figure share: selecting methods and points, panels, lines and labels."""

    def __init__(self, statistics: Statistics, spec: FigureSpec, most_panels: int = MOST_PANELS) -> None:
        self.statistics, self.spec, self.most_panels = statistics, spec, most_panels
        self.reader, self.info = statistics.reader, statistics.info
        self.methods, self.notes = statistics.methods(spec.methods)
        self.selected = statistics.selected(spec.where)
        self.fixed: Point = dict(self.selected)  # with the single values that `where` picks
        self.filled: Labels = {}  # the values of each dimension at which there is something to show
        self.remarks: dict[str, str] = {}
        self.names = Names(self.info, self.remarks)

    def plot(self) -> Plot:
        """Raise NotInRun if there is nothing to draw."""
        facets, panels = self._panels()
        drawn = [panel for panel in panels if not panel.empty]
        if not drawn:
            raise NotInRun("It has no values yet")
        if self.remarks:
            self.notes.append("Realizations that gave no result are left out. Percentages say how many.")
        if facets.across:  # gaps keep the columns of a grid aligned
            rows = itertools.batched(panels, facets.across, strict=False)
            drawn = [panel for row in rows if not all(one.empty for one in row) for panel in row]
        notes = [*dict.fromkeys(self.notes), *facets.notes]
        return Plot(self.spec, drawn, facets.across, notes, self.names.point(self.fixed))

    def _remark_on_missing(self, summaries: list[Summary]) -> None:
        """Leaving results out may flatter a method, and a figure travels without the page that says so."""
        for method in self.methods:
            shares, failures = [], []
            for summary in summaries:
                share, count, failed = (
                    at(summary[key], {"estimator": method}).values.ravel() for key in _COUNTS
                )
                counted = (count > 0) | (failed > 0)
                shares.append(share[counted])
                failures.append(failed[counted] / (count + failed)[counted])
            if remark := missing_remark(np.concatenate(shares), np.concatenate(failures)):
                self.remarks[method] = remark

    @abstractmethod
    def _panels(self) -> tuple[Facets, list[Panel]]: ...

    def _select(self, array: xr.DataArray) -> xr.DataArray:
        if "estimator" in array.dims:
            array = array.sel(estimator=self.methods)
        where = dict(self.spec.where)
        for axis in (self.spec.x, self.spec.y):
            if axis in where and not isinstance(where[axis], dict | list):
                where[axis] = [where[axis]]
        array = select(array, where, strict=False)
        self.fixed |= {
            axis: array[axis].item() for axis in where if axis in array.coords and not array[axis].ndim
        }
        return array

    def _statistics(self, metric: str) -> Summary:
        summary = self.statistics.summary(metric)
        if not summary["count"].any():
            return {}
        return narrowed({name: summary[name] for name in ("value", "low", "high", *_COUNTS)}, self._select)

    def _all_statistics(self) -> dict[str, Summary]:
        found = {metric: part for metric in self.spec.variables if (part := self._statistics(metric))}
        if not found:
            raise NotInRun("It has no values yet")
        return found

    def _labels(self, arrays: dict[str, xr.DataArray]) -> Labels:
        """Return the values of each dimension, with only those methods that have something to show."""
        labels = {"metric": list(arrays)} | labels_of(list(arrays.values()))
        present = set(labels) | {str(name) for array in arrays.values() for name in array.coords}
        for axis in (self.spec.x, self.spec.y):
            if axis in self.selected:
                raise NotInRun(
                    f"It runs along {axis}, of which these results have one value. Select a list of them"
                )
        present |= self.selected.keys()
        for axis in (self.spec.x, self.spec.y, *self.spec.facet, *self.spec.lines, *self.spec.where):
            if axis is not None and axis not in present:
                raise NotInRun(f"There is no axis {axis!r}.{did_you_mean(axis, labels)}")
        for dim in labels.keys() - {"metric"}:
            found = set()
            for array in (array for array in arrays.values() if dim in array.dims):
                has_values = array.notnull().any([other for other in array.dims if other != dim])
                found.update(array[dim].values[has_values.values].tolist())
            self.filled[dim] = [value for value in labels[dim] if value in found] or labels[dim]
        return labels | {"estimator": self.filled["estimator"]}

    def _facets(self, labels: Labels, inside: list[Any], order: list[str] | None = None) -> Facets:
        outside = {
            dim: self.filled.get(dim, values)
            for dim, values in labels.items()
            if dim not in inside or dim in self.spec.facet
        }
        return Facets.of(outside, self.spec.facet or order or [], self.most_panels)

    def _title(self, point: Point, *, with_metric: bool = False) -> str:
        return self.names.point(
            {dim: value for dim, value in point.items() if dim != "metric" or with_metric}
        )

    def _metrics(self, labels: Labels, panel: Point) -> list[str]:
        return [panel["metric"]] if "metric" in panel else labels["metric"]

    def _axis_label(self, metrics: list[str]) -> str:
        return joined(", ", map(self.names, metrics)) + (" (dB)" if self.spec.db else "")

    def _longest_axis(self, labels: Labels) -> str | None:
        """Prefer one of numbers, along which a line can be drawn."""
        taken = ("metric", "estimator", *self.spec.facet, *self.spec.lines)
        free = {
            dim: np.array(self.filled.get(dim, values)) for dim, values in labels.items() if dim not in taken
        }
        merits = {dim: (len(values) > 1 and is_numeric(values), len(values)) for dim, values in free.items()}
        return max(merits, key=merits.__getitem__, default=None)

    def _target(self, point: Point) -> float | None:
        """What the metric should be near at this point, if that is one number."""
        metric = self.reader.metric(point["metric"])
        if (axis := metric.target_axis) is None:
            return metric.target
        if axis in self.reader.axes and axis not in point:
            values = np.ravel(self._select(self.reader.results[axis]))
            return values[0] if len(values) == 1 else None
        return (self.selected | point).get(axis)

    def _guides(self, labels: Labels, panel: Point, side: Literal["x", "y"] = "y") -> list[Guide]:
        targets = dict.fromkeys(self._target(point) for point, _, _ in self._lines(labels, panel))
        return [Guide(side, float(self._shown(at)), "Target") for at in targets if at is not None]

    @np.errstate(all="ignore")
    def _shown(self, values: Any) -> np.ndarray:
        values = np.asarray(values, float)
        return self.spec.db * np.log10(values) if self.spec.db else values

    def _lines(self, labels: Labels, panel: Point) -> Iterator[tuple[Point, str, int | None]]:
        """Yield each line of a panel: its point, its label and its variant."""
        lines = {dim: labels[dim] for dim in self.spec.lines if dim in labels and dim != "estimator"}
        count = 0
        for method in [panel["estimator"]] if "estimator" in panel else labels["estimator"]:
            takes = self.info.methods[method].axes
            copied = [dim for dim in lines if dim in self.info.method_axes and dim not in takes]
            for variant, line in enumerate(product(lines)):
                if any(line[dim] != lines[dim][0] for dim in copied):
                    continue
                if (count := count + 1) > MOST_CURVES:
                    self.notes.append(f"Shows the first {MOST_CURVES} lines of a panel.")
                    return
                own = {dim: value for dim, value in line.items() if dim not in copied}
                is_only_method = len(labels["estimator"]) == 1 and method not in self.remarks
                label = self.names.point(own if own and is_only_method else {"estimator": method} | own)
                yield panel | {"estimator": method} | line, label, variant if lines else None

    def _realization(self, variable: str) -> xr.DataArray:
        """Read one realization of a metric or an example."""
        reader, index = self.reader, self.spec.realization or 0
        if variable not in reader.results or index >= reader.cells.length:
            raise NotInRun(f"Realization {index} of {variable} has not run")
        return self._select(reader.realization(variable, index))

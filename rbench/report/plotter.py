"""Turns the declaration of a figure into panels of numbers."""

from abc import ABC, abstractmethod
from collections.abc import Iterator
from typing import Any

import numpy as np
import xarray as xr

from rbench.analysis.sample import Reader, hold_last, load
from rbench.analysis.selection import Absent, select
from rbench.analysis.summary import summary_of
from rbench.errors import did_you_mean
from rbench.report.declarations import FigureSpec
from rbench.report.findings import Report
from rbench.report.labels import Names
from rbench.report.panels import MOST_PANELS, Facets, Panel, Plot, labels_of, product
from rbench.report.wording import percent
from rbench.store.view import Status

MOST_CURVES = 60


class Plotter(ABC):
    """What the kinds of figure share: selecting methods and points, panels, lines and labels."""

    def __init__(
        self, report: Report, reader: Reader, spec: FigureSpec, most_panels: int = MOST_PANELS
    ) -> None:
        self.report, self.reader, self.spec = report, reader, spec
        # Leaving failed cells out may flatter a method, and a figure travels without the page that says so.
        self.failing = {} if spec.kind == "image" else report.failure_rates
        remarks = {method: f" ({percent(rate)} failed)" for method, rate in self.failing.items()}
        self.names = Names(report.info, remarks)
        self.most_panels = most_panels
        self.methods = [method for method in spec.methods or reader.chosen if method in reader.chosen]
        self.notes = [
            f"This run has no method {method!r}.{did_you_mean(method, reader.chosen)}"
            for method in spec.methods
            if method not in reader.labels
        ]
        if not self.methods:
            raise Absent("This report has none of its methods")

    def plot(self) -> Plot:
        """Raise Absent if there is nothing to draw."""
        facets, panels = self._panels()
        drawn = [panel for panel in panels if panel.curves or panel.picture is not None]
        if not drawn:
            raise Absent("It has no values yet")
        if self.failing.keys() & self.methods:
            self.notes.append("Failed cells are left out.")
        if facets.across and len(drawn) < len(panels):  # keep the gaps, so that rows and columns stay aligned
            return Plot(self.spec, panels, facets.across, self.notes + facets.notes)
        return Plot(self.spec, drawn, facets.across, self.notes + facets.notes)

    @abstractmethod
    def _panels(self) -> tuple[Facets, list[Panel]]: ...

    def _select(self, array: xr.DataArray) -> xr.DataArray:
        if "estimator" in array.dims:
            array = array.sel(estimator=self.methods)
        where = dict(self.spec.where)
        for axis in (self.spec.x, self.spec.y):
            if axis in where and not isinstance(where[axis], dict | list):
                where[axis] = [where[axis]]
        return select(array, where, strict=False)

    def _statistics(self, metric: str) -> dict[str, xr.DataArray]:
        if metric not in self.reader.results:
            raise Absent(f"{metric} has not been computed yet")
        summary = self.report.summaries.get(metric) or summary_of(
            self.reader.sample(metric), self.reader.chosen
        )
        if not summary["count"].any():
            return {}
        return {name: self._select(summary[name]) for name in ("value", "low", "high")}

    def _all_statistics(self) -> dict[str, dict[str, xr.DataArray]]:
        found = {metric: part for metric in self.spec.variables if (part := self._statistics(metric))}
        if not found:
            raise Absent("It has no values yet")
        return found

    def _labels(self, arrays: dict[str, xr.DataArray]) -> dict[str, list[Any]]:
        """Return the values of each dimension, with only those methods that have something to show."""
        labels = {"metric": list(arrays)} | labels_of(list(arrays.values()))
        present = set(labels) | {str(name) for array in arrays.values() for name in array.coords}
        for axis in (self.spec.x, self.spec.y, *self.spec.facet, *self.spec.lines, *self.spec.where):
            if axis is not None and axis not in present:
                raise Absent(f"There is no axis {axis!r}.{did_you_mean(axis, labels)}")
        labels["estimator"] = [
            method
            for method in self.methods
            if any(array.sel(estimator=method).notnull().any() for array in arrays.values())
        ]
        return labels

    def _facets(
        self, labels: dict[str, list[Any]], inside: list[Any], order: list[str] | None = None
    ) -> Facets:
        outside = {
            dim: values for dim, values in labels.items() if dim not in inside or dim in self.spec.facet
        }
        return Facets.of(outside, self.spec.facet or order or [], self.most_panels)

    def _title(self, point: dict[str, Any], *, with_metric: bool = False) -> str:
        return self.names.point(
            {dim: value for dim, value in point.items() if dim != "metric" or with_metric}
        )

    def _axis_label(self, metrics: list[str]) -> str:
        return ", ".join(map(self.names, metrics)) + (" (dB)" if self.spec.db else "")

    @np.errstate(all="ignore")
    def _shown(self, values: Any) -> np.ndarray:
        values = np.asarray(values, float)
        return self.spec.db * np.log10(values) if self.spec.db else values

    def _lines(
        self, labels: dict[str, list[Any]], panel: dict[str, Any]
    ) -> Iterator[tuple[dict[str, Any], str, int | None]]:
        """Yield each line of a panel: its point, its label and its variant."""
        lines = {dim: labels[dim] for dim in self.spec.lines if dim in labels and dim != "estimator"}
        count = 0
        for method in [panel["estimator"]] if "estimator" in panel else labels["estimator"]:
            takes = self.report.info.methods[method].axes
            copied = [dim for dim in lines if dim in self.report.info.method_axes and dim not in takes]
            for variant, line in enumerate(product(lines)):
                if any(line[dim] != lines[dim][0] for dim in copied):
                    continue
                if (count := count + 1) > MOST_CURVES:
                    self.notes = [
                        *dict.fromkeys([*self.notes, f"Shows the first {MOST_CURVES} lines of a panel."])
                    ]
                    return
                own = {dim: value for dim, value in line.items() if dim not in copied}
                alone = own and len(labels["estimator"]) == 1 and method not in self.failing
                named = own if alone else {"estimator": method} | own
                yield (
                    panel | {"estimator": method} | line,
                    self.names.point(named),
                    variant if lines else None,
                )

    def _realization(self, variable: str) -> xr.DataArray:
        """Read one realization of a metric or an example."""
        reader, index = self.reader, self.spec.realization or 0
        if variable not in reader.results or index >= reader.status.shape[-1]:
            raise Absent(f"Realization {index} of {variable} has not run")
        array = reader.results[variable].isel(realization=index, drop=True).transpose(*reader.dims, ...)
        array = array.assign_coords({dim: array[dim].values for dim in array.dims})
        if getattr(reader.info.metrics.get(variable), "pad", "") == "last":
            array = array.copy(data=hold_last(load(array), range(len(reader.dims), array.ndim)))
        ok = xr.DataArray(reader.status[..., index] == Status.OK, dims=reader.dims)
        array = self._select(array.where(ok))
        return array.copy(data=load(array))

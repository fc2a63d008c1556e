"""Turns the declaration of a figure into panels of numbers."""

from collections.abc import Iterator
from dataclasses import replace
from typing import Any

import numpy as np
import xarray as xr

from rbench.analysis.sample import Reader, hold_last, load
from rbench.analysis.selection import Absent, select
from rbench.analysis.summary import summary_of
from rbench.errors import did_you_mean
from rbench.report.declarations import FigureSpec
from rbench.report.findings import Report
from rbench.report.panels import MOST_PANELS, Curve, Facets, Panel, Plot, at, is_numeric, labels_of, product
from rbench.store.view import Status

MOST_CURVES = 60
CDF_STEPS = 500


class Plotter:
    def __init__(
        self, report: Report, reader: Reader, spec: FigureSpec, most_panels: int = MOST_PANELS
    ) -> None:
        self.report, self.reader, self.spec, self.names = report, reader, spec, report.names
        self.most_panels = most_panels
        self.methods = [method for method in spec.methods or reader.chosen if method in reader.chosen]
        self.notes = [
            f"This run has no method {method!r}.{did_you_mean(method, reader.chosen)}"
            for method in spec.methods
            if method not in reader.labels
        ]
        if not self.methods:
            raise Absent("this report has none of its methods")

    def plot(self) -> Plot:
        """Raise Absent if there is nothing to draw."""
        build = {"curves": self._curves, "cdf": self._cdf, "heatmap": self._heatmap, "image": self._images}
        facets, panels = build[self.spec.kind]()
        drawn = [panel for panel in panels if panel.curves or panel.picture is not None]
        if not drawn:
            raise Absent("it has no values yet")
        failing = dict.fromkeys(
            entry.method for entry in self.report.entries if entry.failed and entry.method in self.methods
        )
        if failing and self.spec.kind != "image":
            self.notes.append(f"Failed cells of {', '.join(map(self.names.method, failing))} are left out.")
        if facets.across and len(drawn) < len(panels):  # keep the gaps, so that rows and columns stay aligned
            return Plot(self.spec, panels, facets.across, self.notes + facets.notes)
        return Plot(self.spec, drawn, facets.across, self.notes + facets.notes)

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
            raise Absent("it has no values yet")
        return found

    def _labels(self, arrays: dict[str, xr.DataArray]) -> dict[str, list[Any]]:
        """Return the values of each dimension, with only those methods that have something to show."""
        labels = {"metric": list(arrays)} | labels_of(list(arrays.values()))
        present = set(labels) | {str(name) for array in arrays.values() for name in array.coords}
        for axis in (self.spec.x, self.spec.y, *self.spec.facet, *self.spec.lines, *self.spec.where):
            if axis is not None and axis not in present:
                raise Absent(f"there is no axis {axis!r}.{did_you_mean(axis, labels)}")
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
                named = own if own and len(labels["estimator"]) == 1 else {"estimator": method} | own
                yield (
                    panel | {"estimator": method} | line,
                    self.names.point(named),
                    variant if lines else None,
                )

    def _curves(self) -> tuple[Facets, list[Panel]]:
        spec = self.spec
        statistics = self._all_statistics()
        abscissa = self._statistics(spec.x_metric).get("value") if spec.x_metric else None
        if spec.x_metric and abscissa is None:
            raise Absent(f"{spec.x_metric} has no values yet")
        labels = self._labels({metric: part["value"] for metric, part in statistics.items()})
        if abscissa is not None:
            labels = labels_of([abscissa]) | labels
        free = [dim for dim in labels if dim not in ("metric", "estimator", *spec.facet, *spec.lines)]
        x = spec.x or max(
            free,
            key=lambda dim: (len(labels[dim]) > 1 and is_numeric(np.array(labels[dim])), len(labels[dim])),
            default=None,
        )
        along = np.array(labels[x] if x else [0])
        numeric = x is not None and is_numeric(along)
        order = np.argsort(along) if numeric else np.arange(len(along))
        joined = (numeric or abscissa is not None) and len(along) > 1
        singles = (
            {metric: self._realization(metric) for metric in statistics}
            if spec.realization is not None
            else {}
        )

        def trace(array: xr.DataArray, point: dict[str, Any]) -> np.ndarray:
            return np.broadcast_to(at(array, point).values, along.shape)[order]

        facets = self._facets(labels, [x, "estimator", *spec.lines])
        panels = []
        for panel in facets.points:
            metrics = [panel["metric"]] if "metric" in panel else labels["metric"]
            places = along[order] if numeric else order
            curves = []
            for point, label, variant in self._lines(labels, panel):
                value, low, high = (
                    self._shown(trace(array, point)) for array in statistics[point["metric"]].values()
                )
                if np.isnan(value).all():
                    continue
                where = places if abscissa is None else trace(abscissa, point)
                where = where if x or abscissa is not None else np.array([len(curves)])
                role = "aggregate" if joined else "points"
                curves.append(
                    Curve(
                        label=label,
                        method=point["estimator"],
                        x=where,
                        y=value,
                        band=(low, high),
                        role=role,
                        variant=variant,
                    )
                )
            for point, label, variant in (
                self._lines(labels, panel) if singles and joined and abscissa is None else ()
            ):
                one = self._shown(trace(singles[point["metric"]], point))
                if not np.isnan(one).all():
                    text = f"{label}, realization {spec.realization}"
                    curves.append(
                        Curve(
                            label=text,
                            method=point["estimator"],
                            x=places,
                            y=one,
                            role="realization",
                            variant=variant,
                        )
                    )
            ticks = None
            if abscissa is None and not numeric:
                ticks = [*map(self.names.value, along.tolist())] if x else [curve.label for curve in curves]
            if curves and abscissa is None:
                span = places if x else np.array([-0.4, len(curves) - 0.6])
                for variant, label, array, point in self._references(metrics, labels, panel):
                    y = np.broadcast_to(self._shown(trace(array, point)), span.shape)
                    if not np.isnan(y).all():
                        curves.append(
                            Curve(label=label, method=None, x=span, y=y, role="reference", variant=variant)
                        )
            panels.append(
                Panel(
                    title=self._title(panel, with_metric=spec.ylabel is not None and len(statistics) > 1),
                    xlabel=self.names(spec.x_metric or x or ""),
                    ylabel=self._axis_label(metrics),
                    curves=curves,
                    xticks=ticks,
                    variable=metrics[0],
                )
            )
        return facets, panels

    def _references(
        self, metrics: list[str], labels: dict[str, list[Any]], panel: dict[str, Any]
    ) -> Iterator[tuple[int, str, xr.DataArray, dict[str, Any]]]:
        references = self.report.info.references
        wanted = references if self.spec.references is None else self.spec.references
        for variant, name in enumerate(
            name for name in references if references[name] in self.spec.variables
        ):
            if name in wanted and references[name] in metrics and name in self.reader.results:
                array = self.reader.results[name]
                array = self._select(array.copy(data=load(array)))
                if set(array.dims) <= set(labels):
                    for line in product({dim: labels[dim] for dim in self.spec.lines if dim in array.dims}):
                        yield variant, self.names(name), array, panel | line

    def _realization(self, variable: str) -> xr.DataArray:
        """Read one realization of a metric or an example."""
        reader, index = self.reader, self.spec.realization or 0
        if variable not in reader.results or index >= reader.status.shape[-1]:
            raise Absent(f"realization {index} of {variable} has not run")
        array = reader.results[variable].isel(realization=index, drop=True).transpose(*reader.dims, ...)
        array = array.assign_coords({dim: array[dim].values for dim in array.dims})
        if getattr(reader.info.metrics.get(variable), "pad", "") == "last":
            array = array.copy(data=hold_last(load(array), range(len(reader.dims), array.ndim)))
        ok = xr.DataArray(reader.status[..., index] == Status.OK, dims=reader.dims)
        array = self._select(array.where(ok))
        return array.copy(data=load(array))

    def _cdf(self) -> tuple[Facets, list[Panel]]:
        samples = {
            metric: self.reader.sample(metric, raw=True)
            for metric in self.spec.variables
            if metric in self.reader.results
        }
        if not samples:
            raise Absent("it has no values yet")
        rows = {metric: self._select(sample.ids) for metric, sample in samples.items()}
        labels = self._labels(rows)
        facets = self._facets(labels, ["estimator", *self.spec.lines])
        panels = []
        for panel in facets.points:
            curves = []
            for point, label, variant in self._lines(labels, panel):
                values = samples[point["metric"]].table.rows(at(rows[point["metric"]], point).values)
                values = np.sort(values[~np.isnan(values)])
                if len(values):
                    tail = np.geomspace(1, len(values), CDF_STEPS // 5)
                    ranks = np.unique(
                        np.r_[np.linspace(1, len(values), CDF_STEPS), tail, len(values) + 1 - tail]
                        .round()
                        .astype(int)
                    )
                    x, y = self._shown(values[np.r_[0, ranks - 1]]), np.r_[0, ranks] / len(values)
                    curves.append(
                        Curve(label=label, method=point["estimator"], x=x, y=y, role="steps", variant=variant)
                    )
            metrics = [panel["metric"]] if "metric" in panel else labels["metric"]
            panels.append(
                Panel(
                    title=self._title(panel),
                    xlabel=self._axis_label(metrics),
                    ylabel="Share of realizations",
                    curves=curves,
                    variable=metrics[0],
                )
            )
        return facets, panels

    def _heatmap(self) -> tuple[Facets, list[Panel]]:
        x, y = str(self.spec.x), str(self.spec.y)
        values = {metric: part["value"] for metric, part in self._all_statistics().items()}
        labels = self._labels(values)
        for metric, array in values.items():
            if not {x, y} <= set(array.dims):
                raise Absent(f"{metric} does not have both {x} and {y}")
            values[metric] = array.sortby([dim for dim in (x, y) if is_numeric(array[dim].values)])
        facets = self._facets(labels, [x, y], ["estimator"])
        panels = []
        for point in facets.points:
            array = at(values[point["metric"]], point).transpose(y, x)
            xticks, yticks = ([*map(self.names.value, array[dim].values.tolist())] for dim in (x, y))
            panel = Panel(
                title=self._title(point),
                xlabel=self.names(x),
                ylabel=self.names(y),
                xticks=xticks,
                yticks=yticks,
                variable=self._axis_label([point["metric"]]),
            )
            panels.append(replace(panel, picture=self._shown(array)) if array.notnull().any() else panel)
        return facets, panels

    def _images(self) -> tuple[Facets, list[Panel]]:
        arrays = {name: self._realization(name) for name in self.spec.variables}
        inside: dict[str, tuple[Any, ...]] = {}
        for name, array in arrays.items():
            own = [dim for dim in array.dims if dim not in self.reader.dims]
            if len(own) < 2:
                raise Absent(f"{name} has fewer than two axes of its own")
            inside[name] = tuple(own[-3:] if len(own) > 2 and array.sizes[own[-1]] in (3, 4) else own[-2:])
        labels = self._labels(arrays)
        facets = self._facets(labels, [dim for dims in inside.values() for dim in dims], ["estimator"])
        panels = []
        for point in facets.points:
            picture = at(arrays[point["metric"]], point).transpose(*inside[point["metric"]]).values
            shown = {dim: value for dim, value in point.items() if dim != "metric" or len(arrays) > 1}
            title = self.names.point(shown, between="\n")
            panels.append(
                Panel(
                    title=title,
                    picture=None if np.isnan(picture).all() else picture,
                    variable=point["metric"],
                )
            )
        return facets, panels

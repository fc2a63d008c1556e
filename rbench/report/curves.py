"""Curves of aggregates, and distributions over realizations."""

from collections.abc import Iterator
from typing import Any

import numpy as np
import xarray as xr

from rbench.analysis.sample import load
from rbench.analysis.selection import Absent
from rbench.report.panels import Curve, Facets, Panel, at, is_numeric, labels_of, product
from rbench.report.plotter import Plotter

CDF_STEPS = 500


class Curves(Plotter):
    def _panels(self) -> tuple[Facets, list[Panel]]:
        spec = self.spec
        self.statistics = self._all_statistics()
        self.labels = self._labels({metric: part["value"] for metric, part in self.statistics.items()})
        self.abscissa = self._statistics(spec.x_metric).get("value") if spec.x_metric else None
        if self.abscissa is not None:
            self.labels = labels_of([self.abscissa]) | self.labels
        elif spec.x_metric:
            raise Absent(f"{spec.x_metric} has no values yet")
        self.x = spec.x or self._longest_axis()
        self.along = np.array(self.labels[self.x] if self.x else [0])
        self.numeric = len(self.along) > 1 and is_numeric(self.along)
        self.order = np.argsort(self.along) if self.numeric else np.arange(len(self.along))
        self.places = self.along[self.order] if self.numeric else self.order
        self.singles = {}
        if spec.realization is not None and self.numeric and self.abscissa is None:
            self.singles = {metric: self._realization(metric) for metric in self.statistics}
        facets = self._facets(self.labels, [self.x, "estimator", *spec.lines])
        return facets, [self._panel(point) for point in facets.points]

    def _longest_axis(self) -> str | None:
        """Prefer one of numbers, along which a line can be drawn."""
        taken = ("metric", "estimator", *self.spec.facet, *self.spec.lines)
        free = {dim: np.array(values) for dim, values in self.labels.items() if dim not in taken}
        merits = {dim: (len(values) > 1 and is_numeric(values), len(values)) for dim, values in free.items()}
        return max(merits, key=merits.__getitem__, default=None)

    def _trace(self, array: xr.DataArray, point: dict[str, Any]) -> np.ndarray:
        return np.broadcast_to(at(array, point).values, self.along.shape)[self.order]

    def _panel(self, panel: dict[str, Any]) -> Panel:
        metrics = [panel["metric"]] if "metric" in panel else self.labels["metric"]
        curves, ticks = self._aggregates(panel), None
        if curves and self.abscissa is None:
            if not self.numeric:
                ticks = (
                    [*map(self.names.value, self.along.tolist())] if self.x else [one.label for one in curves]
                )
            across = np.array([-0.4, 0.4 if self.x else len(curves) - 0.6])
            span = self.places if len(self.along) > 1 else across
            curves += [*self._single_realizations(panel), *self._references(panel, metrics, span)]
        return Panel(
            title=self._title(panel, with_metric=self.spec.ylabel is not None and len(self.statistics) > 1),
            xlabel=self.names(self.spec.x_metric or self.x or ""),
            ylabel=self._axis_label(metrics),
            curves=curves,
            xticks=ticks,
            variable=metrics[0],
        )

    def _aggregates(self, panel: dict[str, Any]) -> list[Curve]:
        joined = (self.numeric or self.abscissa is not None) and len(self.along) > 1
        curves: list[Curve] = []
        for point, label, variant in self._lines(self.labels, panel):
            y, low, high = (
                self._shown(self._trace(one, point)) for one in self.statistics[point["metric"]].values()
            )
            if self.abscissa is not None:
                x = self._trace(self.abscissa, point)
            else:
                x = self.places if self.x else np.array([len(curves)])
            if not np.isnan(x + y).all():
                role = "aggregate" if joined else "points"
                curves.append(Curve(label, point["estimator"], x, y, role, variant, (low, high)))
        return curves

    def _single_realizations(self, panel: dict[str, Any]) -> Iterator[Curve]:
        for point, label, variant in self._lines(self.labels, panel) if self.singles else ():
            y = self._shown(self._trace(self.singles[point["metric"]], point))
            if not np.isnan(y).all():
                text = f"{label}, realization {self.spec.realization}"
                yield Curve(text, point["estimator"], self.places, y, "realization", variant)

    def _references(self, panel: dict[str, Any], metrics: list[str], x: np.ndarray) -> Iterator[Curve]:
        references = self.report.info.references
        wanted = references if self.spec.references is None else self.spec.references
        siblings = [name for name, metric in references.items() if metric in self.spec.variables]
        for variant, name in enumerate(siblings):
            if name not in wanted or references[name] not in metrics or name not in self.reader.results:
                continue
            array = self.reader.results[name]
            array = self._select(array.copy(data=load(array)))
            if not set(array.dims) <= set(self.labels):  # over the values' axes, and not over a function's
                continue
            for line in product({dim: self.labels[dim] for dim in self.spec.lines if dim in array.dims}):
                y = np.broadcast_to(self._shown(self._trace(array, panel | line)), x.shape)
                if not np.isnan(y).all():
                    yield Curve(self.names(name), None, x, y, "reference", variant)


class Distributions(Plotter):
    def _panels(self) -> tuple[Facets, list[Panel]]:
        samples = {name: self.reader.sample(name, raw=True) for name in self.spec.variables}
        rows = {metric: self._select(sample.ids) for metric, sample in samples.items()}
        labels = self._labels(rows)
        facets = self._facets(labels, ["estimator", *self.spec.lines])
        panels = []
        for panel in facets.points:
            curves = []
            for point, label, variant in self._lines(labels, panel):
                values = samples[point["metric"]].table.rows(at(rows[point["metric"]], point).values)
                if not np.isnan(values).all():
                    x, y = _steps(values)
                    curves.append(Curve(label, point["estimator"], self._shown(x), y, "steps", variant))
            metrics = [panel["metric"]] if "metric" in panel else labels["metric"]
            title, xlabel = self._title(panel), self._axis_label(metrics)
            panels.append(Panel(title=title, xlabel=xlabel, ylabel="Share of realizations", curves=curves))
        return facets, panels


def _steps(values: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """Return the empirical distribution function, thinned except in its tails."""
    values = np.sort(values[~np.isnan(values)])
    count = len(values)
    tail = np.geomspace(1, count, CDF_STEPS // 5)
    ranks = np.unique(np.r_[np.linspace(1, count, CDF_STEPS), tail, count + 1 - tail].round().astype(int))
    return values[np.r_[0, ranks - 1]], np.r_[0, ranks] / count

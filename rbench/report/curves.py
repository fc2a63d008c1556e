"""Curves of aggregates, and of their paired differences from the baseline."""

from collections.abc import Iterator
from dataclasses import replace

import numpy as np
import xarray as xr

from rbench.analysis.differences import differences_of
from rbench.analysis.selection import NotInRun
from rbench.analysis.stored import load
from rbench.analysis.summary import Summary
from rbench.report.figure_specs import refuse_x_numbers
from rbench.report.labels import joined
from rbench.report.panels import (
    Curve,
    Facets,
    Guide,
    Labels,
    Panel,
    Point,
    at,
    is_numeric,
    labels_of,
    product,
)
from rbench.report.plotter import Plotter
from rbench.report.wording import percent


class Curves(Plotter):
    def _panels(self) -> tuple[Facets, list[Panel]]:
        spec = self.spec
        self.summaries = self._all_statistics()
        self.labels = self._labels({metric: part["value"] for metric, part in self.summaries.items()})
        self.x_summary = self._statistics(spec.x_metric) if spec.x_metric else {}
        if self.x_summary:
            self.labels = labels_of([self.x_summary["value"]]) | self.labels
        elif spec.x_metric:
            raise NotInRun(f"{spec.x_metric} has no values yet")
        self._remark_on_missing([*self.summaries.values(), *filter(None, [self.x_summary])])
        self.x = spec.x or self._longest_axis(self.labels)
        self.along = np.array(self.labels[self.x] if self.x else [0])
        self.numeric = len(self.along) > 1 and is_numeric(self.along)
        if not self.x_summary and not (self.x and is_numeric(self.along)):
            refuse_x_numbers(spec, f"{self.x!r} has labels" if self.x else "this one has the methods")
        self.order = np.argsort(self.along) if self.numeric else np.arange(len(self.along))
        self.places = self.along[self.order] if self.numeric else self.order
        self.realizations = {}
        if spec.realization is not None and self.numeric and not self.x_summary:
            # What an aggregate function makes of all realizations has no value for one.
            plain = [name for name in self.summaries if self.reader.metric(name).aggregate != "function"]
            self.realizations = {metric: self._realization(metric) for metric in plain}
        facets = self._facets(self.labels, [self.x, "estimator", *spec.lines])
        return facets, [self._panel(point) for point in facets.points]

    def _trace(self, array: xr.DataArray, point: Point) -> np.ndarray:
        return np.broadcast_to(at(array, point).values, self.along.shape)[self.order]

    def _numbers(self, point: Point, **columns: object) -> Point:
        return point | ({self.x: self.along[self.order]} if self.x else {}) | columns

    def _panel(self, panel: Point) -> Panel:
        metrics = self._metrics(self.labels, panel)
        curves = self._aggregates(panel)
        ticks: list[str] | None = None
        if curves and not self.x_summary:
            if not self.numeric:
                ticks = (
                    [*map(self.names.value, self.along.tolist())] if self.x else [one.label for one in curves]
                )
            across = np.array([-0.4, 0.4 if self.x else len(curves) - 0.6])
            span = self.places if len(self.along) > 1 else across
            curves += [*self._single_realizations(panel), *self._references(panel, metrics, span)]
        return Panel(
            title=self._title(panel, with_metric=self.spec.ylabel is not None and len(self.summaries) > 1),
            xlabel=self.names(self.spec.x_metric or self.x or ""),
            ylabel=self._axis_label(metrics),
            curves=curves,
            guides=self._guides(self.labels, panel),
            xticks=ticks,
            variable=metrics[0],
        )

    def _aggregates(self, panel: Point) -> list[Curve]:
        connected = (self.numeric or self.x_summary) and len(self.along) > 1
        curves: list[Curve] = []
        for point, label, variant in self._lines(self.labels, panel):
            summary = self.summaries[point["metric"]]
            value, low, high, share = (
                self._trace(summary[key], point) for key in ("value", "low", "high", "share")
            )
            x, more = self.places if self.x else np.array([len(curves)]), {}
            if self.x_summary:
                x = more[str(self.spec.x_metric)] = self._trace(self.x_summary["value"], point)
                share = np.minimum(share, self._trace(self.x_summary["share"], point))
            y, band = self._shown(value), (self._shown(low), self._shown(high))
            if np.isnan(x + y).all():
                continue
            # The legend gives the share of missing results, unless that varies or there is no legend.
            lacking = {
                int(index): percent(1 - share[index]) for index in np.flatnonzero(~np.isnan(y) & (share < 1))
            }
            in_legend = "up to" not in label and self.spec.legend.place != "none"
            curves.append(
                Curve(
                    label,
                    point["estimator"],
                    x,
                    y,
                    "aggregate" if connected else "points",
                    variant,
                    band,
                    eventless=(value == 0) & (low == 0) & (high > 0),
                    tags={} if in_legend else lacking,
                    numbers=self._numbers(point, **more, value=y, low=band[0], high=band[1], share=share),
                )
            )
        return curves

    def _single_realizations(self, panel: Point) -> Iterator[Curve]:
        for point, label, variant in self._lines(self.labels, panel):
            if point["metric"] not in self.realizations:
                continue
            y = self._shown(self._trace(self.realizations[point["metric"]], point))
            if not np.isnan(y).all():
                label += f", realization {self.spec.realization}"
                numbers = self._numbers(point, value=y, realization=self.spec.realization)
                yield Curve(
                    label, point["estimator"], self.places, y, "realization", variant, numbers=numbers
                )

    def _references(self, panel: Point, metrics: list[str], x: np.ndarray) -> Iterator[Curve]:
        references = self.info.references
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
                y = self._shown(self._trace(array, panel | line))
                if not np.isnan(y).all():
                    numbers = self._numbers(
                        panel | line | {"metric": references[name], "estimator": name}, value=y
                    )
                    y = np.broadcast_to(y, x.shape)
                    yield Curve(self.names(name), name, x, y, "reference", variant, numbers=numbers)
        if self.numeric and any(self.reader.metric(name).target_axis == self.x for name in metrics):
            yield Curve("Target", "", x, self._shown(x), "reference", len(siblings))


class Differences(Curves):
    """Each method's gap or ratio to the baseline. Both met the same data, so most of the noise cancels."""

    def _panels(self) -> tuple[Facets, list[Panel]]:
        self.baseline = self.spec.baseline or self.statistics.baseline_method
        self.methods = [method for method in self.methods if method != self.baseline]
        if self.baseline not in self.reader.labels or not self.methods:
            raise NotInRun(f"It needs the baseline {self.baseline!r} and another method")
        facets, panels = super()._panels()
        self.notes.append("Intervals are 95%, point by point, and paired by realization.")
        return facets, [
            replace(panel, curves=[replace(c, eventless=None) for c in panel.curves]) for panel in panels
        ]

    def _statistics(self, metric: str) -> Summary:
        own, kind = super()._statistics(metric), "ratio" if self.spec.ratio else "diff"
        if not own:
            return {}
        paired = differences_of(self.reader.sample(metric), self.methods, self.baseline)
        if self.spec.ratio and paired["ratio"].isnull().all() and paired["diff"].notnull().any():
            raise NotInRun(f"{metric} has no ratios, as its values are not all above 0. Leave out `ratio`")
        columns = {"value": kind, "low": f"{kind}_low", "high": f"{kind}_high", "share": "share"}
        return own | {name: self._select(paired[column]) for name, column in columns.items()}

    def _axis_label(self, metrics: list[str]) -> str:
        kind = " ratio" if self.spec.ratio else " difference"
        return joined(", ", map(self.names, metrics)) + kind + (" (dB)" if self.spec.db else "")

    def _guides(self, labels: Labels, panel: Point, side: str = "y") -> list[Guide]:
        return [Guide("y", float(self._shown(int(self.spec.ratio))), self.names.method(self.baseline))]

    def _references(self, panel: Point, metrics: list[str], x: np.ndarray) -> Iterator[Curve]:
        return iter(())

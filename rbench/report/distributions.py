"""The spread of a metric over realizations, as distribution functions and as boxes."""

from collections.abc import Iterator
from dataclasses import replace
from typing import Any

import numpy as np

from rbench.analysis.selection import NotInRun
from rbench.report.panels import Curve, Facets, Panel, Point, at, is_numeric
from rbench.report.plotter import Plotter

CDF_STEPS = 200
MOST_BOXES = 40  # of one method in a panel
MOST_VALUES = 2**22  # of one curve or box, so that memory does not grow with the realizations
_BOX = {"q05": 0.05, "q25": 0.25, "value": 0.5, "q75": 0.75, "q95": 0.95}


class _Spread(Plotter):
    def _prepare(self) -> None:
        variables = [self.statistics.stored(name) for name in self.spec.variables]
        self.samples = {name: self.reader.sample(name, raw=True) for name in variables}
        self.rows = {metric: self._select(sample.ids) for metric, sample in self.samples.items()}
        self.labels = self._labels(self.rows)
        self.summaries = {metric: part for metric in variables if (part := self._statistics(metric))}
        if self.summaries:
            self._remark_on_missing(list(self.summaries.values()))

    def _values(self, point: Point) -> tuple[np.ndarray, float]:
        """The sorted values at a point, and their share of the realizations that ran."""
        sample, row = self.samples[point["metric"]], at(self.rows[point["metric"]], point).values
        pieces, count = [], 0
        for piece in sample.values(row.ravel()):
            if count >= MOST_VALUES:
                self.notes.append(f"Shows the first {count:,} realizations.")
                break
            pieces.append(piece[~np.isnan(piece)])
            count += piece.size
        shares = self.summaries.get(point["metric"], {}).get("share")
        # An aggregate function may have axes of its own, along which its share does not change.
        share = np.nan if shares is None else float(at(shares, point).min())
        return np.sort(np.concatenate(pieces)), share


class Distributions(_Spread):
    def _panels(self) -> tuple[Facets, list[Panel]]:
        self._prepare()
        facets = self._facets(self.labels, ["estimator", *self.spec.lines])
        return facets, [
            Panel(
                title=self._title(panel),
                xlabel=self._axis_label(self._metrics(self.labels, panel)),
                ylabel="Share of realizations",
                curves=list(self._curves(panel)),
                guides=self._guides(self.labels, panel, "x"),
            )
            for panel in facets.points
        ]

    def _curves(self, panel: Point) -> Iterator[Curve]:
        for point, label, variant in self._lines(self.labels, panel):
            values, share = self._values(point)
            if len(values):
                x, y = _steps(values)
                x = self._shown(x)
                numbers = point | {"value": x, "cdf": y, "share": share}
                yield Curve(label, point["estimator"], x, y, "steps", variant, numbers=numbers)


def _steps(ordered: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """Return the empirical distribution function, thinned except in its tails."""
    count = len(ordered)
    tail = np.geomspace(1, count, CDF_STEPS // 4)
    ranks = np.unique(np.r_[np.linspace(1, count, CDF_STEPS), tail, count + 1 - tail].round().astype(int))
    return ordered[np.r_[0, ranks - 1]], np.r_[0, ranks] / count


class Boxes(_Spread):
    def _panels(self) -> tuple[Facets, list[Panel]]:
        self._prepare()
        x = self.spec.x or self._longest_axis(self.labels)
        along = self.labels[x] if x else []
        along = sorted(along) if is_numeric(np.array(along)) else along
        if len(along) > MOST_BOXES:
            raise NotInRun(f"{x} has {len(along)} values, too many for boxes. Choose some with `where`")
        facets = self._facets(self.labels, [x, "estimator", *self.spec.lines])
        self.notes.append(
            "Boxes hold the middle half of the realizations and the median. Whiskers end at 5% and 95%."
        )
        return facets, [self._panel(panel, x, along) for panel in facets.points]

    def _panel(self, panel: Point, x: str | None, along: list[Any]) -> Panel:
        """Each method has a box at each of the values `along` the axis `x`, or one box if there is no axis."""
        curves: list[Curve] = []
        steps = [{x: value} for value in along] if x else [{}]
        for point, label, variant in self._lines(self.labels, panel):
            found = [self._values(point | step) for step in steps]
            quantiles = self._shown([_quantiles(values) for values, _ in found]).T
            if np.isnan(quantiles).all():
                continue
            places = np.arange(len(along)) if x else np.array([len(curves)])
            numbers = point | ({x: along} if x else {}) | dict(zip(_BOX, quantiles, strict=True))
            numbers["share"] = np.array([share for _, share in found])
            boxes = Curve(label, point["estimator"], places, quantiles[2], "box", variant)
            curves.append(replace(boxes, quantiles=quantiles, numbers=numbers))
        metrics = self._metrics(self.labels, panel)
        return Panel(
            title=self._title(panel),
            xlabel=self.names(x or ""),
            ylabel=self._axis_label(metrics),
            curves=curves,
            guides=self._guides(self.labels, panel),
            xticks=[*map(self.names.value, along)] if x else [curve.label for curve in curves],
            variable=metrics[0],
        )


@np.errstate(invalid="ignore")
def _quantiles(ordered: np.ndarray) -> np.ndarray:
    if not len(ordered):
        return np.full(len(_BOX), np.nan)
    levels = list(_BOX.values())
    between = np.quantile(ordered, levels)  # NaN next to an infinite value
    return np.where(np.isnan(between), np.quantile(ordered, levels, method="nearest"), between)

"""Tables of where each method's curve meets a level, and of its gain over the baseline."""

from collections.abc import Iterator

import numpy as np

from rbench import analysis
from rbench.analysis.selection import NotInRun, plain, select
from rbench.analysis.summary import Summary
from rbench.report.leaderboards import share_remark
from rbench.report.numbers import NONE, with_error, with_interval
from rbench.report.panels import Point
from rbench.report.statistics import Statistics
from rbench.report.table_specs import CrossingSpec, TableSpec
from rbench.report.tables import Cell
from rbench.report.value_tables import ValueTabulator

_GAIN = "gain "  # stands beside a crossing as a metric would; no metric's name ends in a space


class CrossingTabulator(ValueTabulator):
    def __init__(self, statistics: Statistics, spec: TableSpec, crossing: CrossingSpec) -> None:
        super().__init__(statistics, spec)
        self.crossing, (self.metric,) = crossing, spec.forms
        self.baseline = spec.baseline or statistics.baseline_method

    def _arrays(self) -> dict[str, Summary]:
        reader = self.statistics.reader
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
        gains = (sign or 1) * found[["diff", "diff_low", "diff_high"]] + 0.0  # which turns -0 into 0
        ends = gains[["diff_low", "diff_high"]]
        found = found.assign(
            count=1, failed=0, gain=gains["diff"], gain_low=ends.min(axis=1), gain_high=ends.max(axis=1)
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
        curves = self._select(self.statistics.summary(self.metric)["value"]).sortby(self.crossing.along)
        rises = np.nansum(np.sign(curves.diff(self.crossing.along).values))
        return -better * int(np.sign(rises))

    def _name(self, dim: str, line: Point) -> str:
        if dim == "metric":
            return self.gain if line[dim] == _GAIN else self.names(self.crossing.along)
        return super()._name(dim, line)

    def _title(self) -> str:
        along, level = self.names(self.crossing.along), plain(self.crossing.level)
        return along + " at which " + self.names(self.metric) + f" is {level}"

    def _cell(self, metric: str, numbers: dict[str, float]) -> Cell:
        form = self.spec.forms[self.metric]
        if metric != _GAIN:
            text = with_error(numbers["value"], numbers["se"], form)
            return Cell(text + share_remark(numbers["share"]), number=True)
        if numbers["count"] == 0:
            return Cell("", number=True)
        return Cell(
            with_interval(numbers["gain"], numbers["gain_low"], numbers["gain_high"], form), number=True
        )

    def _records(self, point: Point, numbers: dict[str, float]) -> list[Point]:
        kept = {name: value for name, value in numbers.items() if name not in ("count", "failed")}
        return [] if point["metric"] == _GAIN else [point | {"metric": self.metric} | kept]

    def _explanations(self, body: list[list[Cell]]) -> Iterator[str]:
        yield self._title() + "."
        yield from super()._explanations(body)
        if self.arrays[_GAIN]["count"].any():
            interval = (
                "" if self.spec.forms[self.metric].errors == "none" else ", with its paired 95% interval"
            )
            yield f"{self.gain}: against " + self.names.method(self.baseline) + f"{interval}."

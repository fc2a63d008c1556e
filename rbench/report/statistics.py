"""The numbers behind figures and tables, each worked out when it is first needed."""

from collections.abc import Callable
from functools import cached_property
from typing import Any

import numpy as np
import xarray as xr

from rbench.analysis.entries import Entry, baseline_of, entries_of
from rbench.analysis.ranking import Leaderboard, board_of
from rbench.analysis.reader import Reader
from rbench.analysis.selection import NotInRun, Where, positions
from rbench.analysis.summary import Summary, summary_of
from rbench.errors import did_you_mean


class Statistics:
    """Keeps the summaries and leaderboards of a Reader's results. `baseline` replaces the study's."""

    def __init__(self, reader: Reader, baseline: str | None = None) -> None:
        self.reader, self.info, self._asked_baseline = reader, reader.info, baseline
        self._summaries: dict[str, Summary] = {}
        self._boards: dict[str, Leaderboard] = {}

    @cached_property
    def entries(self) -> list[Entry]:
        return entries_of(self.reader)

    @cached_property
    def baseline(self) -> Entry | None:
        return baseline_of(self.reader, self.entries, self._asked_baseline)

    @property
    def baseline_method(self) -> str:
        return self.baseline.method if self.baseline else ""

    def summary(self, metric: str) -> Summary:
        if metric not in self._summaries:
            self._summaries[metric] = summary_of(self.reader.sample(self.stored(metric)), self.reader.chosen)
        return self._summaries[metric]

    def board(self, metric: str) -> Leaderboard:
        if metric not in self._boards:
            self._boards[metric] = board_of(self.reader, self.stored(metric), self.entries, self.baseline)
        return self._boards[metric]

    def stored(self, variable: str) -> str:
        """Return the name, or raise NotInRun if the results lack that variable."""
        if variable not in self.reader.results:
            raise NotInRun(f"{variable} has not been computed yet")
        return variable

    def methods(self, asked: list[str]) -> tuple[list[str], list[str]]:
        """Return those of the `asked` methods that there are (by default all), and notes on the others."""
        chosen = self.reader.chosen
        methods = [method for method in asked or chosen if method in chosen]
        notes = [
            f"This run has no method {method!r}.{did_you_mean(method, chosen)}"
            for method in asked
            if method not in self.reader.labels
        ]
        if not methods:
            raise NotInRun(" ".join(["This report has none of its methods.", *notes]))
        return methods, notes

    def selected(self, where: Where) -> dict[str, Any]:
        """The axes of which the results were given at one value only. It has to be one that `where` allows."""
        coords = self.reader.results.coords
        own = {dim for metric in self.info.metrics.values() for dim in metric.dims}
        values = {
            axis: coords[axis].item()
            for axis in (*self.info.axes, *own)
            if axis in coords and not coords[axis].ndim
        }
        for axis in where.keys() & values.keys():
            positions(axis, [values[axis]], where[axis], strict=False)
        return values


def narrowed(summary: Summary, choose: Callable[[xr.DataArray], xr.DataArray]) -> Summary:
    """Make one selection of all statistics. They have one layout, so xarray need only index once."""
    layout = next(iter(summary.values()))
    places = choose(layout.copy(deep=False, data=np.arange(layout.size).reshape(layout.shape)))
    return {
        name: places.copy(deep=False, data=array.values.ravel()[places.values])
        for name, array in summary.items()
    }

"""Leaderboards, overall and at each grid point."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass

import numpy as np
import pandas as pd
import xarray as xr

from rbench.analysis.contest import Contest, blank_columns
from rbench.analysis.entries import Entry, baseline_of, entries_of, point_axes
from rbench.analysis.sample import Reader, blocks
from rbench.analysis.summary import axis_column

_FIRST = ["metric", "place", "estimator", "value", "se", "diff", "diff_low", "diff_high", "verdict", "failed"]
_THEN = ["ratio", "ratio_low", "ratio_high", "win_rate", "low", "high", "count", "dominated"]
OVERALL_COLUMNS = [*_FIRST, "failure_rate", "seconds", *_THEN, "points", "rule"]


@dataclass(frozen=True)
class Board:
    """One metric's ranking. Each column has a row for each entry: the grid points, then the overall score."""

    metric: str
    entries: list[Entry]
    points: pd.DataFrame
    columns: dict[str, np.ndarray]
    rule: str  # single, geometric, mean or scaled: how grid points make the overall score

    def overall(self) -> pd.DataFrame:
        """Return the leaderboard, best first, indexed by position in `entries`."""
        table = pd.DataFrame({name: column[:, -1] for name, column in self.columns.items()}).assign(
            metric=self.metric,
            estimator=[entry.label for entry in self.entries],
            failed=[entry.failed for entry in self.entries],
            failure_rate=[entry.failure_rate for entry in self.entries],
            seconds=[entry.seconds for entry in self.entries],
            points=np.count_nonzero(self.columns["count"][:, :-1], -1),
            rule=self.rule,
        )
        table = table.sort_values(["place", "badness"], kind="stable").astype({"place": "Int64"})
        return table[OVERALL_COLUMNS]

    def by_point(self) -> pd.DataFrame:
        table = pd.DataFrame({name: column[:, :-1].T.ravel() for name, column in self.columns.items()})
        labels = [entry.label for entry in self.entries] * len(self.points)
        table = table.assign(metric=self.metric, estimator=labels).astype({"place": "Int64"})[_FIRST + _THEN]
        points = self.points.loc[self.points.index.repeat(len(self.entries))].reset_index(drop=True)
        points = points.rename(columns=lambda axis: axis_column(axis, _FIRST + _THEN))
        return pd.concat([table[["metric"]], points, table.drop(columns="metric")], axis=1)


def leaderboard(
    results: xr.Dataset,
    *,
    baseline: str | None = None,
    only: Sequence[str] | None = None,
    metric: str | None = None,
) -> pd.DataFrame:
    """Rank the methods over the whole grid, on `metric` or on each metric that has a better direction.

    `diff` (method minus baseline) and `ratio` are paired by realization, and their 95% intervals hold for
    all methods together. `place` is 1 plus the number of methods that are clearly better.
    """
    tables = [board.overall() for board in _boards(results, baseline, only, metric)]
    return pd.concat(tables, ignore_index=True)


def compare(
    results: xr.Dataset,
    *,
    baseline: str | None = None,
    only: Sequence[str] | None = None,
    metric: str | None = None,
) -> pd.DataFrame:
    """Like `leaderboard`, at each grid point. The intervals hold for all methods and points together."""
    tables = [board.by_point() for board in _boards(results, baseline, only, metric)]
    return pd.concat(tables, ignore_index=True)


def ranked_metrics(reader: Reader) -> list[str]:
    return [
        name for name in reader.metrics if reader.metric(name).better != "none" or name == reader.metrics[0]
    ]


def _boards(
    results: xr.Dataset, baseline: str | None, only: Sequence[str] | None, metric: str | None
) -> Iterator[Board]:
    reader = Reader(results, only, baseline)
    entries = entries_of(reader)
    base = baseline_of(reader, entries, baseline)
    return (
        board_of(reader, name, entries, base) for name in ([metric] if metric else ranked_metrics(reader))
    )


def board_of(reader: Reader, metric: str, entries: list[Entry], baseline: Entry | None) -> Board:
    axes = point_axes(reader)
    coords = [reader.results[axis].values for axis in axes]
    points = (
        pd.MultiIndex.from_product(coords, names=axes).to_frame(index=False)
        if axes
        else pd.DataFrame(index=[0])
    )
    sample = reader.sample(metric).per_point()
    rows = np.array([entry.rows for entry in entries], int).reshape(len(entries), len(points))
    has_values = np.zeros(rows.size, bool)
    for block in blocks(rows.size, sample.length):
        has_values[block] = ~np.isnan(sample.table.rows(rows.ravel()[block])).all(-1)
    scored = np.asarray(has_values.reshape(rows.shape).any(-1))
    # A method that only ever failed is listed last. One to which the metric does not apply is not listed.
    lost = (sample.successes(rows).sum(-1) == 0) & (sample.failures(rows).sum(-1) > 0)
    contest = Contest(sample, rows[scored])
    field = [entry for entry, has in zip(entries, scored, strict=True) if has]
    columns = contest.run(next((index for index, entry in enumerate(field) if entry is baseline), None))
    losers = [entry for entry, has in zip(entries, lost, strict=True) if has]
    tail = blank_columns(len(losers), len(points))
    tail["failed"][:, :-1] = sample.failures(rows[lost])
    if field and sample.metric.better != "none":
        tail["place"][:] = len(field) + 1
    tail["verdict"][[entry is baseline for entry in losers]] = "baseline"
    columns = {name: np.concatenate([column, tail[name]]) for name, column in columns.items()}
    return Board(metric, field + losers, points, columns, contest.rule)

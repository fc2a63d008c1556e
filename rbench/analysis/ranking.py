"""Leaderboards, overall and at each grid point."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass, fields

import numpy as np
import pandas as pd
import xarray as xr

from rbench.analysis.comparison import Comparison, Rule, blank_columns
from rbench.analysis.entries import Entry, baseline_of, entries_of, point_axes
from rbench.analysis.reader import Reader
from rbench.analysis.summary import axis_column

_FIRST = ["metric", "place", "estimator", "value", "se", "diff", "diff_low", "diff_high", "verdict", "failed"]
_THEN = ["ratio", "ratio_low", "ratio_high", "win_rate", "low", "high", "count", "dominated"]
_THEN += ["share", "distance", "misses"]
OVERALL_COLUMNS = [*_FIRST, "failure_rate", "seconds", *_THEN, "points", "rule"]


@dataclass(frozen=True)
class Standing:
    """An entry's overall result. `leaderboard` explains the fields."""

    entry: Entry
    points: int  # at which it has values
    place: float  # NaN if it has none
    value: float
    se: float
    high: float
    share: float
    distance: float
    diff: float
    diff_low: float
    diff_high: float
    ratio: float
    ratio_low: float
    ratio_high: float
    verdict: str
    win_rate: float
    dominated: bool
    misses: bool


@dataclass(frozen=True)
class Leaderboard:
    """One metric's ranking. Each column has a row for each entry: the grid points, then the overall value."""

    metric: str
    entries: list[Entry]
    points: pd.DataFrame
    columns: dict[str, np.ndarray]
    rule: Rule  # how grid points make the overall value
    unranked_points: int = 0  # at which every entry is 0 or round-off, and which therefore rank nothing

    @property
    def order(self) -> np.ndarray:
        """The positions in `entries`, best first."""
        return np.lexsort((self.columns["loss"][:, -1], self.columns["place"][:, -1]))

    @property
    def points_with_values(self) -> np.ndarray:
        return np.count_nonzero(self.columns["count"][:, :-1], -1)

    def standings(self) -> list[Standing]:
        """Return the overall results, best first."""
        names = [field.name for field in fields(Standing) if field.name in self.columns]
        overall = {name: self.columns[name][:, -1].tolist() for name in names}
        points = self.points_with_values.tolist()
        return [
            Standing(self.entries[row], points[row], **{name: overall[name][row] for name in names})
            for row in self.order
        ]

    def overall(self) -> pd.DataFrame:
        """Return the overall results as a table, best first."""
        table = pd.DataFrame({name: column[:, -1] for name, column in self.columns.items()}).assign(
            metric=self.metric,
            estimator=[entry.label for entry in self.entries],
            failed=[entry.failed for entry in self.entries],
            failure_rate=[entry.failure_rate for entry in self.entries],
            seconds=[entry.seconds for entry in self.entries],
            points=self.points_with_values,
            rule=self.rule,
            place=pd.array(self.columns["place"][:, -1], "Int64"),
        )
        return table[OVERALL_COLUMNS].iloc[self.order]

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
    """Rank the methods over the whole grid.

    Parameters
    ----------
    results
        What `rbench.run` or `rbench.load` returns, or any selection of it.
    baseline
        The entry that the others are compared with. The default is the study's.
    only
        The methods to rank.
    metric
        The metric to rank on. The default is each one that has a better direction.

    Returns
    -------
    pandas.DataFrame
        A row for each metric and entry, best first. `value` combines the entry's own results over the grid by the
        `rule`, and `share` is the part of its realizations that gave one. `diff` (entry minus baseline) and
        `ratio` are paired by realization, and their 95% intervals hold for all entries together. For a metric with
        a `near` target, `diff` is that of the `distance` from it. The `verdict` is against the baseline, and
        `place` is 1 plus the number of entries that are clearly better.

    Examples
    --------
    >>> import rbench, tempfile
    >>> methods = {"whole": float, "half": lambda x: x / 2}
    >>> study = rbench.Study(lambda rng: (rng.random(), 0), methods=methods, metrics={"error": max})
    >>> results = rbench.run(study, out=tempfile.mkdtemp(), cluster="serial", report=False, quiet=True)
    >>> leaderboard(results)[["place", "estimator", "ratio", "verdict"]].values.tolist()
    [[1, 'half', 0.5, 'better'], [2, 'whole', 1.0, 'baseline']]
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
    """Rank the methods at each grid point.

    Parameters
    ----------
    results, baseline, only, metric
        As for `leaderboard`.

    Returns
    -------
    pandas.DataFrame
        A row for each metric, grid point and entry, with the columns of `leaderboard`. The intervals of `diff` and
        `ratio` hold for all entries and points together.

    Examples
    --------
    >>> import rbench, tempfile
    >>> methods = {"same": float, "squared": lambda x: x**2}
    >>> study = rbench.Study(lambda rng, x: (x, 0), methods=methods, metrics={"error": max}, grid={"x": [0.5, 2]})
    >>> results = rbench.run(study, out=tempfile.mkdtemp(), cluster="serial", report=False, quiet=True)
    >>> compare(results).query("estimator == 'squared'")[["x", "verdict"]].values.tolist()
    [[0.5, 'better'], [2.0, 'worse']]
    """
    tables = [board.by_point() for board in _boards(results, baseline, only, metric)]
    return pd.concat(tables, ignore_index=True)


def ranked_metrics(reader: Reader) -> list[str]:
    return [
        name for name in reader.metrics if reader.metric(name).better != "none" or name == reader.metrics[0]
    ]


def _boards(
    results: xr.Dataset, baseline: str | None, only: Sequence[str] | None, metric: str | None
) -> Iterator[Leaderboard]:
    reader = Reader(results, only, baseline)
    entries = entries_of(reader)
    base = baseline_of(reader, entries, baseline)
    return (
        board_of(reader, name, entries, base) for name in ([metric] if metric else ranked_metrics(reader))
    )


def board_of(
    reader: Reader, metric: str, entries: list[Entry], baseline: Entry | None, index: int | None = None
) -> Leaderboard:
    """Rank at one flat `index` into the metric's own axes, or by default on the average over them."""
    axes = point_axes(reader)
    coords = [reader.results[axis].values for axis in axes]
    points = pd.DataFrame(index=[0])
    if axes:
        points = pd.MultiIndex.from_product(coords, names=axes).to_frame(index=False)
    sample = reader.sample(metric)
    info = sample.metric
    # Averaging a realization first would let errors cancel, or leave out the indices at which it has no result.
    can_pool = info.finite and info.better != "near" and info.aggregate in ("mean", "rms", "median", "rate")
    if sample.own and index is None and can_pool:
        sample = sample.pooled()
    rows = np.array([entry.rows for entry in entries], int).reshape(len(entries), len(points), 1)
    rows = rows * sample.width + (np.arange(sample.width) if index is None else index)
    scored = sample.tally.count[rows].any((1, 2))
    # A method that never gave a result is listed last. One to which the metric does not apply is not listed.
    lost = ~scored & sample.tally.missing[rows].any((1, 2))
    if info.better == "none":
        lost &= sample.tally.failed[rows].any((1, 2))
    comparison = Comparison(sample, rows[scored])
    ranked = [entry for entry, has in zip(entries, scored, strict=True) if has]
    columns = comparison.run(next((index for index, entry in enumerate(ranked) if entry is baseline), None))
    without_results = [entry for entry, has in zip(entries, lost, strict=True) if has]
    last_rows = blank_columns(len(without_results), len(points))
    last_rows["failed"][:, :-1] = sample.tally.failed[rows[lost]].max(-1)
    last_rows["share"][:] = 0
    if ranked and info.better != "none":
        last_rows["place"][:] = len(ranked) + 1
    last_rows["verdict"][[entry is baseline for entry in without_results]] = "baseline"
    columns = {name: np.concatenate([column, last_rows[name]]) for name, column in columns.items()}
    unranked = len(points) - int(np.count_nonzero(comparison.weights))
    return Leaderboard(metric, ranked + without_results, points, columns, comparison.rule, unranked)

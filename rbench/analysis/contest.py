"""Scores methods and compares them in pairs. docs/statistics.md states the rules."""

from collections.abc import Iterator

import numpy as np

from rbench.analysis.influence import (
    Average,
    Contrast,
    Linear,
    charge,
    linearize,
    share_realizations,
    worst_of,
)
from rbench.analysis.intervals import ALPHA
from rbench.analysis.sample import Sample, Table, blocks
from rbench.analysis.summary import describe_rows, keep_in_range, scarce

ALL_PAIRS_UP_TO = 200  # entries; a larger field is compared with its leaders only
LEADERS = 50
_PAIRED = ("diff", "diff_low", "diff_high", "ratio", "ratio_low", "ratio_high", "win_rate")
_OWN = ("value", "se", "low", "high", "count", "dominated")


def blank_columns(entries: int, points: int) -> dict[str, np.ndarray]:
    shape = (entries, points + 1)
    columns = {name: np.full(shape, np.nan) for name in (*_OWN, *_PAIRED, "place", "badness")}
    columns |= {
        "count": np.zeros(shape, int),
        "failed": np.zeros(shape, int),
        "dominated": np.zeros(shape, bool),
    }
    return columns | {"verdict": np.full(shape, "unclear", dtype=object)}


class Contest:
    """Scores and compares the rows (entries, points) of a Sample."""

    def __init__(self, sample: Sample, rows: np.ndarray) -> None:
        self.sample, self.rows, self.metric = sample, rows, sample.metric
        self.size, self.points = rows.shape
        self.direction = {"lower": 1, "higher": -1, "none": 0}[self.metric.better]
        self.columns = blank_columns(self.size, self.points)
        self.failures = sample.failures(rows)
        self.columns["failed"][:, :-1] = self.failures
        self.resampled = self.metric.aggregate == "function"
        self.charges = bool(self.direction and not self.resampled and self.failures.any())
        self.worst = self._worst_of_each_draw() if self.charges else None
        self.positive = True
        self.rule = "single"
        self.weights = np.ones(self.points)
        self.eventful = np.zeros(self.points, bool)  # whether some entry has more than a few non-zero values

    @np.errstate(all="ignore")
    def run(self, baseline: int | None) -> dict[str, np.ndarray]:
        if self.size:
            self._score_points()
            self._choose_rule()
            self._score_overall()
            self._compare(baseline)
        return self.columns

    def _groups(self, entries: np.ndarray) -> Iterator[np.ndarray]:
        return (entries[block] for block in blocks(len(entries), self.points * self.sample.length))

    def _point_blocks(self, group: np.ndarray) -> Iterator[np.ndarray]:
        points = np.arange(self.points)
        return (points[block] for block in blocks(self.points, len(group) * self.sample.length))

    def _worst_of_each_draw(self) -> Table:
        worst, table = worst_of(self.metric.better), Table((self.points, self.sample.length))
        for block in blocks(self.points, self.sample.length):
            values = self.sample.table.rows(self.rows[0, block])
            for rows in self.rows[1:]:
                values = worst(values, self.sample.table.rows(rows[block]))
            table[block] = values
        return table

    def _own(self, group: np.ndarray, points: np.ndarray) -> tuple[np.ndarray, Linear]:
        ids = self.rows[np.ix_(group, points)]
        values = self.sample.table.rows(ids)
        if self.worst is not None:
            values = np.where(self.sample.failed(ids), self.worst.rows(points), values)
        return values, linearize(values, self.metric.aggregate, self.sample.successes(ids))

    def _score_points(self) -> None:
        for group in self._groups(np.arange(self.size)):
            for points in self._point_blocks(group):
                values, linear = self._own(group, points)
                self.positive &= not (values < 0).any()
                self.eventful[points] |= (~scarce(values) & (linear.count > 0)).any(0)
                for name, column in describe_rows(values, linear, self.sample).items():
                    self.columns[name][np.ix_(group, points)] = column

    def _choose_rule(self) -> None:
        if self.points == 1:
            return
        values = self.columns["value"][:, :-1]
        self.rule = "geometric" if self.positive and not (values == 0).any() else "scaled"
        if self.rule == "scaled" and self.direction < 0 and None not in self.metric.range:
            self.rule = "mean"  # a bounded score, such as a success rate, has one scale everywhere
        scales = np.abs(np.where(np.isfinite(values), values, 0)).max(0)
        if scales[self.eventful].any():  # scaled up, a few stray errors would weigh as much as thousands
            scales *= self.eventful
        if self.rule == "scaled" and scales.any():
            unit = np.exp(np.log(scales[scales > 0]).mean())
            self.weights = np.divide(unit, scales, out=np.zeros(self.points), where=scales > 0)

    def _average(self) -> Average:
        return Average(geometric=self.rule == "geometric")

    def _usable(self, linear: Linear, points: np.ndarray) -> np.ndarray:
        defined = linear.value > 0 if self.rule == "geometric" else ~np.isnan(linear.value)
        return defined & (self.weights[points] > 0)

    def _score_overall(self) -> None:
        columns = self.columns
        if self.points == 1:
            for name in _OWN:
                columns[name][:, -1] = columns[name][:, 0]
            return
        for group in self._groups(np.arange(self.size)):
            average = self._average()
            for points in self._point_blocks(group):
                linear = self._own(group, points)[1]
                average.add(linear, self._usable(linear, points), self.weights[points])
            score = average.result().estimate()
            low, high = keep_in_range(score.value, *score.interval(), self.metric, self.positive)
            for name, column in {"value": score.value, "se": score.se, "low": low, "high": high}.items():
                columns[name][group, -1] = column
        columns["count"][:, -1] = columns["count"][:, :-1].max(-1)
        columns["dominated"][:, -1] = columns["dominated"][:, :-1].any(-1)

    def _compare(self, baseline: int | None) -> None:
        columns = self.columns
        columns["badness"] = self.direction * columns["value"]
        order = np.argsort(columns["badness"][:, -1], kind="stable").tolist()
        rivals = order if self.size <= ALL_PAIRS_UP_TO else order[:LEADERS]
        if baseline is not None:
            rivals = [baseline, *(rival for rival in rivals if rival != baseline)]
        beaten = np.zeros((self.size, self.points + 1), int)
        waiting = np.ones(self.size, bool)
        for rival in rivals:
            waiting[rival] = False
            for group in self._groups(np.flatnonzero(waiting)):
                worse = self._duel(group, rival, record=rival == baseline)
                beaten[group] += worse > 0
                beaten[rival] += (worse < 0).sum(0)
        if self.direction:
            columns["place"] = np.where(columns["count"] > 0, 1 + beaten, np.nan)
        if baseline is not None:
            present = columns["count"][baseline] > 0
            for name in _PAIRED[:-1]:
                neutral = 0 if name.startswith("diff") else 1 if self.positive else np.nan
                columns[name][baseline, present] = neutral
            columns["verdict"][baseline] = "baseline"

    def _duel(self, group: np.ndarray, rival: int, *, record: bool) -> np.ndarray:
        """Return 1 where an entry is clearly worse than the rival and -1 where it is clearly better."""
        worse = np.zeros((len(group), self.points + 1), int)
        charged = self.charges and bool(self.failures[[*group, rival]].any())
        confirmed = np.zeros_like(worse)
        # Places and verdicts go by the charged values, and the numbers that are shown by the real ones.
        for with_failures in (True, False) if charged and record else (charged,):
            for points, contrast in self._contrasts(group, rival, with_failures):
                family = 1 if points[0] == self.points else self.points
                alpha = ALPHA / (self.size - 1) / family
                if with_failures == charged:
                    worse[:, points] = self._judge(contrast, alpha * 2 / self.size, group, rival, points)
                    confirmed[:, points] = self._judge(contrast, alpha, group, rival, points) if record else 0
                if record and not with_failures:
                    self._record(contrast, alpha, confirmed[:, points], np.ix_(group, points))
        if record and self.direction and not self.resampled:
            self._count_wins(group, rival)
        return worse

    def _contrasts(
        self, group: np.ndarray, rival: int, charged: bool
    ) -> Iterator[tuple[np.ndarray, Contrast]]:
        """Yield the contrasts at blocks of points, and last the overall one, as the point after them."""
        sample = self.sample
        averages = self._average(), self._average()
        for points in self._point_blocks(group):
            ids = self.rows[np.ix_(group, points)], self.rows[rival, points[None]]
            a, b = (sample.table.rows(rows) for rows in ids)
            if charged:
                better = self.metric.better
                a, b = (
                    charge(a, sample.failed(ids[0]), b, better),
                    charge(b, sample.failed(ids[1]), a, better),
                )
            pair = [
                linearize(values, self.metric.aggregate, sample.successes(rows))
                for values, rows in zip(share_realizations(a, b), ids, strict=True)
            ]
            contrast = Contrast(pair[0], pair[1], self.positive)
            yield points, contrast
            if self.points > 1:
                used = self._usable(pair[0], points) & self._usable(pair[1], points)
                for average, linear in zip(averages, pair, strict=True):
                    average.add(linear, used, self.weights[points])
        if self.points > 1:
            a_score, b_score = (average.result().column() for average in averages)
            contrast = Contrast(a_score, b_score, self.positive)
        yield np.array([self.points]), contrast

    def _judge(
        self, contrast: Contrast, alpha: float, group: np.ndarray, rival: int, points: np.ndarray
    ) -> np.ndarray:
        worse = self.direction * contrast.sign(alpha)
        if self.resampled:  # a function's failed cells cannot be charged, so they forfeit a win
            fails = np.column_stack([self.failures, self.failures.sum(-1)])[:, points] > 0
            worse[((worse < 0) & fails[group]) | ((worse > 0) & fails[rival])] = 0
        return worse

    def _record(self, contrast: Contrast, alpha: float, confirmed: np.ndarray, where: tuple) -> None:
        numbers = (
            contrast.gap.value,
            *contrast.interval(alpha),
            contrast.ratio,
            *contrast.ratio_interval(alpha),
        )
        for name, column in zip(_PAIRED, numbers, strict=False):
            self.columns[name][where] = column
        worse = np.where(self.direction * contrast.sign(alpha) == confirmed, confirmed, 0)
        self.columns["verdict"][where] = np.array(["unclear", "worse", "better"])[worse]

    def _count_wins(self, group: np.ndarray, rival: int) -> None:
        """A tie is half a win, and a failure loses to any value."""
        wins, games = np.zeros((2, len(group), self.points + 1))
        for points in self._point_blocks(group):
            sides = []
            for ids in (self.rows[np.ix_(group, points)], self.rows[rival, points[None]]):
                values = self.sample.table.rows(ids)
                if self.charges:
                    values[self.sample.failed(ids)] = self.direction * np.inf
                sides.append(values)
            a, b = sides[:: self.direction]
            won, tied, lost = (np.count_nonzero(outcome, -1) for outcome in (a < b, a == b, a > b))
            wins[:, points], games[:, points] = won + tied / 2, won + tied + lost
        wins[:, -1], games[:, -1] = wins.sum(-1), games.sum(-1)
        self.columns["win_rate"][group] = wins / games

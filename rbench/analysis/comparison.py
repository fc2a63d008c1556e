"""Scores the entries of a leaderboard and compares them in pairs. docs/statistics.md states the rules."""

from collections.abc import Iterator
from typing import Literal

import numpy as np

from rbench.analysis.batches import blocks
from rbench.analysis.differences import PAIRED, RESOLUTION, PairedDifference
from rbench.analysis.influence import Average, InfluenceFunction
from rbench.analysis.intervals import ALPHA
from rbench.analysis.pairing import MOST_MISSING, missing_share, paired, worst_cases
from rbench.analysis.sample import SPREADS, Sample
from rbench.analysis.summary import keep_in_range, statistics

type Rule = Literal["single", "geometric", "mean", "scaled"]  # how grid points combine

ALL_PAIRS_UP_TO = 200  # entries; a larger field is compared with its leaders only
LEADERS = 50
WIN_REALIZATIONS = 2**16  # they give a win rate to 0.4 points, and reading more would double a report's time
ROUND_OFF = 1e-8
_NUMBERS = ("value", "se", "low", "high", "share", "distance", *PAIRED, "win_rate", "place", "loss")


def blank_columns(entries: int, points: int) -> dict[str, np.ndarray]:
    """Each column has a row for each entry: the grid points, and then the overall result."""
    shape = (entries, points + 1)
    columns = {name: np.full(shape, np.nan) for name in _NUMBERS}
    columns |= {name: np.zeros(shape, int) for name in ("count", "failed")}
    columns |= {name: np.zeros(shape, bool) for name in ("dominated", "misses")}
    return columns | {"verdict": np.full(shape, "unclear", dtype=object)}


def is_round_off(sizes: np.ndarray) -> np.ndarray:
    """Find the values of each row that are tiny, and far below its next larger ones, as at a noiseless point."""
    ordered = np.sort(sizes, -1)
    below, above = ordered[:, :-1], ordered[:, 1:]
    jumps = (below < ROUND_OFF) & (below < ROUND_OFF * above) & np.isfinite(above)
    return sizes <= np.where(jumps, below, 0).max(-1, keepdims=True, initial=0)


class Comparison:
    """Compares the rows (entries, points, own indices) of a Sample."""

    def __init__(self, sample: Sample, rows: np.ndarray) -> None:
        self.sample, self.rows, self.metric = sample, rows, sample.metric
        self.size, self.points, self.width = rows.shape
        self.near = self.metric.better == "near"
        self.direction = {"lower": 1, "near": 1, "higher": -1, "none": 0}[self.metric.better]
        self.columns = blank_columns(self.size, self.points)
        self.positive = bool(sample.nonnegative(rows).all())
        missing = missing_share(sample, rows).mean(-1)
        self.missing = np.column_stack([missing, missing.mean(-1)])
        self.rule: Rule = "single"
        self.weights = np.ones(self.points)  # of the points, in places and verdicts
        self.exact = np.zeros((self.size, self.points + 1), bool)  # 0, or round-off

    @np.errstate(all="ignore")
    def run(self, baseline: int | None) -> dict[str, np.ndarray]:
        if self.size:
            self._score_points()
            self._choose_rule()
            self._score_overall()
            self._compare(baseline)
        return self.columns

    def _groups(self, entries: np.ndarray) -> Iterator[np.ndarray]:
        return (
            entries[block] for block in blocks(len(entries), self.points * self.width * self.sample.terms)
        )

    def _point_blocks(self, group: np.ndarray) -> Iterator[np.ndarray]:
        points = np.arange(self.points)
        return (points[block] for block in blocks(self.points, len(group) * self.width * self.sample.terms))

    def _over_own_axes(self, *sides: InfluenceFunction) -> list[InfluenceFunction]:
        """Average over the indices of the metric's own axes at which every side has a value."""
        if self.width == 1:
            return [side.rearranged(lambda _, part: part[:, :, 0]) for side in sides]
        used = ~np.isnan(sum((np.abs(side.value) for side in sides), np.zeros(())))
        return [Average().add(side, used).result() for side in sides]

    def _ranked_by(self, influence: InfluenceFunction, ids: np.ndarray) -> InfluenceFunction:
        """What entries are ranked by: the value, or its distance from the target."""
        return influence.distance(self.sample.target(ids)) if self.near else influence

    def _describe(self, influence: InfluenceFunction) -> dict[str, np.ndarray]:
        estimate = influence.estimate()
        low, high = keep_in_range(estimate.value, *estimate.interval(), self.metric, self.positive)
        return {"value": estimate.value, "se": estimate.se, "low": low, "high": high}

    def _score_points(self) -> None:
        sample, columns = self.sample, self.columns
        for group in self._groups(np.arange(self.size)):
            for points in self._point_blocks(group):
                ids = self.rows[np.ix_(group, points)]
                influence = sample.influence(ids)
                found = {name: part.max(-1) for name, part in statistics(sample, ids, influence).items()}
                if self.width > 1:
                    found |= self._describe(self._over_own_axes(influence)[0])
                if self.near:
                    found["distance"] = self._over_own_axes(self._ranked_by(influence, ids))[0].value
                for name, column in found.items():
                    columns[name][np.ix_(group, points)] = column
        count, ran = sample.tally.count[self.rows].sum(-1), sample.ran(self.rows).sum(-1)
        columns["share"][:, :-1], columns["share"][:, -1] = count / ran, count.sum(-1) / ran.sum(-1)
        columns["failed"][:, :-1] = sample.tally.failed[self.rows].max(-1)
        columns["count"][:, -1] = columns["count"][:, :-1].max(-1)
        for name in ("dominated", "misses"):
            columns[name][:, -1] = columns[name][:, :-1].any(-1)
        columns["loss"][:] = columns["distance"] if self.near else self.direction * columns["value"]

    def _choose_rule(self) -> None:
        if self.points == 1:
            return
        sizes = np.abs(self.columns["distance" if self.near else "value"][:, :-1])
        counts_events = self.metric.aggregate == "rate" or self.sample.is_binary
        exact = self.exact[:, :-1] = sizes == 0 if counts_events else is_round_off(sizes)
        self.rule = "mean"
        # A distance, or a bounded score such as a success rate, has one scale everywhere.
        is_bounded_score = self.direction < 0 and None not in self.metric.range
        if self.near or (is_bounded_score and (exact.any() or not self.positive)):
            return
        # A point tells nothing if every entry is exact there or has met only a few stray errors.
        few_events = self.sample.has_few_events(self.rows).all(-1)
        uninformative = (exact | np.isnan(sizes) | few_events).all(0) & exact.any(0)
        if uninformative.all():
            uninformative = (exact | np.isnan(sizes)).all(0)
        if uninformative.all():
            return
        self.weights = 1.0 * ~uninformative
        self.rule = "geometric" if self.positive and not exact[:, ~uninformative].any() else "scaled"
        if self.rule == "scaled":
            scales = np.where(np.isfinite(sizes), sizes, 0).max(0)
            self.weights /= np.where(scales > 0, scales, 1)

    def _add(
        self, averages: list[Average], sides: list[InfluenceFunction], points: np.ndarray, *, ranked: bool
    ) -> None:
        """Add points to the overall values. Only the `ranked` ones of the scaled rule have weights."""
        plain = self.rule == "scaled" and not ranked
        weights = np.ones(len(points)) if plain else self.weights[points]
        used = weights > 0
        for side in sides:
            used = used & (side.value > 0 if self.rule == "geometric" else ~np.isnan(side.value))
        for average, side in zip(averages, sides, strict=True):
            average.add(side, used, weights)

    def _averages(self, count: int) -> list[Average]:
        return [Average(geometric=self.rule == "geometric") for _ in range(count)]

    def _score_overall(self) -> None:
        columns = self.columns
        if self.points == 1:
            for name in ("value", "se", "low", "high", "distance", "loss"):
                columns[name][:, -1] = columns[name][:, 0]
            return
        for group in self._groups(np.arange(self.size)):
            averages = self._averages(1)
            for points in self._point_blocks(group):
                influence = self.sample.influence(self.rows[np.ix_(group, points)])
                self._add(averages, self._over_own_axes(influence), points, ranked=False)
            for name, column in self._describe(averages[0].result()).items():
                columns[name][group, -1] = column
        columns["loss"][:, -1] = self.direction * columns["value"][:, -1]
        if self.near or self.rule == "scaled":
            columns["loss"][:, -1] = self._mean_over_points(columns["loss"][:, :-1] * self.weights)
            columns["distance"][:, -1] = self._mean_over_points(columns["distance"][:, :-1])
        if self.metric.aggregate == "median":  # its standard error can reach far beyond every value
            geometric = self.rule == "geometric"
            for name, limit in (("low", np.fmax), ("high", np.fmin)):
                ends = np.log(columns[name][:, :-1]) if geometric else columns[name][:, :-1]
                mean = self._mean_over_points(np.where((self.weights > 0) | (not geometric), ends, np.nan))
                columns[name][:, -1] = limit(columns[name][:, -1], np.exp(mean) if geometric else mean)
            value = columns["value"][:, -1]
            columns["low"][:, -1] = np.minimum(columns["low"][:, -1], value)
            columns["high"][:, -1] = np.maximum(columns["high"][:, -1], value)

    @staticmethod
    def _mean_over_points(values: np.ndarray) -> np.ndarray:
        return np.nansum(values, -1) / np.count_nonzero(~np.isnan(values), -1)

    def _compare(self, baseline: int | None) -> None:
        columns = self.columns
        order = np.argsort(columns["loss"][:, -1], kind="stable").tolist()
        rivals = order if self.size <= ALL_PAIRS_UP_TO else order[:LEADERS]
        rivals = rivals if self.direction else []
        if baseline is not None:
            rivals = [baseline, *(rival for rival in rivals if rival != baseline)]
        beaten = np.zeros((self.size, self.points + 1), int)
        waiting = np.ones(self.size, bool)
        for rival in rivals:
            waiting[rival] = False
            for group in self._groups(np.flatnonzero(waiting)):
                worse = self._against(group, rival, is_baseline=rival == baseline)
                beaten[group] += worse > 0
                beaten[rival] += (worse < 0).sum(0)
        if self.direction:
            columns["place"] = np.where((columns["count"] > 0) | (self.missing > 0), 1 + beaten, np.nan)
        if baseline is not None:
            present = columns["count"][baseline] > 0
            for name in PAIRED:
                neutral = 0 if name.startswith("diff") else 1 if self.positive and not self.near else np.nan
                columns[name][baseline, present] = neutral
            columns["verdict"][baseline] = "baseline"

    def _against(self, group: np.ndarray, rival: int, *, is_baseline: bool) -> np.ndarray:
        """Return 1 where an entry's place is behind the rival's, and -1 where it is ahead.

        Against the baseline, also record the differences and the verdicts.
        """
        incomplete = self.missing[[*group, rival]].any() and not self.sample.resampled
        extremes = worst_cases(self.metric) if incomplete else []
        # Places go by the worst cases. A verdict must hold in them, and on the results that there are.
        cases = [*extremes, 0] if is_baseline or not extremes else extremes
        signs = [self._signs(group, rival, extreme, record=is_baseline and not extreme) for extreme in cases]
        places = _unanimous([place for place, _ in signs[: len(extremes) or 1]])
        verdicts = _unanimous([verdict for _, verdict in signs])
        gap = self.missing[group] - self.missing[rival]
        allowed = 0 if self.sample.resampled else MOST_MISSING
        for worse in (places, verdicts):
            worse[(worse * gap < 0) & (np.abs(gap) > allowed)] = 0
            worse[self.exact[group] & self.exact[rival] & (gap == 0)] = 0
        if is_baseline:
            self.columns["verdict"][group] = np.array(["unclear", "worse", "better"])[verdicts]
            has_losses = not (self.near or self.sample.resampled or self.metric.aggregate in SPREADS)
            if self.direction and has_losses:  # of single realizations
                self._count_wins(group, rival)
        return np.where(np.abs(gap) > 0.5, np.sign(gap), places)  # it loses in most realizations

    def _signs(
        self, group: np.ndarray, rival: int, extreme: int, *, record: bool
    ) -> tuple[np.ndarray, np.ndarray]:
        """Return 1 where an entry is clearly worse and -1 where better: among all pairs, and against one rival."""
        places, verdicts = np.zeros((2, len(group), self.points + 1), int)

        def test(sides: list[InfluenceFunction], points: np.ndarray, *, judge: bool, show: bool) -> None:
            alpha = ALPHA / (self.size - 1) / (1 if points[0] == self.points else self.points)
            positive = self.positive and not self.near
            difference = PairedDifference(sides[0], sides[1], positive, self.sample.info.test_share)
            columns = slice(None) if self.points == 1 else points
            if judge:
                places[:, columns] = self.direction * difference.sign(alpha * 2 / self.size)
                verdicts[:, columns] = self.direction * difference.sign(alpha)
            for name, column in difference.columns(alpha).items() if show else ():
                self.columns[name][np.ix_(group, np.arange(self.points + 1)[columns])] = column

        ranked, shown = self._averages(2), self._averages(2 if record and self.rule == "scaled" else 0)
        for points in self._point_blocks(group):
            ids = self.rows[np.ix_(group, points)], self.rows[rival, points][None]
            found = paired([(self.sample, rows) for rows in ids], extreme)
            sides = self._over_own_axes(*map(self._ranked_by, found, ids, strict=True))
            test(sides, points, judge=True, show=record)
            if self.points > 1:
                self._add(ranked, sides, points, ranked=True)
            if shown:
                self._add(shown, sides, points, ranked=False)
        overall = np.array([self.points])
        if self.points > 1:
            test([one.result().column() for one in ranked], overall, judge=True, show=record and not shown)
        if shown:
            test([one.result().column() for one in shown], overall, judge=False, show=True)
        return places, verdicts

    def _count_wins(self, group: np.ndarray, rival: int) -> None:
        """A tie is half a win, and a missing result loses to any value."""
        sample = self.sample
        wins, compared = np.zeros((2, len(group), self.points + 1))
        for points in self._point_blocks(group):
            ids = self.rows[np.ix_(group, points)], self.rows[rival, points][None]
            stop = min(*map(sample.stop, ids), WIN_REALIZATIONS)
            for a, b in zip(*(self._losses(rows, stop) for rows in ids), strict=True):
                known = ~(np.isnan(a) | np.isnan(b))
                margin = RESOLUTION * np.minimum(np.abs(a), np.abs(b))
                lead = b - a
                won, lost = (np.count_nonzero(one, (-1, -2)) for one in (lead > margin, lead < -margin))
                count = np.count_nonzero(known, (-1, -2))
                tied = self.exact[np.ix_(group, points)] & self.exact[rival, points]
                wins[:, points] += (count + np.where(tied, 0, won - lost)) / 2
                compared[:, points] += count
        wins[:, -1], compared[:, -1] = wins.sum(-1), compared.sum(-1)
        self.columns["win_rate"][group] = wins / compared

    def _losses(self, ids: np.ndarray, stop: int) -> Iterator[np.ndarray]:
        sample = self.sample
        applies = (sample.tally.missing[ids] > 0)[..., None]
        pieces = zip(
            sample.read(ids, stop, sample.piece_length),
            sample.status(ids, stop, sample.piece_length),
            strict=True,
        )
        for piece, status in pieces:
            losses = self.direction * sample.per_realization(piece)
            yield np.where(sample.lacks(piece, status) & applies, np.inf, losses) if applies.any() else losses


def _unanimous(signs: list[np.ndarray]) -> np.ndarray:
    return np.where((np.array(signs) == signs[0]).all(0), signs[0], 0)

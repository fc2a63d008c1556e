"""Aggregates with each realization's part in their error, and paired contrasts of two of them.

To first order every aggregate's error is a sum of independent terms, one for each realization. Differences,
ratios and means over grid points combine these terms realization by realization, so all correlation between
methods, grid points and time steps is accounted for.
"""

from dataclasses import dataclass, replace
from functools import reduce

import numpy as np

from rbench.analysis.intervals import ALPHA, Estimate, median_se, order_statistic

RESOLUTION = 1e-12  # a smaller relative difference is rounding
_NEAR = np.linspace(-1, 1, 7)


@dataclass(frozen=True)
class Linear:
    value: np.ndarray
    terms: np.ndarray  # (..., realizations), or replicates for a function; the squares sum to the variance
    count: np.ndarray
    aggregate: str = "mean"
    roughness: np.ndarray | None = None  # (..., 7): how ragged the order statistics around a median are
    bias: np.ndarray | float = 0.0

    def times(self, factor: np.ndarray) -> Linear:
        roughness = None if self.roughness is None else self.roughness * factor[..., None]
        terms = self.terms * factor[..., None]
        return Linear(self.value * factor, terms, self.count, self.aggregate, roughness, self.bias * factor)

    def minus(self, other: Linear) -> Linear:
        terms = self.terms - other.terms
        if self.roughness is not None and other.roughness is not None:
            # Medians of nearly the same values have the same terms, yet differ by the noise of single values.
            terms = np.concatenate([terms, self.roughness - other.roughness], -1)
        aggregate = "function" if self.aggregate == "function" else "mean"
        count = np.minimum(self.count, other.count)
        return Linear(self.value - other.value, terms, count, aggregate, bias=self.bias - other.bias)

    def column(self) -> Linear:
        """Add a last axis of one point."""
        roughness = None if self.roughness is None else self.roughness[..., None, :]
        value, count, bias = (np.asarray(part)[..., None] for part in (self.value, self.count, self.bias))
        return Linear(value, self.terms[..., None, :], count, self.aggregate, roughness, bias)

    @np.errstate(all="ignore")
    def estimate(self) -> Estimate:
        squares = np.square(self.terms)
        variance = squares.sum(-1)
        skew = np.vecdot(squares, self.terms) / variance**1.5
        if self.aggregate == "function":
            skew = skew * np.sqrt(self.terms.shape[-1])
        se = np.where(self.count > 1, np.sqrt(variance), np.nan)
        return Estimate(self.value, se, skew, self.count, self.bias)


@np.errstate(all="ignore")
def linearize(values: np.ndarray, aggregate: str, successes: np.ndarray) -> Linear:
    """Aggregate the rows of a Sample. Only a function needs `successes`, as its rows do not show them."""
    if aggregate == "function":
        replicates = _mean(values[..., 1:])
        count = np.where(np.isnan(values[..., 0]), 0, successes)
        terms = (
            replicates.terms * np.sqrt(np.where(replicates.count > 1, replicates.count, np.nan))[..., None]
        )
        return Linear(values[..., 0], terms, count, aggregate)
    if aggregate == "median":
        return _median(values)
    if aggregate == "rms":
        squares = _mean(np.square(values))
        root = np.sqrt(squares.value)
        # The jackknife: a first-order term would halve the part of a realization that dominates.
        stretch = np.sqrt(squares.count / np.maximum(squares.count - 1, 1))[..., None]
        left_out = np.sqrt(np.maximum(squares.value[..., None] - stretch * squares.terms, 0))
        terms = squares.terms / np.maximum(root[..., None] + left_out, np.finfo(float).tiny)
        return Linear(root, terms, squares.count, aggregate)
    return _mean(values)


def _mean(values: np.ndarray) -> Linear:
    total = values.sum(-1)
    absent = np.isnan(values) if np.isnan(total).any() else None
    count = np.full(total.shape, values.shape[-1])
    if absent is not None:
        total = np.where(absent, 0, values).sum(-1)
        count = count - np.count_nonzero(absent, -1)
    mean = total / count
    terms = values - mean[..., None]
    if absent is not None:
        np.copyto(terms, 0, where=absent)
    terms *= np.where(count > 1, (count * (count - 1.0)) ** -0.5, 0)[..., None]
    return Linear(mean, terms, count)


def _median(values: np.ndarray) -> Linear:
    ordered = np.sort(values, -1)
    count = np.count_nonzero(~np.isnan(values), -1)
    middle = (count - 1) / 2
    near = np.stack([order_statistic(ordered, middle + step * np.sqrt(count) / 2) for step in _NEAR], -1)
    median = near[..., len(_NEAR) // 2]
    signs = _mean(np.sign(values - median[..., None])).terms
    norm = np.linalg.norm(signs, axis=-1)
    terms = signs * np.where(norm > 0, median_se(ordered, count) / norm, 0)[..., None]
    near = near - near.mean(-1, keepdims=True) - np.vecdot(near, _NEAR)[..., None] * _NEAR / (_NEAR @ _NEAR)
    return Linear(median, terms, count, "median", np.nan_to_num(near, posinf=0, neginf=0) / np.sqrt(2))


class Average:
    """The weighted or the geometric mean of aggregates over points, which arrive in blocks."""

    def __init__(self, *, geometric: bool = False) -> None:
        self.geometric = geometric
        self.points: np.ndarray | int = 0
        self._sums: dict[str, np.ndarray] = {}
        self._counts: list[np.ndarray] = []

    @np.errstate(all="ignore")
    def add(self, block: Linear, used: np.ndarray, weights: np.ndarray | float = 1.0) -> None:
        """Add aggregates of shape (..., points), where `used`."""
        slopes = np.where(used, 1 / block.value if self.geometric else weights, 0)
        values = np.log(block.value) if self.geometric else block.value * weights
        parts = {"value": np.where(used, values, 0).sum(-1)}
        terms = block.terms
        if (
            self.geometric and block.aggregate != "function"
        ):  # the jackknife's terms of the logarithm, to second order
            terms = terms * (1 + terms * (slopes / 2)[..., None])
        for name, array in (("terms", terms), ("roughness", block.roughness)):
            if array is not None:
                array = array if used.all() else np.where(used[..., None], array, 0)
                parts[name] = np.einsum("...p,...pr->...r", slopes, array)
        if self.geometric:
            parts["bias"] = np.where(used, -np.vecdot(block.terms, block.terms) * slopes**2 / 2, 0).sum(-1)
        self._sums = {name: self._sums.get(name, 0) + part for name, part in parts.items()}
        self._counts.append(np.where(used, block.count, 0))
        self._aggregate = block.aggregate
        self.points = self.points + used.sum(-1)

    @np.errstate(all="ignore")
    def result(self) -> Linear:
        counts = np.concatenate(self._counts, -1)
        count = counts.sum(-1) // np.maximum(self.points, 1)
        sums = self._sums
        total = Linear(
            sums["value"], sums["terms"], count, self._aggregate, sums.get("roughness"), sums.get("bias", 0.0)
        )
        mean = total.times(1 / np.asarray(self.points))
        if not self.geometric:
            return mean
        # The bias stays: a noisy mean's logarithm is too low, and that does not average out over points.
        value = np.exp(mean.value)
        return replace(mean.times(value), value=value)


def share_realizations(*rows: np.ndarray) -> list[np.ndarray]:
    """Keep the realizations that all rows have."""
    absent = [np.isnan(row) for row in rows]
    if all((one == absent[0]).all() for one in absent[1:]):
        return list(rows)
    anywhere = reduce(np.logical_or, absent)
    return [np.where(anywhere, np.nan, row) for row in rows]


def worst_of(better: str) -> np.ufunc:
    return np.fmin if better == "higher" else np.fmax


def charge(values: np.ndarray, failed: np.ndarray, rival: np.ndarray, better: str) -> np.ndarray:
    """Give each failed cell the worst value in its row or in the rival's."""
    worst = worst_of(better)
    return np.where(failed, worst(worst.reduce(values, -1), worst.reduce(rival, -1))[..., None], values)


class Contrast:
    """The difference and the ratio of two aggregates of the same realizations."""

    @np.errstate(all="ignore")
    def __init__(self, a: Linear, b: Linear, positive: np.ndarray | bool) -> None:
        """`positive` says that the metric has no negative values, so that a ratio means something."""
        self.a, self.b = a.value, b.value
        gap = a.minus(b).estimate()
        rounding = RESOLUTION * np.minimum(np.abs(a.value), np.abs(b.value))
        tie = (np.abs(gap.value) <= rounding) & (gap.se <= rounding) & np.isfinite(rounding)
        self._constant = (gap.se <= rounding) & ~tie
        self.gap = replace(
            gap,
            value=np.where(tie, 0, gap.value),
            se=np.where(tie, 0, gap.se),
            bias=np.where(tie, 0, gap.bias),
        )
        self.ratio = np.where(positive & (b.value > 0), np.where(tie, 1, a.value / b.value), np.nan)
        relative = a.times(1 / a.value).minus(b.times(1 / b.value)).estimate()
        self._log_ratio = replace(relative, value=np.log(self.ratio))
        self._squares = None
        if a.aggregate == "rms":  # a - b = (a^2 - b^2) / (a + b)
            middle = (a.value + b.value) / 2
            squares = a.times(a.value / middle).minus(b.times(b.value / middle)).estimate()
            self._squares = replace(self.gap, se=squares.se, skew=squares.skew)

    @np.errstate(all="ignore")
    def interval(self, alpha: float = ALPHA) -> tuple[np.ndarray, np.ndarray]:
        """Bound the difference."""
        low, high = self.gap.interval(alpha)
        if self._squares is not None:  # which RMS is larger is best told by the mean squares
            least, most = self._squares.interval(alpha)
            low, high = (
                np.where(least <= 0, np.minimum(low, 0), low),
                np.where(most >= 0, np.maximum(high, 0), high),
            )
        # One huge error makes the difference no larger than its own standard error, however plain the
        # ratio is. A ratio that is beyond doubt then bounds the difference.
        least, most = np.exp(self._log_ratio.interval(alpha / 100))
        apart = np.abs(self._log_ratio.value) > np.log(2)
        low = np.where(apart & (low <= 0) & (least > 1) & (self.b > 0), self.b * (least - 1), low)
        high = np.where(apart & (high >= 0) & (most < 1) & (self.a > 0), self.a * (1 - 1 / most), high)
        # A few equal differences, as of a rate, show no spread. A sign test says how many are needed.
        few = self._constant & (0.5 ** (self.gap.count - 1.0) > alpha)
        return np.where(few, np.nan, low), np.where(few, np.nan, high)

    @np.errstate(all="ignore")
    def ratio_interval(self, alpha: float = ALPHA) -> tuple[np.ndarray, np.ndarray]:
        """Bound the ratio. It excludes 1 exactly if the difference excludes 0."""
        least, most = np.exp(self._log_ratio.interval(alpha))
        low, high = self.interval(alpha)
        least = np.where((least > 1) == (low > 0), least, np.clip(1 + low / self.b, 0, self.ratio))
        most = np.where(
            ((most < 1) == (high < 0)) & (most > 0), most, np.maximum(1 + high / self.b, self.ratio)
        )
        return least, most

    def sign(self, alpha: float = ALPHA) -> np.ndarray:
        """Return 1 where the first is clearly larger, -1 where it is clearly smaller, else 0."""
        low, high = self.interval(alpha)
        return (low > 0).astype(int) - (high < 0)

"""The difference and the ratio of two aggregates of the same realizations."""

from collections.abc import Sequence
from dataclasses import replace
from functools import cached_property

import numpy as np

from rbench.analysis.batches import blocks
from rbench.analysis.influence import InfluenceFunction
from rbench.analysis.intervals import ALPHA, Estimate
from rbench.analysis.pairing import paired
from rbench.analysis.sample import Sample
from rbench.analysis.summary import Summary

RESOLUTION = 1e-12  # a smaller relative difference is round-off
PAIRED = ("diff", "diff_low", "diff_high", "ratio", "ratio_low", "ratio_high")


def differences_of(sample: Sample, methods: Sequence[str], baseline: str) -> Summary:
    """Compare each method with the baseline, row by row, on the realizations that both have.

    Returns `diff` and `ratio` with pointwise 95% intervals, and the `share` of the realizations behind them.
    """
    ids = sample.ids.sel(estimator=list(methods))
    mine = ids.values.ravel()
    theirs = np.broadcast_to(sample.ids.sel(estimator=baseline).values, ids.shape).ravel()
    columns = {name: np.empty(len(mine)) for name in (*PAIRED, "share")}
    for block in blocks(len(mine), sample.terms):
        a, b = paired([(sample, mine[block]), (sample, theirs[block])])
        positive = sample.nonnegative(mine[block]) & sample.nonnegative(theirs[block])
        difference = PairedDifference(a, b, positive, sample.info.test_share)
        with np.errstate(all="ignore"):
            share = difference.gap.count / np.minimum(sample.ran(mine[block]), sample.ran(theirs[block]))
        for name, column in (difference.columns() | {"share": share}).items():
            columns[name][block] = column
    return {name: ids.copy(data=column.reshape(ids.shape)) for name, column in columns.items()}


class PairedDifference:
    """`a` minus `b`, and `a` over `b`. Each `alpha` is the chance that an interval misses."""

    @np.errstate(all="ignore")
    def __init__(
        self,
        a: InfluenceFunction,
        b: InfluenceFunction,
        positive: np.ndarray | bool,
        test_share: float | None,
    ) -> None:
        """`positive` says that the metric has no negative values, so that a ratio means something."""
        self._a, self._b, self._test_share = a, b, test_share
        gap = a.minus(b).estimate(test_share)
        rounding = RESOLUTION * np.minimum(np.abs(a.value), np.abs(b.value))
        tie = (np.abs(gap.value) <= rounding) & (gap.se <= rounding) & np.isfinite(rounding)
        self._constant = (gap.se <= rounding) & ~tie
        value, se, bias = (np.where(tie, 0, part) for part in (gap.value, gap.se, gap.bias))
        self.gap = replace(gap, value=value, se=se, bias=bias)
        self.ratio = np.where(positive & (b.value > 0), np.where(tie, 1, a.value / b.value), np.nan)

    @cached_property
    def _log_ratio(self) -> Estimate:
        a, b = self._a, self._b
        relative = a.times(1 / a.value).minus(b.times(1 / b.value)).estimate(self._test_share)
        return replace(relative, value=np.log(self.ratio))

    @np.errstate(all="ignore")
    def interval(self, alpha: float = ALPHA) -> tuple[np.ndarray, np.ndarray]:
        """Bound the difference."""
        a, b = self._a.value, self._b.value
        low, high = self.gap.interval(alpha)
        # One huge error makes the difference no larger than its own standard error, however plain the
        # ratio is. A ratio that is beyond doubt then bounds the difference.
        swamped = (low <= 0) & (high >= 0) & ((self.ratio > 2) | (self.ratio < 0.5)) & (a > 0)
        if swamped.any():
            least, most = np.exp(self._log_ratio.interval(alpha / 100))
            low = np.where(swamped & (least > 1), b * (least - 1), low)
            high = np.where(swamped & (most < 1), a * (1 - 1 / most), high)
        # A few equal differences, as of a rate, show no spread. A sign test says how many are needed.
        few = self._constant & (0.5 ** (self.gap.count - 1.0) > alpha)
        return np.where(few, np.nan, low), np.where(few, np.nan, high)

    @np.errstate(all="ignore")
    def columns(self, alpha: float = ALPHA) -> dict[str, np.ndarray]:
        """Return the difference and the ratio with their bounds. The one excludes 0 just if the other excludes 1."""
        low, high = self.interval(alpha)
        least, most = np.exp(self._log_ratio.interval(alpha))
        b = self._b.value
        least = np.where((least > 1) == (low > 0), least, np.clip(1 + low / b, 0, self.ratio))
        most = np.where(((most < 1) == (high < 0)) & (most > 0), most, np.maximum(1 + high / b, self.ratio))
        return dict(zip(PAIRED, (self.gap.value, low, high, self.ratio, least, most), strict=True))

    def sign(self, alpha: float = ALPHA) -> np.ndarray:
        """Return 1 where the first is clearly larger, -1 where it is clearly smaller, else 0."""
        low, high = self.interval(alpha)
        return (low > 0).astype(int) - (high < 0)

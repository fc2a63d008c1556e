"""The axes of a panel: their limits, and their ticks."""

import math
from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np
from matplotlib.ticker import MaxNLocator

from rbench.report.figure_specs import Limits
from rbench.report.labels import Label

_MARGIN = 0.05
_RAISED = str.maketrans("-0123456789", "⁻⁰¹²³⁴⁵⁶⁷⁸⁹")


@dataclass(frozen=True, kw_only=True)
class Scale:
    limits: tuple[float, float]  # left and right, or bottom and top
    log: bool = False
    label: str = ""
    most_ticks: int = 6
    whole: bool = False  # it has only whole numbers
    fixed: dict[float, str] | None = None  # ticks that the data or the user gave
    slanted: bool = False
    grid: bool = True
    depth: float = 0  # in points, from the axis past its ticks to its label

    @property
    def ticks(self) -> dict[float, str]:
        low, high = sorted(self.limits)
        if self.fixed is not None:
            return {at: text for at, text in self.fixed.items() if low <= at <= high}
        values = self.tick_values(low, high)
        return dict(zip(values, tick_labels(values, log=self.log), strict=True))

    def tick_values(self, low: float, high: float) -> list[float]:
        def within(values: Sequence[float] | np.ndarray) -> list[float]:
            slack = 1e-9 * (low if self.log else high - low)
            return [float(value) for value in values if low - slack <= value <= high + slack]

        if self.log and high > 3 * low:
            decades = within(_multiples(low, high, [1]))
            finer = within(_multiples(low, high, [1, 2, 5]))
            if len(decades) < 2 or (len(decades) == 2 and len(finer) <= self.most_ticks):
                return finer
            step = math.ceil(len(decades) / (self.most_ticks + 1))
            return [value for value in decades if round(math.log10(value)) % step == 0]
        locator = MaxNLocator(self.most_ticks, steps=[1, 2, 5, 10], integer=self.whole, min_n_ticks=3)
        return within(locator.tick_values(low, high))

    def minor_values(self, low: float, high: float) -> list[float]:
        """The ticks between the decades, where they can be told apart."""
        if not self.log or self.fixed is not None or not 3 * low < high < low * 10.0**self.most_ticks:
            return []
        labelled = self.tick_values(low, high)
        if len(labelled) > 1 and labelled[1] < 6 * labelled[0]:  # there are labelled ones between the decades
            return []
        return [at for at in _multiples(low, high, range(1, 10)) if low <= at <= high and at not in labelled]

    @np.errstate(all="ignore")
    def share(self, values: np.ndarray | float) -> np.ndarray:
        """Where values lie, from 0 at the first limit to 1 at the second."""
        first, last = np.log(self.limits) if self.log else self.limits
        return ((np.log(values) if self.log else np.asarray(values)) - first) / (last - first)

    def value(self, shares: np.ndarray) -> np.ndarray:
        """The inverse of `share`."""
        first, last = np.log(self.limits) if self.log else self.limits
        values = first + shares * (last - first)
        return np.exp(values.clip(-700, 700)) if self.log else values

    def drawable(self, values: np.ndarray) -> np.ndarray:
        """Put NaN for what has no place on this scale."""
        return np.where(np.isfinite(values) & ((values > 0) | (not self.log)), values, np.nan)

    def bounded(self, ends: np.ndarray) -> np.ndarray:
        """Let an interval whose end has no place on this scale run to the edge."""
        low, high = sorted(self.limits)
        return np.where(
            np.isneginf(ends) | ((ends <= 0) & self.log), low, np.where(np.isposinf(ends), high, ends)
        )


def _multiples(low: float, high: float, factors: Sequence[int]) -> list[float]:
    powers = range(math.floor(math.log10(low)), math.ceil(math.log10(high)) + 1)
    return [float(f"{factor}e{power}") for power in powers for factor in factors]


def tick_labels(values: Sequence[float], *, log: bool = False) -> list[str]:
    """Write round numbers alike: with the same decimals, or as powers of ten if some are far from 1."""
    sizes = [abs(value) for value in values if value]
    decades = log and all(math.log10(size).is_integer() for size in sizes)  # their powers are short
    large = 1e4 if decades else 1e5 if log else 1e6
    if sizes and (max(sizes) >= large or (min(sizes) if log else max(sizes)) < 1e-3):
        return [_power(value) for value in values]
    if log:
        texts = [f"{value:.10g}" for value in values]
    else:
        span = max(values, default=0) - min(values, default=0) or max(sizes, default=1)
        exact = (n for n in range(16) if all(abs(round(v, n) - v) <= 1e-6 * span for v in values))
        decimals = next(exact, 16)
        texts = [f"{value:z.{decimals}f}" for value in values]
    return [text.replace("-", "\N{MINUS SIGN}") for text in texts]


def _power(value: float) -> str:
    if not value:
        return "0"
    digits, exponent = f"{value:.9e}".split("e")
    factor = f"{float(digits):.10g}"
    text, formula = "10" + str(int(exponent)).translate(_RAISED), f"10^{{{int(exponent)}}}"
    if factor != "1":
        text, formula = f"{factor}\N{MULTIPLICATION SIGN}{text}", rf"{factor}{{\times}}{formula}"
    return Label(text.replace("-", "\N{MINUS SIGN}"), f"${formula}$")


def extent(values: np.ndarray, *, log: bool) -> tuple[float, float]:
    """The limits that hold these values with a margin."""
    values = values[np.isfinite(values) & ((values > 0) | (not log))]
    scaled = np.log10(values) if log else np.clip(values, -1e300, 1e300)
    low, high = (float(scaled.min()), float(scaled.max())) if len(values) else (0.0, 1.0)
    margin = _MARGIN * (high - low)
    if margin <= 1e-11 * max(abs(low), abs(high), log):
        margin = 0.5 if log else _MARGIN * (abs(high) or 1)
    low, high = low - margin, high + margin
    return (10 ** max(low, -305), 10 ** min(high, 305)) if log else (low, high)


def overridden(limits: tuple[float, float], asked: Limits, *, log: bool) -> tuple[float, float]:
    """Apply `xlim` or `ylim`. A single end beyond all values moves the other end too."""
    low, high = (
        None if end is None or not math.isfinite(end) or (log and end <= 0) else end for end in asked
    )
    if low is not None and high is not None:
        return low, high
    if low is not None:
        return low, limits[1] if limits[1] > low else low + (9 * low if log else abs(low) or 1)
    if high is not None:
        return limits[0] if limits[0] < high else high - (0.9 * high if log else abs(high) or 1), high
    return limits

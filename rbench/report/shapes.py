"""Turns a panel's curves into the lines, areas and strokes that both back ends draw."""

from collections.abc import Iterator
from dataclasses import dataclass, replace
from typing import Literal

import numpy as np

from rbench.report.panels import Curve
from rbench.report.scales import Scale
from rbench.report.style import Look

BOUND = "bound"  # the marker of an upper bound: a bar with an arrow down
_MARKS = 8  # on a line of many points


@dataclass(frozen=True)
class Shape:
    """In the data's units. A NaN breaks a line, and parts strokes."""

    kind: Literal["line", "steps", "area", "strokes"]
    x: np.ndarray
    y: np.ndarray
    look: Look
    label: str = ""  # in the legend
    marks: list[int] | None = None  # the points that get a marker, if not all


@dataclass(frozen=True)
class Tag:
    """Text beside a point."""

    text: str
    x: float
    y: float
    right: bool = True
    above: bool = True


def reach(curve: Curve, *, log: bool) -> np.ndarray:
    """The values that the y axis should hold. An interval that has no end must not stretch it."""
    if curve.quantiles is not None:
        return curve.quantiles.ravel()
    if curve.band is None:
        return curve.y
    low, high = curve.band
    drawn = np.isfinite(curve.y) & ((curve.y > 0) | (not log))
    least = curve.y[drawn].min(initial=np.inf)
    low = np.maximum(low, least / 3) if log else np.where(np.isneginf(low), least - 5, low)
    bounds = curve.bounds(log=log)
    return np.r_[curve.y, low[drawn], high[drawn], bounds, bounds / 2 if log else bounds - 3]


def shapes_of(
    curve: Curve, look: Look, x: Scale, y: Scale, *, intervals: str | None, phase: float, width: float
) -> Iterator[Shape]:
    """`phase`, from 0 to 1, staggers markers so that equal curves do not hide each other. `width` is a box's."""
    xs, ys = x.drawable(curve.x), y.drawable(curve.y)
    ys = np.where(np.isnan(xs), np.nan, ys)
    drawn = ~np.isnan(ys)
    stroke = replace(look, marker="none", linestyle="-", linewidth=0.8 * look.linewidth)
    if curve.quantiles is not None:
        yield from _boxes(xs[drawn], y.bounded(curve.quantiles[:, drawn]), stroke, width)
    if curve.band is not None and intervals != "none":
        low, high = y.bounded(np.array(curve.band))
        known = drawn & ~np.isnan(low + high)
        alone = known if intervals == "bars" or curve.role == "points" else _isolated(known)
        for run in _runs(known & ~alone):
            outline = np.r_[xs[run], xs[run][::-1]], np.r_[high[run], low[run][::-1]]
            yield Shape("area", *outline, replace(stroke, alpha=0.2 * look.alpha))
        if alone.any():
            yield _strokes([xs[alone]] * 2, [low[alone], high[alone]], stroke)
    if curve.role in ("points", "box"):
        look = replace(look, linestyle="none", marker="o" if look.marker == "none" else look.marker)
    joined = (
        look.linestyle != "none" and look.marker != "none" and np.count_nonzero(~np.isnan(np.diff(ys))) >= 16
    )
    marks = _marks(x.share(xs), y.share(ys), phase) if joined else None
    yield Shape("steps" if curve.role == "steps" else "line", xs, ys, look, curve.label, marks)
    bounds = curve.bounds(log=y.log)
    if (bounded := ~np.isnan(bounds + xs)).any():
        yield Shape("line", xs[bounded], bounds[bounded], replace(stroke, marker=BOUND, linestyle="none"))


def _runs(flags: np.ndarray) -> list[slice]:
    edges = np.flatnonzero(np.diff(np.r_[False, flags, False])).tolist()
    return [slice(start, stop) for start, stop in zip(edges[::2], edges[1::2], strict=True)]


def _isolated(flags: np.ndarray) -> np.ndarray:
    return flags & ~np.r_[False, flags[:-1]] & ~np.r_[flags[1:], False]


def _strokes(x: list[np.ndarray], y: list[np.ndarray], look: Look) -> Shape:
    """One stroke through the first elements of the arrays, one through the second, and so on."""
    xs, ys = (np.column_stack([*side, np.full(len(side[0]), np.nan)]).ravel()[:-1] for side in (x, y))
    return Shape("strokes", xs, ys, look)


def _boxes(x: np.ndarray, quantiles: np.ndarray, look: Look, width: float) -> Iterator[Shape]:
    least, lower, median, upper, most = quantiles
    left, right = x - width / 2, x + width / 2
    for a, b, c, d in zip(left, right, lower, upper, strict=True):
        yield Shape("area", np.array([a, b, b, a]), np.array([c, c, d, d]), replace(look, alpha=0.2))
    if len(x):
        yield _strokes([x, x, left, left, x, x], [least, lower, lower, upper, upper, most], look)
        yield _strokes([x, right, right, x], [lower, lower, upper, upper], look)
        yield _strokes([left, right], [median, median], look)


def _marks(x: np.ndarray, y: np.ndarray, phase: float) -> list[int]:
    """Choose points at even distances along a line, and those that no line joins. x and y are shares."""
    steps = np.nan_to_num(np.hypot(np.diff(np.clip(x, 0, 1)), 0.3 * np.diff(np.clip(y, 0, 1))))
    along, drawn = np.r_[0, np.cumsum(steps)], ~np.isnan(x + y)
    wanted = np.arange(phase, _MARKS * along[-1] + 1e-9) / _MARKS
    nearest = np.abs(np.where(drawn, along, np.inf)[:, None] - wanted).argmin(0)
    return np.union1d(nearest, np.flatnonzero(_isolated(drawn))).tolist()

"""Turns a panel's curves into the lines, areas and strokes that both back ends draw."""

from collections import defaultdict
from collections.abc import Iterator
from dataclasses import dataclass, replace
from typing import Literal

import numpy as np

from rbench.report.panels import Curve
from rbench.report.scales import Scale
from rbench.report.style import Look

BOUND = "bound"  # the marker of an upper bound: a bar with an arrow down
_MARKS = 8  # on a line of many points
_BAND = 0.18  # the opacity of one band
_ALL_BANDS = 0.3  # and of those that lie over each other. Any darker, they hide the paler lines in grey.
_COVERED = 0.4  # a marker hides another that is nearer than this share of its size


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


def count_overlaps(curve: Curve, curves: list[Curve]) -> float:
    """How many bands, its own included, a curve's band meets at an average point."""
    if curve.band is None:
        return 1
    low, high = curve.band
    bands = [other.band for other in curves if other.band is not None and len(other.x) == len(curve.x)]
    met = np.sum([(lower <= high) & (low <= upper) for lower, upper in bands], axis=0)
    return float(met[met > 0].mean()) if met.any() else 1


def shapes_of(
    curve: Curve,
    look: Look,
    x: Scale,
    y: Scale,
    *,
    intervals: str | None,
    phase: float,
    width: float,
    overlaps: float,
) -> Iterator[Shape]:
    """`phase`, from 0 to 1, staggers markers so that equal curves do not hide each other.

    `width` is a box's, and `overlaps` is what `count_overlaps` gives.
    """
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
        opacity = min(_BAND, 1 - (1 - _ALL_BANDS) ** (1 / overlaps))
        for run in _runs(known & ~alone):
            outline = np.r_[xs[run], xs[run][::-1]], np.r_[high[run], low[run][::-1]]
            yield Shape("area", *outline, replace(stroke, alpha=opacity * look.alpha))
        if alone.any():
            yield _strokes([xs[alone]] * 2, [low[alone], high[alone]], stroke)
    if curve.role in ("points", "box"):
        look = replace(look, linestyle="none", marker="o" if look.marker == "none" else look.marker)
    is_long = np.count_nonzero(~np.isnan(np.diff(ys))) >= 2 * _MARKS
    marks = _marks(x.share(xs), y.share(ys), phase) if is_long and _has_line_and_markers(look) else None
    yield Shape("steps" if curve.role == "steps" else "line", xs, ys, look, curve.label, marks)
    bounds = curve.bounds(log=y.log)
    if (bounded := ~np.isnan(bounds + xs)).any():
        yield Shape("line", xs[bounded], bounds[bounded], replace(stroke, marker=BOUND, linestyle="none"))


def with_markers_in_turn(shapes: list[Shape], y: Scale, rise: float) -> list[Shape]:
    """Let lines take turns at the points where their markers would hide each other. `rise` is y's length in points."""
    lines = {
        number: shape
        for number, shape in enumerate(shapes)
        if shape.kind == "line" and shape.marks is None and _has_line_and_markers(shape.look)
    }
    stacks: dict[float, list[tuple[int, int, float]]] = defaultdict(list)  # at each x: line, point and height
    marks: dict[int, list[int]] = {}
    for number, line in lines.items():
        drawn, heights = ~np.isnan(line.y), rise * y.share(line.y)
        marks[number] = np.flatnonzero(_isolated(drawn)).tolist()  # nothing else shows these
        for point in np.flatnonzero(drawn & ~_isolated(drawn)).tolist():
            stacks[line.x[point]].append((number, point, heights[point]))
    waits = dict.fromkeys(lines, 0)  # how many markers each line has given up since its last one
    for stack in stacks.values():
        taken: list[float] = []
        for number, point, height in sorted(stack, key=lambda entry: -waits[entry[0]]):
            if any(abs(height - other) < _COVERED * lines[number].look.markersize for other in taken):
                waits[number] += 1
            else:
                waits[number] = 0
                taken.append(height)
                marks[number].append(point)
    for number, line in lines.items():  # with more lines than points, some must share one
        if not marks[number] and len(points := np.flatnonzero(~np.isnan(line.y))):
            marks[number] = [int(points[number % len(points)])]
    return [
        replace(shape, marks=sorted(marks[number]))
        if 0 < len(marks.get(number, ())) < np.count_nonzero(~np.isnan(shape.y))
        else shape
        for number, shape in enumerate(shapes)
    ]


def _has_line_and_markers(look: Look) -> bool:
    return look.linestyle != "none" and look.marker != "none"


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

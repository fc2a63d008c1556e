"""Decides all that a figure shows, and where: both back ends draw a Layout. Lengths are in points."""

import itertools
import math
import string
from collections.abc import Sequence
from dataclasses import dataclass, field, replace
from typing import Any

import numpy as np
from matplotlib.font_manager import FontProperties
from matplotlib.transforms import Bbox

from rbench.analysis.selection import plain
from rbench.report.figure_specs import INSIDE, Positions
from rbench.report.labels import Label, joined
from rbench.report.panels import Curve, Panel, Plot
from rbench.report.scales import Scale, extent, overridden, tick_labels
from rbench.report.shapes import BOUND, Shape, Tag, count_overlaps, reach, shapes_of, with_markers_in_turn
from rbench.report.style import COLUMN_INCHES, PAGE_INCHES, Look, Style
from rbench.report.typesetting import LEADING, Typesetter, height

INCH = 72
SLANT = 40  # degrees
_PAD = 3
_MOST_CATEGORIES = 14
_MOST_TAGS = 12
_GUIDE = "#666666"


@dataclass(frozen=True, kw_only=True)
class Frame:
    """A panel, placed."""

    panel: Panel
    row: int
    column: int
    title: str
    x: Scale
    y: Scale
    shapes: list[Shape] = field(default_factory=list)  # from back to front
    tags: list[Tag] = field(default_factory=list)
    box: tuple[float, float, float, float] = (0, 0, 0, 0)  # left, bottom, width, height


@dataclass(frozen=True)
class Legend:
    entries: list[tuple[str, Look]]  # they fill the first column first
    place: str
    columns: int
    size: tuple[float, float]
    frame: int = 0  # that holds it, if it is inside


@dataclass(frozen=True, kw_only=True)
class Layout:
    plot: Plot
    size: tuple[float, float]
    grid: tuple[int, int]  # rows, columns
    frames: list[Frame]
    legend: Legend | None
    typesetter: Typesetter
    font_sizes: dict[str, float]  # of a title, label, tick, legend and tag
    notes: list[str]

    @property
    def wide(self) -> bool:
        return self.size[0] > 1.4 * COLUMN_INCHES * INCH


class Arranger:
    """Use it within `matplotlib.rc_context(rc)`. `methods` are all of the study's, in its order."""

    def __init__(self, plot: Plot, style: Style, methods: list[str], rc: dict[Any, Any]) -> None:
        self.plot, self.spec, self.style, self.methods, self.rc = plot, plot.spec, style, methods, rc
        self.type = Typesetter(rc, plot.characters)
        keys = {"title": "axes.titlesize", "label": "axes.labelsize", "tick": "xtick.labelsize"}
        keys |= {"legend": "legend.fontsize"}
        self.sizes = {name: FontProperties(size=rc[key]).get_size_in_points() for name, key in keys.items()}
        self.sizes["tag"] = 6 / 7 * self.sizes["legend"]
        self.asked = (
            self.spec.size
            or style.size
            or (rc["figure.figsize"] if "figure.figsize" in style.sheet else None)
        )
        self.across = self._columns()
        self.down = math.ceil(len(plot.panels) / self.across)
        self.drawn = {index: panel for index, panel in enumerate(plot.panels) if not panel.empty}

    def layout(self) -> Layout:
        width, tall = self._size()
        self.cell = (width / self.across, tall / self.down)
        limits = self._y_limits()
        frames = [self._frame(number, index, limits[index]) for number, index in enumerate(self.drawn)]
        legend = self._legend(frames, width)
        notes = [*self.plot.notes, *self.type.notes]
        if not self.asked:  # the panels keep their size
            tall += self.down * max(
                self._tick_depth(frame.x) - LEADING * self.sizes["tick"] for frame in frames
            )
            if legend and legend.place in ("below", "above"):
                tall += legend.size[1]
        frames = [*map(self._with_tags_apart, self._placed(frames, legend, width, tall))]
        frames = [replace(one, shapes=with_markers_in_turn(one.shapes, one.y, one.box[3])) for one in frames]
        if self.spec.kind not in ("image", "heatmap") and min(frames[0].box[2:]) < 30:
            notes.append("The panels have too little room. Give the figure a larger `size`.")
        if legend and legend.place == "best":
            legend = replace(legend, place=_emptiest(frames[legend.frame], legend))
        return Layout(
            plot=self.plot,
            size=(width, tall),
            grid=(self.down, self.across),
            frames=frames,
            legend=legend,
            typesetter=self.type,
            font_sizes=self.sizes,
            notes=notes,
        )

    def _columns(self) -> int:
        count, kind = len(self.plot.panels), self.spec.kind
        if self.spec.columns:
            return min(self.spec.columns, count)
        if 0 < self.plot.across <= (7 if kind == "image" else 5):
            return self.plot.across
        most = {"image": 6, "heatmap": 3}.get(kind, 3 if count <= 9 else 4)
        if self.asked:  # as many as leave the most room for panels a little wider than high
            width, tall = self.asked
            most = max(range(1, count + 1), key=lambda n: min(width / n / 1.2, tall / math.ceil(count / n)))
        return math.ceil(count / math.ceil(count / most))

    def _size(self) -> tuple[float, float]:
        if self.asked:
            return INCH * self.asked[0], INCH * self.asked[1]
        width = PAGE_INCHES if self.across > 1 else COLUMN_INCHES
        row = min(2.4, 0.55 + 0.6 * width / self.across)
        if self.spec.kind == "image":
            shape = next(panel.picture.shape for panel in self.drawn.values() if panel.picture is not None)
            titles = (self._title(0, panel, INCH * width / self.across) for panel in self.drawn.values())
            title = max(height(title, self.sizes["title"]) for title in titles) / INCH
            row = min(2.6, width / self.across * shape[0] / shape[1]) + title + 0.05
        return INCH * width, INCH * row * self.down

    def _title(self, number: int, panel: Panel, room: float) -> str:
        titles = self.spec.titles
        title = (
            panel.title if titles is None or 0 < len(titles) <= number else titles[number] if titles else ""
        )
        if self.spec.letters:
            letter = string.ascii_lowercase[number % 26] * (1 + number // 26)
            title = joined(" ", filter(None, [f"({letter})", title]))
        return self.type.wrapped(title, self.sizes["title"], room - 2 * _PAD)

    def _guides(self, panel: Panel, side: str) -> list[float]:
        asked = self.spec.vlines if side == "x" else self.spec.hlines
        return [*asked, *(guide.at for guide in panel.guides if guide.side == side)]

    def _y_limits(self) -> dict[int, tuple[float, float]]:
        """Give the panels of one variable one scale. By default, not if that would flatten some of them."""
        log = "y" in self.spec.log
        limits = {}
        for index, panel in self.drawn.items():
            values = [*(reach(curve, log=log) for curve in panel.curves), self._guides(panel, "y")]
            limits[index] = extent(np.concatenate([*values, list(self.spec.yticks or ())]), log=log)
        for variable in {panel.variable for panel in self.drawn.values()}:
            group = [index for index, panel in self.drawn.items() if panel.variable == variable]
            ends = np.array([limits[index] for index in group])
            scaled = np.log(ends) if log else ends
            alike = np.ptp(scaled, axis=1).min() > 0.25 * np.ptp(scaled)
            if alike if self.spec.sharey is None else self.spec.sharey:
                limits |= dict.fromkeys(group, (float(ends.min()), float(ends.max())))
        return {index: overridden(ends, self.spec.ylim, log=log) for index, ends in limits.items()}

    def _frame(self, number: int, index: int, y_limits: tuple[float, float]) -> Frame:
        panel, spec = self.drawn[index], self.spec
        row, column = divmod(index, self.across)
        below, left = self.drawn.get(index + self.across), self.drawn.get(index - 1) if column else None
        xlabel = "" if below and below.xlabel == panel.xlabel else _first(spec.xlabel, panel.xlabel)
        ylabel = "" if left and left.ylabel == panel.ylabel else _first(spec.ylabel, panel.ylabel)
        length, rise = self.cell[0] - 32, self.cell[1] - 32  # of the axes, roughly
        if panel.yticks is not None:
            y = self._categories(panel.yticks, rise, flat=False)
        else:
            most = int(np.clip(rise / (2.3 * self.sizes["tick"]), 3, 9))
            y = Scale(limits=y_limits, log="y" in spec.log, most_ticks=most)
            y = replace(y, fixed=_fixed(spec.yticks, y))
        x = self._numbers(panel, length) if panel.xticks is None else self._categories(panel.xticks, length)
        x = replace(x, label=self.type.wrapped(xlabel, self.sizes["label"], length + 8))
        y = replace(y, label=self.type.wrapped(ylabel, self.sizes["label"], rise + 8))
        x, y = self._with_depth(x, "x", self._tick_depth(x)), self._with_depth(y, "y", self._widest(y.ticks))
        title = self._title(number, panel, self.cell[0] if spec.kind == "image" else length + 14)
        frame = Frame(panel=panel, row=row, column=column, title=title, x=x, y=y)
        self._add_guides(frame)
        self._add_curves(frame)
        frame.shapes.sort(key=lambda shape: shape.kind != "area")
        return frame

    def _numbers(self, panel: Panel, length: float) -> Scale:
        """An x axis of numbers, with as many ticks as have room."""
        log = "x" in self.spec.log
        more = [*self._guides(panel, "x"), *(self.spec.xticks or ())]
        limits = extent(np.concatenate([*(curve.x for curve in panel.curves), more]), log=log)
        whole = all(curve.x.dtype.kind in "iu" for curve in panel.curves)
        x = Scale(limits=overridden(limits, self.spec.xlim, log=log), log=log, whole=whole)
        if self.spec.xticks is not None:
            return replace(x, fixed=_fixed(self.spec.xticks, x))
        for most in range(int(np.clip(length / (3.2 * self.sizes["tick"]), 3, 9)), 1, -1):
            ticks = (x := replace(x, most_ticks=most)).ticks
            gap = length * np.abs(np.diff(x.share(np.array([*ticks])))).min(initial=1)
            if self._widest(ticks) + 0.8 * self.sizes["tick"] <= gap:
                break
        return x

    def _categories(self, labels: Sequence[str], length: float, *, flat: bool = True) -> Scale:
        """An axis with labels at 0, 1, 2, ... Along x they wrap, or slant if that is not enough."""
        size = self.sizes["tick"]
        most = int(length / (1.7 * size))
        if (
            self.spec.kind == "heatmap"
        ):  # its labels are mostly steps of one quantity, so some can be left out
            step = self._widest(dict(enumerate(labels))) + size if flat else 1.7 * size
            most = min(_MOST_CATEGORIES, max(int(length / step), min(most, 5)))
        places = range(0, len(labels), math.ceil(len(labels) / max(most, 1)))
        room = length / len(places) - size / 2 if flat else 20 * size
        ticks = {float(at): self.type.wrapped(labels[at], size, room) for at in places}
        slanted = self._widest(ticks) > room or any(text.count("\n") > 2 for text in ticks.values())
        if slanted := slanted and flat:
            ticks = {float(at): self.type.wrapped(labels[at], size, 16 * size) for at in places}
        return Scale(limits=(-0.5, len(labels) - 0.5), fixed=ticks, slanted=slanted, grid=False)

    def _widest(self, ticks: dict[Any, str]) -> float:
        return max((self.type.width(str(text), self.sizes["tick"]) for text in ticks.values()), default=0)

    def _add_guides(self, frame: Frame) -> None:
        lines: list[tuple[str, float, str, str | None]]
        lines = [(guide.side, guide.at, guide.label, None) for guide in frame.panel.guides]
        for side, asked in (("x", self.spec.vlines), ("y", self.spec.hlines)):
            lines += [(side, at, "", tag) for at, tag in asked.items()]
        for side, at, label, tag in lines:
            scale, other = (frame.x, frame.y) if side == "x" else (frame.y, frame.x)
            if not 0 <= scale.share(at) <= 1:
                continue
            x, y = (np.array([at, at]), np.array(other.limits))[:: 1 if side == "x" else -1]
            look = self.style.plain(color=_GUIDE, linestyle="-" if label else (3, 2))
            frame.shapes.append(Shape("line", x, y, look, label))
            if tag:  # at the line's upper or right end
                frame.tags.append(Tag(tag, x[1], y[1]))

    def _add_curves(self, frame: Frame) -> None:
        panel = frame.panel
        spaced = [curve for curve in panel.curves if curve.role in ("points", "box")]
        # Along an axis of labels the methods stand side by side. Without an axis, they are the labels.
        beside = len(spaced) if panel.xticks is not None and panel.xlabel else 1
        tagged = sum(len(curve.tags) for curve in panel.curves) <= _MOST_TAGS
        for number, curve in enumerate(panel.curves):
            if panel.xticks is not None and curve.role in ("points", "box"):
                shift = 0.7 * (number - (beside - 1) / 2) / beside if beside > 1 else 0
                curve = replace(curve, x=curve.x + shift, label=curve.label if panel.xlabel else "")
            options: dict[str, Any] = {"phase": number / len(panel.curves), "width": 0.55 / beside}
            options["overlaps"] = count_overlaps(curve, panel.curves)
            frame.shapes.extend(
                shapes_of(
                    curve, self._look(curve), frame.x, frame.y, intervals=self.spec.intervals, **options
                )
            )
            for index, text in curve.tags.items() if tagged else ():
                frame.tags.append(Tag(text, float(curve.x[index]), float(curve.y[index])))

    def _with_tags_apart(self, frame: Frame) -> Frame:
        """Put each tag at a corner of its point where it is inside the panel and covers no other, if there is one."""
        taken: list[Bbox] = []
        tags, size = [], self.sizes["tag"]
        for tag in frame.tags:
            x, y = frame.x.share(tag.x) * frame.box[2], frame.y.share(tag.y) * frame.box[3]
            wide, tall = self.type.width(tag.text, size) + 3, height(tag.text, size) + 1
            for above, right in itertools.product((True, False), repeat=2):
                box = Bbox.from_bounds(x - wide * (not right), y - tall * (not above), wide, tall)
                inside = (
                    Bbox.from_bounds(-1, -1, frame.box[2] + 2, frame.box[3] + 2).count_contains(box.corners())
                    == 4
                )
                if inside and not any(map(box.padded(-1).overlaps, taken)):
                    tags.append(replace(tag, right=right, above=above))
                    taken.append(box)
                    break
        return replace(frame, tags=tags)

    def _look(self, curve: Curve) -> Look:
        if curve.role == "reference":
            return self.style.of_reference(curve.name, curve.variant or 0)
        look = self.style.of_method(curve.name, self.methods, curve.variant)
        if curve.role == "realization":
            return replace(look, marker="none", linewidth=0.55 * look.linewidth)
        return look

    def _legend(self, frames: list[Frame], width: float) -> Legend | None:
        asked, size, rc = self.spec.legend, self.sizes["legend"], self.rc
        shapes = [shape for frame in frames for shape in frame.shapes]
        named = dict.fromkeys((shape.label, shape.look) for shape in shapes if shape.label)
        entries = sorted(named, key=lambda entry: entry[1].color == _GUIDE)
        if any(shape.look.marker == BOUND for shape in shapes):
            entries.append(("Upper bound", self.style.plain(marker=BOUND, linestyle="none")))
        if not entries or asked.place == "none":
            return None
        handle, between = (
            size * (rc["legend.handlelength"] + rc["legend.handletextpad"]),
            rc["legend.columnspacing"],
        )
        border = 2 * size * rc["legend.borderpad"]
        room = {"below": width - _PAD, "above": width - _PAD, "right": 0.4 * width}.get(
            asked.place, self.cell[0] - 40
        )
        each = room / (asked.columns or 1) - handle - border
        entries = [(self.type.wrapped(label, size, each), look) for label, look in entries]
        widths = np.array([handle + self.type.width(label, size) for label, _ in entries])
        heights = np.array(
            [height(label, size) + size * (rc["legend.labelspacing"] - 0.15) for label, _ in entries]
        )

        def measure(columns: int) -> tuple[float, float]:
            wide = sum(part.max() for part in np.array_split(widths, columns)) + size * between * (
                columns - 1
            )
            return wide + border, max(part.sum() for part in np.array_split(heights, columns)) + border

        count, columns = len(entries), asked.columns or 1
        if asked.columns is None and asked.place in ("below", "above"):
            fitting = next((n for n in range(min(count, 8), 1, -1) if measure(n)[0] <= room), 1)
            fewest = math.ceil(count / math.ceil(count / fitting))  # with as many rows
            columns = fewest if measure(fewest)[0] <= room else fitting
        columns = min(columns, count)
        return Legend(entries, asked.place, columns, measure(columns), min(asked.panel, len(frames)) - 1)

    def _tick_depth(self, x: Scale) -> float:
        tallest = max((height(text, self.sizes["tick"]) for text in x.ticks.values()), default=0)
        angle = math.radians(SLANT * x.slanted)
        return tallest * math.cos(angle) + (self._widest(x.ticks) * math.sin(angle) if x.slanted else 0)

    def _with_depth(self, scale: Scale, side: str, labels: float) -> Scale:
        rc = self.rc
        marks = (
            rc[f"{side}tick.major.size"] * (rc[f"{side}tick.direction"] != "in") + rc[f"{side}tick.major.pad"]
        )
        return replace(scale, depth=marks + labels + rc["axes.labelpad"] * bool(scale.label))

    def _margins(self, frame: Frame) -> list[float]:
        """The room that a panel's text needs on its left, bottom, right and top."""
        rc, x, y = self.rc, frame.x, frame.y
        sides = [scale.depth + height(scale.label, self.sizes["label"]) for scale in (y, x)]
        left, right, length = sides[0], 1.0, 0.9 * (self.cell[0] - sides[0])
        for at, text in x.ticks.items():
            wide, share = self._widest({at: text}), float(x.share(at))
            left = max(
                left, (wide * math.cos(math.radians(SLANT)) if x.slanted else wide / 2) - share * length
            )
            right = max(right, wide / 2 * (not x.slanted) - (1 - share) * length)
        widest = max(
            self.type.width(frame.title, self.sizes["title"]), self.type.width(x.label, self.sizes["label"])
        )
        right = max(right, min(widest - (self.cell[0] - left - 2 * _PAD), left))
        top = height(frame.title, self.sizes["title"]) + rc["axes.titlepad"] if frame.title else 0
        return [side + _PAD for side in (left, sides[1] - 1, right, max(top - 1, self.sizes["tick"] / 4))]

    def _placed(self, frames: list[Frame], legend: Legend | None, width: float, tall: float) -> list[Frame]:
        """Give all panels one size, in line with each other."""
        depths = [
            max((one.y.depth for one in frames if one.column == n), default=0) for n in range(self.across)
        ]
        frames = [
            replace(one, y=replace(one.y, depth=depths[one.column])) for one in frames
        ]  # labels in line
        margins = np.zeros((self.down, self.across, 4))
        for frame in frames:
            margins[frame.row, frame.column] = self._margins(frame)
        left, right = margins[..., ::2].max(0).T
        bottom, top = margins[..., 1::2].max(1).T
        if legend:
            bottom[-1] += legend.size[1] * (legend.place == "below")
            top[0] += legend.size[1] * (legend.place == "above")
            right[-1] += legend.size[0] * (legend.place == "right")
        length = max((width - left.sum() - right.sum()) / self.across, 5)
        rise = max((tall - bottom.sum() - top.sum()) / self.down, 5)
        lefts = np.cumsum(left + length + right) - length - right
        bottoms = tall - np.cumsum(top + rise + bottom) + bottom
        return [replace(one, box=(lefts[one.column], bottoms[one.row], length, rise)) for one in frames]


def _first(asked: str | None, own: str) -> str:
    return own if asked is None else asked


def _fixed(asked: Positions | None, scale: Scale) -> dict[float, str] | None:
    if asked is None:
        return None
    numbers = tick_labels(list(asked), log=scale.log)
    if len(set(numbers)) < len(numbers):
        numbers = [Label(plain(at)) for at in asked]
    return {at: _first(text, number) for (at, text), number in zip(asked.items(), numbers, strict=True)}


def _emptiest(frame: Frame, legend: Legend) -> str:
    """The place inside a panel where the legend covers least."""
    between = np.linspace(0, 1, 20)[:, None]
    covered = dict.fromkeys(INSIDE, 0.0)
    wide, tall = (legend.size[0] + 6) / frame.box[2], (legend.size[1] + 6) / frame.box[3]
    for shape in frame.shapes:
        x, y = frame.x.share(shape.x), frame.y.share(shape.y)
        if shape.look.linestyle != "none" and len(x) > 1:
            x, y = ((side[:-1] + between * np.diff(side)).ravel() for side in (x, y))
        for place, (across, up) in INSIDE.items():
            left, bottom = across * (1 - wide), up * (1 - tall)
            covered[place] += float(
                np.mean((left <= x) & (x <= left + wide) & (bottom <= y) & (y <= bottom + tall))
            )
    return min(covered, key=covered.__getitem__)

"""Works out a Plot's Layout: its size, scales, labels and margins. Lengths are in points."""

import itertools
import math
import string
from collections.abc import Iterable, Sequence
from dataclasses import replace
from typing import Any

import numpy as np
from matplotlib.transforms import Bbox

from rbench.analysis.selection import plain
from rbench.report.figure_specs import Positions
from rbench.report.labels import Label, joined
from rbench.report.layout import INCH, PAD, SLANT, Box, Frame, Layout, Legend
from rbench.report.legends import emptiest_place, fitted_legend, legend_entries, legend_room
from rbench.report.panels import Curve, Panel, Plot
from rbench.report.scales import Scale, extent, overridden, tick_labels
from rbench.report.shapes import Shape, Tag, count_overlaps, reach, shapes_of, with_markers_in_turn
from rbench.report.style import COLUMN_INCHES, GUIDE_COLOUR, PAGE_INCHES, Look, Style
from rbench.report.typesetting import LEADING, Typesetter, height

_MOST_CATEGORIES = 14
_MOST_TAGS = 12


class Arranger:
    """Use it within `matplotlib.rc_context(rc)`. `methods` are all of the study's, in its order."""

    def __init__(self, plot: Plot, style: Style, methods: list[str], rc: dict[Any, Any]) -> None:
        self.plot, self.spec, self.style, self.methods, self.rc = plot, plot.spec, style, methods, rc
        self.typesetter = Typesetter(rc, plot.characters)
        self.sizes = self.typesetter.sizes
        self.asked_size = self.spec.size or style.size  # in inches
        if not self.asked_size and "figure.figsize" in style.sheet:
            self.asked_size = rc["figure.figsize"]
        self.across = self._columns()
        self.down = math.ceil(len(plot.panels) / self.across)
        self.drawn = {index: panel for index, panel in enumerate(plot.panels) if not panel.empty}
        self.size = self._size()
        self.cell = (
            self.size[0] / self.across,
            self.size[1] / self.down,
        )  # the room of a panel with its text

    def layout(self) -> Layout:
        width, tall = self.size
        limits = self._y_limits()
        frames = [self._frame(number, index, limits[index]) for number, index in enumerate(self.drawn)]
        legend = self._legend(frames)
        notes = [*self.plot.notes, *self.typesetter.notes]
        if not self.asked_size:  # the panels keep their size
            deepest = max(self._tick_depth(frame.x) for frame in frames)
            tall += self.down * (deepest - LEADING * self.sizes.tick)
            if legend and legend.place in ("below", "above"):
                tall += legend.size[1]
        frames = [*map(self._with_tags_apart, self._placed(frames, legend, width, tall))]
        frames = [
            replace(one, shapes=with_markers_in_turn(one.shapes, one.y, one.box.height)) for one in frames
        ]
        if not self.spec.shows_pictures and min(frames[0].box.width, frames[0].box.height) < 30:
            notes.append("The panels have too little room. Give the figure a larger `size`.")
        if legend and legend.place == "best":
            legend = replace(legend, place=emptiest_place(frames[legend.frame], legend))
        return Layout(
            plot=self.plot,
            size=(width, tall),
            grid=(self.down, self.across),
            frames=frames,
            legend=legend,
            typesetter=self.typesetter,
            notes=notes,
        )

    def _columns(self) -> int:
        count, kind = len(self.plot.panels), self.spec.kind
        if self.spec.columns:
            return min(self.spec.columns, count)
        if 0 < self.plot.across <= (7 if kind == "image" else 5):
            return self.plot.across
        most = {"image": 6, "heatmap": 3}.get(kind, 3 if count <= 9 else 4)
        if self.asked_size:  # as many as leave the most room for panels a little wider than high
            width, tall = self.asked_size
            most = max(range(1, count + 1), key=lambda n: min(width / n / 1.2, tall / math.ceil(count / n)))
        return math.ceil(count / math.ceil(count / most))

    def _size(self) -> tuple[float, float]:
        if self.asked_size:
            return INCH * self.asked_size[0], INCH * self.asked_size[1]
        width = PAGE_INCHES if self.across > 1 else COLUMN_INCHES
        row = min(2.4, 0.55 + 0.6 * width / self.across)
        if self.spec.kind == "image":
            shape = next(panel.picture.shape for panel in self.drawn.values() if panel.picture is not None)
            titles = (self._title(0, panel, INCH * width / self.across) for panel in self.drawn.values())
            title = max(height(title, self.sizes.title) for title in titles) / INCH
            row = min(2.6, width / self.across * shape[0] / shape[1]) + title + 0.05
        return INCH * width, INCH * row * self.down

    def _title(self, number: int, panel: Panel, room: float) -> str:
        title, asked = panel.title, self.spec.titles
        if asked == []:
            title = ""
        elif asked and number < len(asked):
            title = asked[number]
        if self.spec.letters:
            letter = string.ascii_lowercase[number % 26] * (1 + number // 26)
            title = joined(" ", filter(None, [f"({letter})", title]))
        return self.typesetter.wrapped(title, self.sizes.title, room - 2 * PAD)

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
            if self.spec.sharey or (self.spec.sharey is None and alike):
                limits |= dict.fromkeys(group, (float(ends.min()), float(ends.max())))
        return {index: overridden(ends, self.spec.ylim, log=log) for index, ends in limits.items()}

    def _frame(self, number: int, index: int, y_limits: tuple[float, float]) -> Frame:
        panel, spec = self.drawn[index], self.spec
        row, column = divmod(index, self.across)
        below = self.drawn.get(index + self.across)
        left = self.drawn.get(index - 1) if column else None
        xlabel = "" if below and below.xlabel == panel.xlabel else _asked_or(spec.xlabel, panel.xlabel)
        ylabel = "" if left and left.ylabel == panel.ylabel else _asked_or(spec.ylabel, panel.ylabel)
        length, rise = self.cell[0] - 32, self.cell[1] - 32  # of the axes, roughly
        if panel.yticks is not None:
            y = self._categories(panel.yticks, rise, horizontal=False)
        else:
            most = int(np.clip(rise / (2.3 * self.sizes.tick), 3, 9))
            y = Scale(limits=y_limits, log="y" in spec.log, most_ticks=most)
            y = replace(y, fixed=_fixed_ticks(spec.yticks, y))
        x = self._numbers(panel, length) if panel.xticks is None else self._categories(panel.xticks, length)
        x = replace(x, label=self.typesetter.wrapped(xlabel, self.sizes.label, length + 8))
        y = replace(y, label=self.typesetter.wrapped(ylabel, self.sizes.label, rise + 8))
        x, y = (
            self._with_depth(x, "x", self._tick_depth(x)),
            self._with_depth(y, "y", self._widest(y.ticks.values())),
        )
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
            return replace(x, fixed=_fixed_ticks(self.spec.xticks, x))
        for most in range(int(np.clip(length / (3.2 * self.sizes.tick), 3, 9)), 1, -1):
            x = replace(x, most_ticks=most)
            ticks = x.ticks
            gap = length * np.abs(np.diff(x.share(np.array([*ticks])))).min(initial=1)
            if self._widest(ticks.values()) + 0.8 * self.sizes.tick <= gap:
                break
        return x

    def _categories(self, labels: Sequence[str], length: float, *, horizontal: bool = True) -> Scale:
        """An axis with labels at 0, 1, 2, ... Along x they wrap, or slant if that is not enough."""
        size = self.sizes.tick
        most = int(length / (1.7 * size))
        if self.spec.kind == "heatmap":  # its labels are mostly steps of a quantity, so some can go
            step = self._widest(labels) + size if horizontal else 1.7 * size
            most = min(_MOST_CATEGORIES, max(int(length / step), min(most, 5)))
        places = range(0, len(labels), math.ceil(len(labels) / max(most, 1)))
        room = length / len(places) - size / 2 if horizontal else 20 * size
        ticks = {float(at): self.typesetter.wrapped(labels[at], size, room) for at in places}
        crowded = self._widest(ticks.values()) > room or any(text.count("\n") > 2 for text in ticks.values())
        if slanted := crowded and horizontal:
            ticks = {float(at): self.typesetter.wrapped(labels[at], size, 16 * size) for at in places}
        return Scale(limits=(-0.5, len(labels) - 0.5), fixed=ticks, slanted=slanted, grid=False)

    def _widest(self, ticks: Iterable[str]) -> float:
        return max((self.typesetter.width(str(text), self.sizes.tick) for text in ticks), default=0)

    def _add_guides(self, frame: Frame) -> None:
        lines: list[tuple[str, float, str, str | None]]
        lines = [(guide.side, guide.at, guide.label, None) for guide in frame.panel.guides]
        for side, asked in (("x", self.spec.vlines), ("y", self.spec.hlines)):
            lines += [(side, at, "", tag) for at, tag in asked.items()]
        for side, at, label, tag in lines:
            scale, other = (frame.x, frame.y) if side == "x" else (frame.y, frame.x)
            if not 0 <= scale.share(at) <= 1:
                continue
            place, ends = np.array([at, at]), np.array(other.limits)
            x, y = (place, ends) if side == "x" else (ends, place)
            look = self.style.plain(color=GUIDE_COLOUR, linestyle="-" if label else (3, 2))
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
            shapes = shapes_of(
                curve,
                self._look(curve),
                frame.x,
                frame.y,
                intervals=self.spec.intervals,
                phase=number / len(panel.curves),
                width=0.55 / beside,
                overlaps=count_overlaps(curve, panel.curves),
            )
            frame.shapes.extend(shapes)
            for index, text in curve.tags.items() if tagged else ():
                frame.tags.append(Tag(text, float(curve.x[index]), float(curve.y[index])))

    def _with_tags_apart(self, frame: Frame) -> Frame:
        """Put each tag at a corner of its point where it is inside the panel and covers no other, if there is one."""
        taken: list[Bbox] = []
        tags, size = [], self.sizes.tag
        panel = Bbox.from_bounds(0, 0, frame.box.width, frame.box.height).padded(1)
        for tag in frame.tags:
            x, y = frame.x.share(tag.x) * frame.box.width, frame.y.share(tag.y) * frame.box.height
            wide, tall = self.typesetter.width(tag.text, size) + 3, height(tag.text, size) + 1
            for above, right in itertools.product((True, False), repeat=2):
                box = Bbox.from_bounds(x - wide * (not right), y - tall * (not above), wide, tall)
                inside = panel.count_contains(box.corners()) == 4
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

    def _legend(self, frames: list[Frame]) -> Legend | None:
        asked, entries = self.spec.legend, legend_entries(frames, self.style)
        if not entries or asked.place == "none":
            return None
        room = legend_room(asked.place, self.size[0], self.cell[0])
        return fitted_legend(entries, asked, room, self.typesetter, min(asked.panel, len(frames)) - 1)

    def _tick_depth(self, x: Scale) -> float:
        tallest = max((height(text, self.sizes.tick) for text in x.ticks.values()), default=0)
        angle = math.radians(SLANT * x.slanted)
        return tallest * math.cos(angle) + (
            self._widest(x.ticks.values()) * math.sin(angle) if x.slanted else 0
        )

    def _with_depth(self, scale: Scale, side: str, labels: float) -> Scale:
        rc = self.rc
        marks = rc[f"{side}tick.major.pad"]
        if rc[f"{side}tick.direction"] != "in":
            marks += rc[f"{side}tick.major.size"]
        return replace(scale, depth=marks + labels + rc["axes.labelpad"] * bool(scale.label))

    def _margins(self, frame: Frame) -> list[float]:
        """The room that a panel's text needs on its left, bottom, right and top."""
        rc, x, y = self.rc, frame.x, frame.y
        left, bottom = (scale.depth + height(scale.label, self.sizes.label) for scale in (y, x))
        right, length = 1.0, 0.9 * (self.cell[0] - left)
        for at, text in x.ticks.items():  # the outer ones may reach beyond the axis
            wide, share = self._widest([text]), float(x.share(at))
            to_left, to_right = (
                (wide * math.cos(math.radians(SLANT)), 0) if x.slanted else (wide / 2, wide / 2)
            )
            left = max(left, to_left - share * length)
            right = max(right, to_right - (1 - share) * length)
        width_of = self.typesetter.width
        widest = max(width_of(frame.title, self.sizes.title), width_of(x.label, self.sizes.label))
        right = max(right, min(widest - (self.cell[0] - left - 2 * PAD), left))
        top = height(frame.title, self.sizes.title) + rc["axes.titlepad"] if frame.title else 0
        return [side + PAD for side in (left, bottom - 1, right, max(top - 1, self.sizes.tick / 4))]

    def _placed(self, frames: list[Frame], legend: Legend | None, width: float, tall: float) -> list[Frame]:
        """Give all panels one size, and put them and their y labels in line."""
        depths = [
            max((one.y.depth for one in frames if one.column == n), default=0) for n in range(self.across)
        ]
        frames = [replace(one, y=replace(one.y, depth=depths[one.column])) for one in frames]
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
        return [replace(one, box=Box(lefts[one.column], bottoms[one.row], length, rise)) for one in frames]


def _asked_or(asked: str | None, own: str) -> str:
    return own if asked is None else asked


def _fixed_ticks(asked: Positions | None, scale: Scale) -> dict[float, str] | None:
    if asked is None:
        return None
    numbers = tick_labels(list(asked), log=scale.log)
    if len(set(numbers)) < len(numbers):
        numbers = [Label(plain(at)) for at in asked]
    return {at: _asked_or(text, number) for (at, text), number in zip(asked.items(), numbers, strict=True)}

"""A figure's legend: its entries, its columns and its place. Lengths are in points."""

import math

import numpy as np

from rbench.report.figure_specs import INSIDE, LegendSpec
from rbench.report.layout import PAD, Frame, Legend
from rbench.report.shapes import BOUND
from rbench.report.style import GUIDE_COLOUR, Look, Style
from rbench.report.typesetting import Typesetter, height

_MOST_COLUMNS = 8


def legend_entries(frames: list[Frame], style: Style) -> list[tuple[str, Look]]:
    """List the curves, then the guides, then the mark of an upper bound."""
    shapes = [shape for frame in frames for shape in frame.shapes]
    named = dict.fromkeys((shape.label, shape.look) for shape in shapes if shape.label)
    entries = sorted(named, key=lambda entry: entry[1].color == GUIDE_COLOUR)
    if any(shape.look.marker == BOUND for shape in shapes):
        entries.append(("Upper bound", style.plain(marker=BOUND, linestyle="none")))
    return entries


def legend_room(place: str, figure_width: float, panel_width: float) -> float:
    """How wide a legend may be."""
    if place in ("below", "above"):
        return figure_width - PAD
    return 0.4 * figure_width if place == "right" else panel_width - 40


def fitted_legend(
    entries: list[tuple[str, Look]], asked: LegendSpec, room: float, typesetter: Typesetter, frame: int
) -> Legend:
    """Wrap the labels. Above or below the panels, take as few rows as fit the width `room`."""
    size, rc = typesetter.sizes.legend, typesetter.rc
    handle = size * (rc["legend.handlelength"] + rc["legend.handletextpad"])
    border = 2 * size * rc["legend.borderpad"]
    row_gap, column_gap = size * (rc["legend.labelspacing"] - 0.15), size * rc["legend.columnspacing"]
    label_room = room / (asked.columns or 1) - handle - border
    entries = [(typesetter.wrapped(label, size, label_room), look) for label, look in entries]
    widths = np.array([handle + typesetter.width(label, size) for label, _ in entries])
    heights = np.array([height(label, size) + row_gap for label, _ in entries])

    def measure(columns: int) -> tuple[float, float]:
        wide = sum(column.max() for column in np.array_split(widths, columns)) + column_gap * (columns - 1)
        tall = max(column.sum() for column in np.array_split(heights, columns))
        return wide + border, tall + border

    count = len(entries)
    columns = min(asked.columns or 1, count)
    if asked.columns is None and asked.place in ("below", "above"):
        most = next((n for n in range(min(count, _MOST_COLUMNS), 1, -1) if measure(n)[0] <= room), 1)
        rows = math.ceil(count / most)
        fewest = math.ceil(count / rows)
        columns = fewest if measure(fewest)[0] <= room else most
    return Legend(entries, asked.place, columns, measure(columns), frame)


def emptiest_place(frame: Frame, legend: Legend) -> str:
    """The place inside a panel where the legend covers least."""
    between = np.linspace(0, 1, 20)[:, None]
    covered = dict.fromkeys(INSIDE, 0.0)
    wide, tall = (legend.size[0] + 6) / frame.box.width, (legend.size[1] + 6) / frame.box.height
    for shape in frame.shapes:
        x, y = frame.x.share(shape.x), frame.y.share(shape.y)
        if shape.look.linestyle != "none" and len(x) > 1:
            x, y = ((side[:-1] + between * np.diff(side)).ravel() for side in (x, y))
        for place, (across, up) in INSIDE.items():
            left, bottom = across * (1 - wide), up * (1 - tall)
            hidden = (left <= x) & (x <= left + wide) & (bottom <= y) & (y <= bottom + tall)
            covered[place] += float(hidden.mean())
    return min(covered, key=covered.__getitem__)

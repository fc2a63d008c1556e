"""Draws a Plot with matplotlib, as PNG and PDF. No window opens and no global setting changes."""

import io
import math
import textwrap
import warnings
from typing import Any

import matplotlib
import numpy as np
from matplotlib.axes import Axes
from matplotlib.axis import Axis
from matplotlib.backends.backend_agg import FigureCanvasAgg
from matplotlib.colors import LogNorm, Normalize
from matplotlib.figure import Figure
from matplotlib.ticker import MaxNLocator
from PIL import Image

from rbench.report.declarations import FigureSpec
from rbench.report.panels import Curve, Panel, Plot
from rbench.report.style import COLUMN_INCHES, PAGE_INCHES, RC, PlainLogFormatter, line_style

DPI = 300


def render(plot: Plot, methods: list[str]) -> tuple[bytes, bytes]:
    """Return the PNG and the PDF. `methods` are all of the study's, in its order."""
    defaults = {key: value for key, value in matplotlib.rcParamsDefault.items() if key != "backend"}
    with matplotlib.rc_context(defaults | RC), warnings.catch_warnings(), np.errstate(all="ignore"):
        warnings.simplefilter(
            "ignore", UserWarning
        )  # a glyph that the font lacks, or nothing above 0 on a log axis
        figure = draw(plot, methods)
        canvas = FigureCanvasAgg(figure)
        canvas.draw()
        figure.set_layout_engine(None)
        png, pdf = io.BytesIO(), io.BytesIO()
        Image.fromarray(np.asarray(canvas.buffer_rgba())).convert("RGB").save(
            png, "png", dpi=(DPI, DPI), compress_level=3
        )
        figure.savefig(pdf, format="pdf", metadata={"CreationDate": None})
    return png.getvalue(), pdf.getvalue()


def is_wide(plot: Plot) -> bool:
    return len(plot.panels) > 1


def draw(plot: Plot, methods: list[str]) -> Figure:
    spec, panels = plot.spec, plot.panels
    most = {"image": 6, "heatmap": 3}.get(spec.kind, 3 if len(panels) <= 9 else 4)
    across = plot.across if 0 < plot.across <= (7 if spec.kind == "image" else 5) else 0
    across = across or math.ceil(len(panels) / math.ceil(len(panels) / most))
    down = math.ceil(len(panels) / across)
    width = PAGE_INCHES if is_wide(plot) else COLUMN_INCHES
    height = down * min(2.4, 0.5 + 0.6 * width / across)
    if spec.kind == "image":
        shape = next(panel.picture.shape for panel in panels if panel.picture is not None)
        title = 0.14 * max(panel.title.count("\n") + 1 for panel in panels)
        height = down * (min(2.6, width / across * shape[0] / shape[1]) + title + 0.05)
    figure = Figure(figsize=(width, height), dpi=DPI, layout="constrained")
    grid = figure.add_gridspec(down, across)
    drawn: dict[int, Axes] = {}
    for index, panel in enumerate(panels):
        if panel.curves or panel.picture is not None:
            drawn[index] = axes = figure.add_subplot(grid[divmod(index, across)])
            letters = int(16 * width / across)
            axes.set_title(
                "\n".join(textwrap.fill(line, letters) for line in panel.title.split("\n")), y=1, pad=4
            )
    for index, axes in drawn.items():
        panel = panels[index]
        below, left = index + across, index - 1 if index % across else None
        if below not in drawn or panels[below].xlabel != panel.xlabel:
            axes.set_xlabel(
                textwrap.fill(panel.xlabel if spec.xlabel is None else spec.xlabel, int(15 * width / across))
            )
        if left not in drawn or panels[left].ylabel != panel.ylabel:
            axes.set_ylabel(
                textwrap.fill(panel.ylabel if spec.ylabel is None else spec.ylabel, int(14 * height / down))
            )
    for variable in dict.fromkeys(panels[index].variable for index in drawn):
        group = [(axes, panels[index]) for index, axes in drawn.items() if panels[index].variable == variable]
        if spec.kind == "heatmap":
            _heatmaps(figure, group, spec)
        elif spec.kind == "image":
            _images(group)
        else:
            _curves(group, spec, methods)
    slanted = [
        tick.get_text()
        for axes in drawn.values()
        if panels[0].xticks
        for tick in axes.get_xticklabels()
        if tick.get_rotation()
    ]
    figure.set_figheight(height + down * 0.032 * min(max(map(len, slanted), default=0), 26))
    _legend(figure, list(drawn.values()))
    return figure


def _curves(group: list[tuple[Axes, Panel]], spec: FigureSpec, methods: list[str]) -> None:
    lines = []
    for axes, panel in group:
        log_x, log_y = "x" in spec.log and panel.xticks is None, "y" in spec.log
        if log_x:
            axes.set_xscale("log", nonpositive="mask")
            _plain_log(axes.xaxis)
        elif all(curve.x.dtype.kind in "iu" for curve in panel.curves):
            axes.xaxis.set_major_locator(MaxNLocator("auto", steps=[1, 2, 5, 10], integer=True))
        if log_y:
            axes.set_yscale("log", nonpositive="mask")
            _plain_log(axes.yaxis)
        axes.grid(True, axis="both" if panel.xticks is None else "y")
        points = sum(curve.role == "points" for curve in panel.curves)
        dodge = panel.xticks is not None and bool(panel.xlabel)
        for number, curve in enumerate(panel.curves):
            x = curve.x + (
                0.6 * (number - (points - 1) / 2) / points if dodge and curve.role == "points" else 0
            )
            named = panel.xticks is None or bool(panel.xlabel) or curve.role == "reference"
            style = line_style(curve, methods)
            _line(axes, x, curve, style, number / len(panel.curves), log_y, named)
            lines.append((axes, x, curve, style["color"]))
        if panel.xticks is not None:
            _categories(axes.xaxis, panel.xticks, _letters_across(axes))
            axes.set_xlim(-0.5, len(panel.xticks) - 0.5)
    _share_limits([axes for axes, _ in group])
    for axes, _ in group:
        axes.set_xlim(*spec.xlim)
        axes.set_ylim(*spec.ylim)
    for line in lines:  # once the limits are fixed
        _band(*line)


def _line(
    axes: Axes, x: np.ndarray, curve: Curve, style: dict[str, Any], phase: float, log_y: bool, named: bool
) -> None:
    y = np.where(np.isfinite(curve.y), curve.y, np.nan)
    if curve.role != "points" and np.count_nonzero(~np.isnan(np.diff(y))) >= 16:  # a line joins the points
        style["markevery"] = (0.12 * phase, 0.12)  # staggered, so that equal curves do not hide each other
    (line,) = axes.plot(x, y, drawstyle="steps-post" if curve.role == "steps" else "default", **style)
    line.set_gid(curve.label if named else None)
    for tag, *point in zip(curve.tags, x, y, strict=False):
        axes.annotate(tag, (point[0], point[1]), (3, 2), textcoords="offset points", fontsize=6)
    if curve.band is None or np.isnan(y).all():
        return
    # An interval that reaches 0 has no end on a logarithmic scale; it must not stretch the axis.
    low, high = curve.band
    least = np.nanmin(np.where(y > 0, y, np.inf)) / 3 if log_y else np.nanmin(y) - 5
    low = np.maximum(low, least) if log_y else np.where(np.isneginf(low), least, low)
    ends = np.column_stack([np.tile(x, 2), np.r_[low, high]])
    axes.update_datalim(ends[np.tile(_is_drawn(axes, y), 2)], updatex=False)


def _band(axes: Axes, x: np.ndarray, curve: Curve, colour: Any) -> None:
    if curve.band is None or not (drawn := _is_drawn(axes, curve.y)).any():
        return
    low, high = np.maximum(curve.band, min(axes.get_ylim()))
    if curve.role == "points":
        axes.vlines(x[drawn], low[drawn], high[drawn], colors=[colour], linewidth=1)
    else:
        axes.fill_between(x, low, high, where=drawn.tolist(), color=colour, alpha=0.2, linewidth=0)


def _is_drawn(axes: Axes, y: np.ndarray) -> np.ndarray:
    return np.isfinite(y) & ((y > 0) | (axes.get_yscale() != "log"))


def _share_limits(group: list[Axes]) -> None:
    """Give panels one y scale, unless that would flatten some of them."""
    limits = np.array([axes.get_ylim() for axes in group])
    scaled = np.log(limits) if group[0].get_yscale() == "log" else limits
    if len(group) > 1 and np.ptp(scaled, axis=1).min() > 0.25 * np.ptp(scaled):
        for axes in group:
            axes.set_ylim(limits.min(), limits.max())


def _plain_log(axis: Axis) -> None:
    axis.set_major_formatter(PlainLogFormatter())
    axis.set_minor_formatter(PlainLogFormatter())


def _letters_across(axes: Axes) -> float:
    return 16 * axes.bbox.width / DPI


def _categories(axis: Axis, labels: list[str], letters: float) -> None:
    """Label the positions 0, 1, 2, ..., slanted if they need more than `letters` in a row."""
    positions = range(0, len(labels), math.ceil(len(labels) / 12))
    shown = [textwrap.fill(labels[position], 34, max_lines=2, placeholder="…") for position in positions]
    crowded = (max(map(len, shown)) + 1) * len(shown) > letters
    slant: dict[str, Any] = {"rotation": 40, "ha": "right", "rotation_mode": "anchor"} if crowded else {}
    axis.set_ticks(positions, shown, **slant)


def _range(group: list[tuple[Axes, Panel]], *, positive: bool = False) -> tuple[float, float]:
    values = np.concatenate([np.ravel(panel.picture) for _, panel in group if panel.picture is not None])
    values = values[np.isfinite(values) & ((values > 0) | (not positive))]
    return (values.min(), values.max()) if len(values) else (1.0, 1.0)


def _heatmaps(figure: Figure, group: list[tuple[Axes, Panel]], spec: FigureSpec) -> None:
    log = "value" in spec.log
    norm = (LogNorm if log else Normalize)(*_range(group, positive=log))
    for axes, panel in group:
        picture = np.ma.masked_invalid(np.asarray(panel.picture))
        image = axes.imshow(
            picture, norm=norm, cmap="viridis", origin="lower", aspect="auto", interpolation="none"
        )
        _categories(axes.xaxis, panel.xticks or [], _letters_across(axes))
        _categories(axes.yaxis, panel.yticks or [], math.inf)
    bar = figure.colorbar(image, ax=[axes for axes, _ in group], label=panel.variable, aspect=25, pad=0.02)
    if log:
        _plain_log(bar.ax.yaxis)


def _images(group: list[tuple[Axes, Panel]]) -> None:
    low, high = _range(group)
    for axes, panel in group:
        picture = np.asarray(panel.picture)
        if picture.ndim == 3:
            picture = np.clip(np.nan_to_num(picture) / (255 if high > 4 else 1), 0, 1)
        axes.imshow(picture, cmap="gray", vmin=low, vmax=high, interpolation="none")
        axes.set_axis_off()


def _legend(figure: Figure, drawn: list[Axes]) -> None:
    """Put one legend under the panels, and make room for it."""
    lines = {line.get_gid(): line for axes in drawn for line in axes.lines if line.get_gid()}
    if not lines:
        return
    width, height = figure.get_size_inches()
    labels = [textwrap.fill(str(label), 48) for label in lines]
    inches = np.array([0.45 + 0.058 * max(map(len, label.split("\n"))) for label in labels])
    fitting = (
        count
        for count in range(min(len(labels), 8), 1, -1)
        if sum(column.max() for column in np.array_split(inches, count)) <= width
    )
    rows = math.ceil(len(labels) / next(fitting, 1))
    figure.legend(lines.values(), labels, loc="outside lower center", ncols=math.ceil(len(labels) / rows))
    figure.set_size_inches(width, height + 0.12 + 0.15 * (rows + sum(label.count("\n") for label in labels)))

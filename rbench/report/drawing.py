"""Draws a Plot with matplotlib. No window opens and no global setting changes."""

import io
import warnings
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager
from dataclasses import asdict
from typing import Any

import matplotlib
import numpy as np
from matplotlib.axes import Axes
from matplotlib.axis import Axis
from matplotlib.backends.backend_agg import FigureCanvasAgg
from matplotlib.collections import LineCollection, PolyCollection
from matplotlib.colors import LogNorm, Normalize
from matplotlib.figure import Figure
from matplotlib.lines import Line2D
from matplotlib.path import Path
from matplotlib.ticker import Formatter, Locator, NullFormatter
from PIL import Image

from rbench.errors import InputError
from rbench.report.arranging import Arranger
from rbench.report.embedding import without_shaping_tables
from rbench.report.figure_specs import INSIDE
from rbench.report.layout import INCH, SLANT, Frame, Layout
from rbench.report.panels import Plot
from rbench.report.scales import Scale, tick_labels
from rbench.report.shapes import BOUND, Shape
from rbench.report.style import Look, Style
from rbench.report.typesetting import Typesetter

_MOST_PIXELS = 8000  # along a side of a PNG
_OUTSIDE: dict[str, Any] = {
    "below": "outside lower center",
    "above": "outside upper center",
    "right": "outside right center",
}
_LARGER = {"*": 1.6, "P": 1.3, "X": 1.3, "x": 1.2, "+": 1.4}  # else too small to tell apart
_ARROW = Path(
    [(-0.4, 0), (0.4, 0), (0, 0), (0, -1), (-0.25, -0.65), (0, -1), (0.25, -0.65)], [1, 2, 1, 2, 1, 2, 2]
)


@contextmanager
def _settings(rc: dict[Any, Any]) -> Iterator[None]:
    with matplotlib.rc_context(rc), warnings.catch_warnings(), np.errstate(all="ignore"):
        warnings.simplefilter("ignore", UserWarning)  # a missing glyph or too little room: the notes say so
        yield


class StyledFigure(Figure):
    """A Figure that keeps its style when it is drawn or saved later, and shows in a notebook."""

    rc: dict[Any, Any]

    def draw(self, renderer: Any) -> None:
        with matplotlib.rc_context(self.rc):
            super().draw(renderer)

    def savefig(self, *args: Any, **options: Any) -> None:
        with matplotlib.rc_context(self.rc):
            super().savefig(*args, **options)

    def _repr_png_(self) -> tuple[bytes, dict[str, int]]:
        self.savefig(png := io.BytesIO(), format="png", dpi=280)
        return png.getvalue(), {"width": round(140 * self.get_figwidth())}


def arrange(plot: Plot, style: Style, methods: list[str]) -> Layout:
    """`methods` are all of the study's, in its order."""
    with _settings(style.rc):
        return Arranger(plot, style, methods, style.rc).layout()


def render(layout: Layout) -> tuple[bytes, bytes]:
    """Return the PNG and the PDF."""
    rc = layout.typesetter.rc
    dpi = rc["figure.dpi"] if rc["savefig.dpi"] == "figure" else rc["savefig.dpi"]
    dpi = min(dpi, _MOST_PIXELS * INCH / max(layout.size))
    with _settings(rc):
        figure = draw(layout, Figure(np.divide(layout.size, INCH).tolist(), dpi))
        canvas = FigureCanvasAgg(figure)
        canvas.draw()
        figure.set_layout_engine(None)  # else saving would draw twice
        png, pdf = io.BytesIO(), io.BytesIO()
        image = Image.fromarray(np.asarray(canvas.buffer_rgba())).convert("RGB")
        image.save(png, "png", dpi=(dpi, dpi), compress_level=1)
        with without_shaping_tables():
            figure.savefig(pdf, format="pdf", metadata={"CreationDate": None})
    return png.getvalue(), pdf.getvalue()


def new_figure(layout: Layout) -> Figure:
    """Return a figure that makes room for whatever its user adds."""
    rc = layout.typesetter.rc
    with _settings(rc):
        figure = StyledFigure(np.divide(layout.size, INCH).tolist(), layout="constrained")
        figure.rc = rc
        return draw(layout, figure)


def draw_on(plot: Plot, style: Style, methods: list[str], axes: Sequence[Axes]) -> None:
    """Draw into a user's axes, with the session's fonts. What they already show stays in view."""
    layout = Arranger(plot, style, methods, dict(matplotlib.rcParams)).layout()
    if len(axes) != len(layout.frames):
        raise InputError(
            f"this figure has {len(layout.frames)} panels, and `ax` has {len(axes)} axes. Give an Axes for "
            "each panel, or choose the panels with `where` or `lines`."
        )
    in_use = [one for one in axes if one.has_data()]
    before_x = [(one.xaxis, one.get_xlim()) for one in in_use if plot.spec.xlim == (None, None)]
    before_y = [(one.yaxis, one.get_ylim()) for one in in_use if plot.spec.ylim == (None, None)]
    _fill(layout, axes)
    for axis, limits in (*before_x, *before_y):
        if axis.get_scale() != "log" or min(limits) > 0:
            axis.set_view_interval(*limits)  # only widens it
    if legend := layout.legend:
        place: Any = legend.place if legend.place in INSIDE else "best"
        columns = legend.columns if plot.spec.legend.columns else 1
        holder = axes[legend.frame]
        own = {layout.typesetter(shape.label) for shape in layout.frames[legend.frame].shapes}
        earlier = [
            pair for pair in zip(*holder.get_legend_handles_labels(), strict=True) if pair[1] not in own
        ]
        handles, labels = zip(*earlier, *_legend_entries(layout), strict=True)
        holder.legend(handles, labels, loc=place, ncols=columns)


def draw(layout: Layout, figure: Figure) -> Figure:
    grid = figure.add_gridspec(*layout.grid)
    axes = [figure.add_subplot(grid[frame.row, frame.column]) for frame in layout.frames]
    if layout.plot.spec.shows_pictures:  # matplotlib finds the room for colour bars and fixed aspects
        figure.set_layout_engine("constrained")
    else:
        for one, frame in zip(axes, layout.frames, strict=True):
            one.set_position(tuple(np.divide(frame.box, layout.size * 2)))
            one.set_in_layout(True)
            if figure.get_layout_engine() is None:  # else matplotlib measures all ticks again at each drawing
                one.xaxis.set_label_coords(0.5, -frame.x.depth / frame.box.height)
                one.yaxis.set_label_coords(-frame.y.depth / frame.box.width, 0.5)
    _fill(layout, axes)
    if legend := layout.legend:
        handles, labels = zip(*_legend_entries(layout), strict=True)
        place: Any = legend.place
        if place in INSIDE:
            backing = {} if matplotlib.rcParams["legend.frameon"] else {"frameon": True, "edgecolor": "none"}
            axes[legend.frame].legend(handles, labels, loc=place, ncols=legend.columns, **backing)
        else:
            figure.legend(handles, labels, loc=_OUTSIDE[place], ncols=legend.columns, borderaxespad=0)
    return figure


def _legend_entries(layout: Layout) -> list[tuple[Line2D, str]]:
    entries = []
    for label, look in layout.legend.entries if layout.legend else ():
        handle = Line2D([], [], **_properties(look))
        if look.marker == BOUND:  # smaller, and centred on the text
            handle.set(marker=Path(np.add(_ARROW.vertices, (0, 0.5)), _ARROW.codes), markersize=7)
        entries.append((handle, layout.typesetter(label)))
    return entries


def _fill(layout: Layout, axes: Sequence[Axes]) -> None:
    kind, typeset = layout.plot.spec.kind, layout.typesetter
    placed = list(zip(axes, layout.frames, strict=True))
    pictures: dict[str, list[tuple[Axes, np.ndarray]]] = {}  # those of one variable share their colours
    for one, frame in placed:
        if frame.panel.picture is not None:
            pictures.setdefault(frame.panel.variable, []).append((one, frame.panel.picture))
    for variable, group in pictures.items():
        if kind == "image":
            _images(group)
        else:
            _heatmaps(group, variable, layout)
    for one, frame in placed:
        if frame.title:
            one.set_title(typeset(frame.title))
        if kind != "image":
            _panel(one, frame, layout)


def _panel(axes: Axes, frame: Frame, layout: Layout) -> None:
    typeset = layout.typesetter
    for axis, scale, set_scale in (
        (axes.xaxis, frame.x, axes.set_xscale),
        (axes.yaxis, frame.y, axes.set_yscale),
    ):
        if scale.log:
            set_scale("log", nonpositive="mask")
        _ticks(axis, scale, typeset)
        axis.set_label_text(typeset(scale.label))
        if not scale.grid:
            axis.grid(False)
    axes.set_xlim(frame.x.limits)
    axes.set_ylim(frame.y.limits)
    for shape in frame.shapes:
        _shape(axes, shape, typeset)
    for tag in frame.tags:
        axes.annotate(
            typeset(tag.text),
            (tag.x, tag.y),
            (3 if tag.right else -3, 2 if tag.above else -2),
            textcoords="offset points",
            ha="left" if tag.right else "right",
            va="bottom" if tag.above else "top",
            fontsize=typeset.sizes.tag,
            annotation_clip=False,
        )


def _properties(look: Look) -> dict[str, Any]:
    properties = {key: value for key, value in asdict(look).items() if value is not None}
    if isinstance(look.linestyle, tuple):
        properties["linestyle"] = (0, look.linestyle)
    properties["markersize"] *= _LARGER.get(look.marker, 1)
    if look.marker == BOUND:
        properties |= {"marker": _ARROW, "markersize": 14, "markerfacecolor": "none"}
    return properties


def _shape(axes: Axes, shape: Shape, typeset: Typesetter) -> None:
    look, points = shape.look, np.column_stack([shape.x, shape.y])
    if shape.kind == "area":
        axes.add_collection(
            PolyCollection([points], facecolors=look.color, alpha=look.alpha, linewidths=0), False
        )
    elif shape.kind == "strokes":
        strokes = LineCollection([points], colors=look.color, alpha=look.alpha, linewidths=look.linewidth)
        axes.add_collection(strokes, False)
    else:
        line = Line2D(
            shape.x, shape.y, label=typeset(shape.label), markevery=shape.marks, **_properties(look)
        )
        line.set_drawstyle("steps-post" if shape.kind == "steps" else "default")
        axes.add_line(line)


class _TickLocator(Locator):
    """Follows the limits, which the user of a figure may change."""

    def __init__(self, find: Callable[[float, float], list[float]]) -> None:
        self.find = find

    def __call__(self) -> list[float]:
        return self.find(*sorted(self.axis.get_view_interval()))  # type: ignore[union-attr]


class _TickFormatter(Formatter):
    def __init__(self, log: bool, typeset: Typesetter) -> None:
        self.log, self.typeset = log, typeset

    def __call__(self, x: float, pos: int | None = None) -> str:
        return f"{x:g}"

    def format_ticks(self, values: list[float]) -> list[str]:
        return [*map(self.typeset.number, tick_labels(list(values), log=self.log))]


def _ticks(axis: Axis, scale: Scale, typeset: Typesetter) -> None:
    if scale.log:
        axis.set_minor_locator(_TickLocator(scale.minor_values))
        axis.set_minor_formatter(NullFormatter())
    if scale.fixed is None:
        axis.set_major_locator(_TickLocator(scale.tick_values))
        axis.set_major_formatter(_TickFormatter(scale.log, typeset))
    else:
        slant: dict[str, Any] = {"rotation": SLANT, "ha": "right", "rotation_mode": "anchor"}
        axis.set_ticks(
            [*scale.ticks], [*map(typeset, scale.ticks.values())], **slant if scale.slanted else {}
        )


def _range(group: list[tuple[Axes, np.ndarray]], *, positive: bool = False) -> tuple[float, float]:
    values = np.concatenate([picture.ravel() for _, picture in group])
    values = values[np.isfinite(values) & ((values > 0) | (not positive))]
    return (values.min(), values.max()) if len(values) else (1.0, 1.0)


def _heatmaps(group: list[tuple[Axes, np.ndarray]], label: str, layout: Layout) -> None:
    log = "value" in layout.plot.spec.log
    norm = (LogNorm if log else Normalize)(*_range(group, positive=log))
    for axes, picture in group:
        image = axes.imshow(
            np.ma.masked_invalid(picture), norm=norm, origin="lower", aspect="auto", interpolation="none"
        )
    label = layout.typesetter.wrapped(label, layout.typesetter.sizes.label, layout.size[1] - 30)
    bar = axes.figure.colorbar(image, ax=[axes for axes, _ in group], aspect=25, pad=0.02)
    bar.set_label(layout.typesetter(label))
    _ticks(bar.ax.yaxis, Scale(limits=bar.ax.get_ylim(), log=log), layout.typesetter)


def _images(group: list[tuple[Axes, np.ndarray]]) -> None:
    low, high = _range(group)
    for axes, picture in group:
        if picture.ndim == 3:
            picture = np.clip(np.nan_to_num(picture) / (255 if high > 4 else 1), 0, 1)
        axes.imshow(picture, cmap="gray", vmin=low, vmax=high, interpolation="none")
        axes.set_axis_off()

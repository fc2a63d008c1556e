"""Writes a Layout for pgfplots, so that its fonts and citations are the paper's own."""

import itertools
import textwrap
from collections.abc import Iterable, Iterator
from dataclasses import replace
from typing import Any

import numpy as np

from rbench.report.figure_specs import INSIDE
from rbench.report.layout import INCH, SLANT, Frame, Layout, Legend
from rbench.report.scales import Scale
from rbench.report.shapes import BOUND, Shape
from rbench.report.style import Look
from rbench.report.tex import document, latex
from rbench.report.typesetting import LEADING, lines_of

_DASHES = {"--": (3.7, 1.6), ":": (1, 1.65), "-.": (6.4, 1.6, 1, 1.6)}  # matplotlib's, in line widths
_MARKS = {  # for matplotlib's markers: the mark, its turn in degrees, and its relative size
    "o": ("*", 0, 1),
    ".": ("*", 0, 0.5),
    "s": ("square*", 0, 1),
    "D": ("square*", 45, 1),
    "d": ("diamond*", 0, 1.4),
    "^": ("triangle*", 0, 1.3),
    "<": ("triangle*", 90, 1.3),
    "v": ("triangle*", 180, 1.3),
    ">": ("triangle*", 270, 1.3),
    "p": ("pentagon*", 0, 1.1),
    "H": ("pentagon*", 90, 1.1),
    "h": ("pentagon*", 180, 1.1),
    "*": ("star", 0, 1.3),
    "x": ("x", 0, 1.4),
    "X": ("x", 0, 1.4),
    "+": ("+", 0, 1),
    "P": ("+", 0, 1.3),
    "|": ("|", 0, 1),
    "_": ("-", 0, 1),
    BOUND: (BOUND, 0, 1),
}
_BOUND_MARK = (
    rf"\pgfdeclareplotmark{{{BOUND}}}{{\foreach \x/\y/\u/\v in {{-3/0/3/0, 0/0/0/-7, -2/-4.5/0/-7, 2/-4.5/0/-7}}"
    r"{\pgfpathmoveto{\pgfpoint{\x}{\y}}\pgfpathlineto{\pgfpoint{\u}{\v}}}\pgfusepathqstroke}"
)
_OUTSIDE = {"below": (0.5, 0, "south"), "above": (0.5, 1, "north"), "right": (1, 0.5, "east")}
_FAR = 20  # lengths of an axis; TeX's arithmetic overflows at points that lie much farther out


def pgfplots(layout: Layout) -> str:
    """Return a file to `\\input`. It is as wide as the figure, or as the line if that is less."""
    spec, width = layout.plot.spec, f"{layout.size[0] / INCH:.4g}in"
    comments = [f"% {latex(text)}" for text in (spec.caption, *layout.notes) if text]
    sizing = rf"\edef\figurewidth{{\the\dimexpr\ifdim{width}<\linewidth {width}\else\linewidth\fi}}%"
    if spec.shows_pictures:
        graphic = (
            rf"\graphicspath{{{{\CurrentFilePath/}}}}\includegraphics[width=\figurewidth]{{{spec.name}.pdf}}"
        )
        return document([r"% Needs \usepackage{graphicx}.", *comments, "{" + sizing, graphic + "}%"])
    shapes = [shape for frame in layout.frames for shape in frame.shapes]
    looks = [look for _, look in layout.legend.entries] if layout.legend else []
    looks += [shape.look for shape in shapes if shape.kind in ("line", "steps")]
    names = _numbered("line", looks)
    all_looks = [*looks, *(shape.look for shape in shapes)]
    colours = _numbered(
        "colour", (one for look in all_looks for one in (look.color, look.markerfacecolor) if one)
    )
    lines = [r"% Needs \usepackage{pgfplots}.", *comments, "{" + sizing]
    lines += [r"\begin{tikzpicture}[trim left=0pt, trim right=\figurewidth]"]
    lines += [rf"\definecolor{{{name}}}{{HTML}}{{{colour[1:].upper()}}}" for colour, name in colours.items()]
    if any(look.marker == BOUND for look in looks):
        lines.append(_BOUND_MARK)
    lines += [r"\pgfplotsset{compat=1.16,"]
    lines += [f"  {name}/.style={{{_look(look, colours)}}}," for look, name in names.items()]
    lines += ["  panel/.style={", *_wrapped(_panel_style(layout), 4), "}}"]
    for number, frame in enumerate(map(_without_narrow_logs, layout.frames)):
        legend = layout.legend if layout.legend and layout.legend.frame == number else None
        options = [
            *_frame_options(frame, layout),
            *(_legend_options(legend, frame, layout) if legend else ()),
        ]
        lines += [r"\begin{axis}[panel,", *_wrapped(options, 2), "]"]
        for shape in frame.shapes:
            lines += _plot(_within_reach(shape, frame), frame, names, colours)
        for tag in frame.tags:
            anchor = f"{'south' if tag.above else 'north'} {'west' if tag.right else 'east'}"
            font = _font(layout.typesetter.sizes.tag)
            at = f"axis cs:{tag.x:.7g},{tag.y:.7g}"
            lines.append(rf"\node[anchor={anchor}, inner sep=2pt, {font}] at ({at}) {{{latex(tag.text)}}};")
        if legend:
            lines += _legend(legend, names)
        lines.append(r"\end{axis}")
    return document([*lines, r"\end{tikzpicture}}%"])


def _numbered[T](prefix: str, things: Iterable[T]) -> dict[T, str]:
    """Name each distinct thing: line1, line2, ..."""
    return {thing: f"{prefix}{number}" for number, thing in enumerate(dict.fromkeys(things), 1)}


def _wrapped(options: Iterable[str], indent: int) -> list[str]:
    """Join options into lines, and never break one."""
    lines = [""]
    for option in options:
        if lines[-1] and len(lines[-1]) + len(option) > 100:
            lines.append("")
        lines[-1] += f" {option},"
    return [" " * (indent - 1) + line for line in lines]


def _font(size: float) -> str:
    """In whole points, as not every font of TeX has other sizes."""
    return rf"font=\fontsize{{{size:.0f}}}{{{LEADING * size:.0f}}}\selectfont"


def _text(label: str, align: str = "") -> str:
    lines = [*map(latex, lines_of(label))]
    return "{" + (lines[0] if len(lines) == 1 else rf"\shortstack{align}{{" + r"\\{}".join(lines) + "}") + "}"


def _look(look: Look, colours: dict[str, str]) -> str:
    options = [colours[look.color], f"line width={look.linewidth:.3g}pt"]
    if look.alpha < 1:
        options.append(f"opacity={look.alpha:.3g}")
    if look.linestyle == "none":
        options.append("only marks")
    elif dashes := _DASHES.get(look.linestyle) if isinstance(look.linestyle, str) else look.linestyle:
        lengths = (
            f"{state} {length * look.linewidth:.2g}pt"
            for state, length in zip(itertools.cycle(("on", "off")), dashes)
        )
        options.append(f"dash pattern={' '.join(lengths)}")
    if look.marker != "none":
        mark, turn, size = _MARKS[look.marker]
        own = ["solid", "line width=1.5pt"] if look.marker in ("P", "X") else ["solid"]
        own += [f"rotate={turn}"] if turn else []
        own += [f"fill={colours[look.markerfacecolor]}"] if look.markerfacecolor else []
        options += [f"mark={mark}", f"mark size={size * look.markersize / 2:.2g}pt"]
        options += [f"mark options={{{', '.join(own)}}}"]
    return ", ".join(options)


def _panel_style(layout: Layout) -> Iterator[str]:
    rc, sizes, box = layout.typesetter.rc, layout.typesetter.sizes, layout.frames[0].box
    spare = layout.size[0] - layout.grid[1] * box.width
    yield "scale only axis"
    yield rf"width={{(\figurewidth-{spare:.1f}bp)/{layout.grid[1]}}}"
    yield f"height={box.height:.1f}bp"
    yield from ("unbounded coords=jump", "scaled ticks=false", "clip marker paths")
    if not (rc["axes.spines.top"] or rc["axes.spines.right"]):
        yield "axis lines*=left"
    yield "tick pos=" + ("both" if rc["xtick.top"] else "left")
    yield "tick align=" + {"in": "inside", "out": "outside", "inout": "center"}[rc["xtick.direction"]]
    yield f"major tick length={rc['xtick.major.size']:g}pt"
    yield f"minor tick length={rc['xtick.minor.size']:g}pt"
    yield from ("tick style={black}", "grid style={black!11}")
    yield f"title style={{{_font(sizes.title)}, yshift=-5pt}}"
    yield f"label style={{{_font(sizes.label)}, inner sep=1.5pt}}"
    yield f"tick label style={{{_font(sizes.tick)}, inner sep=2.5pt}}"


def _frame_options(frame: Frame, layout: Layout) -> Iterator[str]:
    left, bottom, _, _ = frame.box
    share = frame.column / layout.grid[1]  # of any width that is lost to a narrower line
    across = f"{left - share * layout.size[0]:.1f}bp" + (rf"+{share:.4g}*\figurewidth" if share else "")
    yield f"at={{({across},{bottom:.1f}bp)}}"
    if frame.title:
        yield f"title={_text(frame.title)}"
    for side, scale in (("x", frame.x), ("y", frame.y)):
        yield from _scale_options(side, scale, layout)


def _scale_options(side: str, scale: Scale, layout: Layout) -> Iterator[str]:
    (low, high), ticks = sorted(scale.limits), scale.ticks
    if scale.log:
        yield f"{side}mode=log"
    if scale.limits[0] > low:
        yield f"{side} dir=reverse"
    first, last = _numbers(np.array([low, high]), scale)
    yield from (f"{side}min={first}", f"{side}max={last}")
    if scale.label:
        yield f"{side}label={_text(scale.label)}"
    yield f"{side}tick={{{','.join(f'{at:.10g}' for at in ticks)}}}" if ticks else rf"{side}tick=\empty"
    yield f"{side}ticklabels={{{','.join(map(_text, ticks.values()))}}}"
    minor = scale.minor_values(low, high)
    has_every_decade = scale.log and len(ticks) > 1 and np.allclose(np.diff(np.log10([*ticks])), 1)
    if minor and not has_every_decade:  # else pgfplots adds them
        yield f"minor {side}tick={{{','.join(f'{at:g}' for at in minor)}}}"
    if scale.slanted:
        yield f"{side}ticklabel style={{rotate={SLANT}, anchor=north east, inner sep=1pt}}"
    if scale.grid and layout.typesetter.rc["axes.grid"]:
        yield f"{side}majorgrids"


def _numbers(values: np.ndarray, scale: Scale) -> list[str]:
    """Write enough digits to place a point within a ten-thousandth of the axis."""
    low, high = sorted(scale.limits)
    digits = 5 + int(np.ceil(np.log10(max(abs(low), abs(high)) / (high - low))).clip(0, 12))
    return [f"{value:.{digits}g}" for value in values.tolist()]


def _without_narrow_logs(frame: Frame) -> Frame:
    """pgfplots overflows on a logarithmic axis that is short and far from 1. Give it the logarithms instead."""
    for side, scale in (("x", frame.x), ("y", frame.y)):
        if scale.log and np.abs(ends := np.log10(scale.limits)).max() > _FAR * np.ptp(ends):
            ticks = {np.log10(at): text for at, text in scale.ticks.items()}
            changes: dict[str, Any] = {
                side: replace(scale, log=False, limits=tuple(ends.tolist()), fixed=ticks)
            }
            for name in ("shapes", "tags"):
                changes[name] = [
                    replace(one, **{side: np.log10(getattr(one, side))}) for one in getattr(frame, name)
                ]
            frame = replace(frame, **changes)
    return frame


def _within_reach(shape: Shape, frame: Frame) -> Shape:
    """Cut a shape where it runs far out of its panel. What is inside stays as it is."""
    shares = np.array([frame.x.share(shape.x), frame.y.share(shape.y)])
    if not (np.abs(shares) > _FAR).any():
        return shape
    places = steps = np.arange(shares.shape[1], dtype=float)
    for edge in (-_FAR, _FAR) if shape.kind != "steps" else ():
        with np.errstate(all="ignore"):
            parts = (edge - shares[:, :-1]) / np.diff(shares)
        places = np.union1d(places, (steps[:-1] + parts)[(parts > 0) & (parts < 1)])
    x, y = (np.interp(places, steps, side).clip(-_FAR, _FAR) for side in shares)
    marks = shape.marks and np.searchsorted(places, shape.marks).tolist()
    return replace(shape, x=frame.x.value(x), y=frame.y.value(y), marks=marks)


def _plot(shape: Shape, frame: Frame, names: dict[Look, str], colours: dict[str, str]) -> list[str]:
    look = shape.look
    if np.isnan(shape.x + shape.y).all():
        return []
    if shape.kind == "area":
        options = [f"fill={colours[look.color]}", f"fill opacity={look.alpha:.2g}", "draw=none"]
    elif shape.kind == "strokes":
        options = [_look(look, colours)]
    else:
        options = [names[look], "const plot"] if shape.kind == "steps" else [names[look]]
        if shape.marks is not None:
            counted = np.cumsum(~np.isnan(shape.x + shape.y))[shape.marks]
            options.append(f"mark indices={{{','.join(map(str, counted)) or 0}}}")
    xs, ys = _numbers(shape.x, frame.x), _numbers(shape.y, frame.y)
    points = " ".join(f"({x},{y})" for x, y in zip(xs, ys, strict=True))
    remark = f" % {latex(shape.label)}" if shape.label else ""
    body = textwrap.wrap(
        points + "};", 108, initial_indent="  ", subsequent_indent="  ", break_on_hyphens=False
    )
    return [rf"\addplot[{', '.join(options)}, forget plot] coordinates {{{remark}", *body]


def _legend_options(legend: Legend, frame: Frame, layout: Layout) -> Iterator[str]:
    place, left, bottom, tall = legend.place, frame.box.left, frame.box.bottom, layout.size[1]
    if place in INSIDE:
        across, up = INSIDE[place]
        anchor = f"{['south', '', 'north'][int(2 * up)]} {['west', '', 'east'][int(2 * across)]}".strip()
        at = f"at={{({0.03 + 0.94 * across:g},{0.03 + 0.94 * up:g})}}, anchor={anchor}"
    else:  # from the figure's left edge and bottom
        across, up, anchor = _OUTSIDE[place]
        left -= frame.column / layout.grid[1] * layout.size[0]
        across -= frame.column / layout.grid[1]
        at = rf"at={{(0,0)}}, xshift={across:.4g}*\figurewidth-{left:.1f}bp, ".replace("--", "+")
        at += f"yshift={up * tall - bottom:.1f}bp, anchor={anchor}"
    box = "draw=black!20" if layout.typesetter.rc["legend.frameon"] else "draw=none"
    box += ", fill opacity=0.8, text opacity=1" if place in INSIDE else ", fill=none"
    yield f"legend style={{{at}}}"
    yield f"legend style={{{box}, {_font(layout.typesetter.sizes.legend)}}}"
    yield "legend style={inner sep=1pt, nodes={inner ysep=1pt, inner xsep=3pt}}"
    if legend.columns > 1:
        yield "legend style={/tikz/every even column/.append style={column sep=5pt}}"
    yield from (f"legend columns={legend.columns}", "legend cell align=left")


def _legend(legend: Legend, names: dict[Look, str]) -> Iterator[str]:
    """pgfplots fills a legend row by row, and matplotlib column by column."""
    columns = np.array_split(np.arange(len(legend.entries)), legend.columns)
    for index in itertools.chain(*itertools.zip_longest(*columns)):
        if index is not None:
            label, look = legend.entries[index]
            yield rf"\addlegendimage{{{names[look]}}}\addlegendentry{_text(label, '[l]')}"

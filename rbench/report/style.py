"""How figures look: their size, matplotlib's settings, and a colour, marker and dash pattern for each method."""

import re
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field, replace
from functools import cached_property
from typing import Any

from rbench.analysis.selection import known_entries, one_of
from rbench.errors import InputError
from rbench.report import options
from rbench.study.checks import mapping

LineStyle = str | tuple[float, ...]  # "-", "--", ":", "-.", "none", or lengths on and off in line widths

COLUMN_INCHES = 3.5
PAGE_INCHES = 7.16
# Okabe and Ito's palette for colour-blind readers, without its yellow and black, then two of Paul Tol's.
COLOURS = ("#0072b2", "#d55e00", "#009e73", "#cc79a7", "#e69f00", "#56b4e9", "#332288", "#882255")
GUIDE_COLOUR = "#666666"
MARKERS = ("o", "s", "^", "D", "v", "x", "*", "<", ">", "P", "p")
LINE_STYLES: tuple[LineStyle, ...] = ("-", "--", ":", "-.", (8, 1.5), (3, 1, 1, 1, 1, 1), (2, 2.5))
_LINE_NAMES = {"solid": "-", "dashed": "--", "dotted": ":", "dashdot": "-.", "": "none", "None": "none"}
_SHADES = (0, -0.45, 0.35, -0.7, 0.2, -0.25)  # towards white or black, for the several lines of a method
_RC = {
    "font.size": 8,
    "axes.titlesize": "medium",
    "axes.titlepad": 4,
    "axes.titley": 1,
    "axes.linewidth": 0.6,
    "axes.spines.top": False,
    "axes.spines.right": False,
    "axes.formatter.useoffset": False,
    "axes.formatter.limits": (-4, 6),
    "axes.grid": True,
    "axes.axisbelow": True,
    "xtick.major.width": 0.6,
    "ytick.major.width": 0.6,
    "grid.color": "#e4e4e4",
    "grid.linewidth": 0.5,
    "legend.frameon": False,
    "legend.handlelength": 2.8,
    "legend.columnspacing": 1.2,
    "lines.linewidth": 1.1,
    "lines.markersize": 3.8,
    "lines.markeredgewidth": 0.8,
    "savefig.dpi": 300,
    "pdf.fonttype": 42,  # publishers refuse Type 3 fonts
}
_FIXED = {  # whatever the sheet says, a figure keeps its size, its layout and its formulas
    "savefig.bbox": "standard",
    "figure.autolayout": False,
    "figure.constrained_layout.use": False,
    "text.parse_math": True,
}


@dataclass(frozen=True, kw_only=True)
class Look:
    """The fields are matplotlib's. Colours are written as #rrggbb."""

    color: str
    marker: str = "none"
    linestyle: LineStyle = "-"
    linewidth: float
    markersize: float
    markerfacecolor: str | None = None
    alpha: float = 1


@dataclass(frozen=True)
class Style:
    sheet: dict[str, Any] = field(default_factory=dict)
    size: options.Size | None = None
    methods: dict[str, dict[str, Any]] = field(default_factory=dict)  # the fields of Look that each one sets

    @cached_property
    def rc(self) -> dict[Any, Any]:
        """All of matplotlib's settings. Those of the session play no part."""
        import matplotlib

        sheet: dict[Any, Any] = dict(matplotlib.RcParams(self.sheet))
        small = 7 / 8 * sheet.get("font.size", _RC["font.size"])
        sizes = dict.fromkeys(("xtick.labelsize", "ytick.labelsize", "legend.fontsize"), small)
        defaults = {key: value for key, value in matplotlib.rcParamsDefault.items() if key != "backend"}
        return defaults | dict(matplotlib.RcParams(_RC | sizes)) | sheet | _FIXED

    def plain(self, **fields: Any) -> Look:
        """A thin black line, but for `fields`."""
        width, size = self.rc["lines.linewidth"], self.rc["lines.markersize"]
        ink = _colour(self.rc["text.color"], "text.color")
        return replace(Look(color=ink, linewidth=0.75 * width, markersize=size), **fields)

    def of_reference(self, name: str, number: int) -> Look:
        dashed = LINE_STYLES[1 + number % (len(LINE_STYLES) - 1)]
        return self.plain(**{"linestyle": dashed} | self.methods.get(name, {}))

    def of_method(self, method: str, methods: Sequence[str], variant: int | None = None) -> Look:
        """`methods` are all of the study's. `variant` tells apart the lines of one method in a panel.

        What the style does not set goes by a method's place in the style, so it is the same in every study
        that shares the style. Other methods get what is left over, by their place in the study.
        """
        own = self.methods.get(method, {})
        order = list(dict.fromkeys([*self.methods, *methods]))
        earlier = [self.methods.get(name, {}) for name in order[: order.index(method)]]
        offset = 0
        if len(methods) == 1 and not own:  # its lines can have colours of their own
            offset, variant = variant or 0, None
        fields = dict(own)
        for key, choices in self._unclaimed.items():
            taken = offset + sum(key not in other for other in earlier)
            fields.setdefault(key, choices[taken % len(choices)])
        look = self.plain(**{"linewidth": self.rc["lines.linewidth"]} | fields)
        if variant is None:
            return look
        first = own.get("linestyle", "-")
        dashes = [first, *(style for style in LINE_STYLES if style != first)]
        return replace(
            look,
            color=_shaded(look.color, _SHADES[variant % len(_SHADES)]),
            linestyle=dashes[variant % len(dashes)],
            markerfacecolor="#ffffff" if variant % 2 else look.markerfacecolor,
        )

    @cached_property
    def _unclaimed(self) -> dict[str, list[Any]]:
        """The colours, markers and line styles that the style gives to no method."""
        cycle = self.rc["axes.prop_cycle"].by_key() if "axes.prop_cycle" in self.sheet else {}
        unclaimed = {}
        for key, default in (("color", COLOURS), ("marker", MARKERS), ("linestyle", LINE_STYLES)):
            choices = [_READERS[key](value, key) for value in cycle.get(key, ())] or list(default)
            claimed = [own.get(key) for own in self.methods.values()]
            unclaimed[key] = [choice for choice in choices if choice not in claimed] or choices
        return unclaimed


def parse_style(declaration: Mapping[str, Any]) -> Style:
    """Read a study's `style`, whose sheet is already a mapping of rcParams."""
    with options.errors_about("style"):
        keys = known_entries(declaration, ("sheet", "size", "methods"))
        sheet = keys.get("sheet", {})
        size = keys.get("size")
        size = None if size is None else options.size(size)
    methods = {}
    for name, look in mapping("style.methods", keys.get("methods", {})).items():
        with options.errors_about(f"style.methods.{name}"):
            fields = known_entries(look or {}, _READERS)
            methods[name] = {key: _READERS[key](value, key) for key, value in fields.items()}
    return Style(sheet, size, methods)


def _colour(value: Any, key: str) -> str:
    from matplotlib.colors import is_color_like, to_hex

    if isinstance(value, str) and re.fullmatch(r"C\d+", value):  # else the session's settings would decide
        return COLOURS[int(value[1:]) % len(COLOURS)]
    value = str(value) if isinstance(value, float) else value  # a level of grey
    if not is_color_like(value):
        raise InputError(f"{key} takes a name such as crimson, or '#dc143c' in quotes, not {value!r}.")
    return "#ffffff" if options.is_none(value) else to_hex(value)


def _marker(value: Any, key: str) -> str:
    return "none" if value == "" or options.is_none(value) else one_of(value, [*MARKERS, *"dhHX+.|_"], key)


def _line_style(value: Any, key: str) -> LineStyle:
    if isinstance(value, list | tuple) and value:
        lengths = value[1] if isinstance(value[-1], list | tuple) else value  # matplotlib's (offset, lengths)
        if len(lengths) % 2:
            raise InputError(f"{key} takes pairs of lengths, on and off, not {value!r}.")
        return tuple(options.number(length, key, 0.1, 100) for length in lengths) or "-"
    name = one_of(value, ["-", "--", ":", "-.", "none", *_LINE_NAMES], key)
    return _LINE_NAMES.get(name, name)


def _shaded(colour: str, shade: float) -> str:
    channels = bytes.fromhex(colour[1:])
    return "#" + bytes(round(c + shade * (255 - c if shade > 0 else c)) for c in channels).hex()


_READERS: dict[str, Any] = {
    "color": _colour,
    "marker": _marker,
    "linestyle": _line_style,
    "linewidth": lambda value, key: options.number(value, key, 0, 20),
    "markersize": lambda value, key: options.number(value, key, 0, 50),
    "markerfacecolor": _colour,
    "alpha": lambda value, key: options.number(value, key, 0, 1),
}

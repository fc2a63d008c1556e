"""How figures look: journal sizes, and a colour, marker and dash pattern for each method."""

from typing import Any

import numpy as np
from matplotlib.colors import to_rgb
from matplotlib.ticker import Formatter

from rbench.report.panels import Curve

COLUMN_INCHES = 3.5
PAGE_INCHES = 7.16
# Okabe and Ito's palette for colour-blind readers, without its yellow and black, then two of Paul Tol's.
COLOURS = ("#0072B2", "#D55E00", "#009E73", "#CC79A7", "#E69F00", "#56B4E9", "#332288", "#882255")
MARKERS = ("o", "s", "^", "D", "v", "P", "X", "<", ">", "*", "h")
DASHES = ((), (4, 1.5), (1, 1.2), (5, 1.2, 1, 1.2), (8, 1.5), (3, 1, 1, 1, 1, 1), (2, 2.5))
RC: dict[Any, Any] = {
    "font.size": 8,
    "axes.titlesize": 8,
    "axes.linewidth": 0.6,
    "axes.spines.top": False,
    "axes.spines.right": False,
    "axes.formatter.useoffset": False,
    "axes.formatter.limits": (-4, 6),
    "xtick.labelsize": 7,
    "ytick.labelsize": 7,
    "xtick.major.width": 0.6,
    "ytick.major.width": 0.6,
    "xtick.minor.pad": 5,  # in line with the labels of the longer ticks
    "ytick.minor.pad": 5,
    "grid.color": "#e4e4e4",
    "grid.linewidth": 0.5,
    "axes.axisbelow": True,
    "legend.fontsize": 7,
    "legend.frameon": False,
    "legend.handlelength": 2.8,
    "legend.columnspacing": 1.2,
    "lines.linewidth": 1.1,
    "lines.markersize": 3.8,
    "lines.markeredgewidth": 0.8,
    "text.parse_math": False,
    "pdf.fonttype": 42,  # publishers refuse Type 3 fonts
}
_RAISED = str.maketrans("-0123456789", "⁻⁰¹²³⁴⁵⁶⁷⁸⁹")


def line_style(curve: Curve, methods: list[str]) -> dict[str, Any]:
    """A method's place in the study gives its colour and marker, so they are the same in every figure."""
    if curve.method is None:
        return {
            "color": "black",
            "linewidth": 0.8,
            "dashes": DASHES[1 + (curve.variant or 0) % (len(DASHES) - 1)],
            "zorder": 3,
        }
    # The lines of a study's only method can have colours of their own.
    index, variant = methods.index(curve.method), curve.variant or 0
    index, tone = (variant, 0) if len(methods) == 1 else (index, variant)
    colour = np.array(to_rgb(COLOURS[index % len(COLOURS)]))
    shade = (0, -0.45, 0.35, -0.7, 0.2, -0.25)[tone % 6]
    colour = colour + shade * (1 - colour if shade > 0 else colour)
    if curve.role == "realization":
        return {"color": colour, "linewidth": 0.5, "alpha": 0.7, "dashes": DASHES[variant % len(DASHES)]}
    dashes = DASHES[(index if curve.variant is None else variant) % len(DASHES)]
    return {
        "color": colour,
        "marker": MARKERS[index % len(MARKERS)],
        "markerfacecolor": "white" if tone % 2 else colour,
        **({"linestyle": "none"} if curve.role == "points" else {"dashes": dashes}),
    }


class PlainLogFormatter(Formatter):
    """Labels a logarithmic axis without matplotlib's slow typesetting of formulas."""

    def __call__(self, x: float, pos: int | None = None) -> str:
        low, high = sorted(self.axis.get_view_interval())  # type: ignore[union-attr]
        digits, exponent = f"{x:.6e}".split("e")
        mantissa = float(digits)
        if high > 4 * low and mantissa not in ((1,) if high > 100 * low else (1, 2, 5)):
            return ""
        if low >= 5e-4 and high < 1e5:
            return f"{x:g}"
        power = "10" + str(int(exponent)).translate(_RAISED)
        return power if mantissa == 1 else f"{mantissa:g}\N{MULTIPLICATION SIGN}{power}"

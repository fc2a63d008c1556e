"""The figures of a study that declares none, and error against time."""

from dataclasses import replace

import numpy as np

from rbench.analysis.ranking import Board
from rbench.analysis.sample import Reader
from rbench.report.curves import Curves
from rbench.report.declarations import FigureSpec
from rbench.report.findings import Report
from rbench.report.panels import Curve, Panel, Plot
from rbench.report.wording import time_unit

DEFAULT_PANELS = 6
MOST_TAGS = 8
TIME_FIGURE = "error_vs_time"


def default_plot(report: Report, reader: Reader, metric: str, name: str) -> Plot:
    """Draw a metric along its longest axis, with logarithmic scales where the numbers span decades."""
    layout = report.summaries[metric]["value"]
    longest = max(layout.dims[1:], key=layout.sizes.__getitem__, default=None)
    lines = [
        axis for axis in report.info.method_axes if axis != longest and 1 < layout.sizes.get(axis, 0) <= 4
    ]
    spec = FigureSpec(name=name, variables=[metric], lines=lines[:1], caption=f"{report.names(metric)}.")
    plot = Curves(report, reader, spec, DEFAULT_PANELS).plot()
    curves = [curve for panel in plot.panels for curve in panel.curves]
    x = np.unique(curves[0].x)
    log = ["x"] if _spans(x, 16) and len(x) > 2 and np.median(x) < (x[0] + x[-1]) / 3 else []
    y = np.concatenate([curve.y for curve in curves])
    log += ["y"] if _spans(y, 8 if log else 30) or _spans(y[y != 0], 300) else []  # an error rate ends at 0
    return replace(plot, spec=replace(spec, log=log))


def time_plot(report: Report, board: Board, name: str) -> Plot | None:
    """Draw the leaderboard's values against the time of a call."""
    value, low, high = (board.columns[column][:, -1] for column in ("value", "low", "high"))
    seconds = np.array([entry.seconds for entry in board.entries])
    methods = np.array([entry.method for entry in board.entries])
    points = np.count_nonzero(board.columns["count"][:, :-1], -1)
    shown = (
        np.isfinite(value) & (seconds > 0) & (points == points.max(initial=0))
    )  # others are not comparable
    if shown.sum() < 2:
        return None
    unit, size = time_unit(float(np.median(seconds[shown])))
    curves, tagged = [], sum(bool(entry.settings) for entry in board.entries) <= MOST_TAGS
    for method in dict.fromkeys(methods[shown].tolist()):
        own = np.flatnonzero(shown & (methods == method))
        several = tagged and len(own) > 1
        tags = [
            ", ".join(map(report.names.value, board.entries[i].settings.values())) for i in own if several
        ]
        label = report.names.method(method)
        curves.append(
            Curve(label, method, seconds[own] / size, value[own], "points", None, (low[own], high[own]), tags)
        )
    label = report.names(board.metric)
    spec = FigureSpec(
        name=name,
        variables=[board.metric],
        log=["x"] * _spans(seconds[shown], 10) + ["y"] * _spans(value[shown], 30),
        caption=f"{label}, as on the leaderboard, against the time of a call."
        + f" Tags give {', '.join(map(report.names, report.info.method_axes))}."
        * any(c.tags for c in curves),
    )
    return Plot(spec, [Panel(xlabel=f"Time per call ({unit})", ylabel=label, curves=curves)])


def _spans(values: np.ndarray, ratio: float) -> bool:
    values = values[np.isfinite(values)]
    return bool(len(values) and values.min() > 0 and values.max() >= ratio * values.min())

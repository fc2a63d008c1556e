"""The figures of a study: those that it declares, or else one for each metric, and error against time."""

from collections.abc import Mapping
from dataclasses import replace
from types import MappingProxyType
from typing import Any

import numpy as np

from rbench.analysis.selection import NotInRun, Vocabulary, known_entries
from rbench.report.curves import Curves, Differences
from rbench.report.distributions import Boxes, Distributions
from rbench.report.figure_specs import APPEARANCE, parse_figure, variable_key
from rbench.report.labels import Names, joined
from rbench.report.panels import Curve, Guide, Panel, Plot
from rbench.report.pictures import HeatMaps, Images
from rbench.report.plotter import Plotter
from rbench.report.statistics import Statistics
from rbench.report.wording import missing_remark, time_unit

PLOTTERS: dict[str, type[Plotter]] = {
    "curves": Curves,
    "difference": Differences,
    "box": Boxes,
    "cdf": Distributions,
    "heatmap": HeatMaps,
    "image": Images,
}
DEFAULT_PANELS = 6
MOST_TAGS = 8
_NONE: Mapping[str, Any] = MappingProxyType({})
TIME_FIGURE = "error_vs_time"


def declared_plot(statistics: Statistics, name: str, declaration: object) -> Plot:
    spec = parse_figure(name, declaration, Vocabulary(statistics.info))
    return PLOTTERS[spec.kind](statistics, spec).plot()


def default_plot(statistics: Statistics, metric: str, name: str, changes: Mapping[str, Any] = _NONE) -> Plot:
    """Draw a metric along its longest axis, with logarithmic scales where the numbers span decades."""
    info, layout = statistics.info, statistics.summary(metric)["value"]
    longest = max(layout.dims[1:], key=layout.sizes.__getitem__, default=None)
    lines = [axis for axis in info.method_axes if axis != longest and 1 < layout.sizes.get(axis, 0) <= 4]
    if changes.get("kind", "curves") != "curves":
        return declared_plot(statistics, name, {variable_key(changes["kind"]): metric, **changes})
    lines = [] if changes.keys() & {"x", "facet"} else lines[:1]
    keys = {"y": metric, "lines": lines, "caption": Names(info)(metric) + ".", **changes}
    spec = parse_figure(name, keys, Vocabulary(info))
    plot = Curves(statistics, spec, DEFAULT_PANELS).plot()
    if "log" in changes or spec.db:
        return plot
    x = np.unique(plot.curves[0].x)
    log = ["x"] if _spans_factor(x, 16) and len(x) > 2 and np.median(x) < (x[0] + x[-1]) / 3 else []
    y = np.concatenate([curve.y for curve in plot.curves])
    is_wide = _spans_factor(y, 8 if log else 30) or _spans_factor(y[y != 0], 300)  # an error rate ends at 0
    if is_wide and not any(guide.at <= 0 for panel in plot.panels for guide in panel.guides):
        log.append("y")
    return replace(plot, spec=replace(spec, log=log))


def time_plot(statistics: Statistics, name: str, changes: Mapping[str, Any] = _NONE) -> Plot:
    """Draw the primary metric's values on the leaderboard against the time of a call."""
    board, names = statistics.board(statistics.reader.metrics[0]), Names(statistics.info)
    overall = {key: board.columns[key][:, -1] for key in ("value", "low", "high", "share")}
    value, low, high, share = overall.values()
    seconds = np.array([entry.seconds for entry in board.entries])
    methods = np.array([entry.method for entry in board.entries])
    points = board.points_with_values
    # Entries with values at fewer points are not comparable.
    shown = np.isfinite(value) & (seconds > 0) & (points == points.max(initial=0))
    if shown.sum() < 2:
        raise NotInRun("It needs two methods with values")
    unit, size = time_unit(float(np.median(seconds[shown])))
    curves, tagged = [], sum(bool(entry.settings) for entry in board.entries) <= MOST_TAGS
    for method in dict.fromkeys(methods[shown].tolist()):
        own = np.flatnonzero(shown & (methods == method))
        entries = [board.entries[index] for index in own]
        tags = [joined(", ", map(names.value, entry.settings.values())) for entry in entries]
        numbers = {
            "metric": board.metric,
            "estimator": [entry.label for entry in entries],
            "seconds": seconds[own],
        }
        curves.append(
            Curve(
                names.method(method) + missing_remark(share[own]),
                method,
                seconds[own] / size,
                value[own],
                "points",
                band=(low[own], high[own]),
                tags=dict(enumerate(tags)) if tagged and len(own) > 1 else {},
                numbers=numbers | {key: column[own] for key, column in overall.items()},
            )
        )
    label = names(board.metric)
    caption = label + ", as on the leaderboard, against the time of a call."
    if any(curve.tags for curve in curves):
        caption += " Tags give " + joined(", ", map(names, statistics.info.method_axes)) + "."
    target = statistics.info.metrics[board.metric].target
    guides = [] if target is None else [Guide("y", target, "Target")]
    log = ["x"] if _spans_factor(seconds[shown], 10) else []
    log += ["y"] if _spans_factor(np.r_[value[shown], [guide.at for guide in guides]], 30) else []
    keys = {"y": board.metric, "log": log, "caption": caption} | known_entries(changes, APPEARANCE)
    spec = parse_figure(name, keys, Vocabulary(statistics.info))
    return Plot(spec, [Panel(xlabel=f"Time per call ({unit})", ylabel=label, curves=curves, guides=guides)])


def _spans_factor(values: np.ndarray, ratio: float) -> bool:
    """Whether the values are positive, and the largest is at least `ratio` times the least."""
    values = values[np.isfinite(values)]
    return bool(len(values) and values.min() > 0 and values.max() >= ratio * values.min())

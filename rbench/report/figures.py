"""`rbench.figure`: a figure of results, as matplotlib's own object."""

import warnings
from collections.abc import Sequence
from typing import Any

import numpy as np
import xarray as xr
from matplotlib.axes import Axes
from matplotlib.figure import Figure

from rbench.analysis.selection import one_of
from rbench.report import drawing
from rbench.report.defaults import TIME_FIGURE, declared_plot, default_plot, time_plot
from rbench.report.on_demand import as_input_errors, declared, statistics_of
from rbench.report.style import parse_style


def figure(
    results: xr.Dataset,
    name: str | None = None,
    *,
    ax: Axes | Sequence[Axes] | np.ndarray | None = None,
    style: dict[str, Any] | None = None,
    labels: dict[str, Any] | None = None,
    **keys: Any,
) -> Figure:
    """Draw a figure of results. Nothing is computed again, and no file is written.

    Parameters
    ----------
    results : xarray.Dataset
        What `rbench.run` or `rbench.load` returned, or any selection of it.
    name : str, optional
        A figure that the study declares, a metric (for its default figure), or ``"error_vs_time"``.
    ax : Axes or sequence of Axes, optional
        Draw into these, one for each panel. Their figure's size and fonts stay as they are.
    style, labels : dict, optional
        Changes to the study's `style` and `labels`.
    **keys
        The keys of a figure in a study file, such as `kind`, `y`, `x`, `where`, `log`, `size` and `legend`.
        They change the named figure, or describe a new one. docs/reports.md lists them.

    Returns
    -------
    matplotlib.figure.Figure
        It shows in a notebook, and `savefig` writes it at its exact size. With `ax`, the figure of those axes.

    Raises
    ------
    InputError
        If a key is wrong, or the results have nothing to draw for it.

    Examples
    --------
    >>> import tempfile, numpy as np, rbench
    >>> study = rbench.Study(
    ...     problem=lambda rng, n: (rng.standard_t(3, n), 0.0),
    ...     grid={"n": [10, 100]},
    ...     methods={"mean": np.mean, "median": np.median},
    ...     metrics={"error": lambda estimate, truth: abs(estimate - truth)},
    ... )
    >>> results = rbench.run(study, realizations=50, out=tempfile.mkdtemp(), cluster="serial", report=False, quiet=True)
    >>> figure = rbench.figure(results, y="error", x="n", log=["x", "y"], size=[3.5, 2.4])
    >>> [line.get_label() for line in figure.axes[0].lines]
    ['mean', 'median']
    >>> figure.get_size_inches().tolist()
    [3.5, 2.4]
    """
    with as_input_errors("rbench.figure"):
        statistics = statistics_of(results, style=style, labels=labels)
        info, figures = statistics.info, declared(statistics.info.figures)
        if name is not None:
            one_of(name, dict.fromkeys([*figures, *info.metrics, TIME_FIGURE]), "figure or metric")
        if name is None or name in figures:
            plot = declared_plot(statistics, name or "figure", figures.get(name, {}) | keys)
        elif name in info.metrics:
            plot = default_plot(statistics, name, "figure", keys)
        else:
            plot = time_plot(statistics, name, keys)
        look, methods = parse_style(info.style), list(info.methods)
        if ax is not None:
            axes = np.ravel(np.asarray(ax, object)).tolist()
            drawing.draw_on(plot, look, methods, axes)
            return axes[0].get_figure(root=True)
        layout = drawing.arrange(plot, look, methods)
    for note in layout.typesetter.notes:
        warnings.warn(note, stacklevel=2)
    return drawing.new_figure(layout)

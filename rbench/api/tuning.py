"""Choose each method's best values of the axes that `tune` names, on realizations that are never scored."""

import math
from collections.abc import Callable, Iterator
from dataclasses import replace
from pathlib import Path
from typing import TYPE_CHECKING, Any

import numpy as np

from rbench import analysis
from rbench.api.finishing import check_declarations
from rbench.engine.folders import likely_folder
from rbench.engine.preparation import catalogs_in, prepare
from rbench.store.arrays import RESULTS
from rbench.store.reading import TUNING, open_results
from rbench.store.view import Choice
from rbench.study import checks
from rbench.study.grid import Grid, coordinate
from rbench.study.model import Study
from rbench.study.options import Options
from rbench.study.tuned import Tuning, tuning_of

if TYPE_CHECKING:
    import xarray as xr

_SHARED_SAMPLES = (
    "The tuning splits are of the same data set as the scored ones, so the tuned methods may look somewhat better "
    "than they would on new data."
)


def tune(study: Study, options: Options, run: Callable[[Study, Options], Path]) -> tuple[Study, list[Choice]]:
    """Return the study in which each tuned method has its chosen values, and those choices.

    `run` brings the search's results up to date, and returns their folder. If it only plans, the choices come
    from whatever is stored there. Where nothing is, a method gets a provisional value, and no choice is listed.
    """
    if (tuning := tuning_of(study)) is None:
        return study, []
    search = tuning.search_study()
    folder = run(search, _search_options(tuning, search, options))
    chosen: dict[str, np.ndarray] = {}
    choices: list[Choice] = []
    for name, summary in _summaries(tuning, folder):
        chosen[name], known = _choose(tuning, name, summary)
        choices += _choices(tuning, name, chosen[name], known)
    notes = [*checks.listed(study.notes), *([_SHARED_SAMPLES] if tuning.bound.test_share else [])]
    return replace(tuning.study_with(chosen), notes=notes), choices


def _search_options(tuning: Tuning, search: Study, options: Options) -> Options:
    with prepare(tuning.study_with({}), options) as prepared:
        check_declarations(prepared.bound, options)
        out = likely_folder(prepared)
        others = [*prepared.neighbours, *(x for path in options.reuse for x in (path, *catalogs_in(path)))]
    return replace(
        options,
        out=None,
        storage=out / TUNING,
        only=None if options.only is None else [name for name in options.only if name in search.methods],
        keep=[name for name in options.keep if name in ("problem", *search.methods, *search.metrics)],
        reuse=[],
        searched=tuple(other / TUNING for other in dict.fromkeys(others) if other != out),
        precision=None,
        events=None,
        floor=None,
        config="",
    )


def _summaries(tuning: Tuning, folder: Path) -> Iterator[tuple[str, xr.Dataset]]:
    """Each method's `value` and `count` on the present grid, with NaN where the folder has none."""
    if not (folder / RESULTS).exists():
        return
    results = open_results(folder, latest=True)
    names = [name for name in tuning.searches if name in results["estimator"].values]
    stored = f"{tuning.metric}_replicates" if tuning.metric in tuning.bound.aggregates else tuning.metric
    if not names or stored not in results:
        return
    summary = analysis.aggregate(results, tuning.metric, only=names)[["value", "count"]]
    summary = summary.rename({"value": "_value", "count": "_count"})
    summary = summary.rename({x: str(x).removeprefix("axis_") for x in summary.dims if x not in results.dims})
    labels = tuning.bound.grid.labels
    summary = summary.reindex({axis: coordinate(labels[axis]) for axis in labels if axis in summary.dims})
    for name in names:
        yield name, summary.sel(estimator=name)


def _choose(tuning: Tuning, name: str, summary: xr.Dataset) -> tuple[np.ndarray, np.ndarray]:
    """The best candidate at each point of the method's `per` axes, and whether any had a result there."""
    search, bound = tuning.searches[name], tuning.bound
    groups = search.per, search.tuned, search.pooled
    axes = [axis for group in groups for axis in group]
    summary = summary.isel({axis: 0 for axis in bound.grid.axes if axis in summary.dims and axis not in axes})
    target = bound.targets.get(tuning.metric)
    loss = summary["_value"]
    if target is not None:
        loss = abs(loss - (summary[target] if isinstance(target, str) else target))
    # (points, candidates, pooled points, indices of the metric's own axes)
    shape = (*(math.prod(tuning.shape(group)) for group in groups), -1)
    losses = loss.transpose(*axes, ...).values.reshape(shape)
    count = summary["_count"].fillna(0).transpose(*axes, ...).values.reshape(shape)
    # A value that fails on the hard draws would look good on the rest.
    results = count.max(-1).sum(-1)
    eligible = results == results.max(-1, keepdims=True)
    scores = _pool(losses, eligible, relative=target is None)
    sign = -1 if bound.metrics[tuning.metric].better == "higher" else 1
    scores = np.where(eligible, sign * scores, np.inf)
    # Of equally good values, such as all that make no error, the middle one is the safest.
    order = _ascending(Grid({axis: bound.grid.axes[axis] for axis in search.tuned}))
    tied = (eligible & (scores == scores.min(-1, keepdims=True)))[:, order].cumsum(-1)
    best = order[np.argmax(2 * tied >= tied[:, -1:], -1)]
    return best.reshape(tuning.shape(search.per)), results.any(-1)


@np.errstate(all="ignore")
def _pool(values: np.ndarray, eligible: np.ndarray, *, relative: bool) -> np.ndarray:
    """One score for each candidate, from the places at which all the eligible ones have a value.

    With `relative`, each grid point weighs the same whatever its scale, as in the leaderboard.
    """
    values = np.where(eligible[..., None, None], values, 1)
    shared = ~np.isnan(values).any(1, keepdims=True)
    means = np.where(shared, values, 0).sum(-1) / np.maximum(shared.sum(-1), 1)
    if relative and means.shape[-1] > 1:
        sizes = np.where(eligible[..., None] & np.isfinite(means), np.abs(means), 0).max(1, keepdims=True)
        counts = eligible[..., None] & (sizes > 0)
        is_positive = ((means > 0) | ~counts).all((1, 2), keepdims=True)
        scaled = np.where(is_positive, np.log(means), means / sizes)
        means = np.where((sizes > 0) | np.isinf(means), scaled, 0)
    return np.nan_to_num(means.sum(-1), nan=0, posinf=np.inf, neginf=-np.inf)


def _ascending(grid: Grid) -> np.ndarray:
    """The points of a grid, in the order that they would have if each axis of numbers were sorted."""
    orders = [
        np.argsort(labels) if _is_numeric(labels) else range(len(labels)) for labels in grid.labels.values()
    ]
    return np.arange(grid.size).reshape(tuple(grid.sizes.values()))[np.ix_(*orders)].ravel()


def _choices(tuning: Tuning, name: str, chosen: np.ndarray, known: np.ndarray) -> Iterator[Choice]:
    search, axes = tuning.searches[name], tuning.bound.grid.axes
    per, tuned = (Grid({axis: axes[axis] for axis in group}) for group in (search.per, search.tuned))
    for point in np.flatnonzero(known).tolist():
        for axis, value in tuned.labels_at(int(chosen.flat[point])).items():
            labels = axes[axis].labels
            edge = _is_numeric(labels) and len(labels) > 1 and value in (min(labels), max(labels))
            yield Choice(name, axis, value, per.labels_at(point), edge)


def _is_numeric(labels: list[Any]) -> bool:
    return all(type(label) in (int, float) for label in labels)

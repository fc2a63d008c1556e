"""The steps of a run that need analysis: the check of its declarations, when to stop, and aggregate functions."""

from collections.abc import Callable
from contextlib import suppress
from functools import partial
from pathlib import Path
from typing import TYPE_CHECKING, Any

import numpy as np

from rbench import analysis, report
from rbench.engine.display import Display
from rbench.engine.execution import StoppingRule
from rbench.errors import InputError, NotApplicable
from rbench.store import records
from rbench.store.catalog import Catalog
from rbench.store.description import describe_study
from rbench.store.reading import open_results
from rbench.study.binding import BoundStudy
from rbench.study.options import Options

if TYPE_CHECKING:
    import xarray as xr


def check_declarations(bound: BoundStudy, options: Options) -> None:
    """Refuse a bad figure, claim or label now, not after the run."""
    report.check(describe_study(bound, options), bound.grid.labels)


def stopping_rule(bound: BoundStudy, options: Options) -> StoppingRule | None:
    """Return the rule for `precision`, `events` and `floor`, or None if the run has none of them."""
    precision, events, floor = options.precision, options.events, options.floor
    if not (precision or events or floor):
        return None
    from rbench.analysis.reader import Reader
    from rbench.analysis.stopping import has_enough

    def everywhere_but(axes: set[str], done: xr.DataArray) -> np.ndarray:
        """Whether all of the points that differ in none of `axes` are done, for each point."""
        together = done.all([name for name in bound.grid.axes if name not in axes])
        return np.ravel(together.broadcast_like(done).transpose(*bound.grid.axes).values)

    def finished(out: Path, realizations: int) -> np.ndarray:
        results = open_results(out, latest=True).isel(realization=slice(realizations))
        if (primary := next(iter(bound.metrics))) in bound.aggregates:
            results = results.drop_vars(f"{primary}_replicates", errors="ignore")
            # It may need more realizations; the end of the run reports it.
            with suppress(InputError):
                if precision or floor:
                    results[f"{primary}_replicates"] = _bootstrap(bound, results, primary)
        reader = Reader(results)
        done = has_enough(reader, precision=precision, events=events, floor=floor)
        # Under `precision`, points that share their data stop together, so that they stay paired.
        point = everywhere_but(bound.problem.axes, done.all("estimator") & reader.cells.ran.any(0))
        stops = np.tile(point, (len(bound.methods), 1))
        if events or floor:
            alone = has_enough(reader, events=events, floor=floor)
            for row, name in enumerate(bound.methods):
                stops[row] |= everywhere_but(bound.method_axes(name), alone.sel(estimator=name))
        return realizations * stops

    return StoppingRule(analysis.checkpoints(bound.realizations), finished)


def store_aggregates(bound: BoundStudy, out: Path, catalog: Catalog, display: Display) -> list[str]:
    """Store the results of aggregate functions, as a report must not need the user's code. Return their errors."""
    errors = []
    for metric, aggregate in bound.aggregates.items():
        records.forget_replicates(out, metric)
        try:
            replicates = _bootstrap(bound, open_results(out, latest=True), metric)
            records.save_replicates(out, catalog, metric, replicates, list(aggregate.coords))
        except InputError as error:
            if isinstance(error.__cause__, NotApplicable):
                display.note(f"{metric} has no value: {error.__cause__}", "yellow")
            else:
                errors.append(str(error))
    return errors


def _bootstrap(bound: BoundStudy, results: xr.Dataset, metric: str) -> xr.DataArray:
    aggregate = bound.aggregates[metric]

    def function_at(indices: dict[str, int]) -> Callable[[np.ndarray], Any]:
        return partial(aggregate.call.function, **aggregate.call.settings_at(bound.grid, indices))

    replicates = analysis.bootstrap_aggregate(
        results, metric, function_at, dims=list(aggregate.coords), coords=aggregate.coords
    )
    return replicates.transpose("replicate", "estimator", *bound.grid.axes, ...)

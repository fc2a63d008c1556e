"""The steps of a run that need analysis: when to stop, aggregate functions, and the report."""

from collections.abc import Callable, Sequence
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
from rbench.store.reading import find, load, reading
from rbench.study.binding import BoundStudy
from rbench.study.options import Options

if TYPE_CHECKING:
    import xarray as xr


def stopping_rule(bound: BoundStudy, options: Options, out: Path) -> StoppingRule | None:
    precision = options.precision
    if precision is None:
        return None

    def finished(realizations: int) -> np.ndarray:
        with reading(out):
            results = load(out, latest=True, lazy=True).isel(realization=slice(realizations))
            if (primary := next(iter(bound.metrics))) in bound.aggregates:
                results = results.drop_vars(f"{primary}_replicates", errors="ignore")
                with suppress(InputError):  # it may need more realizations; the end of the run reports it
                    results[f"{primary}_replicates"] = _bootstrap(bound, results, primary)
            precise = analysis.precise_enough(results, precision)
        # Points that share their data stop together, so that they stay paired.
        together = precise.all([name for name in bound.grid.axes if name not in bound.problem.axes])
        stops = realizations * np.ravel(together.broadcast_like(precise).transpose(*bound.grid.axes).values)
        return np.tile(stops, (len(bound.methods), 1))

    return StoppingRule(analysis.checkpoints(bound.realizations), finished)


def store_aggregates(bound: BoundStudy, out: Path, catalog: Catalog, display: Display) -> list[str]:
    """Store the results of aggregate functions, as a report must not need the user's code. Return their errors."""
    errors = []
    for metric, aggregate in bound.aggregates.items():
        records.forget_replicates(out, metric)
        try:
            with reading(out):
                replicates = _bootstrap(bound, load(out, latest=True, lazy=True), metric)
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


def write_report(
    out: str | Path, display: Display, *, baseline: str | None = None, only: Sequence[str] | None = None
) -> Any:
    """Rebuild `out/report` from the results folder alone, and show the leaderboard."""
    folder, catalog, _ = find(out)
    with reading(folder):
        written = report.write(
            load(folder, latest=True, also=only or (), lazy=True),
            folder / "report",
            failures=records.read_faults(folder, catalog),
            provenance=records.read_provenance(folder),
            baseline=baseline,
            only=only,
        )
    report.show(written, display.console)
    display.note(f"\nReport: {written.page}")
    return written

"""Run one study, from Python or for the command line."""

import os
from collections.abc import Callable, Mapping, Sequence
from contextlib import ExitStack
from dataclasses import dataclass, replace
from pathlib import Path
from typing import TYPE_CHECKING, Any

from rbench.api.finishing import check_declarations, stopping_rule, store_aggregates
from rbench.api.reporting import DATASET_MODULES, REPORT_MODULES, write_report
from rbench.api.tuning import tune
from rbench.engine.clusters import Cluster, make_cluster
from rbench.engine.display import Display
from rbench.engine.execution import begin
from rbench.engine.preparation import prepare
from rbench.engine.runners import import_meanwhile
from rbench.errors import InputError, RunError
from rbench.store.progress import Progress
from rbench.store.reading import load
from rbench.store.view import FAILURES, Status
from rbench.study.model import Study
from rbench.study.options import OPTION_KEYS, Options, build_options

if TYPE_CHECKING:
    import numpy as np
    import xarray as xr

    from rbench.report import Report


@dataclass(frozen=True)
class Outcome:
    out: Path
    report: Report | None  # if this process wrote it
    shortfall: str  # empty if every cell is done
    stopped_by: BaseException | None  # Ctrl-C, or why the run could not go on


def run(
    study: Study | str | os.PathLike[str],
    *,
    overrides: Sequence[str] = (),
    realizations: int | str | None = None,
    seed: int | None = None,
    out: str | os.PathLike[str] | None = None,
    only: Sequence[str] | None = None,
    timeout: float | None = None,
    precision: float | None = None,
    events: int | None = None,
    floor: float | None = None,
    retry: bool | None = None,
    keep: Sequence[str] | None = None,
    reuse: Sequence[str | os.PathLike[str]] | None = None,
    estimates: bool | None = None,
    cluster: str | os.PathLike[str] | Mapping[str, Any] | None = None,
    client: Any = None,
    report: bool = True,
    quiet: bool = False,
) -> xr.Dataset:
    """Compute the cells of `study` that `out` lacks, write the report, and return the results.

    Failed cells do not raise: they are shown, and marked in ``status``.

    Parameters
    ----------
    study
        A `Study`, the path of a study file, or ``"+exp=NAME"``.
    overrides
        Changes to a study file, as on the command line: ``["problem.df=5"]``.
    realizations, seed
        In place of the study's own. ``realizations="paper"`` is the published count.
    out
        The results folder. By default it is one under ``storage/``, which the result's ``attrs["out"]`` gives.
    only
        The methods to run.
    timeout
        The seconds that one call of a function may take.
    precision
        Stop a grid point once the primary metric's intervals are this tight, relative to its value.
    events
        Stop a method at a grid point once this many realizations have had a primary metric above 0.
    floor
        Stop a method at a grid point once the upper bound of its primary metric is below this.
    retry
        Compute failed cells again.
    keep
        The methods or metrics, or ``"problem"``, whose latest edit changes no result.
    reuse
        Other results folders to take cells from.
    estimates
        Whether to store estimates, so that a new metric calls no method. By default, small and costly ones are.
    cluster
        ``"local"`` (the default), ``"serial"``, ``"slurm"``, ``"allocation"``, the path of a site profile, or
        settings such as ``{"kind": "local", "workers": 2}``.
    client
        A ``distributed.Client`` to use in place of `cluster`.
    report
        Whether to write the report and show the leaderboard.
    quiet
        Print nothing.

    Returns
    -------
    xarray.Dataset
        As ``load(out, latest=True)`` gives it.

    Raises
    ------
    InputError
        If the study or an option is wrong. Nothing has been written.
    RunError
        If the run cannot finish. What it has computed is stored.

    Examples
    --------
    >>> import numpy as np, rbench
    >>> study = rbench.Study(
    ...     lambda rng, n: (rng.standard_t(3, n), 0.0),
    ...     methods={"mean": np.mean, "median": np.median},
    ...     metrics={"error": lambda estimate, truth: abs(estimate - truth)},
    ...     grid={"n": [10, 100]},
    ... )
    >>> results = rbench.run(study, realizations=50, report=False, quiet=True)
    >>> dict(results.error.sizes)
    {'estimator': 2, 'n': 2, 'realization': 50}
    """
    options_given = out, only, timeout, precision, events, floor, retry, keep, reuse, estimates, cluster
    given = _without_none(dict(zip(OPTION_KEYS, options_given, strict=True)))
    counts = _without_none({"realizations": realizations, "seed": seed})
    with ExitStack() as exits:
        defaults: dict[str, Any] = {**dict.fromkeys(OPTION_KEYS), "retry": False, "cluster": "local"}
        if isinstance(study, Study) and not overrides:
            study = replace(study, **counts)
        elif isinstance(study, str | os.PathLike):
            from rbench.study.loading import load_study

            # So that the report's command has them:
            counts |= {key: given[key] for key in ("precision", "events", "floor") if key in given}
            words = [os.fspath(study), *overrides, *(f"{key}={value}" for key, value in counts.items())]
            study, options = exits.enter_context(load_study(words))
            defaults = vars(options)
        else:
            raise InputError("rbench.run takes a Study, or the path of a study file with its `overrides`.")
        options = build_options(**defaults | given)
        with make_cluster(options.cluster, client) as workers:
            outcome = run_study(study, options, workers, Display(quiet=quiet), report=report)
    if outcome.stopped_by:
        raise outcome.stopped_by
    return load(outcome.out, latest=True)


def _without_none(values: dict[str, Any]) -> dict[str, Any]:
    return {key: value for key, value in values.items() if value is not None}


def run_study(
    study: Study,
    options: Options,
    cluster: Cluster,
    display: Display,
    *,
    report: bool | Callable[[Path, Display], None] = True,
    last: bool = True,
) -> Outcome:
    """Run a study on `cluster`, and release that afterwards if this is its `last` study.

    `report` says whether to write the report here, or is a function that has it written elsewhere.
    """

    def search(study: Study, options: Options) -> Path:
        display.note(
            f"Tuning {', '.join(study.methods)} on {study.realizations:,} realizations of their own."
        )
        outcome = run_study(study, options, cluster, display, report=False, last=False)
        if outcome.stopped_by:
            raise outcome.stopped_by
        display.note("\nScoring with the chosen values.")
        return outcome.out

    study, choices = tune(study, options, search)
    stopped_by: BaseException | None = None
    with prepare(study, options) as prepared:
        bound = prepared.bound
        check_declarations(bound, options)
        rule = stopping_rule(bound, options)
        if not callable(report):
            import_meanwhile(prepared.token, REPORT_MODULES if report else DATASET_MODULES)
        with begin(prepared, cluster, display, rule, choices) as execution:
            try:
                execution.compute(rule)
            except (KeyboardInterrupt, RunError) as error:
                stopped_by = error
            out, catalog, allowed = execution.plan.out, execution.plan.catalog, execution.plan.allowed
    if last or stopped_by:
        cluster.close()
    if isinstance(stopped_by, KeyboardInterrupt):
        display.note("Interrupted. Finished cells are stored, and the same command carries on.", "yellow")
    counts = Progress(out, catalog).tally().counts[allowed[:, 0]].sum(axis=0)
    shortfall = _shortfall(counts, is_whole_study=options.only is None)
    written = None
    try:
        shortfall += store_aggregates(bound, out, catalog, display)
        if callable(report):
            report(out, display)
        elif report:
            written = write_report(out, display)
    except OSError as error:
        unwritten = RunError(f"the results are stored, but the report cannot be written: {error}")
        stopped_by = stopped_by or unwritten
    if shortfall:
        display.note(f"{'. '.join(shortfall)}.", "red")
    return Outcome(out, written, ". ".join(shortfall), stopped_by)


def _shortfall(counts: np.ndarray, *, is_whole_study: bool) -> list[str]:
    """What is amiss with the cells, from their counts by status."""
    sentences = []
    if failed := counts[list(FAILURES)].sum():
        sentences.append(f"Failed cells: {failed:,} (retry=true computes them again)")
    if missing := counts[Status.NOT_RUN]:
        sentences.append(f"Cells not run: {missing:,}")
    if is_whole_study and not sentences and not counts[Status.OK]:
        sentences.append("No cell has a value")
    return sentences

"""What a run would cost, measured on a sample of its cells."""

from dataclasses import dataclass

import numpy as np

from rbench.engine.batches import Batch
from rbench.engine.planning import Plan
from rbench.store.cells import Result
from rbench.store.writer import make_room

_SAMPLE_SECONDS = 3.0
_MAX_SAMPLE_CELLS = 2**20


@dataclass(frozen=True)
class Forecast:
    stored: np.ndarray  # by method, like the next two
    left: np.ndarray
    cpu_seconds: np.ndarray
    value_bytes: int
    estimate_bytes: int
    results: list[Result]


def forecast(plan: Plan) -> Forecast:
    left, sample = plan.tally.to_do.sum(axis=1), _sample(plan)
    each = np.zeros(len(left))
    for results in (plan.trial, sample):  # the trial stands in for a method that the sample missed
        count, seconds = np.zeros((2, len(left)))
        for result in (result for result in results if result.cpu_seconds is not None):
            np.add.at(count, result.cells.methods, result.counts[0])
            np.add.at(seconds, result.cells.methods, result.cpu_seconds)  # type: ignore[arg-type]
        np.divide(seconds, count, out=each, where=count > 0)
    for result in sample:
        make_room(plan.catalog, result)
    stored = plan.tally.counts[:, 1:].sum(axis=1)
    return Forecast(stored, left, each * left, *plan.bytes_needed(sample or plan.trial), plan.trial + sample)


def _sample(plan: Plan) -> list[Result]:
    """The trial has warmed everything up. Ever more realizations follow, of the grid points in a random order.

    So the sample is fair to the points' costs, even when it ends within the first realization.
    """
    bound, results = plan.prepared.bound, list[Result]()
    order = np.random.default_rng(0).permutation(bound.grid.size)
    length, budget = bound.block if bound.vectorized else 1, _SAMPLE_SECONDS
    for cells, _ in plan.progress.missing(0, bound.realizations, plan.allowed):
        cells = cells.series(np.argsort(order[cells.draws], kind="stable"))
        while len(cells) and budget > 0:
            series = slice(max(_MAX_SAMPLE_CELLS // length, len(bound.methods)))
            some = cells.window(cells.start, cells.start + length).series(series)
            cells = cells.window(some.stop, cells.stop)
            latest = plan.prepared.compute(plan.equip(Batch(some, budget)))
            is_cut = sum(result.counts[0].sum() for result in latest) < len(some)
            taken = sum(result.busy_seconds for result in latest)
            if not results:
                results = latest
            elif not is_cut:
                # Short spans cost more for each cell than a run's do, so a longer one replaces them.
                results = latest if 4 * taken < budget else results + latest
            budget -= taken
            if is_cut or 4 * len(some) > _MAX_SAMPLE_CELLS:
                return results
            length *= 4 if 4 * taken < budget else 1
    return results

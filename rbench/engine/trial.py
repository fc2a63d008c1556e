"""Try each method before anything is written, so that a mistake in the study costs seconds."""

import math
from dataclasses import replace
from typing import TYPE_CHECKING

import numpy as np

from rbench import system
from rbench.engine.batches import Batch
from rbench.engine.checking import ROUND_OFF
from rbench.engine.observing import differences, observations
from rbench.store.cells import Cells, Result
from rbench.study.grid import Label

if TYPE_CHECKING:
    from rbench.engine.planning import Plan

# The trial always tries the first grid point. These bound its time on the last point, and on the others.
_LAST_POINT_SECONDS = 5.0
_OTHER_POINTS_SECONDS = 0.3
_REPEAT_SECONDS = 0.5
_STACKED_REALIZATIONS = 8  # enough to see whether a vectorized function mixes them


def trial(plan: Plan, sure: int) -> tuple[list[Result], list[str]]:
    """Compute the first missing cells among the first `sure` realizations. Return them, and any warnings."""
    cells, prepared = plan.progress.all, plan.prepared
    first = plan.tally.first[cells.methods, cells.points]
    is_needed = (first >= 0) & (first < sure)
    cells, first = cells.series(is_needed), first[is_needed]
    lowest = np.full(len(prepared.bound.methods), prepared.bound.grid.size)
    highest = np.zeros_like(lowest)
    np.minimum.at(lowest, cells.methods, cells.points)
    np.maximum.at(highest, cells.methods, cells.points)
    is_first, is_last = (cells.points == end[cells.methods] for end in (lowest, highest))
    # A worker for each core may need as much.
    memory = system.available_memory() / 2 if prepared.bound.vectorized else math.inf
    results: list[Result] = []
    for chosen, seconds, most_starts in (
        (is_first, math.inf, None),
        (is_last & ~is_first, _LAST_POINT_SECONDS, None),
        (~is_last & ~is_first, _OTHER_POINTS_SECONDS, 1),
    ):
        for start in np.unique(first[chosen]).tolist()[:most_starts]:
            some = _first_cells(plan, cells.series(chosen & (first == start)), start, sure)
            results += prepared.compute(plan.equip(Batch(some, seconds, trial=True, memory_limit=memory)))
    is_quick = results and 0 < results[0].busy_seconds < _REPEAT_SECONDS
    return results, _unrepeatable(plan, results[0]) if is_quick else []


def _first_cells(plan: Plan, cells: Cells, start: int, sure: int) -> Cells:
    """One realization of a plain study, and the rest of a block where that is computed anyway."""
    bound = plan.prepared.bound
    if not bound.vectorized:
        return plan.progress.wanted(cells.window(start, start + 1))
    cells = cells.window(start, min((start // bound.block + 1) * bound.block, sure))
    shared = {"problem", *(output.call.where for output in bound.outputs.values() if not output.count)}
    is_whole = np.array([{call.where, *shared} <= bound.vectorized for call in bound.methods.values()])
    is_early = np.arange(cells.shape[1]) < _STACKED_REALIZATIONS
    return plan.progress.wanted(cells.where(is_whole[cells.methods, None] | is_early))


def _unrepeatable(plan: Plan, first: Result) -> list[str]:
    """Compute some cells again, and warn of the methods that answer differently."""
    bound, labels = plan.prepared.bound, dict[str, list[Label]]()
    cells = first.cells.window(first.cells.start, first.cells.start + 1)
    before = dict(observations(replace(first, values=dict(first.values)), labels, 1))
    timings = {("value", index) for index, metric in enumerate(bound.metrics.values()) if metric.timing}
    timings |= {("value", index) for index in range(len(bound.metrics), len(bound.outputs))}
    differing = set()
    for again in plan.prepared.compute(plan.equip(Batch(cells))):
        for cell, new in observations(again, labels):
            old = replace(before.get(cell, new), data=None, estimate=None)
            if differences(old, replace(new, data={}), ROUND_OFF) - timings:
                differing.add(cell[0])
    names = ", ".join(name for method, name in enumerate(bound.methods) if method in differing)
    if not names:
        return []
    return [
        f"The same cell gave two different results for {names}, so this study cannot be reproduced. Draw "
        "random numbers from `rng`, keep no state between calls, and give measured times `timing: true`."
    ]

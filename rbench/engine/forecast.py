"""What a run would cost, measured on a sample of its cells."""

from dataclasses import dataclass

import numpy as np

from rbench.engine.preparation import Prepared
from rbench.store.cells import Result
from rbench.store.writer import bytes_needed, make_room

_SAMPLE_SECONDS = 3.0


@dataclass(frozen=True)
class Forecast:
    stored: np.ndarray  # by method, like the next two
    left: np.ndarray
    cpu_seconds: np.ndarray
    bytes: int
    reasons: list[str]
    results: list[Result]


def forecast(prepared: Prepared) -> Forecast:
    catalog, reasons = prepared.extended(prepared.stored_catalog())
    progress, allowed = prepared.progress(catalog), prepared.allowed()
    tally = progress.tally(allowed)
    left = tally.to_do.sum(axis=1)
    trial = prepared.trial(tally.first)
    # The trial has warmed everything up. The sample takes the grid points in a random order, so that it is
    # fair to their costs even when it ends within the first realization.
    cells = next(progress.missing(0, catalog.realizations, allowed), tally.first)
    order = np.random.default_rng(0).permutation(progress.points)
    cells = cells[np.lexsort((order[cells["draw"] % progress.points], cells["realization"]))]
    sample = prepared.compute(cells, _SAMPLE_SECONDS, trial)
    each = np.zeros(len(left))
    for results in (trial, sample):  # the trial stands in for a method that the sample missed
        timed = [result for result in results if result.cpu_seconds is not None]
        count = sum(np.bincount(result.cells["method"], minlength=len(left)) for result in timed)
        seconds = sum(result.cpu_seconds for result in timed)  # type: ignore[misc]
        np.divide(seconds, count, out=each, where=np.asarray(count) > 0)
    for result in trial + sample:
        make_room(catalog, result)
    stored = tally.counts[:, 1:].sum(axis=1)
    return Forecast(stored, left, each * left, bytes_needed(catalog, left), reasons, trial + sample)

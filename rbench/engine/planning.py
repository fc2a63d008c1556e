"""Everything before the first write: choose the folder, check what is stored, and try what is missing."""

import copy
import shutil
from dataclasses import dataclass, field, replace
from functools import cached_property
from pathlib import Path

import numpy as np
from rich.filesize import decimal

from rbench.engine.batches import Batch, Series
from rbench.engine.checking import Checker
from rbench.engine.conditions import current_versions, note_conditions
from rbench.engine.continuing import Continuation
from rbench.engine.folders import Claim, open_folder
from rbench.engine.observing import WITNESSED, witnessed_cells
from rbench.engine.preparation import Prepared
from rbench.engine.references import reference_curves
from rbench.engine.reusing import reusable
from rbench.engine.trial import trial
from rbench.errors import InputError
from rbench.store.arrays import bytes_needed
from rbench.store.catalog import Catalog
from rbench.store.cells import Cells, Estimate, Result
from rbench.store.estimates import Estimates
from rbench.store.matching import Match
from rbench.store.progress import Progress, Tally
from rbench.store.reuse import make_room_for
from rbench.store.writer import make_room
from rbench.study.inputs import setting_paths


@dataclass
class Plan:
    """What a run is going to do in the folder `out`, whose catalog on disk is `stored`."""

    prepared: Prepared
    out: Path
    stored: Catalog | None
    catalog: Catalog
    matches: list[Match]  # the cells to copy
    reasons: list[str]  # why anything runs again
    notes: list[str]
    trial: list[Result] = field(default_factory=list)

    @cached_property
    def progress(self) -> Progress:
        retry = self.prepared.options.retry
        return Progress(self.out, self.catalog, retry=retry, matches=self.matches, is_new=self.stored is None)

    @cached_property
    def allowed(self) -> np.ndarray:
        """Which (method, point) pairs this run is asked for."""
        bound = self.prepared.bound
        by_method = [[self.prepared.is_asked_for(name)] for name in bound.methods]
        return np.repeat(by_method, bound.grid.size, axis=1)

    @cached_property
    def tally(self) -> Tally:
        return self.progress.tally(self.allowed)

    @cached_property
    def witnessed(self) -> dict[Series, list[int]]:
        return witnessed_cells(self.progress.alike, self.catalog.realizations)

    @cached_property
    def estimate_extents(self) -> list[int]:
        """For each method, how many realizations reach to its last stored estimate."""
        if self.stored is None or self.prepared.options.estimates is False:
            return [0] * len(self.catalog.rows)
        return [Estimates(self.out).extent(self.catalog.methods[row]) for row in self.catalog.rows]

    def equip(self, batch: Batch) -> Batch:
        """Add what a worker needs besides the cells."""
        cells, prepared = batch.cells, self.prepared
        estimates: dict[Series, dict[int, Estimate]] = {}
        for method, extent in enumerate(self.estimate_extents):
            if cells.start < extent:
                estimates |= self._stored_estimates(method, cells)
        return replace(
            batch,
            timeout=prepared.options.timeout,
            seeded=prepared.seeded,
            witnessed=self.witnessed if cells.start < WITNESSED else {},
            estimates=estimates,
            keep_estimates=prepared.options.estimates,
        )

    def _stored_estimates(self, method: int, cells: Cells) -> dict[Series, dict[int, Estimate]]:
        record = self.catalog.methods[self.catalog.rows[method]]
        points = cells.points[cells.methods == method]
        keys = self.prepared.identities.estimate_keys(record.name)[points].tolist()
        found: dict[int, dict[int, Estimate]] = {key: {} for key in keys}
        for key, realization, estimate in Estimates(self.out).read(record, found, cells.start, cells.stop):
            found[key][realization] = estimate
        return {(method, point): found[key] for point, key in zip(points.tolist(), keys, strict=True)}

    def bytes_needed(self, samples: list[Result]) -> tuple[int, int]:
        """For the values and for the estimates, whose sizes are taken from `samples`."""
        to_do = self.tally.to_do.sum(axis=1)
        cells, sizes = np.zeros((2, len(to_do)))
        for result in samples:
            np.add.at(cells, result.cells.methods, result.counts[0])
            for (series, _), estimate in result.estimates.items():
                sizes[result.cells.methods[series]] += len(estimate.content) + 80  # with its row in the table
        return bytes_needed(self.catalog, to_do), int(to_do @ (sizes / np.maximum(cells, 1)))

    def check_space(self, needed: int) -> None:
        nearest = next(folder for folder in (self.out, *self.out.parents) if folder.exists())
        free = shutil.disk_usage(nearest).free
        if needed > free:
            raise InputError(
                f"this run needs up to {decimal(needed)}, but the disk of {self.out} has {decimal(free)} free. "
                "Ask for fewer realizations, or choose another `out`."
            )


def make_plan(prepared: Prepared, claim: Claim, sure: int | None = None) -> Plan:
    """The first `sure` realizations will be needed whatever happens."""
    while True:
        written = set(prepared.inputs.written)
        plan = _plan(prepared, claim, sure or prepared.bound.realizations)
        if prepared.inputs.written == written:
            return plan
        # A file that a setting names has turned out to be a log or a cache, and so no part of an identity.
        before = [function.identity.id for function in vars(prepared).pop("identities")]
        if before == [function.identity.id for function in prepared.identities]:
            return plan


def _plan(prepared: Prepared, claim: Claim, sure: int) -> Plan:
    bound, identities, checker = prepared.bound, prepared.identities, Checker(prepared)
    out, stored, own = open_folder(prepared, checker, claim)
    matches, notes = reusable(prepared, checker, out, own)
    catalog = copy.deepcopy(own.catalog)  # the matches go on reading the arrays by their present names
    rows = [
        catalog.add_method(bound, *item) if row is None else row
        for item, row in zip(identities.methods.items(), own.rows, strict=True)
    ]
    slots = [
        catalog.add_output(bound, *item) if slot is None else slot
        for item, slot in zip(identities.outputs.items(), own.slots, strict=True)
    ]
    catalog.choose_versions(bound, rows, slots)
    for function, version in current_versions(prepared, catalog):
        is_method = function.call.where.startswith("methods.")
        catalog.add_keys(version, identities.estimate_keys(version.name) if is_method else function.keys)
        version.reads = prepared.inputs.reads(function.files) | version.reads
        version.draws_by_name |= "rng" in function.call.supplied
    for match in matches:
        make_room_for(catalog, match)
    plan = Plan(prepared, out, stored, catalog, matches, own.reasons, _data_notes(prepared) + notes)
    plan.check_space(plan.bytes_needed([])[0])
    if None in own.slots and stored:
        plan.reasons += _methods_that_run_again(plan, own)
    plan.trial, warnings = trial(plan, sure)
    plan.reasons += warnings
    for result in plan.trial:
        make_room(catalog, result)
    for result in checker.observer.results:
        note_conditions(prepared, catalog, result, is_stored=False)
    catalog.references = reference_curves(bound, catalog.own_labels)
    return plan


def _data_notes(prepared: Prepared) -> list[str]:
    """Name the problem's files, so that a report shows which data it is about."""
    paths = sorted(setting_paths(prepared.bound.problem.settings))
    contents = {path.name: prepared.inputs.content(path) for path in paths}
    return [f"Data: {name} ({content[:8]})" for name, content in contents.items() if content]


def _methods_that_run_again(plan: Plan, own: Continuation) -> list[str]:
    """For a new metric, say which methods have no stored estimates, and why."""
    outputs = zip(plan.prepared.bound.outputs, own.slots, strict=True)
    new = ", ".join(name for name, slot in outputs if slot is None)
    causes: dict[str, list[str]] = {}
    for method, row in enumerate(own.rows):
        if row is not None and plan.tally.to_do[method].any():
            record, extent = plan.catalog.methods[row], plan.estimate_extents[method]
            if record.unkept or not extent:
                is_off = plan.prepared.options.estimates is False
                cause = "this run has estimates=false" if is_off else record.unkept or "none are stored"
                causes.setdefault(cause, []).append(record.name)
    return [
        f"{', '.join(names)} {'run' if names[1:] else 'runs'} again to score {new}, "
        f"for want of stored estimates: {cause}."
        for cause, names in causes.items()
    ]

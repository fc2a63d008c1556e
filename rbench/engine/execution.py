"""Bring a results folder up to date with a study."""

import pickle
from collections.abc import Callable, Iterator, Sequence
from contextlib import ExitStack, contextmanager
from dataclasses import dataclass

import numpy as np

from rbench.engine.clusters import Cluster
from rbench.engine.dispatch import Dispatcher, Pace, deferred_signals
from rbench.engine.display import Display
from rbench.engine.ledger import Ledger
from rbench.engine.preparation import Prepared
from rbench.engine.provenance import differences, provenance
from rbench.engine.references import reference_curves
from rbench.errors import InputError
from rbench.files import write_atomically
from rbench.store import records
from rbench.store.catalog import Catalog
from rbench.store.cells import Result
from rbench.store.description import describe_study
from rbench.store.lock import locked
from rbench.store.repair import discard_damage, reconcile
from rbench.store.writer import Writer, bytes_needed, make_room


@dataclass(frozen=True)
class StoppingRule:
    checkpoints: Sequence[int]  # realization counts, ending with the cap
    # From the first n realizations: how many each (method, point) keeps, at most n, or 0 if it needs more.
    finished: Callable[[int], np.ndarray]


@contextmanager
def begin(
    prepared: Prepared, cluster: Cluster, display: Display, rule: StoppingRule | None
) -> Iterator[Execution]:
    """Lock `out`, run the trial and commit the layout. A new folder is made only once the trial has passed."""
    out = prepared.out
    with ExitStack() as exits:
        if stored := prepared.claim_out():
            exits.enter_context(locked(out))
            stored = prepared.stored_catalog() or stored
            if damaged := discard_damage(out, stored):
                display.note(f"Damaged, and so computed again: {', '.join(damaged[:5])}.", "yellow")
        catalog, reasons = prepared.extended(stored)
        info = describe_study(prepared.bound, prepared.options, catalog)
        info.notes[:0] = prepared.data_notes()
        catalog.references = reference_curves(prepared.bound)
        progress, allowed = prepared.progress(catalog), prepared.allowed()
        if not stored:  # counting the cells of a vast plan would take long
            prepared.check_space(bytes_needed(catalog, allowed[:, 0] * catalog.realizations * progress.cells))
        tally = progress.tally(allowed)
        sure_to_be_needed = rule.checkpoints[0] if rule else catalog.realizations
        with display.waiting("Trying each method once; the first time, this also compiles."):
            trial = prepared.trial(tally.first[tally.first["realization"] < sure_to_be_needed])
            reasons += prepared.unrepeatable(trial)
        for result in trial:
            make_room(catalog, result)
        prepared.check_space(bytes_needed(catalog, tally.to_do.sum(axis=1)))
        if not stored:
            exits.enter_context(locked(out))
            if prepared.stored_catalog():
                raise InputError(
                    f"another run has written to {out} since this one began. Run the command again."
                )
            records.forget_all(out)

        display.introduce(prepared.bound, prepared.data_notes(), reasons)
        to_do = f"{'At most ' if rule else ''}{tally.to_do.sum():,} cells to compute"
        display.note(f"{to_do}, {tally.counts[:, 1:].sum():,} stored, in {out}")
        with deferred_signals():
            writer = Writer(out, catalog, stored, info)
            with writer.writing():
                _write_records(prepared, cluster, info.config, display)
                if stored:
                    reconcile(writer.layout, catalog)
            execution = Execution(prepared, cluster, display, writer, Ledger(tally, allowed, progress.draws))
            for result in trial:
                execution.receive(result)
            execution.flush()
        yield execution


class Execution:
    def __init__(
        self, prepared: Prepared, cluster: Cluster, display: Display, writer: Writer, ledger: Ledger
    ) -> None:
        self._prepared, self._cluster, self._display = prepared, cluster, display
        self._writer, self._ledger, self._pace = writer, ledger, Pace()
        self.catalog: Catalog = writer.catalog

    def compute(self, rule: StoppingRule | None) -> None:
        catalog, prepared, ledger = self.catalog, self._prepared, self._ledger
        progress = prepared.progress(catalog)
        dispatcher, start = None, 0
        active = np.ones(ledger.allowed.shape, bool)
        planned = np.full(active.shape, catalog.realizations)
        with ExitStack() as exits:
            for stop in rule.checkpoints if rule else [catalog.realizations]:
                if ledger.left()[0] and next(progress.missing(start, stop, ledger.allowed), None) is not None:
                    dispatcher = dispatcher or self._start_cluster(exits)
                    try:
                        dispatcher.compute(
                            progress.missing(start, stop, ledger.allowed), self.receive, self._flush_if_due
                        )
                    finally:
                        self.flush()
                if rule and stop < catalog.realizations:
                    counts = rule.finished(stop)
                    finished = active & (counts > 0)
                    planned[finished] = counts[finished]
                    active &= ~finished
                    ledger.allowed &= active
                    catalog.planned = planned.tolist()
                    self._writer.commit()
                    if not active.any():
                        break
                start = stop

    def receive(self, result: Result) -> None:
        prepared = self._prepared
        prepared.note_files(result, self.catalog)
        self._writer.add(result)
        self._pace.observe(result)
        self._ledger.add(result)
        prepared.show_faults(result, self._display)
        for method, point in self._ledger.stop_hopeless() if result.faults else ():
            name, place = list(prepared.bound.methods)[method], "" if point is None else prepared.place(point)
            self._display.fault(
                (name, place), f"{name} is stopped early{place}: it has failed every time.", "red"
            )

    def flush(self) -> None:
        with deferred_signals():
            self._prepared.inputs.check_unchanged()
            self._writer.flush()

    def _flush_if_due(self) -> None:
        if self._writer.flush_is_due():
            self.flush()

    def _start_cluster(self, exits: ExitStack) -> Dispatcher:
        prepared = self._prepared
        exits.enter_context(self._display.progress())
        submit = exits.enter_context(self._cluster.serving(prepared.token, prepared.bundle))
        return Dispatcher(
            self._cluster, submit, self._pace, self._display, self._ledger, prepared.options.timeout
        )


def _write_records(prepared: Prepared, cluster: Cluster, config: str, display: Display) -> None:
    out, record = prepared.out, provenance(prepared.options, cluster.kind)
    for earlier in records.read_provenance(out)[-1:]:
        if changes := differences(earlier, record):
            display.note(f"Since the last run {'; '.join(changes)}. Stored results are kept.", "yellow")
    records.add_provenance(out, record)
    write_atomically(out / records.BUNDLE, pickle.dumps((prepared.bundle, prepared.options.timeout)))
    write_atomically(out / records.RESOLVED, config.encode())

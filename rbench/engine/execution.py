"""Bring a results folder up to date with a study."""

import math
import pickle
from collections.abc import Callable, Sequence
from contextlib import ExitStack
from dataclasses import dataclass
from pathlib import Path

import numpy as np

from rbench.engine.clusters import Cluster
from rbench.engine.dispatch import Dispatcher, Pace, deferred_signals
from rbench.engine.display import Display
from rbench.engine.preparation import Prepared
from rbench.engine.provenance import differences, provenance
from rbench.engine.references import reference_curves
from rbench.files import write_atomically
from rbench.store import records
from rbench.store.cells import Result, is_failure, overall_status
from rbench.store.description import describe_study
from rbench.store.repair import discard_damage, reconcile
from rbench.store.view import Status
from rbench.store.writer import Writer, bytes_needed, locked, make_room

_FAILURES_TO_STOP = 20
_MAX_FAILURES_TO_STOP = 200


@dataclass(frozen=True)
class StoppingRule:
    checkpoints: Sequence[int]  # realization counts, ending with the cap
    finished: Callable[[int], np.ndarray]  # which grid points have enough in their first n realizations


class Execution:
    """Entering it locks `out`, runs the trial and commits the layout. `compute` does the rest."""

    def __init__(
        self, prepared: Prepared, cluster: Cluster, display: Display, rule: StoppingRule | None
    ) -> None:
        self._prepared, self._cluster, self._display, self._rule = prepared, cluster, display, rule
        self._allowed = prepared.allowed()
        self._pace = Pace()
        self._received = 0
        self._exits = ExitStack()

    def __enter__(self) -> "Execution":
        with ExitStack() as exits:
            self._open(exits)
            self._exits = exits.pop_all()
        return self

    def __exit__(self, *_: object) -> None:
        self._exits.close()

    def _open(self, exits: ExitStack) -> None:
        prepared, out = self._prepared, self._prepared.out
        stored = prepared.stored_catalog()
        if stored:
            prepared.extended(stored)  # refuse another study before touching anything
            exits.enter_context(locked(out))
            stored = prepared.stored_catalog() or stored
            if damaged := discard_damage(out, stored):
                self._display.note(f"Damaged, and so computed again: {', '.join(damaged[:5])}.", "yellow")
        catalog, reasons = prepared.extended(stored)
        info = describe_study(prepared.bound, prepared.options, catalog)
        info.notes[:0] = prepared.data_notes()
        catalog.references = reference_curves(prepared.bound)
        if not stored:  # counting the cells of a vast plan would take long
            prepared.check_space(
                bytes_needed(
                    catalog, self._allowed[:, 0] * catalog.realizations * prepared.progress(catalog).cells
                )
            )
        tally = prepared.progress(catalog).tally(self._allowed)
        sure_to_be_needed = self._rule.checkpoints[0] if self._rule else catalog.realizations
        with self._display.waiting("Trying each method once; the first time, this also compiles."):
            results = prepared.trial(tally.first[tally.first["realization"] < sure_to_be_needed])
        if names := prepared.unrepeatable(results):
            reasons.append(
                f"The same cell gave two different results for {', '.join(names)}, so this study cannot be reproduced. "
                "Draw random numbers from `rng`, keep no state between calls, and give measured times `timing: true`."
            )
        for result in results:
            make_room(catalog, result)
        prepared.check_space(bytes_needed(catalog, tally.to_do.sum(axis=1)))
        if not stored:
            exits.enter_context(locked(out))
            if prepared.stored_catalog():  # another run began, and ended, during the trial
                exits.close()
                return self._open(exits)

        self._display.bindings(prepared.bound)
        for note in prepared.data_notes():
            self._display.note(note)
        for reason in reasons:
            self._display.note(reason, "yellow")
        self._to_do, self._succeeded, self._failures = (
            tally.to_do,
            tally.succeeded,
            np.zeros_like(tally.to_do),
        )
        to_do = f"{'At most ' if self._rule else ''}{tally.to_do.sum():,} cells to compute"
        self._display.note(f"{to_do}, {tally.counts[:, 1:].sum():,} stored, in {out}")
        with deferred_signals():
            self.writer = Writer(out, catalog, stored, info)
            with self.writer.writing():
                self._write_records()
                if stored:
                    reconcile(self.writer.layout, catalog)
            for result in results:
                self._pace.observe(result)
                self._receive(result)
            self._flush()
        return None

    def compute(self) -> None:
        catalog, prepared, rule = self.writer.catalog, self._prepared, self._rule
        progress = prepared.progress(catalog)
        dispatcher, start = None, 0
        active = np.ones(prepared.bound.grid.size, bool)
        planned = np.full(len(active), catalog.realizations)

        def left() -> tuple[int, int]:
            to_do = self._to_do * self._allowed
            return int(to_do.sum()), max(int(to_do.max(axis=0)[progress.draws].sum()), 1)

        with ExitStack() as exits:
            for stop in rule.checkpoints if rule else [catalog.realizations]:
                if left()[0] and next(progress.missing(start, stop, self._allowed), None) is not None:
                    if dispatcher is None:
                        exits.enter_context(self._display.progress())
                        submit = exits.enter_context(self._cluster.serving(prepared.token, prepared.bundle))
                        dispatcher = Dispatcher(
                            self._cluster,
                            submit,
                            self._pace,
                            self._display,
                            self._allowed,
                            prepared.options.timeout,
                        )
                        dispatcher.done = self._received
                    try:
                        dispatcher.compute(progress.missing(start, stop, self._allowed), left, self._receive)
                    finally:
                        with deferred_signals():
                            self._flush()
                if rule and stop < catalog.realizations:
                    planned[finished := active & rule.finished(stop)] = stop
                    active &= ~finished
                    self._allowed &= active
                    catalog.planned = planned.tolist()
                    self.writer.commit()
                    if not active.any():
                        break
                start = stop

    def _flush(self) -> None:
        self._prepared.inputs.check_unchanged()
        self.writer.flush()

    def _receive(self, result: Result | None) -> None:
        if result is None:
            if self.writer.flush_is_due():
                self._flush()
            return
        self._prepared.note_files(result, self.writer.catalog)
        self.writer.add(result)
        self._received += len(result.cells)
        status = overall_status(result.cells["outcome"])
        where = result.cells["method"].astype(np.int64) * self._to_do.shape[1] + result.cells["point"]
        np.subtract.at(self._to_do.reshape(-1), where, 1)
        self._succeeded.reshape(-1)[where[status == Status.OK]] = True
        if result.faults or self._pace.max_cells < math.inf:
            np.add.at(self._failures.reshape(-1), where[is_failure(status)], 1)
            self._prepared.show_faults(result, self._display)
            self._stop_hopeless_methods()

    def _stop_hopeless_methods(self) -> None:
        """Stop a method at each point where it has only ever failed, and everywhere if it has never worked."""
        hopeless = ~self._succeeded & (self._failures >= _FAILURES_TO_STOP)
        enough = np.clip(self._to_do.shape[1], _FAILURES_TO_STOP, _MAX_FAILURES_TO_STOP)
        hopeless[~self._succeeded.any(axis=1) & (self._failures.sum(axis=1) >= enough)] = True
        hopeless &= self._allowed & (self._to_do > 0)
        for method in np.flatnonzero(hopeless.any(axis=1)):
            name = list(self._prepared.bound.methods)[method]
            place = (
                self._prepared.place(int(hopeless[method].argmax())) if self._succeeded[method].any() else ""
            )
            self._display.fault(
                (name, place), f"{name} is stopped early{place}: it has failed every time.", "red"
            )
        self._allowed &= ~hopeless
        # While a method is in doubt, batches stay short enough for the verdict to come in time.
        in_doubt = (self._allowed & ~self._succeeded & (self._failures > 0)).any()
        self._pace.max_cells = self._allowed.size * _FAILURES_TO_STOP // 2 if in_doubt else math.inf

    def _write_records(self) -> None:
        prepared, out = self._prepared, self._prepared.out
        record = provenance(prepared.options, self._cluster.kind)
        for earlier in records.read_provenance(out)[-1:]:
            if changes := differences(earlier, record):
                self._display.note(
                    f"Since the last run {'; '.join(changes)}. Stored results are kept.", "yellow"
                )
        records.add_provenance(out, record)
        write_atomically(Path(out, records.BUNDLE), pickle.dumps((prepared.bundle, prepared.options.timeout)))
        write_atomically(out / "study.yaml", self.writer.info.config.encode())

"""Bring a results folder up to date with a study."""

import math
from collections.abc import Callable, Iterator, Sequence
from contextlib import ExitStack, contextmanager
from dataclasses import dataclass, replace
from pathlib import Path

import numpy as np

from rbench.engine import replay_cache
from rbench.engine.batches import Batch
from rbench.engine.clusters import Cluster
from rbench.engine.conditions import note_conditions
from rbench.engine.dispatch import Dispatcher, deferred_signals
from rbench.engine.display import Display
from rbench.engine.ledger import Ledger
from rbench.engine.planning import Plan, make_plan
from rbench.engine.preparation import Prepared
from rbench.engine.provenance import differences, provenance
from rbench.engine.sizing import BatchSizer
from rbench.errors import InputError
from rbench.files import write_atomically
from rbench.store import records
from rbench.store.arrays import Arrays
from rbench.store.cells import Result
from rbench.store.description import describe_study
from rbench.store.faults import replay_command
from rbench.store.layout import read_catalog
from rbench.store.lock import locked
from rbench.store.privacy import Scrubber
from rbench.store.progress import Progress
from rbench.store.repair import discard_damage
from rbench.store.reuse import take
from rbench.store.view import Choice, Status
from rbench.store.writer import Writer

TRYING = "Trying each method once; the first time, this also compiles."
_CALIBRATION_SECONDS = 0.2
_SHORT_RUN_SECONDS = 30.0


@dataclass(frozen=True)
class StoppingRule:
    checkpoints: Sequence[int]  # realization counts, ending with the cap
    # From the first n realizations in a folder: how many each (method, point) keeps, or 0 if it needs more.
    finished: Callable[[Path, int], np.ndarray]


@contextmanager
def begin(
    prepared: Prepared,
    cluster: Cluster,
    display: Display,
    rule: StoppingRule | None,
    tuning: list[Choice],
) -> Iterator[Execution]:
    """Lock the folder, check it, run the trial and commit the layout. A new folder is made only after the trial."""
    with ExitStack() as exits:
        claimed: dict[Path, list[str]] = {}
        leases: dict[Path, Callable[[], None]] = {}

        def claim(out: Path) -> list[str]:
            if out not in claimed:
                leases[out] = exits.enter_context(locked(out))
                damaged = discard_damage(out, catalog) if (catalog := read_catalog(out)) else []
                note = f"Damaged, and so computed again: {', '.join(damaged[:5])}."
                claimed[out] = [note] if damaged else []
            return claimed[out]

        with display.waiting(TRYING):
            plan = make_plan(prepared, claim, rule.checkpoints[0] if rule else None)
        value_bytes, estimate_bytes = plan.bytes_needed(plan.trial)
        plan.check_space(value_bytes + (estimate_bytes if prepared.options.estimates else 0))
        if plan.stored is None:
            claim(plan.out)
            if read_catalog(plan.out):
                raise InputError(
                    f"another run has written to {plan.out} since this one began. Run the command again."
                )
        display.introduce(prepared.bound, plan.notes, plan.reasons)
        to_do = f"{'At most ' if rule else ''}{plan.tally.to_do.sum():,} cells to compute"
        display.note(f"{to_do}, {plan.tally.counts[:, 1:].sum():,} stored, in {plan.out}")
        plan.catalog.tuning = tuning
        with deferred_signals() as raise_if_signalled:
            writer = _open(plan, cluster, display, leases[plan.out])
            for match in plan.matches:
                raise_if_signalled()
                take(writer, match, with_estimates=prepared.options.estimates is not False)
            execution = Execution(plan, cluster, display, writer)
        yield execution


def _open(plan: Plan, cluster: Cluster, display: Display, confirm_lock: Callable[[], None]) -> Writer:
    prepared, out, catalog = plan.prepared, plan.out, plan.catalog
    options, bound = prepared.options, prepared.bound
    info = describe_study(bound, options, catalog)
    info.notes[:0] = [note for note in plan.notes if note.startswith("Data: ")]
    catalog.bundle = replay_cache.save(prepared.bundle, options.timeout)
    for result in plan.trial:
        note_conditions(prepared, catalog, result)
    scrub = Scrubber([Path.cwd(), options.folder or Path.cwd(), out.parent])
    block = bound.block if bound.vectorized else 1
    writer = Writer(out, catalog, plan.stored, info.to_json(), scrub, confirm_lock, block)
    earlier, record = records.read_provenance(out), provenance(options, cluster.kind)
    if changes := earlier and differences(earlier[-1], record):
        display.note(
            f"Since the last run {'; '.join(changes)}. Stored results that pass the check are kept.", "yellow"
        )
    with writer.writing():
        records.write_provenance(out, [*earlier, scrub(record)])
        write_atomically(out / records.RESOLVED, scrub(info.config).encode())
    return writer


class Execution:
    def __init__(self, plan: Plan, cluster: Cluster, display: Display, writer: Writer) -> None:
        bound, retry = plan.prepared.bound, plan.prepared.options.retry
        if plan.matches:  # they have been copied, but for any damaged chunks
            plan = replace(plan, stored=plan.catalog, matches=[])
        self.plan, self._cluster, self._display, self._writer = plan, cluster, display, writer
        self._progress = lambda: Progress(plan.out, plan.catalog, retry=retry)
        block = bound.block if "problem" in bound.vectorized else 1
        self.ledger = Ledger(plan.tally, plan.allowed, np.unique(plan.progress.all.draws), block)
        self.sizer = BatchSizer(bound.block if bound.vectorized else 1)
        first_to_do = np.where(self.ledger.open, plan.tally.first, math.inf).min(axis=1)
        if (first_to_do < plan.estimate_extents).any():  # stored estimates will be sent to the workers
            sizes = writer.estimates.sizes().values()
            self.sizer.recalled_bytes = max((size / count for count, size in sizes), default=0)
        for result in plan.trial:
            self.receive(result)
        self.flush()

    def compute(self, rule: StoppingRule | None) -> None:
        catalog, ledger = self.plan.catalog, self.ledger
        dispatcher, start = None, 0
        active = np.ones(ledger.allowed.shape, bool)
        planned = np.full(active.shape, catalog.realizations)
        with ExitStack() as exits:
            for stop in rule.checkpoints if rule else [catalog.realizations]:
                if next(self._missing(start, stop), None):
                    try:
                        dispatcher = dispatcher or self._start_cluster(exits, start, stop)
                        dispatcher.compute(self._missing(start, stop), stop - start)
                    finally:
                        self.flush()
                if rule and stop < catalog.realizations:
                    counts = rule.finished(self.plan.out, stop)
                    if (finished := active & (counts > 0)).any():
                        planned[finished] = counts[finished]
                        active &= ~finished
                        ledger.allowed &= active
                    if catalog.planned != planned.tolist():
                        catalog.planned = planned.tolist()
                        self._writer.commit()
                    if not active.any():
                        break
                start = stop

    def cut(self, batch: Batch, seconds: float) -> list[Batch]:
        first, *rest = self.sizer.cut(batch, seconds, self._writer.arrays, self.ledger.most_realizations())
        return [replace(self.plan.equip(first), arrays=first.arrays and Arrays(self.plan.catalog, {})), *rest]

    def receive(self, result: Result) -> list[Batch]:
        prepared = self.plan.prepared
        if not self._writer.add(result):
            return [Batch(result.cells)]
        note_conditions(prepared, self.plan.catalog, result)
        self.sizer.observe(result)
        self.ledger.add(result)
        show_faults(prepared, result, self._display, self.plan.out)
        for method, point in self.ledger.stop_hopeless() if result.faults else ():
            name, place = list(prepared.bound.methods)[method], "" if point is None else prepared.place(point)
            self._display.fault(
                (name, place), f"{name} is stopped early{place}: it has failed every time.", "red"
            )
        return []

    def tick(self) -> None:
        if self._writer.flush_is_due():
            self.flush()

    def flush(self) -> None:
        with deferred_signals():
            self.plan.prepared.inputs.check_unchanged()
            self._writer.flush()

    def _missing(self, start: int, stop: int) -> Iterator[Batch]:
        if not self.ledger.open.any():
            return
        for cells, is_untouched in self._progress().missing(start, stop, self.ledger.open):
            yield Batch(cells, arrays=self._writer.arrays if is_untouched else None)

    def _start_cluster(self, exits: ExitStack, start: int, stop: int) -> Dispatcher:
        exits.enter_context(self._display.progress())
        # A first call costs many times as much as a later one, so cheap cells are timed before Dask is started.
        is_cheap = self.sizer.seconds(20) < _CALIBRATION_SECONDS and not self.ledger.failed
        seems_long = self.sizer.seconds(self.ledger.left()[0]) > _SHORT_RUN_SECONDS
        if self._cluster.kind == "local" and is_cheap and seems_long:
            some = self.cut(replace(next(self._missing(start, stop)), arrays=None), _CALIBRATION_SECONDS)[:1]
            with self._dispatcher(Cluster()) as dispatcher:
                dispatcher.compute(iter(some), stop - start)
            self.flush()
        return exits.enter_context(self._dispatcher(self._cluster))

    @contextmanager
    def _dispatcher(self, cluster: Cluster) -> Iterator[Dispatcher]:
        prepared, seconds = self.plan.prepared, self.sizer.seconds(self.ledger.left()[0])
        with cluster.serving(prepared.token, prepared.bundle, seconds=seconds) as submit:
            yield Dispatcher(cluster, submit, self._display, self, prepared.options.timeout)


def show_faults(prepared: Prepared, result: Result, display: Display, out: Path | None) -> None:
    """Show each kind of fault once, with the command that replays it from `out`."""
    for fault in result.faults:
        method, point, realization = result.first_cell(fault)
        name, place = list(prepared.bound.methods)[method], prepared.place(point)
        frames = [line.strip() for line in fault.traceback.splitlines() if line.startswith("  File")]
        if fault.status == Status.NOT_APPLICABLE:
            display.fault(name, f"{name} does not apply{place}: {fault.message}", None)
        elif fault.status == Status.OK:
            # The problem's warning may say what a data reader left out. The report has the others.
            if fault.message.startswith("problem: "):
                display.fault(tuple(frames), fault.message, "yellow")
        else:
            words = Status(fault.status).words
            lines = [f"{name} {words}{place} in realization {realization}: {fault.message}"]
            lines += frames[-1:] if fault.status == Status.FAILED else frames[:1]  # the innermost
            if out:
                lines.append(replay_command(out, name, prepared.bound.grid.labels_at(point), realization))
            display.fault((name, fault.status, *frames), "\n  ".join(lines), "red")

"""Run batches in child processes, so that a hang or a crash costs one cell and never a Dask worker.

A Dask worker only supervises. So when one is lost, no method is to blame, and its batch is simply run again.
"""

import math
import threading
import time
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass, replace

import numpy as np

from rbench.engine.process import Process
from rbench.engine.watch import DRAWING, ROW, STARTED
from rbench.errors import RunError
from rbench.store.cells import Fault, Result
from rbench.store.view import Status
from rbench.study.bundle import Bundle


@dataclass(frozen=True)
class Batch:
    cells: np.ndarray
    budget_seconds: float = math.inf
    timeout: float | None = None
    seeded_globals: frozenset[str] = frozenset()
    suspect: bool = False  # its process was killed once already

    def part(self, rows: slice, *, suspect: bool = False) -> list[Batch]:
        return [replace(self, cells=self.cells[rows], suspect=suspect)] if len(self.cells[rows]) else []


class _Runner:
    def __init__(self) -> None:
        self.process = Process("rbench.engine.runner_main:serve")
        self._marker = self.process.marker
        self._loaded = False

    def run(self, bundle: Bundle, batch: Batch) -> tuple[Result | None, list[Batch]]:
        """Return what was computed, and the cells that are still to do."""
        self._marker[STARTED], self._marker[ROW] = math.inf, -1
        try:
            if not self._loaded:
                self.process.send(bundle)
                if error := self.process.receive():
                    raise error
                self._loaded = True
            self.process.send((batch.cells, batch.budget_seconds, batch.seeded_globals))
            while not self.process.poll(min(0.5, (batch.timeout or math.inf) / 10)):
                row = self._marker[ROW]
                if batch.timeout and time.monotonic() - self._marker[STARTED] > batch.timeout:
                    return self._timed_out(batch, row)
            result = self.process.receive()
        except EOFError:
            return self._crashed(batch)
        return result, batch.part(slice(len(result.cells), None))

    def _timed_out(self, batch: Batch, row: float) -> tuple[Result | None, list[Batch]]:
        self.process.stack()
        self.process.kill()
        return self._blame(
            batch, int(row), Status.TIMED_OUT, f"no answer within the timeout of {batch.timeout:g} s"
        )

    def _crashed(self, batch: Batch) -> tuple[Result | None, list[Batch]]:
        (cause, from_outside), row = self.process.death(), int(self._marker[ROW])
        if from_outside and not batch.suspect:
            rows = self._rows(batch, row) if row >= 0 else slice(0, len(batch.cells))
            return None, batch.part(slice(rows.start)) + batch.part(rows, suspect=True) + batch.part(
                slice(rows.stop, None)
            )
        if row < 0:
            raise RunError(f"a worker process {cause} while it loaded the study.\n{self.process.stack()}")
        return self._blame(batch, row, Status.CRASHED, f"the process {cause}")

    def _rows(self, batch: Batch, row: int) -> slice:
        """The cell that was running, or all that wait for its data if those were being drawn."""
        same_draw = np.flatnonzero(batch.cells["draw"] == batch.cells["draw"][row])
        return slice(row, int(same_draw[-1]) + 1 if self._marker[DRAWING] else row + 1)

    def _blame(self, batch: Batch, row: int, status: Status, message: str) -> tuple[Result, list[Batch]]:
        rows = self._rows(batch, row)
        cells = batch.cells[rows].copy()
        cells["outcome"] = cells["wanted"] * status
        message = f"problem: {message}" if self._marker[DRAWING] else message
        text = self.process.stack()
        faults = [Fault(status, message, text, rows=[index]) for index in range(len(cells))]
        result = Result(cells, np.full(len(cells), np.nan), faults=faults)
        # The cells before it died with the process.
        return result, batch.part(slice(rows.start)) + batch.part(slice(rows.stop, None))


class _Pool:
    """This process's runners for one study: one for each thread that has work."""

    def __init__(self, bundle: Bundle) -> None:
        self.bundle, self.users, self.closed = bundle, 0, False
        self.idle: list[_Runner] = []
        self.busy: set[_Runner] = set()


_POOLS: dict[str, _Pool] = {}
_LOCK = threading.Lock()


def open_pool(token: str, bundle: Bundle) -> None:
    """Several Dask workers, and the driver's trial, can share a process and so a pool."""
    with _LOCK:
        _POOLS.setdefault(token, _Pool(bundle)).users += 1


def close_pool(token: str) -> None:
    with _LOCK:
        pool = _POOLS[token]
        pool.users -= 1
        if not pool.users:
            del _POOLS[token]
            pool.closed = True
            for runner in pool.idle:
                runner.process.close()
            for runner in pool.busy:
                runner.process.kill()


@contextmanager
def pool_for(token: str, bundle: Bundle) -> Iterator[None]:
    open_pool(token, bundle)
    try:
        yield
    finally:
        close_pool(token)


def run_batch(token: str, batch: Batch) -> tuple[Result | None, list[Batch]]:
    """The Dask task. Return what was computed, and the cells that are still to do."""
    with _LOCK:
        if token not in _POOLS:  # the worker is closing
            return None, [batch]
        pool = _POOLS[token]
        runner = pool.idle.pop() if pool.idle else _Runner()
        pool.busy.add(runner)
    reusable = False
    try:
        outcome = runner.run(pool.bundle, batch)
        reusable = runner.process.alive
    finally:
        with _LOCK:
            pool.busy.remove(runner)
            if reusable and not pool.closed:
                pool.idle.append(runner)
            else:
                runner.process.close()
    return (None, [batch]) if pool.closed else outcome

"""Run batches in child processes, so that a hang or a crash costs one cell and never a Dask worker.

A Dask worker only supervises. So when one is lost, no method is to blame, and its batch is simply run again.
"""

import importlib
import math
import threading
import time
from collections.abc import Iterable, Iterator
from contextlib import contextmanager, suppress
from dataclasses import replace

import numpy as np

from rbench.engine.batches import Batch, count_cells
from rbench.engine.early_start import take_process
from rbench.engine.sheet import Sheet
from rbench.engine.vectorized import too_large
from rbench.engine.watch import DRAW, EXTRA_SECONDS, IDLE, ROW, SCORE, SETUP_SECONDS, STAGE
from rbench.errors import InputError, RunError
from rbench.store.cells import Fault, Result
from rbench.store.view import Status
from rbench.study.bundle import Bundle

type Outcome = tuple[Result | None, list[Batch]]  # what was computed, and what is still to do


class _Runner:
    def __init__(self, bundle: Bundle) -> None:
        self.process = take_process()
        self.batches = 0
        with suppress(EOFError):  # `run` tells
            self.process.send(bundle)

    def run(self, batch: Batch) -> Outcome:
        try:
            if not self.batches and (error := self.process.receive()):
                raise error
            self.batches += 1
            self.process.send(batch)
            if self._times_out(batch):
                text = self.process.stack()
                self.process.kill()
                message = f"no answer within the timeout of {batch.timeout:g} s"
                return self._blame(batch, Fault(Status.TIMED_OUT, message, text))
            return self.process.receive()
        except EOFError:
            cause, from_outside = self.process.death()
        if self.process.marker[STAGE] != IDLE:
            if from_outside and batch.memory_limit < math.inf and self.process.marker[ROW] < 0:
                raise self._too_large()
            return self._blame(batch, Fault(Status.CRASHED, f"the process {cause}", self.process.stack()))
        if batch.alone or not (self.batches or from_outside):
            doing = "between calls of the study's functions" if self.batches else "while it loaded the study"
            raise RunError(f"a worker process {cause} {doing}.\n{self.process.stack()}")
        return None, [replace(batch, alone=True)]

    def _times_out(self, batch: Batch) -> bool:
        """Wait for the result, or until one call has taken too long. Set-up starts the clock again."""
        marker, seen, since = self.process.marker, None, 0.0
        pause = min(0.5 if batch.memory_limit == math.inf else 0.05, (batch.timeout or math.inf) / 10)
        while not self.process.poll(pause):
            state = marker.tolist()
            if state != seen or state[STAGE] == IDLE or state[SETUP_SECONDS] == math.inf:
                seen, since = state, time.monotonic()
            elif batch.timeout and time.monotonic() - since > batch.timeout + state[EXTRA_SECONDS]:
                return True
            if batch.memory_limit < math.inf and state[ROW] < 0 and self._memory() > batch.memory_limit:
                self.process.kill()
                raise self._too_large()
        return False

    def _memory(self) -> int:
        import psutil

        with suppress(psutil.Error):
            return int(psutil.Process(self.process.pid).memory_info().rss)
        return 0

    def _too_large(self) -> InputError:
        stage, _, _, _, size = map(int, self.process.marker[:ROW])
        return InputError(too_large(["the problem", "a method", "a metric"][min(stage, SCORE) - DRAW], size))

    def _blame(self, batch: Batch, fault: Fault) -> Outcome:
        """Narrow a fault down to one cell, and file it once nothing else can be its cause."""
        stage, start, stop, first, size, row = map(int, self.process.marker[: ROW + 1])
        cells = batch.cells
        block = range(max(first, cells.start) - first, min(first + size, cells.stop) - first)
        rows, output = block if row < 0 else [row], None if stage < SCORE else stage - SCORE
        series, offsets = np.ogrid[: cells.shape[0], cells.start - first : cells.stop - first]
        suspect = np.zeros((len(cells.wanted), *cells.shape), bool)
        is_inside = (start <= series) & (series < stop) & (rows[0] <= offsets) & (offsets <= rows[-1])
        suspect[slice(None) if output is None else output] = is_inside
        # The cells before it died with the process. On their own they cannot leak as much memory as they did.
        earlier = (offsets < rows[0]) | ((offsets <= rows[-1]) & (series < start))
        rest = batch.part(~suspect & earlier) + batch.part(~suspect & ~earlier)
        if row < 0 and stage != DRAW and not batch.careful:
            return None, batch.part(suspect, careful=True) + rest
        if fault.status == Status.CRASHED and not batch.alone:
            return None, batch.part(suspect, alone=True) + rest
        sheet = Sheet(cells.where(suspect.any(axis=0)))
        message = f"problem: {fault.message}" if stage == DRAW else fault.message
        place = sheet.place(range(sheet.cells.shape[0]), output)
        realizations = range(sheet.cells.start, sheet.cells.stop)
        sheet.mark(None, lambda: Fault(fault.status, message, fault.traceback), place, 0, realizations)
        sheet.result.seconds = None
        count_cells(sheet.result)
        return sheet.result, rest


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
    """Open the driver's pool, whose first runner begins to load the study at once."""
    open_pool(token, bundle)
    try:
        _POOLS[token].idle.append(_Runner(bundle))
        yield
    finally:
        close_pool(token)


def import_meanwhile(token: str, modules: Iterable[str]) -> None:
    """Import what the driver will need later, for as long as its runner is still loading the study."""
    for module in modules:
        if any(runner.batches or runner.process.poll() for runner in _POOLS[token].idle):
            return
        importlib.import_module(module)


def run_batch(token: str, batch: Batch) -> Outcome:
    """The Dask task."""
    with _LOCK:
        if token not in _POOLS:  # the worker is closing
            return None, [batch]
        pool = _POOLS[token]
        runner = pool.idle.pop() if pool.idle else None
    if runner and batch.alone:
        runner.process.close()
    runner = runner if runner and not batch.alone else _Runner(pool.bundle)
    reusable = False
    try:
        with _LOCK:
            pool.busy.add(runner)
            if pool.closed:
                return None, [batch]
        outcome = runner.run(batch)
        reusable = runner.process.alive
    finally:
        with _LOCK:
            pool.busy.remove(runner)
            if reusable and not pool.closed:
                pool.idle.append(runner)
            else:
                runner.process.close()
    return (None, [batch]) if pool.closed else outcome

"""Feed a cluster with batches of about a second each, and hand on the results as they come."""

import math
import queue
import signal
import threading
import time
from collections import deque
from collections.abc import Callable, Iterator
from concurrent.futures import Future
from contextlib import contextmanager
from dataclasses import replace
from typing import Any

import numpy as np

from rbench.engine.clusters import Cluster, Submit
from rbench.engine.display import Display
from rbench.engine.ledger import Ledger
from rbench.engine.runners import Batch
from rbench.store.cells import Result

_BATCH_SECONDS = 1.0
_MIN_BATCH_SECONDS = 0.05
_BATCHES_PER_SECOND = 40  # well within what one driver can take; more cores get longer batches
_MAX_RESULT_BYTES = 2**24
_SECONDS_WORTH_A_CORE = 2.0
_STALL_SECONDS = 60.0
_STALLED = (
    "No cell has finished for a long while. If a method hangs, press Ctrl-C and run again with timeout=SECONDS, "
    "which names the cell and goes on."
)


class Pace:
    """What a cell costs, from the latest results."""

    def __init__(self) -> None:
        self._cells = self._seconds = self._bytes = 0.0
        self.seeded_globals: frozenset[str] = frozenset()

    def observe(self, result: Result) -> None:
        self.seeded_globals |= result.seeded_globals
        if result.busy_seconds:
            self._cells = 0.8 * self._cells + len(result.cells)
            self._seconds = 0.8 * self._seconds + result.busy_seconds
            self._bytes = 0.8 * self._bytes + result.nbytes

    def seconds(self, cells: int) -> float:
        return cells * (self._seconds / self._cells if self._cells else _BATCH_SECONDS)

    def batch(self, cells_left: int, cores: int) -> tuple[int, float]:
        """Return a batch's size and duration. Towards the end they shrink, so that all cores finish together."""
        seconds = max(_BATCH_SECONDS, cores / _BATCHES_PER_SECOND)
        seconds = max(min(seconds, self.seconds(cells_left) / (4 * cores)), _MIN_BATCH_SECONDS)
        fitting = _MAX_RESULT_BYTES * self._cells / self._bytes if self._bytes else math.inf
        return max(int(min(seconds / self.seconds(1), fitting)), 1), seconds


class Dispatcher:
    def __init__(
        self,
        cluster: Cluster,
        submit: Submit,
        pace: Pace,
        display: Display,
        ledger: Ledger,
        timeout: float | None,
    ) -> None:
        self._cluster, self._submit, self._pace, self._display = cluster, submit, pace, display
        self._ledger, self._timeout = ledger, timeout
        self._recent: deque[tuple[float, int]] = deque(maxlen=60)

    def compute(
        self, tables: Iterator[np.ndarray], receive: Callable[[Result], None], tick: Callable[[], None]
    ) -> None:
        """Compute all that the ledger allows of `tables`. `tick` is called a few times a second."""
        waiting: deque[Batch] = deque()
        finished: queue.SimpleQueue[Future[Any]] = queue.SimpleQueue()
        ledger, running, heard = self._ledger, 0, time.monotonic()
        with deferred_signals() as raise_if_signalled:
            while True:
                left, draws = ledger.left()
                usable = min(draws, math.ceil(self._pace.seconds(left) / _SECONDS_WORTH_A_CORE))
                cores, workers = self._cluster.poll(max(usable, 1))
                self._display.update(
                    ledger.done, left, ledger.failed, self._seconds_left(left, cores), workers
                )
                size, seconds = self._pace.batch(left, max(cores, 1))
                size = min(size, ledger.batch_limit() or size)
                # Each core has its next batch at hand while the last one's results travel.
                while running < 2 * cores and (batch := self._take(waiting, tables, size, seconds)):
                    self._submit(batch).add_done_callback(finished.put)
                    running += 1
                if not running and not self._refill(waiting, tables):
                    return
                arrivals = _arrivals(finished)
                heard = time.monotonic() if arrivals or not cores else heard
                patience = _STALL_SECONDS + self._pace.seconds(cells=20)
                if not self._timeout and time.monotonic() - heard > patience:
                    self._display.fault("stall", _STALLED, "yellow")
                for future in arrivals:
                    running -= 1
                    result, leftovers = future.result()
                    waiting.extendleft(reversed(leftovers))
                    if result is not None:
                        receive(result)
                tick()
                raise_if_signalled()

    def _refill(self, waiting: deque[Batch], tables: Iterator[np.ndarray]) -> bool:
        if not waiting and self._ledger.allowed.any() and (table := next(tables, None)) is not None:
            waiting.append(Batch(table))
        return bool(waiting)

    def _take(
        self, waiting: deque[Batch], tables: Iterator[np.ndarray], size: int, seconds: float
    ) -> Batch | None:
        while self._refill(waiting, tables):
            head = waiting.popleft()
            draws = head.cells["draw"]
            while size < len(draws) and draws[size] == draws[size - 1]:  # keep a draw's cells together
                size += 1
            waiting.extendleft(head.part(slice(size, None), suspect=head.suspect))
            cells = head.cells[:size]
            if len(cells := cells[self._ledger.allowed[cells["method"], cells["point"]]]):
                limits = {"budget_seconds": 2 * max(seconds, _BATCH_SECONDS), "timeout": self._timeout}
                return replace(head, cells=cells, seeded_globals=self._pace.seeded_globals, **limits)  # type: ignore[arg-type]
        return None

    def _seconds_left(self, cells_left: int, cores: int) -> float | None:
        now = time.monotonic()
        if cores and (not self._recent or now - self._recent[-1][0] > 1):
            self._recent.append((now, self._ledger.done))
        if not cores or not self._ledger.done:
            return None
        since, done = self._recent[0]
        if now - since < 10 or done == self._ledger.done:
            return self._pace.seconds(cells_left) / cores
        return cells_left * (now - since) / (self._ledger.done - done)


def _arrivals(finished: queue.SimpleQueue[Future[Any]]) -> list[Future[Any]]:
    try:
        first = finished.get(timeout=0.2)
    except queue.Empty:
        return []
    return [first, *(finished.get() for _ in range(finished.qsize()))]


@contextmanager
def deferred_signals() -> Iterator[Callable[[], None]]:
    """Hold Ctrl-C and SIGTERM until the yielded function is called, so that neither cuts a write short."""
    received: list[int] = []

    def hold(number: int, frame: Any) -> None:
        received.append(number)
        if len(received) > 2:  # the user insists
            raise KeyboardInterrupt

    def raise_if_signalled() -> None:
        if received:
            raise KeyboardInterrupt

    numbers = (signal.SIGINT, signal.SIGTERM) if threading.current_thread() is threading.main_thread() else ()
    handlers = {number: signal.signal(number, hold) for number in numbers}
    try:
        yield raise_if_signalled
    finally:
        for number, handler in handlers.items():
            signal.signal(number, handler)
    raise_if_signalled()

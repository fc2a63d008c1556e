"""Feed a cluster with batches, and hand on the results as they come."""

import itertools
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
from typing import Any, Protocol

from rbench import system
from rbench.engine.batches import Batch
from rbench.engine.clusters import Cluster, Submit
from rbench.engine.display import Display
from rbench.engine.ledger import Ledger
from rbench.engine.sizing import BATCH_SECONDS, BatchSizer
from rbench.store.cells import Result

_SECONDS_WORTH_A_CORE = 2.0
_STALL_SECONDS = 60.0
_STALLED = (
    "No cell has finished for a long while. If a method hangs, press Ctrl-C and run again with timeout=SECONDS, "
    "which names the cell and goes on."
)


class Work(Protocol):
    ledger: Ledger
    sizer: BatchSizer

    def cut(self, batch: Batch, seconds: float) -> list[Batch]:
        """The first part of `batch` that takes about `seconds`, ready for a worker, and then the rest."""

    def receive(self, result: Result) -> list[Batch]:
        """Take a result, and return what must be computed again."""

    def tick(self) -> None:
        """Called a few times a second."""


class Dispatcher:
    def __init__(
        self, cluster: Cluster, submit: Submit, display: Display, work: Work, timeout: float | None
    ) -> None:
        self._cluster, self._submit, self._display, self._work = cluster, submit, display, work
        self._ledger, self._sizer, self._timeout = work.ledger, work.sizer, timeout
        self._recent: deque[tuple[float, int]] = deque(maxlen=60)

    def compute(self, supply: Iterator[Batch], realizations: int) -> None:
        """Compute all that the ledger allows of `supply`, which spans so many `realizations`."""
        waiting: deque[Batch] = deque()
        finished: queue.SimpleQueue[Future[Any]] = queue.SimpleQueue()
        ledger, running, heard = self._ledger, 0, time.monotonic()
        goal = ledger.done + ledger.left(realizations)[0]
        with deferred_signals() as raise_if_signalled:
            while True:
                left, draws = ledger.left()
                usable = min(draws, math.ceil(self._sizer.seconds(left) / _SECONDS_WORTH_A_CORE))
                cores, workers = self._cluster.poll(max(usable, 1))
                seconds_left = self._seconds_left(left, cores)
                self._display.update(ledger.done, left, ledger.failed, seconds_left, workers)
                seconds = self._sizer.batch_seconds(min(left, goal - ledger.done), max(cores, 1))
                # Each core has its next batch at hand while the last one's results travel.
                while running < 2 * cores and (batch := self._take(waiting, supply, seconds)):
                    self._submit(batch).add_done_callback(finished.put)
                    running += 1
                if not running and not self._refill(waiting, supply):
                    return
                arrivals = _arrivals(finished)
                heard = time.monotonic() if arrivals or not cores else heard
                patience = _STALL_SECONDS + self._sizer.seconds(cells=20)
                if not self._timeout and time.monotonic() - heard > patience:
                    self._display.fault("stall", _STALLED, "yellow")
                for future in arrivals:
                    running -= 1
                    result, rest = future.result()
                    again = [] if result is None else self._work.receive(result)
                    waiting.extendleft(reversed(again + rest))
                self._work.tick()
                raise_if_signalled()

    def _refill(self, waiting: deque[Batch], supply: Iterator[Batch]) -> bool:
        """Put a batch of allowed cells at the front of `waiting`. Return False if none is left."""
        while self._ledger.allowed.any():
            waiting.extend(itertools.islice(supply, 0 if waiting else 1))
            if not waiting:
                break
            cells = waiting[0].cells
            if not (allowed := self._ledger.allowed[cells.methods, cells.points]).all():
                waiting[0] = replace(waiting[0], cells=cells.series(allowed))
            if len(waiting[0].cells):
                return True
            waiting.popleft()
        return False

    def _take(self, waiting: deque[Batch], supply: Iterator[Batch], seconds: float) -> Batch | None:
        while self._refill(waiting, supply):
            first, *rest = self._work.cut(waiting.popleft(), seconds)
            waiting.extendleft(reversed(rest))
            if len(first.cells):
                return replace(first, budget_seconds=3 * max(seconds, BATCH_SECONDS))
        return None

    def _seconds_left(self, cells_left: int, cores: int) -> float | None:
        now = time.monotonic()
        if cores and (not self._recent or now - self._recent[-1][0] > 1):
            self._recent.append((now, self._ledger.done))
        if not cores or not self._ledger.done:
            return None
        since, done = self._recent[0]
        if done == self._ledger.done and self._sizer.seconds(1) < 0.01:
            return None  # the trial overrates what cheap cells cost
        if now - since < 10 or done == self._ledger.done:
            return self._sizer.seconds(cells_left) / cores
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

    is_main = threading.current_thread() is threading.main_thread()
    stopping = (signal.SIGINT, *system.STOP_SIGNALS) if is_main else ()
    numbers = [number for number in stopping if signal.getsignal(number) is not signal.SIG_IGN]
    handlers = {number: signal.signal(number, hold) for number in numbers}
    try:
        yield raise_if_signalled
    finally:
        for number, handler in handlers.items():
            signal.signal(number, handler)
    raise_if_signalled()

"""What every kind of cluster offers, and the simplest kind."""

import math
import threading
import time
from collections.abc import Callable, Iterator
from concurrent.futures import Future, ThreadPoolExecutor
from contextlib import ExitStack, closing, contextmanager
from typing import Any, Protocol, Self

from rbench.engine.runners import Batch, run_batch
from rbench.study.bundle import Bundle

type Submit = Callable[[Batch], Future[Any]]

_START_SECONDS = 0.5  # about what it costs to start one more process that computes


class Link(Protocol):
    """One study's way to the processes that compute."""

    def submit(self, batch: Batch) -> Future[Any]:
        """Start a batch. The future gives what `run_batch` returns. Read each one: only a few can wait unread."""

    def cores(self) -> int:
        """How many batches can run at once now."""

    def close(self) -> None: ...


class ThreadLink:
    """Each thread of the driver supervises one process. A short run starts no more than it can use."""

    def __init__(self, token: str, most: int, seconds: float) -> None:
        self._token, self._most, self._began = token, most, time.monotonic()
        self._cores = max(int(min(seconds / _START_SECONDS, most)), 1)
        self._turns = threading.Semaphore(self._cores)
        self._executor = ThreadPoolExecutor(most)

    def submit(self, batch: Batch) -> Future[Any]:
        return self._executor.submit(self._run, batch)

    def cores(self) -> int:
        if self._cores < self._most and time.monotonic() - self._began > 2 * _START_SECONDS:
            self._turns.release(self._most - self._cores)  # the work is longer than its forecast
            self._cores = self._most
        return self._cores

    def close(self) -> None:
        self._executor.shutdown(wait=False, cancel_futures=True)

    def _run(self, batch: Batch) -> Any:
        with self._turns:
            return run_batch(self._token, batch)


class Cluster:
    """Runs one batch after another. Other kinds start on first use, and stop with the `with` block."""

    kind = "serial"

    def __init__(self) -> None:
        self._exits = ExitStack()

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self.close()

    def close(self) -> None:
        self._exits.close()

    @contextmanager
    def serving(self, token: str, bundle: Bundle, *, seconds: float = math.inf) -> Iterator[Submit]:
        """Yield the function that starts a batch of this study.

        The study's pool must be open in this process. `seconds` is the forecast of the work on one core.
        """
        with closing(self._open_link(token, bundle, seconds)) as self._link:
            yield self._link.submit

    def poll(self, usable_cores: int) -> tuple[int, str]:
        """Return how many batches can run at once now, and a few words on the workers."""
        cores = self._link.cores()
        return cores, f"{cores} core{'s' * (cores > 1)}" if cores else "waiting for workers"

    def _open_link(self, token: str, bundle: Bundle, seconds: float) -> Link:
        return ThreadLink(token, 1, seconds)

"""One study's connection to a Dask scheduler. Importing this imports `distributed`."""

import asyncio
import time
from collections.abc import Callable
from concurrent.futures import Future
from contextlib import suppress
from typing import Any

from distributed import KilledWorker, WorkerPlugin

from rbench.engine.runners import Batch, close_pool, open_pool, run_batch
from rbench.errors import InputError, RunError
from rbench.study.bundle import Bundle

# Further results wait on their workers, so that a slow disk does not fill the driver's memory.
_MAX_UNREAD_RESULTS = 16


class _StudyPlugin(WorkerPlugin):
    """The scheduler hands a plugin to every worker, also to those that join later."""

    def __init__(self, token: str, bundle: Bundle) -> None:
        self._token, self._bundle = token, bundle

    def setup(self, worker: Any) -> None:
        open_pool(self._token, self._bundle)

    def teardown(self, worker: Any) -> None:
        close_pool(self._token)


class _Outcome(Future[Any]):
    """A future that says when it is first read."""

    on_read: Callable[[], None] | None = None

    def result(self, timeout: float | None = None) -> Any:
        try:
            return super().result(timeout)
        finally:
            if self.done() and (on_read := self.on_read):
                self.on_read = None
                on_read()


class DaskLink:
    def __init__(self, client: Any, token: str, bundle: Bundle) -> None:
        self._client, self._token = client, token
        self._running: set[Any] = set()
        self._room = asyncio.Semaphore(_MAX_UNREAD_RESULTS)
        self.batches = 0  # finished so far
        self._cores, self._counted = 0, -1.0
        client.register_plugin(_StudyPlugin(token, bundle), name=token)

    def close(self) -> None:
        with suppress(OSError, RuntimeError, ValueError):  # the scheduler may be gone
            self._client.cancel(running := list(self._running))
            for _ in running:
                self._client.loop.add_callback(self._room.release)
            self._client.unregister_worker_plugin(self._token)

    def cores(self) -> int:
        if time.monotonic() - self._counted > (1 if self._cores else 0.2):
            try:
                self._cores, self._counted = sum(self._client.nthreads().values()), time.monotonic()
            except (OSError, RuntimeError, AttributeError) as error:
                raise RunError(f"the Dask scheduler is gone: {error}") from error
        return self._cores

    def submit(self, batch: Batch) -> Future[Any]:
        outcome = _Outcome()
        task = self._client.submit(run_batch, self._token, batch, pure=False)
        self._running.add(task)
        self._client.loop.add_callback(self._fetch, task, batch, outcome)
        return outcome

    async def _fetch(self, task: Any, batch: Batch, outcome: _Outcome) -> None:
        """Take the result and release it as soon as there is room: what stays on a worker is lost with it."""
        try:
            await task.exception()  # waits for the task, and fetches nothing
            await self._room.acquire()
            outcome.on_read = lambda: self._client.loop.add_callback(self._room.release)
            outcome.set_result(await task)
            self.batches += 1
        except KilledWorker:
            outcome.set_result((None, [batch]))
        except (InputError, RunError) as error:
            outcome.set_exception(RunError(str(error)))
        except BaseException as error:
            outcome.set_exception(
                RunError(f"a batch was lost on the cluster: {type(error).__name__}: {error}")
            )
        finally:
            self._running.discard(task)
            task.release()

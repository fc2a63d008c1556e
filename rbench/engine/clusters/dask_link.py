"""One study's connection to a Dask scheduler. Importing this imports `distributed`."""

import time
from concurrent.futures import Future
from contextlib import suppress
from typing import Any

from distributed import KilledWorker, WorkerPlugin

from rbench.engine.runners import Batch, close_pool, open_pool, run_batch
from rbench.errors import InputError, RunError
from rbench.study.bundle import Bundle


class _StudyPlugin(WorkerPlugin):
    """The scheduler hands a plugin to every worker, also to those that join later."""

    def __init__(self, token: str, bundle: Bundle) -> None:
        self._token, self._bundle = token, bundle

    def setup(self, worker: Any) -> None:
        open_pool(self._token, self._bundle)

    def teardown(self, worker: Any) -> None:
        close_pool(self._token)


class DaskLink:
    def __init__(self, client: Any, token: str, bundle: Bundle) -> None:
        self._client, self._token = client, token
        self._running: set[Any] = set()
        self.batches = 0  # finished so far
        self._cores, self._counted = 0, -1.0
        client.register_plugin(_StudyPlugin(token, bundle), name=token)

    def close(self) -> None:
        with suppress(OSError, RuntimeError, ValueError):  # the scheduler may be gone
            self._client.cancel(list(self._running))
            self._client.unregister_worker_plugin(self._token)

    def cores(self) -> int:
        if time.monotonic() - self._counted > (1 if self._cores else 0.2):
            try:
                self._cores, self._counted = sum(self._client.nthreads().values()), time.monotonic()
            except (OSError, RuntimeError, AttributeError) as error:
                raise RunError(f"the Dask scheduler is gone: {error}") from error
        return self._cores

    def submit(self, batch: Batch) -> Future[Any]:
        outcome: Future[Any] = Future()
        task = self._client.submit(run_batch, self._token, batch, pure=False)
        self._running.add(task)
        self._client.loop.add_callback(self._fetch, task, batch, outcome)
        return outcome

    async def _fetch(self, task: Any, batch: Batch, outcome: Future[Any]) -> None:
        """Take the result and release it at once: what stays on a worker is lost with it."""
        try:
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

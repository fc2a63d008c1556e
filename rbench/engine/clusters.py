"""Where batches run: in turn, or on the workers of a Dask scheduler."""

import logging
import os
from collections.abc import Callable, Iterator
from concurrent.futures import Future, ThreadPoolExecutor
from contextlib import ExitStack, contextmanager
from typing import Any

import rbench
from rbench.engine.runners import Batch, run_batch
from rbench.errors import InputError, RunError
from rbench.study.bundle import Bundle

Submit = Callable[[Batch], Future[Any]]

_DASK_SETTINGS = {
    "distributed.scheduler.allowed-failures": 10**6,  # a lost worker is never the task's fault
    "distributed.worker.profile.enabled": False,
    "distributed.worker.http.routes": [],
    "distributed.admin.system-monitor.gil.enabled": False,
    "distributed.admin.system-monitor.interval": "5s",
    "distributed.admin.tick.interval": "500ms",
}


class Cluster:
    """Runs one batch after another. Other kinds start on first use, and stop with the `with` block."""

    kind = "serial"

    def __init__(self, settings: dict[str, Any]) -> None:
        self.settings = settings
        self._exits = ExitStack()

    def __enter__(self) -> Cluster:
        return self

    def __exit__(self, *_: object) -> None:
        self.close()

    def close(self) -> None:
        self._exits.close()

    @contextmanager
    def serving(self, token: str, bundle: Bundle) -> Iterator[Submit]:
        """Yield the function that starts a batch of this study."""
        executor = ThreadPoolExecutor(1)
        try:
            yield lambda batch: executor.submit(run_batch, token, batch)
        finally:
            executor.shutdown(wait=False, cancel_futures=True)

    def poll(self, usable_cores: int) -> tuple[int, str]:
        """Return how many batches can run at once now, and a few words on the workers."""
        return 1, "serial"


class DaskCluster(Cluster):
    """A scheduler that someone else runs."""

    kind = "remote"

    def __init__(self, settings: dict[str, Any], client: Any = None) -> None:
        super().__init__(settings)
        self.client = client

    @contextmanager
    def serving(self, token: str, bundle: Bundle) -> Iterator[Submit]:
        from rbench.engine.dask_link import Link

        if self.client is None:
            self.client = self._connect()
            self._exits.callback(setattr, self, "client", None)
        self._check_workers()
        with Link(self.client, token, bundle) as self._link:
            yield self._link.submit

    def poll(self, usable_cores: int) -> tuple[int, str]:
        cores = self._link.cores()
        return cores, f"{cores} core{'s' * (cores > 1)}" if cores else "waiting for workers"

    def _connect(self) -> Any:
        from distributed import Client

        address, file = self.settings["address"], self.settings["scheduler_file"]
        try:
            return self._exits.enter_context(
                Client(address, scheduler_file=file, set_as_default=False, timeout=10)
            )
        except (OSError, RuntimeError, TypeError, ValueError) as error:
            raise RunError(f"cannot reach the Dask scheduler at {address or file}: {error}") from error

    def _check_workers(self) -> None:
        def version() -> str:  # local, so that it travels by value to a worker without rbench
            try:
                return f"rbench {__import__('rbench').__version__}"
            except ImportError:
                return "no rbench"

        for worker, found in self.client.run(version).items():
            if found != f"rbench {rbench.__version__}":
                raise RunError(
                    f"the worker {worker} has {found}, but this is rbench {rbench.__version__}. "
                    "Install the same version there."
                )

    def _start_scheduler(self, host: str, workers: int, security: Any) -> Any:
        """Start a LocalCluster that only holders of this run's key can use, and return its client.

        Its workers are threads of this process, as all they do is wait for the processes that compute.
        """
        import dask
        from distributed import Client, LocalCluster

        dashboard = self.settings["dashboard"]
        # TLS does not cover the HTTP port.
        routes: dict[str, Any] = {} if dashboard else {"distributed.scheduler.http.routes": []}
        self._exits.enter_context(dask.config.set(_DASK_SETTINGS | routes))
        cluster = LocalCluster(
            n_workers=workers,
            threads_per_worker=1,
            processes=False,
            memory_limit=0,
            protocol="tls://",
            security=security,
            host=host,
            dashboard_address=str(dashboard or "127.0.0.1:0"),
            scheduler_kwargs={"dashboard": bool(dashboard)},
            silence_logs=logging.CRITICAL,
        )
        self._exits.enter_context(cluster)
        return self._exits.enter_context(Client(cluster, set_as_default=False))


class Local(DaskCluster):
    kind = "local"

    def _connect(self) -> Any:
        from dask.system import CPU_COUNT
        from distributed import Security

        return self._start_scheduler("127.0.0.1", self.settings["workers"] or CPU_COUNT, Security.temporary())

    def _check_workers(self) -> None:
        """They are this process."""


def make_cluster(settings: dict[str, Any], client: Any = None) -> Cluster:
    if client is not None:
        return DaskCluster({"kind": "remote"}, client)
    if settings["kind"] == "slurm":
        from rbench.engine.slurm import Slurm

        return Slurm(settings)
    if settings["kind"] == "remote":
        if not (settings["address"] or os.path.isfile(settings["scheduler_file"] or "")):  # noqa: PTH113
            raise InputError(
                "cluster=remote needs cluster.address=..., or a cluster.scheduler_file that exists."
            )
        return DaskCluster(settings)
    return Local(settings) if settings["kind"] == "local" else Cluster(settings)

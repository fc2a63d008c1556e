"""Clusters on a Dask scheduler: this machine's own, or one that is running already."""

import logging
from pathlib import Path
from typing import Any

import rbench
from rbench import system
from rbench.engine.clusters.base import Cluster, Link, ThreadLink
from rbench.errors import InputError, RunError
from rbench.study.bundle import Bundle
from rbench.study.cluster_settings import LocalSettings, RemoteSettings

_SECONDS_WORTH_DASK = 30.0
_DASK_SETTINGS = {
    "distributed.scheduler.allowed-failures": 10**6,  # a lost worker is never the task's fault
    "distributed.worker.profile.enabled": False,
    "distributed.worker.http.routes": [],
    "distributed.admin.system-monitor.gil.enabled": False,
    "distributed.admin.system-monitor.interval": "5s",
    "distributed.admin.tick.interval": "500ms",
}


class DaskCluster(Cluster):
    """Subclasses say how the scheduler is reached."""

    client: Any = None

    def _open_link(self, token: str, bundle: Bundle, seconds: float) -> Link:
        from rbench.engine.clusters.dask_link import DaskLink

        if self.client is None:
            self.client = self._connect()
            self._exits.callback(setattr, self, "client", None)
        self._check_workers()
        return DaskLink(self.client, token, bundle)

    def _connect(self) -> Any:
        raise NotImplementedError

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

    def _start_scheduler(self, host: str, workers: int, security: Any, dashboard: str | None) -> Any:
        """Start a LocalCluster that only holders of this run's key can use, and return its client.

        Its workers are threads of this process, as all they do is wait for the processes that compute.
        """
        import dask
        from distributed import Client, LocalCluster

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
    """This machine's CPUs. A short run is over before Dask would have paid for its start."""

    kind = "local"

    def __init__(self, settings: LocalSettings) -> None:
        super().__init__()
        self._dashboard, self._workers = settings.dashboard, settings.workers or system.cpu_count()

    def _open_link(self, token: str, bundle: Bundle, seconds: float) -> Link:
        if seconds / self._workers < _SECONDS_WORTH_DASK and not self._dashboard:
            return ThreadLink(token, self._workers, seconds)
        return super()._open_link(token, bundle, seconds)

    def _connect(self) -> Any:
        from distributed import Security

        return self._start_scheduler("127.0.0.1", self._workers, Security.temporary(), self._dashboard)

    def _check_workers(self) -> None:
        """They are this process."""


class Remote(DaskCluster):
    """A scheduler that someone else runs."""

    kind = "remote"

    def __init__(self, settings: RemoteSettings, client: Any = None) -> None:
        super().__init__()
        self._settings, self.client = settings, client
        if client is None and not (settings.address or Path(settings.scheduler_file or "").is_file()):
            raise InputError(
                "cluster=remote needs cluster.address=..., or a cluster.scheduler_file that exists."
            )

    def _connect(self) -> Any:
        from distributed import Client

        address, file = self._settings.address, self._settings.scheduler_file
        try:
            return self._exits.enter_context(
                Client(address, scheduler_file=file, set_as_default=False, timeout=10)
            )
        except (OSError, RuntimeError, TypeError, ValueError) as error:
            raise RunError(f"cannot reach the Dask scheduler at {address or file}: {error}") from error

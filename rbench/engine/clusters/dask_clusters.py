"""Clusters on a Dask scheduler: this machine's own, or one that is running already."""

import logging
import sys
from abc import ABC, abstractmethod
from pathlib import Path
from typing import Any

import rbench
from rbench import system
from rbench.engine.clusters.base import Cluster, Link, ThreadLink
from rbench.errors import InputError, RunError
from rbench.study.bundle import Bundle
from rbench.study.cluster_settings import LocalSettings, RemoteSettings

_SECONDS_WORTH_DASK = 30.0
DASK_SETTINGS = {
    "distributed.scheduler.allowed-failures": 10**6,  # a lost worker is never the task's fault
    "distributed.worker.profile.enabled": False,
    "distributed.worker.http.routes": [],
    "distributed.admin.system-monitor.gil.enabled": False,
    "distributed.admin.system-monitor.interval": "5s",
    "distributed.admin.tick.interval": "500ms",
}


def versions() -> str:
    """What the driver and its workers must share. Code travels by value, which ties it to its Python."""
    return f"rbench {rbench.__version__} on Python {sys.version_info.major}.{sys.version_info.minor}"


class DaskCluster(Cluster, ABC):
    """Subclasses say how the scheduler is reached."""

    client: Any = None

    def _open_link(self, token: str, bundle: Bundle, seconds: float) -> Link:
        from rbench.engine.clusters.dask_link import DaskLink

        return DaskLink(self._connected(), token, bundle)

    def _connected(self) -> Any:
        if self.client is None:
            self.client = self._connect()
            self._exits.callback(setattr, self, "client", None)
        return self.client

    @abstractmethod
    def _connect(self) -> Any:
        """Return a client of the scheduler."""

    def _start_scheduler(
        self, host: str, port: int, threads: int, security: Any, dashboard: str | None
    ) -> Any:
        """Start a scheduler that only holders of this run's key can use, and return its client.

        With `threads`, it has a worker in this process, as all that does is wait for the processes that compute.
        """
        import dask
        from distributed import Client, LocalCluster

        routes: dict[str, Any] = {} if dashboard else {"distributed.scheduler.http.routes": []}
        self._exits.enter_context(dask.config.set(DASK_SETTINGS | routes))
        cluster: Any = LocalCluster(
            n_workers=1 if threads else 0,
            threads_per_worker=threads or 1,
            processes=False,
            memory_limit=0,
            protocol="tls://",
            security=security,
            host=host,
            scheduler_port=port,
            dashboard_address=dashboard or "127.0.0.1:0",
            scheduler_kwargs={"dashboard": bool(dashboard)},
            silence_logs=logging.CRITICAL,
        )
        self._exits.enter_context(cluster)
        for server in [*cluster.workers.values(), *([] if dashboard else [cluster.scheduler])]:
            cluster.loop.add_callback(server.http_server.stop)  # TLS does not cover this port
        # By way of the scheduler, each result would be decrypted twice and encrypted once in this process.
        return self._exits.enter_context(Client(cluster, set_as_default=False, direct_to_workers=True))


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
        from rbench.engine.clusters.tls import Security

        return self._start_scheduler("127.0.0.1", 0, self._workers, Security.temporary(), self._dashboard)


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

    def _open_link(self, token: str, bundle: Bundle, seconds: float) -> Link:
        def worker_versions() -> str:  # local, so that it travels by value to a worker without rbench
            try:
                from rbench.engine.clusters.dask_clusters import versions
            except ImportError:
                return "no rbench, or an old one"
            return versions()

        for worker, found in self._connected().run(worker_versions).items():
            if found != versions():
                raise RunError(
                    f"the worker {worker} has {found}, but this is {versions()}. Install the same there."
                )
        return super()._open_link(token, bundle, seconds)

"""Workers that rbench starts on other machines: their key, their way back, and when to give up on them."""

import shutil
import socket
import tempfile
import threading
import time
from abc import abstractmethod
from concurrent.futures import Future, ThreadPoolExecutor
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from rbench import system
from rbench.engine.clusters import network
from rbench.engine.clusters.dask_clusters import DaskCluster
from rbench.errors import RunError
from rbench.study.cluster_settings import SiteSettings

_MAX_FALSE_STARTS = 2
_PAUSE_SECONDS = 60


@dataclass
class _Failures:
    """Of workers, since a batch last finished."""

    batches: int = 0
    unconnected: int = 0
    connected: int = 0
    latest: str = ""


class Nodes(DaskCluster):
    """Subclasses start, watch and stop the workers. That takes a thread, as SLURM can be slow to answer."""

    _link: Any
    _thread: ThreadPoolExecutor
    _round: Future[None]
    _next_round: float
    _most_running: int
    _waiting_words: str  # on the workers that have not started

    def __init__(self, settings: SiteSettings) -> None:
        super().__init__()
        self._site = settings

    def poll(self, usable_cores: int) -> tuple[int, str]:
        cores, words = super().poll(usable_cores)
        if self._round.done():
            self._round.result()
            if (now := time.monotonic()) >= self._next_round:
                # Ask often while the first workers start, and spare the controller later.
                self._next_round = now + min(1 + (now - self._began) / 30, 15)
                self._round = self._thread.submit(self._supervise, usable_cores)
        if not cores:
            return 0, f"waiting: {self._waiting_words or 'workers are starting'}"
        return cores, f"{words}; {self._waiting_words}" if self._waiting_words else words

    @abstractmethod
    def _node_addresses(self) -> list[str]:
        """Where the nodes are, to find the driver's route to them."""

    @abstractmethod
    def _look(self) -> int:
        """Call `_ended` for each worker that has, and return how many are running."""

    @abstractmethod
    def _top_up(self, usable_cores: int) -> None:
        """Start workers while `_may_start`."""

    @abstractmethod
    def _stop_workers(self) -> None:
        """End every worker that was started."""

    def _connect(self) -> Any:
        from distributed import SchedulerPlugin

        from rbench.engine.clusters.tls import Security

        joined: set[str] = set()

        class Arrivals(SchedulerPlugin):
            def add_worker(self, scheduler: Any, worker: str) -> None:
                joined.add(str(scheduler.workers[worker].name))

        self._joined, self._failures, self._started, self._waiting_words = joined, _Failures(), 0, ""
        self._began, self._next_round, self._next_start = time.monotonic(), 0.0, 0.0
        self._most_running = 1
        system.allow_many_open_files()
        address, security = self._own_address(), Security.temporary()
        port = network.free_port(address, self._site.ports)
        self._write_keys(security)
        client = self._start_scheduler(address, port, 0, security, self._site.dashboard)
        client.cluster.scheduler.add_plugin(Arrivals())
        self._driver: str = client.scheduler.address
        self._exits.callback(self._stop_workers)
        self._thread, self._closing = self._exits.enter_context(ThreadPoolExecutor(1)), threading.Event()
        self._exits.callback(self._closing.set)
        self._round = self._thread.submit(lambda: None)
        return client

    def _own_address(self) -> str:
        host, name = self._site.host, socket.gethostname()
        if self._site.interface:
            return network.interface_address(self._site.interface)
        if host and host.partition(".")[0] != name.partition(".")[0]:
            return host
        nodes = self._node_addresses()
        return network.address_towards([*filter(None, [host]), *nodes[:2], *nodes[-2:], name])

    def _write_keys(self, security: Any) -> None:
        parent = self._site.folder
        try:
            parent.mkdir(parents=True, exist_ok=True)
            self._folder = Path(tempfile.mkdtemp(prefix="rbench-", dir=parent))  # only its owner can enter
            self._exits.callback(self._remove_folder)
            keys = {"key.pem": security.tls_worker_key, "certificate.pem": security.tls_ca_file}
            for file, text in keys.items():
                (self._folder / file).touch(mode=0o600)
                (self._folder / file).write_text(str(text), encoding="ascii")
        except OSError as error:
            raise RunError(f"cannot write to cluster.folder, {parent}: {error.strerror}.") from None

    def _remove_folder(self) -> None:
        """The keys always go. Logs stay if workers have been failing."""
        for key in self._folder.glob("*.pem"):
            key.unlink()
        if not self._failures.latest:
            shutil.rmtree(self._folder, ignore_errors=True)

    def _supervise(self, usable_cores: int) -> None:
        if self._link.batches != self._failures.batches:
            self._failures = _Failures(self._link.batches)
        running, failures = self._look(), self._failures
        self._most_running = max(self._most_running, running)
        if failures.unconnected >= _MAX_FALSE_STARTS and not running:  # else one node may be to blame
            raise RunError(f"workers end before they connect. {failures.latest}")
        if failures.connected > 2 * self._most_running + 1:  # all may meet their walltime at once
            raise RunError(
                "workers keep ending without finishing a batch. A cell may need more than cluster.walltime or "
                f"cluster.memory. {failures.latest}"
            )
        self._top_up(usable_cores)

    def _new_name(self) -> str:
        self._started += 1
        return f"worker-{self._started}"

    def _may_start(self) -> bool:
        return time.monotonic() >= self._next_start and not self._closing.is_set()

    def _pause(self) -> None:
        self._next_start = time.monotonic() + _PAUSE_SECONDS

    def _log(self, name: str) -> Path:
        return self._folder / f"{name}.log"

    def _last_words(self, name: str) -> str:
        if not (log := self._log(name)).is_file():
            return f"left no log. The nodes must be able to write to cluster.folder, {self._site.folder}."
        lines = log.read_text(encoding="utf-8", errors="replace").splitlines()
        return "\n".join([f"wrote, in {log}:", *lines[-15:]])

    def _ended(self, name: str, description: str) -> None:
        failures = self._failures
        failures.latest = f"{description} {self._last_words(name)}"
        if name in self._joined:
            failures.connected += 1
        else:
            failures.unconnected += 1
            if failures.unconnected >= _MAX_FALSE_STARTS:
                self._pause()

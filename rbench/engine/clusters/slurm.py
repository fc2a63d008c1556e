"""Keep enough SLURM jobs queued for the work that is left.

dask-jobqueue writes the job script. Its `adapt` is not used: that hangs without a word when a job dies before
it connects.
"""

import math
import shutil
import socket
import tempfile
import time
from collections import Counter
from contextlib import suppress
from pathlib import Path
from typing import Any

from rbench.engine.clusters.dask_clusters import DaskCluster
from rbench.engine.clusters.slurm_scripts import call, sbatch, worker_script
from rbench.errors import InputError, RunError
from rbench.study.cluster_settings import SlurmSettings

_ALIVE = ("PENDING", "CONFIGURING", "RUNNING", "SUSPENDED", "REQUEUED", "RESIZING")
_TAKEN_AWAY = ("CANCELLED", "PREEMPTED", "NODE_FAIL")
_NEVER_STARTS = (
    "PartitionTimeLimit",
    "PartitionNodeLimit",
    "BadConstraints",
    "PerJob",
    "InvalidAccount",
    "InvalidQOS",
)
_MAX_FALSE_STARTS = 2
_PAUSE_SECONDS = 60


class Slurm(DaskCluster):
    kind = "slurm"
    _link: Any
    _next_look: float
    _queue: str  # a few words on the jobs that wait

    def __init__(self, settings: SlurmSettings) -> None:
        super().__init__()
        self.settings = settings
        if not settings.dry_run and not shutil.which("sbatch"):
            raise InputError(
                "cluster=slurm needs SLURM's sbatch, which is not on the PATH. Use cluster=local here."
            )
        self._host = str(settings.host or socket.gethostname())

    def example_script(self) -> str:
        return worker_script(
            self.settings, f"tls://{self._host}:PORT", "worker-1", Path(self.settings.folder, "RUN")
        )

    def poll(self, usable_cores: int) -> tuple[int, str]:
        cores, words = super().poll(usable_cores)
        if (now := time.monotonic()) >= self._next_look:
            # Ask often while the first jobs start, and spare the controller later.
            self._next_look = now + min(1 + (now - self._began) / 30, 15)
            self._look_at_queue(cores)
            self._top_up(min(self.settings.jobs, math.ceil(usable_cores / self.settings.cores)))
        if not cores:
            return 0, f"waiting: {self._queue or 'jobs are starting'}"
        return cores, f"{words}; {self._queue}" if self._queue else words

    def _connect(self) -> Any:
        from distributed import SchedulerPlugin, Security

        self._jobs: dict[str, str] = {}  # id: the name of its worker
        self._joined: set[str] = set()
        self._submitted = self._false_starts = self._fruitless = self._batches = 0
        self._began = time.monotonic()
        self._next_look = self._next_submission = 0.0
        self._queue = ""
        security = Security.temporary()
        parent = self.settings.folder
        try:
            parent.mkdir(parents=True, exist_ok=True)
            self._folder = Path(tempfile.mkdtemp(prefix="rbench-", dir=parent))  # only its owner can enter
            self._exits.push(self._remove_folder)
            for file, text in (
                ("key.pem", security.tls_worker_key),
                ("certificate.pem", security.tls_ca_file),
            ):
                (self._folder / file).touch(mode=0o600)
                (self._folder / file).write_text(str(text))
        except OSError as error:
            raise RunError(f"cannot write to cluster.folder, {parent}: {error.strerror}.") from None
        try:
            socket.create_server((self._host, 0)).close()
        except OSError as error:
            raise RunError(
                f"cannot listen on {self._host}: {error.strerror}. cluster.host must name this machine."
            ) from None
        client = self._start_scheduler(self._host, 0, security, self.settings.dashboard)
        joined = self._joined

        class Arrivals(SchedulerPlugin):
            def add_worker(self, scheduler: Any, worker: str) -> None:
                joined.add(str(scheduler.workers[worker].name))

        client.cluster.scheduler.add_plugin(Arrivals())
        self._exits.callback(self._cancel)
        return client

    def _states(self) -> dict[str, tuple[str, str]]:
        listing = call(
            "squeue", "--me", "--noheader", "--states=all", f"--name={self._folder.name}", "--format=%i|%T|%r"
        )
        return {
            job: (state, reason)
            for job, state, reason in (line.split("|", 2) for line in listing.splitlines())
        }

    def _look_at_queue(self, cores: int) -> None:
        try:
            states = self._states()
        except RunError:  # the controller is busy, so nothing is known
            return
        if self._link.batches != self._batches:
            self._batches, self._false_starts, self._fruitless = self._link.batches, 0, 0
        for job in list(self._jobs):
            state, reason = states.get(job, ("gone", ""))
            if state == "PENDING" and any(word in reason for word in _NEVER_STARTS):
                raise RunError(f"SLURM will never start job {job}: {reason}. Change the cluster's settings.")
            if state not in _ALIVE and state != "COMPLETING":
                self._ended(job, state, cores)
        waiting = Counter(states[job][1] for job in self._jobs if states[job][0] == "PENDING")
        reasons = ", ".join(reason for reason in waiting if reason != "None")
        self._queue = (
            f"{waiting.total()} in the SLURM queue{f' ({reasons})' if reasons else ''}" if waiting else ""
        )

    def _ended(self, job: str, state: str, cores: int) -> None:
        joined = self._jobs.pop(job) in self._joined
        if state in _TAKEN_AWAY:
            return
        self._fruitless += joined
        self._false_starts += not joined
        if self._false_starts >= _MAX_FALSE_STARTS and not joined:
            if not cores:
                raise RunError(
                    f"jobs end before their workers connect. Job {job} ({state}) {self._last_words(job)}"
                )
            self._next_submission = time.monotonic() + _PAUSE_SECONDS
        if self._fruitless > 2 * self.settings.jobs:
            raise RunError(
                "jobs keep ending without finishing a batch. A cell may need more than cluster.walltime or "
                f"cluster.memory. Job {job} ({state}) {self._last_words(job)}"
            )

    def _last_words(self, job: str) -> str:
        log = self._folder / f"worker-{job}.log"
        if not log.is_file():
            return f"left no log. The nodes must be able to write to cluster.folder, {self._folder.parent}."
        return f"wrote, in {log}:\n" + "\n".join(log.read_text(errors="replace").splitlines()[-15:])

    def _top_up(self, wanted: int) -> None:
        while len(self._jobs) < wanted and (time.monotonic() >= self._next_submission or not self._jobs):
            self._submitted += 1
            name = f"worker-{self._submitted}"
            script = worker_script(self.settings, self.client.scheduler.address, name, self._folder)
            try:
                self._jobs[sbatch(script, self._folder.name, self._folder / "worker")] = name
            except RunError:
                if not self._jobs:
                    raise
                self._next_submission = time.monotonic() + _PAUSE_SECONDS  # such as a limit on queued jobs

    def _cancel(self) -> None:
        """Cancel by name, which also reaches a job whose id never came back."""
        with suppress(RunError):
            call("scancel", "--me", f"--name={self._folder.name}")
            deadline = time.monotonic() + 10
            while time.monotonic() < deadline and any(
                s in (*_ALIVE, "COMPLETING") for s, _ in self._states().values()
            ):
                time.sleep(0.3)

    def _remove_folder(self, *_: object) -> None:
        """The keys always go. Logs stay if jobs have been failing."""
        for key in self._folder.glob("*.pem"):
            key.unlink()
        if not (self._false_starts or self._fruitless):
            shutil.rmtree(self._folder, ignore_errors=True)

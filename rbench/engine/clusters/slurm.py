"""Keep enough SLURM jobs queued for the work that is left.

Dask's own `adapt` is not used: that hangs without a word when a job dies before it connects.
"""

import math
import os
import re
import shutil
import time
from collections import Counter
from contextlib import suppress

from rbench.engine.clusters.nodes import Nodes
from rbench.engine.clusters.slurm_commands import JobId, JobState, node_addresses, sbatch, scancel, squeue
from rbench.engine.clusters.slurm_scripts import options, placement, with_profile, worker_script
from rbench.errors import InputError, RunError
from rbench.study.cluster_settings import SlurmSettings

# In any other state, a job runs or may yet.
_FAILED = ("BOOT_FAIL", "COMPLETED", "DEADLINE", "FAILED", "OUT_OF_MEMORY", "TIMEOUT", "gone")
_TAKEN_AWAY = ("CANCELLED", "NODE_FAIL", "PREEMPTED")
_QUEUED = ("PENDING", "REQUEUED", "REQUEUE_FED", "REQUEUE_HOLD", "RESV_DEL_HOLD", "SPECIAL_EXIT")
# InvalidAccount is not among these: without accounting, SLURM 23.11 shows it for jobs that then start.
_NEVER_STARTS = re.compile(
    "Partition(TimeLimit|NodeLimit|Config)|BadConstraints|PerJob|PerNode|QOSMin|InvalidQOS|(QOS|Account)NotAllowed"
    "|MaxMemPerLimit|DependencyNeverSatisfied"
)
_FORGOTTEN = JobState("gone", "", "")


class Slurm(Nodes):
    kind = "slurm"

    def __init__(self, settings: SlurmSettings) -> None:
        super().__init__(settings)
        if not shutil.which("sbatch"):
            raise InputError(
                "cluster=slurm needs SLURM's sbatch, which is not on the PATH. Use cluster=local here"
                + (", or cluster=allocation." if "SLURM_JOB_ID" in os.environ else ".")
            )
        self._settings = with_profile(settings)
        self._options = options([*placement(settings), *self._settings.directives])
        self._jobs: dict[JobId, str] = {}  # the name of each job's worker
        self._refused = False

    def _node_addresses(self) -> list[str]:
        chosen = {name: self._options.get(name) for name in ("--partition", "--clusters")}
        return node_addresses([f"{name}={value}" for name, value in chosen.items() if value])

    def _look(self) -> int:
        try:
            states = squeue(self._jobs)
        except RunError:  # the controller is busy, so nothing is known
            return len(self._jobs)
        reasons: Counter[str] = Counter()
        for job, name in list(self._jobs.items()):
            state, partitions, reason = states.get(job, _FORGOTTEN)
            if state in _FAILED + _TAKEN_AWAY:
                del self._jobs[job]
                # Where SLURM polls a job's memory, it cancels the job that takes too much.
                if state in _FAILED or "memory limit" in self._last_words(name):
                    self._ended(name, f"Job {job.number} ({state})")
            elif state in _QUEUED:
                # Of a job that may run in several partitions, the reason speaks for only one.
                if _NEVER_STARTS.search(reason) and "," not in partitions:
                    raise RunError(
                        f"SLURM will never start job {job.number}: {reason}. Change the cluster's settings."
                    )
                reasons[reason] += 1
        why = ", ".join(reason for reason in reasons if reason != "None")
        queued = f"{reasons.total()} in the SLURM queue" + (f" ({why})" if why else "")
        self._waiting_words = queued if reasons else ""
        return len(self._jobs) - reasons.total()

    def _top_up(self, usable_cores: int) -> None:
        wanted = min(self._settings.jobs, math.ceil(usable_cores / self._settings.cores))
        while len(self._jobs) < wanted and self._may_start():
            name = self._new_name()
            script = worker_script(self._settings, self._driver, name, self._folder)
            try:
                self._jobs[sbatch(script, self._folder.name, self._folder, self._log(name).name)] = name
                self._refused = False
            except RunError as error:
                # Once SLURM has taken this script, a refusal can pass: a limit on queued jobs, a restart.
                if not self._jobs and (self._started == 1 or self._refused):
                    inside = "\nIf this site forbids sbatch inside a job, use cluster=allocation."
                    raise RunError(f"{error}{inside * ('SLURM_JOB_ID' in os.environ)}") from None
                self._refused = not self._jobs
                self._pause()

    def _stop_workers(self) -> None:
        jobs, self._jobs = list(self._jobs), {}
        for cluster in {job.cluster for job in jobs}:
            scancel(cluster, *(job.number for job in jobs if job.cluster == cluster))
        # By name too, which reaches a job whose id never came back.
        scancel(self._options.get("--clusters"), "--me", f"--name={self._folder.name}")
        deadline = time.monotonic() + 10
        with suppress(RunError):
            while time.monotonic() < deadline and any(
                job.state not in _FAILED + _TAKEN_AWAY for job in squeue(jobs).values()
            ):
                time.sleep(0.3)

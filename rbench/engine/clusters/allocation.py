"""Run one worker on each node of the SLURM job that this process is part of."""

import os
import re
import subprocess
import time
from contextlib import suppress

from rbench.engine.clusters.nodes import Nodes
from rbench.engine.clusters.slurm_commands import call, environment, node_addresses
from rbench.engine.clusters.slurm_scripts import worker_commands
from rbench.errors import InputError, RunError
from rbench.study.cluster_settings import AllocationSettings


class Allocation(Nodes):
    kind = "allocation"

    def __init__(self, settings: AllocationSettings) -> None:
        super().__init__(settings)
        try:
            self._job, self._node_list, counts = (
                os.environ[f"SLURM_JOB_{name}"] for name in ("ID", "NODELIST", "CPUS_PER_NODE")
            )
        except KeyError:
            raise InputError(
                "cluster=allocation runs inside a job of sbatch or salloc. `rbench submit` queues one for you."
            ) from None
        groups = re.findall(r"(\d+)(?:\(x(\d+)\))?", counts)  # such as 72(x2),36
        cpus = [int(count) for count, repeats in groups for _ in range(int(repeats or 1))]
        nodes = call("scontrol", "show", "hostnames", self._node_list).split()[-len(cpus) :]
        self._cores = {node: min(n, settings.cores or n) for node, n in zip(nodes, cpus, strict=True)}
        self._steps: dict[str, tuple[str, subprocess.Popen[bytes]]] = {}  # by node: worker's name, srun

    def _node_addresses(self) -> list[str]:
        return node_addresses([f"--nodes={self._node_list}"]) or list(self._cores)

    def _look(self) -> int:
        for node, (name, srun) in list(self._steps.items()):
            if srun.poll() is not None:
                del self._steps[node]
                self._ended(name, f"The worker on {node} (status {srun.returncode})")
        return len(self._steps)

    def _top_up(self, usable_cores: int) -> None:
        """The nodes are paid for, so all of them start."""
        for node, cores in self._cores.items():
            if node not in self._steps and self._may_start():
                name = self._new_name()
                self._steps[node] = name, self._srun(node, name, cores)

    def _srun(self, node: str, name: str, cores: int) -> subprocess.Popen[bytes]:
        lines = worker_commands(self._site, self._driver, name, cores, self._folder)
        command = ["srun", f"--jobid={self._job}", f"--nodelist={node}", "--nodes=1", "--ntasks=1"]
        # --overlap shares the CPUs with the driver, which may be a step itself.
        command += [f"--cpus-per-task={cores}", "--overlap"]
        command += ["--mpi=none", "--export=ALL", "--job-name=rbench"]
        try:
            with self._log(name).open("wb") as log:
                return subprocess.Popen(
                    [*command, "bash", "-c", lines],
                    stdin=subprocess.DEVNULL,
                    stdout=log,
                    stderr=log,
                    env=environment(),
                    start_new_session=True,
                )
        except OSError as error:
            raise RunError(f"cannot run srun: {error.strerror}.") from None

    def _stop_workers(self) -> None:
        steps, self._steps = [srun for _, srun in self._steps.values()], {}
        for srun in steps:
            srun.terminate()  # srun then kills its step
        deadline = time.monotonic() + 10
        for srun in steps:
            with suppress(subprocess.TimeoutExpired):
                srun.wait(deadline - time.monotonic())
            srun.kill()
            srun.wait()

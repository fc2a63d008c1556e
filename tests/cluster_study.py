"""The toy study, made so that a test can watch and steer it on a cluster, without relying on timing."""

import os

import pytest
import xarray as xr

import rbench

_METHOD = """
import os, socket, time
from pathlib import Path

def mean(data):
    # Flags are folders, which are not inputs of the study.
    flags = Path({folder!r})
    if (flags / "slow").exists():
        time.sleep(0.1)
    if node := os.environ.get("SLURM_STEP_NODELIST") or os.environ.get("SLURMD_NODENAME"):
        job = os.environ["SLURM_JOB_ID"]
        os.environ["CALLS"] = str(calls := int(os.environ.get("CALLS", 0)) + 1)
        (flags / "seen" / f"{{node}} {{job}} {{os.getuid()}}").mkdir(parents=True, exist_ok=True)
        while calls > 25 and (flags / "hold").exists():
            (flags / "held" / job).mkdir(parents=True, exist_ok=True)
            time.sleep(0.1)
        if (flags / "greedy").exists():
            memory = np.ones(10**8)
            time.sleep(100)
    return data.mean()
"""


def require(reason):
    if reason:
        assert not {"RBENCH_TESTS_NEED_SLURM", "RBENCH_TESTS_NEED_TOOLS"} & os.environ.keys(), reason
        pytest.skip(reason)


class Steered:
    """With the flag `slow`, a call takes 0.1 s. With `hold`, each process on a node stops after 25 calls.

    With `greedy`, a call on a node takes 800 MB.
    """

    def __init__(self, project):
        self.project = project
        project.append("toy.py", _METHOD.format(folder=str(project.folder)))
        project.replace("toy.yaml", "numpy.mean", "toy.mean")
        project.replace("toy.yaml", "realizations: 30", "realizations: 400")
        self.set("slow")

    def set(self, flag):
        (self.project.folder / flag).mkdir()

    def clear(self, *flags):
        for flag in flags:
            (self.project.folder / flag).rmdir()

    def seen(self):
        """The nodes, the jobs and the users that have computed."""
        self._assert_running()
        rows = [path.name.split() for path in self.project.folder.glob("seen/*")]
        return {key: {row[i] for row in rows} for i, key in enumerate(("nodes", "jobs", "users"))}

    def held(self):
        self._assert_running()
        return {path.name for path in self.project.folder.glob("held/*")}

    def _assert_running(self):
        for run in self.project.started[-1:]:
            assert not run.poll(), run.stdout.read()

    def assert_like_a_local_run(self):
        results = rbench.load(self.project.out)
        local = self.project.run(out=self.project.folder / "local", realizations=results.sizes["realization"])
        assert (results.status == 1).all()
        xr.testing.assert_equal(results.rmse, local.rmse)

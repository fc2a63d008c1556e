"""Scaling on a real SLURM with cells that sleep.

Needs what tests/slurm_cluster.py needs: root, and SLURM's daemons installed.
"""

import sys
import tempfile
import time

import numpy as np

import rbench
from tests.slurm_cluster import running_slurm, why_unavailable


def run(method, realizations, jobs, cores):
    """Return the times at which the cells ended, without the trial's."""
    metrics = {"ended": lambda estimate, truth: time.time()}
    study = rbench.Study(lambda rng: (0, 0), methods={"only": method}, metrics=metrics)
    with tempfile.TemporaryDirectory() as folder:
        cluster = {"kind": "slurm", "jobs": jobs, "cores": cores, "memory": "1GB", "folder": folder}
        results = rbench.run(
            study, realizations=realizations, out=folder, cluster=cluster, report=False, quiet=True
        )
        return np.sort(results.ended.values[0, 1:])


def scaling(jobs=4, cores=16, pause=0.1, seconds=60):
    ended = run(lambda data: time.sleep(pause), int(jobs * cores * seconds / pause), jobs, cores)
    # "Once started" leaves out the first fifth of the cells, during which the workers' processes come up.
    late = ended[len(ended) // 5 :]
    efficiency = len(late) * pause / (jobs * cores * (late[-1] - late[0]))
    print(
        f"{jobs * cores} cores, cells of {pause} s: efficiency {efficiency:.1%} once started, to the last cell"
    )


if __name__ == "__main__":
    if reason := why_unavailable():
        sys.exit(reason)
    with running_slurm(nodes=4, cpus=16):
        scaling()

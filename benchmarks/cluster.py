"""Scaling on a real SLURM with cells that sleep, and the most that one driver can take in.

Needs what tests/slurm_cluster.py needs: root, and SLURM's daemons installed.
"""

import sys
import tempfile
import time

import numpy as np

import rbench
from rbench.engine import dispatch
from tests.slurm_cluster import running_slurm, why_unavailable


def run(method, realizations, jobs, cores, values=1):
    """Return the times at which the cells ended, without the trial's."""
    metrics = {"ended": lambda estimate, truth: time.time()}
    if values > 1:
        metrics["trace"] = rbench.Metric(lambda estimate, truth, rng: rng.random(values), dims=["t"])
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


def ceiling(realizations, values, cells_per_batch):
    """The workers share this machine's CPUs, so the ceiling is what one whole CPU of the driver would carry."""
    dispatch.Pace.batch = lambda *_: (cells_per_batch, 1.0)
    samples = []
    observe = dispatch.Pace.observe
    dispatch.Pace.observe = lambda *arguments: samples.append(time.process_time()) or observe(*arguments)
    run(lambda data: 0, realizations, jobs=1, cores=2, values=values)
    dispatch.Pace.observe = observe
    each = (samples[-1] - samples[5]) / (len(samples) - 6)
    megabytes = cells_per_batch * values * 8 / 1e6
    print(
        f"batches of {megabytes:.3f} MB: {1 / each:.0f} batches and {megabytes / each:.0f} MB a second of driver CPU"
    )


if __name__ == "__main__":
    if reason := why_unavailable():
        sys.exit(reason)
    with running_slurm(nodes=4, cpus=16):
        scaling()
        ceiling(3000, values=1, cells_per_batch=1)
        ceiling(400_000, values=400, cells_per_batch=4000)

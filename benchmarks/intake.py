"""How many cores of `dl1tucker` one CPU of the driver can feed, on a real SLURM.

A stand-in study returns `dl1tucker`'s own traces at next to no cost, in the batches that 2,000 cores would get. The
driver's CPU time covers all its threads: the scheduler, TLS, and writing the files. It needs what
tests/slurm_cluster.py needs, and 5 GB of disk.
"""

import sys
import tempfile
import time
from dataclasses import replace
from pathlib import Path
from unittest.mock import patch

import numpy as np

import rbench
from rbench.engine.sizing import BatchSizer
from tests.slurm_cluster import running_slurm, why_unavailable

CORES, REALIZATIONS = 2000, 250_000
METRICS = ("mansse", "reliability", "rejected", "update_seconds")
QUIET = {"report": False, "quiet": True}


def real_run(folder):
    """Return some results, and the CPU seconds of a cell."""
    seen, observe = [], BatchSizer.observe
    with patch.object(
        BatchSizer, "observe", lambda sizer, result: seen.append(result) or observe(sizer, result)
    ):
        results = rbench.run("+exp=dl1tucker", realizations=200, out=folder, cluster="serial", **QUIET)
    late = [result for result in seen if result.cells.start >= 20]
    return results, sum(result.cpu_seconds.sum() for result in late) / sum(
        len(result.cells) for result in late
    )


def stand_in(results):
    def method(index):
        return lambda data: np.full(len(data), index)

    def metric(traces):
        def replay(estimate, truth):
            values = traces[estimate, (truth * traces.shape[1]).astype(int)]
            # New last digits keep repeated traces from compressing. Zeros and ones stay what they are.
            return np.where(values % 1, values * (1 + 1e-3 * truth[:, None]), values)

        return rbench.Metric(replay, dims=["t"], finite=False)

    return rbench.Study(
        lambda rng, block: (np.zeros(block), rng.random(block)),
        methods={name: method(index) for index, name in enumerate(results.estimator.values)},
        metrics={
            name: metric(results[name].transpose("estimator", "realization", "t").values) for name in METRICS
        },
        vectorized=True,
        block=128,
    )


def intake(study, cell_seconds, folder):
    """Return the driver's CPU seconds for a cell, once the workers have started."""
    samples, observe, batch_seconds = [], BatchSizer.observe, BatchSizer.batch_seconds

    def observe_at_the_real_cost(sizer, result):
        samples.append((time.process_time(), len(result.cells)))
        observe(sizer, replace(result, busy_seconds=len(result.cells) * cell_seconds))

    as_on_many_cores = {
        "observe": observe_at_the_real_cost,
        "batch_seconds": lambda sizer, *_: batch_seconds(sizer, 10**12, CORES),
    }
    with running_slurm(nodes=2, cpus=1), patch.multiple(BatchSizer, **as_on_many_cores):
        cluster = {"kind": "slurm", "jobs": 2, "folder": folder / "jobs"}
        rbench.run(study, realizations=REALIZATIONS, out=folder, cluster=cluster, estimates=False, **QUIET)
    times, cells = np.transpose(samples[len(samples) // 4 :])
    return (times[-1] - times[0]) / cells[1:].sum()


def bare_writing(folder, megabytes):
    """The MB that a CPU second puts into new files, with nothing else to do."""
    content, start = np.random.default_rng(0).bytes(10**6), time.process_time()
    for number in range(megabytes):
        (folder / str(number)).write_bytes(content)
    return megabytes / (time.process_time() - start)


if __name__ == "__main__":
    if reason := why_unavailable():
        sys.exit(reason)
    with tempfile.TemporaryDirectory() as name:
        real, made = Path(name, "real"), Path(name, "stand-in")
        results, cell_seconds = real_run(real)
        driver_seconds = intake(stand_in(results), cell_seconds, made)
        methods = results.sizes["estimator"]
        size = sum(file.stat().st_size for file in made.rglob("*")) / (methods * REALIZATIONS)
        bare = bare_writing(real, round(size * methods * REALIZATIONS / 1e6))
    print(
        f"One core makes {1 / (methods * cell_seconds):.0f} realizations a second, of {methods * size / 1e3:.1f} kB."
    )
    print(f"One CPU of the driver takes in and stores {size / driver_seconds / 1e6:.0f} MB a second.")
    print(f"A bare loop that only writes files reaches {bare:.0f} MB a second.")
    print(f"So the driver can feed {cell_seconds / driver_seconds:,.0f} cores.")

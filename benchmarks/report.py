"""Time and memory of a report, and the speed of the statistics beside xarray and SciPy.

    python -m benchmarks.report [REALIZATIONS ...]

The dl1tucker results are a short real run, repeated with noise to the wanted length and stored in its chunks.
"""

import json
import subprocess
import sys
import tempfile
from pathlib import Path

import dask.array
import numpy as np
from scipy import stats

import rbench
from benchmarks.timing import best_seconds, show
from rbench import analysis
from tests.analysis.datasets import results

# A process of its own, so that imports count and the peak memory is the report's.
REPORT = """
import json, sys, time
start = time.perf_counter()
import xarray
from rbench import report
report.write(xarray.open_zarr(sys.argv[1], consolidated=False), sys.argv[1] + ".report")
peak = next(line for line in open("/proc/self/status") if line.startswith("VmHWM"))
print(json.dumps([time.perf_counter() - start, int(peak.split()[1]) / 1024]))
"""


def measure(case, data):
    with tempfile.TemporaryDirectory() as folder:
        store = Path(folder, "results.zarr")
        data = data.drop_encoding().assign_coords(estimator=data.estimator.astype(object))
        data.to_zarr(store, consolidated=False)
        seconds, megabytes = json.loads(subprocess.check_output([sys.executable, "-c", REPORT, store]))
    print(f"{case:44}{seconds:7.1f} s{megabytes:7.0f} MB", flush=True)


def lengthened(short, count):
    def stretch(array):
        axis = array.dims.index("realization")
        repeats = [1] * array.ndim
        repeats[axis] = 2048 // array.sizes["realization"]
        chunk = dask.array.from_array(np.tile(array.values, repeats), chunks={0: 1})
        long = dask.array.concatenate([chunk] * -(-count // 2048), axis)[
            (*[slice(None)] * axis, slice(count))
        ]
        if array.name in ("mansse", "reliability", "update_seconds"):
            long = long * dask.array.random.default_rng(0).uniform(0.99, 1, long.shape, chunks=long.chunks)
        return array.dims, long

    cells = {name: stretch(array) for name, array in short.items() if "realization" in array.dims}
    return short.drop_dims("realization").assign(cells)


def lognormal(points, count):
    rng = np.random.default_rng(0)
    return results(
        {method: rng.lognormal(size=(points, count)) for method in "abc"}, grid={"n": range(points)}
    )


def beside_peers():
    rows = []
    for points, count in ((5, 2000), (100, 2000), (5, 200_000)):
        data = lognormal(points, count)

        def plain(data=data):
            """Mean, standard error, skewness and count: what the same intervals need."""
            ok = data.error.where(data.status == 1)
            skew = ok.reduce(stats.skew, "realization", nan_policy="omit")
            return ok.mean("realization"), ok.std("realization", ddof=1), ok.count("realization"), skew

        rows.append(
            (
                f"3 x {points} x {count:,}, xarray",
                *best_seconds(lambda data=data: analysis.aggregate(data), plain),
                2,
            )
        )
    data = lognormal(5, 2000)
    ours, peer = best_seconds(
        lambda: analysis.aggregate(data),
        lambda: stats.bootstrap(
            (data.error.values,), np.mean, axis=-1, n_resamples=999, batch=100, method="percentile"
        ),
    )
    show(
        "Means with intervals that allow for skewness",
        [*rows, ("3 x 5 x 2,000, scipy.stats.bootstrap", ours, peer, 2)],
    )


def main():
    with tempfile.TemporaryDirectory() as out:
        short = rbench.run(
            "+exp=dl1tucker", realizations=128, out=out, cluster="serial", report=False, quiet=True
        ).load()
    for count in map(int, sys.argv[1:] or [20_000, 200_000]):
        measure(f"dl1tucker, {count:,} realizations", lengthened(short, count))
    measure("3 methods x 5 points x 200,000", lognormal(5, 200_000).chunk(estimator=1, realization=8192))
    measure("3 methods x 10,000 points x 20", lognormal(10_000, 20).chunk(estimator=1, n=256))
    beside_peers()


if __name__ == "__main__":
    main()

"""The whole command against xyzpy, and its growth with realizations and grid points.

python -m benchmarks.engine [peer|growth] [REALIZATIONS]
"""

import importlib.util
import os
import sys
import tempfile
from pathlib import Path

from benchmarks.commands import measure

FUNCTIONS = """
import numpy as np

def problem(rng, n, shift=0):
    return rng.standard_t(3, n), 0.0

def trimmed(x):  # scipy.stats.trim_mean spends 100 microseconds on its arguments, which would hide both frameworks
    cut = len(x) // 10
    return np.sort(x)[cut : len(x) - cut].mean()

def error(estimate, truth):
    return abs(estimate - truth)

METHODS = {"mean": np.mean, "median": np.median, "trimmed": trimmed}

def one_cell(estimator, n, realization):
    x, truth = problem(np.random.default_rng([0, realization]), n)
    return error(METHODS[estimator](x), truth)

def one_draw(n, realization):
    x, truth = problem(np.random.default_rng([0, realization]), n)
    return [error(method(x), truth) for method in METHODS.values()]
"""
STUDY = """
problem: {_target_: location.problem}
grid: {n: [10, 30, 100, 300, 1000]}
methods: {mean: numpy.mean, median: numpy.median, trimmed: location.trimmed}
metrics: {rmse: {_target_: location.error, aggregate: rms}}
"""
XYZPY = """
import sys, xyzpy, location
count, unit, mode = int(sys.argv[1]), sys.argv[2], sys.argv[3]
combos = {"n": [10, 30, 100, 300, 1000], "realization": range(count)}
if unit == "cell":
    runner, combos = xyzpy.Runner(location.one_cell, "rmse"), {"estimator": list(location.METHODS), **combos}
else:
    runner = xyzpy.Runner(location.one_draw, "rmse", var_dims={"rmse": ["estimator"]})
if mode == "crop":
    crop = runner.Crop(name="location", num_batches=20)
    crop.sow_combos(combos, verbosity=0)
    crop.grow_missing(num_workers=2, verbosity=0)
    results = crop.reap()
else:
    results = runner.run_combos(combos, verbosity=0, **({"num_workers": 2} if mode == "parallel" else {}))
assert results.rmse.count() == 15 * count
xyzpy.save_ds(results, "results.h5")
"""


def rbench(folder, *overrides):
    out = Path(tempfile.mkdtemp(dir=folder))
    usage = measure(
        "-m", "rbench", "location.yaml", "cluster.workers=2", f"out={out}", *overrides, cwd=folder
    )
    return usage, sum(path.is_file() for path in out.rglob("*"))


def peer(folder, realizations):
    if not importlib.util.find_spec("xyzpy"):
        print("Skipped: xyzpy is not installed. It needs h5py, which has no build for Python 3.15.")
        return
    ours, files = rbench(folder, f"realizations={realizations}")
    print(f"rbench, report included: {ours.seconds:.1f} s, {ours.all_megabytes:.0f} MB, {files} files")
    for unit, mode, share in (
        ("cell", "serial", 1),
        ("cell", "parallel", 50),
        ("cell", "crop", 1),
        ("draw", "crop", 1),
    ):
        environment = {**os.environ, "PYTHONPATH": str(folder), "OMP_NUM_THREADS": "1"}
        theirs = measure("peer.py", realizations // share, unit, mode, cwd=folder, env=environment)
        seconds = theirs.seconds * share
        note = f" (projected from 1/{share})" if share > 1 else f", {theirs.all_megabytes:.0f} MB"
        print(
            f"xyzpy {mode}, one call a {unit}: {seconds:.1f} s{note}: {seconds / ours.seconds:.2f}x rbench's time"
        )


def growth(folder, realizations):
    cases = [
        (5, realizations // 16),
        (5, realizations // 4),
        (5, realizations),
        (1000, 20),
        (10_000, 20),
        (30_000, 20),
    ]
    for points, count in cases:
        grid = ["grid.n=[10]", f"grid.shift=range({points})"] if points > 5 else []
        usage, files = rbench(folder, f"realizations={count}", *grid)
        print(
            f"{points:>6,} points x {count:>7,} realizations: {usage.seconds:5.1f} s, "
            f"driver {usage.driver_megabytes:.0f} MB, {files} files"
        )


if __name__ == "__main__":
    with tempfile.TemporaryDirectory() as scratch:
        for name, text in (("location.py", FUNCTIONS), ("location.yaml", STUDY), ("peer.py", XYZPY)):
            Path(scratch, name).write_text(text)
        for part in (peer, growth):
            if sys.argv[1:2] in ([], [part.__name__]):
                part(Path(scratch), int(sys.argv[2]) if sys.argv[2:] else 200_000)

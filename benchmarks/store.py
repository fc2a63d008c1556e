"""What is saved by computing nothing twice, and what the check of stored cells costs.

python -m benchmarks.store [check|metric|reuse|pilot|size]
"""

import shutil
import sys
import tempfile
from pathlib import Path

from benchmarks.commands import measure
from benchmarks.engine import FUNCTIONS, STUDY

SLOW = """
import time
def slow(x, seconds): return time.sleep(seconds) or x.mean()
def squared(estimate, truth): return (estimate - truth) ** 2
"""
CHECK = """
import sys, time, rbench
from rbench.engine.checking import Checker
check, taken = Checker.check, []
def timed(self, *arguments, **keywords):
    start, found = time.perf_counter(), check(self, *arguments, **keywords)
    taken.append(time.perf_counter() - start)
    return found
Checker.check = timed
for _ in range(2):
    rbench.run("location.yaml", overrides=sys.argv[2:], out=sys.argv[1], report=False, quiet=True)
open("check.txt", "w").write(f"{sum(taken):.2f}")
"""
SLOW_METHODS = [
    f"methods.{name}={{_target_: location.slow, seconds: SECONDS}}" for name in ("mean", "median", "trimmed")
]


def run(folder, out, *overrides):
    return measure("-m", "rbench", "location.yaml", "cluster.workers=2", f"out={out}", *overrides, cwd=folder)


def files(folder):
    return [path for path in folder.rglob("*") if path.is_file() and "report" not in path.parts]


def slow(seconds):
    return [
        word.replace("SECONDS", f"{seconds + index * 1e-6:.6f}") for index, word in enumerate(SLOW_METHODS)
    ]


def check(folder):
    cases = {
        "cheap": ["realizations=2000"],
        "50 ms": [*slow(0.05), "realizations=8"],
        "2 s": [*slow(2), "realizations=1", "grid.n=[10]"],
    }
    for name, overrides in cases.items():
        measure("check.py", f"check {name}", *overrides, cwd=folder)
        print(f"The check of three methods with {name} cells: {(folder / 'check.txt').read_text()} s")


def metric(folder):
    words = [*slow(0.05), "realizations=250"]
    first, second = (
        run(folder, "metric", *words),
        run(folder, "metric", *words, "+metrics.mse=location.squared"),
    )
    print(
        f"3,750 cells of 50 ms: {first.seconds:.1f} s; "
        f"one more metric {second.seconds:.1f} s ({first.seconds / second.seconds:.1f}x)"
    )


def reuse(folder):
    for count in (20_000, 200_000):
        first = run(folder, f"first{count}", f"realizations={count}")
        second = run(folder, f"second{count}", f"realizations={count}", f"reuse=[first{count}]")
        print(
            f"{15 * count:,} cells: computed in {first.seconds:.1f} s, reused in {second.seconds:.1f} s "
            f"({second.seconds / first.seconds:.2f} of that); "
            f"driver {first.driver_megabytes:.0f} and {second.driver_megabytes:.0f} MB"
        )


def pilot(folder):
    words = ["grid.n=[10]", "realizations=200"]
    run(folder, "grown", *words, "grid.shift=[0]")
    for out in ("grown", "fresh"):
        usage = run(folder, out, *words, "grid.shift=range(1000)")
        print(f"1,000 grid points, {out}: {usage.seconds:.1f} s, {len(files(folder / out))} files")


def size(folder):
    sizes = []
    for estimates in ("false", "null"):
        measure(
            "-m",
            "rbench",
            "+exp=dl1tucker",
            "realizations=400",
            f"estimates={estimates}",
            "out=size",
            cwd=folder,
        )
        sizes.append(sum(path.stat().st_size for path in files(folder / "size")))
        shutil.rmtree(folder / "size")
    print(f"dl1tucker's folder is {sizes[1] / sizes[0]:.2f} times as large as without estimates")


if __name__ == "__main__":
    with tempfile.TemporaryDirectory() as scratch:
        for name, text in (("location.py", FUNCTIONS + SLOW), ("location.yaml", STUDY), ("check.py", CHECK)):
            Path(scratch, name).write_text(text)
        for part in (check, metric, reuse, pilot, size):
            if sys.argv[1:2] in ([], [part.__name__]):
                part(Path(scratch))

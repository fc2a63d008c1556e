"""The cost of a call into Octave and R, beside oct2py, rpy2 and a new process for each call.

Each function returns its argument. Times are the least wall time of several calls, as two processes share the work.
rpy2 is built against the local R, so install a release that suits yours.
"""

import subprocess
import tempfile
import time
from importlib.util import find_spec
from pathlib import Path

import numpy as np
from scipy.io import loadmat, savemat

from rbench.foreign import ForeignFunction

TARGET_MS = {("Octave", 100): 5, ("R", 100): 1, ("Octave", 1_000_000): 100, ("R", 1_000_000): 100}


def octave_callers(folder):
    (folder / "same.m").write_text("function x = same(x)\nend\n", encoding="utf-8")

    def process(x):
        savemat(folder / "x.mat", {"x": x})
        code = "load x.mat; x = same(x); save -v6 x.mat x"
        subprocess.run(["octave-cli", "--norc", "--eval", code], cwd=folder, check=True, capture_output=True)
        return loadmat(folder / "x.mat")["x"]

    callers = {"rbench": ForeignFunction(folder / "same.m"), "a process": process}
    if find_spec("oct2py"):
        from oct2py import Oct2Py

        session = Oct2Py()
        session.addpath(str(folder))
        callers["oct2py"] = lambda x: session.feval("same", x)
    return callers


def r_callers(folder):
    (folder / "same.R").write_text("same <- function(x) x\n", encoding="utf-8")

    def process(x):
        x.tofile(folder / "x.bin")
        code = f"source('same.R'); writeBin(same(readBin('x.bin', 'double', {len(x)})), 'x.bin')"
        subprocess.run(["Rscript", "-e", code], cwd=folder, check=True, capture_output=True)
        return np.fromfile(folder / "x.bin")

    callers = {"rbench": ForeignFunction(folder / "same.R"), "a process": process}
    if find_spec("rpy2"):
        from rpy2 import robjects
        from rpy2.robjects import numpy2ri

        same = robjects.r("function(x) x")

        def embedded(x):
            with (robjects.default_converter + numpy2ri.converter).context():
                return same(x)

        callers["rpy2"] = embedded
    return callers


def least_ms(callers, x, rounds=5):
    """The callers take turns, so that a busy machine slows them alike."""
    best = dict.fromkeys(callers, np.inf)
    for _ in range(rounds):
        for name, call in callers.items():
            deadline = time.perf_counter() + 0.2
            while (start := time.perf_counter()) < deadline:
                result = call(x)
                best[name] = min(best[name], 1e3 * (time.perf_counter() - start))
            np.testing.assert_array_equal(np.ravel(result), x)
    return best


if __name__ == "__main__":
    for peer in ("oct2py", "rpy2"):
        if not find_spec(peer):
            print(f"Skipped {peer}, which is not installed.")
    with tempfile.TemporaryDirectory() as scratch:
        for language, make in {"Octave": octave_callers, "R": r_callers}.items():
            callers = make(Path(scratch))
            for size in (100, 1_000_000):
                times = least_ms(callers, np.random.default_rng(0).normal(size=size))
                ours, target = times.pop("rbench"), TARGET_MS[language, size]
                peers = ", ".join(f"{name} {ms:.3g} ms ({ms / ours:.2f}x)" for name, ms in times.items())
                verdict = f"target {target} ms" + " MISSED" * (ours > target)
                print(f"{language}, {size:,} numbers there and back: {ours:.3g} ms ({verdict}); {peers}")

"""One study through each interface, beside a NumPy script on two processes; then every other command.

The study is `dl1tucker` at a size that it was not tuned to. Each time is that of a whole new process.
"""

import tempfile
from pathlib import Path

from benchmarks.commands import measure

SETTINGS = ["+exp=dl1tucker", "problem.dim=9", "problem.rank=2"]
LIBRARY = """
import numpy as np
from rbench.suites.tucker import streams as s
def estimates(x, rng):
    return s.dl1tucker(x, 2), s.dta(x, 2, 0.2), s.dta(x, 2, 0.8), s.lrut(x, 2, tol=1e-4), s.instant_hosvd(x, 2)
"""
NUMPY = """
import numpy as np
from rbench.suites.tucker import streams as s
from tests.reference import tucker as plain
def estimates(x, rng):
    steps = [bases for bases, *_ in plain.dynamic(x, [2] * 3, 2, 12, 4, "median", plain.fixed_point)]
    others = *(plain.dta(x, [2] * 3, f) for f in (0.2, 0.8, 0)), plain.lrut(x, [2] * 3, 5, rng, 1e-4)
    return [list(map(np.array, zip(*track))) for track in (steps[:1] * 2 + steps, *others)]
"""
LOOP = """
import multiprocessing, threadpoolctl
def realization(seed):
    rng = np.random.default_rng(seed)
    x, truth = s.problem(rng, dim=9, rank=2, outlier_at=45, change_after=70)
    return [s.mansse(estimate, truth) for estimate in estimates(x, rng)]
with threadpoolctl.threadpool_limits(1), multiprocessing.get_context("fork").Pool(2) as pool:
    print(np.mean(pool.map(realization, range({count}), 5), axis=0))
"""
RUN = "import rbench, sys; rbench.run(sys.argv[1], overrides=sys.argv[2:], report=False)"


def study(folder, count):
    words = [*SETTINGS, f"realizations={count}", "cluster.workers=2"]
    checkout = Path(__file__).parents[1]
    peer = measure("-c", NUMPY + LOOP.format(count=count), cwd=checkout).seconds
    print(f"{count} realizations; NumPy, with no store or report: {peer:.1f} s")
    for name, arguments in {
        "the library, in the same loop": ["-c", LIBRARY + LOOP.format(count=count)],
        "rbench.run, without a report": ["-c", RUN, *words, f"out=run{count}"],
        "the command, with its report": ["-m", "rbench", *words, f"out=out{count}"],
    }.items():
        seconds = measure(*arguments, cwd=folder).seconds
        print(f"  {name}: {seconds:.1f} s, {peer / seconds:.1f}x")


def commands(folder, count):
    out, words = f"out{count}", [*SETTINGS, f"realizations={count}"]
    Path(folder, "job.yaml").write_text(f"studies: [{' '.join(words)}]")
    for name, arguments in {
        "--help": ["--help"],
        "list": ["list"],
        "plan": ["plan", *words],
        "status": ["status", out],
        "report": ["report", out],
        "replay": ["replay", out, "estimator=dl1tucker", "realization=3"],
        "a run with nothing left": [*words, f"out={out}"],
        "job": ["job", "job.yaml", f"out=job{count}"],
        "submit, as a dry run": ["submit", *words, "cluster.dry_run=true"],
    }.items():
        print(f"  {name}: {measure('-m', 'rbench', *arguments, cwd=folder).seconds:.2f} s")


if __name__ == "__main__":
    with tempfile.TemporaryDirectory() as scratch:
        measure("-m", "rbench", *SETTINGS, "realizations=2", cwd=scratch)  # compile
        for realizations in (20, 1000):
            study(scratch, realizations)
            commands(scratch, realizations)

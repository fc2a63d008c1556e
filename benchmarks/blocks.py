"""The whole command, with its report, against the script that a user would write instead.

python -m benchmarks.blocks [vectorized|plain|overhead|start] [SECONDS that the script takes]
"""

import math
import os
import statistics
import sys
import tempfile
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

from benchmarks.commands import ONE_THREAD, measure

MOST_REALIZATIONS = 20_000_000
EXAMPLES = Path(__file__).parents[1] / "examples"
STUDIES = {
    "mimo": """
import numpy as np
GRID = {"snr_db": [0, 5, 10, 15, 20]}

def problem(rng, block, snr_db):
    channel = (rng.standard_normal((block, 4, 2)) + 1j * rng.standard_normal((block, 4, 2))) / np.sqrt(2)
    sent = 2.0 * rng.integers(2, size=(block, 2)) - 1
    power = 10 ** (-snr_db / 10)
    noise = np.sqrt(power / 2) * (rng.standard_normal((block, 4)) + 1j * rng.standard_normal((block, 4)))
    return (channel, np.einsum("bij,bj->bi", channel, sent) + noise, np.full(block, power)), sent

def equalize(channel, received, load):
    gram = np.einsum("bki,bkj->bij", channel.conj(), channel) + load[:, None, None] * np.eye(2)
    return np.linalg.solve(gram, np.einsum("bki,bk->bi", channel.conj(), received)[..., None])[..., 0].real

METHODS = {
    "matched": lambda data: np.einsum("bki,bk->bi", data[0].conj(), data[1]).real,
    "zero_forcing": lambda data: equalize(data[0], data[1], 0 * data[2]),
    "mmse": lambda data: equalize(*data),
}

def metric(estimate, truth):
    return (np.sign(estimate) != truth).mean(axis=1)
""",
    "t_tests": """
import numpy as np
from scipy import special
GRID = {"n": [10, 20, 50], "spread": [1, 2]}

def problem(rng, block, n, spread):
    return (rng.standard_normal((block, n)), spread * rng.standard_normal((block, 2 * n))), np.zeros(block)

def moments(data):
    (m, n), (a, b) = (x.shape[1] for x in data), (x.var(axis=1, ddof=1) for x in data)
    return data[0].mean(axis=1) - data[1].mean(axis=1), m, n, a, b

def student(data):
    gap, m, n, a, b = moments(data)
    pooled = ((m - 1) * a + (n - 1) * b) / (m + n - 2)
    return 2 * special.stdtr(m + n - 2, -abs(gap) / np.sqrt(pooled * (1 / m + 1 / n)))

def welch(data):
    gap, m, n, a, b = moments(data)
    variance = a / m + b / n
    freedom = variance**2 / ((a / m) ** 2 / (m - 1) + (b / n) ** 2 / (n - 1))
    return 2 * special.stdtr(freedom, -abs(gap) / np.sqrt(variance))

METHODS = {"student": student, "welch": welch}

def metric(estimate, truth):
    return estimate < 0.05
""",
    "regression": """
import numpy as np
GRID = {"n": [20, 60], "df": [2, 5]}

def problem(rng, block, n, df):
    x, slopes = rng.standard_normal((block, n, 3)), rng.standard_normal((block, 3))
    return (x, np.einsum("bij,bj->bi", x, slopes) + rng.standard_t(df, (block, n))), slopes

def ridge(data, penalty=1.0):
    x, y = data
    return np.linalg.solve(x.mT @ x + penalty * np.eye(3), x.mT @ y[..., None])[..., 0]

METHODS = {"least_squares": lambda data: ridge(data, 0.0), "ridge": ridge}

def metric(estimate, truth):
    return np.linalg.norm(estimate - truth, axis=1)
""",
    "location": """
import numpy as np
GRID = {"n": [10, 30, 100, 300, 1000]}

def problem(rng, n):
    return rng.standard_t(3, n), 0.0

def trimmed(x):
    cut = len(x) // 10
    return np.sort(x)[cut : len(x) - cut].mean()

METHODS = {"mean": np.mean, "median": np.median, "trimmed": trimmed}

def metric(estimate, truth):
    return abs(estimate - truth)
""",
    "slopes": """
import numpy as np
GRID = {"n": [10, 50], "noise": [0.1, 1, 3]}

def problem(rng, n, noise):
    x = rng.random(n)
    return (x, 2 * x + noise * rng.standard_normal(n)), 2.0

METHODS = {
    "least_squares": lambda data: np.cov(*data)[0, 1] / data[0].var(ddof=1),
    "ratio": lambda data: data[1].sum() / data[0].sum(),
}

def metric(estimate, truth):
    return (estimate - truth) ** 2
""",
    "idle_blocks": """
import numpy as np
GRID = {"n": [1, 2, 3, 4, 5]}
def problem(rng, block, n): return rng.random(block), np.zeros(block)
METHODS = {"a": lambda x: x, "b": lambda x: x + 1, "c": lambda x: 2 * x}
def metric(estimate, truth): return estimate
""",
    "idle_cells": """
GRID = {"n": [1, 2, 3, 4, 5]}
def problem(rng, n): return rng.random(1), 0.0
METHODS = {"a": lambda x: x[0], "b": lambda x: x[0] + 1, "c": lambda x: 2 * x[0]}
def metric(estimate, truth): return estimate
""",
}
SCRIPT = """
import importlib, itertools, sys
import numpy as np
study, count = importlib.import_module(sys.argv[1]), int(sys.argv[2])
block = 1000 * ("block" in study.problem.__code__.co_varnames)
rng, problem, metric, methods = np.random.default_rng(0), study.problem, study.metric, list(study.METHODS.values())
for point in itertools.product(*study.GRID.values()):
    totals, arguments = [0.0] * len(methods), (block, *point) if block else point
    for _ in range(count // (block or 1)):
        data, truth = problem(rng, *arguments)
        for index, method in enumerate(methods):
            totals[index] += metric(method(data), truth).sum() if block else metric(method(data), truth)
    print(point, totals)
"""


def compare(folder, name, seconds, workers):
    """At a count that takes the script `seconds`, return its usage and rbench's, the number of cells, what one
    more cell costs rbench, and the speed of two scripts at once.
    """
    study = {}
    exec(STUDIES[name], study)
    is_vectorized = "block" in study["problem"].__code__.co_varnames
    Path(folder, f"{name}.py").write_text(STUDIES[name] + "globals().update(METHODS)\n")
    Path(folder, "script.py").write_text(SCRIPT)
    methods = ", ".join(f"{method}: {name}.{method}" for method in study["METHODS"])
    Path(folder, f"{name}.yaml").write_text(
        f"problem: {name}.problem\ngrid: {study['GRID']}\nmethods: {{{methods}}}\nmetrics: {{value: {name}.metric}}\n"
        f"vectorized: {str(is_vectorized).lower()}\n"
    )
    environment = os.environ | ONE_THREAD

    def script(count):
        return measure("script.py", name, count, cwd=folder, env=environment)

    def command(count):
        with tempfile.TemporaryDirectory(dir=folder) as out:
            words = [f"{name}.yaml", f"realizations={count}", f"out={out}", f"cluster.workers={workers}"]
            return measure("-m", "rbench", *words, cwd=folder)

    script(0)
    idle, count = script(0).cpu_seconds, 10_000
    while (taken := script(count).cpu_seconds - idle) < seconds / 50 and count < MOST_REALIZATIONS:
        count *= 4
    count = min(int(round(count * seconds / taken, -3)), MOST_REALIZATIONS)
    theirs, ours = script(count), command(count)
    with ThreadPoolExecutor() as pool:  # what the machine allows
        both = max(usage.seconds for usage in pool.map(script, [count // 8] * 2)) / script(count // 8).seconds
    cells = count * math.prod(map(len, study["GRID"].values())) * len(study["METHODS"])
    added = ours.cpu_seconds - command(20).cpu_seconds - (theirs.cpu_seconds - idle)
    return theirs, ours, cells, added / cells, 2 / both


def side_by_side(folder, names, seconds, workers=2):
    for name in names:
        theirs, ours, cells, added, limit = compare(folder, name, seconds, workers)
        print(
            f"{name}, {cells:,.0f} cells: script {theirs.seconds:.1f} s, rbench {ours.seconds:.1f} s "
            f"({theirs.seconds / ours.seconds:.2f}x; two scripts at once {limit:.2f}x), "
            f"driver {ours.driver_megabytes:.0f} MB; "
            f"{1e9 * added:.0f} ns more CPU time a cell",
            flush=True,
        )


def vectorized(folder, seconds):
    side_by_side(folder, ["mimo", "t_tests", "regression"], seconds)


def plain(folder, seconds):
    side_by_side(folder, ["location", "slopes"], seconds)


def overhead(folder, seconds):
    """With functions that do next to nothing, all that rbench takes beyond the script is its own.

    It has one worker, as the script does: where two busy cores share hardware, each takes more CPU time.
    """
    side_by_side(folder, ["idle_blocks", "idle_cells"], seconds / 10, workers=1)


def start(folder, seconds):
    imports, runs = [], []
    for index in range(8):
        imports.append(measure("-c", "import numpy, xarray, zarr, matplotlib.pyplot", cwd=folder).seconds)
        runs.append(
            measure(
                "-m", "rbench", EXAMPLES / "location.yaml", "realizations=20", f"out=start{index}", cwd=folder
            ).seconds
        )
    theirs, ours = statistics.median(imports[1:]), statistics.median(runs[1:])
    print(
        f"location.yaml, 20 realizations: {ours:.2f} s, {ours / theirs:.2f}x as long as the imports ({theirs:.2f} s)"
    )


if __name__ == "__main__":
    with tempfile.TemporaryDirectory() as scratch:
        for part in (vectorized, plain, overhead, start):
            if sys.argv[1:2] in ([], [part.__name__]):
                part(Path(scratch), float(sys.argv[2]) if sys.argv[2:] else 60)

"""How often intervals hold the truth, and how often equal methods are told apart.

python -m benchmarks.statistics [intervals rates crossings verdicts events speed]
"""

import sys
import tempfile
import time

import numpy as np
from scipy import stats

import rbench
from rbench import analysis
from rbench.analysis.reader import Reader
from rbench.report.findings import analyse
from rbench.report.statistics import Statistics
from rbench.store.reading import open_results
from tests.analysis import simulations
from tests.analysis.datasets import paired_parts
from tests.analysis.simulations import BITS, awgn_ber


def row(*cells):
    print(
        "|", " | ".join(f"{cell:.1%}" if isinstance(cell, float) else cell for cell in cells), "|", flush=True
    )


def intervals(studies=10_000):
    row("Aggregate", "Values", "n = 20", "n = 100", "n = 1,000", "with `precision`")
    for aggregate in ("mean", "rms", "median", "sd", "se_error"):
        for values in simulations.VALUES:
            fixed = [simulations.coverage(values, aggregate, count, studies) for count in (20, 100, 1000)]
            precision = 0.03 if values == "normal" and aggregate != "sd" else 0.2
            stopped = (
                ""
                if aggregate == "se_error"
                else simulations.coverage(values, aggregate, 1000, studies, precision=precision)
            )
            row(aggregate, values, *fixed, stopped)
    for precision in (0.15, 0.3, 0.5):
        row(
            f"rms, log-normal, precision {precision}",
            simulations.coverage("log-normal", "rms", 3000, studies, precision=precision),
        )


def rates(studies=5000):
    channels = {
        "independent bits, 1e-3": simulations.independent(1e-3),
        "independent bits, 1e-4": simulations.independent(1e-4),
        "block fading, 10 dB": simulations.block_fading(10),
        "block fading, 20 dB": simulations.block_fading(100),
        "bursts in 20% of frames": simulations.bursts(0.2),
        "bursts in 2% of frames": simulations.bursts(0.02),
        "bursts in 0.2% of frames": simulations.bursts(0.002),
    }
    row("Errors", "n = 100", "n = 1,000", "events=100")
    for name, channel in channels.items():
        fixed = [simulations.rate_coverage(channel, count, studies) for count in (100, 1000)]
        row(name, *fixed, simulations.rate_coverage(channel, 7000, studies // 2, events=100))
    errors = np.random.default_rng(0).binomial(BITS, np.c_[[1e-1, 1e-3, 1e-5, 0]], (4, 1000))
    high = (
        analysis.aggregate(paired_parts({"a": (errors, BITS)}, grid={"point": range(4)})).high[0, -1].item()
    )
    print(
        f"No errors: {high / stats.binomtest(0, 1000 * BITS).proportion_ci().high:.2f} times Clopper-Pearson's bound"
    )


def crossings(studies=1000):
    row(
        "Channel",
        "Frames",
        "Closed form",
        "Mean found",
        "Covers it",
        "Mean gain",
        "Covers 2 dB",
        "None found",
    )
    for name, fading in (("AWGN", False), ("Rayleigh", True)):
        for count, rule in ((100, {}), (1000, {}), (2000, {"events": 100})):
            found, truth = simulations.bpsk_crossings(fading, count, studies, **rule)
            plain, better = (
                found[found.estimator == link].dropna(subset="diff") for link in ("plain", "better")
            )
            gain = float(((better.diff_low <= -2) & (better.diff_high >= -2)).mean())
            numbers = f"{truth:.3f} dB", f"{plain.value.mean():.3f} dB", simulations.covered(plain, truth)
            row(
                name,
                str(rule or count),
                *numbers,
                f"{-better['diff'].mean():.3f} dB",
                gain,
                1 - len(better) / studies,
            )


def verdicts(studies=1000):
    row("Equally good methods", "Some verdict", "Places differ")
    for aggregate in ("mean", "rms", "median", "sd"):
        row(
            aggregate,
            *simulations.told_apart(simulations.ten_equal_methods, studies, metric={"aggregate": aggregate}),
        )
    for bias in (0, 0.3, 2):
        near = {"better": "near", "target": 0}
        row(
            f"near, bias {bias}",
            *simulations.told_apart(simulations.equally_biased(bias), studies, metric=near),
        )
    row(
        "Cauchy errors found worse: mean, rms",
        *(simulations.found_worse(name, 100, 300) for name in ("mean", "rms")),
    )
    row("Equal classifiers: without and with test_share", *simulations.equal_classifiers(400))


def bpsk(rng, snr_db):
    return rng.binomial(10 * BITS, awgn_ber(10 ** (snr_db / 10))), 0


def events():
    """A curve from 1e-1 to 1e-6, against the same count everywhere that its last point needed."""
    metric = rbench.Metric(lambda errors, _: (errors, 10 * BITS), aggregate="rate")
    study = rbench.Study(
        bpsk, methods={"bpsk": int}, metrics={"ber": metric}, grid={"snr_db": np.linspace(-1, 10.5, 12)}
    )
    with tempfile.TemporaryDirectory() as out:
        results = rbench.run(
            study, realizations=100_000, events=100, out=out, cluster="serial", report=False, quiet=True
        )
        summary = analysis.aggregate(results).isel(estimator=0)
    counts = summary["count"].values
    print(f"BER {summary.value[0]:.1e} to {summary.value[-1]:.1e}: {counts.tolist()} frames,", end=" ")
    print(f"{counts.sum() / (counts[-1] * len(counts)):.1%} of the fixed count's")


def speed(realizations=3_000_000):
    """The CPU time of all of a report's statistics, with reading the store: 3 methods at 4 points."""
    study = rbench.Study(
        lambda rng, block, n: (n * rng.random(block), np.zeros(block)),
        methods={"same": np.abs, "root": np.sqrt, "square": np.square},
        metrics={"error": lambda estimate, truth: estimate - truth},
        grid={"n": [1, 2, 3, 4]},
        vectorized=True,
        block=100_000,
    )
    with tempfile.TemporaryDirectory() as out:
        rbench.run(study, realizations=realizations, out=out, cluster="serial", report=False, quiet=True)
        start = time.process_time()
        analyse(Statistics(Reader(open_results(out, latest=True))), None)
        print(f"Analysis: {(time.process_time() - start) / (12 * realizations) * 1e9:.0f} ns a cell")


def main(names=()):
    for part in (intervals, rates, crossings, verdicts, events, speed):
        if part.__name__ in names or not names:
            part()
            print()


if __name__ == "__main__":
    main(sys.argv[1:])

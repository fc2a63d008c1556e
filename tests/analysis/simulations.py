"""Simulated studies with known truths. The tests run a few of each, and benchmarks/statistics.py many."""

import numpy as np
from scipy import optimize, stats

from rbench import analysis
from tests.analysis.datasets import paired_parts, results, stopped

BITS = 1000  # in a frame
# How to draw values, and their mean, RMS, median and standard deviation.
VALUES = {
    "normal": (lambda rng, size: rng.normal(4, 1, size), (4, np.sqrt(17), 4, 1)),
    "exponential": (lambda rng, size: rng.exponential(size=size), (1, np.sqrt(2), np.log(2), 1)),
    "log-normal": (lambda rng, size: rng.lognormal(size=size), (np.e**0.5, np.e, 1, np.sqrt(np.e**2 - np.e))),
}


def awgn_ber(snr):
    return stats.norm.sf(np.sqrt(2 * snr))


def rayleigh_ber(snr):
    return (1 - np.sqrt(snr / (1 + snr))) / 2


def independent(rate):
    return lambda rng, size: rng.binomial(BITS, rate, size), rate


def block_fading(snr):
    return lambda rng, size: rng.binomial(BITS, awgn_ber(snr * rng.exponential(size=size))), rayleigh_ber(snr)


def bursts(chance):
    """A frame is hit with this chance, and then loses up to 30% of its bits."""
    return (
        lambda rng, size: (rng.random(size) < chance) * rng.binomial(BITS, 0.3 * rng.random(size)),
        0.15 * chance,
    )


def covered(table, truth):
    return float(((table["low"] <= truth) & (truth <= table["high"])).mean())


def coverage(values, aggregate, count, studies, **rule):
    """Each grid point is a study of its own. With a `rule`, `count` is the cap."""
    rng, (draw, truths) = np.random.default_rng(0), VALUES[values]
    truths = dict(zip(("mean", "rms", "median", "sd"), truths, strict=True)) | {"se_error": 0}
    drawn, grid = draw(rng, (studies, count)), {"study": range(studies)}
    if aggregate == "se_error":
        se = truths["sd"] * np.sqrt(rng.chisquare(9, drawn.shape) / 9)
        data = paired_parts({"a": (drawn, se)}, aggregate, grid=grid)
    else:
        data = results({"a": drawn}, grid=grid, metric={"aggregate": aggregate})
    return covered(analysis.aggregate(stopped(data, **rule) if rule else data), truths[aggregate])


def rate_coverage(channel, count, studies, **rule):
    draw, truth = channel
    errors = draw(np.random.default_rng(0), (studies, count))
    data = paired_parts({"a": (errors, BITS)}, grid={"study": range(studies)})
    return covered(analysis.aggregate(stopped(data, **rule) if rule else data), truth)


def bpsk_crossings(fading, count, studies, **rule):
    """Return the crossings of 1e-2 (fading) or 1e-3 for a link and one that is 2 dB better, and the first's truth."""
    rng = np.random.default_rng(0)
    snr_db, theory, level = (
        (np.arange(6, 21, 3), rayleigh_ber, 1e-2) if fading else (np.arange(2, 9), awgn_ber, 1e-3)
    )
    gain = rng.exponential(size=(studies, 1, count)) if fading else np.ones((studies, 1, count))
    links = {
        name: (rng.binomial(BITS, awgn_ber(gain * 10 ** ((snr_db[:, None] + lead) / 10))), BITS)
        for name, lead in (("plain", 0), ("better", 2))
    }
    data = paired_parts(links, grid={"study": range(studies), "snr_db": snr_db})
    found = analysis.crossing(stopped(data, **rule) if rule else data, level=level, along="snr_db")
    return found, optimize.brentq(lambda x: theory(10 ** (x / 10)) - level, 0, 30)


def told_apart(values, studies, **options):
    """In how many studies equally good methods get some verdict, and unequal places. `values` draws them."""
    rng, verdicts, places = np.random.default_rng(0), 0, 0
    for _ in range(studies):
        drawn = values(rng)
        grid = {"n": range(len(next(iter(drawn.values()))))}
        table = analysis.leaderboard(results(drawn, grid=grid, **options))
        verdicts += table.verdict.isin(["better", "worse"]).any()
        places += (table.place > 1).any()
    return verdicts / studies, places / studies


def ten_equal_methods(rng):
    shared = rng.normal(size=(3, 100))
    return {f"m{k}": np.exp(0.8 * shared + 0.6 * rng.normal(size=shared.shape)) for k in range(10)}


def equally_biased(bias):
    """Two estimators that are as far from the target at 20 points, on opposite sides. One is 5 times as noisy."""
    return lambda rng: {"steady": rng.normal(bias, 1, (20, 100)), "noisy": rng.normal(-bias, 5, (20, 100))}


def found_worse(aggregate, count, studies):
    """How often Cauchy errors are called worse than normal ones a third their size, in which one value dominates."""
    rng = np.random.default_rng(0)
    values = {"normal": rng.normal(0, 0.3, (studies, count)), "cauchy": rng.standard_cauchy((studies, count))}
    found = []
    for study in range(studies):
        pair = {name: abs(errors[study]) for name, errors in values.items()}
        for baseline, verdict in (("normal", "worse"), ("cauchy", "better")):
            table = analysis.leaderboard(results(pair, metric={"aggregate": aggregate}), baseline=baseline)
            found.append((table.verdict == verdict).any())
    return np.mean(found)


def equal_classifiers(data_sets, splits=100, samples=200):
    """How often two classifiers, each on its own equally useful half of the features, are called different.

    Returns that share without and with `test_share`.
    """
    from rbench.splits import holdout

    rng, accuracy = np.random.default_rng(0), np.empty((data_sets, 2, splits))
    for scores in accuracy:
        labels = np.arange(samples) % 2
        features = rng.normal(0.5 * labels[:, None], 1, (samples, 10))
        for split in range(splits):
            (train, known, test), truth = holdout(rng, (features, labels), 0.2)
            centres = np.array([train[known == label].mean(0) for label in (0, 1)])
            distances = ((test[:, None] - centres) ** 2).reshape(len(test), 2, 2, 5).sum(-1)
            scores[:, split] = (distances.argmin(1) == truth[:, None]).mean(0)
    return [
        np.mean(
            [
                analysis.leaderboard(
                    results(dict(zip("ab", scores, strict=True)), test_share=share)
                ).place.max()
                > 1
                for scores in accuracy
            ]
        )
        for share in (None, 0.2)
    ]

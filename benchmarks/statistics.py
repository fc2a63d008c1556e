"""How often intervals hold the truth, and how often equal methods are told apart."""

import numpy as np
import xarray as xr

from rbench import analysis
from tests.analysis.datasets import results

TRUTH = {
    "normal": {"mean": 4, "rms": np.sqrt(17), "median": 4},
    "lognormal": {"mean": np.exp(0.5), "rms": np.e, "median": 1},
}


def coverage(draw, aggregate, count, precision=None, studies=10_000):
    rng = np.random.default_rng(0)
    values = rng.normal(4, 1, (studies, count)) if draw == "normal" else rng.lognormal(size=(studies, count))
    data = results({"a": values}, grid={"study": range(studies)}, metric={"aggregate": aggregate})
    stop = xr.full_like(data.study, count)
    for checkpoint in analysis.checkpoints(count) if precision else ():
        enough = analysis.precise_enough(data.isel(realization=slice(checkpoint)), precision)
        stop = np.minimum(stop, xr.where(enough, checkpoint, count))
    summary = analysis.aggregate(data.assign(status=data.status.where(data.realization < stop, 0)))
    truth = TRUTH[draw][aggregate]
    return float(((summary.low <= truth) & (truth <= summary.high)).mean())


def false_winners(aggregate, studies=1000):
    """Ten equally good methods with correlated log-normal errors, at 3 points and 100 realizations."""
    rng, better, split = np.random.default_rng(0), 0, 0
    for _ in range(studies):
        shared = rng.normal(size=(3, 100))
        values = {f"m{k}": np.exp(0.8 * shared + 0.6 * rng.normal(size=shared.shape)) for k in range(10)}
        table = analysis.leaderboard(results(values, grid={"n": range(3)}, metric={"aggregate": aggregate}))
        better += (table.verdict == "better").any()
        split += (table.place > 1).any()
    return better / studies, split / studies


def main():
    for aggregate in ("mean", "rms", "median"):
        for draw, precision in (("normal", 0.03), ("lognormal", 0.2)):
            fixed = ", ".join(f"{count}: {coverage(draw, aggregate, count):.1%}" for count in (20, 100, 1000))
            stopped = coverage(draw, aggregate, 1000, precision)
            print(f"{aggregate}, {draw}: coverage at {fixed}; at precision {precision}: {stopped:.1%}")
        print(
            "{}: some verdict is 'better' in {:.1%}, places differ in {:.1%}".format(
                aggregate, *false_winners(aggregate)
            )
        )


if __name__ == "__main__":
    main()

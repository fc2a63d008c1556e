"""AltMaxVar against its literal NumPy version, and at scale. Run as `python -m benchmarks.maxvar`."""

import resource
import time

import numpy as np
from threadpoolctl import threadpool_limits

from benchmarks.timing import race, show
from rbench.suites import maxvar
from tests.reference import maxvar as literal

DENSE, SPARSE, RIDGE = maxvar.dense_problem, maxvar.sparse_problem, {"ridge": 0.1}
CASES = [  # problem, its settings, rank, the method's settings
    (DENSE, {}, 5, RIDGE),
    (DENSE, {}, 5, RIDGE | {"inner_steps": 10}),
    (
        DENSE,
        {"entities": 150, "features": 60, "factors": 60, "outliers": 60, "noise_std": 1},
        10,
        {"l21": 0.5},
    ),
    (DENSE, {"entities": 4000, "features": 600}, 8, RIDGE),
    (SPARSE, {"features": 2000}, 5, RIDGE),
    (SPARSE, {"features": 12_000, "row_nonzeros": 20}, 7, {"nonneg": True}),
    (SPARSE, {"features": 50_000, "entities": 100_000}, 5, RIDGE),
    (SPARSE, {"features": 50_000, "entities": 100_000}, 10, RIDGE),
]


def compare(problem, sizes, rank, settings):
    rng = np.random.default_rng(1)
    views, _ = problem(rng, **sizes)
    entities, features = views[0].shape
    init = literal.polar(rng.standard_normal((entities, rank))), [np.zeros((features, rank))] * len(views)
    seconds = race(
        lambda: maxvar.altmaxvar(views, rank, init=init, max_iterations=100, **settings),
        lambda: literal.altmaxvar(views, init, max_iterations=100, **settings),
        lambda ours, theirs: (
            np.allclose(ours.common, theirs[0], rtol=1e-7, atol=1e-8)
            and np.allclose(ours.costs, theirs[2], rtol=1e-8, atol=0)
        ),
        budget_seconds=1,
    )
    kind = problem.__name__.removesuffix("_problem")
    return f"{kind} {entities} x {features}, rank {rank}, {' '.join(settings)}", *seconds, 2


def at_scale():
    views, _ = maxvar.sparse_problem(np.random.default_rng(2), 50_000, 100_000, row_nonzeros=50)
    start = time.process_time()
    with threadpool_limits(1):
        costs = maxvar.altmaxvar(views, 10, ridge=0.1, max_iterations=100).costs
    print(
        f"Three views of 100000 x 50000 with {views[0].nnz} entries each, rank 10: cost {costs[0]:.3g} to "
        f"{costs[-1]:.3g} in {len(costs) - 1} iterations and {time.process_time() - start:.1f} s. Peak memory of "
        f"the process: {resource.getrusage(resource.RUSAGE_SELF).ru_maxrss * 1024 / 1e9:.2f} GB (limit 2 GB)"
    )


if __name__ == "__main__":
    show("AltMaxVar, 100 iterations and setup", [compare(*case) for case in CASES])
    at_scale()

"""AltMaxVar against its literal NumPy version, and at scale. Run as `python -m benchmarks.maxvar`."""

import resource
import time

import numpy as np
from threadpoolctl import threadpool_limits

from benchmarks.timing import best_seconds, show
from rbench.suites import maxvar
from tests.reference import maxvar as literal

CASES = [  # problem, its settings, rank, the method's settings
    (maxvar.dense_problem, {}, 5, {"ridge": 0.1, "max_iterations": 300}),
    (maxvar.dense_problem, {}, 5, {"ridge": 0.1, "inner_steps": 10, "max_iterations": 100}),
    (
        maxvar.dense_problem,
        {"entities": 150, "features": 60, "factors": 60, "outliers": 60, "noise_std": 1},
        10,
        {"l21": 0.5, "max_iterations": 500},
    ),
    (maxvar.dense_problem, {"entities": 4000, "features": 600}, 8, {"ridge": 0.1, "max_iterations": 100}),
    (maxvar.sparse_problem, {"features": 2000}, 5, {"ridge": 0.1, "max_iterations": 100}),
    (
        maxvar.sparse_problem,
        {"features": 50_000, "entities": 100_000},
        10,
        {"ridge": 0.1, "max_iterations": 50},
    ),
]


def compare(problem, sizes, rank, settings):
    rng = np.random.default_rng(1)
    views, _ = problem(rng, **sizes)
    entities, features = views[0].shape
    init = literal.polar(rng.standard_normal((entities, rank))), [np.zeros((features, rank))] * len(views)
    results = {}
    seconds = best_seconds(
        lambda: results.update(ours=maxvar.altmaxvar(views, rank, init=init, **settings)),
        lambda: results.update(peer=literal.altmaxvar(views, init, **settings)),
    )
    np.testing.assert_allclose(results["ours"].common, results["peer"][0], atol=1e-8)
    np.testing.assert_allclose(results["ours"].costs, results["peer"][2], rtol=1e-8)
    kind = problem.__name__.removesuffix("_problem")
    return f"{kind} {entities} x {features}, rank {rank}, {' '.join(list(settings)[:-1])}", *seconds, 2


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
    show("AltMaxVar", [compare(*case) for case in CASES])
    at_scale()

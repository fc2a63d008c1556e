"""DHT against its literal NumPy version, dense and matrix-free. Run as `python -m benchmarks.demixing`."""

import tracemalloc

import numpy as np

from benchmarks.timing import best_seconds, show
from rbench.suites import demixing
from tests.reference import demixing as literal

CASES = [  # length, measurements, sparsity, link, operator, draws
    (512, 200, 5, "sin", "gaussian", 10),
    (512, 300, 20, "tanh", "gaussian", 5),
    (1500, 600, 15, "sin", "gaussian", 3),
    (4096, 1600, 40, "sin", "gaussian", 2),
    (65536, 8000, 200, "sin", "subsampled_dct", 1),
]


def compare(length, measurements, sparsity, link, operator, count):
    rng = np.random.default_rng(1)
    draws = [
        demixing.problem(rng, measurements, sparsity, link, 0, length, operator)[0] for _ in range(count)
    ]

    def ours():
        return [demixing.dht(data).coefficients.ravel() for data in draws]

    def peer(tuned=False):
        return [literal.dht(data.operator, data.values, link, sparsity, tuned)[0] for data in draws]

    np.testing.assert_allclose(ours(), peer(), atol=1e-5)  # both stop when a step is under 1e-6
    seconds = np.array(best_seconds(ours, peer, lambda: peer(tuned=True))) / count
    return f"{operator} {measurements} x {length}, s {sparsity}, {link}", *seconds


def at_scale():
    tracemalloc.start()
    data, truth = demixing.problem(
        np.random.default_rng(2), 8000, 200, length=65536, operator="subsampled_dct"
    )
    for method in (demixing.oneshot, demixing.nlcd_lasso, demixing.lasso, demixing.dst, demixing.dht):
        print(f"length 65536, {method.__name__}: cosine {demixing.cosine(method(data), truth):.6f}")
    print(f"Peak of all arrays: {tracemalloc.get_traced_memory()[1] / 1e6:.0f} MB")
    tracemalloc.stop()


if __name__ == "__main__":
    rows = [compare(*case) for case in CASES]
    show("DHT against literal NumPy", [(case, ours, peer, 2) for case, ours, peer, _ in rows])
    title = "DHT against tuned NumPy (a partial sort, and no product repeated)"
    show(title, [(case, ours, tuned, 1) for case, ours, _, tuned in rows])
    at_scale()

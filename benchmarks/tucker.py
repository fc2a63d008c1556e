"""The tensor suite against plain NumPy and tensorly: `python -m benchmarks.tucker [section ...]`.

The NumPy peers are the oracles of the tests, whose mode products are single matrix products without copies.
Except in the tracker's section, both sides start from the same bases and must reach the same answer.
"""

import sys
from collections import Counter
from functools import partial
from unittest.mock import patch

import numpy as np
from scipy.ndimage import zoom
from sklearn.datasets import load_digits
from tensorly.decomposition import tucker as tensorly_tucker

from benchmarks.timing import best_seconds, race, same_span, show
from rbench.linalg.products import inner
from rbench.suites import tucker
from rbench.suites.tucker import dynamic, streams, tensors
from tests.reference import tucker as plain

TENSORS = [  # shape, ranks, standard deviation of the core, number of outliers
    ((10, 15, 10, 15, 10), (6, 6, 4, 4, 4), 3, 300),  # Figure 2.9
    ((5, 5, 5), (2, 2, 2), 10, 2),
    ((20, 20, 20), (4, 4, 4), 10, 10),
    ((24, 57, 86), (5, 8, 8), 15, 100),
    ((30, 30, 30, 30), (3, 3, 3, 3), 50, 500),
    ((100, 100, 100), (15, 15, 15), 15, 1000),
    ((200, 200, 200), (10, 10, 10), 60, 3000),
]


def same_spans(fit, factors):
    return all(map(same_span, fit.factors, factors, strict=False))


def cases():
    for shape, ranks, core_std, outliers in TENSORS:
        X, _ = tensors.problem(np.random.default_rng(1), shape, ranks, core_std, outliers, outlier_std=20)
        yield f"{'x'.join(map(str, shape))}, ranks {ranks}", X, ranks, tucker.hosvd(X, ranks)


def product_seconds(run, order, rank):
    """The least time for the first mode products of the sweeps of `run`.

    It is that of reading the memory, or that of their arithmetic at BLAS's rate on large square matrices.
    """
    sweeps, fit = Counter(), dynamic.fit_jointly

    def counting(X, *arguments):
        sweeps[X.size] += len(norms := fit(X, *arguments))
        return norms

    with patch.object(dynamic, "fit_jointly", counting):
        run()
    memory, square = np.ones(max(sweeps)), np.ones((500, 500))
    reading, arithmetic = best_seconds(
        lambda: [inner(memory, memory) for _ in range(10)], lambda: square @ square, budget_seconds=0.05
    )
    per_entry = max(reading / 10 / memory.size, rank * arithmetic / len(square) ** 3)
    # A product along one mode serves the steps of all the others.
    return per_entry * sum(size * count for size, count in sweeps.items()) * order / (order - 1)


def tracker():
    rows, limits = [], []
    for order, dim, rank, memory, snr_db in [
        (3, 10, 3, 12, -6),  # Figure 2.26
        (2, 8, 2, 5, 0),
        (3, 6, 1, 8, -6),
        (2, 30, 4, 12, -6),
        (4, 8, 2, 12, -10),
        (5, 5, 2, 6, -6),
        (4, 10, 3, 8, -10),
        (3, 10, 5, 10, 0),  # Figures 2.21-2.24
        (3, 20, 4, 12, -10),
        (3, 40, 3, 6, -15),
        (2, 100, 8, 10, -6),
        (2, 200, 3, 10, -10),
    ]:
        rng = np.random.default_rng(1)
        stream, _ = streams.problem(rng, order, dim, rank, 100, snr_db, change_after=70, outlier_at=45)
        times = best_seconds(
            ours := partial(streams.dl1tucker, stream, rank, memory=memory),
            partial(plain.dynamic, stream, [rank] * order, 2, memory, 4, "median", plain.fixed_point),
            budget_seconds=0.3,
        )
        rows.append((f"{dim}^{order}, rank {rank}, memory {memory}", *times, 10))
        if dim**order >= 8000:
            limits.append((rows[-1][0], product_seconds(ours, order, rank), times[1], 10))
    show("Dynamic L1-Tucker with bit flipping, against NumPy with the cheaper fixed-point iteration", rows)
    show("The limit: the largest mode products alone, against the same peer", limits)


def denoise():
    """The methods of `+exp=denoise` on a video-like tensor."""
    rng, shape, ranks = np.random.default_rng(1), (157, 144, 192), (69, 37, 56)
    core = rng.standard_normal(ranks) / np.einsum("i,j,k->ijk", *(np.arange(1, rank + 1) for rank in ranks))
    bases = [np.linalg.qr(rng.standard_normal(size)).Q for size in zip(shape, ranks, strict=True)]
    X = tucker.reconstruct((core, bases))
    X = 2 + X / X.std() + 0.05 * rng.standard_normal(shape)
    X.flat[rng.choice(X.size, X.size // 1000)] += 30 * rng.standard_normal(X.size // 1000)
    for method in (tucker.hosvd, tucker.hooi, tucker.l1hosvd, tucker.l1hooi):
        ours, product = best_seconds(
            partial(method, X, ranks), lambda: bases[0].T @ X.reshape(len(X), -1), max_rounds=2
        )
        print(
            f"{method.__name__}: {ours:.2f} s, the time of {ours / product:.0f} products along one mode in BLAS"
        )


def l1hosvd():
    rows = []
    for name, X, ranks, start in cases():
        ours = partial(tucker.l1hosvd, X, ranks, init=start.factors)
        rows.append((name, *race(ours, partial(plain.l1hosvd, X, start.factors), same_spans), 5))
    show("L1-HOSVD against NumPy", rows)


def l1hooi():
    rows = []
    for name, X, ranks, start in cases():
        ours = partial(tucker.l1hooi, X, ranks, init=start.factors)
        peer = partial(plain.alternate, X, start.factors, plain.fixed_point)
        rows.append((name, *race(ours, peer, same_spans), 2))
    show("L1-HOOI against NumPy", rows)


def hooi():
    rows = []
    for name, X, ranks, start in cases():
        ours = partial(tucker.hooi, X, ranks, init=start.factors, tol=0, max_sweeps=3)
        peer = partial(tensorly_tucker, X, list(ranks), init=start, tol=0, n_iter_max=3)
        rows.append((name, *race(ours, peer, lambda fit, theirs: same_spans(fit, theirs.factors)), 3))
    show("Three sweeps of HOOI against tensorly", rows)


def bit_flip():
    rows = []
    for size, count, rank in [
        (5, 25, 2),
        (10, 117, 3),
        (10, 400, 1),
        (20, 400, 4),
        (200, 100, 10),
        (30, 200, 6),
    ]:
        rng = np.random.default_rng(1)
        X = rng.standard_normal((size, count))
        start = tucker.pca(X, rank)
        ours, peer = partial(tucker.l1pca, X, rank, init=start), partial(plain.bit_flip, X, start)
        times = race(ours, peer, lambda Q, theirs: np.allclose(Q, theirs[0]), budget_seconds=0.1)
        rows.append((f"{size}x{count}, rank {rank}", *times, 50))
    show("Bit flipping against a batched SVD of every flip", rows)


def near_full_rank():
    """scikit-learn's digits, enlarged to MNIST's size. The peer decomposes every flip, so it gets few measurements."""
    digits = load_digits()
    images = digits.images[np.isin(digits.target, (3, 5))][:90]
    stream = zoom(images, (1, 3.5, 3.5)).clip(0).round()
    for ranks in ([5, 2], [15, 6], [24, 10]):
        (seconds,) = best_seconds(partial(streams.dl1tucker, stream, ranks, 5, 10, 0), budget_seconds=0.3)
        print(f"D-L1-Tucker on 90 digits at ranks {ranks}: {seconds:.3f} s")
    rows = []
    for size, count, rank in [(28, 66, 15), (12, 40, 12), (20, 18, 16)]:
        X = np.random.default_rng(1).random((size, count))
        start = tucker.pca(X, rank)
        ours, peer = partial(tucker.l1pca, X, rank, init=start), partial(plain.bit_flip, X, start)
        times = race(ours, peer, lambda Q, theirs, X=X: np.isclose(plain.l1(X, Q), theirs[1]), 0.1)
        rows.append((f"{size}x{count}, rank {rank}", *times, 50))
    show("Bit flipping near full rank against a batched SVD of every flip", rows)


def exact():
    rng, rows = np.random.default_rng(1), []
    for name, X in [
        ("20x20x14 (Figure 2.5)", tensors.matrices(rng)[0]),
        *(
            (f"{d}x{m}x{n}, noise", rng.standard_normal((d, m, n)))
            for d, m, n in [(20, 20, 14), (5, 5, 16), (8, 30, 12), (50, 50, 13)]
        ),
    ]:
        ours, peer = partial(tucker.l1tucker2_exact, X), partial(plain.best_l1tucker2_norm, X)
        rows.append(
            (name, *race(ours, peer, lambda fit, norm: np.isclose(np.abs(fit.core).sum(), norm)), 100)
        )
    show("Exact rank-1 L1-Tucker2 against one SVD (values only) for each sign pattern", rows)


if __name__ == "__main__":
    every = tracker, denoise, l1hosvd, l1hooi, hooi, bit_flip, near_full_rank, exact
    sections = {section.__name__: section for section in every}
    for name in sys.argv[1:] or sections:
        sections[name]()

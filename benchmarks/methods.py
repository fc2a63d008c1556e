"""The public methods without a benchmark of their own, on a small and a large input, beside their oracles.

    python -m benchmarks.methods [suite ...]

No size is that of a built-in experiment. Both sides must reach the same answer.
"""

import sys
import warnings
from functools import partial

import numpy as np

from benchmarks.timing import has_cvxpy, race, same_span, show
from rbench.suites import coprime, demixing, detection, lppca, maxvar, tucker
from rbench.suites.coprime import study
from rbench.suites.tucker import streams, tensors
from tests.reference import coprime as plain_coprime
from tests.reference import demixing as plain_demixing
from tests.reference import detection as plain_detection
from tests.reference import lppca as plain_lppca
from tests.reference import maxvar as plain_maxvar
from tests.reference import tucker as plain


def close(ours, theirs):
    return np.linalg.norm(ours - theirs) <= 1e-4 * np.linalg.norm(theirs)


def batch_cases(rng, large):
    shape, ranks = ((40, 70, 55), (4, 6, 5)) if large else ((7, 9, 12), (2, 3, 2))
    X, _ = tensors.problem(rng, shape, ranks, 40 if large else 12, 300 if large else 8, 20)
    A, two, mu = X.reshape(len(X), -1), ranks[:2], 10 * X.std()
    start, size = tucker.pca(A, ranks[0]), "x".join(map(str, shape))

    def same_fit(fit, factors):
        return all(map(same_span, fit.factors, factors, strict=False))

    def plain_hosvd():
        plain.project(X, factors := plain.hosvd(X, ranks))
        return factors

    yield f"pca {size}", partial(tucker.pca, A, ranks[0]), lambda: plain.top(A @ A.T, ranks[0]), same_span
    ours = partial(tucker.l1pca, A, ranks[0], "fixed_point", init=start)
    yield f"l1pca, fixed point {size}", ours, lambda: plain.fixed_point(A, start)[0], same_span
    few = rng.standard_normal((3, 8 if large else 5))
    ours, peer = partial(tucker.l1pca, few, 2, "exact"), partial(plain.best_l1pca_norm, few, 2)
    yield f"l1pca, exact 3x{few.shape[1]}", ours, peer, lambda Q, norm: close(plain.l1(few, Q), norm)
    yield f"hosvd {size}", partial(tucker.hosvd, X, ranks), plain_hosvd, same_fit
    yield f"glram {size}", partial(tucker.glram, X, two), partial(plain.glram, X, two), same_fit
    ours = partial(tucker.tpca_l1, X, two)
    yield f"tpca_l1 {size}", ours, lambda: plain.tpca_l1(X, two, np.random.default_rng(0)), same_fit
    yield f"horpca {size}", partial(tucker.horpca, X, 0.3, mu), partial(plain.horpca, X, 0.3, mu), close
    ours, peer = partial(tucker.rttd, X, ranks, 0.001), partial(plain.rttd, X, ranks, 0.001, 1.1)
    yield f"rttd {size}", ours, peer, lambda fit, Y: close(tucker.reconstruct(fit), Y)


def tracker_cases(rng, large):
    order, dim, rank = (2, 90, 6) if large else (3, 7, 2)
    stream, _ = streams.problem(rng, order, dim, rank, 30, snr_db=0)
    given, gate = (stream, [rank] * order), (2, 12, 4, "median")
    pairs = {
        "DTA": (partial(tucker.DTA, forgetting=0.9), lambda: plain.dta(*given, 0.9)),
        "InstantHOSVD": (tucker.InstantHOSVD, lambda: plain.dta(*given, 0)),
        "STA": (tucker.STA, lambda: plain.sta(*given, 1, 0.1)),
        "LRUT": (partial(tucker.LRUT, extra=3), lambda: plain.lrut(*given, 3, np.random.default_rng(0))),
        "WTA": (tucker.WTA, lambda: plain.batches(*given, plain.svd_step, 10)),
        "GrowingBatch": (tucker.GrowingBatch, lambda: plain.batches(*given, plain.svd_step)),
        "GrowingBatch, L1": (
            partial(tucker.GrowingBatch, solver="fixed_point"),
            lambda: plain.batches(*given, plain.fixed_point),
        ),
        "D-Tucker": (
            partial(tucker.DynamicL1Tucker, solver="svd"),
            lambda: [bases for bases, *_ in plain.dynamic(*given, *gate, plain.svd_step)],
        ),
    }
    for name, (make, peer) in pairs.items():
        yield (
            f"{name} {dim}^{order}",
            lambda make=make: [bases[-1] for bases in tucker.track(make(rank), stream).bases],
            lambda peer=peer: list(peer())[-1],
            lambda ours, theirs: all(map(same_span, ours, theirs, strict=False)),
        )


def lppca_cases(rng, large):
    if not has_cvxpy(f"Lp-PCA on the {'large' if large else 'small'} input"):
        return
    X = rng.standard_normal((6, 30) if large else (4, 9))
    yield (
        f"lppca, bit flipping {len(X)}x{X.shape[1]}",
        partial(lppca.lppca, X, solver="bit_flip"),
        partial(plain_lppca.bit_flip, X, 0.5),
        lambda ours, theirs: lppca.objective(X, ours, 0.5) >= lppca.objective(X, theirs, 0.5) - 1e-4,
    )
    relaxation = lppca.relax(rng.standard_normal((4, 6) if large else (3, 4)), 2, 0.6)

    def steps():
        Q = relaxation.Q
        for _ in range(4):
            Q = plain_lppca.solve_cell(
                relaxation.X, relaxation.signs, 0.6, bound=relaxation.bound, pull=2 * Q
            )[1]
        return Q

    size = "x".join(map(str, relaxation.X.shape))
    yield f"refine {size}", lambda: lppca.refine(relaxation, 2, 5)[-1], steps, close


def coprime_cases(rng, large):
    m, n, sources = (6, 11, 30) if large else (3, 4, 6)
    data, _ = study.problem(rng, m, n, doas=np.linspace(-60, 55, sources), snapshots=5000)
    R, positions, size = data.covariance, data.positions, m * n + m
    Z, grid = coprime.averaging(R, positions), np.linspace(-90, 90, 18_001)
    for name, average in (("selection", False), ("averaging", True)):
        peer = partial(plain_coprime.combine, plain_coprime.combiner(positions, size, average), R)
        yield f"{name} ({m}, {n})", partial(getattr(coprime, name), R, positions), peer, close
    yield f"psr ({m}, {n})", partial(coprime.psr, Z), partial(plain_coprime.psr, Z), close
    ours = partial(coprime.structured, Z, sources, tolerance=0, max_iterations=20)
    yield f"structured ({m}, {n})", ours, lambda: plain_coprime.structured(Z, sources, 20)[0], close
    peer = partial(plain_coprime.grid_music, Z, sources, grid, plain_coprime.steering(range(size), grid))
    ours = partial(coprime.music, Z, sources)
    yield f"music ({m}, {n})", ours, peer, lambda found, theirs: np.allclose(found[0], theirs[0], atol=0.01)
    ours, peer = partial(coprime.root_music, Z, sources), partial(plain_coprime.root_music, Z, sources)
    yield f"root_music ({m}, {n})", ours, peer, lambda found, angles: close(found.angles, angles)


def demixing_cases(rng, large):
    length, count, sparsity = (3000, 1200, 25) if large else (300, 150, 4)
    data, _ = demixing.problem(rng, count, sparsity, "sin", 0, length)
    A, y = data.operator, data.values
    peers = {
        "oneshot": partial(plain_demixing.oneshot, A, y, sparsity),
        "nlcd_lasso": partial(plain_demixing.nlcd_lasso, A, y, sparsity),
        "dst": lambda: plain_demixing.dst(A, y, "sin")[0],
        "lasso": lambda: plain_demixing.dst(A, y, "identity", 0.2)[0],
    }
    for name, peer in peers.items():
        ours = partial(getattr(demixing, name), data)
        yield f"{name} {count}x{length}", ours, peer, lambda fit, t: close(fit.coefficients.ravel(), t)


def maxvar_cases(rng, large):
    entities, features = (1500, 300) if large else (200, 30)
    views, _ = maxvar.dense_problem(rng, entities, features, factors=6)
    sparse, _ = maxvar.sparse_problem(rng, 10 * features)

    def same(solution, G):
        return same_span(solution.common, G)

    ours = partial(maxvar.exact, views, 6, 0.1)
    yield f"exact {entities}x{features}", ours, lambda: plain_maxvar.exact(views, 6, 0.1)[0], same
    for kind, each in (("dense", views), ("sparse", sparse)):
        ours, peer = (partial(side.mvlsa, each, 6, 12, 0.1) for side in (maxvar, plain_maxvar))
        yield f"mvlsa, {kind} {'x'.join(map(str, each[0].shape))}", ours, peer, same


def detection_cases(rng, large):
    length, rank = (96, 30) if large else (20, 6)
    data, _ = detection.problem(rng, length=length, rank=rank, snr_db=[10], miss=2, wrong=2)
    picks = {
        "prior": lambda A, z, mask: np.flatnonzero(mask),
        "omp": lambda A, z, mask: plain_detection.omp(A, z, rank),
        "sbl": lambda A, z, mask: plain_detection.sbl(A, z, rank),
        "ka_fixed": lambda A, z, mask: plain_detection.sbl(A, z, rank, prior=mask),
        "ka_learned": lambda A, z, mask: plain_detection.sbl(A, z, rank, prior=mask, learn=True),
    }

    def peer(pick):
        return [
            plain_detection.glrt(data.dictionary, data.target, y, partial(pick, mask=mask))[0]
            for y, mask in zip(data.snapshots, data.prior, strict=True)
        ]

    for name, pick in picks.items():
        ours = partial(getattr(detection, name), data)
        yield f"{name}, length {length}", ours, partial(peer, pick), lambda d, t: close(d.statistic, t)


SUITES = [
    batch_cases,
    tracker_cases,
    lppca_cases,
    coprime_cases,
    demixing_cases,
    maxvar_cases,
    detection_cases,
]

if __name__ == "__main__":
    warnings.simplefilter("ignore")  # cvxpy's on empty cells, and those of a fixed number of iterations
    for cases in SUITES:
        if (suite := cases.__name__.removesuffix("_cases")) in sys.argv[1:] or not sys.argv[1:]:
            sizes = [
                [(name, *race(*sides, budget_seconds=0.2), 2) for name, *sides in cases(rng, large)]
                for rng, large in zip(np.random.default_rng(7).spawn(2), (False, True), strict=True)
            ]
            if rows := [row for pair in zip(*sizes, strict=True) for row in pair]:
                show(suite, rows)

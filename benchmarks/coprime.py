"""H-PSD-T against cvxpy; a whole realization, the closed forms and root-MUSIC against plain NumPy."""

from functools import partial

import numpy as np

from benchmarks.timing import best_seconds, has_cvxpy, race, show
from rbench.suites import coprime
from rbench.suites.coprime import metrics, study
from tests.reference import coprime as reference

SCENES = {  # (m, n): DoAs
    (2, 3): [-60, -28, -4, 5, 18, 34, 86],
    (2, 5): [-50, -31, -12, 3, 20, 41, 62],
    (3, 5): list(range(-75, 70, 12)),
    (5, 7): list(range(-66, 70, 6)),
}


def hpsdt_rows(m, n, snr_db, snapshots, count):
    import cvxpy as cp

    rng = np.random.default_rng(0)
    setting = {"m": m, "n": n, "doas": SCENES[m, n], "snr_db": snr_db, "snapshots": snapshots}
    inputs = [study.averaging(study.problem(rng, **setting)[0]) for _ in range(count)]
    parameter = cp.Parameter(inputs[0].shape, complex=True)
    compiled, _ = reference.hpsdt_problem(parameter, 1.5)

    def afresh():
        for Z in inputs:
            reference.hpsdt_problem(Z, 1.5)[0].solve(cp.SCS)

    def with_parameter():
        for Z in inputs:
            parameter.value = Z
            compiled.solve(cp.SCS)

    calls = lambda: [coprime.hpsdt(Z, 1.5) for Z in inputs], afresh, with_parameter
    ours, *peers = np.array(best_seconds(*calls, max_rounds=20)) / count
    case = f"({m}, {n}), {snr_db} dB, Q = {snapshots}"
    return [(case, ours, peers[0], 30), (f"{case}, cvxpy Parameter", ours, peers[1], 30)]


def realization_row(m, n, snapshots, count=20):
    """Draw, average, find the DoAs and score them. The peer's grid responses and combiner are precomputed."""
    rng, doas = np.random.default_rng(0), SCENES[m, n]
    problem = partial(study.problem, rng, m, n, doas=doas, snr_db=0, snapshots=snapshots)
    positions, size, grid = coprime.coprime_positions(m, n), m * n + m, np.linspace(-90, 90, 18_001)
    E, responses = reference.combiner(positions, size, average=True), reference.steering(range(size), grid)

    def ours():
        for _ in range(count):
            data, truth = problem()
            metrics.doa_error(study.averaging(data), truth)

    def peer():
        for _ in range(count):
            Y = reference.snapshots(rng, positions, doas, 1, snapshots)
            Z = reference.combine(E, Y @ Y.conj().T / snapshots)
            np.sqrt(np.mean((reference.grid_music(Z, len(doas), grid, responses)[0] - doas) ** 2))

    seconds = np.array(best_seconds(ours, peer, budget_seconds=0.3)) / count
    return f"({m}, {n}), {len(doas)} sources, Q = {snapshots:,}", *seconds, 5


def repeated(call, count=20):
    """The clock is too coarse for one call of a few microseconds."""
    return lambda: [call() for _ in range(count)][-1]


def closed_form_rows(m, n, sources):
    positions, doas = coprime.coprime_positions(m, n), np.linspace(-60, 55, sources)
    powers, size = np.linspace(1, 10, sources), m * n + m
    known = {"snapshots": 100, "powers": powers}
    error = partial(coprime.expected_error, "selection", positions, doas=doas, **known)
    pairs = {
        "MSE of selection": (
            error,
            lambda: reference.selection_error(reference.coarray_size(positions), powers, 1, 100),
        ),
        "The same; the peer is told the coarray's size": (
            error,
            partial(reference.selection_error, size, powers, 1, 100),
        ),
        "Cramer-Rao bound": (
            partial(coprime.cramer_rao, positions, doas, **known),
            partial(reference.cramer_rao, positions, doas, powers, 1, 100),
        ),
    }
    return [
        (
            f"{name}, ({m}, {n}), {sources} sources",
            *np.divide(race(*map(repeated, pair), np.allclose, 0.1), 20),
            2,
        )
        for name, pair in pairs.items()
    ]


def root_music_row(m, n, sources, snapshots):
    rng, doas = np.random.default_rng(3), np.linspace(-60, 55, sources)
    inputs = [study.averaging(study.problem(rng, m, n, doas=doas, snapshots=snapshots)[0]) for _ in range(5)]
    times = race(
        lambda: [coprime.root_music(Z, sources).angles for Z in inputs],
        lambda: [reference.root_music(Z, sources) for Z in inputs],
        # With one noise vector all roots are double, and the peer's test for those inside the circle is a toss-up.
        lambda ours, theirs: sources == m * n + m - 1 or np.allclose(ours, theirs),
    )
    return f"({m}, {n}), {sources} sources, Q = {snapshots:,}", *np.divide(times, len(inputs)), 2


if __name__ == "__main__":
    if has_cvxpy("H-PSD-T"):
        cases = [(2, 3, 10, 20, 8), (3, 5, -4, 150, 8), (3, 5, 2, 600, 8), (5, 7, 0, 100, 2)]
        show("H-PSD-T against cvxpy with SCS", [row for case in cases for row in hpsdt_rows(*case)])
    cases = [(2, 3, 20), (2, 5, 100), (3, 5, 10), (3, 5, 600), (3, 5, 10_000), (5, 7, 1000)]
    show("A realization against a 0.01 degree grid search", [realization_row(*case) for case in cases])
    rows = [closed_form_rows(*case) for case in [(2, 3, 7), (3, 5, 13), (4, 7, 3), (6, 11, 30)]]
    show(
        "Closed forms against direct NumPy formulas",
        [row for kind in zip(*rows, strict=True) for row in kind],
    )
    cases = [
        (1, 2, 1, 50),
        (2, 3, 7, 20),
        (2, 5, 7, 10),
        (3, 5, 13, 600),
        (5, 7, 4, 10**6),
        (6, 11, 30, 5000),
    ]
    show("root-MUSIC against numpy.roots", [root_music_row(*case) for case in cases])

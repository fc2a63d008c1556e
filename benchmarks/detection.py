"""SBL against its literal NumPy version. Run as `python -m benchmarks.detection`."""

import numpy as np
from scipy.linalg import null_space

from benchmarks.timing import best_seconds, show
from rbench.suites import detection
from tests.reference import detection as literal

CASES = [(16, 1, "H0"), (32, 1, "H0"), (32, 1, "H1"), (32, 50, "H0"), (100, 1, "H1"), (256, 1, "H0")]


def compare(length, count, hypothesis):
    rng = np.random.default_rng(1)
    draws = [detection.problem(rng, length=length, rank=length // 3)[0] for _ in range(count)]
    D, snapshots = draws[0].dictionary, np.array([data.snapshots[0] for data in draws])
    nuisance = draws[0].target if hypothesis == "H1" else None
    B = np.eye(length) if nuisance is None else null_space(nuisance.conj()[None])
    A, projected = B.conj().T @ D, snapshots @ B.conj()

    def ours():
        return detection.sparse_bayes(D, snapshots, nuisance=nuisance)

    def peer():
        return [literal.sparse_bayes(A, z) for z in projected]

    np.testing.assert_allclose(ours(), peer(), atol=1e-6 * np.abs(snapshots).max())
    return f"length {length}, {D.shape[1]} atoms, {hypothesis}, {count} at once", *best_seconds(ours, peer), 2


if __name__ == "__main__":
    show("SBL, 30 iterations", [compare(*case) for case in CASES])

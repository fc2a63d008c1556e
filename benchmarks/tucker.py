"""The tensor suite against plain NumPy and tensorly: `python -m benchmarks.tucker [section ...]`."""

import sys
from functools import partial

import numpy as np

from benchmarks.timing import best_seconds, show
from rbench.suites.tucker import streams
from tests.reference import tucker as plain


def tracker():
    """Dynamic L1-Tucker with bit flipping, against a NumPy tracker with the cheaper fixed-point iteration."""
    rows = []
    for order, dim, rank, memory, snr_db in [
        (3, 10, 3, 12, -6),  # Figure 2.26
        (3, 10, 5, 10, 0),  # Figures 2.21-2.24
        (2, 8, 2, 5, 0),
        (2, 30, 4, 12, -6),
        (2, 100, 8, 10, -6),
        (2, 200, 3, 10, -10),
        (3, 6, 1, 8, -6),
        (3, 20, 4, 12, -10),
        (3, 40, 3, 6, -15),
        (4, 8, 2, 12, -10),
        (4, 10, 3, 8, -10),
        (5, 5, 2, 6, -6),
    ]:
        rng = np.random.default_rng(1)
        stream, _ = streams.problem(rng, order, dim, rank, 100, snr_db, change_after=70, outlier_at=45)
        times = best_seconds(
            partial(streams.dl1tucker, stream, rank, memory=memory),
            partial(plain.dynamic, stream, [rank] * order, 2, memory, 4, "median", plain.fixed_point),
            budget_seconds=0.3,
        )
        rows.append((f"{dim}^{order}, rank {rank}, memory {memory}", *times, 10))
    show("Dynamic L1-Tucker, 100 measurements", rows)


if __name__ == "__main__":
    for name in sys.argv[1:] or ["tracker"]:
        globals()[name]()

"""Side-by-side timing, shared by the benchmarks."""

import time
from importlib.util import find_spec

import numpy as np
from rich.console import Console
from rich.table import Table
from threadpoolctl import threadpool_limits

from tests.reference import NO_CVXPY


def best_seconds(*calls, budget_seconds=1.0, max_rounds=200):
    """Return each call's least CPU time on one thread.

    The calls take turns, so that a busy machine slows them alike. Each gets at least two turns, as the
    first may compile.
    """
    times = [[] for _ in calls]
    with threadpool_limits(1):
        for _ in range(max_rounds):
            for call, taken in zip(calls, times, strict=True):
                if sum(taken[1:]) > budget_seconds:
                    continue
                start = time.process_time()
                call()
                taken.append(time.process_time() - start)
    return [min(taken) for taken in times]


def race(ours, peer, same, budget_seconds=0.3):
    """Time both, and check their results against each other."""
    results = {}
    times = best_seconds(
        lambda: results.update(ours=ours()),
        lambda: results.update(peer=peer()),
        budget_seconds=budget_seconds,
    )
    if not same(results["ours"], results["peer"]):
        raise RuntimeError("The two sides disagree.")
    return times


def has_cvxpy(comparison):
    """Say whether cvxpy is installed. If it is not, print that `comparison` is skipped."""
    if not (found := find_spec("cvxpy") is not None):
        print(f"Skipped {comparison}: {NO_CVXPY}.")
    return found


def same_span(U, V):
    return np.allclose(U @ (U.conj().T @ V), V, atol=1e-5)


def show(title, rows):
    """Print rows of (case, rbench's seconds, the peer's seconds, target ratio)."""
    table = Table("case", "rbench", "peer", "ratio", "target", title=title)
    for case, ours, peer, target in rows:
        verdict = f"{target:g}x" + ("" if peer / ours >= target else " MISSED")
        table.add_row(case, f"{ours * 1e3:.4g} ms", f"{peer * 1e3:.4g} ms", f"{peer / ours:.1f}x", verdict)
    Console(width=110).print(table)

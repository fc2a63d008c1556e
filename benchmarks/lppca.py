"""Exact Lp-PCA against the same search through cvxpy."""

import itertools
import warnings

import numpy as np

from benchmarks.timing import best_seconds, has_cvxpy, show
from rbench.linalg.signs import sign_patterns
from rbench.suites.lppca import lppca, objective, relax, subspace
from tests.reference import lppca as reference


def parametrised_search(shape, p, rank):
    """Return a search that compiles one cvxpy problem, with the signed samples as Parameters."""
    import cvxpy as cp

    signed, Q = [cp.Parameter(shape[::-1]) for _ in range(rank)], cp.Variable((shape[0], rank))
    margins = cp.hstack([Y @ Q[:, k] for k, Y in enumerate(signed)])
    norm = cp.norm(Q[:, 0]) if rank == 1 else cp.sigma_max(Q)
    problem = cp.Problem(cp.Maximize(cp.sum(cp.power(margins, p))), [norm <= 1, margins >= 0])

    def search(X, table):
        best = 0
        for choice in itertools.combinations_with_replacement(table, rank):
            for Y, signs in zip(signed, choice, strict=True):
                Y.value = (X * signs).T
            problem.solve(cp.CLARABEL)
            best = max(best, objective(X, Q.value, p))
        return best

    return search


def rows(dim, samples, p, rank=1, count=2):
    """The peer gets the table of distinct cells free."""
    rng = np.random.default_rng(0)
    inputs = [subspace.problem(rng, dim, samples, rank)[0] for _ in range(count)]
    tables = [sign_patterns(X, "polynomial") for X in inputs]
    search, values = parametrised_search((dim, samples), p, rank), {}

    def ours():
        values["ours"] = [lppca(X, 1, p) if rank == 1 else relax(X, rank, p).Q for X in inputs]

    def afresh():
        for X, table in zip(inputs, tables, strict=True):
            reference.search(X, p, rank, table)

    def with_parameters():
        values["peer"] = [search(X, table) for X, table in zip(inputs, tables, strict=True)]

    seconds = np.array(best_seconds(ours, afresh, with_parameters, budget_seconds=0.3)) / count
    found = [objective(X, Q, p) for X, Q in zip(inputs, values["ours"], strict=True)]
    np.testing.assert_allclose(found, values["peer"], rtol=1e-5)
    case = f"{dim} x {samples}, K = {rank}, p = {p}"
    return [(case, seconds[0], seconds[1], 300), (f"{case}, cvxpy Parameters", seconds[0], seconds[2], 300)]


if __name__ == "__main__" and has_cvxpy("exact Lp-PCA"):
    warnings.filterwarnings("ignore", "Solution may be inaccurate")  # cvxpy, on empty cells
    cases = [(7, 7, 0.25), (7, 7, 0.5), (7, 7, 0.8), (3, 25, 0.5, 1, 1), (12, 10, 0.5, 1, 1), (3, 5, 0.75, 2)]
    show("Exact Lp-PCA against cvxpy with Clarabel", [row for case in cases for row in rows(*case)])

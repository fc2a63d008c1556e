"""Slow, literal oracles: the sources' equations as they are printed, for tests and benchmarks."""

NO_CVXPY = "cvxpy is not installed (it needs osqp, which has no build for Python 3.15)"

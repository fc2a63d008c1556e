"""MAX-VAR generalised canonical correlation analysis, on dense and sparse views.

Minimise the sum over views of ||X_i Q_i - G||^2 / 2 + ridge ||Q_i||^2 / 2 + l21 (the sum of the row norms of
Q_i), subject to G'G = I. Modelled on Fu et al., "Scalable and flexible multiview MAX-VAR canonical
correlation analysis", IEEE Transactions on Signal Processing, 2017.
"""

from rbench.suites.maxvar.alternating import altmaxvar
from rbench.suites.maxvar.metrics import cost, cost_trace, dist, fit, iterations, kept, leak
from rbench.suites.maxvar.model import Solution, objective
from rbench.suites.maxvar.problems import dense_problem, sparse_problem
from rbench.suites.maxvar.spectral import exact, mvlsa

__all__ = [
    "Solution",
    "altmaxvar",
    "cost",
    "cost_trace",
    "dense_problem",
    "dist",
    "exact",
    "fit",
    "iterations",
    "kept",
    "leak",
    "mvlsa",
    "objective",
    "sparse_problem",
]

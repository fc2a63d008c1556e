"""Demixing two sparse signals from nonlinear observations y = g(A (Phi w + Psi z)) + noise.

Modelled on Soltani and Hegde, "Fast algorithms for demixing sparse signals from nonlinear observations",
IEEE Transactions on Signal Processing, 2017.
"""

from rbench.suites.demixing.descent import dht, dst, lasso
from rbench.suites.demixing.linear import nlcd_lasso, oneshot
from rbench.suites.demixing.links import Link
from rbench.suites.demixing.metrics import coef_error, cosine, iterations, success
from rbench.suites.demixing.model import Measurements, Mixture, problem
from rbench.suites.demixing.transforms import DCT, IDENTITY, Basis, SubsampledDCT

__all__ = [
    "DCT",
    "IDENTITY",
    "Basis",
    "Link",
    "Measurements",
    "Mixture",
    "SubsampledDCT",
    "coef_error",
    "cosine",
    "dht",
    "dst",
    "iterations",
    "lasso",
    "nlcd_lasso",
    "oneshot",
    "problem",
    "success",
]

"""Lp-quasinorm principal components, 0 < p <= 1 (Chachlakis 2021, Chapter 3). Samples are columns."""

from rbench.suites.lppca.components import lppca, pca
from rbench.suites.lppca.relaxation import Relaxation, refine, relax
from rbench.suites.lppca.samples import nearest_orthonormal, objective

__all__ = ["Relaxation", "lppca", "nearest_orthonormal", "objective", "pca", "refine", "relax"]

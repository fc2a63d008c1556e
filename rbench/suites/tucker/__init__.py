"""Tucker and L1-Tucker decomposition, in batches and on streams (Chachlakis 2021, Chapter 2).

The problems and metrics of the experiments are in `tensors` and `streams`.
"""

from rbench.suites.tucker.baselines import glram, horpca, horpca_hosvd, rttd, tpca_l1
from rbench.suites.tucker.batch import (
    Tucker,
    hooi,
    hosvd,
    l1hooi,
    l1hosvd,
    l1pca,
    l1tucker2_exact,
    multiply_modes,
    pca,
    reconstruct,
)
from rbench.suites.tucker.dynamic import DynamicL1Tucker
from rbench.suites.tucker.trackers import DTA, LRUT, STA, WTA, GrowingBatch, InstantHOSVD
from rbench.suites.tucker.tracking import Track, Tracker, track

__all__ = [
    "DTA",
    "LRUT",
    "STA",
    "WTA",
    "DynamicL1Tucker",
    "GrowingBatch",
    "InstantHOSVD",
    "Track",
    "Tracker",
    "Tucker",
    "glram",
    "hooi",
    "horpca",
    "horpca_hosvd",
    "hosvd",
    "l1hooi",
    "l1hosvd",
    "l1pca",
    "l1tucker2_exact",
    "multiply_modes",
    "pca",
    "reconstruct",
    "rttd",
    "tpca_l1",
    "track",
]

"""Detection of a known signal in low-rank interference whose subspace is only partly known.

Modelled on Li et al., "Adaptive subspace signal detection with uncertain partial prior knowledge", IEEE
Transactions on Signal Processing, 2017. The statistic and the SBL updates are reconstructions.
"""

from rbench.suites.detection.bayes import sparse_bayes
from rbench.suites.detection.detectors import (
    Detection,
    ka_fixed,
    ka_learned,
    matched_filter,
    omp,
    oracle,
    prior,
    sbl,
)
from rbench.suites.detection.metrics import detection_rate, false_alarm_rate, recall, statistics, threshold
from rbench.suites.detection.model import Observations, Truth, fourier_atoms, problem
from rbench.suites.detection.theory import matched_filter_pd, nominal_pfa, oracle_pd

__all__ = [
    "Detection",
    "Observations",
    "Truth",
    "detection_rate",
    "false_alarm_rate",
    "fourier_atoms",
    "ka_fixed",
    "ka_learned",
    "matched_filter",
    "matched_filter_pd",
    "nominal_pfa",
    "omp",
    "oracle",
    "oracle_pd",
    "prior",
    "problem",
    "recall",
    "sbl",
    "sparse_bayes",
    "statistics",
    "threshold",
]

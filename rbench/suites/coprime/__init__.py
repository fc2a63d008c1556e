"""Coprime and other sparse linear arrays (Chachlakis 2021, Chapter 4).

Positions are in half wavelengths and angles in degrees from broadside. Sensor p responds to a source at theta
with exp(-j pi p sin(theta)). Snapshots are columns. R is the sensors' covariance, and Z the coarray's.
"""

from rbench.suites.coprime.combining import averaging, mmse, selection
from rbench.suites.coprime.doa import Directions, music, root_music, signal_subspace
from rbench.suites.coprime.geometry import coarray_size, coprime_positions, steering
from rbench.suites.coprime.prior import Prior
from rbench.suites.coprime.signals import covariance, draw_covariance, draw_snapshots, sample_covariance
from rbench.suites.coprime.structure import hpsdt, psr, structured, structured_steps
from rbench.suites.coprime.theory import cramer_rao, expected_error

__all__ = [
    "Directions",
    "Prior",
    "averaging",
    "coarray_size",
    "coprime_positions",
    "covariance",
    "cramer_rao",
    "draw_covariance",
    "draw_snapshots",
    "expected_error",
    "hpsdt",
    "mmse",
    "music",
    "psr",
    "root_music",
    "sample_covariance",
    "selection",
    "signal_subspace",
    "steering",
    "structured",
    "structured_steps",
]

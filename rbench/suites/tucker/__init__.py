"""Tucker and L1-Tucker decomposition, in batches and on streams (Chachlakis 2021, Chapter 2)."""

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
    "track",
]

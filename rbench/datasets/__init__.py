"""Real data: the public sets, downloaded once, and readers of users' files. Nothing is ever unpickled."""

from rbench.datasets.arrays import read_array, read_sparse
from rbench.datasets.downloads import fetch
from rbench.datasets.frames import read_frames
from rbench.datasets.labelled import read_labelled

__all__ = ["fetch", "read_array", "read_frames", "read_labelled", "read_sparse"]

"""Data are read once a process, through `functools.cache`, and then shared by all calls."""

from typing import Any

import numpy as np


def hashable(setting: Any) -> Any:
    """A setting with its lists as tuples, as a cache needs it."""
    return tuple(map(hashable, setting)) if isinstance(setting, list | tuple) else setting


def read_only(array: np.ndarray) -> np.ndarray:
    """The same array, marked so that it is shared between methods and not copied for each."""
    array.flags.writeable = False
    return array

"""Data are read once a process, through `functools.cache`, and then shared by all calls."""

from typing import Any

import numpy as np


def hashable(setting: Any) -> Any:
    """Return a setting with its lists as tuples, as a cache needs it.

    >>> hashable([1, [2, 3]])
    (1, (2, 3))
    """
    return tuple(map(hashable, setting)) if isinstance(setting, list | tuple) else setting


def read_only(array: np.ndarray) -> np.ndarray:
    """Return the same array, marked so that it is shared between methods and not copied for each.

    >>> read_only(np.ones(2)).flags.writeable
    False
    """
    array.flags.writeable = False
    return array

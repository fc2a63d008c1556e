"""The generators behind `numpy.random.rand` and `random.random`, and numba's copies of them."""

import pickle
import random
from collections.abc import Collection
from typing import Any

import numpy as np

from rbench.study import numba_internals

GLOBAL_GENERATORS = ("numpy", "python", "numba")
_OBJECTS = (np.random.random.__self__, random.random.__self__)  # type: ignore[attr-defined]
GLOBAL_INDEX = {id(generator): index for index, generator in enumerate(_OBJECTS)}


def global_generator(index: int) -> Any:
    """NumPy's or Python's. It is pickled as this call, because a copy would escape the seeding."""
    return _OBJECTS[index]


def seed_globals(key: bytes, which: Collection[str]) -> None:
    """Seed the generators named in `which` from a `key` of 32 bytes."""
    if "numpy" in which:
        np.random.seed(np.frombuffer(key[:16], "<u4"))
    if "python" in which:
        random.seed(int.from_bytes(key[16:]))
    if "numba" in which and numba_internals.is_imported():
        numba_internals.seed_generators(key)


def global_states() -> dict[str, Any]:
    """The state of each, to see afterwards whether anything drew from it."""
    states = {"numpy": pickle.dumps(np.random.get_state(legacy=False)), "python": random.getstate()}
    if numba_internals.is_imported():
        return states | {"numba": numba_internals.generator_states()}
    return states

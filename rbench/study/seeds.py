"""Random streams. Each depends on the seed, the realization and a name, and on nothing else."""

import hashlib
import pickle
import random
import sys
from collections.abc import Collection
from typing import Any

import numpy as np


class Stream:
    """The generator of one function, rewound for each call.

    The problem's is `default_rng(SeedSequence(seed, spawn_key=(realization,)))`. A method's or metric's key
    goes on with a hash of its name.
    """

    def __init__(self, seed: int, name: str | None) -> None:
        self._seed = seed
        self._key = () if name is None else (int.from_bytes(hashlib.sha256(name.encode()).digest()[:16]),)
        self._realization = -1

    def generator(self, realization: int) -> np.random.Generator:
        # Restoring a state is ten times cheaper than seeding, but it does not undo `rng.spawn`.
        if realization == self._realization and not self._sequence.n_children_spawned:
            self._bits.state = self._state
        else:
            self._start(realization)
        return self._generator

    def _start(self, realization: int) -> None:
        self._realization = realization
        self._sequence = np.random.SeedSequence(self._seed, spawn_key=(realization, *self._key))
        self._bits = np.random.PCG64(self._sequence)
        self._state = self._bits.state
        self._generator = np.random.Generator(self._bits)

    def seed_globals(self, realization: int, which: Collection[str]) -> None:
        """Seed the global generators named in `which`, independently of this stream's own."""
        key = hashlib.sha256(repr((self._seed, realization, self._key)).encode()).digest()
        if "numpy" in which:
            np.random.seed(np.frombuffer(key[:16], "<u4"))
        if "python" in which:
            random.seed(int.from_bytes(key[16:]))
        if "numba" in which and "numba" in sys.modules:
            for offset, pointer in enumerate(_numba_pointers()):
                sys.modules["numba"]._helperlib.rnd_seed(
                    pointer, hashlib.sha256(key + bytes([offset])).digest()
                )


GLOBAL_GENERATORS = ("numpy", "python", "numba")


def global_generator(index: int) -> Any:
    """The objects behind `numpy.random.rand` and `random.random`. A copy of one would escape the seeding."""
    return _GLOBAL_OBJECTS[index]


_GLOBAL_OBJECTS = (np.random.mtrand._rand, vars(random)["_inst"])
GLOBAL_INDEX = {id(generator): index for index, generator in enumerate(_GLOBAL_OBJECTS)}


def global_states() -> dict[str, Any]:
    """The state of each global generator, to see afterwards whether anything drew from it."""
    found: dict[str, Any] = {
        "numpy": pickle.dumps(np.random.get_state(legacy=False)),
        "python": random.getstate(),
    }
    if "numba" in sys.modules:
        found["numba"] = [
            sys.modules["numba"]._helperlib.rnd_get_state(pointer) for pointer in _numba_pointers()
        ]
    return found


def _numba_pointers() -> tuple[int, int]:
    """Compiled code has its own copies of NumPy's and Python's global generators."""
    helpers = sys.modules["numba"]._helperlib
    return helpers.rnd_get_np_state_ptr(), helpers.rnd_get_py_state_ptr()

"""Random streams. Each depends on the seed, the realization and a name, and on nothing else."""

import hashlib
import pickle
import random
import sys
from collections.abc import Collection, Iterable, Iterator
from typing import Any

import numpy as np
from numpy.random.bit_generator import ISpawnableSeedSequence

_PCG_MULTIPLIER = 0x2360ED051FC65DA44385DF649FCCF645
_BITS_128 = 2**128 - 1


class Stream:
    """The generator of one function, rewound for each call.

    The problem's is `default_rng(SeedSequence(seed, spawn_key=(index,)))`, where the index is the realization's,
    or the block's if the problem is vectorized. A method's or metric's key goes on with a hash of its name.
    """

    def __init__(self, seed: int, name: str | None) -> None:
        self._seed = seed
        self._key = () if name is None else (int.from_bytes(hashlib.sha256(name.encode()).digest()[:16]),)
        self._sequence = _Sequence(seed, self._key)
        self._bits = np.random.PCG64(self._sequence)
        self._generator = np.random.Generator(self._bits)
        self._first, self._states = 0, list[Any]()

    def generators(self, indices: Iterable[int], among: range) -> Iterator[np.random.Generator]:
        """Yield the generator at the start of each index's stream. Seeding all of `among` at once is far cheaper."""
        if not self._first <= among.start <= among.stop <= self._first + len(self._states):
            self._first, self._states = among.start, _pcg_states(self._seed, among, self._key)
        first, states, sequence, bits = self._first, self._states, self._sequence, self._bits
        for index in indices:
            sequence.index, sequence.built = index, None
            bits.state = states[index - first]
            yield self._generator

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


class _Sequence(ISpawnableSeedSequence):
    """Stands for the current `SeedSequence`, and builds it only for code that asks, as `rng.spawn` does."""

    def __init__(self, seed: int, key: tuple[int, ...]) -> None:
        self._seed, self._key, self.index = seed, key, 0
        self.built: np.random.SeedSequence | None = None

    def _real(self) -> np.random.SeedSequence:
        self.built = self.built or np.random.SeedSequence(self._seed, spawn_key=(self.index, *self._key))
        return self.built

    def generate_state(self, n_words: int, dtype: Any = np.uint32) -> Any:
        return self._real().generate_state(n_words, dtype)

    def spawn(self, n_children: int) -> Any:
        return self._real().spawn(n_children)

    def __getattr__(self, name: str) -> Any:
        return getattr(self._real(), name)

    def __reduce__(self) -> Any:
        return self._real().__reduce__()


def _pcg_states(seed: int, indices: range, key: tuple[int, ...]) -> list[dict[str, Any]]:
    """`PCG64(SeedSequence(seed, spawn_key=(index, *key))).state` for many indices: O'Neill's seeding, on arrays."""

    def hashes(constant: int, multiplier: int, skip: int = 0) -> Any:
        constant = constant * pow(multiplier, skip, 2**32) % 2**32
        while True:
            before, constant = constant, constant * multiplier % 2**32
            yield np.uint32(before), np.uint32(constant)

    def mixed(word: np.ndarray, constants: Any) -> np.ndarray:
        before, after = next(constants)
        word = (word ^ before) * after
        return word ^ (word >> 16)

    pool = list(np.random.SeedSequence(seed).pool[:, None])
    constants = hashes(0x43B0D7E5, 0x931E8875, skip=4 * max(len(_words(seed)), 4))
    for word in (
        np.array(indices, np.uint32),
        *(np.array([w], np.uint32) for part in key for w in _words(part)),
    ):
        for place in range(4):
            value = np.uint32(0xCA01F9DD) * pool[place] - np.uint32(0x4973F715) * mixed(word, constants)
            pool[place] = value ^ (value >> 16)
    constants = hashes(0x8B51F9DD, 0x58F38DED)
    words = np.stack([mixed(pool[place % 4], constants) for place in range(8)], 1).astype("<u4").view("<u8")
    states = []
    for high, low, step_high, step_low in words.tolist():
        step = (step_high << 65 | step_low << 1 | 1) & _BITS_128
        state = (((high << 64 | low) + step) * _PCG_MULTIPLIER + step) & _BITS_128
        states.append(
            {"bit_generator": "PCG64", "state": {"state": state, "inc": step}, "has_uint32": 0, "uinteger": 0}
        )
    return states


def _words(number: int) -> list[int]:
    return [number >> shift & 0xFFFFFFFF for shift in range(0, max(number.bit_length(), 1), 32)]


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

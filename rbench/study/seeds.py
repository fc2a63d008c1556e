"""Random streams. Each depends on the seed, the realization and a name, and on nothing else."""

import ctypes
import hashlib
import pickle
import random
import sys
from collections.abc import Collection, Iterable, Iterator
from typing import Any

import numpy as np
from numpy.random.bit_generator import ISpawnableSeedSequence

_PCG_MULTIPLIER = 0x2360ED051FC65DA44385DF649FCCF645
type _Wide = tuple[np.ndarray, np.ndarray]  # the low and high words of numbers modulo 2**128


class Stream:
    """The generator of one function, rewound for each call.

    The problem's is `default_rng(SeedSequence(seed, spawn_key=(index,)))`, where the index is the realization's,
    or the block's if the problem is vectorized. A method's or metric's key goes on with a hash of its name.
    """

    def __init__(self, seed: int, name: str | None) -> None:
        self._seed = seed
        self._key = () if name is None else (int.from_bytes(hashlib.sha256(name.encode()).digest()[:16]),)
        self._sequence = _Sequence(seed, self._key)
        self._generator = np.random.Generator(bits := np.random.PCG64(self._sequence))
        self._state, self._spare, self._order = _memory_of(bits)
        self._first, self._states = 0, list[bytes]()

    def generators(self, indices: Iterable[int], among: range) -> Iterator[np.random.Generator]:
        """Yield the generator at the start of each index's stream. Seeding all of `among` at once is far cheaper."""
        if not self._first <= among.start <= among.stop <= self._first + len(self._states):
            words = np.ascontiguousarray(_pcg_states(self._seed, among, self._key)[:, self._order])
            self._first, self._states = among.start, words.view("V32").ravel().tolist()
        first, states, sequence, state, spare = (
            self._first,
            self._states,
            self._sequence,
            self._state,
            self._spare,
        )
        for index in indices:
            sequence.index, sequence.built, state[:], spare[0] = index, None, states[index - first], 0
            yield self._generator

    def position(self) -> bytes:
        return bytes(self._state)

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


def _memory_of(bits: np.random.PCG64) -> tuple[memoryview, memoryview, list[int]]:
    """The generator's state, its flag for a spare half of a draw, and the order of the state's four words.

    Assigning to `bits.state` costs more than a cheap cell does. NumPy gives the address, but not the layout.
    """
    bits.state = {
        "bit_generator": "PCG64",
        "state": {"state": 1 << 64, "inc": 3 << 64 | 2},
        "has_uint32": 1,
        "uinteger": 0,
    }
    address = bits.ctypes.state_address  # of a pointer to the state, and then the flag
    state = memoryview(
        (ctypes.c_char * 32).from_address(ctypes.c_void_p.from_address(address).value or 0)
    ).cast("B")
    spare = (
        memoryview((ctypes.c_char * 4).from_address(address + ctypes.sizeof(ctypes.c_void_p)))
        .cast("B")
        .cast("i")
    )
    if sorted(order := state.cast("Q").tolist()) != [0, 1, 2, 3] or spare[0] != 1:
        raise RuntimeError(f"NumPy {np.__version__} lays out PCG64 in a way that rbench does not know.")
    return state, spare, order


def _pcg_states(seed: int, indices: range, key: tuple[int, ...]) -> np.ndarray:
    """The state and increment of `PCG64(SeedSequence(seed, spawn_key=(index, *key)))`, each as a low and a high word.

    This is O'Neill's seeding, on arrays of indices.
    """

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
    high, low, step_high, step_low = words.T
    step = step_low << 1 | 1, step_high << 1 | step_low >> 63
    return np.stack([*_sum(_product(_sum((low, high), step), _PCG_MULTIPLIER), step), *step], axis=1)


def _sum(a: _Wide, b: _Wide) -> _Wide:
    return (low := a[0] + b[0]), a[1] + b[1] + (low < a[0])


def _product(a: _Wide, factor: int) -> _Wide:
    high, low = map(np.uint64, divmod(factor, 2**64))
    (a1, a0), (b1, b0) = ((word >> 32, word & 0xFFFFFFFF) for word in (a[0], low))
    middle = a1 * b0 + (a0 * b0 >> 32)
    carry = a1 * b1 + (middle >> 32) + ((a0 * b1 + (middle & 0xFFFFFFFF)) >> 32)
    return a[0] * low, carry + a[0] * high + a[1] * low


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

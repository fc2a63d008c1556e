"""NumPy's PCG64 generator, seeded for many realizations at once and rewound in place.

This is the one module that relies on how NumPy lays out and seeds it. tests/study/test_seeds.py compares the two.
"""

import ctypes
from collections.abc import Iterator
from typing import NamedTuple

import numpy as np

# The constants of PCG64, and of NumPy's SeedSequence.
_MULTIPLIER = 0x2360ED051FC65DA44385DF649FCCF645
_INPUT_HASH, _OUTPUT_HASH = (0x43B0D7E5, 0x931E8875), (0x8B51F9DD, 0x58F38DED)
_MIX_LEFT, _MIX_RIGHT = np.uint32(0xCA01F9DD), np.uint32(0x4973F715)
_POOL_SIZE = 4

type _UInt128 = tuple[np.ndarray, np.ndarray]  # the low and the high words


class Memory(NamedTuple):
    """Writable views into a generator."""

    state: memoryview  # 32 bytes
    has_spare: memoryview  # whether half of a 64-bit draw is left over
    word_order: list[int]  # of the columns of `seeded_states` in `state`


def memory_of(bits: np.random.PCG64) -> Memory:
    """Assigning to `bits.state` costs more than a cheap cell does. NumPy gives the address, but not the layout."""
    # Each word of this state holds its own number, which shows their order.
    numbered = {"state": 1 << 64, "inc": 3 << 64 | 2}
    bits.state = {"bit_generator": "PCG64", "state": numbered, "has_uint32": 1, "uinteger": 0}  # type: ignore[typeddict-item]
    address = bits.ctypes.state_address  # of a pointer to the state, and then the flag
    state = _bytes_at(ctypes.c_void_p.from_address(address).value or 0, 32)
    has_spare = _bytes_at(address + ctypes.sizeof(ctypes.c_void_p), 4).cast("i")
    order = state.cast("Q").tolist()
    if sorted(order) != [0, 1, 2, 3] or has_spare[0] != 1:
        raise RuntimeError(f"NumPy {np.__version__} lays out PCG64 in a way that rbench does not know.")
    return Memory(state, has_spare, order)


def seeded_states(seed: int, indices: range, key: tuple[int, ...]) -> np.ndarray:
    """For each index, the state and the increment of `PCG64(SeedSequence(seed, spawn_key=(index, *key)))`.

    A row has the low and the high word of the one, and then of the other.
    """
    high, low, increment_high, increment_low = _seed_words(seed, indices, key).T
    increment = increment_low << 1 | 1, increment_high << 1 | increment_low >> 63
    state = _sum(_product(_sum((low, high), increment), _MULTIPLIER), increment)
    return np.stack([*state, *increment], axis=1)


def _seed_words(seed: int, indices: range, key: tuple[int, ...]) -> np.ndarray:
    """`SeedSequence.generate_state(4, uint64)` for each index. It goes on from the pool of the seed alone."""
    pool = list(np.random.SeedSequence(seed).pool[:, None])
    constants = _hash_constants(*_INPUT_HASH, skip=_POOL_SIZE * max(len(_words(seed)), _POOL_SIZE))
    key_words = [np.array([word], np.uint32) for part in key for word in _words(part)]
    for word in (np.array(indices, np.uint32), *key_words):
        for place in range(_POOL_SIZE):
            mixed = _MIX_LEFT * pool[place] - _MIX_RIGHT * _hashed(word, *next(constants))
            pool[place] = mixed ^ (mixed >> 16)
    constants = _hash_constants(*_OUTPUT_HASH)
    halves = [_hashed(pool[place % _POOL_SIZE], *next(constants)) for place in range(8)]
    return np.stack(halves, axis=1).astype("<u4").view("<u8")


def _hash_constants(constant: int, multiplier: int, skip: int = 0) -> Iterator[tuple[np.uint32, np.uint32]]:
    constant = constant * pow(multiplier, skip, 2**32) % 2**32
    while True:
        before, constant = constant, constant * multiplier % 2**32
        yield np.uint32(before), np.uint32(constant)


def _hashed(word: np.ndarray, mask: np.uint32, factor: np.uint32) -> np.ndarray:
    word = (word ^ mask) * factor
    return word ^ (word >> 16)


def _sum(a: _UInt128, b: _UInt128) -> _UInt128:
    low = a[0] + b[0]
    return low, a[1] + b[1] + (low < a[0])


def _product(a: _UInt128, factor: int) -> _UInt128:
    high, low = map(np.uint64, divmod(factor, 2**64))
    # The high word of the low words' product, from their halves.
    (a1, a0), (b1, b0) = ((word >> 32, word & 0xFFFFFFFF) for word in (a[0], low))
    middle = a1 * b0 + (a0 * b0 >> 32)
    carry = a1 * b1 + (middle >> 32) + ((a0 * b1 + (middle & 0xFFFFFFFF)) >> 32)
    return a[0] * low, carry + a[0] * high + a[1] * low


def _words(number: int) -> list[int]:
    return [number >> shift & 0xFFFFFFFF for shift in range(0, max(number.bit_length(), 1), 32)]


def _bytes_at(address: int, count: int) -> memoryview:
    return memoryview((ctypes.c_char * count).from_address(address)).cast("B")

"""Random streams. Each depends on the seed, the realization and a name, and on nothing else."""

import hashlib
from collections.abc import Collection, Iterable, Iterator
from typing import Any

import numpy as np
from numpy.random.bit_generator import ISpawnableSeedSequence

from rbench.study import pcg
from rbench.study.global_generators import seed_globals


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
        self._memory = pcg.memory_of(bits)
        self._first, self._states = 0, list[bytes]()  # the seeded states, from the index `_first` on

    def generators(self, indices: Iterable[int], among: range) -> Iterator[np.random.Generator]:
        """Yield the generator at the start of each index's stream. Seeding all of `among` at once is far cheaper."""
        if not self._first <= among.start <= among.stop <= self._first + len(self._states):
            words = pcg.seeded_states(self._seed, among, self._key)[:, self._memory.word_order]
            self._first, self._states = among.start, np.ascontiguousarray(words).view("V32").ravel().tolist()
        # The loop runs once for each cell, so it reads only local names.
        first, states, sequence = self._first, self._states, self._sequence
        state, has_spare, _ = self._memory
        for index in indices:
            sequence.index, sequence.built = index, None
            state[:], has_spare[0] = states[index - first], 0
            yield self._generator

    def position(self) -> bytes:
        return bytes(self._memory.state)

    def seed_globals(self, realization: int, which: Collection[str]) -> None:
        """Seed the global generators named in `which`, independently of this stream's own."""
        seed_globals(hashlib.sha256(repr((self._seed, realization, self._key)).encode()).digest(), which)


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

"""Streams are seeded on arrays and written into NumPy's generator. They must equal NumPy's own seeding."""

import hashlib

import numpy as np
import pytest

from rbench.study.seeds import Stream


@pytest.mark.parametrize("seed", [0, 7, 2**32, 2**200 + 1])
@pytest.mark.parametrize("name", [None, "methods.mine"])
def test_streams_equal_numpy_s(seed, name):
    key = () if name is None else (int.from_bytes(hashlib.sha256(name.encode()).digest()[:16]),)
    for among in (range(300), range(99_999_990, 100_000_000)):
        for index, generator in zip(among, Stream(seed, name).generators(among, among), strict=True):
            expected = np.random.default_rng(np.random.SeedSequence(seed, spawn_key=(index, *key)))
            # One 32-bit draw leaves a spare half, which must not reach the next realization.
            assert generator.random(dtype=np.float32) == expected.random(dtype=np.float32)
            assert generator.bit_generator.state == expected.bit_generator.state
            assert generator.spawn(1)[0].random() == expected.spawn(1)[0].random()

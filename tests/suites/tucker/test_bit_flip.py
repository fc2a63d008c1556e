import numpy as np
import pytest

from rbench.suites.tucker.bit_flip import flip_bits
from tests.reference import tucker as reference

SAMPLES = {
    "gaussian": lambda rng, size, count: rng.standard_normal((size, count)),
    "heavy tails": lambda rng, size, count: rng.standard_cauchy((size, count)),
    "offset": lambda rng, size, count: rng.standard_normal((size, count)) + 30,
    "graded": lambda rng, size, count: rng.standard_normal((size, count)) * np.logspace(0, -6, size)[:, None],
    "rank two": lambda rng, size, count: rng.standard_normal((size, 2)) @ rng.standard_normal((2, count)),
    "zero columns": lambda rng, size, count: rng.standard_normal((size, count)) * (rng.random(count) < 0.5),
}


@pytest.mark.parametrize("kind", SAMPLES)
def test_the_flips_are_those_of_a_search_over_every_bit(kind):
    rng = np.random.default_rng(0)
    compared = 0
    for _ in range(40):
        size, count = rng.integers(1, 12), rng.integers(1, 45)
        rank = rng.integers(1, min(size, 5) + 1)
        A = SAMPLES[kind](rng, size, count)
        B = rng.choice([-1.0, 1.0], (count, rank))
        start, basis = B.T.copy(), np.eye(rank, size)
        for done, (_, lead) in enumerate(reference.flips(A, B), 1):
            if lead < 1e-11:  # a tie, which rounding settles
                break
            signs = start.copy()
            flip_bits(A, signs, basis, done)
            assert np.array_equal(signs.T, B)
            compared += 1
        # Whatever the ties, it stops only where no flip helps, at the polar factor of its signs.
        norm = flip_bits(A, start, basis, 10_000)
        assert not list(reference.flips(A, start.T.copy()))
        assert norm == pytest.approx(np.linalg.norm(A @ start.T, "nuc"), rel=1e-10)
        assert norm == pytest.approx(reference.l1(A, basis.T), rel=1e-10)
    assert compared > 200

import numpy as np
import pytest

from rbench.suites.tucker.bit_flip import _screen, flip_bits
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


def test_the_flips_are_the_same_near_full_rank():
    """Non-negative samples give nearly equal rows of signs, so the bounds are loose and the screen decides."""
    rng, compared = np.random.default_rng(1), 0
    for size, count, rank in [(12, 20, 11), (9, 14, 9), (14, 8, 10), (16, 24, 8)]:
        A = rng.random((size, count)) * np.logspace(0, -3, size)[:, None]
        B = np.where(rng.random((count, rank)) < 0.1, -1.0, 1.0)
        signs = B.T.copy()
        for _, lead in reference.flips(A, B):
            flip_bits(A, signs, np.eye(rank, size), 1)
            if lead > 1e-11:
                assert np.array_equal(signs.T, B)
                compared += 1
            signs = B.T.copy()
    assert compared > 60


@pytest.mark.parametrize("scale", [1e-15, 1, 1e15])
@pytest.mark.parametrize("kind", SAMPLES)
def test_the_screen_keeps_the_best_flips_and_no_others(kind, scale):
    rng = np.random.default_rng(2)
    for size, count, rank in [(10, 12, 9), (6, 30, 6), (12, 5, 8), (7, 9, 1)]:
        A, signs = scale * SAMPLES[kind](rng, size, count), rng.choice([-1.0, 1.0], (rank, count))
        signs[-1] = signs[0]
        flipped = signs * (1 - 2 * np.eye(signs.size).reshape(-1, rank, count))
        norms = np.linalg.svdvals(flipped @ A.T).sum(axis=1)
        bits, bounds = np.arange(signs.size), np.full(signs.size, np.inf)
        kept = set(bits[: _screen(A, signs, signs @ A.T, bits, bounds, signs.size, -np.inf)])
        assert set(np.flatnonzero(norms >= norms.max() * (1 - 1e-12))) <= kept
        assert kept <= set(np.flatnonzero(norms >= norms.max() * (1 - 2e-6)))

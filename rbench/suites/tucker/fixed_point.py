"""L1-PCA by the fixed-point iteration U <- polar(A sgn(A'U)) (Chachlakis 2021, equation 2.34).

Few signs change from one step to the next. Single precision, at twice the speed, finds those that may have;
each is then settled in double precision, and S = sgn(U'A) A' is updated by the changes alone. The iterates
are those of the plain iteration.
"""

import math

import numpy as np

from rbench.compiled import kernel, leaf
from rbench.linalg.bases import polar
from rbench.linalg.lanes import WIDTH, above, fma, load, lowest_bit, prefetch, store
from rbench.linalg.products import inner, multiply, multiply_transposed, transposed
from rbench.suites.tucker.bit_flip import signs_of

MAX_ITERATIONS = 10_000
TILE = 32  # samples whose signs share an integer: two registers of float32
CHUNK = 1024  # such integers that are checked together


@kernel(error_model="numpy")
def fixed_point(A: np.ndarray, basis: np.ndarray, tol: float) -> float:
    """Iterate on `basis`, in place, until the L1 norm of `basis @ A` gains at most `tol` of itself.

    Returns that norm.
    """
    rank, size = basis.shape
    tiles = -(-A.shape[1] // TILE)
    samples, signs, S = transposed(A), signs_of(A, basis), np.empty((rank, size))
    multiply_transposed(signs, A, S)
    directions, bits = np.empty((tiles * size, TILE), np.float32), np.empty((tiles * rank, 2), np.intp)
    _tile(samples, signs, directions, bits)
    step = min(max(CHUNK // rank, 1), tiles)
    rough_basis, projections = np.empty((rank, size), np.float32), np.empty((step * rank, TILE), np.float32)
    doubts = np.empty((step * rank, 2), np.intp)
    norm = inner(S, basis)
    for _ in range(MAX_ITERATIONS):
        polar(S, basis)
        changed = _update_signs(samples, directions, basis, bits, S, rough_basis, projections, doubts)
        previous, norm = norm, inner(S, basis)
        if not changed or norm - previous <= tol * previous:
            break
    return norm


@leaf
def _tile(samples: np.ndarray, signs: np.ndarray, directions: np.ndarray, bits: np.ndarray) -> None:
    """Lay out the samples, at unit length, as (size, TILE) matrices, one below another.

    For each tile and basis vector, `bits` marks the samples of sign +1 and those of sign -1. Zero samples are in
    neither set, so they are never in doubt.
    """
    count, size = samples.shape
    rank = len(signs)
    for tile in range(len(bits) // rank):
        present = 0
        for k in range(TILE):
            sample = samples[min(tile * TILE + k, count - 1)]
            energy = inner(sample, sample) if tile * TILE + k < count else 0.0
            scale = 1.0 / math.sqrt(energy) if energy else 0.0
            present |= (energy > 0.0) << k
            for i in range(size):
                directions[np.uintp(tile * size + i), k] = scale * sample[i]
        for row in range(rank):
            negative = 0
            for k in range(0, TILE, WIDTH):
                start = tile * TILE + k
                negative |= above(0.0, load(signs, row * count + start, count - start)) << k
            bits[tile * rank + row, 0], bits[tile * rank + row, 1] = present & ~negative, present & negative


@leaf
def _update_signs(
    samples: np.ndarray,
    directions: np.ndarray,
    basis: np.ndarray,
    bits: np.ndarray,
    S: np.ndarray,
    rough_basis: np.ndarray,
    projections: np.ndarray,
    doubts: np.ndarray,
) -> bool:
    """Bring the signs and S up to date with `basis`. Returns whether any sign changed."""
    changed = False
    rank, size = basis.shape
    for row in range(rank):
        for i in range(size):
            rough_basis[row, i] = basis[row, i]
    error = (size + 4) * 2.0**-24  # bounds the rounding of a float32 product of unit vectors
    for first in range(0, len(bits), len(projections)):
        lines = min(len(projections), len(bits) - first)
        multiply(
            rough_basis,
            directions[first // rank * size : (first + lines) // rank * size],
            projections[:lines],
        )
        found = 0
        for line in range(lines):  # without branches, which could not be predicted
            low, high = load(projections, line * TILE, TILE), load(projections, line * TILE + TILE // 2, TILE)
            small = above(error, low) | above(error, high) << TILE // 2
            large = above(low, -error) | above(high, -error) << TILE // 2
            at = np.uintp(first + line)
            doubtful = small & bits[at, 0] | large & bits[at, 1]
            doubts[np.uintp(found), 0], doubts[np.uintp(found), 1] = first + line, doubtful
            found += doubtful != 0
        for doubt in range(found):
            line, doubtful = doubts[doubt, 0], doubts[doubt, 1]
            tile, vector = divmod(np.uint32(line), np.uint32(rank))
            if doubt + 2 < found and size > 4 * WIDTH:
                coming = doubts[doubt + 2, 0] // rank * TILE + lowest_bit(doubts[doubt + 2, 1])
                for i in range(0, size, WIDTH):
                    prefetch(samples, coming * size + i)
            while doubtful:
                k = lowest_bit(doubtful)
                doubtful &= doubtful - 1
                sample = samples[np.intp(tile) * TILE + k]
                negative = inner(basis[vector], sample) < 0.0
                if negative != bits[line, 1] >> k & 1:
                    bits[line, 0] ^= 1 << k
                    bits[line, 1] ^= 1 << k
                    weight, changed = 2.0 - 4.0 * negative, True
                    for i in range(0, size, WIDTH):
                        into, left = np.intp(vector) * size + i, size - i
                        store(S, into, left, fma(weight, load(sample, i, left), load(S, into, left)))
    return changed

"""L1-PCA by the fixed-point iteration U <- polar(A sgn(A'U)) (Chachlakis 2021, equation 2.34).

Few signs change from one step to the next. Single precision, at twice the speed, finds those that may have;
each is then settled in double precision, and S = sgn(U'A) A' is updated by the changes alone. The iterates
are those of the plain iteration.
"""

import math

import numpy as np

from rbench.compiled import kernel
from rbench.linalg.bases import polar
from rbench.linalg.lanes import WIDTH, above, fma, leaf, load, lowest_bit, store, width
from rbench.linalg.products import inner, multiply, multiply_transposed, transposed
from rbench.suites.tucker.bit_flip import signs_of

MAX_ITERATIONS = 10_000
TILE = 64  # samples that are projected together


@kernel(error_model="numpy")
def fixed_point(A: np.ndarray, basis: np.ndarray, tol: float) -> float:
    """Iterate on `basis`, in place, until the L1 norm of `basis @ A` gains at most `tol` of itself.

    Returns that norm.
    """
    rank, size = basis.shape
    tiles = -(-A.shape[1] // TILE)
    samples, first_signs, S = transposed(A), signs_of(A, basis), np.empty((rank, size))
    multiply_transposed(first_signs, A, S)
    directions, signs = np.zeros((tiles * size, TILE), np.float32), np.empty((tiles * rank, TILE), np.float32)
    _tile(A, samples, first_signs, directions, signs, np.empty(TILE))
    rough_basis, projections = np.empty((rank, size), np.float32), np.empty((rank, TILE), np.float32)
    norm = inner(S, basis)
    for _ in range(MAX_ITERATIONS):
        polar(S, basis)
        _update_signs(samples, directions, basis, signs, S, rough_basis, projections)
        previous, norm = norm, inner(S, basis)
        if norm - previous <= tol * previous:
            break
    return norm


@leaf
def _tile(
    A: np.ndarray,
    samples: np.ndarray,
    first_signs: np.ndarray,
    directions: np.ndarray,
    signs: np.ndarray,
    scales: np.ndarray,
) -> None:
    """Lay out the samples, at unit length, and their signs in tiles, one below another.

    Zero samples and the padding get the sign NaN, which is never in doubt.
    """
    size, count = A.shape
    rank = first_signs.shape[0]
    for tile in range(directions.shape[0] // size):
        start = tile * TILE
        filled = min(TILE, count - start)
        for k in range(filled):
            energy = inner(samples[start + k], samples[start + k])
            scales[k] = 1.0 / math.sqrt(energy) if energy else 0.0
        for i in range(size):
            for k in range(filled):
                directions[tile * size + i, k] = scales[k] * A[i, np.uintp(start + k)]
        for row in range(rank):
            for k in range(TILE):
                signs[tile * rank + row, k] = (
                    first_signs[row, start + k] if k < filled and scales[k] else np.nan
                )


@leaf
def _update_signs(
    samples: np.ndarray,
    directions: np.ndarray,
    basis: np.ndarray,
    signs: np.ndarray,
    S: np.ndarray,
    rough_basis: np.ndarray,
    projections: np.ndarray,
) -> None:
    """Bring `signs` and S up to date with `basis`."""
    rank, size = basis.shape
    for row in range(rank):
        for i in range(size):
            rough_basis[row, i] = basis[row, i]
    error = (size + 4) * 2.0**-24  # bounds the rounding of a float32 product of unit vectors
    for tile in range(directions.shape[0] // size):
        multiply(rough_basis, directions[tile * size : (tile + 1) * size], projections)
        for row in range(rank):
            doubtful = 0
            for k in range(0, TILE, width(signs)):
                sign, projection = (
                    load(signs, (tile * rank + row) * TILE + k, TILE),
                    load(projections, row * TILE + k, TILE),
                )
                doubtful |= above(error, fma(sign, projection, 0.0)) << k
            while doubtful:
                k = lowest_bit(doubtful)
                doubtful &= doubtful - 1
                sample = samples[tile * TILE + k]
                sign_now = -1.0 if inner(basis[row], sample) < 0.0 else 1.0
                if sign_now != signs[tile * rank + row, k]:
                    signs[tile * rank + row, k] = sign_now
                    for i in range(0, size, WIDTH):
                        at, left = row * size + i, size - i
                        store(S, at, left, fma(2.0 * sign_now, load(sample, i, left), load(S, at, left)))

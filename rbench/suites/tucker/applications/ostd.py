"""Online stochastic tensor decomposition (Sobral, Javed, Jung, Bouwmans and Zahzah 2015)."""

import math

import numpy as np
from numpy.typing import ArrayLike

from rbench.arguments import as_count
from rbench.compiled import kernel
from rbench.errors import InputError
from rbench.linalg.products import gram_matrix, inner
from rbench.suites.tucker.inputs import as_tensor

_TOL = 1e-6  # of a change's norm, for each pixel
_MAX_ITERATIONS = 1000
_BLOCK = 256  # pixels, whose part of the basis stays in the first cache


class OSTD:
    """Splits each frame z into a background L c and a sparse foreground e, and learns the basis L as it goes.

    Pixels must be on the scale 0-1, as the penalties are absolute: 1 / sqrt(pixels) on the squares of L and c, and
    ten times that on |e|. Sobral et al. (2015) treat each unfolding as one vector and average the results. Those
    vectors are permutations of each other, so one of them is enough.

    Parameters
    ----------
    rank : int
        The number of vectors in L.

    Examples
    --------
    >>> model = OSTD(rank=2)
    >>> model.update(np.full((6, 8), 0.5)).shape
    (6, 8)
    >>> model.coefficients(np.full((6, 8), 0.4)).shape
    (2,)
    """

    def __init__(self, rank: int = 10) -> None:
        self.rank, self.count = as_count(rank, "rank"), 0

    def update(self, frame: ArrayLike) -> np.ndarray:
        """Learn from the next frame, and return its background."""
        frame = as_tensor(frame, f"Frame {self.count + 1}")
        if not self.count:
            self._shape, self._ridge = frame.shape, frame.size**-0.5
            self._start(frame)
        elif not self._basis.any():  # black frames give no basis, and none grows from zero
            self._start(self._checked(frame))
        c, target = self._split(self._checked(frame))
        self._squares += np.outer(c, c)
        _learn(self._basis, self._squares, self._products, c, target)
        self._factorise()
        self.count += 1
        return (c @ self._basis).reshape(frame.shape)

    def coefficients(self, frame: ArrayLike) -> np.ndarray:
        """A frame's c in the present basis."""
        if not self.count:
            raise InputError("OSTD has no basis before its first update.")
        return self._split(self._checked(as_tensor(frame, "The frame")))[0]

    def _checked(self, frame: np.ndarray) -> np.ndarray:
        if frame.shape != self._shape:
            raise InputError(f"The frame has shape {frame.shape}, but the first had {self._shape}.")
        return frame.ravel()

    def _start(self, frame: np.ndarray) -> None:
        self._basis = np.tile(frame.ravel(), (self.rank, 1))  # L, a vector in each row
        self._squares, self._products = self._ridge * np.eye(self.rank), np.zeros(self._basis.shape)
        self._factorise()

    def _factorise(self) -> None:
        gram = np.empty((self.rank, self.rank))
        gram_matrix(self._basis, gram)
        self._inverse = np.linalg.inv(gram + self._ridge * np.eye(self.rank))

    def _split(self, z: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        """Alternate ridge regression for c and soft thresholding for e. Return c and z - e."""
        c, target, projections = np.zeros(self.rank), z.copy(), self._basis @ z
        for _ in range(_MAX_ITERATIONS):
            before, c = c, self._inverse @ projections
            change = _threshold(self._basis, z, c, 10 * self._ridge, target, projections)
            if max(math.dist(c, before), change) < _TOL * z.size:
                break
        return c, target


@kernel(fastmath={"reassoc", "contract"})
def _threshold(
    L: np.ndarray, z: np.ndarray, c: np.ndarray, limit: float, target: np.ndarray, projections: np.ndarray
) -> float:
    """Set `target` to z - e and `projections` to L `target`, in one pass over L. Return the norm of e's change."""
    room, change = np.empty(_BLOCK), 0.0
    projections[:] = 0.0
    for start in range(0, z.size, _BLOCK):
        pixels, kept = z[start : start + _BLOCK], target[start : start + _BLOCK]
        fit = _combine(L, c, start, room)
        for i in range(fit.size):
            new = fit[i] + min(max(pixels[i] - fit[i], -limit), limit)
            change += (new - kept[i]) ** 2
            kept[i] = new
        for j in range(c.size):
            projections[j] += inner(L[j, start : start + _BLOCK], kept)
    return math.sqrt(change)


@kernel(fastmath={"reassoc", "contract"})
def _learn(L: np.ndarray, A: np.ndarray, B: np.ndarray, c: np.ndarray, target: np.ndarray) -> None:
    """B += c target', and a step of coordinate descent for each row of L in turn, kept within the unit ball."""
    fit = np.empty(target.size)
    for j in range(c.size):
        row, products, weight, step, energy = L[j], B[j], c[j], 1 / A[j, j], 0.0
        for start in range(0, target.size, _BLOCK):
            _combine(L, A[j], start, fit[start:])
        for i in range(target.size):
            products[i] += weight * target[i]
            row[i] += step * (products[i] - fit[i])
            energy += row[i] ** 2
        if energy > 1:
            row *= energy**-0.5


@kernel(fastmath={"contract"})
def _combine(L: np.ndarray, weights: np.ndarray, start: int, room: np.ndarray) -> np.ndarray:
    """One block of `weights` L, at the front of `room`."""
    out = room[: min(_BLOCK, L.shape[1] - start)]
    out[:] = 0.0
    for j in range(weights.size):
        weight, row = weights[j], L[j, start:]
        for i in range(out.size):
            out[i] += weight * row[i]
    return out

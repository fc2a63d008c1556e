"""Online stochastic tensor decomposition (Sobral, Javed, Jung, Bouwmans and Zahzah 2015)."""

import numpy as np
from numpy.typing import ArrayLike

from rbench.errors import InputError
from rbench.suites.tucker.inputs import as_count, as_tensor

_TOL = 1e-6  # of a change's norm, for each pixel
_MAX_ITERATIONS = 1000


class OSTD:
    """Splits each frame z into a background L c and a sparse foreground e, and learns the basis L as it goes.

    Pixels must be on the scale 0-1, as the penalties are absolute: 1 / sqrt(pixels) on the squares of L and c, and
    ten times that on |e|. The authors treat each unfolding as one vector and average the results. Those vectors are
    permutations of each other, so one of them is enough.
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
        self._products += np.outer(c, target)
        L, A = self._basis, self._squares
        for j in range(self.rank):
            L[j] += (self._products[j] - A[j] @ L) / A[j, j]
            L[j] /= max(float(np.linalg.norm(L[j])), 1.0)
        self._factorise()
        self.count += 1
        return (c @ L).reshape(frame.shape)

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
        self._inverse = np.linalg.inv(self._basis @ self._basis.T + self._ridge * np.eye(self.rank))

    def _split(self, z: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        """Alternate ridge regression for c and soft thresholding for e. Return c and z - e."""
        L, limit = self._basis, 10 * self._ridge
        c, target = np.zeros(self.rank), z
        for _ in range(_MAX_ITERATIONS):
            before = c, target
            c = self._inverse @ (L @ target)
            fit = c @ L
            target = fit + (z - fit).clip(-limit, limit)
            if max(np.linalg.norm(c - before[0]), np.linalg.norm(target - before[1])) < _TOL * z.size:
                break
        return c, target

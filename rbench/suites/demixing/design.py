"""The map t -> A [Phi Psi] t from stacked coefficients to noiseless measurements, and its gradient."""

import numpy as np

from rbench.compiled import kernel
from rbench.suites.demixing.model import Measurements
from rbench.suites.demixing.transforms import analyze, synthesize


class Design:
    """Applies the operator and the fast transforms in turn."""

    def __init__(self, data: Measurements) -> None:
        self.operator, self.transpose, self.bases = data.operator, data.operator.T, data.bases

    def apply(self, t: np.ndarray) -> np.ndarray:
        return self.operator @ synthesize(self.bases, t)

    def gradient(self, residual: np.ndarray) -> np.ndarray:
        return analyze(self.bases, self.transpose @ (residual / len(residual)))

    def gradient_for_hard_step(
        self, residual: np.ndarray, t: np.ndarray, count: int, step: float
    ) -> np.ndarray:
        """The gradient, save that it may be zero at atoms that no hard step of up to `step` can select."""
        return self.gradient(residual)


class DenseDesign(Design):
    """For a matrix: transforms its rows once, so that a sparse t costs only its own columns.

    It holds one more array of the matrix's size for each basis but the identity, and the columns used so far.
    """

    def __init__(self, data: Measurements) -> None:
        super().__init__(data)
        measurements, length = data.operator.shape
        self.blocks = tuple(np.ascontiguousarray(b.analyze(data.operator), float).view() for b in data.bases)
        for block in self.blocks:
            block.flags.writeable = False  # gives both one type in the kernels
        self.columns = np.empty((2 * length, measurements))  # filled from the top: the rest stays unmapped
        self.slots = np.full(2 * length, -1)
        self.used = 0
        self.sensitivity = max(map(_largest_column_norm, self.blocks)) / measurements
        self.known: tuple[np.ndarray, np.ndarray] | None = None  # a residual and its whole gradient

    def apply(self, t: np.ndarray) -> np.ndarray:
        result = np.zeros(self.columns.shape[1])
        self.used = _combine(*self.blocks, self.columns, self.slots, self.used, t, result)
        return result

    def gradient_for_hard_step(
        self, residual: np.ndarray, t: np.ndarray, count: int, step: float
    ) -> np.ndarray:
        if self.known is not None:
            gradient = np.zeros(len(t))
            if _support_is_safe(
                self.columns, self.slots, *self.known, self.sensitivity, residual, t, count, step, gradient
            ):
                return gradient
        self.known = residual, self.gradient(residual)
        return self.known[1]


@kernel
def _largest_column_norm(matrix: np.ndarray) -> float:
    squares = np.zeros(matrix.shape[1])
    for i in range(len(matrix)):
        for j in range(len(squares)):
            squares[j] += matrix[i, j] ** 2
    largest = 0.0
    for square in squares:
        largest = max(largest, square)
    return largest**0.5


@kernel(fastmath={"contract"})
def _combine(
    first: np.ndarray,
    second: np.ndarray,
    columns: np.ndarray,
    slots: np.ndarray,
    used: int,
    t: np.ndarray,
    result: np.ndarray,
) -> int:
    """Add the columns of [first second] with weights t, copying each into a row of `columns` on first use."""
    length = first.shape[1]
    for atom in range(len(t)):
        weight = t[atom]
        if weight != 0:
            if slots[atom] < 0:
                block, j = (first, atom) if atom < length else (second, atom - length)
                for i in range(len(result)):
                    columns[used, i] = block[i, j]
                slots[atom] = used
                used += 1
            slot = slots[atom]
            for i in range(len(result)):
                result[i] += weight * columns[slot, i]
    return used


@kernel(fastmath={"reassoc", "contract"})
def _support_is_safe(
    columns: np.ndarray,
    slots: np.ndarray,
    known_residual: np.ndarray,
    known_gradient: np.ndarray,
    sensitivity: float,
    residual: np.ndarray,
    t: np.ndarray,
    count: int,
    step: float,
    gradient: np.ndarray,
) -> bool:
    """Fill in the gradient on the support of t, and tell whether no other atom can displace one of those.

    By Cauchy-Schwarz, no entry of the gradient has moved by more than `sensitivity` times the distance
    between two residuals, here the known one or zero. So the test is exact, and it spares a pass over the whole matrix.
    """
    weakest, outside, size, moved, energy = np.inf, 0.0, 0, 0.0, 0.0
    for i in range(len(residual)):
        moved += (residual[i] - known_residual[i]) ** 2
        energy += residual[i] ** 2
    for atom in range(len(t)):
        if t[atom] == 0:
            outside = max(outside, abs(known_gradient[atom]))
            continue
        total, slot = 0.0, slots[atom]
        for i in range(len(residual)):
            total += columns[slot, i] * residual[i]
        gradient[atom] = total / len(residual)
        weakest = min(weakest, abs(t[atom]) - step * abs(gradient[atom]))
        size += 1
    bound = min(outside + sensitivity * moved**0.5, sensitivity * energy**0.5)
    return size == count and step * bound < weakest

"""Thresholding, in place."""

import numpy as np

from rbench.compiled import kernel


@kernel
def keep_largest(values: np.ndarray, count: int, floor: float) -> None:
    """Zero all but the `count` largest magnitudes; ties go to the lowest index.

    `floor` is any number that `count` magnitudes are known to reach. A high one saves work.
    """
    heap = np.full(count, floor)  # the largest magnitudes so far, the least of them first
    for j in range(len(values)):
        size = abs(values[j])
        if size > heap[0]:
            parent, child = 0, 1
            while child < count:
                if child + 1 < count and heap[child + 1] < heap[child]:
                    child += 1
                if heap[child] >= size:
                    break
                heap[parent] = heap[child]
                parent, child = child, 2 * child + 1
            heap[parent] = size
    least, surplus = heap[0], -count
    for j in range(len(values)):
        reaches = abs(values[j]) >= least
        values[j] = values[j] if reaches else 0.0
        surplus += reaches
    for j in range(len(values) - 1, -1, -1):
        if surplus <= 0:
            break
        if abs(values[j]) == least:
            values[j], surplus = 0.0, surplus - 1


@kernel
def shrink(values: np.ndarray, amount: float) -> None:
    """Move each value towards zero by `amount`."""
    for j in range(len(values)):
        values[j] -= min(max(values[j], -amount), amount)


@kernel(fastmath={"reassoc"})
def project_l1(values: np.ndarray, radius: float) -> None:
    """Project onto the L1 ball, by Michelot's method: the amount rises to its exact value without a sort."""
    amount, active = 0.0, len(values) + 1
    while True:
        total, count = 0.0, 0
        for j in range(len(values)):
            above = abs(values[j]) > amount
            total += abs(values[j]) * above
            count += above
        if total <= radius or count >= active:
            break
        amount, active = (total - radius) / count, count
    shrink(values, amount)

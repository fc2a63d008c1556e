"""Checks on arguments. Each returns its argument in the form that the suite computes with."""

import math

import numpy as np
from numpy.typing import ArrayLike

from rbench.arguments import as_count
from rbench.compiled import kernel
from rbench.errors import InputError


def hermitian(matrix: ArrayLike, name: str) -> np.ndarray:
    """Return a finite Hermitian matrix, as contiguous complex128."""
    matrix = np.ascontiguousarray(matrix, dtype=complex)
    if matrix.ndim != 2 or not 2 <= matrix.shape[0] == matrix.shape[1]:
        raise InputError(
            f"{name} must be a square covariance matrix of size 2 or more, not of shape {matrix.shape}. "
            "For snapshots Y, pass sample_covariance(Y)."
        )
    asymmetry, peak = _asymmetry(matrix)
    if not math.isfinite(asymmetry):
        raise InputError(f"{name} has NaN or infinite entries.")
    if asymmetry > 1e-6 * peak * matrix.size:
        raise InputError(f"{name} is not Hermitian. For snapshots Y, pass sample_covariance(Y).")
    return matrix


def source_count(sources: int, size: int) -> int:
    """Return a number of sources that leaves a coarray of this size a noise subspace."""
    if as_count(sources, "sources") >= size:
        raise InputError(f"Too many sources: a coarray of size {size} resolves {size - 1}, not {sources}.")
    return int(sources)


def vector(values: ArrayLike, name: str, low: float = -1e15, high: float = 1e15) -> np.ndarray:
    """Return one or more real numbers from `low` to `high`, as a float vector."""
    return np.array(numbers(values, name, low, high), float)


def numbers(values: ArrayLike, name: str, low: float, high: float) -> list[float]:
    """Like `vector`, as a list. For a few numbers, a loop is quicker than NumPy's `min` and `max`."""
    array = np.asarray(values)
    if array.ndim > 1 or not array.size or array.dtype.kind not in "iuf":
        raise InputError(f"{name} must be a list of real numbers, not {values!r}.")
    items = array.tolist() if array.ndim else [array.item()]
    for item in items:
        if not low <= item <= high:
            raise InputError(f"{name} must be from {low:g} to {high:g}, not {values!r}.")
    return items


def source_powers(powers: ArrayLike, sources: int | None = None) -> list[float]:
    """Return a power for each source, given that or one for all."""
    given = numbers(powers, "powers", 0, 1e150)
    if sources is None or len(given) == sources:
        return given
    if len(given) > 1:
        raise InputError(f"There are {sources} sources but {len(given)} powers.")
    return given * sources


@kernel
def _asymmetry(matrix: np.ndarray) -> tuple[float, float]:
    """Return the sum of the entries of |A - A^H|, and the largest of |A|, by real and imaginary parts."""
    total, peak = 0.0, 0.0
    for i in range(len(matrix)):
        for j in range(i + 1):
            a, b = matrix[i, j], matrix[j, i]
            total += abs(a.real - b.real) + abs(a.imag + b.imag)
            peak = max(peak, abs(a.real), abs(a.imag))
    return total, peak

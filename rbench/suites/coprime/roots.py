"""All roots of a complex polynomial, by the Aberth-Ehrlich iteration (Bini 1996, Numerical Algorithms 13).

A pass costs the square of the degree, where the companion matrix's eigenvalues cost its cube.
"""

import math

import numpy as np

from rbench.compiled import kernel
from rbench.linalg.eigen import EPSILON

MAX_PASSES = 60
MAX_ERROR = 1e-9


def polynomial_roots(coefficients: np.ndarray) -> np.ndarray:
    """Return the roots, given complex coefficients from the highest power down. The two ends must not be zero."""
    roots = np.empty(len(coefficients) - 1, complex)
    # Rounding splits a multiple root. Only the eigenvalues then keep the mean of its parts accurate.
    return roots if _aberth(coefficients, roots) else np.roots(coefficients).astype(complex)


@kernel(error_model="numpy", fastmath={"contract", "reassoc"})
def _aberth(a: np.ndarray, roots: np.ndarray) -> bool:
    """Fill in `roots`, starting near the unit circle. Returns whether each is known to within MAX_ERROR."""
    degree = len(roots)
    x, y, settled, sizes = np.empty(degree), np.empty(degree), np.zeros(degree, np.bool_), np.abs(a)
    for k in range(degree):
        radius, angle = (1 + 2 / degree) ** (1 - 2 * (k % 2)), (2 * math.pi * k + 0.7) / degree
        x[k], y[k] = radius * math.cos(angle), radius * math.sin(angle)
    left = degree
    for _ in range(MAX_PASSES):
        for k in range(degree):
            if settled[k]:
                continue
            z, square = complex(x[k], y[k]), x[k] ** 2 + y[k] ** 2
            outside = square > 1  # then the reversed polynomial at 1 / z cannot overflow
            at, length = (_reciprocal(z), square**-0.5) if outside else (z, square**0.5)
            value, slope, rounding = 0j, 0j, 0.0
            for i in range(degree + 1):
                term = np.uintp(degree - i if outside else i)
                slope, value, rounding = (
                    slope * at + value,
                    value * at + a[term],
                    rounding * length + sizes[term],
                )
            if outside:
                slope = at * (degree * value - at * slope)
            steepness = math.sqrt(slope.real**2 + slope.imag**2)
            rounding = 4 * EPSILON * (rounding + steepness * math.sqrt(square))  # of the sum, and of z itself
            pull_x = pull_y = 0.0
            for j in range(degree):
                dx, dy = z.real - x[j], z.imag - y[j]
                weight = 1 / (dx * dx + dy * dy + 1e-300)
                pull_x, pull_y = pull_x + dx * weight, pull_y - dy * weight
            roots[k] = z = z - value * _reciprocal(slope - value * complex(pull_x, pull_y))
            x[k], y[k] = z.real, z.imag
            if value.real**2 + value.imag**2 <= rounding**2:
                if not rounding < MAX_ERROR * steepness * max(square, 1.0):
                    return False
                settled[k], left = True, left - 1
        if not left:
            return True
    return False


@kernel(error_model="numpy")
def _reciprocal(z: complex) -> complex:
    scale = 1 / (z.real**2 + z.imag**2)
    return complex(z.real * scale, -z.imag * scale)

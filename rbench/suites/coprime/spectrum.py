"""All local minima of a real trigonometric polynomial, such as the MUSIC spectrum, without a grid.

f(u) = c_0 + 2 Re sum c_n exp(jnu). On an interval, f' is within a known distance of the cubic that has its
values and slopes at the ends. An interval is halved until that cubic shows f' to be monotone or free of roots,
so close minima are not missed. Newton's method then finds each to rounding.
"""

import math

import numpy as np

from rbench.compiled import kernel

_DEPTH = 14  # halvings, after which the cubic is exact to rounding


@kernel(error_model="numpy")
def local_minima(c: np.ndarray, low: float, high: float, places: np.ndarray) -> int:
    """Put the minima in (low, high), ascending, in `places`. Returns their number."""
    fifth = 0.0  # bounds the fifth derivative of f
    for n in range(1, len(c)):
        fifth += 2.0 * float(n) ** 5 * abs(c[n])
    intervals = 1 + int(len(c) * (high - low) / 1.5)
    ends = np.empty((_DEPTH + 1, 3))  # a stack of right ends: u, f', f''
    found, a = 0, low
    _, slope_a, bend_a = evaluate(c, a)
    for interval in range(1, intervals + 1):
        top, ends[0, 0] = 0, low + (high - low) * interval / intervals
        _, ends[0, 1], ends[0, 2] = evaluate(c, ends[0, 0])
        while top >= 0:
            b, slope_b, bend_b = ends[top, 0], ends[top, 1], ends[top, 2]
            width = b - a
            # The cubic, and its derivative, lie within the range of their Bezier control points.
            left, right = slope_a + width * bend_a / 3, slope_b - width * bend_b / 3
            middle = 3 * (right - left) / width
            rootless = _excludes_zero(
                min(slope_a, left, right, slope_b), max(slope_a, left, right, slope_b), fifth * width**4 / 384
            )
            monotone = _excludes_zero(
                min(bend_a, middle, bend_b), max(bend_a, middle, bend_b), fifth * width**3 / 124
            )
            if rootless or monotone or top == _DEPTH or width * len(c) < 1.5 / 2**_DEPTH:
                if slope_a < 0 <= slope_b and found < len(places):
                    places[found] = _newton_root(c, a, b, a + width * slope_a / (slope_a - slope_b))
                    found += 1
                top, a, slope_a, bend_a = top - 1, b, slope_b, bend_b
            else:
                top += 1
                ends[top, 0] = a + width / 2
                _, ends[top, 1], ends[top, 2] = evaluate(c, ends[top, 0])
    return found


@kernel(inline="always")
def _excludes_zero(least: float, most: float, error: float) -> bool:
    return least >= error or most <= -error


@kernel(error_model="numpy")
def _newton_root(c: np.ndarray, a: float, b: float, u: float) -> float:
    """Return the root of f' in the bracket (a, b), starting from u."""
    for _ in range(60):
        _, slope, bend = evaluate(c, u)
        a, b = (u, b) if slope < 0 else (a, u)
        previous, u = u, u - slope / bend
        if not a <= u <= b:
            u = (a + b) / 2
        if abs(u - previous) < 1e-9:
            break
    return u


@kernel(fastmath={"contract"})
def evaluate(c: np.ndarray, u: float) -> tuple[float, float, float]:
    """Return f, f' and f''."""
    turn = complex(math.cos(u), math.sin(u))
    phase, value, slope, bend = 2 * turn, c[0].real, 0.0, 0.0
    for n in range(1, len(c)):
        term = c[n] * phase
        value, slope, bend = value + term.real, slope - n * term.imag, bend - n * n * term.real
        phase *= turn
    return value, slope, bend

"""Writes numbers to the digits that their errors support, or in the form that a table asks for."""

import math
from dataclasses import dataclass, replace
from typing import Literal

type Errors = Literal["parentheses", "pm", "compact", "none"]

NONE = "\N{EN DASH}"
ERROR_NOTES = {
    "parentheses": "Standard errors are in parentheses.",
    "pm": "Values are ± one standard error.",
    "compact": "Parentheses hold the standard error of the last digits.",
    "none": "",
}


@dataclass(frozen=True)
class NumberForm:
    percent: bool = False
    digits: int | None = None  # after the point; by default as many as the error supports
    scientific: bool = False
    errors: Errors = "parentheses"


def last_digit(se: float) -> int:
    """The power of ten of the last digit worth printing: one digit of the error, or two if it is below 3."""
    mantissa, exponent = f"{se:.1e}".split("e")
    if float(mantissa) >= 9.5:
        return int(exponent)
    return int(exponent) - (float(mantissa) < 3)


def has_error(value: float, se: float) -> bool:
    """Whether the error is more than round-off."""
    return math.isfinite(value) and math.isfinite(se) and se > max(1e-12 * abs(value), 1e-300)


def exact(value: float, digits: int = 4) -> str:
    """Write a number that has no error, to these significant digits."""
    if math.isnan(value):
        return NONE
    text = f"{float(f'{value:.{digits}g}'):z.4g}"
    return text.replace("e-0", "e-").replace("e+0", "e").replace("e+", "e")


def with_error(value: float, se: float, form: NumberForm) -> str:
    """Write a value with its standard error.

    >>> with_error(0.0512, 0.0022, NumberForm(percent=True, digits=1))
    '5.1 (0.2)'
    >>> with_error(0.0512, 0.0042, NumberForm(scientific=True, errors="pm"))
    '(5.1 ± 0.4)e-2'
    """
    (centre, error), power = _written([value, se], se, form)
    is_exact = form.digits is None and not has_error(value, se)
    if form.errors == "none" or not math.isfinite(value + se) or is_exact:
        return centre + power
    if form.errors == "compact":
        return f"{centre}({error if float(error) >= 1 else error.lstrip('0.') or 0}){power}"
    if form.errors == "pm":
        return f"({centre} ± {error}){power}" if power else f"{centre} ± {error}"
    return f"{centre}{power} ({error}{power})"


def upper_bound(high: float, form: NumberForm) -> str:
    return with_error(float(f"{high:.2g}"), math.nan, replace(form, digits=1 if form.scientific else None))


def with_interval(value: float, low: float, high: float, form: NumberForm) -> str:
    if math.isnan(value):
        return NONE
    (centre, below, above), power = _written([value, low, high], (high - low) / 2, form)
    if form.errors == "none" or math.isnan(high - low):
        return centre + power
    return f"{centre} [{below}, {above}]{power}"


def measured(value: float, se: float, *, compact: bool = False) -> str:
    """Write 0.0635 ± 0.0009, or 0.0635(9)."""
    return with_error(value, se, NumberForm(errors="compact" if compact else "pm"))


def bounded(value: float, low: float, high: float) -> str:
    """Write 0.81 [0.78, 0.84], to the digits that the interval's shorter side supports."""
    half = min(high - value, value - low) or (high - low) / 2
    if not has_error(value, half) or math.isnan(high - low):
        return exact(value)
    if high - low > 100 * half:
        return f"{exact(value, 2)} [{exact(low, 2)}, {exact(high, 2)}]"
    (centre, below, above), power = _written([value, low, high], half, NumberForm())
    return f"{centre} [{below}, {above}]{power}"


def rounded(value: float, error: float) -> str:
    """Write one number to the digits that its error supports, and nothing for NaN."""
    (text,), power = _written([value], error, NumberForm())
    return "" if math.isnan(value) else text + power


def _written(numbers: list[float], error: float, form: NumberForm) -> tuple[list[str], str]:
    """Round numbers alike, and return them with their common power of ten."""
    factor = 100 if form.percent else 1
    numbers, error = [number * factor for number in numbers], error * factor
    known = has_error(numbers[0], error)
    if not math.isfinite(numbers[0]) or not (known or form.scientific or form.digits is not None):
        return [*map(exact, numbers)], ""
    size = max(abs(number) for number in numbers if math.isfinite(number))
    if form.scientific and numbers[0]:
        size = abs(numbers[0])
    magnitude = math.floor(math.log10(size)) if size else 0
    if form.digits is None:
        last = max(last_digit(error), magnitude - 8) if known else magnitude - 3
        exponent = magnitude if form.scientific or not -3 <= magnitude <= 5 else 0
        digits = exponent - last
    else:
        exponent, digits = magnitude if form.scientific or magnitude > 14 else 0, form.digits
    if form.scientific and round(size / 10.0**exponent, digits) >= 10:
        exponent, digits = exponent + 1, digits + (form.digits is None)
    texts = [f"{round(number / 10.0**exponent, digits):z.{max(0, digits)}f}" for number in numbers]
    return texts, f"e{exponent}" if exponent or (form.scientific and size) else ""

"""Numbers in the form that a table asks for."""

import math
from dataclasses import replace

from rbench.report.table_specs import NumberForm
from rbench.report.wording import NONE, exact, has_error, last_digit

ERROR_NOTES = {
    "parentheses": "Standard errors are in parentheses.",
    "pm": "Values are ± one standard error.",
    "compact": "Parentheses hold the standard error of the last digits.",
    "none": "",
}


def with_error(value: float, se: float, form: NumberForm) -> str:
    """Write a value with its standard error.

    >>> with_error(0.0512, 0.0022, NumberForm(percent=True, digits=1))
    '5.1 (0.2)'
    >>> with_error(0.0512, 0.0042, NumberForm(scientific=True, errors="pm"))
    '(5.1 ± 0.4)e-2'
    """
    (centre, error), power = _written([value, se], se, form)
    if (
        form.errors == "none"
        or not math.isfinite(value + se)
        or (form.digits is None and not has_error(value, se))
    ):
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
    return (
        centre + ("" if form.errors == "none" or math.isnan(high - low) else f" [{below}, {above}]") + power
    )


def _written(numbers: list[float], error: float, form: NumberForm) -> tuple[list[str], str]:
    """Round numbers alike, and return them with their common power of ten."""
    factor = 100 if form.percent else 1
    numbers, error = [number * factor for number in numbers], error * factor
    known = has_error(numbers[0], error)
    if not math.isfinite(numbers[0]) or not (known or form.scientific or form.digits is not None):
        return [*map(exact, numbers)], ""
    size = (
        abs(numbers[0])
        if form.scientific and numbers[0]
        else max(abs(n) for n in numbers if math.isfinite(n))
    )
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

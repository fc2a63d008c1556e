"""Numbers as the reader sees them."""

import math
from collections.abc import Mapping
from typing import Any

from rbench.report.labels import Names

NONE = "\N{EN DASH}"


def last_digit(se: float) -> int:
    """The power of ten of the last digit worth printing: one digit of the error, or two if it is below 3."""
    mantissa, exponent = f"{se:.1e}".split("e")
    if float(mantissa) >= 9.5:
        return int(exponent)
    return int(exponent) - (float(mantissa) < 3)


def _written(numbers: list[float], digit: int) -> tuple[list[str], int]:
    """Round to a power of ten. Very large or small numbers come with a common exponent."""
    size = max(abs(number) for number in numbers if math.isfinite(number))
    magnitude = math.floor(math.log10(size)) if size else 0
    digit = max(digit, magnitude - 8)
    exponent = magnitude if magnitude < -3 or magnitude > 5 else 0
    scaled = (round(number / 10.0**exponent, exponent - digit) + 0.0 for number in numbers)
    return [f"{number:.{max(0, exponent - digit)}f}" for number in scaled], exponent


def exact(value: float) -> str:
    return (
        NONE
        if math.isnan(value)
        else f"{value + 0.0:.4g}".replace("e-0", "e-").replace("e+0", "e").replace("e+", "e")
    )


def has_error(value: float, se: float) -> bool:
    return math.isfinite(value) and math.isfinite(se) and se > max(1e-12 * abs(value), 1e-300)


def measured(value: float, se: float, *, compact: bool = False) -> str:
    """Write 0.0635 ± 0.0009, or 0.0635(9), to the digits that the standard error supports."""
    if not has_error(value, se):
        return exact(value)
    (centre, error), exponent = _written([value, se], last_digit(se))
    power = f"e{exponent}" if exponent else ""
    if compact and float(error):
        return f"{centre}({error if float(error) >= 1 else error.lstrip('0.')}){power}"
    return f"({centre} ± {error}){power}" if power else f"{centre} ± {error}"


def bounded(value: float, low: float, high: float) -> str:
    """Write 0.81 [0.78, 0.84], to the digits that the interval supports."""
    value, low, high = float(value), float(low), float(high)
    half = min(high - value, value - low) or (high - low) / 2
    if not has_error(value, half) or math.isnan(high - low):
        return exact(value)
    if high - low > 100 * half:
        return f"{exact(float(f'{value:.2g}'))} [{exact(float(f'{low:.2g}'))}, {exact(float(f'{high:.2g}'))}]"
    (centre, below, above), exponent = _written([value, low, high], last_digit(half))
    return f"{centre} [{below}, {above}]" + (f"e{exponent}" if exponent else "")


def rounded(value: float, error: float) -> str:
    """Write one number to the digits that its error supports."""
    if not has_error(value, error):
        return "" if math.isnan(value) else exact(value)
    (text,), exponent = _written([value], last_digit(error))
    return text + (f"e{exponent}" if exponent else "")


def percent(share: float) -> str:
    """Write a share so that only none is 0% and only all is 100%."""
    if math.isnan(share):
        return NONE
    return "<1%" if 0 < share < 0.005 else ">99%" if 0.995 <= share < 1 else f"{share:.0%}"


def time_unit(seconds: float) -> tuple[str, float]:
    return ("s", 1.0) if seconds >= 1 else ("ms", 1e-3) if seconds >= 1e-3 else ("µs", 1e-6)


def duration(seconds: float) -> str:
    if math.isnan(seconds):
        return NONE
    seconds = float(f"{seconds:.2g}")
    unit, size = time_unit(seconds)
    return f"{seconds / size:g} {unit}"


def counted(count: int, noun: str) -> str:
    return f"{count:,} {noun}{'' if count == 1 else 's'}"


def evidence(claim: Mapping[Any, Any], names: Names) -> str:
    """Write the numbers behind a claim's verdict."""
    parts = []
    if claim["comparisons"] > 1:
        parts.append(
            "Of {comparisons:,} comparisons, {held:,} hold and {contradicted:,} fail".format_map(claim)
        )
    if isinstance(claim["estimator"], str):
        text = f"{names.method(claim['estimator'])} has {measured(claim['value'], claim['se'])}"
        text += f" ({claim['point']})" if claim["point"] else ""
        if not math.isnan(claim["target_value"]):
            text += f" against {measured(claim['target_value'], claim['target_se'])}"
            text += f" for {names(claim['target'])}" if claim["target"] else ""
            text += f" at {claim['target_point']}" if claim["target_point"] else ""
        lead = ("Worst: " if claim["verdict"] == "does not hold" else "Closest: ") if parts else ""
        parts.append(lead + text)
    if claim["note"]:
        parts.append(claim["note"])
    return " ".join(part if part[-1] in ".?" else f"{part}." for part in parts)

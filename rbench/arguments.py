"""Checks of the numbers and names that the suites' functions take. Each returns its value, or raises InputError."""

import math
from collections.abc import Collection
from typing import Any

import numpy as np

from rbench.errors import InputError, did_you_mean


def as_count(value: Any, name: str, least: int = 1, most: float = math.inf) -> int:
    """Return a whole number within bounds."""
    if type(value) is int and least <= value <= most:
        return value
    if isinstance(value, bool) or not isinstance(value, (int, np.integer)) or not least <= int(value) <= most:
        bounds = f"of at least {least}" if most == math.inf else f"from {least} to {most}"
        raise InputError(f"{name} must be a whole number {bounds}, not {value!r}.")
    return int(value)


def as_number(
    value: Any, name: str, least: float = 0.0, most: float = math.inf, *, strict: bool = False
) -> float:
    """Return a finite number within bounds; `strict` excludes the lower one."""
    if type(value) in (int, float) and least < value < most:
        return float(value)
    number = (
        float(value)
        if isinstance(value, (float, int, np.floating, np.integer)) and not isinstance(value, bool)
        else math.nan
    )
    if not (math.isfinite(number) and least <= number <= most) or (strict and number == least):
        interval = f"{'(' if strict else '['}{least:g}, {most:g}]"
        raise InputError(f"{name} must be a finite number in {interval}, not {value!r}.")
    return number


def as_choice(value: Any, name: str, choices: Collection[str]) -> str:
    """Return one of the choices."""
    if not isinstance(value, str) or value not in choices:
        raise InputError(
            f"{name} must be one of {', '.join(choices)}, not {value!r}.{did_you_mean(value, list(choices))}"
        )
    return value

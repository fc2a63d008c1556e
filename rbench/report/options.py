"""Readers for the values that the declarations of styles, figures and tables have in common."""

import math
import re
from collections.abc import Iterator
from contextlib import contextmanager, suppress

from rbench.analysis.selection import as_list
from rbench.errors import InputError

Size = tuple[float, float]  # width and height, in inches
MOST_INCHES = 50


@contextmanager
def errors_about(what: str) -> Iterator[None]:
    """Name the declaration in any error."""
    try:
        yield
    except InputError as error:
        raise InputError(f"{what}: {error}") from None


def file_name(name: object) -> str:
    if not re.fullmatch(r"\w[\w.-]{0,99}", str(name)):
        raise InputError("its name is that of its files, so use letters, digits, '_', '-' and '.'.")
    return str(name)


def number(value: object, key: str, low: float = -math.inf, high: float = math.inf) -> float:
    if isinstance(value, int | float | str) and not isinstance(value, bool):
        with suppress(ValueError):
            if math.isfinite(float(value)) and low <= float(value) <= high:
                return float(value)
    limits = f" from {low:g} to {high:g}" if math.isfinite(high) else ""
    raise InputError(f"{key} takes a number{limits}, not {value!r}.")


def flag(value: object, key: str) -> bool:
    """Read true or false, also as YAML 1.1 spells them."""
    if str(value).lower() not in ("true", "yes", "on", "false", "no", "off"):
        raise InputError(f"{key} is true or false, not {value!r}.")
    return str(value).lower() in ("true", "yes", "on")


def is_none(value: object) -> bool:
    return str(value).lower() in ("none", "false", "no", "off")


def size(value: object) -> Size:
    if len(as_list(value)) != 2:
        raise InputError(f"size takes [width, height] in inches, not {value!r}.")
    width, height = (number(side, "size, in inches,", 0.5, MOST_INCHES) for side in as_list(value))
    return width, height

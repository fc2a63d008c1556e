"""`range(...)`, `linspace(...)` and `logspace(...)` in study files."""

import re
from decimal import Decimal
from typing import Any

from rbench.errors import InputError
from rbench.study.arithmetic import calculate
from rbench.study.unquoted import NUMBER, Unquoted, is_count, read_number

MAX_VALUES = 1_000_000
MAX_SPACED = 100_000
_CALL = re.compile(r"(?:np\.|numpy\.)?(range|linspace|logspace)\((.*)", re.DOTALL)
_USAGE = {
    "range": f"range(start, stop, step) of at most {MAX_VALUES:,} whole numbers",
    "linspace": f"linspace(first, last, count), with a count of at most {MAX_SPACED:,}",
    "logspace": f"logspace(first exponent, last exponent, count), with a count of at most {MAX_SPACED:,}, "
    "as logspace(-3, 0, 4) for 0.001 to 1",
}


def expand_sequences(value: Any) -> Any:
    """Turn each `range(1, 9, 2)` or the like into its numbers, spliced in if it stands in a list."""
    if isinstance(value, dict):
        return {key: expand_sequences(item) for key, item in value.items()}
    if isinstance(value, list):
        expanded = []
        for item in value:
            new = expand_sequences(item)
            expanded += new if isinstance(item, str) and isinstance(new, list) else [new]
        return expanded
    if not isinstance(value, str) or not (call := _CALL.fullmatch(value)):
        return value
    try:
        if not call[2].endswith(")"):
            raise ValueError
        arguments = [_number(text.strip().removeprefix("num=")) for text in call[2][:-1].split(",")]
        return _range(*arguments) if call[1] == "range" else _spaced(call[1] == "logspace", *arguments)
    except ArithmeticError, TypeError, ValueError:
        raise InputError(f"{value} must be {_USAGE[call[1]]}.") from None


def _number(text: str) -> Any:
    return read_number(text) if NUMBER.match(text) else calculate(text)


def _range(*bounds: int) -> list[int]:
    if len(range(*bounds)) > MAX_VALUES:
        raise ValueError
    return list(range(*bounds))


def _spaced(logarithmic: bool, first: float, last: float, count: int) -> list[Any]:
    """In decimal arithmetic, so that 0.3 is 0.3, and is the same value on a finer axis."""
    if not 1 <= count <= MAX_SPACED:
        raise ValueError
    start, stop = Decimal(str(first)), Decimal(str(last))
    steps = [start + (stop - start) * index / max(count - 1, 1) for index in range(count)]
    values = [float(10**step if logarithmic else step) for step in steps]
    if not all(abs(value) < float("inf") for value in values):
        raise ValueError
    # Whole numbers are like 1e3: counts, unless the function expects floats.
    return [Unquoted(f"{value:.0f}e0") for value in values] if all(map(is_count, values)) else values

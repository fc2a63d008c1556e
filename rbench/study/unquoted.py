"""Values that stand without quotes in a study file or an override, and can be read in several ways."""

import re
from typing import Any

from rbench.study.nested import map_leaves

SIGNS = "-+\N{MINUS SIGN}"  # the last comes with numbers pasted from a paper
NUMBER = re.compile(
    rf"([{SIGNS}]?((\d[\d_]*\.?[\d_]*|\.\d[\d_]*)([eE][{SIGNS}]?\d+)?|\.(inf|Inf|INF))|\.(nan|NaN|NAN))$"
)
FLAGS = {"yes": True, "on": True, "y": True, "no": False, "off": False, "n": False}
_BEGINNINGS = (
    rf"((?i:{'|'.join(FLAGS)}|none|infinity)|T|F)$",
    rf"[{SIGNS}(\d∞π]|\.\d",
    r"(?i:inf|nan|pi)\b|(np|numpy|math)\.(inf|nan|pi|e)\b",
    r"[\w.]+\(",  # sqrt(2)
    r"\w+ ?[*/^]+ ?[\d.]+$",  # n/2
)
AMBIGUOUS = re.compile("|".join(_BEGINNINGS))


class Unquoted(str):
    """Text that matches AMBIGUOUS, such as `no` or `1/2`. The function that takes it decides what it means."""

    __slots__ = ()


def read_number(text: str) -> int | float:
    """Read what matches NUMBER. `2e4` is a count, and `2.0e4` is not."""
    text = text.replace("_", "").replace("\N{MINUS SIGN}", "-").lower()
    if text.lstrip("+-").isdigit():
        return int(text)
    number = float(text.replace(".inf", "inf").replace(".nan", "nan"))
    return int(number) if "e" in text and is_count(number) and not re.search(r"\.0*e", text) else number


def is_count(number: float) -> bool:
    """Larger numbers stay floats, whose products cannot overflow in compiled code."""
    return abs(number) < 2**31 and float(number).is_integer()


def plain(value: Any) -> Any:
    """Read what is Unquoted in `value` where no function tells its kind: as a number if it is one, else as text."""

    def read(leaf: Any) -> Any:
        if not isinstance(leaf, Unquoted):
            return leaf
        return read_number(leaf) if NUMBER.match(leaf) else str(leaf)

    return map_leaves(read, value)

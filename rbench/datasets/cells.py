"""What the text of a table's cell may stand for."""

import re
from collections.abc import Collection
from typing import Literal

type Kind = Literal["empty", "number", "percentage", "other value", "text"]

NUMBER = r"(?i:[-+]?((\d+([.,]\d{3})*(,\d+|\.\d*)?|[.,]\d+)(e[-+]?\d+)?|nan|inf(inity)?))"
# Data that are no plain real numbers. They are never taken for names, so they are refused and not dropped.
_OTHER_VALUES = (
    r"n/?a|n\.[ad]\.|null|none|missing|<na>|nat|[-\N{EN DASH}\N{EM DASH}?.]+",  # missing values
    r"#(n/a|nv|[a-z/0]+[!?])|#{3,}",  # a spreadsheet's errors
    rf"\(?({NUMBER} ?[-+] ?)?{NUMBER} ?[ij]\)?",  # complex numbers
    rf"[-+]?[~$€£¥] ?{NUMBER}|{NUMBER} ?[$€£¥]|\({NUMBER}\)",  # money, and accountants' negative numbers
    r"[-+]?\d+([ '_\u202f]\d{3})+([.,]\d+)?",  # groups of digits
    r"[\d.]+d[-+]\d+",  # Fortran's exponents
)
_KINDS: dict[Kind, re.Pattern[str]] = {
    "empty": re.compile(""),
    "number": re.compile(NUMBER),
    "percentage": re.compile(rf"{NUMBER} ?%"),
    "other value": re.compile("|".join(_OTHER_VALUES), re.IGNORECASE),
}


def kind_of(cell: str) -> Kind:
    return next((kind for kind, pattern in _KINDS.items() if pattern.fullmatch(cell)), "text")


def is_number(cell: str) -> bool:
    return kind_of(cell) in ("number", "percentage")


def are_names(cells: Collection[str]) -> bool:
    """Whether none of a column's cells is a number, and most are text. So `NA` may be one name among others."""
    kinds = [kind_of(cell) for cell in cells if cell]
    return "number" not in kinds and 2 * kinds.count("text") >= len(kinds)

"""What the text of a table's cell may stand for."""

import re
from collections.abc import Sequence
from typing import Literal

type Kind = Literal["empty", "number", "percentage", "missing", "category", "value", "text"]

_DIGITS = r"((\d+([.,]\d{3})*(,\d+|\.\d*)?|[.,]\d+)(e[-+]?\d+)?)"
NUMBER = rf"(?i:[-+]?({_DIGITS}|nan|inf(inity)?))"
_PATTERNS: dict[Kind, str] = {
    "empty": "",
    "number": NUMBER,
    "percentage": rf"{NUMBER} ?%",
    "missing": r"n/?a|n\.[ad]\.|null|none|missing|<na>|nat|#(n/a|nv|[a-z/0]+[!?])|#{3,}|[-\N{EN DASH}\N{EM DASH}?.]+",
    "category": rf"true|false|yes|no|[<>≤≥]=? ?{NUMBER}",
    # Data that are no plain real numbers: complex ones, money, accountants' negatives, groups of digits, Fortran's.
    "value": rf"\(?({NUMBER} ?[-+] ?)?{NUMBER} ?[ij]\)?|[-+]?[~$€£¥] ?{NUMBER}|{NUMBER} ?[$€£¥]|\({NUMBER}\)"
    r"|[-+]?\d+([ '_\u202f]\d{3})+([.,]\d+)?|[\d.]+d[-+]\d+",
}
_KINDS = re.compile("|".join(f"(?P<{kind}>{pattern})" for kind, pattern in _PATTERNS.items()), re.IGNORECASE)
_WITH_UNIT = re.compile(rf"{NUMBER}(?P<unit> ?[^\d.,]+|/\d\d?)")


def kind_of(cell: str) -> Kind:
    match = _KINDS.fullmatch(cell)
    return match.lastgroup if match else "text"  # type: ignore[return-value]


def are_names(cells: Sequence[str]) -> bool:
    """Whether a column's cells are words or dates. `NA` may be a name among others, but `1 kg`, `2 kg` are not."""
    kinds = [kind_of(cell) for cell in cells]
    texts = [cell for cell, kind in zip(cells, kinds, strict=True) if kind == "text"]
    units = {(match := _WITH_UNIT.fullmatch(cell)) and match["unit"] for cell in texts}
    if None not in units and (len(units) == 1 or all(str(unit).startswith((" ", "/")) for unit in units)):
        return False
    return "number" not in kinds and 2 * len(texts) >= len(cells) - kinds.count("empty")

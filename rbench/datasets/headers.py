"""Where the data begin in the first rows of a table. A row that may be data is never passed over unsaid."""

import re
from itertools import pairwise, zip_longest
from statistics import median_high
from typing import NamedTuple

from rbench.datasets.cells import kind_of

_HEADINGS = re.compile(
    r"(?i)id|name|label|class|row|index|item|site|station|region|country|city|sample|subject|date|day|year|time"
)


class Top(NamedTuple):
    """Indices of rows."""

    header: int | None
    start: int  # the first row of data
    in_doubt: bool = False  # whether that row may as well be a header


def find_top(rows: list[list[str]]) -> Top | None:
    """The header is the last row above the data that fills most columns. None means that no row holds data."""
    kinds = [[kind_of(cell) for cell in row] for row in rows]
    filled = [sum(map(bool, row)) for row in rows]
    valued = [index for index, row in enumerate(kinds) if {"number", "percentage", "value"} & set(row)]
    if not valued:
        return None
    width = median_high(filled[index] for index in valued)
    columns = zip_longest(*(kinds[index] for index in valued[len(valued) // 2 :]), fillvalue="empty")
    usual = [max(column, key=column.count) for column in columns]  # each column's kind, well inside the data
    first_full = next(index for index in valued if filled[index] == width)
    header = None
    for index, row in enumerate(rows):
        found = {
            "text"
            if kind in ("percentage", "category") and kind != column
            else kind  # 5% or <5 may be a name
            for kind, column in zip(kinds[index], usual, strict=False)
            if column not in ("text", "empty") and set(row) - {"", "-"}
        }
        has_words = "text" in found
        is_data = bool(
            found & {"number", "percentage"} or (found & {"missing", "category", "value"} and not has_words)
        )
        # Such as "Rows,5" above a header or a gap, and "Run 7 of 2024" where spaces separate the columns.
        stands_apart = has_words or not set(range(index, first_full)) <= set(valued)
        if is_data and header is None and filled[index] != width and "text" in kinds[index] and stands_apart:
            continue
        if is_data or (header is not None and found == {"empty"} and 2 * filled[index] > width):
            is_header = _names_columns(row, [rows[i] for i in valued if i > index], header is not None)
            return Top(index, index + 1) if is_header else Top(header, index, is_header is None)
        if 2 * filled[index] > width and (header is None or filled[index] >= filled[header]):
            header = index
    return None


def _names_columns(row: list[str], below: list[list[str]], has_header: bool) -> bool | None:
    """Whether a row with numbers is a header, as `site,2019,2020` is and `s1,1,4` is not. None is doubt."""
    corner, *others = row
    is_number = kind_of(corner) == "number"
    numbers = [cell for cell in (row if is_number else others) if cell]
    names = [other[0] for other in below]
    if not below or not numbers[1:] or any(kind_of(cell) != "number" for cell in numbers):
        return False
    rising = all(map(str.isdecimal, numbers)) and all(int(a) < int(b) for a, b in pairwise(numbers))
    years = rising and all(map(_is_year, numbers)) and not any(_is_year(other[-1]) for other in below)
    if is_number:
        counting = numbers[2:] and numbers == [str(count) for count in range(len(numbers))]
        return None if (years or counting) and not has_header else False
    if years or has_header:
        return years
    if not corner:  # as pandas writes it, or else a missing value
        is_numbered = rising and not {"0", "1"}.isdisjoint((numbers[0], names[0]))
        return any(names) and (is_numbered or "number" not in map(kind_of, names))
    if kind_of(corner) != "text" or _shape(corner) in map(_shape, names):
        return False
    if _HEADINGS.fullmatch(corner) or (rising and all(name[:1].isdigit() for name in names)):
        return True
    return None if rising else False


def _is_year(cell: str) -> bool:
    return bool(re.fullmatch(r"(19|20)\d\d", cell))


def _shape(name: str) -> str:
    return re.sub(r"\d+", "0", name)

"""Where the data begin in the first rows of a table."""

import math
import re
from collections.abc import Callable
from itertools import chain, pairwise, zip_longest
from statistics import median_high, mode
from typing import Literal, NamedTuple

from rbench.datasets.cells import Kind, is_number, kind_of

type Row = list[str]
type Reading = Literal["header", "ambiguous", "probably data", "data"]

_HEADINGS = re.compile(
    r"(?i)id|name|label|class|row|index|item|site|station|region|country|city|sample|subject|date|day|year|time"
)
_YEAR = re.compile(r"(19|20)\d\d")
_FRACTION = re.compile("[.,]")
_RULE = re.compile(r"[-=#: ]*")  # a line that is drawn above or below the header


class Top(NamedTuple):
    header: int | None  # the index of its row
    start: int  # the index of the first row of data
    reading: Reading = "data"  # how sure that is


def find_top(rows: list[Row]) -> Top | None:
    """Find the first row with values where the rows below have them. None means that there is none.

    The header is the last row above it that fills most columns. Other rows above it are titles.
    """
    filled = [sum(map(bool, row)) for row in rows]
    valued = [index for index, row in enumerate(rows) if any(map(is_number, row))]
    if not valued:
        return None
    width = median_high(filled[index] for index in valued)
    first_full = next(index for index in valued if filled[index] == width)
    lower_half = [rows[index] for index in valued[len(valued) // 2 :]]
    usual = [mode(map(kind_of, column)) for column in zip_longest(*lower_half, fillvalue="")]
    header = None
    for index, row in enumerate(rows):
        if all(map(_RULE.fullmatch, row)):
            continue
        found = _kinds_above_values(row, usual)
        names_one_column = len(row) == width == 2 and not row[0]  # as pandas writes it, beside its index
        fills_most = 2 * filled[index] > width or names_one_column
        has_values = bool(found & {"number", "percentage"}) or found - {"empty"} == {"other value"}
        lacks_values = header is not None and fills_most and found == {"empty"}
        if not has_values and not lacks_values:
            if fills_most and (header is None or filled[index] >= filled[header]):
                header = index
            continue
        # Such as "Gain,5" above a header or a gap, and "Run 7 of 2024" where spaces separate the columns.
        stands_apart = "text" in found or any(later not in valued for later in range(index, first_full))
        if header is None and filled[index] != width and "text" in map(kind_of, row) and stands_apart:
            continue
        reading = _reading(row, [rows[later] for later in valued if later > index], header is not None)
        return Top(index, index + 1) if reading == "header" else Top(header, index, reading)
    return None


def _kinds_above_values(row: Row, usual: list[Kind]) -> set[str]:
    """The kinds of a row's cells in the columns of values. Above plain numbers, 5% is a name."""
    return {
        "text" if kind == "percentage" and column != kind else kind
        for kind, column in zip(map(kind_of, row), usual, strict=False)
        if column not in ("text", "empty")
    }


def _reading(row: Row, below: list[Row], has_header: bool) -> Reading:
    """Whether a first row with numbers names the columns, as `site,2019,2020` does and `s1,1,4` does not."""
    corner, numbers = row[0], _numbers(row)
    names, rows = [other[0] for other in below], [_numbers(other) for other in below]
    values = list(chain(*rows))
    if not numbers or not values:
        return "data"
    if len(numbers) == 1:  # as in `site,2019`
        if has_header:
            return "data"
        if (not corner or _HEADINGS.fullmatch(corner)) and _all_text(names):
            return "header"
        is_year = _YEAR.fullmatch(numbers[0]) and not _most(_YEAR.fullmatch, values)
        return "probably data" if is_year else "data"
    counts_up = all(map(str.isdecimal, numbers)) and _rises(numbers)
    are_years = counts_up and all(map(_YEAR.fullmatch, numbers)) and not _most(_YEAR.fullmatch, values)
    if has_header:  # which may have been a wide title
        is_header = are_years and not is_number(corner) and not _most(lambda cell: len(cell) == 4, values)
        return "header" if is_header else "data"
    # Whole numbers that rise may be data, unless they are unlike the rows below.
    is_even_alone = _has_even_steps(numbers) and not any(map(_has_even_steps, rows))
    is_unlike = are_years or is_even_alone or _most(_FRACTION.search, values)
    match kind_of(corner):
        case "number":
            is_from_pandas = len(numbers) > 2 and numbers == [str(count) for count in range(len(numbers))]
            if are_years or is_from_pandas:
                return "ambiguous"
        case "empty" if any(names):  # as pandas writes a header, unless a value is missing
            is_numbered = counts_up and (numbers[0] in ("0", "1") or names[0] in ("0", "1"))
            if is_numbered or not any(map(is_number, names)):
                return "header"
            if not counts_up:
                return "data"
            return "header" if is_unlike else "ambiguous"
        case "text":
            if _shape(corner) in map(_shape, names):
                return "data"
            if _HEADINGS.fullmatch(corner):
                return "header"
            if counts_up and all(name[:1].isdigit() for name in names):  # such as dates
                return "data" if corner[0].isdigit() else "header"
            if counts_up:
                return "header" if is_unlike else "ambiguous"
    rises_alone = _rises(numbers) and not _most(_rises, rows)
    return "probably data" if rises_alone and len(row) > 2 else "data"


def _numbers(row: Row) -> Row:
    return [cell for cell in row if kind_of(cell) == "number"]


def _all_text(cells: Row) -> bool:
    return all(kind_of(cell) == "text" for cell in cells)


def _steps(numbers: Row) -> list[float]:
    try:
        return [b - a for a, b in pairwise(float(cell.replace(",", ".")) for cell in numbers)]
    except ValueError:  # thousands separators
        return [math.nan]


def _rises(numbers: Row) -> bool:
    return all(step > 0 for step in _steps(numbers))


def _has_even_steps(numbers: Row) -> bool:
    return len(numbers) > 2 and _rises(numbers) and len(set(_steps(numbers))) == 1


def _most[Item](holds: Callable[[Item], object], items: list[Item]) -> bool:
    return 2 * sum(bool(holds(item)) for item in items) >= len(items)


def _shape(name: str) -> str:
    """What s1 and s25 have in common."""
    return re.sub(r"\d+", "0", name)

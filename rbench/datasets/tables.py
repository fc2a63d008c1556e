"""Tables of numbers in text files, as programs and spreadsheets save them."""

import csv
import io
import json
import re
import warnings
from itertools import pairwise
from pathlib import Path
from typing import TYPE_CHECKING

import numpy as np

from rbench.datasets.reading import read_bytes, reading
from rbench.errors import InputError, did_you_mean

if TYPE_CHECKING:
    import pandas as pd

_SEPARATORS = "\t;|, "  # a tie goes to the first: 1,5;2,5 has two numbers either way
_SAMPLE_LINES = 60
_NUMBER = r"(?i)[-+]?((\d+([.,]\d{3})*(,\d+|\.\d*)?|[.,]\d+)(e[-+]?\d+)?|nan|inf)"
_NO_VALUE = re.compile(r"(?i)n/?a|null|#\S{3,}")
_COMMENT = r"(?m)^#(?![A-Z]{3}|N/A|###).*"  # spreadsheets write #N/A, #DIV/0! and ##### for values


def read_table(path: Path) -> pd.DataFrame:
    """Return a file's rows, indexed by line number. Columns have the header's names, or else count from 1.

    Titles above the table, comments, empty rows and columns, and an unnamed first column of row names are left out.
    """
    import pandas as pd

    content = read_bytes(path)
    text = content.decode(json.detect_encoding(content), "backslashreplace")
    del content
    text = text.replace("\r\n", "\n").replace("\r", "\n").replace("\N{MINUS SIGN}", "-").replace("\xa0", " ")
    if "#" in text:
        text = re.sub(_COMMENT, "", text)
    *lines, rest = text.split("\n", _SAMPLE_LINES)
    lines += [rest] if len(lines) < _SAMPLE_LINES else []
    del rest
    with reading(path), warnings.catch_warnings(action="ignore", category=pd.errors.DtypeWarning):
        separator = max(
            _SEPARATORS, key=lambda mark: sum(len(_numbers(row)) for row in _split(lines, mark) if row[1:])
        )
        rows = _split(lines, separator)
        start, header = _find_start(path, rows)
        body = text[sum(len(line) + 1 for line in lines[:start]) :]
        del text
        width = max(map(len, [header, *rows[start:]]))
        table = pd.read_csv(
            io.BytesIO(b"\n" * start + body.encode()),  # so that its messages count lines as the file does
            sep=r"\s+" if separator == " " else separator,
            decimal=_decimal_mark(path, body, separator),
            names=range(1, width + 1),
            skipinitialspace=True,
            skip_blank_lines=False,
            keep_default_na=False,
            na_values=[""],
        )
    table.index += 1
    table = table.dropna(how="all").dropna(how="all", axis=1)
    if not any(header):
        return table
    if len(header) == width - 1 == table.shape[1] - 1:  # R gives its row names no place in the header
        header = ["", *header]
    names = [(header[column - 1 : column] or [""])[0] for column in table.columns]
    table.columns = [name or str(column) for name, column in zip(names, table.columns, strict=True)]
    return table if names[0] else table.iloc[:, 1:]


def _split(lines: list[str], separator: str) -> list[list[str]]:
    rows = (
        next(
            csv.reader(
                [line.strip() if separator == " " else line], delimiter=separator, skipinitialspace=True
            ),
            [],
        )
        for line in lines
    )
    return [[cell.strip() for cell in row] for row in rows]


def _numbers(row: list[str]) -> list[str]:
    return [cell for cell in row if re.fullmatch(_NUMBER, cell)]


def _find_start(path: Path, rows: list[list[str]]) -> tuple[int, list[str]]:
    """Return the index of the first row of data, and the header above it, if any."""
    filled = [sum(map(bool, row)) for row in rows]
    least = (np.median([count for count in filled if count] or [0]) + 1) / 2  # a title fills fewer cells
    header: list[str] = []
    for index, row in enumerate(rows):
        numbers = _numbers(row)
        if header and filled[index] >= least and any(map(_NO_VALUE.fullmatch, row)):
            return index, header  # data with a gap, not a second line of the header
        if not numbers or (filled[index] < least and len(numbers) < filled[index]):
            header = row if filled[index] >= least else header
            continue
        counting = all(map(str.isdecimal, numbers)) and all(int(a) < int(b) for a, b in pairwise(numbers))
        if not header and counting and numbers[1:]:
            if len(numbers) < filled[index] or (not row[0] and len(numbers) < max(filled)):
                return index + 1, row  # such as: region, 2019, 2020
            if numbers[2:] and numbers == [str(count) for count in range(len(numbers))]:
                raise InputError(
                    f"{path}, line {index + 1}, counts 0, 1, 2, ..., as the header does that pandas writes. "
                    "If it is one, delete it. If it is data, put a line of column names above it."
                )
        return index, header
    raise InputError(f"{path} has no row of numbers in its first {_SAMPLE_LINES} lines.")


def _decimal_mark(path: Path, body: str, separator: str) -> str:
    """Whether commas or points mark decimals. A file in which they may as well group thousands is refused."""
    cells = "\n".join(re.findall(r'"([^"\n]*)"', body)) if separator == "," else body
    mark = "," if "," in cells and re.search(r"\d,\d", cells) else "."
    usual = "," if separator == ";" else "."
    if mark != usual and mark in cells:
        marked = (found[0] for found in re.finditer(rf"[\d.,]*\d[{mark}]\d[\d.,]*", cells))
        first = next(marked, "")
        grouped = re.compile(r"[1-9]\d{0,2}([.,]\d{3})+([.,]\d+)?").fullmatch
        if grouped(first) and all(map(grouped, marked)):
            raise InputError(
                f"{path} has numbers such as {first}, where {mark!r} may group thousands or mark decimals. "
                "Save it without thousands separators, with commas between columns and points in numbers."
            )
    return mark


def is_text(column: pd.Series) -> bool:
    """Whether a column holds names, as opposed to numbers with perhaps a slip among them."""
    return (
        column.dtype.kind not in "iuf"
        and not column.dropna().astype(str).str.strip().str.fullmatch(_NUMBER).any()
    )


def column_index(path: Path, table: pd.DataFrame, name: str | int) -> int:
    """The position of the column with that name, or of the `first` or `last`."""
    names = [str(column) for column in table.columns]
    positions = {"first": 0, "last": len(names) - 1}
    positions |= {spell(column): index for spell in (str.lower, str) for index, column in enumerate(names)}
    if (position := positions.get(str(name), positions.get(str(name).lower()))) is None:
        shown = ", ".join(names[:12]) + (", ..." if names[12:] else "")
        raise InputError(f"{path} has no column {name!r}. It has {shown}.{did_you_mean(name, names)}")
    return position


def numbers(path: Path, table: pd.DataFrame) -> np.ndarray:
    """The table as a matrix of finite numbers."""
    import pandas as pd

    if table.empty:
        raise InputError(f"{path} has no numbers below its header.")
    matrix = np.empty(table.shape, order="F")
    for index, (_, column) in enumerate(table.items()):
        matrix[:, index] = (
            column if column.dtype.kind in "iuf" else pd.to_numeric(column.astype(str), errors="coerce")
        )
    if (bad := ~np.isfinite(matrix)).any():
        # One slip leaves its column's decimal commas unread, so it is named before them.
        cells = [(row, column, table.iat[row, column]) for row, column in np.argwhere(bad)[:100_000]]
        row, column, value = next(
            (cell for cell in cells if not re.fullmatch(r"-?\d+,\d+", str(cell[2]))), cells[0]
        )
        if pd.isna(value):
            cause = "the value is missing" + (
                ", so the file may be truncated" if row == len(table) - 1 else ""
            )
        else:
            cause = f"{str(value)[:40]!r} is not a plain, finite number"
        raise InputError(f"{path}, line {table.index[row]}, column {table.columns[column]}: {cause}.")
    return matrix

"""Read a table from text with a separator between its columns, or from a workbook. pandas reads the cells."""

import csv
import io
import json
import re
import warnings
from pathlib import Path

import pandas as pd

from rbench.datasets import spreadsheets
from rbench.datasets.cells import NUMBER, is_number, kind_of
from rbench.datasets.headers import Row, Top, find_top
from rbench.datasets.reading import read_bytes, reading, suffix, warn
from rbench.datasets.spreadsheets import Range
from rbench.datasets.tables import Table
from rbench.errors import InputError

_SEPARATORS = "\t;|, "  # a tie goes to the first: 1,5;2,5 has two numbers either way
_SAMPLE_LINES = 60
_QUOTED_CELL = re.compile(r'(?<![^\n\t;|,])(?:"[^"]*")+(?![^\n\t;|,])')
# Spreadsheets write #N/A, #DIV/0! and ##### for values, and people # above a column of row numbers.
_COMMENT = re.compile(r"(?m)^#(?![A-Z]{3}|N/A|###|[,;|]|\t\w+\t).*")


def read_table(path: Path, key: str | None = None) -> Table:
    """Read a table. `key` has any of a sheet's name, a range and a column's name, with `!` between them."""
    parts = [] if key is None else str(key).split("!")
    is_workbook, sheet = suffix(path) in spreadsheets.SUFFIXES, ""
    if is_workbook:
        name, text = spreadsheets.sheet_as_csv(path, parts[0] if parts else None)
        if parts[:1] == [name]:
            sheet = f"{parts.pop(0)}!"
    else:
        text = _decoded(path)
    chosen = Range.parse(parts[0]) if parts else None
    column = "!".join(parts[1:] if chosen else parts) or None
    text = text.replace("\N{MINUS SIGN}", "-").replace("\xa0", " ")
    if not chosen and not is_workbook:
        text = _without_comments(path, text)

    above = chosen.top - 1 if chosen else 0
    lines = text.split("\n", above + _SAMPLE_LINES)[: above + _SAMPLE_LINES]
    with reading(path):
        separator = "," if is_workbook else max(_SEPARATORS, key=lambda mark: _score(lines[above:], mark))
        rows = _split(lines, separator)
    top = _top_of_range(chosen, rows, needs_header=column is not None) if chosen else find_top(rows)
    if top is None:
        raise InputError(f"{path} has no row of numbers in its first {_SAMPLE_LINES} lines.")
    header = [] if top.header is None else rows[top.header]
    # Empty lines stand in for those above the data, so that pandas's messages count lines as the file does.
    text = "\n" * top.start + text[sum(len(line) + 1 for line in lines[: top.start]) :]
    decimal = _decimal_mark(path, text, separator)
    width = max(len(row) for row in [header, *rows[top.start :]])
    cells = _read_cells(path, text, separator, decimal, width, chosen)
    if header and len(header) == cells.shape[1] - 1 == cells.columns[-1] - 1:
        header = ["", *header]  # R gives its row names no place in the header
    table = Table(path, sheet, cells, dict(enumerate(header, 1)), decimal, chosen is not None, column)
    if not chosen and suffix(path) != ".tns":
        _check_top(table, top, rows)
    return table


def _decoded(path: Path) -> str:
    content = read_bytes(path)
    text = content.decode(json.detect_encoding(content), "backslashreplace")
    text = text.replace("\r\n", "\n").replace("\r", "\n")
    # The top is searched line by line, so there a row must be one line.
    if any(line.count('"') % 2 for line in text.split("\n", _SAMPLE_LINES)[:_SAMPLE_LINES]):
        text = _QUOTED_CELL.sub(lambda cell: cell[0].replace("\n", " "), text)
    return text


def _without_comments(path: Path, text: str) -> str:
    if "#" not in text:
        return text
    if rows := [line for line in _COMMENT.findall(text) if re.search(rf"[,;|\t ]{NUMBER}\s*$", line)]:
        warn(path, f"lines that begin with # are left out as comments, such as {rows[0][:40]!r}")
    return _COMMENT.sub("", text)


def _split(lines: list[str], separator: str) -> list[Row]:
    def cells(line: str) -> Row:
        line = line.strip() if separator == " " else line
        return next(csv.reader([line], delimiter=separator, skipinitialspace=True), [])

    return [[cell.strip() for cell in cells(line)] for line in lines]


def _score(lines: list[str], separator: str) -> int:
    """How many numbers the separator sets apart."""
    return sum(is_number(cell) for row in _split(lines, separator) if len(row) > 1 for cell in row)


def _top_of_range(chosen: Range, rows: list[Row], *, needs_header: bool) -> Top:
    """A range's first row is a header if a column is asked for by name, or if it has only words."""
    first = chosen.top - 1
    if first >= len(rows):
        return Top(None, first)
    has_only_words = all(
        kind_of(cell) == "text" for cell in rows[first][chosen.left - 1 : chosen.right] if cell
    )
    return Top(first, first + 1) if needs_header or has_only_words else Top(None, first)


def _read_cells(
    path: Path, text: str, separator: str, decimal: str, width: int, chosen: Range | None
) -> pd.DataFrame:
    """The cells by line and column, without empty lines and columns."""
    with reading(path), warnings.catch_warnings(action="ignore", category=pd.errors.DtypeWarning):
        cells = pd.read_csv(
            io.BytesIO(text.encode()),
            sep=r"\s+" if separator == " " else separator,
            decimal=decimal,
            names=range(1, max(width, 1) + 1),
            nrows=chosen.bottom if chosen else None,
            skipinitialspace=True,
            skip_blank_lines=False,
            keep_default_na=False,
            na_values=[""],
        )
    cells.index += 1
    if chosen:
        if (chosen.bottom or 0) > len(cells) or chosen.right > cells.shape[1]:
            raise InputError(f"{path} does not reach as far as {chosen}. It has {Range(1, 1, *cells.shape)}.")
        cells = cells.loc[:, chosen.left : chosen.right]
    cells = cells.dropna(how="all").dropna(how="all", axis=1)
    if cells.empty:
        raise InputError(f"{path} has no numbers {f'in {chosen}' if chosen else 'below its header'}.")
    return cells


def _check_top(table: Table, top: Top, rows: list[Row]) -> None:
    """Refuse an ambiguous first row, and warn of all that is left out but a title or header of words."""
    left = table.cells.columns[0]
    if not table.column and table.has_names(left):
        left += 1

    def quoted(index: int) -> str:
        return f"line {index + 1} ({', '.join(filter(None, rows[index]))[:40]})"

    without_first = table.key(left=left if rows[top.start][0] else max(left, 2), top=top.start + 2)
    if top.reading == "ambiguous":
        raise InputError(
            f"{table.path}, {quoted(top.start)}, may be a header or data. Say {table.key(left=left)} if it is "
            f"data, or {without_first} if it is a header."
        )
    if top.reading == "probably data" and not table.column:
        warn(table.path, f"{quoted(top.start)} is read as data. If it is a header, say {without_first}")
    is_under_header = False
    for index, row in enumerate(rows[: top.start]):
        filled = list(filter(None, row))
        if any(is_under_header or re.match(r"\W*\d", cell) or kind_of(cell) != "text" for cell in filled):
            key = table.key(left=left, top=index + 1)
            warn(table.path, f"{quoted(index)} is left out, as a title or header. If it is data, say {key}")
        is_under_header |= 2 * len(filled) > table.cells.shape[1]
    for column, name in table.names.items():
        if name and column not in table.cells:
            warn(table.path, f"column {name} is left out, as it is empty")


def _decimal_mark(path: Path, text: str, separator: str) -> str:
    """Whether commas or points mark decimals. A file in which they may as well group thousands is refused."""
    cells = "\n".join(re.findall(r'"([^"\n]*)"', text)) if separator == "," else text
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

"""Tables in text files and workbooks. pandas reads the cells.

Nothing that may be data is left out unless the user is told. What is ambiguous is refused, with the range of
cells that settles it: in a range, nothing is guessed.
"""

import csv
import io
import json
import re
import warnings
from dataclasses import dataclass, replace
from pathlib import Path

import numpy as np
import pandas as pd

from rbench.datasets import spreadsheets
from rbench.datasets.cells import NUMBER, are_names, kind_of
from rbench.datasets.headers import Top, find_top
from rbench.datasets.reading import read_bytes, reading, suffix, tell
from rbench.datasets.spreadsheets import Range
from rbench.errors import InputError, did_you_mean

_SEPARATORS = "\t;|, "  # a tie goes to the first: 1,5;2,5 has two numbers either way
_SAMPLE_LINES = 60
# Spreadsheets write #N/A, #DIV/0! and ##### for values, and people # above a column of row numbers.
_COMMENT = re.compile(r"(?m)^#(?![A-Z]{3}|N/A|###|[,;|]|\t\w+\t).*")
_IDENTIFIER = re.compile(r"(?i:(.*[_ .-])?id|id[_ .-].*|unnamed: 0)|\w*[a-z]I[Dd]|")
_COUNTER = re.compile(r"(?i)index|idx|row|#|n[or]\.?|obs|sample|subject")


@dataclass(frozen=True)
class Table:
    path: Path
    sheet: str  # as the start of a key, such as "Sheet2!"
    cells: pd.DataFrame  # by the file's lines and columns, which count from 1
    names: dict[int, str]  # from the header; empty if there is none
    decimal: str
    exact: bool  # whether the user gave the range of the data
    column: str | None  # the one that the key names

    def name(self, column: int) -> str:
        return self.names.get(column) or str(column)

    def find(self, name: str | int) -> int:
        """The column with that name, or the `first` or `last`."""
        names = {self.name(column): column for column in self.cells}
        known = {"first": self.cells.columns[0], "last": self.cells.columns[-1]}
        known |= {key.lower(): column for key, column in names.items()} | names
        if (column := known.get(str(name), known.get(str(name).lower()))) is None:
            shown = ", ".join(list(names)[:12]) + (", ..." if len(names) > 12 else "")
            raise InputError(
                f"{self.path} has no column {name!r}. It has {shown}.{did_you_mean(name, names)}"
            )
        return column

    def key(self, **sides: int) -> str:
        """The setting that names the table's cells, with some `sides` of the range moved."""
        lines, columns = self.cells.index, self.cells.columns
        top = lines[0] - bool(self.column and self.names)
        cells = Range(top, columns[0], lines[-1], columns[-1])._replace(**sides)
        key = f"{self.sheet}{cells}{f'!{self.column}' if self.column else ''}"
        return f"'problem.key={key}'" if "!" in key else f"problem.key={key}"

    def texts(self, column: int) -> pd.Series:
        codes, distinct = self.cells[column].factorize(use_na_sentinel=False)
        texts = pd.Index(["" if pd.isna(cell) else str(cell).strip() for cell in distinct], dtype=str)
        return pd.Series(texts[codes], self.cells.index)

    def has_numbers(self, column: int) -> bool:
        if self.cells[column].dtype.kind in "iuf":
            return True
        return not {"number", "percentage"}.isdisjoint(map(kind_of, self.texts(column).unique()))

    def has_names(self, column: int) -> bool:
        return self.cells[column].dtype.kind not in "iuf" and are_names(self.texts(column).unique().tolist())

    def without(self, column: int, taken_for: str | None = None) -> Table:
        if taken_for:
            tell(
                self.path,
                f"column {self.name(column)} is left out, as {taken_for}. If it is data, say {self.key()}",
            )
        return replace(self, cells=self.cells.drop(columns=column))

    def without_identifiers(self, *, least: int = 1, repeats: bool = False, keep: int = 0) -> Table:
        """Leave out the columns that number the rows, while `least` remain. With `repeats`, rows may share an id."""
        table = self
        for column in self.cells if self.names and not self.exact else ():
            name, values = self.names.get(column, ""), self.cells[column]
            if (
                table.cells.shape[1] <= least
                or column == keep
                or (not name and column != self.cells.columns[0])
            ):
                continue
            is_named = _IDENTIFIER.fullmatch(name) and (repeats or values.is_unique)
            counts = _COUNTER.fullmatch(name) and values.dtype.kind in "iuf" and (np.diff(values) == 1).all()
            if counts or (is_named and (not name or values.dtype.kind != "f" or (values % 1 == 0).all())):
                table = table.without(column, None if self.has_names(column) else "it identifies the rows")
        return table

    def numbers(self, columns: list[int] | None = None) -> np.ndarray:
        """Some columns, or all, as a matrix of finite numbers. A column of percentages gives fractions."""
        cells = self.cells if columns is None else self.cells[columns]
        if cells.empty:
            raise InputError(f"{self.path} has no numbers below its header.")
        matrix = np.empty(cells.shape, order="F")
        for index, (column, values) in enumerate(cells.items()):
            matrix[:, index] = values if values.dtype.kind in "iuf" else self._converted(column)
        if (bad := ~np.isfinite(matrix)).any():
            row, index = divmod(int(bad.argmax()), bad.shape[1])
            value = cells.iat[row, index]
            cause = f"{str(value)[:40]!r} is not a plain, finite number"
            if pd.isna(value):
                cause = "the value is missing" + (
                    ", so the file may be truncated" * bool(row == len(cells) - 1)
                )
            raise InputError(
                f"{self.path}, line {cells.index[row]}, column {self.name(cells.columns[index])}: {cause}. Correct "
                f"it, or leave it out of the range of cells to read, which is now {self.key()}."
            )
        return matrix

    def _converted(self, column: int) -> np.ndarray:
        texts = self.texts(column)
        if self.decimal == ",":
            texts = texts.str.translate(str.maketrans(",.", ".,"))
        if texts.str.endswith("%").mean() > 0.5:
            texts = texts.str.replace(r" ?%$", "e-2", regex=True).where(texts.str.endswith("%"))
        return pd.to_numeric(texts, errors="coerce").to_numpy(float)


def read_table(path: Path, key: str | None = None) -> Table:
    """Read a table. `key` has any of a sheet's name, a range and a column's name, with `!` between them."""
    parts = [] if key is None else str(key).split("!")
    text, sheet, separators = "", "", _SEPARATORS
    if suffix(path) in spreadsheets.SUFFIXES:
        (name, text), separators = spreadsheets.sheet_as_csv(path, parts), ","
        sheet = f"{parts.pop(0)}!" if parts[:1] == [name] else ""
    chosen = Range.parse(parts[0]) if parts else None
    text = _cleaned(path, text or _decoded(path), has_comments=not chosen and not sheet)
    above = chosen.top - 1 if chosen else 0
    lines = text.split("\n", above + _SAMPLE_LINES)[: above + _SAMPLE_LINES]
    with reading(path):
        separator = max(separators, key=lambda mark: _score(_split(lines[above:], mark)))
        rows = _split(lines, separator)
    top = _top_of(chosen, rows, bool(parts[1:])) if chosen else find_top(rows)
    if top is None:
        raise InputError(f"{path} has no row of numbers in its first {_SAMPLE_LINES} lines.")
    header = [] if top.header is None else rows[top.header]
    text = text[sum(len(line) + 1 for line in lines[: top.start]) :]
    decimal = _decimal_mark(path, text, separator)
    with reading(path), warnings.catch_warnings(action="ignore", category=pd.errors.DtypeWarning):
        cells = pd.read_csv(
            io.BytesIO(
                b"\n" * top.start + text.encode()
            ),  # so that its messages count lines as the file does
            sep=r"\s+" if separator == " " else separator,
            decimal=decimal,
            names=range(1, max(map(len, [header, *rows[top.start :], [""]])) + 1),
            nrows=chosen and chosen.bottom,
            skipinitialspace=True,
            skip_blank_lines=False,
            keep_default_na=False,
            na_values=[""],
        )
    del text
    cells.index += 1
    if chosen:
        _check_range(path, chosen, cells)
        cells = cells.loc[:, chosen.left : chosen.right]
    cells = cells.dropna(how="all").dropna(how="all", axis=1)
    if cells.empty:
        raise InputError(f"{path} has no numbers {f'in {chosen}' if chosen else 'below its header'}.")
    if header and len(header) == cells.shape[1] - 1 == cells.columns[-1] - 1:
        header = ["", *header]  # R gives its row names no place in the header
    column = "!".join(parts[bool(chosen) :]) or None
    table = Table(path, sheet, cells, dict(enumerate(header, 1)), decimal, bool(chosen), column)
    if not chosen:
        _account_for(table, top, rows)
    return table


def _decoded(path: Path) -> str:
    content = read_bytes(path)
    return content.decode(json.detect_encoding(content), "backslashreplace")


def _cleaned(path: Path, text: str, has_comments: bool) -> str:
    text = text.replace("\r\n", "\n").replace("\r", "\n").replace("\N{MINUS SIGN}", "-").replace("\xa0", " ")
    if not has_comments or "#" not in text:
        return text
    if rows := [line for line in _COMMENT.findall(text) if re.search(rf"[,;|\t ]{NUMBER}\s*$", line)]:
        tell(path, f"lines that begin with # are left out as comments, such as {rows[0][:40]!r}")
    return _COMMENT.sub("", text)


def _split(lines: list[str], separator: str) -> list[list[str]]:
    readers = (
        csv.reader([line.strip() if separator == " " else line], delimiter=separator, skipinitialspace=True)
        for line in lines
    )
    return [[cell.strip() for cell in next(reader, [])] for reader in readers]


def _score(rows: list[list[str]]) -> int:
    return sum(kind_of(cell) in ("number", "percentage") for row in rows if row[1:] for cell in row)


def _top_of(chosen: Range, rows: list[list[str]], needs_header: bool) -> Top:
    """A range's first row is a header if a column is asked for by name, or if it has only words."""
    first = chosen.top - 1
    kinds = {kind_of(cell) for row in rows[first : first + 1] for cell in row[chosen.left - 1 : chosen.right]}
    is_header = first < len(rows) and (needs_header or kinds <= {"text", "empty"})
    return Top(first, first + 1) if is_header else Top(None, first)


def _check_range(path: Path, chosen: Range, cells: pd.DataFrame) -> None:
    if (chosen.bottom or 0) > len(cells) or chosen.right > cells.shape[1]:
        raise InputError(f"{path} does not reach as far as {chosen}. It has {Range(1, 1, *cells.shape)}.")


def _account_for(table: Table, top: Top, rows: list[list[str]]) -> None:
    """Refuse a doubtful first row, and tell of all that is left out but a header of words."""
    first = table.cells.columns[0]
    left = first + (table.has_names(first) and not table.column)

    def quoted(index: int) -> str:
        return f"line {index + 1} ({', '.join(filter(None, rows[index]))[:40]})"

    if top.in_doubt:
        raise InputError(
            f"{table.path}, {quoted(top.start)}, may be a header or data. Say {table.key(left=left)} if it is "
            f"data, or {table.key(left=left, top=top.start + 2)} if it is a header."
        )
    under_header = False
    for index, row in enumerate(rows[: top.start]):
        if any(cell[0].isdigit() or kind_of(cell) != "text" or under_header for cell in row if cell):
            key = table.key(left=left, top=index + 1)
            tell(table.path, f"{quoted(index)} is left out, as a title or header. If it is data, say {key}")
        under_header |= 2 * sum(map(bool, row)) > table.cells.shape[1]
    if top.header is None and left > first and _rises_alone(table.without(first).cells):
        key = table.key(left=left, top=top.start + 2)
        tell(table.path, f"{quoted(top.start)} is read as data. If it is a header, say {key}")
    for column, name in table.names.items():
        if name and column not in table.cells:
            tell(table.path, f"column {name} is left out, as it is empty")


def _rises_alone(cells: pd.DataFrame) -> bool:
    """Whether the first row's numbers rise, as those of a header would, and most other rows' do not."""
    steps = np.diff(cells.head(_SAMPLE_LINES).select_dtypes("number").to_numpy(float))
    rising = (steps > 0).all(axis=1)
    return bool(rising[0] and rising[1:].sum() < len(rising[1:]) / 2)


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

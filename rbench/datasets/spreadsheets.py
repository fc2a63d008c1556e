"""Workbooks (by python-calamine), and ranges of cells such as B2:D10."""

import csv
import io
import re
import zipfile
from itertools import chain
from pathlib import Path
from string import ascii_uppercase
from typing import NamedTuple, Self

from rbench.datasets.reading import import_extra, reading, warn
from rbench.errors import InputError, did_you_mean

SUFFIXES = (".xlsx", ".xlsm", ".xlsb", ".xls", ".ods")
# A formula's cell with no value. One whose result is empty text has the type "str".
_UNCALCULATED = re.compile(
    rb'<c r="(\w+)"(?![^>]*t="str")[^>]*><f(?:[^>]*/>|[^<]*</f>)(?:<v ?/>|<v></v>)?</c>'
)


class Range(NamedTuple):
    """Rows and columns count from 1, and include both ends. No `bottom` means the last row."""

    top: int
    left: int
    bottom: int | None
    right: int

    @classmethod
    def parse(cls, text: str) -> Self | None:
        match = re.fullmatch(r"([A-Z]{1,3})([1-9]\d*):([A-Z]{1,3})(\d*)", text.upper().replace("$", ""))
        if not match:
            return None
        left, top, right, bottom = match.groups()
        return cls(int(top), _column(left), int(bottom) if bottom else None, _column(right))

    def __str__(self) -> str:
        return f"{_letters(self.left)}{self.top}:{_letters(self.right)}{self.bottom or ''}"


def _column(letters: str) -> int:
    return 26 * _column(letters[:-1]) + ascii_uppercase.index(letters[-1]) + 1 if letters else 0


def _letters(column: int) -> str:
    return _letters((column - 1) // 26) + ascii_uppercase[(column - 1) % 26] if column else ""


def sheet_as_csv(path: Path, name: str | None) -> tuple[str, str]:
    """Return a sheet's name and its values as CSV. It is the sheet of that `name`, or else the only one in use."""
    calamine = import_extra("python_calamine", "formats", path)
    with reading(path), calamine.CalamineWorkbook.from_path(path) as book:
        is_named = name in book.sheet_names
        sheets: dict[str, list[list[object]]] = {}
        for each in [str(name)] if is_named else book.sheet_names:
            sheet = book.get_sheet_by_name(each, load_merged_cells=False)
            if rows := sheet.to_python(skip_empty_area=False, preserve_errors=True):
                sheets[each] = rows
        if path.suffix.lower() in (".xlsx", ".xlsm"):
            _warn_of_uncalculated_formulas(path)
    if len(sheets) > 1:
        raise InputError(
            f"{path} has several sheets: {', '.join(sheets)}. Choose with problem.key=SHEET."
            + (did_you_mean(name, sheets) if name else "")
        )
    if not sheets:
        raise InputError(
            f"{path} has no values in the sheet {name}." if is_named else f"{path} has no values."
        )
    ((found, rows),) = sheets.items()
    for value in chain(*rows):
        if isinstance(value, str) and re.fullmatch(r"-?[1-9]\d{0,2}\.\d{3}", value.strip()):
            warn(path, f"the point in text such as {value!r} is taken to mark decimals, and not thousands")
            break
    text = io.StringIO()
    csv.writer(text, lineterminator="\n").writerows([_cell(value) for value in row] for row in rows)
    return found, text.getvalue()


def _warn_of_uncalculated_formulas(path: Path) -> None:
    """Programs such as openpyxl save a formula without its value, and calamine gives that as an empty cell."""
    with zipfile.ZipFile(path) as book:
        sheets = (book.read(name) for name in book.namelist() if name.startswith("xl/worksheets/sheet"))
        found = next(filter(None, map(_UNCALCULATED.search, sheets)), None)
    if found:
        warn(
            path,
            f"formulas such as that in {found[1].decode()} have no saved value, so they are read as empty. "
            "To calculate them, open the file in a spreadsheet and save it",
        )


def _cell(value: object) -> str:
    return repr(value).removesuffix(".0") if isinstance(value, float) else " ".join(str(value).split())

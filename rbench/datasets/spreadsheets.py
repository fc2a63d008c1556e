"""Workbooks (by python-calamine), and ranges of cells such as B2:D10."""

import csv
import io
import re
from functools import reduce
from pathlib import Path
from typing import NamedTuple, Self

from rbench.datasets.reading import extra, reading
from rbench.errors import InputError, did_you_mean

SUFFIXES = (".xlsx", ".xlsm", ".xlsb", ".xls", ".ods")


class Range(NamedTuple):
    """Rows and columns count from 1, and include both ends. No `bottom` means the last row."""

    top: int
    left: int
    bottom: int | None
    right: int

    @classmethod
    def parse(cls, text: str) -> Self | None:
        if not (
            match := re.fullmatch(r"([A-Z]{1,3})([1-9]\d*):([A-Z]{1,3})(\d*)", text.upper().replace("$", ""))
        ):
            return None
        left, right = (reduce(lambda n, letter: 26 * n + ord(letter) - 64, match[i], 0) for i in (1, 3))
        return cls(int(match[2]), left, int(match[4]) if match[4] else None, right)

    def __str__(self) -> str:
        return f"{_letters(self.left)}{self.top}:{_letters(self.right)}{self.bottom or ''}"


def _letters(column: int) -> str:
    return _letters((column - 1) // 26) + chr(65 + (column - 1) % 26) if column else ""


def sheet_as_csv(path: Path, names: list[str]) -> tuple[str, str]:
    """Return a sheet's name and its values as CSV. It is the first of `names`, or else the only one in use."""
    calamine = extra("python_calamine", "formats", path)
    with reading(path), calamine.CalamineWorkbook.from_path(path) as book:
        named = [name for name in names[:1] if name in book.sheet_names]
        sheets = {}
        for name in named or book.sheet_names:
            sheet = book.get_sheet_by_name(name, load_merged_cells=False)
            if rows := sheet.to_python(skip_empty_area=False, preserve_errors=True):
                sheets[name] = rows
    if len(sheets) > 1:
        raise InputError(
            f"{path} has several sheets: {', '.join(sheets)}. Choose with problem.key=SHEET."
            + (did_you_mean(names[0], sheets) if names else "")
        )
    if not sheets:
        raise InputError(f"{path} has no values{''.join(f' in the sheet {name}' for name in named)}.")
    ((name, rows),) = sheets.items()
    text = io.StringIO()
    csv.writer(text, lineterminator="\n").writerows([_cell(value) for value in row] for row in rows)
    return name, text.getvalue()


def _cell(value: object) -> str:
    return repr(value).removesuffix(".0") if isinstance(value, float) else " ".join(str(value).split())

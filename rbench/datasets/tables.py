"""A table's cells, and their conversion to numbers.

Nothing that may be data is left out unless the user is told. What is ambiguous is refused, with the range of
cells that settles it: in a range, nothing is guessed.
"""

import re
from dataclasses import dataclass, replace
from pathlib import Path

import numpy as np
import pandas as pd

from rbench.datasets.cells import are_names, kind_of
from rbench.datasets.reading import warn
from rbench.datasets.spreadsheets import Range
from rbench.errors import InputError, did_you_mean

_IDENTIFIER = re.compile(r"(?i:(.*[_ .-])?id|id[_ .-].*|unnamed: 0)|\w*[a-z]I[Dd]")
_COUNTER = re.compile(r"(?i)index|idx|row|#|n[or]\.?|obs|sample|subject")


@dataclass(frozen=True)
class Table:
    path: Path
    sheet: str  # as the start of a key, such as "Sheet2!"
    cells: pd.DataFrame  # by the file's lines and columns, which count from 1
    names: dict[int, str]  # from the header; empty if there is none
    decimal: str
    has_range: bool  # whether the user gave the range of the data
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
        needs_header = self.column and self.names
        top = lines[0] - 1 if needs_header else lines[0]
        cells = Range(top, columns[0], lines[-1], columns[-1])._replace(**sides)
        key = f"{self.sheet}{cells}" + (f"!{self.column}" if self.column else "")
        return f"'problem.key={key}'" if "!" in key else f"problem.key={key}"

    def texts(self, column: int) -> pd.Series:
        codes, distinct = self.cells[column].factorize(use_na_sentinel=False)
        texts = pd.Index(["" if pd.isna(cell) else str(cell).strip() for cell in distinct], dtype=str)
        return pd.Series(texts[codes], self.cells.index)

    def is_numeric(self, column: int) -> bool:
        """Whether pandas has read every cell as a number."""
        return self.cells[column].dtype.kind in "iuf"

    def has_numbers(self, column: int) -> bool:
        if self.is_numeric(column):
            return True
        kinds = set(map(kind_of, self.texts(column).unique()))
        return "number" in kinds or ("percentage" in kinds and "text" not in kinds)

    def has_names(self, column: int) -> bool:
        return not self.is_numeric(column) and are_names(self.texts(column).unique().tolist())

    def rows(self, kept: np.ndarray) -> Table:
        return replace(self, cells=self.cells[kept])

    def without(self, column: int) -> Table:
        return replace(self, cells=self.cells.drop(columns=column))

    def without_identifiers(self, *, least: int = 1, repeats: bool = False, keep: int | None = None) -> Table:
        """Leave out the columns that number the rows, while `least` remain. With `repeats`, rows may share an id."""
        if self.has_range or not self.names:
            return self
        table = self
        for column in self.cells:
            if table.cells.shape[1] > least and column != keep and self._is_identifier(column, repeats):
                if not self.has_names(column):
                    warn(
                        self.path,
                        f"column {self.name(column)} is left out, as it identifies the rows. "
                        f"If it is data, say {table.key()}",
                    )
                table = table.without(column)
        return table

    def _is_identifier(self, column: int, repeats: bool) -> bool:
        name, values = self.names.get(column, ""), self.cells[column]
        if _COUNTER.fullmatch(name):
            return self.is_numeric(column) and bool((np.diff(values) == 1).all())
        if name:
            has_fractions = values.dtype.kind == "f" and (values % 1 != 0).any()
            is_named_so = bool(_IDENTIFIER.fullmatch(name)) and not has_fractions
        else:  # as pandas and R write the names of the rows
            is_named_so = column == self.cells.columns[0]
        return is_named_so and (repeats or values.is_unique)

    def numbers(self, columns: list[int] | None = None) -> np.ndarray:
        """Some columns, or all, as a matrix of finite numbers. A column of percentages gives fractions."""
        cells = self.cells if columns is None else self.cells[columns]
        if cells.empty:
            raise InputError(f"{self.path} has no numbers below its header.")
        matrix = np.empty(cells.shape, order="F")
        for index, (column, values) in enumerate(cells.items()):
            matrix[:, index] = values if self.is_numeric(column) else self._converted(column)
        if (bad := ~np.isfinite(matrix)).any():
            row, index = divmod(int(bad.argmax()), bad.shape[1])
            value = cells.iat[row, index]
            cause = f"{str(value)[:40]!r} is not a plain, finite number"
            if pd.isna(value):
                cause = "the value is missing"
                if row == len(cells) - 1:
                    cause += ", so the file may be truncated"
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

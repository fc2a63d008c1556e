"""A table as an array: a matrix as it stands, or a tensor with an entry in each row."""

import re
from dataclasses import replace
from pathlib import Path

import numpy as np
from scipy.sparse import coo_array

from rbench.datasets.cells import kind_of
from rbench.datasets.dates import order_in_time, pass_midnight
from rbench.datasets.delimited import read_table
from rbench.datasets.reading import from_indices, warn
from rbench.datasets.tables import Table
from rbench.datasets.totals import total_rows, without_total_column
from rbench.errors import InputError

# Text that may be a measurement: 70 kg, 5ms, 3/8, <0.5 or an answer. 1A, 5th and 1.png are names.
_MEASURED = re.compile(r"[-+]?[\d.,]*\d(?P<unit> \D+|(?!th$)[^\d.,]{2,}|[a-z°]|/\d\d?)|[<>≤≥]=? ?[\d.,]+")
_ANSWER = re.compile(r"(?i)true|false|yes|no|t|f")
_TIME = re.compile(r"(?i)date|day|week|month|year|time(stamp)?")


def read_as_array(path: Path, key: str | None) -> np.ndarray | coo_array:
    table = read_table(path, key)
    if table.column is not None:
        return _tensor(table, table.find(table.column))
    return table.numbers() if table.has_range else _matrix(table)


def read_frostt(path: Path) -> coo_array:
    """Each line has an entry's indices, counted from 1, and its value."""
    table = read_table(path)
    matrix, lines = table.numbers(), table.cells.index
    del table
    return from_indices(path, matrix[:, :-1], matrix[:, -1].copy(), lambda row: f"line {lines[row]}")


def _matrix(whole: Table) -> np.ndarray:
    table = whole.without_identifiers(repeats=True)
    first = table.cells.columns[0]
    if table.cells.shape[1] > 1 and table.has_names(first):
        table = _without_names(table, first)
    elif table.cells.shape[1] > 1 and _TIME.fullmatch(table.name(first)):
        key = table.without(first).key()
        warn(table.path, f"column {table.name(first)} is read as data. If it names the rows, say {key}")
    if column := next(filter(table.has_names, table.cells), None):
        raise InputError(
            f"{table.path} has text in column {table.name(column)}, such as {table.texts(column).iloc[0]!r}. If "
            "each row is one entry of a tensor, name the column of values with problem.key=NAME. Otherwise "
            f"leave it out of the range of cells to read, which is now {table.key()}."
        )
    matrix = table.numbers()
    labels = replace(whole, cells=whole.cells.drop(columns=table.cells.columns))
    if (totals := total_rows(table, matrix, labels)).any():
        matrix, whole = matrix[~totals], whole.rows(~totals)
    named = [column for column in labels.cells if not labels.is_numeric(column)]
    if named and (order := _order_by_date(whole, named[-1])) is not None:
        warn(table.path, f"the rows are put in order of time. To keep the file's order, say {table.key()}")
        matrix = matrix[order]
    return without_total_column(table, matrix)


def _order_by_date(table: Table, column: int) -> np.ndarray | None:
    """The rows in order of time, if that moves any. Rows that share a date have an order of their own."""
    texts = table.texts(column)
    ranks = order_in_time(table, column) if texts.is_unique and not pass_midnight(texts) else None
    return np.argsort(ranks, kind="stable") if ranks is not None and (np.diff(ranks) < 0).any() else None


def _without_names(table: Table, column: int) -> Table:
    """Leave out the names of the rows. What may be measurements, such as doses, are names only under a header."""
    texts, rest = table.texts(column), table.without(column)
    are_measured = _are_measured(texts.unique().tolist())
    if are_measured and not table.names:
        raise InputError(
            f"{table.path}, line {texts.index[0]}, column {table.name(column)}: {texts.iloc[0]!r} may be a "
            f"name or a value. If it is a name, say {rest.key()}. If not, write plain numbers."
        )
    are_words = texts.str.match(r"[^\W\d]|$").all()
    if are_measured or not are_words or not texts.is_unique:  # words that repeat may be a variable
        cure = ". If it is data, write plain numbers" if are_measured else ""
        warn(table.path, f"column {table.name(column)} is left out, as the names of the rows{cure}")
    return rest


def _are_measured(texts: list[str]) -> bool:
    if all(map(_ANSWER.fullmatch, texts)):
        return True
    matches = [_MEASURED.fullmatch(text) for text in texts if kind_of(text) == "text"]
    units = {match["unit"] or " " for match in matches if match}
    # 1a and 1b are names, unlike 1 g and 2 kg.
    return all(matches) and (len(units) == 1 or all(unit[0] in " /" for unit in units))


def _tensor(whole: Table, value_column: int) -> coo_array:
    """An axis has a place for each distinct value: numbers and dates in order, and names as they come."""
    values = whole.numbers([value_column])
    axes = whole.without_identifiers(least=3, keep=value_column).without(value_column).cells.columns
    if len(axes) < 2:
        raise InputError(
            f"{whole.path} must have two or more columns of indices beside its column of values."
        )
    if not whole.has_range and (totals := total_rows(whole, values, whole)).any():
        values, whole = values[~totals], whole.rows(~totals)
    coordinates = tuple(_indices(whole, column) for column in axes)
    return coo_array((values[:, 0], coordinates), shape=tuple(int(axis.max()) + 1 for axis in coordinates))


def _indices(table: Table, column: int) -> np.ndarray:
    if table.has_numbers(column):
        return np.unique(table.numbers([column])[:, 0], return_inverse=True)[1]
    if (missing := table.cells[column].isna()).any():
        raise InputError(
            f"{table.path}, line {missing.idxmax()}, column {table.name(column)}: the value is missing."
        )
    order = order_in_time(table, column)
    return table.texts(column).str.normalize("NFKC").str.casefold().factorize()[0] if order is None else order

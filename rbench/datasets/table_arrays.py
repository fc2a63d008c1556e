"""A table as an array: a matrix as it stands, or a tensor with an entry in each row."""

import re
from dataclasses import replace
from pathlib import Path

import numpy as np
import pandas as pd
from scipy.sparse import coo_array

from rbench.datasets.dates import order_in_time
from rbench.datasets.reading import from_indices, tell
from rbench.datasets.tables import Table, read_table
from rbench.errors import InputError

_TOTAL = r"(?i)((grand|sub)[ -]?)?(total[es]?|totaal|sum(me?a?)?|gesamt|insgesamt|итого|合计|合計):?"
_SUMMARY = re.compile(rf"{_TOTAL}|all|overall|mean|average|avg")


def read_as_array(path: Path, key: str | None) -> np.ndarray | coo_array:
    table = read_table(path, key)
    return _matrix(table) if table.column is None else _long(table, table.find(table.column))


def read_frostt(path: Path) -> coo_array:
    """Each line has an entry's indices, counted from 1, and its value."""
    table = read_table(path)
    matrix, lines = table.numbers(), table.cells.index
    del table
    return from_indices(path, matrix[:, :-1], matrix[:, -1].copy(), lambda row: f"line {lines[row]}")


def _matrix(table: Table) -> np.ndarray:
    if table.exact:
        return table.numbers()
    first = table.cells.columns[0]
    inner = table.without_identifiers(repeats=True)
    labels = [first] if first not in inner.cells else []
    order = None
    if inner.cells.shape[1] > 1 and inner.has_names(names := inner.cells.columns[0]):
        labels.append(names)
        is_word = inner.texts(names).str.match(r"[^\W\d]|$").all()
        inner = inner.without(names)
        if not is_word:
            tell(table.path, f"column {table.name(names)} is left out, as the names of the rows")
    for column in filter(inner.has_names, inner.cells):
        raise InputError(
            f"{table.path} has text in column {table.name(column)}, such as {inner.texts(column).iloc[0]!r}. If "
            "each row is one entry of a tensor, name the column of values with problem.key=NAME. Otherwise "
            f"leave it out of the range of cells to read, which is now {inner.key()}."
        )
    matrix = inner.numbers()
    if labels:
        kept = ~_total_rows(inner, matrix, [table.texts(column) for column in labels])
        matrix, table = matrix[kept], replace(table, cells=table.cells[kept])
        order = order_in_time(table, labels[-1])
    elif table.names and _ends_with_sums(matrix):
        last = inner.cells.index[-1]
        key = inner.key(bottom=last - 1)
        tell(
            table.path, f"line {last} is read as data, though it sums the others. If it is a total, say {key}"
        )
    if order is not None and (np.diff(order) < 0).any():
        tell(table.path, f"the rows are put in order of time. To keep the file's order, say {inner.key()}")
        matrix = matrix[np.argsort(order, kind="stable")]
    for index, column in enumerate(inner.cells):
        if _SUMMARY.fullmatch(name := table.name(column)) and _sums_up(
            matrix.T, np.arange(matrix.shape[1]) == index
        ):
            tell(
                table.path,
                f"column {name} is left out, as it sums up the others. If it is data, say {inner.key()}",
            )
            return np.delete(matrix, index, axis=1)
    return matrix


def _total_rows(table: Table, values: np.ndarray, labels: list[pd.Series]) -> np.ndarray:
    """Which rows are totals. It takes both the name and the numbers to tell; one of the two is refused."""

    def named(pattern: str) -> np.ndarray:
        found = (texts.isin(list(filter(re.compile(pattern).fullmatch, texts.unique()))) for texts in labels)
        return np.any([np.zeros(len(values), bool), *found], axis=0)

    lines = table.cells.index
    for rows in (named(_TOTAL), named(_SUMMARY.pattern)):
        if _sums_up(values, rows):
            tell(
                table.path, f"line {lines[rows][0]} is left out, as a total. If it is data, say {table.key()}"
            )
            return rows
    last = np.arange(len(values)) == len(values) - 1
    if (rows := named(_TOTAL) | (last & _ends_with_sums(values))).any():
        shorter = table.key(bottom=lines[rows][0] - 1)
        raise InputError(
            f"{table.path}, line {lines[rows][0]}, may be a total. Say {table.key()} if it is data. "
            + (f"If not, say {shorter}." if rows[rows.argmax() :].all() else "If not, delete such lines.")
        )
    return rows


def _ends_with_sums(values: np.ndarray) -> bool:
    is_large = len(values) > 2 and values.shape[1] > 1
    return bool(is_large and values[-1].all() and np.allclose(values[:-1].sum(axis=0), values[-1], 1e-9, 0))


def _sums_up(values: np.ndarray, rows: np.ndarray) -> bool:
    """Whether each of the `rows` is, or all of them together are, the others' sum or mean as it is printed."""
    others = values[~rows]
    if not rows.any() or len(others) < 2:
        return False
    summaries, slack = (others.sum(axis=0), others.mean(axis=0)), 0.005 * np.abs(others).mean(axis=0)

    def is_summary(row: np.ndarray) -> bool:
        return any(np.allclose(row, summary, rtol=0.005, atol=slack) for summary in summaries)

    return is_summary(values[rows].sum(axis=0)) or all(map(is_summary, values[rows]))


def _long(table: Table, chosen: int) -> coo_array:
    """An axis has a place for each distinct value: numbers and dates in order, and names as they come."""
    whole, values = table, table.numbers([chosen])
    table = table.without_identifiers(least=3, keep=chosen).without(chosen)
    if not table.exact:
        labels = [
            whole.texts(column) for column in whole.cells if whole.cells[column].dtype.kind not in "iuf"
        ]
        kept = ~_total_rows(whole, values, labels)
        values, whole = values[kept], replace(whole, cells=whole.cells[kept])
    if table.cells.shape[1] < 2:
        raise InputError(
            f"{table.path} must have two or more columns of indices beside its column of values."
        )
    coordinates = tuple(_places(whole, column) for column in table.cells)
    return coo_array((values[:, 0], coordinates), shape=tuple(int(axis.max()) + 1 for axis in coordinates))


def _places(table: Table, column: int) -> np.ndarray:
    if table.has_numbers(column):
        return np.unique(table.numbers([column])[:, 0], return_inverse=True)[1]
    if (missing := table.cells[column].isna()).any():
        raise InputError(
            f"{table.path}, line {missing.idxmax()}, column {table.name(column)}: the value is missing."
        )
    order = order_in_time(table, column)
    return table.texts(column).str.normalize("NFKC").str.casefold().factorize()[0] if order is None else order

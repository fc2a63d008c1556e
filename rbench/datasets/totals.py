"""Rows and columns of a table that sum up the others. It takes both the name and the numbers to tell one."""

import re

import numpy as np

from rbench.datasets.reading import warn
from rbench.datasets.tables import Table
from rbench.errors import InputError

_TOTAL = re.compile(
    r"(?i)((grand|sub)[ -]?)?(total[es]?|totaal|sum(me?a?)?|gesamt|insgesamt|итого|合计|合計):?"
)
_SUMMARY = re.compile(rf"{_TOTAL.pattern}|all|overall|mean|average|avg")


def total_rows(table: Table, values: np.ndarray, labelled: Table) -> np.ndarray:
    """Which rows of `values` are totals. `labelled` is the table with the columns that name its rows."""
    labels = [labelled.texts(column) for column in labelled.cells if not labelled.is_numeric(column)]
    lines = table.cells.index

    def named(pattern: re.Pattern[str]) -> np.ndarray:
        rows = np.zeros(len(values), bool)
        for texts in labels:
            rows |= texts.isin(list(filter(pattern.fullmatch, texts.unique()))).to_numpy()
        return rows

    totals = named(_TOTAL)
    for rows in (totals, named(_SUMMARY)):
        if _sums_up(values, rows):
            warn(
                table.path, f"line {lines[rows][0]} is left out, as a total. If it is data, say {table.key()}"
            )
            return rows
    if totals.any():
        line = lines[totals][0]
        are_last = totals[totals.argmax() :].all()
        cure = f"say {table.key(bottom=line - 1)}" if are_last else "delete such lines"
        raise InputError(
            f"{table.path}, line {line}, may be a total. Say {table.key()} if it is data. If not, {cure}."
        )
    if (labels or table.names) and _ends_with_sums(values):
        key = table.key(bottom=lines[-1] - 1)
        warn(
            table.path,
            f"line {lines[-1]} is read as data, though it sums the others. If it is a total, say {key}",
        )
    return totals


def without_total_column(table: Table, matrix: np.ndarray) -> np.ndarray:
    for index, name in enumerate(map(table.name, table.cells)):
        if _SUMMARY.fullmatch(name) and _sums_up(matrix.T, np.arange(matrix.shape[1]) == index):
            warn(table.path, f"column {name} is left out, as a total. If it is data, say {table.key()}")
            return np.delete(matrix, index, axis=1)
    return matrix


def _ends_with_sums(values: np.ndarray) -> bool:
    if len(values) < 3 or values.shape[1] < 2 or not values[-1].all():
        return False
    return np.allclose(values[:-1].sum(axis=0), values[-1], rtol=1e-9, atol=0)


def _sums_up(values: np.ndarray, rows: np.ndarray) -> bool:
    """Whether each of the `rows` is, or all of them together are, the others' sum or mean as it is printed."""
    if not rows.any() or len(others := values[~rows]) < 2:
        return False
    summaries, slack = (others.sum(axis=0), others.mean(axis=0)), 0.005 * np.abs(others).mean(axis=0)

    def is_summary(row: np.ndarray) -> bool:
        return any(np.allclose(row, summary, rtol=0.005, atol=slack) for summary in summaries)

    return is_summary(values[rows].sum(axis=0)) or all(map(is_summary, values[rows]))

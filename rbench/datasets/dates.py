"""Dates and times in a table's column."""

import re

import numpy as np
import pandas as pd

from rbench.datasets.tables import Table
from rbench.errors import InputError

_YEAR_LAST = r"(\d\d?)([-/.])(\d\d?)\2(?:\d\d){1,2}(?!\d)"
_MONTH = r"(?:jan|feb|mar|apr|may|jun|jul|aug|sep|oct|nov|dec)[a-z]*"
_DATE = re.compile(
    rf"{_YEAR_LAST}|\d{{4}}([-/.]\d\d?(?!\d)|-?q\d)|\d\d?[-/]\d{{4}}$|\d\d?:\d\d"
    rf"|(\w+,? )?(\d\d?[- ])?{_MONTH}[- .,]+\d",
    re.IGNORECASE,
)


def order_in_time(table: Table, column: int) -> np.ndarray | None:
    """For each row, the rank of its date among the column's distinct ones. None if they are no dates."""
    codes, texts = table.texts(column).factorize()
    if table.exact or 2 * sum(bool(_DATE.match(text)) for text in texts) <= len(texts):
        return None
    fields = [match for text in texts if (match := re.match(_YEAR_LAST, text))]
    may_be_month_first = all(int(match[1]) <= 12 and match[2] != "." for match in fields)
    may_be_day_first = bool(fields) and all(int(match[3]) <= 12 for match in fields)
    readings = [True] * may_be_day_first + [False] * (may_be_month_first or not may_be_day_first)
    # Without a day, 24 in "Jan-24" is the year.
    texts = texts.str.replace(rf"(?i)^({_MONTH})-(\d\d)$", r"1-\1-\2", regex=True)
    times = [pd.to_datetime(texts, format="mixed", dayfirst=x, errors="coerce", utc=True) for x in readings]
    where = f"{table.path}, column {table.name(column)},"
    as_saved = table.key(left=table.cells.columns[0] + (not table.column))
    cure = f"Write dates as 2024-01-31, or keep the file's order with {as_saved}."
    if times[0].isna().all():
        return None
    if times[0].hasnans:
        raise InputError(f"{where} has {texts[times[0].isna()][0]!r} among its dates. {cure}")
    if fields and not (may_be_day_first or all(int(match[1]) <= 12 for match in fields)):
        raise InputError(f"{where} has some dates with the day first, and some with the month first. {cure}")
    ranks = [time.factorize(sort=True)[0] for time in times]
    if not np.array_equal(ranks[0], ranks[-1]):
        raise InputError(
            f"{where} has dates such as {fields[0][0]}, where the day or the month may be first. {cure}"
        )
    return ranks[0][codes]

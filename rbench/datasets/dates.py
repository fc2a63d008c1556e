"""Dates and times in a table's column."""

import re

import numpy as np
import pandas as pd

from rbench.datasets.reading import warn
from rbench.datasets.tables import Table
from rbench.errors import InputError

_YEAR_LAST = r"(\d\d?)([-/.])(\d\d?)\2(?:\d\d){1,2}(?!\d)"
_MONTH = r"(?:jan|feb|mar|apr|may|jun|jul|aug|sep|oct|nov|dec)[a-z]*"
_CLOCK = r"\d\d?:\d\d"
_FORMS = (
    _YEAR_LAST,  # 31.01.2024
    r"\d{4}([-/.]\d\d?(?!\d)|-?q\d)",  # 2024-01-31, 2024Q1
    r"\d\d?[-/]\d{4}$",  # 01/2024
    rf"(\w+,? )?(\d\d?[- ])?{_MONTH}[- .,]+\d",  # Wed, 31 Jan 2024
    _CLOCK,
)
_DATE = re.compile("|".join(_FORMS), re.IGNORECASE)


def order_in_time(table: Table, column: int) -> np.ndarray | None:
    """For each row, the rank of its date among the column's distinct ones.

    None means that the file's order stands: they are no dates, or those that can be read are in order.
    """
    codes, texts = table.texts(column).factorize()
    if table.has_range or 2 * sum(bool(_DATE.match(text)) for text in texts) <= len(texts):
        return None
    year_last = [match for text in texts if (match := re.match(_YEAR_LAST, text))]
    may_be_day_first = bool(year_last) and all(int(match[3]) <= 12 for match in year_last)
    may_be_month_first = all(int(match[1]) <= 12 for match in year_last)
    readings = {"day": _parse(texts, day_first=True)} if may_be_day_first else {}
    if not readings or (may_be_month_first and year_last[0][2] != "."):  # points mean that the day is first
        readings["month"] = _parse(texts, day_first=False)
    ranks = [times.factorize(sort=True)[0] for times in readings.values()]
    is_ambiguous = not np.array_equal(ranks[0], ranks[-1])
    for first, times in readings.items():
        if (times.hasnans or is_ambiguous) and times.dropna().is_monotonic_increasing:
            if is_ambiguous:
                warn(table.path, f"dates are taken to have the {first} first, as they are in order then")
            return None

    where = f"{table.path}, column {table.name(column)},"
    as_saved = table.key(left=table.cells.columns[0] + (not table.column))
    cure = f"Write dates as 2024-01-31, or keep the file's order with {as_saved}."
    if times.hasnans:
        raise InputError(f"{where} has {texts[times.isna()][0]!r} among its dates. {cure}")
    if not (may_be_day_first or may_be_month_first):
        raise InputError(f"{where} has some dates with the day first, and some with the month first. {cure}")
    if is_ambiguous:
        raise InputError(
            f"{where} has dates such as {year_last[0][0]}, where the day or the month may be first. {cure}"
        )
    return ranks[0][codes]


def pass_midnight(texts: pd.Series) -> bool:
    """Whether these are times of day that run forward, as 23:00, 00:00 and 01:00 do."""
    if not texts.str.match(_CLOCK).all():
        return False
    steps = _parse(pd.Index(texts), day_first=False).diff()[1:] % pd.Timedelta(days=1)
    return bool((steps <= pd.Timedelta(hours=12)).all())


def _parse(texts: pd.Index, *, day_first: bool) -> pd.DatetimeIndex:
    texts = texts.str.replace(rf"(?i)^({_MONTH})-(\d\d)$", r"1-\1-\2", regex=True)  # 24 in Jan-24 is the year
    texts = texts.str.replace(r"(?i)-?q([1-4])$", lambda quarter: f"-{3 * int(quarter[1]):02}", regex=True)
    return pd.to_datetime(texts, format="mixed", dayfirst=day_first, errors="coerce", utc=True)

"""Keep a method's estimates where that saves time, and take kept ones in place of calls."""

import math
from typing import Any

import numpy as np

from rbench.engine.callers import Answer
from rbench.engine.sheet import Place, Sheet
from rbench.store import estimates
from rbench.store.cells import Estimate

# By default, an estimate is kept if it took this long, and takes no more space than this.
_WORTH_KEEPING_SECONDS = 2e-4
_KEPT_BYTES_PER_SECOND = 2**19
_MAX_KEPT_BYTES = 2**18
_NOT_WORTH_KEEPING = "they cost less to compute than to keep; estimates=true keeps them"


def keep_estimates(sheet: Sheet, place: Place, first: int, answer: Answer, always: bool | None) -> None:
    """Add the answer's estimates to the sheet's result, or else the reason why not."""
    result, series = sheet.result, place.series.start
    rows, seconds = answer.values.rows, answer.seconds
    mean = sum(seconds) / len(seconds) if isinstance(seconds, list) else seconds
    method = sheet.cells.methods.item(series)
    if always is False or (always is None and mean < _WORTH_KEEPING_SECONDS):
        result.unkept[method] = "the run had estimates=false" if always is False else _NOT_WORTH_KEEPING
        return
    most_bytes = math.inf if always else min(_KEPT_BYTES_PER_SECOND * mean, _MAX_KEPT_BYTES)
    each = np.broadcast_to(seconds, len(rows)).tolist()
    for row, item, taken in zip(rows, answer.values.at(rows), each, strict=True):
        try:
            content = estimates.pack(item)
        except TypeError as error:
            result.unkept[method] = f"they hold {error}, which cannot be stored without pickle"
            return
        if len(content) > most_bytes:
            result.unkept[method] = _NOT_WORTH_KEEPING
            return
        column = first + row - sheet.cells.start
        result.estimates[series, column] = Estimate(content, taken, result.cpu_type, row in answer.warned)


def recall_estimates(sheet: Sheet, place: Place, first: int, stored: dict[int, Estimate]) -> dict[int, Any]:
    """Return the estimates of some rows, and give their cells the time, warning and CPU type that they had."""
    for row, estimate in stored.items():
        column = first + row - sheet.cells.start
        sheet.time(place, first, range(row, row + 1), estimate.seconds)
        if estimate.warned:
            sheet.flag(place.outputs, place.series, np.array([column]))
        if estimate.cpu_type != sheet.result.cpu_type:
            sheet.result.other_cpu_types |= {(series, column): estimate.cpu_type for series in place.series}
    return {row: estimates.unpack(estimate.content) for row, estimate in stored.items()}

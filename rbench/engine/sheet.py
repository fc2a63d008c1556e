"""Collect the outcomes of a batch into a Result."""

import subprocess
import traceback
from collections.abc import Callable
from dataclasses import dataclass
from functools import partial
from pathlib import Path
from typing import Any

import numpy as np

from rbench import system
from rbench.engine.blocks import Rows, index_of
from rbench.engine.watch import WarningKind
from rbench.errors import InputError, NotApplicable
from rbench.store.cells import WARNED, Cells, Fault, Result, padded
from rbench.store.view import Status

_ENGINE = str(Path(__file__).parent)
_OK = Status.OK.value


@dataclass(slots=True)
class Place:
    """The outputs and series that one call is for. `is_wanted` is None if that differs between realizations."""

    outputs: slice
    series: range
    is_wanted: bool | None


class Sheet:
    """Its methods take a place, and rows that count from the realization `first`."""

    def __init__(self, cells: Cells, on_error: Callable[[BaseException], None] | None = None) -> None:
        self.cells, self._on_error = cells, on_error
        self.outcomes = np.zeros((len(cells.wanted), *cells.shape), np.uint8)
        self._seconds = np.full(cells.shape, np.nan)
        self.result = Result(cells, self.outcomes, self._seconds, cpu_type=system.cpu_type())
        self._wanted = np.broadcast_to(cells.wanted, self.outcomes.shape)
        self._uniform = cells.wanted[:, :, 0].tolist() if cells.wanted.shape[2] == 1 else None
        self._faults: dict[Any, Fault] = {}
        self._warned: list[tuple[slice, range, np.ndarray]] = []

    def place(self, series: range, output: int | None = None) -> Place:
        """The place of one output, or of all."""
        outputs = slice(None) if output is None else slice(output, output + 1)
        if self._uniform is None:
            return Place(outputs, series, None)
        is_wanted = any(True in each[series.start : series.stop] for each in self._uniform[outputs])
        return Place(outputs, series, is_wanted)

    def wanted(self, place: Place, first: int, rows: Rows) -> Rows:
        """Those of `rows` in which anything at `place` is wanted."""
        if place.is_wanted is not None:
            return rows if place.is_wanted else []
        mask = self._wanted[self._index(place, first, rows)].any(axis=(0, 1))
        return rows if mask.all() else np.array(rows, int)[mask].tolist()

    def time(self, place: Place, first: int, rows: Rows, seconds: list[float] | float) -> None:
        series, columns = place.series, index_of(rows, first - self.cells.start)
        each = np.fromiter(seconds, float, len(rows)) if isinstance(seconds, list) else seconds
        self._seconds[series.start : series.stop, columns] = each

    def score(self, place: Place, first: int, rows: Rows, values: np.ndarray) -> None:
        """Enter the values of one output in one series."""
        output, series, stored = place.outputs.start, place.series.start, self.result.values
        if output not in stored:
            length = self.cells.shape[1]
            if values.ndim > 1:  # an example is large, and only wanted in the first few realizations
                length = len(np.trim_zeros(self._wanted[output].any(axis=0), "b"))
            stored[output] = np.empty((self.cells.shape[0], length, *values.shape[1:]))
        if values.ndim > 1 and stored[output].shape[2:] != values.shape[1:]:
            stored[output] = padded(stored[output], values.shape[1:])
            values = padded(values, stored[output].shape[2:])
        columns = index_of(rows, first - self.cells.start)
        stored[output][series, columns] = values
        self.outcomes[output, series, columns] = _OK

    def skip(self, place: Place, first: int, rows: Rows) -> None:
        """These cells have no value, and need no reason."""
        index = self._index(place, first, rows)
        self.outcomes[index] = self._wanted[index] * Status.NOT_APPLICABLE.value

    def fail(self, error: BaseException, where: str, place: Place, first: int, rows: Rows) -> None:
        """Faults from one line of code are one fault."""
        frames = tuple((frame.f_code, line) for frame, line in traceback.walk_tb(error.__traceback__))
        cause = str(error) if isinstance(error, NotApplicable) else (frames, getattr(error, "place", None))
        if self._on_error and not isinstance(error, NotApplicable):
            self._on_error(error)
        self.mark((where, type(error), cause), partial(_fault, error, where), place, first, rows)

    def warn(self, kind: WarningKind, text: str, where: str, place: Place, first: int, rows: Rows) -> None:
        message = f"{_prefix(where, text)}{kind.category}: {text}"[:2000]
        make = partial(Fault, Status.OK, message, f'  File "{kind.file}", line {kind.line}\n')
        self.mark((where, kind), make, place, first, rows)

    def mark(self, key: Any, make: Callable[[], Fault], place: Place, first: int, rows: Rows) -> None:
        """File cells under their method's fault `key`, which `make` makes when it is first needed."""
        columns = np.array(rows, int) + first - self.cells.start
        for series in place.series:
            wanted = self._wanted[place.outputs, series][:, columns]
            if not len(found := columns[wanted.any(axis=0)]):
                continue
            if (own := (int(self.cells.methods[series]), key)) not in self._faults:
                self._faults[own] = make()
                self.result.faults.append(self._faults[own])
            fault = self._faults[own]
            fault.cells += (series * self.cells.shape[1] + found).tolist()
            if fault.status == Status.OK:
                self.flag(place.outputs, range(series, series + 1), found)
            else:
                marks = self.outcomes[place.outputs, series]
                marks[:, columns] = np.where(wanted, np.uint8(fault.status), marks[:, columns])

    def flag(self, outputs: slice, series: range, columns: np.ndarray) -> None:
        """These cells have warned."""
        self._warned.append((outputs, series, columns))

    def finished(self) -> Result:
        if not (is_ok := self.outcomes == _OK).all():
            for output, values in self.result.values.items():
                values[~is_ok[output, :, : values.shape[1]]] = np.nan
        for outputs, series, columns in self._warned:
            marks = self.outcomes[outputs, series.start : series.stop]
            marks[:, :, columns] |= (marks[:, :, columns] > 0) * np.uint8(WARNED)
        return self.result

    def _index(self, place: Place, first: int, rows: Rows) -> tuple[slice, slice, Any]:
        series = slice(place.series.start, place.series.stop)
        return place.outputs, series, index_of(rows, first - self.cells.start)


def _prefix(where: str, message: str) -> str:
    return f"{where}: " if not where.startswith("methods.") and where not in message else ""


def _fault(error: BaseException, where: str) -> Fault:
    prefix = _prefix(where, str(error))
    if isinstance(error, NotApplicable):
        return Fault(Status.NOT_APPLICABLE, prefix + str(error))
    frames = error.__traceback__
    while frames and frames.tb_frame.f_code.co_filename.startswith(_ENGINE):
        frames = frames.tb_next
    text = "".join(traceback.format_exception(type(error), error, frames))
    if isinstance(error, InputError):
        return Fault(Status.FAILED, prefix + str(error), text, bad_input=True)
    message = f"{prefix}{type(error).__name__}: {error}"[:2000]
    chain = error, error.__cause__, error.__context__
    failed = next((each for each in chain if isinstance(each, subprocess.SubprocessError)), None)
    if printed := getattr(failed, "stderr", None) or getattr(failed, "output", None):
        printed = (printed.decode(errors="replace") if isinstance(printed, bytes) else printed).strip()
        message, text = f"{message}\n{printed[-1000:]}", f"{text}It printed:\n{printed[-10_000:]}\n"
    return Fault(Status.FAILED, message, text)

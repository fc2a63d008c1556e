"""Collect the outcomes of a batch into a Result."""

import subprocess
import traceback
from collections.abc import Callable
from pathlib import Path
from typing import Any

import numpy as np

from rbench import system
from rbench.engine.blocks import Rows, index_of
from rbench.errors import InputError, NotApplicable
from rbench.store.cells import WARNED, Cells, Fault, Result, padded
from rbench.store.view import Status

_ENGINE = str(Path(__file__).parent)
_ALL = slice(None)


class Sheet:
    """Its methods take a range of series, and rows that count from the realization `first`."""

    def __init__(self, cells: Cells, on_error: Callable[[BaseException], None] | None = None) -> None:
        self.cells, self._on_error = cells, on_error
        self.outcomes = np.zeros((len(cells.wanted), *cells.shape), np.uint8)
        self.seconds = np.full(cells.shape, np.nan)
        self.result = Result(cells, self.outcomes, self.seconds, cpu_type=system.cpu_type())
        self._wanted = np.broadcast_to(cells.wanted, self.outcomes.shape)
        self._uniform = cells.wanted[:, :, 0].tolist() if cells.wanted.shape[2] == 1 else None
        self._faults: dict[Any, Fault] = {}
        self._warned: list[tuple[slice, range, np.ndarray]] = []

    def wanted(self, series: range, first: int, rows: Rows, output: int | None = None) -> Rows:
        """Those of `rows` for which any of `series` wants `output`, or any output."""
        outputs = _ALL if output is None else slice(output, output + 1)
        if self._uniform is not None:
            return (
                rows if any(any(each[series.start : series.stop]) for each in self._uniform[outputs]) else []
            )
        mask = self._wanted[outputs, series.start : series.stop, self.columns(first, rows)].any(axis=(0, 1))
        return rows if mask.all() else np.array(rows, int)[mask].tolist()

    def columns(self, first: int, rows: Rows) -> Any:
        return index_of(rows, first - self.cells.start)

    def score(self, output: int, series: int, first: int, rows: Rows, values: np.ndarray) -> None:
        stored, columns = self.result.values.get(output), self.columns(first, rows)
        if stored is None:
            length = (
                len(np.trim_zeros(self._wanted[output].any(axis=0), "b"))
                if values.ndim > 1
                else self.cells.shape[1]
            )
            stored = self.result.values[output] = np.empty((self.cells.shape[0], length, *values.shape[1:]))
        if stored.shape[2:] != values.shape[1:]:
            stored = self.result.values[output] = padded(stored, values.shape[1:])
            values = padded(values, stored.shape[2:])
        stored[series, columns] = values
        self.outcomes[output, series, columns] = Status.OK.value

    def skip(self, output: int | slice, series: range, first: int, rows: Rows) -> None:
        """These cells have no value, and need no reason."""
        place = output, slice(series.start, series.stop), self.columns(first, rows)
        self.outcomes[place] = self._wanted[place] * Status.NOT_APPLICABLE.value

    def fail(
        self, error: BaseException, where: str, series: range, first: int, rows: Rows, outputs: slice = _ALL
    ) -> None:
        """Faults from one line of code are one fault."""
        frames = tuple((frame.f_code, line) for frame, line in traceback.walk_tb(error.__traceback__))
        cause = str(error) if isinstance(error, NotApplicable) else (frames, getattr(error, "place", None))
        key = where, type(error), cause
        if self._on_error and not isinstance(error, NotApplicable):
            self._on_error(error)
        self.mark(key, lambda: _fault(error, where), series, first, rows, outputs)

    def warn(
        self,
        kind: tuple[str, str, int],
        text: str,
        where: str,
        series: range,
        first: int,
        rows: Rows,
        outputs: slice = _ALL,
    ) -> None:
        category, file, line = kind
        fault = Fault(
            Status.OK, f"{_prefix(where, text)}{category}: {text}"[:2000], f'  File "{file}", line {line}\n'
        )
        self.mark(
            (where, kind),
            lambda: Fault(fault.status, fault.message, fault.traceback),
            series,
            first,
            rows,
            outputs,
        )

    def mark(
        self,
        key: Any,
        make: Callable[[], Fault],
        series: range,
        first: int,
        rows: Rows,
        outputs: slice = _ALL,
    ) -> None:
        columns = np.array(rows, int) + first - self.cells.start
        for each in series:
            wanted = self._wanted[outputs, each][:, columns]
            if not len(found := columns[wanted.any(axis=0)]):
                continue
            if (own := (int(self.cells.methods[each]), key)) not in self._faults:
                self._faults[own] = make()
                self.result.faults.append(self._faults[own])
            fault = self._faults[own]
            fault.cells += (each * self.cells.shape[1] + found).tolist()
            if fault.status == Status.OK:
                self.flag(range(each, each + 1), found, outputs)
            else:
                marks = self.outcomes[outputs, each]
                marks[:, columns] = np.where(wanted, np.uint8(fault.status), marks[:, columns])

    def flag(self, series: range, columns: np.ndarray, outputs: slice = _ALL) -> None:
        """These cells have warned."""
        self._warned.append((outputs, series, columns))

    def finished(self) -> Result:
        if not (is_ok := self.outcomes == Status.OK.value).all():
            for output, values in self.result.values.items():
                values[~is_ok[output, :, : values.shape[1]]] = np.nan
        for outputs, series, columns in self._warned:
            marks = self.outcomes[outputs, series.start : series.stop]
            marks[:, :, columns] |= (marks[:, :, columns] > 0) * np.uint8(WARNED)
        return self.result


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
    failed = next(
        (
            each
            for each in (error, error.__cause__, error.__context__)
            if isinstance(each, subprocess.SubprocessError)
        ),
        None,
    )
    if printed := getattr(failed, "stderr", None) or getattr(failed, "output", None):
        printed = (printed.decode(errors="replace") if isinstance(printed, bytes) else printed).strip()
        message, text = f"{message}\n{printed[-1000:]}", f"{text}It printed:\n{printed[-10_000:]}\n"
    return Fault(Status.FAILED, message, text)

"""What a leaderboard ranks: methods, split by the values of the axes that only methods take."""

from dataclasses import dataclass
from typing import Any

import numpy as np

from rbench.analysis.reader import Reader
from rbench.analysis.selection import plain
from rbench.errors import InputError, did_you_mean


@dataclass(frozen=True)
class Entry:
    """A method, with one value of each method-only axis that it takes."""

    method: str
    settings: dict[str, Any]
    rows: np.ndarray  # its row, in a Sample without axes of its own, at each of the problem's grid points
    calls: int  # that ended in a value or a failure; copies along an axis count once
    failed: int
    seconds: float  # the mean of its successful calls on one type of CPU

    @property
    def failure_rate(self) -> float:
        return self.failed / max(1, self.calls)

    @property
    def label(self) -> str:
        return " ".join([self.method, *(f"{axis}={plain(value)}" for axis, value in self.settings.items())])


def point_axes(reader: Reader) -> list[str]:
    """The axes of the problem's grid: all but those that only methods take."""
    return [axis for axis in reader.axes if axis not in reader.info.method_axes]


@np.errstate(all="ignore")
def entries_of(reader: Reader) -> list[Entry]:
    """List the chosen methods' entries, with their counts of calls and their times."""
    cells, timed = reader.cells, reader.timed.cells
    shape = cells.extent.shape
    rows = np.arange(np.prod(shape)).reshape(shape)
    coords = {axis: reader.results[axis].values.tolist() for axis in reader.axes}
    seconds = timed.total(reader.stored("seconds"), successes_only=True)
    failed, ended, timed_calls = cells.failures, cells.failures + cells.successes, timed.successes
    entries = []
    for method in reader.chosen:
        index = reader.labels.index(method)
        takes = reader.info.methods[method].axes
        calls, failures = reader.without_copies(method, ended), reader.without_copies(method, failed)
        total, successes = seconds[index], timed_calls[index]
        own = [axis for axis in reader.axes if axis in reader.info.method_axes and axis in takes]
        for position in np.ndindex(*(len(coords[axis]) for axis in own)):
            at = dict(zip(own, position, strict=True))
            key = tuple(
                at.get(axis, 0) if axis in reader.info.method_axes else slice(None) for axis in reader.axes
            )
            entry = Entry(
                method=method,
                settings={axis: coords[axis][at[axis]] for axis in own},
                rows=np.ravel(rows[index][key]),
                calls=int(np.asarray(calls)[key].sum()),
                failed=int(np.asarray(failures)[key].sum()),
                seconds=float(np.asarray(total)[key].sum() / np.asarray(successes)[key].sum()),
            )
            entries.append(entry)
    return entries


def baseline_of(reader: Reader, entries: list[Entry], baseline: str | None) -> Entry | None:
    """Find an entry by label, or a method's first. If `only` left the study's out, take the first of all."""
    wanted = baseline or reader.info.baseline
    found = next((entry for entry in entries if wanted in (entry.label, entry.method)), None)
    if found is None and baseline is not None:
        labels = [entry.label for entry in entries]
        raise InputError(
            f"baseline: there is no method {baseline!r}. The results have {', '.join(reader.chosen)}."
            + did_you_mean(baseline, labels)
        )
    return found or next(iter(entries), None)

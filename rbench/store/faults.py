"""The messages of failures and warnings, and the cells that they belong to."""

import base64
import json
import shlex
import zlib
from collections import defaultdict
from collections.abc import Iterable, Iterator
from contextlib import suppress
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Any, TypedDict

import numpy as np

from rbench.store import format1
from rbench.store.arrays import Arrays
from rbench.store.catalog import Catalog
from rbench.store.cells import Result
from rbench.store.chunks import Folder
from rbench.store.view import Status
from rbench.study.grid import Label, label_text

FAULTS = "failures.jsonl"


class FaultSummary(TypedDict):
    """One method's cells with one cause. `point` and `realization` are the first's, which `replay` runs again."""

    estimator: str
    status: int
    message: str
    traceback: str
    count: int
    point: dict[str, Label]
    realization: int
    replay: str


@dataclass(frozen=True)
class FaultRecord:
    """One line of the file."""

    estimator: str
    row: int  # its serial
    status: int
    message: str
    traceback: str
    indices: list[list[int]]  # of each series, along each stored axis
    start: int
    stop: int
    bits: str  # (series, realization), packed and compressed

    @property
    def mask(self) -> np.ndarray:
        shape = len(self.indices), self.stop - self.start
        bits = np.frombuffer(zlib.decompress(base64.b64decode(self.bits)), np.uint8)
        return np.unpackbits(bits, count=shape[0] * shape[1]).reshape(shape).view(bool)

    def positions(self, catalog: Catalog, axes: Iterable[str] | None = None) -> np.ndarray:
        """Along the axes that are not among `axes`, each series is moved to the latest study's first label."""
        positions, axes = np.zeros(len(self.indices), int), set(catalog.axes if axes is None else axes)
        for index, (name, axis) in zip(np.array(self.indices).T, catalog.axes.items(), strict=True):
            positions = positions * len(axis.labels) + (index if name in axes else axis.chosen[0])
        return positions

    def at(self, catalog: Catalog, positions: np.ndarray, realizations: np.ndarray) -> FaultRecord:
        """The same fault in these cells."""
        places, series = np.unique(positions, return_inverse=True)
        indices = [[int(index) for index in np.unravel_index(place, catalog.shape)] for place in places]
        return replace(self, **_cells(indices, series, realizations))


def _cells(indices: list[list[int]], series: np.ndarray, realizations: np.ndarray) -> dict[str, Any]:
    start, stop = int(realizations.min()), int(realizations.max()) + 1
    mask = np.zeros((len(indices), stop - start), bool)
    mask[series, realizations - start] = True
    bits = base64.b64encode(zlib.compress(np.packbits(mask).tobytes(), 1)).decode()
    return {"indices": indices, "start": start, "stop": stop, "bits": bits}


def fault_records(catalog: Catalog, results: list[Result]) -> Iterator[FaultRecord]:
    positions = catalog.positions()
    for result in results:
        for fault in result.faults:
            series, offsets = np.divmod(fault.cells, result.cells.shape[1])
            method = catalog.methods[catalog.rows[result.cells.methods[series[0]]]]
            record = FaultRecord(
                method.name, method.serial, int(fault.status), fault.message, fault.traceback, [], 0, 0, ""
            )
            yield record.at(catalog, positions[result.cells.points[series]], result.cells.start + offsets)


def as_lines(records: Iterable[FaultRecord]) -> bytes:
    """Each begins with a line break, as a kill may have cut the line before it short."""
    return "".join(f"\n{json.dumps(vars(record))}" for record in records).encode()


def read_records(out: Path) -> Iterator[FaultRecord]:
    with suppress(FileNotFoundError), (out / FAULTS).open("rb") as lines:
        for line in lines:
            with suppress(ValueError, TypeError):
                fields = json.loads(line)
                if "cells" in fields:
                    fields |= _cells(*format1.fault_cells(fields.pop("cells")))
                yield FaultRecord(**fields)


def replay_command(out: Path, estimator: str, point: dict[str, Label], realization: int) -> str:
    place = out.relative_to(Path.cwd()) if out.is_relative_to(Path.cwd()) else out
    cell = {"estimator": estimator, **point, "realization": realization}
    words = [f"{name}={label_text(label)}" for name, label in cell.items()]
    return shlex.join(["python", "-m", "rbench", "replay", str(place), *words])


def read_faults(out: Path, catalog: Catalog, *, private: bool = False) -> list[FaultSummary]:
    """The faults of the latest study's cells that still stand, grouped by method and cause.

    Those with the status OK are warnings. Unless they are `private`, their commands do not tell where `out` is.
    """
    by_serial = defaultdict(list)
    for record in read_records(out):
        by_serial[record.row].append(record)
    arrays = Arrays(catalog, Folder(out))
    is_near = out.is_relative_to(Path.cwd()) and Path.cwd().name
    shown = out if private or is_near else Path(out.name)
    faults: list[FaultSummary] = []
    for row in catalog.rows:
        label, groups = catalog.methods[row].label, dict[Any, FaultSummary]()
        standing = _standing(catalog, arrays, row, by_serial[catalog.methods[row].serial])
        for record, count, realization, position in sorted(standing, key=lambda found: found[2:]):
            if (cause := _cause(record)) not in groups:
                point = catalog.labels_at(position)
                groups[cause] = FaultSummary(
                    estimator=label,
                    status=record.status,
                    message=record.message,
                    traceback=record.traceback,
                    count=0,
                    point=point,
                    realization=realization,
                    replay=replay_command(shown, label, point, realization),
                )
            groups[cause]["count"] += count
        faults += groups.values()
    return faults


def _cause(record: FaultRecord) -> Any:
    frames = tuple(line for line in record.traceback.splitlines() if line.startswith("  File"))
    return record.status, frames or record.message


def _standing(
    catalog: Catalog, arrays: Arrays, row: int, records: list[FaultRecord]
) -> Iterator[tuple[FaultRecord, int, int, int]]:
    """Yield records, each with how many cells it accounts for, and the realization and position of the first.

    A cell counts under its latest failure alone, and under each kind of warning once.
    """
    axes = catalog.methods[row].cell_axes
    points = np.unique(catalog.alike(axes))
    positions = catalog.positions()[points]
    series = np.full(np.prod(catalog.shape, dtype=int), -1)
    series[positions] = np.arange(len(positions))
    planned = np.broadcast_to(
        catalog.planned or catalog.realizations, (len(catalog.rows), len(catalog.positions()))
    )
    ends = planned[catalog.rows.index(row), points, None]
    last = min(max((record.stop for record in records), default=0), catalog.realizations)
    for start, stop in arrays.windows(0, last, len(positions)):
        inside = [record for record in records[::-1] if record.start < stop and start < record.stop]
        if not inside:
            continue
        counted = np.arange(start, stop) < ends
        status = arrays.status.read(row, positions, start, stop) * counted
        warned = counted & (arrays.warned.read(row, positions, start, stop) > 0 if arrays.warned else False)
        unexplained: dict[Any, np.ndarray] = {}
        for record in inside:
            is_warning = record.status == Status.OK
            if (kind := _cause(record) if is_warning else record.status) not in unexplained:
                unexplained[kind] = warned.copy() if is_warning else status == record.status
            low, high = max(start, record.start), min(stop, record.stop)
            masks = record.mask[:, low - record.start : high - record.start]
            for index, mask in zip(series[record.positions(catalog, axes)].tolist(), masks, strict=True):
                left = unexplained[kind][index, low - start : high - start]
                if index >= 0 and (found := mask & left).any():
                    left ^= found
                    count, first = int(np.count_nonzero(found)), low + int(found.argmax())
                    yield record, count, first, int(positions[index])

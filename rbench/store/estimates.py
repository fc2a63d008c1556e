"""Stored estimates, so that a new metric calls no method. They are kept in SQLite, and without pickle."""

import json
import sqlite3
from collections.abc import Iterable, Iterator
from contextlib import closing, suppress
from pathlib import Path
from typing import Any

import numpy as np

from rbench.store.catalog import Version
from rbench.store.cells import Estimate
from rbench.store.chunks import is_whole, with_checksum

ESTIMATES = "estimates.sqlite"
_CONTAINERS = {"tuple": tuple, "list": list}
_TABLE = """create table if not exists estimates (
    serial integer, key integer, realization integer, content blob, seconds real, cpu_type text, warned integer,
    primary key (serial, key, realization))"""


def pack(estimate: Any) -> bytes:
    """Raise TypeError, with the name of the type, for what would not come back exactly as it is."""
    buffers: list[bytes] = []

    def outline(value: Any) -> Any:
        kind = type(value)
        if value is None or kind in (bool, int, str):
            return value
        if kind in (tuple, list):
            return [kind.__name__, *map(outline, value)]
        if kind is dict:
            return ["dict", *([outline(key), outline(item)] for key, item in value.items())]
        if kind in (float, complex, np.ndarray) or isinstance(value, np.generic):
            if kind is np.ndarray and not value.flags.writeable and not value.flags.forc:
                # A metric gets its strides, which can decide the last bit.
                raise TypeError("a read-only view")
            array = np.array(value, order="K")
            if array.dtype.kind in "biufcUSmM":
                order = sorted(range(array.ndim), key=lambda axis: -abs(array.strides[axis]))
                buffers.append(array.transpose(order).tobytes())
                form = {np.ndarray: "array", float: "number", complex: "number"}.get(kind, "scalar")
                return [form, array.dtype.str, [array.shape[axis] for axis in order], order]
        raise TypeError(f"arrays of {value.dtype}" if kind is np.ndarray else kind.__name__)

    header = json.dumps(outline(estimate), separators=(",", ":")).encode()
    return with_checksum(b"".join([header, b"\n", *buffers]))


def unpack(content: bytes) -> Any:
    offset = content.index(b"\n") + 1

    def rebuilt(outline: Any) -> Any:
        nonlocal offset
        if not isinstance(outline, list):
            return outline
        form, *parts = outline
        if form == "dict":
            return {rebuilt(key): rebuilt(item) for key, item in parts}
        if form in _CONTAINERS:
            return _CONTAINERS[form](map(rebuilt, parts))
        dtype, shape, order = parts
        array = np.frombuffer(content, dtype, np.prod(shape, dtype=int), offset).copy()
        offset += array.nbytes
        array = array.reshape(shape).transpose(np.argsort(order).tolist())
        return array if form == "array" else array[()] if form == "scalar" else array.item()

    return rebuilt(json.loads(content[:offset]))


class Estimates:
    """They are found by their row's serial, their first key and their realization. Damaged ones count as absent."""

    def __init__(self, out: Path, *, own: bool = False) -> None:
        self.path, self._own = out / ESTIMATES, own

    def _connect(self) -> closing[sqlite3.Connection]:
        # The folder has a lock of its own, and not every network file system has SQLite's kind.
        mode = "nolock=1" if self._own else "immutable=1"
        return closing(sqlite3.connect(f"{self.path.absolute().as_uri()}?{mode}", uri=True))

    def _select(self, statement: str, arguments: Iterable[tuple[int, ...]]) -> Iterator[Any]:
        if self.path.is_file():
            with suppress(sqlite3.DatabaseError), self._connect() as connection:
                for each in arguments:
                    yield from connection.execute(statement, each)

    def read(
        self, row: Version, keys: Iterable[int], start: int, stop: int
    ) -> Iterator[tuple[int, int, Estimate]]:
        """Yield the key, the realization and the estimate of those that are stored."""
        statement = (
            "select * from estimates where serial = ? and key = ? and realization >= ? and realization < ?"
        )
        wanted = ((row.serial, _signed(row.first_key(key)), start, stop) for key in keys)
        for _, key, realization, content, *rest in self._select(statement, wanted):
            if isinstance(content, bytes) and is_whole(content):
                yield (key + row.shift) % 2**64, realization, Estimate(content, *rest)

    def sizes(self) -> dict[int, tuple[int, int]]:
        """For each serial, how many estimates it has, and their bytes."""
        statement = "select serial, count(*), sum(length(content)) from estimates group by serial"
        return {serial: (count, size) for serial, count, size in self._select(statement, [()])}

    def extent(self, row: Version) -> int:
        """How many realizations reach to a row's last estimate."""
        statement = "select max(realization) + 1 from estimates where serial = ?"
        return max((count or 0 for (count,) in self._select(statement, [(row.serial,)])), default=0)

    def add(self, entries: Iterable[tuple[Version, int, int, Estimate]]) -> None:
        """Store (row, key, realization, estimate), all or none."""
        rows = [
            (row.serial, _signed(row.first_key(key)), index, *estimate)
            for row, key, index, estimate in entries
        ]
        if rows:
            self._change("insert or replace into estimates values (?, ?, ?, ?, ?, ?, ?)", rows)

    def _change(self, statement: str, rows: list[Any]) -> None:
        try:
            with self._connect() as connection, connection:
                connection.execute("pragma synchronous = off")
                connection.execute(_TABLE)
                connection.executemany(statement, rows)
        except sqlite3.OperationalError as error:
            raise OSError(str(error)) from error
        except sqlite3.DatabaseError:  # they only save time, so a damaged file is begun anew
            self.path.unlink()
            self._change(statement, rows)


def _signed(key: int) -> int:
    return (key + 2**63) % 2**64 - 2**63

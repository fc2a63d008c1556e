"""Read and write the chunks of zarr arrays of cells.

zarr's own reader takes a millisecond a chunk and cannot encode one without storing it. These arrays need
neither its slicing nor its choice of codecs: a chunk is its bytes, zstd and a CRC-32C.
"""

import itertools
import math
import os
from collections import defaultdict
from collections.abc import Buffer, Iterator, Sequence
from compression import zstd
from contextlib import suppress
from pathlib import Path
from typing import Any

import google_crc32c
import numpy as np

from rbench.errors import RunError
from rbench.files import write_atomically
from rbench.store.cells import resized, status_of
from rbench.store.view import Status

type Chunk = tuple[int, int, int]  # a row, a tile of the grid, and an index along the realizations

_CRC_OF_CHECKED = 0x48674BC7  # that of any content which ends in its own


class Damaged(RunError):
    def __init__(self, file: object) -> None:
        super().__init__(f"{file} is damaged or lost. Running its study again computes those cells anew.")


def encode(array: np.ndarray, level: int) -> bytes:
    return with_checksum(zstd.compress(np.ascontiguousarray(array).reshape(-1).view(np.uint8).data, level))


def with_checksum(content: bytes) -> bytes:
    return content + google_crc32c.value(content).to_bytes(4, "little")


def is_whole(content: bytes) -> bool:
    return len(content) > 4 and google_crc32c.value(content) == _CRC_OF_CHECKED


class Folder:
    """Files on disk, with the part of a dict's interface that arrays use."""

    def __init__(self, path: Path) -> None:
        self.path = path

    def get(self, name: str) -> bytes | None:
        with suppress(FileNotFoundError, NotADirectoryError):
            return (self.path / name).read_bytes()
        return None

    def __setitem__(self, name: str, content: Buffer) -> None:
        write_atomically(self.path / name, content, sync=False)  # after a power cut, the checksum tells

    def names(self, folder: str) -> list[str]:
        with suppress(FileNotFoundError, NotADirectoryError):
            return os.listdir(self.path / folder)  # noqa: PTH208
        return []


class Tiling:
    """Cuts the stored grid into tiles, each of which is one chunk wide."""

    def __init__(self, shape: Sequence[int], chunks: Sequence[int]) -> None:
        self.chunks, self.size = tuple(chunks), math.prod(chunks)
        self.counts = tuple(-(-size // chunk) for size, chunk in zip(shape, chunks, strict=True))
        self._shape = tuple(shape)

    def groups(self, positions: np.ndarray) -> Iterator[tuple[int, np.ndarray, np.ndarray]]:
        """Yield each tile, the indices of the `positions` that lie in it, and their places there."""
        tiles, places = np.zeros((2, len(positions)), int)
        indices = np.unravel_index(positions, self._shape) if self._shape else ()
        for index, chunk, count in zip(indices, self.chunks, self.counts, strict=True):
            tiles, places = tiles * count + index // chunk, places * chunk + index % chunk
        order = np.argsort(tiles, kind="stable")
        for group in np.split(order, np.flatnonzero(np.diff(tiles[order])) + 1) if len(order) else ():
            yield int(tiles[group[0]]), group, places[group]


class CellArray:
    """An array over (row, position, realization, *own axes).

    `marks` are the outcomes that say where it has values, and so tell a lost chunk from an empty one.
    """

    def __init__(
        self,
        files: Any,
        path: str,
        dtype: str,
        tiling: Tiling,
        chunks: Sequence[int],
        own: Sequence[int] = (),
        *,
        generation: int,
        marks: Sequence[CellArray] = (),
    ) -> None:
        self.files, self.path, self.dtype, self.tiling = files, path, np.dtype(dtype), tiling
        self.length, self.own_chunks, self.own = chunks[0], tuple(chunks[1:]), tuple(own)
        self.fill = np.nan if self.dtype.kind == "f" else 0
        self.level = -1 if self.dtype.kind == "f" else 1  # random mantissas defeat entropy coding
        # Successive generations name their files differently, so that both can be on disk at once.
        self.prefix = "" if generation % 2 else "c."
        self.marks = marks
        self.staged: dict[Chunk, list[Any]] = defaultdict(list)

    def file(self, chunk: Chunk, own: Sequence[int] | None = None) -> str:
        row, tile, index = chunk
        own = own or [0] * len(self.own_chunks)
        indices = row, *np.unravel_index(tile, self.tiling.counts), index, *own
        return f"{self.path}/{self.prefix}{'.'.join(map(str, indices))}"

    def stored(self) -> dict[str, tuple[Chunk, tuple[int, ...]]]:
        """Each chunk's file, with the chunk and its index along the own axes."""
        found, axes = {}, len(self.tiling.counts)
        for name in self.files.names(self.path):
            parts = name.removeprefix(self.prefix).split(".")
            if name.startswith(self.prefix) and len(parts) == 2 + axes + len(self.own_chunks):
                with suppress(ValueError):  # not a chunk, or one of a later commit than this catalog's
                    row, *indices = map(int, parts)
                    tile = int(np.ravel_multi_index(indices[:axes], self.tiling.counts))
                    found[f"{self.path}/{name}"] = (row, tile, indices[axes]), tuple(indices[axes + 1 :])
        return found

    def read(self, row: int, positions: np.ndarray, start: int, stop: int, into: Any = None) -> np.ndarray:
        values = np.empty((len(positions), stop - start, *self.own), self.dtype) if into is None else into
        for tile, group, places in self.tiling.groups(positions):
            for index, inside, outside in self._overlaps(start, stop):
                chunk = self.load((row, tile, index))
                if chunk is None and self._is_marked(row, positions[group], start, outside):
                    chunk = self.load((row, tile, index))  # a run may have just written it
                    if chunk is None:
                        raise Damaged(self._full_name(self.file((row, tile, index))))
                values[_sliced(group), outside] = (
                    self.fill if chunk is None else chunk[_sliced(places), inside]
                )
        return values

    def stage(
        self, row: int, positions: np.ndarray, start: int, values: np.ndarray, mask: Any, series: np.ndarray
    ) -> None:
        """Note that each of `positions` is to get `values[series]`, where `mask[series]` is set or it is None."""
        for tile, group, places in self.tiling.groups(positions):
            for index, inside, outside in self._overlaps(start, start + values.shape[1]):
                source = _sliced(series[group]), outside
                self.staged[row, tile, index].append(((_sliced(places), inside), values, mask, source))

    def save(self) -> None:
        for chunk in list(self.staged):
            self.put(chunk, self.merged(chunk))

    def merged(self, chunk: Chunk) -> np.ndarray:
        """The chunk as it is stored, with what was staged for it."""
        stored = self.load(chunk)
        shape = self.tiling.size, self.length, *self.own
        merged = np.full(shape, self.fill, self.dtype) if stored is None else stored.copy()
        for target, values, mask, source in self.staged.pop(chunk, ()):
            part = resized(values[source], self.own, self.fill)
            if mask is not None:
                is_new = np.expand_dims(mask[source], tuple(range(2, part.ndim)))
                part = np.where(is_new, part, merged[target])
            merged[target] = part
        return merged

    def load(self, chunk: Chunk) -> np.ndarray | None:
        """Return (place in the tile, realization, *own axes), or None if there is no such file."""
        if (first := self._decode(self.file(chunk))) is None:
            return None
        whole = resized(first, self.own, self.fill)
        counts = [range(-(-size // length)) for size, length in zip(self.own, self.own_chunks, strict=True)]
        for own in list(itertools.product(*counts))[1:]:  # format 1 cut a trace that outgrew its chunks
            if (part := self._decode(self.file(chunk, own))) is not None:
                corner: Any = [slice(i * n, i * n + n) for i, n in zip(own, self.own_chunks, strict=True)]
                target = whole[:, :, *corner]
                target[...] = part[tuple(map(slice, target.shape))]
        return whole

    def put(self, chunk: Chunk, values: np.ndarray) -> None:
        self.files[self.file(chunk)] = encode(resized(values, self.own_chunks, self.fill), self.level)

    def _decode(self, file: str) -> np.ndarray | None:
        if (content := self.files.get(file)) is None:
            return None
        with suppress(ValueError, zstd.ZstdError):
            if is_whole(content):
                values = np.frombuffer(zstd.decompress(memoryview(content)[:-4]), self.dtype)
                return values.reshape(self.tiling.size, self.length, *self.own_chunks)
        raise Damaged(self._full_name(file))

    def _full_name(self, file: str) -> Path:
        return Path(self.files.path, file)

    def _is_marked(self, row: int, positions: np.ndarray, start: int, part: slice) -> bool:
        marks = (array.read(row, positions, start + part.start, start + part.stop) for array in self.marks)
        return any((status_of(outcomes) == Status.OK).any() for outcomes in marks)

    def _overlaps(self, start: int, stop: int) -> Iterator[tuple[int, slice, slice]]:
        """Yield each chunk's index, and the part of the realizations that it holds: in it, and from `start`."""
        for index in range(start // self.length, -(-stop // self.length)):
            first = index * self.length
            low, high = max(start, first), min(stop, first + self.length)
            yield index, slice(low - first, high - first), slice(low - start, high - start)


class SlotArray(CellArray):
    """One slot of an array whose own axis is the slots."""

    slot = 0

    def file(self, chunk: Chunk, own: Sequence[int] | None = None) -> str:
        return super().file(chunk, [self.slot // self.own_chunks[0]])

    def load(self, chunk: Chunk) -> np.ndarray | None:
        slots = self._decode(self.file(chunk))
        return None if slots is None else slots[..., self.slot % self.own_chunks[0]]

    def put(self, chunk: Chunk, values: np.ndarray) -> None:
        slots = self._decode(self.file(chunk)) if self.own_chunks[0] > 1 else None
        slots = np.zeros((*values.shape, *self.own_chunks), self.dtype) if slots is None else slots.copy()
        slots[..., self.slot % self.own_chunks[0]] = values
        self.files[self.file(chunk)] = encode(slots, self.level)


def _sliced(indices: np.ndarray) -> Any:
    """A slice makes a view, where a list of indices makes a copy."""
    first, last = int(indices[0]), int(indices[-1])
    is_range = last - first == len(indices) - 1 and (np.diff(indices) == 1).all()
    return slice(first, last + 1) if is_range else indices

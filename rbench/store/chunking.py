"""Choose chunks that suit the results' present size, and move the arrays into them."""

import copy
import math
from collections.abc import Iterator

import numpy as np

from rbench.store.arrays import Arrays, own_lengths
from rbench.store.catalog import Catalog, OutputRecord
from rbench.store.chunks import CellArray

_POINTS_PER_CHUNK = 256
_MAX_CHUNK_VALUES = 2**21
_SHORTEST_TRACE = 16


def with_suitable_chunks(catalog: Catalog, block: int) -> Catalog:
    """Few files, but small enough to rewrite every few seconds, and whole blocks where those fit."""
    catalog = copy.deepcopy(catalog)
    sizes = dict(zip(catalog.axes, catalog.shape, strict=True))
    while math.prod(sizes.values()) > _POINTS_PER_CHUNK:
        longest = max(sizes, key=lambda name: sizes[name])
        sizes[longest] = (sizes[longest] + 1) // 2
    for name, size in sizes.items():
        catalog.axes[name].chunk = size
    points = math.prod(sizes.values())
    is_large = math.prod(catalog.shape) * catalog.stored_realizations > 2**22
    cells = 2**18 if is_large else 2**16
    enough = 2 * max(catalog.stored_realizations, 1024) - 1
    length = min(max(cells // points, min(block, _MAX_CHUNK_VALUES // points)), enough)
    catalog.realization_chunk, catalog.slot_chunk = _rounded(length, block), 1
    for output in catalog.outputs:
        output.chunks = None if output.shape is None else _output_chunks(catalog, output, block)
    return catalog


def chunk_new_outputs(catalog: Catalog, block: int) -> None:
    for output in catalog.outputs:
        if output.chunks is None and output.shape is not None:
            output.chunks = _output_chunks(catalog, output, block)


def has_outgrown(catalog: Catalog) -> bool:
    """Whether an output's own axes no longer fit into one chunk."""
    lengths = own_lengths(catalog)
    return any(
        lengths[output.dim(dim)] > chunk
        for output in catalog.outputs
        for dim, chunk in zip(output.coords, (output.chunks or [])[1:], strict=False)
    )


def file_count(catalog: Catalog) -> int:
    """How many files one method's results take, once they are complete."""
    tiles = math.prod(-(-len(axis.labels) // axis.chunk) for axis in catalog.axes.values())
    lengths = [catalog.realization_chunk] * (2 + len(catalog.outputs))
    lengths += [output.chunks[0] for output in catalog.outputs if output.chunks and not output.count]
    return tiles * sum(-(-catalog.stored_realizations // length) for length in lengths)


def copy_arrays(old: Catalog, new: Catalog, source: Arrays, target: Arrays) -> None:
    """Write the rows and slots that `new` still has into its chunks."""
    slots = {output.serial: slot for slot, output in enumerate(old.outputs)}
    rows = {method.serial: row for row, method in enumerate(old.methods)}
    pairs = [(source.seconds, target.seconds), (source.cpu_type, target.cpu_type)]
    pairs += [(source.status, target.status), (source.warned, target.warned)]
    for slot, output in enumerate(new.outputs):
        pairs.append((source.values[slots[output.serial]], target.values[slot]))
        pairs.append((source.outcomes[slots[output.serial]], target.outcomes[slot]))
    for before, after in pairs:
        if before and after:
            stored = [chunk for chunk, _ in before.stored().values()]
            for row, method in enumerate(new.methods):
                indices = {index for old_row, _, index in stored if old_row == rows[method.serial]}
                for start, stop in _windows(indices, before.length, after.length):
                    _copy(before, after, rows[method.serial], row, math.prod(new.shape), start, stop)


def _copy(
    before: CellArray, after: CellArray, old_row: int, row: int, points: int, start: int, stop: int
) -> None:
    marks, before.marks = before.marks, ()  # damage has been dealt with
    for _, group, _ in after.tiling.groups(np.arange(points)):
        values = before.read(old_row, group, start, stop)
        is_set = ~np.isnan(values) if values.dtype.kind == "f" else values > 0
        has_value = is_set.reshape(*is_set.shape[:2], -1).any(axis=2)
        used = [has_value, *(each.read(old_row, group, start, stop) for each in marks)]
        if length := len(np.trim_zeros(np.any(used, axis=(0, 1)), "b")):
            after.stage(row, group, start, values[:, :length], None, np.arange(len(group)))
            after.save()
    before.marks = marks


def _windows(indices: set[int], old: int, new: int) -> Iterator[tuple[int, int]]:
    """Runs of new chunks that cover these old ones."""
    step = new * -(-old // new)
    covering = {
        each for index in indices for each in range(index * old // step, -(-(index + 1) * old // step))
    }
    return ((each * step, (each + 1) * step) for each in sorted(covering))


def _output_chunks(catalog: Catalog, output: OutputRecord, block: int) -> list[int]:
    lengths = own_lengths(catalog)
    own = [lengths[output.dim(dim)] for dim in output.coords]
    if len(own) == 1 and not any(isinstance(labels, list) for labels in output.coords.values()):
        own = [max(own[0], _SHORTEST_TRACE)]
    # An axis that has grown once will grow again.
    own = [
        size if size <= was else size + size // 2
        for size, was in zip(own, (output.chunks or [0, *own])[1:], strict=True)
    ]
    per_realization = math.prod(axis.chunk for axis in catalog.axes.values()) * math.prod(own)
    values = min(max(256 * per_realization, 2**18), _MAX_CHUNK_VALUES)
    length = min(values // per_realization, 2 * (output.count or 2**30) - 1)
    return [min(_rounded(length, block), catalog.realization_chunk), *own]


def _rounded(length: int, block: int) -> int:
    """The largest power of two times `block`, or else power of two, within `length`."""
    unit = block if length >= block else 1
    return unit << max((length // unit).bit_length() - 1, 0)

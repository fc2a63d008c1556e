"""Make a store whole before a run adds to it: after damage, a kill, or growth along an axis."""

import itertools
from collections.abc import Iterator
from pathlib import Path
from typing import Any

import google_crc32c
import numpy as np

from rbench.store.catalog import Catalog
from rbench.store.cells import overall_status
from rbench.store.layout import OUTCOMES, RESULTS, Layout
from rbench.store.view import Status


def discard_damage(out: Path, catalog: Catalog) -> list[str]:
    """Mark the cells of each damaged or missing chunk as not run, and delete it. Return those files' names."""
    for leftover in (
        *out.glob("*.partial"),
        *(out / RESULTS).rglob("*.partial"),
        *(out / OUTCOMES).glob("*.partial"),
    ):
        leftover.unlink()
    layout = Layout(out, catalog)
    damaged = [file for array in (layout.outcomes, layout.status) for file in _broken_files(out, array)]
    for file in damaged:
        file.unlink()
    arrays = [
        (layout.seconds, slice(None)),
        *((array, slice(i, i + 1)) for i, array in enumerate(layout.outputs)),
    ]
    broken = {file for array, _ in arrays for file in _broken_files(out, array)}
    present = {file for array, _ in arrays for file in (out / array.path).glob("c.*")}
    cell_dims = layout.status.ndim
    for chunk in {tuple(map(int, file.name.split(".")[1:-1])) for file in (out / OUTCOMES).glob("c.*")}:
        region = _region(layout.status, chunk)
        outcomes = layout.outcomes[region]
        before = outcomes.copy()
        for array, slots in arrays:
            step, ratio = array.chunks[cell_dims - 1], catalog.realization_chunk
            start = chunk[cell_dims - 1] * ratio
            done = (before[..., slots] == Status.OK).any(axis=(*range(cell_dims - 1), -1))
            for part in np.unique((start + np.flatnonzero(done)) // step).tolist():
                files = list(_files(out, array, (*chunk[: cell_dims - 1], part)))
                if lost := [file for file in files if file in broken] or set(files[:1]) - present:
                    damaged += lost
                    outcomes[..., max(part * step - start, 0) : (part + 1) * step - start, slots] = (
                        Status.NOT_RUN
                    )
        if not np.array_equal(outcomes, before):
            layout.outcomes[region] = outcomes
    for file in broken:
        file.unlink()
    return sorted({str(file.relative_to(out)) for file in (*damaged, *broken)})


def reconcile(layout: Layout, catalog: Catalog) -> None:
    """Copy each method's results along the axes that it ignores, and derive `status` from the current metrics."""
    for row, start in itertools.product(
        catalog.rows, range(0, catalog.stored_realizations, catalog.realization_chunk)
    ):
        realizations = slice(start, start + catalog.realization_chunk)
        whole = (row, *(slice(None) for _ in catalog.axes), realizations)
        first = [slice(None if name in catalog.methods[row].cell_axes else 1) for name in catalog.axes]
        outcomes = layout.outcomes[whole]
        current = outcomes[..., catalog.slots]
        if (current != current[tuple(first)]).any():
            for array in (
                layout.seconds,
                *(layout.outputs[s] for s in catalog.slots if catalog.outputs[s].chunks),
            ):
                _spread(array, row, first, start, current[tuple(first)])
            current = outcomes[..., catalog.slots] = np.broadcast_to(current[tuple(first)], current.shape)
            layout.outcomes[whole] = outcomes
        status = overall_status(current)
        if not np.array_equal(status, layout.status[whole]):
            layout.status[whole] = status


def _spread(array: Any, row: int, first: list[slice], start: int, outcomes: np.ndarray) -> None:
    step, stop = array.chunks[len(first) + 1], start + outcomes.shape[-2]
    for low in range(start, stop, step):
        realizations = slice(low, min(low + step, stop))
        source = array[(row, *first, realizations)]
        if not np.isnan(source).all():
            shape = (*array.shape[1 : len(first) + 1], *source.shape[len(first) :])
            array[(row, *(slice(None) for _ in first), realizations)] = np.broadcast_to(source, shape)


def _broken_files(out: Path, array: Any) -> Iterator[Path]:
    """A chunk ends with the checksum of the bytes before it."""
    for file in (out / array.path).glob("c.*"):
        content = file.read_bytes()
        if len(content) <= 4 or google_crc32c.value(content[:-4]) != int.from_bytes(content[-4:], "little"):
            yield file


def _region(array: Any, chunk: tuple[int, ...]) -> tuple[slice, ...]:
    return tuple(
        slice(index * size, (index + 1) * size) for index, size in zip(chunk, array.chunks, strict=True)
    )


def _files(out: Path, array: Any, cell_chunk: tuple[int, ...]) -> Iterator[Path]:
    """The files that hold one chunk of cells: more than one if a trace has outgrown its first length."""
    for own in itertools.product(*map(range, array.cdata_shape[len(cell_chunk) :])):
        yield out / array.path / ".".join(map(str, ("c", *cell_chunk, *own)))

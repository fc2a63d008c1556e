"""Make a store whole before a run adds to it: after damage, a kill, or a change of metrics."""

from pathlib import Path

import numpy as np

from rbench.store.arrays import OUTCOMES, RESULTS, Arrays
from rbench.store.catalog import Catalog
from rbench.store.cells import status_of
from rbench.store.chunks import CellArray, Chunk, Folder, is_whole
from rbench.store.view import Status


def discard_damage(out: Path, catalog: Catalog) -> list[str]:
    """Mark the cells of each damaged or lost chunk as not run, and delete it. Return those files' names."""
    for folder in (out, out / OUTCOMES, out / RESULTS, *(out / RESULTS).glob("*/")):
        for leftover in folder.glob("*.partial"):
            leftover.unlink()
    arrays = Arrays(catalog, Folder(out))
    damaged, present = set[str](), {}
    for array in (*arrays.outcomes[:1], *arrays):
        stored = array.stored()
        broken = {
            file: chunk for file, (chunk, _) in stored.items() if not is_whole((out / file).read_bytes())
        }
        damaged |= broken.keys()
        present[array.path] = {chunk for chunk, own in stored.values() if not any(own)} - set(broken.values())
    for file in damaged:
        if file.startswith(OUTCOMES):
            (out / file).unlink()
    for chunk in _outcome_chunks(arrays):
        for marks, values in zip(arrays.outcomes, arrays.values, strict=True):
            if (outcomes := marks.load(chunk)) is not None:
                done = (status_of(outcomes) == Status.OK).any(axis=0)
                for array in (values, arrays.seconds):
                    for file, lost in _lost(array, present[array.path], chunk, done):
                        damaged.add(file)
                        marks.put(chunk, outcomes := np.where(lost, np.uint8(0), outcomes))
    for file in damaged:
        (out / file).unlink(missing_ok=True)
    return sorted(damaged)


def refresh_status(arrays: Arrays) -> None:
    """Derive `status` and `warned` from the outcomes of the current outputs."""
    for chunk in _outcome_chunks(arrays) | {chunk for chunk, _ in arrays.status.stored().values()}:
        outcomes = [arrays.outcomes[slot].merged(chunk) for slot in arrays.slots]
        arrays.summarize(chunk, outcomes, if_changed=True)


def delete_other_generation(out: Path, catalog: Catalog) -> None:
    """Delete the chunks that the arrays had before they were rewritten, or that an unfinished rewrite left."""
    arrays = Arrays(catalog, Folder(out))
    for array in (*arrays.outcomes[:1], *arrays):
        for file in (out / array.path).glob("[0-9]*" if array.prefix else "c.*"):
            file.unlink()


def _outcome_chunks(arrays: Arrays) -> set[Chunk]:
    return {chunk for chunk, _ in arrays.outcomes[0].stored().values()}


def _lost(
    array: CellArray, present: set[Chunk], chunk: Chunk, done: np.ndarray
) -> list[tuple[str, np.ndarray]]:
    """The files that some of the `done` realizations of `chunk` lack, each with a mask of its realizations."""
    row, tile, index = chunk
    first = index * len(done)
    parts = np.arange(first, first + len(done)) // array.length
    absent = [part for part in range(parts[0], parts[-1] + 1) if (row, tile, part) not in present]
    return [(array.file((row, tile, part)), parts == part) for part in absent if done[parts == part].any()]

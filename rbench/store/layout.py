"""A results folder's catalog and zarr metadata, and how they get onto the disk.

`results.zarr/zarr.json` holds the catalog and the consolidated metadata of every array. It is replaced last and
in one step, so a reader or a crash finds either the old layout or the new one.
"""

import copy
import json
import shutil
from dataclasses import replace
from functools import lru_cache
from pathlib import Path
from typing import Any

import numpy as np

from rbench.errors import InputError
from rbench.files import write_atomically
from rbench.store import format1
from rbench.store.arrays import OUTCOMES, RESULTS, Arrays, own_lengths
from rbench.store.catalog import Catalog
from rbench.store.chunks import CellArray
from rbench.store.metadata import Document, Naming, array_document, as_file, coordinate_chunks, group_document
from rbench.store.view import Status, StudyInfo
from rbench.study.grid import coordinate

FORMAT_VERSION = 2
_ATTRIBUTES: dict[str, dict[str, Any]] = {
    "status": {
        "flag_values": list(map(int, Status)),
        "flag_meanings": " ".join(s.name.lower() for s in Status),
    },
    "seconds": {"long_name": "time of the method"},
}
_MAX_LISTED_REALIZATIONS = 10_000_000  # beyond it, the dimension has no coordinate on disk
_REALIZATIONS_PER_CHUNK = 2**16
_LABELS_PER_CHUNK = 2**12
_NAMINGS = Naming.DOTTED, Naming.BARE  # of even and odd generations
# An axis of integers becomes one of floats, or of text, when such a value is added. Each kind keeps its labels
# in files of another name, so that the old layout stays readable until the new one replaces it.
_LABEL_NAMINGS = {"i": Naming.DOTTED, "f": Naming.NESTED}


def read_root(out: Path) -> tuple[Catalog, str] | None:
    """Return the catalog and the study's description, or None if `out` holds no store."""
    if not (out / RESULTS).exists():
        return None
    try:
        attributes = json.loads((out / RESULTS / "zarr.json").read_bytes())["attributes"]
        if (version := attributes["rbench_format"]) <= FORMAT_VERSION:
            fields = json.loads(attributes["catalog"])
            catalog = Catalog.from_fields(format1.upgraded(fields) if version == 1 else fields)
            return catalog, attributes["study"]
    except OSError, ValueError, KeyError, TypeError:
        raise InputError(f"{out / RESULTS} is not an rbench store, or its zarr.json is damaged.") from None
    raise InputError(
        f"{out} has store format {version}; this rbench reads up to {FORMAT_VERSION}. Upgrade rbench."
    )


def read_catalog(out: Path) -> Catalog | None:
    root = read_root(out)
    return root[0] if root else None


def coordinates(catalog: Catalog) -> dict[str, np.ndarray]:
    """The labels along each dimension but the realizations."""
    found = {"estimator": coordinate([method.label for method in catalog.methods])}
    found |= {name: coordinate(axis.labels) for name, axis in catalog.axes.items()}
    lengths = own_lengths(catalog)
    for output in sorted(catalog.outputs, key=lambda output: len(output.labelled)):
        for dim, labels in output.coords.items():
            size = lengths[output.dim(dim)]
            if dim in output.labelled:
                labels = [*catalog.own_labels[dim], *range(len(catalog.own_labels[dim]), size)][:size]
            found[output.dim(dim)] = own_coordinate(labels, size)
    return found


def own_coordinate(labels: Any, size: int) -> np.ndarray:
    """The labels along an axis of a metric's own."""
    if isinstance(labels, list):
        return coordinate(labels)
    return labels["start"] + labels["step"] * np.arange(size)


def own_dims(catalog: Catalog, variable: str) -> list[str]:
    return [
        output.dim(dim) for output in catalog.outputs if output.variable == variable for dim in output.coords
    ]


def attributes_of(catalog: Catalog, variable: str) -> dict[str, Any] | None:
    return {"cpu_types": catalog.cpu_types} if variable == "cpu_type" else _ATTRIBUTES.get(variable)


def commit(out: Path, catalog: Catalog, study: str, previous: Catalog | None) -> None:
    """Put `catalog` on disk in place of `previous`. This must come before the first write to its arrays."""
    if previous is None:
        draft = out / f"{RESULTS}.new"
        for leftover in (draft, out / OUTCOMES):
            shutil.rmtree(leftover, ignore_errors=True)
        _write(draft, catalog, study)
        draft.rename(out / RESULTS)
        return
    # An array is found by its name. Before another takes that name, a commit of its own must free it.
    parked = copy.deepcopy(previous)
    variables = {output.serial: output.variable for output in catalog.outputs}
    for output in parked.outputs:
        if output.variable == output.name:
            output.variable = variables.get(output.serial, output.variable)
    if parked != previous:
        parked.slots = [slot for slot in parked.slots if "@" not in parked.outputs[slot].variable]
        info = StudyInfo.from_json((read_root(out) or ("", study))[1])
        kept = [parked.outputs[slot].name for slot in parked.slots]
        metrics = {name: metric for name, metric in info.metrics.items() if name in kept}
        examples = {name: count for name, count in info.examples.items() if name in kept}
        _replace(out, parked, replace(info, metrics=metrics, examples=examples).to_json(), previous)
    _replace(out, catalog, study, parked)


def _replace(out: Path, catalog: Catalog, study: str, previous: Catalog) -> None:
    results = out / RESULTS
    before, after = _movable_names(previous), _movable_names(catalog)
    for name in after - before:  # an interrupted commit may have left it behind
        shutil.rmtree(results / name, ignore_errors=True)
    variables = {output.serial: output.variable for output in previous.outputs}
    for output in catalog.outputs:
        old = variables.get(output.serial, output.variable)
        if old != output.variable and (results / old).is_dir():
            shutil.copytree(results / old, results / output.variable, copy_function=shutil.copyfile)
    _write(results, catalog, study)
    for name in before - after:
        shutil.rmtree(results / name, ignore_errors=True)


def _write(results: Path, catalog: Catalog, study: str) -> None:
    """Write the files that differ from those on disk, and the group's document last."""
    documents, files = _coordinate_arrays(catalog)
    sizes = {"estimator": len(catalog.methods), **dict(zip(catalog.axes, catalog.shape, strict=True))}
    sizes["realization"] = catalog.stored_realizations

    def document(array: CellArray, own: dict[str, int], attributes: dict[str, Any] | None) -> Document:
        chunks = [1, *array.tiling.chunks, array.length, *array.own_chunks]
        naming = _NAMINGS[catalog.generation % 2]
        return array_document(sizes | own, chunks, array.dtype, naming, array.level, attributes)

    arrays = Arrays(catalog, {})
    for array in arrays:
        name = array.path.removeprefix(f"{RESULTS}/")
        own = dict(zip(own_dims(catalog, name), array.own, strict=True))
        documents[name] = document(array, own, attributes_of(catalog, name))
    files |= {f"{name}/zarr.json": as_file(each) for name, each in documents.items()}
    attributes = {"rbench_format": FORMAT_VERSION, "study": study, "catalog": catalog.to_json()}
    files["zarr.json"] = as_file(group_document(attributes, documents))
    outcomes = as_file(document(arrays.outcomes[0], {"slot": len(catalog.outputs)}, None))
    contents = {results.parent / OUTCOMES / "zarr.json": outcomes}
    contents |= {results / name: content for name, content in files.items()}
    for path, content in contents.items():
        if not path.is_file() or path.read_bytes() != content:
            path.parent.mkdir(parents=True, exist_ok=True)
            write_atomically(path, content)


def _coordinate_arrays(catalog: Catalog) -> tuple[dict[str, Document], dict[str, bytes]]:
    """Each coordinate's document, and the files of their chunks."""
    documents, files = {}, {}
    for name, labels in coordinates(catalog).items():
        naming = _LABEL_NAMINGS.get(labels.dtype.kind, Naming.BARE)
        if name == "estimator":  # its rows move when some are deleted
            naming = _NAMINGS[1 - catalog.generation % 2]
        documents[name] = array_document({name: len(labels)}, [_LABELS_PER_CHUNK], labels.dtype, naming)
        for file, content in coordinate_chunks(labels, _LABELS_PER_CHUNK, naming):
            files[f"{name}/{file}"] = content
    if (count := catalog.stored_realizations) <= _MAX_LISTED_REALIZATIONS:
        sizes, chunks = {"realization": count}, [_REALIZATIONS_PER_CHUNK]
        documents["realization"] = array_document(sizes, chunks, np.dtype("<i8"), Naming.DOTTED)
        files |= _realization_files(-(-count // _REALIZATIONS_PER_CHUNK))
    return documents, files


@lru_cache(maxsize=1)
def _realization_files(chunks: int) -> dict[str, bytes]:
    """Each chunk is whole, so that it stays as it is when the run grows."""
    numbers = np.arange(chunks * _REALIZATIONS_PER_CHUNK, dtype="<i8")
    files = coordinate_chunks(numbers, _REALIZATIONS_PER_CHUNK, Naming.DOTTED)
    return {f"realization/{file}": content for file, content in files}


def _movable_names(catalog: Catalog) -> set[str]:
    return {name for output in catalog.outputs for name in (output.variable, *map(output.dim, output.coords))}

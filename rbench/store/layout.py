"""A results folder's catalog and zarr metadata, and how they get onto the disk.

`results.zarr/zarr.json` holds the catalog and the consolidated metadata of every array. It is replaced last and
in one step, so a reader or a crash finds either the old layout or the new one.
"""

import copy
import json
import shutil
import warnings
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
from rbench.store.chunks import CellArray, encode
from rbench.store.view import Status, StudyInfo
from rbench.study.grid import coordinate

FORMAT_VERSION = 2
ATTRIBUTES: dict[str, dict[str, Any]] = {
    "status": {
        "flag_values": list(map(int, Status)),
        "flag_meanings": " ".join(s.name.lower() for s in Status),
    },
    "seconds": {"long_name": "time of the method"},
}
_MAX_LISTED_REALIZATIONS = 10_000_000  # beyond it, the dimension has no coordinate on disk
_LISTED_PER_CHUNK = 2**16
_NAMINGS: tuple[Any, ...] = ({"name": "default", "separator": "."}, {"name": "v2", "separator": "."})
# An axis of integers becomes one of floats, or of text, when such a value is added. Each kind keeps its labels
# in files of another name, so that the old layout stays readable until the new one replaces it.
_LABEL_NAMINGS = {"i": _NAMINGS[0], "f": {"name": "default", "separator": "/"}}


def read_root(out: Path) -> tuple[Catalog, str] | None:
    """Return the catalog and the study's description, or None if `out` holds no store."""
    if not (out / RESULTS).exists():
        return None
    try:
        attributes = json.loads((out / RESULTS / "zarr.json").read_bytes())["attributes"]
        if (version := attributes["rbench_format"]) <= FORMAT_VERSION:
            fields = json.loads(attributes["catalog"])
            return Catalog.from_fields(format1.upgraded(fields) if version == 1 else fields), attributes[
                "study"
            ]
    except OSError, ValueError, KeyError, TypeError:
        raise InputError(f"{out / RESULTS} is not an rbench store, or its zarr.json is damaged.") from None
    raise InputError(
        f"{out} has store format {version}; this rbench reads up to {FORMAT_VERSION}. Upgrade rbench."
    )


def read_catalog(out: Path) -> Catalog | None:
    return (read_root(out) or [None])[0]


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
    return (
        coordinate(labels) if isinstance(labels, list) else labels["start"] + labels["step"] * np.arange(size)
    )


def own_dims(catalog: Catalog, variable: str) -> list[str]:
    return [
        output.dim(dim) for output in catalog.outputs if output.variable == variable for dim in output.coords
    ]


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
    parked, variables = (
        copy.deepcopy(previous),
        {output.serial: output.variable for output in catalog.outputs},
    )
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
    """Let zarr build the metadata and coordinates in memory, then copy the files that differ."""
    import zarr
    from zarr.storage import MemoryStore

    buffers: dict[str, Any] = {}
    store = MemoryStore(buffers)
    attributes = {"rbench_format": FORMAT_VERSION, "study": study, "catalog": catalog.to_json()}
    zarr.create_group(store, attributes=attributes)
    labels = coordinates(catalog)
    for name, values in labels.items():
        naming = _LABEL_NAMINGS.get(values.dtype.kind, _NAMINGS[1])
        if name == "estimator":  # its rows move when some are deleted
            naming = _NAMINGS[1 - catalog.generation % 2]
        dtype = str if values.dtype == object else values.dtype
        _create(store, name, {name: len(values)}, [2**12], dtype, naming)[:] = values
    sizes = {"estimator": len(catalog.methods), **dict(zip(catalog.axes, catalog.shape, strict=True))}
    sizes["realization"] = catalog.stored_realizations
    files: dict[str, bytes] = {}
    if catalog.stored_realizations <= _MAX_LISTED_REALIZATIONS:
        _create(
            store,
            "realization",
            {"realization": sizes["realization"]},
            [_LISTED_PER_CHUNK],
            "<i8",
            _NAMINGS[0],
        )
        files |= _realization_files(catalog.stored_realizations)

    def cells(store: Any, name: str, array: CellArray, own: dict[str, int]) -> None:
        chunks = [1, *array.tiling.chunks, array.length, *array.own_chunks]
        extra = {"cpu_types": catalog.cpu_types} if name == "cpu_type" else ATTRIBUTES.get(name)
        naming = _NAMINGS[catalog.generation % 2]
        _create(
            store,
            name,
            sizes | own,
            chunks,
            array.dtype,
            naming,
            array.level,
            fill_value=array.fill,
            attributes=extra,
        )

    arrays = Arrays(catalog, {})
    for array in arrays:
        name = array.path.removeprefix(f"{RESULTS}/")
        cells(store, name, array, dict(zip(own_dims(catalog, name), array.own, strict=True)))
    with warnings.catch_warnings():
        warnings.filterwarnings("ignore", "Consolidated metadata is currently not part")
        zarr.consolidate_metadata(store)
    outcomes: dict[str, Any] = {}
    cells(MemoryStore(outcomes), "", arrays.outcomes[0], {"slot": len(catalog.outputs)})
    files |= {key: buffers[key].to_bytes() for key in sorted(buffers, key=lambda key: key == "zarr.json")}
    contents = {results.parent / OUTCOMES / "zarr.json": outcomes["zarr.json"].to_bytes()}
    for path, content in (contents | {results / key: content for key, content in files.items()}).items():
        if not path.is_file() or path.read_bytes() != content:
            path.parent.mkdir(parents=True, exist_ok=True)
            write_atomically(path, content)


def _create(
    store: Any,
    name: str,
    sizes: dict[str, int],
    chunks: list[int],
    dtype: Any,
    naming: Any,
    level: int = 1,
    **more: Any,
) -> Any:
    import zarr
    from zarr.codecs import Crc32cCodec, ZstdCodec

    return zarr.create_array(
        store,
        name=name,
        shape=tuple(sizes.values()),
        chunks=tuple(chunks),
        dimension_names=list(sizes),
        dtype=dtype,
        chunk_key_encoding=naming,
        compressors=(ZstdCodec(level=level), Crc32cCodec()),
        config={"write_empty_chunks": True},
        **more,
    )


@lru_cache(maxsize=1)
def _realization_files(count: int) -> dict[str, bytes]:
    return {
        f"realization/c.{index}": encode(np.arange(start, start + _LISTED_PER_CHUNK, dtype="<i8"), 1)
        for index, start in enumerate(range(0, count, _LISTED_PER_CHUNK))
    }


def _movable_names(catalog: Catalog) -> set[str]:
    return {name for output in catalog.outputs for name in (output.variable, *map(output.dim, output.coords))}

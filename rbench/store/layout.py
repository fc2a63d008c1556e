"""The zarr arrays that a catalog calls for, and how they get onto the disk.

`results.zarr/zarr.json` holds the catalog and the consolidated metadata of every array. It is replaced last and
in one step, so a reader or a crash finds either the old layout or the new one.
"""

import copy
import json
import shutil
import warnings
from dataclasses import replace
from pathlib import Path
from typing import Any

import numpy as np
import zarr
from zarr.codecs import Crc32cCodec, ZstdCodec
from zarr.core.buffer import default_buffer_prototype
from zarr.storage import LocalStore, MemoryStore, StorePath

from rbench.errors import InputError
from rbench.files import write_atomically
from rbench.store.catalog import Catalog
from rbench.store.view import Status, StudyInfo
from rbench.study.grid import coordinate

FORMAT_VERSION = 1
RESULTS = "results.zarr"
OUTCOMES = "outcomes.zarr"  # each metric's own status in each cell: the record of what is done
_OUTPUTS_PER_CHUNK = 4
_COMPRESSORS = (ZstdCodec(level=1), Crc32cCodec())
_DOTTED = {"name": "default", "separator": "."}
# An axis of integers becomes one of floats, or of text, when such a value is added. Each kind keeps its labels
# in files of another name, so that the old layout stays readable until the new one replaces it.
_LABEL_FILES: dict[str, Any] = {"i": _DOTTED, "f": {"name": "default", "separator": "/"}}
_OTHER_LABEL_FILES = {"name": "v2", "separator": "."}


def read_root(out: Path) -> dict[str, Any] | None:
    """Return the store's attributes, or None if `out` holds no store."""
    if not (out / RESULTS).exists():
        return None
    try:
        attributes: dict[str, Any] = json.loads((out / RESULTS / "zarr.json").read_bytes())["attributes"]
        version = attributes["rbench_format"]
    except OSError, ValueError, KeyError:
        raise InputError(f"{out / RESULTS} is not an rbench store, or its zarr.json is damaged.") from None
    if version != FORMAT_VERSION:
        raise InputError(
            f"{out} has store format {version}; this rbench reads {FORMAT_VERSION}. Upgrade rbench."
        )
    return attributes


def own_coordinate(labels: Any, size: int) -> np.ndarray:
    """The labels along an axis of a metric's own."""
    return (
        coordinate(labels) if isinstance(labels, list) else labels["start"] + labels["step"] * np.arange(size)
    )


class Layout:
    """A catalog's arrays in `out`. `commit` must come before the first write to them."""

    def __init__(self, out: Path, catalog: Catalog) -> None:
        self._out, self._catalog = out, catalog
        self._own_axes: dict[str, np.ndarray] = {}
        for output in catalog.outputs:
            for index, (dim, labels) in enumerate(output.coords.items()):
                size = max(
                    output.shape[index] if output.shape else 1, len(self._own_axes.get(output.dim(dim), ()))
                )
                self._own_axes[output.dim(dim)] = own_coordinate(labels, size)
        along = [catalog.realization_chunk]
        flags = {
            "flag_values": list(map(int, Status)),
            "flag_meanings": " ".join(s.name.lower() for s in Status),
        }
        self.status = self._cells(f"{RESULTS}/status", "uint8", along, {}, flags)
        self.seconds = self._cells(
            f"{RESULTS}/seconds", "float64", along, {}, {"long_name": "time of the method"}
        )
        self.outcomes = self._cells(
            OUTCOMES, "uint8", [*along, _OUTPUTS_PER_CHUNK], {"slot": len(catalog.outputs)}
        )
        self.outputs = []
        for output in catalog.outputs:
            own = {dim: len(self._own_axes[dim]) for dim in map(output.dim, output.coords)}
            chunks = output.chunks or [*along, *(1 for _ in own)]
            self.outputs.append(self._cells(f"{RESULTS}/{output.variable}", "float64", chunks, own))

    def commit(self, study: str, previous: Catalog | None) -> None:
        """Put this layout on disk, in place of that of `previous`."""
        if previous is None:
            draft = self._out / f"{RESULTS}.new"
            for leftover in (draft, self._out / OUTCOMES):
                shutil.rmtree(leftover, ignore_errors=True)
            self._write(draft, study)
            draft.rename(self._out / RESULTS)
            return
        # An array is found by its name. Before another takes that name, a commit of its own must free it.
        parked = copy.deepcopy(previous)
        for old, new in zip(parked.outputs, self._catalog.outputs, strict=False):
            if old.variable == old.name:
                old.variable = new.variable
        if parked != previous:
            parked.slots = [slot for slot in parked.slots if "@" not in parked.outputs[slot].variable]
            info = StudyInfo.from_json((read_root(self._out) or {})["study"])
            kept = [parked.outputs[slot].name for slot in parked.slots]
            metrics = {name: metric for name, metric in info.metrics.items() if name in kept}
            examples = {name: count for name, count in info.examples.items() if name in kept}
            Layout(self._out, parked)._replace(
                replace(info, metrics=metrics, examples=examples).to_json(), previous
            )
        self._replace(study, parked)

    def _replace(self, study: str, previous: Catalog) -> None:
        results = self._out / RESULTS
        before, after = _movable_names(previous), _movable_names(self._catalog)
        for name in after - before:  # an interrupted commit may have left it behind
            shutil.rmtree(results / name, ignore_errors=True)
        for old, new in zip(previous.outputs, self._catalog.outputs, strict=False):
            if old.variable != new.variable and (results / old.variable).is_dir():
                shutil.copytree(results / old.variable, results / new.variable)
        self._write(results, study)
        for name in before - after:
            shutil.rmtree(results / name, ignore_errors=True)

    def _write(self, results: Path, study: str) -> None:
        """Let zarr build the metadata and coordinates in memory, then copy the files that differ."""
        catalog = self._catalog
        files: dict[str, Any] = {}
        store = MemoryStore(files)
        attributes = {"rbench_format": FORMAT_VERSION, "study": study, "catalog": catalog.to_json()}
        zarr.create_group(store, attributes=attributes)
        coordinates = {
            "estimator": coordinate([method.label for method in catalog.methods]),
            **{name: coordinate(axis.labels) for name, axis in catalog.axes.items()},
            "realization": np.arange(catalog.stored_realizations),
            **self._own_axes,
        }
        for name, labels in coordinates.items():
            zarr.create_array(
                store,
                name=name,
                shape=labels.shape,
                dtype=str if labels.dtype == object else labels.dtype,
                chunks=(2**16 if name == "realization" else 2**12,),
                dimension_names=[name],
                chunk_key_encoding=_LABEL_FILES.get(labels.dtype.kind, _OTHER_LABEL_FILES),
                compressors=_COMPRESSORS,
                config={"write_empty_chunks": True},
            )[:] = labels
        for array in (self.status, self.seconds, *self.outputs):
            files[f"{array.basename}/zarr.json"] = _metadata(array)
        with warnings.catch_warnings():
            warnings.filterwarnings("ignore", "Consolidated metadata is currently not part")
            zarr.consolidate_metadata(store)
        contents = {self._out / OUTCOMES / "zarr.json": _metadata(self.outcomes)}
        contents |= {results / key: files[key] for key in sorted(files, key=lambda key: key == "zarr.json")}
        for path, buffer in contents.items():
            if not path.is_file() or path.read_bytes() != buffer.to_bytes():
                path.parent.mkdir(parents=True, exist_ok=True)
                write_atomically(path, buffer.to_bytes())

    def _cells(
        self, path: str, dtype: str, chunks: list[int], own: dict[str, int], attributes: Any = None
    ) -> Any:
        catalog = self._catalog
        sizes = {name: len(axis.labels) for name, axis in catalog.axes.items()}
        template = zarr.create_array(
            MemoryStore(),
            shape=(len(catalog.methods), *sizes.values(), catalog.stored_realizations, *own.values()),
            chunks=(1, *(axis.chunk for axis in catalog.axes.values()), *chunks),
            dimension_names=["estimator", *sizes, "realization", *own],
            dtype=dtype,
            fill_value=0 if dtype == "uint8" else np.nan,
            compressors=_COMPRESSORS,
            chunk_key_encoding=_DOTTED,  # type: ignore[arg-type]
            attributes=attributes,
        )
        # With empty chunks written too, a missing file can only mean damage.
        location = StorePath(LocalStore(self._out), path)
        return zarr.Array(zarr.AsyncArray(template.metadata, location, {"write_empty_chunks": True}))  # type: ignore[call-overload]


def _metadata(array: Any) -> Any:
    return array.metadata.to_buffer_dict(default_buffer_prototype())["zarr.json"]


def _movable_names(catalog: Catalog) -> set[str]:
    return {name for output in catalog.outputs for name in (output.variable, *map(output.dim, output.coords))}

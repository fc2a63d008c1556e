"""The small files beside the arrays: provenance, witnesses and bootstrapped aggregates."""

import io
import json
import zipfile
from contextlib import suppress
from pathlib import Path
from typing import Any, TypedDict

import numpy as np

from rbench.errors import InputError
from rbench.files import write_atomically
from rbench.store.arrays import OUTCOMES
from rbench.store.catalog import Catalog, Version
from rbench.store.cells import Witness
from rbench.store.estimates import ESTIMATES
from rbench.store.faults import FAULTS
from rbench.study.fingerprint import digest

PROVENANCE = "provenance.json"
RESOLVED = "resolved.yaml"
WITNESSES = "witnesses.json"
_RECORDS = (PROVENANCE, FAULTS, WITNESSES, ESTIMATES, f"{ESTIMATES}-journal")


class Provenance(TypedDict):
    """What one run was made with."""

    started: str
    command: str | None
    versions: dict[str, str]
    git_commit: str | None
    cpu: str
    system: str
    threads: dict[str, str]
    blas_core: str | None
    cluster: str
    timeout: float | None


def check_unclaimed(out: Path) -> None:
    """Refuse a folder without results in which a run would replace files that are not rbench's."""
    if (out / OUTCOMES).exists():
        return
    for name in (RESOLVED, *_RECORDS, "report", "aggregates"):
        if (out / name).exists():
            raise InputError(
                f"{out} holds no results, and a run would write over its {name}. Choose a new folder as `out`."
            )


def forget_all(out: Path) -> None:
    """Remove the records of a `results.zarr` that someone has deleted."""
    for path in (*(out / name for name in _RECORDS), *(out / "aggregates").glob("*.npz")):
        path.unlink(missing_ok=True)


def read_provenance(out: Path) -> list[Provenance]:
    """One record for each run. Of a file that is cut short, those that are whole."""
    records = []
    with suppress(FileNotFoundError, ValueError):
        text, end = (out / PROVENANCE).read_text("utf-8", "replace"), 0
        while True:
            record, end = json.JSONDecoder().raw_decode(text, text.index("{", end))
            records.append(record)
    return [record for record in records if "versions" in record]


def write_provenance(out: Path, records: list[Provenance]) -> None:
    write_atomically(out / PROVENANCE, json.dumps(records, indent=1).encode())


class Witnesses:
    """Digests of a few cells' data and estimates, by their version, their first key and their realization."""

    def __init__(self, out: Path) -> None:
        self._path, self._changed = out / WITNESSES, False
        self._all: dict[str, dict[str, dict[str, Witness]]] = {}
        with suppress(FileNotFoundError, ValueError):
            self._all = json.loads(self._path.read_bytes())

    def of(self, version: Version, key: int) -> dict[int, Witness]:
        found = self._all.get(_owner(version), {}).get(f"{version.first_key(key):x}", {})
        return {int(realization): witness for realization, witness in found.items()}

    def keys(self, version: Version) -> np.ndarray:
        first_keys = (int(key, 16) for key in self._all.get(_owner(version), {}))
        return np.array([(key + version.shift) % 2**64 for key in first_keys], np.uint64)

    def add(self, version: Version, key: int, realization: int, witness: Witness) -> None:
        known = self._all.setdefault(_owner(version), {}).setdefault(f"{version.first_key(key):x}", {})
        self._changed |= str(realization) not in known
        known.setdefault(str(realization), witness)

    def forget(self, version: Version) -> None:
        self._changed |= self._all.pop(_owner(version), None) is not None

    def save(self) -> None:
        if self._changed:
            write_atomically(self._path, json.dumps(self._all, separators=(",", ":")).encode())
            self._changed = False


def _owner(version: Version) -> str:
    return "data" if type(version) is Version else str(version.serial)


def save_replicates(out: Path, catalog: Catalog, metric: str, replicates: Any, dims: list[str]) -> None:
    """Store a bootstrapped aggregate over (replicate, the study's methods, its axes, `dims`)."""
    buffer = io.BytesIO()
    coords = {dim: replicates[dim].values.tolist() for dim in dims}
    about = {"study": _selection(catalog), "coords": coords, "attrs": replicates.attrs}
    np.savez(buffer, values=replicates.values, about=json.dumps(about))
    (out / "aggregates").mkdir(exist_ok=True)
    write_atomically(out / "aggregates" / f"{metric}.npz", buffer.getvalue())


def forget_replicates(out: Path, metric: str) -> None:
    (out / "aggregates" / f"{metric}.npz").unlink(missing_ok=True)


def read_replicates(out: Path, catalog: Catalog, metric: str) -> tuple[np.ndarray, dict[str, Any]] | None:
    """Return what `save_replicates` stored, unless that was for other methods, grid points or realizations."""
    with (
        suppress(FileNotFoundError, EOFError, ValueError, zipfile.BadZipFile),
        np.load(out / "aggregates" / f"{metric}.npz") as stored,
    ):
        about = json.loads(stored["about"].item())
        if about["study"] == _selection(catalog):
            return stored["values"], about
    return None


def _selection(catalog: Catalog) -> str:
    chosen = [(name, catalog.axes[name].chosen) for name in catalog.axis_order]
    # Format 1 had indices here. Its rows' and slots' serials are those indices.
    rows = [catalog.methods[row].serial for row in catalog.rows]
    slots = [catalog.outputs[slot].serial for slot in catalog.slots]
    return digest(chosen, rows, slots, catalog.realizations)

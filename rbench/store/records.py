"""The files beside the arrays: failures, provenance and bootstrapped aggregates."""

import io
import json
import shlex
from collections import defaultdict
from pathlib import Path
from typing import Any

import numpy as np

from rbench.errors import InputError
from rbench.files import write_atomically
from rbench.store.catalog import Catalog
from rbench.store.cells import Result
from rbench.store.layout import OUTCOMES, Layout
from rbench.study.fingerprint import digest
from rbench.study.grid import Label, label_text

FAULTS = "failures.jsonl"
PROVENANCE = "provenance.json"
BUNDLE = "replay.pickle"
RESOLVED = "resolved.yaml"


def check_unclaimed(out: Path) -> None:
    """Refuse a folder without results in which a run would replace files that are not rbench's."""
    if (out / OUTCOMES).exists() or (out / BUNDLE).exists():
        return
    for name in (RESOLVED, PROVENANCE, FAULTS, "report", "aggregates"):
        if (out / name).exists():
            raise InputError(
                f"{out} holds no results, and a run would write over its {name}. Choose a new folder as `out`."
            )


def forget_all(out: Path) -> None:
    """Remove the records of a `results.zarr` that someone has deleted."""
    for path in (out / FAULTS, out / PROVENANCE, *(out / "aggregates").glob("*.npz")):
        path.unlink(missing_ok=True)


def replay_command(out: Path, estimator: str, point: dict[str, Label], realization: int) -> str:
    place = out.relative_to(Path.cwd()) if out.is_relative_to(Path.cwd()) else out
    cell = {"estimator": estimator, **point, "realization": realization}
    return shlex.join(
        ["python", "-m", "rbench", "replay", str(place), *(f"{k}={label_text(v)}" for k, v in cell.items())]
    )


def append_faults(out: Path, catalog: Catalog, results: list[Result]) -> None:
    lines = []
    for result in results:
        for fault in result.faults:
            cells = result.cells[fault.rows]
            row = catalog.rows[cells["method"][0]]
            positions = [*catalog.positions(cells["point"]), cells["realization"]]
            record = {"estimator": catalog.methods[row].name, "row": row, "status": int(fault.status)}
            record |= {
                "message": fault.message,
                "traceback": fault.traceback,
                "cells": np.array(positions).tolist(),
            }
            lines.append(json.dumps(record))
    if lines:
        with (out / FAULTS).open("a", encoding="utf-8") as file:
            file.write("".join(f"\n{line}" for line in lines))  # a kill may have cut the last line short


def read_faults(out: Path, catalog: Catalog) -> list[dict[str, Any]]:
    """The faults of the latest study's cells that still stand, grouped by method and cause."""
    by_row = defaultdict(list)
    if (out / FAULTS).is_file():
        with (out / FAULTS).open("rb") as lines:
            for line in lines:
                try:
                    record = json.loads(line)
                except ValueError:
                    continue
                record["cells"] = np.array(record["cells"])
                by_row[record["row"]].append(record)
    status = Layout(out, catalog).status if by_row else None
    return [
        fault
        for row in catalog.rows
        if row in by_row
        for fault in _standing(out, catalog, status, by_row[row])
    ]


def _standing(
    out: Path, catalog: Catalog, status: Any, records: list[dict[str, Any]]
) -> list[dict[str, Any]]:
    row = records[0]["row"]
    method = catalog.methods[row]
    cells = np.concatenate([record["cells"] for record in records], axis=1)
    source = np.repeat(np.arange(len(records)), [record["cells"].shape[1] for record in records])
    keep = cells[-1] < catalog.realizations
    for index, (name, axis) in enumerate(catalog.axes.items()):
        if name not in method.cell_axes:
            cells[index] = axis.chosen[0]
        keep &= np.isin(cells[index], axis.chosen)
    cells, source = cells[:, keep][:, ::-1], source[keep][::-1]
    _, latest = np.unique(np.ravel_multi_index(tuple(cells), status.shape[1:]), return_index=True)
    cells, source = cells[:, latest], source[latest]
    stands = (
        status.vindex[(np.full(len(source), row), *cells)] == np.array([r["status"] for r in records])[source]
    )
    counts = np.bincount(source[stands], minlength=len(records))
    groups: dict[Any, dict[str, Any]] = {}
    for number, first in zip(*np.unique(source[stands], return_index=True), strict=True):
        record, (*positions, realization) = records[number], cells[:, np.flatnonzero(stands)[first]].tolist()
        point = {
            name: axis.labels[at] for (name, axis), at in zip(catalog.axes.items(), positions, strict=True)
        }
        frames = tuple(line for line in record["traceback"].splitlines() if line.startswith("  File"))
        fault = {
            "estimator": method.label,
            **{key: record[key] for key in ("status", "message", "traceback")},
            "count": 0,
            "point": point,
            "realization": realization,
            "replay": replay_command(out, method.label, point, realization),
        }
        groups.setdefault((record["status"], frames or record["message"]), fault)["count"] += int(
            counts[number]
        )
    return list(groups.values())


def read_provenance(out: Path) -> list[dict[str, Any]]:
    return list(json.loads((out / PROVENANCE).read_bytes())) if (out / PROVENANCE).is_file() else []


def add_provenance(out: Path, record: dict[str, Any]) -> None:
    write_atomically(out / PROVENANCE, json.dumps([*read_provenance(out), record], indent=1).encode())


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
    if (path := out / "aggregates" / f"{metric}.npz").is_file():
        with np.load(path) as stored:
            about = json.loads(stored["about"].item())
            if about["study"] == _selection(catalog):
                return stored["values"], about
    return None


def _selection(catalog: Catalog) -> str:
    chosen = [(name, catalog.axes[name].chosen) for name in catalog.axis_order]
    return digest(chosen, catalog.rows, catalog.slots, catalog.realizations)

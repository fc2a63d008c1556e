"""Open stored results. This imports no user code and unpickles nothing."""

import os
from collections.abc import Collection, Iterator
from contextlib import contextmanager
from pathlib import Path

import dask
import numpy as np
import xarray as xr

from rbench.errors import InputError, RunError
from rbench.store import records
from rbench.store.catalog import Catalog
from rbench.store.layout import RESULTS, read_root
from rbench.store.view import StudyInfo
from rbench.study.grid import coordinate

_MAX_EAGER_BYTES = 2**28


def find(out: str | os.PathLike[str]) -> tuple[Path, Catalog, StudyInfo]:
    """Return the results folder that `out` names, its catalog and its study."""
    folder = Path(out).expanduser().absolute()
    folder = folder.parent if folder.name == RESULTS else folder
    if not (folder / RESULTS).exists():
        inside = sorted(path.parent for pattern in ("*/", "*/*/") for path in folder.glob(pattern + RESULTS))
        if len(inside) != 1:
            hint = f" These do: {', '.join(map(str, inside[:8]))}." if inside else ""
            raise InputError(f"{out} holds no results.{hint}")
        folder = inside[0]
    root = read_root(folder) or {}
    return folder, Catalog.from_json(root["catalog"]), StudyInfo.from_json(root["study"])


def load(
    out: str | os.PathLike[str], *, latest: bool = False, also: Collection[str] = (), lazy: bool | None = None
) -> xr.Dataset:
    """Return the results stored in the folder `out`.

    Args:
        latest: keep only what the latest run asked for, in its order, and not also the old versions,
            axis values and realizations of earlier runs.
        also: old versions to keep all the same, such as `mine@3fa2b1c9`.
        lazy: read values only when they are used. By default, results above 256 MB are lazy.
    """
    folder = find(out)[0]
    with reading(folder):
        results = xr.open_zarr(folder / RESULTS, consolidated=True, decode_cf=False)
    catalog = Catalog.from_json(results.attrs.pop("catalog"))
    info = StudyInfo.from_json(results.attrs["study"])
    results.attrs["out"] = str(folder)
    # The labels on disk can be a moment ahead of the catalog.
    results = results.drop_encoding().assign_coords(estimator=coordinate([m.label for m in catalog.methods]))
    chosen = {"estimator": catalog.rows, **{name: catalog.axes[name].chosen for name in catalog.axis_order}}
    selected = results.isel({dim: _as_slice(positions) for dim, positions in chosen.items()})
    extras = _extras(folder, catalog, info, selected)
    if latest:
        old = [name for name in results.variables if "@" in str(name)]
        rows = [
            row
            for row, method in enumerate(catalog.methods)
            if method.label in also and row not in catalog.rows
        ]
        if rows:
            selected = results.isel(chosen | {"estimator": catalog.rows + rows})
        results = selected.drop_vars(old).isel(realization=slice(catalog.realizations))
        labels = {
            name: coordinate([axis.labels[i] for i in axis.chosen]) for name, axis in catalog.axes.items()
        }
        results = (
            results.assign(extras)
            .assign_coords(labels)
            .transpose("replicate", *chosen, ..., missing_dims="ignore")
        )
        if catalog.planned is not None:
            within = results["realization"] < results["planned"]
            for name, variable in results.data_vars.items():
                if "realization" in variable.dims:
                    results[name] = variable.where(within, np.uint8(0) if name == "status" else np.nan)
    else:
        results = results.assign(extras)
    if lazy or (lazy is None and results.nbytes > _MAX_EAGER_BYTES):
        return results
    with reading(folder):
        return results.load()


@contextmanager
def reading(out: Path) -> Iterator[None]:
    """Read in this thread, never on a cluster that the user has open, and name damage for what it is."""
    try:
        with dask.config.set(scheduler="synchronous"):
            yield
    except (ValueError, RuntimeError) as error:
        if "checksum do not match" not in str(error):
            raise
        raise RunError(
            f"{out} has a damaged chunk. Running its study again finds and recomputes it."
        ) from error


def _as_slice(positions: list[int]) -> slice | list[int]:
    """A slice keeps the chunks as they are stored."""
    consecutive = positions == list(range(positions[0], positions[0] + len(positions)))
    return slice(positions[0], positions[-1] + 1) if consecutive else positions


def _extras(folder: Path, catalog: Catalog, info: StudyInfo, selected: xr.Dataset) -> dict[str, xr.DataArray]:
    """The variables that belong to the latest study alone."""
    grid = {name: selected[name].values for name in catalog.axis_order}
    extras = {}
    if catalog.planned is not None:
        cells = {"estimator": selected["estimator"].values, **grid}
        planned = np.broadcast_to(catalog.planned, (len(catalog.rows), np.shape(catalog.planned)[-1]))
        extras["planned"] = xr.DataArray(planned.reshape(list(map(len, cells.values()))), cells, list(cells))
    for name, metric in info.metrics.items():
        if metric.aggregate == "function" and (stored := records.read_replicates(folder, catalog, name)):
            coords = {
                "replicate": np.arange(len(stored[0])),
                "estimator": selected["estimator"].values,
                **grid,
            }
            coords |= {dim: coordinate(labels) for dim, labels in stored[1]["coords"].items()}
            extras[f"{name}_replicates"] = xr.DataArray(
                stored[0], coords, list(coords), attrs=stored[1]["attrs"]
            )
    axes = {dim: variable[dim].values for variable in (selected, *extras.values()) for dim in variable.dims}
    for name, reference in catalog.references.items():
        if all(dim in axes for dim in reference["dims"]):  # an aggregate's axes come with its replicates
            extras[name] = _curve(
                np.array(reference["values"]), grid, {dim: axes[dim] for dim in reference["dims"]}
            )
    return extras


def _curve(values: np.ndarray, grid: dict[str, np.ndarray], own: dict[str, np.ndarray]) -> xr.DataArray:
    """A reference over the grid and its metric's own axes. One number for a grid point is a level line."""
    sizes = values.shape[len(grid) :] or [len(labels) for labels in own.values()]
    coords = grid | {dim: labels[:size] for (dim, labels), size in zip(own.items(), sizes, strict=True)}
    shape = [len(labels) for labels in coords.values()]
    values = values.reshape(values.shape + (1,) * (len(shape) - values.ndim))
    return xr.DataArray(np.broadcast_to(values[tuple(map(slice, shape))], shape), coords, list(coords))

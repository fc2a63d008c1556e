"""A results folder as an xarray Dataset. `xarray.core.indexing` is what xarray's guide to back ends prescribes."""

from collections import defaultdict
from collections.abc import Collection, Iterator
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd
import xarray as xr
from xarray.backends import BackendArray
from xarray.core import indexing

from rbench.store import records
from rbench.store.arrays import RESULTS, Arrays
from rbench.store.catalog import Catalog
from rbench.store.chunks import CellArray, Folder
from rbench.store.estimates import Estimates, unpack
from rbench.store.layout import attributes_of, coordinates, own_dims
from rbench.store.view import StudyInfo
from rbench.study.grid import coordinate

_VALUES_PER_TASK = 2**20


@dataclass(frozen=True)
class _Selection:
    rows: np.ndarray
    positions: np.ndarray  # shaped as the grid
    realizations: int
    planned: np.ndarray | None  # (row, *grid): later realizations are hidden


class _Stored(BackendArray):
    def __init__(self, array: CellArray, selection: _Selection) -> None:
        self._array, self._selection, self.dtype = array, selection, array.dtype
        self.shape = (len(selection.rows), *selection.positions.shape, selection.realizations, *array.own)

    def __getitem__(self, key: Any) -> Any:
        return indexing.explicit_indexing_adapter(key, self.shape, indexing.IndexingSupport.BASIC, self._read)

    def _read(self, key: tuple[Any, ...]) -> np.ndarray:
        array, selection, cut = self._array, self._selection, 1 + self._selection.positions.ndim
        spans = [slice(part, part + 1) if not isinstance(part, slice) else part for part in key]
        rows, positions = selection.rows[spans[0]], np.asarray(selection.positions[tuple(spans[1:cut])])
        start, stop, step = spans[cut].indices(selection.realizations)
        stop = max(start, stop)
        values = np.empty((len(rows), positions.size, stop - start, *array.own), self.dtype)
        for index, row in enumerate(rows.tolist()):
            array.read(row, positions.ravel(), start, stop, into=values[index])
        values = values.reshape(len(rows), *positions.shape, *values.shape[2:])
        if selection.planned is not None:
            planned = selection.planned[tuple(spans[:cut])]
            if planned.min(initial=stop) < stop:
                values[np.arange(start, stop) >= planned[..., None]] = array.fill
        rest = [slice(None)] * cut + [slice(None, None, step), *spans[cut + 1 :]]
        dropped = tuple(axis for axis, part in enumerate(key) if not isinstance(part, slice))
        return values[tuple(rest)].squeeze(dropped)


def assemble(
    folder: Path, catalog: Catalog, info: StudyInfo, *, latest: bool, also: Collection[str], estimates: bool
) -> xr.Dataset:
    """The whole store, or the `latest` study with the old methods that `also` names. Cells are read when used."""
    labels, grid = coordinates(catalog), {}
    for name in catalog.axis_order:
        axis = catalog.axes[name]
        grid[name] = (
            coordinate([axis.labels[i] for i in axis.chosen]) if latest else labels[name][axis.chosen]
        )
    cells = {"estimator": labels["estimator"][catalog.rows], **grid}
    planned = None
    if catalog.planned is not None:
        planned = np.broadcast_to(catalog.planned, (len(catalog.rows), len(catalog.positions())))
        planned = planned.reshape(-1, *catalog.sizes.values())
    if latest:
        selection = _latest_selection(catalog, also, planned)
        coords: dict[str, Any] = {"estimator": labels["estimator"][selection.rows], **grid}
    else:
        positions = np.arange(np.prod(catalog.shape, dtype=int)).reshape(catalog.shape)
        selection = _Selection(np.arange(len(catalog.methods)), positions, catalog.stored_realizations, None)
        coords = {name: labels[name] for name in ("estimator", *catalog.axes)}
    coords["realization"] = pd.RangeIndex(selection.realizations)
    dims, variables = list(coords), dict[str, Any]()
    for array in Arrays(catalog, Folder(folder)):
        name = array.path.removeprefix(f"{RESULTS}/")
        if not (latest and "@" in name):
            own = own_dims(catalog, name)
            coords |= {dim: labels[dim] for dim in own}
            chunks = {"estimator": 1, **{axis: record.chunk for axis, record in catalog.axes.items()}}
            size = array.tiling.size * array.length * np.prod(array.own, dtype=int)
            chunks["realization"] = array.length * max(int(_VALUES_PER_TASK // size), 1)
            stored = indexing.LazilyIndexedArray(_Stored(array, selection))
            extra = attributes_of(catalog, name)
            variables[name] = xr.Variable([*dims, *own], stored, extra, {"preferred_chunks": chunks})
    if estimates:
        is_taken = any(name.startswith("estimate") for name in (*variables, *coords))
        prefix = "stored_estimate" if is_taken else "estimate"
        variables |= _estimates(folder, catalog, selection, dims, prefix)
    results = xr.Dataset(variables, coords)
    extras = dict(_extras(folder, catalog, info, cells, labels))
    if planned is not None:
        extras["planned"] = xr.DataArray(planned, cells, list(cells))
        if not (info.events or info.floor):  # `precision` stops all methods together
            extras["planned"] = extras["planned"].isel(estimator=0, drop=True)
    return results.assign(extras)


def _latest_selection(catalog: Catalog, also: Collection[str], planned: np.ndarray | None) -> _Selection:
    named = [row for row, method in enumerate(catalog.methods) if method.label in also]
    old = [row for row in named if row not in catalog.rows]
    if planned is not None:  # an old method reaches as far as any current one
        planned = np.concatenate([planned, np.repeat(planned.max(axis=0)[None], len(old), axis=0)])
    positions = catalog.positions().reshape(tuple(catalog.sizes.values()))
    return _Selection(np.array(catalog.rows + old), positions, catalog.realizations, planned)


def _extras(
    folder: Path, catalog: Catalog, info: StudyInfo, cells: dict[str, Any], labels: dict[str, np.ndarray]
) -> Iterator[tuple[str, xr.DataArray]]:
    """The variables that belong to the latest study alone."""
    labels = dict(labels)
    for name, metric in info.metrics.items():
        if metric.aggregate == "function" and (stored := records.read_replicates(folder, catalog, name)):
            replicates, about = stored
            own = {dim: coordinate(values) for dim, values in about["coords"].items()}
            coords = {"replicate": np.arange(len(replicates)), **cells, **own}
            labels |= own
            yield f"{name}_replicates", xr.DataArray(replicates, coords, list(coords), attrs=about["attrs"])
    grid = {name: cells[name] for name in catalog.axis_order}
    for name, reference in catalog.references.items():
        if all(dim in labels for dim in reference["dims"]):  # an aggregate's axes come with its replicates
            own = {dim: labels[dim] for dim in reference["dims"]}
            yield name, _curve(np.array(reference["values"]), grid, own)


def _curve(values: np.ndarray, grid: dict[str, np.ndarray], own: dict[str, np.ndarray]) -> xr.DataArray:
    """A reference over the grid and its metric's own axes. One number for a grid point is a level line."""
    sizes = values.shape[len(grid) :] or [len(labels) for labels in own.values()]
    coords = grid | {dim: labels[:size] for (dim, labels), size in zip(own.items(), sizes, strict=True)}
    shape = [len(labels) for labels in coords.values()]
    values = values.reshape(values.shape + (1,) * (len(shape) - values.ndim))
    return xr.DataArray(np.broadcast_to(values[tuple(map(slice, shape))], shape), coords, list(coords))


def _estimates(
    folder: Path, catalog: Catalog, selection: _Selection, dims: list[str], prefix: str
) -> dict[str, Any]:
    """One variable for each numeric part of the estimates, with NaN where one is absent or shorter."""
    parts: dict[str, dict[int, list[Any]]] = defaultdict(lambda: defaultdict(list))
    for index, row in enumerate(selection.rows.tolist()):
        method, points = catalog.methods[row], defaultdict(list)
        for point, key in enumerate(catalog.keys(method)[selection.positions.ravel()].tolist()):
            points[key].append(point)
        for key, realization, stored in Estimates(folder).read(method, points, 0, selection.realizations):
            for name, array in _numeric_parts(prefix, unpack(stored.content)):
                parts[name][array.ndim].append(((index, points[key], realization), array))
    variables = {}
    for name, by_ndim in parts.items():
        for ndim, entries in by_ndim.items():
            full = name if len(by_ndim) == 1 else f"{name}_{ndim}d"
            own = [max(sizes) for sizes in zip(*{array.shape for _, array in entries}, strict=True)]
            shape = (len(selection.rows), selection.positions.size, selection.realizations, *own)
            is_whole = sum(len(cell[1]) * array.size for cell, array in entries) == np.prod(shape)
            dtype = np.result_type(*{array.dtype for _, array in entries})
            dtype = dtype if is_whole else np.promote_types(dtype, np.float32)
            values = np.full(shape, 0 if is_whole else np.nan, dtype)
            for cell, array in entries:
                values[(*cell, *map(slice, array.shape))] = array
            values = values.reshape(shape[0], *selection.positions.shape, *shape[2:])
            variables[full] = xr.Variable([*dims, *(f"{full}_dim_{axis}" for axis in range(ndim))], values)
    return variables


def _numeric_parts(name: str, value: Any) -> Iterator[tuple[str, np.ndarray]]:
    if isinstance(value, list) and all(isinstance(item, int | float | complex | np.number) for item in value):
        value = np.array(value)
    if isinstance(value, dict | tuple | list):
        for key, item in value.items() if isinstance(value, dict) else enumerate(value):
            yield from _numeric_parts(f"{name}_{key}", item)
    elif (array := np.asarray(value)).dtype.kind in "biufc":
        yield name, array

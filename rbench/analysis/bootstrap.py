"""Aggregates that are functions of all realizations."""

from collections.abc import Callable, Mapping, Sequence
from typing import Any

import numpy as np
import xarray as xr

from rbench.analysis.sample import Reader
from rbench.errors import InputError
from rbench.store.view import Status

REPLICATES = 400


def bootstrap_aggregate(
    results: xr.Dataset,
    metric: str,
    function_at: Callable[[dict[str, int]], Callable[[np.ndarray], Any]],
    *,
    dims: Sequence[str] = (),
    coords: Mapping[str, Any] | None = None,
    replicates: int = REPLICATES,
) -> xr.DataArray:
    """Apply a function to each method's values at each grid point, and to resamples of the realizations.

    `function_at` takes a grid point's index on each axis and returns the function, which takes an array
    (realizations, *the metric's axes) and returns one with the axes `dims`. The result has the axes
    (replicate, estimator, *grid axes, *dims); replicate 0 is the estimate itself. Every method and point is
    resampled with the same indices, so differences stay paired.

    Where the function raises, the result is NaN and `attrs["error"]` holds the first message. If it
    raises everywhere, so does this.
    """
    reader = Reader(results, only=[str(label) for label in results["estimator"].values])
    sample = reader.sample(metric, raw=True)
    ids = sample.ids.values
    found: dict[tuple[int, ...], np.ndarray] = {}
    errors: list[Exception] = []
    for method, *point in np.ndindex(reader.status.shape[:-1]):
        cell = (method, *point)
        values = np.ascontiguousarray(np.moveaxis(sample.table.rows(np.asarray(ids[cell])), -1, 0))
        usable = (reader.status[cell] == Status.OK) & ~np.isnan(values).reshape(len(values), -1).all(-1)
        if not usable.any():
            continue
        function = function_at(dict(zip(reader.axes, point, strict=True)))
        try:
            estimate = np.asarray(function(values[usable]), dtype=float)
        except Exception as error:
            errors.append(error)
            continue
        shape = next(iter(found.values())).shape[1:] if found else estimate.shape
        if estimate.ndim != len(dims) or estimate.shape != shape:
            raise InputError(
                f"the aggregate of {metric!r} returned shape {estimate.shape}. It must have one axis "
                f"for each of its dims ({', '.join(dims) or 'none are named'}) and the same shape everywhere."
            )
        found[cell] = _resample(function, estimate, values, usable, replicates, reader.info.seed)
    message = f"the aggregate of {metric!r} raised {errors[0]!r}" if errors else ""
    if errors and not found:
        raise InputError(message) from errors[0]
    coords = dict(coords or {})
    shape = (
        next(iter(found.values())).shape[1:] if found else tuple(len(coords.get(dim, [0])) for dim in dims)
    )
    array = np.full((replicates + 1, *reader.status.shape[:-1], *shape), np.nan)
    for cell, rows in found.items():
        np.moveaxis(array, 0, len(cell))[cell] = rows
    labels = {dim: sample.ids[dim].values for dim in reader.dims}
    labels |= {
        dim: _labels(metric, dim, coords.get(dim), size) for dim, size in zip(dims, shape, strict=True)
    }
    attrs = {"error": message} if errors else {}
    return xr.DataArray(array, labels, ("replicate", *reader.dims, *dims), attrs=attrs)


def _resample(
    function: Callable[[np.ndarray], Any],
    estimate: np.ndarray,
    values: np.ndarray,
    usable: np.ndarray,
    replicates: int,
    seed: int,
) -> np.ndarray:
    rng = np.random.default_rng([seed, 0xB007])
    rows = np.full((replicates + 1, *estimate.shape), np.nan)
    rows[0] = estimate
    complete = usable.all()
    for replicate in range(1, replicates + 1):
        drawn = rng.integers(len(values), size=len(values))
        drawn = drawn if complete else drawn[usable[drawn]]
        try:
            rows[replicate] = function(values.take(drawn, 0)) if len(drawn) else np.nan
        except Exception:  # a resample may lack what the function needs, such as both classes
            continue
    return rows


def _labels(metric: str, dim: str, declared: Any, size: int) -> np.ndarray:
    if declared is None or isinstance(declared, Mapping):
        return (declared or {}).get("start", 0) + (declared or {}).get("step", 1) * np.arange(size)
    if len(declared) != size:
        raise InputError(
            f"the aggregate of {metric!r} has {size} values along {dim!r}, and {len(declared)} coords."
        )
    return np.asarray(declared)

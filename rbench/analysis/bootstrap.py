"""Aggregates that are functions of all realizations."""

import json
from collections.abc import Callable, Mapping, Sequence
from typing import Any

import numpy as np
import xarray as xr

from rbench.analysis.reader import Reader
from rbench.analysis.sample import REPLICATES, Sample
from rbench.errors import InputError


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

    A run does this for each aggregate that is a function. Call it yourself to aggregate a selection. Every method
    and point is resampled with the same indices, so differences stay paired. It holds all values of one method
    and point in memory.

    Parameters
    ----------
    results
        What `rbench.run` or `rbench.load` returns, or any selection of it.
    metric
        Its name.
    function_at
        Takes a grid point's index on each axis, and returns the function. That takes an array over the
        realizations and the metric's axes, and returns one with the axes `dims`.
    dims, coords
        The names and labels of the axes of the function's result.
    replicates
        The number of resamples.

    Returns
    -------
    xarray.DataArray
        Over `(replicate, estimator, *grid axes, *dims)`. Replicate 0 is the estimate itself. Where the function
        raises, the result is NaN and `attrs["error"]` holds the first message. If it raises everywhere, so does this.

    Examples
    --------
    >>> import rbench, tempfile
    >>> metric = rbench.Metric(max, aggregate=lambda values: values.max())
    >>> study = rbench.Study(lambda rng: (rng.random(), 0), methods={"draw": float}, metrics={"x": metric})
    >>> results = rbench.run(study, out=tempfile.mkdtemp(), cluster="serial", report=False, quiet=True)
    >>> first = results.isel(realization=slice(10))
    >>> first["x_replicates"] = bootstrap_aggregate(first, "x", lambda point: np.max)
    >>> rbench.analysis.aggregate(first).value.item() == first.x.max().item()
    True
    """
    reader = Reader(results, only=[str(label) for label in results["estimator"].values])
    sample = reader.sample(metric, raw=True)
    ids = sample.ids.values
    found: dict[tuple[int, ...], np.ndarray] = {}
    errors: list[Exception] = []
    for method, *point in np.ndindex(reader.cells.extent.shape):
        cell = (method, *point)
        values = _by_realization(sample, np.asarray(ids[cell]))
        usable = ~np.isnan(values).reshape(len(values), -1).all(-1)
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
    array = np.full((replicates + 1, *reader.cells.extent.shape, *shape), np.nan)
    for cell, rows in found.items():
        np.moveaxis(array, 0, len(cell))[cell] = rows
    labels = {dim: sample.ids[dim].values for dim in reader.dims}
    labels |= {
        dim: _labels(metric, dim, coords.get(dim), size) for dim, size in zip(dims, shape, strict=True)
    }
    # What it was computed from, so that a later selection is noticed.
    sizes = {dim: reader.results.sizes[dim] for dim in ("realization", *sample.own) if dim not in dims}
    attrs = {"sizes": json.dumps(sizes)} | ({"error": message} if errors else {})
    return xr.DataArray(array, labels, ("replicate", *reader.dims, *dims), attrs=attrs)


def _by_realization(sample: Sample, ids: np.ndarray) -> np.ndarray:
    """Return (realizations, *ids.shape), with the same length at every point so that resamples pair."""
    values = np.full((sample.length, ids.size), np.nan)
    start = 0
    for piece in sample.values(ids.ravel()):
        values[start : start + piece.shape[-1]] = piece.T
        start += piece.shape[-1]
    return values.reshape(sample.length, *ids.shape)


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

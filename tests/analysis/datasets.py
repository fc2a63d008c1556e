"""Results built by hand, in the form that `rbench.load` returns."""

from dataclasses import replace

import numpy as np
import xarray as xr

from rbench.analysis.reader import Reader
from rbench.analysis.stopping import checkpoints, has_enough
from rbench.store.view import MethodInfo, MetricInfo, StudyInfo, describe
from rbench.study.binding import PARTS


def results(values, *, grid=None, own=None, status=None, metric=None, more=None, takes=None, **study):
    """Make a Dataset from {method: array (*grid, realizations, *own)}, with the metric `error`.

    `more` has further metrics as {name: (MetricInfo, {method: array})}; `takes` the axes of some methods.
    """
    grid, own = grid or {}, own or {}
    metrics = {"error": (MetricInfo(dims=list(own), **(metric or {})), values), **(more or {})}
    cell = ("estimator", *grid, "realization")
    shape = (len(values), *np.shape(next(iter(values.values())))[: len(grid) + 1])
    variables = {
        name: ((*cell, *info.dims), np.array([arrays[method] for method in values], float))
        for name, (info, arrays) in metrics.items()
    }
    codes = np.ones(shape, np.uint8)
    for index, method in enumerate(values):
        codes[index] = (status or {}).get(method, 1)
    for _, array in variables.values():  # as in the store, a cell without a result holds NaN
        array[codes != 1] = np.nan
    seconds = np.ones(shape) * 1e-3 * np.arange(1, len(values) + 1).reshape(-1, *[1] * (len(shape) - 1))
    info = StudyInfo(
        name="study",
        methods={method: MethodInfo(axes=(takes or {}).get(method, list(grid))) for method in values},
        metrics={name: info for name, (info, _) in metrics.items()},
        realizations=shape[-1],
        axes=list(grid),
        **{"baseline": next(iter(values)), **study},
    )
    coords = {"estimator": list(values), **grid, "realization": np.arange(shape[-1]), **own}
    variables |= {"status": (cell, codes), "seconds": (cell, seconds)}
    return xr.Dataset(variables, coords, {"study": info.to_json()})


def paired_parts(values, aggregate="rate", metric=None, own=None, **options):
    """Like `results`, from {method: (first part, second part)}, such as (events, trials)."""
    lead = len(options.get("grid", {})) + 1
    stacked = {method: np.stack(np.broadcast_arrays(*parts), lead) for method, parts in values.items()}
    own = {"error_part": list(PARTS[aggregate]), **(own or {})}
    return results(stacked, own=own, metric={"aggregate": aggregate, **(metric or {})}, **options)


def stopped(data, **rule):
    """Keep of each method and point what a run with `precision`, `events` or `floor` would have computed."""
    cap = data.sizes["realization"]
    stop = xr.full_like(data.status.isel(realization=0, drop=True), cap, int)
    for count in checkpoints(cap)[:-1]:
        done = has_enough(Reader(data.isel(realization=slice(count))), **rule)
        stop = np.minimum(stop, xr.where(done, count, cap))
    info = replace(describe(data), **rule)
    return data.assign(status=data.status.where(data.realization < stop, 0)).assign_attrs(
        study=info.to_json()
    )

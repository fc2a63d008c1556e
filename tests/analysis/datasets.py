"""Results built by hand, in the form that `rbench.load` returns."""

import numpy as np
import xarray as xr

from rbench.store.view import MethodInfo, MetricInfo, StudyInfo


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

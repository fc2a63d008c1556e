"""Open stored results. This imports no user code and unpickles nothing."""

import json
import os
from collections.abc import Collection
from pathlib import Path
from typing import TYPE_CHECKING

from rbench.errors import InputError
from rbench.store.arrays import RESULTS
from rbench.store.catalog import Catalog
from rbench.store.layout import read_root
from rbench.store.view import StudyInfo

if TYPE_CHECKING:
    import xarray as xr

TUNING = "tuning"  # the folder, inside a results folder, of the realizations on which `tune` chooses
_MAX_EAGER_BYTES = 2**28


def find(out: str | os.PathLike[str]) -> tuple[Path, Catalog, StudyInfo]:
    """Return the results folder that `out` names, its catalog and its study."""
    folder = Path(out).expanduser().absolute()
    folder = folder.parent if folder.name == RESULTS else folder
    if not (folder / RESULTS).exists():
        found = (path.parent for pattern in ("*/", "*/*/") for path in folder.glob(pattern + RESULTS))
        inside = sorted(path for path in found if path.parent.name != TUNING or path.parent == folder)
        if len(inside) != 1:
            hint = f" These do: {', '.join(map(str, inside[:8]))}." if inside else ""
            raise InputError(f"{out} holds no results.{hint}")
        folder = inside[0]
    if (root := read_root(folder)) is None:
        raise InputError(f"{out} holds no results.")
    return folder, root[0], StudyInfo.from_json(root[1])


def load(
    out: str | os.PathLike[str],
    *,
    latest: bool = False,
    also: Collection[str] = (),
    lazy: bool | None = None,
    estimates: bool = False,
) -> xr.Dataset:
    """Return the results that are stored in a folder.

    Parameters
    ----------
    out
        The results folder, or one that holds just one such folder.
    latest
        Keep only what the latest run asked for, in its order. Otherwise the old versions, axis values and
        realizations of earlier runs are there too.
    also
        Old versions to keep although `latest` is set, such as ``["mine@3fa2b1c9"]``.
    lazy
        Return Dask arrays, which read values only when they are used. By default, results above 256 MB are lazy.
    estimates
        Add the stored estimates, as the variable ``estimate``. The parts of a tuple or dict become
        ``estimate_0`` or ``estimate_name``.

    Returns
    -------
    xarray.Dataset
        Each metric, ``seconds`` and ``status``, over ``(estimator, *grid axes, realization, *own axes)``.

    Examples
    --------
    >>> import numpy as np, rbench
    >>> study = rbench.Study(
    ...     lambda rng: (rng.normal(size=5), 0.0),
    ...     methods={"mean": np.mean},
    ...     metrics={"error": lambda estimate, truth: abs(estimate - truth)},
    ... )
    >>> _ = rbench.run(study, realizations=10, out="results", report=False, quiet=True)
    >>> dict(rbench.load("results").error.sizes)
    {'estimator': 1, 'realization': 10}
    """
    results = open_results(out, latest=latest, also=also, estimates=estimates)
    if lazy or (lazy is None and results.nbytes > _MAX_EAGER_BYTES):
        for name, variable in results.data_vars.items():
            if chunks := variable.encoding.get("preferred_chunks"):
                results[name] = variable.variable.chunk(chunks, name=f"{name}-{os.urandom(16).hex()}")
        return results.drop_encoding()
    # A run writes the status last, so the values of all that it calls done are there by now.
    for name in sorted(results.data_vars, key=lambda name: name != "status"):
        results.variables[name].load()
    return results.drop_encoding()


def open_results(
    out: str | os.PathLike[str], *, latest: bool = False, also: Collection[str] = (), estimates: bool = False
) -> xr.Dataset:
    """As `load`, but each selection is read when its values are asked for, and without Dask."""
    from rbench.store import dataset

    folder = find(out)[0]
    catalog, study = read_root(folder)  # type: ignore[misc]
    results = dataset.assemble(
        folder, catalog, StudyInfo.from_json(study), latest=latest, also=also, estimates=estimates
    )
    results.attrs |= {"study": study, "out": str(folder)}
    if "cpu_type" in results:
        results.attrs["cpu_types"] = catalog.cpu_types
    if catalog.tuning:
        results.attrs["tuning"] = json.dumps(list(map(vars, catalog.tuning)))
    return results

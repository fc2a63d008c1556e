"""What libraries' objects consist of, for their fingerprints."""

import ctypes
import gc
import os
import sys
from collections.abc import Callable
from types import FunctionType, ModuleType
from typing import Any

import numpy as np

from rbench.study import numba_internals
from rbench.study.origin import is_user_module

_ROW = 4096
_WEIGHTS = np.cos(np.arange(_ROW)[:, None] ** 2 * [0.7548776662466927, 0.5698402909980532])


@np.errstate(all="ignore")
def projections(array: np.ndarray) -> np.ndarray:
    """Four numbers that change with any entry, and little with round-off.

    They are the norm, two sums with irregular weights, and such a sum over the places of NaN and infinity.
    """
    flat = (
        np.concatenate([array.real.ravel(), array.imag.ravel()]) if array.dtype.kind == "c" else array.ravel()
    )
    sums = np.zeros(4)
    for row, start in enumerate(range(0, len(flat), _ROW)):
        values = flat[start : start + _ROW].astype(float)
        weights = _WEIGHTS[: len(values)] * np.cos(row**2)
        if not (finite := np.isfinite(values)).all():
            sums[3] += np.nan_to_num(values[~finite], nan=1, posinf=2, neginf=3) @ weights[~finite, 0]
            values[~finite] = 0
        sums[0] += values @ values
        sums[1:3] += values @ weights
    sums[0] **= 0.5
    return sums


def wrapped(value: Any) -> Any:
    """The function inside a decorator: numba's, `functools.cache` and the like."""
    return getattr(value, "__dict__", {}).get("__wrapped__") if callable(value) else None


def decorator_options(wrapper: Any) -> list[Any]:
    """What numba, `np.vectorize` and `singledispatch` were told, without what they have learnt from calls."""
    names = ("targetoptions", "locals", "otypes", "signature", "excluded")
    options = [vars(wrapper).get(name) for name in names]
    return [*options, *numba_internals.declared_signatures(wrapper), dict(vars(wrapper).get("registry", {}))]


def state(value: Any, library_version: Callable[[str], str]) -> Any:
    """What pickle would save of an object, less what differs from process to process."""
    if isinstance(value, ctypes.CDLL):
        return os.path.basename(value._name or "")  # noqa: PTH119
    if type(value).__module__.startswith(("cffi", "_cffi_backend")):
        return None
    if numba_internals.is_stencil(value):
        return numba_internals.stencil_parts(value)
    if callable(value) and hasattr(value, "__name__") and not is_user_module(type(value).__module__):
        return _library_callable(value, library_version)
    # These two fill private caches when they are merely looked at.
    if type(value).__module__.startswith("pandas") and type(value).__name__ in ("DataFrame", "Series"):
        table = value.reset_index(allow_duplicates=True)
        return [(repr(name), str(column.dtype), np.asarray(column)) for name, column in table.items()]
    if type(value).__module__.startswith("scipy.sparse._") and hasattr(value, "tocoo"):
        entries = value.tocoo()
        return value.shape, entries.coords, entries.data
    try:
        reduced = value.__reduce_ex__(4)
    except Exception:  # a lock, a file, a connection: it has no value to speak of
        return None
    if isinstance(reduced, str):
        return reduced
    return [*reduced[:3], *(list(items) for items in reduced[3:5] if items is not None)]


def _library_callable(value: Any, library_version: Callable[[str], str]) -> Any:
    """Such as a function written in C, or what `np.vectorize` returns."""
    owner = getattr(value, "__self__", None)
    library = (getattr(value, "__module__", None) or "builtins").partition(".")[0]
    version = library_version(library) if library in sys.modules else ""
    public = {name: item for name, item in getattr(value, "__dict__", {}).items() if not name.startswith("_")}
    # np.frompyfunc has no attribute for its function.
    inner = [item for item in gc.get_referents(value) if isinstance(item, FunctionType)]
    return value.__name__, version, None if isinstance(owner, ModuleType) else owner, public, inner

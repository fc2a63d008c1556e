"""What libraries' objects consist of, for their fingerprints. This is where their private names are read."""

import copyreg
import ctypes
import gc
import importlib
import os
import sys
from collections.abc import Callable
from types import FunctionType, ModuleType
from typing import Any

import numpy as np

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
    options = [
        vars(wrapper).get(name) for name in ("targetoptions", "locals", "otypes", "signature", "excluded")
    ]
    if not getattr(wrapper, "_can_compile", True):
        options.append([str(signature) for signature in wrapper.nopython_signatures])
    if getattr(wrapper, "_frozen", False):
        options.append(wrapper.types)
    return [*options, dict(vars(wrapper).get("registry", {}))]


def let_stencils_pickle() -> None:
    """This is registered for all picklers, as numba has its own for the functions that call a `numba.stencil`."""
    if stencils := sys.modules.get("numba.stencils.stencil"):
        copyreg.pickle(stencils.StencilFunc, lambda stencil: (_stencil, _stencil_parts(stencil)))


def _stencil_parts(stencil: Any) -> tuple[Any, str, dict[str, Any]]:
    return stencil.kernel_ir.func_id.func, stencil.mode, stencil.options


def _stencil(function: Any, mode: str, options: dict[str, Any]) -> Any:
    return importlib.import_module("numba").stencil(mode, **options)(function)


def state(value: Any, library_version: Callable[[str], str]) -> Any:
    """What pickle would save of an object, less what differs from process to process."""
    if isinstance(value, ctypes.CDLL):
        return os.path.basename(value._name or "")  # noqa: PTH119
    if type(value).__module__.startswith(("cffi", "_cffi_backend")):
        return None
    if type(value).__module__.startswith("numba.stencils"):
        return _stencil_parts(value)
    if callable(value) and hasattr(value, "__name__") and not is_user_module(type(value).__module__):
        owner = getattr(value, "__self__", None)  # a function written in C, or np.vectorize
        home = (getattr(value, "__module__", None) or "builtins").partition(".")[0]
        version = library_version(home) if home in sys.modules else ""
        public = {
            name: item for name, item in getattr(value, "__dict__", {}).items() if not name.startswith("_")
        }
        inner = [
            item for item in gc.get_referents(value) if isinstance(item, FunctionType)
        ]  # np.frompyfunc's
        return value.__name__, version, None if isinstance(owner, ModuleType) else owner, public, inner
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

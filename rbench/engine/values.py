"""What goes into a user's function, and what comes out of a metric."""

import copy
import dataclasses
from functools import partial
from types import FunctionType
from typing import Any

import numpy as np

from rbench.errors import InputError

IMMUTABLE = frozenset(
    [type(None), bool, int, float, complex, str, bytes, range, FunctionType, *np.sctypeDict.values()]
)


def isolate(value: Any) -> Any:
    """A copy that a function may overwrite. It is `copy.deepcopy`, but quick, and shares read-only arrays."""
    kind = type(value)
    if kind is np.ndarray and not value.dtype.hasobject:
        return value.copy("K") if value.flags.writeable else value
    if kind in IMMUTABLE:
        return value
    if kind is tuple or kind is list:
        return kind([isolate(item) for item in value])
    if kind is dict:
        return {key: isolate(item) for key, item in value.items()}
    if kind is partial:
        return partial(value.func, *isolate(value.args), **isolate(value.keywords))
    if isinstance(value, tuple) and hasattr(value, "_fields"):
        return tuple.__new__(kind, [isolate(item) for item in value])
    if isinstance(value, np.memmap) and not value.flags.writeable:
        return value
    if dataclasses.is_dataclass(kind) and hasattr(value, "__dict__"):
        twin = copy.copy(value)
        vars(twin).update(isolate(vars(value)))
        return twin
    try:
        return copy.deepcopy(value)
    except TypeError as error:
        raise InputError(
            f"each call gets its own copy of its arguments, but a {kind.__name__} cannot be copied ({error}). "
            "Use a list or an array."
        ) from None


def as_array(where: str, value: Any, coords: dict[str, Any]) -> np.ndarray:
    """Check that `value` is real, and has the axes that `coords` declares."""
    try:
        array = np.ma.filled(value.astype(float), np.nan) if np.ma.isMaskedArray(value) else np.array(value)
    except ValueError:
        array = np.array(None)
    if array.dtype.kind not in "biuf":
        fix = " Take abs() or .real of it." if array.dtype.kind == "c" else ""
        raise InputError(f"{where} must return real numbers, not {value!r:.80}.{fix}")
    if array.size == 1 and not coords:
        array = array.reshape(())
    if array.ndim != len(coords):
        raise InputError(
            f"{where} returned shape {array.shape}, but its `dims` are {list(coords)}. "
            "Name each axis in `dims`, or reduce the value."
        )
    for size, (dim, labels) in zip(array.shape, coords.items(), strict=True):
        if isinstance(labels, list) and size > len(labels):
            raise InputError(
                f"{where} returned {size} values along {dim!r}, but `coords` labels {len(labels)}."
            )
    return array.astype(float, copy=False)

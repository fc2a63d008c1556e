"""What goes into a user's function, and what comes out of a metric."""

import copy
import dataclasses
import io
import pickle
from functools import partial
from types import FunctionType, MethodType
from typing import Any

import numpy as np

from rbench.errors import InputError
from rbench.study.origin import is_user_module
from rbench.study.seeds import GLOBAL_INDEX, global_generator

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
        return copy.deepcopy(value, {key: global_generator(index) for key, index in GLOBAL_INDEX.items()})
    except TypeError:  # a lock or an iterator; data that hold one are drawn afresh instead
        return value


def has_own_state(function: Any) -> bool:
    """Whether a callable is an object, or a method of one, that could remember one call in the next."""
    owner = function.__self__ if isinstance(function, MethodType) else function
    return not isinstance(owner, type) and (owner is not function or is_user_module(type(owner).__module__))


def can_be_isolated(value: Any) -> bool:
    """False if a copy would share state with the original: through a closure, an iterator or an open file."""
    try:
        _Inspector(io.BytesIO(), 5, buffer_callback=lambda _: None).dump(value)
    except Exception:
        return False
    return True


class _Inspector(pickle.Pickler):
    def reducer_override(self, value: Any) -> Any:
        if isinstance(value, FunctionType) and value.__closure__:
            raise TypeError("a closure")
        by_reference = isinstance(value, FunctionType | type | np.memmap) and value is not int
        return (int, ()) if by_reference else NotImplemented


def as_array(where: str, value: Any, coords: dict[str, Any]) -> np.ndarray:
    """Check that `value` is real, and has the axes that `coords` declares."""
    if hasattr(value, "reindex"):
        value = _in_declared_order(where, value, coords)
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


def _in_declared_order(where: str, value: Any, coords: dict[str, Any]) -> Any:
    """Match the labels of a pandas or xarray object to `coords`, as their order may differ from call to call."""
    if hasattr(value, "dims"):
        value = value.transpose(*coords) if set(value.dims) == set(coords) else value
        indexes = {dim: value.get_index(dim) for dim in value.dims}
    else:
        indexes = dict(zip(("index", "columns"), value.axes, strict=False))
    for (name, index), (dim, labels) in zip(indexes.items(), coords.items(), strict=False):
        if isinstance(labels, list) and type(index).__name__ != "RangeIndex":
            if unknown := [label for label in index if label not in labels]:
                raise InputError(
                    f"{where} returned the label {unknown[0]!r}, which `coords` lacks along {dim!r}."
                )
            value = value.reindex(**{name: labels})
    return value

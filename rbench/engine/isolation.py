"""Give each call of a user's function its own copy of its arguments."""

import copy
import dataclasses
import io
import math
import mmap
import pickle
import tempfile
import weakref
from functools import partial
from types import FunctionType, MethodType
from typing import IO, Any

import numpy as np

from rbench.study.global_generators import GLOBAL_INDEX, global_generator
from rbench.study.origin import is_user_module

IMMUTABLE = frozenset(
    [type(None), bool, int, float, complex, str, bytes, range, FunctionType, *np.sctypeDict.values()]
)
_MAX_COPIED_BYTES = 2**20  # of a read-only array
_FILES: dict[int, IO[bytes]] = {}  # the content of the larger ones, by their id


def isolate(value: Any) -> Any:
    """A copy that a function may overwrite. It is `copy.deepcopy`, but quick."""
    kind = type(value)
    if kind is np.ndarray and not value.dtype.hasobject:
        return value.__copy__() if value.flags.writeable else _read_only_copy(value)
    if kind in IMMUTABLE:
        return value
    if kind is tuple or kind is list:
        return kind([isolate(item) for item in value])
    if kind is dict:
        return {key: isolate(item) for key, item in value.items()}
    if kind is partial:
        return partial(value.func, *isolate(value.args), **isolate(value.keywords))
    if isinstance(value, np.memmap) and value.mode == "r":
        return value
    if is_record(value):
        return rebuilt(value, isolate)
    try:
        return copy.deepcopy(value, {key: global_generator(index) for key, index in GLOBAL_INDEX.items()})
    except MemoryError:
        raise
    except Exception:  # a lock or an iterator; data that hold one are drawn afresh instead
        return value


def is_record(value: Any) -> bool:
    """A named tuple, as SciPy's results are, or a dataclass."""
    if isinstance(value, tuple):
        return hasattr(value, "_fields")
    return dataclasses.is_dataclass(type(value)) and hasattr(value, "__dict__")


def rebuilt(record: Any, change: Any) -> Any:
    """A record with `change` applied to each of its fields."""
    is_tuple = isinstance(record, tuple)
    twin = tuple.__new__(type(record), map(change, record)) if is_tuple else copy.copy(record)
    for name, item in getattr(record, "__dict__", {}).items():
        vars(twin)[name] = change(item)
    return twin


def _read_only_copy(array: np.ndarray) -> np.ndarray:
    """LAPACK's `overwrite_a` ignores the flag. A large array is mapped, so that only written pages are copied."""
    owner = array
    while isinstance(owner.base, np.ndarray):
        owner = owner.base
    if isinstance(owner, np.memmap) and owner.mode == "r":
        return array
    is_broadcast = owner.nbytes < array.nbytes
    is_large = array.nbytes > _MAX_COPIED_BYTES and not owner.flags.writeable
    if owner.flags.forc and (is_broadcast or is_large):
        is_copied = owner.nbytes <= _MAX_COPIED_BYTES or owner.flags.writeable
        buffer: Any = owner.ravel("K").copy() if is_copied else _mapped(owner)
        offset = array.ctypes.data - owner.ctypes.data
        twin = np.ndarray(array.shape, array.dtype, buffer, offset, array.strides)
    else:
        twin = array.copy("K")
    twin.flags.writeable = False
    return twin


def _mapped(owner: np.ndarray) -> mmap.mmap:
    if (key := id(owner)) not in _FILES:
        _FILES[key] = tempfile.TemporaryFile()  # noqa: SIM115
        weakref.finalize(owner, lambda: _FILES.pop(key).close())
        _FILES[key].write(owner.ravel("K").view(np.uint8).data)
        _FILES[key].flush()
    return mmap.mmap(_FILES[key].fileno(), owner.nbytes, access=mmap.ACCESS_COPY)


def has_own_state(function: Any) -> bool:
    """Whether a callable is an object, or a method of one, that could remember one call in the next."""
    owner = function.__self__ if isinstance(function, MethodType) else function
    return not isinstance(owner, type) and (owner is not function or is_user_module(type(owner).__module__))


def copied_bytes(value: Any) -> float:
    """The size of a copy. It is infinite if that would share state: through a closure, an iterator or a file."""
    file, buffers = io.BytesIO(), list[pickle.PickleBuffer]()
    try:
        _Inspector(file, 5, buffer_callback=buffers.append).dump(value)
    except Exception:
        return math.inf
    return file.tell() + sum(memoryview(buffer).nbytes for buffer in buffers)


class _Inspector(pickle.Pickler):
    def reducer_override(self, value: Any) -> Any:
        if isinstance(value, FunctionType) and value.__closure__:
            raise TypeError("a closure")
        by_reference = isinstance(value, FunctionType | type | np.memmap) and value is not int
        return (int, ()) if by_reference else NotImplemented

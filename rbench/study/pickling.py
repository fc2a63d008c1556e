"""Pickle a study's functions so that they behave in another process as they do in this one."""

import functools
import io
import marshal
import operator
import os
from annotationlib import Format, get_annotations
from dataclasses import dataclass
from types import CodeType, FunctionType
from typing import Any

import cloudpickle

from rbench.study.bytecode import Library, resolved
from rbench.study.global_generators import GLOBAL_INDEX, global_generator
from rbench.study.numba_internals import let_stencils_pickle

_CACHED: Any = type(functools.cache(len))


def dumps(value: Any) -> bytes:
    let_stencils_pickle()
    buffer = io.BytesIO()
    _Pickler(buffer).dump(value)
    return buffer.getvalue()


class _Pickler(cloudpickle.Pickler):
    def reducer_override(self, value: Any) -> Any:
        # A frozen SciPy distribution, or `from numpy.random import randn`, must keep using the global generator.
        if id(value) in GLOBAL_INDEX:
            return global_generator, (GLOBAL_INDEX[id(value)],)
        if value is os.environ:
            return getattr, (os, "environ")
        if isinstance(value, CodeType):  # cloudpickle may drop the file's name, and tracebacks their lines
            return marshal.loads, (marshal.dumps(value),)
        if (imported := resolved(value)) is not value:
            if isinstance(imported, Library):
                return _NotInstalled, (imported.name,)
            return operator.getitem, ([imported], 0)  # a `lazy import` arrives as what it imports
        if type(value) is _CACHED and (value.__module__ == "__main__" or "<" in value.__qualname__):
            return _cached, (value.__wrapped__, value.cache_parameters())  # no worker could import it
        if isinstance(value, FunctionType):
            try:
                value.__annotations__  # noqa: B018
            except NameError:  # they name what only a type checker imports, and cloudpickle evaluates them
                value.__annotations__ = get_annotations(value, format=Format.STRING)
        return super().reducer_override(value)


@dataclass(frozen=True)
class _NotInstalled:
    """Stands for a `lazy import` that fails, in a function that travels by value."""

    _name: str

    def __call__(self, *_: Any, **__: Any) -> Any:
        raise ModuleNotFoundError(f"No module named {self._name!r}")

    def __getattr__(self, name: str) -> Any:
        return object.__getattribute__(self, name) if name.startswith("_") else self()


def _cached(function: Any, parameters: dict[str, Any]) -> Any:
    return functools.lru_cache(**parameters)(function)

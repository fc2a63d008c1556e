"""numba compilation with a disk cache that notices every edit.

numba's own cache looks only at the file that holds a function, so it runs old code after a helper in another
file has changed. Here the key is the fingerprint of all the code and constants that the function reaches.
"""

import os
import pickle
import sys
from collections.abc import Callable
from contextlib import suppress
from functools import partial
from pathlib import Path
from typing import Any

import numba
from numba.core import caching, serialize

from rbench.files import write_atomically
from rbench.study.fingerprint import Fingerprint, digest
from rbench.study.origin import is_user_module

_NUMBA_LOAD, _NUMBA_SAVE = caching.Cache._load_overload, caching.Cache._save_overload


def kernel(function: Callable[..., Any] | None = None, /, **options: Any) -> Any:
    """`numba.njit` with a safe disk cache. Use it as `@kernel` or `@kernel(inline="always")`."""
    if function is None:
        return partial(kernel, **options)
    dispatcher = numba.njit(**options)(function)
    with suppress(RuntimeError):  # no folder to cache in: compile in every process
        dispatcher._cache = _KeyedCache(function)
    dispatcher._cache.options = options
    return dispatcher


def key_all_caches() -> None:
    """Give users' own `cache=True` functions the same protection, in this process."""
    for name in ("_load_overload", "_save_overload"):
        setattr(caching.Cache, name, getattr(_KeyedCache, name))


class _KeyedCache(caching.FunctionCache):
    """One file for each function, fingerprint and signature. With no index, processes cannot race on one."""

    def _load_overload(self, sig: Any, target_context: Any) -> Any:
        if not is_user_module(self._py_func.__module__):
            return _NUMBA_LOAD(self, sig, target_context)
        try:
            data = pickle.loads(_cache_file(self, sig, target_context.codegen()).read_bytes())
        except (
            OSError,
            EOFError,
            pickle.UnpicklingError,
            ImportError,
            AttributeError,
        ):  # the last two: code moved
            return None
        return self._impl.rebuild(target_context, data)

    def _save_overload(self, sig: Any, data: Any) -> None:
        if not is_user_module(self._py_func.__module__):
            _NUMBA_SAVE(self, sig, data)
        elif self._impl.check_cachable(data):
            path = _cache_file(self, sig, data.codegen)
            function, code = path.name.split("-")[:2]
            with suppress(OSError):  # a full disk only costs the next process some time
                path.parent.mkdir(parents=True, exist_ok=True)
                for stale in path.parent.glob(f"{function}-*.nbk"):
                    if stale.name.split("-")[1] != code:
                        stale.unlink(missing_ok=True)
                write_atomically(path, serialize.dumps(self._impl.reduce(data)))


def _cache_file(cache: Any, signature: Any, codegen: Any) -> Path:
    function = cache._py_func
    # Closures made by one factory share a name, and must not evict each other.
    closure = Fingerprint([cell.cell_contents for cell in function.__closure__ or ()]).digest
    name = digest(function.__module__, function.__qualname__, type(cache).__name__, closure, sys.version)
    # Plain `numba.njit` options are not visible from here, so for those the file's own stamp stands in.
    options = Fingerprint(getattr(cache, "options", cache._cache_file._source_stamp)).digest
    code = digest(Fingerprint(function).digest, options, numba.__version__, os.getenv("NUMBA_BOUNDSCHECK"))
    return Path(cache._cache_path, f"{name}-{code}-{digest(str(signature), codegen.magic_tuple())}.nbk")

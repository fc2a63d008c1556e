"""numba compilation with a disk cache that notices every edit.

This is the one module that uses numba's private names. tests/test_compiled.py fails clearly if one moves.

numba's own cache looks only at the file that holds a function, so it runs old code after a helper in another
file has changed. It also numbers its files through an index, so two types of CPU that write at once can be
handed each other's machine code. Here a file's name holds the fingerprint of all the code and constants that
the function reaches, and the CPU's type and features.
"""

import gc
import os
import pickle
import sys
from collections.abc import Callable
from contextlib import ExitStack, suppress
from functools import cache, partial
from pathlib import Path
from typing import Any

import numba
from llvmlite import binding as llvm
from numba.core import caching, codegen, compiler, event, serialize, targetconfig
from numba.core.registry import CPUDispatcher, cpu_target

from rbench.files import write_atomically
from rbench.overhead import OVERHEAD
from rbench.study.fingerprint import Fingerprint, digest
from rbench.study.origin import is_user_module

_CONFIG: Any = numba.config


def kernel(function: Callable[..., Any] | None = None, /, **options: Any) -> Any:
    """Compile a function with `numba.njit`, and keep the machine code on disk.

    Unlike `cache=True`, the cache notices edits to the functions and constants that this one uses.
    Compiling counts neither in a method's `seconds` nor towards its `timeout`.

    Parameters
    ----------
    function : callable, optional
        The function. Leave it out to give options, as in `@kernel(fastmath=True)`.
    **options
        The options of `numba.njit`.

    Examples
    --------
    >>> @kernel
    ... def triangle(n):
    ...     return n * (n + 1) // 2
    >>> triangle(4)
    10
    """
    if function is None:
        return partial(kernel, **options)
    _count_compiling_as_setup()
    # rbench's own kernels are not recursive and are never passed as values, which `_Kernel` relies on.
    own = (function.__module__ or "").startswith("rbench.") and not _CONFIG.DISABLE_JIT
    dispatcher: Any = _Kernel(function, options) if own else numba.njit(**options)(function)
    with suppress(RuntimeError):  # no folder to cache in: compile in every process
        dispatcher._cache = _KeyedCache(function)
        dispatcher._cache.options = options
    return dispatcher


def key_all_caches() -> None:
    """Treat every other numba function in this process like a `kernel`, as far as it has `cache=True`."""
    _count_compiling_as_setup()
    for name in ("_load_overload", "_save_overload"):
        setattr(caching.Cache, name, getattr(_KeyedCache, name))


def leaf(function: Callable[..., Any] | None = None, /, **options: Any) -> Any:
    """A `kernel` that neither makes nor returns an array. Counting references can take longer than its work."""
    return kernel(function, _nrt=False, error_model="numpy", **options)


def has_avx512() -> bool:
    """Whether kernels are compiled for a processor with 64-byte registers, which also stores part of one quickly."""
    return "+avx512f" in cpu_target.target_context.codegen().magic_tuple()[2]


@cache
def _count_compiling_as_setup() -> None:
    event.register("numba:compiler_lock", _SetupListener())


class _SetupListener(event.Listener):
    """numba holds its lock while it compiles a function or loads one from disk."""

    def __init__(self) -> None:
        self._open: list[ExitStack] = []

    def on_start(self, event: Any) -> None:
        self._open.append(ExitStack())
        self._open[-1].enter_context(OVERHEAD.setup())

    def on_end(self, event: Any) -> None:
        if self._open:  # it may have been registered by an import during a compilation
            self._open.pop().close()


class _Kernel(CPUDispatcher):
    """A kernel that gets machine code only if Python calls it.

    numba optimises each function, with all that it calls, and makes machine code of it. A helper five calls
    deep is thus compiled five times. Here other kernels call a twin that stops at LLVM's intermediate form.
    """

    def __init__(self, function: Callable[..., Any], options: dict[str, Any]) -> None:
        options = {"nopython": True, "no_cfunc_wrapper": True, **options}
        self._twin = CPUDispatcher(function, None, options | {"no_cpython_wrapper": True}, _Pipeline)
        super().__init__(function, None, options, _Pipeline)

    @property
    def _numba_type_(self) -> Any:
        return self._twin._numba_type_

    def __reduce__(self) -> Any:
        return self.py_func.__qualname__


class _Pipeline(compiler.Compiler):
    """numba's compiler with `_Library`, also for the NumPy functions that it compiles on the way."""

    def compile_extra(self, function: Callable[..., Any]) -> Any:
        generator = self.state.targetctx.codegen()
        with ExitStack() as restore:
            restore.callback(setattr, generator, "_library_class", generator._library_class)
            generator._library_class = _Library
            if gc.isenabled():  # the compiler makes millions of small objects, and frees few
                restore.callback(gc.enable)
                gc.disable()
            return super().compile_extra(function)


class _Library(codegen.JITCodeLibrary):
    """The code of one function. If Python cannot call it, it is left for its callers to optimise."""

    _shared_module: Any
    _final_module: Any

    def __init__(self, *arguments: Any) -> None:
        super().__init__(*arguments)
        self._for_linking = targetconfig.ConfigStack().top().no_cpython_wrapper

    def _optimize_functions(self, module: Any) -> None:
        module.data_layout = self._codegen._data_layout
        passes, builder = llvm.create_new_function_pass_manager(), self._codegen._pass_builder()
        passes.add_sroa_pass()
        passes.add_instruction_combine_pass()
        passes.add_simplify_cfg_pass()
        for function in module.functions:
            if not function.is_declaration:
                passes.run(function, builder)

    def _optimize_final_module(self) -> None:
        if self._for_linking:
            self._set_aside()
        elif any(function.name.startswith("llvm.masked.") for function in self._final_module.functions):
            # It has explicit lanes (rbench.linalg.lanes), so unrolling its loops would only take time.
            options = llvm.create_pipeline_tuning_options(speed_level=min(_CONFIG.OPT, 2))
            options.loop_unrolling = False
            builder = llvm.create_pass_builder(self._codegen._tm, options)
            passes = builder.getModulePassManager()
            passes.add_refprune_pass()
            passes.run(self._final_module, builder)
        else:
            super()._optimize_final_module()

    def _set_aside(self) -> None:
        """Keep the functions for callers to link, and leave none to be made into machine code."""
        for function in self._final_module.functions:
            if not function.is_declaration and function.linkage == llvm.Linkage.external:
                function.linkage = "linkonce_odr"
        self._shared_module = self._final_module.clone()
        # Nothing here uses those functions, so this leaves just the variables, which numba looks up.
        passes = llvm.create_new_module_pass_manager()
        passes.add_global_dead_code_eliminate_pass()
        passes.run(self._final_module, self._codegen._pass_builder())


class _KeyedCache(caching.FunctionCache):
    """One file for each function, fingerprint, signature and CPU type. There is no index to race on."""

    options: dict[str, Any]

    def _load_overload(self, sig: Any, target_context: Any) -> Any:
        if not self._enabled:
            return None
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
        if self._enabled and self._impl.check_cachable(data):
            path = _cache_file(self, sig, data.codegen)
            function, code = path.name.split("-")[:2]
            with suppress(OSError):  # a full disk only costs the next process some time
                path.parent.mkdir(parents=True, exist_ok=True)
                for stale in path.parent.glob(f"{function}-*.nbk"):
                    if stale.name.split("-")[1] != code:
                        stale.unlink(missing_ok=True)
                write_atomically(path, serialize.dumps(self._impl.reduce(data)))


def _cache_file(cache: Any, signature: Any, generator: Any) -> Path:
    function, stamp = cache._py_func, cache._cache_file._source_stamp
    # Closures made by one factory share a name, and must not evict each other.
    closure = Fingerprint([cell.cell_contents for cell in function.__closure__ or ()]).digest
    name = digest(function.__module__, function.__qualname__, type(cache).__name__, closure, sys.version)
    if is_user_module(function.__module__):
        # Plain `numba.njit` options are not visible from here, so for those the file's own stamp stands in.
        source: Any = Fingerprint(function).digest, Fingerprint(getattr(cache, "options", stamp)).digest
    else:
        source = stamp, function.__code__.co_firstlineno
    code = digest(source, numba.__version__, os.getenv("NUMBA_BOUNDSCHECK"))
    return Path(cache._cache_path, f"{name}-{code}-{digest(str(signature), generator.magic_tuple())}.nbk")

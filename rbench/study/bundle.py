"""A study frozen with its code, so that other processes run exactly what was fingerprinted.

The user's modules travel as source text. Workers therefore need not see the study's folder, and an edit made
during a run does not reach them.
"""

import ast
import functools
import importlib
import importlib.util
import io
import linecache
import marshal
import operator
import os
import pickle
import sys
import tempfile
import tokenize
from annotationlib import Format, get_annotations
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from dataclasses import dataclass
from importlib.machinery import ModuleSpec
from pathlib import Path
from types import CodeType, FunctionType, ModuleType
from typing import Any, NamedTuple

import cloudpickle

import rbench
from rbench import system
from rbench.errors import InputError, RunError
from rbench.study.binding import BoundStudy
from rbench.study.bytecode import Library, resolved
from rbench.study.fingerprint import Fingerprint, LastingFingerprint
from rbench.study.model import Study
from rbench.study.objects import let_stencils_pickle
from rbench.study.origin import is_built_in, is_library_path, is_user_module
from rbench.study.seeds import GLOBAL_INDEX, global_generator
from rbench.study.source import source_text

_MAX_CONSTANT_BYTES = 2**25
_CACHED: Any = type(functools.cache(len))


class Source(NamedTuple):
    text: str
    file: str | None  # None for a namespace package
    package_path: list[str] | None


@dataclass(frozen=True)
class Bundle:
    version: str
    study: bytes
    sources: dict[str, Source]
    code: dict[str, str]  # digests of the functions and classes that must import as they were
    constants: dict[tuple[str, str], tuple[str, bytes | None]]  # digest and, unless vast, pickle
    lines: dict[str, str]  # the text of scripts and notebook cells, for tracebacks
    import_path: list[str]
    working_folder: str

    @contextmanager
    def opened(self) -> Iterator[Study]:
        """Yield the study, with its modules imported from the bundle and not from disk."""
        if self.version != rbench.__version__:
            raise RunError(
                f"the study comes from rbench {self.version}, but this process has {rbench.__version__}."
            )
        if any("numba" in source.text for source in self.sources.values()):
            from rbench.compiled import key_all_caches

            key_all_caches()
        finder, path = _SourceFinder(self.sources), sys.path[:]
        shadowed = {name: sys.modules.pop(name) for name in self.sources if name in sys.modules}
        for file, text in self.lines.items():
            _remember_lines(file, text)
        sys.meta_path.insert(0, finder)
        sys.path[:0] = self.import_path
        try:
            study = pickle.loads(self.study)
            self._restore_constants()
            self._verify(study)
            yield study
        finally:
            sys.meta_path.remove(finder)
            sys.path[:] = path
            for name in self.sources:
                sys.modules.pop(name, None)
            sys.modules.update(shadowed)
            for file in (*self.lines, *(source.file or "" for source in self.sources.values())):
                linecache.cache.pop(file, None)

    def _restore_constants(self) -> None:
        """A constant may have been set after import, computed with other threads, or read from a changed file."""
        for (name, attribute), (expected, pickled) in self.constants.items():
            module = importlib.import_module(name)
            if _constant_digest(getattr(module, attribute, None), pickled) != expected:
                if pickled is None:
                    raise _changed(f"{name}.{attribute}")
                setattr(module, attribute, pickle.loads(pickled))

    def _verify(self, study: Study) -> None:
        code = LastingFingerprint(_functions(study)).code if self.code else {}
        for name, expected in self.code.items():
            if code.get(name) != expected:
                raise _changed(name)


def freeze(bound: BoundStudy) -> Bundle:
    reached = LastingFingerprint(_functions(bound.study))
    try:
        study = _dumps(bound.study)
    except Exception as error:
        raise InputError(
            f"the study cannot be sent to a worker: {error}. Make that object inside the function that uses it."
        ) from error
    sources = _sources(reached.modules)
    constants = {
        key: (_constant_digest(value, pickled := _small_pickle(value)), pickled)
        for key, value in reached.constants.items()
        if key[0] in sources
    }
    by_value = [each.__code__ for each in reached.definitions if isinstance(each, FunctionType)]
    files = {source.file for source in sources.values()}
    lines = {code.co_filename: source_text(code) for code in by_value if code.co_filename not in files}
    path = [str(Path(entry).resolve()) for entry in sys.path if not is_library_path(entry or ".")]
    return Bundle(rbench.__version__, study, sources, reached.code, constants, lines, path, str(Path.cwd()))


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
            return (
                (_NotInstalled, (imported.name,))
                if isinstance(imported, Library)
                else (operator.getitem, ([imported], 0))
            )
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


def _constant_digest(value: Any, pickled: bytes | None) -> str:
    """A constant that cannot be sent is allowed its round-off."""
    return (LastingFingerprint if pickled is None else Fingerprint)(value).digest


def _remember_lines(file: str, text: str) -> None:
    linecache.cache[file] = (len(text), None, text.splitlines(keepends=True), file)


def _dumps(value: Any) -> bytes:
    let_stencils_pickle()
    buffer = io.BytesIO()
    _Pickler(buffer).dump(value)
    return buffer.getvalue()


def _functions(study: Study) -> list[Any]:
    return [study.problem, study.methods, study.metrics, study.examples, study.references, study.grid]


def _changed(name: str) -> InputError:
    return InputError(
        f"{name} is not what its file now says. If you edited the file, reload the module (or restart the "
        "notebook). If the program sets it while running, pass that value as a setting instead."
    )


def _small_pickle(value: Any) -> bytes | None:
    with suppress(Exception):
        if getattr(value, "nbytes", 0) < _MAX_CONSTANT_BYTES > len(pickled := _dumps(value)):
            return pickled
    return None


def _sources(names: set[str]) -> dict[str, Source]:
    """The named modules, their packages, and the user's modules that they import."""
    sources, queue = {}, sorted(names)
    for name in queue:
        module = sys.modules.get(name)
        if (
            name in sources
            or name == "__main__"
            or module is None
            or is_built_in(name)
            or not is_user_module(name)
        ):
            continue
        file = vars(module).get("__file__")
        package_path = list(module.__path__) if "__path__" in vars(module) else None
        if isinstance(loader := vars(module).get("__loader__"), _SourceFinder):
            sources[name] = loader.sources[name]
        elif file is None and package_path is not None:
            sources[name] = Source("", None, package_path)
        elif file and file.endswith(".py") and Path(file).is_file():
            with tokenize.open(file) as source:
                sources[name] = Source(source.read(), file, package_path)
        else:
            continue
        queue += [name.rpartition(".")[0], *_imports(sources[name], module)]
    return sources


def _imports(source: Source, module: ModuleType) -> Iterator[str]:
    try:
        tree = ast.parse(source.text)
    except SyntaxError:
        raise _changed(module.__name__) from None
    for node in ast.walk(tree):
        if isinstance(node, ast.Import):
            yield from (alias.name for alias in node.names)
        elif isinstance(node, ast.ImportFrom) and (module.__package__ or not node.level):
            base = importlib.util.resolve_name("." * node.level + (node.module or ""), module.__package__)
            yield from (base, *(f"{base}.{alias.name}" for alias in node.names))


class _SourceFinder:
    """Imports modules from source text."""

    def __init__(self, sources: dict[str, Source]) -> None:
        self.sources = sources
        self._folder: tempfile.TemporaryDirectory[str] | None = None

    def find_spec(self, name: str, path: Any = None, target: Any = None) -> ModuleSpec | None:
        if name not in self.sources:
            return None
        text, file, package_path = self.sources[name]
        if file and not Path(file).is_file():  # numba's cache wants a file on this machine
            self._folder = self._folder or tempfile.TemporaryDirectory(
                prefix="rbench-code-", dir=system.scratch_folder()
            )
            file = str(Path(self._folder.name, f"{name}.py"))
            Path(file).write_text(text, encoding="utf-8")
        spec = ModuleSpec(name, self, origin=file)  # type: ignore[arg-type]
        spec.has_location = file is not None
        spec.submodule_search_locations = package_path
        return spec

    def create_module(self, spec: ModuleSpec) -> None:
        return None

    def exec_module(self, module: ModuleType) -> None:
        text, file = self.sources[module.__name__].text, getattr(module, "__file__", "<package>")
        _remember_lines(file, text)  # for tracebacks and pdb
        exec(compile(text, file, "exec", dont_inherit=True), vars(module))

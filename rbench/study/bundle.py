"""A study frozen with its code, so that other processes run exactly what was fingerprinted.

The user's modules travel as source text. Workers therefore need not see the study's folder, and an edit made
during a run does not reach them.
"""

import importlib
import importlib.util
import pickle
import sys
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from dataclasses import dataclass
from pathlib import Path
from types import FunctionType
from typing import Any

import rbench
from rbench.errors import InputError, RunError
from rbench.study.binding import BoundStudy
from rbench.study.fingerprint import Fingerprint, LastingFingerprint
from rbench.study.model import Study
from rbench.study.module_sources import (
    Source,
    SourceFinder,
    edited_error,
    forget_lines,
    module_sources,
    remember_lines,
)
from rbench.study.origin import is_library_path
from rbench.study.pickling import dumps
from rbench.study.syntax_trees import source_text

_MAX_CONSTANT_BYTES = 2**25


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
        finder, path = SourceFinder(self.sources), sys.path[:]
        shadowed = {name: sys.modules.pop(name) for name in self.sources if name in sys.modules}
        for file, text in self.lines.items():
            remember_lines(file, text)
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
            forget_lines([*self.lines, *(source.file for source in self.sources.values() if source.file)])

    def _restore_constants(self) -> None:
        """A constant may have been set after import, computed with other threads, or read from a changed file."""
        for (name, attribute), (expected, pickled) in self.constants.items():
            module = importlib.import_module(name)
            if _constant_digest(getattr(module, attribute, None), pickled) != expected:
                if pickled is None:
                    raise edited_error(f"{name}.{attribute}")
                setattr(module, attribute, pickle.loads(pickled))

    def _verify(self, study: Study) -> None:
        code = LastingFingerprint(_functions(study)).code if self.code else {}
        for name, expected in self.code.items():
            if code.get(name) != expected:
                raise edited_error(name)


def freeze(bound: BoundStudy) -> Bundle:
    reached = LastingFingerprint(_functions(bound.study))
    try:
        study = dumps(bound.study)
    except Exception as error:
        raise InputError(
            f"the study cannot be sent to a worker: {error}. Make that object inside the function that uses it."
        ) from error
    sources = module_sources(reached.modules)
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


def _constant_digest(value: Any, pickled: bytes | None) -> str:
    """A constant that cannot be sent is allowed its round-off."""
    return (LastingFingerprint if pickled is None else Fingerprint)(value).digest


def _functions(study: Study) -> list[Any]:
    return [study.problem, study.methods, study.metrics, study.examples, study.references, study.grid]


def _small_pickle(value: Any) -> bytes | None:
    with suppress(Exception):
        if getattr(value, "nbytes", 0) < _MAX_CONSTANT_BYTES:
            pickled = dumps(value)
            return pickled if len(pickled) < _MAX_CONSTANT_BYTES else None
    return None

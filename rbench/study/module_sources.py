"""The user's modules as source text, and an importer that takes them from there."""

import ast
import importlib
import importlib.util
import linecache
import sys
import tempfile
import tokenize
from collections.abc import Iterator
from importlib.machinery import ModuleSpec
from pathlib import Path
from types import ModuleType
from typing import Any, NamedTuple

from rbench import system
from rbench.errors import InputError
from rbench.study.origin import is_built_in, is_user_module


class Source(NamedTuple):
    text: str
    file: str | None  # None for a namespace package
    package_path: list[str] | None


def module_sources(names: set[str]) -> dict[str, Source]:
    """The named modules, their packages, and the user's modules that they import."""
    sources, queue = {}, sorted(names)
    for name in queue:
        module = sys.modules.get(name)
        if module is None or name in sources or name == "__main__":
            continue
        if is_built_in(name) or not is_user_module(name):
            continue
        file = vars(module).get("__file__")
        package_path = list(module.__path__) if "__path__" in vars(module) else None
        if isinstance(loader := vars(module).get("__loader__"), SourceFinder):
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
        raise edited_error(module.__name__) from None
    for node in ast.walk(tree):
        if isinstance(node, ast.Import):
            yield from (alias.name for alias in node.names)
        elif isinstance(node, ast.ImportFrom) and (module.__package__ or not node.level):
            base = importlib.util.resolve_name("." * node.level + (node.module or ""), module.__package__)
            yield from (base, *(f"{base}.{alias.name}" for alias in node.names))


class SourceFinder:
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
        remember_lines(file, text)  # for tracebacks and pdb
        exec(compile(text, file, "exec", dont_inherit=True), vars(module))


def remember_lines(file: str, text: str) -> None:
    linecache.cache[file] = (len(text), None, text.splitlines(keepends=True), file)


def forget_lines(files: list[str]) -> None:
    for file in files:
        linecache.cache.pop(file, None)


def edited_error(name: str) -> InputError:
    return InputError(
        f"{name} is not what its file now says. If you edited the file, reload the module (or restart the "
        "notebook). If the program sets it while running, pass that value as a setting instead."
    )

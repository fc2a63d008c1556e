"""The files that a study's results depend on.

One that a setting names is part of a cell's identity, by its content. Any other that a function names or opens
is recorded beside the results, and compared by the next run.
"""

import hashlib
import re
import sys
from collections.abc import Collection, Iterable, Mapping
from pathlib import Path
from typing import Any

from rbench.errors import RunError
from rbench.study.fingerprint import digest
from rbench.study.nested import leaves, map_leaves
from rbench.study.origin import is_library_path

_PATH_PARAMETER = re.compile("path|file|folder|dir(ectory)?$|root|data|cache|log$", re.IGNORECASE)
type Reads = dict[str, str]  # the digest of each file or folder, by the name that `Inputs.name` gives it


def literal_files(texts: Collection[tuple[str, str]]) -> set[Path]:
    """The files that code names. `texts` are its strings, each with its module."""
    homes = {Path(getattr(sys.modules.get(module), "__file__", None) or ".").parent for _, module in texts}
    folders, found = {Path.cwd(), *homes}, set()
    for _ in range(3):  # a path may be joined from several literals
        paths = {path for folder in folders for text, _ in texts if (path := _existing(folder, text))}
        found |= {path for path in paths if path.is_file()}
        folders = {path for path in paths if path.is_dir()} - folders
    return found


def setting_paths(settings: Mapping[str, Any]) -> set[Path]:
    found = (_setting_path(name, leaf) for name, value in settings.items() for leaf in leaves(value))
    return {path for path in found if path}


class Inputs:
    """Hashes input files, and notices if one changes during the run.

    What the study writes, such as a log, a cache or the results themselves, is no input, nor is its folder.
    """

    def __init__(self, home: Path, results: Path) -> None:
        self._roots = {"study": home.resolve(), "work": Path.cwd().resolve()}
        self._results = results.resolve()
        self.written: set[str] = set()  # by name
        self._digests: dict[Path, str] = {}
        self._stamps: dict[Path, tuple[int, int] | None] = {}
        self._paths: dict[str, Path] = {}
        self._named: set[Path] = set()

    def name(self, path: Path) -> str:
        """A name that holds when the project moves, and does not tell where it is."""
        for label, root in self._roots.items():
            if path.is_relative_to(root):
                name = f"{label}/{path.relative_to(root).as_posix()}"
                break
        else:
            name = f"{digest(str(path))}/{path.name}"
        self._paths[name] = path
        return name

    def content(self, path: Path) -> str | None:
        """Return the digest of a file or folder that a setting names, or None if it is no input."""
        if self.name(path) in self.written or self._results.is_relative_to(path):
            return None
        if path not in self._digests or path not in self._named:
            entries = sorted(path.rglob("[!.]*")) if path.is_dir() else [path]
            files = [entry for entry in entries if entry.is_file()]
            self._named.update([path, *files, *(file.parent for file in files if file != path)])
            hashes = [(file.relative_to(path).as_posix(), self._hash(file)) for file in files]
            self._digests[path] = digest(hashes)
        return self._digests[path]

    def with_contents(self, name: str, value: Any) -> Any:
        """A setting with each path replaced by its name and content, so that the study's folder can move."""

        def with_content(leaf: Any) -> Any:
            if (path := _setting_path(name, leaf)) and (content := self.content(path)):
                return path.name, content
            # A file that the study writes has one identity before and after it exists.
            return Path(leaf).name if path or (_is_path_like(name, leaf) and self._is_written(leaf)) else leaf

        return map_leaves(with_content, value)

    def reads(self, paths: Iterable[Path]) -> Reads:
        """The record of those `paths` that are inputs, and that no setting names."""
        changing = (self._results, self._roots["work"])
        return {
            self.name(path): self.digest_of(path)
            for path in paths
            if self.name(path) not in self.written
            and path not in self._named
            and path.exists()
            and not any(other.is_relative_to(path) for other in changing)
            and not path.is_relative_to(self._results)
        }

    def changed(self, recorded: Reads) -> str | None:
        """Return the name of a recorded file that is here, and different now."""
        for name, expected in recorded.items():
            label, _, relative = name.partition("/")
            path = self._paths.get(name)
            if root := self._roots.get(label):
                resolved = (root / relative).resolve()
                path = resolved if resolved.is_relative_to(root) else path
            if path and name not in self.written and path.exists() and self.digest_of(path) != expected:
                return relative
        return None

    def note_writes(self, files: Iterable[Path]) -> None:
        for file in files:
            if file.is_relative_to(self._results) or is_library_path(str(file)):
                continue
            # Of the files outside the project, only those matter that count as inputs so far.
            folders = [folder for folder in file.parents if folder in self._named or folder == file.parent]
            for path in (file, *folders):
                if path in self._digests or any(path.is_relative_to(root) for root in self._roots.values()):
                    self.written.add(self.name(path))
                    self._stamps.pop(path, None)

    def check_unchanged(self) -> None:
        for path in [path for path, stamp in self._stamps.items() if _stamp(path) != stamp]:
            named_folders = (folder for folder in path.parents if folder in self._named)
            if not any(self.name(folder) in self.written for folder in named_folders):
                raise RunError(
                    f"the input file {path} changed during the run. Results since then are not stored."
                )

    def _is_written(self, leaf: Any) -> bool:
        return any(self.name((root / leaf).resolve()) in self.written for root in self._roots.values())

    def digest_of(self, path: Path) -> str:
        """The digest of a file's content, or of the names in a folder."""
        if path not in self._digests:
            names = sorted(entry.name for entry in path.glob("[!._]*")) if path.is_dir() else None
            self._digests[path] = digest([(".", self._hash(path))] if names is None else names)
        return self._digests[path]

    def _hash(self, file: Path) -> str:
        self._stamps[file] = _stamp(file)
        with file.open("rb") as opened:
            return hashlib.file_digest(opened, "sha256").hexdigest()


def _stamp(path: Path) -> tuple[int, int] | None:
    return (path.stat().st_size, path.stat().st_mtime_ns) if path.is_file() else None


def _existing(folder: Path, text: str) -> Path | None:
    try:
        path = (folder / Path(text).expanduser()).resolve()
        return path if path.exists() and path.parent != path and not path.is_relative_to("/proc") else None
    except OSError, ValueError, RuntimeError:  # most strings are not paths
        return None


def _is_path_like(name: str, value: Any) -> bool:
    """`channel: awgn` is no path, even beside a folder called awgn. `path: awgn` and `channel: ./awgn` are."""
    if isinstance(value, str):
        looks_like_path = any(mark in value for mark in "./\\") or bool(_PATH_PARAMETER.search(name))
        return looks_like_path and len(value) < 1000 and "\0" not in value
    return isinstance(value, Path)


def _setting_path(name: str, value: Any) -> Path | None:
    path = _existing(Path(), str(value)) if _is_path_like(name, value) else None
    if path is None or Path.cwd().is_relative_to(path):  # such a folder holds the results themselves
        return None
    return path if path.is_file() or path.is_dir() else None

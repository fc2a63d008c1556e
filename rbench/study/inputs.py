"""The files that a study's results depend on."""

import hashlib
import os
import re
import sys
from collections.abc import Collection, Mapping
from pathlib import Path
from typing import Any

from rbench.errors import InputError, RunError
from rbench.study.binding import BoundStudy
from rbench.study.calls import map_leaves
from rbench.study.fingerprint import Fingerprint, digest

_PATH_PARAMETER = re.compile("path|file|folder|dir(ectory)?$|root|data", re.IGNORECASE)
Reads = dict[
    str, dict[str, list[str]]
]  # identity: {path: [digest, the path as seen from the results folder]}


def named_paths(bound: BoundStudy) -> dict[str, set[Path]]:
    """The files that each function's settings or code name, and the folders that its settings name."""
    found = {"grid": set().union(*(setting_paths(axis.columns) for axis in bound.grid.axes.values()))}
    for call in (bound.problem, *bound.methods.values(), *(output.call for output in bound.outputs.values())):
        texts = Fingerprint(call.function).texts
        homes = {
            Path(getattr(sys.modules.get(module), "__file__", None) or ".").parent for _, module in texts
        }
        folders = {Path.cwd(), *homes}
        found[call.where] = setting_paths(call.settings)
        for _ in range(3):  # a path may be joined from several literals
            paths = {path for folder in folders for text, _ in texts if (path := _existing(folder, text))}
            found[call.where] |= {path for path in paths if path.is_file()}
            folders = {path for path in paths if path.is_dir()} - folders
    return found


def setting_paths(settings: Mapping[str, Any]) -> set[Path]:
    found: list[Path | None] = []
    for name, value in settings.items():
        map_leaves(lambda leaf, name=name: found.append(_setting_path(name, leaf)), value)  # type: ignore[misc]
    return {path for path in found if path}


class Inputs:
    """Hashes input files, and notices if one changes during the run.

    A path that holds something in `written`, such as a log or the results themselves, is no input.
    """

    def __init__(self, written: Collection[Path]) -> None:
        self._written = written
        self._contents: dict[Path, str] = {}
        self._stamps: dict[Path, tuple[int, int]] = {}
        self._named: set[Path] = set()

    def content(self, path: Path) -> str | None:
        """Return the digest of a file or folder, or None if it is no input."""
        if any(target.is_relative_to(path) for target in self._written):
            return None
        if path not in self._contents:
            files = [
                file for file in (sorted(path.rglob("[!.]*")) if path.is_dir() else [path]) if file.is_file()
            ]
            self._named.update([path, *files, *(file.parent for file in files if file != path)])
            self._contents[path] = digest(
                [(str(file.relative_to(path)), self._look_at(file)) for file in files]
            )
        return self._contents[path]

    def located(self, name: str, value: Any) -> Any:
        """A setting with each input replaced by its name and content, so that the study's folder can move."""

        def locate(leaf: Any) -> Any:
            path = _setting_path(name, leaf)
            return (path.name, content) if path and (content := self.content(path)) else leaf

        return map_leaves(locate, value)

    def check_unchanged(self) -> None:
        for path, stamp in self._stamps.items():
            if not path.is_file() or _stamp(path) != stamp:
                raise RunError(
                    f"the input file {path} changed during the run. Results since then are not stored."
                )

    def note_reads(self, identity: str, opened: set[str], known: Reads, out: Path) -> None:
        """Add to `known` what a function opened or listed although neither its settings nor its code name it."""
        for path in map(Path, opened - known.get(identity, {}).keys()):
            busy = any(other.is_relative_to(path) for other in (*self._written, Path.cwd()))
            if path.exists() and path not in self._named and not busy:
                known.setdefault(identity, {})[str(path)] = [self._look_at(path), os.path.relpath(path, out)]

    def note_writes(self, written: set[str], known: Reads) -> None:
        for path in (path for file in written for path in (file, str(Path(file).parent))):
            self._stamps.pop(Path(path), None)
            for seen in known.values():
                seen.pop(path, None)

    def check_reads(self, where: str, seen: dict[str, list[str]], out: Path) -> None:
        for absolute, (expected, relative) in seen.items():
            # The results may have moved with their inputs, or without them.
            path = next(
                (path for path in ((out / relative).resolve(), Path(absolute)) if path.exists()), None
            )
            if path and self._look_at(path) != expected:
                raise InputError(
                    f"{where} reads {path}, which has changed since the stored results were computed. Choose "
                    "another `out`, or pass that path as a setting: then each version is kept apart."
                )

    def _look_at(self, path: Path) -> str:
        """The digest of a file's content, or of the names in a folder."""
        if path.is_dir():
            return digest(sorted(entry.name for entry in path.glob("[!._]*")))
        self._stamps[path] = _stamp(path)
        with path.open("rb") as file:
            return hashlib.file_digest(file, "sha256").hexdigest()


def _stamp(path: Path) -> tuple[int, int]:
    stat = path.stat()
    return stat.st_size, stat.st_mtime_ns


def _existing(folder: Path, text: str) -> Path | None:
    try:
        path = (folder / Path(text).expanduser()).resolve()
        return path if path.exists() and path.parent != path and not path.is_relative_to("/proc") else None
    except OSError, ValueError, RuntimeError:  # most strings are not paths
        return None


def _setting_path(name: str, value: Any) -> Path | None:
    """`channel: awgn` is no path, even beside a folder called awgn. `path: awgn` and `channel: ./awgn` are."""
    if isinstance(value, Path) or (
        isinstance(value, str) and (set(value) & set("./") or _PATH_PARAMETER.search(name))
    ):
        path = _existing(Path(), str(value))
        # A folder above the working folder holds the results themselves.
        return (
            path
            if path and (path.is_file() or (path.is_dir() and not Path.cwd().is_relative_to(path)))
            else None
        )
    return None

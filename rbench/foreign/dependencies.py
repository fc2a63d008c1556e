"""What both languages share in finding the files that a function reaches."""

import hashlib
import os
import re
from collections.abc import Iterable, Iterator
from pathlib import Path, PurePosixPath
from typing import NamedTuple

from rbench.errors import InputError
from rbench.foreign.programs import Program, digest

MAX_DATA_BYTES = 2**26
_READS = re.compile(r"(?i)load|read|scan|import|source|dget")
_WRITES = re.compile(r"(?i)save|writ|^(cat|sink|dput|diary|pdf|png|f?print|delete|unlink)$")


class Line(NamedTuple):
    """A line of code without its comment."""

    code: str
    words: frozenset[str]  # the names in it, also those inside strings
    strings: tuple[str, ...]


class Dependency(NamedTuple):
    path: Path
    is_copied: bool  # False where the code names it by an absolute path, and so will read the original


class Dependencies:
    """Collects the files that a function reaches if it runs in the folder `home`."""

    def __init__(self, file: Path, home: Path) -> None:
        self.file, self.home = file, home
        self.digests: dict[Dependency, str] = {}
        self.contents: dict[Dependency, bytes] = {}
        self.folders: list[Dependency] = []
        self.words: set[str] = set()
        self.packages: dict[str, bool] = {}  # whether each is required
        self._strings_used = 0

    def found_count(self) -> tuple[int, int]:
        """How much of what the code names is found from this home."""
        return len(self.digests), self._strings_used

    def add_code(self, found: Dependency, text: str, lines: Iterable[Line]) -> None:
        self.contents[found] = text.encode()
        self.digests[found] = digest("\n".join(line.code for line in lines).encode())

    def add_data(self, found: Dependency, line: Line) -> None:
        """A file that is written is no input. With a relative path, only its copy can be written to."""
        is_read = found.is_copied or any(map(_READS.search, line.words))
        if not is_read or any(map(_WRITES.search, line.words)):
            return
        if found.is_copied and found.path.stat().st_size > MAX_DATA_BYTES:
            raise InputError(
                f"{self.file.name} names {found.path.name}, which is too large to send to every worker "
                f"(over {MAX_DATA_BYTES >> 20} MB). Pass its path as a setting."
            )
        self.add_binary(found)

    def add_binary(self, found: Dependency) -> None:
        with found.path.open("rb") as file:
            self.digests[found] = hashlib.file_digest(file, "sha256").hexdigest()[:16]
        if found.is_copied:
            self.contents[found] = found.path.read_bytes()

    def paths_in(self, line: Line, bases: Iterable[Dependency]) -> Iterator[Dependency]:
        """The files and folders that a line's strings name, alone or joined as in `fullfile("lib", "a.m")`."""
        current, joined = None, 0
        for text in line.strings:
            if current and current.path.is_dir() and (inner := _inside(current, text)):
                current = inner
                joined += 1
                self._strings_used += joined if inner.path.is_file() else 0
            elif text.strip("/\\"):
                yield from [current] if current else []
                joined = 0
                current = next(filter(None, (_inside(base, text) for base in bases)), None) or _absolute(text)
        yield from [current] if current else []

    def named_digests(self) -> dict[str, str]:
        """By names that stay the same when the whole project moves."""
        named = {}
        for (path, is_copied), content in sorted(self.digests.items()):
            name = Path(os.path.relpath(path, self.file.parent)) if is_copied else path
            named[name.as_posix()] = content
        return named

    def program(self, language: str, name: str) -> Program:
        files = {found.path: content for found, content in self.contents.items() if found.is_copied}
        folders = [found.path for found in self.folders if found.is_copied]
        root = Path(os.path.commonpath([self.home, *folders, *(path.parent for path in files)]))

        def relative(path: Path) -> str:
            return str(PurePosixPath(path.relative_to(root)))

        return Program(
            language,
            name,
            relative(self.file),
            relative(self.home),
            {relative(path): content for path, content in files.items()},
            tuple(map(relative, folders)),
            tuple(sorted(self.packages)),
            tuple(sorted(package for package, required in self.packages.items() if required)),
        )


def possible_homes(file: Path) -> list[Path]:
    """Where the code's relative paths may start: at its own folder, or at that of a project around it."""
    around = [folder for folder in file.parents[1:4] if folder.parent != folder]
    working = [Path.cwd()] if Path.cwd().drive == file.drive else []
    return list(dict.fromkeys([file.parent, *around, *working]))


def read_text(path: Path) -> str:
    """Source code in whichever encoding and line endings an editor gave it."""
    content = path.read_bytes()
    try:
        text = content.decode("utf-16" if content[:2] in (b"\xff\xfe", b"\xfe\xff") else "utf-8-sig")
    except UnicodeDecodeError:
        text = content.decode("cp1252", errors="replace")
    return re.sub(r"\r\n?", "\n", text)


def _inside(folder: Dependency, text: str) -> Dependency | None:
    part = text.replace("\\", "/").strip("/")
    if not part or "\0" in part or Path(part).drive:
        return None
    path = Path(os.path.normpath(folder.path / part))
    # Unlike pathlib's, this `exists` takes any text.
    return Dependency(path, folder.is_copied) if os.path.exists(path) and path.parent != path else None  # noqa: PTH110


def _absolute(text: str) -> Dependency | None:
    path = Path(os.path.expanduser(text)) if "\0" not in text else Path()  # noqa: PTH111
    return Dependency(path, False) if path.is_absolute() and os.path.exists(path) else None  # noqa: PTH110

"""A function's file with all the files that it reaches, as they were when the study was loaded."""

import hashlib
import os
import re
from collections.abc import Iterable, Iterator, Mapping
from dataclasses import dataclass, field
from functools import cached_property
from pathlib import Path, PurePosixPath
from typing import Any, NamedTuple

from rbench.errors import InputError

MAX_DATA_BYTES = 2**26
_READS = re.compile(r"(?i)load|read|scan|import|source|dget")
_WRITES = re.compile(r"(?i)save|writ|^(cat|sink|dput|diary|pdf|png|f?print|delete|unlink)$")


@dataclass(frozen=True)
class Program:
    """What an interpreter needs to run one function. Paths are relative, so it can be put anywhere."""

    language: str
    name: str  # the function's
    file: str
    home: str  # the working folder
    files: Mapping[str, bytes] = field(repr=False)
    folders: tuple[str, ...]  # those that the code names
    packages: tuple[str, ...]
    required: tuple[str, ...]  # the packages that it cannot do without
    attached: tuple[str, ...] = ()  # those that it puts on R's search path, in that order
    persistent: tuple[str, ...] = ()  # the Octave functions that keep variables between calls, or "*"
    keeps_path: bool = False  # Octave's search path is not put back after a call
    alone: bool = False  # it changes the interpreter in ways that another function would notice

    @cached_property
    def key(self) -> str:
        return digest(repr((self.name, self.file, self.home, sorted(self.files.items()))).encode())

    def can_share_with(self, other: Program) -> bool:
        """Whether the two can live in one interpreter, with their files in one folder."""
        return (
            not (self.alone or other.alone)
            and (self.language, self.attached, self.home) == (other.language, other.attached, other.home)
            and all(other.files.get(name, content) == content for name, content in self.files.items())
        )


@dataclass(frozen=True)
class Header:
    """How a function is called."""

    parameters: tuple[str, ...]  # without `varargin` or `...`
    takes_more: bool
    defaults: Mapping[str, Any] = field(default_factory=dict)  # the literal ones
    uses: Mapping[str, str] = field(default_factory=dict)  # "bool" or "float", where the code tells
    outputs: int = 1
    required: tuple[str, ...] = ()
    may_be_empty: tuple[str, ...] = ()  # Octave parameters for which [] stands for no value
    by_position: int | None = None  # how many of R's parameters come before `...`


class Line(NamedTuple):
    """A line of code without its comment."""

    code: str
    words: frozenset[str]  # the names in it, also those inside strings
    strings: tuple[str, ...]


class Found(NamedTuple):
    path: Path
    travels: bool  # False where the code names it by an absolute path, and so will read the original


class Survey:
    """Collects the files that a function reaches if it runs in the folder `home`."""

    def __init__(self, file: Path, home: Path) -> None:
        self.file, self.home = file, home
        self.digests: dict[Found, str] = {}
        self.contents: dict[Found, bytes] = {}
        self.folders: list[Found] = []
        self.words: set[str] = set()
        self.packages: dict[str, bool] = {}  # whether each is required
        self._strings_used = 0

    def fit(self) -> tuple[int, int]:
        """How much of what the code names is found from this home."""
        return len(self.digests), self._strings_used

    def add_code(self, found: Found, text: str, lines: Iterable[Line]) -> None:
        self.contents[found] = text.encode()
        self.digests[found] = digest("\n".join(line.code for line in lines).encode())

    def add_data(self, found: Found, line: Line) -> None:
        """A file that is written is no input. With a relative path, only its copy can be written to."""
        if any(map(_WRITES.search, line.words)) or not (found.travels or any(map(_READS.search, line.words))):
            return
        if found.travels and found.path.stat().st_size > MAX_DATA_BYTES:
            raise InputError(
                f"{self.file.name} names {found.path.name}, which is too large to send to every worker "
                f"(over {MAX_DATA_BYTES >> 20} MB). Pass its path as a setting."
            )
        self.add_binary(found)

    def add_binary(self, found: Found) -> None:
        with found.path.open("rb") as file:
            self.digests[found] = hashlib.file_digest(file, "sha256").hexdigest()[:16]
        if found.travels:
            self.contents[found] = found.path.read_bytes()

    def paths_in(self, line: Line, bases: Iterable[Found]) -> Iterator[Found]:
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
        return {
            Path(os.path.relpath(path, self.file.parent)).as_posix() if travels else path.as_posix(): content
            for (path, travels), content in sorted(self.digests.items())
        }

    def program(self, language: str, name: str) -> Program:
        files = {found.path: content for found, content in self.contents.items() if found.travels}
        folders = [found.path for found in self.folders if found.travels]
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


def homes(file: Path) -> list[Path]:
    """Where the code's relative paths may start: at its own folder, or at that of a project around it."""
    around = [folder for folder in file.parents[1:4] if folder.parent != folder]
    return list(
        dict.fromkeys([file.parent, *around, *([Path.cwd()] if Path.cwd().drive == file.drive else [])])
    )


def read_text(path: Path) -> str:
    """Source code in whichever encoding and line endings an editor gave it."""
    content = path.read_bytes()
    try:
        text = content.decode("utf-16" if content[:2] in (b"\xff\xfe", b"\xfe\xff") else "utf-8-sig")
    except UnicodeDecodeError:
        text = content.decode("cp1252", errors="replace")
    return re.sub(r"\r\n?", "\n", text)


def uses_of(parameters: Iterable[str], code: str) -> dict[str, str]:
    """Which parameters the code takes for flags or numbers. That tells how to read `no` or `1/2` in a setting."""
    uses = {}
    for parameter in parameters:
        name = rf"(?<![\w.$]){re.escape(parameter)}(?![\w(]|\.\w)"
        if re.search(rf"(if|&&|\|\||isTRUE)[ (]*[~!]? ?{name} *([),;]|&&|\|\||$)", code, re.MULTILINE):
            uses[parameter] = "bool"
        elif re.search(rf"{name} *(\.?[-+*/^>]|<(?!-))|([+*/^<>]|(?<!<)-) *{name}", code):
            uses[parameter] = "float"
    return uses


def digest(content: bytes) -> str:
    return hashlib.sha256(content).hexdigest()[:16]


def _inside(folder: Found, text: str) -> Found | None:
    part = text.replace("\\", "/").strip("/")
    if not part or "\0" in part or Path(part).drive:
        return None
    path = Path(os.path.normpath(folder.path / part))
    # Unlike pathlib's, this `exists` takes any text.
    return Found(path, folder.travels) if os.path.exists(path) and path.parent != path else None  # noqa: PTH110


def _absolute(text: str) -> Found | None:
    path = Path(os.path.expanduser(text)) if "\0" not in text else Path()  # noqa: PTH111
    return Found(path, False) if path.is_absolute() and os.path.exists(path) else None  # noqa: PTH110

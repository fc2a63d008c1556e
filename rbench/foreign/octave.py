"""Read MATLAB code: how a function is called, and which files it reaches."""

import os
import re
from collections import defaultdict
from collections.abc import Iterator
from dataclasses import replace
from itertools import takewhile
from pathlib import Path

from rbench.errors import InputError
from rbench.foreign.dependencies import Dependencies, Dependency, Line, possible_homes, read_text
from rbench.foreign.programs import Header, Program, parameter_types

# After a name or a closing bracket, ' transposes.
_TOKEN = re.compile(
    r"""(?P<string>(?<![\w)\]}.'"])'(?:[^']|'')*'|"(?:[^"\\]|\\.|"")*")|(?P<comment>(?:[%#]|\.\.\.).*)|\s+|\w+|."""
)
_COMMAND = re.compile(r"(?:^|[;,] ?)(?:load|addpath|run|source|cd|pkg) ((?![=('\"])[^;,]+)")
_HEADER = re.compile(r"function\b ?(?:(\[[^\]]*\]|\w+) ?= ?)?[\w.]+ ?(?:\(((?:[^()]|\([^()]*\))*)\))?")
_BY_COMPUTED_NAME = re.compile(
    r"\b(?:(?:eval|evalc|evalin|feval|str2func|run) ?\((?! ?(['\"])[^'\"%]*\1 ?[,)]))"
)
_SETS_THE_PATH = {"addpath", "cd", "chdir", "path", "run", "source"}
# What these change in the interpreter cannot be put back between calls, or not cheaply.
_LASTING = _SETS_THE_PATH | {"pkg", "rmpath", "setenv", "putenv", "svd_driver", "spparms", "fftw", "autoload"}
_COMPILED = (".oct", ".mex")


def read(file: Path, name: str | None) -> tuple[Program, Header, dict[str, str]]:
    """Return the function that `file` defines, how to call it, and digests of the files that it reaches."""
    if name not in (None, file.stem):
        raise InputError(
            f"Octave calls only the first function of {file.name}. Put {name} in a file {name}.m."
        )
    if not re.fullmatch(r"[A-Za-z_]\w*", file.stem, re.ASCII):
        raise InputError(f"Octave cannot call {file.name}. Name the file with letters, digits and _ only.")
    lines = lines_of(read_text(file))
    header = _header(file, lines)
    by_home = [_OctaveDependencies(file, home) for home in possible_homes(file)]
    reached = max(by_home, key=Dependencies.found_count)
    is_flat = all(path.parent == reached.home and is_copied for path, is_copied in reached.digests)
    needs_own_process = not is_flat or bool(reached.words & _LASTING)
    program = replace(
        reached.program("Octave", file.stem),
        needs_own_process=needs_own_process,
        persistent=tuple(sorted(reached.persistent)),
        # Putting the path back takes tens of milliseconds, and loading a package again takes hundreds.
        keeps_path=bool(reached.packages) or reached.path_lines == _opening_path_lines(lines, header),
    )
    return program, header, reached.named_digests()


def lines_of(text: str) -> list[Line]:
    """The lines of code, with continued ones joined, and without comments and needless white space."""
    lines: list[Line] = []
    code, strings, depth = "", [], 0
    for raw in text.split("\n"):
        if raw.strip() in ("%{", "#{") or (depth and raw.strip() in ("%}", "#}")):
            depth += 1 if "{" in raw else -1
        if depth:
            continue
        continued = False
        for token in _TOKEN.finditer(raw):
            if token["comment"]:
                continued = token[0].startswith("...")
                # In `a ' * f('%')`, what looks like a comment is code.
                code += token[0] if "'" in token[0] and re.search(r"[\w)\]] '", code) else ""
                code += " " * (not code.endswith(" "))
            else:
                code += " " * (not code.endswith(" ")) if token[0].isspace() else token[0]
                strings += [token[0][1:-1]] if token["string"] else []
        if not continued:
            if code := code.strip():
                strings += [word for words in _COMMAND.findall(code) for word in words.split()]
                lines.append(Line(code, frozenset(re.findall(r"[A-Za-z_]\w*", code)), tuple(strings)))
            code, strings = "", []
    return lines


def _header(file: Path, lines: list[Line]) -> Header:
    code = "\n".join(line.code for line in lines)
    match = _HEADER.match(code)
    if not match:
        raise InputError(
            f"{file.name} is not a function file. Begin it with a line such as: function estimate = {file.stem}(data)"
        )
    outputs = re.findall(r"\w+", match[1] or "")
    if not outputs:
        raise InputError(f"{file.name} returns nothing. Write: function estimate = {file.stem}(...)")
    declared = re.findall(r"(\w+|~) ?(=(?:\[.*?\]|\{.*?\}|\(.*?\)|'.*?'|\".*?\"|[^,])+)?", match[2] or "")
    names = [f"~{index}" if name == "~" else name for index, (name, _) in enumerate(declared, 1)]
    parameters = tuple(name for name in names if name != "varargin")
    body = re.split(r"^function\b", code[match.end() :], flags=re.MULTILINE)[0]
    words = set(re.findall(r"\w+", body))
    counts_arguments = words & {"nargin", "exist", "isvarname", "isargin", "who"}
    with_default = {name for name, default in declared if default}
    return Header(
        parameters,
        takes_more="varargin" in names,
        types=parameter_types(parameters, body),
        outputs=len([name for name in outputs if name != "varargout"]) or 1,
        required=() if counts_arguments else tuple(x for x in parameters if x in words - with_default),
        may_be_empty=tuple(
            x for x in parameters if x not in words or re.search(rf"isempty ?\( ?{x} ?\)", body)
        ),
    )


def _opening_path_lines(lines: list[Line], header: Header) -> int:
    """How many lines set the path before the function branches or uses an argument: so, alike in every call."""
    ends = {"if", "switch", "for", "while", "try", "function", "varargin", *header.parameters}
    opening = takewhile(lambda line: not line.words & ends, lines[1:])
    return sum(bool(line.words & _SETS_THE_PATH) for line in opening)


class _OctaveDependencies(Dependencies):
    """Follows every name in the code that is also a file's, in a folder where Octave would look."""

    def __init__(self, file: Path, home: Path) -> None:
        super().__init__(file, home)
        self.persistent: set[str] = set()
        self.path_lines = 0
        self._searched: set[Dependency] = set()
        self._by_name: dict[str, list[Dependency]] = defaultdict(list)
        self._may_call_any = False
        self._search(Dependency(file.parent, True))
        for entry in filter(None, os.environ.get("OCTAVE_PATH", "").split(os.pathsep)):
            self._search(Dependency(Path(entry), False))
        waiting = [Dependency(file, True)]
        while waiting:
            for found in waiting:
                if found.path.suffix == ".m":
                    self._read(found)
                else:
                    self.add_binary(found)
            names = self._by_name.keys() if self._may_call_any else self.words & self._by_name.keys()
            waiting = sorted({found for name in names for found in self._by_name[name]} - self.digests.keys())

    def _search(self, folder: Dependency, *, owner: str | None = None) -> None:
        """Index a folder. All methods of a class are reached through the class's name, its `owner`."""
        if folder in self._searched or not folder.path.is_dir():
            return
        self._searched.add(folder)
        for path in folder.path.iterdir():
            found = Dependency(path, folder.is_copied)
            if path.name == "private" or path.name.startswith(("+", "@")):
                self._search(found, owner=path.name[1:] if path.name.startswith("@") else owner)
            elif path.suffix in (".m", *_COMPILED) and path.is_file() and not path.name.startswith("."):
                self._by_name[owner or path.stem].append(found)

    def _read(self, found: Dependency) -> None:
        text = read_text(found.path)
        lines = lines_of(text)
        self.add_code(found, text, lines)
        words = set().union(*(line.words for line in lines))
        self.words |= words
        if "persistent" in words:
            is_plain = found.path.parent.name != "private" and found.path.parent.name[:1] not in ("+", "@")
            self.persistent.add(found.path.stem if is_plain else "*")
        own = Dependency(found.path.parent, found.is_copied)
        bases = [own, Dependency(self.home, True)]
        for line in lines:
            self.path_lines += bool(line.words & _SETS_THE_PATH)
            self._may_call_any |= bool(_BY_COMPUTED_NAME.search(line.code))
            if "pkg" in line.words and "load" in line.strings:
                for name in line.strings[line.strings.index("load") + 1 :]:
                    self.packages[name] = self.packages.get(name, False) or not words & {"try", "exist"}
            if line.code.count("fileparts") > 1 and own.path.parent.parent != own.path.parent:
                bases.append(Dependency(own.path.parent, found.is_copied))
            if "load" in line.words:
                line = line._replace(strings=(*line.strings, *(f"{text}.mat" for text in line.strings[-1:])))
            folders = []
            for named in self.paths_in(line, bases):
                if named.path.is_dir():
                    folders.append(named)
                elif named.path.suffix == ".m":
                    self._by_name[named.path.stem].append(named)
                    self._search(Dependency(named.path.parent, named.is_copied))
                elif named.path.suffix and named.path.is_file():
                    self.add_data(named, line)
            bases += folders
            if words & _SETS_THE_PATH:
                if not folders and line.words & {"addpath", "genpath"}:  # its argument is a variable
                    folders = [base for base in bases if base.path != self.home or base == own]
                self._add_folders(folders, recursive="genpath" in line.words)

    def _add_folders(self, folders: list[Dependency], *, recursive: bool) -> None:
        self.folders += folders
        for folder in folders:
            for path in _below(folder.path) if recursive else [folder.path]:
                self._search(Dependency(path, folder.is_copied))


def _below(folder: Path) -> Iterator[Path]:
    """The folders that `genpath` gives, but for hidden ones and stored results."""
    for path, inner, _ in folder.walk():
        inner[:] = [x for x in inner if x[0] not in ".+@" and x != "private" and not x.endswith(".zarr")]
        yield path

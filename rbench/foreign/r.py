"""Read R code: which files, and which of their functions, a function reaches."""

import re
from collections.abc import Iterator
from dataclasses import replace
from pathlib import Path
from typing import NamedTuple

from rbench.errors import InputError
from rbench.foreign.dependencies import Dependencies, Dependency, Line, possible_homes, read_text
from rbench.foreign.programs import Program

_TOKEN = re.compile(
    r"""(?P<string>[rR](?P<quote>["'])(?P<dashes>-*)[({\[](?P<raw>.*?)[)}\]](?P=dashes)(?P=quote)"""
    r"""|"(?:[^"\\]|\\.)*"|'(?:[^'\\]|\\.)*')|(?P<skip>\#[^\n]*|[^\S\n]+)"""
    r"|`[^`]*`|%[^%\n]*%|[\w.]+|<<?-|->>?|:::?|[<>=!]=|&&|\|[|>]|.",
    re.DOTALL,
)
_DEFINITION = re.compile(r"([\w.]+) (?:<-|=) (?:function|\\) \(")
_BY_COMPUTED_NAME = re.compile(
    r"""(?<![\w.])(?:get|get0|mget|match\.fun|do\.call|call) \( (?!(["'])[\w.]+\1 [,)])"""
)
_ATTACHES = re.compile(r"""\b(library|require|requireNamespace) \( (?:package = )?["']?([\w.]+)["']? [,)]""")
# What these change in the interpreter cannot be put back between calls.
_LASTING = re.compile(
    r"Sys\.set(env|locale)|set(Class|RefClass|Generic|Method)|registerS3method|assignInNamespace|attach|detach"
    r"|character\.only|p_load|dyn\.load|sourceCpp|\.libPaths|lockBinding"
)


class Statement(NamedTuple):
    """At the top level of a file."""

    defines: str | None  # the name of a function, if it does nothing else
    lines: list[Line]


def read(file: Path, name: str | None) -> tuple[Program, str, dict[str, str]]:
    """Return the function `name` of `file`, the code of its definition, and digests of what it reaches."""
    definitions = {each.defines: each.lines for each in statements_of(read_text(file)) if each.defines}
    if name is None:
        if len(definitions) > 1 and file.stem not in definitions:
            raise InputError(
                f"{file.name} defines {', '.join(definitions)}. Name one, as in {file.name}:{next(iter(definitions))}."
            )
        name = next(iter(definitions)) if len(definitions) == 1 else file.stem
    by_home = [_RDependencies(file, home, name) for home in possible_homes(file)]
    reached = max(by_home, key=Dependencies.found_count)
    needs_own_process = any(map(_LASTING.fullmatch, reached.words))
    program = replace(
        reached.program("R", name), attached=tuple(reached.attached), needs_own_process=needs_own_process
    )
    return program, "\n".join(line.code for line in definitions.get(name, [])), reached.named_digests()


def statements_of(text: str) -> list[Statement]:
    """Split code at each line end outside brackets. Tokens are set apart by one space, and comments dropped."""
    statements: list[Statement] = []
    lines: list[Line] = []
    tokens: list[str] = []
    strings: list[str] = []
    brackets: list[str] = []
    for match in _TOKEN.finditer(text + "\n"):
        token = match[0]
        if match["skip"]:
            continue
        # Inside ( and [, and after an operator, a line end means nothing.
        if token in ("\n", ";") and brackets[-1:] in ([], ["{"]):
            if tokens and not re.fullmatch(r"<<?-|[-+*/^=~&|]+|\|>|%.*%", tokens[-1]):
                lines.append(_line(tokens, strings))
                tokens, strings = [], []
                if not brackets:
                    statements.append(_statement(lines))
                    lines = []
        elif token != "\n":
            tokens.append(token)
            strings += [token[1:-1] if match["raw"] is None else match["raw"]] if match["string"] else []
            if token in ("(", "[", "{"):
                brackets.append(token)
            elif token in (")", "]", "}"):
                del brackets[-1:]
    statements.append(Statement(None, [*lines, _line(tokens, strings)]))  # what a missing bracket leaves
    return list(_with_bodies(statements))


def _line(tokens: list[str], strings: list[str]) -> Line:
    code = " ".join(tokens)
    return Line(code, frozenset(re.findall(r"[\w.]+", code)), tuple(strings))


def _statement(lines: list[Line]) -> Statement:
    match = _DEFINITION.match(lines[0].code)
    return Statement(match[1] if match else None, lines)


def _with_bodies(statements: list[Statement]) -> Iterator[Statement]:
    """Join a function's first line to a body whose brace is on the next."""
    previous = statements[0]
    for each in statements[1:]:
        if previous.defines and previous.lines[-1].code.endswith(")") and each.lines[0].code.startswith("{"):
            previous = Statement(previous.defines, previous.lines + each.lines)
        else:
            yield previous
            previous = each
    yield previous


class _RDependencies(Dependencies):
    """Follows `source`, and leaves out the functions that nothing reached names."""

    def __init__(self, file: Path, home: Path, name: str) -> None:
        super().__init__(file, home)
        self.words.add(name)
        self.attached: list[str] = []
        self._may_call_any = False
        self._texts: dict[Dependency, str] = {}
        self._statements: dict[Dependency, list[Statement]] = {}
        self._bases: dict[Dependency, list[Dependency]] = {}
        self._open(Dependency(file, True))
        reached: set[int] = set()
        while waiting := [
            (found, each)
            for found, statements in self._statements.items()
            for each in statements
            if id(each) not in reached and self._is_reached(each.defines)
        ]:
            for found, statement in waiting:
                reached.add(id(statement))
                for line in statement.lines:
                    self._follow(found, line)
        for found, statements in self._statements.items():
            lines = [line for each in statements if id(each) in reached for line in each.lines]
            self.add_code(found, self._texts[found], lines)

    def _is_reached(self, name: str | None) -> bool:
        """`print.fit` is reached through its class's name, and a generic's default through the generic."""
        if name is None or self._may_call_any or name in self.words:
            return True
        parts = name.split(".")
        halves = (".".join(half) for cut in range(1, len(parts)) for half in (parts[:cut], parts[cut:]))
        return not self.words.isdisjoint(halves)

    def _open(self, found: Dependency) -> None:
        if found not in self._texts:
            self._texts[found] = read_text(found.path)
            self._statements[found] = statements_of(self._texts[found])
            self._bases[found] = [Dependency(self.home, True), Dependency(found.path.parent, found.is_copied)]

    def _follow(self, found: Dependency, line: Line) -> None:
        self.words |= line.words
        self._may_call_any |= bool(
            _BY_COMPUTED_NAME.search(line.code) or line.words & {"parse", "ls", "as.name"}
        )
        if "character.only" not in line.words:
            for how, package in _ATTACHES.findall(line.code):
                self.packages[package] = self.packages.get(package, how == "library")
                if how != "requireNamespace":
                    self.attached.append(package)
        for package in re.findall(r"([\w.]+) :::? ", line.code):
            self.packages.setdefault(package, "requireNamespace" not in self.words)
        bases, named_code = self._bases[found], False
        for named in self.paths_in(line, bases):
            if named.path.is_dir():
                bases.append(named)
                self.folders += [named] if line.words & {"setwd", "list.files", "dir"} else []
            elif named.path.suffix.lower() == ".r":
                self._open(named)
                named_code = True
            elif named.path.suffix and named.path.is_file():
                self.add_data(named, line)
        if not named_code and re.search(r"(?<![\w.])(sys\.)?source \( (?![\"'])|, source [,)]", line.code):
            for folder in bases[2:] or bases[1:]:  # the file's name is computed
                for path in sorted(folder.path.glob("*.[Rr]")):
                    self._open(Dependency(path, folder.is_copied))

"""A function's file with all the files that it reaches, as they were when the study was loaded."""

import hashlib
import re
from collections.abc import Iterable, Mapping
from dataclasses import dataclass, field
from functools import cached_property
from typing import Any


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
    needs_own_process: bool = False  # it changes the interpreter in ways that another function would notice

    @cached_property
    def key(self) -> str:
        return digest(repr((self.name, self.file, self.home, sorted(self.files.items()))).encode())

    def can_share_with(self, other: Program) -> bool:
        """Whether the two can live in one interpreter, with their files in one folder."""
        return (
            not (self.needs_own_process or other.needs_own_process)
            and (self.language, self.attached, self.home) == (other.language, other.attached, other.home)
            and all(other.files.get(name, content) == content for name, content in self.files.items())
        )


@dataclass(frozen=True)
class Header:
    """How a function is called."""

    parameters: tuple[str, ...]  # without `varargin` or `...`
    takes_more: bool
    defaults: Mapping[str, Any] = field(default_factory=dict)  # the literal ones
    types: Mapping[str, str] = field(default_factory=dict)  # "bool" or "float", where the code tells
    outputs: int = 1
    required: tuple[str, ...] = ()
    may_be_empty: tuple[str, ...] = ()  # Octave parameters for which [] stands for no value
    by_position: int | None = None  # how many of R's parameters come before `...`


def parameter_types(parameters: Iterable[str], code: str) -> dict[str, str]:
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

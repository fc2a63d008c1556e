"""A function in an `.m` or `.R` file, as a callable that a study can use like any other."""

import inspect
import os
import random
import re
import sys
import warnings
from collections.abc import Sequence
from contextlib import suppress
from dataclasses import replace
from functools import cached_property
from pathlib import Path
from time import perf_counter
from typing import Any, Literal

import numpy as np

from rbench.errors import InputError, did_you_mean
from rbench.foreign import octave, r
from rbench.foreign.interpreters import ForeignError, ForeignWarning, Killed, interpreter_for, try_loading
from rbench.foreign.programs import Header, Program, digest, uses_of
from rbench.foreign.values import Kind, Writer, as_doubles
from rbench.overhead import OVERHEAD

type Role = Literal["problem", "method", "metric", "other"]


class ForeignFunction:
    """A function in MATLAB code, run by Octave, or in R.

    A study makes these itself from targets such as ``lrut.m`` and ``tests.R:welch``. Make one to try such a
    function by hand, or to call it from a Python function. The file and the helpers that it reaches are read
    now, and are part of the object from then on.

    Parameters
    ----------
    target
        The path of a function file, ``lrut.m``, or of an R file and a function in it, ``tests.R:welch``.
    role
        How a study calls it. A ``"problem"`` gets a generator first, which seeds the language's own. A
        ``"method"`` has a tuple of data spread over its first parameters. A ``"metric"`` returns None for ``[]``.

    Raises
    ------
    InputError
        If the file, the function, the interpreter or a package is missing, or the file cannot be loaded.

    Examples
    --------
    >>> import pathlib, tempfile
    >>> with tempfile.TemporaryDirectory() as folder:
    ...     file = pathlib.Path(folder, "shrink.R")
    ...     _ = file.write_text("shrink <- function(x, by = 1) sign(x) * pmax(abs(x) - by, 0)")
    ...     shrink = ForeignFunction(file)
    >>> shrink([-3, 1, 5], by=2)
    array([-1.,  0.,  3.])
    """

    vectorized = False

    def __init__(self, target: str | os.PathLike[str], role: Role = "other") -> None:
        match = re.fullmatch(r"(.*\.[mRr])(?::([\w.]+))?", os.fspath(target), re.DOTALL)
        if not match:
            raise InputError(
                f"{target} is neither a function file such as lrut.m, nor one such as tests.R:welch."
            )
        file, name = Path(os.path.abspath(Path(match[1]).expanduser())), match[2]  # noqa: PTH100
        if not file.is_file():
            others = [path.name for path in file.parent.glob("*.[mRr]")]
            raise InputError(f"there is no file {file}.{did_you_mean(file.name, others)}")
        try:
            self._program, self._header, digests = (_octave if file.suffix == ".m" else _r)(file, name)
        except ForeignError as error:
            lines = [f"{file.name} cannot be loaded: {error}", *getattr(error, "__notes__", ())]
            raise InputError("\n".join(lines)) from None
        except OSError as error:
            raise InputError(f"{file.name} cannot be loaded: {error}") from None
        self.role, self._digests = role, digests
        self.__name__ = file.name if file.suffix == ".m" else f"{file.name}:{self._program.name}"
        self.__module__ = ""

    def __repr__(self) -> str:
        return f"ForeignFunction({self.__name__!r})"

    def __fingerprint__(self) -> dict[str, str]:
        """Digests of the files reached, without their comments, and the versions of the packages used."""
        return {"the function": digest(f"{self.__name__} {self.role}".encode())} | self._digests

    def __getstate__(self) -> dict[str, Any]:
        return {name: value for name, value in vars(self).items() if name != "__signature__"}

    @cached_property
    def __signature__(self) -> inspect.Signature:
        """Any parameter may be filled from a tuple of data or be optional, so each has a default, if only `...`."""
        header = self._header
        parameters = [
            _Parameter(
                name,
                inspect.Parameter.POSITIONAL_OR_KEYWORD,
                default=header.defaults.get(name, ...),
                annotation=header.uses.get(name, inspect.Parameter.empty),
            )
            for name in header.parameters
        ]
        if self.role == "problem" and header.parameters[:1] != ("rng",):
            parameters.insert(0, _Parameter("(rng)", inspect.Parameter.POSITIONAL_ONLY))
        if header.takes_more:
            parameters.append(_Parameter("(more)", inspect.Parameter.VAR_POSITIONAL))
            parameters.append(_Parameter("(settings)", inspect.Parameter.VAR_KEYWORD))
        return _Signature(parameters)

    def __call__(self, /, *arguments: Any, **settings: Any) -> Any:
        start, setup_seconds, seconds = perf_counter(), OVERHEAD.setup_seconds, 0.0
        try:
            value, seconds = self._call(arguments, settings)
        finally:
            OVERHEAD.discount(perf_counter() - start - seconds - (OVERHEAD.setup_seconds - setup_seconds))
        return value

    def _call(self, arguments: Sequence[Any], settings: dict[str, Any]) -> tuple[Any, float]:
        is_octave, header = self._program.language == "Octave", self._header
        # Octave derives its generators' states from a seed. R gets a whole state, as its seeds have 32 bits.
        size = 16 if is_octave else 4 * 624
        seed = arguments[0].bytes(size) if self.role == "problem" else random.randbytes(size)
        if self.role == "problem" and header.parameters[:1] != ("rng",):
            arguments = arguments[1:]
        elif self.role == "method" and len(arguments) == 1 and isinstance(arguments[0], tuple):
            arguments = arguments[0]
        arguments = [_seed_number(x) for x in arguments]
        settings = {
            name: value if name in ("truth", "data") else _setting(_seed_number(value))
            for name, value in settings.items()
            if value is not ...
        }
        self._check(arguments, settings)
        files = {path: path.stat().st_mtime_ns for path in settings.values() if isinstance(path, _File)}

        def write_request(writer: Writer) -> None:
            writer.begin(Kind.LIST, 4)
            writer.write(interpreter.numbers[self._program.key])
            if is_octave:
                writer.write(np.frombuffer(seed, "<u4").astype(float))
                writer.write_arguments(self._in_order(arguments, settings), len(arguments))
                writer.write(header.outputs)
            else:
                writer.write(np.frombuffer(seed, "<i4").clip(1 - 2**31))  # the least integer is NA
                writer.write_arguments([*arguments, *settings.values()], len(arguments))
                names = [*header.parameters[: header.by_position], *[""] * len(arguments)]
                writer.write([*names[: len(arguments)], *settings])

        for is_last_try in (False, True):
            with suppress(*() if is_last_try else (Killed,)), interpreter_for(self._program) as interpreter:
                reply = interpreter.ask(write_request)
                break
        for path, changed in files.items():
            if not path.exists() or path.stat().st_mtime_ns != changed:  # so it is a log, and no input
                sys.audit("open", os.fspath(path), "w", os.O_WRONLY)
        for message in reply.warnings:
            warnings.warn_explicit(message, ForeignWarning, self.__name__, 0)
        if reply.error:
            missing = re.match(r'argument "(.+?)" is missing', str(reply.error))
            if missing and missing[1] in set(header.parameters[len(arguments) :]) - settings.keys():
                raise self._needs(missing[1])
            raise reply.error
        return self._result(reply.value), reply.seconds

    def _check(self, arguments: Sequence[Any], settings: dict[str, Any]) -> None:
        header = self._header
        filled = header.parameters[: header.by_position][: len(arguments)]
        twice = [name for name in filled if name in settings]
        if twice or (len(arguments) > len(filled) and not header.takes_more):
            what = (
                "The data are a tuple, so it gets"
                if self.role == "method" and len(arguments) > 1
                else "It gets"
            )
            raise InputError(
                f"{self.__name__} takes ({', '.join(header.parameters)}). {what} {len(arguments)} arguments first"
                + (f", and {twice[0]!r} is also a setting or an axis." if twice else ".")
            )
        if not header.takes_more:
            for name in settings.keys() - header.parameters:
                raise InputError(
                    f"{self.__name__} has no parameter {name!r}.{did_you_mean(name, header.parameters)}"
                )
        for name in header.required:
            if name not in filled and name not in settings:
                raise self._needs(name)

    def _in_order(self, arguments: Sequence[Any], settings: dict[str, Any]) -> list[Any]:
        """Octave has only positions. Settings that are not parameters go to `varargin`, as names and values."""
        names = list(self._header.parameters[len(arguments) :])
        more = [item for pair in settings.items() if pair[0] not in names for item in pair]
        while names and not more and names[-1] not in settings:
            names.pop()
        for name in names:
            if name not in settings and name not in self._header.may_be_empty:
                raise self._needs(name, ", as a later parameter has one")
        return [*arguments, *(settings.get(name) for name in names), *more]

    def _needs(self, name: str, why: str = "") -> InputError:
        cure = (
            "Set `oracle: true`."
            if name == "truth"
            else "Give it as a setting, or add a grid axis of that name."
        )
        return InputError(f"{self.__name__} needs a value for {name!r}{why}. {cure}")

    def _result(self, value: Any) -> Any:
        if self._program.language == "Octave":
            value = value[0] if len(value) == 1 else tuple(value)
        elif isinstance(value, list):
            value = tuple(value)
        if self.role == "metric" and isinstance(value, np.ndarray) and not value.size:
            return None
        if self.role != "problem":
            return value
        if isinstance(value, dict) and value.keys() == {"data", "truth"}:
            value = value["data"], value["truth"]
        if not isinstance(value, tuple) or len(value) != 2:
            how = (
                "function [data, truth] = ..." if self._program.language == "Octave" else "list(data, truth)"
            )
            raise InputError(f"the problem {self.__name__} must return the data and the truth: {how}")
        return tuple(value[0]) if isinstance(value[0], list) else value[0], value[1]


class _Parameter(inspect.Parameter):
    """One whose name Python would not allow, such as `lambda` or `conf.level`."""

    def __init__(self, name: str, kind: Any, **details: Any) -> None:
        super().__init__("parameter", kind, **details)
        self.own_name = name

    @property
    def name(self) -> str:
        return self.own_name

    def __str__(self) -> str:
        stars: dict[Any, str] = {self.VAR_POSITIONAL: "*", self.VAR_KEYWORD: "**"}
        return stars.get(self.kind, "") + self.name.strip("()")

    def replace(self, **changes: Any) -> _Parameter:
        own = {"name": self.name, "kind": self.kind, "default": self.default, "annotation": self.annotation}
        return _Parameter(**own | changes)


class _Signature(inspect.Signature):
    def format(self, **_: Any) -> str:
        return f"({', '.join(map(str, self.parameters.values()))})"


class _File(Path):
    """A setting that names a file."""


def _setting(value: Any) -> Any:
    """The function works in a folder of its own, so a path must be absolute."""
    if isinstance(value, Path | str) and re.search(r"\w[./]\w", str(value)) and os.path.exists(value):  # noqa: PTH110
        return _File(value).absolute()
    return {key: _setting(item) for key, item in value.items()} if type(value) is dict else as_doubles(value)


def _seed_number(value: Any) -> Any:
    """A parameter named `rng` gets a number to seed with."""
    return int(value.integers(2**31 - 1)) if isinstance(value, np.random.Generator) else value


def _octave(file: Path, name: str | None) -> tuple[Program, Header, dict[str, str]]:
    program, header, digests = octave.read(file, name)
    facts = try_loading(program)
    return replace(program, alone=program.alone or facts["shadows"]), header, digests | _versions(facts)


def _r(file: Path, name: str | None) -> tuple[Program, Header, dict[str, str]]:
    program, code, digests = r.read(file, name)
    facts = try_loading(program)
    if program.name not in facts["functions"]:
        hint = (
            did_you_mean(program.name, facts["functions"])
            or f" It has {', '.join(facts['functions']) or 'none'}."
        )
        raise InputError(f"{file.name} has no function {program.name!r}.{hint}")
    formals = facts["parameters"]
    parameters = tuple(formal for formal in formals if formal != "...")
    header = Header(
        parameters,
        takes_more="..." in formals,
        defaults=facts["defaults"] or {},
        uses=uses_of(parameters, code),
        by_position=formals.index("...") if "..." in formals else None,
    )
    return program, header, digests | _versions(facts)


def _versions(facts: dict[str, Any]) -> dict[str, str]:
    return {f"the package {name}": version for name, version in facts["versions"].items() if version}

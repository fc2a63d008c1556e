"""A function in an `.m` or `.R` file, as a callable that a study can use like any other."""

import inspect
import os
import random
import re
import sys
import warnings
from collections.abc import Callable, Sequence
from functools import cached_property, partial
from pathlib import Path, PurePosixPath
from time import perf_counter
from typing import Any, Literal

import numpy as np

from rbench.errors import InputError, did_you_mean
from rbench.foreign.interpreters import ForeignWarning, Killed, Reply, interpreter_for
from rbench.foreign.loading import load_function
from rbench.foreign.programs import digest
from rbench.foreign.signatures import signature_of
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
        self.role = role
        self._program, self._header, self._digests = load_function(target)
        file = PurePosixPath(self._program.file).name
        self.__name__ = file if self._program.language == "Octave" else f"{file}:{self._program.name}"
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
        return signature_of(self._header, takes_rng=self.role == "problem")

    def __call__(self, /, *arguments: Any, **settings: Any) -> Any:
        start, setup_before, own_seconds = perf_counter(), OVERHEAD.setup_seconds, 0.0
        try:
            value, own_seconds = self._call(arguments, settings)
        finally:  # passing the values is no part of a method's time
            setup_seconds = OVERHEAD.setup_seconds - setup_before
            OVERHEAD.discount(perf_counter() - start - own_seconds - setup_seconds)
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

        write = self._write_for_octave if is_octave else self._write_for_r
        try:
            reply = self._ask(partial(write, seed, arguments, settings))
        except Killed:  # perhaps through no fault of this function, so it gets a second try
            reply = self._ask(partial(write, seed, arguments, settings))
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

    def _ask(self, write_call: Callable[[Writer], None]) -> Reply:
        def write_request(writer: Writer) -> None:
            writer.begin(Kind.LIST, 4)
            writer.write(interpreter.numbers[self._program.key])
            write_call(writer)

        with interpreter_for(self._program) as interpreter:
            return interpreter.ask(write_request)

    def _write_for_octave(
        self, seed: bytes, arguments: Sequence[Any], settings: dict[str, Any], writer: Writer
    ) -> None:
        writer.write(np.frombuffer(seed, "<u4").astype(float))
        writer.write_arguments(self._in_order(arguments, settings), len(arguments))
        writer.write(self._header.outputs)

    def _write_for_r(
        self, seed: bytes, arguments: Sequence[Any], settings: dict[str, Any], writer: Writer
    ) -> None:
        writer.write(np.frombuffer(seed, "<i4").clip(1 - 2**31))  # the least integer is NA
        writer.write_arguments([*arguments, *settings.values()], len(arguments))
        names = [*self._header.parameters[: self._header.by_position], *[""] * len(arguments)]
        writer.write([*names[: len(arguments)], *settings])

    def _check(self, arguments: Sequence[Any], settings: dict[str, Any]) -> None:
        header = self._header
        filled = header.parameters[: header.by_position][: len(arguments)]
        twice = [name for name in filled if name in settings]
        if twice or (len(arguments) > len(filled) and not header.takes_more):
            is_spread = self.role == "method" and len(arguments) > 1
            what = "The data are a tuple, so it gets" if is_spread else "It gets"
            raise InputError(
                f"{self.__name__} takes ({', '.join(header.parameters)}). {what} {len(arguments)} arguments first"
                + (f", and {twice[0]!r} is also a setting or an axis." if twice else ".")
            )
        for name in settings:
            if name not in header.parameters and not header.takes_more:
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
        cure = "Give it as a setting, or add a grid axis of that name."
        if name == "truth":
            cure = "Set `oracle: true`."
        return InputError(f"{self.__name__} needs a value for {name!r}{why}. {cure}")

    def _result(self, value: Any) -> Any:
        is_octave = self._program.language == "Octave"
        if is_octave:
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
            how = "function [data, truth] = ..." if is_octave else "list(data, truth)"
            raise InputError(f"the problem {self.__name__} must return the data and the truth: {how}")
        return tuple(value[0]) if isinstance(value[0], list) else value[0], value[1]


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

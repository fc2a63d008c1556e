"""Read a function's bytecode: what it does, whatever its layout, and which outside objects it uses."""

import dis
import types
from collections.abc import Iterator
from contextlib import suppress
from functools import lru_cache
from types import CodeType, FunctionType, ModuleType
from typing import Any, NamedTuple, cast

from rbench.study.origin import is_built_in, is_user_module

_JUMPS = frozenset(dis.hasjrel + dis.hasjabs)
_CLASS_LAYOUT = ("__firstlineno__", "__doc__", "__qualname__")


class Use(NamedTuple):
    """An object that a function reads from outside, and the module that holds it, if any."""

    module: str | None
    name: str
    value: Any


@lru_cache(maxsize=4096)
def instructions(code: CodeType, without: tuple[str, ...] = ()) -> tuple[tuple[str, Any], ...]:
    """Return (operation, argument) pairs that comments, docstrings and line numbers do not change."""
    listed = dis.Bytecode(code)
    position = {}
    kept: list[dis.Instruction] = []
    for step in listed:
        position[step.offset] = len(kept)
        if step.opname not in ("NOP", "EXTENDED_ARG", *without):
            kept.append(step)
    pairs: list[tuple[str, Any]] = []
    for step in kept:
        argument = step.argval
        if step.opcode in _JUMPS:
            argument = position[argument]
        elif step.opcode in dis.hasconst and step.arg is not None:
            argument = code.co_consts[step.arg]
        elif callable(argument):
            argument = step.arg
        elif step.opname == "STORE_NAME" and argument in _CLASS_LAYOUT:
            pairs.pop()
        pairs.append((step.opname, argument))
    for entry in listed.exception_entries:  # type: ignore[attr-defined]
        pairs.append(("HANDLER", (position[entry.start], position.get(entry.end), position[entry.target])))
    counts = (code.co_argcount, code.co_posonlyargcount, code.co_kwonlyargcount)
    return (("ARGUMENTS", (counts, code.co_varnames[: counts[0] + counts[2]])), *pairs)


def uses(function: FunctionType) -> Iterator[Use]:
    """Yield the globals, closure variables and imports that `function` reads.

    `helpers.scale` yields `scale` alone, so that the rest of `helpers` may change. A module that is passed
    around, or searched with `getattr`, is yielded itself.
    """
    local = {}
    for name, cell in zip(function.__code__.co_freevars, function.__closure__ or (), strict=True):
        with suppress(ValueError):  # a cell that is not filled yet
            local[name] = cell.cell_contents
    yield from _uses(function.__code__, function.__globals__, local)


def _uses(code: CodeType, scope: dict[str, Any], local: dict[str, Any]) -> Iterator[Use]:
    steps = instructions(code)
    imported = None
    for index, (operation, argument) in enumerate(steps):
        use = None
        if isinstance(argument, CodeType):
            if argument.co_name != "__annotate__":
                yield from _uses(argument, scope, local)
        elif operation == "IMPORT_NAME":
            imported = _import(argument, scope, level=steps[index - 2][1], names=steps[index - 1][1])
            if imported is None:
                yield Use(None, argument, Library(argument))
            elif steps[index + 1][0].startswith("STORE"):
                local[_first(steps[index + 1][1])] = imported
        elif operation == "IMPORT_FROM" and imported is not None and hasattr(imported, argument):
            value = resolved(getattr(imported, argument))
            if not isinstance(value, ModuleType):
                yield Use(imported.__name__, argument, value)
            elif steps[index + 1][0].startswith("STORE"):
                local[_first(steps[index + 1][1])] = value
            else:
                imported = value
        elif operation in ("LOAD_GLOBAL", "LOAD_NAME"):
            if argument in scope and not (argument.startswith("__") and argument.endswith("__")):
                use = Use(scope.get("__name__"), argument, resolved(scope[argument]))
            elif argument in ("globals", "eval", "exec"):
                names = [name for name in scope if not name.startswith("_")]
                yield from (Use(scope.get("__name__"), name, scope[name]) for name in names)
        elif "LOAD_FAST" in operation or operation == "LOAD_DEREF":
            name = argument[-1] if isinstance(argument, tuple) else argument
            if isinstance(argument, tuple) and operation.startswith("LOAD") and argument[0] in local:
                yield Use(None, argument[0], local[argument[0]])
            # A cell that is loaded only to be handed to an inner function is followed there.
            if name in local and not (name in code.co_freevars and "LOAD_FAST" in operation):
                use = Use(None, name, local[name])
        if use is not None:
            yield _follow_attributes(use, steps, index + 1)


def resolved(value: Any) -> Any:
    """Carry out a `lazy import` that nothing has used yet. If it fails, that is for the code that uses it to meet."""
    if isinstance(value, getattr(types, "LazyImportType", ())):
        try:
            return cast(Any, value).resolve()
        except ImportError as error:
            return Library(error.name or "")
    return value


class Library(NamedTuple):
    """A library that a function imports when it runs. Fingerprinting does not import it."""

    name: str


def _first(argument: str | tuple[str, str]) -> str:
    return argument[0] if isinstance(argument, tuple) else argument


def _import(name: str, scope: dict[str, Any], *, level: int, names: tuple[str, ...] | None) -> Any:
    if level or is_user_module(name):
        with suppress(ImportError):
            return __import__(name, scope, None, names or (), level)
    return None


def _follow_attributes(use: Use, steps: tuple[tuple[str, Any], ...], index: int) -> Use:
    while isinstance(module := use.value, ModuleType) and steps[index][0] == "LOAD_ATTR":
        name = steps[index][1]
        if not (is_user_module(module.__name__) or is_built_in(f"{module.__name__}.{name}")):
            break
        use = Use(module.__name__, name, getattr(module, name, None))
        index += 1
    return use

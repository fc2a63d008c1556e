"""Find the function that a target such as `tests.R:welch` names, and see that its language can load it."""

import os
import re
from dataclasses import replace
from pathlib import Path
from typing import NamedTuple

from rbench.errors import InputError, did_you_mean
from rbench.foreign import octave, r
from rbench.foreign.interpreters import ForeignError, Loaded, try_loading
from rbench.foreign.programs import Header, Program, parameter_types


class Function(NamedTuple):
    program: Program
    header: Header
    digests: dict[str, str]  # of each file that it reaches, and the version of each package


def load_function(target: str | os.PathLike[str]) -> Function:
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
        return _load_octave(file, name) if file.suffix == ".m" else _load_r(file, name)
    except (ForeignError, OSError) as error:
        lines = [f"{file.name} cannot be loaded: {error}", *getattr(error, "__notes__", ())]
        raise InputError("\n".join(lines)) from None


def _load_octave(file: Path, name: str | None) -> Function:
    program, header, digests = octave.read(file, name)
    loaded = try_loading(program)
    if loaded["shadows"]:
        program = replace(program, needs_own_process=True)
    return Function(program, header, digests | _versions(loaded))


def _load_r(file: Path, name: str | None) -> Function:
    program, code, digests = r.read(file, name)
    loaded = try_loading(program)
    defined = loaded["functions"]
    if program.name not in defined:
        hint = did_you_mean(program.name, defined) or f" It has {', '.join(defined) or 'none'}."
        raise InputError(f"{file.name} has no function {program.name!r}.{hint}")
    formals = loaded["parameters"]
    parameters = tuple(formal for formal in formals if formal != "...")
    header = Header(
        parameters,
        takes_more="..." in formals,
        defaults=loaded["defaults"] or {},
        types=parameter_types(parameters, code),
        by_position=formals.index("...") if "..." in formals else None,
    )
    return Function(program, header, digests | _versions(loaded))


def _versions(loaded: Loaded) -> dict[str, str]:
    return {f"the package {name}": version for name, version in loaded["versions"].items() if version}

"""Import what a study file names, and say why that fails."""

import importlib
import importlib.util
import sys
import traceback
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Any

from rbench.errors import InputError, did_you_mean
from rbench.study.origin import is_library_path, is_user_module


@contextmanager
def importable(folders: list[Path]) -> Iterator[None]:
    """Two studies of one job may each have a `helpers.py`, so such modules are forgotten afterwards."""
    path, known, skip_bytecode = sys.path[:], set(sys.modules), sys.dont_write_bytecode
    sys.path[:0] = map(str, folders)
    sys.dont_write_bytecode = True  # a .pyc misses an edit that is made within its second
    importlib.invalidate_caches()
    try:
        yield
    finally:
        for name in [name for name in set(sys.modules) - known if is_user_module(name)]:
            if not name.startswith("rbench."):
                del sys.modules[name]
        sys.path[:], sys.dont_write_bytecode = path, skip_bytecode


def import_dotted(where: str, target: str) -> Any:
    """Follow a dotted name through modules and attributes."""
    names = target.split(".")
    found: Any = None
    for count, name in enumerate(names, 1):
        path = ".".join(names[:count])
        try:
            is_attribute = count > 1 and hasattr(found, name)
            found = getattr(found, name) if is_attribute else importlib.import_module(path)
        except (Exception, SystemExit) as error:
            if isinstance(error, ModuleNotFoundError) and error.name == path:
                raise InputError(f"{where}._target_ is {target}, but {_absent(found, path)}") from None
            raise InputError(
                f"{where}._target_ is {target}, but importing {path} fails: {cause_of(error)}"
            ) from None
    return found


def _absent(parent: Any, path: str) -> str:
    owner, _, name = path.rpartition(".")
    if owner:
        return f"{owner} has no {name!r}.{did_you_mean(name, dir(parent))}"
    known = [*(file.stem for file in Path(sys.path[0]).glob("*.py")), "numpy", "scipy", "sklearn", "rbench"]
    return f"there is no module {name!r}. Put {name}.py beside the study, or install it.{did_you_mean(name, known)}"


def cause_of(error: BaseException) -> str:
    frames = [f for f in traceback.extract_tb(error.__traceback__)[1:] if f.filename.endswith(".py")]
    own = [frame for frame in frames if not is_library_path(frame.filename)]
    place = f" ({Path(own[-1].filename).name}, line {own[-1].lineno})" if own else ""
    return f"{type(error).__name__}: {error}{place}"

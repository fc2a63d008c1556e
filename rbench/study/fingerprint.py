"""Fingerprints of values and of all the code and constants that a function reaches.

They are taken from the objects in memory, not from files, so they describe the code that will run.
"""

import gc
import hashlib
import os
import random
import re
import sys
from collections import Counter
from functools import cached_property, partial
from pathlib import PurePath
from types import CodeType, FunctionType, MethodType, ModuleType
from typing import Any

import numpy as np

from rbench.errors import InputError
from rbench.study.bytecode import Library, instructions, uses
from rbench.study.origin import is_user_module, library_version
from rbench.study.seeds import GLOBAL_INDEX

_LITERALS = (type(None), bool, int, float, complex, range, slice, type(...))
_GENERATORS = (np.random.Generator, np.random.RandomState, random.Random)


def digest(*parts: object) -> str:
    """Hash texts, numbers and nested lists of them."""
    return hashlib.sha256(repr(parts).encode()).hexdigest()[:16]


class Fingerprint:
    """Walks from `root` through the user's functions, classes and constants, and stops at libraries.

    Attributes:
        digest: of everything reached.
        root: a text for `root` alone.
        parts: a digest for each function, class and constant by name, which tells what an edit touched.
        code: digests of the functions and classes that another process would import, not unpickle.
        constants: the module-level values reached, by (module, name).
        modules: the user's modules that hold any of these.
        texts: (string, module) for each string that might name an input file.
    """

    def __init__(self, root: Any) -> None:
        self.parts: dict[str, str] = {}
        self.code: dict[str, str] = {}
        self.constants: dict[tuple[str, str], Any] = {}
        self.modules: set[str] = set()
        self.texts: set[tuple[str, str]] = set()
        self._names: dict[int, str] = {}
        self._taken: Counter[str] = Counter()
        self._queue: list[Any] = []
        self._open: list[int] = []
        self._values: dict[int, tuple[Any, str]] = {}
        self._module = self._using = ""
        self.root = self._token(root)
        for definition in self._queue:  # grows as it is walked
            self._define(definition)
        self.digest = digest(self.root, list(self.parts.items()))

    def _define(self, definition: Any) -> None:
        name = self._using = self._names[id(definition)]
        if isinstance(definition, ModuleType):
            self._module = definition.__name__
            members = [(key, value) for key, value in vars(definition).items() if not key.startswith("__")]
            self.parts[name] = digest([self._use(self._module, key, value) for key, value in sorted(members)])
        elif isinstance(definition, type):
            self._module = definition.__module__
            members = [(key, value) for key, value in vars(definition).items() if _is_behaviour(key, value)]
            self.parts[name] = digest(self._token(definition.__bases__), self._token(dict(sorted(members))))
        else:
            self._module = definition.__globals__.get("__name__", "")
            own = (definition.__code__, definition.__defaults__, definition.__kwdefaults__, vars(definition))
            self.parts[name] = digest(self._token(own), [self._use(*use) for use in uses(definition)])
        self.modules.add(self._module)
        path = getattr(definition, "__qualname__", "<module>")
        if self._module != "__main__" and "<" not in path:
            self.code[f"{self._module}.{path}"] = self.parts[name]

    def _use(self, module: str | None, name: str, value: Any) -> str:
        self._using = name
        if id(value) not in self._values:
            self._values[id(value)] = value, self._token(value)
        token = self._values[id(value)][1]
        if module is None:
            return token
        self.modules.add(module)
        if isinstance(value, FunctionType | ModuleType | type) or _wrapped(value) is not None:
            return token
        self.constants[module, name] = value
        self.parts[name] = digest(self.parts.get(name), _beside(module, value) or token)
        return name

    def _token(self, value: Any) -> str:
        """Describe `value` by a text. The user's definitions get a name and wait for their turn."""
        if type(value) in _LITERALS:
            return repr(value)
        if isinstance(value, str | PurePath):
            self.texts.add((str(value), self._module))
            return repr(value)
        if isinstance(value, bytes | bytearray):
            return hashlib.sha256(value).hexdigest()
        if isinstance(value, np.ndarray | np.generic) and type(value).__module__ == "numpy":
            content = value.tolist() if value.dtype.hasobject else value.tobytes()
            return f"{value.dtype}{value.shape}{self._token(content)}"
        if isinstance(value, Library):
            return library_version(value.name)
        if isinstance(value, FunctionType | type | ModuleType):
            return self._definition_token(value)
        if id(value) in self._open:
            return f"cycle {self._open.index(id(value))}"
        self._open.append(id(value))
        try:
            return digest(type(value).__name__, self._contents(value))
        finally:
            self._open.pop()

    def _definition_token(self, value: Any) -> str:
        if isinstance(value, ModuleType):
            module = value.__name__
        else:
            module = value.__module__ if isinstance(value, type) else value.__globals__.get("__name__")
        module = module or "__main__"  # made by exec
        if not is_user_module(module):
            name = f"{module.partition('.')[0]} {library_version(module)} {getattr(value, '__qualname__', module)}"
            if isinstance(value, FunctionType) and "<locals>" in value.__qualname__:
                name += self._token(
                    [
                        cell.cell_contents
                        for cell in value.__closure__ or ()
                        if cell.cell_contents is not value
                    ]
                )
            inner = _wrapped(value)
            return name if inner is None else name + self._token((inner, _decorator_options(value)))
        if id(value) not in self._names:
            self._taken[value.__name__] += 1
            count = self._taken[value.__name__]
            self._names[id(value)] = value.__name__ + (f" ({count})" if count > 1 else "")
            self._queue.append(value)
        return self._names[id(value)]

    def _contents(self, value: Any) -> Any:
        if isinstance(value, CodeType):
            return [
                (operation, self._token(argument) if "CONST" in operation else argument)
                for operation, argument in instructions(value)
            ]
        if type(value) in (list, tuple):
            return [self._token(item) for item in value]
        if type(value) in (set, frozenset):
            return sorted(self._token(item) for item in sorted(value, key=repr))
        if type(value) is dict:
            return [self._token(item) for item in value.items()]
        if isinstance(value, MethodType):
            return self._token((value.__func__, value.__self__))
        if isinstance(value, property):
            return self._token((value.fget, value.fset))
        if isinstance(value, cached_property | staticmethod | classmethod):
            return self._token(value.func if isinstance(value, cached_property) else value.__func__)
        if id(value) in GLOBAL_INDEX:
            return "global generator"  # seeded for each call
        if isinstance(value, _GENERATORS):
            raise InputError(
                f"{self._using or 'the study'} is or holds a random generator that all calls would share, so results "
                "would depend on how the work is split. Give the function a parameter named 'rng' and draw from that."
            )
        if type(value).__module__.startswith("numba.core.types"):
            return re.sub("#[0-9a-f]+", "", str(value))  # without the address in a jitclass's name
        if (inner := _wrapped(value)) is not None and not is_user_module(type(value).__module__):
            keywords = (value.args, value.keywords) if isinstance(value, partial) else None
            return self._token((inner, _decorator_options(value), keywords))
        return self._token((type(value), _state(value)))


def _beside(module: str, value: Any) -> str | None:
    """A constant such as `Path(__file__).parent / "data"`, seen from its module, so that a project can move."""
    file = getattr(sys.modules.get(module), "__file__", None)
    if (
        file
        and isinstance(value, str | PurePath)
        and PurePath(value).is_relative_to(PurePath(file).parent.parent)
    ):
        return os.path.relpath(value, file)
    return None


def _wrapped(value: Any) -> Any:
    """The function inside a decorator: numba's, `functools.cache` and the like."""
    return getattr(value, "__dict__", {}).get("__wrapped__") if callable(value) else None


def _decorator_options(wrapper: Any) -> list[Any]:
    """What numba, `np.vectorize` and `singledispatch` were told, without what they have learnt from calls."""
    options = [
        vars(wrapper).get(name) for name in ("targetoptions", "locals", "otypes", "signature", "excluded")
    ]
    if not getattr(wrapper, "_can_compile", True):
        options.append([str(signature) for signature in wrapper.nopython_signatures])
    if getattr(wrapper, "_frozen", False):
        options.append(wrapper.types)
    return [*options, dict(vars(wrapper).get("registry", {}))]


def _is_behaviour(name: str, value: Any) -> bool:
    if name.startswith("__annotate"):  # Python 3.14 keeps a class's annotations as a function
        return False
    bookkeeping = name.startswith(("__", "_abc_"))
    return not bookkeeping or isinstance(value, FunctionType | staticmethod | classmethod)


def _state(value: Any) -> Any:
    """What pickle would save of an object."""
    if callable(value) and hasattr(value, "__name__") and not is_user_module(type(value).__module__):
        owner = getattr(value, "__self__", None)  # a function written in C, or np.vectorize
        home = (getattr(value, "__module__", None) or "builtins").partition(".")[0]
        version = library_version(home) if home in sys.modules else ""
        public = {
            name: item for name, item in getattr(value, "__dict__", {}).items() if not name.startswith("_")
        }
        inner = [
            item for item in gc.get_referents(value) if isinstance(item, FunctionType)
        ]  # np.frompyfunc's
        return value.__name__, version, None if isinstance(owner, ModuleType) else owner, public, inner
    # These two fill private caches when they are merely looked at.
    if type(value).__module__.startswith("pandas") and type(value).__name__ in ("DataFrame", "Series"):
        table = value.reset_index(allow_duplicates=True)
        return [(repr(name), str(column.dtype), np.asarray(column)) for name, column in table.items()]
    if type(value).__module__.startswith("scipy.sparse._") and hasattr(value, "tocoo"):
        entries = value.tocoo()
        return value.shape, entries.coords, entries.data
    try:
        reduced = value.__reduce_ex__(4)
    except Exception:  # a lock, a file, a connection: it has no value to speak of
        return None
    if isinstance(reduced, str):
        return reduced
    return [*reduced[:3], *(list(items) for items in reduced[3:5] if items is not None)]

"""Fingerprints of values and of all the code and constants that a function reaches.

They are taken from the objects in memory, not from files, so they describe the code that will run.
"""

import dataclasses
import enum
import hashlib
import os
import random
import sys
from collections import Counter
from collections.abc import Iterator
from functools import cached_property, partial
from pathlib import PurePath
from types import CodeType, FunctionType, MappingProxyType, MethodType, ModuleType
from typing import Any, cast

import numpy as np

from rbench.errors import InputError
from rbench.study import numba_internals
from rbench.study.bytecode import Library, Use, instructions, resolved, uses
from rbench.study.global_generators import GLOBAL_INDEX
from rbench.study.objects import decorator_options, projections, state, wrapped
from rbench.study.origin import is_built_in, is_user_module, library_version
from rbench.study.syntax_trees import syntax
from rbench.versions import version_of

_LITERALS = (type(None), bool, int, float, complex, range, slice, type(...))
_GENERATORS = (np.random.Generator, np.random.RandomState, random.Random)
_LARGE_ARRAY = 2**14


def digest(*parts: object) -> str:
    """Hash texts, numbers and nested lists of them."""
    return hashlib.sha256(repr(parts).encode()).hexdigest()[:16]


class Fingerprint:
    """Walks from `root` through the user's functions, classes and constants, and stops at libraries.

    Functions count by their bytecode and libraries by their versions, so it holds for one installation.

    Attributes:
        digest: of everything reached.
        root: a text for `root` alone.
        parts: a digest for each function, class and constant by name, which tells what an edit touched.
        code: digests of the functions and classes that another process would import, not unpickle.
        constants: the module-level values reached, by (module, name).
        definitions: the user's functions, classes and whole modules.
        modules: the user's modules that hold any of these.
        libraries: the top-level names of the libraries reached.
        texts: (string, module) for each string that might name an input file.
    """

    def __init__(self, root: Any) -> None:
        self.parts: dict[str, str] = {}
        self.code: dict[str, str] = {}
        self.constants: dict[tuple[str, str], Any] = {}
        self.modules: set[str] = set()
        self.libraries: set[str] = set()
        self.texts: set[tuple[str, str]] = set()
        self._names: dict[int, str] = {}
        self._name_counts: Counter[str] = Counter()
        self.definitions: list[Any] = []
        self._enclosing: list[int] = []  # the objects that are being described, to notice a cycle
        self._values: dict[int, tuple[Any, str]] = {}
        self._module = self._current_name = ""  # of what is being described
        self.root = self._token(root)
        for definition in self.definitions:  # grows as it is walked
            self._define(definition)
        self.digest = digest(self.root, list(self.parts.items()))

    def _define(self, definition: Any) -> None:
        name = self._current_name = self._names[id(definition)]
        if isinstance(definition, ModuleType):
            self._module = definition.__name__
            members = [(key, value) for key, value in vars(definition).items() if not key.startswith("__")]
            self.parts[name] = digest([self._use(self._module, key, value) for key, value in sorted(members)])
        elif isinstance(definition, type):
            self._module = definition.__module__
            inside = dict(sorted(self._members(definition)))
            self.parts[name] = digest(self._token(definition.__bases__), self._token(inside))
        else:
            self._module = definition.__globals__.get("__name__", "")
            own = (definition.__code__, definition.__defaults__, definition.__kwdefaults__, vars(definition))
            self.parts[name] = digest(self._token(own), [self._use(*use) for use in self._uses(definition)])
        self.modules.add(self._module)
        path = getattr(definition, "__qualname__", "<module>")
        if self._module != "__main__" and "<" not in path:
            self.code[f"{self._module}.{path}"] = self.parts[name]

    def _members(self, kind: type) -> Iterator[tuple[str, Any]]:
        for name, value in vars(kind).items():
            is_method = isinstance(value, FunctionType | staticmethod | classmethod)
            if not name.startswith("__annotate") and (is_method or not name.startswith(("__", "_abc_"))):
                yield name, value

    def _uses(self, function: FunctionType) -> Iterator[Use]:
        return uses(function)

    def _version(self, module: str) -> str:
        self.libraries.add(module.partition(".")[0])
        return library_version(module)

    def _use(self, module: str | None, name: str, value: Any) -> str:
        self._current_name = name
        if id(value) not in self._values:
            self._values[id(value)] = value, self._token(value)
        token = self._values[id(value)][1]
        if module is None:
            return token
        self.modules.add(module)
        if isinstance(value, FunctionType | ModuleType | type | Library) or wrapped(value) is not None:
            return token
        self.constants[module, name] = value
        self.parts[name] = digest(self.parts.get(name), _relative_path(module, value) or token)
        return name

    def _token(self, value: Any) -> str:
        """Describe `value` by a text. The user's definitions get a name and wait for their turn."""
        if type(value) in _LITERALS:
            return repr(value)
        value = resolved(value)
        if isinstance(value, str | PurePath):
            self.texts.add((str(value), self._module))
            return repr(value)
        if isinstance(value, bytes | bytearray):
            return hashlib.sha256(value).hexdigest()
        if isinstance(value, np.ndarray | np.generic) and type(value).__module__ == "numpy":
            content = value.tolist() if value.dtype.hasobject else value.tobytes()
            return f"{value.dtype}{value.shape}{self._token(content)}"
        if isinstance(value, Library):
            return self._version(value.name)
        if isinstance(value, FunctionType | type | ModuleType):
            return self._definition_token(value)
        if id(value) in self._enclosing:
            return f"cycle {self._enclosing.index(id(value))}"
        self._enclosing.append(id(value))
        try:
            return digest(type(value).__name__, self._contents(value))
        finally:
            self._enclosing.pop()

    def _definition_token(self, value: Any) -> str:
        if isinstance(value, ModuleType):
            module = value.__name__
        else:
            module = value.__module__ if isinstance(value, type) else value.__globals__.get("__name__")
        module = module or "__main__"  # made by exec
        if not is_user_module(module):
            library = module.partition(".")[0]
            name = f"{library} {self._version(module)} {getattr(value, '__qualname__', module)}"
            if isinstance(value, FunctionType) and "<locals>" in value.__qualname__:
                captured = [cell.cell_contents for cell in value.__closure__ or ()]
                name += self._token([each for each in captured if each is not value])
            inner = wrapped(value)
            return name if inner is None else name + self._token((inner, decorator_options(value)))
        if id(value) not in self._names:
            self._name_counts[value.__name__] += 1
            count = self._name_counts[value.__name__]
            self._names[id(value)] = value.__name__ + (f" ({count})" if count > 1 else "")
            self.definitions.append(value)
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
        if type(value) in (dict, MappingProxyType):
            return [self._token(item) for item in value.items()]
        if isinstance(value, MethodType):
            return self._token((value.__func__, value.__self__))
        if isinstance(value, property):
            return self._token((value.fget, value.fset))
        if isinstance(value, cached_property | staticmethod | classmethod):
            return self._token(value.func if isinstance(value, cached_property) else value.__func__)
        if hasattr(type(value), "__fingerprint__"):  # code in another language
            texts = value.__fingerprint__()
            self.parts |= {name: digest(self.parts.get(name), text) for name, text in texts.items()}
            return sorted(texts)
        if value is os.environ:  # the check of stored cells sees the variables that matter
            return "environment"
        if id(value) in GLOBAL_INDEX:
            return "global generator"  # seeded for each call
        if isinstance(value, _GENERATORS):
            raise InputError(
                f"{self._current_name or 'the study'} is or holds a random generator that all calls would share, "
                "so results would depend on how the work is split. Give the function a parameter named 'rng' and "
                "draw from that."
            )
        if name := numba_internals.type_name(value):
            return name
        if (inner := wrapped(value)) is not None and not is_user_module(type(value).__module__):
            keywords = (value.args, value.keywords) if isinstance(value, partial) else None
            return self._token((inner, decorator_options(value), keywords))
        return self._token((type(value), state(value, self._version)))


class LastingFingerprint(Fingerprint):
    """A fingerprint that is the same with every version of Python and of the libraries.

    The user's functions count by their syntax, rbench's own by their declared versions, and libraries by name.
    A function whose source is gone counts by its bytecode, so it looks edited to another Python.

    Attributes:
        versions: the declared version of each of rbench's own functions reached.
    """

    def __init__(self, root: Any) -> None:
        self.versions: dict[str, int] = {}
        super().__init__(root)
        # What the function itself is called changes no result.
        self.digest = digest(None if self.root in self.parts else self.root, list(self.parts.values()))

    def _version(self, module: str) -> str:
        self.libraries.add(module.partition(".")[0])
        return ""

    def _uses(self, function: FunctionType) -> Iterator[Use]:
        """Each once, and in an order that does not depend on the compiler."""
        found = {(use.name, use.module or ""): use for use in uses(function)}
        return (found[key] for key in sorted(found))

    def _members(self, kind: type) -> Iterator[tuple[str, Any]]:
        """What Python writes for a dataclass, named tuple or enumeration differs between its versions."""
        generated: tuple[str, ...] = ()
        if dataclasses.is_dataclass(kind):
            fields = [
                (field.name, field.default, field.default_factory) for field in dataclasses.fields(kind)
            ]
            yield "", [[each for each in field if each is not dataclasses.MISSING] for field in fields]
        elif isinstance(kind, enum.EnumType):
            generated = tuple(name for name in vars(kind) if name.startswith("_") and name.endswith("_"))
            yield "", {name: member.value for name, member in cast(Any, kind).__members__.items()}
        elif issubclass(kind, tuple) and hasattr(kind, "_fields"):
            generated = "_fields", "_field_defaults", "_make", "_replace", "_asdict"
            yield "", (kind._fields, getattr(kind, "_field_defaults", None))
        if is_user_module(type(kind).__module__):
            yield " metaclass", type(kind)
        for name, value in vars(kind).items():
            if name.startswith("__annotate"):
                continue
            is_special = name in generated or name.startswith(("__", "_abc_"))
            if not is_special or name == "__call__" or _is_handwritten(value):
                yield name, value

    def _token(self, value: Any) -> str:
        if type(value) is np.ndarray and value.size >= _LARGE_ARRAY and value.dtype.kind in "fc":
            return _rounded_token(value)
        value = resolved(value)
        if isinstance(value, str | PurePath):
            text = super()._token(value)
            if is_user_module(type(value).__module__):  # such as a StrEnum, which may have methods
                return f"{self._token(type(value))} {text}"
            # A path is the same on every system, and wherever its project is.
            text = value.as_posix() if isinstance(value, PurePath) else text
            return _relative_path(self._module, value) or text
        if isinstance(value, ModuleType) and is_built_in(value.__name__):
            return value.__name__
        if callable(value) and isinstance(module := getattr(value, "__module__", None), str):
            name = getattr(value, "__qualname__", None)
            if isinstance(name, str) and getattr(sys.modules.get(module), name, None) is value:
                if is_built_in(module):
                    self.versions[f"{module}.{name}"] = version_of(value)
                    return f"{module}.{name} {version_of(value)}"
                if not is_user_module(module):
                    self._version(module)
                    public = ".".join(part for part in module.split(".") if not part.startswith("_"))
                    return f"{public or module}.{name}"
        return super()._token(value)

    def _contents(self, value: Any) -> Any:
        steps = super()._contents(value)  # which also notes the texts in the code
        return (isinstance(value, CodeType) and syntax(value)) or steps


def _rounded_token(array: np.ndarray) -> str:
    """A large array may have been computed on import, where threads and the CPU change its last bits."""
    sums = projections(array)
    digits = 3 if np.finfo(array.dtype).bits < 64 else 9
    with np.errstate(all="ignore"):
        scale = 10 ** np.floor(np.log10(abs(sums[0]) or 1))
        return f"{array.dtype}{array.shape}{scale}{(np.round(sums / scale, digits) + 0).tolist()}"


def _is_handwritten(member: Any) -> bool:
    inner = wrapped(member) or getattr(member, "__func__", None) or getattr(member, "func", None)
    if inner is not None:
        return _is_handwritten(inner)
    if not isinstance(member, FunctionType) or member.__code__.co_qualname.startswith("__create_fn__"):
        return False
    module = member.__globals__.get("__name__", "__main__")
    return not module.startswith("namedtuple_") and is_user_module(module)


def _relative_path(module: str, value: Any) -> str | None:
    """A constant such as `Path(__file__).parent / "data"`, seen from its module, so that a project can move."""
    file = PurePath(getattr(sys.modules.get(module), "__file__", None) or "")
    is_path = isinstance(value, str | PurePath)
    if is_path and file.is_absolute() and PurePath(value).is_relative_to(file.parent.parent):
        return os.path.relpath(value, file).replace(os.sep, "/")
    return None

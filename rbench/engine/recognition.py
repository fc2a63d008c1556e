"""Recognize a study's functions in a catalog of store format 1, whose identities came from bytecode.

A function is recognized only where that is certain: by its bytecode on the same Python, by the source in the
folder's bundle, or as one of rbench's or a library's own. The check of stored cells follows all the same.
"""

import itertools
import re
import sys
from collections.abc import Sequence
from contextlib import suppress
from functools import cache
from pathlib import Path
from types import FunctionType, ModuleType
from typing import Any

import numpy as np

from rbench.engine.preparation import Prepared
from rbench.store import format1
from rbench.store.catalog import Catalog, Version
from rbench.study.calls import Call, brief
from rbench.study.fingerprint import Fingerprint, LastingFingerprint, digest
from rbench.study.identity import Identified
from rbench.study.nested import map_leaves
from rbench.study.origin import is_built_in
from rbench.study.syntax_trees import top_level_syntax

_ADDRESS = re.compile(" at 0x[0-9a-fA-F]+")
_UNKNOWN_KEY = 1
_OWN_KEYS = ("seed", "axes", "oracle", "coords", "finite", "block")


def recognize(prepared: Prepared, folder: Path, catalog: Catalog) -> None:
    """Give the versions that are the study's their identities and keys. The study's grid is the catalog's latest."""
    if (evidence := catalog.format1) is None:
        return
    if "syntax" not in evidence:
        evidence["syntax"] = [_syntax(text) for text in format1.bundled_sources(folder).values()]
    identities = prepared.identities
    _adopt(prepared, folder, catalog, {"problem": identities.problem}, [catalog.problem])
    if catalog.problem.identity.id != identities.problem.identity.id:
        return
    _adopt(prepared, folder, catalog, identities.methods, catalog.methods)
    _adopt(prepared, folder, catalog, identities.outputs, catalog.outputs)
    for name, function in identities.methods.items():
        axes = sorted(prepared.bound.method_axes(name))
        _add_keys(prepared, catalog, catalog.methods, function, identities.estimate_keys(name), axes)
    for function in identities.outputs.values():
        _add_keys(prepared, catalog, catalog.outputs, function, function.keys, sorted(function.call.axes))


def _adopt(
    prepared: Prepared,
    folder: Path,
    catalog: Catalog,
    functions: dict[str, Identified],
    versions: Sequence[Version],
) -> None:
    """A version may have another name, if the study no longer uses that."""
    evidence: Any = catalog.format1
    for name, function in functions.items():
        old = [each for each in versions if each.name == name or each.name not in functions]
        old = [each for each in old if is_unrecognized(catalog, each)]
        old.sort(
            key=lambda each: (each.name != name, each.identity.id not in evidence["bundled"], -each.serial)
        )
        same = (each for each in old if _is_same(prepared, folder, evidence, function, each))
        kept = (each for each in old if each.name == name and name in prepared.options.keep)
        if version := next(itertools.chain(same, kept), None):
            version.identity, version.draws_by_name = function.identity, "rng" in function.call.supplied
            version.reads = prepared.inputs.reads(function.files)


def _add_keys(
    prepared: Prepared,
    catalog: Catalog,
    versions: Sequence[Version],
    function: Identified,
    keys: np.ndarray,
    axes: list[str],
) -> None:
    """Cells whose labels may have stood for other values get a key that matches nothing."""
    evidence: Any = catalog.format1
    for version in versions:
        if version.serial < evidence["serials"] and version.identity.id == function.identity.id:
            version.axes = version.axes if version.keys else axes
            is_same = _same_values(prepared, catalog, axes) | (version.name in prepared.options.keep)
            known = catalog.keys(version)[catalog.positions()]
            catalog.add_keys(version, np.where(known, known, np.where(is_same, keys, _UNKNOWN_KEY)))


def is_unrecognized(catalog: Catalog, version: Version) -> bool:
    """Identities of format 1 have no key."""
    return catalog.format1 is not None and not version.identity.key


def _is_same(
    prepared: Prepared, folder: Path, evidence: format1.Evidence, function: Identified, version: Version
) -> bool:
    call, old, parts = function.call, version.identity.parts, function.identity.parts
    syntax = evidence["syntax"] if version.identity.id in evidence["bundled"] else []
    code = Fingerprint(call.function)
    is_same_code = (old["the function"][0] == code.root and _code_parts(old) == code.parts) or (
        _is_same_target(old["the function"][1], call) and _is_same_source(function.code, code, old, syntax)
    )
    opened = evidence.get("reads", {}).get(version.identity.id, {})
    return (
        is_same_code
        and all(old.get(name, [""])[0] == parts[name][0] for name in _OWN_KEYS if name in parts)
        and _has_same_settings(prepared, call, old, syntax)
        and _names_same_files(prepared, function, old)
        and all(
            _is_unchanged(prepared, (folder / path).resolve(), content) for path, content in opened.items()
        )
    )


def _has_same_settings(prepared: Prepared, call: Call, old: dict[str, list[str]], syntax: list[Any]) -> bool:
    settings = {
        name: value
        for name, value in call.settings.items()
        if name not in call.defaults or Fingerprint(value).digest != Fingerprint(call.defaults[name]).digest
    }

    def is_same(name: str, value: Any) -> bool:
        stored, shown = old[f"setting {name}"]
        if stored == Fingerprint(prepared.inputs.with_contents(name, value)).digest:
            return True
        # The digest of a function, or of a reference to the grid, is not what it was even if the setting is.
        if _ADDRESS.sub("", shown) != _ADDRESS.sub("", brief(value)):
            return False
        if name in call.columns:
            return True
        code = LastingFingerprint(value)
        return bool(code.definitions or code.versions) and _is_same_source(
            code, Fingerprint(value), {}, syntax
        )

    names = {name.removeprefix("setting ") for name in old if name.startswith("setting ")}
    return names == settings.keys() and all(itertools.starmap(is_same, settings.items()))


def _names_same_files(prepared: Prepared, function: Identified, old: dict[str, list[str]]) -> bool:
    files: dict[str, list[str]] = {}
    for path in sorted(function.files):
        if (name := f"the file {path.name}") in old:
            files[name] = [digest(files.get(name), prepared.inputs.digest_of(path)), ""]
    return files == {name: part for name, part in old.items() if name.startswith("the file ")}


def _code_parts(parts: dict[str, list[str]]) -> dict[str, str]:
    return {
        name.removeprefix("the code of "): part[0]
        for name, part in parts.items()
        if name.startswith("the code of ")
    }


def _is_same_target(old: str, call: Call) -> bool:
    """Libraries and rbench move their functions between modules."""
    is_moved = is_built_in(old) or not Fingerprint(call.function).definitions
    return old == call.target or (is_moved and _ends(old) == _ends(call.target))


def _ends(target: str) -> tuple[str, str]:
    return target.partition(".")[0], target.rpartition(".")[2]


def _is_same_source(
    lasting: LastingFingerprint, code: Fingerprint, old: dict[str, list[str]], syntax: list[Any]
) -> bool:
    """Whether all that the function reaches is written as it was, and its constants are as they were."""
    if set(lasting.versions.values()) - {1}:
        return False
    used = list(lasting.constants)
    if any(_code_parts(old).get(name, code.parts.get(name)) != code.parts.get(name) for _, name in used):
        return False
    for each in lasting.definitions:
        if isinstance(each, ModuleType):
            used += [(each.__name__, name) for name in _module_syntax(each.__name__)]
        elif "<" in each.__qualname__ and (
            not isinstance(each, FunctionType) or each.__closure__ or each is lasting.definitions[0]
        ):
            return False  # its source does not tell what it was made with
        elif "<" not in each.__qualname__:
            used.append((each.__module__, each.__qualname__.partition(".")[0]))
    modules = {module: {name for other, name in used if other == module} for module, _ in used}
    return all(
        any(
            all(name in then and then[name] == _module_syntax(module).get(name) for name in names)
            for then in syntax
        )
        for module, names in modules.items()
    )


def _module_syntax(module: str) -> dict[str, str]:
    file = getattr(sys.modules.get(module), "__file__", None)
    with suppress(OSError, ValueError):
        return _syntax(Path(file).read_text("utf-8-sig")) if file and module != "__main__" else {}
    return {}


@cache
def _syntax(text: str) -> dict[str, str]:
    with suppress(SyntaxError, ValueError):
        return {name: digest(outline) for name, outline in top_level_syntax(text).items()}
    return {}


def _is_unchanged(prepared: Prepared, path: Path, content: str) -> bool:
    """Format 1 has a file's plain hash, and the digest of a folder's names."""
    return not path.exists() or prepared.inputs.digest_of(path) == (
        content if path.is_dir() else digest([(".", content)])
    )


def _same_values(prepared: Prepared, catalog: Catalog, axes: list[str]) -> np.ndarray:
    """For each grid point, whether its labels on `axes` stand for what they did."""
    evidence: Any = catalog.format1
    grid, same = prepared.bound.grid, np.ones(tuple(catalog.sizes.values()), bool)
    for number, (name, axis) in enumerate(grid.axes.items()):
        ids, labels = evidence["values"][name], evidence["labels"][name]
        keys = sorted(axis.columns)
        columns = [map_leaves(_whole, prepared.inputs.with_contents(key, axis.columns[key])) for key in keys]
        rows = zip(*columns, strict=True)
        for index, (stored, row) in enumerate(zip(catalog.axes[name].chosen, rows, strict=True)):
            if name in axes and stored < len(ids):
                is_same_type = type(labels[stored]) is type(axis.labels[index])
                is_same = is_same_type and ids[stored] == Fingerprint((keys, row)).digest
                same[(slice(None),) * number + (index,)] &= is_same
    return same.ravel()


def _whole(value: Any) -> Any:
    """Format 1 took 10 and 10.0 for one value."""
    return int(value) if isinstance(value, float) and value.is_integer() else value

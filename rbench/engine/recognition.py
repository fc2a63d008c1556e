"""Recognize a study's functions in a catalog of store format 1, whose identities came from bytecode.

A function is recognized only where that is certain: by its bytecode on the same Python, by the source in the
folder's bundle, or as one of rbench's or a library's own. The check of stored cells follows all the same.
"""

import re
import sys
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
from rbench.study.origin import is_built_in
from rbench.study.source import top_level_syntax
from rbench.study.typed import map_leaves

_ADDRESS = re.compile(" at 0x[0-9a-fA-F]+")
_UNKNOWN_KEY = 1


def recognize(prepared: Prepared, folder: Path, catalog: Catalog) -> None:
    """Give the versions that are the study's their identities and keys. The study's grid is the catalog's latest."""
    if (evidence := catalog.format1) is None:
        return
    if "syntax" not in evidence:
        evidence["syntax"] = [_syntax(text) for text in format1.bundled_sources(folder).values()]
    identities, kept = prepared.identities, prepared.options.keep
    sections: list[tuple[dict[str, Identified], list[Any]]] = [
        ({"problem": identities.problem}, [catalog.problem])
    ]
    sections += [(identities.methods, catalog.methods), (identities.outputs, catalog.outputs)]
    for functions, versions in sections:
        for name, function in functions.items():
            old = [version for version in versions if is_unrecognized(catalog, version)]
            old.sort(
                key=lambda version: (
                    version.name != name,
                    version.identity.id not in evidence["bundled"],
                    -version.serial,
                )
            )
            old = [version for version in old if version.name == name or version.name not in functions]
            found = [version for version in old if _is_same(prepared, folder, evidence, function, version)]
            for version in (found or [version for version in old if version.name == name in kept])[:1]:
                version.identity, version.draws_by_name = function.identity, "rng" in function.call.supplied
                version.reads = prepared.inputs.reads(function.files)
                is_method = versions is catalog.methods
                version.axes = sorted(
                    function.call.axes | (identities.problem.call.axes if is_method else set())
                )
        if is_unrecognized(catalog, catalog.problem):
            return
    for functions, versions in sections[1:]:
        for name, function in functions.items():
            keys = identities.estimate_keys(name) if versions is catalog.methods else function.keys
            for version in versions:
                if version.serial < evidence["serials"] and version.identity.id == function.identity.id:
                    known = catalog.keys(version)[catalog.positions()]
                    is_same = _same_values(prepared, catalog, version.axes) | (name in kept)
                    catalog.add_keys(version, np.where(known, known, np.where(is_same, keys, _UNKNOWN_KEY)))


def is_unrecognized(catalog: Catalog, version: Version) -> bool:
    """Identities of format 1 have no key."""
    return catalog.format1 is not None and not version.identity.key


def _is_same(
    prepared: Prepared, folder: Path, evidence: dict[str, Any], function: Identified, version: Version
) -> bool:
    call, inputs, old = function.call, prepared.inputs, version.identity.parts
    syntax = evidence["syntax"] if version.identity.id in evidence["bundled"] else []
    code = Fingerprint(call.function)
    is_same_bytecode = old["the function"][0] == code.root and _code_parts(old) == code.parts
    if not (
        is_same_bytecode
        or (
            _is_same_target(old["the function"][1], call)
            and _is_same_source(function.code, code, old, syntax)
        )
    ):
        return False
    settings = {
        name: value
        for name, value in call.settings.items()
        if name not in call.defaults or Fingerprint(value).digest != Fingerprint(call.defaults[name]).digest
    }
    if {f"setting {name}" for name in settings} != {name for name in old if name.startswith("setting ")}:
        return False
    for name, value in settings.items():
        stored, shown = old[f"setting {name}"]
        if stored != Fingerprint(inputs.located(name, value)).digest:
            lasting = LastingFingerprint(value) if name not in call.columns else None
            is_code = lasting is not None and (lasting.definitions or lasting.versions)
            if _ADDRESS.sub("", shown) != _ADDRESS.sub("", brief(value)) or (
                lasting is not None and not is_code
            ):
                return False
            if lasting is not None and not _is_same_source(lasting, Fingerprint(value), {}, syntax):
                return False
    extras = {
        name: part
        for name, part in function.identity.parts.items()
        if name in ("seed", "axes", "oracle", "coords", "finite", "block")
    }
    files: dict[str, list[str]] = {}
    for path in sorted(function.files):
        if f"the file {path.name}" in old:
            files[f"the file {path.name}"] = [
                digest(files.get(f"the file {path.name}"), inputs.digest_of(path)),
                "",
            ]
    opened = evidence.get("reads", {}).get(version.identity.id, {})
    return (
        all(old.get(name, [""])[0] == part[0] for name, part in extras.items())
        and files == {name: part for name, part in old.items() if name.startswith("the file ")}
        and all(
            _is_unchanged(prepared, (folder / path).resolve(), content) for path, content in opened.items()
        )
    )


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
        columns = {
            key: map_leaves(_whole, prepared.inputs.located(key, axis.columns[key]))
            for key in sorted(axis.columns)
        }
        for index, (stored, row) in enumerate(
            zip(catalog.axes[name].chosen, zip(*columns.values(), strict=True), strict=True)
        ):
            if name in axes and stored < len(ids):
                is_same = ids[stored] == Fingerprint((list(columns), row)).digest and type(
                    labels[stored]
                ) is type(axis.labels[index])
                same[(slice(None),) * number + (index,)] &= is_same
    return same.ravel()


def _whole(value: Any) -> Any:
    """Format 1 took 10 and 10.0 for one value."""
    return int(value) if isinstance(value, float) and value.is_integer() else value

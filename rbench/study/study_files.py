"""Read a study file and those that it extends."""

import re
from pathlib import Path
from typing import Any, NamedTuple

from rbench.errors import InputError, did_you_mean
from rbench.study import checks
from rbench.study.escaping import escape
from rbench.study.grid import unique_labels
from rbench.study.nested import map_leaves
from rbench.study.published import find_published, published
from rbench.study.targets import SECTIONS
from rbench.study.unquoted import plain
from rbench.study.yaml_files import read_with_unquoted

_FUNCTION_SECTIONS = ("problem", *SECTIONS, "vars")
_PATH = re.compile(r"[^\0\n]{1,200}[./][^\0\n./]{1,50}/?")  # with a folder or an extension


class StudyFile(NamedTuple):
    path: Path
    content: dict[str, Any]  # escaped, and without `defaults` and `cluster`
    cluster: Any


def experiment_file(name: str) -> Path:
    path = find_published("experiment", name)
    if path is None:
        hint = did_you_mean(name, published("experiment"))
        raise InputError(f"there is no experiment {name!r}.{hint} See `rbench list`.")
    return path


def read_with_bases(file: Path, extending: tuple[Path, ...] = ()) -> list[StudyFile]:
    """The files that a study file extends, and then itself."""
    if file in extending:
        raise InputError(f"{file.name} extends itself.")
    content = read_with_unquoted(file)
    cluster = _located(file, plain(content.pop("cluster", None)))
    bases = []
    for entry in checks.listed(content.pop("defaults", [])):
        name = str(next(iter(entry.values())) if isinstance(entry, dict) and entry else entry)
        if name != "_self_":
            beside = file.parent / (name if name.endswith((".yaml", ".yml")) else f"{name}.yaml")
            base = beside if beside.is_file() and beside != file else experiment_file(name.rpartition("/")[2])
            bases += read_with_bases(base, (*extending, file))
    for key, value in content.items():
        if key in _FUNCTION_SECTIONS:
            value = map_leaves(lambda leaf: _located(file, leaf), value)
        elif key == "style" and isinstance(value, dict) and "sheet" in value:
            value = value | {"sheet": map_leaves(lambda leaf: _located(file, leaf), value["sheet"])}
        elif key == "grid":
            value = {name: _long_form(file, axis) for name, axis in checks.mapping(key, value or {}).items()}
        content[key] = escape(str(key), value)
    return [*bases, StudyFile(file, content, cluster)]


def _located(file: Path, value: Any) -> Any:
    """A path in a study file is relative to that file, wherever the command is run."""
    if isinstance(value, str) and _PATH.fullmatch(value):
        path = re.sub(r"(?<=\.[Rrm]):[\w.]+$", "", value)  # tests.R:welch is a function in a file
        return str(file.parent / value) if (file.parent / path).exists() else value
    return value


def _long_form(file: Path, axis: Any) -> Any:
    """Write `[1, 2]` as `{values: [1, 2]}`, which merges with an axis that has targets. Paths keep their labels."""
    if axis is None:
        return None
    axis = axis if isinstance(axis, dict) else {"values": axis}
    located = map_leaves(lambda leaf: _located(file, leaf), axis)
    labels = axis.get("values")
    has_paths = isinstance(labels, list) and labels != located["values"]
    if has_paths and all(isinstance(label, str) for label in plain(labels)):
        labels = unique_labels("the grid", plain(labels))
        located["values"] = dict(zip(labels, located["values"], strict=True))
    return located

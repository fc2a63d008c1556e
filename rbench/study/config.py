"""From command-line words to one resolved configuration."""

import re
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, fields
from pathlib import Path
from typing import Any

from rbench.errors import InputError, did_you_mean
from rbench.study import checks
from rbench.study.calls import CALC, PER_POINT, resolve_formulas
from rbench.study.cluster_settings import cluster_values
from rbench.study.grid import unique_labels
from rbench.study.model import Aggregate, Example, Method, Metric, Reference
from rbench.study.sequences import expand_sequences
from rbench.study.typed import DOUBTFUL, Typed, leaves, map_leaves, plain
from rbench.study.yaml_files import (
    SHIPPED,
    dump_yaml,
    find_published,
    parse_yaml,
    published,
    read_as_typed,
    read_yaml,
)

_PARTS: dict[str, Any] = {"methods": Method, "metrics": Metric, "examples": Example, "references": Reference}
_FUNCTION_SECTIONS = ("problem", *_PARTS, "vars")
_TEXT_SECTIONS = ("description", "source", "notes", "labels", "style", "figures", "tables", "claims")
_CLUSTER_TEXTS = ("account", "partition", "folder", "ports", "interface")
_TEXT_KEYS = ("out", "name", "description", *(f"cluster.{key}" for key in _CLUSTER_TEXTS))
_NAME_LISTS = ("only", "keep", "reuse")
# Private-use characters hide from OmegaConf what it must not resolve: `${problem.x}` and `${calc:...}`, which
# are resolved at each grid point, and `${` in text for people. They also carry the mark of what is Typed.
_OPEN, _CLOSE, _TYPED, _END = "\ue000", "\ue001", "\ue002", "\ue003"
_BRACES = re.compile(rf"{PER_POINT.pattern}|{CALC.pattern}|\$\{{|\}}")


@dataclass(frozen=True)
class Config:
    values: dict[str, Any]
    files: list[Path]  # the study's file, then those that it extends
    overridden: list[str]  # the dotted keys that the command line set

    def as_yaml(self) -> str:
        """The study as one file, without what says where it runs."""
        return dump_yaml(
            {k: value for k, value in self.values.items() if k not in ("cluster", "out", "retry")}
        )


def compose_config(words: Sequence[str], cluster: str) -> Config:
    """`words` are `+exp=NAME` or a file's path, and overrides, in any order. `cluster` is the default."""
    file, overrides = _sort_words(words)
    files: dict[Path, Any] = {}
    contents = list(_contents(file, files))
    try:
        values = {"name": file.stem} | read_yaml(SHIPPED / "conf" / "config.yaml") | _merged(contents)
        asked = [text for key, text in reversed(overrides) if key == "cluster"]
        values["cluster"] = cluster_values(next(filter(None, [*asked, *files.values()]), cluster))
        for key, text in overrides:
            if key != "cluster":
                _override(values, key, text)
        # Shell lines in the cluster's settings have ${...} of their own.
        settings = values.pop("cluster")
        values = _settle(map_leaves(_reveal, _interpolated(values) | {"cluster": settings}))
    except InputError as error:
        raise InputError(f"{file.name}: {error}") from None
    return Config(values, list(files), [key for key, text in overrides if text is not None])


def _merged(contents: list[dict[str, Any]]) -> dict[str, Any]:
    if len(contents) == 1:  # importing Hydra takes longer than many a small study
        return contents[0]
    from rbench.study.extending import merge

    return merge(contents)


def _interpolated(values: dict[str, Any]) -> Any:
    """Resolve `${vars.name}` and the like."""
    if not any(isinstance(leaf, str) and "${" in leaf for leaf in leaves(values)):
        return values
    from omegaconf import OmegaConf
    from omegaconf.errors import OmegaConfBaseException

    try:
        return OmegaConf.to_container(OmegaConf.create(values), resolve=True)
    except OmegaConfBaseException as error:
        raise InputError(str(error).splitlines()[0]) from None


def _settle(values: dict[str, Any]) -> dict[str, Any]:
    """Work out formulas and sequences. Only settings and the grid's values stay Typed, for their functions."""

    def part(kind: Any, entry: Any) -> Any:
        if not isinstance(entry, dict):
            return plain(entry)
        own = {field.name for field in fields(kind)} - {"settings"} | {"_target_"}
        return {
            key: part(Aggregate, value) if key == "aggregate" else plain(value) if key in own else value
            for key, value in entry.items()
        }

    settled = {}
    for key, value in values.items():
        if key not in (*_TEXT_SECTIONS, "cluster"):
            value = resolve_formulas(key, value)
        if key not in ("description", "source", "notes", "labels"):
            value = expand_sequences(value)
        if key in _PARTS and isinstance(value, dict):
            value = {name: part(_PARTS[key], entry) for name, entry in value.items()}
        elif key not in ("problem", "grid"):
            value = plain(value)
        settled[key] = value
    if isinstance(settled.get("grid"), dict):
        settled["grid"] = {name: _without_rows(name, axis) for name, axis in settled["grid"].items()}
    return settled


def _without_rows(name: str, axis: Any) -> Any:
    """Write `rows: {label: {setting: value}}` as labels with zipped columns."""
    if not isinstance(axis, dict) or "rows" not in axis:
        return axis
    where = f"grid.{name}.rows"
    if others := [key for key in axis if key not in ("rows", "to")]:
        raise InputError(f"grid.{name} has both `rows` and `{others[0]}`. Keep one of the two.")
    given = checks.mapping(where, axis["rows"])
    rows = {label: checks.mapping(f"{where}.{label}", row) for label, row in given.items() if row is not None}
    columns: dict[str, Any] = {}  # with the first row that has each
    for label, row in rows.items():
        columns |= {column: label for column in row if column not in columns}
    for column in columns:
        for label, row in rows.items():
            if column not in row:
                raise InputError(
                    f"{where}.{label} has no {column!r}, which {columns[column]} has. Every row needs the same "
                    f"settings.{did_you_mean(column, row.keys() - rows[columns[column]].keys())}"
                )
    zipped = {column: [row[column] for row in rows.values()] for column in columns}
    values = dict(zip(rows, zipped.pop(name, rows), strict=True))
    return {"values": values, "zip": zipped, **({"to": axis["to"]} if "to" in axis else {})}


def _sort_words(words: Sequence[str]) -> tuple[Path, list[tuple[str, str | None]]]:
    files = []
    overrides: list[tuple[str, str | None]] = []
    for word in words:
        key, equals, text = word.lstrip("+").partition("=")
        if key == "exp" and equals:
            files.append(_experiment(text))
        elif word.lower().endswith((".yaml", ".yml")) and (not equals or Path(word).is_file()):
            files.append(Path(word).expanduser().absolute())
        elif word.startswith("~") and "/" not in key:
            overrides.append((key[1:], None))
        elif equals and not word.startswith("-"):
            overrides.append((key, text))
        else:
            hint = (
                f" Did you mean +exp={word}?" if word in published("experiment") else " See `rbench --help`."
            )
            raise InputError(f"{word!r} is not a command, a .yaml file or an override such as seed=1.{hint}")
    if len(files) != 1:
        raise InputError(
            "name one study: a .yaml file, or +exp=NAME for one of those that `rbench list` shows."
        )
    return files[0], overrides


def _experiment(name: str) -> Path:
    path = find_published("experiment", name)
    if path is None:
        hint = did_you_mean(name, published("experiment"))
        raise InputError(f"there is no experiment {name!r}.{hint} See `rbench list`.")
    return path


def _contents(file: Path, files: dict[Path, Any], above: tuple[Path, ...] = ()) -> Iterator[dict[str, Any]]:
    """Yield the contents of the files that a study file extends, and then its own.

    `files` collects each file with the cluster that it asks for.
    """
    if file in above:
        raise InputError(f"{file.name} extends itself.")
    content = read_as_typed(file)
    files[file] = _beside(file, plain(content.pop("cluster", None)))
    for entry in checks.listed(content.pop("defaults", [])):
        name = str(next(iter(entry.values())) if isinstance(entry, dict) and entry else entry)
        if name != "_self_":
            beside = file.parent / (name if name.endswith((".yaml", ".yml")) else f"{name}.yaml")
            base = beside if beside.is_file() and beside != file else _experiment(name.rpartition("/")[2])
            yield from _contents(base, files, (*above, file))
    for key, value in content.items():
        if key in _FUNCTION_SECTIONS:
            value = map_leaves(lambda leaf: _beside(file, leaf), value)
        elif key == "style" and isinstance(value, dict) and "sheet" in value:
            value = value | {"sheet": map_leaves(lambda leaf: _beside(file, leaf), value["sheet"])}
        elif key == "grid":
            value = {name: _long_form(file, axis) for name, axis in checks.mapping(key, value or {}).items()}
        content[key] = _hide(str(key), value)
    yield content


def _beside(file: Path, value: Any) -> Any:
    """A path in a study file is relative to that file, wherever the command is run."""
    if isinstance(value, str) and re.fullmatch(r"[^\0\n]{1,200}[./][^\0\n./]{1,50}/?", value):
        path = re.sub(r"(?<=\.[Rrm]):[\w.]+$", "", value)  # tests.R:welch is a function in a file
        return str(file.parent / value) if (file.parent / path).exists() else value
    return value


def _long_form(file: Path, axis: Any) -> Any:
    """Write `[1, 2]` as `{values: [1, 2]}`, which merges with an axis that has targets. Paths keep their labels."""
    if axis is None:
        return None
    axis = axis if isinstance(axis, dict) else {"values": axis}
    located = map_leaves(lambda leaf: _beside(file, leaf), axis)
    labels = axis.get("values")
    if (
        isinstance(labels, list)
        and labels != located["values"]
        and all(isinstance(x, str) for x in plain(labels))
    ):
        located["values"] = dict(
            zip(unique_labels("the grid", plain(labels)), located["values"], strict=True)
        )
    return located


def _hide(key: str, value: Any) -> Any:
    def hide(leaf: Any) -> Any:
        if not isinstance(leaf, str):
            return leaf
        if key.partition(".")[0] in _TEXT_SECTIONS:
            hidden = leaf.replace("${", _OPEN)
            return f"{_TYPED}{hidden}{_END}" if isinstance(leaf, Typed) else hidden
        # "${vars.n}/2" is in quotes because YAML wants it so, and may still be meant as a number.
        is_typed = isinstance(leaf, Typed) or ("${" in leaf and not re.fullmatch(r"\$\{[^{}]*\}", leaf))
        return f"{_TYPED}{_hide_references(leaf)}{_END}" if is_typed else _hide_references(leaf)

    return map_leaves(hide, value)


def _hide_references(text: str) -> str:
    closers: list[str] = []

    def swap(match: re.Match[str]) -> str:
        if match[1]:
            return f"{_OPEN}{match[1]}.{match[2]}{_CLOSE}"
        if match[0] == "}":
            return closers.pop() if closers else "}"
        if match[0] != "${":
            closers.append(_CLOSE)
            return f"{_OPEN}calc:"
        in_calc = closers[-1:] == [_CLOSE]  # where a negative number needs brackets
        closers.append("})" if in_calc else "}")
        return "(${" if in_calc else "${"

    return _BRACES.sub(swap, text)


def _reveal(leaf: Any) -> Any:
    if not isinstance(leaf, str):
        return leaf
    text = leaf.replace(_OPEN, "${").replace(_CLOSE, "}")
    is_typed = text.startswith(_TYPED) and text.endswith(_END)
    text = text[1:-1] if is_typed else text
    while _TYPED in text:  # values that were put into a longer text
        text, count = re.subn(f"{_TYPED}([^{_TYPED}{_END}]*){_END}", lambda m: str(plain(Typed(m[1]))), text)
        if not count:
            break
    return Typed(text) if is_typed and (DOUBTFUL.match(text) or text.startswith("${")) else text


def _override(values: dict[Any, Any], key: str, text: str | None) -> None:
    """Set the dotted `key`, or with no text delete it. Keys that nothing takes are refused later, by name."""
    node, rest = values, key
    while rest not in node and "." in rest:
        # A name may hold dots itself: methods.dta_0.2.forgetting.
        head = max(
            (name for name in node if rest.startswith(f"{name}.")), key=len, default=rest.partition(".")[0]
        )
        if node.get(head) is None:
            node[head] = {}
        if not isinstance(node[head], dict):
            raise InputError(f"cannot set {key}: {head} is {node[head]!r}, which has no keys.")
        node, rest = node[head], rest[len(head) + 1 :]
    if text is None:
        if rest not in node:
            raise InputError(f"cannot remove {key}: the study has no such key.{did_you_mean(rest, node)}")
        del node[rest]
        return
    is_axis = node is values.get("grid")
    value = _parse(key, text, as_list=is_axis)
    if is_axis and value is not None and not isinstance(value, dict):
        axis = map_leaves(_reveal, node.get(rest) or {})
        if "rows" in axis:
            node[rest]["rows"] = _choose(key, node[rest]["rows"], value)
            return
        value = {"values": _choose(key, axis.get("values"), value)}
        value |= _chosen_zip(axis, value["values"])
    value = _hide(key, value)
    node[rest] = (
        {**node[rest], **value} if isinstance(value, dict) and isinstance(node.get(rest), dict) else value
    )


def _choose(key: str, old: Any, new: Any) -> Any:
    """On an axis of labelled values, a list picks labels."""
    if not isinstance(old, dict):
        return new
    labels = plain(checks.listed(expand_sequences(new)))
    checks.known_keys(key, labels, list(old))
    return {label: old[label] for label in labels}


def _chosen_zip(axis: dict[str, Any], values: Any) -> dict[str, Any]:
    """Zipped columns follow when an override picks some of an axis's values."""
    old, new = (
        list(x) if isinstance(x, dict) else plain(checks.listed(expand_sequences(x)))
        for x in (axis.get("values"), values)
    )
    if not isinstance(axis.get("zip"), dict) or not all(value in old for value in new):
        return {}
    columns = {name: checks.listed(column) for name, column in expand_sequences(axis["zip"]).items()}
    if any(len(column) != len(old) for column in columns.values()):
        return {}
    return {"zip": {name: [column[old.index(value)] for value in new] for name, column in columns.items()}}


def _parse(key: str, text: str, *, as_list: bool) -> Any:
    if key in _NAME_LISTS and text != "null":
        names = parse_yaml(text, as_text=True) if text.startswith(("[", "'", '"')) else text.split(",")
        return [
            str(Path(x).expanduser()) if x.startswith("~/") else x.strip() for x in checks.listed(names) if x
        ]
    if text.startswith("~/"):  # not every shell expands it after "="
        return str(Path(text).expanduser())
    if text.startswith(("[", "{")) or (as_list and "," in text):
        text = _hide_references(text)  # their braces mean nothing to YAML
    if as_list and "," in text and not text.startswith(("[", "{")):
        text = f"[{text}]"
    if re.fullmatch(r"[-\d.e]+(,[-\d.e]+)+", text):
        raise InputError(
            f"{key}={text} holds a comma. Write one number (20000, 0.5), a list in brackets, or a grid axis."
        )
    if text.startswith(("[", "{")):
        text = re.sub(r"([{,]\s*[\w.]+):(?=\S)", r"\1: ", text) if "{" in text else text  # Hydra allows {a:1}
    elif not text.startswith(("'", '"')) and (
        key in _TEXT_KEYS or not re.fullmatch(r"[-+\N{MINUS SIGN}.\w]+", text)
    ):
        return Typed(text) if key not in _TEXT_KEYS and DOUBTFUL.match(text) else text
    try:
        return map_leaves(
            lambda x: x if isinstance(x, Typed) and _OPEN not in x else _reveal(x), parse_yaml(text)
        )
    except InputError as error:
        raise InputError(f"cannot read the value of {key}: {error}") from None

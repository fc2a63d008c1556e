"""Apply a word of the command line, such as `grid.n=[10,20]`, to a configuration."""

import re
from pathlib import Path
from typing import Any

from rbench.errors import InputError, did_you_mean
from rbench.study import checks
from rbench.study.escaping import escape, escape_references, unescape
from rbench.study.sequences import expand_sequences
from rbench.study.unquoted import AMBIGUOUS, Unquoted, plain
from rbench.study.yaml_files import parse_yaml

_CLUSTER_TEXTS = ("account", "partition", "folder", "ports", "interface")
_TEXT_KEYS = ("out", "name", "description", *(f"cluster.{key}" for key in _CLUSTER_TEXTS))
_NAME_LISTS = ("only", "keep", "reuse")
_QUOTES, _BRACKETS = ("'", '"'), ("[", "{")


def override(values: dict[Any, Any], key: str, text: str | None) -> None:
    """Set the dotted `key`, or with no text delete it. Keys that nothing takes are refused later, by name."""
    parent, name = _parent_of(key, values)
    if text is None:
        if name not in parent:
            raise InputError(f"cannot remove {key}: the study has no such key.{did_you_mean(name, parent)}")
        del parent[name]
        return
    is_axis = parent is values.get("grid")
    value = _parse(key, text, is_axis=is_axis)
    old = parent.get(name)
    if key == "grid" and isinstance(value, dict):
        value = {name: x if isinstance(x, dict | None) else {"values": x} for name, x in value.items()}
    elif is_axis and not isinstance(value, dict | None):
        axis = unescape(old or {})
        if "rows" in axis:
            parent[name]["rows"] = _choose(key, parent[name]["rows"], value)
            return
        chosen = _choose(key, axis.get("values"), value)
        value = {"values": chosen} | _chosen_zip(axis, chosen)
    value = escape(key, value)
    parent[name] = old | value if isinstance(value, dict) and isinstance(old, dict) else value


def _parent_of(key: str, values: dict[Any, Any]) -> tuple[dict[Any, Any], Any]:
    """The mapping that holds a dotted key, and the key's last part. Missing mappings are added."""
    parent, rest = values, key
    while rest not in parent and "." in rest:
        # A name may hold dots itself: methods.dta_0.2.forgetting.
        known = [name for name in parent if rest.startswith(f"{name}.")]
        head = max(known, key=lambda name: len(str(name)), default=rest.partition(".")[0])
        if parent.get(head) is None:
            parent[head] = {}
        if not isinstance(parent[head], dict):
            raise InputError(f"cannot set {key}: {head} is {unescape(parent[head])!r}, which has no keys.")
        parent, rest = parent[head], rest.removeprefix(f"{head}.")
    return parent, next((name for name in parent if str(name) == rest), rest)  # a label may be a number


def _labels(values: Any) -> list[Any]:
    return list(values) if isinstance(values, dict) else plain(checks.listed(expand_sequences(values)))


def _choose(key: str, old: Any, new: Any) -> Any:
    """On an axis of labelled values, a list picks labels."""
    if not isinstance(old, dict):
        return new
    checks.known_keys(key, _labels(new), list(old))
    return {label: old[label] for label in _labels(new)}


def _chosen_zip(axis: dict[str, Any], values: Any) -> dict[str, Any]:
    """Zipped columns follow when an override picks some of an axis's values."""
    old, new = _labels(axis.get("values")), _labels(values)
    if not isinstance(axis.get("zip"), dict) or not all(value in old for value in new):
        return {}
    columns = {name: checks.listed(column) for name, column in expand_sequences(axis["zip"]).items()}
    if any(len(column) != len(old) for column in columns.values()):
        return {}
    return {"zip": {name: [column[old.index(value)] for value in new] for name, column in columns.items()}}


def _parse(key: str, text: str, *, is_axis: bool) -> Any:
    if key in _NAME_LISTS and text != "null":
        names = parse_yaml(text, as_text=True) if text.startswith(("[", *_QUOTES)) else text.split(",")
        return [_expand_home(name.strip()) for name in checks.listed(names) if name]
    if text.startswith("~/"):
        return _expand_home(text)
    if is_axis and "," in text and not text.startswith(_BRACKETS):
        text = f"[{text}]"
    if re.fullmatch(r"[-\d.e]+(,[-\d.e]+)+", text):
        raise InputError(
            f"{key}={text} holds a comma. Write one number (20000, 0.5), a list in brackets, or a grid axis."
        )
    if text.startswith(_BRACKETS):
        text = escape_references(text)  # their braces mean nothing to YAML
        if "{" in text:
            text = re.sub(r"([{,]\s*[\w.]+):(?=\S)", r"\1: ", text)  # Hydra allows {a:1}
    elif not text.startswith(_QUOTES):
        if key in _TEXT_KEYS:
            return text
        if not re.fullmatch(r"[-+\N{MINUS SIGN}.\w]+", text):  # YAML would make something of `a: b` or `*x`
            return Unquoted(text) if AMBIGUOUS.match(text) else text
    try:
        return unescape(parse_yaml(text))
    except InputError as error:
        raise InputError(f"cannot read the value of {key}: {error}") from None


def _expand_home(text: str) -> str:
    """Not every shell expands ~ after "="."""
    return str(Path(text).expanduser()) if text.startswith("~/") else text

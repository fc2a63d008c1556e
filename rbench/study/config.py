"""From command-line words to one resolved configuration, through Hydra's Compose API."""

import re
import uuid
from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from hydra import compose, initialize_config_dir
from hydra.core.config_store import ConfigStore
from hydra.errors import HydraException
from omegaconf import OmegaConf
from omegaconf.errors import OmegaConfBaseException

from rbench.errors import InputError, did_you_mean
from rbench.study import checks
from rbench.study.calls import PER_POINT
from rbench.study.cluster_settings import CLUSTER_KINDS, cluster_values
from rbench.study.grid import unique_labels
from rbench.study.typed import map_leaves
from rbench.study.yaml_files import SHIPPED, expand_ranges, experiments, parse_yaml, read_yaml

_FUNCTION_SECTIONS = ("problem", "methods", "metrics", "examples", "references", "vars")
_TEXT_SECTIONS = ("description", "source", "notes", "labels", "style", "figures", "tables", "claims")
_TEXT_KEYS = ("out", "name", "description", "cluster.account", "cluster.partition", "cluster.folder")
_NAME_LISTS = ("only", "keep", "reuse")
# Private-use characters hide from OmegaConf what it must not resolve: `${problem.x}`, which is resolved at
# each grid point, and `${` in text for people.
_OPEN, _CLOSE = "\ue000", "\ue001"


@dataclass(frozen=True)
class Config:
    values: dict[str, Any]
    files: list[Path]  # the study's file, then those that it extends
    overridden: list[str]  # the dotted keys that the command line set


def compose_config(words: Sequence[str], cluster: str) -> Config:
    """`words` are `+exp=NAME` or a file's path, and overrides, in any order. `cluster` is the default."""
    file, overrides = _sort_words(words)
    files: dict[Path, Any] = {}
    groups = [f"+exp={_register(file, files)}"]
    clusters = [text for key, text in reversed(overrides) if key == "cluster"] + list(
        filter(None, files.values())
    )
    chosen = clusters[0] if clusters else cluster
    if chosen in CLUSTER_KINDS:
        groups.append(f"cluster={chosen}")
    try:
        with initialize_config_dir(str(SHIPPED / "conf"), version_base="1.3"):
            values: Any = OmegaConf.to_container(compose("config", groups))
        if chosen not in CLUSTER_KINDS:
            values["cluster"] = cluster_values(chosen)
        for key, text in overrides:
            if key != "cluster":
                _override(values, key, text)
        # Shell lines in the cluster's settings have ${...} of their own.
        settings = values.pop("cluster")
        resolved: Any = OmegaConf.to_container(OmegaConf.create(values), resolve=True)
    except (HydraException, OmegaConfBaseException) as error:
        raise InputError(f"{file.name}: {str(error.__cause__ or error).splitlines()[0]}") from None
    values = map_leaves(_reveal, {"name": file.stem, **resolved, "cluster": settings})
    return Config(expand_ranges(values), list(files), [key for key, text in overrides if text is not None])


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
            hint = f" Did you mean +exp={word}?" if word in experiments() else " See `rbench --help`."
            raise InputError(f"{word!r} is not a command, a .yaml file or an override such as seed=1.{hint}")
    if len(files) != 1:
        raise InputError(
            "name one study: a .yaml file, or +exp=NAME for one of those that `rbench list` shows."
        )
    return files[0], overrides


def _experiment(name: str) -> Path:
    if name not in experiments():
        raise InputError(
            f"there is no experiment {name!r}.{did_you_mean(name, experiments())} See `rbench list`."
        )
    return experiments()[name]


def _register(file: Path, files: dict[Path, Any], above: tuple[Path, ...] = ()) -> str:
    """Hand Hydra a study file, and those that it extends, as `exp` configs. Return its name there.

    `files` collects each file with the cluster that it asks for.
    """
    if file in above:
        raise InputError(f"{file.name} extends itself.")
    content = read_yaml(file)
    files[file] = _beside(file, content.pop("cluster", None))
    defaults = []
    for entry in checks.listed(content.pop("defaults", [])):
        name = str(next(iter(entry.values())) if isinstance(entry, dict) and entry else entry)
        if name != "_self_":
            beside = file.parent / (name if name.endswith((".yaml", ".yml")) else f"{name}.yaml")
            base = beside if beside.is_file() and beside != file else _experiment(name.rpartition("/")[2])
            defaults.append(_register(base, files, (*above, file)))
    for key, value in content.items():
        if key in _FUNCTION_SECTIONS:
            value = map_leaves(lambda leaf: _beside(file, leaf), value)
        elif key == "style" and isinstance(value, dict) and "sheet" in value:
            value = value | {"sheet": map_leaves(lambda leaf: _beside(file, leaf), value["sheet"])}
        elif key == "grid":
            value = {name: _long_form(file, axis) for name, axis in checks.mapping(key, value or {}).items()}
        content[key] = _hide(key, value)
    name = f"study_{uuid.uuid4().hex}"
    try:
        ConfigStore.instance().store(name, {"defaults": [*defaults, "_self_"], **content}, "exp", "_global_")
    except OmegaConfBaseException as error:
        raise InputError(f"{file.name}: {str(error).splitlines()[0]}") from None
    return name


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
    if isinstance(labels, list) and labels != located["values"] and all(isinstance(x, str) for x in labels):
        located["values"] = dict(zip(unique_labels("the grid", labels), located["values"], strict=True))
    return located


def _hide(key: str, value: Any) -> Any:
    def hide(leaf: Any) -> Any:
        if not isinstance(leaf, str):
            return leaf
        if key.partition(".")[0] in _TEXT_SECTIONS:
            return leaf.replace("${", _OPEN)
        return PER_POINT.sub(lambda match: f"{_OPEN}{match[1]}.{match[2]}{_CLOSE}", leaf)

    return map_leaves(hide, value)


def _reveal(leaf: Any) -> Any:
    return leaf.replace(_OPEN, "${").replace(_CLOSE, "}") if isinstance(leaf, str) else leaf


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
    value = _parse(key, _hide(key, text), as_list=is_axis)
    if is_axis and value is not None and not isinstance(value, dict):
        value = {"values": _choose(key, (node.get(rest) or {}).get("values"), value)}
        value |= _chosen_zip(node.get(rest) or {}, value["values"])
    node[rest] = (
        {**node[rest], **value} if isinstance(value, dict) and isinstance(node.get(rest), dict) else value
    )


def _choose(key: str, old: Any, new: Any) -> Any:
    """On an axis of labelled values, a list picks labels."""
    if not isinstance(old, dict):
        return new
    labels = checks.listed(new)
    checks.known_keys(key, labels, list(old))
    return {label: old[label] for label in labels}


def _chosen_zip(axis: dict[str, Any], values: Any) -> dict[str, Any]:
    """Zipped columns follow when an override picks some of an axis's values."""
    old, new = (
        list(x) if isinstance(x, dict) else checks.listed(expand_ranges(x))
        for x in (axis.get("values"), values)
    )
    if not isinstance(axis.get("zip"), dict) or not all(value in old for value in new):
        return {}
    columns = {name: checks.listed(column) for name, column in expand_ranges(axis["zip"]).items()}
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
        return text
    try:
        return parse_yaml(text)
    except InputError as error:
        raise InputError(f"cannot read the value of {key}: {error}") from None

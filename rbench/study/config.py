"""From command-line words to one resolved configuration."""

from collections.abc import Sequence
from dataclasses import dataclass, fields
from pathlib import Path
from typing import Any

from rbench.errors import InputError, did_you_mean
from rbench.study import checks
from rbench.study.cluster_settings import cluster_values
from rbench.study.escaping import TEXT_SECTIONS, unescape
from rbench.study.interpolation import resolve_formulas
from rbench.study.model import Aggregate
from rbench.study.nested import leaves
from rbench.study.overrides import override
from rbench.study.published import SHIPPED, published
from rbench.study.sequences import expand_sequences
from rbench.study.study_files import experiment_file, read_with_bases
from rbench.study.targets import SECTIONS
from rbench.study.unquoted import plain
from rbench.study.yaml_files import dump_yaml, read_yaml


@dataclass(frozen=True)
class Config:
    values: dict[str, Any]
    files: list[Path]  # the study's file, then those that it extends
    overridden: list[str]  # the dotted keys that the command line set

    def as_yaml(self) -> str:
        """The study as one file, without what says where it runs."""
        left_out = ("cluster", "out", "retry")
        return dump_yaml({key: value for key, value in self.values.items() if key not in left_out})


def compose_config(words: Sequence[str], cluster: str) -> Config:
    """`words` are `+exp=NAME` or a file's path, and overrides, in any order. `cluster` is the default."""
    file, overrides = _sort_words(words)
    files = read_with_bases(file)
    try:
        defaults = {"name": file.stem} | read_yaml(SHIPPED / "conf" / "config.yaml")
        values = defaults | _merged([each.content for each in files])
        # The command line's last word on it comes first, then the file, then those that it extends.
        asked = [text for key, text in reversed(overrides) if key == "cluster"]
        asked += [each.cluster for each in reversed(files)]
        values["cluster"] = cluster_values(next(filter(None, asked), cluster))
        for key, text in overrides:
            if key != "cluster":
                override(values, key, text)
        # Shell lines in the cluster's settings have ${...} of their own.
        settings = values.pop("cluster")
        values = _expanded(unescape(_interpolated(values) | {"cluster": settings}))
    except InputError as error:
        raise InputError(f"{file.name}: {error}") from None
    paths = list(dict.fromkeys(each.path for each in reversed(files)))
    return Config(values, paths, [key for key, text in overrides if text is not None])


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


def _expanded(values: dict[str, Any]) -> dict[str, Any]:
    """Work out formulas and sequences. Only settings and the grid's values stay Unquoted, for their functions."""
    expanded = {}
    for key, value in values.items():
        if key not in (*TEXT_SECTIONS, "cluster"):
            value = resolve_formulas(key, value)
        if key not in ("description", "source", "notes", "labels"):
            value = expand_sequences(value)
        if key in SECTIONS and isinstance(value, dict):
            value = {name: _plain_keys(SECTIONS[key], entry) for name, entry in value.items()}
        elif key not in ("problem", "grid"):
            value = plain(value)
        expanded[key] = value
    if isinstance(expanded.get("grid"), dict):
        expanded["grid"] = {name: _without_rows(name, axis) for name, axis in expanded["grid"].items()}
    return expanded


def _plain_keys(kind: Any, entry: Any) -> Any:
    """Read what is Unquoted under rbench's own keys of a method, metric or the like, and leave its settings."""
    if not isinstance(entry, dict):
        return plain(entry)
    own = {"_target_", *(field.name for field in fields(kind))} - {"settings", "aggregate"}
    entry = {key: plain(value) if key in own else value for key, value in entry.items()}
    if "aggregate" in entry:
        entry["aggregate"] = _plain_keys(Aggregate, entry["aggregate"])
    return entry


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
        for column in row:
            columns.setdefault(column, label)
    for column in columns:
        for label, row in rows.items():
            if column not in row:
                raise InputError(
                    f"{where}.{label} has no {column!r}, which {columns[column]} has. Every row needs the same "
                    f"settings.{did_you_mean(column, row.keys() - rows[columns[column]].keys())}"
                )
    zipped = {column: [row[column] for row in rows.values()] for column in columns}
    # A setting with the axis's own name gives its values. Otherwise the labels do.
    values = dict(zip(rows, zipped.pop(name, rows), strict=True))
    return {"values": values, "zip": zipped, **({"to": axis["to"]} if "to" in axis else {})}


def _sort_words(words: Sequence[str]) -> tuple[Path, list[tuple[str, str | None]]]:
    files = []
    overrides: list[tuple[str, str | None]] = []
    for word in words:
        key, equals, text = word.lstrip("+").partition("=")
        if key == "exp" and equals:
            files.append(experiment_file(text))
        elif word.lower().endswith((".yaml", ".yml")) and (not equals or Path(word).is_file()):
            files.append(Path(word).expanduser().absolute())
        elif word.startswith("~") and "/" not in key:
            overrides.append((key[1:], None))
        elif equals and not word.startswith("-"):
            overrides.append((key, text))
        else:
            is_experiment = word in published("experiment")
            hint = f" Did you mean +exp={word}?" if is_experiment else " See `rbench --help`."
            raise InputError(f"{word!r} is not a command, a .yaml file or an override such as seed=1.{hint}")
    if len(files) != 1:
        raise InputError(
            "name one study: a .yaml file, or +exp=NAME for one of those that `rbench list` shows."
        )
    return files[0], overrides

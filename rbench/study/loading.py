"""Build the Study and the Options that a configuration describes."""

import dataclasses
import importlib.util
import shlex
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from functools import partial
from pathlib import Path
from typing import Any

from rbench.errors import InputError, did_you_mean
from rbench.study import checks
from rbench.study.binding import bind
from rbench.study.calls import read_settings
from rbench.study.config import Config, compose_config
from rbench.study.estimators import is_estimator
from rbench.study.expected import signature
from rbench.study.importing import cause_of, import_dotted, importable
from rbench.study.interpolation import FromAxis
from rbench.study.model import Aggregate, Axis, Method, Study
from rbench.study.options import OPTION_KEYS, Options, build_options
from rbench.study.published import SHIPPED
from rbench.study.targets import SECTIONS, foreign_function, is_foreign, role_of

_STUDY_KEYS = [field.name for field in dataclasses.fields(Study)]


@contextmanager
def load_study(words: Sequence[str], cluster: str = "local") -> Iterator[tuple[Study, Options]]:
    """Yield what the command-line `words` ask for. Meanwhile, modules beside the file are importable."""
    config = compose_config(words, cluster)
    folders = [file.parent for file in config.files if not file.is_relative_to(SHIPPED / "conf")]
    with importable([*folders, Path.cwd()]):
        try:
            study = _build_study(config.values)
            _check_overrides(study, config)
            options = build_options(
                **{key: config.values.get(key) for key in OPTION_KEYS},
                command=shlex.join(["python", "-m", "rbench", *words]),
                config=config.as_yaml(),
                folder=config.files[0].parent,
            )
        except InputError as error:
            raise InputError(f"{config.files[0].name}: {error}") from None
        yield study, options


def _build_study(values: dict[str, Any]) -> Study:
    checks.known_keys("a study", values, [*_STUDY_KEYS, *OPTION_KEYS, "requires", "vars"])
    for module in checks.listed(values.get("requires") or []):
        package = str(module).partition(".")[0]
        if importlib.util.find_spec(package) is None:
            raise InputError(
                f"this study needs {package}, which is not installed. Run: pip install {package}"
            )
    for key in ("problem", "methods", "metrics"):
        if not values.get(key):
            raise InputError(f"the study has no `{key}`. It needs a problem, methods and metrics.")
    fields = {key: value for key, value in values.items() if key in _STUDY_KEYS and value is not None}
    fields["problem"] = _function("problem", values["problem"])
    for section, kind in SECTIONS.items():
        entries = checks.mapping(section, fields.get(section, {}))
        for name, entry in entries.items():
            if isinstance(entry, dict) and "_target_" not in entry:
                hint = did_you_mean(name, set(entries) - {name}) or _misspelt_target(entry)
                raise InputError(f"{section}.{name} has no `_target_`, the function to call.{hint}")
        fields[section] = {
            name: _part(kind, f"{section}.{name}", e) for name, e in entries.items() if e is not None
        }
    fields["grid"] = {
        name: _axis(name, axis) for name, axis in fields.get("grid", {}).items() if axis is not None
    }
    return Study(**fields)


def _misspelt_target(entry: dict[str, Any]) -> str:
    return "".join(f" Write `_target_` for {key!r}." for key in entry if did_you_mean(key, ["_target_"]))


def _axis(name: str, axis: dict[str, Any]) -> Axis:
    checks.known_keys(f"grid.{name}", axis, ("values", "to", "zip"))
    return Axis(**{"values": [], **_with_targets(f"grid.{name}", axis)})


def _part(kind: Any, where: str, entry: Any) -> Any:
    """rbench's own keys become fields, and the others settings. A target of this `kind` gives the defaults."""
    entry = {"_target_": entry} if isinstance(entry, str) else checks.mapping(where, entry)
    own = [field.name for field in dataclasses.fields(kind) if field.name != "function"]
    fields = {key: entry.pop(key) for key in own if key in entry}
    target = _import_target(where, entry, kind)
    part = target if isinstance(target, kind) else kind(target)
    settings = entry | checks.mapping(f"{where}.settings", fields.get("settings", {}))
    settings = _with_targets(where, _with_dotted_names(part.function, settings))
    fields["settings"] = {**part.settings, **settings}
    if isinstance(fields.get("aggregate"), dict):
        fields["aggregate"] = _part(Aggregate, f"{where}.aggregate", fields["aggregate"])
    return dataclasses.replace(part, **fields)


def _function(where: str, entry: Any) -> Any:
    entry = {"_target_": entry} if isinstance(entry, str) else checks.mapping(where, entry)
    function = _import_target(where, entry)
    settings = _with_targets(where, _with_dotted_names(function, entry))
    return partial(function, **read_settings(where, function, settings)) if entry else function


def _with_dotted_names(function: Any, settings: dict[str, Any]) -> dict[str, Any]:
    """An override reads R's `conf.level=0.9` as {conf: {level: 0.9}}. Give it its name back."""
    names = signature(function).parameters if hasattr(type(function), "__fingerprint__") else {}
    joined: dict[str, Any] = {}
    for key, value in settings.items():
        if isinstance(value, dict) and key not in names and any(name.startswith(f"{key}.") for name in names):
            joined |= _with_dotted_names(function, {f"{key}.{inner}": item for inner, item in value.items()})
        else:
            joined[key] = value
    return joined


def _with_targets(where: str, value: Any) -> Any:
    """Inside a setting, `_target_` stands for that function with its settings, and `_call_` for its result."""
    if isinstance(value, dict):
        if "_call_" in value:
            entry = {"_target_" if key == "_call_" else key: item for key, item in value.items()}
            function = _function(where, entry)
            try:
                return function()
            except InputError:
                raise
            except Exception as error:
                raise InputError(f"{where}: calling {value['_call_']} fails: {cause_of(error)}") from error
        if "_target_" in value:
            return _function(where, value)
        return {key: _with_targets(f"{where}.{key}", item) for key, item in value.items()}
    return [_with_targets(where, item) for item in value] if isinstance(value, list) else value


def _import_target(where: str, entry: dict[str, Any], kind: type | None = None) -> Any:
    """Take `_target_` out of `entry`, and return the function, or the part of this `kind`, that it names."""
    entry.pop("_partial_", None)
    target = entry.pop("_target_", None)
    if target is None:
        raise InputError(f"{where} has no `_target_`, the function to call.{_misspelt_target(entry)}")
    names = str(target).split(".")
    is_dotted = len(names) > 1 and all(name.isidentifier() for name in names)
    if is_foreign(target) and not (is_dotted and _is_in_python(target)):
        return foreign_function(where, target, "problem" if where == "problem" else role_of(kind))
    if not is_dotted:
        raise InputError(f"{where}._target_ must be module.function, such as numpy.mean, not {target!r}.")
    found = import_dotted(where, target)
    is_part = kind is not None and isinstance(found, kind)
    if not (callable(found) or is_part or (kind is Method and is_estimator(found))):
        raise InputError(f"{where}._target_ is {target}, which is not a function.")
    return found


def _is_in_python(target: str) -> bool:
    """`model.m` may be the function m of a module, if there is no such file."""
    return not Path(target).is_file() and importlib.util.find_spec(target.partition(".")[0]) is not None


def _check_overrides(study: Study, config: Config) -> None:
    """Refuse an override that an axis would silently replace."""
    for call in bind(study).calls():
        for name, value in call.settings.items():
            key = f"{call.where}.{name}"
            if key not in config.overridden or not isinstance(value, FromAxis):
                continue
            axis: Any = study.grid[value.axis]
            if key in checks.listed(axis.to or ()) or (call.where == "problem" and name == value.column):
                raise InputError(
                    f"the override {key} would have no effect, as the grid axis {value.axis!r} sets it. "
                    f"Write grid.{value.axis}=[...] instead, or remove the axis with '~grid.{value.axis}'."
                )

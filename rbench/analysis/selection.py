"""The parts that declarations of figures and claims share: names, numbers and `where`."""

import math
from collections.abc import Collection, Iterable, Mapping
from dataclasses import dataclass
from functools import cached_property
from typing import TYPE_CHECKING, Any

import numpy as np
import yaml

from rbench.errors import InputError, did_you_mean
from rbench.store.view import StudyInfo

if TYPE_CHECKING:
    import xarray as xr


type Where = dict[str, Any]  # for some axes: a value, a list of values, or a range {min:, max:}


class NotInRun(Exception):
    """A declaration is well formed, but about something that this run does not have."""


def plain(value: Any) -> str:
    """Write an axis value briefly."""
    return f"{value:.12g}" if isinstance(value, float) else str(value)


def is_number(value: Any) -> bool:
    return isinstance(value, int | float) and not isinstance(value, bool) and not math.isnan(value)


def as_list(value: Any) -> list[Any]:
    return [] if value is None else list(value) if isinstance(value, list | tuple) else [value]


def as_builtin(value: Any) -> Any:
    """Replace arrays, ranges and NumPy's numbers, at any depth, by the lists and numbers that YAML would give."""
    if isinstance(value, Mapping):
        return {as_builtin(key): as_builtin(part) for key, part in value.items()}
    if isinstance(value, list | tuple | range):
        return [*map(as_builtin, value)]
    return np.asarray(value).tolist() if hasattr(value, "__array__") else value


def names(value: Any, key: str) -> list[str]:
    if not all(isinstance(name, str) for name in as_list(value)):
        raise InputError(f"{key} takes a name or a list of names, not {value!r}.")
    return list(dict.fromkeys(as_list(value)))


def one_of(value: Any, choices: Collection[Any], what: str) -> Any:
    if not any(value == choice for choice in choices):
        listed = ", ".join(map(str, choices)) or "none"
        raise InputError(f"there is no {what} {value!r}. There are: {listed}." + did_you_mean(value, choices))
    return value


def known_entries(declaration: Any, keys: Collection[str]) -> dict[str, Any]:
    """Return a mapping's entries that are not null, refusing unknown keys."""
    if not isinstance(declaration, Mapping):
        raise InputError(f"expected keys and values, not {declaration!r}.")
    entries = as_builtin(declaration).items()
    return {one_of(key, keys, "key"): value for key, value in entries if value is not None}


def bounds(value: Any, key: str) -> tuple[float | None, float | None]:
    """Read `[low, high]`, of which either may be null."""
    ends = as_list(value)
    if len(ends) != 2 or not all(end is None or is_number(end) for end in ends) or ends == [None, None]:
        raise InputError(f"{key} takes two numbers, [low, high], not {value!r}.")
    return ends[0], ends[1]


@dataclass(frozen=True)
class Vocabulary:
    """The names that a study's declarations may use."""

    info: StudyInfo

    @cached_property
    def config(self) -> dict[str, Any]:
        config = yaml.load(self.info.config, getattr(yaml, "CSafeLoader", yaml.SafeLoader))
        return config if isinstance(config, dict) else {}

    def known(self, name: Any, choices: Collection[str], what: str, section: str) -> str:
        """Return the name if it is in `choices`. One that the study's `section` sets to null is absent, not wrong."""
        if isinstance(name, str) and name not in choices:
            entries = self.config.get(section)
            if isinstance(entries, dict) and name in entries and entries[name] is None:
                raise NotInRun(f"This run has no {what} {name!r}")
        return one_of(name, choices, what)

    def metric(self, name: Any) -> str:
        if name is None:
            return next(iter(self.info.metrics))
        return self.known(name, [*self.info.metrics, "seconds"], "metric", "metrics")

    def axis(self, name: Any, variables: Iterable[str]) -> str:
        """Check an axis of these variables. Those of examples and of functions are known only later."""
        axes = list(self.info.axes)
        for variable in variables:
            metric = self.info.metrics.get(variable)
            known_later = variable in self.info.examples or (metric and metric.aggregate == "function")
            if known_later and isinstance(name, str):
                return name
            axes += metric.dims if metric else []
        return self.known(name, dict.fromkeys(axes), "axis", "grid")

    def where(self, where: Any, variables: Collection[str]) -> Where:
        if not isinstance(where or {}, Mapping):
            raise InputError(f"where takes axes and their values, such as {{n: 100}}, not {where!r}.")
        for axis, wanted in (where or {}).items():
            self.axis(axis, variables)
            values = as_list(wanted)
            if isinstance(wanted, Mapping):
                if not all(map(is_number, known_entries(wanted, ["min", "max"]).values())):
                    raise InputError(f"the range of {axis!r} takes numbers, not {dict(wanted)!r}.")
            elif not values or not all(isinstance(value, str | int | float) for value in values):
                raise InputError(f"{axis!r} takes a value, a list or {{min: ..., max: ...}}, not {wanted!r}.")
        return dict(where or {})


def positions(axis: str, labels: list[Any], wanted: Any, *, strict: bool) -> int | list[int]:
    """Find what `where` asks of one axis. Unless `strict`, a list may name values that are not there."""
    if isinstance(wanted, Mapping):
        if not all(map(is_number, labels)):
            raise InputError(f"{axis!r} has labels, so it takes no range. List the values instead.")
        low, high = (wanted.get(end) for end in ("min", "max"))
        found = [
            index
            for index, label in enumerate(labels)
            if (low is None or label >= low or _same(label, low))
            and (high is None or label <= high or _same(label, high))
        ]
    else:
        found = []
        for value in as_list(wanted):
            matches = [index for index, label in enumerate(labels) if _same(label, value)]
            if not matches and labels and value in ("first", "last"):
                matches = [0 if value == "first" else len(labels) - 1]
            if not matches and strict:
                hint = did_you_mean(value, labels) if isinstance(value, str) else ""
                raise NotInRun(
                    f"This run has no {axis} = {plain(value)}" + (f" ({hint.strip()})" if hint else "")
                )
            found += matches[:1]
    if not found:
        raise NotInRun(f"This run has no {axis} in {wanted}")
    return list(dict.fromkeys(found)) if isinstance(wanted, Mapping | list | tuple) else found[0]


def _same(label: Any, value: Any) -> bool:
    if is_number(label) and is_number(value):
        return math.isclose(label, value, rel_tol=1e-12)
    return str(label).lower() == str(value).lower() if isinstance(value, bool) else str(label) == str(value)


def select[T: (xr.DataArray, xr.Dataset)](array: T, where: Where, *, strict: bool = True) -> T:
    """Apply `where` to the axes that the array has. A single value leaves a scalar coordinate."""
    labels = {axis: array[axis].values.tolist() for axis in where if axis in array.dims}
    return array.isel({axis: positions(axis, labels[axis], where[axis], strict=strict) for axis in labels})

"""Checks of single values that a user typed. Each names the place and the likely fix."""

import math
from collections.abc import Collection, Iterable, Mapping
from numbers import Real
from typing import Any

from rbench.errors import InputError, did_you_mean

STORE_NAMES = ("estimator", "realization", "status", "seconds", "warned", "cpu_type", "planned", "replicate")
_XARRAY_KEYWORDS = ("method", "tolerance", "drop", "indexers", "missing_dims", "self")
_TABLE_COLUMNS = ("metric", "value", "se", "low", "high", "count", "failed")


def whole_number(where: str, value: Any, low: int, high: float = math.inf) -> int:
    if isinstance(value, bool) or not isinstance(value, Real) or value % 1 != 0 or value < low:
        raise InputError(f"{where} must be a whole number, at least {low}, not {value!r}.")
    if not value <= high:
        raise InputError(f"{where} is {value:,}, above the limit of {high:,}.")
    return int(value)  # type: ignore[call-overload]


def positive_or_none(where: str, value: Any, below: float = math.inf) -> float | None:
    if value is None:
        return None
    if isinstance(value, bool) or not isinstance(value, Real) or not 0 < float(value) < below:
        bound = f" and below {below:g}" if below < math.inf else ""
        raise InputError(f"{where} must be a number above 0{bound}, not {value!r}.")
    return float(value)


def flag(where: str, value: Any) -> bool:
    if not isinstance(value, bool):
        raise InputError(f"{where} must be true or false, not {value!r}.")
    return value


def one_of(where: str, value: Any, choices: Collection[str]) -> str:
    if not isinstance(value, str) or value not in choices:
        raise InputError(
            f"{where} is {value!r}, not one of {', '.join(choices)}.{did_you_mean(value, choices)}"
        )
    return value


def mapping(where: str, value: Any) -> dict[Any, Any]:
    if not isinstance(value, Mapping):
        raise InputError(f"{where} must be a mapping, such as {{name: ...}}, not {value!r}.")
    return dict(value)


def listed(value: Any) -> list[Any]:
    """A list, also from a single value that was written without brackets."""
    if isinstance(value, str | bytes | Mapping) or not isinstance(value, Iterable):
        return [value]
    return list(value.tolist() if getattr(value, "ndim", 0) == 1 else value)  # type: ignore[attr-defined]


def known_keys(where: str, keys: Iterable[Any], known: Collection[Any]) -> None:
    for key in keys:
        if key not in known:
            hint = did_you_mean(key, known) or f" The keys are {', '.join(map(str, known))}."
            raise InputError(f"{where} has no key {key!r}.{hint}")


def label(kind: str, name: Any) -> None:
    if not isinstance(name, str) or not name.strip():
        raise InputError(f"the {kind} name {name!r} must be text. Put it in quotes.")
    if "@" in name:
        raise InputError(f"the {kind} name {name!r} holds '@', which marks old versions. Choose another.")


def variable_name(kind: str, name: Any) -> None:
    """A name that becomes an xarray variable, and a folder in the store."""
    label(kind, name)
    if name in STORE_NAMES or name.endswith("_replicates"):
        raise InputError(f"the {kind} name {name!r} is taken by the results themselves. Choose another.")
    is_reserved = name.startswith((".", "__")) or name == "zarr.json"
    if is_reserved or set(name) & set("/\\\0") or len(name.encode()) > 200:
        raise InputError(
            f"the {kind} name {name!r} cannot be a folder's name (no slash, no leading dot, at most 200 bytes). "
            "Choose another, and give the text to show under `labels`."
        )


def axis_name(name: Any) -> None:
    variable_name("axis", name)
    if name in _XARRAY_KEYWORDS + _TABLE_COLUMNS:
        owner = "a keyword of xarray's .sel()" if name in _XARRAY_KEYWORDS else "a column of summary.csv"
        raise InputError(
            f"the axis name {name!r} is {owner}. Choose another; a grid axis can still set that parameter, "
            f"as in `{name}_: {{values: [...], to: [problem.{name}]}}`."
        )

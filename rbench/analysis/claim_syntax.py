"""Reads an entry of `claims:` into one-sided conditions on a subject and its targets."""

from collections.abc import Mapping
from dataclasses import dataclass, field
from typing import Any

from rbench.analysis.selection import (
    NotInRun,
    Vocabulary,
    Where,
    as_list,
    bounds,
    is_number,
    known_entries,
    names,
    one_of,
)
from rbench.errors import InputError
from rbench.study.model import Claim

RELATIONS = ("below", "above", "at_most", "at_least", "about", "between", "matches", "falls", "rises")
_OPTIONS = {
    "by": ("below", "above"),
    "factor": ("below", "above"),
    "tolerance": ("at_most", "at_least", "about"),
}
_KEYS = tuple(Claim.__annotations__)


@dataclass(frozen=True)
class Condition:
    """The subject is above (side 1) or below (side -1) `scale * target + shift`, give or take a share."""

    side: int
    scale: float = 1.0
    shift: float = 0.0
    share: float = 0.0
    strict: bool = False  # a tie contradicts it
    presumed: bool = False  # it holds unless it is contradicted


@dataclass(frozen=True)
class Side:
    """A metric of a method at some points. No method means the subject's own."""

    metric: str
    method: str | None = None
    where: Where = field(default_factory=dict)


@dataclass(frozen=True)
class ParsedClaim:
    metric: str
    methods: list[str]
    where: Where
    relation: str
    targets: list[float | str | Side]  # text is a reference
    conditions: list[Condition]
    over: str
    axis: str  # of a trend
    minus: str | None  # a method whose values are subtracted from those of the subject and of its targets


def text_of(declaration: Any) -> str:
    text = known_entries(declaration, _KEYS).get("text")
    if not isinstance(text, str) or not text:
        raise InputError("it needs a text that states it.")
    return text


def parse_claim(declaration: Any, vocabulary: Vocabulary) -> ParsedClaim:
    """Raise InputError if the claim is malformed, and NotInRun if it is not about this run."""
    text_of(declaration)
    keys = known_entries(declaration, _KEYS)
    if "untested" in keys:
        raise NotInRun(str(keys["untested"]))
    relations = [key for key in keys if key in RELATIONS]
    if len(relations) != 1:
        raise InputError(f"it needs exactly one of {', '.join(RELATIONS)}, or untested.")
    relation = relations[0]
    for option, takers in _OPTIONS.items():
        if option in keys and relation not in takers:
            raise InputError(f"{option} goes with {' or '.join(takers)}, not with {relation}.")
    over = one_of(keys.get("over", "all"), ("all", "any", "mean"), "choice of `over`")
    conditions = _conditions(relation, keys)
    metric = vocabulary.metric(keys.get("metric"))
    where = vocabulary.where(keys.get("where"), [metric])
    methods = names(keys.get("method"), "method")
    if not isinstance(keys.get("minus", ""), str):
        raise InputError(f"minus takes one method, not {keys['minus']!r}.")
    axis, targets = "", []
    if relation in ("falls", "rises"):
        axis = vocabulary.axis(keys[relation], [metric])
        if axis in where and not isinstance(where[axis], Mapping | list):
            raise InputError(f"{relation} needs several values of {axis!r}, but `where` selects one.")
    elif relation != "between":
        targets = [_target(target, metric, where, vocabulary) for target in as_list(keys[relation])]
        if not targets:
            raise InputError(f"{relation} needs a target.")
    _check_given(keys.get("given", {}), vocabulary.config)
    return ParsedClaim(
        metric, methods, where, relation, targets or [0.0], conditions, over, axis, keys.get("minus")
    )


def _target(target: Any, metric: str, where: Where, vocabulary: Vocabulary) -> float | str | Side:
    if is_number(target):
        return float(target)
    if isinstance(target, str):
        return target if target in vocabulary.info.references else Side(metric, target, where)
    if not isinstance(target, Mapping):
        raise InputError(f"a target is a number, a name or {{method:, metric:, where:}}, not {target!r}.")
    keys = known_entries(target, ("method", "metric", "where"))
    if not isinstance(keys.get("method", ""), str):
        raise InputError("a target has one method. List several targets instead.")
    other = vocabulary.metric(keys.get("metric", metric))
    functions = [name for name, info in vocabulary.info.metrics.items() if info.aggregate == "function"]
    if (metric in functions) != (other in functions):
        raise InputError(
            f"{metric!r} and {other!r} cannot be paired, as only one is aggregated by a function."
        )
    return Side(other, keys.get("method"), where | vocabulary.where(keys.get("where"), [other]))


def _conditions(relation: str, keys: dict[str, Any]) -> list[Condition]:
    side = -1 if relation in ("below", "at_most", "falls") else 1
    if relation == "between":
        low, high = _ordered(keys["between"], "between")
        return [Condition(side, shift=end) for side, end in ((1, low), (-1, high)) if end is not None]
    if relation == "matches":
        return [Condition(side, presumed=True) for side in (1, -1)]
    if relation in _OPTIONS["tolerance"]:
        amount, share = _tolerance(keys.get("tolerance", "5%" if relation == "about" else 0))
        sides = (1, -1) if relation == "about" else (side,)
        return [Condition(side, shift=-side * amount, share=share) for side in sides]
    conditions = [Condition(side, strict=True)]
    for key, least in (("by", 0), ("factor", 1)):
        if key not in keys:
            continue
        ends = _ordered([keys[key], None] if is_number(keys[key]) else keys[key], key)
        for toward, end in zip((side, -side), ends, strict=True):
            if end is None:
                continue
            if end < least:
                raise InputError(f"{key} is at least {least}, not {end}.")
            conditions.append(
                Condition(toward, shift=side * end) if key == "by" else Condition(toward, scale=end**side)
            )
    return conditions


def _ordered(value: Any, key: str) -> tuple[float | None, float | None]:
    low, high = bounds(value, key)
    if low is not None and high is not None and low > high:
        raise InputError(f"{key} takes the lower end first, not {value!r}.")
    return low, high


def _tolerance(value: Any) -> tuple[float, float]:
    if is_number(value) and value >= 0:
        return value, 0.0
    if isinstance(value, str) and value.endswith("%") and value[:-1].strip().replace(".", "", 1).isdecimal():
        return 0.0, float(value[:-1]) / 100
    raise InputError(f"tolerance is a number or a share such as 5%, not {value!r}.")


def _check_given(given: Any, config: dict[str, Any]) -> None:
    if not isinstance(given, Mapping):
        raise InputError(f"given takes paths and values, such as {{problem.path: null}}, not {given!r}.")
    for path, wanted in given.items():
        found: Any = config
        keys = str(path).split(".")
        while keys and isinstance(found, dict):
            found = found.get(keys.pop(0))
        if (None if keys else found) != wanted:
            raise NotInRun(f"It is about {path} = {wanted}, and this run has {found}")

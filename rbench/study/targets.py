"""Turn what a study names as a function into one: a file of MATLAB code or R, or a model to fit."""

import os
import re
from collections.abc import Mapping
from dataclasses import replace
from functools import partial
from typing import TYPE_CHECKING, Any

from rbench import foreign
from rbench.errors import InputError
from rbench.study.estimators import FitAndPredict, is_estimator
from rbench.study.model import Example, Method, Metric, Reference, Study

if TYPE_CHECKING:
    from rbench.foreign.functions import Role

SECTIONS: dict[str, Any] = {
    "methods": Method,
    "metrics": Metric,
    "examples": Example,
    "references": Reference,
}
_ROLES: dict[Any, Role] = {Method: "method", Metric: "metric", Example: "metric"}


def with_functions(study: Study) -> Study:
    """Return `study` with a Python callable in each place that needs one."""
    sections: dict[str, Any] = {
        section: {name: _part(f"{section}.{name}", entry, kind) for name, entry in entries.items()}
        for section, kind in SECTIONS.items()
        if isinstance(entries := getattr(study, section), Mapping)
    }
    if is_foreign(study.problem):
        sections["problem"] = foreign_function("problem", study.problem, "problem")
    return replace(study, **sections)


def is_foreign(target: Any) -> bool:
    """Whether `target` has the form of `lrut.m` or `tests.R:welch`."""
    return isinstance(target, str | os.PathLike) and bool(re.search(r"\.[mRr](:[\w.]+)?$", os.fspath(target)))


def role_of(kind: type | None) -> Role:
    return _ROLES.get(kind, "other")


def foreign_function(where: str, target: Any, role: Role) -> Any:
    try:
        return foreign.ForeignFunction(target, role)
    except InputError as error:
        raise InputError(f"{where}: {error}") from None


def _part(where: str, entry: Any, kind: Any) -> Any:
    part = entry if isinstance(entry, kind) else kind(entry)
    function: Any = part.function
    settings = part.settings
    if is_foreign(function):
        return replace(part, function=foreign_function(where, function, role_of(kind)))
    if kind is Method and isinstance(settings, Mapping):
        if type(function) is partial and not function.args:
            function, settings = function.func, {**function.keywords, **settings}
        if is_estimator(function):
            return replace(part, function=FitAndPredict(function, settings), settings=settings)
    return entry

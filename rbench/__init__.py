"""Distributed Monte Carlo benchmarks. Each public name is imported on first use."""

from importlib import import_module
from typing import Any

__version__ = "0.1.0"

_HOMES = {
    "Aggregate": "rbench.study.model",
    "Axis": "rbench.study.model",
    "Example": "rbench.study.model",
    "Method": "rbench.study.model",
    "Metric": "rbench.study.model",
    "Reference": "rbench.study.model",
    "Study": "rbench.study.model",
    "InputError": "rbench.errors",
    "NotApplicable": "rbench.errors",
    "RunError": "rbench.errors",
    "kernel": "rbench.compiled",
    "load": "rbench.store.reading",
    "run": "rbench.api.running",
}
__all__ = list(_HOMES)


def __getattr__(name: str) -> Any:
    if name not in _HOMES:
        raise AttributeError(f"module 'rbench' has no attribute {name!r}")
    return getattr(import_module(_HOMES[name]), name)


def __dir__() -> list[str]:
    return __all__

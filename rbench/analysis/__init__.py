"""Statistics of results: Dataset in, xarray or pandas out. docs/statistics.md states the methods."""

from importlib import import_module
from typing import Any

_HOMES = {
    "aggregate": "summary",
    "summarize": "summary",
    "leaderboard": "ranking",
    "compare": "ranking",
    "check_claims": "claims",
    "checkpoints": "precision",
    "precise_enough": "precision",
    "bootstrap_aggregate": "bootstrap",
}
__all__ = list(_HOMES)


def __getattr__(name: str) -> Any:
    if name not in _HOMES:
        raise AttributeError(f"module 'rbench.analysis' has no attribute {name!r}")
    return getattr(import_module(f"rbench.analysis.{_HOMES[name]}"), name)


def __dir__() -> list[str]:
    return __all__

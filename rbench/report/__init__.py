"""The report of a study: an HTML page, figures, tables and a leaderboard for the terminal."""

from importlib import import_module
from typing import Any

_HOMES = {
    "check": "declarations",
    "write": "folder",
    "write_index": "folder",
    "Report": "findings",
    "show": "terminal",
}
__all__ = list(_HOMES)


def __getattr__(name: str) -> Any:
    if name not in _HOMES:
        raise AttributeError(f"module 'rbench.report' has no attribute {name!r}")
    return getattr(import_module(f"rbench.report.{_HOMES[name]}"), name)


def __dir__() -> list[str]:
    return __all__

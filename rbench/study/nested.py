"""Walk through nested dicts, lists and tuples."""

from collections.abc import Callable
from typing import Any


def map_leaves(change: Callable[[Any], Any], value: Any) -> Any:
    """Apply `change` to all that is inside plain dicts, lists and tuples."""
    if type(value) is dict:
        return {key: map_leaves(change, item) for key, item in value.items()}
    if type(value) in (list, tuple):
        return type(value)(map_leaves(change, item) for item in value)
    return change(value)


def leaves(value: Any) -> list[Any]:
    """All that is inside plain dicts, lists and tuples."""
    found: list[Any] = []
    map_leaves(found.append, value)
    return found


def holds(value: Any, kind: type) -> bool:
    return any(isinstance(leaf, kind) for leaf in leaves(value))

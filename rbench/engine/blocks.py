"""Values of several realizations, as a list for plain functions and as a block for vectorized ones."""

from collections.abc import Callable, Iterable, Sequence
from dataclasses import dataclass
from functools import cached_property, partial
from operator import attrgetter, call
from typing import Any

import numpy as np

from rbench.engine.isolation import IMMUTABLE, is_record, isolate, rebuilt
from rbench.errors import InputError

type Rows = Sequence[int]  # counted from the first realization in hand, in ascending order
type _Copier = Callable[[Sequence[Any]], Iterable[Any]]
_IS_WRITEABLE, _HAS_OBJECTS = attrgetter("flags.writeable"), attrgetter("dtype.hasobject")


@dataclass(slots=True)
class Span:
    """The realizations in hand: a block if any function is vectorized, and otherwise as many as is quickest."""

    first: int
    size: int


class Values:
    """Either `items`, one for each of `rows`, or a `block` with all realizations along its first axes.

    It `is_padded` if its block may have stand-ins for some of the realizations.
    """

    def __init__(
        self, rows: Rows, items: list[Any] | None, block: Any = None, is_padded: bool = False
    ) -> None:
        self.rows, self._items, self._block = rows, items, block
        self.is_padded = is_padded or items is not None

    def at(self, rows: Rows) -> Sequence[Any]:
        if self._items is None:
            if type(self._block) is np.ndarray:
                return self._block[index_of(rows)]
            return [map_arrays(lambda array, row=row: array[row], self._block) for row in rows]  # type: ignore[misc]
        return self._items if rows == self.rows else [self._by_row[row] for row in rows]

    def copies(self, rows: Rows) -> Iterable[Any]:
        return self._copier(self.at(rows))

    def block(self, size: int, where: str) -> Any:
        """A realization that is not in hand is stood in for by one that is, so that a block's shape never varies."""
        if self._items is not None and self._block is None:
            sources = np.zeros(size, int)
            sources[index_of(self.rows)] = range(len(self.rows))
            self._block = map_arrays(lambda array: array[sources], _stacked(self._items, where))
        return self._block

    @cached_property
    def _by_row(self) -> dict[int, Any]:
        return dict(zip(self.rows, self._items or (), strict=True))

    @cached_property
    def _copier(self) -> _Copier:
        if self._items is not None:
            return _copier_for(self._items)
        if type(self._block) is not np.ndarray or self._block.dtype.hasobject:
            return partial(map, isolate)
        return partial(map, np.ndarray.__copy__) if self._block.ndim > 1 else iter


def _copier_for(items: Sequence[Any]) -> _Copier:
    """The quickest way to isolate each of some of `items`."""
    if (kinds := set(map(type, items))) <= IMMUTABLE:
        return iter
    if kinds == {np.ndarray} and all(map(_IS_WRITEABLE, items)) and not any(map(_HAS_OBJECTS, items)):
        return partial(map, np.ndarray.__copy__)
    if kinds == {tuple} and len(items) > 1 and set(map(len, items)) in ({2}, {3}, {4}):
        parts = [_copier_for(column) for column in zip(*items, strict=True)]
        return lambda some: zip(*map(call, parts, zip(*some, strict=True), strict=True), strict=True)
    return partial(map, isolate)


def index_of(rows: Rows, shift: int = 0) -> Any:
    if type(rows) is range:
        return slice(rows.start + shift, rows.stop + shift)
    return np.array(rows, int) + shift


def map_arrays(change: Callable[[np.ndarray], Any], block: Any) -> Any:
    kind = type(block)
    if kind is tuple or kind is list:
        return kind([map_arrays(change, item) for item in block])
    if kind is dict:
        return {key: map_arrays(change, item) for key, item in block.items()}
    if isinstance(block, np.ndarray):
        return change(block) if block.ndim else block
    return rebuilt(block, partial(map_arrays, change)) if is_record(block) else block


def as_block(size: int, where: str, value: Any, in_record: bool = False) -> Any:
    """Check what a vectorized function returned. Arrays come in C order, as stacked ones do, for the same bits."""
    kind = type(value)
    if kind is np.ndarray and value.ndim and len(value) == size:
        return np.ascontiguousarray(value)
    if kind is list and len(value) == size and _is_one_realization(value[0], size):
        return _stacked(value, where)  # a comprehension over the block
    if kind is tuple or kind is list:
        return kind([as_block(size, where, item, in_record) for item in value])
    if kind is dict:
        return {key: as_block(size, where, item, in_record) for key, item in value.items()}
    if is_record(value):
        return rebuilt(value, partial(as_block, size, where, in_record=True))
    shape = tuple(value.shape) if isinstance(getattr(value, "shape", None), tuple) else ()
    if hasattr(value, "columns"):
        raise InputError(
            f"{where} is declared vectorized, and returned a table. Return a dict of its columns."
        )
    if shape[:1] == (size,):
        return value if np.ma.isMaskedArray(value) else np.ascontiguousarray(value)
    if value is None or (in_record and not shape):
        return value
    raise InputError(
        f"{where} is declared vectorized, so what it returns must have the {size} realizations of a block along its "
        f"first axis. It returned {f'the shape {shape}' if shape else f'one {kind.__name__}'}. Keep that axis, as "
        "`mean(axis=1)` does, or leave the function out of `vectorized`."
    )


def _is_one_realization(item: Any, size: int) -> bool:
    return type(item) not in (tuple, dict) and np.shape(item)[:1] != (size,)


def _stacked(items: Sequence[Any], where: str, *, in_record: bool = False) -> Any:
    first, kind = items[0], type(items[0])
    try:
        if first is None and not any(item is not None for item in items):
            return None
        if kind is tuple or kind is list:
            return kind([_stacked(parts, where) for parts in zip(*items, strict=True)])
        if kind is dict:
            return {key: _stacked([item[key] for item in items], where) for key in first}
        if is_record(first):
            fields = iter(zip(*(_fields(item) for item in items), strict=True))
            return rebuilt(first, lambda _: _stacked(next(fields), where, in_record=True))
        if any(isinstance(item, np.ndarray) and hasattr(item, "mask") for item in items):
            return np.ma.stack(items)
        if not hasattr(first, "columns") and not (stacked := np.array(items, order="C")).dtype.hasobject:
            return stacked
        if in_record:  # such as the dtype that one of SciPy's results remembers
            return first
        cause = f"they are of type {kind.__name__}"
    except InputError:
        raise
    except ValueError, KeyError, TypeError:
        cause = "their shapes differ"
    raise InputError(
        f"{where} is declared vectorized, but its arguments cannot be stacked into arrays: {cause}. "
        "Leave it out of `vectorized`."
    )


def _fields(record: Any) -> list[Any]:
    return [*(record if isinstance(record, tuple) else ()), *getattr(record, "__dict__", {}).values()]

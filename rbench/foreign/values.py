"""Values as bytes that Octave and R read and write with their own binary I/O.

A value is two doubles, its kind and a number, and then its content. The scripts in `scripts/` hold the other
side. Arrays are in column order.
"""

import dataclasses
import math
import struct
import sys
from abc import ABC, abstractmethod
from collections.abc import Mapping, Sequence
from enum import IntEnum
from os import PathLike, fspath
from typing import Any, BinaryIO

import numpy as np

from rbench.errors import InputError


class Kind(IntEnum):
    NULL = 0
    NUMBER = 1  # the number is the value
    TEXT = 2  # so many bytes of UTF-8
    ARRAY = 3  # so many axes; then the element type, the shape and the elements
    LIST = 4  # so many values
    DICT = 5  # so many pairs of a text and a value
    # The rest are lists of their parts.
    SPARSE = 6  # shape, rows, columns, entries
    STRINGS = 7  # which are missing, and their bytes, each ended by a zero
    FACTOR = 8  # codes, levels, whether they are ordered
    FRAME = 9  # a dict of columns, the rows' names or null
    TIME = 10  # seconds since 1970


_TYPES = [
    np.dtype(code) for code in ("f8", "f4", "c16", "c8", "i1", "i2", "i4", "i8", "u1", "u2", "u4", "u8", "?")
]
_R_INTEGER, _R_LOGICAL = len(_TYPES), len(_TYPES) + 1  # both int32, in which the least value is NA
_NA_INTEGER = -(2**31)
_NA_REAL = np.uint64(0x7FF00000000007A2).view(float)
_HEADER = struct.Struct("=dd")
_NUMBERS = (int, float, complex, np.number, np.bool_)


class Writer(ABC):
    """Writes the values of one call. Subclasses say what a language has for arrays, texts and tables."""

    language = ""

    def __init__(self) -> None:
        self.parts: list[Any] = []
        self.shapes: list[tuple[int, ...]] = []  # of the arrays in the data
        self._is_data = False

    def write(self, value: Any) -> None:
        if value is None:
            self.begin(Kind.NULL, 0)
        elif isinstance(value, float) or (_is_whole(value) and abs(int(value)) <= 2**53):
            self.begin(Kind.NUMBER, value)
        elif isinstance(value, str | PathLike):
            content = fspath(value).encode(errors="surrogateescape")
            self.begin(Kind.TEXT, len(content))
            self.parts.append(content)
        elif isinstance(value, Mapping):
            self._dict(value)
        elif isinstance(value, tuple) and hasattr(value, "_fields"):
            self._dict(dict(zip(value._fields, value, strict=True)))
        elif isinstance(value, list | tuple | range):
            self._sequence(value)
        elif _is_a(value, "pandas", "DataFrame"):
            self._frame(value)
        elif _is_a(value, "pandas", "Series", "Index", "Categorical"):
            self._column(sys.modules["pandas"].Series(value))
        elif _is_a(value, "scipy.sparse", "sparray", "spmatrix"):
            self._sparse(value)
        elif isinstance(value, _NUMBERS) or hasattr(value, "__array__"):
            self._any_array(np.asanyarray(value))
        elif dataclasses.is_dataclass(value) and not isinstance(value, type):
            self._dict({field.name: getattr(value, field.name) for field in dataclasses.fields(value)})
        else:
            raise self._refusal(f"a {type(value).__name__}")

    def write_list(self, items: Sequence[Any], kind: Kind = Kind.LIST) -> None:
        """Write a cell array or list, even of numbers."""
        self.begin(kind, len(items))
        for item in items:
            self.write(item)

    def write_arguments(self, arguments: Sequence[Any], data: int) -> None:
        """The first `data` arguments are the data, and the rest are settings."""
        self.begin(Kind.LIST, len(arguments))
        for index, argument in enumerate(arguments):
            self._is_data = index < data
            self.write(argument)
        self._is_data = False

    def begin(self, kind: Kind, number: Any) -> None:
        self.parts.append(_HEADER.pack(kind, number))

    def _dict(self, items: Mapping[Any, Any]) -> None:
        self.begin(Kind.DICT, len(items))
        for key, item in items.items():
            if not isinstance(key, str):
                raise self._refusal(f"a dict with the key {key!r}, which is not text,")
            self.write(key)
            self.write(item)

    def _sequence(self, items: Sequence[Any]) -> None:
        if _shape_of_numbers(items) is not None:
            self._any_array(as_doubles(np.array(items)))
        elif all(isinstance(item, str) for item in items):
            self._texts(np.array(items, object))
        else:
            self.write_list(items)

    def _sparse(self, matrix: Any) -> None:
        entries = (matrix if matrix.ndim == 2 else matrix.reshape((-1, 1))).tocoo()
        values = entries.data if entries.dtype.kind == "b" else entries.data + np.float64(0)
        if matrix.ndim > 2 or (values.dtype.kind == "c" and self.language == "R"):
            raise self._refusal(f"a sparse array of {matrix.dtype} with {matrix.ndim} axes")
        self.begin(Kind.SPARSE, 4)
        for part in (np.array(entries.shape, float), entries.row + 1.0, entries.col + 1.0, values):
            self._array(part)

    def _any_array(self, array: np.ndarray) -> None:
        if self._is_data:
            self.shapes.append(array.shape)
        if array.dtype.kind in "biufc" and array.real.itemsize <= 8:
            self._array(array)
        elif _holds_texts(array):
            if array.ndim == 1:
                self._texts(array)
            else:
                self.write(array.tolist())
        elif array.dtype.kind == "O" and array.ndim:
            self._sequence(array.tolist())
        else:
            raise self._refusal(f"an array of {array.dtype}" if array.ndim else f"the value {array}")

    def _elements(self, array: np.ndarray, code: int, shape: tuple[int, ...]) -> None:
        self.parts.append(struct.pack(f"={3 + len(shape)}d", Kind.ARRAY, len(shape), code, *shape))
        self.parts.append(np.asarray(array).ravel("F").view(np.uint8).data)

    @abstractmethod
    def _array(self, array: np.ndarray) -> None:
        """Write an array of numbers."""

    @abstractmethod
    def _texts(self, texts: np.ndarray) -> None:
        """Write a vector of texts."""

    def _column(self, column: Any) -> None:
        missing = column.isna().to_numpy()
        if column.dtype.kind in "biufc":
            plain = column.to_numpy(getattr(column.dtype, "numpy_dtype", None), na_value=0, copy=True)
            is_float = isinstance(column.dtype, np.dtype) and column.dtype.kind in "fc"
            self._any_array(column.to_numpy() if is_float else np.ma.array(plain, mask=missing))
        else:
            self._any_array(np.where(missing, np.array(None), column.to_numpy(object)))

    def _frame(self, frame: Any) -> None:
        if not frame.columns.map(str).is_unique:
            raise self._refusal("a table in which two columns have one name")
        self._dict({str(name): column for name, column in frame.items()})

    def _refusal(self, what: str) -> InputError:
        return InputError(
            f"{what} cannot be passed to {self.language}. Pass numbers, text, arrays, tables, or lists and "
            "dicts of them."
        )


class OctaveWriter(Writer):
    language = "Octave"

    def _array(self, array: np.ndarray) -> None:
        if np.ma.is_masked(array):
            array = np.ma.filled(array + np.float64(0), np.nan)
        dtype = np.dtype("f4") if array.dtype.str[1:] == "f2" else np.dtype(array.dtype.str[1:])
        shape = array.shape + (1,) * (2 - array.ndim)  # Octave's arrays have two axes or more
        self._elements(array.astype(dtype, copy=False), _TYPES.index(dtype), shape)

    def _texts(self, texts: np.ndarray) -> None:
        self.write_list(texts.tolist())


class RWriter(Writer):
    language = "R"

    def _array(self, array: np.ndarray) -> None:
        shape, kind = array.shape or (1,), array.dtype.kind
        if kind in "biu":
            known = np.ma.compressed(array) if np.ma.isMaskedArray(array) else array
            largest = max(-int(known.min(initial=0)), int(known.max(initial=0)))
            if largest < 2**31:
                whole = np.ma.filled(array.astype("i4"), _NA_INTEGER)
                return self._elements(whole, _R_LOGICAL if kind == "b" else _R_INTEGER, shape)
            if largest > 2**53:
                raise InputError(
                    f"R has no exact form of the integer {largest}. Pass it as a float or as text."
                )
        dtype = np.dtype(complex if kind == "c" else float)
        filled = np.ma.filled(array.astype(dtype, copy=False), _NA_REAL)
        return self._elements(filled, _TYPES.index(dtype), shape)

    def _texts(self, texts: np.ndarray) -> None:
        items = texts.tolist()
        content = "".join(f"{item or ''}\0" for item in items).encode(errors="surrogateescape")
        if content.count(0) != len(items):
            raise self._refusal("text with a zero character in it")
        self.begin(Kind.STRINGS, 2)
        self._array(np.array([item is None for item in items], bool))
        self._elements(np.frombuffer(content, "u1"), _TYPES.index(np.dtype("u1")), (len(content),))

    def _column(self, column: Any) -> None:
        if column.dtype == "category":
            codes, levels = column.cat.codes.to_numpy(int), column.cat.categories.map(str).to_numpy(str)
            self.write_list([np.ma.masked_equal(codes + 1, 0), levels, column.cat.ordered], Kind.FACTOR)
        elif column.dtype.kind == "M":
            self._any_array(column.to_numpy("datetime64[us]"))
        elif column.dtype.kind == "O" and not len(column):
            self._texts(np.array([], str))
        else:
            super()._column(column)

    def _any_array(self, array: np.ndarray) -> None:
        if array.dtype.kind == "M":
            self.write_list([(array - np.datetime64(0, "s")) / np.timedelta64(1, "s")], Kind.TIME)
        else:
            super()._any_array(array)

    def _frame(self, frame: Any) -> None:
        self.begin(Kind.FRAME, 2)
        super()._frame(frame)
        names = frame.index.map(str)
        is_counted = frame.index.equals(sys.modules["pandas"].RangeIndex(len(frame)))
        self.write(None if is_counted or not names.is_unique else names.to_numpy(str))


class Reader:
    """Reads the reply to a call whose data had arrays of the given `shapes`."""

    def __init__(self, file: BinaryIO, shapes: Sequence[tuple[int, ...]] = ()) -> None:
        self._file, self._shapes = file, shapes

    def read(self, *, scalars: bool = True) -> Any:
        """With `scalars`, a vector of one element is that element."""
        kind, number = _HEADER.unpack(self._file.read(_HEADER.size))
        if kind == Kind.NULL:
            return None
        if kind == Kind.NUMBER:
            return number if scalars else np.array([number])
        count = int(number)
        if kind == Kind.TEXT:
            text = self._file.read(count).decode(errors="replace")
            return text if scalars else np.array([text])
        if kind == Kind.LIST:
            return [self.read() for _ in range(count)]
        if kind == Kind.DICT:
            return {self.read(): self.read(scalars=scalars) for _ in range(count)}
        if kind == Kind.ARRAY:
            array = self._array(count)
        else:
            array = _FROM_PARTS[Kind(int(kind))](*(self.read(scalars=False) for _ in range(count)))
        if not scalars or not isinstance(array, np.ndarray) or array.shape != (1,):
            return array
        if np.ma.is_masked(array):
            return math.nan
        return array[0] if array.dtype.kind == "M" else array.item()

    def _array(self, ndim: int) -> np.ndarray:
        code, *shape = map(int, struct.unpack(f"={1 + ndim}d", self._file.read(8 + 8 * ndim)))
        flat = np.empty(math.prod(shape), _TYPES[code] if code < _R_INTEGER else "i4")
        self._file.readinto(flat.view(np.uint8).data)  # type: ignore[attr-defined]
        array = flat.reshape(self._shape(tuple(shape)), order="F")
        if code < _R_INTEGER:
            return array
        missing, array = array == _NA_INTEGER, array.astype(bool if code == _R_LOGICAL else np.int64)
        return np.ma.array(array, mask=missing) if missing.any() else array

    def _shape(self, shape: tuple[int, ...]) -> tuple[int, ...]:
        """Octave cannot tell (n,) from (n, 1), or (m, n) from (m, n, 1). An argument of that size tells."""
        size = math.prod(shape)
        is_vector = shape == (0, 0) or (len(shape) == 2 and 1 in shape)
        if size == 1 or (is_vector and (size,) in self._shapes):
            return (size,)
        alike = (given for given in self._shapes if given[: len(shape)] == shape and math.prod(given) == size)
        return min(alike, key=len, default=(size,) if is_vector else shape)


class RReader(Reader):
    def _shape(self, shape: tuple[int, ...]) -> tuple[int, ...]:
        """R tells them apart, but `%*%` makes a matrix of a vector."""
        had_vector = any(len(given) == 1 for given in self._shapes)
        return super()._shape(shape) if had_vector and len(shape) == 2 and 1 in shape else shape


def as_doubles(value: Any) -> Any:
    """An integer array as floats, where that is exact. Octave would round every result of its arithmetic."""
    is_whole = isinstance(value, np.ndarray) and value.dtype.kind in "iu"
    if is_whole and max(-int(value.min(initial=0)), int(value.max(initial=0))) <= 2**53:
        return value.astype(float)
    return value


def _is_whole(value: Any) -> bool:
    return isinstance(value, int | np.integer) and not isinstance(value, bool | np.timedelta64)


def _holds_texts(array: np.ndarray) -> bool:
    if array.dtype.kind == "O":
        return array.size > 0 and all(isinstance(item, str | None) for item in array.flat)
    return array.dtype.kind in "UT"


def _is_a(value: Any, module: str, *classes: str) -> bool:
    """Without importing the module."""
    imported = sys.modules.get(module)
    return imported is not None and any(isinstance(value, getattr(imported, name)) for name in classes)


def _shape_of_numbers(value: Any) -> tuple[int, ...] | None:
    """The shape of a list of numbers, or of equally long lists of them. Otherwise None."""
    if isinstance(value, _NUMBERS):
        return None if isinstance(value, int) and abs(value) >= 2**63 else ()
    if type(value) not in (list, tuple, range):
        return None
    inner = {_shape_of_numbers(item) for item in value} or {()}
    shape = inner.pop()
    return None if inner or shape is None else (len(value), *shape)


def _sparse(shape: np.ndarray, rows: np.ndarray, columns: np.ndarray, entries: np.ndarray) -> Any:
    from scipy import sparse

    rows, columns = (np.ravel(index).astype(int) - 1 for index in (rows, columns))
    return sparse.csc_array((np.ravel(entries), (rows, columns)), tuple(np.ravel(shape).astype(int)))


def _strings(missing: np.ndarray, content: np.ndarray) -> np.ndarray:
    texts = np.array(content.tobytes().decode(errors="replace").split("\0")[:-1], str)
    texts = texts.reshape(missing.shape, order="F")
    return np.where(missing, np.array(None), texts.astype(object)) if missing.any() else texts


def _factor(codes: np.ndarray, levels: np.ndarray, ordered: np.ndarray) -> Any:
    import pandas as pd

    return pd.Categorical.from_codes(np.ma.filled(codes, 0) - 1, levels.tolist(), bool(ordered[0]))


def _frame(columns: dict[str, Any], names: np.ndarray | None) -> Any:
    import pandas as pd

    def column(values: Any) -> Any:
        if np.ma.isMaskedArray(values):
            kind = pd.arrays.BooleanArray if values.dtype == bool else pd.arrays.IntegerArray
            return kind(values.data, values.mask)
        return list(values) if getattr(values, "ndim", 1) > 1 else values

    return pd.DataFrame({name: column(values) for name, values in columns.items()}, index=names)


def _time(seconds: np.ndarray) -> np.ndarray:
    with np.errstate(invalid="ignore"):  # NA
        return np.datetime64(0, "us") + np.round(seconds * 1e6).astype("timedelta64[us]")


_FROM_PARTS: dict[Kind, Any] = {
    Kind.SPARSE: _sparse,
    Kind.STRINGS: _strings,
    Kind.FACTOR: _factor,
    Kind.FRAME: _frame,
    Kind.TIME: _time,
}

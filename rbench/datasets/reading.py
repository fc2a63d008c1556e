"""What all readers share: finding a file, naming the cause of a failure, and checking the numbers."""

import gzip
import importlib
import math
import os
import re
import warnings
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager
from contextvars import ContextVar
from pathlib import Path
from typing import Any

import numpy as np

from rbench.errors import InputError, did_you_mean

Location = str | os.PathLike[str]
MAX_ENTRIES = 2**28  # of a dense array: 2 GiB as float64
_NOTES: ContextVar[list[str]] = ContextVar("notes")
_SHOWN: dict[Any, Any] = {}  # the warnings module's record, so that each is shown once


def locate(path: Location | None) -> Path:
    """Return the path of an existing file or folder."""
    if not isinstance(path, str | os.PathLike) or not str(path):
        raise InputError(f"path must name a file or folder, not {path!r}. Write problem.path=FILE.")
    found = Path(path).expanduser()
    if not found.exists():
        others = [other.name for other in found.parent.glob("*")]
        raise InputError(f"there is no file or folder {found}.{did_you_mean(found.name, others)}")
    if found.is_file() and not found.stat().st_size:
        raise InputError(f"{found} is empty.")
    return found


def suffix(path: Path) -> str:
    """The extension in lower case, without any `.gz`; `.idx` for MNIST's files, which have none."""
    name = path.name.lower().removesuffix(".gz")
    return ".idx" if name.endswith("-ubyte") else Path(name).suffix


def listing(folder: Path) -> list[Path]:
    """A folder's entries that are not hidden, with frame2 before frame10."""

    def order(path: Path) -> tuple[list[str | int], str]:
        parts = re.split(r"(\d+)", path.name.lower())
        return [int(part) if index % 2 else part for index, part in enumerate(parts)], path.name

    return sorted(folder.glob("[!.]*"), key=order)


@contextmanager
def reading(path: Path) -> Iterator[None]:
    """Name the file in a library's failure. On damaged files they raise errors of every type."""
    try:
        yield
    except InputError:
        raise
    except (PermissionError, IsADirectoryError) as error:
        raise InputError(f"cannot read {path}: {error.strerror}.") from error
    except Exception as error:
        cause = str(error).strip().partition("\n")[0].rstrip(".") or type(error).__name__
        raise InputError(
            f"{path} is truncated, damaged or not in the format that its name says ({cause})."
        ) from error


def warn(path: Path, what: str) -> None:
    """Within `one_warning`, say what was made of a file where that was not its only reading."""
    _NOTES.get().append(f"{path.name}: {what}.")


@contextmanager
def one_warning() -> Iterator[None]:
    """Join all that `warn` is given, since a run keeps one warning for each cell."""
    notes: list[str] = []
    with _NOTES.set(notes):
        yield
    if notes:
        warnings.warn_explicit(" ".join(notes), UserWarning, "<rbench>", 0, __name__, _SHOWN)


def import_extra(module: str, name: str, path: Path) -> Any:
    """Import a library that comes with one of rbench's extras."""
    try:
        return importlib.import_module(module)
    except ImportError:
        raise InputError(f"reading {path} needs {module}. Run: pip install 'rbench[{name}]'") from None


def read_bytes(path: Path) -> bytes:
    """A file's content, decompressed if it is gzipped. Browsers do that and keep the name, so the content decides."""
    with reading(path):
        content = path.read_bytes()
        return gzip.decompress(content) if content.startswith(b"\x1f\x8b") else content


def check_size(path: Path, shape: Sequence[int], what: str = "an array") -> None:
    entries = math.prod(map(int, shape))
    if entries > MAX_ENTRIES:
        raise InputError(
            f"{path} gives {what} of {' x '.join(map(str, shape))}, which is too large to make dense: "
            f"{8 * entries / 1e9:,.1f} GB, where the limit is {8 * MAX_ENTRIES / 1e9:.1f}. Use a part of it."
        )


def check_numbers(path: Path, array: np.ndarray) -> np.ndarray:
    """Return an array of real, finite numbers."""
    if array.dtype.kind not in "biuf":
        kind = "complex numbers" if array.dtype.kind == "c" else f"values of type {array.dtype}"
        raise InputError(f"{path} holds {kind}, and only real numbers will do.")
    if not array.size:
        raise InputError(f"{path} holds an empty array, of shape {array.shape}.")
    if array.dtype.kind == "f" and (bad := ~np.isfinite(array)).any():
        first = tuple(map(int, np.unravel_index(bad.argmax(), bad.shape)))
        raise InputError(
            f"{path} has NaN or infinity in {bad.sum():,} of its {array.size:,} entries, the first at index {first}. "
            "Fill them in, or cut them out."
        )
    return array


def from_indices(
    path: Path, indices: np.ndarray, values: np.ndarray, place: Callable[[int], str], shape: Any = None
) -> Any:
    """A sparse tensor from a row of `indices`, counted from 1, for each value. Values at one place add up."""
    from scipy.sparse import coo_array

    if indices.shape[1] < 2:
        raise InputError(f"{path} must have two or more columns of indices beside its column of values.")
    for column, size in zip(indices.T, [2**31] * indices.shape[1] if shape is None else shape, strict=True):
        if (bad := (column < 1) | (column > size) | (column != np.floor(column))).any():
            raise InputError(
                f"{path}, {place(int(bad.argmax()))}, has the index {column[bad.argmax()]:g}. "
                f"Indices are whole numbers from 1 to {size:,.0f}."
            )
    sizes = tuple(map(int, indices.max(axis=0) if shape is None else shape))
    return coo_array((values, tuple((column - 1).astype(np.int32) for column in indices.T)), shape=sizes)

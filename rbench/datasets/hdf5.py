"""HDF5 files (by pyfive), which include MATLAB's format 7.3."""

import mmap
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Any

import numpy as np

from rbench.datasets.reading import check_size, import_extra, reading
from rbench.errors import InputError

_NOT_NUMBERS = {"MATLAB_empty", "MATLAB_object_decode"}  # attributes of arrays that stand for something else


@contextmanager
def _opened(path: Path) -> Iterator[Any]:
    """pyfive gets a map of the file. Given the file itself, it misplaces the data that follow MATLAB's header."""
    pyfive = import_extra("pyfive", "formats", path)
    with (
        reading(path),
        path.open("rb") as file,
        mmap.mmap(file.fileno(), 0, access=mmap.ACCESS_READ) as mapped,
    ):
        try:
            yield pyfive.File(mapped)
        except (AssertionError, ImportError, KeyError, NotImplementedError, RuntimeError) as error:
            raise InputError(
                f"{path} is truncated, or uses a part of HDF5 that cannot be read, such as a compression plug-in, a "
                "link to another file, or chunks that were never written or written with libver='latest'. "
                "Save the array again with the defaults, or with gzip."
            ) from error


class LazyArray:
    """An array in a file, which is read only if it is chosen. MATLAB and Octave store the axes in reverse."""

    def __init__(self, path: Path, dataset: Any, reverse: bool) -> None:
        self._path, self._name, self._reverse = path, dataset.name, reverse
        self.shape = tuple(dataset.shape[::-1] if reverse else dataset.shape)
        self.size = int(np.prod(self.shape, dtype=float))
        is_complex = dataset.dtype.names in (("real", "imag"), ("r", "i"))
        self.dtype = np.dtype(
            complex if is_complex else bytes if dataset.dtype.kind == "O" else dataset.dtype
        )

    def __array__(self, dtype: Any = None, copy: Any = None) -> np.ndarray:
        check_size(self._path, self.shape)
        with _opened(self._path) as file:
            array = np.array(file[self._name][()])
        if array.dtype.names and self.dtype.kind == "c":
            array = array[array.dtype.names[0]] + 1j * array[array.dtype.names[1]]
        if self.dtype.kind == "S":
            array = np.strings.decode(array.astype(bytes), "utf-8")
        return array.T if self._reverse else array


def read_variables(path: Path) -> dict[str, Any]:
    """The arrays by name: `group/array`, or for a struct's field `struct.field`."""
    with _opened(path) as file:
        return dict(_walk(path, file, ""))


def _walk(path: Path, group: Any, prefix: str) -> Iterator[tuple[str, Any]]:
    for name in (name for name in group if not name.startswith("#")):  # MATLAB keeps its cells in #refs#
        try:
            node = group[name]
        except TypeError as error:
            if "NoneType" in str(error):  # pyfive stumbles over an empty dataset, which has no shape
                continue
            raise
        if not hasattr(node, "attrs"):  # a named type
            continue
        kind = node.attrs.get("MATLAB_class")
        if "OCTAVE_NEW_FORMAT" in node.attrs:
            node, kind = node["value"], node["type"][()]
        if "MATLAB_sparse" in node.attrs:
            yield prefix + name, _sparse(node)
        elif not hasattr(node, "shape"):
            yield from _walk(path, node, f"{prefix}{name}{'/' if kind is None else '.'}")
        elif kind not in (b"char", b"cell") and _NOT_NUMBERS.isdisjoint(node.attrs):
            yield prefix + name, LazyArray(path, node, reverse=kind is not None)


def _sparse(group: Any) -> Any:
    from scipy.sparse import csc_array

    starts = group["jc"][()]
    values, rows = (group[name][()] if name in group else np.zeros(0, int) for name in ("data", "ir"))
    return csc_array((values, rows, starts), shape=(int(group.attrs["MATLAB_sparse"]), len(starts) - 1))

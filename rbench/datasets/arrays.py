"""One tensor from a file of any supported kind."""

from pathlib import Path
from typing import TYPE_CHECKING, Any

import numpy as np

from rbench.datasets import containers, media, tables
from rbench.datasets.reading import Location, check_numbers, check_size, locate, suffix
from rbench.errors import InputError

if TYPE_CHECKING:
    from scipy.sparse import coo_array

TABLE_SUFFIXES = (".csv", ".tsv", ".txt", ".dat")


def read_array(path: Location | None, key: str | None = None) -> np.ndarray:
    """Return the dense array of finite, real numbers in a file or a folder of images.

    `key` names the array in a .npz or .mat file that has several. A CSV file is a matrix, unless `key` names its
    column of values: then each other column is an axis. Video and folders give (frame, row, column[, colour]).
    """
    path = locate(path)
    return dense(path, _read(path, key))


def read_sparse(path: Location | None, key: str | None = None) -> coo_array:
    """As `read_array`, but return the non-zero entries, so that a sparse tensor of any size will do."""
    from scipy.sparse import coo_array

    path = locate(path)
    tensor = _read(path, key)
    if isinstance(tensor, np.ndarray):
        places = np.nonzero(check_numbers(path, tensor))
        return coo_array((tensor[places].astype(float), places), shape=tensor.shape)
    if tensor.nnz:
        check_numbers(path, tensor.data)
    return coo_array(tensor, dtype=float)


def dense(path: Path, tensor: Any) -> np.ndarray:
    """Check a dense or sparse array, and return it dense."""
    sparse = not isinstance(tensor, np.ndarray)
    check_size(path, tensor.shape, "a sparse tensor" if sparse else "an array")
    return check_numbers(path, tensor.toarray() if sparse else tensor)


def _read(path: Path, key: str | None) -> Any:
    kind = "" if path.is_dir() else suffix(path)
    if kind in containers.SUFFIXES:
        return containers.choose_tensor(path, key, containers.read_variables(path))
    if kind in TABLE_SUFFIXES:
        return _matrix(path) if key is None else _long_table(path, key)
    if kind != ".tns" and not media.is_media(path):
        fix = "Pickles are never loaded. " if kind in (".pkl", ".pickle", ".pt", ".joblib") else ""
        raise InputError(
            f"{path} is of a kind that cannot be read. {fix}Use .npy, .npz, .mat, .tns, .csv, a video, an image or "
            "a folder of images."
        )
    if key is not None:
        raise InputError(f"{path} has no named arrays, so key={key!r} does not apply.")
    if kind == ".tns":
        return _frostt(path)
    frames = media.stack(path, media.same_size(path, media.pictures(path)))
    return frames[0] if len(frames) == 1 else frames


def _matrix(path: Path) -> np.ndarray:
    table = tables.read_table(path)
    texts = [index for index, (_, column) in enumerate(table.items()) if tables.is_text(column)]
    if texts not in ([], [0]):
        raise InputError(
            f"{path} has text in column {table.columns[texts[-1]]}, such as {table.iat[0, texts[-1]]!r}. Remove that "
            "column or, if each row is one entry of a tensor, name the column of values with problem.key=NAME."
        )
    return tables.numbers(path, table.iloc[:, len(texts) :])


def _long_table(path: Path, key: str) -> coo_array:
    """An axis has a place for each distinct value: numbers in their order, and names, in any case, as they come."""
    table = tables.read_table(path)
    chosen = tables.column_index(path, table, key)
    values, coordinates = tables.numbers(path, table.iloc[:, [chosen]])[:, 0], []
    for index, (name, column) in enumerate(table.items()):
        if index == chosen:
            continue
        if not tables.is_text(column):
            coordinates.append(
                np.unique(tables.numbers(path, column.to_frame())[:, 0], return_inverse=True)[1]
            )
        elif column.isna().any():
            raise InputError(f"{path}, line {column.isna().idxmax()}, column {name}: the value is missing.")
        else:
            names = column.astype(str).str.normalize("NFKC").str.strip().str.casefold()
            coordinates.append(names.factorize()[0])
    return _entries(path, coordinates, values)


def _frostt(path: Path) -> coo_array:
    """Each line has an entry's indices, counted from 1, and its value."""
    table = tables.read_table(path)
    matrix, lines = tables.numbers(path, table), table.index
    del table
    for column in matrix.T[:-1]:
        if (bad := (column < 1) | (column > 2**31) | (column != np.floor(column))).any():
            raise InputError(
                f"{path}, line {lines[bad.argmax()]}, has the index {column[bad.argmax()]:g}. "
                "Indices in a .tns file are whole numbers from 1 to 2^31."
            )
    return _entries(path, [(column - 1).astype(np.int32) for column in matrix.T[:-1]], matrix[:, -1].copy())


def _entries(path: Path, coordinates: list[np.ndarray], values: np.ndarray) -> coo_array:
    """Entries at the same place add up."""
    from scipy.sparse import coo_array

    if len(coordinates) < 2:
        raise InputError(f"{path} must have two or more columns of indices beside its column of values.")
    return coo_array((values, tuple(coordinates)), shape=tuple(int(axis.max()) + 1 for axis in coordinates))

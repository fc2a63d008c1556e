"""One tensor from a file of any supported kind."""

from pathlib import Path
from typing import TYPE_CHECKING, Any

import numpy as np

from rbench.datasets import containers, media, spreadsheets
from rbench.datasets.reading import Location, check_numbers, check_size, locate, one_warning, suffix
from rbench.errors import InputError

if TYPE_CHECKING:
    from scipy.sparse import coo_array

TABLE_SUFFIXES = (".csv", ".tsv", ".txt", ".dat", *spreadsheets.SUFFIXES)


def read_array(path: Location | None, key: str | None = None) -> np.ndarray:
    """Read the array of finite, real numbers in a file or a folder of images.

    Parameters
    ----------
    path : str or Path
        A NumPy, MATLAB, HDF5, FROSTT or IDX file, a table, a video, an image or a folder of images.
    key : str, optional
        Which of a file's arrays to read. For a table: a sheet, a range of cells such as ``B2:D10``, or the column
        of values, in which case each other column is an axis. Join several with ``!``, in that order.

    Returns
    -------
    ndarray
        A table gives (row, column). Video and folders give (frame, row, column[, colour]).

    Raises
    ------
    InputError
        If the file is damaged or ambiguous, or has over 2**28 entries.

    Warns
    -----
    UserWarning
        If a part of a table that may be data is left out.

    Examples
    --------
    >>> from tempfile import TemporaryDirectory
    >>> with TemporaryDirectory() as folder:
    ...     _ = Path(folder, "sales.csv").write_text("site;2023;share\\nnorth;1,5;12%\\nsouth;2,5;88%")
    ...     read_array(f"{folder}/sales.csv", "B2:C3")
    array([[1.5 , 0.12],
           [2.5 , 0.88]])
    """
    path = locate(path)
    return dense(path, _read(path, key))


def read_sparse(path: Location | None, key: str | None = None) -> coo_array:
    """Read the non-zero entries of an array, so that a sparse tensor of any size will do.

    Parameters
    ----------
    path, key
        As in `read_array`.

    Returns
    -------
    scipy.sparse.coo_array
        Floats, with as many axes as the tensor has.

    Examples
    --------
    >>> from tempfile import TemporaryDirectory
    >>> with TemporaryDirectory() as folder:
    ...     _ = Path(folder, "counts.tns").write_text("1 1 1 5\\n900 800 700 2")
    ...     tensor = read_sparse(f"{folder}/counts.tns")
    >>> tensor.shape, tensor.data
    ((900, 800, 700), array([5., 2.]))
    """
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


@one_warning()
def _read(path: Path, key: str | None) -> Any:
    kind = "" if path.is_dir() else suffix(path)
    if kind in containers.SUFFIXES:
        return containers.choose_tensor(path, key, containers.read_variables(path))
    if kind in TABLE_SUFFIXES:
        from rbench.datasets.table_arrays import read_as_array

        return read_as_array(path, key)
    if kind != ".tns" and not media.is_media(path):
        fix = "Pickles are never loaded. " if kind in (".pkl", ".pickle", ".pt", ".joblib") else ""
        raise InputError(
            f"{path} is of a kind that cannot be read. {fix}Use .npy, .npz, .mat, .h5, .tns, .csv, .xlsx, "
            "a video, an image or a folder of images."
        )
    if key is not None:
        raise InputError(f"{path} has no named arrays, so key={key!r} does not apply.")
    if kind == ".tns":
        from rbench.datasets.table_arrays import read_frostt

        return read_frostt(path)
    frames = media.stack(path, media.same_size(path, media.pictures(path)))
    return frames[0] if len(frames) == 1 else frames

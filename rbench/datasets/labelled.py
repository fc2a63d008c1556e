"""Images with a class each."""

import math
from collections.abc import Collection, Sequence
from pathlib import Path
from typing import TYPE_CHECKING, Any

import numpy as np

from rbench.datasets import containers, media
from rbench.datasets.arrays import TABLE_SUFFIXES, dense, read_array
from rbench.datasets.frames import as_pictures, stack_scaled
from rbench.datasets.reading import Location, listing, locate, one_warning, suffix, warn
from rbench.errors import InputError

if TYPE_CHECKING:
    from rbench.datasets.tables import Table

_LABEL_COLUMNS = ("label", "class", "target", "digit")


def read_labelled(
    path: Location | None,
    key: str | None = None,
    *,
    labels: str | None = None,
    classes: Sequence[str | int] | None = None,
    size: Sequence[int] | None = None,
) -> dict[str, np.ndarray]:
    """Read grey images with a class each.

    Parameters
    ----------
    path : str or Path
        A folder with a folder of images for each class; a folder of MNIST's IDX files; a .npz, .mat or HDF5 file
        with images and labels; or a table with a square image and its label in each row.
    key, labels : str, optional
        The names of the images and of the labels, where there are several candidates. In a table, `key` is a
        sheet or a range of cells, and `labels` is a column's name, ``first`` or ``last``.
    classes : sequence of str or int, optional
        Those to read, in this order. By default all.
    size : (int, int), optional
        The most rows and columns. Larger images are shrunk by area.

    Returns
    -------
    dict of str to ndarray
        Each class's images, as (image, row, column) on the scale 0-255.

    Examples
    --------
    >>> from tempfile import TemporaryDirectory
    >>> with TemporaryDirectory() as folder:
    ...     np.savez(f"{folder}/pets.npz", images=np.ones((3, 8, 8)), names=["cat", "dog", "cat"])
    ...     classes = read_labelled(f"{folder}/pets.npz", size=(4, 4))
    >>> {name: images.shape for name, images in classes.items()}
    {'cat': (2, 4, 4), 'dog': (1, 4, 4)}
    """
    path = locate(path)
    if path.is_dir() and not any(suffix(file) == ".idx" for file in listing(path)):
        folders = {
            entry.name: entry for entry in listing(path) if entry.is_dir() and media.image_files(entry)
        }
        if not folders:
            raise InputError(f"{path} must have a folder of images for each class, or MNIST's IDX files.")
        groups: dict[str, Any] = {
            name: list(media.pictures(folders[name])) for name in _chosen(path, folders, classes)
        }
        frames: Any = media.same_size(path, (named for group in groups.values() for named in group))
    else:
        with one_warning():
            images, found = _images_and_labels(path, key, labels)
            images = as_pictures(path, _unfolded(path, images) if images.ndim == 2 else images)
        values, indices = np.unique(found, return_inverse=True)
        names = [f"{value:.15g}" if isinstance(value, float) else str(value) for value in values.tolist()]
        groups = {name: images[indices == names.index(name)] for name in _chosen(path, names, classes)}
        frames = (image for group in groups.values() for image in group)
    ends = np.cumsum([len(group) for group in groups.values()])
    return dict(zip(groups, np.split(stack_scaled(path, frames, size, grey=True), ends[:-1]), strict=True))


def _chosen(path: Path, names: Collection[str], classes: Sequence[str | int] | None) -> list[str]:
    names = list(names)
    if classes is None:
        return names
    wanted = [str(name) for name in classes] if np.ndim(classes) == 1 else []
    if not wanted or len(set(wanted)) < len(wanted):
        raise InputError(f"classes must be a list of different classes, or null for all, not {classes!r}.")
    if absent := [name for name in wanted if name not in names]:
        shown = ", ".join(names[:40]) + (", ..." if names[40:] else "")
        raise InputError(
            f"{path} has no class {absent[0]}. It has {shown}. Choose with problem.classes=[A,B], or null for all."
        )
    return wanted


def _images_and_labels(path: Path, key: str | None, labels: str | None) -> tuple[np.ndarray, np.ndarray]:
    if path.is_dir():
        return _mnist(path)
    if suffix(path) in TABLE_SUFFIXES:
        return _rows(path, key, labels)
    if suffix(path) not in containers.NAMED_SUFFIXES:
        raise InputError(
            f"{path} has no labels. Use a .npz, .mat, HDF5 or CSV file, a folder of classes, or MNIST's folder."
        )
    variables = containers.read_variables(path)
    images = dense(path, containers.choose_tensor(path, key, variables))
    counts = (images.shape[0], images.shape[-1])  # MATLAB's users count images along the last axis

    def fits(array: Any) -> bool:
        return array.dtype.kind in "biufUS" and array.size in counts and array.size in array.shape

    found = containers.choose(
        path, variables, labels, "problem.labels", "the labels (one for each image)", fits
    )
    if not fits(found):
        raise InputError(
            f"{path}: {labels} has shape {found.shape}, which is not one label for each of {images.shape}."
        )
    found = (np.strings.strip(found.astype(str)) if found.dtype.kind in "US" else dense(path, found)).ravel()
    return images if found.size == len(images) else np.moveaxis(images, -1, 0), found


def _mnist(folder: Path) -> tuple[np.ndarray, np.ndarray]:
    """All pairs of files, pooled. One that is there both gzipped and plain counts once."""
    files = {file.name.removesuffix(".gz"): file for file in listing(folder) if suffix(file) == ".idx"}
    pairs = []
    for name, file in files.items():
        if "images" in name:
            partner = name.replace("images", "labels").replace("idx3", "idx1")
            labels = containers.read_variables(locate(files.get(partner, folder / partner)))["array"]
            images = read_array(file)
            if labels.shape != images.shape[:1]:
                raise InputError(f"{file} has {len(images)} images, but {partner} has {labels.size} labels.")
            pairs.append((images, labels))
    if len({images.shape[1:] for images, _ in pairs}) != 1:
        raise InputError(
            f"{folder} must have IDX files of images, such as train-images-idx3-ubyte.gz, of one size."
        )
    return np.concatenate([images for images, _ in pairs]), np.concatenate([labels for _, labels in pairs])


def _rows(path: Path, key: str | None, labels: str | None) -> tuple[np.ndarray, np.ndarray]:
    from rbench.datasets.delimited import read_table

    table = read_table(path, key)
    table = table.without_identifiers(keep=None if labels in (None, "first") else table.find(labels))
    chosen = _label_column(table) if labels is None else table.find(labels)
    are_names = not table.has_numbers(chosen) and table.cells[chosen].notna().all()
    found = np.array(table.texts(chosen), str) if are_names else table.numbers([chosen])[:, 0]
    return table.without(chosen).numbers(), found


def _label_column(table: Table) -> int:
    """The column that is named like labels, or else the first or last: one with text, or with few values."""
    ends = {table.find("first"), table.find("last")}
    candidates = (
        [column for column in table.cells if table.name(column).lower() in _LABEL_COLUMNS]
        or [column for column in ends if not table.has_numbers(column)]
        or [column for column in ends if 2 <= table.cells[column].nunique() <= len(table.cells) / 2]
    )
    if len(candidates) != 1:
        raise InputError(
            f"{table.path}: which column has the labels? Say problem.labels=first, last or its name."
        )
    return candidates[0]


def _unfolded(path: Path, rows: np.ndarray) -> np.ndarray:
    side = math.isqrt(rows.shape[1])
    if side**2 != rows.shape[1]:
        raise InputError(
            f"{path} has {rows.shape[1]} values an image, which is no square. "
            "Save other shapes as an array (image, row, column) in a .npz or .mat file."
        )
    if suffix(path) != ".mat":
        return rows.reshape(-1, side, side)
    warn(
        path,
        "images are unfolded by columns, as MATLAB's reshape does. For another order, save them with three axes",
    )
    return rows.reshape(-1, side, side).swapaxes(1, 2)

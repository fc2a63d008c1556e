"""Images with a class each."""

import math
from collections.abc import Sequence
from pathlib import Path
from typing import Any

import numpy as np

from rbench.datasets import containers, media, tables
from rbench.datasets.arrays import TABLE_SUFFIXES, dense, read_array
from rbench.datasets.frames import as_pictures, conform
from rbench.datasets.reading import Location, listing, locate, suffix
from rbench.errors import InputError

_LABEL_COLUMNS = ("label", "class", "target", "digit")


def read_labelled(
    path: Location | None,
    key: str | None = None,
    *,
    labels: str | None = None,
    classes: Sequence[str | int] | None = None,
    size: Sequence[int] | None = None,
) -> dict[str, np.ndarray]:
    """Return the grey images of each of `classes` (by default all), as (image, row, column) on the scale 0-255.

    `path` is a folder with a folder of images for each class, a folder of MNIST's IDX files, a .npz or .mat file
    with the arrays `key` and `labels`, or a CSV file with a square image in each row and a column `labels`. Neither
    name is needed where there is only one candidate. `size` is as in `read_frames`.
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
        images, found = _images_and_labels(path, key, labels)
        values, indices = np.unique(found, return_inverse=True)
        names = [
            f"{value:.15g}" if isinstance(value, float) else str(value).strip() for value in values.tolist()
        ]
        images = as_pictures(path, _squares(path, images) if images.ndim == 2 else images)
        groups = {name: images[indices == names.index(name)] for name in _chosen(path, names, classes)}
        frames = (image for group in groups.values() for image in group)
    ends = np.cumsum([len(group) for group in groups.values()])
    return dict(zip(groups, np.split(conform(path, frames, size, grey=True), ends[:-1]), strict=True))


def _chosen(path: Path, names: Any, classes: Sequence[str | int] | None) -> list[str]:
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
        return _rows(path, labels)
    if suffix(path) not in (".npz", ".mat"):
        raise InputError(
            f"{path} has no labels. Use a .npz, .mat or CSV file, a folder of classes, or MNIST's folder."
        )
    variables = containers.read_variables(path)
    images = dense(path, containers.choose_tensor(path, key, variables))
    counts = (images.shape[0], images.shape[-1])  # MATLAB's users count images along the last axis

    def fits(array: Any) -> bool:
        return array.dtype.kind in "biufU" and array.size in counts and array.size in array.shape

    found = containers.choose(
        path, variables, labels, "problem.labels", "the labels (one for each image)", fits
    )
    if not fits(found):
        raise InputError(
            f"{path}: {labels} has shape {found.shape}, which is not one label for each of {images.shape}."
        )
    found = found.ravel() if found.dtype.kind == "U" else dense(path, found).ravel()
    return images if found.size == len(images) else np.moveaxis(images, -1, 0), found


def _mnist(folder: Path) -> tuple[np.ndarray, np.ndarray]:
    """All pairs of files, pooled. One that is there both gzipped and plain counts once."""
    files = {file.name.removesuffix(".gz"): file for file in listing(folder) if suffix(file) == ".idx"}
    pairs = []
    for name, file in files.items():
        if "images" in name:
            partner = name.replace("images", "labels").replace("idx3", "idx1")
            labels = containers.read_variables(locate(files.get(partner, folder / partner)))["array"]
            pairs.append((read_array(file), labels))
            if labels.shape != pairs[-1][0].shape[:1]:
                raise InputError(
                    f"{file} has {len(pairs[-1][0])} images, but {partner} has {labels.size} labels."
                )
    if len({images.shape[1:] for images, _ in pairs}) != 1:
        raise InputError(
            f"{folder} must have IDX files of images, such as train-images-idx3-ubyte.gz, of one size."
        )
    return np.concatenate([images for images, _ in pairs]), np.concatenate([labels for _, labels in pairs])


def _rows(path: Path, labels: str | None) -> tuple[np.ndarray, np.ndarray]:
    table = tables.read_table(path)
    if labels is None:
        ends = {"first": table.iloc[:, 0], "last": table.iloc[:, -1]}
        candidates = (
            [str(name) for name in table.columns if str(name).lower() in _LABEL_COLUMNS]
            or [end for end, column in ends.items() if tables.is_text(column)]
            or [end for end, column in ends.items() if 2 <= column.nunique() <= len(column) / 2]
        )
        if len(candidates) != 1:
            raise InputError(
                f"{path}: which column has the labels? Say problem.labels=first, last or its name."
            )
        labels = candidates[0]
    chosen = tables.column_index(path, table, labels)
    column, pixels = table.iloc[:, chosen], table.iloc[:, np.arange(table.shape[1]) != chosen]
    named = tables.is_text(column) and column.notna().all()
    found = (
        np.array(column.astype(str).str.strip(), str)
        if named
        else tables.numbers(path, column.to_frame())[:, 0]
    )
    return tables.numbers(path, pixels), found


def _squares(path: Path, rows: np.ndarray) -> np.ndarray:
    side = math.isqrt(rows.shape[1])
    if side**2 != rows.shape[1]:
        raise InputError(
            f"{path} has {rows.shape[1]} values an image, which is no square. "
            "Save other shapes as an array (image, row, column) in a .npz or .mat file."
        )
    return rows.reshape(-1, side, side)

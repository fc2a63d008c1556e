"""Sequences of pictures, at a given size and on the scale 0-255."""

from collections.abc import Iterable, Sequence
from itertools import islice
from numbers import Integral
from pathlib import Path

import numpy as np

from rbench.arguments import as_count
from rbench.datasets import media
from rbench.datasets.arrays import read_array
from rbench.datasets.reading import Location, locate
from rbench.errors import InputError

_LUMA = (0.299, 0.587, 0.114)  # ITU-R BT.601


def read_frames(
    path: Location | None,
    key: str | None = None,
    *,
    axis: int = 0,
    count: int | None = None,
    size: Sequence[int] | None = None,
    grey: bool = False,
) -> np.ndarray:
    """Read the frames of a video, a folder of images or an array.

    Parameters
    ----------
    path, key
        As in `read_array`.
    axis : int
        The axis of an array along which time runs.
    count : int, optional
        The most frames to read.
    size : (int, int), optional
        The most rows and columns. Larger frames are shrunk by area.
    grey : bool
        Whether to turn colours to grey, with the weights of ITU-R BT.601.

    Returns
    -------
    ndarray, (frame, row, column[, colour])
        On the scale 0-255. Values within 0-1 are multiplied by 255, and a range that leaves 0-255 is mapped onto it.

    Examples
    --------
    >>> from tempfile import TemporaryDirectory
    >>> with TemporaryDirectory() as folder:
    ...     np.save(f"{folder}/video.npy", np.full((48, 64, 10), 0.2))
    ...     frames = read_frames(f"{folder}/video.npy", axis=-1, count=3, size=(24, 32))
    >>> frames.shape, round(frames.max())
    ((3, 24, 32), 51)
    """
    path = locate(path)
    count = None if count is None else as_count(count, "count")
    if media.is_media(path) and key is None:
        frames: Iterable[np.ndarray] = media.same_size(path, media.pictures(path))
    else:
        array = read_array(path, key)
        if axis not in range(-array.ndim, array.ndim):
            raise InputError(f"axis is {axis!r}, but the array in {path} has shape {array.shape}.")
        frames = as_pictures(path, np.moveaxis(array, axis, 0))
    return stack_scaled(path, islice(frames, count), size, grey)


def as_pictures(path: Path, array: np.ndarray) -> np.ndarray:
    """Check that an array is a sequence of grey or colour pictures. An alpha channel is dropped."""
    if array.ndim == 4 and array.shape[3] in (1, 3, 4):
        return array[..., 0] if array.shape[3] == 1 else array[..., :3]
    if array.ndim != 3:
        raise InputError(
            f"{path} gives an array of shape {array.shape}, but pictures are (picture, row, column), with colours last."
        )
    return array


def stack_scaled(
    path: Path, frames: Iterable[np.ndarray], size: Sequence[int] | None, grey: bool
) -> np.ndarray:
    """Stack pictures, made `grey` if asked, and shrunk by area where a side is longer than in `size`.

    Values within 0-1 are multiplied by 255. If any is outside 0-255, their range is mapped onto that.
    """
    is_size = size is None or (
        np.shape(size) == (2,) and all(isinstance(n, Integral) and n > 0 for n in size)
    )
    if not is_size:
        raise InputError(f"size must be [rows, columns] or null, not {size!r}.")
    stacked = media.stack(path, (shrink(_grey(frame) if grey else frame, size) for frame in frames))
    low, high = min(float(stacked.min()), 0.0), float(stacked.max())
    if low == 0 and 1 < high <= 255:
        return stacked
    span = max(high, 1) if low == 0 else high - low
    return (stacked - np.float64(low)) * (255 / (span or 1))


def shrink(picture: np.ndarray, size: Sequence[int] | None) -> np.ndarray:
    """A picture with no side longer than in `size`. Each pixel is the mean of those whose centres it covers."""
    from PIL import Image

    rows, columns = np.minimum(picture.shape[:2], picture.shape[:2] if size is None else size).tolist()
    if (rows, columns) == picture.shape[:2]:
        return picture
    if picture.ndim == 3:
        return np.dstack([shrink(picture[..., channel], size) for channel in range(3)])
    return np.asarray(
        Image.fromarray(picture.astype(np.float32)).resize((columns, rows), Image.Resampling.BOX)
    )


def _grey(picture: np.ndarray) -> np.ndarray:
    """Weighing the differences from one channel leaves a picture that is grey already exactly as it is."""
    if picture.ndim == 2:
        return picture
    red, green, blue = (picture[..., channel].astype(np.float32) for channel in range(3))
    return green + _LUMA[0] * (red - green) + _LUMA[2] * (blue - green)

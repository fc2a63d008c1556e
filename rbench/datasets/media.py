"""Pictures, one at a time, from image files (by Pillow) and video (by PyAV)."""

from collections.abc import Iterable, Iterator
from pathlib import Path

import numpy as np

from rbench.datasets.reading import check_numbers, check_size, import_extra, listing, reading, suffix
from rbench.errors import InputError

IMAGE_SUFFIXES = (".png", ".jpg", ".jpeg", ".bmp", ".pgm", ".ppm", ".pbm", ".tif", ".tiff", ".gif", ".webp")
VIDEO_SUFFIXES = (".avi", ".mp4", ".m4v", ".mov", ".mkv", ".webm", ".mpg", ".mpeg", ".wmv", ".ogv")

Named = tuple[str, np.ndarray]
"""A picture, (rows, columns) or (rows, columns, 3), and what messages call it."""


def is_media(path: Path) -> bool:
    return path.is_dir() or suffix(path) in IMAGE_SUFFIXES + VIDEO_SUFFIXES


def image_files(folder: Path) -> list[Path]:
    """Extended Yale B keeps a larger picture of the ambient light with each face; those are left out."""
    return [
        file
        for file in listing(folder)
        if suffix(file) in IMAGE_SUFFIXES and not file.name.endswith("_Ambient.pgm")
    ]


def pictures(path: Path) -> Iterator[Named]:
    """The pictures of a video, an image file or a folder of image files."""
    if not path.is_dir():
        yield from _video(path) if suffix(path) in VIDEO_SUFFIXES else _image(path)
        return
    files = image_files(path)
    if not files:
        found = ", ".join(entry.name for entry in listing(path)[:5]) or "nothing"
        raise InputError(f"the folder {path} has no image files. It has {found}.")
    for file in files:
        yield from _image(file)


def same_size(path: Path, named: Iterable[Named]) -> Iterator[np.ndarray]:
    first = None
    for name, picture in named:
        first = first or (name, picture.shape[:2])
        if picture.shape[:2] != first[1]:
            sizes = [" x ".join(map(str, shape)) for shape in (first[1], picture.shape[:2])]
            raise InputError(
                f"{path} has images of different sizes: {first[0]} is {sizes[0]} and {name} is {sizes[1]}. "
                "Crop or resize them to one."
            )
        yield picture


def stack(path: Path, frames: Iterable[np.ndarray]) -> np.ndarray:
    """One array of all frames, which is grey if each of them is."""
    kept = []
    for frame in frames:
        grey = frame.ndim == 3 and all(
            np.array_equal(frame[..., 0], frame[..., channel]) for channel in (1, 2)
        )
        kept.append(frame[..., 0].copy() if grey else frame)
        check_size(path, (len(kept), *kept[-1].shape), "at least an array")
    if not kept:
        raise InputError(f"{path} has no frames.")
    if any(frame.ndim == 3 for frame in kept):
        kept = [frame if frame.ndim == 3 else np.dstack([frame] * 3) for frame in kept]
    return check_numbers(path, np.stack(kept))


def _image(path: Path) -> Iterator[Named]:
    from PIL import Image, ImageOps, ImageSequence

    with reading(path), Image.open(path) as image:
        # A camera's JPEG may carry a preview as a second page.
        for page in [image] if image.format == "MPO" else ImageSequence.Iterator(image):
            upright = ImageOps.exif_transpose(page) or page
            plain = upright.mode in ("L", "F") or upright.mode.startswith("I")
            yield f"{path.parent.name}/{path.name}", np.asarray(upright if plain else upright.convert("RGB"))


def _video(path: Path) -> Iterator[Named]:
    av = import_extra("av", "media", path)
    with reading(path), av.open(str(path.absolute())) as container:
        stream = container.streams.video[0]
        rate = float(stream.average_rate or 25)
        if "mp4" in container.format.name and stream.duration:
            # A trimmed file keeps frames that it does not show, and counts them.
            promised = float(stream.duration * stream.time_base) * rate
        elif stream.frames or len(container.streams) > 1:  # the file's length may be that of its sound
            promised = stream.frames
        else:
            promised = (container.duration or 0) / av.time_base * rate
        count, reached, begin = 0, 0.0, None
        for count, frame in enumerate(container.decode(stream), 1):
            if frame.is_corrupt:
                raise ValueError(f"frame {count} is incomplete")
            time = frame.time or 0
            if begin is None:
                begin = time
            # A file may skip repeated frames, so their times count too.
            length = max(float(frame.duration * stream.time_base) * rate, 1)
            reached = max(count, (time - begin) * rate + length)
            yield f"frame {count}", np.rot90(frame.to_ndarray(format="rgb24"), round(frame.rotation / 90))
        if reached < 0.98 * promised - 2:
            raise ValueError(f"it ends after {count} of {promised:.0f} frames")

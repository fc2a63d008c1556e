"""Writers of small files in the formats of the public data sets."""

import gzip
import struct
import zipfile

import av
import numpy as np
from PIL import Image


def write_idx(path, array):
    content = struct.pack(f">{array.ndim + 1}I", 0x800 + array.ndim, *array.shape) + array.tobytes()
    path.write_bytes(gzip.compress(content) if path.suffix == ".gz" else content)
    return path


def write_mnist(folder, images, labels):
    """The four official files; the last third of the images are the test set."""
    folder.mkdir(parents=True, exist_ok=True)
    split = 2 * len(images) // 3
    for name, part in {"train": slice(split), "t10k": slice(split, None)}.items():
        write_idx(folder / f"{name}-images-idx3-ubyte.gz", images[part])
        write_idx(folder / f"{name}-labels-idx1-ubyte.gz", labels[part].astype(np.uint8))
    return folder


def write_tns(path, tensor):
    """FROSTT's format: the indices of each non-zero entry, from 1, and its value."""
    rows = np.column_stack([np.argwhere(tensor) + 1, tensor[tensor.nonzero()]])
    np.savetxt(path, rows, "%d " * tensor.ndim + "%f")
    return path


def write_video(path, frames, codec="ffv1", pixels="bgr0", rotation=0):
    """Colour frames, by default without loss."""
    with av.open(str(path), "w") as container:
        stream = container.add_stream(codec, rate=25)
        context = stream.codec_context
        context.height, context.width, context.pix_fmt = *frames.shape[1:3], pixels
        if rotation:
            stream.set_display_rotation(rotation)
        for frame in frames:
            container.mux(stream.encode(av.VideoFrame.from_ndarray(frame, format="rgb24")))
        container.mux(stream.encode())
    return path


def write_images(folder, images, name="{}.png"):
    folder.mkdir(parents=True, exist_ok=True)
    for count, image in enumerate(images, 1):
        Image.fromarray(image).save(folder / name.format(count))
    return folder


def write_zip(path, folder):
    """The folder under its own name."""
    with zipfile.ZipFile(path, "w") as archive:
        for file in folder.rglob("*"):
            archive.write(file, file.relative_to(folder.parent))
    return path


def pixels(*shape):
    return np.random.default_rng(0).integers(256, size=shape, dtype=np.uint8)


def truncate(path, share=0.6):
    content = path.read_bytes()
    path.write_bytes(content[: int(share * len(content))])
    return path

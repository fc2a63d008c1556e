"""The documents and coordinate chunks of zarr's format 3.

Importing zarr to write these few files would take an eighth of a short run. The tests compare them with zarr's own.
"""

import json
from collections.abc import Iterator, Mapping, Sequence
from enum import Enum
from typing import Any

import numpy as np

from rbench.store.chunks import encode

type Document = dict[str, Any]


class Naming(Enum):
    """The ways in which zarr names a chunk's file, each with what comes before the chunk's indices."""

    DOTTED = "default", ".", "c."
    NESTED = "default", "/", "c/"
    BARE = "v2", ".", ""

    def __init__(self, encoding: str, separator: str, prefix: str) -> None:
        self.document = {"name": encoding, "configuration": {"separator": separator}}
        self.prefix = prefix


def array_document(
    sizes: Mapping[str, int],
    chunks: Sequence[int],
    dtype: np.dtype,
    naming: Naming,
    level: int = 1,
    attributes: Mapping[str, Any] | None = None,
) -> Document:
    """An array whose chunks are as `rbench.store.chunks.encode` makes them. The dtype `object` stands for text."""
    layout: Document = {"name": "bytes"}
    if dtype.hasobject:
        layout = {"name": "vlen-utf8", "configuration": {}}
    elif dtype.itemsize > 1:
        layout["configuration"] = {"endian": "little"}
    compression = {"name": "zstd", "configuration": {"level": level, "checksum": False}}
    return {
        "shape": list(sizes.values()),
        "data_type": "string" if dtype.hasobject else dtype.name,
        "chunk_grid": {"name": "regular", "configuration": {"chunk_shape": list(chunks)}},
        "chunk_key_encoding": naming.document,
        "fill_value": {"O": "", "b": False, "f": "NaN"}.get(dtype.kind, 0),
        "codecs": [layout, compression, {"name": "crc32c"}],
        "attributes": attributes or {},
        "dimension_names": list(sizes),
        "zarr_format": 3,
        "node_type": "array",
        "storage_transformers": [],
    }


def group_document(attributes: Mapping[str, Any], arrays: Mapping[str, Document]) -> Document:
    """A group with its arrays' documents in it, as zarr consolidates them."""
    consolidated = {"kind": "inline", "must_understand": False, "metadata": dict(sorted(arrays.items()))}
    return {
        "attributes": attributes,
        "zarr_format": 3,
        "consolidated_metadata": consolidated,
        "node_type": "group",
    }


def as_file(document: Document) -> bytes:
    return json.dumps(document, indent=2).encode()


def coordinate_chunks(labels: np.ndarray, length: int, naming: Naming) -> Iterator[tuple[str, bytes]]:
    """Yield the name and content of each chunk of a one-dimensional array."""
    for index, start in enumerate(range(0, len(labels), length)):
        chunk = np.full(length, "" if labels.dtype.hasobject else 0, labels.dtype)
        chunk[: len(labels) - start] = labels[start : start + length]
        if labels.dtype.hasobject:  # their number, and then each after its length
            texts = [str(label).encode() for label in chunk]
            parts = [len(text).to_bytes(4, "little") + text for text in texts]
            chunk = np.frombuffer(b"".join([length.to_bytes(4, "little"), *parts]), np.uint8)
        yield f"{naming.prefix}{index}", encode(chunk, 1)

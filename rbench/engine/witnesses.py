"""Short digests of data and estimates, by which a later run sees whether they would still be the same.

A witness has an entry for each part of a value: a text that must be equal, and numbers that may differ by round-off.
"""

from collections.abc import Iterator, Mapping
from itertools import islice
from typing import Any

import numpy as np

from rbench.store.cells import Witness
from rbench.study.fingerprint import digest
from rbench.study.objects import projections
from rbench.study.origin import is_user_module

OPAQUE = "opaque"  # the entry of a value that cannot be seen whole
_MAX_ENTRIES = 16
_MAX_PARTS = 500
_MAX_NUMBERS = 2**16  # of one array


def witness(value: Any) -> Witness:
    try:
        parts = list(islice(_parts("", value, 0), _MAX_PARTS + 1))
    except Exception:  # an object can raise anything when it is looked at
        return {OPAQUE: ("", [])}
    entries = {path: (text, numbers) for path, text, numbers in parts if path != OPAQUE}
    is_opaque = len(entries) < len(parts) or len(parts) > _MAX_PARTS
    if len(entries) > _MAX_ENTRIES:
        rest = [entries.pop(path) for path in list(entries)[_MAX_ENTRIES - 1 :]]
        sums = np.sum([np.abs(numbers) for _, numbers in rest if numbers] or [np.zeros(4)], axis=0)
        single = " single" * any("single" in text for text, _ in rest)
        entries["..."] = digest([text for text, _ in rest]) + single, sums.tolist()
    return entries | ({OPAQUE: ("", [])} if is_opaque else {})


def differing(old: Witness, new: Witness, tolerance: float) -> set[str]:
    """The entries that differ. Only those in both count where a value is opaque, as a library may rearrange it."""
    paths = old.keys() & new.keys() if OPAQUE in old and OPAQUE in new else old.keys() | new.keys()
    return {
        path
        for path in paths
        if path not in old or path not in new or not _agree(old[path], new[path], tolerance)
    }


def _agree(old: Any, new: Any, tolerance: float) -> bool:
    if old[0] != new[0] or len(old[1]) != len(new[1]):
        return False
    # Another CPU turns a residue of 1e-16 into one of 3e-16.
    tolerance, floor = (tolerance**0.5, tolerance) if "single" in old[0] else (tolerance, tolerance**2)
    scale = old[1][0] if old[1] else 0
    return bool(np.allclose(old[1], new[1], rtol=0, atol=tolerance * scale + floor, equal_nan=True))


def _parts(path: str, value: Any, depth: int) -> Iterator[tuple[str, str, list[float]]]:
    is_long = isinstance(value, list | tuple) and len(value) > _MAX_ENTRIES
    if is_long and all(isinstance(item, int | float | np.number) for item in value[:99]):
        value = np.asarray(value)
    if value is None or isinstance(value, str | bytes):
        yield path, digest(value)[:8], []
    elif depth > 6:
        yield OPAQUE, "", []
    elif isinstance(value, Mapping | list | tuple):
        items = value.items() if isinstance(value, Mapping) else enumerate(value)
        for key, item in sorted(items, key=lambda pair: str(pair[0])):
            yield from _parts(digest(path, str(key))[:6], item, depth + 1)
    elif hasattr(value, "tocoo"):
        yield from _parts(path, (value.tocoo().coords, value.tocoo().data), depth + 1)
    elif hasattr(value, "columns") and hasattr(value, "items"):
        yield from _parts(path, dict(value.items()), depth + 1)
    elif isinstance(value, int | float | complex) or hasattr(type(value), "__array__"):
        array = np.asarray(value)
        sample = array if array.size <= _MAX_NUMBERS else array.flat[:: array.size // _MAX_NUMBERS | 1]
        if array.dtype.kind in "fc":
            single = " single" * (np.finfo(array.dtype).bits < 64)
            yield path, f"{array.shape}{single}", projections(sample).tolist()
        elif array.dtype.hasobject:
            yield from _parts(path, sample.ravel()[:_MAX_ENTRIES].tolist(), depth + 1)
            yield OPAQUE, "", []
        else:
            yield path, digest(array.shape, sample.tolist())[:8], []
    else:
        is_own = is_user_module(type(value).__module__) and hasattr(value, "__dict__")
        fields = getattr(value, "__dict__", {})
        shown = {name: item for name, item in fields.items() if is_own or not name.startswith("_")}
        yield from _parts(path, shown, depth + 1)
        if not is_own:
            yield OPAQUE, "", []

"""The code of recent runs, for `replay`. It is kept in the user's cache, as results folders are sent to others."""

import hashlib
import itertools
import pickle
import re
from contextlib import suppress
from pathlib import Path

import platformdirs

from rbench.files import write_atomically
from rbench.study.bundle import Bundle

_MAX_BYTES = 2**29
_MAX_FILES = 1000


def save(bundle: Bundle, timeout: float | None) -> str:
    """Return the name under which it is kept. Those that have gone unused for longest make room."""
    content = pickle.dumps((bundle, timeout))
    name = _name_of(content)
    with suppress(OSError):  # `replay` says so
        _folder().mkdir(0o700, parents=True, exist_ok=True)
        write_atomically(_folder() / name, content, sync=False)
        newest_first = sorted(_folder().iterdir(), key=lambda file: -file.stat().st_mtime)
        totals = itertools.accumulate(file.stat().st_size for file in newest_first)
        for index, (file, total) in enumerate(zip(newest_first, totals, strict=True)):
            if index >= _MAX_FILES or (index and total > _MAX_BYTES):
                file.unlink()
    return name


def load(name: str) -> tuple[Bundle, float | None] | None:
    """Return the bundle and the timeout. `name` comes from a results folder, and so is not trusted."""
    if re.fullmatch("[0-9a-f]{32}", name):
        with suppress(OSError):
            content = (_folder() / name).read_bytes()
            return pickle.loads(content) if _name_of(content) == name else None
    return None


def _name_of(content: bytes) -> str:
    return hashlib.sha256(content).hexdigest()[:32]


def _folder() -> Path:
    return platformdirs.user_cache_path("rbench") / "replay"

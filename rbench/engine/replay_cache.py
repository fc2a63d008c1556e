"""The code of recent runs, for `replay`. It is kept in the user's cache, as results folders are sent to others."""

import hashlib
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
    name = hashlib.sha256(content).hexdigest()[:32]
    with suppress(OSError):  # `replay` says so
        _folder().mkdir(0o700, parents=True, exist_ok=True)
        write_atomically(_folder() / name, content, sync=False)
        files, total = (
            sorted(((file.stat(), file) for file in _folder().iterdir()), key=lambda pair: -pair[0].st_mtime),
            0,
        )
        for index, (stat, file) in enumerate(files):
            if ((total := total + stat.st_size) > _MAX_BYTES and index) or index >= _MAX_FILES:
                file.unlink()
    return name


def load(name: str) -> tuple[Bundle, float | None] | None:
    """Return the bundle and the timeout. `name` comes from a results folder, and so is not trusted."""
    with suppress(OSError):
        if re.fullmatch("[0-9a-f]{32}", name) and hashlib.sha256(
            content := (_folder() / name).read_bytes()
        ).hexdigest().startswith(name):
            return pickle.loads(content)
    return None


def _folder() -> Path:
    return platformdirs.user_cache_path("rbench") / "replay"

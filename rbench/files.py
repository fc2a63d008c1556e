"""Replace a file so that a reader, or a crash, finds either the old content or the new."""

import os
import uuid
from collections.abc import Buffer
from pathlib import Path

from rbench import system


def write_atomically(path: Path, content: Buffer, *, sync: bool = True) -> None:
    partial = path.with_name(f"{path.name}.{uuid.uuid4().hex}.partial")
    try:
        with partial.open("wb") as file:
            file.write(content)
            if sync:
                file.flush()
                os.fsync(file.fileno())
        system.replace(partial, path)
    finally:
        partial.unlink(missing_ok=True)

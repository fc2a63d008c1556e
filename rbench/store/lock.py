"""One run at a time writes to a results folder."""

from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

from filelock import FileLock, Timeout

from rbench.errors import InputError


@contextmanager
def locked(out: Path) -> Iterator[None]:
    """Keep other runs out of `out`. The system drops the lock when its process ends, however that happens."""
    lock = FileLock(out / "run.lock")
    try:
        out.mkdir(parents=True, exist_ok=True)
        lock.acquire(blocking=False)
    except Timeout:
        raise InputError(
            f"another run is writing to {out}. Wait for it (`rbench status` shows how far it is), "
            "or choose another `out`."
        ) from None
    except OSError as error:
        raise InputError(f"cannot write to {out}: {error.strerror}. Choose another `out`.") from None
    try:
        yield
    finally:
        lock.release()

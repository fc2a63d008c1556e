"""One run at a time writes to a results folder, on whichever host it is.

The system's lock is exact, and ends with its process. But some cluster file systems lack it, and others apply it
to one host only, without saying so. So a run also holds a lease: a file that it touches as long as it lives.
"""

import errno
import logging
import os
import socket
import time
from collections.abc import Callable, Iterator
from contextlib import ExitStack, contextmanager
from pathlib import Path

from filelock import FileLock, SoftFileLease, Timeout

from rbench.errors import InputError, RunError

_LEASE_SECONDS = 30.0
_HEARTBEAT_SECONDS = 1.0
_NO_LOCKS = (errno.ENOSYS, errno.ENOLCK, errno.EOPNOTSUPP, errno.ENOTSUP)


@contextmanager
def locked(out: Path) -> Iterator[Callable[[], None]]:
    """Keep other runs out of `out`.

    Yield a function to call before each write. It raises RunError if this process has stood still for so long
    that another run took the folder over.
    """
    lease = SoftFileLease(
        out / "run.lease",
        lease_duration=_LEASE_SECONDS,
        heartbeat_interval=_HEARTBEAT_SECONDS,
        thread_local=False,
    )

    def confirm() -> None:
        if lease.compromise or not (owner := lease.owner) or owner.token != lease.token:
            raise RunError(
                f"this run has lost its lock on {out}, and stops. Another run may have taken over."
            )

    with ExitStack() as exits:
        try:
            out.mkdir(parents=True, exist_ok=True)
            has_system_lock, owner = _take_system_lock(out, exits), lease.owner
            if has_system_lock and owner and owner.hostname == socket.gethostname():
                lease.force_break()  # were it alive, it would hold the system's lock
            exits.enter_context(lease.acquire(cancel_check=_sign_of_life(Path(lease.lock_file))))
        except Timeout:
            raise InputError(
                f"another run is writing to {out}. Wait for it (`rbench status` shows how far it is), "
                "or choose another `out`."
            ) from None
        except OSError as error:
            raise InputError(f"cannot write to {out}: {error.strerror}. Choose another `out`.") from None
        yield confirm


def _take_system_lock(out: Path, exits: ExitStack) -> bool:
    try:
        lock = FileLock(out / "run.lock", fallback_to_soft=False, thread_local=False)
        exits.enter_context(lock.acquire(blocking=False))
    except OSError as error:
        if error.errno not in _NO_LOCKS:
            raise
        return False
    return True


def _sign_of_life(lease: Path) -> Callable[[], bool]:
    """Return a function that says whether the lease has been renewed since its first call."""
    times: set[int] = set()
    speak_at = time.monotonic() + 3 * _HEARTBEAT_SECONDS

    def renewed() -> bool:
        nonlocal speak_at
        try:
            with lease.open("rb") as file:  # opening gets past NFS's cache of attributes
                times.add(os.fstat(file.fileno()).st_mtime_ns)
        except FileNotFoundError:
            return False
        if time.monotonic() > speak_at:
            speak_at = float("inf")
            logging.getLogger("rbench").warning(
                "Another run left %s locked. If it stays silent for %g s, this one takes over.",
                lease.parent,
                _LEASE_SECONDS,
            )
        return len(times) > 1

    return renewed

"""Supervise a child process that may hang or crash."""

import mmap
import os
import re
import shutil
import subprocess
import tempfile
import threading
import time
from contextlib import closing, suppress
from typing import Any, NamedTuple

from rbench import system
from rbench.engine.process_main import MARKER, REQUEST, STACKS, Connection

THREAD_LIMITS = dict.fromkeys(
    (
        "OMP_NUM_THREADS",
        "OPENBLAS_NUM_THREADS",
        "MKL_NUM_THREADS",
        "VECLIB_MAXIMUM_THREADS",
        "NUMBA_NUM_THREADS",
    ),
    "1",
)
INSIDE_RUNNER = "RBENCH_INSIDE_RUNNER"
# Left alone, glibc returns each large array's memory to the system, and the next call faults it in again.
_KEEP_MEMORY = {"MALLOC_MMAP_THRESHOLD_": str(2**25), "MALLOC_TRIM_THRESHOLD_": str(2**27)}
_OWN_FRAMES = (f"rbench{os.sep}engine{os.sep}", f"rbench{os.sep}foreign{os.sep}", '"<string>"')
_LAST_FRAME = re.compile(rb'"<string>", line 1 in <module>|  \.\.\.\n')  # a very deep stack is cut


class Death(NamedTuple):
    cause: str  # completes "the process ...", such as "exited with status 3"
    from_outside: bool  # by scancel, the out-of-memory killer or the like


class Process:
    """A child that runs `entry(connection, marker)`. It and its descendants end with this process.

    What they leave in `system.scratch_folder()` goes with them.

    Parameters
    ----------
    entry
        The function, as "module:function". The child starts at once, and nothing waits for it.

    Attributes
    ----------
    marker
        16 floats, at first 0, in memory that the child shares. They can be read after its death.
    """

    def __init__(self, entry: str) -> None:
        self._scratch = tempfile.mkdtemp(prefix="rbench-")
        own = {"PYTHONHASHSEED": "0", INSIDE_RUNNER: "1", system.SCRATCH: self._scratch}
        ours, theirs = system.channel_pair()
        with closing(theirs), tempfile.TemporaryFile() as file:
            file.truncate(STACKS.stop)
            self._shared = memoryview(mmap.mmap(file.fileno(), STACKS.stop))
            handles = [theirs.fileno(), system.file_handle(file.fileno())]
            command = system.python_command("from rbench.engine.process_main import main; main()")
            self._tree = system.ProcessTree(
                [*command, entry, *map(str, handles)],
                {**_KEEP_MEMORY, **os.environ, **THREAD_LIMITS, **own},
                handles,
            )
        self.marker = self._shared[MARKER].cast("d")
        self.pid = self._tree.root.pid
        self._connection = Connection(ours)
        self._killing, self._killed = threading.Lock(), False
        self._stack_start = 0

    @property
    def alive(self) -> bool:
        return self._tree.root.poll() is None

    def send(self, message: object) -> None:
        """Raise EOFError if the child is gone. A large message waits until the child reads it."""
        self._connection.send(message)

    def poll(self, seconds: float = 0) -> bool:
        """Wait until a message comes or the child is gone, and say whether either happened."""
        deadline = time.monotonic() + seconds
        # A fork of the child can keep the connection open after the child's death.
        while not self._connection.poll(min(deadline - time.monotonic(), 0.5)) and self.alive:
            if time.monotonic() >= deadline:
                return False
        return True

    def receive(self) -> Any:
        """Wait for the next message. Raise EOFError if the child is gone."""
        while not self._connection.poll(0.5):
            if not self.alive and not self._connection.poll():
                raise EOFError
        return self._connection.receive()

    def stack(self) -> str:
        """The Python stack of the child, now or as it crashed, without the engine's frames. It can be empty."""
        if self.alive:
            self._stack_start = len(seen := self._stacks())
            self._tree.request_stack(self._shared[REQUEST])
            deadline = time.monotonic() + 2
            while time.monotonic() < deadline and not _LAST_FRAME.search(seen, self._stack_start):
                time.sleep(0.01)
                seen = self._stacks()
        lines = self._stacks()[self._stack_start :].decode(errors="replace").splitlines(keepends=True)
        return "".join(line for line in lines if not any(own in line for own in _OWN_FRAMES))

    def death(self) -> Death:
        """After an EOFError, say why the child ended, and kill what it left."""
        with suppress(subprocess.TimeoutExpired):
            self._tree.root.wait(5)
        self.kill()
        return Death(*system.describe_exit(self._tree.root.returncode))

    def kill(self) -> None:
        """Kill the child and its descendants. Any thread may call this, any number of times."""
        with self._killing:
            if not self._killed:
                self._tree.kill()
                shutil.rmtree(self._scratch, ignore_errors=True)
                self._killed = True

    def close(self) -> None:
        self.kill()
        self._connection.close()

    def _stacks(self) -> bytes:
        return bytes(self._shared[STACKS]).rstrip(b"\0")

"""Watch the user's code from inside its process: where it is, what it sets up, and which files it opens."""

import math
import os
import sys
from collections import defaultdict
from time import monotonic
from typing import Any

from rbench.study.origin import is_library_path

# The marker is three floats in memory that the supervising process can read, even after a crash.
STARTED, ROW, DRAWING = range(3)
MARKER_BYTES = 24
_FILE_EVENTS = frozenset(["open", "os.listdir", "os.scandir"])
_SYSTEM_FOLDERS = ("/proc/", "/sys/", "/dev/", "/etc/", "/usr/", "/run/")
_CODE_SUFFIXES = (".py", ".pyc", ".nbk", ".nbi", ".nbc", ".partial", "__pycache__")


class Watch:
    """Compiling and importing are set-up: they count neither in a method's time nor towards `timeout`."""

    def __init__(self, marker: Any = None) -> None:
        self.marker: Any = memoryview(marker or bytearray(MARKER_BYTES)).cast("d")
        self.setups = 0
        self.setup_seconds = 0.0
        self.owner = ""  # the function that is running
        self.reads: dict[str, set[str]] = defaultdict(set)
        self.writes: set[str] = set()
        self._imported: set[str] = set()
        self._compiling: list[tuple[float, float]] = []
        self._listening = False

    def install(self) -> None:
        sys.meta_path.insert(0, self)
        sys.addaudithook(self._audit)

    def listen_to_numba(self) -> None:
        if self._listening or "numba" not in sys.modules:
            return
        from numba.core import event

        from rbench.compiled import key_all_caches

        self._listening = True
        key_all_caches()
        hooks = {"on_start": lambda *_: self._start_compiling(), "on_end": lambda *_: self._end_compiling()}
        event.register("numba:compiler_lock", type("Listener", (event.Listener,), hooks)())

    def find_spec(self, name: str, path: Any = None, target: Any = None) -> None:
        if name not in self._imported:
            self._imported.add(name)
            self.setups += 1
            self.marker[STARTED] = max(self.marker[STARTED], monotonic())

    def _start_compiling(self) -> None:
        self._compiling.append((monotonic(), self.marker[STARTED]))
        self.marker[STARTED] = math.inf

    def _end_compiling(self) -> None:
        since, started = self._compiling.pop()
        if not self._compiling:
            self.setups += 1
            self.setup_seconds += monotonic() - since
            self.marker[STARTED] = started + monotonic() - since

    def _audit(self, event: str, arguments: tuple[Any, ...]) -> None:
        if event in _FILE_EVENTS and self.owner and isinstance(arguments[0], str | bytes | os.PathLike):
            path = os.path.realpath(os.fsdecode(arguments[0]))
            if event == "open" and arguments[2] & (os.O_WRONLY | os.O_RDWR):
                self.writes.add(path)
            elif _could_be_input(path) and (event == "open" or not _is_importing()):
                self.reads[self.owner].add(path)


def _is_importing() -> bool:
    """Imports list folders too. The frames above are the audit hook and the code that lists."""
    return "importlib" in sys._getframe(2).f_code.co_filename


def _could_be_input(path: str) -> bool:
    hidden = "/." in path  # libraries keep their caches and settings in such folders
    return not (
        hidden or path.startswith(_SYSTEM_FOLDERS) or path.endswith(_CODE_SUFFIXES) or is_library_path(path)
    )

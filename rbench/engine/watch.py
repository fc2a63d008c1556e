"""Watch the user's code from inside its process: where it is, what it sets up, warns of and opens."""

import math
import os
import struct
import sys
import warnings
from collections import defaultdict
from typing import Any, NamedTuple

from rbench.overhead import OVERHEAD
from rbench.study.origin import is_library_path

# The marker is floats in memory that the supervising process can read, even after a crash. They say which
# function is running, for which series, and for which realization: FIRST + ROW, or a whole block if ROW is -1.
STAGE, SERIES, SERIES_END, FIRST, SIZE, ROW, EXTRA_SECONDS, SETUP_SECONDS = range(8)
IDLE, DRAW, ESTIMATE, SCORE = range(4)  # the stage of the output `i` is SCORE + i
_MARK = struct.Struct(f"{ROW + 1}d").pack_into
_FILE_EVENTS = frozenset(["open", "os.listdir", "os.scandir"])
_SYSTEM_FOLDERS = ("/proc/", "/sys/", "/dev/", "/etc/", "/usr/", "/run/")
_CODE_SUFFIXES = (".py", ".pyc", ".nbk", ".nbi", ".nbc", ".partial", "__pycache__")


class WarningKind(NamedTuple):
    category: str
    file: str
    line: int


class Watch:
    """Compiling and importing are set-up: they count neither in a method's time nor towards `timeout`."""

    def __init__(self, marker: memoryview | None = None) -> None:
        self.marker: Any = marker or memoryview(bytearray(64)).cast("d")
        self.owner = ""  # the function that is running
        self._reads: dict[str, set[str]] = defaultdict(set)
        self._writes: set[str] = set()
        # Each kind's first message, and the rows that warned.
        self.warnings: dict[WarningKind, tuple[str, set[int]]] = {}
        self._imported: set[str] = set()

    def install(self) -> None:
        OVERHEAD.allowance = self.marker[SETUP_SECONDS : SETUP_SECONDS + 1]
        sys.meta_path.insert(0, self)
        sys.addaudithook(self._audit)
        warnings.simplefilter("always", append=True)  # after the user's own filters
        warnings.showwarning = self._warn

    def enter(self, owner: str, stage: int, series: range, first: int, size: int) -> None:
        """A function is about to run."""
        self.owner = owner
        _MARK(self.marker, 0, stage, series.start, series.stop, first, size, -1)

    def leave(self) -> None:
        self.owner, self.marker[STAGE] = "", IDLE

    def take_opened_files(self) -> tuple[dict[str, set[str]], set[str]]:
        """Return the files that each function has read since the last call, and all that were written."""
        opened = dict(self._reads), self._writes
        self._reads, self._writes = defaultdict(set), set()
        return opened

    def listen_to_numba(self) -> None:
        if "numba" in sys.modules:
            from rbench.compiled import key_all_caches

            key_all_caches()

    def find_spec(self, name: str, path: Any = None, target: Any = None) -> None:
        if name not in self._imported:
            self._imported.add(name)
            with OVERHEAD.setup():  # an import's end cannot be seen, but this restarts the timeout
                pass

    def _warn(
        self, message: Any, category: type, filename: str, lineno: int, file: Any = None, line: Any = None
    ) -> None:
        if self.owner and OVERHEAD.allowance[0] < math.inf:
            kind = WarningKind(category.__name__, filename, lineno)
            if kind not in self.warnings:
                self.warnings[kind] = str(message), set()
            self.warnings[kind][1].add(int(self.marker[ROW]))

    def _audit(self, event: str, arguments: tuple[Any, ...]) -> None:
        if event in _FILE_EVENTS and self.owner and isinstance(arguments[0], str | bytes | os.PathLike):
            path = os.path.realpath(os.fsdecode(arguments[0]))
            if event == "open" and arguments[2] & (os.O_WRONLY | os.O_RDWR):
                self._writes.add(path)
            elif _could_be_input(path) and (event == "open" or not _is_importing()):
                self._reads[self.owner].add(path)
        elif event == "os.rename" and self.owner:
            self._writes.add(os.path.realpath(os.fsdecode(arguments[1])))


def _is_importing() -> bool:
    """Imports list folders too. The frames above are the audit hook and the code that lists."""
    return "importlib" in sys._getframe(2).f_code.co_filename


def _could_be_input(path: str) -> bool:
    hidden = f"{os.sep}." in path  # libraries keep their caches and settings in such folders
    return not (
        hidden or path.startswith(_SYSTEM_FOLDERS) or path.endswith(_CODE_SUFFIXES) or is_library_path(path)
    )

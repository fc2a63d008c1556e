"""Run batches in child processes, so that a hang or a crash costs one cell and never a Dask worker.

A Dask worker only supervises. So when one is lost, no method is to blame, and its batch is simply run again.
"""

import math
import mmap
import os
import signal
import subprocess
import sys
import tempfile
import threading
import time
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from dataclasses import dataclass, replace
from multiprocessing import Pipe
from pathlib import Path

import numpy as np

import rbench
from rbench.engine.watch import DRAWING, MARKER_BYTES, ROW, STARTED
from rbench.errors import RunError
from rbench.store.cells import Fault, Result
from rbench.store.view import Status
from rbench.study.bundle import Bundle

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
# Left alone, glibc returns each large array's memory to the system, and the next call faults it in again.
_KEEP_MEMORY = {"MALLOC_MMAP_THRESHOLD_": str(2**25), "MALLOC_TRIM_THRESHOLD_": str(2**27)}
INSIDE_RUNNER = "RBENCH_INSIDE_RUNNER"
_START = "import sys; sys.path.append(sys.argv[1]); from rbench.engine.runner_main import serve; serve()"
# These come from outside (scancel, the out-of-memory killer), so a cell is blamed only if it meets one twice.
_OUTSIDE_SIGNALS = (-signal.SIGKILL, -signal.SIGTERM, -signal.SIGHUP, -signal.SIGINT)


@dataclass(frozen=True)
class Batch:
    cells: np.ndarray
    budget_seconds: float = math.inf
    timeout: float | None = None
    seeded_globals: frozenset[str] = frozenset()
    suspect: bool = False  # its process was killed once already

    def part(self, rows: slice, *, suspect: bool = False) -> list[Batch]:
        return [replace(self, cells=self.cells[rows], suspect=suspect)] if len(self.cells[rows]) else []


class _Runner:
    def __init__(self) -> None:
        self._stacks = tempfile.TemporaryFile()  # noqa: SIM115
        self._connection, theirs = Pipe()
        with theirs, tempfile.TemporaryFile() as shared:
            shared.truncate(MARKER_BYTES)
            self._marker = memoryview(mmap.mmap(shared.fileno(), MARKER_BYTES)).cast("d")
            descriptors = [theirs.fileno(), shared.fileno(), self._stacks.fileno()]
            arguments = [Path(rbench.__file__).parents[1], os.getpid(), *descriptors]
            self.process = subprocess.Popen(
                [sys.executable, "-P", "-c", _START, *map(str, arguments)],
                pass_fds=descriptors,
                env={
                    **_KEEP_MEMORY,
                    **os.environ,
                    **THREAD_LIMITS,
                    "PYTHONHASHSEED": "0",
                    INSIDE_RUNNER: "1",
                },
                start_new_session=True,  # Ctrl-C is for the driver, and a kill takes the method's children too
            )
        self._loaded = False

    def run(self, bundle: Bundle, batch: Batch) -> tuple[Result | None, list[Batch]]:
        """Return what was computed, and the cells that are still to do."""
        self._marker[STARTED], self._marker[ROW] = math.inf, -1
        try:
            if not self._loaded:
                self._connection.send(bundle)
                if error := self._connection.recv():
                    raise error
                self._loaded = True
            self._connection.send((batch.cells, batch.budget_seconds, batch.seeded_globals))
            while not self._connection.poll(min(0.5, (batch.timeout or math.inf) / 10)):
                row = self._marker[ROW]
                if batch.timeout and time.monotonic() - self._marker[STARTED] > batch.timeout:
                    return self._timed_out(batch, row)
                if self.process.poll() is not None:
                    raise EOFError
            result = self._connection.recv()
        except EOFError, OSError:
            return self._crashed(batch)
        return result, batch.part(slice(len(result.cells), None))

    def kill(self) -> None:
        with suppress(ProcessLookupError, PermissionError):
            os.killpg(self.process.pid, signal.SIGKILL)
        self.process.wait()

    def close(self) -> None:
        self.kill()
        self._connection.close()
        self._stacks.close()

    def _timed_out(self, batch: Batch, row: float) -> tuple[Result | None, list[Batch]]:
        self.process.send_signal(signal.SIGUSR1)  # it writes its stack
        deadline = time.monotonic() + 1
        while time.monotonic() < deadline and b"runner_main" not in self._stack():
            time.sleep(0.005)
        self.kill()
        return self._blame(
            batch, int(row), Status.TIMED_OUT, f"no answer within the timeout of {batch.timeout:g} s"
        )

    def _crashed(self, batch: Batch) -> tuple[Result | None, list[Batch]]:
        with suppress(subprocess.TimeoutExpired):
            self.process.wait(5)
        self.kill()
        code, row = self.process.returncode, int(self._marker[ROW])
        cause = (
            f"exited with status {code}"
            if code >= 0
            else f"was ended by signal {-code} ({signal.strsignal(-code)})"
        )
        if code in _OUTSIDE_SIGNALS and not batch.suspect:
            rows = self._rows(batch, row) if row >= 0 else slice(0, len(batch.cells))
            return None, batch.part(slice(rows.start)) + batch.part(rows, suspect=True) + batch.part(
                slice(rows.stop, None)
            )
        if row < 0:
            raise RunError(
                f"a worker process {cause} while it loaded the study.\n{self._stack().decode(errors='replace')}"
            )
        hint = "; it may have run out of memory" if code == -signal.SIGKILL else ""
        return self._blame(batch, row, Status.CRASHED, f"the process {cause}{hint}")

    def _rows(self, batch: Batch, row: int) -> slice:
        """The cell that was running, or all that wait for its data if those were being drawn."""
        same_draw = np.flatnonzero(batch.cells["draw"] == batch.cells["draw"][row])
        return slice(row, int(same_draw[-1]) + 1 if self._marker[DRAWING] else row + 1)

    def _blame(self, batch: Batch, row: int, status: Status, message: str) -> tuple[Result, list[Batch]]:
        rows = self._rows(batch, row)
        cells = batch.cells[rows].copy()
        cells["outcome"] = cells["wanted"] * status
        message = f"problem: {message}" if self._marker[DRAWING] else message
        stack = self._stack().decode(errors="replace").splitlines(keepends=True)
        text = "".join(
            line for line in stack if f"rbench{os.sep}engine" not in line and '"<string>"' not in line
        )
        faults = [Fault(status, message, text, rows=[index]) for index in range(len(cells))]
        result = Result(cells, np.full(len(cells), np.nan), faults=faults)
        # The cells before it died with the process.
        return result, batch.part(slice(rows.start)) + batch.part(slice(rows.stop, None))

    def _stack(self) -> bytes:
        return os.pread(self._stacks.fileno(), 2**16, 0)


class _Pool:
    """This process's runners for one study: one for each thread that has work."""

    def __init__(self, bundle: Bundle) -> None:
        self.bundle, self.users, self.closed = bundle, 0, False
        self.idle: list[_Runner] = []
        self.busy: set[_Runner] = set()


_POOLS: dict[str, _Pool] = {}
_LOCK = threading.Lock()


def open_pool(token: str, bundle: Bundle) -> None:
    """Several Dask workers, and the driver's trial, can share a process and so a pool."""
    with _LOCK:
        _POOLS.setdefault(token, _Pool(bundle)).users += 1


def close_pool(token: str) -> None:
    with _LOCK:
        pool = _POOLS[token]
        pool.users -= 1
        if not pool.users:
            del _POOLS[token]
            pool.closed = True
            for runner in pool.idle:
                runner.close()
            for runner in pool.busy:
                runner.kill()


@contextmanager
def pool_for(token: str, bundle: Bundle) -> Iterator[None]:
    open_pool(token, bundle)
    try:
        yield
    finally:
        close_pool(token)


def run_batch(token: str, batch: Batch) -> tuple[Result | None, list[Batch]]:
    """The Dask task. Return what was computed, and the cells that are still to do."""
    with _LOCK:
        if token not in _POOLS:  # the worker is closing
            return None, [batch]
        pool = _POOLS[token]
        runner = pool.idle.pop() if pool.idle else _Runner()
        pool.busy.add(runner)
    reusable = False
    try:
        outcome = runner.run(pool.bundle, batch)
        reusable = runner.process.poll() is None
    finally:
        with _LOCK:
            pool.busy.remove(runner)
            if reusable and not pool.closed:
                pool.idle.append(runner)
            else:
                runner.close()
    return (None, [batch]) if pool.closed else outcome

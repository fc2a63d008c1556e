"""One writer for a folder, also where the file system's locks do not reach from one host to another."""

import subprocess
import sys
from contextlib import contextmanager

import psutil
import pytest

from rbench import system
from rbench.errors import InputError
from rbench.store import lock

HOLDER = """
import errno, socket, sys
from pathlib import Path

folder, host, locks = sys.argv[1:]
socket.gethostname = lambda own=socket.gethostname(): host or own
if locks != "working":
    import fcntl

    def flock(*_):  # "local" succeeds without reaching any other host
        if locks != "local":
            raise OSError(getattr(errno, locks), "no locks here")

    fcntl.flock = flock

from rbench.store import lock

lock._LEASE_SECONDS, lock._HEARTBEAT_SECONDS = 3.0, 0.1
with lock.locked(Path(folder)) as confirm:
    confirm()
    print("holding", flush=True)
    input()
    confirm()
"""
posix = pytest.mark.skipif(sys.platform == "win32", reason="needs POSIX")


@pytest.fixture(autouse=True)
def short_lease(monkeypatch):
    monkeypatch.setattr(lock, "_LEASE_SECONDS", 3.0)
    monkeypatch.setattr(lock, "_HEARTBEAT_SECONDS", 0.1)


@contextmanager
def holder(folder, host="", locks="working"):
    command = [*system.python_command(f"exec({HOLDER!r})"), folder, host, locks]
    pipes = dict.fromkeys(("stdin", "stdout", "stderr"), subprocess.PIPE)
    with subprocess.Popen(command, **pipes, text=True) as process:
        try:
            assert process.stdout.readline() == "holding\n", process.stderr.read()
            yield process
        finally:
            process.kill()


def assert_refused(folder):
    with pytest.raises(InputError, match="another run is writing"), lock.locked(folder):
        pass


def test_a_killed_run_on_this_host_blocks_nobody(tmp_path, caplog):
    with holder(tmp_path):
        assert_refused(tmp_path)
    with lock.locked(tmp_path) as confirm:
        confirm()
    assert not caplog.text and not (tmp_path / "run.lease").exists()


@posix
@pytest.mark.parametrize("locks", ["ENOSYS", "ENOLCK", "local"])
def test_a_run_on_another_host_blocks_only_while_it_lives(tmp_path, caplog, locks):
    with holder(tmp_path, "far", locks):
        assert_refused(tmp_path)
    with lock.locked(tmp_path) as confirm:
        confirm()
    assert "takes over" in caplog.text


def test_a_suspended_run_keeps_the_systems_lock(tmp_path):
    with holder(tmp_path, "far") as process:
        psutil.Process(process.pid).suspend()
        assert_refused(tmp_path)


@posix
def test_a_suspended_run_that_was_taken_over_writes_no_more(tmp_path):
    with holder(tmp_path, "far", "local") as process:
        psutil.Process(process.pid).suspend()
        with lock.locked(tmp_path) as confirm:
            psutil.Process(process.pid).resume()
            assert "has lost its lock" in process.communicate("\n")[1]
            confirm()

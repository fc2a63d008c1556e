"""A supervised child: its messages, its stack, its death, and that of its descendants."""

import os
import subprocess
import sys
import time
from contextlib import closing
from pathlib import Path

import psutil
import pytest

from rbench import system
from rbench.engine.process import Process

CHILD = """
import ctypes, os, re, subprocess, sys, time

def serve(connection, marker):
    while True:
        name, argument = connection.receive()
        marker[15] += 1
        connection.send(globals()[name](argument))

def echo(message):
    return message

def sleep(_):
    time.sleep(1000)

def spin(_):
    re.match("(a*)*b", "a" * 99)

def crash(_):
    import faulthandler
    faulthandler._sigsegv()

def leave(status):
    os._exit(status)

def spawn(new_session):
    command = [sys.executable, "-c", "import time; time.sleep(1000)"]
    return subprocess.Popen(command, start_new_session=new_session).pid

def litter(_):
    import tempfile
    from rbench.system import scratch_folder
    return tempfile.mkdtemp(dir=scratch_folder())

def fork_and_leave(_):
    if os.fork():
        os._exit(4)
    time.sleep(1000)
"""
posix = pytest.mark.skipif(sys.platform == "win32", reason="needs POSIX")


@pytest.fixture
def module(tmp_path, monkeypatch):
    (tmp_path / "child.py").write_text(CHILD)
    monkeypatch.setenv("PYTHONPATH", str(tmp_path), prepend=os.pathsep)


@pytest.fixture
def child(module):
    with closing(Process("child:serve")) as process:
        yield process


def ask(child, name, argument=None):
    child.send((name, argument))
    return child.receive()


def assert_gone(pids):
    deadline = time.monotonic() + 60
    for pid in pids:
        try:
            while psutil.Process(pid).status() != psutil.STATUS_ZOMBIE:
                assert time.monotonic() < deadline, f"process {pid} lives on"
                time.sleep(0.02)
        except psutil.NoSuchProcess:
            pass


@pytest.mark.parametrize("size", [0, 2**16, 20_000_000])
def test_messages_arrive_whole(child, size):
    message = os.urandom(size)
    assert ask(child, "echo", message) == message
    assert not child.poll(0.01)


def test_a_hung_child_shows_its_stack(child):
    child.send(("sleep", None))
    while "in sleep" not in ((child.marker[15] and child.stack()) or ""):
        assert not child.poll(0.01)
    assert "process_main" not in child.stack()


def test_a_crash_leaves_the_marker_and_the_stack(child):
    with pytest.raises(EOFError):
        ask(child, "crash")
    assert not child.death().from_outside
    assert "in crash" in child.stack()
    child.close()
    assert list(child.marker) == [0] * 15 + [1]


def test_a_kill_is_from_outside(child):
    ask(child, "echo")
    psutil.Process(child.pid).kill()
    assert child.poll(60)
    assert child.death().from_outside


@pytest.mark.parametrize("name", ["leave", pytest.param("fork_and_leave", marks=posix)])
def test_an_exit_is_noticed(child, name):
    with pytest.raises(EOFError):
        ask(child, name, 4)
    assert child.death() == ("exited with status 4", False)


def test_kill_takes_the_descendants(child):
    pids = [ask(child, "spawn", new_session) for new_session in (False, True)]
    folder = Path(ask(child, "litter"))
    child.kill()
    assert_gone(pids)
    assert not folder.parent.exists()


@pytest.mark.parametrize("last", ["echo", "spin"])
def test_all_die_with_a_killed_parent(module, last):
    script = f"""
from rbench.engine.process import Process
child = Process("child:serve")
for new_session in (False, True):
    child.send(("spawn", new_session))
    print(child.receive(), end=" ")
child.send(({last!r}, None))
while child.marker[15] < 3:
    pass
print(child.pid, flush=True)
input()
"""
    command = system.python_command(f"exec({script!r})")
    with subprocess.Popen(command, stdin=subprocess.PIPE, stdout=subprocess.PIPE) as parent:
        pids = [int(word) for word in parent.stdout.readline().split()]
        parent.kill()
    assert len(pids) == 3
    assert_gone(pids)


def test_limits_of_control_groups_count(tmp_path, monkeypatch):
    files = {"memory.max": "5000", "memory.stat": "anon 1000\nfile 3500", "cpu.max": "50000 100000"}
    for name, text in files.items():
        (tmp_path / name).write_text(text)
    assert system.available_memory() > 10**6
    monkeypatch.setattr(system, "_control_groups", lambda _: [tmp_path / "unlimited", tmp_path])
    assert (system.available_memory(), system.cpu_count()) == (4000, 1)

"""The child's side of `rbench.engine.process`. It imports little, so that it starts fast."""

import faulthandler
import mmap
import os
import pickle
import selectors
import socket
import sys
from contextlib import suppress
from importlib import import_module
from typing import Any

from rbench import system

# The file that parent and child share: the marker, a flag that asks for the stack, and room for stacks.
MARKER, REQUEST, STACKS = slice(0, 128), slice(128, 129), slice(129, 2**17)


class Connection:
    """One end of a stream of pickled objects. EOFError says that the other end is gone."""

    def __init__(self, stream: socket.socket) -> None:
        self._socket = stream
        stream.setblocking(True)  # whatever default timeout the user's code has set
        stream.setsockopt(socket.SOL_SOCKET, socket.SO_SNDBUF, 2**20)
        if stream.family == socket.AF_INET:  # on Windows
            stream.setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, 1)

    def send(self, message: object) -> None:
        content = pickle.dumps(message, protocol=5)
        size = len(content).to_bytes(8)
        try:
            for part in [size + content] if len(content) < 2**16 else [size, content]:
                self._socket.sendall(part)
        except OSError as error:
            raise EOFError from error

    def poll(self, seconds: float = 0) -> bool:
        """Wait until `receive` has something to return or raise, and say whether it has."""
        with getattr(selectors, "PollSelector", selectors.SelectSelector)() as selector:
            selector.register(self._socket, selectors.EVENT_READ)
            return bool(selector.select(seconds))

    def receive(self) -> Any:
        return pickle.loads(self._read(int.from_bytes(self._read(8))))

    def close(self) -> None:
        self._socket.close()

    def _read(self, size: int) -> bytes:
        """One call as a rule, so that other threads have the GIL for the whole transfer."""
        parts = []
        while size:
            try:
                parts.append(self._socket.recv(min(size, 2**30), socket.MSG_WAITALL))
            except OSError as error:
                raise EOFError from error
            if not parts[-1]:
                raise EOFError
            size -= len(parts[-1])
        return b"".join(parts)


def main() -> None:
    entry, stream_handle, file_handle = sys.argv[1:]
    stream = socket.socket(fileno=int(stream_handle))
    stream.set_inheritable(False)
    file = system.file_descriptor(int(file_handle))
    shared = memoryview(mmap.mmap(file, STACKS.start))
    os.lseek(file, STACKS.start, os.SEEK_SET)
    faulthandler.enable(file, all_threads=False, c_stack=False)
    system.offer_stack(file, shared[REQUEST])
    module, _, function = entry.partition(":")
    try:
        getattr(import_module(module), function)(Connection(stream), shared[MARKER].cast("d"))
    except EOFError:  # the parent is gone, and once this process is too, nobody can find its descendants
        with suppress(OSError):
            sys.stdout.flush()
        system.kill_tree(os.getpid())

"""The child's side of `rbench.engine.process`. It imports little, so that it starts fast."""

import faulthandler
import gc
import mmap
import os
import pickle
import sys
from contextlib import suppress
from importlib import import_module
from typing import Any

from rbench import system

# The file that parent and child share: the marker, a flag that asks for the stack, and room for stacks.
MARKER, REQUEST, STACKS = slice(0, 128), slice(128, 129), slice(129, 2**15)


class Connection:
    """One end of a stream of pickled objects. EOFError says that the other end is gone."""

    def __init__(self, channel: system.Channel) -> None:
        self._channel = channel

    def send(self, message: object) -> None:
        content = pickle.dumps(message, protocol=5)
        try:
            self._channel.send_bytes(content)
        except OSError as error:
            raise EOFError from error

    def poll(self, seconds: float = 0) -> bool:
        """Wait until `receive` has something to return or raise, and say whether it has."""
        try:
            return self._channel.poll(max(seconds, 0))
        except OSError, ValueError:  # broken, or closed
            return True

    def receive(self) -> Any:
        try:
            content = self._channel.recv_bytes()
        except OSError as error:
            raise EOFError from error
        return pickle.loads(content)

    def close(self) -> None:
        self._channel.close()


def main() -> None:
    entry, channel_handle, file_handle = sys.argv[1:]
    channel = system.inherited_channel(int(channel_handle))
    file = system.file_descriptor(int(file_handle))
    shared = memoryview(mmap.mmap(file, STACKS.start))
    os.lseek(file, STACKS.start, os.SEEK_SET)
    faulthandler.enable(file, all_threads=False, c_stack=False)
    system.offer_stack(file, shared[REQUEST])
    gc.disable()  # imports make many objects and free few; the entry turns it on again
    module, _, function = entry.partition(":")
    try:
        getattr(import_module(module), function)(Connection(channel), shared[MARKER].cast("d"))
    except EOFError:  # the parent is gone, and once this process is too, nobody can find its descendants
        with suppress(OSError):
            sys.stdout.flush()
        system.kill_tree(os.getpid())

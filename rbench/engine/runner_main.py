"""The process in which users' code runs. `rbench.engine.runners` starts and supervises it."""

import ctypes
import faulthandler
import gc
import mmap
import os
import signal
import sys
from contextlib import ExitStack, suppress
from multiprocessing.connection import Connection

from rbench.engine.evaluation import Evaluator
from rbench.engine.watch import MARKER_BYTES, Watch
from rbench.errors import InputError, RunError
from rbench.study.binding import bind

_PR_SET_PDEATHSIG = 1


def serve() -> None:
    parent, *descriptors = map(int, sys.argv[2:])
    if sys.platform == "linux":  # die with the parent, even from inside a hang in compiled code
        ctypes.CDLL(None).prctl(_PR_SET_PDEATHSIG, signal.SIGKILL)
    if os.getppid() != parent:
        return
    for descriptor in descriptors:
        os.set_inheritable(descriptor, False)
    channel, marker, stacks = descriptors
    faulthandler.enable(stacks, all_threads=False)
    faulthandler.register(signal.SIGUSR1, stacks, all_threads=False)
    connection = Connection(channel)
    with ExitStack() as stack, suppress(EOFError, ConnectionError):
        bundle = connection.recv()
        with suppress(OSError):  # a remote worker may not see it
            os.chdir(bundle.working_folder)
        watch = Watch(mmap.mmap(marker, MARKER_BYTES))
        try:
            evaluator = Evaluator(bind(stack.enter_context(bundle.opened())), watch)
        except (InputError, RunError) as error:
            connection.send(error)
            return
        except Exception as error:
            connection.send(RunError(f"a worker cannot load the study: {type(error).__name__}: {error}"))
            return
        watch.install()
        gc.freeze()  # the collector need not walk through all that is imported, again and again
        connection.send(None)
        while True:
            result = evaluator.run(*connection.recv())
            sys.stdout.flush()
            connection.send(result)

"""The process in which users' code runs. `rbench.engine.runners` starts and supervises it."""

import gc
import os
import sys
from contextlib import ExitStack, suppress
from importlib import import_module

from rbench.engine.evaluation import Evaluator
from rbench.engine.process_main import Connection
from rbench.engine.watch import Watch
from rbench.errors import InputError, RunError
from rbench.study.binding import bind


def serve(connection: Connection, marker: memoryview) -> None:
    with ExitStack() as stack:
        while isinstance(bundle := connection.receive(), str):  # a library that the study will import
            with suppress(Exception):
                import_module(bundle)
        with suppress(OSError):  # a remote worker may not see it
            os.chdir(bundle.working_folder)
        watch = Watch(marker)
        try:
            evaluator = Evaluator(bind(stack.enter_context(bundle.opened())), watch)
        except (InputError, RunError) as error:
            connection.send(error)
            return
        except Exception as error:
            connection.send(RunError(f"a worker cannot load the study: {type(error).__name__}: {error}"))
            return
        watch.install()
        sys.dont_write_bytecode = True  # Python would trust it after an edit within the same second
        gc.freeze()  # the collector need not walk through all that is imported, again and again
        gc.enable()
        connection.send(None)
        while True:
            batch = connection.receive()
            try:
                result, rest = evaluator.run(batch)
            except MemoryError:
                os._exit(1)  # so the cell is tried again in a new process
            if batch.arrays and not rest:
                batch.arrays.encode(result)
            sys.stdout.flush()
            connection.send((result, rest))

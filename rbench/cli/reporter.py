"""A process that imports the report's libraries while a command runs its study, and then writes the report."""

import gc
import sys
from collections.abc import Callable, Iterator
from contextlib import closing, contextmanager, suppress
from importlib import import_module
from pathlib import Path
from typing import TYPE_CHECKING

from rbench import system
from rbench.engine.process import Process
from rbench.engine.process_main import Connection

if TYPE_CHECKING:
    from rbench.engine.display import Display


@contextmanager
def reporter() -> Iterator[Callable[[Path, Display], None] | None]:
    """Yield the function that has a folder's report written, or None if another process could not print it."""
    if sys.stdout is not sys.__stdout__:
        yield None
        return

    def write(out: Path, display: Display) -> None:
        sys.stdout.flush()
        try:
            process.send(out)
            process.receive()
        except EOFError:  # it was killed, or the report has an error, which this raises
            from rbench.api.reporting import write_report

            write_report(out, display)

    with closing(Process(f"{__name__}:serve")) as process:
        yield write


def serve(connection: Connection, marker: memoryview) -> None:
    from rbench.api.reporting import REPORT_MODULES, write_report
    from rbench.engine.display import Display

    system.prepare_streams()
    with suppress(Exception):
        for module in REPORT_MODULES:
            import_module(module)
        gc.freeze()
        gc.enable()
        write_report(connection.receive(), Display())
        sys.stdout.flush()
        connection.send(None)
    raise EOFError

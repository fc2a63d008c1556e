"""Let a command start its first runner before it imports anything large, so that both load at once."""

import os
import sys
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from typing import Any

from rbench.engine.process import Process

_ENTRY = "rbench.engine.runner_main:serve"
_SLOW_IMPORTS = ("scipy.", "numba.", "pandas.", "sklearn.", "rbench.suites.")
_SPARE: list[Process] = []


class _ImportRelay:
    """Tells the spare runner of each large library that the study imports here, as it will need that too."""

    def __init__(self) -> None:
        self._environment = dict(os.environ)

    def find_spec(self, name: str, path: Any = None, target: Any = None) -> None:
        is_slow = f"{name}.".startswith(_SLOW_IMPORTS) and name.count(".") < 3 and "._" not in name
        # A study may set a variable that must be in place when the library is imported.
        if _SPARE and is_slow and os.environ == self._environment:
            with suppress(EOFError):
                _SPARE[0].send(name)


@contextmanager
def spare_process() -> Iterator[None]:
    _SPARE.append(Process(_ENTRY))
    sys.meta_path.insert(0, relay := _ImportRelay())
    try:
        yield
    finally:
        sys.meta_path.remove(relay)
        while _SPARE:
            _SPARE.pop().close()


def take_process() -> Process:
    return _SPARE.pop() if _SPARE else Process(_ENTRY)

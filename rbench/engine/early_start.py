"""Let a command start its first runner before it imports anything large, so that both load at once."""

from collections.abc import Iterator
from contextlib import contextmanager

from rbench.engine.process import Process

_ENTRY = "rbench.engine.runner_main:serve"
_SPARE: list[Process] = []


@contextmanager
def spare_process() -> Iterator[None]:
    _SPARE.append(Process(_ENTRY))
    try:
        yield
    finally:
        while _SPARE:
            _SPARE.pop().close()


def take_process() -> Process:
    return _SPARE.pop() if _SPARE else Process(_ENTRY)

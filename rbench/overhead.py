"""Time that passes inside a call of a user's function, and is not the function's own."""

import math
from collections.abc import Iterator
from contextlib import contextmanager
from time import perf_counter


class Overhead:
    """This process's running totals. The engine subtracts them from `seconds`."""

    def __init__(self) -> None:
        self.seconds = 0.0
        self.setups = 0
        self.setup_seconds = 0.0
        self.allowance = memoryview(bytearray(8)).cast(
            "d"
        )  # seconds added to `timeout`; the supervisor reads it
        self._depth = 0

    def discount(self, seconds: float) -> None:
        """Leave `seconds` out of the time of the running call, such as a bridge's to another language."""
        self.seconds += seconds

    @contextmanager
    def setup(self) -> Iterator[None]:
        """Mark work that is done once, such as compiling. It counts neither in `seconds` nor towards `timeout`."""
        start, allowed = perf_counter(), self.allowance[0]
        self.allowance[0] = math.inf
        self._depth += 1
        try:
            yield
        finally:
            self._depth -= 1
            taken = perf_counter() - start
            self.allowance[0] = allowed + taken
            if not self._depth:
                self.setups += 1
                self.setup_seconds += taken
                self.seconds += taken


OVERHEAD = Overhead()

"""How a user's function is called for some realizations, and the usual way of doing so: in a loop."""

import itertools
from abc import ABC, abstractmethod
from collections.abc import Callable, Collection, Iterable, Iterator, Sequence
from contextvars import copy_context
from dataclasses import dataclass
from functools import partial
from time import perf_counter
from typing import Any

from rbench.engine.batches import Batch
from rbench.engine.blocks import Rows, Span, Values
from rbench.engine.isolation import IMMUTABLE, has_own_state, isolate
from rbench.engine.watch import ROW, Watch
from rbench.overhead import OVERHEAD
from rbench.study.calls import Call
from rbench.study.grid import Grid, representatives
from rbench.study.seeds import Stream

type Errors = Sequence[tuple[Rows, BaseException]]

CAUGHT = (Exception, SystemExit)
_MAX_SEEDED_AT_ONCE = 2**15


@dataclass(slots=True)
class Request:
    """Some rows of a span, at one grid point.

    Attributes
    ----------
    inputs
        The positional arguments, and then those that the caller's `by_name` lists. The problem has none, and gets
        its generator in their place.
    accept
        Checks what the function returns. It also copies that, as the function might use its buffer again.
    """

    batch: Batch
    point: int
    span: Span
    rows: Rows
    inputs: list[Values]
    accept: Callable[[Any], Any]


@dataclass(slots=True)
class Answer:
    values: Values
    seconds: list[float] | float  # for each of the values' rows, or one number for all
    errors: Errors = ()
    warned: Collection[int] = ()  # the rows


class Caller(ABC):
    """Calls one function of the study.

    Attributes
    ----------
    alike
        For each grid point, the first at which the function has the same settings.
    by_name
        Which of `data` and `truth` it takes as keyword arguments.
    seeded
        The global generators that it is known to use, which are seeded for each call.
    """

    def __init__(self, call: Call, grid: Grid, stream: Stream, watch: Watch) -> None:
        self.call, self._grid, self._stream, self._watch = call, grid, stream, watch
        self.alike: list[int] = representatives(grid.sizes, call.axes).tolist()
        self.by_name = [name for name in call.supplied if name in ("data", "truth")]
        self.seeded: list[str] = []
        self._is_stateful = has_own_state(call.function)
        self._settings: dict[int, dict[str, Any]] = {}
        self._shared: dict[int, Callable[..., Any] | None] = {}

    @abstractmethod
    def __call__(self, request: Request) -> Answer: ...

    def _shared_function(self, point: int) -> Callable[..., Any] | None:
        """The function with its settings, if all calls at `point` can share it."""
        if point not in self._shared:
            settings, function = self._settings_at(point), self.call.function
            is_shared = _are_immutable(settings) and not (self.call.supplied or self._is_stateful)
            bound = partial(function, **settings) if settings else function
            self._shared[point] = bound if is_shared else None
        return None if self.seeded else self._shared[point]

    def _own_functions(
        self, point: int, indices: Iterable[int], among: range, supplied: dict[str, Iterable[Any]]
    ) -> Iterator[Callable[..., Any]]:
        """For each index of the random stream, the function with its own copy of all its keyword arguments."""
        settings = self._settings_at(point)
        is_immutable = _are_immutable(settings)
        if "rng" in self.call.supplied:
            supplied = supplied | {"rng": self._stream.generators(indices, among)}
        for index, *values in zip(indices, *supplied.values(), strict=True):
            function = isolate(self.call.function) if self._is_stateful else self.call.function
            if self.seeded:
                self._stream.seed_globals(index, self.seeded)
            own = settings if is_immutable else isolate(settings)
            yield partial(function, **own, **dict(zip(supplied, values, strict=True)))

    def _settings_at(self, point: int) -> dict[str, Any]:
        if (point := self.alike[point]) not in self._settings:
            self._settings[point] = self.call.settings_at(self._grid, self._grid.indices(point))
        return self._settings[point]


class Looped(Caller):
    """Calls the function once for each realization."""

    def __call__(self, request: Request) -> Answer:
        rows, calls = request.rows, self._calls(request)
        values: list[Any] = []
        seconds: list[float] = []
        errors: list[tuple[Rows, BaseException]] = []
        while len(values) + len(errors) < len(rows):
            try:
                # A context of its own confines what the function does with `np.seterr`.
                copy_context().run(self._loop, calls, request.accept, values, seconds)
            except CAUGHT as error:
                pass_on_memory_error(error, request.batch)
                row = rows[len(values) + len(errors)]
                if self._watch.marker[ROW] != row:
                    raise  # not the function's: its arguments could not be prepared
                errors.append(([row], error))
        return Answer(Values(without(rows, errors), values), seconds, errors)

    def _calls(self, request: Request) -> Iterator[tuple[int, Callable[..., Any], tuple[Any, ...]]]:
        """Each row, with its function and its positional arguments."""
        rows, first, cells = request.rows, request.span.first, request.batch.cells
        reach = range(first + rows[0], first + rows[-1] + 1)
        indices = reach if len(reach) == len(rows) else [first + row for row in rows]
        among = range(cells.start, cells.stop) if cells.shape[1] <= _MAX_SEEDED_AT_ONCE else reach
        columns = [values.copies(rows) for values in request.inputs]
        count = len(columns) - len(self.by_name)
        functions: Iterator[Callable[..., Any]]
        if (shared := self._shared_function(request.point)) is not None:
            functions = itertools.repeat(shared)
        else:
            supplied = dict(zip(self.by_name, columns[count:], strict=True))
            functions = self._own_functions(request.point, indices, among, supplied)
        positional = columns[:count] or [self._stream.generators(indices, among)]
        return zip(rows, functions, zip(*positional, strict=False), strict=False)

    def _loop(
        self, calls: Iterator[Any], accept: Callable[[Any], Any], values: list[Any], seconds: list[float]
    ) -> None:
        """What this costs is most of what rbench adds to a cheap cell, so only methods are timed."""
        marker, overhead, discounted = self._watch.marker, OVERHEAD, OVERHEAD.seconds
        if not self.call.where.startswith("methods."):
            for marker[ROW], function, arguments in calls:
                value = function(*arguments)
                values.append(value if type(value) in IMMUTABLE else accept(value))
            return
        for marker[ROW], function, arguments in calls:
            start = perf_counter()
            value = function(*arguments)
            taken = perf_counter() - start
            values.append(value if type(value) in IMMUTABLE else accept(value))
            if overhead.seconds != discounted:
                taken, discounted = max(taken - overhead.seconds + discounted, 0), overhead.seconds
            seconds.append(taken)


def without(rows: Rows, errors: Errors) -> Rows:
    """Those of `rows` that have no error."""
    if not errors:
        return rows
    failed = {row for some, _ in errors for row in some}
    return [row for row in rows if row not in failed]


def pass_on_memory_error(error: BaseException, batch: Batch) -> None:
    """Another method may have leaked the memory, so a cell is blamed only in a process of its own."""
    if isinstance(error, MemoryError) and not (batch.alone or batch.trial):
        raise error


def _are_immutable(settings: dict[str, Any]) -> bool:
    return IMMUTABLE.issuperset(map(type, settings.values()))

"""The ways in which a user's function is called for some realizations: in a loop, or on a block."""

import itertools
from abc import ABC, abstractmethod
from collections.abc import Callable, Iterable, Iterator
from contextlib import suppress
from contextvars import copy_context
from dataclasses import dataclass, field
from functools import partial
from time import perf_counter
from typing import Any, NamedTuple

import numpy as np

from rbench.engine.batches import Batch
from rbench.engine.blocks import Rows, Values, index_of, map_arrays
from rbench.engine.isolation import IMMUTABLE, has_own_state, isolate
from rbench.engine.watch import EXTRA_SECONDS, ROW, Watch
from rbench.engine.witnesses import differing, witness
from rbench.errors import InputError, NotApplicable
from rbench.overhead import OVERHEAD
from rbench.study.calls import Call
from rbench.study.grid import Grid, representatives
from rbench.study.seeds import Stream, global_states

_CAUGHT = (Exception, SystemExit)
_MAX_SEEDED_AT_ONCE = 2**15
_ROUND_OFF = 1e-10


class Request(NamedTuple):
    """The realizations `first + row`, for each of `rows`, at one grid point."""

    batch: Batch
    point: int
    first: int
    size: int  # of the block that begins at `first`
    rows: Rows
    arguments: list[Values]
    supplied: dict[str, Values]  # "data" and "truth", for a function that takes them by name
    seeded: list[str]  # the global generators to seed
    accept: Callable[[Any], Any]  # checks and copies what the function returns, which it might reuse


@dataclass
class Answer:
    values: Values
    seconds: Any  # for each of the values' rows, or one number for all
    errors: list[tuple[Rows, BaseException]] = field(default_factory=list)


class Caller(ABC):
    """A function that takes no arguments is the problem, and gets its generator in their place."""

    def __init__(self, call: Call, grid: Grid, stream: Stream, watch: Watch) -> None:
        self.call, self._grid, self._stream, self._watch = call, grid, stream, watch
        self.alike = representatives(grid.sizes, call.axes).tolist()
        self._stateful = has_own_state(call.function)
        self._settings: dict[int, tuple[dict[str, Any], bool]] = {}

    @abstractmethod
    def __call__(self, request: Request) -> Answer: ...

    def _prepared(
        self, request: Request, indices: Iterable[int], among: range, supplied: dict[str, Iterable[Any]]
    ) -> Iterator[Callable[..., Any]]:
        """For each index of the random stream, the function with its own copy of all its keyword arguments."""
        if (point := self.alike[request.point]) not in self._settings:
            settings = self.call.settings_at(self._grid, self._grid.indices(point))
            self._settings[point] = settings, IMMUTABLE.issuperset(map(type, settings.values()))
        settings, shareable = self._settings[point]
        if "block" in self.call.supplied:
            settings = settings | {"block": request.size}
        if "rng" in self.call.supplied:
            supplied = supplied | {"rng": self._stream.generators(indices, among)}
        if shareable and not (supplied or self._stateful or request.seeded):
            return itertools.repeat(
                partial(self.call.function, **settings) if settings else self.call.function
            )

        def prepare(index: int, *values: Any) -> Callable[..., Any]:
            function = isolate(self.call.function) if self._stateful else self.call.function
            if request.seeded:
                self._stream.seed_globals(index, request.seeded)
            own = settings if shareable else isolate(settings)
            return partial(function, **own, **dict(zip(supplied, values, strict=True)))

        return map(prepare, indices, *supplied.values(), strict=True)


class Looped(Caller):
    def __call__(self, request: Request) -> Answer:
        rows, first, cells = request.rows, request.first, request.batch.cells
        indices = (
            range(first + rows[0], first + rows[-1] + 1)
            if type(rows) is range
            else [first + row for row in rows]
        )
        among = range(cells.start, cells.stop)
        if len(among) > _MAX_SEEDED_AT_ONCE:
            among = range(indices[0], indices[-1] + 1)
        supplied = {name: values.copies(rows) for name, values in request.supplied.items()}
        columns = [values.copies(rows) for values in request.arguments] or [
            self._stream.generators(indices, among)
        ]
        functions = self._prepared(request, indices, among, supplied)
        calls = zip(rows, functions, zip(*columns, strict=False), strict=False)
        answer = Answer(Values(rows, []), [])
        values: list[Any] = []
        self._watch.marker[ROW] = -1
        while len(values) + len(answer.errors) < len(rows):
            try:
                copy_context().run(
                    self._loop, calls, request.accept, values, answer.seconds
                )  # confines `np.seterr`
            except _CAUGHT as error:
                _pass_on_memory_error(error, request.batch)
                if self._watch.marker[ROW] != (row := rows[len(values) + len(answer.errors)]):
                    raise  # not the function's: its arguments could not be prepared
                answer.errors.append(([row], error))
        answer.values = Values(without(rows, answer.errors), values)
        return answer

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


class Vectorized(Caller):
    """Always calls the function on a whole block, so that its results do not depend on which rows are wanted."""

    def __call__(self, request: Request) -> Answer:
        where, rows = self.call.where, request.rows
        errors: list[tuple[Rows, BaseException]] = []
        try:
            blocks = [
                each.block(request.size, where) for each in (*request.arguments, *request.supplied.values())
            ]
            if request.batch.careful and blocks:
                start = perf_counter()
                errors = [error for row in rows for error in self._culprits(request, blocks, [row])]
                self._watch.marker[EXTRA_SECONDS] = 2 * (perf_counter() - start)
            else:
                try:
                    return self._whole(request, blocks, rows, errors)
                except _CAUGHT as error:
                    if not blocks or isinstance(error, InputError | MemoryError):
                        raise
                    errors = self._explain(request, blocks, error)
            if rows := without(rows, errors):
                sources = np.full(request.size, rows[0])
                sources[index_of(rows)] = rows
                return self._whole(request, _taken(blocks, sources), rows, errors, again=True)
        except _CAUGHT as error:
            _pass_on_memory_error(error, request.batch)
            if request.batch.trial and isinstance(error, MemoryError):
                error = InputError(too_large(where, request.size))
            errors.append((rows, error))
        finally:
            self._watch.marker[EXTRA_SECONDS] = 0
        return Answer(Values([], []), [], errors)

    def _whole(
        self, request: Request, blocks: list[Any], rows: Rows, errors: list[Any], *, again: bool = False
    ) -> Answer:
        self._watch.warnings.clear()
        self._watch.marker[ROW] = -1
        try:
            value, seconds = self._call(request, blocks)
        except _CAUGHT as error:
            if (
                again
                and request.batch.trial
                and not errors
                and not isinstance(error, InputError | MemoryError)
            ):
                raise _not_vectorized(self.call.where, error) from error
            raise
        block = request.accept(value)
        if request.batch.trial and blocks and request.size > 1:
            block = isolate(block)
            self._test_independence(request, blocks, block)
        return Answer(
            Values(rows, block=block, is_padded=_is_padded(request)), seconds / request.size, errors
        )

    def _call(self, request: Request, blocks: list[Any]) -> tuple[Any, float]:
        cells, index, count = request.batch.cells, request.first // request.size, len(request.arguments)
        among = range(cells.start // request.size, -(-cells.stop // request.size))
        copies = [isolate(block) for block in blocks]
        supplied = {name: [copy] for name, copy in zip(request.supplied, copies[count:], strict=True)}
        function = next(self._prepared(request, [index], among, supplied))  # type: ignore[arg-type]
        arguments = copies[:count] or [next(self._stream.generators([index], among))]
        start = perf_counter() - OVERHEAD.seconds
        value = copy_context().run(function, *arguments)
        return value, max(perf_counter() - OVERHEAD.seconds - start, 0)

    def _explain(
        self, request: Request, blocks: list[Any], error: BaseException
    ) -> list[tuple[Rows, BaseException]]:
        """Find the rows that raise an error which the block has raised."""
        rows = request.rows
        if isinstance(error, NotApplicable):  # if that is due to the settings, the search would try every row
            probes: list[Rows] = [[], *([row] for row in rows[:16])]
            if all(isinstance(self._try(request, blocks, probe), NotApplicable) for probe in probes):
                return [(rows, error)]
        errors = self._culprits(request, blocks, rows)
        is_suspect = (
            request.batch.trial and not without(rows, errors) and not isinstance(error, NotApplicable)
        )
        if is_suspect and self._try(request, blocks, rows[0]) is None:
            raise _not_vectorized(self.call.where, error) from error
        return errors

    def _culprits(self, request: Request, blocks: list[Any], rows: Rows) -> list[tuple[Rows, BaseException]]:
        self._watch.marker[ROW] = rows[0] if len(rows) == 1 else -1
        if (error := self._try(request, blocks, rows)) is None:
            return []
        if len(rows) == 1:
            return [(rows, error)]
        half = len(rows) // 2
        return self._culprits(request, blocks, rows[:half]) + self._culprits(request, blocks, rows[half:])

    def _try(self, request: Request, blocks: list[Any], rows: Rows | int) -> BaseException | None:
        try:
            self._call(request, _taken(blocks, rows if isinstance(rows, int) else index_of(rows)))
        except _CAUGHT as error:
            return error
        return None

    def _test_independence(self, request: Request, blocks: list[Any], expected: Any) -> None:
        """Replace some rows by copies of another. The results of the rest must stay as they are."""
        warnings, rows, position = (
            dict(self._watch.warnings),
            np.arange(request.size),
            self._position(request),
        )
        shifts = False  # whether the data decide how many random numbers it draws

        def changes(sources: np.ndarray) -> set[str]:
            nonlocal shifts
            with suppress(*_CAUGHT):
                found = request.accept(self._call(request, _taken(blocks, sources))[0])
                shifts |= self._position(request) != position
                before, after = _taken([expected, found], sources == rows)
                return differing(witness(before), witness(after), _ROUND_OFF)
            return set()

        dependent = changes(np.where(rows % 2, 0, rows)) | changes(np.where(rows % 2, rows, 1))
        # What differs anyway is a time, or random without a seed.
        if dependent and dependent - changes(rows) and (not shifts or _is_padded(request)):
            cause = (
                "How many random numbers it draws depends on the data. Vectorize all that comes before it too."
                if shifts
                else "Look for a `mean()`, `std()` or the like without `axis=`, or for a loop that goes on until all "
                "have converged."
            )
            raise InputError(
                f"{self.call.where} is declared vectorized, but its result for one realization depends on the "
                f"others in the block. {cause}"
            )
        self._watch.warnings = warnings

    def _position(self, request: Request) -> Any:
        """How far the latest call has gone in its random streams."""
        return self._stream.position(), request.seeded and global_states()


def _is_padded(request: Request) -> bool:
    return any(each.is_padded for each in (*request.arguments, *request.supplied.values()))


def without(rows: Rows, errors: list[tuple[Rows, BaseException]]) -> Rows:
    if not errors:
        return rows
    failed = {row for some, _ in errors for row in some}
    return [row for row in rows if row not in failed]


def too_large(where: str, block: int) -> str:
    return f"{where} needs more memory than there is for a block of {block:,} realizations. Set a smaller `block`."


def _taken(blocks: list[Any], rows: Any) -> list[Any]:
    return map_arrays(lambda array: array[rows], blocks)


def _not_vectorized(where: str, error: BaseException) -> InputError:
    return InputError(
        f"{where} is declared vectorized, but works on one realization and fails on a block of them "
        f"({type(error).__name__}: {error}). Vectorize it, or leave it out of `vectorized`."
    )


def _pass_on_memory_error(error: BaseException, batch: Batch) -> None:
    """Another method may have leaked the memory, so a cell is blamed only in a process of its own."""
    if isinstance(error, MemoryError) and not (batch.alone or batch.trial):
        raise error

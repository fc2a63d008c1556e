"""Call a function on a block of realizations, trace its errors to single ones, and test that it keeps them apart."""

from contextlib import suppress
from contextvars import copy_context
from dataclasses import replace
from time import perf_counter
from typing import Any

import numpy as np

from rbench.engine.blocks import Rows, Values, index_of, map_arrays
from rbench.engine.callers import CAUGHT, Answer, Caller, Errors, Request, pass_on_memory_error, without
from rbench.engine.isolation import isolate
from rbench.engine.watch import EXTRA_SECONDS, ROW, Watch
from rbench.engine.witnesses import differing, witness
from rbench.errors import InputError, NotApplicable
from rbench.overhead import OVERHEAD
from rbench.study.calls import Call
from rbench.study.global_generators import global_states
from rbench.study.grid import Grid
from rbench.study.seeds import Stream

_ROUND_OFF = 1e-10
_PROBED_ROWS = 16


class Vectorized(Caller):
    """Always calls the function on a whole block, so that its results do not depend on which rows are wanted."""

    def __init__(self, call: Call, grid: Grid, stream: Stream, watch: Watch, block: int) -> None:
        if "block" in call.supplied:  # it never changes, so it is a setting like any other
            supplied = tuple(name for name in call.supplied if name != "block")
            call = replace(call, settings=call.settings | {"block": block}, supplied=supplied)
        super().__init__(call, grid, stream, watch)
        self._size = block

    def __call__(self, request: Request) -> Answer:
        rows, batch, where = request.rows, request.batch, self.call.where
        errors: Errors = ()
        try:
            blocks = [each.block(self._size, where) for each in request.inputs]
            if batch.careful and blocks:
                errors = self._try_each(request, blocks)
            else:
                try:
                    return self._answer(request, blocks, rows)
                except CAUGHT as error:
                    if not blocks or isinstance(error, InputError | MemoryError):
                        raise
                    errors = self._explain(request, blocks, error)
            if rows := without(rows, errors):
                return replace(self._answer_for_some(request, blocks, rows, errors), errors=errors)
        except CAUGHT as error:
            pass_on_memory_error(error, batch)
            if batch.trial and isinstance(error, MemoryError):
                error = InputError(too_large(where, self._size))
            errors = [*errors, (rows, error)]
        finally:
            if batch.careful:
                self._watch.marker[EXTRA_SECONDS] = 0
        return Answer(Values([], []), [], errors)

    def _answer(self, request: Request, blocks: list[Any], rows: Rows) -> Answer:
        value, seconds = self._call(request, blocks)
        block, is_padded = request.accept(value), True in [each.is_padded for each in request.inputs]
        if request.batch.trial and blocks and self._size > 1:
            block = isolate(block)
            self._test_independence(request, blocks, block, is_padded)
        return Answer(Values(rows, None, block, is_padded), seconds / self._size)

    def _answer_for_some(self, request: Request, blocks: list[Any], rows: Rows, errors: Errors) -> Answer:
        """The first of `rows` stands in for each row that is not among them."""
        sources = np.full(self._size, rows[0])
        sources[index_of(rows)] = rows
        self._watch.warnings.clear()
        self._watch.marker[ROW] = -1
        try:
            return self._answer(request, _taken(blocks, sources), rows)
        except CAUGHT as error:
            if request.batch.trial and not errors and not isinstance(error, InputError | MemoryError):
                raise _not_vectorized(self.call.where, error) from error
            raise

    def _call(self, request: Request, blocks: list[Any]) -> tuple[Any, float]:
        """Return what the function makes of copies of `blocks`, and its seconds."""
        arguments, function = [isolate(block) for block in blocks], self._shared_function(request.point)
        if function is None or not blocks:
            cells, indices = request.batch.cells, [request.span.first // self._size]
            among = range(cells.start // self._size, -(-cells.stop // self._size))
            if function is None:
                supplied: dict[str, Any] = {name: [arguments.pop()] for name in reversed(self.by_name)}
                function = next(self._own_functions(request.point, indices, among, supplied))
            arguments = arguments or [next(self._stream.generators(indices, among))]
        start = perf_counter() - OVERHEAD.seconds
        value = copy_context().run(function, *arguments)
        return value, max(perf_counter() - OVERHEAD.seconds - start, 0.0)

    def _try_each(self, request: Request, blocks: list[Any]) -> Errors:
        """Call it on one row at a time, so that a crash or a hang shows which."""
        start = perf_counter()
        errors = [error for row in request.rows for error in self._bisect(request, blocks, [row])]
        self._watch.marker[EXTRA_SECONDS] = 2 * (perf_counter() - start)  # for the whole block, which follows
        return errors

    def _explain(self, request: Request, blocks: list[Any], error: BaseException) -> Errors:
        """Find the rows that raise an error which the block has raised."""
        rows, is_inapplicable = request.rows, isinstance(error, NotApplicable)
        if is_inapplicable:  # if that is due to the settings, the search would try every row
            probes: list[Rows] = [[], *([row] for row in rows[:_PROBED_ROWS])]
            if all(isinstance(self._error(request, blocks, probe), NotApplicable) for probe in probes):
                return [(rows, error)]
        errors = self._bisect(request, blocks, rows)
        is_suspect = request.batch.trial and not without(rows, errors) and not is_inapplicable
        if is_suspect and self._error(request, blocks, rows[0]) is None:
            raise _not_vectorized(self.call.where, error) from error
        return errors

    def _bisect(self, request: Request, blocks: list[Any], rows: Rows) -> Errors:
        self._watch.marker[ROW] = rows[0] if len(rows) == 1 else -1
        if (error := self._error(request, blocks, rows)) is None:
            return []
        if len(rows) == 1:
            return [(rows, error)]
        half = len(rows) // 2
        return [*self._bisect(request, blocks, rows[:half]), *self._bisect(request, blocks, rows[half:])]

    def _error(self, request: Request, blocks: list[Any], rows: Rows | int) -> BaseException | None:
        """What the function raises for a smaller block, or for one realization without the block's axis."""
        try:
            self._call(request, _taken(blocks, rows if isinstance(rows, int) else index_of(rows)))
        except CAUGHT as error:
            return error
        return None

    def _test_independence(self, request: Request, blocks: list[Any], expected: Any, is_padded: bool) -> None:
        """Replace some rows by copies of another. The results of the rest must stay as they are."""
        warnings, position = dict(self._watch.warnings), self._stream_position()
        rows = np.arange(self._size)
        shifts = False  # whether the data decide how many random numbers it draws

        def changes(sources: np.ndarray) -> set[str]:
            nonlocal shifts
            with suppress(*CAUGHT):
                found = request.accept(self._call(request, _taken(blocks, sources))[0])
                shifts |= self._stream_position() != position
                before, after = _taken([expected, found], sources == rows)
                return differing(witness(before), witness(after), _ROUND_OFF)
            return set()

        dependent = changes(np.where(rows % 2, 0, rows)) | changes(np.where(rows % 2, rows, 1))
        # What differs anyway is a time, or random without a seed.
        if dependent and dependent - changes(rows) and (not shifts or is_padded):
            raise _not_independent(self.call.where, shifts)
        self._watch.warnings = warnings

    def _stream_position(self) -> Any:
        """How far the latest call has gone in its random streams."""
        return self._stream.position(), self.seeded and global_states()


def too_large(where: str, block: int) -> str:
    return f"{where} needs more memory than there is for a block of {block:,} realizations. Set a smaller `block`."


def _taken(blocks: list[Any], rows: Any) -> list[Any]:
    return map_arrays(lambda array: array[rows], blocks)


def _not_vectorized(where: str, error: BaseException) -> InputError:
    return InputError(
        f"{where} is declared vectorized, but works on one realization and fails on a block of them "
        f"({type(error).__name__}: {error}). Vectorize it, or leave it out of `vectorized`."
    )


def _not_independent(where: str, shifts: bool) -> InputError:
    cause = (
        "How many random numbers it draws depends on the data. Vectorize all that comes before it too."
        if shifts
        else "Look for a `mean()`, `std()` or the like without `axis=`, or for a loop that goes on until all "
        "have converged."
    )
    return InputError(
        f"{where} is declared vectorized, but its result for one realization depends on the others in the block. "
        f"{cause}"
    )

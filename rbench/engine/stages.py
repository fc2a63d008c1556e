"""The three stages of computing cells: draw the data, estimate, and score."""

from collections.abc import Callable
from dataclasses import dataclass
from functools import partial
from operator import itemgetter
from time import perf_counter
from typing import Any

import numpy as np

from rbench.engine.batches import Batch
from rbench.engine.blocks import Rows, Span, Values, as_block, index_of
from rbench.engine.callers import Answer, Caller, Looped, Request
from rbench.engine.isolation import isolate
from rbench.engine.keeping import keep_estimates, recall_estimates
from rbench.engine.sheet import Place, Sheet
from rbench.engine.values import Scores
from rbench.engine.vectorized import Vectorized
from rbench.engine.watch import DRAW, SCORE, Watch
from rbench.engine.witnesses import witness
from rbench.errors import InputError
from rbench.overhead import OVERHEAD
from rbench.store.cells import Offsets, Witness, stack_padded
from rbench.study.binding import BoundStudy
from rbench.study.calls import Call
from rbench.study.global_generators import global_states
from rbench.study.grid import Label
from rbench.study.seeds import Stream

_REPEAT_BELOW_SECONDS = 2.0
_NUMBERS = frozenset([bool, int, float, np.bool_, np.int32, np.int64, np.float32, np.float64])


@dataclass(slots=True)
class Drawn:
    data: Values
    truth: Values


@dataclass(slots=True)
class Step:
    """One function's part in a batch: for the series that share its result, which are at the grid point `point`."""

    stage: int
    caller: Caller
    is_vectorized: bool
    point: int
    place: Place


class Stages:
    """Each stage takes a step and a span, and files its values and what fails on the sheet.

    Attributes
    ----------
    own_labels
        The labels that have come with the metrics' values, by axis.
    watch_globals
        Whether to look at each call for a use of a global generator, which is slow.
    repeated_seconds
        The time of all calls that were repeated as they included set-up.
    """

    batch: Batch
    sheet: Sheet

    def __init__(self, bound: BoundStudy, watch: Watch) -> None:
        def caller(call: Call) -> Caller:
            stream = Stream(bound.seed, None if call is bound.problem else call.where)
            if call.where in bound.vectorized and getattr(call.function, "vectorized", True):
                return Vectorized(call, bound.grid, stream, watch, bound.block)
            return Looped(call, bound.grid, stream, watch)

        self._watch, self._block = watch, bound.block
        self._outputs = list(bound.outputs.values())
        self._truth_first = [output.call.takes_truth_first for output in self._outputs]
        self.problem = caller(bound.problem)
        self.methods = [caller(call) for call in bound.methods.values()]
        self.scorers = [caller(output.call) for output in self._outputs]
        self.callers = {each.call.where: each for each in (self.problem, *self.methods, *self.scorers)}
        self.own_labels: dict[str, list[Label]] = {}
        self.scores = [Scores(output, self.own_labels) for output in self._outputs]
        self.watch_globals = False
        self.repeated_seconds = 0.0

    def begin(self, batch: Batch, sheet: Sheet) -> None:
        self.batch, self.sheet = batch, sheet
        self._methods, self._points = batch.cells.methods.tolist(), batch.cells.points.tolist()

    def step(self, stage: int, series: range) -> Step:
        if stage >= SCORE:
            caller, place = self.scorers[stage - SCORE], self.sheet.place(series, stage - SCORE)
        else:
            caller = self.problem if stage == DRAW else self.methods[self._methods[series.start]]
            place = self.sheet.place(series)
        return Step(stage, caller, isinstance(caller, Vectorized), self._points[series.start], place)

    def draw(self, step: Step, span: Span, rows: Rows) -> Drawn:
        accept = self._pair_of_blocks if step.is_vectorized else _copied_pair if span.size > 1 else _pair
        found = self._call(step, span, rows, [], None, accept).values
        if step.is_vectorized and found.rows:
            data, truth = found.block(span.size, "")
            drawn = Drawn(Values(found.rows, None, data), Values(found.rows, None, truth))
        else:
            rows, pairs = found.rows, found.at(found.rows)
            try:
                if set(map(type, pairs)) != {tuple}:  # the caller does not check what is immutable
                    pairs = list(map(_pair, pairs))
            except InputError as error:
                self.sheet.fail(error, "problem", step.place, span.first, rows)
                rows, pairs = [], []
            drawn = Drawn(*(Values(rows, list(map(itemgetter(index), pairs))) for index in range(2)))
        if self.batch.witnessed:
            self._witness(self.sheet.result.data_witnesses, step, span, [drawn.data, drawn.truth])
        return drawn

    def estimate(self, step: Step, span: Span, drawn: Drawn, repeatable: bool) -> Values:
        """Call the method, or take its stored estimates. It is `repeatable` if it cannot use its data up."""
        rows = self.sheet.wanted(step.place, span.first, drawn.data.rows)
        stored = self.batch.estimates.get((self._methods[step.place.series.start], step.point))
        if not stored:
            return self._estimate(step, span, rows, drawn, repeatable)
        recalled = {row: stored[span.first + row] for row in rows if span.first + row in stored}
        computed = self._estimate(step, span, [row for row in rows if row not in recalled], drawn, repeatable)
        if not recalled:
            return computed
        items = recall_estimates(self.sheet, step.place, span.first, recalled)
        items |= zip(computed.rows, computed.at(computed.rows), strict=True)
        return Values(sorted(items), [items[row] for row in sorted(items)])

    def score(self, step: Step, span: Span, drawn: Drawn, estimated: Values) -> None:
        sheet, place, index = self.sheet, step.place, step.stage - SCORE
        if not (rows := sheet.wanted(place, span.first, estimated.rows)):
            return
        scores = self.scores[index]
        arguments = [drawn.truth, estimated] if self._truth_first[index] else [estimated, drawn.truth]
        accept = partial(scores.block, span.size) if step.is_vectorized else scores.array
        found = self._call(step, span, rows, arguments, drawn, accept).values
        if not (rows := found.rows):
            return
        if not step.is_vectorized:
            rows, array = self._gathered(step, span, found)
        elif (array := found.block(span.size, "")) is None:
            return sheet.skip(place, span.first, rows)
        elif len(rows) < span.size:
            array = array[index_of(rows)]
        # A plain metric's arrays have been checked already, and padded since.
        if self._outputs[index].finite and (step.is_vectorized or array.ndim == 1):
            is_finite = np.isfinite(array)
            if np.count_nonzero(is_finite) < array.size:
                rows, array = self._finite_part(step, span, rows, array, is_finite)
        if rows:
            sheet.score(place, span.first, rows, array)

    def _estimate(self, step: Step, span: Span, rows: Rows, drawn: Drawn, repeatable: bool) -> Values:
        if not rows:
            return Values([], [])
        accept: Callable[[Any], Any] = isolate if span.size > 1 else _itself
        if step.is_vectorized:
            accept = partial(as_block, span.size, step.caller.call.where)
        answer = self._call(step, span, rows, [drawn.data], drawn, accept, repeatable)
        if answer.values.rows:
            self.sheet.time(step.place, span.first, answer.values.rows, answer.seconds)
            keep_estimates(self.sheet, step.place, span.first, answer, self.batch.keep_estimates)
            if self.batch.witnessed:
                self._witness(self.sheet.result.estimate_witnesses, step, span, [answer.values])
        return answer.values

    def _pair_of_blocks(self, drawn: Any) -> tuple[Any, Any]:
        data, truth = _pair(drawn)
        return as_block(self._block, "the problem", data), as_block(self._block, "the problem", truth)

    def _gathered(self, step: Step, span: Span, found: Values) -> tuple[Rows, np.ndarray]:
        """One array of a plain metric's values. The caller has checked all but the immutable ones."""
        items, index = found.at(found.rows), step.stage - SCORE
        if not self._outputs[index].coords and _NUMBERS.issuperset(map(type, items)):
            return found.rows, np.fromiter(items, float, len(items))
        arrays = {}
        for row, item in zip(found.rows, items, strict=True):
            try:
                if item is None:
                    self.sheet.skip(step.place, span.first, [row])
                else:
                    arrays[row] = item if type(item) is np.ndarray else self.scores[index].array(item)
            except (InputError, FloatingPointError) as error:
                self.sheet.fail(error, step.caller.call.where, step.place, span.first, [row])
        return list(arrays), stack_padded(list(arrays.values()))

    def _finite_part(
        self, step: Step, span: Span, rows: Rows, array: np.ndarray, is_finite: np.ndarray
    ) -> tuple[Rows, np.ndarray]:
        """Return the rows whose values are all finite, and those values. The other rows fail."""
        is_kept = is_finite.reshape(len(array), -1).all(axis=1)
        try:
            Scores.check_finite(array[is_kept.argmin()])
        except FloatingPointError as error:
            failed = np.array(rows)[~is_kept].tolist()
            self.sheet.fail(error, step.caller.call.where, step.place, span.first, failed)
        return np.array(rows)[is_kept].tolist(), array[is_kept]

    def _call(
        self,
        step: Step,
        span: Span,
        rows: Rows,
        inputs: list[Values],
        drawn: Drawn | None,
        accept: Callable[[Any], Any],
        repeatable: bool = False,
    ) -> Answer:
        watch, caller, where = self._watch, step.caller, step.caller.call.where
        for name in caller.by_name:
            inputs.append(getattr(drawn, name))
        request = Request(self.batch, step.point, span, rows, inputs, accept)
        states = global_states() if self.watch_globals else None
        setups, start = OVERHEAD.setups, perf_counter() - OVERHEAD.setup_seconds
        watch.enter(where, step.stage, step.place.series, span.first, span.size)
        answer = caller(request)
        if OVERHEAD.setups != setups:
            watch.listen_to_numba()
            # Set-up also spoils the times that a method takes of itself, so a short call is simply repeated.
            taken = perf_counter() - OVERHEAD.setup_seconds - start
            if repeatable and taken < _REPEAT_BELOW_SECONDS:
                self.repeated_seconds += taken
                watch.warnings.clear()
                watch.enter(where, step.stage, step.place.series, span.first, span.size)
                answer = caller(request)
        watch.leave()
        if states is not None:
            used = [name for name, state in global_states().items() if states.get(name, state) != state]
            caller.seeded = sorted({*caller.seeded, *used})
        for failed, error in answer.errors:
            self.sheet.fail(error, where, step.place, span.first, failed)
        while watch.warnings:
            kind, (text, warned) = watch.warnings.popitem()
            warned_rows = rows if -1 in warned else sorted(warned)  # -1 stands for a whole block
            self.sheet.warn(kind, text, where, step.place, span.first, warned_rows)
            answer.warned = {*answer.warned, *warned_rows}
        return answer

    def _witness(self, found: dict[Offsets, Witness], step: Step, span: Span, parts: list[Values]) -> None:
        made: dict[int, Witness] = {}
        for series in step.place.series:
            for realization in self.batch.witnessed.get((self._methods[series], self._points[series]), ()):
                if (row := realization - span.first) in parts[0].rows:
                    made[row] = made.get(row) or witness([part.at([row])[0] for part in parts])
                    found[series, realization - self.sheet.cells.start] = made[row]


def _pair(drawn: Any) -> tuple[Any, Any]:
    if not isinstance(drawn, tuple) or len(drawn) != 2:
        raise InputError(f"the problem must return the pair (data, truth), not {drawn!r:.80}.")
    return drawn


def _copied_pair(drawn: Any) -> tuple[Any, Any]:
    data, truth = drawn if type(drawn) is tuple and len(drawn) == 2 else _pair(drawn)
    return isolate(data), truth if type(truth) is float else isolate(truth)


def _itself(value: Any) -> Any:
    return value

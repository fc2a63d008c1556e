"""The three stages of computing cells: draw the data, estimate, and score."""

import math
from collections.abc import Callable
from functools import partial
from operator import itemgetter
from time import perf_counter
from typing import Any, NamedTuple

import numpy as np

from rbench.engine.batches import Batch
from rbench.engine.blocks import Rows, Values, as_block, index_of
from rbench.engine.callers import Answer, Caller, Looped, Request, Vectorized
from rbench.engine.isolation import isolate
from rbench.engine.sheet import Sheet
from rbench.engine.values import Scores
from rbench.engine.watch import DRAW, ESTIMATE, FIRST, IDLE, SCORE, SERIES, SERIES_END, SIZE, STAGE, Watch
from rbench.engine.witnesses import witness
from rbench.errors import InputError
from rbench.overhead import OVERHEAD
from rbench.store import estimates
from rbench.store.cells import Estimate, stack_padded
from rbench.study.binding import BoundStudy
from rbench.study.calls import Call
from rbench.study.grid import Label
from rbench.study.seeds import Stream, global_states

_REPEAT_BELOW_SECONDS = 2.0
# By default, an estimate is kept if it took this long, and takes no more space than this.
_WORTH_KEEPING_SECONDS = 2e-4
_KEPT_BYTES_PER_SECOND = 2**19
_MAX_KEPT_BYTES = 2**18
_NUMBERS = frozenset([bool, int, float, np.bool_, np.int32, np.int64, np.float32, np.float64])
_ALL = slice(None)


class Span(NamedTuple):
    """The realizations in hand: a block if any function is vectorized, and otherwise as many as is quickest."""

    first: int
    size: int


class Drawn(NamedTuple):
    data: Values
    truth: Values


class Stages:
    """Each stage takes a range of the batch's series that share its result, and files what fails on the sheet."""

    batch: Batch
    sheet: Sheet

    def __init__(self, bound: BoundStudy, watch: Watch) -> None:
        def caller(call: Call) -> Caller:
            is_vectorized = call.where in bound.vectorized and getattr(call.function, "vectorized", True)
            stream = Stream(bound.seed, None if call is bound.problem else call.where)
            return (Vectorized if is_vectorized else Looped)(call, bound.grid, stream, watch)

        self._watch = watch
        self.problem = caller(bound.problem)
        self.methods = [caller(call) for call in bound.methods.values()]
        self.scorers = [caller(output.call) for output in bound.outputs.values()]
        self._outputs = list(bound.outputs.values())
        self._truth_first = [output.call.takes_truth_first for output in self._outputs]
        self.own_labels: dict[str, list[Label]] = {}
        self.scores = [Scores(output, self.own_labels) for output in self._outputs]
        self.seeded: dict[str, list[str]] = {}  # the global generators that each function is known to use
        self.watch_globals = False  # whether to look for more of them, which is slow
        self.repeated_seconds = 0.0

    def begin(self, batch: Batch, sheet: Sheet) -> None:
        self.batch, self.sheet = batch, sheet
        self._methods, self._points = batch.cells.methods.tolist(), batch.cells.points.tolist()

    def draw(self, series: range, span: Span, rows: Rows) -> Drawn:
        problem, is_block, is_copied = self.problem, isinstance(self.problem, Vectorized), span.size > 1

        def accept(drawn: Any) -> Any:
            if not isinstance(drawn, tuple) or len(drawn) != 2:
                raise InputError(f"the problem must return the pair (data, truth), not {drawn!r:.80}.")
            if is_block:
                return tuple(as_block(part, span.size, "the problem") for part in drawn)
            return (isolate(drawn[0]), isolate(drawn[1])) if is_copied else drawn

        found = self._call(DRAW, problem, series, span, rows, [], None, accept).values
        if is_block and found.rows:
            drawn = Drawn(*(Values(found.rows, block=part) for part in found.block(span.size, "")))
        else:
            try:
                pairs = [pair if isinstance(pair, tuple) else accept(pair) for pair in found.at(found.rows)]
            except InputError as error:
                self.sheet.fail(error, "problem", series, span.first, found.rows)
                found, pairs = Values([], []), []
            drawn = Drawn(*(Values(found.rows, list(map(itemgetter(index), pairs))) for index in range(2)))
        if self.batch.witnessed:
            self._witness(self.sheet.result.data_witnesses, series, span, drawn)
        return drawn

    def estimate(self, series: range, span: Span, drawn: Drawn, *, repeatable: bool) -> Values:
        """Call the method, or take its stored estimates."""
        method, sheet = self._methods[series.start], self.sheet
        caller, rows = self.methods[method], sheet.wanted(series, span.first, drawn.data.rows)
        stored = self.batch.estimates.get((method, self._points[series.start]), {})
        recalled = (
            {row: stored[span.first + row] for row in rows if span.first + row in stored} if stored else {}
        )
        values = Values([], [])
        if rows := [row for row in rows if row not in recalled] if recalled else rows:
            accept: Callable[[Any], Any] = isolate if span.size > 1 else lambda value: value
            if isinstance(caller, Vectorized):
                accept = partial(as_block, size=span.size, where=caller.call.where)
            answer = self._call(ESTIMATE, caller, series, span, rows, [drawn.data], drawn, accept, repeatable)
            if (values := answer.values).rows:
                sheet.seconds[series.start : series.stop, sheet.columns(span.first, values.rows)] = (
                    answer.seconds
                )
                self._keep(series, span, answer)
                if self.batch.witnessed:
                    self._witness(sheet.result.estimate_witnesses, series, span, [values])
        if not recalled:
            return values
        for row, estimate in recalled.items():
            column = span.first + row - sheet.cells.start
            sheet.seconds[series.start : series.stop, column] = estimate.seconds
            if estimate.warned:
                sheet.flag(series, np.array([column]))
            if estimate.cpu_type != sheet.result.cpu_type:
                sheet.result.other_cpu_types |= {(each, column): estimate.cpu_type for each in series}
        items = {row: estimates.unpack(estimate.content) for row, estimate in recalled.items()}
        items |= zip(values.rows, values.at(values.rows), strict=True)
        return Values(sorted(items), [items[row] for row in sorted(items)])

    def score(self, series: int, span: Span, drawn: Drawn, estimated: Values) -> None:
        one, sheet = range(series, series + 1), self.sheet
        for index, (caller, scores) in enumerate(zip(self.scorers, self.scores, strict=True)):
            if not (rows := sheet.wanted(one, span.first, estimated.rows, index)):
                continue
            arguments = [drawn.truth, estimated] if self._truth_first[index] else [estimated, drawn.truth]
            if isinstance(caller, Vectorized):
                accept = partial(_unless_none, scores.array, block=span.size)
                found = self._call(SCORE + index, caller, one, span, rows, arguments, drawn, accept).values
                block = found.block(span.size, "") if found.rows else None
                rows, array = (
                    (found.rows, block[index_of(found.rows)]) if block is not None else ([], np.empty(0))
                )
                if block is None and found.rows:
                    sheet.skip(index, one, span.first, found.rows)
            else:
                found = self._call(
                    SCORE + index, caller, one, span, rows, arguments, drawn, scores.array
                ).values
                rows, array = self._gathered(index, one, span, found)
            is_checked = array.ndim > 1 and isinstance(caller, Looped)  # and padded since
            if self._outputs[index].finite and not is_checked and not np.isfinite(array).all():
                finite = np.isfinite(array).reshape(len(array), -1).all(axis=1)
                try:
                    scores.check_finite(array[finite.argmin()])
                except FloatingPointError as error:
                    failed = np.array(rows)[~finite].tolist()
                    sheet.fail(error, caller.call.where, one, span.first, failed, slice(index, index + 1))
                rows, array = np.array(rows)[finite].tolist(), array[finite]
            if rows:
                sheet.score(index, series, span.first, rows, array)

    def _gathered(self, index: int, series: range, span: Span, found: Values) -> tuple[Rows, np.ndarray]:
        """One array of a plain metric's values. The caller has checked all but the immutable ones."""
        items, output = found.at(found.rows), self._outputs[index]
        if not output.coords and _NUMBERS.issuperset(map(type, items)):
            return found.rows, np.array(items, float)
        arrays = {}
        for row, item in zip(found.rows, items, strict=True):
            try:
                if item is None:
                    self.sheet.skip(index, series, span.first, [row])
                else:
                    arrays[row] = item if type(item) is np.ndarray else self.scores[index].array(item)
            except (InputError, FloatingPointError) as error:
                self.sheet.fail(error, output.call.where, series, span.first, [row], slice(index, index + 1))
        return list(arrays), stack_padded(list(arrays.values()))

    def _call(
        self,
        stage: int,
        caller: Caller,
        series: range,
        span: Span,
        rows: Rows,
        arguments: list[Values],
        drawn: Drawn | None,
        accept: Callable[[Any], Any],
        repeatable: bool = False,
    ) -> Answer:
        watch, marker, where = self._watch, self._watch.marker, caller.call.where
        supplied = {name: getattr(drawn, name) for name in caller.call.supplied if name in Drawn._fields}
        seeded = self.seeded.get(where, [])
        request = Request(
            self.batch, self._points[series.start], *span, rows, arguments, supplied, seeded, accept
        )
        marker[SERIES], marker[SERIES_END], marker[FIRST], marker[SIZE] = series.start, series.stop, *span
        states, setups, start = (
            self.watch_globals and global_states(),
            OVERHEAD.setups,
            perf_counter() - OVERHEAD.setup_seconds,
        )
        watch.owner, marker[STAGE] = where, stage
        answer = caller(request)
        if OVERHEAD.setups != setups:
            watch.listen_to_numba()
            # Set-up also spoils the times that a method takes of itself, so a short call is simply repeated.
            if (
                repeatable
                and (taken := perf_counter() - OVERHEAD.setup_seconds - start) < _REPEAT_BELOW_SECONDS
            ):
                self.repeated_seconds += taken
                watch.warnings.clear()
                answer = caller(request)
        watch.owner, marker[STAGE] = "", IDLE
        if states and (
            used := [name for name, state in global_states().items() if states.get(name, state) != state]
        ):
            self.seeded[where] = sorted({*seeded, *used})
        outputs = _ALL if stage < SCORE else slice(stage - SCORE, stage - SCORE + 1)
        for failed, error in answer.errors:
            self.sheet.fail(error, where, series, span.first, failed, outputs)
        self._warned: set[int] = set()
        while watch.warnings:
            kind, (text, warned) = watch.warnings.popitem()
            self._warned.update(warned := rows if -1 in warned else sorted(warned))  # type: ignore[assignment]
            self.sheet.warn(kind, text, where, series, span.first, warned, outputs)  # type: ignore[arg-type]
        return answer

    def _keep(self, series: range, span: Span, answer: Answer) -> None:
        result, method, always = self.sheet.result, self._methods[series.start], self.batch.keep_estimates
        rows, seconds = answer.values.rows, answer.seconds
        mean = seconds if isinstance(seconds, float) else sum(seconds) / len(seconds)
        if always is False or (always is None and mean < _WORTH_KEEPING_SECONDS):
            result.unkept[method] = "the run had estimates=false" if always is False else _NOT_WORTH_KEEPING
            return
        most = math.inf if always else min(_KEPT_BYTES_PER_SECOND * mean, _MAX_KEPT_BYTES)
        for row, item, taken in zip(
            rows, answer.values.at(rows), np.broadcast_to(seconds, len(rows)).tolist(), strict=True
        ):
            try:
                content = estimates.pack(item)
            except TypeError as error:
                result.unkept[method] = f"they hold {error}, which cannot be stored without pickle"
                return
            if len(content) > most:
                result.unkept[method] = _NOT_WORTH_KEEPING
                return
            offsets = series.start, span.first + row - self.sheet.cells.start
            result.estimates[offsets] = Estimate(content, taken, result.cpu_type, row in self._warned)

    def _witness(self, found: dict[tuple[int, int], Any], series: range, span: Span, parts: Any) -> None:
        made: dict[int, Any] = {}
        for each in series:
            for realization in self.batch.witnessed.get((self._methods[each], self._points[each]), ()):
                if (row := realization - span.first) in parts[0].rows:
                    made[row] = made.get(row) or witness([part.at([row])[0] for part in parts])
                    found[each, realization - self.sheet.cells.start] = made[row]


_NOT_WORTH_KEEPING = "they cost less to compute than to keep; estimates=true keeps them"


def _unless_none(convert: Callable[..., Any], value: Any, **keywords: Any) -> Any:
    return None if value is None else convert(value, **keywords)

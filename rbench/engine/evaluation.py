"""Take a batch through the stages, a span of realizations at a time."""

import bisect
import itertools
import math
from collections.abc import Callable, Iterator
from time import perf_counter, process_time
from typing import Any

import numpy as np

from rbench.engine.batches import Batch, count_cells
from rbench.engine.blocks import Rows, Span, Values
from rbench.engine.isolation import copied_bytes
from rbench.engine.sheet import Sheet
from rbench.engine.stages import Stages, Step
from rbench.engine.watch import DRAW, ESTIMATE, SCORE, Watch
from rbench.overhead import OVERHEAD
from rbench.store.cells import Result
from rbench.study.binding import BoundStudy
from rbench.study.global_generators import global_states

# Plain functions take several realizations at each stage, within these bounds.
_SPAN_SECONDS = 0.01
_SPAN_BYTES = 2**20
_MAX_SPAN = 512


class Evaluator:
    """Computes the batches of one study in this process. `on_error` sees each exception of a failed cell."""

    def __init__(
        self, bound: BoundStudy, watch: Watch, on_error: Callable[[BaseException], None] | None = None
    ) -> None:
        self._stages, self._block = Stages(bound, watch), bound.block
        self._watch, self._on_error = watch, on_error
        self._span_sizes: dict[tuple[Any, ...], int] = {}  # by a grid point and the methods that run there
        self._bytes: dict[tuple[Any, int], float] = {}  # of one result of a caller at a grid point

    def run(self, batch: Batch) -> tuple[Result, list[Batch]]:
        """Compute as much of `batch` as fits its budget, and return the rest.

        Seeding a global generator costs more than a cheap method, so it is seeded only for the functions that
        have been seen to draw from it. When one more is seen, the batch is computed again.
        """
        stages, watch = self._stages, self._watch
        for where, generator in batch.seeded:
            if caller := stages.callers.get(where):
                caller.seeded = sorted({*caller.seeded, generator})
        stages.watch_globals = bool(self._seeded() or batch.trial or batch.witnessed)
        watch.listen_to_numba()
        while True:
            before, seeded = global_states(), self._seeded()
            result, is_whole = self._compute(batch)
            after = global_states()
            are_all_known = (
                stages.watch_globals and self._seeded() == seeded and before.keys() == after.keys()
            )
            if before == after or are_all_known:
                break
            stages.watch_globals = True
        result.seeded = seeded
        result.reads, result.writes = watch.take_opened_files()
        result.own_labels = dict(stages.own_labels)
        for output, scores in enumerate(stages.scores):
            result.labelled |= {(output, *axis) for axis in scores.labelled}
        count_cells(result)
        return result, [] if is_whole else batch.part(stages.sheet.outcomes == 0, alone=batch.alone)

    def _seeded(self) -> frozenset[tuple[str, str]]:
        callers = self._stages.callers.items()
        return frozenset((where, name) for where, caller in callers for name in caller.seeded)

    def _clock(self) -> float:
        """It stands still during set-up."""
        return perf_counter() - OVERHEAD.setup_seconds - self._stages.repeated_seconds

    def _compute(self, batch: Batch) -> tuple[Result, bool]:
        stages, cells = self._stages, batch.cells
        stages.begin(batch, sheet := Sheet(cells, self._on_error))
        series = zip(cells.methods.tolist(), cells.points.tolist(), strict=True)
        calls = [(method, stages.methods[method].alike[point]) for method, point in series]
        seconds = [0.0] * len(calls)
        began, wall, cpu = self._clock(), perf_counter(), process_time()
        is_whole = all(
            self._compute_draw(draw, list(_runs(calls, draw)), seconds, began)
            for draw in _runs(cells.draws.tolist(), range(len(calls)))
        )
        result = sheet.finished()
        result.busy_seconds = self._clock() - began
        result.cpu_seconds = np.array(seconds) * min((process_time() - cpu) / (perf_counter() - wall), 1)
        return result, is_whole

    def _compute_draw(self, draw: range, calls: list[range], seconds: list[float], began: float) -> bool:
        """Compute the series `draw`, which share their data. Each of `calls` has those that share an estimate too.

        Add each series' time to `seconds`. Return False if the budget ends first.
        """
        stages, batch, clock = self._stages, self._stages.batch, self._clock
        problem = stages.step(DRAW, draw)
        methods = [(stages.step(ESTIMATE, call), self._scoring_steps(call)) for call in calls]
        steps = [problem, *(step for method, scoring in methods for step in (method, *scoring))]
        in_blocks = any(step.is_vectorized for step in steps)
        key = problem.point, *(method.caller for method, _ in methods)
        for span, rows in self._spans(problem, None if in_blocks else key):
            start = clock()
            if start - began > batch.budget_seconds and any(seconds):
                return False
            drawn = stages.draw(problem, span, rows)
            data_bytes, estimate_bytes = self._size(problem, drawn.data, drawn.truth), 0.0
            now = clock()
            drawing = now - start
            for index, (method, scoring) in enumerate(methods):
                series = method.place.series
                if batch.data_only:
                    stages.sheet.skip(method.place, span.first, drawn.data.rows)
                    seconds[series.start] += drawing
                    continue
                # Stopping inside a draw means drawing it again, which must be cheap next to what is done.
                if index and now - began > batch.budget_seconds and now - began > 20 * drawing:
                    return False
                if index and data_bytes == math.inf:  # the last method may have used the data up
                    drawn = stages.draw(stages.step(DRAW, series), span, drawn.data.rows)
                estimated = stages.estimate(method, span, drawn, data_bytes < math.inf)
                for step in scoring:
                    stages.score(step, span, drawn, estimated)
                if not in_blocks:
                    estimate_bytes = max(estimate_bytes, self._size(method, estimated))
                del estimated  # before the next is made
                before, now = now, clock()
                seconds[series.start] += now - before + drawing / len(calls)
            del drawn
            if not in_blocks:
                self._span_sizes[key] = _span_size((now - start) / len(rows), data_bytes + estimate_bytes)
        return True

    def _scoring_steps(self, call: range) -> list[Step]:
        outputs = range(len(self._stages.scorers))
        return [self._stages.step(SCORE + output, range(one, one + 1)) for one in call for output in outputs]

    def _spans(self, problem: Step, key: tuple[Any, ...] | None) -> Iterator[tuple[Span, Rows]]:
        """Yield each span, which is a block if `key` is None, and its rows that are wanted."""
        sheet, cells = self._stages.sheet, self._stages.batch.cells
        wanted, index = sheet.wanted(problem.place, 0, range(cells.start, cells.stop)), 0
        while index < len(wanted):
            if key is None:
                span = Span(wanted[index] // self._block * self._block, self._block)
            else:
                span = Span(wanted[index], self._span_sizes.get(key, 1))
            end = span.first + span.size
            some = wanted[index : index + end - wanted[index]]
            some = some if some[-1] < end else some[: bisect.bisect_left(some, end)]
            index += len(some)
            reach = range(some[0] - span.first, some[-1] + 1 - span.first)
            yield span, reach if len(reach) == len(some) else [each - span.first for each in some]

    def _size(self, step: Step, *parts: Values) -> float:
        """The bytes of what a step makes for one realization, which are infinite if that cannot be copied."""
        if (key := (step.caller, step.point)) not in self._bytes and parts[0].rows:
            self._bytes[key] = copied_bytes([part.at(part.rows[:1])[0] for part in parts])
        return self._bytes.get(key, 0)


def _span_size(seconds: float, size: float) -> int:
    """How many realizations to take at once, if each takes `seconds`, and `size` bytes."""
    return max(int(min(_SPAN_SECONDS / max(seconds, 1e-9), _SPAN_BYTES / (size + 1), _MAX_SPAN)), 1)


def _runs(keys: list[Any], within: range) -> Iterator[range]:
    """The runs of equal keys."""
    start = within.start
    for _, run in itertools.groupby(keys[within.start : within.stop]):
        yield range(start, start := start + len(list(run)))

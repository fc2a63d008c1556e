"""Take a batch through the stages, a span of realizations at a time."""

import bisect
import itertools
import math
from collections.abc import Callable, Iterator
from time import perf_counter, process_time
from typing import Any

import numpy as np

from rbench.engine.batches import Batch, count_cells
from rbench.engine.callers import Vectorized
from rbench.engine.isolation import copied_bytes
from rbench.engine.sheet import Sheet
from rbench.engine.stages import Span, Stages
from rbench.engine.watch import Watch
from rbench.overhead import OVERHEAD
from rbench.store.cells import Result
from rbench.study.binding import BoundStudy
from rbench.study.seeds import global_states

# Plain functions take several realizations at each stage, within these bounds.
_SPAN_SECONDS = 0.01
_SPAN_BYTES = 2**20
_MAX_SPAN = 512


class Evaluator:
    def __init__(
        self, bound: BoundStudy, watch: Watch, on_error: Callable[[BaseException], None] | None = None
    ) -> None:
        self._stages, self._watch, self._on_error, self._block = (
            Stages(bound, watch),
            watch,
            on_error,
            bound.block,
        )
        self._span_sizes: dict[Any, int] = {}
        self._bytes: dict[
            tuple[int, int], float
        ] = {}  # of the data (method -1) or an estimate, at a grid point

    def run(self, batch: Batch) -> tuple[Result, list[Batch]]:
        """Compute as much of `batch` as fits its budget, and return the rest.

        Seeding a global generator costs more than a cheap method, so it is seeded only for the functions that
        have been seen to draw from it. When one more is seen, the batch is computed again.
        """
        stages = self._stages
        for where, generator in batch.seeded:
            stages.seeded[where] = sorted({*stages.seeded.get(where, ()), generator})
        stages.watch_globals = bool(stages.seeded or batch.trial or batch.witnessed)
        self._watch.listen_to_numba()
        while True:
            before, seeded = global_states(), dict(stages.seeded)
            result, is_whole = self._compute(batch)
            after = global_states()
            if before == after or (
                stages.watch_globals and stages.seeded == seeded and before.keys() == after.keys()
            ):
                break
            stages.watch_globals = True
        result.seeded = frozenset((where, name) for where, names in seeded.items() for name in names)
        result.reads, result.writes = dict(self._watch.reads), set(self._watch.writes)
        self._watch.reads.clear()
        self._watch.writes.clear()
        result.labelled = {
            (index, *axis) for index, scores in enumerate(stages.scores) for axis in scores.labelled
        }
        result.own_labels = dict(stages.own_labels)
        count_cells(result)
        return result, [] if is_whole else batch.part(stages.sheet.outcomes == 0, alone=batch.alone)

    def _compute(self, batch: Batch) -> tuple[Result, bool]:
        stages, cells = self._stages, batch.cells
        stages.begin(batch, sheet := Sheet(cells, self._on_error))
        methods, points = cells.methods.tolist(), cells.points.tolist()
        calls = [
            (method, stages.methods[method].alike[point])
            for method, point in zip(methods, points, strict=True)
        ]
        seconds = [0.0] * len(methods)

        def clock() -> float:
            return perf_counter() - OVERHEAD.setup_seconds - stages.repeated_seconds

        began, wall, cpu = clock(), perf_counter(), process_time()
        is_whole = all(
            self._work(draw, list(_runs(calls, draw)), seconds, clock, began)
            for draw in _runs(cells.draws.tolist(), range(len(methods)))
        )
        result = sheet.finished()
        result.busy_seconds = clock() - began
        result.cpu_seconds = np.array(seconds) * min((process_time() - cpu) / (perf_counter() - wall), 1)
        return result, is_whole

    def _work(
        self, draw: range, calls: list[range], seconds: list[float], clock: Callable[[], float], began: float
    ) -> bool:
        """Compute the series that share their data. Return False if the budget ends first."""
        stages, batch = self._stages, self._stages.batch
        point, methods = (
            int(batch.cells.draws[draw.start]),
            batch.cells.methods[[call.start for call in calls]].tolist(),
        )
        callers = [stages.problem, *stages.scorers, *(stages.methods[method] for method in methods)]
        in_blocks, key = any(isinstance(caller, Vectorized) for caller in callers), (point, *methods)
        for span, rows in self._spans(draw, None if in_blocks else key):
            start = now = clock()
            if now - began > batch.budget_seconds and any(seconds):
                return False
            drawn = stages.draw(draw, span, rows)
            size = self._measure(-1, point, drawn.data, drawn.truth)
            drawing, now = clock() - now, clock()
            for index, (method, call) in enumerate(zip(methods, calls, strict=True)):
                if batch.data_only:
                    stages.sheet.skip(slice(None), call, span.first, drawn.data.rows)
                    seconds[call.start] += drawing
                    continue
                # Stopping inside a draw means drawing it again, which must be cheap next to what is done.
                if index and now - began > max(batch.budget_seconds, 20 * drawing):
                    return False
                if index and size == math.inf:  # the last method may have used the data up
                    drawn = stages.draw(call, span, drawn.data.rows)
                estimated = stages.estimate(call, span, drawn, repeatable=size < math.inf)
                for series in call:
                    stages.score(series, span, drawn, estimated)
                self._measure(method, point, estimated)
                before, now = now, clock()
                seconds[call.start] += now - before + drawing / len(calls)
            drawn = estimated = None  # type: ignore[assignment]  # free them before the next are made
            if not in_blocks:
                size += max(self._bytes.get((method, point), 0) for method in methods)
                most = min(
                    _SPAN_SECONDS * len(rows) / max(now - start, 1e-9), _SPAN_BYTES / (size + 1), _MAX_SPAN
                )
                self._span_sizes[key] = max(int(most), 1)
        return True

    def _spans(self, draw: range, key: Any) -> Iterator[tuple[Span, Any]]:
        """Yield each span, which is a block if `key` is None, and its rows that are wanted."""
        sheet, cells = self._stages.sheet, self._stages.batch.cells
        wanted, index = sheet.wanted(draw, 0, range(cells.start, cells.stop)), 0
        while index < len(wanted):
            if key is None:
                span = Span(wanted[index] // self._block * self._block, self._block)
            else:
                span = Span(wanted[index], self._span_sizes.get(key, 1))
            some = wanted[index : bisect.bisect_left(wanted, span.first + span.size)]
            index += len(some)
            is_range = some[-1] - some[0] == len(some) - 1
            yield (
                span,
                range(some[0] - span.first, some[-1] + 1 - span.first)
                if is_range
                else [r - span.first for r in some],
            )

    def _measure(self, method: int, point: int, *parts: Any) -> float:
        if (method, point) not in self._bytes and parts[0].rows:
            self._bytes[method, point] = copied_bytes([part.at(part.rows[:1])[0] for part in parts])
        return self._bytes.get((method, point), 0)


def _runs(keys: list[Any], within: range) -> Iterator[range]:
    """The runs of equal keys."""
    start = within.start
    for _, run in itertools.groupby(keys[within.start : within.stop]):
        yield range(start, start := start + len(list(run)))

"""Compute a table of cells: draw the data, call the methods, score the estimates."""

import math
import traceback
from collections.abc import Callable
from contextvars import copy_context
from time import monotonic, perf_counter, process_time
from typing import Any

import numpy as np

from rbench.engine.values import IMMUTABLE, as_array, can_be_isolated, has_own_state, isolate
from rbench.engine.watch import DRAWING, ROW, STARTED, Watch
from rbench.errors import InputError, NotApplicable
from rbench.store.cells import Fault, Result, stack_padded
from rbench.store.view import Status
from rbench.study.binding import BoundStudy, Output
from rbench.study.calls import Call
from rbench.study.grid import Grid, representatives
from rbench.study.seeds import Stream, global_states

_OK, _NO_VALUE = Status.OK.value, Status.NOT_APPLICABLE.value
_REPEAT_BELOW_SECONDS = 2.0
_CAUGHT = (Exception, SystemExit)


class _Caller:
    """Prepares each call of one function: its keyword arguments, and a fresh copy of it if it has state."""

    def __init__(self, call: Call, grid: Grid, stream: Stream) -> None:
        self.call, self.function, self.where, self.stream, self._grid = (
            call,
            call.function,
            call.where,
            stream,
            grid,
        )
        self.first_alike = representatives(grid.sizes, call.axes).tolist()
        self.truth_first = call.where.startswith(("metrics", "examples")) and call.takes_truth_first
        self._stateful = has_own_state(call.function)
        self._settings: dict[int, tuple[dict[str, Any], bool]] = {}

    def keywords(
        self, point: int, realization: int, seeded: frozenset[str], data: Any, truth: Any
    ) -> dict[str, Any]:
        point = self.first_alike[point]
        if point not in self._settings:
            settings = self.call.settings_at(self._grid, self._grid.indices(point))
            self._settings[point] = settings, all(type(value) in IMMUTABLE for value in settings.values())
        settings, shareable = self._settings[point]
        if self._stateful:
            self.function = isolate(self.call.function)
        if seeded:
            self.stream.seed_globals(realization, seeded)
        if shareable and not self.call.supplied:
            return settings
        keywords: dict[str, Any] = isolate(settings)
        for name in self.call.supplied:
            keywords[name] = (
                self.stream.generator(realization)
                if name == "rng"
                else isolate(data if name == "data" else truth)
            )
        return keywords


class Evaluator:
    def __init__(
        self, bound: BoundStudy, watch: Watch, on_error: Callable[[BaseException], None] | None = None
    ) -> None:
        def caller(call: Call) -> _Caller:
            return _Caller(
                call, bound.grid, Stream(bound.seed, None if call is bound.problem else call.where)
            )

        self._problem = caller(bound.problem)
        self._methods = [caller(call) for call in bound.methods.values()]
        self._outputs = [(caller(output.call), output) for output in bound.outputs.values()]
        self._watch, self._on_error = watch, on_error
        self._copyable: dict[int, bool] = {}  # whether the data of a grid point can be copied for each method
        self._seeded: frozenset[str] = frozenset()

    def run(self, cells: np.ndarray, budget_seconds: float, seeded: frozenset[str]) -> Result:
        """Compute the first of `cells`, and as many more as fit the budget.

        Seeding the global generators costs more than a cheap method, so each is seeded only once the study
        has been seen to draw from it. The table is then computed again.
        """
        self._seeded |= seeded
        self._watch.listen_to_numba()
        while True:
            before = global_states()
            result = self._compute(cells, budget_seconds)
            self._watch.listen_to_numba()
            after = global_states()
            used = {name for name in before if before[name] != after[name]}
            if used <= self._seeded and before.keys() == after.keys():
                result.seeded_globals = self._seeded
                return result
            self._seeded |= used

    def _compute(self, cells: np.ndarray, budget_seconds: float) -> Result:
        watch, marker, seeded = self._watch, self._watch.marker, self._seeded
        self._faults: dict[Any, Fault] = {}
        outcomes: list[int] = []
        seconds: list[float] = []
        starts: list[float] = []
        scored: list[tuple[list[int], list[Any]]] = [([], []) for _ in self._outputs]
        scorers = [(*pair, *lists) for pair, lists in zip(self._outputs, scored, strict=True)]
        begin, cpu_begin = monotonic(), process_time()
        offset = begin - watch.setup_seconds
        drawn = estimated = data = truth = estimate = draw_error = error = None
        draw_seconds = taken = 0.0
        copyable = True
        columns = (cells[name].tolist() for name in ("draw", "realization", "point", "method", "wanted"))
        for row, (draw, realization, point, method, wanted) in enumerate(zip(*columns, strict=True)):
            now = monotonic()
            spent = now - watch.setup_seconds - offset
            # Stopping inside a draw means drawing it again, which must be cheap next to what is done.
            if row and spent > budget_seconds and (draw != drawn or 20 * draw_seconds < spent):
                break
            starts.append(spent)
            marker[STARTED], marker[ROW] = now, row
            caller = self._methods[method]
            key = method, caller.first_alike[point]
            if draw != drawn or not (copyable or key == estimated):
                drawn, estimated = draw, None
                data = truth = estimate = None  # free them before the next are made
                marker[DRAWING] = 1
                data, truth, draw_error = self._draw(point, realization)
                marker[STARTED] = monotonic()
                marker[DRAWING] = 0
                draw_seconds = marker[STARTED] - now
                copyable = self._copyable.get(self._problem.first_alike[point], True)
            if key != estimated:
                estimated, estimate, taken, error = key, None, math.nan, draw_error
                if error is None and True in wanted:
                    estimate, taken, error = self._estimate(caller, point, realization, data, truth)
            seconds.append(taken)
            if error is not None:
                outcomes += [self._record(error, "" if draw_error is None else "problem", method, row)] * len(
                    wanted
                )
                continue
            for is_wanted, (scorer, output, rows, values) in zip(wanted, scorers, strict=True):
                outcome = _NO_VALUE
                if is_wanted:
                    watch.owner = scorer.where
                    try:
                        keywords = scorer.keywords(point, realization, seeded, data, truth)
                        first, second = (truth, estimate) if scorer.truth_first else (estimate, truth)
                        value = scorer.function(isolate(first), isolate(second), **keywords)
                        if value is not None:
                            plain = isinstance(value, float) and value - value == 0 and not output.coords
                            values.append(value if plain else _checked(output, value))
                            rows.append(row)
                            outcome = _OK
                    except _CAUGHT as raised:
                        outcome = self._record(raised, scorer.where, method, row)
                outcomes.append(outcome)
        watch.owner, marker[STARTED] = "", math.inf
        end = monotonic()
        starts.append(end - watch.setup_seconds - offset)

        done = cells[: len(seconds)].copy()
        done["outcome"] = np.array(outcomes, np.uint8).reshape(done["wanted"].shape) * done["wanted"]
        result = Result(done, np.array(seconds), faults=list(self._faults.values()), busy_seconds=starts[-1])
        for index, ((_, output), (rows, values)) in enumerate(zip(self._outputs, scored, strict=True)):
            if rows:
                stacked = (
                    stack_padded([value[None] for value in values]) if output.coords else np.array(values)
                )
                result.values[index] = np.array(rows, np.int32), stacked
        share = (process_time() - cpu_begin) / (end - begin)
        result.cpu_seconds = share * np.bincount(done["method"], np.diff(starts), len(self._methods))
        result.reads, result.writes = dict(watch.reads), set(watch.writes)
        watch.reads.clear()
        watch.writes.clear()
        return result

    def _draw(self, point: int, realization: int) -> tuple[Any, Any, BaseException | None]:
        problem = self._problem
        self._watch.owner = problem.where
        try:
            keywords = problem.keywords(point, realization, self._seeded, None, None)
            drawn = problem.function(problem.stream.generator(realization), **keywords)
            if not isinstance(drawn, tuple) or len(drawn) != 2:
                raise InputError(f"the problem must return the pair (data, truth), not {drawn!r:.80}.")
        except _CAUGHT as error:
            return None, None, error
        if (point := problem.first_alike[point]) not in self._copyable:
            self._copyable[point] = can_be_isolated(drawn)
        return drawn[0], drawn[1], None

    def _estimate(
        self, caller: _Caller, point: int, realization: int, data: Any, truth: Any, *, again: bool = False
    ) -> tuple[Any, float, BaseException | None]:
        watch = self._watch
        watch.owner = caller.where
        setups, setup_seconds = watch.setups, watch.setup_seconds
        try:
            keywords, own_data = caller.keywords(point, realization, self._seeded, data, truth), isolate(data)
            start = perf_counter()
            estimate = copy_context().run(caller.function, own_data, **keywords)  # confines `np.seterr`
            taken = perf_counter() - start
        except _CAUGHT as error:
            return None, math.nan, error
        if watch.setups != setups:
            taken -= watch.setup_seconds - setup_seconds
            # Set-up also spoils the times that a method takes of itself, so a short call is simply repeated.
            if (
                taken < _REPEAT_BELOW_SECONDS
                and not again
                and self._copyable[self._problem.first_alike[point]]
            ):
                watch.setup_seconds += taken
                watch.marker[STARTED] = monotonic()
                return self._estimate(caller, point, realization, data, truth, again=True)
        return estimate, taken, None

    def _record(self, error: BaseException, where: str, method: int, row: int) -> int:
        """File the cell under its fault, and return its status. Faults from one line of code are one fault."""
        self._watch.owner = ""
        frames = tuple((frame.f_code, line) for frame, line in traceback.walk_tb(error.__traceback__))
        key = (method, where, type(error), str(error) if isinstance(error, NotApplicable) else frames)
        if key not in self._faults:
            self._faults[key] = _fault(error, where)
            if self._on_error:
                self._on_error(error)
        self._faults[key].rows.append(row)
        return int(self._faults[key].status)


def _checked(output: Output, value: Any) -> np.ndarray:
    array = as_array(output.call.where, value, output.coords)
    if output.finite and not np.isfinite(array).all():
        raise FloatingPointError(
            f"the value {'holds' if array.ndim else 'is'} {array[~np.isfinite(array)][0]}. "
            "If that is expected, declare the metric with `finite: false`."
        )
    return array


def _fault(error: BaseException, where: str) -> Fault:
    prefix = f"{where}: " if where and where not in str(error) else ""
    if isinstance(error, NotApplicable):
        return Fault(Status.NOT_APPLICABLE, prefix + str(error))
    frames = error.__traceback__
    while frames and frames.tb_frame.f_globals is globals():
        frames = frames.tb_next
    text = "".join(traceback.format_exception(type(error), error, frames))
    if isinstance(error, InputError):
        return Fault(Status.FAILED, prefix + str(error), text, bad_input=True)
    return Fault(Status.FAILED, f"{prefix}{type(error).__name__}: {error}"[:2000], text)

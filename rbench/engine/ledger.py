"""A run's count of what is left, and of the methods that have never worked."""

import numpy as np

from rbench.store.cells import Result
from rbench.store.progress import Tally

_FAILURES_TO_STOP = 20
_MAX_FAILURES_TO_STOP = 200


class Ledger:
    """Its arrays are (method, point). Clearing an entry of `allowed` stops that work.

    `draws` has one grid point for each set of data. One fault can cost `block` cells of a series.
    """

    def __init__(self, tally: Tally, allowed: np.ndarray, draws: np.ndarray, block: int) -> None:
        self.allowed, self._draws = allowed.copy(), draws
        self._patience = max(_FAILURES_TO_STOP, 2 * block + 1)
        self._to_do, self._succeeded = tally.to_do.copy(), tally.succeeded.copy()
        self._failures = np.zeros_like(tally.to_do)
        self.done = self.failed = 0

    @property
    def open(self) -> np.ndarray:
        return self.allowed & (self._to_do > 0)

    def left(self, per_series: int | None = None) -> tuple[int, int]:
        """The cells to go, and the draws, which bound how many cores can be used."""
        to_do = np.clip(self._to_do, 0, per_series) * self.allowed
        return int(to_do.sum()), max(int(to_do.max(axis=0)[self._draws].sum()), 1)

    def add(self, result: Result) -> None:
        series, (done, failed, succeeded) = (result.cells.methods, result.cells.points), result.counts
        self._to_do[series] -= done
        self._failures[series] += failed
        self._succeeded[series] |= succeeded > 0
        self.done += int(done.sum())
        self.failed += int(failed.sum())

    def stop_hopeless(self) -> list[tuple[int, int | None]]:
        """Stop a method at each point where it has only ever failed, and everywhere if it has never worked.

        Return each such method with a point at which it was stopped, or None for everywhere.
        """
        worked = np.asarray(self._succeeded.any(axis=1))
        hopeless = ~self._succeeded & (self._failures >= self._patience)
        one_at_each_point = np.clip(self.allowed.shape[1], _FAILURES_TO_STOP, _MAX_FAILURES_TO_STOP)
        enough = one_at_each_point * self._patience // _FAILURES_TO_STOP
        hopeless[~worked & (self._failures.sum(axis=1) >= enough)] = True
        hopeless &= self.open
        self.allowed &= ~hopeless
        stopped = np.flatnonzero(hopeless.any(axis=1)).tolist()
        return [(method, int(hopeless[method].argmax()) if worked[method] else None) for method in stopped]

    def most_realizations(self) -> int | None:
        """While a method is in doubt, batches stay short enough for the verdict to come in time."""
        in_doubt = self.failed and (self.open & ~self._succeeded & (self._failures > 0)).any()
        return _FAILURES_TO_STOP // 2 if in_doubt else None

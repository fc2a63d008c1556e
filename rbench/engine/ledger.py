"""A run's count of what is left, and of the methods that have never worked."""

import numpy as np

from rbench.store.cells import Result, is_failure, overall_status
from rbench.store.progress import Tally
from rbench.store.view import Status

_FAILURES_TO_STOP = 20
_MAX_FAILURES_TO_STOP = 200


class Ledger:
    """Its arrays are (method, point). Clearing an entry of `allowed` stops that work."""

    def __init__(self, tally: Tally, allowed: np.ndarray, draws: np.ndarray) -> None:
        self.allowed, self._draws = allowed, draws
        self._to_do, self._succeeded = tally.to_do, tally.succeeded
        self._failures = np.zeros_like(tally.to_do)
        self.done = self.failed = 0

    def left(self) -> tuple[int, int]:
        """The cells to go, and the draws, which bound how many cores can be used."""
        to_do = self._to_do * self.allowed
        return int(to_do.sum()), max(int(to_do.max(axis=0)[self._draws].sum()), 1)

    def add(self, result: Result) -> None:
        status = overall_status(result.cells["outcome"])
        method, point, failed = result.cells["method"], result.cells["point"], is_failure(status)
        where = method.astype(np.int64) * self.allowed.shape[1] + point
        np.subtract.at(self._to_do.reshape(-1), where, 1)
        np.add.at(self._failures.reshape(-1), where[failed], 1)
        self._succeeded.reshape(-1)[where[status == Status.OK]] = True
        self.done += len(status)
        self.failed += int(failed.sum())

    def stop_hopeless(self) -> list[tuple[int, int | None]]:
        """Stop a method at each point where it has only ever failed, and everywhere if it has never worked.

        Return each such method with a point at which it was stopped, or None for everywhere.
        """
        worked = np.asarray(self._succeeded.any(axis=1))
        hopeless = ~self._succeeded & (self._failures >= _FAILURES_TO_STOP)
        enough = np.clip(self.allowed.shape[1], _FAILURES_TO_STOP, _MAX_FAILURES_TO_STOP)
        hopeless[~worked & (self._failures.sum(axis=1) >= enough)] = True
        hopeless &= self.allowed & (self._to_do > 0)
        self.allowed &= ~hopeless
        stopped = np.flatnonzero(hopeless.any(axis=1)).tolist()
        return [(method, int(hopeless[method].argmax()) if worked[method] else None) for method in stopped]

    def batch_limit(self) -> int | None:
        """While a method is in doubt, batches stay short enough for the verdict to come in time."""
        in_doubt = self.failed and (self.allowed & ~self._succeeded & (self._failures > 0)).any()
        return self.allowed.size * _FAILURES_TO_STOP // 2 if in_doubt else None

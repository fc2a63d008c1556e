"""Subspace-based change detection (Jiao, Chen and Gu 2018), and its tensor forms (Chachlakis 2021, Section 2.6.2).

It follows the paper's equations 5-7, with the noise variance absorbed in the drift. What happens after an alarm
is a choice made here.
"""

from collections.abc import Iterator, Sequence

import numpy as np
from numpy.typing import ArrayLike

from rbench.suites.tucker.batch import hooi, l1hooi, multiply_modes
from rbench.suites.tucker.inputs import Ranks, as_choice, as_count, as_number, as_tensor, per_mode
from rbench.suites.tucker.trackers import DTA

MODELS = ("pca", "hooi", "l1hooi", "dta")
_DRIFTS_A_DECADE = 20


class SSCD:
    """Finds changes in `frames`, (frame, ...), as a rise in the energy that lies outside a subspace.

    The subspace is learnt from `history` frames, at the start and again from each alarm on; meanwhile there are
    no alarms. `model` is "pca" (of the vectorised frames, with one rank), "hooi", "l1hooi", or "dta", which
    goes on learning from every frame, with `forgetting`.
    """

    def __init__(
        self,
        frames: ArrayLike,
        ranks: Ranks,
        model: str = "pca",
        *,
        history: int = 20,
        forgetting: float = 0.2,
    ) -> None:
        self._frames, self._model = (
            as_tensor(frames, "frames", least_order=2),
            as_choice(model, "model", MODELS),
        )
        self._history = as_count(
            history, f"history (there are {len(self._frames)} frames)", most=len(self._frames) - 1
        )
        self._ranks, self._forgetting = ranks, forgetting
        self._energies = _energies(self._frames)
        self._residuals: dict[int, np.ndarray] = {}

    def alarms(self, drift: float, threshold: float = 1.0) -> Iterator[int]:
        """Yield the frames, from 0, at which y <- max(y + residual energy - drift, 0) passes `threshold`."""
        drift, threshold = as_number(drift, "drift"), as_number(threshold, "threshold")
        start, total = 0, 0.0
        for t in range(len(self._frames)):
            if t >= start + self._history:
                total = max(total + self.residuals(start)[t] - drift, 0.0)
                if total > threshold:
                    start, total = t, 0.0
                    yield t

    def residuals(self, start: int) -> np.ndarray:
        """Each frame's energy outside the subspace that is learnt from frame `start` on; NaN before that."""
        start = 0 if self._model == "dta" else start
        if start not in self._residuals:
            self._residuals[start] = np.full(len(self._frames), np.nan)
            self._residuals[start][start:] = (
                self._energies[start:] - self._captured(self._frames[start:])
            ).clip(0)
        return self._residuals[start]

    def best_drift(self, changes: Sequence[int], threshold: float = 1.0) -> float:
        """The drift that finds the known `changes` with the fewest errors: of several, the middle one.

        The candidates are spaced evenly in the logarithm, from a frame's whole energy down to a millionth of it.
        """
        fewest = np.inf
        best: list[float] = []
        for drift in self._energies.max() * np.logspace(0, -6, 6 * _DRIFTS_A_DECADE + 1):
            false, missed = 0, len(changes)
            for alarm in self.alarms(drift, threshold):
                false, missed = false + (alarm not in changes), missed - (alarm in changes)
                if false > fewest:  # each further alarm would cost another fit
                    break
            if false + missed < fewest:
                fewest, best = false + missed, []
            if false + missed == fewest:
                best.append(drift)
        return float(best[len(best) // 2])

    def _captured(self, frames: np.ndarray) -> np.ndarray:
        if self._model == "dta":
            tracker, captured = DTA(self._ranks, forgetting=self._forgetting), np.zeros(len(frames))
            for t, frame in enumerate(frames):
                if (bases := tracker.bases) is not None:
                    captured[t] = np.square(multiply_modes(frame, [U.T for U in bases])).sum()
                tracker.update(frame)
            return captured
        if self._model == "pca":
            vectors = frames.reshape(len(frames), -1)
            rank = as_count(self._ranks, "The rank of the model 'pca'", most=self._history)
            return _energies(
                vectors @ np.linalg.svd(vectors[: self._history].T, full_matrices=False).U[:, :rank]
            )
        fit = hooi if self._model == "hooi" else l1hooi
        factors = fit(
            frames[: self._history], [None, *per_mode(self._ranks, frames.ndim - 1, "ranks")]
        ).factors
        return _energies(multiply_modes(frames, [None, *(U.T for U in factors[1:])]))


def _energies(frames: np.ndarray) -> np.ndarray:
    vectors = frames.reshape(len(frames), -1)
    return np.vecdot(vectors, vectors)

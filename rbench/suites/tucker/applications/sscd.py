"""Subspace-based change detection (Jiao, Chen and Gu 2018), and its tensor forms (Chachlakis 2021, Section 2.6.2).

It follows the paper's equations 5-7, with the noise variance absorbed in the drift. What happens after an alarm
is a choice made here.
"""

from collections.abc import Iterator, Sequence

import numpy as np
from numpy.typing import ArrayLike

from rbench.arguments import as_choice, as_count, as_number
from rbench.suites.tucker.batch import hooi, l1hooi, pca
from rbench.suites.tucker.inputs import Layout, Ranks, as_tensor
from rbench.suites.tucker.sweeps import project
from rbench.suites.tucker.trackers import DTA

MODELS = ("pca", "hooi", "l1hooi", "dta")
_DRIFTS_A_DECADE = 20


class SSCD:
    """Finds changes in a sequence of frames, as a rise in the energy that lies outside a subspace.

    Parameters
    ----------
    frames : array_like, (frame, ...)
    ranks : int or sequence of int
        The subspace's rank in each mode of a frame. The model "pca" takes one.
    model : {"pca", "hooi", "l1hooi", "dta"}
        How the subspace is learnt. "pca" vectorises the frames, and "dta" goes on learning from every frame.
    history : int
        The subspace is learnt from this many frames, at the start and again from each alarm on. Meanwhile there
        are no alarms.
    forgetting : float
        As in `DTA`.

    Examples
    --------
    >>> detector = SSCD(np.repeat([[9.0, 0], [0, 9.0]], 6, axis=0), ranks=1, history=3)
    >>> round(detector.residual(0, 6))
    81
    >>> list(detector.alarms(drift=detector.best_drift(changes=[6])))
    [6]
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
        self._frames = as_tensor(frames, "frames", least_order=2)
        self._model = as_choice(model, "model", MODELS)
        self._history = as_count(
            history, f"history (there are {len(self._frames)} frames)", most=len(self._frames) - 1
        )
        if model == "pca":
            rank = as_count(ranks, "The rank of the model 'pca'", most=self._history)
            self._layout = Layout.of([self._frames[0].size], rank)
        else:
            self._layout = Layout.of(self._frames.shape[1:], ranks)
        self._tracker = DTA(ranks, forgetting=forgetting)
        self._learnt: dict[int, np.ndarray] = {}  # tuning the drift meets the same fits and scores again
        self._residuals: dict[tuple[int, int], float] = {}

    def alarms(self, drift: float, threshold: float = 1.0) -> Iterator[int]:
        """Yield the frames, from 0, at which y <- max(y + residual energy - drift, 0) passes `threshold`."""
        drift, threshold = as_number(drift, "drift"), as_number(threshold, "threshold")
        start, total = 0, 0.0
        for t in range(len(self._frames)):
            if t >= start + self._history:
                total = max(total + self.residual(start, t) - drift, 0.0)
                if total > threshold:
                    start, total = t, 0.0
                    yield t

    def residual(self, start: int, t: int) -> float:
        """The energy of frame t outside the subspace that is learnt from frame `start` on."""
        key = 0 if self._model == "dta" else start, t
        if key not in self._residuals:
            x = self._frames[t].ravel()
            core = project(x, self._layout.shape, self._layout.ranks, self._bases(start, t))
            self._residuals[key] = max(x @ x - core @ core, 0.0)
        return self._residuals[key]

    def best_drift(self, changes: Sequence[int], threshold: float = 1.0) -> float:
        """The drift that finds the known `changes` with the fewest errors: of several, the middle one.

        The candidates are spaced evenly in the logarithm, from a frame's whole energy down to a millionth of it.
        """
        fewest = np.inf
        best: list[float] = []
        for drift in max(np.vdot(frame, frame) for frame in self._frames) * np.logspace(
            0, -6, 6 * _DRIFTS_A_DECADE + 1
        ):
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

    def _bases(self, start: int, t: int) -> np.ndarray:
        """The packed bases that frame t is scored in."""
        if self._model == "dta":
            while self._tracker.count < t:
                self._tracker.update(self._frames[self._tracker.count])
                self._learnt[self._tracker.count] = self._layout.pack(self._tracker.bases or [])
            return self._learnt[t]
        if start not in self._learnt:
            history, ranks = self._frames[start : start + self._history], self._layout.core_shape
            if self._model == "pca":
                factors = [pca(history.reshape(len(history), -1).T, ranks[0])]
            else:
                factors = (hooi if self._model == "hooi" else l1hooi)(history, [None, *ranks]).factors[1:]
            self._learnt[start] = self._layout.pack(factors)
        return self._learnt[start]

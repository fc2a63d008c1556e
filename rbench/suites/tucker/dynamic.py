"""Dynamic L1-Tucker (Chachlakis 2021, Section 2.6.1, Algorithm 2.5)."""

import math
from collections.abc import Sequence
from statistics import median

import numpy as np
from numpy.typing import ArrayLike

from rbench.arguments import as_choice, as_count, as_number
from rbench.errors import InputError
from rbench.suites.tucker.inputs import Ranks
from rbench.suites.tucker.sweeps import MAX_SWEEPS, SOLVERS, TOL, energy_share, fit_jointly, initial_bases
from rbench.suites.tucker.tracking import Tracker, Window

RULES = ("min", "median", "max")


class DynamicL1Tucker(Tracker):
    """Tracks Tucker bases through outliers and changes of subspace.

    A measurement's reliability is its share of energy in the current bases. If that is at least the
    threshold, the measurement joins the memory, and L1-HOOI refits the bases to the memory. Any other is
    rejected. A run of `window` rejections is taken for a change of subspace: the bases are refitted to
    those measurements, which replace the memory.

    A measurement that is zero (after centring) has no reliability and changes nothing.

    Parameters
    ----------
    ranks : int or sequence
        One rank for every mode, or one for each. None leaves a mode uncompressed.
    batch : int
        B, the number of first measurements, which are taken to be free of outliers. They give the first
        bases by L1-HOSVD and then L1-HOOI. With 0, tracking starts from `init`.
    memory : int
        M, the number of accepted measurements that are kept.
    window : int
        W, the number of rejections in a row that reset the tracker. With 0, it never resets.
    threshold : float or {"min", "median", "max"}
        The least reliability that is accepted: a number in [0, 1], or that statistic of the first batch's
        leave-one-out reliabilities.
    threshold_scale : float
        Multiplies a threshold that was found from the batch.
    centre : bool
        Whether to subtract the mean of the memory from the measurements.
    process_probability : float
        rho. The k-th reliable measurement in a row is processed with probability rho^k.
    solver : {"bit_flip", "fixed_point", "svd"}
        The L1-PCA solver. "svd" gives D-Tucker, which uses HOSVD and HOOI.
    init : sequence of arrays, optional
        A (D_n, d_n) basis for each mode, in place of L1-HOSVD's. With no batch, they are random by default.
    tol : float
        The relative gain at which the iteration stops.
    max_sweeps : int
        The most passes over the modes.
    rng : numpy.random.Generator or int
        The generator or seed for `process_probability` and random bases.

    Attributes
    ----------
    reliability : float
        That of the last measurement.
    rejected : bool
        Whether the latest measurement was rejected.
    reset : bool
        Whether it made the tracker start anew.
    threshold : float
        A number, once the batch is complete.

    References
    ----------
    Chachlakis 2021, Algorithms 2.4 and 2.5.

    Examples
    --------
    >>> tracker = DynamicL1Tucker(2, batch=3, threshold=0.5)
    >>> for t in range(1, 6):
    ...     tracker.update(np.diag([t, 2.0, 0.0]))
    >>> tracker.update(np.diag([0.0, 0.0, 9.0]))
    >>> tracker.rejected, [basis.shape for basis in tracker.bases]
    (True, [(3, 2), (3, 2)])
    """

    reliability: float

    def __init__(
        self,
        ranks: Ranks,
        *,
        batch: int = 2,
        memory: int = 12,
        window: int = 4,
        threshold: float | str = "median",
        threshold_scale: float = 1.0,
        centre: bool = False,
        process_probability: float = 1.0,
        solver: str = "bit_flip",
        init: Sequence[ArrayLike | None] | None = None,
        tol: float = TOL,
        max_sweeps: int = MAX_SWEEPS,
        rng: np.random.Generator | int | None = 0,
    ) -> None:
        super().__init__(ranks)
        self.batch, self.memory = as_count(batch, "batch", 0), as_count(memory, "memory", 0)
        self.window = as_count(window, "window", 0)
        self._rule = as_choice(threshold, "threshold", RULES) if isinstance(threshold, str) else None
        self.threshold = math.nan if self._rule else as_number(threshold, "threshold", 0, 1)
        self._threshold_scale = as_number(threshold_scale, "threshold_scale")
        if self._rule and self.batch < 2:
            raise InputError(
                f"threshold={threshold!r} is cross-validated on the first batch, which needs batch >= 2, "
                f"not {batch}. Give a larger batch, or a number as the threshold."
            )
        if centre and not self.memory:
            raise InputError("centre subtracts the mean of the memory, so memory must be at least 1.")
        self.centre = centre
        self._process_probability = as_number(process_probability, "process_probability", 0, 1, strict=True)
        self._solver = SOLVERS.index(as_choice(solver, "solver", SOLVERS))
        self._tol, self._max_sweeps = as_number(tol, "tol"), as_count(max_sweeps, "max_sweeps")
        self._init, self._rng = init, np.random.default_rng(rng)
        self.reliability, self.rejected, self.reset = math.nan, False, False
        self._waiting: list[np.ndarray] = []  # the first batch, and later the ambiguous measurements
        self._streak = 0
        self._mean: np.ndarray | None = None

    @property
    def mean(self) -> np.ndarray | None:
        """The mean of the memory, which the next measurement will be centred on; None without `centre`."""
        return None if self._mean is None else self._mean.reshape(self._shape).copy()

    def _prepare(self) -> None:
        self._start = None if self._init is None else self.layout.pack(self._init)
        self._memory = Window(self.layout, self.memory + 1)
        if not self.batch:
            self.packed = self.layout.random(self._rng) if self._start is None else self._start

    def _update(self, x: np.ndarray) -> None:
        self.rejected = self.reset = False
        if self.packed is None:
            self._waiting.append(x.copy())
            if len(self._waiting) == self.batch:
                if self._rule:
                    self.threshold = self._threshold_scale * self._cross_validate(self._waiting)
                self._restart(self._start)
            return
        self.reliability = self._reliability(x, self._mean, self.packed)
        if self.reliability >= self.threshold:
            self._waiting.clear()
            self._streak += 1
            if self._process_probability == 1 or self._rng.random() < self._process_probability**self._streak:
                self._memory.push(x)
                self._fit(self._memory, self._mean, self.packed)
                self._recentre()
        elif self.reliability < self.threshold:  # neither holds for NaN
            self.rejected, self._streak = True, 0
            if self.window:
                self._waiting.append(x.copy())
                self.reset = len(self._waiting) == self.window
                if self.reset:
                    self._restart(self.packed)

    def _restart(self, start: np.ndarray | None) -> None:
        """Fit the bases to the waiting measurements, and make those the memory."""
        self.packed, _ = self._fit_batch(self._waiting, start)
        self._memory = Window(self.layout, self.memory + 1)
        self._memory.push(*self._waiting)
        self._waiting = []
        self._recentre()

    def _recentre(self) -> None:
        if self.centre:
            self._mean = self._memory.mean(self.memory)

    def _cross_validate(self, batch: list[np.ndarray]) -> float:
        """The threshold from each measurement's reliability under a fit to the others."""
        reliabilities = []
        for i, x in enumerate(batch):
            packed, mean = self._fit_batch(batch[:i] + batch[i + 1 :], self._start)
            reliabilities.append(self._reliability(x, mean, packed))
        known = [value for value in reliabilities if not math.isnan(value)] or [0.0]
        return median(known) if self._rule == "median" else min(known) if self._rule == "min" else max(known)

    def _fit_batch(
        self, batch: list[np.ndarray], start: np.ndarray | None
    ) -> tuple[np.ndarray, np.ndarray | None]:
        """Return the packed bases of a batch, and the mean that it was centred on."""
        window = Window(self.layout)
        window.push(*batch)
        mean = window.mean() if self.centre else None
        if start is None:
            packed = initial_bases(window.flat(mean), window.layout, self._solver, self._tol)
        else:
            packed = start.copy()
        self._fit(window, mean, packed)
        return packed, mean

    def _fit(self, window: Window, mean: np.ndarray | None, packed: np.ndarray) -> None:
        fit_jointly(window.flat(mean), window.layout, packed, self._solver, self._tol, self._max_sweeps)

    def _reliability(self, x: np.ndarray, mean: np.ndarray | None, packed: np.ndarray) -> float:
        return energy_share(x if mean is None else x - mean, self.layout.shape, self.layout.ranks, packed)

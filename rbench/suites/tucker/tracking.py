"""What all trackers share: the interface, a window of measurements, and running one over a stream."""

from abc import ABC, abstractmethod
from collections.abc import Iterable
from time import perf_counter
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import ArrayLike

from rbench.errors import InputError
from rbench.linalg.products import mode_product
from rbench.suites.tucker.inputs import Layout, Ranks, as_tensor


class Tracker(ABC):
    """Estimates Tucker bases from measurements that come one at a time. The first fixes their shape.

    Parameters
    ----------
    ranks : int or sequence
        One rank for every mode, or one for each. None leaves a mode uncompressed.

    Attributes
    ----------
    count : int
        The number of measurements so far.

    References
    ----------
    Chachlakis 2021, Section 2.6.

    Examples
    --------
    >>> from rbench.suites.tucker import DTA
    >>> tracker = DTA([2, 1])
    >>> tracker.update(np.eye(4, 3))
    >>> tracker.count, [basis.shape for basis in tracker.bases]
    (1, [(4, 2), (3, 1)])
    """

    reliability: float | None = None
    """The last measurement's share of energy in the bases before it came; None if it is not checked."""
    rejected: bool | None = None
    """Whether the last measurement failed that check."""

    layout: Layout

    def __init__(self, ranks: Ranks) -> None:
        self.ranks = ranks
        self.count = 0
        self.packed: Any = None  # the bases, as `sweeps` takes them, once there are any
        self._shape: tuple[int, ...] = ()

    def update(self, measurement: ArrayLike) -> None:
        """Take the next measurement. One refused with an `InputError` leaves the tracker as it was."""
        x = as_tensor(measurement, f"Measurement {self.count + 1}")
        if not self.count:
            self.layout, self._shape = Layout.of(x.shape, self.ranks), x.shape
            self._prepare()
        elif x.shape != self._shape:
            raise InputError(
                f"Measurement {self.count + 1} has shape {x.shape}, but the first had {self._shape}."
            )
        self._update(x.ravel())
        self.count += 1

    @property
    def bases(self) -> list[np.ndarray] | None:
        """A copy of each mode's (size, rank) basis; None until the tracker has seen enough to have any."""
        return None if self.packed is None else self.layout.unpack(self.packed.copy())

    @abstractmethod
    def _prepare(self) -> None:
        """Set up whatever depends on `layout`."""

    @abstractmethod
    def _update(self, x: np.ndarray) -> None:
        """Update `packed` with a flat measurement, which is the caller's: neither change nor keep it."""


class Window:
    """The latest measurements, up to `capacity` of them, in the columns of `stack` (in no set order)."""

    def __init__(self, layout: Layout, capacity: float = np.inf) -> None:
        self._single, self._capacity, self._oldest = layout, capacity, 0
        self.stack = np.empty((layout.shape.prod(), 0))
        self.layout = layout.stacked(0)

    def __len__(self) -> int:
        return self.stack.shape[1]

    def push(self, *measurements: np.ndarray) -> None:
        """Add copies of flat measurements. Once the window is full, each takes the place of the oldest."""
        room = int(min(self._capacity - len(self), len(measurements)))
        if room:
            self.stack = np.column_stack([self.stack, *measurements[:room]])
            self.layout = self._single.stacked(len(self))
        for x in measurements[room:]:
            self.stack[:, self._oldest] = x
            self._oldest = (self._oldest + 1) % len(self)

    def mean(self, latest: float = np.inf) -> np.ndarray:
        """The flat mean of the latest measurements."""
        count = int(min(latest, len(self)))
        weights = np.zeros((1, len(self)))
        weights[0, self._oldest - 1 - np.arange(count)] = 1 / count
        return mode_product(self.stack.ravel(), self.layout.shape, self._single.shape.size, weights)

    def flat(self, centre: np.ndarray | None = None) -> np.ndarray:
        """The flat tensor of all measurements, less `centre`."""
        return (self.stack if centre is None else self.stack - centre[:, None]).ravel()


class Track(NamedTuple):
    """A tracker's record of T updates.

    Parameters
    ----------
    bases : list of ndarray
        For each mode, an array of shape (T, D_n, d_n).
    seconds : ndarray, shape (T,), optional
        The wall time of each update.
    reliability : ndarray, shape (T,), optional
        Each measurement's share of energy in the bases before it came. NaN where it was not checked.
    rejected : ndarray, shape (T,), optional
        Whether each measurement was rejected.

    Examples
    --------
    >>> Track([np.ones((5, 1, 1))] * 2).rejected is None
    True
    """

    bases: list[np.ndarray]
    """For each mode, an array of shape (T, size, rank)."""
    seconds: np.ndarray | None = None
    """The wall time of each update."""
    reliability: np.ndarray | None = None
    """NaN where a measurement was not checked."""
    rejected: np.ndarray | None = None


def track(tracker: Tracker, stream: Iterable[ArrayLike]) -> Track:
    """Give a tracker each measurement in turn. Updates before it had any bases report its first ones.

    Parameters
    ----------
    tracker : Tracker
        It is updated in place.
    stream : iterable of arrays
        T measurements of one shape, or an array (T, D_1, ..., D_N).

    Returns
    -------
    Track
        The bases after each update, and what else the tracker reports.

    Examples
    --------
    >>> from rbench.suites.tucker import DTA
    >>> track(DTA(2), np.ones((7, 4, 5))).bases[1].shape
    (7, 5, 2)
    """
    history, seconds, reliability, rejected = [], [], [], []
    for measurement in stream:
        start = perf_counter()
        tracker.update(measurement)
        seconds.append(perf_counter() - start)
        if tracker.packed is not None:
            history.append(tracker.packed.copy())
        reliability.append(tracker.reliability)
        rejected.append(tracker.rejected)
    if not history:
        raise InputError(
            f"The stream ended after {len(seconds)} measurements, before the tracker had any bases."
        )
    bases = tracker.layout.unpack(np.array(history[:1] * (len(seconds) - len(history)) + history))
    if tracker.reliability is None:
        return Track(bases, np.array(seconds))
    return Track(bases, np.array(seconds), np.array(reliability), np.array(rejected))

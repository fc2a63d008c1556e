"""The trackers that Dynamic L1-Tucker is compared with."""

import math
from collections.abc import Sequence

import numpy as np

from rbench.arguments import as_choice, as_count, as_number
from rbench.compiled import kernel
from rbench.linalg.bases import orthonormalize
from rbench.linalg.eigen import eigen_workspace, symmetric_eigen
from rbench.linalg.products import frobenius, gram_matrix, multiply, unfold
from rbench.suites.tucker.inputs import Layout, Ranks, per_mode
from rbench.suites.tucker.sweeps import (
    MAX_SWEEPS,
    SOLVERS,
    SVD,
    TOL,
    basis_of,
    fit_jointly,
    fit_separately,
    initial_bases,
    project,
)
from rbench.suites.tucker.tracking import Tracker, Window


class InstantHOSVD(Tracker):
    """The HOSVD of the latest measurement alone.

    Parameters
    ----------
    ranks : int or sequence
        One rank for every mode, or one for each. None leaves a mode uncompressed.

    References
    ----------
    Chachlakis 2021, Section 2.6.2.

    Examples
    --------
    >>> tracker = InstantHOSVD(1)
    >>> tracker.update(np.diag([3.0, 0.0]))
    >>> tracker.update(np.diag([0.0, 2.0]))
    >>> abs(tracker.bases[0]).round(2).ravel()
    array([0., 1.])
    """

    def _prepare(self) -> None:
        self.packed = self.layout.empty()

    def _update(self, x: np.ndarray) -> None:
        fit_separately(x, self.layout, self.packed)


class DTA(Tracker):
    """Dynamic tensor analysis (Sun, Tao and Faloutsos 2006).

    For each mode, C <- forgetting C + X X', where X is the measurement's unfolding, and the basis is the
    leading eigenvectors of C.

    Parameters
    ----------
    ranks : int or sequence
        One rank for every mode, or one for each. None leaves a mode uncompressed.
    forgetting : float
        The weight of the past, from 0 to 1.

    References
    ----------
    Sun, Tao and Faloutsos 2006.

    Examples
    --------
    >>> tracker = DTA(1, forgetting=0.9)
    >>> tracker.update(np.diag([3.0, 0.0]))
    >>> tracker.update(np.diag([0.0, 2.0]))
    >>> abs(tracker.bases[0]).round(2).ravel()
    array([1., 0.])
    """

    def __init__(self, ranks: Ranks, *, forgetting: float = 1.0) -> None:
        super().__init__(ranks)
        self.forgetting = as_number(forgetting, "forgetting", 0, 1)

    def _prepare(self) -> None:
        self.packed = self.layout.empty()
        sizes = self.layout.shape * (self.layout.ranks > 0)
        self._covariances, self._unit = np.zeros(sizes @ sizes), 0.0

    def _update(self, x: np.ndarray) -> None:
        # C is kept in units of the largest recent measurement, so that no scale overflows.
        past = self._unit * math.sqrt(self.forgetting)
        self._unit = max(past, frobenius(x))
        unit = self._unit or 1.0
        _dta_step(
            x / unit, self.layout.shape, self.layout.ranks, self.packed, self._covariances, (past / unit) ** 2
        )


@kernel
def _dta_step(
    x: np.ndarray,
    shape: np.ndarray,
    ranks: np.ndarray,
    packed: np.ndarray,
    covariances: np.ndarray,
    keep: float,
) -> None:
    start = 0
    for mode in range(shape.size):
        if ranks[mode]:
            size, A = shape[mode], unfold(x, shape, mode)
            C = np.empty((size, size))
            gram_matrix(A, C)
            for i in range(size):
                for j in range(size):
                    C[i, j] = covariances[start] = C[i, j] + keep * covariances[start]
                    start += 1
            symmetric_eigen(C, np.empty(size), basis_of(packed, shape, ranks, mode), eigen_workspace(size))


class STA(Tracker):
    """Streaming tensor analysis (Sun, Tao and Faloutsos 2006).

    For each mode, the `fraction` of non-zero fibres with the largest L1 norms turn the basis, one after
    another. `forgetting` acts once a fibre. The energies start at 1e-10 of the first measurement's.

    Parameters
    ----------
    ranks : int or sequence
        One rank for every mode, or one for each. None leaves a mode uncompressed.
    forgetting : float
        The weight of the past, from 0 to 1.
    fraction : float
        The share of the fibres that are used.

    References
    ----------
    Sun, Tao and Faloutsos 2006.

    Examples
    --------
    >>> tracker = STA(1)
    >>> tracker.update(np.outer([3, 4], [1, 1]))
    >>> abs(tracker.bases[0]).round(2).ravel()
    array([0.6, 0.8])
    """

    def __init__(self, ranks: Ranks, *, forgetting: float = 1.0, fraction: float = 0.1) -> None:
        super().__init__(ranks)
        self.forgetting = as_number(forgetting, "forgetting", 0, 1)
        self.fraction = as_number(fraction, "fraction", 0, 1)

    def _prepare(self) -> None:
        shape, ranks = self.layout.shape, self.layout.ranks
        self.packed = self.layout.pack([np.eye(size, rank) for size, rank in zip(shape, ranks, strict=True)])
        self._energies, self._unit = np.full((shape.size, ranks.max()), 1e-10), 0.0

    def _update(self, x: np.ndarray) -> None:
        norm = frobenius(x)
        if not norm:
            return
        if norm > self._unit:  # energies are kept in units of the largest measurement
            self._energies *= ((self._unit or norm) / norm) ** 2
            self._unit = norm
        for mode in self.layout.modes:
            fibres = unfold(x / self._unit, self.layout.shape, mode).T
            lengths = np.abs(fibres).sum(axis=1)
            kept = np.argsort(-lengths, kind="stable")[
                : max(int(self.fraction * np.count_nonzero(lengths)), 1)
            ]
            basis = basis_of(self.packed, self.layout.shape, self.layout.ranks, mode)
            _sta_steps(np.ascontiguousarray(fibres[kept]), basis, self._energies[mode], self.forgetting)


@kernel
def _sta_steps(fibres: np.ndarray, basis: np.ndarray, energies: np.ndarray, forgetting: float) -> None:
    rank, size = basis.shape
    for x in fibres:
        for i in range(rank):
            y = 0.0
            for j in range(size):
                y += basis[i, j] * x[j]
            energies[i] = forgetting * energies[i] + y * y
            if energies[i] > 0.0:
                for j in range(size):
                    basis[i, j] += y / energies[i] * (x[j] - y * basis[i, j])
                    x[j] -= y * basis[i, j]
        orthonormalize(basis, np.intp(0))


class LRUT(Tracker):
    """Low-rank updates to Tucker, reconstructed from the description in Chachlakis 2021, Section 2.2.

    It has not been checked against the paper (Baskaran et al. 2016). Each basis is widened by `extra` random
    orthonormal directions (one number, or one a mode; by default all but two of those available, and at least
    one). HOOI of the measurement's core in the wider bases then picks the new ones. The first measurement
    gives its HOSVD.

    Parameters
    ----------
    ranks : int or sequence
        One rank for every mode, or one for each. None leaves a mode uncompressed.
    extra : int or sequence, optional
        The number of random directions that widen each basis.
    tol : float
        The relative gain at which the iteration stops.
    max_sweeps : int
        The most passes over the modes.
    rng : numpy.random.Generator or int
        The generator or seed of those directions.

    References
    ----------
    Baskaran et al. 2016, as described in Chachlakis 2021, Section 2.2.

    Examples
    --------
    >>> tracker = LRUT(1)
    >>> tracker.update(np.diag([3.0, 0.0]))
    >>> tracker.update(np.diag([0.0, 2.0]))
    >>> abs(tracker.bases[0]).round(2).ravel()
    array([0., 1.])
    """

    def __init__(
        self,
        ranks: Ranks,
        *,
        extra: int | Sequence[int] | None = None,
        tol: float = TOL,
        max_sweeps: int = MAX_SWEEPS,
        rng: np.random.Generator | int | None = 0,
    ) -> None:
        super().__init__(ranks)
        self._extra, self._rng = extra, np.random.default_rng(rng)
        self._tol, self._max_sweeps = as_number(tol, "tol"), as_count(max_sweeps, "max_sweeps")

    def _prepare(self) -> None:
        shape, widths = self.layout.shape, self.layout.ranks.copy()
        extra = per_mode(self._extra, shape.size, "extra")
        for mode in self.layout.modes:
            free = int(shape[mode] - widths[mode])
            wanted = min(max(free - 2, 1), free) if extra[mode] is None else extra[mode]
            widths[mode] += as_count(wanted, f"extra for mode {mode}", 0, free)
        self._wide = Layout(shape, widths)
        self._small = Layout(np.array(self._wide.core_shape, np.intp), self.layout.ranks)
        self.packed, self._wide_bases, self._turns = (
            self.layout.empty(),
            self._wide.empty(),
            self._small.empty(),
        )

    def _update(self, x: np.ndarray) -> None:
        shape, ranks, wide = self.layout.shape, self.layout.ranks, self._wide_bases
        if not self.count:
            fit_separately(x, self.layout, self.packed)
            return
        core = _widen(x, self.packed, shape, ranks, self._wide.ranks, self._rng.standard_normal(out=wide))
        fit_separately(core, self._small, self._turns)
        fit_jointly(core, self._small, self._turns, SVD, self._tol, self._max_sweeps)
        _narrow(self.packed, shape, ranks, self._wide.ranks, wide, self._turns)


@kernel
def _widen(
    x: np.ndarray,
    packed: np.ndarray,
    shape: np.ndarray,
    ranks: np.ndarray,
    widths: np.ndarray,
    wide: np.ndarray,
) -> np.ndarray:
    """Turn the random rows of `wide` into the current bases followed by directions orthonormal to them.

    Returns the core of x in those wider bases.
    """
    for mode in range(shape.size):
        basis, wider = basis_of(packed, shape, ranks, mode), basis_of(wide, shape, widths, mode)
        for i in range(ranks[mode]):
            for j in range(shape[mode]):
                wider[i, j] = basis[i, j]
        orthonormalize(wider, np.intp(0))  # from row 0, or rounding would build up over a long stream
    return project(x, shape, widths, wide)


@kernel
def _narrow(
    packed: np.ndarray,
    shape: np.ndarray,
    ranks: np.ndarray,
    widths: np.ndarray,
    wide: np.ndarray,
    turns: np.ndarray,
) -> None:
    """Express the bases `turns`, found within the wide ones, in the measurement's coordinates."""
    for mode in range(shape.size):
        if ranks[mode]:
            turn = basis_of(turns, widths, ranks, mode)
            multiply(turn, basis_of(wide, shape, widths, mode), basis_of(packed, shape, ranks, mode))


class GrowingBatch(Tracker):
    """HOOI (`solver="svd"`) or L1-HOOI ("fixed_point", "bit_flip") of all measurements so far.

    Each fit starts from the last one's bases, or with `warm_start=False` from the batch's HOSVD or L1-HOSVD.
    `centre` subtracts the batch's `mean`. `window` limits the batch to that many of the latest measurements.

    Parameters
    ----------
    ranks : int or sequence
        One rank for every mode, or one for each. None leaves a mode uncompressed.
    solver : {"svd", "fixed_point", "bit_flip"}
        The solver for each mode.
    window : int, optional
        The most measurements that are kept.
    warm_start : bool
        Whether each fit starts from the last.
    centre : bool
        Whether to subtract the batch's mean.
    tol : float
        The relative gain at which the iteration stops.
    max_sweeps : int
        The most passes over the modes.

    References
    ----------
    Chachlakis 2021, Section 2.6.2.

    Examples
    --------
    >>> tracker = GrowingBatch(1)
    >>> tracker.update(np.diag([3.0, 0.0]))
    >>> tracker.update(np.diag([0.0, 2.0]))
    >>> abs(tracker.bases[0]).round(2).ravel()
    array([1., 0.])
    """

    def __init__(
        self,
        ranks: Ranks,
        *,
        solver: str = "svd",
        window: int | None = None,
        warm_start: bool = True,
        centre: bool = False,
        tol: float = TOL,
        max_sweeps: int = MAX_SWEEPS,
    ) -> None:
        super().__init__(ranks)
        self._solver = SOLVERS.index(as_choice(solver, "solver", SOLVERS))
        self._capacity = math.inf if window is None else as_count(window, "window")
        self._tol, self._max_sweeps = as_number(tol, "tol"), as_count(max_sweeps, "max_sweeps")
        self._warm_start, self._centre = warm_start, centre
        self._fitted = False
        self.mean: np.ndarray | None = None

    def _prepare(self) -> None:
        self._batch = Window(self.layout, self._capacity)

    def _update(self, x: np.ndarray) -> None:
        self._batch.push(x)
        mean = self._batch.mean() if self._centre else None
        X, layout = self._batch.flat(mean), self._batch.layout
        if not (self._warm_start and self._fitted):
            self.packed = initial_bases(X, layout, self._solver, self._tol)
        norms = fit_jointly(X, layout, self.packed, self._solver, self._tol, self._max_sweeps)
        self._fitted = norms[-1] > 0  # bases fitted to zeros are no place to start
        self.mean = None if mean is None else mean.reshape(self._shape)


class WTA(GrowingBatch):
    """Window-based tensor analysis (Sun, Papadimitriou and Yu 2006).

    HOSVD and then HOOI of the latest `window` measurements. The time mode is left uncompressed, so that the
    bases compare with the other trackers'.

    Parameters
    ----------
    ranks : int or sequence
        One rank for every mode, or one for each. None leaves a mode uncompressed.
    window : int
        The number of measurements that are kept.
    tol : float
        The relative gain at which the iteration stops.
    max_sweeps : int
        The most passes over the modes.

    References
    ----------
    Sun, Papadimitriou and Yu 2006.

    Examples
    --------
    >>> tracker = WTA(1, window=1)
    >>> tracker.update(np.diag([3.0, 0.0]))
    >>> tracker.update(np.diag([0.0, 2.0]))
    >>> abs(tracker.bases[0]).round(2).ravel()
    array([0., 1.])
    """

    def __init__(
        self, ranks: Ranks, *, window: int = 10, tol: float = TOL, max_sweeps: int = MAX_SWEEPS
    ) -> None:
        super().__init__(ranks, window=window, warm_start=False, tol=tol, max_sweeps=max_sweeps)

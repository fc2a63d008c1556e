"""The streaming study: its problem, methods and metrics (Chachlakis 2021, Section 2.6.2).

The data are an array of T measurements, (T, D_1, ..., D_N). An estimate is a `Track`, or just its `bases`:
for each mode an array (T, D_n, d_n) of orthonormal columns. The truth is such a list too.
"""

from collections.abc import Sequence
from typing import Any

import numpy as np

from rbench.arguments import as_count, as_number
from rbench.errors import InputError
from rbench.suites.tucker.dynamic import DynamicL1Tucker
from rbench.suites.tucker.inputs import Ranks, as_shape
from rbench.suites.tucker.sweeps import TOL
from rbench.suites.tucker.trackers import DTA, LRUT, STA, WTA, GrowingBatch, InstantHOSVD
from rbench.suites.tucker.tracking import Track, track

Estimate = Track | Sequence[np.ndarray]


def problem(
    rng: np.random.Generator,
    order: int = 3,
    dim: int = 10,
    rank: int = 3,
    length: int = 100,
    snr_db: float = -6.0,
    onr_db: float = 18.0,
    change_after: int | None = None,
    proximity: Sequence[float] = (0.3, 0.4),
    outlier_at: int | None = None,
    outlier_probability: float = 0.0,
    clean: int = 2,
) -> tuple[np.ndarray, list[np.ndarray]]:
    """Tucker measurements in unit Gaussian noise, some with Gaussian outliers on every entry (equation 2.50).

    Time counts from 1. Measurement `outlier_at` is an outlier, and so is each after the first `clean` with
    `outlier_probability`. After measurement `change_after`, each mode's subspace turns to one whose
    `proximity` (the mean squared cosine of the principal angles) is drawn uniformly from that range, or is as
    low as `dim` allows.

    Parameters
    ----------
    rng : numpy.random.Generator
        The source of randomness.
    order : int
        N, the number of modes of a measurement.
    dim : int
        D, the size of each mode.
    rank : int
        d, the rank of each mode.
    length : int
        T, the number of measurements.
    snr_db : float
        The ratio of the signal's energy to the noise's.
    onr_db : float
        The ratio of an outlier's energy to the noise's.
    change_after : int, optional
        The last measurement from the first subspaces.
    proximity : (float, float)
        The range of the second subspaces' proximity to the first.
    outlier_at : int, optional
        A measurement that is surely an outlier.
    outlier_probability : float
        The chance that any other is one.
    clean : int
        The number of first measurements that are spared that chance.

    Returns
    -------
    stream : ndarray, shape (T, D, ..., D)
        The measurements.
    truth : list of ndarray
        For each mode, the true bases, of shape (T, D, d).

    References
    ----------
    Chachlakis 2021, Section 2.6.2.

    Examples
    --------
    >>> stream, truth = problem(np.random.default_rng(0), dim=6, rank=2, length=8, snr_db=20)
    >>> stream.shape, truth[0].shape
    ((8, 6, 6, 6), (8, 6, 2))
    """
    order, dim, length = as_count(order, "order", 2, 28), as_count(dim, "dim"), as_count(length, "length")
    rank = as_count(rank, f"rank (dim is {dim})", most=dim)
    shape = as_shape([length, *[dim] * order])
    signal_std = np.sqrt(10 ** (as_number(snr_db, "snr_db", -1000, 1000) / 10) * (dim / rank) ** order)
    outlier_std = 10 ** (as_number(onr_db, "onr_db", -1000, 1000) / 20)
    change = length if change_after is None else as_count(change_after, "change_after", 0)
    if np.shape(proximity) != (2,):
        raise InputError(f"proximity must be a range [low, high], not {proximity!r}.")
    low = as_number(proximity[0], "The low end of proximity", 0, 1)
    high = as_number(proximity[1], "The high end of proximity", low, 1)

    first, second = _subspace_pairs(rng, dim, rank, rng.uniform(low, high, order))
    bases = np.where(np.arange(length)[:, None, None] < change, first[:, None], second[:, None])
    data = signal_std * rng.standard_normal((length, rank**order))
    for basis in bases:  # expand the first mode and move it to the end
        data = data.reshape(length, rank, -1).mT @ basis.mT
    data = data.reshape(shape)
    data += rng.standard_normal(data.shape)

    outliers = rng.random(length) < as_number(outlier_probability, "outlier_probability", 0, 1)
    outliers[: as_count(clean, "clean", 0)] = False
    if outlier_at is not None:
        outliers |= np.arange(1, length + 1) == as_count(outlier_at, "outlier_at")
    data[outliers] += outlier_std * rng.standard_normal((outliers.sum(), *data.shape[1:]))
    return data, list(bases)


def _subspace_pairs(
    rng: np.random.Generator, dim: int, rank: int, proximities: np.ndarray
) -> tuple[np.ndarray, np.ndarray]:
    """For each proximity, two (dim, rank) bases that have it, or come as close as they can.

    The principal angles are those of two random subspaces, with their tangents scaled by one factor.
    Redrawing until the proximity fits would stall unless it is near rank / dim.
    """
    free = min(rank, dim - rank)  # the other principal angles are zero in any two such subspaces
    axes = np.linalg.qr(rng.standard_normal((len(proximities), dim, rank + free))).Q
    other = np.linalg.qr(rng.standard_normal((len(proximities), dim, rank))).Q
    tangents = np.linalg.svdvals(other[:, rank:] @ np.linalg.inv(other[:, :rank]))
    wanted = rank * proximities[:, None] - (rank - free)
    for step in 16 * 0.5 ** np.arange(25):  # bisection on the logarithm of the factor
        too_close = (1 / (1 + tangents**2)).sum(axis=1, keepdims=True) > wanted
        tangents *= np.exp(np.where(too_close, step, -step))
    angles = np.arctan(tangents)[:, None]
    second = axes[..., :rank].copy()
    second[..., :free] = np.cos(angles) * axes[..., :free] + np.sin(angles) * axes[..., rank:]
    return axes[..., :rank], second


def dl1tucker(
    stream: np.ndarray,
    rank: Ranks,
    batch: int = 2,
    memory: int = 12,
    window: int = 4,
    threshold: float | str = "median",
    threshold_scale: float = 1.0,
    centre: bool = False,
    process_probability: float = 1.0,
    solver: str = "bit_flip",
    tol: float = TOL,
    rng: np.random.Generator | int = 0,
) -> Track:
    """Run `DynamicL1Tucker`; with `solver="svd"`, D-Tucker.

    Parameters
    ----------
    stream : ndarray, shape (T, D_1, ..., D_N)
        The measurements.
    rank : int or sequence
        One rank for every mode, or one for each.
    batch : int
        The number of first measurements that give the first bases.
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
        The solver for each mode.
    tol : float
        The relative gain at which the iteration stops.
    rng : numpy.random.Generator or int
        The generator or seed for `process_probability` and random bases.

    Returns
    -------
    Track
        The bases, time, reliability and rejection of each update.

    References
    ----------
    Chachlakis 2021, Algorithm 2.5.

    Examples
    --------
    >>> stream, truth = problem(np.random.default_rng(0), length=8, snr_db=5, outlier_at=6)
    >>> estimate = dl1tucker(stream, 3, threshold=0.3)
    >>> estimate.rejected.nonzero()[0] + 1
    array([6])
    """
    tracker = DynamicL1Tucker(
        rank,
        batch=batch,
        memory=memory,
        window=window,
        threshold=threshold,
        threshold_scale=threshold_scale,
        centre=centre,
        process_probability=process_probability,
        solver=solver,
        tol=tol,
        rng=rng,
    )
    return track(tracker, stream)


def dta(stream: np.ndarray, rank: Ranks, forgetting: float = 1.0) -> Track:
    """Run `DTA`.

    Parameters
    ----------
    stream : ndarray, shape (T, D_1, ..., D_N)
        The measurements.
    rank : int or sequence
        One rank for every mode, or one for each.
    forgetting : float
        The weight of the past, from 0 to 1.

    Returns
    -------
    Track
        The bases and time of each update.

    References
    ----------
    Sun, Tao and Faloutsos 2006.

    Examples
    --------
    >>> stream, truth = problem(np.random.default_rng(0), dim=6, rank=2, length=8, snr_db=20)
    >>> print(final_mansse(dta(stream, 2, forgetting=0.8), truth) < 0.01)
    True
    """
    return track(DTA(rank, forgetting=forgetting), stream)


def sta(stream: np.ndarray, rank: Ranks, forgetting: float = 1.0, fraction: float = 0.1) -> Track:
    """Run `STA`.

    Parameters
    ----------
    stream : ndarray, shape (T, D_1, ..., D_N)
        The measurements.
    rank : int or sequence
        One rank for every mode, or one for each.
    forgetting : float
        The weight of the past, from 0 to 1.
    fraction : float
        The share of the fibres that are used.

    Returns
    -------
    Track
        The bases and time of each update.

    References
    ----------
    Sun, Tao and Faloutsos 2006.

    Examples
    --------
    >>> stream, truth = problem(np.random.default_rng(0), dim=6, rank=2, length=8, snr_db=20)
    >>> print(final_mansse(sta(stream, 2), truth) < 0.01)
    True
    """
    return track(STA(rank, forgetting=forgetting, fraction=fraction), stream)


def wta(stream: np.ndarray, rank: Ranks, window: int = 10) -> Track:
    """Run `WTA`.

    Parameters
    ----------
    stream : ndarray, shape (T, D_1, ..., D_N)
        The measurements.
    rank : int or sequence
        One rank for every mode, or one for each.
    window : int
        The number of measurements that are kept.

    Returns
    -------
    Track
        The bases and time of each update.

    References
    ----------
    Sun, Papadimitriou and Yu 2006.

    Examples
    --------
    >>> stream, truth = problem(np.random.default_rng(0), dim=6, rank=2, length=8, snr_db=20)
    >>> print(final_mansse(wta(stream, 2, window=3), truth) < 0.01)
    True
    """
    return track(WTA(rank, window=window), stream)


def lrut(
    stream: np.ndarray,
    rank: Ranks,
    extra: int | None = None,
    tol: float = TOL,
    rng: np.random.Generator | int = 0,
) -> Track:
    """Run `LRUT`.

    Parameters
    ----------
    stream : ndarray, shape (T, D_1, ..., D_N)
        The measurements.
    rank : int or sequence
        One rank for every mode, or one for each.
    extra : int or sequence, optional
        The number of random directions that widen each basis.
    tol : float
        The relative gain at which the iteration stops.
    rng : numpy.random.Generator or int
        The generator or seed of those directions.

    Returns
    -------
    Track
        The bases and time of each update.

    References
    ----------
    Baskaran et al. 2016, as described in Chachlakis 2021, Section 2.2.

    Examples
    --------
    >>> stream, truth = problem(np.random.default_rng(0), dim=6, rank=2, length=8, snr_db=20)
    >>> print(final_mansse(lrut(stream, 2), truth) < 0.1)
    True
    """
    return track(LRUT(rank, extra=extra, tol=tol, rng=rng), stream)


def instant_hosvd(stream: np.ndarray, rank: Ranks) -> Track:
    """Run `InstantHOSVD`.

    Parameters
    ----------
    stream : ndarray, shape (T, D_1, ..., D_N)
        The measurements.
    rank : int or sequence
        One rank for every mode, or one for each.

    Returns
    -------
    Track
        The bases and time of each update.

    References
    ----------
    Chachlakis 2021, Section 2.6.2.

    Examples
    --------
    >>> stream, truth = problem(np.random.default_rng(0), dim=6, rank=2, length=8, snr_db=20)
    >>> print(final_mansse(instant_hosvd(stream, 2), truth) < 0.1)
    True
    """
    return track(InstantHOSVD(rank), stream)


def growing_batch(stream: np.ndarray, rank: Ranks, solver: str = "svd", warm_start: bool = True) -> Track:
    """Run `GrowingBatch`.

    Parameters
    ----------
    stream : ndarray, shape (T, D_1, ..., D_N)
        The measurements.
    rank : int or sequence
        One rank for every mode, or one for each.
    solver : {"svd", "fixed_point", "bit_flip"}
        The solver for each mode.
    warm_start : bool
        Whether each fit starts from the last.

    Returns
    -------
    Track
        The bases and time of each update.

    References
    ----------
    Chachlakis 2021, Section 2.6.2.

    Examples
    --------
    >>> stream, truth = problem(np.random.default_rng(0), dim=6, rank=2, length=8, snr_db=20)
    >>> print(final_mansse(growing_batch(stream, 2), truth) < 0.01)
    True
    """
    return track(GrowingBatch(rank, solver=solver, warm_start=warm_start), stream)


def mansse(estimate: Estimate, truth: Sequence[np.ndarray]) -> np.ndarray:
    """The mean over modes of ||P P' - Q Q'||^2 / (2 d) at each update, from 0 to 1 (equation 2.53).

    If the estimated and true ranks differ, their sum takes the place of 2 d.

    Parameters
    ----------
    estimate : Track or list of ndarray
        For each mode, the (T, D_n, d_n) bases after every update.
    truth : list of ndarray
        The true bases, likewise.

    Returns
    -------
    ndarray, shape (T,)
        The mean aggregate normalised subspace squared error.

    References
    ----------
    Chachlakis 2021, Section 2.6.2.

    Examples
    --------
    >>> x, y = np.eye(2)[:, :, None]
    >>> estimate, truth = [np.array([x, y, y])], [np.array([y, y, y])]
    >>> mansse(estimate, truth)
    array([1., 0., 0.])
    """
    bases = estimate.bases if isinstance(estimate, Track) else estimate
    try:
        pairs = [(np.asarray(Q, float), P) for Q, P in zip(bases, truth, strict=True)]
    except TypeError, ValueError:
        pairs = []
    if not pairs or any(Q.shape[:-1] != P.shape[:-1] for Q, P in pairs):
        raise InputError(
            f"An estimate must be a list of {len(truth)} arrays, one for each mode, with the bases after "
            f"every update: shapes {[P.shape for P in truth]}."
        )
    errors = []
    for Q, P in pairs:
        if not np.abs(Q.mT @ Q - np.eye(Q.shape[-1])).max() < 1e-4:
            raise InputError(
                "Every estimated basis must have orthonormal columns. numpy.linalg.qr makes them so."
            )
        errors.append(1 - 2 * np.square(P.mT @ Q).sum(axis=(-2, -1)) / (P.shape[-1] + Q.shape[-1]))
    return np.mean(errors, axis=0).clip(0)


def final_mansse(estimate: Estimate, truth: Sequence[np.ndarray]) -> float:
    """`mansse` after the last update.

    Parameters
    ----------
    estimate : Track or list of ndarray
        For each mode, the (T, D_n, d_n) bases after every update.
    truth : list of ndarray
        The true bases, likewise.

    Returns
    -------
    float
        From 0 to 1.

    References
    ----------
    Chachlakis 2021, Section 2.6.2.

    Examples
    --------
    >>> x, y = np.eye(2)[:, :, None]
    >>> estimate, truth = [np.array([x, y, y])], [np.array([y, y, y])]
    >>> print(final_mansse(estimate, truth))
    0.0
    """
    return mansse(estimate, truth)[-1]


def change(estimate: Estimate, truth: Any) -> np.ndarray:
    """`mansse` between the bases before and after each update, from the second on.

    Parameters
    ----------
    estimate : Track or list of ndarray
        For each mode, the (T, D_n, d_n) bases after every update.
    truth : object
        Not used.

    Returns
    -------
    ndarray, shape (T - 1,)
        From 0 to 1.

    References
    ----------
    Chachlakis 2021, Section 2.6.2.

    Examples
    --------
    >>> x, y = np.eye(2)[:, :, None]
    >>> estimate, truth = [np.array([x, y, y])], [np.array([y, y, y])]
    >>> change(estimate, truth)
    array([1., 0.])
    """
    bases = estimate.bases if isinstance(estimate, Track) else estimate
    return mansse([basis[1:] for basis in bases], [np.asarray(basis[:-1]) for basis in bases])


def reliability(estimate: Estimate, truth: Any) -> np.ndarray | None:
    """Each measurement's reliability (equation 2.47); NaN in the first batch, which is not checked.

    Parameters
    ----------
    estimate : Track or list of ndarray
        For each mode, the (T, D_n, d_n) bases after every update.
    truth : object
        Not used.

    Returns
    -------
    ndarray, shape (T,), or None
        None for a method that checks no measurement.

    References
    ----------
    Chachlakis 2021, Section 2.6.2.

    Examples
    --------
    >>> stream, truth = problem(np.random.default_rng(0), length=8, snr_db=5, outlier_at=6)
    >>> estimate = dl1tucker(stream, 3, threshold=0.3)
    >>> reliability(estimate, truth).round(1)
    array([nan, nan, 0.7, 0.7, 0.8, 0.1, 0.7, 0.8])
    """
    return getattr(estimate, "reliability", None)


def rejected(estimate: Estimate, truth: Any) -> np.ndarray | None:
    """1 for each measurement that was rejected, else 0.

    Parameters
    ----------
    estimate : Track or list of ndarray
        For each mode, the (T, D_n, d_n) bases after every update.
    truth : object
        Not used.

    Returns
    -------
    ndarray, shape (T,), or None
        None for a method that checks no measurement.

    References
    ----------
    Chachlakis 2021, Section 2.6.2.

    Examples
    --------
    >>> stream, truth = problem(np.random.default_rng(0), length=8, snr_db=5, outlier_at=6)
    >>> estimate = dl1tucker(stream, 3, threshold=0.3)
    >>> rejected(estimate, truth)
    array([0., 0., 0., 0., 0., 1., 0., 0.])
    """
    flags = getattr(estimate, "rejected", None)
    return None if flags is None else np.asarray(flags, float)


def rejection_rate(estimate: Estimate, truth: Any) -> float | None:
    """The share of the checked measurements that were rejected.

    Parameters
    ----------
    estimate : Track or list of ndarray
        For each mode, the (T, D_n, d_n) bases after every update.
    truth : object
        Not used.

    Returns
    -------
    float or None
        None for a method that checks no measurement.

    References
    ----------
    Chachlakis 2021, Section 2.6.2.

    Examples
    --------
    >>> stream, truth = problem(np.random.default_rng(0), length=8, snr_db=5, outlier_at=6)
    >>> estimate = dl1tucker(stream, 3, threshold=0.3)
    >>> print(round(6 * rejection_rate(estimate, truth)))  # of the six after the first batch
    1
    """
    flags, scores = rejected(estimate, truth), reliability(estimate, truth)
    if flags is None or scores is None or np.isnan(scores).all():
        return None
    return flags[~np.isnan(scores)].mean()


def ideal_rejection_rate(outlier_probability: float) -> float:
    """The `rejection_rate` of a tracker that rejects the outliers and nothing else.

    Parameters
    ----------
    outlier_probability : float
        As in `problem`.

    Returns
    -------
    float
        That probability.

    References
    ----------
    Chachlakis 2021, Section 2.6.2.

    Examples
    --------
    >>> ideal_rejection_rate(0.1)
    0.1
    """
    return outlier_probability


def update_seconds(estimate: Estimate, truth: Any) -> np.ndarray | None:
    """The wall time of each update.

    Parameters
    ----------
    estimate : Track or list of ndarray
        For each mode, the (T, D_n, d_n) bases after every update.
    truth : object
        Not used.

    Returns
    -------
    ndarray, shape (T,), or None
        None for an estimate that is not a `Track`.

    References
    ----------
    Chachlakis 2021, Section 2.6.2.

    Examples
    --------
    >>> stream, truth = problem(np.random.default_rng(0), dim=6, rank=2, length=8, snr_db=20)
    >>> update_seconds(dta(stream, 2), truth).shape
    (8,)
    """
    return getattr(estimate, "seconds", None)

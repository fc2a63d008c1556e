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
    """Run `DynamicL1Tucker`; with `solver="svd"`, D-Tucker."""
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
    """Run `DTA`."""
    return track(DTA(rank, forgetting=forgetting), stream)


def sta(stream: np.ndarray, rank: Ranks, forgetting: float = 1.0, fraction: float = 0.1) -> Track:
    """Run `STA`."""
    return track(STA(rank, forgetting=forgetting, fraction=fraction), stream)


def wta(stream: np.ndarray, rank: Ranks, window: int = 10) -> Track:
    """Run `WTA`."""
    return track(WTA(rank, window=window), stream)


def lrut(
    stream: np.ndarray,
    rank: Ranks,
    extra: int | None = None,
    tol: float = TOL,
    rng: np.random.Generator | int = 0,
) -> Track:
    """Run `LRUT`."""
    return track(LRUT(rank, extra=extra, tol=tol, rng=rng), stream)


def instant_hosvd(stream: np.ndarray, rank: Ranks) -> Track:
    """Run `InstantHOSVD`."""
    return track(InstantHOSVD(rank), stream)


def growing_batch(stream: np.ndarray, rank: Ranks, solver: str = "svd", warm_start: bool = True) -> Track:
    """Run `GrowingBatch`."""
    return track(GrowingBatch(rank, solver=solver, warm_start=warm_start), stream)


def mansse(estimate: Estimate, truth: Sequence[np.ndarray]) -> np.ndarray:
    """The mean over modes of ||P P' - Q Q'||^2 / (2 d) at each update, from 0 to 1 (equation 2.53).

    If the estimated and true ranks differ, their sum takes the place of 2 d.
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
    """`mansse` after the last update."""
    return mansse(estimate, truth)[-1]


def change(estimate: Estimate, truth: Any) -> np.ndarray:
    """`mansse` between the bases before and after each update, from the second on."""
    bases = estimate.bases if isinstance(estimate, Track) else estimate
    return mansse([basis[1:] for basis in bases], [np.asarray(basis[:-1]) for basis in bases])


def reliability(estimate: Estimate, truth: Any) -> np.ndarray | None:
    """Each measurement's reliability (equation 2.47); NaN in the first batch, which is not checked."""
    return getattr(estimate, "reliability", None)


def rejected(estimate: Estimate, truth: Any) -> np.ndarray | None:
    """1 for each measurement that was rejected, else 0."""
    flags = getattr(estimate, "rejected", None)
    return None if flags is None else np.asarray(flags, float)


def rejection_rate(estimate: Estimate, truth: Any) -> float | None:
    """The share of the checked measurements that were rejected."""
    flags, scores = rejected(estimate, truth), reliability(estimate, truth)
    if flags is None or scores is None or np.isnan(scores).all():
        return None
    return flags[~np.isnan(scores)].mean()


def ideal_rejection_rate(outlier_probability: float) -> float:
    """The `rejection_rate` of a tracker that rejects the outliers and nothing else."""
    return outlier_probability


def update_seconds(estimate: Estimate, truth: Any) -> np.ndarray | None:
    """The wall time of each update."""
    return getattr(estimate, "seconds", None)

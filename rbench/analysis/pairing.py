"""Aggregates several rows on the same realizations, with or without a worst case for what is missing."""

from collections.abc import Iterator, Sequence
from dataclasses import replace
from functools import reduce

import numpy as np

from rbench.analysis.aggregates import from_replicates, influence_of
from rbench.analysis.influence import InfluenceFunction
from rbench.analysis.sample import SPREADS, Sample
from rbench.store.view import MetricInfo

type Rows = tuple[Sample, np.ndarray]

# One that lacks results in this much more of the realizations than its rival is never called better:
# the values that were seen say too little about so many that were not.
MOST_MISSING = 0.05


def worst_cases(metric: MetricInfo) -> list[int]:
    """Return the extremes that a missing result could have been at worst: 1 for the largest, -1 for the least."""
    if metric.better == "none":
        return []
    if metric.better == "near" or metric.aggregate in SPREADS:
        return [1, -1]
    return [1 if metric.better == "lower" else -1]


def missing_share(sample: Sample, ids: np.ndarray) -> np.ndarray:
    return sample.tally.missing[ids] / np.maximum(sample.ran(ids), 1)


def paired(sides: Sequence[Rows], extreme: int = 0) -> list[InfluenceFunction]:
    """Aggregate each side on the realizations in which all have a value. The ids must broadcast.

    With `extreme`, a side that alone lacks a result first gets the largest (1) or least (-1) value of any side.
    Where `events` or `floor` stopped the methods one by one, each keeps the realizations that only it has run.
    """
    sample = sides[0][0]
    if sample.resampled:
        return _paired_replicates(sides, extreme)
    if _are_alike(sides):
        return [sample.influence(ids) for sample, ids in sides]
    if not sample.streamed:
        pieces = next(_paired_pieces(sides, extreme))
        return [
            influence_of(lambda piece=piece: iter([piece]), sample.metric.aggregate, sample.length)  # type: ignore[misc]
            for piece, (sample, _) in zip(pieces, sides, strict=True)
        ]
    broadcast = np.broadcast_arrays(*(ids for _, ids in sides))
    shape = broadcast[0].shape
    if broadcast[0].size == 1:
        return [
            influence_of(
                lambda side=side: (pieces[side] for pieces in _paired_pieces(sides, extreme)),  # type: ignore[misc]
                sample.metric.aggregate,
                sample.length,
            )
            for side, (sample, _) in enumerate(sides)
        ]
    # Only the rows that differ are read again.
    singles = [
        paired(
            [(sample, ids[index][None]) for (sample, _), ids in zip(sides, broadcast, strict=True)], extreme
        )
        for index in np.ndindex(shape)
    ]
    return [_stacked(side, shape) for side in zip(*singles, strict=True)]


def _stacked(rows: Sequence[InfluenceFunction], shape: tuple[int, ...]) -> InfluenceFunction:
    return rows[0].rearranged(
        lambda name, part: np.array([getattr(row, name) for row in rows]).reshape(shape + part.shape[1:])
    )


def _stopped_one_by_one(sample: Sample) -> bool:
    return bool(sample.info.events or sample.info.floor)


def _are_alike(sides: Sequence[Rows]) -> bool:
    """Whether pairing leaves every side with just its own values."""
    first = sides[0][0]
    if len(sides) == 1 or _stopped_one_by_one(first):
        return not any(sample.tally.missing[ids].any() for sample, ids in sides)
    extent = first.extent(sides[0][1])
    return all(
        ((sample.tally.count[ids] == extent) & (sample.extent(ids) == extent)).all() for sample, ids in sides
    )


@np.errstate(all="ignore")
def _worst_realization(sides: Sequence[Rows], sample: Sample, extreme: int) -> np.ndarray:
    """Return the parts of the worst realization, as (..., parts, 1)."""
    if extreme > 0:
        value = reduce(np.fmax, (one.tally.most[ids] for one, ids in sides))
    else:
        value = reduce(np.fmin, (one.tally.least[ids] for one, ids in sides))
    if not sample.tally.weight.any():
        return value[..., None, None]
    total = sum(one.tally.weight[ids] for one, ids in sides)
    weight = total / sum(one.tally.count[ids] for one, ids in sides)
    return np.stack([value * weight if sample.metric.aggregate == "rate" else value, weight], -1)[..., None]


def _paired_pieces(sides: Sequence[Rows], extreme: int) -> Iterator[list[np.ndarray]]:
    """Yield a piece of each side, with NaN wherever another side has no value."""
    one_by_one = _stopped_one_by_one(sides[0][0])
    stop = (max if one_by_one else min)(sample.stop(ids) for sample, ids in sides)
    size = min(sample.piece_length for sample, _ in sides)
    readers = [zip(one.read(ids, stop, size), one.status(ids, stop, size), strict=True) for one, ids in sides]
    for found in zip(*readers, strict=True):
        pieces = [piece for piece, _ in found]
        lacking = [
            sample.lacks(*pair) & (sample.tally.missing[ids] > 0)[..., None]
            for (sample, ids), pair in zip(sides, found, strict=True)
        ]
        if extreme:
            everywhere = reduce(np.logical_and, lacking) & (len(sides) > 1)  # then it is the draw's doing
            pieces = [
                np.where(
                    (lacks & ~everywhere)[..., None, :], _worst_realization(sides, sample, extreme), piece
                )
                for (sample, _), piece, lacks in zip(sides, pieces, lacking, strict=True)
            ]
        absent = [np.isnan(piece[..., 0, :]) for piece in pieces]
        if one_by_one:
            absent = [one & lacks for one, lacks in zip(absent, lacking, strict=True)]
        dropped = reduce(np.logical_or, absent)[..., None, :]
        yield [np.where(dropped, np.nan, piece) for piece in pieces]


def _paired_replicates(sides: Sequence[Rows], extreme: int) -> list[InfluenceFunction]:
    """A function's missing results cannot be filled in, so in the worst case such a side has no interval."""
    rows = [next(sample.read(ids, 0, 0)) for sample, ids in sides]
    absent = reduce(np.logical_or, map(np.isnan, rows))
    found = []
    for (sample, ids), row in zip(sides, rows, strict=True):
        one = from_replicates(np.where(absent, np.nan, row), sample.tally.count[ids])
        if extreme:
            one = replace(one, terms=np.where((sample.tally.missing[ids] > 0)[..., None], np.nan, one.terms))
        found.append(one)
    return found

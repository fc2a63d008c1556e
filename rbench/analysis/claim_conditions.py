"""Tests a claim's conditions point by point."""

from collections import defaultdict
from collections.abc import Iterator
from dataclasses import dataclass, fields
from functools import reduce
from operator import and_
from typing import NamedTuple

import numpy as np

from rbench.analysis.batches import blocks
from rbench.analysis.claim_pairings import Pairing
from rbench.analysis.claim_syntax import Condition
from rbench.analysis.differences import RESOLUTION, PairedDifference
from rbench.analysis.influence import Average, InfluenceFunction
from rbench.analysis.pairing import MOST_MISSING, Rows, missing_share, paired
from rbench.analysis.summary import interval


@dataclass(frozen=True)
class Evidence:
    """What each comparison of a claim shows."""

    value: np.ndarray
    se: np.ndarray
    target_value: np.ndarray
    target_se: np.ndarray
    spread: np.ndarray  # the standard error, or its like where there are too few events to have one
    few_events: np.ndarray  # a mean has met so few that its interval is a loose bound
    has_values: np.ndarray  # on both sides
    holds: np.ndarray  # clearly, or there is nothing to compare
    contradicted: np.ndarray  # clearly
    z_score: np.ndarray  # how many standard errors it holds by

    @staticmethod
    def joined(parts: list[Evidence]) -> Evidence:
        names = [field.name for field in fields(Evidence)]
        return Evidence(*(np.concatenate([getattr(part, name) for part in parts]) for name in names))


class Alphas(NamedTuple):
    """The chance that an interval misses, for each of the two things that it can show."""

    holds: float
    contradicted: float


@dataclass(frozen=True)
class _Operands:
    """What the conditions are tested on, at some points or on the mean over all."""

    influences: list[InfluenceFunction]  # of the subject, and of any rival
    constants: np.ndarray  # the target, if there is no rival
    nonnegative: np.ndarray | bool
    excess_missing: np.ndarray  # the share of realizations whose missing results could raise the subject
    rows: list[Rows] | None = None  # of the influence functions, unless they are differences or means


@np.errstate(all="ignore")
def evidence_of(pairing: Pairing, alphas: Alphas, extreme: int, *, on_average: bool) -> Evidence:
    """Test the conditions at each point, or on the mean over the points. `extreme` is as for `paired`."""
    at_points = _operands(pairing, extreme)
    tested = [_averaged(at_points)] if on_average else at_points
    return Evidence.joined([_test(pairing, operands, alphas) for operands in tested])


def _operands(pairing: Pairing, extreme: int) -> Iterator[_Operands]:
    """Go through the points in blocks."""
    targets = pairing.target.values.ravel()
    for block in blocks(pairing.ids.size, pairing.sample.terms):
        sides = [(sample, ids[block]) for sample, ids in pairing.sides]
        influences, constants = paired(sides, extreme), targets[block]
        rival_missing = missing_share(*sides[1]) if pairing.rival else 0
        excess_missing = extreme * (missing_share(*sides[0]) - rival_missing)
        if pairing.minus is None:
            nonnegative = reduce(and_, (sample.nonnegative(ids) for sample, ids in sides))
            yield _Operands(influences, constants, nonnegative, excess_missing, sides)
        else:
            half = len(influences) // 2
            differences = [a.minus(b) for a, b in zip(influences[:half], influences[half:], strict=True)]
            yield _Operands(differences, constants, False, excess_missing)


def _averaged(parts: Iterator[_Operands]) -> _Operands:
    """Take the mean over the points at which every side has a value."""
    averages: dict[int, Average] = defaultdict(Average)
    constants, excess_missing, nonnegative = [], [], True
    for part in parts:
        used = reduce(and_, (~np.isnan(one.value) for one in part.influences), ~np.isnan(part.constants))
        for side, influence in enumerate(part.influences):
            averages[side].add(influence, used)
        constants.append(part.constants[used])
        excess_missing.append(part.excess_missing)
        nonnegative &= bool(np.all(part.nonnegative))
    constant = np.concatenate(constants)
    return _Operands(
        influences=[average.result().column() for average in averages.values()],
        constants=constant.sum(keepdims=True) / len(constant),
        nonnegative=nonnegative,
        excess_missing=np.concatenate(excess_missing).mean(keepdims=True),
    )


def _test(pairing: Pairing, operands: _Operands, alphas: Alphas) -> Evidence:
    influences, rows, count = operands.influences, operands.rows, len(operands.constants)
    estimates = [influence.estimate() for influence in influences]
    subject, target, target_se = estimates[0], operands.constants, np.zeros(count)
    if pairing.rival:
        target, target_se = estimates[1].value, estimates[1].se

    def intervals(side: int) -> list[np.ndarray]:
        """One side's own interval for each alpha, as (2, points)."""
        if rows is None:
            return [np.array(estimates[side].interval(alpha)) for alpha in alphas]
        return [np.array(interval(*rows[side], influences[side], estimates[side], alpha)) for alpha in alphas]

    rare = [sample.has_few_events(ids) for sample, ids in rows] if rows else [np.zeros(count, bool)]
    # With so few events the differences show no spread, and each side's own interval has to do.
    unpaired = rare[0] & rare[-1]
    spread, few_events = subject.se, np.zeros(count, bool)
    if not pairing.rival or unpaired.any():
        own, theirs = intervals(0), intervals(1) if pairing.rival else []
        spread = np.where(rare[0], np.ptp(own[0], axis=0) / 4, spread)
        counts_trials = pairing.sample.metric.aggregate != "mean" or pairing.sample.is_binary
        few_events = rare[0] & (spread > 0) & (not counts_trials)

    holds, contradicted, z_score = np.ones(count, bool), np.zeros(count, bool), np.full(count, np.inf)
    for condition in pairing.conditions:
        factor = condition.scale * (1 - condition.side * condition.share * np.sign(target))
        threshold = factor * target + condition.shift
        if pairing.rival:
            scaled, test_share = influences[1].times(factor), pairing.sample.info.test_share
            difference = PairedDifference(influences[0], scaled, operands.nonnegative, test_share)
            margins = [np.array(difference.interval(alpha)) - condition.shift for alpha in alphas]
            if unpaired.any():
                apart = (a - factor * b[::-1] - condition.shift for a, b in zip(own, theirs, strict=True))
                margins = [np.where(unpaired, *pair) for pair in zip(apart, margins, strict=True)]
            se = difference.gap.se
        else:
            margins, se = [ends - threshold for ends in own], subject.se
        met, broken = _judge(condition, margins, threshold)
        holds &= met & (-condition.side * operands.excess_missing <= MOST_MISSING)
        contradicted |= broken
        lead = condition.side * (subject.value - threshold) / se
        z_score = np.fmin(z_score, np.where(broken & np.isnan(lead), -np.inf, lead))

    has_values = ~np.isnan(subject.value) & ~np.isnan(target)
    holds, contradicted = holds | ~has_values, contradicted & has_values
    return Evidence(
        subject.value,
        subject.se,
        target,
        target_se,
        spread,
        few_events,
        has_values,
        holds,
        contradicted,
        z_score,
    )


def _judge(
    condition: Condition, margins: list[np.ndarray], threshold: np.ndarray
) -> tuple[np.ndarray, np.ndarray]:
    """Return where a condition is clearly met, and where clearly broken.

    `margins` bound the subject minus the threshold, at each of the Alphas.
    """
    least, most = (condition.side * margins[0]).min(0), (condition.side * margins[1]).max(0)
    if condition.strict:
        met, broken = least > 0, most <= 0
    else:
        rounding = RESOLUTION * np.nan_to_num(np.abs(threshold), posinf=0)
        met, broken = least >= -rounding, most < -rounding
    return ~broken if condition.presumed else met, broken

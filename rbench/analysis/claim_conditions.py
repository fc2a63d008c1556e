"""Tests a claim's conditions point by point."""

from dataclasses import dataclass, fields
from functools import reduce
from operator import and_

import numpy as np

from rbench.analysis.batches import blocks
from rbench.analysis.claim_pairings import Pairing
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
    unseen: np.ndarray  # a mean has met so few events that its interval is a loose bound
    has: np.ndarray  # both sides have values
    yes: np.ndarray  # it clearly holds, or there is nothing to compare
    no: np.ndarray  # it is clearly contradicted
    score: np.ndarray  # how many standard errors it holds by

    @staticmethod
    def joined(parts: list[Evidence]) -> Evidence:
        return Evidence(
            *(np.concatenate([getattr(part, one.name) for part in parts]) for one in fields(Evidence))
        )


@np.errstate(all="ignore")
def measure(pairing: Pairing, mean: bool, alphas: tuple[float, float], extreme: int) -> Evidence:
    """Test the conditions at each point, or on the mean over the points. `extreme` is as for `paired`."""
    constants = pairing.target.values.ravel()
    averages, used_constants = [Average() for _ in range(2 if pairing.rival else 1)], []
    parts, gaps, positive = [], [], True
    for block in blocks(pairing.ids.size, pairing.sample.terms):
        sides = [(sample, ids[block]) for sample, ids in pairing.sides]
        influences = paired(sides, extreme)
        signless = reduce(and_, (sample.nonnegative(ids) for sample, ids in sides))
        # In a worst case, how much more of its results the subject lacks than the target does.
        gap = abs(extreme) * (missing_share(*sides[0]) - (missing_share(*sides[1]) if pairing.rival else 0))
        if pairing.minus is not None:
            influences = [
                own.minus(other) for own, other in zip(influences, influences[len(averages) :], strict=False)
            ]
            signless[:] = False
        if mean:
            used = reduce(and_, (~np.isnan(one.value) for one in influences), ~np.isnan(constants[block]))
            for average, influence in zip(averages, influences, strict=True):
                average.add(influence, used)
            used_constants.append(constants[block][used])
            gaps.append(gap)
            positive &= bool(signless.all())
        else:
            rows = sides if pairing.minus is None else None
            parts.append(_test(pairing, influences, constants[block], signless, alphas, rows, extreme * gap))
    if mean:
        constant, gap = np.concatenate(used_constants), extreme * np.concatenate(gaps).mean(keepdims=True)
        influences = [average.result().column() for average in averages]
        parts.append(
            _test(
                pairing, influences, constant.sum(keepdims=True) / len(constant), positive, alphas, None, gap
            )
        )
    return Evidence.joined(parts)


def _test(
    pairing: Pairing,
    influences: list[InfluenceFunction],
    constants: np.ndarray,
    positive: np.ndarray | bool,
    alphas: tuple[float, float],
    rows: list[Rows] | None,
    pull: np.ndarray,
) -> Evidence:
    """`pull` is the share of realizations whose missing results could raise the subject against the target."""
    estimates = [influence.estimate() for influence in influences]
    subject = estimates[0]
    target, target_se = constants, np.zeros(len(constants))
    rare = [sample.has_few_events(ids) for sample, ids in rows] if rows else [np.zeros(len(constants), bool)]
    # With so few events the differences show no spread, and each side's own interval has to do.
    spread, unpaired = subject.se, rare[0] & rare[-1]

    def intervals(side: int) -> list[np.ndarray]:
        if rows is None:
            return [np.array(estimates[side].interval(alpha)) for alpha in alphas]
        return [np.array(interval(*rows[side], influences[side], estimates[side], alpha)) for alpha in alphas]

    if pairing.rival:
        target, target_se = estimates[1].value, estimates[1].se
        theirs = intervals(1) if unpaired.any() else []
    unseen = np.zeros(len(constants), bool)
    if not pairing.rival or unpaired.any():
        own = intervals(0)
        spread = np.where(rare[0], np.ptp(own[0], axis=0) / 4, spread)
        counts_trials = pairing.sample.metric.aggregate != "mean" or pairing.sample.is_binary
        unseen = rare[0] & (spread > 0) & (not counts_trials)
    has = ~np.isnan(subject.value) & ~np.isnan(target)
    yes, no, score = np.ones(len(has), bool), np.zeros(len(has), bool), np.full(len(has), np.inf)
    for condition in pairing.conditions:
        factor = condition.scale * (1 - condition.side * condition.share * np.sign(target))
        threshold = factor * target + condition.shift
        if pairing.rival:
            test_share = pairing.sample.info.test_share
            difference = PairedDifference(influences[0], influences[1].times(factor), positive, test_share)
            margins = [np.array(difference.interval(alpha)) - condition.shift for alpha in alphas]
            if unpaired.any():
                apart = (a - factor * b[::-1] - condition.shift for a, b in zip(own, theirs, strict=True))
                margins = [np.where(unpaired, *pair) for pair in zip(apart, margins, strict=True)]
            se = difference.gap.se
        else:
            margins, se = [ends - threshold for ends in own], subject.se
        least, most = (condition.side * margins[0]).min(0), (condition.side * margins[1]).max(0)
        rounding = RESOLUTION * np.nan_to_num(np.abs(threshold), posinf=0)
        contradicted = most <= 0 if condition.strict else most < -rounding
        no |= contradicted
        yes &= ~contradicted if condition.presumed else least > 0 if condition.strict else least >= -rounding
        yes &= -condition.side * pull <= MOST_MISSING
        lead = condition.side * (subject.value - threshold) / se
        score = np.fmin(score, np.where(contradicted & np.isnan(lead), -np.inf, lead))
    return Evidence(
        subject.value, subject.se, target, target_se, spread, unseen, has, yes | ~has, no & has, score
    )

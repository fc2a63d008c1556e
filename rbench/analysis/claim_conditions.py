"""Tests a claim's conditions point by point."""

from functools import reduce
from operator import and_

import numpy as np

from rbench.analysis.claim_pairings import Pairing
from rbench.analysis.influence import (
    RESOLUTION,
    Average,
    Contrast,
    Linear,
    charge,
    linearize,
    share_realizations,
)
from rbench.analysis.sample import Sample, blocks
from rbench.analysis.summary import describe_rows, scarce


@np.errstate(all="ignore")
def measure(
    pairing: Pairing, mean: bool, alphas: tuple[float, float], charged: bool
) -> dict[str, np.ndarray]:
    """Test the conditions at each point, or on the mean over the points."""
    sides, constants = pairing.sides, pairing.target.values.ravel()
    averages, used_constants = [Average() for _ in range(2 if pairing.rival else 1)], []
    parts, positive = [], True
    for block in blocks(pairing.ids.size, pairing.sample.length):
        values = [sample.table.rows(ids[block]) for sample, ids in sides]
        if charged:
            values = [
                _charged(side, block, own, other)
                for side, own, other in zip(sides, values, values[::-1], strict=True)
            ]
        values = share_realizations(*values)
        linears = [
            linearize(rows, sample.metric.aggregate, sample.successes(ids[block]))
            for rows, (sample, ids) in zip(values, sides, strict=True)
        ]
        signless = np.asarray(~np.any([(rows < 0).any(-1) for rows in values], 0))
        if pairing.minus is not None:
            linears = [
                own.minus(other) for own, other in zip(linears, linears[len(averages) :], strict=False)
            ]
            signless[:] = False
        if mean:
            used = reduce(and_, (~np.isnan(linear.value) for linear in linears), ~np.isnan(constants[block]))
            for average, linear in zip(averages, linears, strict=True):
                average.add(linear, used)
            used_constants.append(constants[block][used])
            positive &= bool(signless.all())
        else:
            rows = values if pairing.minus is None else None
            parts.append(_test(pairing, linears, constants[block], signless, alphas, rows))
    if mean:
        constant = np.concatenate(used_constants)
        linears = [average.result().column() for average in averages]
        parts.append(
            _test(pairing, linears, constant.sum(keepdims=True) / len(constant), positive, alphas, None)
        )
    return {name: np.concatenate([part[name] for part in parts]) for name in parts[0]}


def _charged(
    side: tuple[Sample, np.ndarray], block: slice, values: np.ndarray, other: np.ndarray
) -> np.ndarray:
    sample, ids = side
    if sample.metric.aggregate == "function":  # nothing to charge: without replicates there is no interval
        values = values.copy()
        values[sample.failures(ids[block]) > 0, 1:] = np.nan
        return values
    if sample.metric.better == "none":
        return values
    return charge(values, sample.failed(ids[block]), other, sample.metric.better)


def _test(
    pairing: Pairing,
    linears: list[Linear],
    constants: np.ndarray,
    positive: np.ndarray | bool,
    alphas: tuple[float, float],
    values: list[np.ndarray] | None,
) -> dict[str, np.ndarray]:
    subject = linears[0].estimate()
    target, target_se = constants, np.zeros(len(constants))
    rare = [scarce(rows) for rows in values] if values else [np.zeros(len(constants), bool)]
    # With so few events the differences show no spread, and each side's own interval has to do.
    spread, unpaired = subject.se, rare[0] & rare[-1]

    def intervals(side: int) -> list[np.ndarray]:
        if values is None:
            return [np.array(linears[side].estimate().interval(alpha)) for alpha in alphas]
        parts = (
            describe_rows(values[side], linears[side], pairing.sides[side][0], alpha) for alpha in alphas
        )
        return [np.array([part["low"], part["high"]]) for part in parts]

    if pairing.rival:
        target, target_se = linears[1].value, linears[1].estimate().se
        theirs = intervals(1) if unpaired.any() else []
    if not pairing.rival or unpaired.any():
        own = intervals(0)
        spread = np.where(rare[0], np.ptp(own[0], axis=0) / 4, spread)
    has = ~np.isnan(subject.value) & ~np.isnan(target)
    yes, no, score = np.ones(len(has), bool), np.zeros(len(has), bool), np.full(len(has), np.inf)
    for condition in pairing.conditions:
        factor = condition.scale * (1 - condition.side * condition.share * np.sign(target))
        threshold = factor * target + condition.shift
        if pairing.rival:
            contrast = Contrast(linears[0], linears[1].times(factor), positive)
            margins = [np.array(contrast.interval(alpha)) - condition.shift for alpha in alphas]
            if unpaired.any():
                apart = (a - factor * b[::-1] - condition.shift for a, b in zip(own, theirs, strict=True))
                margins = [np.where(unpaired, *pair) for pair in zip(apart, margins, strict=True)]
            se = contrast.gap.se
        else:
            margins, se = [interval - threshold for interval in own], subject.se
        least, most = (condition.side * margins[0]).min(0), (condition.side * margins[1]).max(0)
        rounding = RESOLUTION * np.nan_to_num(np.abs(threshold), posinf=0)
        contradicted = most <= 0 if condition.strict else most < -rounding
        no |= contradicted
        yes &= ~contradicted if condition.presumed else least > 0 if condition.strict else least >= -rounding
        lead = condition.side * (subject.value - threshold) / se
        score = np.fmin(score, np.where(contradicted & np.isnan(lead), -np.inf, lead))
    numbers = {"value": subject.value, "se": subject.se, "target_value": target, "target_se": target_se}
    return numbers | {"spread": spread, "has": has, "yes": yes | ~has, "no": no & has, "score": score}

"""Tests a study's claims against its results."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace
from functools import reduce
from operator import and_, or_
from typing import Any

import numpy as np
import pandas as pd
import xarray as xr

from rbench.analysis.claim_syntax import Claim, Condition, Side, parse_claim, text_of
from rbench.analysis.influence import RESOLUTION, Average, Contrast, charge, linearize, share_realizations
from rbench.analysis.intervals import ALPHA
from rbench.analysis.sample import Reader, Sample, blocks, load
from rbench.analysis.selection import Absent, Vocabulary, is_number, plain, select
from rbench.analysis.summary import describe_rows
from rbench.errors import InputError, did_you_mean
from rbench.store.view import Status

CLAIM_COLUMNS = [
    *("claim", "verdict", "comparisons", "held", "contradicted", "metric", "estimator", "point"),
    *("value", "se", "target", "target_value", "target_se", "note"),
]
MATCH_ALPHA = 0.01  # an exact theory is called wrong this often
VAGUE = 0.2  # with a typical standard error above this share of the target, a match shows nothing


def check_claims(results: xr.Dataset, claims: Sequence[dict[str, Any]] | None = None) -> pd.DataFrame:
    """Test the study's claims, or others in the same form (docs/reports.md).

    A row has the `verdict`, how many of its `comparisons` clearly `held` or were `contradicted`, and the
    numbers at the `point` that comes closest to deciding it.
    """
    reader = Reader(results)
    vocabulary = Vocabulary(reader.info)
    rows = [
        judge_claim(reader, vocabulary, claim) for claim in (reader.info.claims if claims is None else claims)
    ]
    return claim_table(rows)


def claim_table(rows: list[dict[str, Any]]) -> pd.DataFrame:
    return pd.DataFrame(rows, columns=CLAIM_COLUMNS)


def judge_claim(reader: Reader, vocabulary: Vocabulary, declaration: Any) -> dict[str, Any]:
    row = {"claim": text_of(declaration), "comparisons": 0, "held": 0, "contradicted": 0, "note": ""}
    try:
        claim = parse_claim(declaration, vocabulary)
    except Absent as reason:
        return row | {"verdict": "not tested", "note": str(reason)}
    try:
        pairings = list(_pairings(reader, claim))
        outcome = _decide(claim, pairings, charged=False)
    except (Absent, InputError) as reason:  # a mistake about axes that were not known before the run
        return row | {"verdict": "not tested", "note": str(reason)}
    if any(pairing.fails for pairing in pairings):
        outcome["note"] = "failed cells are left out"
        if outcome["verdict"] != _decide(claim, pairings, charged=True)["verdict"]:
            outcome |= {"verdict": "unclear", "note": "it depends on what the failed cells would have given"}
    decisive = "does not hold" if claim.over == "any" else "holds"
    if outcome["verdict"] == decisive and any(pairing.incomplete for pairing in pairings):
        outcome |= {"verdict": "unclear", "note": "some points have no results"}
    return row | outcome


@dataclass(frozen=True)
class _Pairing:
    """A method's rows and, point by point, the rows or the numbers that they are held against."""

    method: str
    sample: Sample
    ids: xr.DataArray
    label: str
    rival: Sample | None
    target: xr.DataArray
    conditions: list[Condition]
    steps: bool = False  # of a trend: all of them count, whatever `over` says

    @property
    def sides(self) -> list[tuple[Sample, np.ndarray]]:
        subject = [(self.sample, self.ids.values.ravel())]
        return subject + ([(self.rival, self.target.values.ravel())] if self.rival else [])

    @property
    def fails(self) -> bool:
        return any(sample.failures(ids).any() for sample, ids in self.sides)

    @property
    def incomplete(self) -> bool:
        """Whether some point has no value, though the method applies there."""
        empty = ((sample, np.unique(ids[sample.successes(ids) == 0])) for sample, ids in self.sides)
        return any(
            (sample.status_of(ids[:1000]) != Status.NOT_APPLICABLE).all(-1).any() for sample, ids in empty
        )


def _pairings(reader: Reader, claim: Claim) -> Iterator[_Pairing]:
    metrics = [claim.metric, *(target.metric for target in claim.targets if isinstance(target, Side))]
    for name in metrics:
        if name not in reader.results or (
            reader.metric(name).aggregate == "function" and f"{name}_replicates" not in reader.results
        ):
            raise Absent(f"{name} has not been computed yet")
    samples = {name: reader.sample(name) for name in dict.fromkeys(metrics)}
    sample = samples[claim.metric]
    for axis in [*claim.where, *([claim.axis] if claim.axis else [])]:
        if axis not in sample.ids.dims:
            raise Absent(f"{claim.metric} has no axis {axis!r}." + did_you_mean(axis, sample.ids.dims))

    def rows(side: Side) -> xr.DataArray:
        if side.method not in reader.labels:
            raise Absent(
                f"this run has no method {side.method!r}." + did_you_mean(side.method, reader.labels)
            )
        return select(samples[side.metric].ids.sel(estimator=side.method, drop=True), side.where)

    named = [
        target.method for target in claim.targets if isinstance(target, Side) and target.where == claim.where
    ]
    for method in claim.methods or [label for label in reader.current if label not in named]:
        subject = Side(claim.metric, method, claim.where)
        ids = rows(subject)
        if claim.axis:
            yield from _trend(claim, method, sample, ids)
            continue
        for target in claim.targets:
            if isinstance(target, float):
                yield _Pairing(
                    method, sample, ids, "", None, xr.full_like(ids, target, float), claim.conditions
                )
            elif isinstance(target, str):
                if target not in reader.results:
                    raise Absent(f"{target} has not been computed yet")
                curve = reader.results[target]
                pair = _aligned(ids, select(curve.copy(data=load(curve)), claim.where))
                yield _Pairing(method, sample, pair[0], target, None, pair[1], claim.conditions)
            else:
                rivals = [target.method or method]
                if target.method == "others" and "others" not in reader.labels:
                    skipped = claim.methods or [method]
                    rivals = [
                        one
                        for one in reader.current
                        if one not in skipped and not reader.info.methods[one].oracle
                    ]
                for side in (replace(target, method=rival) for rival in rivals):
                    if side != subject:
                        pair = _aligned(ids, rows(side))
                        label = _describe(side, subject)
                        yield _Pairing(
                            method, sample, pair[0], label, samples[side.metric], pair[1], claim.conditions
                        )


def _trend(claim: Claim, method: str, sample: Sample, ids: xr.DataArray) -> Iterator[_Pairing]:
    axis = claim.axis
    if is_number(ids[axis].values.tolist()[0]):
        ids = ids.sortby(axis)
    if ids.sizes[axis] < 2:
        raise Absent(f"this run has one value of {axis}")
    start = f"{method} at {axis}={plain(ids[axis].values.tolist()[0])}"
    last, first = _aligned(ids.isel({axis: -1}), ids.isel({axis: 0}))
    yield _Pairing(method, sample, last, start, sample, first, claim.conditions)
    later, earlier = _aligned(ids.isel({axis: slice(1, None)}), ids.isel({axis: slice(-1)}))
    step = Condition(claim.conditions[0].side, presumed=True)
    if claim.over == "mean":
        for index in range(later.sizes[axis]):
            yield _Pairing(
                method,
                sample,
                later.isel({axis: index}),
                "the step before",
                sample,
                earlier.isel({axis: index}),
                [step],
                True,
            )
    else:
        yield _Pairing(method, sample, later, "the step before", sample, earlier, [step], True)


def _aligned(subject: xr.DataArray, target: xr.DataArray) -> tuple[xr.DataArray, xr.DataArray]:
    """Pair the points by position along the axes that both have, and repeat them along the others."""
    target = target.reset_coords(drop=True)
    for dim in set(subject.dims) & set(target.dims):
        if target.sizes[dim] == 1:
            target = target.isel({dim: 0}, drop=True)
        elif target.sizes[dim] != subject.sizes[dim]:
            raise Absent(f"the subject and the target have different numbers of values of {dim}")
        else:
            target = target.assign_coords({dim: subject[dim].values})
    subject = subject.drop_vars(
        [dim for dim in target.dims if dim in subject.coords and dim not in subject.dims]
    )
    subject, target = xr.broadcast(subject, target)
    return subject, target.transpose(*subject.dims)


def _describe(side: Side, subject: Side) -> str:
    changed = [
        f"{axis}={plain(value)}" for axis, value in side.where.items() if subject.where.get(axis) != value
    ]
    metric = f"{side.metric} of " if side.metric != subject.metric else ""
    return f"{metric}{side.method}" + (f" at {', '.join(changed)}" if changed else "")


def _decide(claim: Claim, pairings: list[_Pairing], *, charged: bool) -> dict[str, Any]:
    """A claim about every point needs each one to hold, which takes no correction; one that contradicts it
    is picked from many, which does. For a claim about any point it is the other way round."""
    family = max(1, sum(1 if claim.over == "mean" else pairing.ids.size for pairing in pairings))
    picked = (MATCH_ALPHA if claim.relation == "matches" else ALPHA) / family
    alphas = (picked, ALPHA) if claim.over == "any" else (ALPHA, picked)
    measured = [(pairing, _measure(pairing, claim.over == "mean", alphas, charged)) for pairing in pairings]
    measured = [(pairing, found) for pairing, found in measured if found["has"].any()]
    missing = [method for method in claim.methods if all(pairing.method != method for pairing, _ in measured)]
    if not measured or missing:
        raise Absent(f"there are no values{' of ' + missing[0] if missing else ''} to compare")
    holds, fails = True, False
    for method in dict.fromkeys(pairing.method for pairing, _ in measured):
        parts = [_per_point(pairing, found, claim) for pairing, found in measured if pairing.method == method]
        has, yes, no = (
            reduce(combine, part)
            for combine, part in zip((or_, and_, or_), zip(*parts, strict=True), strict=True)
        )
        holds &= bool((yes & has).any() if claim.over == "any" else yes.all())
        fails |= bool((no | ~has).all() if claim.over == "any" else no.any())
    found = {name: np.concatenate([part[name] for _, part in measured]) for name in measured[0][1]}
    outcome = {
        "verdict": "does not hold" if fails else "holds" if holds else "unclear",
        "comparisons": int(found["has"].sum()),
        "held": int((found["yes"] & found["has"]).sum()),
        "contradicted": int(found["no"].sum()),
    }
    if claim.relation == "matches" and not fails:
        se, size = found["se"][found["has"]], np.abs(found["target_value"][found["has"]])
        if np.mean(~(se <= VAGUE * size) & (np.isnan(se) | (size > 0))) > 0.5:
            outcome |= {"verdict": "unclear", "note": "too few realizations to tell"}
    return outcome | _closest(claim, measured)


def _per_point(pairing: _Pairing, found: dict[str, np.ndarray], claim: Claim) -> list[xr.DataArray]:
    dims = () if claim.over == "mean" else pairing.ids.dims
    shape = [pairing.ids.sizes[dim] for dim in dims]
    has, yes, no = (xr.DataArray(found[name].reshape(shape), dims=dims) for name in ("has", "yes", "no"))
    if pairing.steps and claim.axis in dims:
        return [has.any(claim.axis), yes.all(claim.axis), no.any(claim.axis)]
    return [has, yes, no]


def _closest(claim: Claim, measured: list[tuple[_Pairing, dict[str, np.ndarray]]]) -> dict[str, Any]:
    """Describe the comparison that is worst for the claim, or the best one if any will do."""
    candidates = []
    for pairing, found in measured:
        keep = np.flatnonzero(found["no"] if pairing.steps else found["has"])
        if len(keep):
            score = np.nan_to_num(found["score"][keep]) * (-1 if claim.over == "any" else 1)
            candidates.append((score.min(), keep[score.argmin()], pairing, found))
    if not candidates:
        return {"metric": claim.metric}
    _, index, pairing, found = min(candidates, key=lambda candidate: candidate[0])
    ids = pairing.ids
    point = ids if claim.over == "mean" else ids[np.unravel_index(index, ids.shape)]
    place = [
        f"{axis}={plain(value.values.tolist())}" for axis, value in point.coords.items() if not value.ndim
    ]
    numbers = {name: float(found[name][index]) for name in ("value", "se", "target_value", "target_se")}
    if claim.relation == "between":
        numbers["target_value"] = np.nan
    place += ["on average"] if claim.over == "mean" else []
    return numbers | {
        "metric": claim.metric,
        "estimator": pairing.method,
        "point": ", ".join(place),
        "target": pairing.label,
    }


@np.errstate(all="ignore")
def _measure(
    pairing: _Pairing, mean: bool, alphas: tuple[float, float], charged: bool
) -> dict[str, np.ndarray]:
    """Test the conditions at each point, or on the mean over the points."""
    sides, constants = pairing.sides, pairing.target.values.ravel()
    averages, used_constants = [Average() for _ in sides], []
    parts, positive = [], True
    for block in blocks(pairing.ids.size, pairing.sample.length):
        values = [sample.table.rows(ids[block]) for sample, ids in sides]
        if charged:
            values = [
                _charged(side, block, own, other)
                for side, own, other in zip(sides, values, values[::-1], strict=True)
            ]
        if pairing.rival:
            values = list(share_realizations(*values))
        linears = [
            linearize(rows, sample.metric.aggregate, sample.successes(ids[block]))
            for rows, (sample, ids) in zip(values, sides, strict=True)
        ]
        signless = ~reduce(or_, ((rows < 0).any(-1) for rows in values))
        if mean:
            used = reduce(and_, (~np.isnan(linear.value) for linear in linears), ~np.isnan(constants[block]))
            for average, linear in zip(averages, linears, strict=True):
                average.add(linear, used)
            used_constants.append(constants[block][used])
            positive &= bool(signless.all())
        else:
            parts.append(_test(pairing, linears, constants[block], signless, alphas, values[0]))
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
    pairing: _Pairing,
    linears: list[Any],
    constants: np.ndarray,
    positive: np.ndarray | bool,
    alphas: tuple[float, float],
    values: np.ndarray | None,
) -> dict[str, np.ndarray]:
    subject = linears[0].estimate()
    target, target_se = constants, np.zeros(len(constants))
    if pairing.rival:
        target, target_se = linears[1].value, linears[1].estimate().se
    elif values is None:
        own = [subject.interval(alpha) for alpha in alphas]
    else:
        described = [describe_rows(values, linears[0], pairing.sample.metric, alpha) for alpha in alphas]
        own = [(part["low"], part["high"]) for part in described]
    has = ~np.isnan(subject.value) & ~np.isnan(target)
    yes, no, score = np.ones(len(has), bool), np.zeros(len(has), bool), np.full(len(has), np.inf)
    for condition in pairing.conditions:
        factor = condition.scale * (1 - condition.side * condition.share * np.sign(target))
        threshold = factor * target + condition.shift
        if pairing.rival:
            contrast = Contrast(linears[0], linears[1].times(factor), positive)
            margins = [np.array(contrast.interval(alpha)) - condition.shift for alpha in alphas]
            se = contrast.gap.se
        else:
            margins, se = [np.array(interval) - threshold for interval in own], subject.se
        least, most = (condition.side * margins[0]).min(0), (condition.side * margins[1]).max(0)
        rounding = RESOLUTION * np.nan_to_num(np.abs(threshold), posinf=0)
        contradicted = most <= 0 if condition.strict else most < -rounding
        no |= contradicted
        yes &= ~contradicted if condition.presumed else least > 0 if condition.strict else least >= -rounding
        lead = condition.side * (subject.value - threshold) / se
        score = np.fmin(score, np.where(contradicted & np.isnan(lead), -np.inf, lead))
    numbers = {"value": subject.value, "se": subject.se, "target_value": target, "target_se": target_se}
    return numbers | {"has": has, "yes": yes | ~has, "no": no & has, "score": score}

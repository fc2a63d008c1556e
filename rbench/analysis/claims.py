"""Tests a study's claims against its results."""

import math
from collections.abc import Sequence
from dataclasses import asdict, dataclass, fields, replace
from functools import reduce
from operator import and_, or_
from typing import Literal

import numpy as np
import pandas as pd
import xarray as xr

from rbench.analysis.claim_conditions import Alphas, Evidence, evidence_of
from rbench.analysis.claim_pairings import Pairing, pairings_of
from rbench.analysis.claim_syntax import ParsedClaim, parse_claim, text_of
from rbench.analysis.intervals import ALPHA
from rbench.analysis.pairing import worst_cases
from rbench.analysis.reader import Reader
from rbench.analysis.selection import NotInRun, Vocabulary, plain
from rbench.errors import InputError
from rbench.study.model import Claim

MATCH_ALPHA = 0.01  # an exact theory is called wrong this often
VAGUE = 0.2  # with a typical standard error above this share of the target, a match shows nothing


@dataclass(frozen=True)
class ClaimResult:
    """A claim's verdict, and the numbers at the comparison that comes closest to deciding it."""

    claim: str = ""
    verdict: Literal["holds", "does not hold", "unclear", "not tested"] = "not tested"
    comparisons: int = 0
    held: int = 0
    contradicted: int = 0
    metric: str | None = None
    estimator: str | None = None
    point: str = ""
    value: float = math.nan
    se: float = math.nan
    target: str = ""
    target_point: str = ""
    target_value: float = math.nan
    target_se: float = math.nan
    note: str = ""


def check_claims(results: xr.Dataset, claims: Sequence[Claim] | None = None) -> pd.DataFrame:
    """Test claims against results.

    Parameters
    ----------
    results
        What `rbench.run` or `rbench.load` returns, or any selection of it.
    claims
        Mappings with the keys of a study's `claims`. The default is the study's own.

    Returns
    -------
    pandas.DataFrame
        A row for each claim: the `verdict`, how many of its `comparisons` clearly `held` or were `contradicted`,
        and the numbers at the `point` that comes closest to deciding it.

    Examples
    --------
    >>> import rbench, tempfile
    >>> study = rbench.Study(lambda rng: (rng.random(), 0), methods={"draw": float}, metrics={"x": max})
    >>> results = rbench.run(study, out=tempfile.mkdtemp(), cluster="serial", report=False, quiet=True)
    >>> check_claims(results, [{"text": "The mean is below 0.7.", "below": 0.7}]).verdict.tolist()
    ['holds']
    """
    reader = Reader(results)
    vocabulary = Vocabulary(reader.info)
    claims = reader.info.claims if claims is None else claims
    return claim_table([judge_claim(reader, vocabulary, claim) for claim in claims])


def claim_table(results: Sequence[ClaimResult]) -> pd.DataFrame:
    return pd.DataFrame(map(asdict, results), columns=[field.name for field in fields(ClaimResult)])


def judge_claim(reader: Reader, vocabulary: Vocabulary, declaration: Claim) -> ClaimResult:
    text = text_of(declaration)
    try:
        claim = parse_claim(declaration, vocabulary)
    except NotInRun as reason:
        return ClaimResult(text, note=str(reason))
    try:
        pairings = pairings_of(reader, claim)
        result = replace(_decide(claim, pairings, extreme=0), claim=text)
    except (NotInRun, InputError) as reason:  # also a mistake about axes that were not known before the run
        return ClaimResult(text, note=str(reason))
    if any(pairing.lacks_results for pairing in pairings):
        result = replace(result, note=result.note or "Missing results are left out")
        metric = reader.metric(claim.metric)
        extremes = worst_cases(metric) or ([1] if metric.aggregate == "function" else [])
        if any(_decide(claim, pairings, extreme).verdict != result.verdict for extreme in extremes):
            result = replace(
                result, verdict="unclear", note="It depends on what the missing results would have been"
            )
    decisive = "does not hold" if claim.over == "any" else "holds"
    if result.verdict == decisive and any(pairing.incomplete for pairing in pairings):
        result = replace(result, verdict="unclear", note="Some points have no results")
    return result


def _decide(claim: ParsedClaim, pairings: list[Pairing], extreme: int) -> ClaimResult:
    """A claim about every point needs each one to hold, which takes no correction; one that contradicts it
    is picked from many, which does. For a claim about any point it is the other way round."""
    family = max(1, sum(1 if claim.over == "mean" else pairing.ids.size for pairing in pairings))
    corrected = (MATCH_ALPHA if claim.relation == "matches" else ALPHA) / family
    alphas = Alphas(corrected, ALPHA) if claim.over == "any" else Alphas(ALPHA, corrected)
    on_average = claim.over == "mean"
    measured = [(one, evidence_of(one, alphas, extreme, on_average=on_average)) for one in pairings]
    measured = [(pairing, found) for pairing, found in measured if found.has_values.any()]
    missing = [method for method in claim.methods if all(pairing.method != method for pairing, _ in measured)]
    if not measured or missing:
        raise NotInRun(f"There are no values{' of ' + missing[0] if missing else ''} to compare")
    holds, fails = True, False
    for method in dict.fromkeys(pairing.method for pairing, _ in measured):
        parts = [_per_point(pairing, found, claim) for pairing, found in measured if pairing.method == method]
        has_values, held, contradicted = zip(*parts, strict=True)
        compared, met, broken = reduce(or_, has_values), reduce(and_, held), reduce(or_, contradicted)
        holds &= bool((met & compared).any() if claim.over == "any" else met.all())
        fails |= bool((broken | ~compared).all() if claim.over == "any" else broken.any())
    found = Evidence.joined([part for _, part in measured])
    result = replace(
        _closest(claim, measured),
        verdict="does not hold" if fails else "holds" if holds else "unclear",
        comparisons=int(found.has_values.sum()),
        held=int((found.holds & found.has_values).sum()),
        contradicted=int(found.contradicted.sum()),
    )
    if claim.relation == "matches" and not fails:
        se, size = found.spread[found.has_values], np.abs(found.target_value[found.has_values])
        vague = ~(se <= VAGUE * size) & (np.isnan(se) | (size > 0))
        if vague.mean() > 0.5:
            return replace(result, verdict="unclear", note="Too few realizations to tell")
        if (vague & found.few_events[found.has_values]).any():
            note = "Some points have too few events to tell. With `aggregate: rate`, every trial counts"
            return replace(result, verdict="unclear", note=note)
    return result


def _per_point(pairing: Pairing, found: Evidence, claim: ParsedClaim) -> list[xr.DataArray]:
    """Return where there are values, where the claim holds and where it is contradicted, over the axes."""
    dims = () if claim.over == "mean" else pairing.ids.dims
    shape = [pairing.ids.sizes[dim] for dim in dims]
    flags = (found.has_values, found.holds, found.contradicted)
    has_values, holds, contradicted = (xr.DataArray(one.reshape(shape), dims=dims) for one in flags)
    if pairing.steps and claim.axis in dims:
        return [has_values.any(claim.axis), holds.all(claim.axis), contradicted.any(claim.axis)]
    return [has_values, holds, contradicted]


def _closest(claim: ParsedClaim, measured: list[tuple[Pairing, Evidence]]) -> ClaimResult:
    """Describe the comparison that is worst for the claim, or the best one if any will do."""
    candidates = []
    contradicted = claim.over != "any" and any(found.contradicted.any() for _, found in measured)
    for pairing, found in measured:
        keep = np.flatnonzero(found.contradicted if pairing.steps or contradicted else found.has_values)
        if len(keep):
            score = np.nan_to_num(found.z_score[keep]) * (-1 if claim.over == "any" else 1)
            candidates.append((score.min(), keep[score.argmin()], pairing, found))
    if not candidates:
        return ClaimResult(metric=claim.metric)
    _, index, pairing, found = min(candidates, key=lambda candidate: candidate[0])
    ids = pairing.ids
    point = ids if claim.over == "mean" else ids[np.unravel_index(index, ids.shape)]
    place = [
        f"{axis}={plain(value.values.tolist())}" for axis, value in point.coords.items() if not value.ndim
    ]
    place = [f"minus {claim.minus}", *place] if claim.minus else place
    place += ["on average"] if claim.over == "mean" else []
    return ClaimResult(
        metric=claim.metric,
        estimator=pairing.method,
        point=", ".join(place),
        value=float(found.value[index]),
        se=float(found.se[index]),
        target=pairing.target_name,
        target_point=pairing.target_point,
        target_value=math.nan if claim.relation == "between" else float(found.target_value[index]),
        target_se=float(found.target_se[index]),
    )

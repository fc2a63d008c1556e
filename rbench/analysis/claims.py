"""Tests a study's claims against its results."""

from collections.abc import Sequence
from functools import reduce
from operator import and_, or_
from typing import Any

import numpy as np
import pandas as pd
import xarray as xr

from rbench.analysis.claim_conditions import measure
from rbench.analysis.claim_pairings import Pairing, pairings_of
from rbench.analysis.claim_syntax import Claim, parse_claim, text_of
from rbench.analysis.intervals import ALPHA
from rbench.analysis.sample import Reader
from rbench.analysis.selection import Absent, Vocabulary, plain
from rbench.errors import InputError

CLAIM_COLUMNS = [
    *("claim", "verdict", "comparisons", "held", "contradicted", "metric", "estimator", "point"),
    *("value", "se", "target", "target_point", "target_value", "target_se", "note"),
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
        pairings = pairings_of(reader, claim)
        outcome = _decide(claim, pairings, charged=False)
    except (Absent, InputError) as reason:  # also a mistake about axes that were not known before the run
        return row | {"verdict": "not tested", "note": str(reason)}
    if any(pairing.fails for pairing in pairings):
        outcome["note"] = "Failed cells are left out"
        if outcome["verdict"] != _decide(claim, pairings, charged=True)["verdict"]:
            outcome |= {"verdict": "unclear", "note": "It depends on what the failed cells would have given"}
    decisive = "does not hold" if claim.over == "any" else "holds"
    if outcome["verdict"] == decisive and any(pairing.incomplete for pairing in pairings):
        outcome |= {"verdict": "unclear", "note": "Some points have no results"}
    return row | outcome


def _decide(claim: Claim, pairings: list[Pairing], *, charged: bool) -> dict[str, Any]:
    """A claim about every point needs each one to hold, which takes no correction; one that contradicts it
    is picked from many, which does. For a claim about any point it is the other way round."""
    family = max(1, sum(1 if claim.over == "mean" else pairing.ids.size for pairing in pairings))
    picked = (MATCH_ALPHA if claim.relation == "matches" else ALPHA) / family
    alphas = (picked, ALPHA) if claim.over == "any" else (ALPHA, picked)
    measured = [(pairing, measure(pairing, claim.over == "mean", alphas, charged)) for pairing in pairings]
    measured = [(pairing, found) for pairing, found in measured if found["has"].any()]
    missing = [method for method in claim.methods if all(pairing.method != method for pairing, _ in measured)]
    if not measured or missing:
        raise Absent(f"There are no values{' of ' + missing[0] if missing else ''} to compare")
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
        se, size = found["spread"][found["has"]], np.abs(found["target_value"][found["has"]])
        if np.mean(~(se <= VAGUE * size) & (np.isnan(se) | (size > 0))) > 0.5:
            outcome |= {"verdict": "unclear", "note": "Too few realizations to tell"}
    return outcome | _closest(claim, measured)


def _per_point(pairing: Pairing, found: dict[str, np.ndarray], claim: Claim) -> list[xr.DataArray]:
    dims = () if claim.over == "mean" else pairing.ids.dims
    shape = [pairing.ids.sizes[dim] for dim in dims]
    has, yes, no = (xr.DataArray(found[name].reshape(shape), dims=dims) for name in ("has", "yes", "no"))
    if pairing.steps and claim.axis in dims:
        return [has.any(claim.axis), yes.all(claim.axis), no.any(claim.axis)]
    return [has, yes, no]


def _closest(claim: Claim, measured: list[tuple[Pairing, dict[str, np.ndarray]]]) -> dict[str, Any]:
    """Describe the comparison that is worst for the claim, or the best one if any will do."""
    candidates, contradicted = [], claim.over != "any" and any(found["no"].any() for _, found in measured)
    for pairing, found in measured:
        keep = np.flatnonzero(found["no"] if pairing.steps or contradicted else found["has"])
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
    place = [f"minus {claim.minus}", *place] if claim.minus else place
    place += ["on average"] if claim.over == "mean" else []
    subject = {"metric": claim.metric, "estimator": pairing.method, "point": ", ".join(place)}
    return subject | numbers | {"target": "", "target_point": ""} | pairing.label

"""Shares, times, counts and lists as the reader sees them."""

import math
from collections.abc import Sequence

import numpy as np

from rbench.analysis.claims import ClaimResult
from rbench.report.labels import Label, Names, joined
from rbench.report.numbers import NONE, measured


def percent(share: float) -> str:
    """Write a share so that only none is 0% and only all is 100%."""
    if math.isnan(share):
        return NONE
    return "<1%" if 0 < share < 0.005 else ">99%" if 0.995 <= share < 1 else f"{share:.0%}"


def missing_remark(share: np.ndarray, failed: np.ndarray | None = None) -> str:
    """Say how many results some values lack, given the `share` of realizations behind each."""
    lacking = 1 - share[~np.isnan(share)]
    if not lacking.any():
        return ""
    only_failures = failed is not None and np.allclose(np.nan_to_num(1 - share), np.nan_to_num(failed))
    some = "" if percent(lacking.min()) == percent(lacking.max()) else "up to "
    return f" ({some}{percent(lacking.max())} {'failed' if only_failures else 'missing'})"


def time_unit(seconds: float) -> tuple[str, float]:
    return ("s", 1.0) if seconds >= 1 else ("ms", 1e-3) if seconds >= 1e-3 else ("µs", 1e-6)


def duration(seconds: float) -> str:
    if math.isnan(seconds):
        return NONE
    seconds = float(f"{seconds:.2g}")
    unit, size = time_unit(seconds)
    return f"{seconds / size:g} {unit}"


def counted(count: int, noun: str) -> str:
    return f"{count:,} {noun}{'' if count == 1 else 's'}"


def listed(items: Sequence[str], most: int = 4) -> Label:
    """Write "a, b, c, d and 2 more"."""
    return joined(", ", items[:most]) + (f" and {len(items) - most:,} more" if len(items) > most else "")


def sentence(text: object) -> str:
    """End it with a full stop, unless it has its own mark."""
    return str(text) if str(text).endswith((".", "?")) else f"{text}."


def evidence(claim: ClaimResult, names: Names) -> str:
    """Write the numbers behind a claim's verdict."""
    parts = []
    if claim.comparisons > 1:
        parts.append(
            f"Of {claim.comparisons:,} comparisons, {claim.held:,} hold and {claim.contradicted:,} fail"
        )
    if claim.estimator is not None:
        text = f"{names.method(claim.estimator)} has {measured(claim.value, claim.se)}"
        text += f" ({claim.point})" if claim.point else ""
        if not math.isnan(claim.target_value):
            text += f" against {measured(claim.target_value, claim.target_se)}"
            text += f" for {names(claim.target)}" if claim.target else ""
            text += f" at {claim.target_point}" if claim.target_point else ""
        if parts:
            text = ("Worst: " if claim.verdict == "does not hold" else "Closest: ") + text
        parts.append(text)
    if claim.note:
        parts.append(claim.note)
    return " ".join(map(sentence, parts))

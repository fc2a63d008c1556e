"""Everything that a report says, worked out once."""

from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property
from pathlib import Path

import numpy as np
import pandas as pd

from rbench.analysis.claims import claim_table, judge_claim
from rbench.analysis.entries import Entry, baseline_of, entries_of
from rbench.analysis.precision import within
from rbench.analysis.ranking import Board, board_of, ranked_metrics
from rbench.analysis.sample import Reader, load
from rbench.analysis.selection import Vocabulary, as_list
from rbench.analysis.summary import Summary, summary_of
from rbench.errors import did_you_mean
from rbench.report.labels import Names
from rbench.report.wording import counted
from rbench.store.view import Status, StudyInfo


@dataclass(frozen=True)
class Report:
    folder: Path
    info: StudyInfo
    entries: list[Entry]
    baseline: Entry | None
    summaries: dict[str, Summary]
    boards: dict[str, Board]  # the primary metric's first
    claims: pd.DataFrame
    extent: str  # how many realizations and grid points
    warnings: list[str]

    @property
    def page(self) -> Path:
        return self.folder / "index.html"

    @cached_property
    def names(self) -> Names:
        return Names(self.info)

    @property
    def failure_rates(self) -> dict[str, float]:
        """Of the methods that have failed."""
        failed, calls = Counter[str](), Counter[str]()
        for entry in self.entries:
            failed[entry.method] += entry.failed
            calls[entry.method] += entry.calls
        return {method: count / calls[method] for method, count in failed.items() if count}


def analyse(reader: Reader, folder: Path, baseline: str | None) -> Report:
    """Go through the metrics one at a time, so that each is read once and only one is held."""
    info = reader.info
    entries = entries_of(reader)
    base = baseline_of(reader, entries, baseline)
    vocabulary = Vocabulary(info)
    summaries, boards, claims, imprecise = {}, {}, {}, []
    for name in reader.metrics:
        summaries[name] = summary_of(reader.sample(name), reader.chosen)
        if info.precision and name == reader.metrics[0]:
            imprecise = _imprecise(reader, info.precision, summaries[name])
        if name in ranked_metrics(reader):
            boards[name] = board_of(reader, name, entries, base)
        for number, claim in enumerate(info.claims):
            if (claim.get("metric") or reader.metrics[0]) == name:
                claims[number] = judge_claim(reader, vocabulary, claim)
    rows = [
        claims.get(number) or judge_claim(reader, vocabulary, claim)
        for number, claim in enumerate(info.claims)
    ]
    planned = _planned(reader)
    warnings = [*_progress(reader, planned), *imprecise, *_cautions(reader, summaries), *_misspelt(reader)]
    return Report(
        folder, info, entries, base, summaries, boards, claim_table(rows), _extent(reader, planned), warnings
    )


def _planned(reader: Reader) -> np.ndarray:
    """Return the number of realizations that each grid point is to have."""
    shape = reader.status.shape[1:-1]
    if "planned" not in reader.results:
        return np.full(shape, reader.length)
    planned = np.nan_to_num(load(reader.results["planned"].max("estimator").transpose(*reader.axes)))
    return np.where(planned > 0, np.minimum(planned, reader.length), reader.length).astype(int)


def _extent(reader: Reader, planned: np.ndarray) -> str:
    least, most = int(planned.min()), int(planned.max())
    text = (f"{least:,} to " if least < most else "") + counted(most, "realization")
    text += f" at each of {planned.size:,} grid points" if planned.size > 1 else ""
    return text + (
        f", aiming at a precision of {100 * reader.info.precision:g}%" if reader.info.precision else ""
    )


def _progress(reader: Reader, planned: np.ndarray) -> list[str]:
    done = total = 0
    for method in reader.chosen:
        takes = reader.info.methods[method].axes
        copies = tuple(position for position, axis in enumerate(reader.axes) if axis not in takes)
        run = np.count_nonzero(reader.status[reader.labels.index(method)] != Status.NOT_RUN.value, -1)
        done += int(np.minimum(run, planned).max(copies).sum())
        total += int(planned.max(copies).sum())
    return [f"Partial results: {done:,} of {total:,} cells have run."] if done < total else []


def _imprecise(reader: Reader, precision: float, summary: Summary) -> list[str]:
    precise = within(precision, reader.sample(reader.metrics[0]), summary)
    short = np.argwhere(~precise.values)
    places = [
        " ".join(f"{axis}={precise[axis].values[i]}" for axis, i in zip(precise.dims, point, strict=True))
        for point in short[:4]
    ]
    where = f" at {len(short):,} of {precise.size:,} grid points, such as {', '.join(places)}" * bool(
        precise.dims
    )
    return [f"A precision of {100 * precision:g}% is not reached{where}."] * bool(len(short))


def _misspelt(reader: Reader) -> list[str]:
    return [
        f"Figure {name} names {method!r}, which is no method.{hint}"
        for name, figure in reader.info.figures.items()
        for method in as_list((figure or {}).get("methods"))
        if method not in reader.info.methods and (hint := did_you_mean(method, reader.labels))
    ]


def _cautions(reader: Reader, summaries: dict[str, Summary]) -> list[str]:
    names, cautions, dominated = Names(reader.info), [], []
    for metric, summary in summaries.items():
        if reader.metric(metric).aggregate == "function" and f"{metric}_replicates" not in reader.results:
            cautions.append(f"{names(metric)} is aggregated at the end of a run, so it has no values yet.")
        elif error := reader.results.get(f"{metric}_replicates", summary["value"]).attrs.get("error"):
            cautions.append(f"Some values are missing: {error}.")
        elif reader.status.any() and not (summary["count"] + summary["failed"]).any():
            cautions.append(
                f"{names(metric)} has no values: it returns None for each method, or none applies."
            )
        low, high = reader.metric(metric).range
        value = summary["value"].values
        if (low is not None and (value < low - 1e-9).any()) or (
            high is not None and (value > high + 1e-9).any()
        ):
            cautions.append(f"{names(metric)} has values outside its declared range. Check the metric.")
        flags = summary["dominated"]
        methods = flags["estimator"].values[flags.any(flags.dims[1:]).values]
        if len(methods) and not reader.metric(metric).timing:
            share = f"{int(flags.sum()):,} of {int((summary['count'] > 0).sum()):,} values"
            dominated.append(f"{share} of {names(metric)} ({_listed([*map(names.method, methods)])})")
    if dominated:
        cautions.append(
            f"A few realizations dominate {'; '.join(dominated)}. Their intervals may be too narrow."
        )
    return cautions


def _listed(items: Sequence[str], most: int = 4) -> str:
    return ", ".join(items[:most]) + (f" and {len(items) - most} more" if len(items) > most else "")

"""Everything that a report says, worked out once."""

import json
from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd

from rbench.analysis.claims import claim_table, judge_claim
from rbench.analysis.entries import Entry, baseline_of, entries_of
from rbench.analysis.ranking import Board, board_of, ranked_metrics
from rbench.analysis.reader import Reader
from rbench.analysis.selection import Vocabulary, as_list, plain
from rbench.analysis.stopping import has_enough
from rbench.analysis.summary import Summary, summary_of
from rbench.errors import did_you_mean
from rbench.report.labels import Names
from rbench.report.wording import counted
from rbench.store.view import StudyInfo


@dataclass(frozen=True)
class Choice:
    """A value that `tune` chose."""

    estimator: str
    axis: str
    value: Any
    at: dict[str, Any]  # the grid point, or as much of it as the choice depends on
    edge: bool  # it is the axis's least or largest value, so a better one may lie beyond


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
    tuning: list[Choice]
    binary: list[str]  # the metrics that are means of zeros and ones

    @property
    def page(self) -> Path:
        return self.folder / "index.html"

    @cached_property
    def names(self) -> Names:
        return Names(self.info)


def analyse(reader: Reader, folder: Path, baseline: str | None) -> Report:
    """Go through the metrics one at a time, so that each is read once and only one is held."""
    info = reader.info
    entries = entries_of(reader)
    base = baseline_of(reader, entries, baseline)
    vocabulary = Vocabulary(info)
    summaries, boards, claims, remarks, binary = {}, {}, {}, [], []
    for name in reader.metrics:
        sample = reader.sample(name)
        summaries[name] = summary_of(sample, reader.chosen)
        binary += [name] * (sample.metric.aggregate == "mean" and sample.is_binary)
        remarks += _doubts(reader, name, summaries[name])
        if (info.precision or info.events or info.floor) and name == reader.metrics[0]:
            remarks += _unfinished(reader, summaries[name])
        if name in ranked_metrics(reader):
            boards[name] = board_of(reader, name, entries, base)
        for number, claim in enumerate(info.claims):
            if (claim.get("metric") or reader.metrics[0]) == name:
                claims[number] = judge_claim(reader, vocabulary, claim)
    rows = [
        claims.get(number) or judge_claim(reader, vocabulary, claim)
        for number, claim in enumerate(info.claims)
    ]
    choices = (Choice(**choice) for choice in json.loads(reader.results.attrs.get("tuning", "[]")))
    tuning = [choice for choice in choices if choice.estimator in reader.chosen]
    warnings = [*_progress(reader), *remarks, *_cautions(reader, summaries), *_misspelt(reader)]
    warnings += [*_warned(reader), *_at_the_edge(Names(info), tuning), *_timed_apart(reader, entries)]
    return Report(
        folder,
        info,
        entries,
        base,
        summaries,
        boards,
        claim_table(rows),
        _extent(reader),
        warnings,
        tuning,
        binary,
    )


def _extent(reader: Reader) -> str:
    planned = reader.planned[[reader.labels.index(method) for method in reader.chosen]]
    least, most, points = int(planned.min()), int(planned.max()), planned[0].size
    text = (f"{least:,} to " if least < most else "") + counted(most, "realization")
    text += f" at each of {points:,} grid points" if points > 1 else ""
    return text + (
        f", aiming at a precision of {100 * reader.info.precision:g}%" if reader.info.precision else ""
    )


def _without_copies(reader: Reader, method: str, counts: np.ndarray) -> int:
    """Sum a method's counts over the grid. Along an axis that it does not take, they count once."""
    takes = reader.info.methods[method].axes
    copies = tuple(position for position, axis in enumerate(reader.axes) if axis not in takes)
    return int(counts[reader.labels.index(method)].max(copies).sum())


def _progress(reader: Reader) -> list[str]:
    """Tell a run that was cut short from one that was not asked to compute every method."""
    done, total = (
        {method: _without_copies(reader, method, counts) for method in reader.chosen}
        for counts in (np.minimum(reader.cells.ran, reader.planned), reader.planned)
    )
    short = [method for method in reader.chosen if done[method] < total[method]]
    if not short:
        return []
    names, notes = Names(reader.info), []
    only = [*map(str, as_list(Vocabulary(reader.info).config.get("only")))]
    if left := [method for method in short if only and method not in only]:
        listed = _listed([*map(names.method, left)])
        notes.append(f"`only` left out {listed}, whose results are missing or incomplete.")
    elif len(short) < len(done) and not any(done[method] for method in short) and not only:
        return [f"Not run: {_listed([*map(names.method, short)])}. The other methods are complete."]
    ran, asked = (sum(counts[method] for method in counts if method not in left) for counts in (done, total))
    return [f"Partial results: {ran:,} of {asked:,} cells have run."] * (ran < asked) + notes


def _unfinished(reader: Reader, summary: Summary) -> list[str]:
    info = reader.info
    done = has_enough(reader, precision=info.precision, events=info.events, floor=info.floor, summary=summary)
    done = done.all("estimator")
    short = np.argwhere(~done.values)
    places = [
        " ".join(f"{axis}={done[axis].values[i]}" for axis, i in zip(done.dims, point, strict=True))
        for point in short[:4]
    ]
    where = f" at {len(short):,} of {done.size:,} grid points, such as {', '.join(places)}" * bool(done.dims)
    goals = [f"precision of {100 * info.precision:g}%"] if info.precision else []
    goals += [f"count of {info.events:,} events"] if info.events else []
    goals += [f"bound below {plain(info.floor)}"] if info.floor else []
    return [f"A {' or a '.join(goals)} is not reached{where}."] * bool(len(short))


def _doubts(reader: Reader, metric: str, summary: Summary) -> list[str]:
    """Say where the data contradict, or cannot check, what an error or a bound assumes."""
    sample, name = reader.sample(metric), Names(reader.info)(metric)
    if sample.metric.aggregate == "rate" and sample.tally.count.any() and not sample.tally.events.any():
        return [f"{name} has had no event anywhere, so its upper bounds take the trials to be independent."]
    if (
        sample.metric.aggregate in ("empirical_se", "se_error")
        and (summary["high"] - summary["low"] > 8 * summary["se"]).where(summary["count"] >= 100, False).any()
    ):
        return [
            f"The standard errors of {name} assume normal estimates, and some have heavier tails. "
            "Quote the intervals, which allow for that."
        ]
    return []


def _warned(reader: Reader) -> list[str]:
    names, parts = Names(reader.info), []
    for method in reader.chosen:
        if count := _without_copies(reader, method, reader.cells.warned):
            parts.append(f"{names.method(method)} in {counted(count, 'cell')}")
    return [f"Warnings were raised by {_listed(parts)}. The report's page has the messages."] * bool(parts)


def _at_the_edge(names: Names, tuning: list[Choice]) -> list[str]:
    edges = dict.fromkeys(
        f"{names.method(choice.estimator)} ({names.point({choice.axis: choice.value})})"
        for choice in tuning
        if choice.edge
    )
    text = (
        f"Tuning chose a value at the edge of its axis for {_listed([*edges])}. A better one may lie beyond."
    )
    return [text] * bool(edges)


def _timed_apart(reader: Reader, entries: list[Entry]) -> list[str]:
    if not (cpu := reader.timed.cpu):
        return []
    names = Names(reader.info)
    untimed = [
        names.entry(entry) for entry in entries if entry.calls > entry.failed and np.isnan(entry.seconds)
    ]
    text = f"The cells ran on several types of CPU. All times are from one, {cpu}."
    return [text + f" {_listed([*untimed])} did not run on it." * bool(untimed)]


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
        elif reader.cells.ran.any() and not (summary["count"] + summary["failed"]).any():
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
            f"A few realizations dominate {'; '.join(dominated)}. Their standard errors may be too small. "
            "Quote the intervals, which reach further on the side of the long tail."
        )
    return cautions


def _listed(items: Sequence[str], most: int = 4) -> str:
    return ", ".join(items[:most]) + (f" and {len(items) - most} more" if len(items) > most else "")

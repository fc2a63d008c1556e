"""Everything that a report says, worked out once."""

import json
from dataclasses import dataclass
from functools import cached_property
from pathlib import Path

from rbench.analysis.claims import ClaimResult, judge_claim
from rbench.analysis.entries import Entry
from rbench.analysis.ranking import Leaderboard, ranked_metrics
from rbench.analysis.reader import Reader
from rbench.analysis.selection import Vocabulary
from rbench.analysis.summary import Summary
from rbench.report import cautions
from rbench.report.labels import Names
from rbench.report.statistics import Statistics
from rbench.report.wording import counted
from rbench.store.view import Choice, StudyInfo


@dataclass(frozen=True, kw_only=True)
class Report:
    """What the page in `folder` and the terminal show."""

    folder: Path
    info: StudyInfo
    entries: list[Entry]
    baseline: Entry | None
    summaries: dict[str, Summary]
    boards: dict[str, Leaderboard]  # the primary metric's first
    claims: list[ClaimResult]
    extent: str  # how many realizations and grid points
    warnings: list[str]
    tuning: list[Choice]
    binary: list[str]  # the metrics that are means of zeros and ones

    @property
    def page(self) -> Path:
        return self.folder / "index.html"

    @property
    def failed(self) -> int:
        """The number of cells that failed."""
        return sum(entry.failed for entry in self.entries)

    @cached_property
    def names(self) -> Names:
        return Names(self.info)


def analyse(statistics: Statistics, folder: Path) -> Report:
    """Go through the metrics one at a time, so that each is read once and only one is held."""
    reader, info, vocabulary = statistics.reader, statistics.info, Vocabulary(statistics.info)
    entries, baseline = statistics.entries, statistics.baseline
    summaries, boards, claims, binary = {}, {}, {}, []
    remarks: list[str] = []
    for name in reader.metrics:
        sample = reader.sample(name)
        summaries[name] = statistics.summary(name)
        if sample.metric.aggregate == "mean" and sample.is_binary:
            binary.append(name)
        remarks += cautions.unmet_assumptions(reader, name, summaries[name])
        if name == reader.metrics[0]:
            remarks += cautions.unreached_goals(reader, summaries[name])
        if name in ranked_metrics(reader):
            boards[name] = statistics.board(name)
        for number, claim in enumerate(info.claims):
            if (claim.get("metric") or reader.metrics[0]) == name:
                claims[number] = judge_claim(reader, vocabulary, claim)
    for number, claim in enumerate(info.claims):
        if number not in claims:  # it is about the time, or about a metric that is not there
            claims[number] = judge_claim(reader, vocabulary, claim)
    choices = (Choice(**choice) for choice in json.loads(reader.results.attrs.get("tuning", "[]")))
    tuning = [choice for choice in choices if choice.estimator in reader.chosen]
    warnings = [
        *cautions.incomplete_run(reader),
        *remarks,
        *cautions.doubtful_values(reader, summaries),
        *cautions.misspelt_methods(reader),
        *cautions.raised_warnings(reader),
        *cautions.tuned_to_an_edge(reader, tuning),
        *cautions.several_cpu_types(reader, entries),
    ]
    return Report(
        folder=folder,
        info=info,
        entries=entries,
        baseline=baseline,
        summaries=summaries,
        boards=boards,
        claims=[claims[number] for number in sorted(claims)],
        extent=_extent(reader),
        warnings=warnings,
        tuning=tuning,
        binary=binary,
    )


def _extent(reader: Reader) -> str:
    planned = reader.planned[[reader.labels.index(method) for method in reader.chosen]]
    least, most, points = int(planned.min()), int(planned.max()), planned[0].size
    text = (f"{least:,} to " if least < most else "") + counted(most, "realization")
    if points > 1:
        text += f" at each of {points:,} grid points"
    if reader.info.precision:
        text += f", aiming at a precision of {100 * reader.info.precision:g}%"
    return text

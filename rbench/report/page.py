"""The HTML pages. They hold their pictures and styles, and run no script."""

import os
from collections import Counter
from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from functools import cache
from pathlib import Path
from typing import Any
from urllib.parse import quote

import jinja2

from rbench.report.findings import Report
from rbench.report.labels import without_tex
from rbench.report.methods import methods_of
from rbench.report.panels import Plot
from rbench.report.tables import MOST_ROWS, Cell, Table
from rbench.report.wording import evidence, listed
from rbench.store.faults import FaultSummary
from rbench.store.records import Provenance
from rbench.store.view import FAILURES, Status

MOST_FAILURES = 100


@dataclass(frozen=True)
class Picture:
    plot: Plot
    png: str  # base64
    size: tuple[int, ...]
    wide: bool
    notes: list[str]


def report_page(
    report: Report,
    tables: list[tuple[Table, Table | None]],
    declared: dict[str, Table | str],  # or the reason why there is none
    pictures: list[Picture],
    skipped: list[str],
    failures: Sequence[FaultSummary],
    provenance: Sequence[Provenance],
) -> str:
    failures = sorted(failures, key=lambda failure: (failure["status"] not in FAILURES, -failure["count"]))
    return _render(
        "report.html",
        title=report.info.name,
        report=report,
        info=report.info,
        config=without_tex(report.info.config),
        names=report.names,
        methods=methods_of(report),
        tuning=_tuning_table(report),
        tables=tables,
        declared=declared,
        evidence=evidence,
        pictures=pictures,
        skipped=skipped,
        failures=failures[:MOST_FAILURES],
        more_failures=len(failures[MOST_FAILURES:]),
        status_words={status: status.words for status in Status} | {Status.OK: "warned"},
        runs=[
            {key.replace("_", " "): _as_text(value) for key, value in run.items() if value not in (None, "")}
            for run in provenance
        ],
    )


def _tuning_table(report: Report) -> Table | None:
    names = report.names
    rows = [
        [
            Cell(names.method(choice.estimator)),
            Cell(names.point(choice.at) or "every point"),
            Cell(names.point({choice.axis: choice.value})),
            Cell("at the edge of its axis" if choice.edge else ""),
        ]
        for choice in report.tuning[:MOST_ROWS]
    ]
    notes = ["Each value was chosen on realizations of its own, which are not scored."]
    if len(report.tuning) > MOST_ROWS:
        notes.append(f"The first {MOST_ROWS} of {len(report.tuning):,} choices.")
    return Table("Tuning", ["Method", "At", "Choice", ""], rows, notes) if rows else None


def index_page(folder: Path, entries: Iterable[tuple[str, Report | None, str | None]]) -> str:
    def link(report: Report) -> str:
        return quote(Path(os.path.relpath(report.page, folder)).as_posix())

    def best(report: Report) -> str:
        standings = next(iter(report.boards.values())).standings()
        return listed([report.names.entry(standing.entry) for standing in standings if standing.place == 1])

    def verdicts(report: Report) -> list[tuple[str, int]]:
        return Counter[str](claim.verdict for claim in report.claims).most_common()

    return _render(
        "index.html", title="Experiments", entries=entries, link=link, best=best, verdicts=verdicts
    )


def table_html(table: Table) -> str:
    return _render("notebook_table.html", table=table)


def _as_text(value: Any) -> str:
    if isinstance(value, dict):
        return ", ".join(f"{key} {_as_text(part)}" for key, part in value.items())
    return ", ".join(map(_as_text, value)) if isinstance(value, list) else str(value)


@cache
def _templates() -> jinja2.Environment:
    loader = jinja2.FileSystemLoader(Path(__file__).with_name("templates"))
    return jinja2.Environment(loader=loader, autoescape=True, trim_blocks=True, lstrip_blocks=True)


def _render(template: str, **values: object) -> str:
    return _templates().get_template(template).render(values)

"""The HTML pages. They hold their pictures and styles, and run no script."""

import os
from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any
from urllib.parse import quote

import jinja2

from rbench.report.findings import Report
from rbench.report.labels import without_tex
from rbench.report.leaderboards import standings
from rbench.report.methods import methods_of
from rbench.report.panels import Plot
from rbench.report.tables import MOST_ROWS, Cell, Table
from rbench.report.wording import evidence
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
    names = report.names
    problems = [
        {
            **failure,
            "kind": "warned" if failure["status"] == Status.OK else Status(failure["status"]).words,
            "at": names.point(failure.get("point") or {}),
        }
        for failure in sorted(
            failures, key=lambda failure: (failure["status"] not in FAILURES, -failure["count"])
        )
    ]
    return _render(
        "report.html",
        title=report.info.name,
        report=report,
        info=report.info,
        config=without_tex(report.info.config),
        names=names,
        methods=methods_of(report),
        tuning=_tuning_table(report),
        tables=tables,
        declared=declared,
        claims=[{**claim, "evidence": evidence(claim, names)} for claim in report.claims.to_dict("records")],
        pictures=pictures,
        skipped=skipped,
        failed=sum(entry.failed for entry in report.entries),
        problems=problems[:MOST_FAILURES],
        more_problems=max(0, len(problems) - MOST_FAILURES),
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
            Cell("at the edge of its axis" * choice.edge),
        ]
        for choice in report.tuning[:MOST_ROWS]
    ]
    notes = ["Each value was chosen on realizations of its own, which are not scored."]
    notes += [f"The first {MOST_ROWS} of {len(report.tuning):,} choices."] * (len(report.tuning) > MOST_ROWS)
    return Table("Tuning", ["Method", "At", "Choice", ""], rows, notes) if rows else None


def index_page(folder: Path, entries: Iterable[tuple[str, Report | None, str | None]]) -> str:
    rows = []
    for name, report, error in entries:
        row: dict[str, Any] = {"name": name, "error": error, "report": report}
        if report is not None:
            board = next(iter(report.boards.values()))
            best = [
                report.names.entry(entry) for entry, standing in standings(board) if standing["place"] == 1
            ]
            row |= {
                "link": quote(Path(os.path.relpath(report.page, folder)).as_posix()),
                "best": ", ".join(best[:4]) + (f" and {len(best) - 4} more" if len(best) > 4 else ""),
                "verdicts": report.claims["verdict"].value_counts().to_dict(),
                "failed": sum(entry.failed for entry in report.entries),
            }
        rows.append(row)
    return _render("index.html", title="Experiments", rows=rows)


def table_html(table: Table) -> str:
    return _render("notebook_table.html", table=table)


def _as_text(value: Any) -> str:
    if isinstance(value, dict):
        return ", ".join(f"{key} {_as_text(part)}" for key, part in value.items())
    return ", ".join(map(_as_text, value)) if isinstance(value, list) else str(value)


def _render(template: str, **values: Any) -> str:
    loader = jinja2.FileSystemLoader(Path(__file__).with_name("templates"))
    environment = jinja2.Environment(loader=loader, autoescape=True, trim_blocks=True, lstrip_blocks=True)
    return environment.get_template(template).render(values)

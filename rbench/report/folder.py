"""Writes a report's files."""

import base64
import json
import re
import struct
from collections.abc import Collection, Iterable, Iterator, Sequence
from contextlib import suppress
from pathlib import Path

import pandas as pd
import xarray as xr
from filelock import FileLock

from rbench.analysis.claims import claim_table
from rbench.analysis.reader import Reader
from rbench.analysis.selection import NotInRun, Vocabulary
from rbench.analysis.summary import summary_table
from rbench.errors import InputError
from rbench.files import write_atomically
from rbench.report import drawing
from rbench.report.declarations import WHOLE_TABLES
from rbench.report.defaults import TIME_FIGURE, declared_plot, default_plot, time_plot
from rbench.report.findings import Report, analyse
from rbench.report.formats import full_csv, latex, markdown, rounded_csv
from rbench.report.leaderboards import heading, leaderboard_table, printed_leaderboard
from rbench.report.on_demand import declared
from rbench.report.page import Picture, index_page, report_page
from rbench.report.panels import Plot
from rbench.report.pgfplots import pgfplots
from rbench.report.statistics import Statistics
from rbench.report.style import parse_style
from rbench.report.table_specs import parse_table
from rbench.report.tables import MOST_ROWS, Table
from rbench.report.tabulation import points_table, tabulate
from rbench.report.wording import sentence
from rbench.store.faults import FaultSummary
from rbench.store.records import Provenance

MANIFEST = ".files.json"
Files = dict[str, str | bytes]


def write(
    results: xr.Dataset,
    folder: Path | str,
    *,
    failures: Sequence[FaultSummary] = (),
    provenance: Sequence[Provenance] = (),
    baseline: str | None = None,
    only: Sequence[str] | None = None,
) -> Report:
    """Write the page, figures and tables into `folder`, and remove an earlier report's stale files."""
    reader = Reader(results, only, baseline)
    statistics = Statistics(reader, baseline)
    report = analyse(statistics, Path(folder))
    files: Files = {}
    tables = _leaderboards(report, statistics, files)
    own_tables = _tables(statistics, files)
    pictures, skipped = _figures(statistics, files)
    failures = [failure for failure in failures if failure["estimator"] in reader.chosen]
    boards = report.boards.values()
    files |= {
        "summary.csv": full_csv(summary_table(report.summaries).drop(columns="dominated")),
        "leaderboard.csv": full_csv(pd.concat([board.overall() for board in boards])),
        "comparisons.csv": full_csv(pd.concat([board.by_point() for board in boards])),
        "claims.csv": full_csv(claim_table(report.claims)),
        "index.html": report_page(report, tables, own_tables, pictures, skipped, failures, provenance),
    }
    _replace_files(report.folder, files)
    return report


def write_index(path: Path | str, entries: Iterable[tuple[str, Report | None, str | None]]) -> None:
    """Write one page that links to a job's reports. An entry is (name, report or None, error or None)."""
    path = Path(path)
    path.parent.mkdir(parents=True, exist_ok=True)
    _replace(path, index_page(path.parent, entries))


def _leaderboards(report: Report, statistics: Statistics, files: Files) -> list[tuple[Table, Table | None]]:
    """Add each metric's ranking to `files`, overall and at each grid point, and return them for the page."""
    tables = []
    for metric, stem in _file_names(report.boards).items():
        board, title = report.boards[metric], heading(report, metric)
        if not board.entries:
            continue
        overall, points = leaderboard_table(report, board), points_table(statistics, metric, title, "pm")
        tables.append((overall, points))
        files |= _table_files(
            f"leaderboard_{stem}", overall, printed_leaderboard(report, board), rounded_csv(board.overall())
        )
        if points is not None:
            printed = points_table(statistics, metric, title, "compact") or points
            csv = rounded_csv(board.by_point()[: MOST_ROWS * len(board.entries)])
            files |= _table_files(f"points_{stem}", points, printed, csv)
    return tables


def _tables(statistics: Statistics, files: Files) -> dict[str, Table | str]:
    """Add the study's own tables to `files`. Return each one, or the reason why there is none."""
    tables: dict[str, Table | str] = {}
    declarations = declared(statistics.info.tables)
    for name, stem in _file_names(declarations).items():
        try:
            made = tabulate(statistics, parse_table(stem, declarations[name], Vocabulary(statistics.info)))
        except (NotInRun, InputError) as reason:
            tables[name] = sentence(reason)
        else:
            tables[name] = made.table
            files |= _table_files(stem, made.table, made.table, full_csv(made.numbers))
    return tables


def _table_files(stem: str, table: Table, printed: Table, csv: str) -> Files:
    return {f"{stem}.tex": latex(printed), f"{stem}.md": markdown(table), f"{stem}.csv": csv}


def _figures(statistics: Statistics, files: Files) -> tuple[list[Picture], list[str]]:
    """Add the figures to `files`. Return them for the page, and why any are not drawn."""
    style, pictures, skipped = parse_style(statistics.info.style), [], []
    taken = {*WHOLE_TABLES, *(Path(name).stem.lower() for name in files)}
    for name, plot in _plots(statistics):
        if isinstance(plot, str):
            skipped.append(f"Figure {name} is not drawn. {plot}")
            continue
        layout = drawing.arrange(plot, style, list(statistics.info.methods))
        png, pdf = drawing.render(layout)
        stem = f"{name}_figure" if name.lower() in taken else name  # else it overwrites a table's files
        files |= {f"{name}.png": png, f"{name}.pdf": pdf}
        files |= {f"{stem}.tex": pgfplots(layout), f"{stem}.csv": full_csv(plot.numbers())}
        size = struct.unpack(">II", png[16:24])
        pictures.append(Picture(plot, base64.b64encode(png).decode(), size, layout.wide, layout.notes))
    return pictures, skipped


def _plots(statistics: Statistics) -> Iterator[tuple[str, Plot | str]]:
    """Yield each figure's name with its plot, or with the reason why there is none."""
    figures, metrics = declared(statistics.info.figures), statistics.reader.metrics
    stems = _file_names(figures or metrics)
    for name, figure in figures.items():
        try:
            yield stems[name], declared_plot(statistics, stems[name], figure)
        except (NotInRun, InputError) as reason:
            yield name, sentence(reason)
    for metric in () if figures else metrics:
        with suppress(NotInRun):
            yield stems[metric], default_plot(statistics, metric, stems[metric])
    with suppress(NotInRun):
        stem = _file_name(TIME_FIGURE, stems.values())
        yield stem, time_plot(statistics, stem)


def _file_name(name: str, taken: Collection[str]) -> str:
    """Make a name safe for a file, and distinct from those that are `taken` even where case is ignored."""
    stem = re.sub(r"^\W|[^\w.-]", "_", str(name))[:100]
    while stem.lower() in map(str.lower, taken):
        stem += "_"
    return stem


def _file_names(names: Iterable[str]) -> dict[str, str]:
    stems: dict[str, str] = {}
    for name in names:
        stems[name] = _file_name(name, stems.values())
    return stems


def _replace_files(folder: Path, files: Files) -> None:
    folder.mkdir(parents=True, exist_ok=True)
    with FileLock(folder / ".lock"):
        earlier = []
        with suppress(FileNotFoundError, ValueError):
            earlier = json.loads((folder / MANIFEST).read_text("utf-8"))
        for stale in set(earlier) - set(files):
            if Path(stale).name == stale and (folder / stale).is_file():
                (folder / stale).unlink()
        for name, content in {MANIFEST: json.dumps(list(files)), **files}.items():
            _replace(folder / name, content)


def _replace(path: Path, content: str | bytes) -> None:
    write_atomically(
        path, content.encode(errors="replace") if isinstance(content, str) else content, sync=False
    )

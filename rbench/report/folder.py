"""Writes a report's files."""

import base64
import json
import os
import re
import struct
from collections.abc import Iterable, Iterator, Sequence
from contextlib import suppress
from pathlib import Path
from typing import Any

import pandas as pd
import xarray as xr
from filelock import FileLock

from rbench.analysis.sample import Reader
from rbench.analysis.selection import Absent, Vocabulary
from rbench.analysis.summary import summary_table
from rbench.errors import InputError
from rbench.report.curves import Curves, Distributions
from rbench.report.declarations import parse_figure
from rbench.report.defaults import TIME_FIGURE, default_plot, time_plot
from rbench.report.drawing import is_wide, render
from rbench.report.findings import Report, analyse
from rbench.report.formats import full_csv, latex, markdown, rounded_csv
from rbench.report.leaderboards import leaderboard_table, printed_leaderboard
from rbench.report.page import Picture, index_page, report_page
from rbench.report.panels import Plot
from rbench.report.pictures import HeatMaps, Images
from rbench.report.plotter import Plotter
from rbench.report.tables import MOST_ROWS, Table
from rbench.report.tabulation import points_table

MANIFEST = ".files.json"
PLOTTERS: dict[str, type[Plotter]] = {
    "curves": Curves,
    "cdf": Distributions,
    "heatmap": HeatMaps,
    "image": Images,
}


def write(
    results: xr.Dataset,
    folder: Path | str,
    *,
    failures: Sequence[dict[str, Any]] = (),
    provenance: Sequence[dict[str, Any]] = (),
    baseline: str | None = None,
    only: Sequence[str] | None = None,
) -> Report:
    """Write the page, figures and tables into `folder`, and remove an earlier report's stale files."""
    reader = Reader(results, only, baseline)
    report = analyse(reader, Path(folder), baseline)
    files: dict[str, str | bytes] = {}
    pictures, skipped = [], []
    for name, plot in _plots(report, reader):
        if isinstance(plot, str):
            skipped.append(f"Figure {name} is not drawn. {plot}")
            continue
        png, files[f"{name}.pdf"] = render(plot, list(report.info.methods))
        files[f"{name}.png"] = png
        size = struct.unpack(">II", png[16:24])
        pictures.append(Picture(plot, base64.b64encode(png).decode(), size, is_wide(plot)))
    tables = []
    for metric, stem in _file_names(report.boards).items():
        board = report.boards[metric]
        if not board.entries:
            continue
        overall, points = leaderboard_table(report, board), points_table(report, board)
        tables.append((overall, points))
        files |= _table_files(
            f"leaderboard_{stem}", overall, printed_leaderboard(report, board), board.overall()
        )
        if points is not None:
            files |= _table_files(
                f"points_{stem}",
                points,
                points_table(report, board, compact=True) or points,
                board.by_point()[: MOST_ROWS * len(board.entries)],
            )
    failures = [failure for failure in failures if failure["estimator"] in reader.chosen]
    boards = report.boards.values()
    files |= {
        "summary.csv": full_csv(summary_table(report.summaries).drop(columns="dominated")),
        "leaderboard.csv": full_csv(pd.concat([board.overall() for board in boards])),
        "comparisons.csv": full_csv(pd.concat([board.by_point() for board in boards])),
        "claims.csv": full_csv(report.claims),
        "index.html": report_page(report, tables, {}, pictures, skipped, failures, provenance),
    }
    _replace_files(report.folder, files)
    return report


def write_index(path: Path | str, entries: Iterable[tuple[str, Report | None, str | None]]) -> None:
    """Write one page that links to a job's reports. An entry is (name, report or None, error or None)."""
    path = Path(path)
    path.parent.mkdir(parents=True, exist_ok=True)
    _replace(path, index_page(path.parent, entries))


def _table_files(stem: str, table: Table, printed: Table, numbers: pd.DataFrame) -> dict[str, str]:
    return {
        f"{stem}.tex": latex(printed),
        f"{stem}.md": markdown(table),
        f"{stem}.csv": rounded_csv(numbers),
    }


def _plots(report: Report, reader: Reader) -> Iterator[tuple[str, Plot | str]]:
    """Yield each figure's name with its plot, or with the reason why there is none."""
    vocabulary = Vocabulary(report.info)
    declared = {name: figure for name, figure in report.info.figures.items() if figure is not None}
    names = _file_names([*(declared or report.summaries), (TIME_FIGURE,)])
    for name, figure in declared.items():
        try:
            spec = parse_figure(names[name], figure, vocabulary)
            yield spec.name, PLOTTERS[spec.kind](report, reader, spec).plot()
        except (Absent, InputError) as reason:
            yield name, str(reason) + ("" if str(reason)[-1] in ".?" else ".")
    for metric in () if declared else report.summaries:
        with suppress(Absent):
            yield names[metric], default_plot(report, reader, metric, names[metric])
    name = names[(TIME_FIGURE,)]
    if plot := time_plot(report, next(iter(report.boards.values())), name):
        yield name, plot


def _file_names(names: Iterable[Any]) -> dict[Any, str]:
    """Make names safe for files, and distinct even where case is ignored."""
    stems: dict[Any, str] = {}
    for name in names:
        stem = re.sub(r"^\W|[^\w.-]", "_", name[0] if isinstance(name, tuple) else str(name))[:100]
        while stem.lower() in map(str.lower, stems.values()):
            stem += "_"
        stems[name] = stem
    return stems


def _replace_files(folder: Path, files: dict[str, str | bytes]) -> None:
    folder.mkdir(parents=True, exist_ok=True)
    with FileLock(folder / ".lock"):
        earlier = []
        with suppress(FileNotFoundError, ValueError):
            earlier = json.loads((folder / MANIFEST).read_text())
        for stale in set(earlier) - set(files):
            if Path(stale).name == stale and (folder / stale).is_file():
                (folder / stale).unlink()
        for name, content in {MANIFEST: json.dumps(list(files)), **files}.items():
            _replace(folder / name, content)


def _replace(path: Path, content: str | bytes) -> None:
    """Readers see the old file or the new one, never a part."""
    partial = path.with_name(f".{path.name}.{os.getpid()}")
    try:
        partial.write_bytes(content.encode(errors="replace") if isinstance(content, str) else content)
        partial.replace(path)
    finally:
        partial.unlink(missing_ok=True)

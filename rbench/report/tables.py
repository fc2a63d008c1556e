"""The tables of a report, rounded for reading."""

from dataclasses import dataclass, field, replace
from typing import Any

import pandas as pd

from rbench.analysis.entries import Entry
from rbench.analysis.ranking import Board
from rbench.report.findings import Report
from rbench.report.wording import NONE, bounded, duration, exact, measured, percent

MOST_ROWS = 200
MOST_COLUMNS = 12
RULES = {
    "single": "",
    "geometric": "Values are geometric means over the grid points.",
    "mean": "Values are means over the grid points.",
    "scaled": "Some values are zero or negative, so these are scores to rank by, not averages to quote: "
    "each grid point is divided by its largest value.",
}
_MARKS = {
    "*": "A few realizations dominate the spread.",
    "†": "Each failed cell counts as the worst value that any method had on the same data.",
    "§": "Every value was 0; this is the upper end of the 95% interval.",
    "‡": "Has values at only some grid points; its ratio and difference are over those.",
}


@dataclass(frozen=True)
class Cell:
    text: str
    number: bool = False
    bold: bool = False
    marks: str = ""
    detail: str = ""  # a second line, on the page only


@dataclass(frozen=True)
class Table:
    title: str
    header: list[str]
    rows: list[list[Cell]]
    notes: list[str] = field(default_factory=list)

    @property
    def numeric(self) -> list[bool]:
        return [any(row[column].number for row in self.rows) for column in range(len(self.header))]

    @property
    def footnotes(self) -> list[str]:
        used = {mark for row in self.rows for cell in row for mark in cell.marks}
        return [
            *filter(None, self.notes),
            *(f"{mark} {text}" for mark, text in _MARKS.items() if mark in used),
        ]

    def narrow(self) -> Table:
        """Leave out what a printed page or a terminal can spare."""
        spare = {"Difference"} if "Ratio" in self.header else set()
        if self.header[-1] == "Failed" and all(row[-1].text == "0" for row in self.rows):
            spare.add("Failed")
        return self.without(spare)

    def without(self, titles: set[str]) -> Table:
        keep = [index for index, title in enumerate(self.header) if title not in titles]
        rows = [[row[index] for index in keep] for row in self.rows]
        return Table(self.title, [self.header[index] for index in keep], rows, self.notes)


def heading(report: Report, metric: str) -> str:
    info = report.info.metrics[metric]
    traits = {"mean": ["mean"], "rms": ["RMS"], "median": ["median"]}.get(info.aggregate, [])
    traits += [f"{info.better} is better"] if info.better != "none" else []
    return report.names(metric) + (f" ({', '.join(traits)})" if traits else "")


def value_cell(report: Report, board: Board, row: Any, *, compact: bool = False) -> Cell:
    """Write the value of a row of `board.overall()`."""
    info = report.info.metrics[board.metric]
    charged = row["failed"] and info.better != "none" and info.aggregate != "function"
    marks = "*" * bool(row["dominated"]) + "†" * bool(charged) + "‡" * bool(row["points"] < len(board.points))
    text = measured(row["value"], row["se"], compact=compact)
    best = (
        row["place"] is not None
        and not pd.isna(row["place"])
        and row["place"] == 1
        and len(board.entries) > 1
    )
    return Cell(text, True, best, marks if text != NONE else "")


def standings(board: Board, most: int = MOST_ROWS) -> list[tuple[Entry, dict[Any, Any]]]:
    """Return the best entries, and the baseline, with their rows of the leaderboard."""
    table = board.overall()
    table = table[(pd.RangeIndex(len(table)) < most) | (table["verdict"] == "baseline")]
    return [
        (board.entries[index], row) for index, row in zip(table.index, table.to_dict("records"), strict=True)
    ]


def leaderboard_table(report: Report, board: Board, *, compact: bool = False, most: int = MOST_ROWS) -> Table:
    names, rows = report.names, []
    for entry, row in standings(board, most):
        compared = entry is not report.baseline
        rows.append(
            [
                Cell(NONE if pd.isna(row["place"]) else str(row["place"]), True),
                Cell(names.entry(entry)),
                value_cell(report, board, row, compact=compact),
                *(
                    Cell(
                        bounded(row[kind], row[f"{kind}_low"], row[f"{kind}_high"]) if compared else "", True
                    )
                    for kind in ("ratio", "diff")
                ),
                Cell(row["verdict"]),
                Cell(percent(row["win_rate"]) if compared else "", True),
                Cell(duration(row["seconds"]), True),
                Cell(f"{row['failed']:,} ({percent(row['failure_rate'])})" if row["failed"] else "0", True),
            ]
        )
    header = ["Place", "Method", "Value", "Ratio", "Difference", "Verdict", "Wins", "Time", "Failed"]
    own = [
        names(dim) for dim in report.summaries[board.metric]["value"].dims[1:] if dim not in report.info.axes
    ]
    notes = [f"Averaged over {' and '.join(own)}." if own else "", RULES[board.rule]]
    if len(rows) < len(board.entries):
        notes.append(f"The best {most} of {len(board.entries):,} entries; leaderboard.csv has all.")
    empty = {
        title
        for index, title in enumerate(header)
        if title in ("Place", "Ratio", "Difference", "Wins")
        and all(row[index].text in ("", NONE) for row in rows)
    }
    unranked = report.info.metrics[board.metric].better == "none" or len(rows) < 2
    return Table(heading(report, board.metric), header, rows, notes).without(
        empty | ({"Verdict"} if unranked else set())
    )


def printed_leaderboard(report: Report, board: Board) -> Table:
    """The leaderboard for a journal's column. The ratio's interval gives the verdict."""
    table = leaderboard_table(report, board, compact=True).narrow().without({"Wins", "Verdict"})
    titles = {"Place": "#", "Value": "Score" if board.rule == "scaled" else report.names(board.metric)}
    return replace(table, header=[titles.get(title, title) for title in table.header])


def points_table(report: Report, board: Board, *, compact: bool = False) -> Table | None:
    """Tabulate the entries at each grid point, if there are several."""
    if len(board.points) < 2 or not board.entries:
        return None
    names, columns = report.names, board.columns
    shown = sorted(board.overall().index[:MOST_COLUMNS])
    charges = (
        report.info.metrics[board.metric].better != "none"
        and report.info.metrics[board.metric].aggregate != "function"
    )
    rows = []
    for point, values in enumerate(board.points[:MOST_ROWS].to_dict("records")):
        row = [Cell(names.value(value), not isinstance(value, str)) for value in values.values()]
        for index in shown:
            cell = {name: column[index, point] for name, column in columns.items()}
            kind = "diff" if pd.isna(cell["ratio"]) else "ratio"
            detail = ""
            if cell["verdict"] != "baseline" and not pd.isna(cell[kind]):
                detail = f"{kind} {bounded(cell[kind], cell[f'{kind}_low'], cell[f'{kind}_high'])}"
            marks = "*" * bool(cell["dominated"]) + "†" * bool(charges and cell["failed"] and cell["count"])
            best = cell["place"] == 1 and len(board.entries) > 1
            text = measured(cell["value"], cell["se"], compact=compact)
            if cell["value"] == cell["se"] == 0 < cell["high"]:
                text, marks = f"<{exact(float(format(cell['high'], '.2g')))}", f"{marks}§"
            row.append(Cell(text, True, best, marks, detail))
        rows.append(row)
    header = [*map(names, board.points), *(names.entry(board.entries[index]) for index in shown)]
    notes = (
        ["Bold: no method is clearly better at that point."]
        if any(cell.bold for row in rows for cell in row)
        else []
    )
    if len(rows) < len(board.points) or len(shown) < len(board.entries):
        notes.append(
            f"{len(rows)} of {len(board.points):,} points and {len(shown)} of {len(board.entries):,} "
            "entries; comparisons.csv has all."
        )
    return Table(f"{heading(report, board.metric)} at each grid point", header, rows, notes)

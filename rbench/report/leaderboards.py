"""The leaderboards of a report, rounded for reading."""

from dataclasses import replace
from typing import Any

import pandas as pd

from rbench.analysis.entries import Entry
from rbench.analysis.ranking import Board
from rbench.report.findings import Report
from rbench.report.tables import MOST_ROWS, Cell, Table
from rbench.report.wording import NONE, bounded, duration, measured, percent

RULES = {
    "single": "",
    "geometric": "Values are geometric means over the grid points.",
    "mean": "Values are means over the grid points.",
    "scaled": "Some values are zero or negative, so these are scores to rank by, not averages to quote: "
    "each grid point is divided by its largest value.",
}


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

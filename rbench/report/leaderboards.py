"""The leaderboards of a report, rounded for reading."""

from dataclasses import replace
from typing import Any

import pandas as pd

from rbench.analysis.entries import Entry
from rbench.analysis.ranking import Board
from rbench.analysis.selection import plain
from rbench.report.findings import Report
from rbench.report.labels import joined
from rbench.report.tables import MISSES, MOST_ROWS, Cell, Table
from rbench.report.wording import NONE, bounded, counted, duration, exact, measured, percent, rounded

AGGREGATES = {
    "mean": "mean",
    "rms": "RMS",
    "median": "median",
    "sd": "standard deviation",
    "rate": "pooled rate",
}
RULES = {
    "single": "",
    "geometric": "Values are geometric means over the grid points.",
    "mean": "Values are means over the grid points.",
    "scaled": "Values are means over the grid points. Places and verdicts give each point the same weight, "
    "whatever its scale.",
}
SHARE_NOTE = "[%] The share of realizations that gave a result, where not all did."


def heading(report: Report, metric: str) -> str:
    info = report.info.metrics[metric]
    target = report.names(info.target_axis) if info.target_axis else plain(info.target)
    better = {"none": None, "near": f"best near {target}"}.get(info.better, f"{info.better} is better")
    traits = ", ".join(filter(None, [AGGREGATES.get(info.aggregate), better]))
    return report.names(metric) + (f" ({traits})" if traits else "")


def value_notes(report: Report, board: Board) -> list[str]:
    """Say what the overall values are."""
    notes = [RULES[board.rule]]
    if board.unranked_points:
        notes.append(
            f"{counted(board.unranked_points, 'point')} with next to no error for any method "
            f"{'is' if board.unranked_points == 1 else 'are'} left out{' of the ranking' * (board.rule == 'scaled')}."
        )
    if report.info.metrics[board.metric].better == "near" and len(board.entries) > 1:
        notes.append("Places and differences go by the distance from the target, taken at each point.")
    return notes + [SHARE_NOTE] * bool((board.columns["share"][:, -1] < 1).any())


def lacking_note(metric: str, methods: list[str], most: int = 6) -> list[str]:
    """Say that a table lacks these methods. Both arguments are display text."""
    more = f" and {len(methods) - most:,} more" * (len(methods) > most)
    return [joined("", [metric, " has no values for ", joined(", ", methods[:most]), more, "."])] * bool(
        methods
    )


def unlisted_note(report: Report, board: Board) -> list[str]:
    """Name the entries that have run, but to which the board's metric does not apply."""
    listed = {entry.label for entry in board.entries}
    others = [entry for entry in report.entries if entry.calls and entry.label not in listed]
    return lacking_note(report.names(board.metric), [*map(report.names.entry, others)])


def value_cell(board: Board, row: Any, *, compact: bool = False) -> Cell:
    """Write the value of a row of `board.overall()`."""
    marks = (
        "*" * bool(row["dominated"])
        + MISSES * bool(row["misses"])
        + "‡" * bool(row["points"] < len(board.points))
    )
    text = measured(row["value"], row["se"], compact=compact)
    if row["value"] == row["se"] == 0 < row["high"]:
        text, marks = "<" + exact(float(f"{row['high']:.2g}")), marks + "§"
    marks = marks if text != NONE else ""
    text += f" [{percent(row['share'])}]" if row["share"] < 1 else ""
    best = (
        row["place"] is not None
        and not pd.isna(row["place"])
        and row["place"] == 1
        and len(board.entries) > 1
    )
    return Cell(text, True, best, marks)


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
                value_cell(board, row, compact=compact),
                Cell("" if pd.isna(row["distance"]) else rounded(row["distance"], row["se"]), True),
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
    header = [
        "Place",
        "Method",
        "Value",
        "Distance",
        "Ratio",
        "Difference",
        "Verdict",
        "Wins",
        "Time",
        "Failed",
    ]
    own = [
        names(dim) for dim in report.summaries[board.metric]["value"].dims[1:] if dim not in report.info.axes
    ]
    notes = [f"Averaged over {' and '.join(own)}." if own else "", *value_notes(report, board)]
    notes += unlisted_note(report, board)
    if len(rows) < len(board.entries):
        notes.append(f"The best {most} of {len(board.entries):,} entries; leaderboard.csv has all.")
    empty = {
        title
        for index, title in enumerate(header)
        if title in ("Place", "Distance", "Ratio", "Difference", "Wins")
        and all(row[index].text in ("", NONE) for row in rows)
    }
    unranked = report.info.metrics[board.metric].better == "none" or len(rows) < 2
    return Table(heading(report, board.metric), header, rows, notes).without(
        empty | ({"Verdict"} if unranked else set())
    )


def printed_leaderboard(report: Report, board: Board) -> Table:
    """The leaderboard for a journal's column. The ratio's interval gives the verdict."""
    table = leaderboard_table(report, board, compact=True).narrow().without({"Wins", "Verdict"})
    table = table.without({"Time"} if "Distance" in table.header else set())
    titles = {"Place": "#", "Value": report.names(board.metric)}
    return replace(table, header=[titles.get(title, title) for title in table.header])

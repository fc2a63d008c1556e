"""The leaderboards of a report, rounded for reading."""

import math
from dataclasses import replace

from rbench.analysis.ranking import Leaderboard, Standing
from rbench.analysis.selection import plain
from rbench.report.findings import Report
from rbench.report.labels import joined
from rbench.report.numbers import NONE, bounded, exact, measured, rounded
from rbench.report.tables import DOMINATED, MISSES, MOST_ROWS, PARTIAL, UPPER_BOUND, Cell, Table
from rbench.report.wording import counted, duration, listed, percent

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


def value_notes(report: Report, board: Leaderboard) -> list[str]:
    """Say what the overall values are."""
    notes = [RULES[board.rule]]
    if board.unranked_points:
        points, verb = counted(board.unranked_points, "point"), "is" if board.unranked_points == 1 else "are"
        of_what = " of the ranking" if board.rule == "scaled" else ""
        notes.append(f"{points} with next to no error for any method {verb} left out{of_what}.")
    if report.info.metrics[board.metric].better == "near" and len(board.entries) > 1:
        notes.append("Places and differences go by the distance from the target, taken at each point.")
    if (board.columns["share"][:, -1] < 1).any():
        notes.append(SHARE_NOTE)
    return notes


def lacking_note(metric: str, methods: list[str]) -> list[str]:
    """Say that a table lacks these methods, if there are any. Both arguments are display text."""
    return [joined("", [metric, " has no values for ", listed(methods, 6), "."])] if methods else []


def unlisted_note(report: Report, board: Leaderboard) -> list[str]:
    """Name the entries that have run, but to which the board's metric does not apply."""
    ranked = {entry.label for entry in board.entries}
    others = [entry for entry in report.entries if entry.calls and entry.label not in ranked]
    return lacking_note(report.names(board.metric), [*map(report.names.entry, others)])


def value_cell(board: Leaderboard, standing: Standing, *, compact: bool = False) -> Cell:
    text = measured(standing.value, standing.se, compact=compact)
    flags = {
        DOMINATED: standing.dominated,
        MISSES: standing.misses,
        PARTIAL: standing.points < len(board.points),
    }
    if standing.value == standing.se == 0 < standing.high:
        text, flags[UPPER_BOUND] = "<" + exact(standing.high, 2), True
    marks = "" if text == NONE else "".join(mark for mark, applies in flags.items() if applies)
    best = standing.place == 1 and len(board.entries) > 1
    return Cell(text + share_remark(standing.share), number=True, bold=best, marks=marks)


def share_remark(share: float) -> str:
    """What follows a value that not all realizations gave. SHARE_NOTE explains it."""
    return f" [{percent(share)}]" if share < 1 else ""


def _row(report: Report, board: Leaderboard, standing: Standing, compact: bool) -> dict[str, Cell]:
    """An entry's cells, by the titles of their columns."""
    entry = standing.entry
    compared = {
        "Ratio": bounded(standing.ratio, standing.ratio_low, standing.ratio_high),
        "Difference": bounded(standing.diff, standing.diff_low, standing.diff_high),
        "Wins": percent(standing.win_rate),
    }
    if entry is report.baseline:
        compared = dict.fromkeys(compared, "")
    return {
        "Place": Cell(NONE if math.isnan(standing.place) else str(int(standing.place)), number=True),
        "Method": Cell(report.names.entry(entry)),
        "Value": value_cell(board, standing, compact=compact),
        "Distance": Cell(rounded(standing.distance, standing.se), number=True),
        "Ratio": Cell(compared["Ratio"], number=True),
        "Difference": Cell(compared["Difference"], number=True),
        "Verdict": Cell(standing.verdict),
        "Wins": Cell(compared["Wins"], number=True),
        "Time": Cell(duration(entry.seconds), number=True),
        "Failed": Cell(
            f"{entry.failed:,} ({percent(entry.failure_rate)})" if entry.failed else "0", number=True
        ),
    }


def leaderboard_table(
    report: Report, board: Leaderboard, *, compact: bool = False, most: int = MOST_ROWS
) -> Table:
    """List the `most` best entries and the baseline. The board must have an entry."""
    rows = [
        _row(report, board, standing, compact)
        for number, standing in enumerate(board.standings())
        if number < most or standing.verdict == "baseline"
    ]
    own = [dim for dim in report.summaries[board.metric]["value"].dims[1:] if dim not in report.info.axes]
    notes = [f"Averaged over {' and '.join(map(report.names, own))}."] if own else []
    notes += [*value_notes(report, board), *unlisted_note(report, board)]
    if len(rows) < len(board.entries):
        notes.append(f"The best {most} of {len(board.entries):,} entries; leaderboard.csv has all.")
    optional = ("Place", "Distance", "Ratio", "Difference", "Wins")
    needless = {title for title in optional if all(row[title].text in ("", NONE) for row in rows)}
    if report.info.metrics[board.metric].better == "none" or len(rows) < 2:
        needless.add("Verdict")
    table = Table(heading(report, board.metric), list(rows[0]), [list(row.values()) for row in rows], notes)
    return table.without(needless)


def printed_leaderboard(report: Report, board: Leaderboard) -> Table:
    """The leaderboard for a journal's column. The ratio's interval gives the verdict."""
    table = leaderboard_table(report, board, compact=True).narrow().without({"Wins", "Verdict"})
    table = table.without({"Time"} if "Distance" in table.header else set())
    titles = {"Place": "#", "Value": report.names(board.metric)}
    return replace(table, header=[titles.get(title, title) for title in table.header])

"""Tables of a metric at each grid point."""

import pandas as pd

from rbench.analysis.ranking import Board
from rbench.report.findings import Report
from rbench.report.leaderboards import heading
from rbench.report.tables import MOST_ROWS, Cell, Table
from rbench.report.wording import bounded, exact, measured

MOST_COLUMNS = 12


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

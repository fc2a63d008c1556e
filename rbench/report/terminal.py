"""The leaderboard and the claims' verdicts, in 80 columns."""

from rich import box
from rich.console import Console
from rich.table import Table as RichTable
from rich.text import Text

from rbench.report.findings import Report
from rbench.report.leaderboards import SHARE_NOTE, leaderboard_table, unlisted_note, value_cell
from rbench.report.numbers import NONE
from rbench.report.tables import Cell, Table
from rbench.report.wording import evidence

MOST_ROWS = 20
_STYLES = {"better": "green", "worse": "red", "holds": "green", "does not hold": "red", "unclear": "yellow"}


def show(report: Report, console: Console) -> None:
    """Print the primary metric's leaderboard, the other metrics' values, the claims and any warnings."""
    console.print(Text.assemble((report.info.name, "bold"), f": {report.extent}"))
    board = next(iter(report.boards.values()), None)
    if board is not None and board.entries:
        _print(leaderboard_table(report, board, compact=True, most=MOST_ROWS).narrow(), console)
    else:
        console.print("No results yet.")
    for table in _other_metrics(report):
        _print(table, console)
    if report.claims:
        claims = RichTable.grid(padding=(0, 2))
        claims.add_column(no_wrap=True)
        claims.add_column(overflow="fold")
        for claim in report.claims:
            text = Text(claim.claim)
            if claim.verdict in ("does not hold", "not tested"):
                text.append(f"\n{evidence(claim, report.names)}", "dim")
            claims.add_row(Text(claim.verdict, _STYLES.get(claim.verdict, "dim")), text)
        console.print(Text("\nClaims", "bold"), claims)
    if report.warnings:
        console.print()
    for warning in report.warnings:
        console.print(Text(warning, "yellow"))


def _other_metrics(report: Report, across: int = 4) -> list[Table]:
    boards = [board for board in list(report.boards.values())[1:] if board.columns["count"].any()]
    if len(report.entries) > MOST_ROWS:
        return []
    tables = []
    for start in range(0, len(boards), across):
        group = boards[start : start + across]
        cells = [
            {one.entry.label: value_cell(board, one, compact=True) for one in board.standings()}
            for board in group
        ]
        rows = [
            [
                Cell(report.names.entry(entry)),
                *(column.get(entry.label, Cell(NONE, number=True)) for column in cells),
            ]
            for entry in report.entries
            if any(entry.label in column for column in cells)
        ]
        notes = ["Overall values, as on the leaderboard."] if len(group[0].points) > 1 else []
        if any((board.columns["share"][:, -1] < 1).any() for board in group):
            notes.append(SHARE_NOTE)
        notes += [note for board in group for note in unlisted_note(report, board)]
        tables.append(Table("", ["Method", *(report.names(board.metric) for board in group)], rows, notes))
    return tables


def _fits(table: Table, width: int) -> bool:
    """Whether each number can have one line, if the names take several."""
    widths = [max(len(cell.text + cell.marks) for cell in column) for column in zip(*table.rows, strict=True)]
    method = table.header.index("Method")
    widths[method] = min(widths[method], 14)
    return sum(widths) + 2 * (len(widths) - 1) <= width


def _print(table: Table, console: Console) -> None:
    table = table if _fits(table, console.width) else table.without({"Wins"})
    unwrapped = {"Place", "Value", "Distance", "Verdict", "Wins", "Time"}
    unwrapped |= {"Ratio", "Difference", "Failed"} if _fits(table, console.width) else set()
    grid = RichTable(box=box.SIMPLE_HEAD, show_edge=False, pad_edge=False, padding=(0, 1, 0, 0))
    for title, numeric in zip(table.header, table.numeric, strict=True):
        header = Text("#" if title == "Place" else title)
        grid.add_column(
            header, justify="right" if numeric else "left", overflow="fold", no_wrap=title in unwrapped
        )
    for row in table.rows:
        styles = ("bold" if cell.bold else _STYLES.get(cell.text, "") for cell in row)
        grid.add_row(*(Text(cell.text + cell.marks, style) for cell, style in zip(row, styles, strict=True)))
    console.print(Text(f"\n{table.title}".rstrip(), "bold"), grid)
    if table.footnotes:
        console.print(Text(" ".join(table.footnotes), "dim"))

"""The tables of a study: those that it declares, and each metric's at the grid points."""

from dataclasses import replace

from rbench.report.crossing_tables import CrossingTabulator
from rbench.report.numbers import Errors, NumberForm
from rbench.report.statistics import Statistics
from rbench.report.table_specs import TableSpec
from rbench.report.tables import Table
from rbench.report.value_tables import Tabulated, ValueTabulator

MOST_ENTRIES = 12  # across a default table


def tabulate(statistics: Statistics, spec: TableSpec) -> Tabulated:
    """Raise NotInRun if there is nothing to show."""
    if spec.crossing:
        return CrossingTabulator(statistics, spec, spec.crossing).tabulate()
    return ValueTabulator(statistics, spec).tabulate()


def points_table(statistics: Statistics, metric: str, title: str, errors: Errors) -> Table | None:
    """The default table of a metric: the best methods at each grid point, if there are several points."""
    board = statistics.board(metric)
    if len(board.points) < 2 or not board.columns["count"].any():
        return None
    best = [board.entries[index] for index in board.order[:MOST_ENTRIES]]
    spec = TableSpec(
        name="points",
        forms={metric: NumberForm(errors=errors)},
        rows=list(board.points),
        columns=["estimator", *statistics.info.method_axes],
    )
    table = ValueTabulator(statistics, spec, {entry.label for entry in best}).tabulate().table
    notes = list(table.notes)
    if len(best) < len(board.entries):
        notes.append(f"The best {len(best)} of {len(board.entries):,} entries; comparisons.csv has all.")
    return replace(table, title=title + " at each grid point", notes=notes)

"""`rbench.table`: a table of results, for a notebook or a paper."""

import io
from typing import Any

import pandas as pd
import xarray as xr
from rich import box
from rich.console import Console
from rich.table import Table as RichTable
from rich.text import Text

from rbench.analysis.selection import Vocabulary, one_of
from rbench.report import formats
from rbench.report.on_demand import as_input_errors, declared, statistics_of
from rbench.report.page import table_html
from rbench.report.table_specs import parse_table
from rbench.report.tabulation import tabulate
from rbench.report.value_tables import Tabulated


class ResultsTable:
    """A table from `rbench.table`. It shows in a notebook, and `print` writes it as plain text."""

    def __init__(self, tabulated: Tabulated) -> None:
        self._table, self._numbers = tabulated.table, tabulated.numbers

    def to_latex(self) -> str:
        """Return the table for LaTeX. It needs only the booktabs package."""
        return formats.latex(self._table)

    def to_markdown(self) -> str:
        """Return the table as Markdown, with its title and notes."""
        return formats.markdown(self._table)

    def to_csv(self) -> str:
        """Return `to_pandas()` as CSV."""
        return formats.full_csv(self._numbers)

    def to_pandas(self) -> pd.DataFrame:
        """Return a row for each cell, unrounded and in the metric's units."""
        return self._numbers.copy()

    def _repr_html_(self) -> str:
        return table_html(self._table)

    def __repr__(self) -> str:
        table, grid = self._table, RichTable(box=box.SIMPLE_HEAD, show_edge=False, pad_edge=False)
        for title, numeric in zip(formats.flat_header(table), table.numeric, strict=True):
            grid.add_column(Text(title), justify="right" if numeric else "left")
        for row in table.rows:
            grid.add_row(*(Text(cell.text + cell.marks) for cell in row))
        text = io.StringIO()
        Console(file=text, width=10_000, force_jupyter=False, color_system=None).print(grid)
        lines = [line.rstrip() for line in text.getvalue().splitlines()]
        notes = [note for note in table.footnotes if not note.startswith("Bold")]
        return "\n".join([table.caption or table.title, *lines, *notes])


def table(
    results: xr.Dataset, name: str | None = None, *, labels: dict[str, Any] | None = None, **keys: Any
) -> ResultsTable:
    """Lay out a table of results. Nothing is computed again, and no file is written.

    Parameters
    ----------
    results : xarray.Dataset
        What `rbench.run` or `rbench.load` returned, or any selection of it.
    name : str, optional
        A table that the study declares, or a metric.
    labels : dict, optional
        Changes to the study's `labels`.
    **keys
        The keys of a table in a study file, such as `value`, `rows`, `columns`, `where`, `percent`, `digits`,
        `errors` and `crossing`. They change the named table, or describe a new one. docs/reports.md lists them.

    Returns
    -------
    ResultsTable
        It shows in a notebook, and has `to_latex`, `to_markdown`, `to_csv` and `to_pandas`.

    Raises
    ------
    InputError
        If a key is wrong, or the results have nothing to show for it.

    Examples
    --------
    >>> import tempfile, numpy as np, rbench
    >>> study = rbench.Study(
    ...     problem=lambda rng, n: (np.arange(n) ** 2, 0.0),
    ...     grid={"n": [3, 5]},
    ...     methods={"mean": np.mean, "median": np.median},
    ...     metrics={"error": lambda estimate, truth: abs(estimate - truth)},
    ... )
    >>> results = rbench.run(study, realizations=5, out=tempfile.mkdtemp(), cluster="serial", report=False, quiet=True)
    >>> print(rbench.table(results, value="error", rows=["n"], digits=2, errors="none"))
    error
    n   mean   median
    ─────────────────
    3   1.67     1.00
    5   6.00     4.00
    """
    with as_input_errors("rbench.table"):
        statistics = statistics_of(results, labels=labels)
        tables = {metric: {"value": metric} for metric in statistics.info.metrics}
        tables |= declared(statistics.info.tables)
        named = {} if name is None else tables[one_of(name, tables, "table or metric")]
        spec = parse_table("table", named | keys, Vocabulary(statistics.info))
        return ResultsTable(tabulate(statistics, spec))

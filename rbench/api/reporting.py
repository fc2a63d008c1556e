"""Write a results folder's report."""

import os
from collections.abc import Sequence
from pathlib import Path

from rbench import report
from rbench.engine.display import Display
from rbench.store.faults import read_faults
from rbench.store.reading import find, open_results
from rbench.store.records import read_provenance

# What `write_report` imports, in steps. That takes longer than many a run, so it is done meanwhile.
DATASET_MODULES = ("pandas", "xarray", "rbench.store.dataset")
REPORT_MODULES = (*DATASET_MODULES, "matplotlib.figure", "rbench.report.folder", "rbench.report.terminal")


def write_report(
    out: str | Path, display: Display, *, baseline: str | None = None, only: Sequence[str] | None = None
) -> report.Report:
    """Rebuild `out/report` from the results folder alone, and show the leaderboard."""
    folder, catalog, _ = find(out)
    is_writable = os.access(folder / "report" if (folder / "report").exists() else folder, os.W_OK)
    written = report.write(
        open_results(folder, latest=True, also=only or ()),
        folder / "report" if is_writable else Path(f"{folder.name}-report").absolute(),
        failures=read_faults(folder, catalog),
        provenance=read_provenance(folder),
        baseline=baseline,
        only=only,
    )
    report.show(written, display.console)
    display.note(f"\nReport: {written.page}")
    return written

"""Distributed Monte Carlo benchmarks. Each public name is imported on first use."""

from rbench.exports import lazy_exports

__version__ = "0.2.0"

_HOMES = {
    "Aggregate": "study.model",
    "Axis": "study.model",
    "Example": "study.model",
    "Method": "study.model",
    "Metric": "study.model",
    "Reference": "study.model",
    "Study": "study.model",
    "InputError": "errors",
    "NotApplicable": "errors",
    "RunError": "errors",
    "figure": "report.figures",
    "table": "report.results_table",
    "kernel": "compiled",
    "load": "store.reading",
    "run": "api.running",
}
__all__, __getattr__, __dir__ = lazy_exports(__name__, _HOMES)

"""Statistics of results: Dataset in, xarray or pandas out. docs/statistics.md states the methods."""

from rbench.exports import lazy_exports

_HOMES = {
    "aggregate": "summary",
    "summarize": "summary",
    "leaderboard": "ranking",
    "compare": "ranking",
    "check_claims": "claims",
    "checkpoints": "precision",
    "precise_enough": "precision",
    "bootstrap_aggregate": "bootstrap",
}
__all__, __getattr__, __dir__ = lazy_exports(__name__, _HOMES)

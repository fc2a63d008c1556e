"""The report of a study: an HTML page, figures, tables and a leaderboard for the terminal."""

from rbench.exports import lazy_exports

_HOMES = {
    "check": "declarations",
    "write": "folder",
    "write_index": "folder",
    "Report": "findings",
    "show": "terminal",
}
__all__, __getattr__, __dir__ = lazy_exports(__name__, _HOMES)

"""The report of a study: an HTML page, figures, tables and a leaderboard for the terminal."""

import lazy_loader

__getattr__, __dir__, __all__ = lazy_loader.attach_stub(__name__, __file__)

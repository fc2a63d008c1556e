"""Statistics of results: Dataset in, xarray or pandas out. docs/statistics.md states the methods."""

import lazy_loader

__getattr__, __dir__, __all__ = lazy_loader.attach_stub(__name__, __file__)

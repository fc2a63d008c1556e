"""Lp-quasinorm principal components, 0 < p <= 1 (Chachlakis 2021, Chapter 3). Samples are columns."""

import lazy_loader

__getattr__, __dir__, __all__ = lazy_loader.attach_stub(__name__, __file__)

"""Functions in MATLAB code and R, as Python callables. docs/how-to/octave-and-r.md shows their use."""

import lazy_loader

__getattr__, __dir__, __all__ = lazy_loader.attach_stub(__name__, __file__)

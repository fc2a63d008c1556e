"""Tucker and L1-Tucker decomposition, in batches and on streams (Chachlakis 2021, Chapter 2).

The problems and metrics of the experiments are in `tensors` and `streams`.
"""

import lazy_loader

__getattr__, __dir__, __all__ = lazy_loader.attach_stub(__name__, __file__)

"""Detection of a known signal in low-rank interference whose subspace is only partly known.

Modelled on Li et al., "Adaptive subspace signal detection with uncertain partial prior knowledge", IEEE
Transactions on Signal Processing, 2017. The statistic and the SBL updates are reconstructions.
"""

import lazy_loader

__getattr__, __dir__, __all__ = lazy_loader.attach_stub(__name__, __file__)

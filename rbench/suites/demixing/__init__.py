"""Demixing two sparse signals from nonlinear observations y = g(A (Phi w + Psi z)) + noise.

Modelled on Soltani and Hegde, "Fast algorithms for demixing sparse signals from nonlinear observations",
IEEE Transactions on Signal Processing, 2017.
"""

import lazy_loader

__getattr__, __dir__, __all__ = lazy_loader.attach_stub(__name__, __file__)

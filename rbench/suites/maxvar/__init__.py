"""MAX-VAR generalised canonical correlation analysis, on dense and sparse views.

Minimise the sum over views of ||X_i Q_i - G||^2 / 2 + ridge ||Q_i||^2 / 2 + l21 (the sum of the row norms of
Q_i), subject to G'G = I. Modelled on Fu et al., "Scalable and flexible multiview MAX-VAR canonical
correlation analysis", IEEE Transactions on Signal Processing, 2017.
"""

import lazy_loader

__getattr__, __dir__, __all__ = lazy_loader.attach_stub(__name__, __file__)

"""Coprime and other sparse linear arrays (Chachlakis 2021, Chapter 4).

Positions are in half wavelengths and angles in degrees from broadside. Sensor p responds to a source at theta
with exp(-j pi p sin(theta)). Snapshots are columns. R is the sensors' covariance, and Z the coarray's.
"""

import lazy_loader

__getattr__, __dir__, __all__ = lazy_loader.attach_stub(__name__, __file__)

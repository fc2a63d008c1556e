"""Real data: the public sets, downloaded once, and readers of users' files. Nothing is ever unpickled."""

import lazy_loader

__getattr__, __dir__, __all__ = lazy_loader.attach_stub(__name__, __file__)

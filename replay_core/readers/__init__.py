"""Files to a Recording. Names load on first use, so that only reading pays for pandas."""

import lazy_loader

__getattr__, __dir__, __all__ = lazy_loader.attach_stub(__name__, __file__)

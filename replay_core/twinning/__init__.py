"""Fit a twin to a recording. Loaded on first use, so that reading the priors does not wait for SciPy."""

import lazy_loader

__getattr__, __dir__, __all__ = lazy_loader.attach_stub(__name__, __file__)

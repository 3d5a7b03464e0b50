"""Glucose Replay's public names. Each loads on first use, so that a replay does not wait for the readers or SciPy."""

import lazy_loader

__getattr__, __dir__, __all__ = lazy_loader.attach_stub(__name__, __file__)

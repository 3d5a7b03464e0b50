"""Plotly figures as plain dicts, which cost far less to build than Plotly's own objects, and the printable report."""

import lazy_loader

__getattr__, __dir__, __all__ = lazy_loader.attach_stub(__name__, __file__)

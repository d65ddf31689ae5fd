"""Figures: tables in, Axes out. Each takes `ax`, to draw into a figure of your own."""

import lazy_loader

__getattr__, __dir__, __all__ = lazy_loader.attach_stub(__name__, __file__)

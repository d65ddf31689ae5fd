"""Figures: tables in, Axes out. Each takes `ax`, to draw into a figure of your own.

A figure takes its table's caption. Where a step does not apply, its table is None, and so is it.
"""

import lazy_loader

from .captions import with_caption

_find, __dir__, __all__ = lazy_loader.attach_stub(__name__, __file__)


def __getattr__(name: str) -> object:
    globals()[name] = with_caption(found) if callable(found := _find(name)) else found
    return globals()[name]

"""Reports: what notebooks show, how they are run, and the HTML made from them."""

import lazy_loader

# Loaded on first use: the process that runs a notebook needs neither pandas nor matplotlib.
__getattr__, __dir__, __all__ = lazy_loader.attach_stub(__name__, __file__)

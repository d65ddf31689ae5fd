"""Reports: what notebooks show and save, how they are run, and the HTML made from them."""

import sys

import lazy_loader

# Loaded on first use: the process that runs a notebook needs neither pandas nor matplotlib.
__getattr__, __dir__, __all__ = lazy_loader.attach_stub(__name__, __file__)

if "IPython" in sys.modules:  # a notebook stops here if papermill got a misspelt parameter
    from .session import SESSION

    SESSION.declared(strict=True)
    if SESSION.shell:
        from .display import register

        register(SESSION.shell)

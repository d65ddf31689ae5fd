"""Find the few genes that predict an outcome, and how well they will work on the next patient."""

import lazy_loader

__version__ = "0.3.0"

# The public names stand in __init__.pyi and load on first use, so the command starts at once.
__getattr__, __dir__, __all__ = lazy_loader.attach_stub(__name__, __file__)

"""Bayesian regularized adjusted plus-minus: what a player adds, and how sure we can be."""

import lazy_loader

# The public names are listed in __init__.pyi. Each is imported on first use, so that the
# command line starts at once and an exact fit never loads PyMC.
__getattr__, __dir__, __all__ = lazy_loader.attach_stub(__name__, __file__)

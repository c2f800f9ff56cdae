"""Lévy walk, or something simpler? Movement models compared by AIC and by LOO/WAIC."""

import lazy_loader

from bayesmove import caches

caches.leave_a_read_only_home()

# Names load on first use, from __init__.pyi, so that reading a track does not import PyMC.
__getattr__, __dir__, __all__ = lazy_loader.attach_stub(__name__, __file__)

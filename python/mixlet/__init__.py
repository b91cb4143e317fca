"""Mixture density networks, and small feed-forward networks of any acyclic shape."""

import lazy_loader

from mixlet import _core  # noqa: F401  (so that a wrong MIXLET_ISA fails here)

# __init__.pyi lists the public names. Each loads on first use, and with it SciPy, scikit-learn or
# Matplotlib if it needs them.
__getattr__, __dir__, __all__ = lazy_loader.attach_stub(__name__, __file__)

"""The mathematics once more, in plain NumPy, to be read beside PRML chapter 5.

It shares no numerical code with the engine. The tests compare the two; nothing falls back to it.
"""

from mixlet.reference import losses
from mixlet.reference.conjugate_gradients import scg
from mixlet.reference.network import error_and_gradient, forward

__all__ = ["error_and_gradient", "forward", "losses", "scg"]

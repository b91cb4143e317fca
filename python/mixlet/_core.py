"""Stands for the build of the compiled core that suits this CPU."""

import sys
from importlib import import_module

from mixlet._isa import CHOSEN

sys.modules[__name__] = import_module(f"mixlet._core_{CHOSEN}")

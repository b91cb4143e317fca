"""Which build of the compiled core this process uses."""

import os
from importlib.util import find_spec

from mixlet._cpu import runnable_instruction_sets

AVAILABLE = [name for name in runnable_instruction_sets() if find_spec(f"mixlet._core_{name}")]
CHOSEN = os.environ.get("MIXLET_ISA", "").lower() or AVAILABLE[-1]

if CHOSEN not in AVAILABLE:
    raise ImportError(
        f"MIXLET_ISA is {CHOSEN!r}, but this CPU and installation offer {', '.join(AVAILABLE)}"
    )

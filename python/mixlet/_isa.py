"""Which build of the compiled core this process uses."""

import os
import sys
from importlib.util import find_spec

from mixlet._cpu import runnable_instruction_sets

AVAILABLE = [name for name in runnable_instruction_sets() if find_spec(f"mixlet._core_{name}")]
CHOSEN = os.environ.get("MIXLET_ISA", "").lower() or AVAILABLE[-1]

# Loading a build that the CPU cannot run would kill the process, and documentation tools import
# every submodule. This makes it an ImportError.
for _name in {"avx2", "avx512"} - set(AVAILABLE):
    sys.modules[f"mixlet._core_{_name}"] = None  # type: ignore[assignment]

if CHOSEN not in AVAILABLE:
    raise ImportError(
        f"MIXLET_ISA is {CHOSEN!r}, but this CPU and installation offer {', '.join(AVAILABLE)}"
    )

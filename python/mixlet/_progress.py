"""A progress bar that costs nothing until it is shown."""

import sys
import time
from typing import Any, Self

_DELAY = 1.5  # seconds before a bar that nobody asked for appears


class ProgressBar:
    """A tqdm bar: always, never, or with `wanted=None` on long interactive runs."""

    def __init__(self, wanted: bool | None, total: int, unit: str) -> None:
        interactive = "ipykernel" in sys.modules or (sys.stderr is not None and sys.stderr.isatty())
        self.enabled = interactive if wanted is None else bool(wanted)
        self._due = time.monotonic() + (0 if wanted else _DELAY)
        self._total, self._unit = total, unit
        self._bar: Any = None
        self._done = 0.0

    def show(self, done: int) -> None:
        """Move the bar to `done` steps."""
        if not self.enabled or time.monotonic() < self._due:
            return
        if self._bar is None:
            from tqdm import tqdm

            self._bar = tqdm(total=self._total, initial=done, unit=self._unit, desc="Training")
        self._bar.update(done - self._bar.n)

    def advance(self) -> None:
        """Move the bar a twentieth of the way that is left, for work whose end is not yet known."""
        self._done += (self._total - self._done) / 20
        self.show(int(self._done))

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *exception: object) -> None:
        if self._bar is not None:
            self._bar.close()

"""The defaults: which kinds of network compete for a place in the ensemble, and with what effort.

Everything here depends on the data's size alone, never on the clock, so a seed fixes the result.
"""

from __future__ import annotations

from dataclasses import dataclass, replace
from itertools import pairwise
from typing import Any

import numpy as np

from mixlet.evidence import Evidence, as_evidence
from mixlet.losses import Loss
from mixlet.solvers import SCG, MemberAdam, Solver, as_solver

MIN_SCALE = 1e-3  # in standard deviations of the target
MAX_SCALE = 20.0  # likewise, unless the target's range is more
TIE_RADIUS = 0.01  # likewise: a value that many rows share is learnt as an interval
MAX_LOG_SCALE = 1.25  # in those of log y: a lognormal's mean grows as exp(scale^2 / 2)
MOST_FULL_TARGETS = 8  # with more, the covariance is diagonal
_FEW_ROWS = 500  # with fewer: no binned recipe, fewer components and stronger decay
_FINE_ROWS = 250  # with fewer, one fold is too small to drop the fine recipe

# A mixture is full on a row where it has more than FULL_AT peaks for each component. If it is so on
# CROWDED_ROWS of them, and the rows can pay for the outputs, the components multiply by GROWTH.
FULL_AT, CROWDED_ROWS, ROWS_PER_OUTPUT, GROWTH = 0.85, 0.5, 5, 3

# The race between the recipes.
MOST_MEMBERS = 12  # of one recipe
MOST_IN_ALL = 20
MOST_ROUNDS = 5  # each holds out another fold
DROP_AT = 2.0  # standard errors behind the best
NEGLIGIBLE_AT = 3.0  # likewise, for a recipe that there were too few rows to drop
FEWEST_ROWS = 4  # with fewer, none can be held out
MOST_HELD_OUT = 5000  # of one fold's rows
# The held-out rows that it takes to drop a recipe, to shorten its training, and to choose just one.
ROWS_TO_DROP, ROWS_TO_SHORTEN, ROWS_TO_CHOOSE = 25, 80, 100
ROWS_TO_TRUST = 60  # with fewer held out, the race goes on beyond its budget


@dataclass(frozen=True)
class Recipe:
    """One way to make a member."""

    name: str
    hidden: tuple[int, ...]
    activation: str
    solver: Solver
    max_iter: int
    weight_decay: Any = 0.0
    skip: bool = False
    n_bins: int = 0  # quantile bins for each column, beside its scaled value
    bin_noise: float = 0.0
    screens: bool = False  # whether it sees only the inputs that a lasso picks
    is_simple: bool = False  # Gaussian noise about a curve, under the evidence
    needs_hold_out: bool = True
    head_start: float = 0.0  # in the race, in standard errors

    def n_weights(self, n_inputs: int, n_outputs: int) -> int:
        """Return about how many weights a member has."""
        widths = [n_inputs * (1 + self.n_bins), *self.hidden, n_outputs]
        skips = n_inputs * n_outputs if self.skip and self.hidden else 0
        return skips + sum((below + 1) * above for below, above in pairwise(widths))


@dataclass(frozen=True)
class Settings:
    """What the user asked for. None leaves it to this file."""

    hidden: tuple[int, ...] | None
    activation: str | None
    solver: Solver | str | None
    weight_decay: Any
    max_iter: int | None


def recipes(
    settings: Settings, n_rows: int, n_inputs: int, n_outputs: int, simple_loss: Loss
) -> list[Recipe]:
    """Return the recipes that compete. Simple members are trained with `simple_loss`."""
    epochs = int(np.clip(max(350_000, 12_000 * n_rows**0.5) / n_rows, 2, 500 + 4 * n_rows))
    batch_size = 64 if n_rows < 2500 else 128 if n_rows < 100_000 else 256
    adam = MemberAdam(0.01, batch_size, warmup=0.05, clip_norm=10, averaging=0.99)
    hidden = (64, 64) if settings.hidden is None else settings.hidden
    plain = Recipe("plain", hidden, settings.activation or "silu", adam, epochs)
    if settings.solver is not None or settings.weight_decay is not None:
        return [_as_asked(plain, settings, n_inputs, n_outputs)]

    # Plain networks suit data with little noise, and decayed ones smooth functions with more.
    decayed = replace(adam, decoupled_decay=0.3 if n_rows < _FEW_ROWS else 0.1)
    found = [plain, replace(plain, name="decayed", solver=decayed)]
    simple = Recipe(
        "smooth",
        (8,),
        "tanh",
        SCG(),
        600,
        Evidence("input"),
        skip=True,
        is_simple=True,
        head_start=1,
    )
    if settings.hidden is None:
        # Bins let a network react sharply to one column, as trees do.
        binned = replace(plain, name="binned", max_iter=max(2, epochs * 6 // 10), bin_noise=0.07)
        n_bins = min(16 if n_rows < 2500 else 32, 640 // n_inputs)
        if n_bins >= 4 and n_rows >= _FEW_ROWS:
            found.append(replace(binned, n_bins=n_bins))
        # Along a few inputs, rows are dense enough to show detail that networks are slow to fit.
        if n_inputs <= 3 and n_rows >= _FINE_ROWS:
            n_bins = min(int(2 * n_rows**0.5), 256 // n_inputs)
            found.append(replace(binned, name="fine", n_bins=n_bins, head_start=-2))
        # Among many inputs and few rows, a network finds chance patterns before the real ones.
        if n_inputs >= 15 and 30 <= n_rows <= 200 * n_inputs:
            found.append(replace(plain, name="screened", solver=decayed, screens=True))
        linear = replace(
            simple, name="linear", hidden=(), max_iter=300, weight_decay=Evidence(update_every=25)
        )
        # Only a regression gets error bars; without them, the hidden units are too sure.
        candidates = [linear, simple] if n_rows <= 1000 and simple_loss.has_noise else [linear]
    else:
        candidates = [replace(simple, hidden=hidden, skip=False, weight_decay=Evidence())]
    for recipe in candidates:
        if _evidence_is_quick(recipe, n_rows, n_inputs, simple_loss.n_outputs):
            found.append(replace(recipe, activation=settings.activation or recipe.activation))
    if settings.max_iter is not None:
        found = [replace(recipe, max_iter=settings.max_iter) for recipe in found]
    return found


def n_components(n_rows: int) -> int:
    """Return the number of components that each member starts with."""
    return 4 if n_rows < _FEW_ROWS else 6


def n_folds(n_rows: int) -> int:
    """Return into how many parts the rows are dealt. Each member holds one out."""
    return min(n_rows, 5) if n_rows < 200 else 10 if n_rows < 2500 else 20


def budget(n_rows: int, competing: list[Recipe]) -> float:
    """Return the effort for a whole ensemble, in the units of `cost`."""
    # The recipes for special cases are to cost the others nothing.
    extra = 1 + any(recipe.screens or recipe.head_start < 0 for recipe in competing) / 4
    return extra * min(2.1e10 + 1.4e7 * n_rows, 6e10 + 8e6 * n_rows, 6e11)


def cost(recipe: Recipe, n_rows: int, n_weights: int) -> float:
    """Return the effort for one member: about a sixth of its arithmetic operations."""
    return recipe.max_iter * (n_rows + 30) * (n_weights + 2500.0)


def _evidence_is_quick(recipe: Recipe, n_rows: int, n_inputs: int, n_outputs: int) -> bool:
    n_weights = recipe.n_weights(n_inputs, n_outputs)
    return (n_rows + n_weights / 10) * n_weights**2 < 1e8


def _as_asked(plain: Recipe, settings: Settings, n_inputs: int, n_outputs: int) -> Recipe:
    """Return the one recipe that follows a choice of solver or penalty."""
    decay, asked = settings.weight_decay, settings.solver
    if asked is None:
        asked = "adam" if as_evidence(decay) is None else "scg"
    solver = plain.solver if asked == "adam" else as_solver(asked)
    if decay is None:
        is_small = plain.n_weights(n_inputs, n_outputs) <= 500
        decay = Evidence() if isinstance(solver, SCG) and is_small else 0.0
    if as_evidence(decay) is not None and settings.hidden is None:
        plain = replace(plain, hidden=(16,))  # the evidence costs two gradients for each weight
    is_scg = isinstance(solver, SCG)
    max_iter = (as_evidence(decay) or solver).default_max_iter if is_scg else plain.max_iter
    return replace(
        plain,
        solver=solver,
        weight_decay=decay,
        max_iter=max_iter if settings.max_iter is None else settings.max_iter,
        # SCG with a penalty runs to its minimum, on all the rows.
        needs_hold_out=not is_scg or (settings.weight_decay is None and decay == 0.0),
    )

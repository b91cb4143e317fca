"""The ways to make a member. A new one is a row of `RECIPES`."""

from dataclasses import dataclass, replace
from itertools import pairwise
from math import ceil, inf
from typing import Any

from mixlet import tuning
from mixlet.losses import Loss
from mixlet.solvers import SCG, MemberAdam, Solver, as_solver
from mixlet.training.evidence import Evidence, as_evidence

_ADAM = MemberAdam(0.01, warmup=0.05, clip_norm=10, averaging=0.99, beta2=0.95)


@dataclass(frozen=True)
class Recipe:
    """One way to make a member."""

    name: str
    hidden: tuple[int, ...] = (64, 64)
    activation: str = "silu"
    skip: bool = False  # whether the inputs also feed the means
    shape: str = "soft"  # of the numbers: one of encoding.columns.SHAPES
    has_levels: bool = False  # whether numbers that repeat also give their levels' effects
    is_whitened: bool = False
    has_gates: bool = False  # a learnt scale for each input
    waves: tuple[int, int, float] | None = None  # for each number: mixes, sines, and their spread
    anchor: float = 0.0  # the weight of the mean's squared error, beside the likelihood
    solver: Solver = _ADAM
    weight_decay: Any = 0.0
    max_iter: int = 0  # 0 leaves it to the size of the data
    is_simple: bool = False  # Gaussian noise about a curve, under the evidence
    needs_hold_out: bool = True
    longest: int = 0  # the most that the schedule may make of `max_iter`

    @property
    def can_hide(self) -> bool:
        """Whether its inputs can be hidden in mini-batches, column by column."""
        return not (self.is_simple or self.is_whitened)

    @property
    def cost(self) -> float:
        """A rough measure of the time that a member takes, to start the slowest first."""
        return self.max_iter * (sum(self.hidden) + 16 * (self.waves or (0, 0))[1])

    def n_weights(self, n_inputs: int, n_outputs: int) -> int:
        """Return about how many weights a member has."""
        widths = [n_inputs, *self.hidden, n_outputs]
        skips = n_inputs * n_outputs if self.skip and self.hidden else 0
        return skips + sum((below + 1) * above for below, above in pairwise(widths))


def _adam(**options: Any) -> Solver:
    return replace(_ADAM, **options)


RECIPES = [
    Recipe(
        "plain",
        has_gates=True,
        waves=(3, 8, 1.5),
        anchor=0.2,
    ),
    Recipe(
        "periodic",
        shape="ranked",
        has_levels=True,
        has_gates=True,
        waves=(4, 16, 10.0),
        anchor=1,
        solver=_adam(dropout=0.1, decoupled_decay=0.1, lasso=0.001),
    ),
    Recipe(
        "levels",
        shape="ranked",
        has_levels=True,
        has_gates=True,
        anchor=1,
        solver=_adam(learning_rate=0.02, dropout=0.05, decoupled_decay=0.1, lasso=0.001),
    ),
    Recipe(
        "whitened",
        (32, 32),
        skip=True,
        shape="linear",
        is_whitened=True,
        solver=_adam(decoupled_decay=0.1),
    ),
    Recipe(
        "sparse",
        (32, 32),
        "relu",
        has_gates=True,
        anchor=1,
        solver=_adam(learning_rate=0.025, decoupled_decay=0.25, lasso=0.0035),
    ),
    Recipe(
        "linear",
        (),
        shape="linear",
        solver=SCG(),
        weight_decay=Evidence(update_every=25),
        max_iter=300,
        is_simple=True,
    ),
    Recipe(
        "smooth",
        (8,),
        "tanh",
        skip=True,
        solver=SCG(),
        weight_decay=Evidence("input"),
        max_iter=600,
        is_simple=True,
    ),
]


@dataclass(frozen=True)
class Settings:
    """What the user asked for. None leaves it to the recipes."""

    hidden: tuple[int, ...] | None = None
    activation: str | None = None
    solver: Solver | str | None = None
    weight_decay: Any = None
    max_iter: int | None = None
    n_members: int | None = None
    effort: float = 1.0

    @property
    def leaves_recipes_open(self) -> bool:
        """Whether the way of training is mixlet's to choose."""
        return self.solver is None and self.weight_decay is None


def recipes_for(
    settings: Settings, n_rows: int, n_inputs: int, loss: Loss, evidence_loss: Loss
) -> list[Recipe]:
    """Return the recipes that suit the settings and the size of the data, ready to train."""
    if not settings.leaves_recipes_open:
        found = [_as_asked(settings, n_inputs, loss.n_outputs)]
    else:
        shaped = [r if settings.hidden is None else _reshaped(r, settings.hidden) for r in RECIPES]
        budget = tuning.MOST_EVIDENCE_WORK * min(1, settings.effort) ** 2
        found = [r for r in shaped if r and _work(r, n_rows, n_inputs, evidence_loss) < budget]
    return [_sized(recipe, settings, n_rows, n_inputs) for recipe in found]


def _reshaped(recipe: Recipe, hidden: tuple[int, ...]) -> Recipe | None:
    """Return the recipe as a plain perceptron of this shape, or None if it needs other units."""
    if recipe.is_simple:
        return (
            replace(recipe, hidden=hidden, skip=False, weight_decay=Evidence())
            if recipe.hidden
            else None
        )
    if recipe.has_levels:
        return None
    return replace(recipe, hidden=hidden, skip=False, waves=None)


def _work(recipe: Recipe, n_rows: int, n_inputs: int, evidence_loss: Loss) -> float:
    """Return what the evidence would cost."""
    if not recipe.is_simple:
        return 0
    # Only a regression gets error bars; without them, the hidden units are too sure.
    if recipe.skip and (n_rows > 1000 or not evidence_loss.has_noise):
        return inf
    n_weights = recipe.n_weights(n_inputs, evidence_loss.n_outputs)
    return (n_rows + n_weights / 10) * n_weights**2


def _sized(recipe: Recipe, settings: Settings, n_rows: int, n_inputs: int) -> Recipe:
    rows_seen = settings.effort * max(tuning.LEAST_ROWS_SEEN, tuning.ROWS_SEEN * n_rows**0.5)
    n_mixes = min(n_inputs, tuning.MOST_WAVED) * (recipe.waves or (0,))[0]
    size = recipe.n_weights(n_inputs + n_mixes, 0) / tuning.USUAL_WEIGHTS
    n_passes = max(2, ceil(rows_seen / max(1, size) ** 0.5 / (0.8 * n_rows + 30)))
    solver = recipe.solver
    if isinstance(solver, MemberAdam):
        solver = replace(solver, batch_size=64 if n_rows < 2500 else 128 if n_rows < 10**5 else 256)
    longest = min(
        tuning.MOST_LONGER * min(1, settings.effort) ** 0.5 * n_passes,
        settings.effort * tuning.MOST_ROWS_SEEN / n_rows,
    )
    return replace(
        recipe,
        activation=settings.activation or recipe.activation,
        solver=solver,
        longest=0 if settings.max_iter or recipe.max_iter else int(longest),
        max_iter=settings.max_iter or recipe.max_iter or n_passes,
    )


def _as_asked(settings: Settings, n_inputs: int, n_outputs: int) -> Recipe:
    """Return the one recipe that follows a choice of solver or penalty."""
    plain = Recipe("plain") if settings.hidden is None else Recipe("plain", settings.hidden)
    decay, asked = settings.weight_decay, settings.solver
    if asked is None:
        asked = "adam" if as_evidence(decay) is None else "scg"
    solver = plain.solver if asked == "adam" else as_solver(asked)
    is_scg = isinstance(solver, SCG)
    if decay is None:
        decay = Evidence() if is_scg and plain.n_weights(n_inputs, n_outputs) <= 500 else 0.0
    if as_evidence(decay) is not None and settings.hidden is None:
        plain = replace(plain, hidden=(16,))  # the evidence costs two gradients for each weight
    return replace(
        plain,
        solver=solver,
        weight_decay=decay,
        max_iter=(as_evidence(decay) or solver).default_max_iter if is_scg else 0,
        # SCG with a penalty runs to its minimum, on all the rows.
        needs_hold_out=not is_scg or (settings.weight_decay is None and decay == 0.0),
    )

"""The options of each solver. `mixlet.train` runs them."""

import math
from collections.abc import Callable
from dataclasses import dataclass
from typing import ClassVar

import numpy as np

from mixlet import _checks, _core
from mixlet._checks import Array

__all__ = ["SCG", "SGD", "Adam"]

# Takes a batch size, whether threads share even a small batch, and the dropout. A function, so that
# a solver with no batches draws no random numbers.
type _MakeBatching = Callable[[int, bool, float], _core.Batching]


@dataclass(frozen=True)
class SCG:
    """Scaled conjugate gradients (Møller, 1993): full-batch, with no learning rate.

    An iteration costs two passes over the data, and never raises the error.

    Parameters
    ----------
    restart_every : int, optional
        Accepted steps between returns to steepest descent. By default, the number of weights.
    gradient_tolerance : float
        Stop when no entry of the gradient is larger. The solver stops anyway when the dtype allows
        no more progress.
    """

    restart_every: int | None = None
    gradient_tolerance: float = 0.0
    default_max_iter: ClassVar[int] = 1000

    def __post_init__(self) -> None:
        if self.restart_every is not None:
            _checks.count(self.restart_every, "restart_every")
        _checks.number(self.gradient_tolerance, "gradient_tolerance")

    def core_options(self, is_bias: Array, batching: _MakeBatching | None = None) -> _core.Solver:
        """Return the options in the core's form."""
        return _core.ScgOptions(self.restart_every or len(is_bias), self.gradient_tolerance)


@dataclass(frozen=True)
class SGD:
    """Stochastic gradient descent (PRML 5.43), with the rows shuffled afresh for each pass.

    Parameters
    ----------
    learning_rate : float
        It multiplies a batch's mean gradient.
    batch_size : int
        The default is one row at a time.
    """

    learning_rate: float = 0.01
    batch_size: int = 1
    default_max_iter: ClassVar[int] = 200

    def __post_init__(self) -> None:
        _checks.number(self.learning_rate, "learning_rate", positive=True)
        _checks.count(self.batch_size, "batch_size")

    def core_options(self, is_bias: Array, batching: _MakeBatching) -> _core.Solver:
        """Return the options in the core's form."""
        return _core.SgdOptions(batching(self.batch_size, True, 0), self.learning_rate)


@dataclass(frozen=True)
class Adam:
    """Adam (Kingma and Ba, 2015) on shuffled batches, with a first beta of 0.9 and epsilon 1e-8.

    Each call of `train` starts the moments and the schedule afresh.

    Parameters
    ----------
    learning_rate : float
        The highest rate of the schedule.
    batch_size : int
    decoupled_decay : float
        Each step also shrinks the weights, biases left out, by this times the rate (AdamW).
    schedule : {"cosine", "constant"}
        With "cosine", the rate falls to zero by `max_iter`.
    warmup : float
        The fraction of all steps over which the rate first rises from zero.
    clip_norm : float, optional
        Longer mean gradients are shortened to this.
    averaging : float
        The memory, such as 0.99, of a running average of the weights. The network then gets, and is
        validated with, the average.
    beta2 : float
        The memory of the running mean square of the gradient.
    dropout : float
        The share of the hidden units, identity and sine units aside, that each row of a batch goes
        without.
    """

    learning_rate: float = 0.01
    batch_size: int = 64
    decoupled_decay: float = 0.0
    schedule: str = "cosine"
    warmup: float = 0.0
    clip_norm: float | None = None
    averaging: float = 0.0
    beta2: float = 0.999
    dropout: float = 0.0
    default_max_iter: ClassVar[int] = 200

    def __post_init__(self) -> None:
        _checks.number(self.learning_rate, "learning_rate", positive=True)
        _checks.count(self.batch_size, "batch_size")
        _checks.number(self.decoupled_decay, "decoupled_decay")
        _checks.choice(self.schedule, "schedule", ["cosine", "constant"])
        for name in "warmup", "averaging", "beta2", "dropout":
            _checks.number(getattr(self, name), name, below=1)
        if self.clip_norm is not None:
            _checks.number(self.clip_norm, "clip_norm", positive=True)

    def core_options(self, is_bias: Array, batching: _MakeBatching) -> _core.Solver:
        """Return the options in the core's form."""
        return self._options(batching(self.batch_size, True, self.dropout), is_bias, 0, 0)

    def _options(
        self, batching: _core.Batching, is_spared: Array, n_sparse: int, lasso: float
    ) -> _core.Solver:
        return _core.AdamOptions(
            batching,
            self.learning_rate,
            self.warmup,
            self.schedule == "cosine",
            self.decoupled_decay,
            np.flatnonzero(is_spared).tolist(),
            math.inf if self.clip_norm is None else self.clip_norm,
            self.averaging,
            self.beta2,
            n_sparse,
            lasso,
        )


@dataclass(frozen=True)
class MemberAdam(Adam):
    """For networks that train side by side, where cutting up a small batch only costs time.

    The first `n_spared` weights do not decay. The first `n_gates` of those get a penalty of `lasso`
    times their size, beside the mean error.
    """

    n_spared: int = 0
    n_gates: int = 0
    lasso: float = 0.0

    def core_options(self, is_bias: Array, batching: _MakeBatching) -> _core.Solver:
        is_spared = is_bias | (np.arange(len(is_bias)) < self.n_spared)
        batches = batching(self.batch_size, False, self.dropout)
        return self._options(batches, is_spared, self.n_gates, self.lasso)


Solver = SCG | SGD | Adam
_BY_NAME: dict[str, type[Solver]] = {"scg": SCG, "sgd": SGD, "adam": Adam}


def as_solver(solver: Solver | str) -> Solver:
    """Return the solver itself, or the defaults of the one that is named."""
    if isinstance(solver, Solver):
        return solver
    return _BY_NAME[_checks.choice(solver, "solver", _BY_NAME)]()

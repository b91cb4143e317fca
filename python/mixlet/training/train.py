"""Fitting a network's weights to data."""

import warnings
from collections.abc import Callable
from dataclasses import dataclass, field
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import ArrayLike

from mixlet import _checks, _core, _threads
from mixlet._checks import Array, Seed
from mixlet._progress import ProgressBar
from mixlet.network.dask_arrays import DaskData, is_dask
from mixlet.network.network import Network, Rows
from mixlet.solvers import SCG, Solver, as_solver
from mixlet.training.evidence import Evidence, as_evidence
from mixlet.training.penalties import WeightDecay, penalties_for
from mixlet.training.posterior import Posterior

_ADVICE = {
    "max_iter": "It used all its iterations; call train again to go on.",
    "converged": "It reached a minimum.",
    "stalled": "No step lowers the error; standardise the data, use float64, or set min_scale.",
    "diverged": "The error became infinite; lower the learning rate, or standardise the data.",
    "early_stopping": "The validation error stopped falling; the best weights were kept.",
    "evidence_peaked": "The evidence stopped rising; the weights at its peak were kept.",
    "callback": "The callback asked to stop.",
}


class Progress(NamedTuple):
    """What a callback is told after each iteration. NaN stands for what does not apply.

    Attributes
    ----------
    iteration : int
        From 1.
    error : float
        Without the penalty. For SGD and Adam, the sum over the pass's batches as they were met.
    penalty : float
    comparison_ratio : float
        SCG's actual fall in error over the predicted one. The step was rejected if it is negative.
    validation_error : float
    """

    iteration: int
    error: float
    penalty: float
    comparison_ratio: float
    validation_error: float


@dataclass(frozen=True)
class TrainResult:
    """How a call of `train` went.

    Attributes
    ----------
    error : float
        The training error of the weights that the network now has, without the penalty.
    n_iter : int
    stop_reason : str
        "max_iter", "converged", "stalled", "diverged", "early_stopping", "evidence_peaked" or
        "callback". See `message`.
    best_iter : int
        The iteration whose weights were kept: the last, unless validation or the evidence chose.
    history : dict of str to ndarray of shape (n_iter,)
        The fields of `Progress` that apply to this run.
    posterior : Posterior or None
        Under the evidence: the penalties, noise, log evidence and error bars.
    """

    error: float
    n_iter: int
    stop_reason: str
    best_iter: int
    history: dict[str, Array] = field(repr=False)
    posterior: Posterior | None = None

    @property
    def message(self) -> str:
        """The reason for stopping in words, with what to try next."""
        return _ADVICE[self.stop_reason]


def train(
    net: Network,
    X: Rows,
    T: Rows,
    solver: Solver | str = "scg",
    max_iter: int | None = None,
    *,
    sample_weight: ArrayLike | None = None,
    weight_decay: WeightDecay | Evidence | str = 0.0,
    validation: tuple[Any, ...] | None = None,
    patience: int = 50,
    callback: Callable[[Progress], bool | None] | None = None,
    callback_every: int = 1,
    progress: bool | None = None,
    n_threads: int | None = None,
    random_state: Seed = None,
) -> TrainResult:
    """Train a network in place, from its present weights.

    After Ctrl-C or an exception in the callback, it has the weights of the last whole iteration.

    Parameters
    ----------
    net : Network
    X : array_like of shape (n, n_inputs)
        For SCG it may be a Dask array, whose chunks are then evaluated where they lie.
    T : array_like of shape (n,) or (n, net.loss.target_width)
    solver : {"scg", "sgd", "adam"}, or an instance from `mixlet.solvers`
    max_iter : int, optional
        Iterations of SCG (by default 1,000, or 3,000 under the evidence), or passes over the data
        for the others (200).
    sample_weight : array_like of shape (n,), optional
        How many times each row counts.
    weight_decay : float, dict, array_like of shape (n_weights,), "evidence" or Evidence
        A number adds ``weight_decay / 2 * |w|^2``, biases left out, to the summed error. A dict
        gives one for each of `weight_groups`, and an array one for each weight. With "evidence"
        the penalties are estimated from the training data, and the result has a `posterior`.
    validation : (X, T) or (X, T, sample_weight), optional
        Rows for early stopping. The network ends with the weights that did best on them.
    patience : int
        With `validation`, stop this many iterations after the best one.
    callback : callable, optional
        Gets a `Progress` after each iteration, when `net` has that iteration's weights. It stops
        the run by returning True or raising StopIteration.
    callback_every : int
        Call it only after every so many iterations, which saves time when they are short.
    progress : bool, optional
        Whether to show a bar. By default, only on long runs in a terminal or a notebook.
    n_threads : int, optional
        By default, every CPU that the process may use. It never changes the result.
    random_state : int or Generator, optional
        Seeds the shuffling of SGD and Adam.

    Returns
    -------
    TrainResult
    """
    solver = as_solver(solver)
    by_evidence = as_evidence(weight_decay)
    if max_iter is None:
        max_iter = solver.default_max_iter if by_evidence is None else by_evidence.default_max_iter
    max_iter = _checks.count(max_iter, "max_iter", low=0)
    patience = _checks.count(patience, "patience")
    if by_evidence is not None and (not isinstance(solver, SCG) or validation is not None):
        raise ValueError("the evidence takes the place of validation data, and needs SCG")
    if is_dask(X) and (not isinstance(solver, SCG) or by_evidence is not None):
        raise ValueError("Dask arrays need solver='scg' and a given weight_decay")
    rows = (X, T, sample_weight)
    data = _data_for(net, rows, n_threads)

    def batching(size: int, is_shared: bool, dropout: float) -> _core.Batching:
        return _core.Batching(
            size, _checks.seed(random_state), data.mean_weight, is_shared, dropout
        )

    options = solver.core_options(net.topology.is_bias, batching)
    held_out = None
    if validation is not None:
        held_out = _data_for(net, validation, n_threads, "the validation ").objective(
            np.empty(0), True
        )
    bar = ProgressBar(progress, max_iter, "iteration")
    tables = [np.empty((0, len(Progress._fields) - 1))]

    def minimize(penalties: Array, n_iter: int) -> tuple[str, int]:
        """Go on for up to `n_iter` iterations. Return why it stopped, and the iteration kept."""
        n_done = sum(map(len, tables))
        objective = data.objective(penalties)
        weights = net.own_weights.copy()  # the core changes it in place, without the GIL
        try:
            reason, table, best_iter = objective.minimize(
                options,
                weights,
                min(n_iter, max_iter - n_done),
                validation=held_out,
                patience=patience,
                callback=None if callback is None else _adapt(callback, net, weights, n_done),
                callback_every=_checks.count(callback_every, "callback_every"),
                tick=(lambda n: bar.show(n_done + n)) if bar.enabled else None,
            )
        finally:
            net.own_weights = weights
        tables.append(table)
        bar.show(n_done + len(table))
        return reason, n_done + best_iter

    with bar:
        if by_evidence is None:
            posterior = None
            reason, best_iter = minimize(penalties_for(net, weight_decay), max_iter)
        else:
            posterior, reason, best_iter = by_evidence.maximize(
                net, rows, minimize, max_iter, n_threads
            )

    error = data.error(net.own_weights)
    if not np.isfinite(error):
        reason = "diverged"
    if reason == "diverged":
        warnings.warn(_ADVICE[reason], RuntimeWarning, stacklevel=2)
    table = np.concatenate(tables)
    return TrainResult(error, len(table), reason, best_iter, _history(table), posterior)


class _LocalData:
    """Rows in this process. `DaskData` has the same members."""

    def __init__(
        self, net: Network, X: Any, T: Any, sample_weight: Any, n_threads: int | None, prefix: str
    ) -> None:
        self._net, self._n_threads = net, _threads.count(n_threads)
        self.core_data = net.core_data(X, T, sample_weight, prefix=prefix)
        weights = self.core_data[2]
        is_weighted = isinstance(weights, np.ndarray)
        self.mean_weight = (
            float(_checks.sample_weights(weights, len(sample_weight)).mean())
            if is_weighted
            else 1.0
        )

    def objective(self, penalties: Array, is_validation: bool = False) -> _core.Objective64:
        penalties = penalties.astype(self._net.dtype)
        return self._net.engine.objective(self.core_data, penalties, is_validation, self._n_threads)

    def error(self, weights: Array) -> float:
        return self._net.engine.evaluate(weights, self.core_data, False, self._n_threads)[0]


def _data_for(
    net: Network, rows: Any, n_threads: int | None, prefix: str = ""
) -> _LocalData | DaskData:
    if not isinstance(rows, tuple | list) or len(rows) not in (2, 3):
        raise TypeError("validation must be (X, T) or (X, T, sample_weight)")
    X, T, sample_weight = (*rows, None)[:3]
    if is_dask(X):
        return DaskData(net, X, T, sample_weight, n_threads)
    return _LocalData(net, X, T, sample_weight, n_threads, prefix)


def _adapt(
    callback: Callable[[Progress], bool | None], net: Network, weights: Array, n_done: int
) -> Callable[[int, tuple[float, float, float, float]], bool]:
    """Return the user's callback in the form that the core calls."""

    def after_iteration(number: int, line: tuple[float, float, float, float]) -> bool:
        net.own_weights = weights.copy()
        try:
            answer = callback(Progress(n_done + number, *line))
        except StopIteration:
            return True
        return isinstance(answer, bool | np.bool_) and bool(answer)

    return after_iteration


def _history(table: Array) -> dict[str, Array]:
    columns = dict(zip(Progress._fields[1:], table.T, strict=True))
    history = {"iteration": np.arange(1, len(table) + 1), "error": columns.pop("error")}
    return history | {name: c for name, c in columns.items() if not np.isnan(c).all()}

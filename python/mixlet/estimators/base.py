"""What the three estimators share: checking data, fitting an ensemble, and saving it."""

from __future__ import annotations

import warnings
from collections.abc import Sequence
from os import PathLike
from typing import TYPE_CHECKING, Any, Self

import numpy as np
from numpy.typing import ArrayLike
from sklearn.base import BaseEstimator
from sklearn.utils.validation import check_is_fitted, validate_data

from mixlet import _checks, _core, files
from mixlet._checks import Array, Seed
from mixlet.estimators import exporting, policy, tables
from mixlet.estimators.copies import merge_copies
from mixlet.estimators.inputs import Inputs
from mixlet.estimators.model import Member, Model
from mixlet.estimators.race import Race
from mixlet.estimators.rows import Rows
from mixlet.estimators.targets import Targets
from mixlet.estimators.tasks import Task
from mixlet.graph import widths_of
from mixlet.network import Network
from mixlet.operations import Program
from mixlet.solvers import Solver

if TYPE_CHECKING:
    from onnx import ModelProto

#: For the docstring of each estimator.
SHARED_DOC = """hidden : sequence of int, optional
        The width of each hidden layer, for every member. By default, several shapes compete.
    activation : {"identity", "tanh", "sigmoid", "relu", "silu"}, optional
    solver : {"adam", "scg", "sgd"}, or an instance from `mixlet.solvers`, optional
        If set, all members are plain networks trained this way. SCG trains on all the rows, under
        the evidence, when the network has at most 500 weights and `weight_decay` is not set.
    weight_decay : float or "evidence", optional
        As for `mixlet.train`, on standardised data. If set, all members are plain networks.
    max_iter : int, optional
        Passes over the data, or iterations of SCG. By default it suits the data's size.
    n_members : int, optional
        The number of networks. By default it suits the data's size.
    warm_start : bool
        Whether `fit` goes on from the fitted networks, with their scaling.
    progress : bool, optional
        Whether to show a bar. By default, only on long fits in a terminal or a notebook.
    n_threads : int, optional
        By default, every CPU that the process may use. It never changes the result.
    random_state : int or Generator, optional

    Attributes
    ----------
    members_ : list of Member
        Each has a `network`, its `history`, its `weight`, its `features` and its `recipe`.
    networks_ : list of Network
    histories_ : list of dict
    n_iter_ : int
        The most iterations that a member was trained for.
    n_features_in_ : int
    feature_names_in_ : ndarray of shape (n_features_in_,)
        If `X` had names."""

_FITTED = ("model_", "n_features_in_", "feature_names_in_", "classes_")


class NetEstimator(BaseEstimator):
    """An ensemble of networks on raw data."""

    model_: Model

    def __init__(
        self,
        hidden: Sequence[int] | None = None,
        *,
        activation: str | None = None,
        solver: Solver | str | None = None,
        weight_decay: Any = None,
        max_iter: int | None = None,
        n_members: int | None = None,
        warm_start: bool = False,
        progress: bool | None = None,
        n_threads: int | None = None,
        random_state: Seed = None,
    ) -> None:
        self.hidden = hidden
        self.activation = activation
        self.solver = solver
        self.weight_decay = weight_decay
        self.max_iter = max_iter
        self.n_members = n_members
        self.warm_start = warm_start
        self.progress = progress
        self.n_threads = n_threads
        self.random_state = random_state

    def fit(
        self,
        X: Any,
        y: Any,
        sample_weight: ArrayLike | None = None,
        *,
        X_val: Any = None,
        y_val: Any = None,
        sample_weight_val: ArrayLike | None = None,
    ) -> Self:
        """Fit the ensemble. After an error or Ctrl-C, the estimator is as it was before.

        Parameters
        ----------
        X : array_like or data frame of shape (n, n_features)
            In any units. NaN is a missing value. Columns of a frame may be categorical.
        y : array_like of shape (n,), or for regression (n, n_targets)
        sample_weight : array_like of shape (n,), optional
            How many times each row counts.
        X_val, y_val, sample_weight_val : optional
            Rows to validate on. By default each member holds out its own random part of `X`, which
            is too optimistic for rows in time order.

        Returns
        -------
        self
        """
        if y is None:
            raise ValueError(
                f"{type(self).__name__} requires y to be passed, but the target y is None"
            )
        if (X_val is None) != (y_val is None) or (X_val is None and sample_weight_val is not None):
            raise ValueError("X_val and y_val must be given together")
        before = dict(vars(self))
        try:
            self.model_ = self._fit_model((X, y, sample_weight), (X_val, y_val, sample_weight_val))
        except BaseException:
            self.__dict__ = before
            raise
        return self

    @property
    def members_(self) -> list[Member]:
        """The members of the ensemble."""
        return self._model.members

    @property
    def networks_(self) -> list[Network]:
        """The members' networks, which work on standardised data."""
        return [member.network for member in self.members_]

    @property
    def histories_(self) -> list[dict[str, Array]]:
        """The members' training histories, as in `TrainResult`."""
        return [member.history for member in self.members_]

    @property
    def n_iter_(self) -> int:
        """The most iterations that a member was trained for."""
        return max(len(history["error"]) for history in self.histories_)

    def save(self, path: str | PathLike[str]) -> None:
        """Write the estimator to a file for `mixlet.load`. A failure leaves an earlier file intact.

        Parameters
        ----------
        path : str or path
        """
        check_is_fitted(self)
        files.save(self, path)

    def dump(self, language: str, prefix: str = "mixlet") -> str:
        """Write the whole model as source text that needs no mixlet.

        It defines ``mixlet_predict``, which goes from raw inputs to the prediction, the class
        probabilities or the mixture's parameters. A gap is NaN, and a category is its code, which a
        comment lists.

        Parameters
        ----------
        language : {"c", "python", "r"}
        prefix : str
            It starts the name of the C function.

        Returns
        -------
        str
        """
        from mixlet.export import c, scripts, text

        if (language := text.language(language)) == "c":
            return c.source_text({"predict": self._program()}, prefix)
        return scripts.source_text(self._program(), language)

    def to_onnx(self) -> ModelProto:
        """Convert the whole model to ONNX, which needs the `onnx` package.

        Returns
        -------
        onnx.ModelProto
            It takes float64 "X" of shape (n, n_features), and gives what `dump`'s function does.
        """
        from mixlet.export import onnx_graph

        return onnx_graph.model([self._program()])

    def __sklearn_tags__(self) -> Any:
        tags = super().__sklearn_tags__()
        tags.input_tags.allow_nan = True
        return tags

    def __sklearn_is_fitted__(self) -> bool:
        return "model_" in vars(self)

    def _read_targets(self, y: Any, inputs: Inputs, earlier: Model | None) -> Targets:
        raise NotImplementedError

    def _task(self, targets: Targets, rows: Rows, seed: int, earlier: Model | None) -> Task:
        raise NotImplementedError

    @property
    def _model(self) -> Model:
        if "model_" not in vars(self):
            check_is_fitted(self)
        return self.model_

    def _fit_model(self, training: tuple[Any, Any, Any], held_out: tuple[Any, Any, Any]) -> Model:
        settings = policy.Settings(
            None if self.hidden is None else tuple(widths_of(self.hidden)),
            self.activation,
            self.solver,
            self.weight_decay,
            None if self.max_iter is None else _checks.count(self.max_iter, "max_iter"),
        )
        if (n_members := self.n_members) is not None:
            n_members = _checks.count(n_members, "n_members", high=1000)
        n_threads = _checks.threads(self.n_threads) or _core.default_thread_count()
        earlier = vars(self).get("model_") if self.warm_start else None
        seed = earlier.seed if earlier else _checks.seed(self.random_state)

        categories = earlier.categories if earlier else tables.find_categories(training[0])
        matrix, counts = self._read_rows(training, categories, "", reset=earlier is None)
        inputs = Inputs(matrix, counts, categories)
        targets = self._read_targets(training[1], inputs, earlier)
        rows = merge_copies(_tame_rows(inputs, training[1], "y", targets), categories)
        validation = None
        if held_out[0] is not None:
            X_val, counts = self._read_rows(held_out, categories, "_val", reset=False)
            validation = _tame_rows(
                Inputs(X_val, counts, categories), held_out[1], "y_val", targets
            )

        n_folds = earlier.n_folds if earlier else policy.n_folds(len(rows))
        task: Task | None = self._task(targets, rows, seed, earlier)
        while task is not None:
            sizes = len(rows), len(inputs.plain), task.loss.n_outputs
            recipes = policy.recipes(settings, *sizes, task.evidence_loss)
            race = Race(task, inputs, rows, validation, seed, n_folds, n_threads)
            members = race.run(
                recipes, n_members, earlier.members if earlier else [], self.progress
            )
            task = task.enlarged(members, rows)
        units = targets.center, targets.scale, targets.families
        return Model(matrix.shape[1], categories, members, *units, seed, n_folds)

    def _read_rows(
        self, given: tuple[Any, Any, Any], categories: tables.Categories, suffix: str, reset: bool
    ) -> tuple[Array, Array | None]:
        """Return the matrix and the weights of (X, y, sample_weight), whose names end alike."""
        X, y, sample_weight = given
        matrix = self._read_inputs(X, categories, "X" + suffix, reset)
        shape = y.shape if hasattr(y, "shape") else np.asarray(y, dtype=object).shape
        if shape[:1] != (len(matrix),):
            raise ValueError(f"X{suffix} has {len(matrix)} rows, but y{suffix} has shape {shape}")
        if sample_weight is None:
            return matrix, None
        counts = _checks.sample_weights(sample_weight, len(matrix), "sample_weight" + suffix)
        return matrix, counts / min(1, counts[counts > 0].mean())  # fractions would mean no data

    def _read_inputs(self, X: Any, categories: tables.Categories, name: str, reset: bool) -> Array:
        # Names are checked before the columns are read, and a count once there is a table to count.
        is_frame = tables.is_frame(X)
        matrix = X if is_frame else tables.as_matrix(X, categories, name)
        if (
            reset
            or is_frame
            or "feature_names_in_" in vars(self)
            or matrix.shape[1] != self.n_features_in_
        ):
            validate_data(self, matrix, reset=reset, skip_check_array=True)
        return tables.as_matrix(X, categories, name) if is_frame else matrix

    def _inputs(self, X: Any) -> Array:
        """Return the matrix of columns to predict from."""
        return self._read_inputs(X, self._model.categories, "X", reset=False)

    def _program(self) -> Program:
        named = {"inputs": "feature_names_in_", "classes": "classes_"}
        notes = {
            note: list(map(str, getattr(self, name)))
            for note, name in named.items()
            if hasattr(self, name)
        }
        return exporting.program(self._model, notes)

    def _record(self) -> dict[str, Any]:
        parameters = self.get_params(deep=False)
        if not isinstance(self.random_state, int | np.integer):
            parameters["random_state"] = None
        return {"parameters": parameters, **{n: v for n, v in vars(self).items() if n in _FITTED}}

    @classmethod
    def _from_record(cls, record: dict[str, Any]) -> Self:
        estimator = cls(**record["parameters"])
        for name in set(_FITTED) & set(record):
            setattr(estimator, name, record[name])
        model = estimator.model_
        if model.n_columns != estimator.n_features_in_:
            raise ValueError("its numbers of columns do not agree")
        # One prediction exercises every part, so a malformed file fails here and not later.
        estimator._predict(np.broadcast_to(0.0, (1, model.n_columns)))
        return estimator

    def _predict(self, matrix: Array) -> Array:
        raise NotImplementedError


def _tame_rows(inputs: Inputs, y: Any, name: str, targets: Targets) -> Rows:
    """Return the rows that count: those with weight, and with no wild value."""
    T, is_wild = targets.read(y, name, inputs)
    if is_wild.any():
        first = int(is_wild.argmax())
        column = inputs.wild_column[first]
        warnings.warn(
            f"{is_wild.sum()} row(s) are left out, because a value lies far beyond all the others; "
            f"the first is row {first}, in {name if column < 0 else f'input column {column}'}. To "
            "keep such rows, transform that column, for example by its logarithm",
            stacklevel=4,
        )
    counts = inputs.counts
    rows = Rows(inputs.X, np.arange(len(T)), T, counts)
    return rows[~is_wild if counts is None else ~is_wild & (counts > 0)]

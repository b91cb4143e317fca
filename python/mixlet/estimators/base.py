"""What the three estimators share: checking data, fitting an ensemble, and saving it."""

from collections.abc import Iterable, Iterator, Sequence
from dataclasses import replace
from os import PathLike
from typing import TYPE_CHECKING, Any, Self

import numpy as np
from numpy.typing import ArrayLike
from sklearn.base import BaseEstimator
from sklearn.utils.validation import check_is_fitted, validate_data

from mixlet import _checks, _threads, files
from mixlet._checks import Array, Seed
from mixlet.data.dataset import Dataset, Given
from mixlet.data.labels import target_names
from mixlet.data.schema import Schema
from mixlet.data.table import Table, local
from mixlet.ensemble.fitting import fit_ensemble
from mixlet.ensemble.held_out import HeldOut
from mixlet.ensemble.recipes import Settings
from mixlet.export.operations import Program
from mixlet.heads.base import Head
from mixlet.model import exporting
from mixlet.model.model import Member, Model
from mixlet.network.dask_arrays import lazy_on_dask
from mixlet.network.graph import widths_of
from mixlet.network.network import Network
from mixlet.solvers import Solver

if TYPE_CHECKING:
    from onnx import ModelProto

    from mixlet.explain.summary import Summary

#: For the docstring of each estimator.
SHARED_DOC = """hidden : sequence of int, optional
        The width of each hidden layer, for every member. By default, recipes have their own.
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
    effort : float
        It multiplies the budget for training, which depends on the data and never on the clock.
    cv : int, "time", a scikit-learn splitter, or (training, held-out) index pairs, optional
        The folds on which members are judged. By default they follow the data; see `folds_`.
        "time" judges only on rows that come after the training rows.
    categorical_features : list of names or positions, optional
        Columns of numbers or dates that hold codes, and so have no order.
    warm_start : bool
        Whether `fit` goes on from the fitted networks, wherever they suit the new data.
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
    held_out_rows_ : ndarray of shape (m,)
        The ascending positions of the training rows that some members did not train on: all that
        count, up to 50,000. The rows of `X_val` follow those of `X`. It is not saved.
    folds_ : str
        Which rows were held out together, and why.
    n_iter_ : int
        The most iterations that a member was trained for.
    n_features_in_ : int
    feature_names_in_ : ndarray of shape (n_features_in_,)
        If `X` had names."""

_FITTED = ("model_", "n_features_in_", "feature_names_in_")


class NetEstimator(BaseEstimator):
    """An ensemble of networks on raw data."""

    model_: Model
    _held_out_: Any
    _head_type: type[Head]

    def __init__(
        self,
        hidden: Sequence[int] | None = None,
        *,
        activation: str | None = None,
        solver: Solver | str | None = None,
        weight_decay: Any = None,
        max_iter: int | None = None,
        n_members: int | None = None,
        effort: float = 1.0,
        cv: Any = None,
        categorical_features: Any = None,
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
        self.effort = effort
        self.cv = cv
        self.categorical_features = categorical_features
        self.warm_start = warm_start
        self.progress = progress
        self.n_threads = n_threads
        self.random_state = random_state

    def fit(
        self,
        X: Any,
        y: Any,
        sample_weight: ArrayLike | None = None,
        groups: ArrayLike | None = None,
        *,
        X_val: Any = None,
        y_val: Any = None,
        sample_weight_val: ArrayLike | None = None,
    ) -> Self:
        """Fit the ensemble. After an error or Ctrl-C, the estimator is as it was before.

        Parameters
        ----------
        X : array_like or data frame of shape (n, n_features)
            Numbers in any units, text, categories, dates and gaps.
        y : array_like of shape (n,), or for regression (n, n_targets)
        sample_weight : array_like of shape (n,), optional
            How many times each row counts.
        groups : array_like of shape (n,), optional
            Labels, such as each row's subject. A group's rows are held out together, so the model
            is judged as it will do on new groups.
        X_val, y_val, sample_weight_val : optional
            Rows to judge every member on, in place of folds.

        Returns
        -------
        self
        """
        return self._fit(Given(X, y, sample_weight, groups), Given(X_val, y_val, sample_weight_val))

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

    @property
    def held_out_rows_(self) -> Array:
        """The positions of the training rows that have a held-out prediction."""
        return self._held_out.rows

    @property
    def folds_(self) -> str:
        """Which rows were held out together, and why."""
        return self._model.folds

    @lazy_on_dask
    def novelty(self, X: Any) -> Array:
        """Say how unlike the training data each row is.

        Parameters
        ----------
        X : array_like or data frame of shape (n, n_features)

        Returns
        -------
        ndarray of shape (n,)
            The share of held-out rows that looked more familiar: uniform on data like the training
            data, and 1 for a row that is far from it, or has a gap or a level that it lacked.
        """
        if (doubt := self._model.doubt) is None:
            raise ValueError("this model is from a file of format 1, and has no novelty; fit again")
        chunks, n_threads = self._model.chunks(self._matrix(X)), _threads.count(self.n_threads)
        return np.concatenate([doubt.novelty(rows, n_threads) for rows in chunks])

    def summary(self) -> Summary:
        """Say how good the model is, what was chosen, and how each column was read.

        Returns
        -------
        Summary
            It prints as text, and as HTML in a notebook.
        """
        from mixlet.explain.summary import summarise

        return summarise(type(self).__name__, self._model, self._column_names)

    def report(self, X: Any, y: Any, path: str | PathLike[str]) -> None:
        """Write one self-contained HTML page about the model, for someone who does not know mixlet.

        Parameters
        ----------
        X : array_like or data frame of shape (n, n_features)
        y : array_like of shape (n,) or (n, n_targets)
            Test rows, or the training rows, for which it shows the held-out predictions. For
            counts with exposures, use `mixlet.exposed`.
        path : str or path
        """
        from mixlet.explain.report import write_report

        write_report(self, X, y, self._column_names, vars(self).get("_held_out_"), path)

    def numeric_inputs(self, X: Any) -> Array:
        """Turn a table into the inputs of an export: a level becomes its code, a date its seconds.

        Parameters
        ----------
        X : array_like or data frame of shape (n, n_features)

        Returns
        -------
        ndarray of shape (n, n_features)
            In float64, and row-major.
        """
        return np.array(self._matrix(X), dtype=np.float64, order="C")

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
        probabilities or the mixture's parameters; for a mixture, also ``mixlet_mean``,
        ``mixlet_cdf`` and ``mixlet_quantile``. `numeric_inputs` makes those inputs from a table.

        Parameters
        ----------
        language : {"c", "python", "r"}
        prefix : str
            It starts the names of the C functions.

        Returns
        -------
        str
        """
        from mixlet.export import c, scripts, text
        from mixlet.export.queries import Queries

        language, program, families = (
            text.language(language),
            self._program(),
            self._model.families,
        )
        queries = Queries.of(program, families) if families else None
        if language == "c":
            return c.source_text({"predict": program}, prefix, queries)
        return scripts.source_text(program, language, queries)

    def to_onnx(self) -> ModelProto:
        """Convert the whole model to ONNX, which needs the `onnx` package.

        Returns
        -------
        onnx.ModelProto
            It takes float64 "X" of shape (n, n_features), and gives what ``mixlet_predict`` does;
            for a mixture, also its "mean".
        """
        from mixlet.export import onnx_graph, queries

        program, families = self._program(), self._model.families
        return onnx_graph.model([queries.with_mean(program, families) if families else program])

    def __sklearn_tags__(self) -> Any:
        tags = super().__sklearn_tags__()
        tags.input_tags.allow_nan = True
        tags.input_tags.categorical = True
        return tags

    def __sklearn_is_fitted__(self) -> bool:
        return "model_" in vars(self)

    def record(self) -> dict[str, Any]:
        """Return what a model file holds."""
        parameters = self.get_params(deep=False)
        if not isinstance(self.random_state, int | np.integer):
            parameters["random_state"] = None
        if not isinstance(self.cv, int | np.integer | str):
            parameters["cv"] = None
        if isinstance(names := self.categorical_features, Iterable) and not isinstance(names, str):
            parameters["categorical_features"] = list(names)
        return {"parameters": parameters, **{n: v for n, v in vars(self).items() if n in _FITTED}}

    @classmethod
    def from_record(cls, record: dict[str, Any]) -> Self:
        """Rebuild an estimator from what `record` gave."""
        estimator = cls(**record["parameters"])
        for name in set(_FITTED) & set(record):
            setattr(estimator, name, record[name])
        model = estimator.model_
        n_columns = len(model.schema.columns)
        names = vars(estimator).get("feature_names_in_", np.empty(n_columns))
        if estimator.n_features_in_ != n_columns or names.shape != (n_columns,):
            raise ValueError("its numbers of columns do not agree")
        if not isinstance(model.head, cls._head_type):
            raise ValueError("its model is that of another kind of estimator")
        # One prediction exercises every part, so a malformed file fails here and not later.
        rows = np.repeat([[0.0], [np.nan]], estimator.n_features_in_, axis=1)
        model.answer(rows, 1)
        if model.doubt is not None:
            model.doubt.novelty(rows, 1)
        return estimator

    def _make_head(
        self, given: Given, validation: Given, data: Dataset, earlier: Model | None, seed: int
    ) -> tuple[Head, Any, Any]:
        """Return the head, and both sets of targets as it takes them."""
        raise NotImplementedError

    def _weighted(self, head: Head, data: Dataset, training: Dataset) -> Dataset:
        """Return encoded rows with any weights that depend on their targets."""
        return data

    @property
    def _model(self) -> Model:
        if "model_" not in vars(self):
            check_is_fitted(self)
        return self.model_

    @property
    def _held_out(self) -> HeldOut:
        check_is_fitted(self)
        if vars(self).get("_held_out_") is None:
            raise AttributeError(
                "this model has no held-out predictions: they are not saved, and need a fit that "
                "holds rows out. Fit again"
            )
        return self._held_out_

    def _fit(self, given: Given, validation: Given) -> Self:
        if given.y is None:
            raise ValueError(
                f"{type(self).__name__} requires y to be passed, but the target y is None"
            )
        if any(part is not None for part in validation) and (
            validation.X is None or validation.y is None
        ):
            raise ValueError("X_val and y_val must be given together")
        given, validation = (Given(*map(local, parts)) for parts in (given, validation))
        before = dict(vars(self))
        try:
            self.model_, self._held_out_ = self._new_model(given, validation)
        except BaseException:
            self.__dict__ = before
            raise
        return self

    def _new_model(self, given: Given, validation: Given) -> tuple[Model, HeldOut | None]:
        settings = Settings(
            None if self.hidden is None else tuple(widths_of(self.hidden)),
            self.activation,
            self.solver,
            self.weight_decay,
            None if self.max_iter is None else _checks.count(self.max_iter, "max_iter"),
            None if self.n_members is None else _checks.count(self.n_members, "n_members", 1, 1000),
            _checks.number(self.effort, "effort", positive=True),
        )
        earlier = vars(self).get("model_") if self.warm_start else None
        table = self._table(given.X, "X", reset=earlier is None)
        schema, others = Schema.infer(table, self.categorical_features), None
        data, cv = Dataset.read(schema, table, given), self.cv
        if validation.X is not None:
            if cv is not None:
                raise ValueError("give either cv or X_val, since each says what to hold out")
            others = Dataset.read(schema, self._table(validation.X, "X_val"), validation)
        elif hasattr(cv, "get_n_splits"):
            cv = cv.split(given.X, given.y, given.groups)
        seed = earlier.seed if earlier else _checks.seed(self.random_state)
        head, y, y_val = self._make_head(given, validation, data, earlier, seed)
        data = head.encode(y, "y", data)
        if others is not None:
            cv = self._weighted(head, head.encode(y_val, "y_val", others), data)
        data = self._weighted(head, data, data)
        starts, n_threads = earlier.members if earlier else [], _threads.count(self.n_threads)
        model, held_out = fit_ensemble(
            head, data, cv, settings, starts, seed, n_threads, self.progress
        )
        return replace(model, target_names=target_names(given.y)), held_out

    def _table(self, X: Any, name: str, reset: bool = False) -> Table:
        """Open a table. scikit-learn's check of its columns is slow, so it runs only if need be."""
        table, names = Table(X, name), vars(self).get("feature_names_in_")
        is_alike = (
            not reset
            and table.shape[1] == self.n_features_in_
            and (not table.is_frame if names is None else names.tolist() == table.labels)
        )
        if not is_alike:
            columns = table.source if table.is_frame else np.empty((0, table.shape[1]))
            validate_data(self, columns, reset=reset, skip_check_array=True)
        return table

    def _matrix(self, X: Any) -> Array:
        """Return the matrix of columns to predict from."""
        return self._model.schema.read(self._table(X, "X"))

    @property
    def _column_names(self) -> list[str]:
        names = vars(self).get("feature_names_in_")
        return [f"x{j}" for j in range(self.n_features_in_)] if names is None else list(names)

    def _gradient(self, X: Any, level: float | None) -> Array:
        model, n_threads = self._model, _threads.count(self.n_threads)
        parts = [model.gradient(rows, level, n_threads) for rows in model.chunks(self._matrix(X))]
        return np.concatenate([part[:, 0] if part.shape[1] == 1 else part for part in parts])

    def _answer(self, X: Any) -> Any:
        return self._model.answer(self._matrix(X), _threads.count(self.n_threads))

    def _answers(self, matrix: Array) -> Iterator[Any]:
        model, n_threads = self._model, _threads.count(self.n_threads)
        return (model.answer(rows, n_threads) for rows in model.chunks(matrix))

    def _program(self) -> Program:
        names = vars(self).get("feature_names_in_")
        return exporting.program(self._model, {} if names is None else {"inputs": list(names)})

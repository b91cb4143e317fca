"""Point regression and classification."""

from collections.abc import Mapping, Sequence
from dataclasses import replace
from typing import Any, cast

import numpy as np
from sklearn.base import ClassifierMixin, MultiOutputMixin, RegressorMixin
from sklearn.utils.class_weight import compute_class_weight

from mixlet import _checks
from mixlet._checks import Array, Seed
from mixlet.data.dataset import Dataset, Given
from mixlet.estimators.base import SHARED_DOC, NetEstimator
from mixlet.heads.base import Head
from mixlet.heads.classes import Classes
from mixlet.heads.points import Points
from mixlet.model.model import Model
from mixlet.network.dask_arrays import lazy_on_dask
from mixlet.solvers import Solver


class NetRegressor(MultiOutputMixin, RegressorMixin, NetEstimator):
    """Regression by an ensemble of small networks, on raw data."""

    __doc__ = f"""Regression by an ensemble of small networks, on raw data.

    Parameters
    ----------
    {SHARED_DOC}
    """

    _head_type = Points

    @lazy_on_dask
    def predict(self, X: Any) -> Array:
        """Predict the targets.

        Parameters
        ----------
        X : array_like or data frame of shape (n, n_features)

        Returns
        -------
        ndarray of shape (n,), or (n, n_targets)
        """
        values: Array = self._answer(X)
        return values[:, 0] if values.shape[1] == 1 else values

    @lazy_on_dask
    def gradient(self, X: Any) -> Array:
        """Differentiate the predictions by the columns, in the units of both.

        Parameters
        ----------
        X : array_like or data frame of shape (n, n_features)

        Returns
        -------
        ndarray of shape (n, n_features), or (n, n_targets, n_features)
            NaN for a category or a gap. A date's is for each second.
        """
        return self._gradient(X, None)

    def _make_head(
        self, given: Given, validation: Given, data: Dataset, earlier: Model | None, seed: int
    ) -> tuple[Head, Any, Any]:
        return Points.fit(given.y, data), given.y, validation.y


class NetClassifier(ClassifierMixin, NetEstimator):
    """Classification by an ensemble of small networks, on raw data."""

    __doc__ = f"""Classification by an ensemble of small networks, with calibrated probabilities.

    Parameters
    ----------
    class_weight : dict or "balanced", optional
        It multiplies each row's weight, as in scikit-learn. The probabilities are then those of
        the weighted rows.
    {SHARED_DOC}
    classes_ : ndarray of shape (n_classes,)
    """

    _head_type = Classes

    def __init__(
        self,
        hidden: Sequence[int] | None = None,
        *,
        class_weight: Mapping[Any, float] | str | None = None,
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
        super().__init__(
            hidden,
            activation=activation,
            solver=solver,
            weight_decay=weight_decay,
            max_iter=max_iter,
            n_members=n_members,
            effort=effort,
            cv=cv,
            categorical_features=categorical_features,
            warm_start=warm_start,
            progress=progress,
            n_threads=n_threads,
            random_state=random_state,
        )
        self.class_weight = class_weight

    @property
    def classes_(self) -> Array:
        """The classes, ascending."""
        return cast(Classes, self._model.head).classes

    @lazy_on_dask
    def predict(self, X: Any) -> Array:
        """Predict the most probable classes.

        Parameters
        ----------
        X : array_like or data frame of shape (n, n_features)

        Returns
        -------
        ndarray of shape (n,)
        """
        numbers = [shares.argmax(axis=1) for shares in self._answers(self._matrix(X))]
        return np.asarray(self.classes_[np.concatenate(numbers)])

    @lazy_on_dask
    def predict_proba(self, X: Any) -> Array:
        """Predict the probability of each of `classes_`.

        Parameters
        ----------
        X : array_like or data frame of shape (n, n_features)

        Returns
        -------
        ndarray of shape (n, n_classes)
        """
        return np.asarray(self._answer(X))

    def _make_head(
        self, given: Given, validation: Given, data: Dataset, earlier: Model | None, seed: int
    ) -> tuple[Head, Any, Any]:
        return Classes.fit(given.y, self.classes_ if earlier else None), given.y, validation.y

    def _weighted(self, head: Head, data: Dataset, training: Dataset) -> Dataset:
        if self.class_weight is None:
            return data
        classes = cast(Classes, head).classes
        present = np.unique(training.values)
        factors = np.ones(len(classes))
        factors[present] = compute_class_weight(
            self.class_weight,
            classes=classes[present],
            y=classes[training.values],
            sample_weight=training.weights,
        )
        weights = _checks.sample_weights(
            data.counts * factors[data.values], len(data), "class_weight"
        )
        return replace(data, weights=weights * data.counts.sum() / weights.sum())[weights > 0]

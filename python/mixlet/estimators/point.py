"""Point regression and classification."""

from __future__ import annotations

from typing import Any

import numpy as np
from sklearn.base import ClassifierMixin, MultiOutputMixin, RegressorMixin

from mixlet import _checks
from mixlet._checks import Array
from mixlet.dask_arrays import lazy_on_dask
from mixlet.estimators.base import SHARED_DOC, NetEstimator
from mixlet.estimators.inputs import Inputs
from mixlet.estimators.model import Model
from mixlet.estimators.rows import Rows
from mixlet.estimators.targets import Labels, Numbers, Targets
from mixlet.estimators.tasks import Classes, Task, Values
from mixlet.losses import SoftmaxCrossEntropy, SquaredError


class NetRegressor(MultiOutputMixin, RegressorMixin, NetEstimator):
    """Regression by an ensemble of small networks, on raw data."""

    __doc__ = f"""Regression by an ensemble of small networks, on raw data.

    Parameters
    ----------
    {SHARED_DOC}
    """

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
        return self._predict(self._inputs(X))

    def _predict(self, matrix: Array) -> Array:
        return self.model_.loss._squeeze(
            self.model_.average(matrix, _checks.threads(self.n_threads))
        )

    def _read_targets(self, y: Any, inputs: Inputs, earlier: Model | None) -> Targets:
        return Numbers(y, inputs, earlier)

    def _task(self, targets: Targets, rows: Rows, seed: int, earlier: Model | None) -> Task:
        return Values(SquaredError(len(targets.center)))


class NetClassifier(ClassifierMixin, NetEstimator):
    """Classification by an ensemble of small networks, on raw data."""

    __doc__ = f"""Classification by an ensemble of small networks, with calibrated probabilities.

    Parameters
    ----------
    {SHARED_DOC}
    classes_ : ndarray of shape (n_classes,)
    """

    classes_: Array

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
        return self._predict(self._inputs(X))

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
        return self._probabilities(self._inputs(X))

    def _probabilities(self, matrix: Array) -> Array:
        shares = self.model_.average(matrix, _checks.threads(self.n_threads))
        return np.asarray(shares / shares.sum(axis=1, keepdims=True))

    def _predict(self, matrix: Array) -> Array:
        return np.asarray(self.classes_[self._probabilities(matrix).argmax(axis=1)])

    def _read_targets(self, y: Any, inputs: Inputs, earlier: Model | None) -> Targets:
        labels = Labels(y, self.classes_ if earlier else None)
        self.classes_ = labels.classes
        return labels

    def _task(self, targets: Targets, rows: Rows, seed: int, earlier: Model | None) -> Task:
        return Classes(SoftmaxCrossEntropy(len(self.classes_)))

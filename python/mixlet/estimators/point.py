"""Point regression and classification."""

from typing import Any, cast

import numpy as np
from sklearn.base import ClassifierMixin, MultiOutputMixin, RegressorMixin

from mixlet._checks import Array
from mixlet.data.dataset import Dataset
from mixlet.estimators.base import SHARED_DOC, NetEstimator
from mixlet.heads.base import Head
from mixlet.heads.classes import Classes
from mixlet.heads.points import Points
from mixlet.model.model import Model
from mixlet.network.dask_arrays import lazy_on_dask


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

    def _make_head(self, y: Any, y_val: Any, data: Dataset, earlier: Model | None) -> Head:
        return Points.fit(y, data)


class NetClassifier(ClassifierMixin, NetEstimator):
    """Classification by an ensemble of small networks, on raw data."""

    __doc__ = f"""Classification by an ensemble of small networks, with calibrated probabilities.

    Parameters
    ----------
    {SHARED_DOC}
    classes_ : ndarray of shape (n_classes,)
    """

    _head_type = Classes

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

    def _make_head(self, y: Any, y_val: Any, data: Dataset, earlier: Model | None) -> Head:
        return Classes.fit(y, self.classes_ if earlier else None)

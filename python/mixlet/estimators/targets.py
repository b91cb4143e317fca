"""Users' targets, in the form that the networks learn."""

from __future__ import annotations

from typing import Any

import numpy as np
from sklearn.utils.multiclass import check_classification_targets
from sklearn.utils.validation import column_or_1d

from mixlet import _checks
from mixlet._checks import Array
from mixlet.estimators.model import Model
from mixlet.estimators.scaling import Bulk


class Targets:
    """A description of the training targets.

    Attributes
    ----------
    center, scale : ndarray of shape (n_targets,)
    is_wild : ndarray of shape (n,)
    """

    center: Array
    scale: Array
    is_wild: Array

    def standardise(self, y: Any, name: str) -> Array:
        """Return the (n, width) targets of the networks."""
        raise NotImplementedError


class Numbers(Targets):
    """Real-valued targets. With `share_scale`, all are divided by one number."""

    def __init__(
        self, y: Any, counts: Array | None, earlier: Model | None, share_scale: bool = False
    ) -> None:
        columns = self._read(y, "y").T
        bulks = [Bulk.of(column, counts) for column in columns]
        is_wild = [bulk.excludes(column) for bulk, column in zip(bulks, columns, strict=True)]
        self.is_wild = np.any(is_wild, axis=0) & (True if counts is None else counts > 0)
        self.steps = np.array([bulk.step for bulk in bulks])
        self.center = np.array([bulk.center for bulk in bulks])
        self.scale = np.array([bulk.spread or 1e-6 * (abs(bulk.center) or 1) for bulk in bulks])
        if share_scale:
            self.scale = np.full(len(bulks), self.scale.max())
        if earlier is not None:
            self.center, self.scale = earlier.center, earlier.scale

    def standardise(self, y: Any, name: str) -> Array:
        """Return the (n, n_targets) targets of the networks."""
        values = self._read(y, name)
        if values.shape[1] != len(self.center):
            raise ValueError(f"{name} has {values.shape[1]} targets, not {len(self.center)}")
        return np.asarray((values - self.center) / self.scale).clip(-1e15, 1e15)

    def _read(self, y: Any, name: str) -> Array:
        return as_columns(_checks.finite(y, name), name)


class Labels(Targets):
    """Class labels of any type."""

    def __init__(self, y: Any, counts: Array | None, known: Array | None) -> None:
        labels = column_or_1d(y, warn=True)
        if labels.dtype.kind == "f":
            _checks.finite(labels, "y")
        check_classification_targets(labels)
        self.classes = (
            np.unique(labels if counts is None else labels[counts > 0]) if known is None else known
        )
        if len(self.classes) < 2:
            raise ValueError(
                f"y has only one class, {self.classes.item(0)!r}; a classifier needs two"
            )
        self.classes = np.unique(labels) if known is None else known
        self.center, self.scale = np.zeros(1), np.ones(1)
        self.is_wild = np.zeros(len(labels), dtype=bool)

    def standardise(self, y: Any, name: str) -> Array:
        """Return the (n, 1) numbers of the classes."""
        labels = column_or_1d(y)
        _checks.require_all(
            np.isin(labels, self.classes), labels, name, "a class of the first fit's y"
        )
        return np.searchsorted(self.classes, labels).astype(np.float64)[:, None]


def as_columns(values: Array, name: str) -> Array:
    """Return (n,) or (n, n_targets) values as the latter."""
    if values.ndim not in (1, 2) or not values.size:
        raise ValueError(f"{name} must have shape (n,) or (n, n_targets), not {values.shape}")
    return values.reshape(len(values), -1)

"""The rows that a report shows: their inputs, targets and predictions."""

from dataclasses import dataclass, replace
from typing import Any, Self

import numpy as np
from sklearn.inspection import permutation_importance

from mixlet import _checks, metrics
from mixlet._checks import Array
from mixlet.data.censoring import is_censored
from mixlet.data.labels import as_numbers
from mixlet.ensemble.held_out import HeldOut
from mixlet.heads.classes import Classes
from mixlet.heads.points import as_columns
from mixlet.mixture import Mixture
from mixlet.model.model import Model

_MOST_SHUFFLED, _FEWEST_ROWS = 30_000, 100  # rows that are predicted for all columns, and for each


def read_targets(model: Model, y: Any) -> Array:
    """Return the (n, n_targets) numbers or intervals, or the (n,) numbers of classes."""
    if isinstance(model.head, Classes):
        return model.head.numbers(y, "y")
    y = as_numbers(y, model.families)
    return as_columns(y if is_censored(y) else _checks.floats(y, "y"), "y", len(model.targets))


@dataclass(frozen=True)
class Cases:
    """n rows.

    Attributes
    ----------
    matrix : ndarray of shape (n, n_columns)
    y : ndarray of shape (n, n_targets)
        Perhaps censored; or (n,) numbers of classes.
    rows : ndarray of shape (n,)
        Their places in the user's table.
    answer : Mixture, or ndarray of shape (n, n_targets) or (n, n_classes)
    """

    model: Model
    matrix: Array
    y: Array
    rows: Array
    exposure: Array | None
    n_threads: int
    answer: Any = None

    def predicted(self) -> Self:
        """Return them with the model's predictions."""
        return replace(self, answer=self._predict(self.matrix))

    def with_held_out(self, held_out: HeldOut) -> Self:
        """Return them with these predictions, and where they have none with those exposures."""
        exposure = held_out.exposure if self.exposure is None else self.exposure
        answer = replace(held_out, exposure=exposure).answer(self.model.head, self.n_threads)
        return replace(self, answer=answer, exposure=exposure)

    @property
    def classes(self) -> Array | None:
        """Those of a classifier."""
        return self.model.head.classes if isinstance(self.model.head, Classes) else None

    @property
    def has_distributions(self) -> bool:
        """Whether the answer is a mixture."""
        return isinstance(self.answer, Mixture)

    def importances(self, estimator: Any) -> Array:
        """Return the (n_columns,) losses of score when each column is shuffled."""
        n_rows = max(_FEWEST_ROWS, _MOST_SHUFFLED // self.matrix.shape[1])
        step = -(-len(self.rows) // n_rows)
        some = replace(self, exposure=None if self.exposure is None else self.exposure[::step])
        matrix, y = self.matrix[::step], self.y[::step]
        # One shuffled row that is very unlikely must not decide.
        floor = np.median(some._scores(matrix, y)) - 15 if self.has_distributions else -np.inf
        found = permutation_importance(
            estimator,
            matrix,
            y,
            scoring=lambda _, X, y: np.maximum(some._scores(X, y), floor).mean(),
            n_repeats=int(np.clip(n_rows // len(y), 1, 5)),
            random_state=0,
        )
        return np.asarray(found.importances_mean)

    def _predict(self, matrix: Array) -> Any:
        answer = self.model.answer(matrix, self.n_threads)
        return answer if self.exposure is None else answer.with_exposure(self.exposure)

    def _scores(self, matrix: Array, y: Array) -> Array:
        answer = self._predict(matrix)
        if isinstance(answer, Mixture):
            return metrics.log_scores(answer, y)
        if self.classes is not None:
            return np.asarray(np.log(answer[np.arange(len(y)), y] + 1e-6))
        return np.asarray(-np.mean(((answer - y) / self.model.head.scale) ** 2, axis=1))

"""The losses for values and for classes."""

from dataclasses import dataclass
from typing import Any, ClassVar, override

import numpy as np

from mixlet import _checks
from mixlet._checks import Array
from mixlet.export.operations import Vector
from mixlet.losses.base import Loss


@dataclass(frozen=True)
class SquaredError(Loss):
    """Half the sum of squares (PRML 5.11).

    Parameters
    ----------
    n_targets : int
        `T` has shape (n, n_targets), or (n,) for one.
    """

    n_targets: int = 1
    takes_raw_scores: ClassVar[bool] = False
    has_noise: ClassVar[bool] = True

    def __post_init__(self) -> None:
        self._keep(n_targets=_checks.count(self.n_targets, "n_targets"))

    @property
    def output_groups(self) -> dict[str, int]:
        """One output for each target."""
        return {"outputs": self.n_targets}


@dataclass(frozen=True)
class BinaryCrossEntropy(Loss):
    """Independent yes-or-no targets (PRML 5.23). The outputs are log-odds.

    Parameters
    ----------
    n_targets : int
        `T` has shape (n, n_targets), or (n,) for one, and values from 0 to 1.
    """

    n_targets: int = 1

    def __post_init__(self) -> None:
        self._keep(n_targets=_checks.count(self.n_targets, "n_targets"))

    @property
    def output_groups(self) -> dict[str, int]:
        """One logit for each target."""
        return {"logits": self.n_targets}

    @override
    def activated(self, raw: Vector, dtype: np.dtype[Any]) -> Vector:
        return raw.apply("sigmoid")

    @override
    def moderated(self, outputs: Array, covariances: Array) -> Array:
        scores = outputs * _moderation(np.diagonal(covariances, axis1=1, axis2=2))
        return self.squeeze(np.exp(-np.logaddexp(0, -scores)))  # PRML 5.190


@dataclass(frozen=True)
class SoftmaxCrossEntropy(Loss):
    """One class out of several (PRML 5.24). The outputs are logits.

    Parameters
    ----------
    n_classes : int
        `T` has shape (n,), and holds labels from 0 to ``n_classes - 1``.
    """

    n_classes: int

    def __post_init__(self) -> None:
        self._keep(n_classes=_checks.count(self.n_classes, "n_classes", low=2))

    @property
    def output_groups(self) -> dict[str, int]:
        """One logit for each class."""
        return {"logits": self.n_classes}

    @property
    def target_width(self) -> int:
        """One column, of labels."""
        return 1

    @override
    def activated(self, raw: Vector, dtype: np.dtype[Any]) -> Vector:
        return raw.apply("softmax")

    @override
    def moderated(self, outputs: Array, covariances: Array) -> Array:
        # Only differences between logits matter, so it is those that are moderated.
        variances = np.diagonal(covariances, axis1=1, axis2=2)
        spreads = variances[:, :, None] + variances[:, None, :] - 2 * covariances
        leads = (outputs[:, None, :] - outputs[:, :, None]) * _moderation(spreads)
        probabilities = np.exp(-np.logaddexp.reduce(leads, axis=2))
        return np.asarray(probabilities / probabilities.sum(axis=1, keepdims=True))


def _moderation(variances: Array) -> Array:
    """Return the factor by which uncertainty shrinks a logit (PRML 4.154)."""
    return 1 / np.sqrt(1 + np.pi / 8 * variances)

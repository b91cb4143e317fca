"""Classification."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any, ClassVar, Self

import numpy as np
from scipy.special import softmax
from sklearn.utils.multiclass import check_classification_targets
from sklearn.utils.validation import column_or_1d

from mixlet import _checks, _core, tuning
from mixlet._checks import Array
from mixlet.data import cells
from mixlet.data.dataset import Dataset
from mixlet.data.table import Distinct
from mixlet.export.operations import Vector
from mixlet.heads.base import Head, Outputs
from mixlet.losses import SoftmaxCrossEntropy
from mixlet.network.network import Network


@dataclass(frozen=True, eq=False)
class Classes(Head):
    """Labels of any type. An ensemble averages its members' probabilities.

    Attributes
    ----------
    classes : ndarray of shape (n_classes,)
        Ascending.
    """

    classes: Array

    widenings: ClassVar[tuple[float, float]] = (-0.2, 1.5)
    is_certain_at_best: ClassVar[bool] = True

    @classmethod
    def fit(cls, y: Any, known: Array | None = None) -> Self:
        """Find the classes, beside any that an earlier fit knew."""
        labels = _labels(y, "y", warn=True)
        if labels.dtype.kind not in "mMT":
            check_classification_targets(labels)
        classes = np.unique(labels if known is None else np.concatenate([known, labels]))
        if len(classes) < 2:
            raise ValueError(f"y has only one class, {classes.item(0)!r}; a classifier needs two")
        return cls(SoftmaxCrossEntropy(len(classes)), np.zeros(1), np.ones(1), classes)

    def encode(self, y: Any, name: str, data: Dataset) -> Dataset:
        """Return the rows with their (n, 1) class numbers."""
        numbers = self.numbers(y, name)
        return data.with_targets(numbers[:, None].astype(np.float64), numbers, numbers >= 0)

    def numbers(self, y: Any, name: str) -> Array:
        """Return each label's place among the classes."""
        labels = _labels(y, name, warn=False)
        _checks.require_all(
            np.isin(labels, self.classes), labels, name, "a class of the training rows"
        )
        return np.searchsorted(self.classes, labels)

    def guide(self, targets: Array) -> Array:
        """Return flags for the commonest classes; of two, one says it all."""
        sizes = np.bincount(self.strata(targets))
        n_used = 1 if len(self.classes) == 2 else tuning.MOST_EFFECTS
        return np.asarray(targets == np.argsort(-sizes, kind="stable")[:n_used], dtype=np.float64)

    def strata(self, targets: Array) -> Array:
        """Return the class numbers."""
        return targets[:, 0].astype(np.intp)

    def widen(self, net: Network, amount: float) -> Network:
        """Divide the logits by ``exp(amount)``."""
        weights = net.weights.copy()
        weights[net.topology.offsets[net.topology.outputs[0]] :] *= np.exp(-amount)
        return net.copy(weights=weights)

    def answer(
        self, members: Sequence[_core.Member], n_threads: int, spread: Array | None = None
    ) -> Array:
        """Return the (n, n_classes) probabilities. Spread is a weight for all classes alike."""
        shares = _core.average(members, n_threads)
        if spread is not None:
            (rows,) = np.nonzero(spread)
            shares[rows] += spread[rows, None] / len(self.classes)
        shares /= np.einsum("nc->n", shares)[:, None]  # float32 networks' sum to 1 only roughly
        return shares

    def exported(self, parameters: list[Vector], weights: Vector, spread: Vector | None) -> Outputs:
        """Return the probabilities."""
        ((name, (shares, shape)),) = super().exported(parameters, weights, None).items()
        if spread is not None:
            shares = (shares + spread / len(self.classes)) / (spread + 1)
        return {name: (shares, shape)}

    def centres(self, outputs: Array) -> Array:
        """Return the probabilities, scaled so that a change of class is a distance of 1."""
        return np.asarray(softmax(outputs, axis=1) * np.sqrt(len(self.classes) / 2))

    @property
    def notes(self) -> dict[str, Any]:
        """The classes, in order."""
        return {"classes": list(map(str, self.classes))}


def _labels(y: Any, name: str, warn: bool) -> Array:
    labels: Array = column_or_1d(y, warn=warn)
    if labels.dtype.kind == "f":
        _checks.finite(labels, name)
    elif labels.dtype.kind in "OmMT":
        values, which = Distinct.of(labels.tolist())
        is_known = np.array([cells.label(value) is not None for value in values])
        _checks.require_all(is_known[which], labels, name, "a label in every row")
    return labels

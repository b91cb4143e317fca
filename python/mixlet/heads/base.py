"""What every head has."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any, ClassVar

import numpy as np

from mixlet import _core
from mixlet._checks import Array
from mixlet._plain import Plain
from mixlet.data.dataset import Dataset
from mixlet.data.rows import RowView
from mixlet.export.operations import Vector, total
from mixlet.losses import Loss
from mixlet.network.network import Network
from mixlet.training.posterior import Posterior

type Outputs = dict[str, tuple[Vector, tuple[int, ...]]]


@dataclass(frozen=True, eq=False)
class Head(Plain):
    """It encodes y, gives the loss, scores stored outputs, and turns outputs into the answer.

    Attributes
    ----------
    loss : Loss
    center, scale : ndarray of shape (n_targets,)
        A target is ``center + scale *`` its standardised value.
    """

    loss: Loss
    center: Array
    scale: Array

    #: The range of the amounts that `widen` takes.
    widenings: ClassVar[tuple[float, float]] = (0, 0)
    #: Whether the errors are never below 0.
    is_certain_at_best: ClassVar[bool] = False

    def __post_init__(self) -> None:
        if not (np.isfinite(self.center + self.scale).all() and np.all(self.scale > 0)):
            raise ValueError("the targets are too large to standardise")

    def encode(self, y: Any, name: str, data: Dataset) -> Dataset:
        """Return the rows with the targets that the networks learn."""
        raise NotImplementedError

    def guide(self, targets: Array) -> Array:
        """Return (n, any) standardised numbers that stand for the targets in level effects."""
        raise NotImplementedError

    def strata(self, targets: Array) -> Array | None:
        """Return (n,) kinds of row, of which each fold should have its share."""
        return None

    def prepared(self, data: Dataset, seed: int) -> Head:
        """Return the head, with whatever it needs to know of the encoded training rows."""
        return self

    def enlarged(self, outputs: list[Array], n_rows: int) -> Head | None:
        """Return a head to start again with, if these members' outputs show the need."""
        return None

    @property
    def locations(self) -> slice:
        """The outputs that a skip link feeds."""
        return slice(None)

    @property
    def constants(self) -> Array:
        """The outputs that are only a bias."""
        return np.empty(0, dtype=int)

    def initialise(self, net: Network) -> None:
        """Improve on a new network's first weights."""

    def anchored(self, anchor: float) -> Loss:
        """Return the loss to train with, which may have further outputs that are only biases."""
        return self.loss

    @property
    def evidence_loss(self) -> Loss:
        """What a network is trained with under the evidence."""
        return self.loss

    def from_evidence(
        self, posterior: Posterior, X: RowView, T: Array, weights: Array
    ) -> tuple[Network, Network | None]:
        """Return a network for this head that predicts what `posterior` does, and its leverage."""
        return posterior.network, None

    def with_leverage(self, outputs: Array, leverage: Array) -> Array:
        """Return outputs that stand for these, widened by the outputs of a leverage network."""
        raise NotImplementedError

    def widen(self, net: Network, amount: float) -> Network:
        """Return a network whose predictions are less sure, or surer if `amount` is negative."""
        return net

    def errors(self, reader: Network, outputs: Array, targets: Array) -> Array | None:
        """Return the (n,) negative log-likelihoods, if it has such. `reader` passes outputs on."""
        return reader.row_errors(outputs, targets, n_threads=1)

    def centres(self, outputs: Array) -> Array:
        """Return the (n, any) standardised places of the answers that these outputs stand for."""
        return outputs

    def residuals(self, outputs: Array, targets: Array) -> Array | None:
        """Return the (n, any) misses of the mean, if it has one."""
        return None

    def answer(
        self, members: Sequence[_core.Member], n_threads: int, spread: Array | None = None
    ) -> Any:
        """Return the pooled prediction in the user's units, less sure by the (n,) spread."""
        return self.center + self.scale * _core.average(members, n_threads)

    def gradient(
        self,
        members: Sequence[_core.Member],
        n_threads: int,
        spread: Array | None,
        level: float | None,
    ) -> tuple[Array, Array]:
        """Return the (n, L, n_columns) derivatives by the columns, and the (n, L) by the spread."""
        raise NotImplementedError

    def exported(self, parameters: list[Vector], weights: Vector, spread: Vector | None) -> Outputs:
        """Return `answer` as operations on the members' activated outputs."""
        pooled = total([one * weights[i] for i, one in enumerate(parameters)])
        return self.loss.exported(pooled * self.scale + self.center)

    def merged(self, first: Any, second: Any, order: Array) -> Any:
        """Return the rows of two answers, one after the other, in this order."""
        return np.concatenate([first, second])[order]

    @property
    def notes(self) -> dict[str, Any]:
        """What a user of an export needs to know."""
        return {}

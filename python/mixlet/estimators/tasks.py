"""What differs between predicting values, classes and densities while an ensemble is built."""

from __future__ import annotations

import numpy as np

from mixlet._checks import Array
from mixlet.estimators.model import Member
from mixlet.estimators.rows import Rows
from mixlet.losses import Loss
from mixlet.network import Network
from mixlet.posterior import Posterior
from mixlet.rows import RowView


class Task:
    """Learning under a loss that is a negative log-likelihood.

    Parameters
    ----------
    loss : Loss
    """

    #: The amounts by which calibration may widen a member's predictions, on a logarithmic scale.
    widenings: Array = np.zeros(1)

    def __init__(self, loss: Loss) -> None:
        self.loss = loss
        #: What the simple members are trained with under the evidence.
        self.evidence_loss: Loss = loss

    def initialise(self, net: Network) -> None:
        """Improve on a new network's first weights."""

    def enlarged(self, members: list[Member], rows: Rows) -> Task | None:
        """Return a task to start again with, if these finished members show the need for one."""
        return None

    def widen(self, net: Network, amount: float) -> Network:
        """Return a network whose predictions are less sure, or surer if `amount` is negative."""
        return net

    def from_evidence(
        self, member: Member, posterior: Posterior, X: RowView, T: Array, counts: Array | None
    ) -> Member:
        """Turn a member that was trained with `evidence_loss` into one that has `loss`."""
        return member

    def assess(self, member: Member, X: RowView, T: Array) -> Array:
        """Return what `pool` needs to know of a member on held-out rows: (n, any width)."""
        return member.network.row_errors(X, T, n_threads=1)[:, None]

    def pool(self, assessments: Array) -> Array:
        """Turn (members, ..., n, width) assessments into the ensemble's (..., n) losses."""
        errors = np.nan_to_num(assessments[..., 0], nan=1e30, posinf=1e30).astype(np.float64)
        least = errors.min(axis=0)
        return np.asarray(least - np.log(np.exp(least - errors).mean(axis=0)))

    def loss_unit(self, losses: Array) -> float:
        """Return how much of the summed loss makes one nat of log-likelihood."""
        return 1.0


class Values(Task):
    """Point regression, in which an ensemble averages its members' outputs."""

    def assess(self, member: Member, X: RowView, T: Array) -> Array:
        """Return the residuals."""
        return np.asarray(member.network.forward(X, n_threads=1) - T)

    def pool(self, assessments: Array) -> Array:
        """Return the squared errors."""
        return np.asarray(np.square(assessments.mean(axis=0)).sum(axis=-1))

    def loss_unit(self, losses: Array) -> float:
        """Return twice the variance of the noise."""
        return 2 * float(losses.mean())


class Classes(Task):
    """Classification, in which widening is a softmax's temperature."""

    # Never sharper: a fold with no mistakes in it would always ask for that.
    widenings = np.linspace(0, 1.2, 5)

    def widen(self, net: Network, amount: float) -> Network:
        """Divide the logits by ``exp(amount)``."""
        weights = net.weights.copy()
        weights[net.topology.offsets[net.topology.outputs[0]] :] *= np.exp(-amount)
        return net.copy(weights=weights)

"""Error functions, each of which says what a network's outputs mean.

The arithmetic of each is the C++ file, and the function in `mixlet.reference`, of the same name.
"""

from __future__ import annotations

from dataclasses import dataclass
from typing import ClassVar

import numpy as np

from mixlet import _checks
from mixlet._checks import Array
from mixlet.mixture import Mixture

__all__ = ["BinaryCrossEntropy", "Loss", "MixtureNLL", "SoftmaxCrossEntropy", "SquaredError"]


class Loss:
    """What a network needs to know about its error function."""

    #: Whether the outputs are raw scores, which the loss itself turns into probabilities or scales.
    takes_raw_scores: ClassVar[bool] = True
    #: A factor on the first weights into the outputs.
    output_gain: ClassVar[float] = 1.0

    @property
    def output_groups(self) -> dict[str, int]:
        """The kinds of output, in order, and how many there are of each."""
        raise NotImplementedError

    @property
    def n_outputs(self) -> int:
        """The number of outputs that the network must have."""
        return sum(self.output_groups.values())

    @property
    def target_width(self) -> int:
        """The number of columns of `T`."""
        return self.n_outputs

    def _core_options(self) -> dict[str, float]:
        return vars(self)

    def _prediction(self, parameters: Array) -> Array:
        """Turn (n, n_outputs) activated outputs into point predictions."""
        return parameters[:, 0] if self.n_outputs == 1 else parameters

    def _distribution(self, parameters: Array) -> Mixture:
        """Turn (n, n_outputs) activated outputs into distributions."""
        raise TypeError(f"{type(self).__name__} predicts no mixture; use predict, or MixtureNLL")

    def _keep(self, **checked: object) -> None:
        """Store checked arguments as plain Python values, although the class is frozen."""
        vars(self).update(checked)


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


@dataclass(frozen=True)
class MixtureNLL(Loss):
    """The negative log-likelihood of a Gaussian mixture (PRML 5.153), constants included.

    The outputs are K logits, K log standard deviations, then the means: K for the first target, K
    for the second, and so on.

    Parameters
    ----------
    n_components : int
        K.
    n_targets : int
        L. `T` has shape (n, L), or (n,) for one.
    covariance : {"spherical"}
        Each component has one scale, which all targets share.
    min_scale : float
        A smooth floor: each scale is ``min_scale + exp(output)``. It keeps components from
        collapsing onto single rows or tied values.
    """

    n_components: int = 3
    n_targets: int = 1
    covariance: str = "spherical"
    min_scale: float = 0.0
    output_gain: ClassVar[float] = 0.25  # so that the biases decide where the components start

    def __post_init__(self) -> None:
        self._keep(
            n_components=_checks.count(self.n_components, "n_components"),
            n_targets=_checks.count(self.n_targets, "n_targets"),
            covariance=_checks.choice(self.covariance, "covariance", ["spherical"]),
            min_scale=_checks.number(self.min_scale, "min_scale"),
        )

    @property
    def output_groups(self) -> dict[str, int]:
        """Logits, log scales and means."""
        K, L = self.n_components, self.n_targets
        return {"logits": K, "log_scales": K, "means": K * L}

    @property
    def target_width(self) -> int:
        """One column for each target."""
        return self.n_targets

    def _core_options(self) -> dict[str, float]:
        return {name: value for name, value in vars(self).items() if name != "covariance"}

    def _prediction(self, parameters: Array) -> Array:
        return self._distribution(parameters).mean()

    def _distribution(self, parameters: Array) -> Mixture:
        # (n, group, K) -> (n, K, group)
        table = parameters.astype(np.float64, copy=False)
        table = table.reshape(len(table), -1, self.n_components).transpose(0, 2, 1)
        weights, scales, means = table[:, :, 0], table[:, :, 1:2], table[:, :, 2:]
        if parameters.dtype != np.float64:
            weights = weights / weights.sum(axis=1, keepdims=True)
        return Mixture._unchecked(weights, means, np.broadcast_to(scales, means.shape))

    def _outputs_for(self, weights: Array, means: Array, scales: Array) -> Array:
        """Return the outputs that give (K,) weights, (K, L) means and (K, L) scales."""
        shared = np.sqrt(np.mean(scales**2, axis=1))
        # A scale at or below the floor cannot be reached, so it starts just above.
        excess = np.maximum(shared - self.min_scale, self.min_scale / 100)
        return np.concatenate([np.log(weights), np.log(excess), means.T.ravel()])

"""Error functions, each of which says what a network's outputs mean.

The arithmetic of each is the C++ file, and the function in `mixlet.reference`, of the same name.
"""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import dataclass
from typing import ClassVar

import numpy as np

from mixlet import _checks
from mixlet._checks import Array
from mixlet.mixture import Mixture
from mixlet.mixture.parameters import Parameters

__all__ = ["BinaryCrossEntropy", "Loss", "MixtureNLL", "SoftmaxCrossEntropy", "SquaredError"]


_COVARIANCES = ("spherical", "diag", "full")  # in the core's order


class Loss:
    """What a network needs to know about its error function."""

    #: Whether the outputs are raw scores, which the loss itself turns into probabilities or scales.
    takes_raw_scores: ClassVar[bool] = True
    #: Whether the loss stands for Gaussian noise of a size that it does not itself predict.
    has_noise: ClassVar[bool] = False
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

    def outputs_of(self, group: str) -> slice:
        """Return the place among the outputs of one of `output_groups`."""
        sizes = self.output_groups
        start = sum(list(sizes.values())[: list(sizes).index(group)])
        return slice(start, start + sizes[group])

    def _core_options(self) -> dict[str, list[float]]:
        return {name: [value] for name, value in vars(self).items()}

    def _prediction(self, parameters: Array) -> Array:
        """Turn (n, n_outputs) activated outputs into point predictions."""
        return parameters[:, 0] if self.n_outputs == 1 else parameters

    def _distribution(self, parameters: Array) -> Mixture:
        """Turn (n, n_outputs) activated outputs into distributions."""
        raise TypeError(f"{type(self).__name__} predicts no mixture; use predict, or MixtureNLL")

    def _moderated(self, outputs: Array, covariances: Array) -> Array | None:
        """Average the prediction over uncertain outputs; None if that leaves it as it is."""
        return None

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

    def _moderated(self, outputs: Array, covariances: Array) -> Array:
        scores = outputs * _moderation(np.diagonal(covariances, axis1=1, axis2=2))
        return self._prediction(np.exp(-np.logaddexp(0, -scores)))  # PRML 5.190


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

    def _moderated(self, outputs: Array, covariances: Array) -> Array:
        # Only differences between logits matter, so it is those that are moderated.
        variances = np.diagonal(covariances, axis1=1, axis2=2)
        spreads = variances[:, :, None] + variances[:, None, :] - 2 * covariances
        leads = (outputs[:, None, :] - outputs[:, :, None]) * _moderation(spreads)
        probabilities = np.exp(-np.logaddexp.reduce(leads, axis=2))
        return np.asarray(probabilities / probabilities.sum(axis=1, keepdims=True))


@dataclass(frozen=True)
class MixtureNLL(Loss):
    """The negative log-likelihood of a Gaussian mixture (PRML 5.153), constants included.

    The outputs come in groups of K, one for each component: the logits; the log standard deviations
    (one group if spherical, otherwise one for each target); the means, target by target; and for
    full covariance the couplings a[i, j], j < i, row by row.

    Parameters
    ----------
    n_components : int
        K.
    n_targets : int
        L. `T` has shape (n, L), or (n,) for one.
    covariance : {"spherical", "diag", "full"}
        Within a component, the targets share one scale, have one each, or are also correlated. With
        "full" and residuals r, ``(r[i] + sum(a[i, j] * r[j])) / scale[i]`` is standard normal. That
        is a triangular factor of the precision, so no factorisation can fail.
    min_scale : float, or one for each target
        A smooth floor: each scale is ``min_scale + exp(output)``. It keeps components from
        collapsing onto single rows or tied values.
    """

    n_components: int = 3
    n_targets: int = 1
    covariance: str = "spherical"
    min_scale: float | Sequence[float] = 0.0
    output_gain: ClassVar[float] = 0.25  # so that the biases decide where the components start

    def __post_init__(self) -> None:
        self._keep(
            n_components=_checks.count(self.n_components, "n_components"),
            n_targets=_checks.count(self.n_targets, "n_targets"),
            covariance=_checks.choice(self.covariance, "covariance", _COVARIANCES),
        )
        floors = tuple(
            _checks.number(floor, "min_scale") for floor in np.ravel(self.min_scale).tolist()
        )
        if len(set(floors)) != 1 and (
            len(floors) != self.n_targets or self.covariance == "spherical"
        ):
            raise ValueError(
                "min_scale must be one number or, unless spherical, one for each target"
            )
        self._keep(min_scale=floors if len(set(floors)) > 1 else floors[0])

    @property
    def output_groups(self) -> dict[str, int]:
        """Logits, log scales, means and any couplings."""
        K, L = self.n_components, self.n_targets
        groups = {
            "logits": K,
            "log_scales": K if self.covariance == "spherical" else K * L,
            "means": K * L,
        }
        return groups | ({"couplings": K * L * (L - 1) // 2} if self.covariance == "full" else {})

    @property
    def target_width(self) -> int:
        """One column for each target."""
        return self.n_targets

    def _core_options(self) -> dict[str, list[float]]:
        return super()._core_options() | {
            "covariance": [_COVARIANCES.index(self.covariance)],
            "min_scale": np.broadcast_to(self.min_scale, self.n_targets).tolist(),
        }

    def _prediction(self, parameters: Array) -> Array:
        return self._distribution(parameters).mean()

    def _distribution(self, parameters: Array) -> Mixture:
        table = parameters.astype(np.float64).reshape(len(parameters), -1, self.n_components)
        table[:, 0] /= table[:, 0].sum(axis=1, keepdims=True)
        return self._mixture_of(table, np.zeros(self.n_targets), np.ones(self.n_targets))

    def _mixture_of(self, table: Array, center: Array, scale: Array) -> Mixture:
        """Turn (n, group, any K) activated outputs, in place, into ``center + scale * y``."""
        L = self.n_targets
        n_scales = 1 if self.covariance == "spherical" else L
        table = table.swapaxes(1, 2)
        weights, scales = table[..., 0], table[..., 1 : 1 + n_scales]
        means, couplings = (
            table[..., 1 + n_scales : 1 + n_scales + L],
            table[..., 1 + n_scales + L :],
        )
        means *= scale
        means += center
        scales *= scale[:n_scales]
        if not couplings.size:
            return Mixture._of(Parameters(weights, means, np.broadcast_to(scales, means.shape)))
        factors = np.tile(np.eye(L), (*weights.shape, 1, 1))
        rows, columns = np.tril_indices(L, -1)
        factors[..., rows, columns] = couplings * (scale[rows] / scale[columns])
        factors /= scales[..., None]
        return Mixture._of(Parameters.correlated(weights, means, factors))

    def _outputs_for(self, weights: Array, means: Array, scales: Array) -> Array:
        """Return the outputs that give (K,) weights, (K, L) means and (K, L) scales."""
        if self.covariance == "spherical":
            scales = np.sqrt(np.mean(scales**2, axis=1))
        # A scale at or below the floor cannot be reached, so it starts just above.
        floors = np.asarray(self.min_scale)
        excess = np.maximum(scales - floors, floors / 100)
        outputs = np.concatenate([np.log(weights), np.log(excess).T.ravel(), means.T.ravel()])
        return np.pad(outputs, (0, self.n_outputs - len(outputs)))


def _moderation(variances: Array) -> Array:
    """Return the factor by which uncertainty shrinks a logit (PRML 4.154)."""
    return 1 / np.sqrt(1 + np.pi / 8 * variances)

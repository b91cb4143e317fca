"""Laplace's approximation to the posterior over a network's weights (PRML 5.7)."""

from dataclasses import dataclass, field

import numpy as np

from mixlet import _threads
from mixlet._checks import Array
from mixlet.mixture import Mixture
from mixlet.network.network import Network, Rows
from mixlet.training.penalties import Group


@dataclass(frozen=True, eq=False)
class Posterior:
    """What training under the evidence found: ``result.posterior``.

    Attributes
    ----------
    log_evidence : float
        The log-probability of the targets, with the weights integrated out (PRML 5.175). Compare it
        between models of the same data; higher is better.
    n_effective : float
        The number of weights that the data determine, PRML's gamma.
    noise : float or None
        For squared error, the standard deviation of the noise.
    penalties : dict
        The prior precision, PRML's alpha, of each of `weight_groups`. For squared error, the
        matching `weight_decay` is that times ``noise**2``.
    relevance : ndarray of shape (n_inputs,)
        The root mean square, over the training rows, of the outputs' derivative by each input.
    precisions : ndarray of shape (n_weights,)
        The prior precision of each weight, biases included.
    root : ndarray of shape (n_weights, n_weights)
        The covariance of the weights is ``root.T @ root``.
    network : Network
        A float64 copy, with the most probable weights.
    """

    log_evidence: float
    n_effective: float
    noise: float | None
    penalties: dict[Group, float]
    relevance: Array = field(repr=False)
    precisions: Array = field(repr=False)
    root: Array = field(repr=False)
    network: Network = field(repr=False)

    def output_covariance(self, X: Rows, *, n_threads: int | None = None) -> Array:
        """Return the uncertainty of `Network.forward` that comes from the weights.

        Parameters
        ----------
        X : array_like of shape (n, n_inputs)
        n_threads : int, optional

        Returns
        -------
        ndarray of shape (n, n_outputs, n_outputs)
        """
        net, n_threads = self.network, _threads.count(n_threads)
        return net.engine.output_covariance(
            net.own_weights, net.core_inputs(X), self.root, net.n_outputs, n_threads
        )

    def predict(self, X: Rows) -> Array:
        """Predict as `Network.predict` does, but with moderated class probabilities (PRML 5.190).

        Parameters
        ----------
        X : array_like of shape (n, n_inputs)

        Returns
        -------
        ndarray of shape (n,), (n, n_targets) or (n, n_classes)
        """
        moderated = self.network.loss.moderated(self.network.forward(X), self.output_covariance(X))
        return self.network.predict(X) if moderated is None else moderated

    def std(self, X: Rows, noise: bool = True) -> Array:
        """Return the error bars of a regression (PRML 5.173).

        Parameters
        ----------
        X : array_like of shape (n, n_inputs)
        noise : bool
            Whether the bars are for a new measurement, or for the curve itself.

        Returns
        -------
        ndarray of shape (n,), or (n, n_targets)
        """
        variances = np.diagonal(self._regression_covariance(X, noise), axis1=1, axis2=2)
        return self.network.loss.squeeze(np.sqrt(variances))

    def predict_dist(self, X: Rows) -> Mixture:
        """Return a regression's Gaussian predictive distribution (PRML 5.172).

        Parameters
        ----------
        X : array_like of shape (n, n_inputs)

        Returns
        -------
        Mixture
        """
        covariances = self._regression_covariance(X, noise=True)[:, None]
        means = self.network.forward(X)[:, None]
        return Mixture(np.ones((len(means), 1)), means, covariances=covariances)

    def _regression_covariance(self, X: Rows, noise: bool) -> Array:
        if self.noise is None:
            raise TypeError("error bars are for SquaredError; see predict and output_covariance")
        return self.output_covariance(X) + noise * self.noise**2 * np.eye(self.network.n_outputs)

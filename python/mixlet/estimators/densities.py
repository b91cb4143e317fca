"""The task of a mixture density network."""

from __future__ import annotations

from dataclasses import replace

import numpy as np
from scipy.special import chdtri

from mixlet import _core, init
from mixlet._checks import Array
from mixlet.censoring import is_censored
from mixlet.estimators.model import Member
from mixlet.estimators.tasks import Task
from mixlet.graph import layered
from mixlet.losses import MixtureNLL, SquaredError
from mixlet.network import Network
from mixlet.posterior import Posterior
from mixlet.rows import RowView

_CLUSTERED_ROWS = 5000


class Densities(Task):
    """Density estimation, in which widening multiplies every component's scale.

    Parameters
    ----------
    loss : MixtureNLL
    exact_floors : ndarray of shape (n_targets,)
        The floors for simple members, which cannot collapse onto single rows.
    T : ndarray of shape (n, n_targets)
    counts : ndarray of shape (n,) or None
    seed : int
    """

    loss: MixtureNLL
    widenings = np.linspace(-1.5, 2.4, 14)

    def __init__(
        self, loss: MixtureNLL, exact_floors: Array, T: Array, counts: Array | None, seed: int
    ) -> None:
        super().__init__(loss)
        # Regression gives the better estimate of the noise, where it applies.
        if (
            all(f.is_gaussian for f in loss.families)
            and not is_censored(T)
            and not np.isnan(T).any()
        ):
            self.evidence_loss = SquaredError(loss.n_targets)
        self._exact_loss = replace(loss, min_scale=tuple(exact_floors))
        some = np.random.default_rng(seed).permutation(len(T))[:_CLUSTERED_ROWS]
        self._clusters = init.kmeans(
            Network.mlp(1, [], loss),
            T[some],
            sample_weight=None if counts is None else counts[some],
            random_state=seed,
        )

    def initialise(self, net: Network) -> None:
        """Start a wide component on each cluster of the targets, to find rare branches."""
        if net.loss != self.loss:
            return
        found = self._clusters
        init.mixture(net, np.sqrt(found.weights), found.means, np.maximum(found.scales, 0.5))

    def widen(self, net: Network, amount: float) -> Network:
        """Multiply the scales' excess over the floor by ``exp(amount)``."""
        weights, graph = net.weights.copy(), net.topology
        weights[graph.offsets[graph.outputs[self.loss.outputs_of("log_scales")]]] += amount
        return net.copy(weights=weights)

    def assess(self, member: Member, X: RowView, T: Array) -> Array:
        """Return the negative log-likelihoods."""
        if member.leverage is None:
            return super().assess(member, X, T)
        return -self.loss._distribution([member._core(X.rows())], 1).logpdf(T)[:, None]

    def from_evidence(
        self, member: Member, posterior: Posterior, X: RowView, T: Array, counts: Array | None
    ) -> Member:
        """Return a mixture network that predicts what Laplace's approximation does.

        Its components share the regression's mean, and their scales stand for the uncertainty in
        the noise, which makes Student's t. The output weights' part of the variance varies by row;
        that of the hidden weights is averaged.
        """
        if self.evidence_loss == self.loss:
            return member
        net, K, L = posterior.network, self.loss.n_components, self.loss.n_targets
        graph = net.topology
        counts = np.ones(len(T)) if counts is None else counts
        freedom = max(counts.sum() - posterior.n_effective / L, 1.0)
        noise = np.einsum("n,nl->l", counts, (net.forward(X, n_threads=1) - T) ** 2) / freedom
        noise = np.maximum(noise, 1e-14) if L > 1 else np.array([posterior.noise]) ** 2

        last = graph.links_into(graph.outputs[0])
        curvature = (
            net.hessian(X, T, counts, kind="gauss_newton", n_threads=1)[last, last] / noise.mean()
        )
        root = _core.posterior_root(curvature, posterior.precisions[last])
        varying = np.square(
            _with_outputs(net, SquaredError(len(root)), root).forward(X, n_threads=1)
        ).sum(axis=1)
        constant = noise + max(
            0.0, np.mean(posterior.output_covariance(X, n_threads=1)[:, 0, 0] - varying)
        )

        rows = np.zeros((self.loss.n_outputs, len(root)))
        rows[self.loss.outputs_of("means")] = (
            net.weights[last.start :].reshape(L, -1).repeat(K, axis=0)
        )
        mixture = _with_outputs(net, self._exact_loss, rows)
        spreads = np.sqrt(freedom / chdtri(freedom, (np.arange(K) + 0.5) / K))
        means = rows[self.loss.outputs_of("means"), 0].reshape(L, K).T
        init.mixture(mixture, np.ones(K), means, np.outer(spreads, np.sqrt(constant)))
        leverage = _with_outputs(net, SquaredError(len(root)), root / np.sqrt(constant.mean()))
        return replace(member, network=mixture, leverage=leverage)


def _with_outputs(net: Network, loss: MixtureNLL | SquaredError, rows: Array) -> Network:
    """Return a float32 perceptron with `net`'s hidden layers, and these output weights."""
    graph = net.topology
    hidden = np.bincount(np.delete(graph.depths, graph.outputs))[1:].tolist()
    activation = graph.activations[net.n_inputs + 1]
    skip = bool(hidden) and graph.fan_in[-1] > hidden[-1] + 1
    topology = layered(net.n_inputs, hidden, loss.n_outputs, activation, skip).topology()
    weights = np.concatenate([net.weights[: graph.offsets[graph.outputs[0]]], rows.ravel()])
    return Network._of(topology, loss, weights.astype(np.float32))

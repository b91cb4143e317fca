"""The task of a mixture density network."""

from __future__ import annotations

from dataclasses import replace
from math import ceil

import numpy as np
from scipy.special import chdtri

from mixlet import _core, init
from mixlet._checks import Array
from mixlet.censoring import is_censored
from mixlet.estimators import policy
from mixlet.estimators.model import Member
from mixlet.estimators.rows import Rows
from mixlet.estimators.tasks import Task
from mixlet.graph import layered
from mixlet.losses import MixtureNLL, SquaredError
from mixlet.network import Network
from mixlet.posterior import Posterior
from mixlet.rows import RowView

_CLUSTERED_ROWS = 5000
_SURVEYED_ROWS = 200
_LEAST_PROMINENCE = 0.001


class Densities(Task):
    """Density estimation, in which widening multiplies every component's scale.

    Parameters
    ----------
    loss : MixtureNLL
    exact_floors : ndarray of shape (n_targets,)
        The floors for simple members, which cannot collapse onto single rows.
    rows : Rows
    seed : int
    may_grow : bool
        Whether the number of components is open.
    """

    loss: MixtureNLL
    widenings = np.linspace(-1.5, 2.4, 14)

    def __init__(
        self, loss: MixtureNLL, exact_floors: Array, rows: Rows, seed: int, may_grow: bool
    ) -> None:
        super().__init__(loss)
        self._exact_floors, self._seed, self._may_grow = exact_floors, seed, may_grow
        T, counts = rows.T, rows.counts
        # Regression gives the better estimate of the noise, where it applies.
        if (
            all(f.is_gaussian for f in loss.families)
            and not is_censored(T)
            and not np.isnan(T).any()
        ):
            self.evidence_loss = SquaredError(loss.n_targets)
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

    def enlarged(self, members: list[Member], rows: Rows) -> Densities | None:
        """Return the task with more components, if the members have run out of them."""
        if not self._may_grow:
            return None
        K = self.loss.n_components
        larger = replace(self.loss, n_components=policy.GROWTH * K)
        if len(rows) < policy.ROWS_PER_OUTPUT * larger.n_outputs:
            return None
        X = rows.X[rows.indices[:: ceil(len(rows) / _SURVEYED_ROWS)]]
        crowded = 0.0
        for member in members:
            dist = self.loss._distribution([replace(member, weight=1.0)._core(X)], 1)
            n_peaks = np.isfinite(dist.modes(_LEAST_PROMINENCE).masses).sum(axis=1)
            crowded += member.weight * np.mean(n_peaks > policy.FULL_AT * K)
        if crowded < policy.CROWDED_ROWS:
            return None
        return Densities(larger, self._exact_floors, rows, self._seed, may_grow=True)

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
        mixture = _with_outputs(net, replace(self.loss, min_scale=tuple(self._exact_floors)), rows)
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

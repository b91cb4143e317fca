"""A simple network under the evidence, as one with a whole mixture's outputs."""

import numpy as np
from scipy.special import chdtri

from mixlet import _core, init, tuning
from mixlet._checks import Array
from mixlet.data.rows import RowView
from mixlet.losses import Loss, MixtureNLL, SquaredError
from mixlet.network import blocks
from mixlet.network.network import Network
from mixlet.training.posterior import Posterior


def as_mixture(
    posterior: Posterior, loss: MixtureNLL, X: RowView, T: Array, weights: Array
) -> tuple[Network, Network]:
    """Return a mixture network that predicts what Laplace's approximation does, and its leverage.

    Its components share the regression's mean, and their scales stand for the uncertainty in the
    noise, which makes Student's t. The output weights' part of the variance varies by row; that of
    the hidden weights is averaged.
    """
    net, K, L = posterior.network, loss.n_components, loss.n_targets
    freedom = max(weights.sum() - posterior.n_effective / L, 1.0)
    noise = np.einsum("n,nl->l", weights, (net.forward(X, n_threads=1) - T) ** 2) / freedom
    least = max(10 ** (-(len(T) - 2) / tuning.ROWS_PER_DIGIT), 1e-7)
    noise = np.maximum(noise if L > 1 else np.square(np.asarray(posterior.noise)), least**2)

    last = net.topology.links_into(net.topology.outputs[0])
    curvature = net.hessian(X, T, weights, kind="gauss_newton", n_threads=1)[last, last]
    root = _core.posterior_root(curvature / noise.mean(), posterior.precisions[last])
    terms = _with_outputs(net, SquaredError(len(root)), root).forward(X, n_threads=1)
    whole = net.engine.output_covariance(net.own_weights, net.core_inputs(X), posterior.root, 1, 1)[
        :, 0, 0
    ]
    constant = noise + max(0.0, np.mean(whole - np.square(terms).sum(axis=1)))

    rows = np.zeros((loss.n_outputs, len(root)))
    rows[loss.outputs_of("means")] = net.weights[last.start :].reshape(L, -1).repeat(K, axis=0)
    mixture = _with_outputs(net, loss, rows)
    spreads = np.sqrt(freedom / chdtri(freedom, (np.arange(K) + 0.5) / K))
    means = rows[loss.outputs_of("means"), 0].reshape(L, K).T
    init.mixture(mixture, np.ones(K), means, np.outer(spreads, np.sqrt(constant)))
    return mixture, _with_outputs(net, SquaredError(len(root)), root / np.sqrt(constant.mean()))


def repeated(net: Network, loss: MixtureNLL) -> Network:
    """Return a network for `loss` whose components are copies of this one's."""
    first = net.topology.offsets[net.topology.outputs[0]]
    rows = net.weights[first:].reshape(net.n_outputs, -1)
    return _with_outputs(net, loss, rows.repeat(loss.n_outputs // net.n_outputs, axis=0))


def _with_outputs(net: Network, loss: Loss, rows: Array) -> Network:
    """Return a float32 network with `net`'s hidden units, and outputs that have these weights."""
    graph, builder = net.topology, blocks.Builder.without_outputs(net)
    builder.add(graph.sources[graph.links_into(graph.outputs[0])], rows)
    return builder.network(loss, "float32")

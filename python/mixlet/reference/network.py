"""Forward propagation and backpropagation (PRML 5.3.1), unit by unit and all rows at once."""

from collections.abc import Callable

import numpy as np
from numpy.typing import ArrayLike
from scipy.special import expit

from mixlet._checks import Array
from mixlet.data.censoring import is_censored
from mixlet.network.network import Network
from mixlet.network.topology import BIAS, Topology
from mixlet.reference.losses import LOSSES

# h(a) and h'(a)
_ACTIVATIONS: dict[str, tuple[Callable[[Array], Array], Callable[[Array], Array]]] = {
    "identity": (lambda a: a, np.ones_like),
    "tanh": (np.tanh, lambda a: 1 - np.tanh(a) ** 2),
    "sigmoid": (expit, lambda a: expit(a) * expit(-a)),
    "relu": (lambda a: np.maximum(a, 0), lambda a: np.heaviside(a, 0)),
    "silu": (lambda a: a * expit(a), lambda a: expit(a) * (1 + a * expit(-a))),
    "sin": (np.sin, np.cos),
}


def forward(net: Network, X: ArrayLike) -> Array:
    """Compute the raw outputs in float64.

    Parameters
    ----------
    net : Network
    X : array_like of shape (n, n_inputs)

    Returns
    -------
    ndarray of shape (n, n_outputs)
    """
    _, z = _propagate(net.topology, net.weights.astype(float), _columns(X))
    return z[net.topology.outputs].T


def error_and_gradient(
    net: Network,
    X: ArrayLike,
    T: ArrayLike,
    sample_weight: ArrayLike | None = None,
    weight_decay: float = 0.0,
    weights: ArrayLike | None = None,
) -> tuple[float, Array]:
    """Compute the summed error, with any penalty, and its gradient, in float64.

    Parameters
    ----------
    net : Network
    X, T, sample_weight, weight_decay
        As for `mixlet.train`.
    weights : array_like of shape (n_weights,), optional
        To use in place of the network's.

    Returns
    -------
    error : float
    gradient : ndarray of shape (n_weights,)
    """
    graph = net.topology
    w = np.asarray(net.weights if weights is None else weights, dtype=float)
    a, z = _propagate(graph, w, _columns(X))
    errors, output_deltas = LOSSES[type(net.loss).__name__](
        net.loss, z[graph.outputs].T, _columns(T)
    )
    counts = np.ones(len(errors)) if sample_weight is None else np.asarray(sample_weight, float)

    by_z = np.zeros_like(z)  # dE/dz, for each unit and row
    by_z[graph.outputs] = counts * output_deltas.T
    gradient = np.empty_like(w)
    for j in reversed(graph.order):
        links = graph.links_into(j)
        sources = graph.sources[links]
        delta = _ACTIVATIONS[graph.activations[j]][1](a[j]) * by_z[j]  # (5.56)
        gradient[links] = z[sources] @ delta  # (5.53)
        by_z[sources] += np.outer(w[links], delta)

    decayed = np.where(graph.is_bias, 0, w)
    penalty = weight_decay / 2 * decayed @ decayed  # (5.112)
    return float(counts @ errors + penalty), gradient + weight_decay * decayed


def _propagate(graph: Topology, w: Array, X: Array) -> tuple[Array, Array]:
    """Return every unit's summed input a and value z, each of shape (n_units, n)."""
    a = np.zeros((len(graph.names), len(X)))
    z = np.zeros_like(a)
    z[BIAS] = 1
    z[graph.inputs] = X.T
    for j in graph.order:
        links = graph.links_into(j)
        a[j] = w[links] @ z[graph.sources[links]]  # (5.48)
        z[j] = _ACTIVATIONS[graph.activations[j]][0](a[j])  # (5.49)
    return a, z


def _columns(values: ArrayLike) -> Array:
    array = np.asarray(values, dtype=None if is_censored(values) else float)
    return array.reshape(len(array), -1)

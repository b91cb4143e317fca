"""Ways to set a network's first weights. Each changes the network in place."""

import os
import threading
from collections.abc import Mapping
from dataclasses import dataclass
from functools import cache
from typing import Any

import numpy as np
from numpy.typing import ArrayLike

from mixlet import _checks
from mixlet._checks import Array, Seed
from mixlet.data.censoring import is_censored
from mixlet.data.rows import as_rows
from mixlet.losses import MixtureNLL
from mixlet.network.network import Network

__all__ = ["Clusters", "kmeans", "mixture", "normal"]

# KMeans lowers the process's BLAS limit and then restores it, so two at once would leave it low.
_LIMITS = threading.Lock()
if hasattr(os, "register_at_fork"):
    os.register_at_fork(
        before=_LIMITS.acquire, after_in_parent=_LIMITS.release, after_in_child=_LIMITS.release
    )


def normal(net: Network, std: float | Mapping[str, float] = 1.0, random_state: Seed = None) -> None:
    """Draw the weights, biases included, from normal distributions with mean zero.

    Parameters
    ----------
    net : Network
    std : float, or dict of str to float
        One standard deviation, or one for each kind of receiving unit: ``"hidden"``, ``"outputs"``,
        or a key of ``net.loss.output_groups``, such as ``"logits"``, ``"log_scales"`` and
        ``"means"``. The weights of kinds that are left out stay as they are.
    random_state : int or Generator, optional
        By default the draws are seeded by the present weights, so that they can be repeated
        whenever the network's own seed was given.
    """
    groups = net.loss.output_groups
    kinds = np.full(len(net.topology.names), "hidden", dtype=object)
    kinds[net.topology.outputs] = np.repeat(list(groups), list(groups.values()))
    if not isinstance(std, Mapping):
        std = {"hidden": std, "outputs": std}
    spreads = dict.fromkeys(groups, std["outputs"]) if "outputs" in std else {}
    spreads.update(std)

    if random_state is None:
        random_state = np.random.default_rng(net.weights[:64].view(np.uint32))
    draws = _checks.generator(random_state).standard_normal(net.n_weights)
    weights = net.weights.copy()
    for kind, spread in spreads.items():
        _checks.choice(kind, "each key of std", dict.fromkeys(["hidden", "outputs", *groups]))
        chosen = np.repeat(kinds == kind, net.topology.fan_in)
        weights[chosen] = _checks.number(spread, "std") * draws[chosen]
    net.weights = weights


def mixture(net: Network, weights: ArrayLike, means: ArrayLike, scales: ArrayLike) -> None:
    """Set the output biases so that, but for the other weights, the network predicts this mixture.

    Parameters
    ----------
    net : Network
        Its loss must be `MixtureNLL`, and every output must have a bias.
    weights : array_like of shape (K,)
        Positive.
    means : array_like of shape (K,) or (K, L)
    scales : array_like of shape (K,) or (K, L)
        Standard deviations. A spherical mixture takes their root mean square over the targets.
    """
    loss = _mixture_loss(net)
    K, L = loss.n_components, loss.n_targets
    weights = _parameter(weights, "weights", [(K,)], positive=True)
    means = _parameter(means, "means", [(K,), (K, 1)] if L == 1 else [(K, L)], positive=False)
    scales = _parameter(scales, "scales", [(K,), (K, L)], positive=True)
    biases = loss.outputs_for(
        weights / weights.sum(), means.reshape(K, L), np.broadcast_to(scales.reshape(K, -1), (K, L))
    )
    topology = net.topology
    positions = topology.offsets[topology.outputs]
    if (unbiased := topology.outputs[~topology.is_bias[positions]]).size:
        raise ValueError(f"the output {topology.names[unbiased[0]]!r} has no bias to set")
    flat = net.weights.copy()
    flat[positions] = biases
    net.weights = flat


@dataclass(frozen=True)
class Clusters:
    """The clusters that `kmeans` found, in ascending order of the first target.

    Attributes
    ----------
    labels : ndarray of shape (n,)
        Each row's cluster.
    weights : ndarray of shape (K,)
        Their proportions.
    means, scales : ndarray of shape (K,), or (K, L) for several targets
        Their centres and standard deviations, in the targets.
    """

    labels: Array
    weights: Array
    means: Array
    scales: Array


def kmeans(
    net: Network,
    T: ArrayLike,
    X: ArrayLike | None = None,
    *,
    sample_weight: ArrayLike | None = None,
    random_state: Seed = None,
) -> Clusters:
    """Set a mixture's output biases from k-means clusters of the targets.

    Parameters
    ----------
    net : Network
        As for `mixture`.
    T : array_like of shape (n,) or (n, L)
        As the loss takes them. A lognormal target is clustered by its logarithm, an interval by its
        middle or its finite end, and a gap by the target's mean.
    X : array_like of shape (n, n_inputs), optional
        If given, cluster the joint (X, T). Columns are standardised for the clustering.
    sample_weight : array_like of shape (n,), optional
        How many times each row counts.
    random_state : int or Generator, optional

    Returns
    -------
    Clusters
    """
    loss = _mixture_loss(net)
    K, L = loss.n_components, loss.n_targets
    targets = loss.typical_targets(T, "T")
    is_known = ~np.isnan(targets)
    if L == 1 and not is_censored(T):
        _checks.finite(T, "T")
    typical = np.nansum(targets, axis=0) / np.maximum(is_known.sum(axis=0), 1)
    points = targets = np.where(is_known, targets, typical)
    if X is not None:
        inputs = _matrix(X, "X", net.n_inputs)
        if len(inputs) != len(targets):
            raise ValueError(f"X has {len(inputs)} rows, but T has {len(targets)}")
        points = np.hstack([targets, inputs])
    n = len(points)
    counts = np.ones(n) if sample_weight is None else _checks.sample_weights(sample_weight, n)
    labels = _cluster(points, counts, K, _checks.generator(random_state))

    # Clusters that are empty (there are too few distinct rows) or flat borrow from the whole.
    overall_mean, overall_scale = _moments(targets, counts)
    weights = np.bincount(labels, counts, minlength=K) / counts.sum()
    means, scales = np.tile(overall_mean, (K, 1)), np.tile(overall_scale / K, (K, 1))
    for k in np.flatnonzero(weights):
        means[k], scales[k] = _moments(targets[labels == k], counts[labels == k], scales[k])
    weights[weights == 0] = weights[weights > 0].min() / K

    order = np.argsort(means[:, 0], kind="stable")
    targets_axis = 0 if L == 1 else slice(None)
    clusters = Clusters(
        np.argsort(order)[labels],
        weights[order] / weights.sum(),
        means[order, targets_axis],
        scales[order, targets_axis],
    )
    mixture(net, clusters.weights, clusters.means, clusters.scales)
    return clusters


def _cluster(points: Array, counts: Array, n_clusters: int, random: np.random.Generator) -> Array:
    # Merging equal rows makes a weight of 3 and three copies the very same problem.
    used = counts > 0
    order = np.lexsort(points[used].T[::-1])  # several times faster than np.unique by rows
    ordered = points[used][order]
    starts = np.flatnonzero(np.r_[True, (ordered[1:] != ordered[:-1]).any(axis=1)])
    distinct, totals = ordered[starts], np.add.reduceat(counts[used][order], starts)
    center, scale = _moments(distinct, totals)
    return _k_means(
        (distinct - center) / scale, totals, n_clusters, 3, random, (points - center) / scale
    )


def cluster_labels(points: Array, n_clusters: int, seed: int) -> Array:
    """Return the (n,) clusters of (n, any) points, from one quick run of k-means."""
    distinct, totals = np.unique(points, axis=0, return_counts=True)
    return _k_means(distinct, totals, n_clusters, 1, np.random.default_rng(seed), points)


def _k_means(
    distinct: Array,
    totals: Array,
    n_clusters: int,
    n_runs: int,
    random: np.random.Generator,
    points: Array,
) -> Array:
    from sklearn.cluster import KMeans

    model = KMeans(
        min(n_clusters, len(distinct)), n_init=n_runs, random_state=random.integers(2**31)
    )
    # With more threads the result would depend on their number, and could hang after a fork.
    with _LIMITS, _thread_pools().limit(limits=1):
        return np.asarray(model.fit(distinct, sample_weight=totals).predict(points))


@cache
def _thread_pools() -> Any:
    from threadpoolctl import ThreadpoolController

    return ThreadpoolController()


def _moments(values: Array, counts: Array, if_flat: Array | float = 1.0) -> tuple[Array, Array]:
    mean = np.average(values, axis=0, weights=counts)
    spread = np.sqrt(np.average((values - mean) ** 2, axis=0, weights=counts))
    return mean, np.where(np.ptp(values[counts > 0], axis=0) > 0, spread, if_flat)


def _mixture_loss(net: Network) -> MixtureNLL:
    if not isinstance(net.loss, MixtureNLL):
        raise TypeError(f"the network's loss must be MixtureNLL, not {net.loss}")
    return net.loss


def _matrix(values: ArrayLike, name: str, width: int) -> Array:
    array = _checks.finite(values, name)
    return array.reshape(as_rows(array, name, width)[1], width)


def _parameter(
    values: ArrayLike, name: str, shapes: list[tuple[int, ...]], positive: bool
) -> Array:
    array = _checks.finite(values, name)
    if array.shape not in shapes:
        raise ValueError(
            f"{name} must have shape {' or '.join(map(str, shapes))}, not {array.shape}"
        )
    if positive:
        _checks.require_all(array > 0, array, name, "positive numbers")
    return array

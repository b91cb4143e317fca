"""Each loss, as a function of (n, n_outputs) outputs y and (n, width) targets t.

It returns the (n,) errors, and their (n, n_outputs) derivatives by the outputs.
"""

from __future__ import annotations

from collections.abc import Callable
from typing import Any

import numpy as np
from scipy.special import expit, log_expit, log_softmax

from mixlet import losses
from mixlet._checks import Array


def squared_error(loss: losses.SquaredError, y: Array, t: Array) -> tuple[Array, Array]:
    """PRML 5.11 and 5.18."""
    return np.sum((y - t) ** 2, axis=1) / 2, y - t


def binary_cross_entropy(
    loss: losses.BinaryCrossEntropy, y: Array, t: Array
) -> tuple[Array, Array]:
    """PRML 5.23, with the sigmoid applied here."""
    return -np.sum(t * log_expit(y) + (1 - t) * log_expit(-y), axis=1), expit(y) - t


def softmax_cross_entropy(
    loss: losses.SoftmaxCrossEntropy, y: Array, t: Array
) -> tuple[Array, Array]:
    """PRML 5.24 and 5.25."""
    one_of_k = t == np.arange(loss.n_classes)
    log_p = log_softmax(y, axis=1)
    return -log_p[one_of_k], np.exp(log_p) - one_of_k


def mixture_nll(loss: losses.MixtureNLL, y: Array, t: Array) -> tuple[Array, Array]:
    """PRML 5.148 to 5.157."""
    n, K, L = len(y), loss.n_components, loss.n_targets
    n_scales = 1 if loss.covariance == "spherical" else L
    groups = y.reshape(n, -1, K).swapaxes(1, 2)  # (n, K, group)
    logits, log_scales, mu, couplings = np.split(groups, np.cumsum([1, n_scales, L]), axis=2)
    log_pi = log_softmax(logits[:, :, 0], axis=1)  # (5.150)
    excess = np.exp(log_scales)
    sigma = np.asarray(loss.min_scale) + excess  # (5.151)

    # The precision is A' diag(sigma)^-2 A, with A unit lower triangular.
    below = np.tril_indices(L if loss.covariance == "full" else 0, -1)
    A = np.tile(np.eye(L), (n, K, 1, 1))
    A[:, :, *below] = couplings
    residual = mu - t[:, None]
    z = np.einsum("nkij,nkj->nki", A, residual) / sigma

    log_joint = log_pi - np.sum(z**2 / 2 + np.log(sigma * np.sqrt(2 * np.pi)), axis=2)
    log_p = np.logaddexp.reduce(log_joint, axis=1)  # (5.153)
    gamma = np.exp(log_joint - log_p[:, None])[:, :, None]  # (5.154)

    by_logits = np.exp(log_pi)[:, :, None] - gamma  # (5.155)
    by_means = gamma * np.einsum("nkij,nki->nkj", A, z / sigma)  # (5.156)
    by_scales = gamma * (1 - z**2) * excess / sigma  # (5.157), which early printings have wrong
    by_scales = by_scales.reshape(n, K, n_scales, -1).sum(axis=3)
    by_couplings = gamma * (z / sigma)[:, :, below[0]] * residual[:, :, below[1]]
    deltas = np.concatenate([by_logits, by_scales, by_means, by_couplings], axis=2)
    return -log_p, deltas.swapaxes(1, 2).reshape(n, -1)


LOSSES: dict[str, Callable[[Any, Array, Array], tuple[Array, Array]]] = {
    "SquaredError": squared_error,
    "BinaryCrossEntropy": binary_cross_entropy,
    "SoftmaxCrossEntropy": softmax_cross_entropy,
    "MixtureNLL": mixture_nll,
}

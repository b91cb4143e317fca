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
    log_pi = log_softmax(y[:, :K], axis=1)  # (5.150)
    excess = np.exp(y[:, K : 2 * K])
    sigma = loss.min_scale + excess  # (5.151)
    mu = y[:, 2 * K :].reshape(n, L, K)  # (5.152)

    residual = mu - t[:, :, None]
    distance = np.sum(residual**2, axis=1) / sigma**2
    log_joint = log_pi - distance / 2 - L * np.log(sigma * np.sqrt(2 * np.pi))
    log_p = np.logaddexp.reduce(log_joint, axis=1)  # (5.153)
    gamma = np.exp(log_joint - log_p[:, None])  # (5.154)

    by_logits = np.exp(log_pi) - gamma  # (5.155)
    by_means = (gamma / sigma**2)[:, None, :] * residual  # (5.156)
    by_scales = gamma * (L - distance) * excess / sigma  # (5.157), which early printings have wrong
    return -log_p, np.hstack([by_logits, by_scales, by_means.reshape(n, L * K)])


LOSSES: dict[str, Callable[[Any, Array, Array], tuple[Array, Array]]] = {
    "SquaredError": squared_error,
    "BinaryCrossEntropy": binary_cross_entropy,
    "SoftmaxCrossEntropy": softmax_cross_entropy,
    "MixtureNLL": mixture_nll,
}

"""Each loss, as a function of (n, n_outputs) outputs y and (n, width) targets t.

It returns the (n,) errors, and their (n, n_outputs) derivatives by the outputs.
"""

from collections.abc import Callable
from typing import Any

import numpy as np
from scipy.special import expit, log_expit, log_softmax

from mixlet import losses
from mixlet._checks import Array
from mixlet.reference.mixture import anchored_nll, mixture_nll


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


LOSSES: dict[str, Callable[[Any, Array, Array], tuple[Array, Array]]] = {
    "SquaredError": squared_error,
    "BinaryCrossEntropy": binary_cross_entropy,
    "SoftmaxCrossEntropy": softmax_cross_entropy,
    "MixtureNLL": mixture_nll,
    "AnchoredNLL": anchored_nll,
}

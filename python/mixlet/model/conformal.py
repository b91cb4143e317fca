"""Split conformal prediction on the predicted CDF, so that intervals keep their shape by row.

A row's score is -log of the smaller tail at its target. Far in a tail, where that loses its digits,
the score goes on in standard deviations, so a badly wrong model still gets finite intervals.
"""

import numpy as np

from mixlet._checks import Array
from mixlet.mixture import Mixture

_LEAST_TAIL = 1e-8
_ROUNDING = 1e-7  # added to the score, so that a target exactly at an end stays inside


def scores(dist: Mixture, y: Array) -> Array:
    """Return the (n,) or (n, L) scores."""
    tails = np.minimum(dist.cdf(y), dist.sf(y))
    y, (low, high) = y.reshape(tails.shape), dist.interval(1 - 2 * _LEAST_TAIL)
    beyond = np.maximum(np.maximum(low - y, y - high), 0) / dist.std()
    return np.asarray(beyond - np.log(np.maximum(tails, _LEAST_TAIL)))


def interval(dist: Mixture, sorted_scores: Array, coverage: float) -> tuple[Array, Array]:
    """Return the ends that hold a new target at least so often; infinite for too few scores."""
    rank = int(np.ceil((len(sorted_scores) + 1) * coverage - 1e-9))
    score = sorted_scores[max(rank, 1) - 1] + _ROUNDING if rank <= len(sorted_scores) else np.inf
    std = dist.std()
    tails = np.broadcast_to(np.clip(np.exp(-score), _LEAST_TAIL, 0.5), std.shape)
    beyond = np.maximum(score + np.log(_LEAST_TAIL), 0) * std
    return dist.ppf(tails) - beyond, dist.ppf(1 - tails) + beyond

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
    is_atom = np.array([family.is_clipped for family in dist.families])
    tails = np.minimum(
        dist.cdf(y), dist.sf(y) + (is_atom * dist.prob(y, y) if is_atom.any() else 0)
    )
    y, (low, high) = y.reshape(tails.shape), dist.interval(1 - 2 * _LEAST_TAIL)
    beyond = np.maximum(np.maximum(low - y, y - high), 0) / _unit(dist) * (tails < _LEAST_TAIL)
    return np.asarray(beyond - np.log(np.maximum(tails, _LEAST_TAIL)))


def interval(dist: Mixture, sorted_scores: Array, coverage: float) -> tuple[Array, Array]:
    """Return the ends that hold a new target at least so often; infinite for too few scores."""
    rank = int(np.ceil((len(sorted_scores) + 1) * coverage - 1e-9))
    score = sorted_scores[max(rank, 1) - 1] + _ROUNDING if rank <= len(sorted_scores) else np.inf
    std = _unit(dist)
    tails = np.broadcast_to(np.clip(np.exp(-score), _LEAST_TAIL, 0.5), std.shape)
    beyond = np.maximum(score + np.log(_LEAST_TAIL), 0) * std
    return dist.ppf(tails) - beyond, dist.ppf(1 - tails) + beyond


def _unit(dist: Mixture) -> Array:
    """Return the standard deviation; a discrete target's can be 0, so at least its step."""
    return np.maximum(dist.std(), np.squeeze([f.lattice[0] or 1e-300 for f in dist.families]))

"""Checks of predicted distributions against held-out targets.

In each, `dist` is a `Mixture` of n rows, `y` has shape (n,) or (n, L), and `sample_weight` (n,).
"""

from collections.abc import Callable
from dataclasses import dataclass
from typing import Any

import numpy as np
from numpy.typing import ArrayLike

from mixlet import _checks
from mixlet._checks import Array
from mixlet.mixture import Mixture
from mixlet.wrappers import predict_dist

__all__ = ["coverage", "coverage_scorer", "crps", "crps_scorer", "nll", "nll_scorer", "pit"]


def nll(dist: Mixture, y: ArrayLike, sample_weight: ArrayLike | None = None) -> float:
    """Return the mean negative log-likelihood, joint over the targets; lower is better."""
    return -average(dist.logpdf(y), sample_weight)


def crps(dist: Mixture, y: ArrayLike, sample_weight: ArrayLike | None = None) -> float:
    """Return the mean continuous ranked probability score, in y's units; lower is better."""
    return average(dist.crps(y), sample_weight)


def pit(dist: Mixture, y: ArrayLike) -> Array:
    """Return the (n,) or (n, L) CDFs at the targets, which are uniform for a calibrated model."""
    return dist.cdf(y)


def coverage(
    dist: Mixture, y: ArrayLike, level: float = 0.9, sample_weight: ArrayLike | None = None
) -> float:
    """Return the fraction of targets within the central intervals of probability `level`."""
    level = _checks.number(level, "level", below=1)
    return average(abs(pit(dist, y) - 0.5) <= level / 2, sample_weight)


@dataclass(frozen=True)
class _Scorer:
    """A metric as scikit-learn's `scoring=` takes it, negated so that greater is better."""

    metric: Callable[..., float]

    def __call__(
        self, model: Any, X: Any, y: ArrayLike, sample_weight: ArrayLike | None = None
    ) -> float:
        return -self.metric(predict_dist(model, X), y, sample_weight)

    def get_metadata_routing(self) -> Any:
        """Ask for the weights, when scikit-learn routes metadata."""
        from sklearn.utils.metadata_routing import MetadataRequest

        request = MetadataRequest(owner=repr(self))
        request.score.add_request(param="sample_weight", alias=True)
        return request

    def _accept_sample_weight(self) -> bool:
        """Answer the question that a search puts to each of several scorers."""
        return True


@dataclass(frozen=True)
class _CoverageError:
    level: float

    def __call__(self, dist: Mixture, y: ArrayLike, sample_weight: ArrayLike | None) -> float:
        return abs(coverage(dist, y, self.level, sample_weight) - self.level)


#: For ``scoring=``: minus `nll`.
nll_scorer = _Scorer(nll)
#: For ``scoring=``: minus `crps`.
crps_scorer = _Scorer(crps)


def coverage_scorer(level: float = 0.9) -> Callable[..., float]:
    """Return, for ``scoring=``, minus the distance between `coverage` and `level`."""
    return _Scorer(_CoverageError(level))


def average(scores: Array, sample_weight: ArrayLike | None) -> float:
    """Return the weighted mean of the rows' scores."""
    if sample_weight is None:
        return float(scores.mean())
    weights = _checks.sample_weights(sample_weight, len(scores))
    used = weights > 0  # the score of a dropped row may be infinite
    return float(np.average(scores[used], axis=0, weights=weights[used]).mean())

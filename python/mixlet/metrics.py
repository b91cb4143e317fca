"""Checks of predicted distributions against held-out targets.

In each, `dist` is a `Mixture` of n rows, `y` has shape (n,) or (n, L), and `sample_weight` (n,).
"""

from collections.abc import Callable
from dataclasses import dataclass
from typing import Any

import numpy as np
from numpy.typing import ArrayLike

from mixlet import _checks
from mixlet._checks import Array, Seed
from mixlet.data.censoring import ends, exposure_of, without_exposure
from mixlet.data.labels import as_numbers
from mixlet.mixture import Mixture
from mixlet.wrappers import predict_dist, require_exposure

__all__ = ["coverage", "coverage_scorer", "crps", "crps_scorer", "nll", "nll_scorer", "pit"]


def nll(dist: Mixture, y: ArrayLike, sample_weight: ArrayLike | None = None) -> float:
    """Return the mean negative log-likelihood, joint over the targets; lower is better.

    A value that `dist` rules out counts as a million times less likely than one near it.
    """
    return -average(log_scores(dist, y), sample_weight)


def log_scores(dist: Mixture, y: Any) -> Array:
    """Return `logpdf`, but finite: one surprising row must not make all models equally bad."""
    logs = dist.logpdf(y)
    if (is_ruled_out := np.isneginf(logs)).any():
        levels = dist.cdf_range(y)[1][is_ruled_out]
        dist, is_gap = dist[is_ruled_out], np.isnan(levels)
        nearest = dist.ppf(np.nan_to_num(levels).clip(1e-9, 1 - 1e-9))
        logs[is_ruled_out] = dist.logpdf(np.where(is_gap, np.nan, nearest)) + np.log(1e-6)
    return logs


def crps(dist: Mixture, y: ArrayLike, sample_weight: ArrayLike | None = None) -> float:
    """Return the mean continuous ranked probability score, in y's units; lower is better."""
    return average(dist.crps(y), sample_weight)


def pit(dist: Mixture, y: ArrayLike, random_state: Seed = 0) -> Array:
    """Return `Mixture.pit`: (n,) or (n, L) numbers that are uniform for a calibrated model."""
    return dist.pit(y, random_state)


def coverage(
    dist: Mixture, y: ArrayLike, level: float = 0.9, sample_weight: ArrayLike | None = None
) -> float:
    """Return the fraction of targets within the central intervals of probability `level`.

    Those include their ends, so with point masses a calibrated model covers more than `level`. A
    censored target counts by its chance of being inside.
    """
    lower, upper = ends(as_numbers(y, dist.families), "y")
    return _share_inside(dist, y, level, sample_weight, lower == upper)


def _share_inside(
    dist: Mixture, y: Any, level: float, sample_weight: ArrayLike | None, is_whole: Any
) -> float:
    """Count each target by the share of its CDF's range that is central, or where whole by any."""
    tail = (1 - _checks.number(level, "level", below=1)) / 2
    below, up_to = dist.cdf_range(y)
    overlap = np.minimum(up_to, 1 - tail) - np.maximum(below, tail)
    is_whole = np.reshape(is_whole, below.shape if np.size(is_whole) == below.size else -1) | (
        below >= up_to
    )
    shares = np.where(
        is_whole, overlap >= 0, overlap.clip(0) / np.where(is_whole, 1, up_to - below)
    )
    is_known = ~np.isnan(below)
    return average(np.where(is_known, shares, 0), sample_weight) / average(is_known, sample_weight)


@dataclass(frozen=True)
class _Scorer:
    """A metric as scikit-learn's `scoring=` takes it, negated so that greater is better."""

    metric: Callable[..., float]

    def __call__(
        self,
        model: Any,
        X: Any,
        y: ArrayLike,
        sample_weight: ArrayLike | None = None,
        exposure: ArrayLike | None = None,
    ) -> float:
        dist = predict_dist(model, X)
        if not isinstance(dist, Mixture):  # for a Dask array
            dist = dist.compute()
        exposure = exposure_of(y) if exposure is None else exposure
        require_exposure(model, exposure)
        dist = dist if exposure is None else dist.with_exposure(exposure)
        return -self.metric(dist, without_exposure(y), sample_weight)

    def get_metadata_routing(self) -> Any:
        """Ask for the weights and exposures, when scikit-learn routes metadata."""
        from sklearn.utils.metadata_routing import MetadataRequest

        request = MetadataRequest(owner=repr(self))
        for name in "sample_weight", "exposure":
            request.score.add_request(param=name, alias=True)
        return request

    def _accept_sample_weight(self) -> bool:
        """Answer the question that a search puts to each of several scorers."""
        return True


@dataclass(frozen=True)
class _CoverageError:
    level: float

    def __call__(self, dist: Mixture, y: ArrayLike, sample_weight: ArrayLike | None) -> float:
        return abs(_share_inside(dist, y, self.level, sample_weight, False) - self.level)


#: For ``scoring=``: minus `nll`.
nll_scorer = _Scorer(nll)
#: For ``scoring=``: minus `crps`.
crps_scorer = _Scorer(crps)


def coverage_scorer(level: float = 0.9) -> Callable[..., float]:
    """Return, for ``scoring=``, minus the distance between the coverage and `level`.

    A point mass on an interval's end counts only by its part within the level.
    """
    return _Scorer(_CoverageError(level))


def average(scores: Array, sample_weight: ArrayLike | None) -> float:
    """Return the weighted mean of the rows' scores."""
    if sample_weight is None:
        return float(scores.mean())
    weights = _checks.sample_weights(sample_weight, len(scores))
    used = weights > 0  # the score of a dropped row may be infinite
    return float(np.average(scores[used], axis=0, weights=weights[used]).mean())

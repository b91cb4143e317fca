"""Statistics of a column that a few wild values do not move, and network inputs made from them."""

from __future__ import annotations

import hashlib
from dataclasses import dataclass
from itertools import pairwise

import numpy as np

from mixlet._checks import Array
from mixlet.estimators.tables import Categories
from mixlet.rows import Feature

_MOST_CATEGORIES = 256  # rarer ones look like unknown ones
_REACH = 3  # beyond the training range by this many times its width, an input stops counting


@dataclass(frozen=True)
class Bulk:
    """A column's values, without gaps and wild ones. A weight of 3 is the same as three copies."""

    center: float
    spread: float  # the standard deviation; 0 if the column is constant
    low: float
    high: float
    quantiles: Array  # at evenly spaced levels
    step: float  # of the grid that the values were rounded to, or 0

    @classmethod
    def of(cls, column: Array, counts: Array | None) -> Bulk:
        """Describe an (n,) column."""
        values, weights = _distinct(column, counts)
        if not len(values):
            return cls(0.0, 0.0, 0.0, 0.0, np.zeros(1), 0.0)
        is_tame = ~_is_wild(values, weights)
        values, weights = values[is_tame], weights[is_tame]
        low, high = values[0], values[-1]
        unit = (values - low) / (high - low or 1)  # so that no square overflows
        mean = np.average(unit, weights=weights)
        spread = np.sqrt(np.average((unit - mean) ** 2, weights=weights)) * (high - low)
        if high - low <= 8 * np.spacing(max(abs(low), abs(high))):  # it varies only by rounding
            spread = 0.0
        quantiles = _quantiles(values, weights, np.linspace(0, 1, 1025))
        has_ties = len(values) < 0.8 * weights.sum()
        return cls(
            low + mean * (high - low),
            spread,
            low,
            high,
            quantiles,
            _step(values) if has_ties else 0.0,
        )

    def excludes(self, column: Array, counts: Array | None) -> Array:
        """Return which of the column's values are wild, and count."""
        is_outside = (column < self.low) | (column > self.high)
        return np.asarray(is_outside if counts is None else is_outside & (counts > 0))


def wild_values(column: Array, counts: Array | None) -> Array:
    """Return which of an (n,) column's values are wild, and count."""
    return Bulk.of(column, counts).excludes(column, counts)


def _distinct(column: Array, counts: Array | None) -> tuple[Array, Array]:
    known = ~np.isnan(column) if counts is None else ~np.isnan(column) & (counts > 0)
    if counts is None:
        values, repeats = np.unique(column[known], return_counts=True)
        return values.astype(np.float64), repeats.astype(np.float64)
    values, which = np.unique(column[known], return_inverse=True)
    return values.astype(np.float64), np.bincount(which, counts[known])


def _quantiles(values: Array, weights: Array, levels: Array | float) -> Array:
    cumulative = np.cumsum(weights)
    return np.asarray(values[np.searchsorted(cumulative, levels * cumulative[-1])])


def _is_wild(values: Array, weights: Array) -> Array:
    """Return which values lie beyond an empty stretch that is long for so few of them.

    One value must be 5 times as far from the median as all the others, and 20 values 62 times, so
    that a heavy tail or a rare branch stays.
    """
    distances = abs(values - _quantiles(values, weights, 0.5))
    n_far = len(values) // 10 + 2
    far = (
        np.argpartition(distances, -n_far)[-n_far:]
        if n_far < len(values)
        else np.arange(len(values))
    )
    far = far[np.argsort(-distances[far], kind="stable")]
    n_beyond, inner = np.cumsum(weights[far])[:-1], distances[far][1:]
    is_gap = (distances[far][:-1] / (2 + 3 * n_beyond) > inner) & (inner > 0)
    is_gap &= n_beyond <= 0.05 * weights.sum()
    edge = inner[is_gap].min(initial=np.inf)
    is_far = distances > edge
    # Many different values that keep together, not absurdly far away, are a branch all the same.
    is_near = is_far & (distances / 1000 < edge)
    is_branch = is_near.sum() >= 10 and np.ptp(distances[is_near]) < 0.5 * distances[is_near].min()
    return np.asarray(is_far & ~is_near if is_branch else is_far)


def _step(values: Array) -> float:
    gaps = np.diff(values)
    gaps = gaps[gaps > 1e-7 * (values[-1] - values[0])]
    if not len(gaps):
        return 0.0
    step = np.quantile(gaps, 0.1, method="lower")
    multiples = gaps[gaps < 20 * step] / step
    return float(step) if np.mean(abs(multiples - multiples.round().clip(1)) < 0.02) >= 0.8 else 0.0


class Inputs:
    """What the columns of the training data are like.

    Attributes
    ----------
    plain : ndarray of shape (n_inputs, 8)
        `Feature` rows: scaled numbers, flags for gaps, and a flag for each category. Constant and
        repeated columns have none.
    is_wild : ndarray of shape (n,)
        Whether each row has a wild value.
    """

    def __init__(self, X: Array, counts: Array | None, categories: Categories) -> None:
        self.is_wild = np.zeros(len(X), dtype=bool)
        self._bulks: dict[int, Bulk] = {}
        features, seen = [], set()
        for j in range(X.shape[1]):
            column = np.ascontiguousarray(X[:, j])
            if (digest := (j in categories, hashlib.sha256(column.data).digest())) in seen:
                continue
            seen.add(digest)
            if j in categories:
                codes, weights = _distinct(column, counts)
                common = np.sort(codes[np.argsort(-weights, kind="stable")[:_MOST_CATEGORIES]])
                features += [Feature(j, code, 1, 0, 1, is_match=True) for code in common]
            elif (bulk := Bulk.of(column, counts)).spread > 0:
                self._bulks[j] = bulk
                self.is_wild |= bulk.excludes(column, counts)
                reach = _REACH * (bulk.high - bulk.low)
                ends = (np.array([bulk.low - reach, bulk.high + reach]) - bulk.center) / bulk.spread
                features.append(Feature(j, bulk.center, 1 / bulk.spread, *ends))
            is_gap = np.isnan(column if counts is None else column[counts > 0])
            if is_gap.any() and not is_gap.all():
                features.append(Feature(j, low=0, high=0, missing=1))
        if self.is_wild.mean() > 0.1:  # then it is how the data are, and they are only clipped
            self.is_wild[:] = False
        self.plain = np.array(features or [Feature(0, low=0, high=0)], dtype=np.float64)

    def binned(self, n_bins: int, noise: float, random: np.random.Generator) -> Array:
        """Return the plain features, and a ramp across each of every column's quantile bins.

        The edges are jittered, so that each member of an ensemble has its own.
        """
        ramps = []
        for j, bulk in self._bulks.items():
            levels = np.r_[0, (np.arange(n_bins - 1) + random.uniform(0.5, 1.5)) / n_bins, 1]
            edges = np.unique(bulk.quantiles[(levels * (len(bulk.quantiles) - 1)).astype(int)])
            ramps += [
                Feature(j, low / 2 + high / 2, 1 / (high - low), -0.5, 0.5, noise=noise)
                for low, high in pairwise(edges)
                if len(edges) > 2
            ]
        return np.vstack([self.plain, *ramps])

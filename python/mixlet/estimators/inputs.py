"""The network inputs that are made from the columns of the training data."""

from __future__ import annotations

import hashlib
from itertools import pairwise

import numpy as np

from mixlet._checks import Array
from mixlet.estimators.scaling import Bulk, distinct
from mixlet.estimators.tables import Categories
from mixlet.rows import Feature

_MOST_CATEGORIES = 256  # rarer ones look like unknown ones
_REACH = 3  # beyond the training range by this many times its width, an input stops counting
_LEAST_CODED = 5  # rows that it takes to learn what a code means
_SKEWED = 0.3  # the interquartile range over the standard deviation; a normal's is 1.35
_SKEW_LEVELS = np.array([0, 0.05, 0.15, 0.3, 0.5, 0.7, 0.85, 0.95])


class Inputs:
    """A matrix of columns with its rows' weights, and what those columns are like.

    Attributes
    ----------
    X : ndarray of shape (n, n_columns)
    counts : ndarray of shape (n,) or None
    plain : ndarray of shape (n_inputs, 8)
        `Feature` rows: scaled numbers, and flags for gaps, codes and categories. Constant and
        repeated columns have none.
    wild_column : ndarray of shape (n,)
        A column in which each row has a wild value, or -1.
    """

    def __init__(self, X: Array, counts: Array | None, categories: Categories) -> None:
        self.X, self.counts, self._categorical = X, counts, set(categories)
        self.wild_column = np.full(len(X), -1, dtype=np.int32)
        self._bulks: dict[int, Bulk] = {}
        features, seen = [], set()
        for j in range(X.shape[1]):
            column = np.ascontiguousarray(X[:, j])
            if (digest := (j in categories, hashlib.sha256(column.data).digest())) in seen:
                continue
            seen.add(digest)
            describe = self._category_flags if j in categories else self._number_features
            features += describe(j, column)
            is_gap = np.isnan(column if counts is None else column[counts > 0])
            if is_gap.any() and not is_gap.all():
                features.append(Feature(j, low=0, high=0, missing=1))
        if self.is_wild.mean() > 0.1:  # then it is how the data are, and they are only clipped
            self.wild_column[:] = -1
        self.plain = np.array(features or [Feature(0, low=0, high=0)], dtype=np.float64)

    @property
    def is_wild(self) -> Array:
        """(n,) Whether each row has a wild value."""
        return np.asarray(self.wild_column >= 0)

    def mark(self, is_chosen: Array) -> bool:
        """Return whether one tame column tells several chosen rows from all the others."""
        is_other = ~is_chosen if self.counts is None else ~is_chosen & (self.counts > 0)
        if is_chosen.sum() < 3 or self.is_wild[is_chosen].any():
            return False
        for j in range(self.X.shape[1]):
            chosen, others = self.X[is_chosen, j], self.X[is_other, j]
            if j in self._categorical:
                is_alike = (others == chosen[0]) | (np.ptp(chosen) != 0)
            else:
                is_alike = (others >= chosen.min()) & (others <= chosen.max()) | np.isnan(
                    chosen
                ).any()
            if is_alike.sum() <= len(chosen) // 4:
                return True
        return False

    def binned(self, n_bins: int, noise: float, random: np.random.Generator) -> Array:
        """Return the plain features, and a ramp across each of every column's quantile bins.

        The edges are jittered, so that each member of an ensemble has its own.
        """
        ramps = []
        for j, bulk in self._bulks.items():
            levels = np.r_[0, (np.arange(n_bins - 1) + random.uniform(0.5, 1.5)) / n_bins, 1]
            ramps += _ramps(j, bulk, levels, noise)
        return np.vstack([self.plain, *ramps])

    def _category_flags(self, j: int, column: Array) -> list[Feature]:
        codes, weights = distinct(column, self.counts)
        common = np.sort(codes[np.argsort(-weights, kind="stable")[:_MOST_CATEGORIES]])
        return [_flag(j, code) for code in common]

    def _number_features(self, j: int, column: Array) -> list[Feature]:
        codes = _codes(*distinct(column, self.counts))
        flags = [_flag(j, code) for code in codes]
        measured = np.where(np.isin(column, codes), np.nan, column) if codes else column
        if not (bulk := Bulk.of(measured, self.counts)).spread > 0:
            return flags
        self._bulks[j] = bulk
        self.wild_column[bulk.excludes(measured, self.counts)] = j

        # On a side that has codes or wild values, more are to be expected, and not to be believed.
        strays, reach = column[bulk.excludes(column, self.counts)], _REACH * (bulk.high - bulk.low)
        low = bulk.low - (0 if (strays < bulk.low).any() else reach)
        high = bulk.high + (0 if (strays > bulk.high).any() else reach)
        ends = (np.array([low, high]) - bulk.center) / bulk.spread
        features = [Feature(j, bulk.center, 1 / bulk.spread, *ends), *flags]

        # Scaling squeezes most of a very skewed column into a sliver, which ramps open up again.
        lower, upper = bulk.quantiles[[len(bulk.quantiles) // 4, 3 * len(bulk.quantiles) // 4]]
        if 0 < upper - lower < _SKEWED * bulk.spread:
            features += _ramps(j, bulk, _SKEW_LEVELS)
        return features


def _codes(values: Array, weights: Array) -> list[float]:
    """Return the values at either end that recur, far beyond many others, as -9999 does."""
    if len(values) < 12:
        return []
    halves = values / 2  # so that no difference overflows
    width = halves[-3] - halves[2]
    is_gap, is_common = np.diff(halves) / 2 > width, weights >= _LEAST_CODED
    n_low = max((n for n in (1, 2) if is_gap[n - 1] and is_common[:n].all()), default=0)
    n_high = max((n for n in (1, 2) if is_gap[-n] and is_common[-n:].all()), default=0)
    return [*values[:n_low], *values[len(values) - n_high :]]


def _flag(j: int, value: float) -> Feature:
    return Feature(j, value, 1, 0, 1, is_match=True)


def _ramps(j: int, bulk: Bulk, levels: Array, noise: float = 0.0) -> list[Feature]:
    """Return a ramp between each two neighbouring quantiles, unless there would be only one."""
    edges = np.unique(bulk.quantiles[(levels * (len(bulk.quantiles) - 1)).astype(int)])
    return [
        Feature(j, low / 2 + high / 2, 1 / (high - low), -0.5, 0.5, noise=noise)
        for low, high in pairwise(edges)
        if len(edges) > 2
    ]

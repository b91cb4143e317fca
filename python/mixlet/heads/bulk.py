"""Statistics of a target that a few far values do not move."""

from dataclasses import dataclass

import numpy as np
from numpy.typing import ArrayLike

from mixlet import tuning
from mixlet._checks import Array
from mixlet.data.dataset import Dataset, distinct
from mixlet.encoding.columns import NOTHING, as_features, encode_columns
from mixlet.encoding.effects import linear_fitter


@dataclass(frozen=True)
class Bulk:
    """A target's values, without gaps and far ones. A weight of 3 is the same as three copies."""

    center: float
    spread: float  # the standard deviation; 0 if the column is constant
    low: float
    high: float
    step: float  # of the grid that the values were rounded to, or 0
    atoms: Array  # the values that many rows share, the commonest first

    @classmethod
    def of(cls, column: Array, counts: Array | None, keep_far: bool = False) -> Bulk:
        """Describe an (n,) column."""
        values, weights = distinct(column, counts)
        if not len(values):
            return cls(0.0, 0.0, 0.0, 0.0, 0.0, values)
        is_near = ~_is_far(values, weights) | keep_far
        values, weights = values[is_near], weights[is_near]
        low, high = values[0], values[-1]
        unit = (values - low) / (high - low or 1)  # so that no square overflows
        total = weights.sum()
        mean = (unit * weights).sum() / total
        spread = np.sqrt(((unit - mean) ** 2 * weights).sum() / total) * (high - low)
        if high - low <= 8 * np.spacing(max(abs(low), abs(high))):  # it varies only by rounding
            spread = 0.0
        step = _step(values) if len(values) < 0.8 * total else 0.0
        if (is_atom := weights >= tuning.LEAST_TIED_SHARE * total).any():
            is_atom &= weights >= tuning.LEAST_TIES * np.median(weights)
        atoms = values[is_atom][np.argsort(-weights[is_atom], kind="stable")]
        return cls(low + mean * (high - low), spread, low, high, step, atoms)

    def excludes(self, column: Array, counts: Array | None) -> Array:
        """Return which of the column's values are far, and count."""
        is_outside = (column < self.low) | (column > self.high)
        return np.asarray(is_outside if counts is None else is_outside & (counts > 0))


def bulk_of(target: Array, data: Dataset) -> Bulk:
    """Describe an (n,) target. Far values belong to it if an input foretells them."""
    bulk = Bulk.of(target, data.weights)
    is_far = bulk.excludes(target, data.weights)
    is_foretold = is_far.any() and (_marks(data, is_far) or _follows_growth(target, data, is_far))
    return Bulk.of(target, data.weights, keep_far=True) if is_foretold else bulk


def _follows_growth(target: Array, data: Dataset, is_far: Array) -> bool:
    """Return whether no value is far from a fit of the others' logarithms, as a multiple of it."""
    if np.nanmin(target) < 0 or not (is_positive := (target > 0) & ~is_far).any():
        return False
    inputs = [one for encoding in encode_columns(data) for one in encoding.inputs["linear"]]
    weights = data.counts * is_positive
    logs = np.log(np.where(is_positive, target, 1))
    fitted = linear_fitter(data.view(as_features(inputs or [NOTHING])).inputs(), weights)(logs)
    ratios = target * np.exp(-np.maximum(fitted, 0).clip(max=100))
    return not Bulk.of(ratios, data.weights).excludes(ratios, data.weights)[is_far].any()


def _marks(data: Dataset, is_chosen: Array) -> bool:
    """Return whether one column tells several chosen rows from nearly all the others."""
    if is_chosen.sum() < 3:
        return False
    for j, column in enumerate(data.schema.columns):
        values = data.column(j)
        chosen, others = values[is_chosen], values[~is_chosen & (data.counts > 0)]
        is_alike = (
            np.isin(others, chosen)
            if column.has_levels
            else (others >= chosen.min()) & (others <= chosen.max())
        )
        if is_alike.sum() <= len(chosen) // 4 and not np.isnan(chosen).any():
            return True
    return False


def quantiles(values: Array, weights: Array, levels: ArrayLike) -> Array:
    """Return those of ascending values."""
    cumulative = np.cumsum(weights)
    return np.asarray(values[np.searchsorted(cumulative, np.multiply(levels, cumulative[-1]))])


def _is_far(values: Array, weights: Array) -> Array:
    """Return which values lie beyond an empty stretch that is long for so few of them.

    One value must be 5 times as far from the median as all the others, and 20 values 62 times, so
    that a heavy tail or a rare branch stays.
    """
    distances = abs(values - quantiles(values, weights, 0.5))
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
    step = np.sort(gaps)[(len(gaps) - 1) // 10]
    multiples = gaps[gaps < 20 * step] / step
    return float(step) if np.mean(abs(multiples - multiples.round().clip(1)) < 0.02) >= 0.8 else 0.0

"""Copies of a row, as a join, a bootstrap or oversampling leaves them.

A copy that is held out while its twin is trained on would reward a network for learning by heart.
So copies become one row, with their total weight. Discrete inputs also repeat by chance, and those
rows are evidence of their own, which must stay apart. So do a few copies among coarse targets, such
as grades. Learning those by heart costs little if they are an accident, and gains as much if new
data have them too.
"""

from __future__ import annotations

from collections.abc import Iterable

import numpy as np

from mixlet._checks import Array
from mixlet.estimators.rows import Rows

_MOST_EXPECTED = 0.1  # repeats of a row by chance, for an actual one to count as a copy
_CONTINUOUS = 50  # distinct values of a numeric column
_COARSE = 0.1  # the chance that two rows have the same target
_FEW_COPIES = 0.2  # of the rows; a bootstrap has 0.37


def merge_copies(rows: Rows, categorical: Iterable[int]) -> Rows:
    """Return the rows, with each set of copies as its first row."""
    targets = np.ascontiguousarray(rows.T).view(np.float64)  # an interval is two columns
    by_inputs = _fingerprints(rows.X[rows.indices, j] for j in range(rows.X.shape[1]))
    by_targets = _fingerprints(targets.T)
    _, first, which = np.unique(
        _mixed(by_inputs) + by_targets, return_index=True, return_inverse=True
    )
    if len(first) == len(rows):
        return rows

    of_targets = _shares(by_targets[first])
    if of_targets.mean() > _COARSE and len(first) > (1 - _FEW_COPIES) * len(rows):
        return rows

    # How probable each distinct row would be if the columns were independent.
    shares = [_shares(rows.X[rows.indices[first], j]) for j in range(rows.X.shape[1])]
    of_inputs = np.prod(shares, axis=0)
    is_continuous = any(
        np.sum(1 / share) >= _CONTINUOUS * len(first)
        for j, share in enumerate(shares)
        if j not in categorical
    )
    # Inputs that recur with other targets are known to repeat. Where they do not, and all are
    # discrete, the target may simply follow from them.
    recurrence = _shares(by_inputs[first])
    chance = np.where(
        recurrence * len(first) > 1.5,
        recurrence * of_targets,
        of_inputs * (of_targets if is_continuous else 1),
    )
    is_copy = (len(rows) * chance < _MOST_EXPECTED)[which]
    homes = np.where(is_copy, first[which], np.arange(len(rows)))
    totals = np.bincount(homes, rows.counts, len(rows)).astype(np.float64)
    if totals.all():
        return rows
    return Rows(rows.X, rows.indices, rows.T, totals)[totals > 0]


def _shares(values: Array) -> Array:
    """Return, for each value, the fraction of all that equal it."""
    _, which, repeats = np.unique(values, return_inverse=True, return_counts=True)
    return np.asarray(repeats[which] / len(values))


def _fingerprints(columns: Iterable[Array]) -> Array:
    """Return a 64-bit hash of each row."""
    hashes: Array = np.zeros(1, dtype=np.uint64)
    for column in columns:
        plain = np.where(
            np.isnan(column), np.nan, column.astype(np.float64) + 0.0
        )  # one zero, one NaN
        hashes = _mixed(hashes + plain.view(np.uint64))
    return hashes


def _mixed(bits: Array) -> Array:
    for factor in 0xBF58476D1CE4E5B9, 0x94D049BB133111EB:  # SplitMix64's
        bits = (bits ^ (bits >> np.uint64(31))) * np.uint64(factor)
    return bits

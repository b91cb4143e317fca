"""Copies of a row, as a join, a bootstrap or oversampling leaves them.

A copy that is held out while its twin is trained on would reward a network for learning by heart,
so copies form a group. Discrete rows also repeat by chance, and those are evidence of their own.
"""

from collections.abc import Iterable

import numpy as np

from mixlet import tuning
from mixlet._checks import Array
from mixlet.data.dataset import Dataset


def input_groups(data: Dataset) -> Array | None:
    """Return a number for each row's inputs, if they recur as a subject's do, and not by chance."""
    hashes = _fingerprints(map(data.column, range(len(data.schema.columns))))
    _, first, which = np.unique(hashes, return_index=True, return_inverse=True)
    if not 2 * tuning.N_FOLDS <= len(first) < len(data):
        return None
    # Two measurements that each nearly tell the subjects apart would never agree by chance.
    originals, columns = data[first], enumerate(data.schema.columns)
    sizes = [len(np.unique(originals.column(j))) for j, column in columns if not column.has_levels]
    return which if sum(size > len(first) / 2 for size in sizes) >= 2 else None


def copy_groups(data: Dataset) -> Array | None:
    """Return, for each row, the position of the first of its copies; None if there are none."""
    targets = np.ascontiguousarray(data.targets).view(np.float64)  # an interval is two columns
    by_targets = _fingerprints(targets.T)
    by_inputs = _fingerprints(map(data.column, range(len(data.schema.columns))))
    _, first, which = np.unique(
        _mixed(by_inputs) + by_targets, return_index=True, return_inverse=True
    )
    if len(first) == len(data):
        return None

    # How probable each distinct row would be if the columns were independent.
    originals, of_inputs, is_continuous = data[first], np.ones(len(first)), False
    for j, column in enumerate(data.schema.columns):
        of_inputs *= (shares := _shares(originals.column(j)))
        is_continuous |= not column.has_levels and np.mean(1 / shares) >= tuning.CONTINUOUS
    # Inputs that recur with other targets are known to repeat. Where they do not, and all are
    # discrete, the target may simply follow from them.
    recurrence, of_targets = _shares(by_inputs[first]), _shares(by_targets[first])
    chance = np.where(
        recurrence * len(first) > 1.5,
        recurrence * of_targets,
        of_inputs * (of_targets if is_continuous else 1),
    )
    is_copy = (len(data) * chance < tuning.BY_CHANCE)[which]
    return np.where(is_copy, first[which], np.arange(len(data)))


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

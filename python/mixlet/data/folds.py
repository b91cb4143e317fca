"""Which rows each member trains on, and which it is judged on."""

from collections.abc import Iterable
from math import ceil
from numbers import Integral
from typing import Any, NamedTuple

import numpy as np

from mixlet import _checks, tuning
from mixlet._checks import Array
from mixlet.data.dataset import Dataset


class Fold(NamedTuple):
    """The positions in a `Dataset` of the rows to train on, and of those held out."""

    training: Array
    held_out: Array


def make_folds(data: Dataset, cv: Any, strata: Array | None, seed: int) -> list[Fold]:
    """Return the folds for a number, "time" or index pairs; none if there are too few rows."""
    if cv is None or isinstance(cv, Integral):
        n_folds = tuning.N_FOLDS if cv is None else _checks.count(cv, "cv", low=2)
        return random_folds(data, n_folds, strata, seed)
    if isinstance(cv, str):
        _checks.choice(cv, "cv, if it is a string,", ["time"])
        return forward_folds(len(data))
    if not isinstance(cv, Iterable):
        raise TypeError(f"cv must be a number, 'time', a splitter or index pairs, not {cv!r}")
    return given_folds(data, cv)


def random_folds(data: Dataset, n_folds: int, strata: Array | None, seed: int) -> list[Fold]:
    """Deal whole groups into folds, each stratum evenly."""
    if len(data) < tuning.FEWEST_ROWS:
        return []
    numbers = deal(data, n_folds, strata, seed)
    folds = [Fold(*map(np.flatnonzero, (numbers != i, numbers == i))) for i in np.unique(numbers)]
    if len(folds) < 2:
        raise ValueError("groups must have at least two different labels, so that one is held out")
    return folds


def deal(data: Dataset, n_folds: int, strata: Array | None, seed: int) -> Array:
    """Return each row's fold. Without strata, rows that are appended leave the others' alone."""
    firsts = which = np.arange(len(data))
    if data.groups is not None:
        _, firsts, which = np.unique(data.groups, return_index=True, return_inverse=True)
    order = np.lexsort([firsts] if strata is None else [firsts, strata[firsts]])
    draws = np.random.default_rng(seed).random((ceil(len(firsts) / n_folds), n_folds))
    numbers = np.empty(len(firsts), dtype=np.intp)
    numbers[order] = draws.argsort(axis=1).ravel()[: len(firsts)]
    return numbers[which]


def forward_folds(n_rows: int) -> list[Fold]:
    """Hold out each block of the later half in turn, newest first, and train on all before it."""
    if n_rows < tuning.FEWEST_ROWS:
        return []
    blocks = np.array_split(np.arange(n_rows // 2, n_rows), tuning.N_FOLDS)
    return [Fold(np.arange(block[0]), block) for block in reversed(blocks) if len(block)]


def given_folds(data: Dataset, pairs: Iterable[Any]) -> list[Fold]:
    """Translate pairs of positions in the user's table."""
    places = np.full(len(data.matrix), -1)
    places[data.rows] = np.arange(len(data))
    folds = []
    for i, pair in enumerate(pairs):
        try:
            training, held_out = (places[np.asarray(side)] for side in pair)
        except (IndexError, TypeError, ValueError) as error:
            raise ValueError(
                f"cv's fold {i} must be two arrays of row positions: {error}"
            ) from None
        folds.append(Fold(training[training >= 0], held_out[held_out >= 0]))
        if not all(map(len, folds[-1])) or np.isin(*folds[-1]).any():
            raise ValueError(f"cv's fold {i} must have rows on both sides, and none on both")
    if not folds:
        raise ValueError("cv gave no folds; a generator of them can be used only once")
    return folds

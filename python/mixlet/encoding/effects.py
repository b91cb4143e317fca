"""Each level's effect on the targets: shrunk, backfitted beside a linear term, cross-fitted."""

from collections.abc import Callable
from typing import NamedTuple

import numpy as np

from mixlet import _core, tuning
from mixlet._checks import Array


class Effect(NamedTuple):
    """That of one column on one target."""

    heights: Array  # (n_levels,), for new rows
    cross_fitted: Array  # (n,), for the training rows: each from the other inner folds alone


def level_effects(
    codes: list[Array], design: Array, targets: Array, weights: Array, folds: Array
) -> list[list[Effect]]:
    """Return each column's effects, on those of the targets for which its levels differ.

    Parameters
    ----------
    codes : list of ndarray of shape (n,)
        Each row's level, from 0.
    design : ndarray of shape (n, d)
        The inputs of the linear term.
    targets : ndarray of shape (n, n_targets)
    weights, folds : ndarray of shape (n,)
    """
    weights = weights / weights.mean()
    sizes = [np.bincount(column, weights) for column in codes]
    linear_fit = linear_fitter(design, weights)
    found: list[list[Effect]] = [[] for _ in codes]
    for target in targets.T:
        residuals = target - np.average(target, weights=weights)
        line, parts = np.zeros(len(target)), [np.zeros(len(size)) for size in sizes]
        for sweep in range(tuning.N_SWEEPS):
            residuals += line
            residuals -= (line := linear_fit(residuals))
            for j, (column, size) in enumerate(zip(codes, sizes, strict=True)):
                residuals += parts[j][column]
                sums = np.bincount(column, shares := weights * residuals)
                shrinkage = _shrinkage(sums, size, np.sum(shares * residuals))
                parts[j] = sums / (size + shrinkage)
                residuals -= parts[j][column]
                if sweep == tuning.N_SWEEPS - 1 and shrinkage < np.inf:
                    cells = column * tuning.N_INNER_FOLDS + folds
                    own_sum, own_size = (np.bincount(cells, w)[cells] for w in (shares, weights))
                    others = (sums[column] - own_sum) / (size[column] - own_size + shrinkage)
                    found[j].append(Effect(parts[j], others))
    return found


def linear_fitter(design: Array, weights: Array) -> Callable[[Array], Array]:
    """Return a function from (n,) values to their ridge regression's fit, without its constant."""
    design = design - np.average(design, axis=0, weights=weights)
    weighted = design * weights[:, None]
    root = _core.posterior_root(_core.matmul(weighted.T, design), np.ones(design.shape[1]))

    def fit(values: Array) -> Array:
        pulls = _core.matmul(_core.matmul(values[None], weighted), root.T)
        return _core.matmul(design, _core.matmul(pulls, root).T)[:, 0]

    return fit


def _shrinkage(sums: Array, sizes: Array, sum_of_squares: float) -> float:
    """Return the variance within levels over that between them, or infinity if they are alike."""
    n_rows, n_levels = sizes.sum(), np.count_nonzero(sizes)
    if not 1 < n_levels < n_rows - 1:
        return np.inf
    between = np.sum(sums**2 / sizes.clip(1e-300)) - sums.sum() ** 2 / n_rows
    within = max(sum_of_squares - between, 1e-6 * sum_of_squares) / (n_rows - n_levels)
    excess = between - (n_levels - 1) * within
    if excess <= tuning.SIGNIFICANT * np.sqrt(2 * (n_levels - 1)) * within:
        return np.inf
    return float(within * (n_rows - np.sum(sizes**2) / n_rows) / excess)

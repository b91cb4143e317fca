"""Whether the rows are in the order of time or of groups, so that neighbours share their errors."""

import numpy as np

from mixlet import tuning
from mixlet._checks import Array


def block_length(residuals: Array, inputs: Array, n_rows: int) -> int:
    """Return how many neighbouring rows to hold out together: 1, if the order tells nothing.

    A random fold flatters a model only if neighbours have like errors, and if it can also tell them
    by their inputs.

    Parameters
    ----------
    residuals : ndarray of shape (m, n_targets)
        Those of a simple model, on consecutive rows.
    inputs : ndarray of shape (m, any)
        Without those of a column that the rows are sorted by, which alone would explain both.
    n_rows : int
        In all.
    """
    least = max(tuning.SHARED_ERROR, 4 / np.sqrt(len(residuals)))
    if _correlations(inputs, 1).max(initial=0) < tuning.SHARED_INPUT:
        return 1
    # By their signs, so that a few rows which the simple model misses do not decide.
    lag, signs = 1, np.sign(residuals - np.median(residuals, axis=0))
    while lag < len(signs) / 4 and np.sin(np.pi / 2 * _correlations(signs, lag).max()) > least:
        lag *= 2
    return (
        1 if lag == 1 else max(1, min(tuning.LAGS_PER_BLOCK * lag, n_rows // (2 * tuning.N_FOLDS)))
    )


def is_sorted(values: Array) -> bool:
    """Return whether the values, gaps aside, never rise or never fall."""
    known = values[~np.isnan(values)]
    return bool((known[1:] >= known[:-1]).all() or (known[1:] <= known[:-1]).all())


def _correlations(columns: Array, lag: int) -> Array:
    centred = columns - columns.mean(axis=0)
    squares = np.einsum("nj,nj->j", centred, centred)
    return np.asarray(np.einsum("nj,nj->j", centred[lag:], centred[:-lag]) / (squares + 1e-30))

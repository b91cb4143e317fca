"""Targets that are known only to lie in an interval."""

from typing import Any

import numpy as np
from numpy.typing import ArrayLike

from mixlet import _checks
from mixlet._checks import Array

_INTERVAL = np.dtype([("lower", np.float64), ("upper", np.float64)])


def censored(lower: ArrayLike, upper: ArrayLike) -> Array:
    """Make targets from intervals. The result slices by row, and goes wherever y goes.

    Parameters
    ----------
    lower, upper : array_like of shape (n,) or (n, L)
        Equal ends mean an exact value, and an infinite end an open interval. With several targets,
        NaN at both ends marks one as unmeasured. One of the two may be a scalar.

    Returns
    -------
    ndarray of the same shape
        With the fields ``"lower"`` and ``"upper"``.
    """
    lower, upper = _checks.floats(lower, "lower"), _checks.floats(upper, "upper")
    if lower.ndim and upper.ndim and lower.shape != upper.shape:
        raise ValueError(f"lower has shape {lower.shape}, but upper has {upper.shape}")
    intervals = np.empty(np.broadcast(lower, upper).shape, _INTERVAL)
    intervals["lower"], intervals["upper"] = lower, upper
    ends(intervals, "the interval")
    return intervals


def is_censored(y: Any) -> bool:
    """Return whether `censored` made this."""
    return isinstance(y, np.ndarray) and y.dtype.names == _INTERVAL.names


def ends(y: Any, name: str) -> tuple[Array, Array]:
    """Return the checked lower and upper ends of any targets: one array twice, unless censored."""
    if not is_censored(y):
        values = _checks.floats(y, name)
        return values, values
    lower, upper = (_checks.floats(y[end], name) for end in ("lower", "upper"))
    is_ordered = (
        (lower < upper)
        | ((lower == upper) & np.isfinite(lower))
        | (np.isnan(lower) & np.isnan(upper))
    )
    _checks.require_all(is_ordered, y, name, "lower <= upper, with infinity only for an open end")
    return lower, upper

"""Targets with more than a value: the interval that each lies in, or a count's exposure."""

from typing import Any

import numpy as np
from numpy.typing import ArrayLike

from mixlet import _checks
from mixlet._checks import Array

_INTERVAL = np.dtype([("lower", np.float64), ("upper", np.float64)])
_EXPOSED = np.dtype([*_INTERVAL.descr, ("exposure", np.float64)])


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


def exposed(y: ArrayLike, exposure: ArrayLike) -> Array:
    """Make targets from counts and their exposures. The result slices by row, and goes as y does.

    Parameters
    ----------
    y : array_like of shape (n,) or (n, L)
    exposure : float, or array_like of shape (n,)
        The time, area or population over which each was counted. Only `Count` targets use it.

    Returns
    -------
    ndarray of y's shape
        With the fields of `censored`, and ``"exposure"``.
    """
    lower, upper = ends(y, "y")
    records = np.empty(lower.shape, _EXPOSED)
    records["lower"], records["upper"] = lower, upper
    if lower.size:
        records["exposure"].T[...] = exposures(exposure, len(lower))
    return records


def exposures(exposure: ArrayLike, n_rows: int) -> Array:
    """Return (n,) checked exposures. 0 becomes a number whose logarithm float32 can take."""
    values = _checks.finite(exposure, "exposure")
    if values.shape not in ((), (n_rows,), (n_rows, 1)):
        raise ValueError(f"exposure must have shape ({n_rows},), not {values.shape}")
    _checks.require_all(values >= 0, values, "exposure", "no negative numbers")
    return np.broadcast_to(np.where(values > 0, values, 1e-30).ravel(), n_rows)


def exposure_of(y: Any) -> Array | None:
    """Return the (n,) exposures, if `exposed` made this."""
    if not (isinstance(y, np.ndarray) and y.dtype.names == _EXPOSED.names):
        return None
    return y["exposure"].reshape(len(y), -1)[:, 0]


def without_exposure(y: Any) -> Any:
    """Return the targets that `exposed` was given."""
    if exposure_of(y) is None:
        return y
    lower, upper = ends(y, "y")
    return censored(lower, upper) if (lower < upper).any() else lower


def is_censored(y: Any) -> bool:
    """Return whether `censored` or `exposed` made this."""
    return isinstance(y, np.ndarray) and y.dtype.names in (_INTERVAL.names, _EXPOSED.names)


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

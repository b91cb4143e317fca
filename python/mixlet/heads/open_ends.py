"""What lies beyond the end of a study, where every row is censored.

The likelihood says nothing of it, and a mixture then puts all that mass just past the end. So those
rows are learnt as if the hazard stayed what it last was.
"""

import numpy as np

from mixlet import tuning
from mixlet._checks import Array

_GOLDEN = (5**0.5 - 1) / 2  # its multiples spread evenly over any run of rows


def with_tail(lower: Array, upper: Array, weights: Array) -> tuple[Array, Array]:
    """Return the (n,) ends, with values for the rows that outlast every event, if many do."""
    is_event = np.isfinite(upper)
    if is_event.sum() < tuning.FEWEST_ROWS:
        return lower, upper
    outlasts = np.isposinf(upper) & (lower >= lower[is_event].max())
    if np.average(outlasts, weights=weights) < tuning.LEAST_TIED_SHARE:
        return lower, upper
    times = np.where(
        is_event & np.isfinite(lower), lower / 2 + upper / 2, np.where(is_event, upper, lower)
    )
    late = np.quantile(times[is_event], 1 - tuning.LATE_EVENTS, method="lower")
    at_risk = np.nansum(weights * np.maximum(times - late, 0))
    mean_wait = at_risk / np.sum(weights[is_event & (times >= late)])
    values = lower - mean_wait * np.log1p(-((np.cumsum(outlasts) * _GOLDEN) % 1))
    return np.where(outlasts, values, lower), np.where(outlasts, values, upper)

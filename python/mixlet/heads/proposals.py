"""The families that a target's values allow. Held-out scores choose among them."""

from math import gcd
from typing import Any

import numpy as np

from mixlet import tuning
from mixlet._checks import Array
from mixlet.data.dataset import distinct
from mixlet.families import Clipped, Count, Family, Integer, LogNormal, NonNegative, Normal
from mixlet.heads.bulk import quantiles

#: Each family, with the reason for it in words. The first is kept unless another is clearly better.
type Proposals = dict[Family, str]


def for_levels(levels: list[Any]) -> Integer | str:
    """Return the family of an ordered categorical. Numbers stand for themselves."""
    if len(levels) < 2:
        raise ValueError(f"y has the one category {levels}; an order needs two")
    if not all(isinstance(level, int | float) for level in levels):
        return Integer(0, len(levels) - 1, labels=tuple(levels))
    values = np.sort(np.array(levels, float))
    step = np.diff(values).min()
    is_even = Integer(values[0], step=step).holds(values, values).all()
    return Integer(values[0], values[-1], step) if is_even else "auto"


def propose(lower: Array, upper: Array, weights: Array) -> Proposals:
    """Return the candidates for a target with these (n,) ends."""
    is_exact = lower == upper
    known = lower[(weights > 0) & ~np.isnan(lower)]
    values, counts = distinct(np.where(is_exact, lower, np.nan), weights)
    if len(values) < 2 or len(known) < tuning.ROWS_TO_LEARN:
        return {Normal(): "too few values to suggest another"}
    is_censored = bool((lower < upper).any())
    if not is_censored and _is_discrete(values, counts):
        return _discrete(values, counts)

    least = known.min()
    cap = values[-1] if _is_piled(counts[::-1], counts.sum()) and not is_censored else None
    if least != 0 and least == values[0] and _is_piled(counts, counts.sum()):
        return {Clipped(least, cap): "many values are the least"}
    if least < 0 or least > tuning.NEAR_ZERO * _spread(values, counts):
        if cap is None:
            return {Normal(): "the values are continuous, and have no bound in reach"}
        return {Clipped(high=cap): "many values are the greatest"}

    positive = quantiles(values[values > 0], counts[values > 0], [0.01, 0.05, 0.99])
    linear: Family = Normal(low=0)
    logarithmic: Family = LogNormal()
    reason = "the values are positive, and come near zero"
    if values[0] == 0 or cap is not None:
        linear, logarithmic = NonNegative(high=cap), NonNegative(high=cap, log_shift=positive[1])
        reason = "no value is negative, and some are exactly on a bound"
    if positive[2] < tuning.DECADES * positive[0]:
        return {linear: reason}
    return {linear: reason, logarithmic: "no value is negative, and they span decades"}


def _discrete(values: Array, counts: Array) -> Proposals:
    step, low, high = _common_step(values), None, None
    is_short = values[-1] - values[0] <= tuning.FEW_LABELS * step
    if values[0] >= 0:
        low = values[0] % step
    is_from_one = values[0] == step and counts[0] >= tuning.LEAST_ON_BOUND
    if _is_piled(counts, counts.sum()) or (is_short and (is_from_one or _stops_short(counts))):
        low = values[0]
    if _is_piled(counts[::-1], counts.sum()) or (is_short and _stops_short(counts[::-1])):
        high = values[-1]
    origin = values[0] % step if low is None and high is None else 0.0
    family = Integer(low, high, step, origin=float(origin))
    rounded: Proposals = {family: "the values are a few whole numbers"}
    if values[0] < 0 or step > 1:
        return rounded
    return {Count(): "the values are small whole numbers, and none is negative", **rounded}


def _is_discrete(values: Array, counts: Array) -> bool:
    """Return whether they are whole numbers that repeat, and half of the rows have few of them."""
    if (values % 1).any() or abs(values).max() > 2**52 or len(values) >= 0.8 * counts.sum():
        return False
    shares = np.linspace(0, 0.5, 11)
    halves = quantiles(values, counts, shares + 0.5) - quantiles(values, counts, shares)
    # One value may hold that half, as zero does of amounts. Then the others must be few too.
    rest = np.arange(len(values)) != counts.argmax()
    others = quantiles(values[rest], counts[rest], [0.1, 0.5])
    return bool(max(halves.min(), np.ptp(others) / 4) <= tuning.MOST_STEPS * _common_step(values))


def _is_piled(counts: Array, total: float) -> bool:
    """Return whether far more rows have the first value than any of the next few."""
    least = max(tuning.LEAST_ON_BOUND, total / 100, tuning.LEAST_ON_BOUND * counts[1:4].max())
    return bool(counts[0] >= least)


def _stops_short(counts: Array) -> bool:
    """Return whether several rows would lie before the first value, if the counts went on."""
    return bool(counts[0] ** 2 / (counts[0] / 2 + counts[1]) >= tuning.LEAST_BEYOND)


def _common_step(values: Array) -> int:
    return gcd(*map(int, np.unique(np.diff(values))))


def _spread(values: Array, counts: Array) -> float:
    return float(np.ptp(quantiles(values, counts, [0.025, 0.975])) / 4)

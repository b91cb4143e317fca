"""One component's mean and CDF in each family, as operations. A vector holds all K components."""

import math
from functools import cache

import numpy as np
from scipy.special import erfcx

from mixlet._checks import Array
from mixlet.export.operations import Vector, join, total
from mixlet.families import Family

_WINDOW = np.arange(-15, 16)  # the cells around its centre that a narrow, rounded normal can reach
_NARROW = 2.0  # steps


def means(family: Family, center: Vector, scale: Vector) -> Vector:
    """Return the means. An angle has `resultants` instead."""
    if family.is_count:
        return center.clip(-300, 300).apply("exp")
    if family.is_discrete:
        return _rounded_means(family, center, scale)
    if family.is_clipped:
        return _clipped_means(family, center, scale)
    log_mean = center + scale * scale * 0.5
    if family.has_dof or family.is_gaussian:
        return log_mean.apply("exp") - family.shift if family.is_log else center
    a, b = (_standard(center, scale, end) for end in family.bounds)
    nearest = _nearest(a, b)
    if family.is_log:
        moved = _nearest(a - scale, b - scale)
        share = _mass(a - scale, b - scale, moved) / _mass(a, b, nearest)
        return (log_mean + (nearest - moved) * (nearest + moved) * 0.5).apply(
            "exp"
        ) * share - family.shift
    heights = (_bell(a, nearest) - _bell(b, nearest)) * (2 * math.pi) ** -0.5
    return (center + scale * heights / _mass(a, b, nearest)).clip(
        *np.clip(family.bounds, -1e300, 1e300)
    )


def cdfs(family: Family, center: Vector, scale: Vector, dof: Vector | None, u: Vector) -> Vector:
    """Return P(U <= u), before any rounding or clipping. A count's u is whole, and not negative."""
    if family.is_count:
        dispersion = (scale * scale).clip(1e-8, 1e8)
        odds = dispersion * means(family, center, scale)
        return _over(1, odds + 1).apply("betainc", _over(1, dispersion), u + 1)
    z = ((center * -1 + u) / scale).clip(-1e100, 1e100)
    if dof is not None:
        inner = (z * z / (dof + z * z)).apply("betainc", z * 0 + 0.5, dof * 0.5) * 0.5
        return z.apply("if_less", 0, inner * -1, inner) + 0.5
    if family.is_clipped or family.is_gaussian:
        return _below(z)
    a, b = (_standard(center, scale, end) for end in family.bounds)
    nearest = _nearest(a, b)
    return _mass(a, z.clip(a, b), nearest) / _mass(a, b, nearest)


def resultants(scale: Vector) -> Vector:
    """Return the mean cosine about the centre of von Mises components. Scales are in radians."""
    reach = _reach(scale)
    return _arc(scale, reach, with_cosine=True) / _arc(scale, reach)


def turns_below(scale: Vector, angle: Vector) -> Vector:
    """Return their CDFs around and around the circle, from the centre to this many radians."""
    turns, reach = (angle * (0.5 / math.pi) + 0.5).apply("floor"), _reach(scale)
    rest = (angle - turns * (2 * math.pi)).clip(reach * -1, reach)
    return turns + _arc(scale, rest) / _arc(scale, reach) * 0.5


def _reach(scale: Vector) -> Vector:
    return (scale * 14).apply("minimum", math.pi)


def _arc(scale: Vector, end: Vector, with_cosine: bool = False) -> Vector:
    """Integrate the density, without its constant, from the centre to `end`."""
    nodes, weights = np.polynomial.legendre.leggauss(32)
    each = np.tile(np.arange(end.width), len(nodes))
    sine = (end[each] * (nodes.repeat(end.width) + 1) * 0.25).apply("sin")
    versine = sine * sine * 2
    heights = (versine / (scale * scale * -1)[each]).apply("exp") * weights.repeat(end.width)
    return _folded(heights * (versine * -1 + 1) if with_cosine else heights, end.width) * end


def _clipped_means(family: Family, center: Vector, scale: Vector) -> Vector:
    a, b = (_standard(center, scale, end) for end in family.bounds)
    if family.is_log:
        between = (center + scale * scale * 0.5).apply("exp") * (
            _below(b - scale) - _below(a - scale)
        )
        between -= (_below(b) - _below(a)) * family.shift
    else:
        between = center * (_below(b) - _below(a)) + scale * (_density(a) - _density(b))
    ends = zip(family.support, (a, b * -1), strict=True)
    return total([between, *(_below(z) * end for end, z in ends if math.isfinite(end))])


def _rounded_means(family: Family, center: Vector, scale: Vector) -> Vector:
    (step, origin), (low, high) = family.lattice, np.clip(family.support, -1e300, 1e300)
    # A wide one differs from the clipped one only at the ends, by Euler and Maclaurin's formula.
    wide, ratio = _clipped_means(family, center, scale), _over(step, scale.apply("maximum", step))
    for end, sign in zip(family.support, (-step, step), strict=True):
        if math.isfinite(end):
            z = _standard(center, scale, end).clip(-40, 40)
            series = (z * z - 1) * ratio * ratio * (-7 / 5760) + 1 / 24
            wide += _density(z) * ratio * series * sign
    each = np.tile(np.arange(center.width), len(_WINDOW))
    middle = ((center.clip(low, high) - origin) / step + 0.5).apply("floor") * step + origin
    edges = middle[each] + (_WINDOW.repeat(center.width) + 0.5) * step
    above = _below(((center[each] - edges) / scale[each]).clip(-40, 40))
    above = edges.apply("if_less", low, 1, edges.apply("if_less", high, above, 0))
    narrow = middle + (_folded(above, center.width) + _WINDOW[0]) * step
    return scale.apply("if_less", _NARROW * step, narrow, wide)


def _folded(values: Vector, width: int) -> Vector:
    """Return the sum of a vector's consecutive stretches of this width."""
    while (count := values.width // width) > 1:
        half = count // 2 * width
        pairs = values[:half] + values[half : 2 * half]
        values = join([pairs, values[2 * half :]]) if count % 2 else pairs
    return values


def _over(numerator: float, x: Vector) -> Vector:
    return (x * 0 + numerator) / x


def _standard(center: Vector, scale: Vector, end: float) -> Vector:
    if math.isinf(end):
        return center * 0 + math.copysign(1e100, end)
    return ((center * -1 + end) / scale).clip(-1e100, 1e100)


def _nearest(a: Vector, b: Vector) -> Vector:
    """Return the distance from 0 to the interval."""
    return a.apply("maximum", b * -1).apply("maximum", 0)


def _bell(z: Vector, nearest: Vector | float) -> Vector:
    return ((z - nearest) * (z + nearest) * -0.5).apply("minimum", 0).apply("exp")


def _density(z: Vector) -> Vector:
    return _bell(z, 0) * (2 * math.pi) ** -0.5


def _beyond(z: Vector, nearest: Vector | float) -> Vector:
    """Return P(Z > |z|) exp(nearest^2 / 2), which does not underflow near `nearest`."""
    t = _over(4, z.apply("maximum", z * -1) + 4)
    first, *others = _tail_series()
    x = t * 2 - 1
    series = x * 0 + first
    for coefficient in others:
        series = series * x + coefficient
    return _bell(z, nearest) * series * t


def _below(z: Vector) -> Vector:
    smaller = _beyond(z, 0)
    return z.apply("if_less", 0, smaller, smaller * -1 + 1)


def _mass(a: Vector, b: Vector, nearest: Vector) -> Vector:
    """Return P(a < Z < b) exp(nearest^2 / 2)."""
    past_a, past_b = _beyond(a, nearest), _beyond(b, nearest)
    across = b.apply("if_less", 0, past_b - past_a, (past_a + past_b) * -1 + 1)
    return a.apply("if_less", 0, across, past_a - past_b)


@cache
def _tail_series() -> Array:
    """Return the polynomial in 2 t - 1 that is P(Z > z) exp(z^2 / 2) / t, for t = 4 / (z + 4)."""

    def exact(x: Array) -> Array:
        return np.asarray(erfcx((8 / (x + 1) - 4) / 2**0.5) / (x + 1))

    chebyshev = np.polynomial.chebyshev
    return np.asarray(chebyshev.cheb2poly(chebyshev.chebinterpolate(exact, 18))[::-1])

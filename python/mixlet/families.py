"""Kinds of mixture component, for targets that are positive, bounded, periodic or heavy-tailed."""

import math
from collections.abc import Sequence
from dataclasses import dataclass, replace
from numbers import Real
from typing import Any, ClassVar, Self, override

import numpy as np

from mixlet._checks import Array

__all__ = ["Family", "LogNormal", "Normal", "StudentT", "VonMises"]


class Family:
    """The kind of component that one target has.

    Components live on a *working scale*, which is y itself or, for `LogNormal`, log y.
    """

    _kernel: ClassVar[int] = 0  # in the core's order
    is_log: ClassVar[bool] = False
    is_periodic: ClassVar[bool] = False
    has_dof: ClassVar[bool] = False
    can_be_censored: ClassVar[bool] = True

    @property
    def bounds(self) -> tuple[float, float]:
        """The ends of the support, on the working scale."""
        return -math.inf, math.inf

    @property
    def is_gaussian(self) -> bool:
        """Whether the components are plain normals on the working scale."""
        return self._kernel == 0 and self.bounds == (-math.inf, math.inf)

    def core_options(self) -> tuple[int, bool, float, float]:
        """Return the family in the core's form."""
        return self._kernel, self.is_log, *self.bounds

    def to_working(self, y: Array) -> Array:
        """Return values on the working scale."""
        return y

    def wrapped(self, u: Array) -> Array:
        """Return working values, moved into the range if the target is periodic."""
        return u

    def standardised(self, center: float, scale: float) -> Family:
        """Return the family of ``(u - center) / scale``."""
        return self

    def affine(self, factor: Array, shift: Array) -> tuple[Family, Array, Array]:
        """Return the family of ``factor * y + shift``, and that map on the working scale."""
        return self, factor, shift

    def _holds(self, lower: Array, upper: Array) -> Array:
        """Return whether each value, or some stretch of each interval, is in the support."""
        low, high = (0, math.inf) if self.is_log else self.bounds
        is_inside = (lower < high) & (upper > low)
        return np.asarray(
            is_inside | ((lower == upper) & ((lower == high) | (lower == low)) & (not self.is_log))
        )

    def _alternative(self, value: float) -> str:
        return "a wider range, or family='normal'"


@dataclass(frozen=True)
class _Ranged(Family):
    low: float | None = None
    high: float | None = None

    def __post_init__(self) -> None:
        for name, open_end in ("low", -math.inf), ("high", math.inf):
            end = getattr(self, name)
            if end is not None and (not isinstance(end, Real) or math.isnan(end)):
                raise ValueError(f"{name} must be a number or None, not {end!r}")
            vars(self)[name] = None if end in (None, open_end) else float(end)
        if not self.bounds[0] < self.bounds[1]:
            raise ValueError(f"low must be less than high, not {self.low} and {self.high}")

    @property
    def bounds(self) -> tuple[float, float]:
        return (
            -math.inf if self.low is None else self.low,
            math.inf if self.high is None else self.high,
        )

    def standardised(self, center: float, scale: float) -> Self:
        low, high = ((end - center) / scale for end in self.bounds)
        return replace(self, low=low, high=high)

    def affine(self, factor: Array, shift: Array) -> tuple[Family, Array, Array]:
        if self.is_gaussian or not factor.size:
            return self, factor, shift
        if np.ptp(factor) or np.ptp(shift):
            raise ValueError(
                f"all rows share the range of {self}, and so must share scale and shift"
            )
        low, high = sorted(factor.flat[0] * end + shift.flat[0] for end in self.bounds)
        return replace(self, low=low, high=high), factor, shift


@dataclass(frozen=True)
class Normal(_Ranged):
    """Gaussian components, each truncated to a range if one is given.

    Parameters
    ----------
    low, high : float, optional
        Values exactly on a bound are valid.
    """


@dataclass(frozen=True)
class StudentT(Family):
    """Heavy-tailed components, whose degrees of freedom are learnt, and above 2."""

    _kernel: ClassVar[int] = 1
    has_dof: ClassVar[bool] = True
    can_be_censored: ClassVar[bool] = False


@dataclass(frozen=True)
class LogNormal(Family):
    """Positive targets: Gaussian components on log y, whose means and scales are on that scale."""

    is_log: ClassVar[bool] = True

    @override
    def to_working(self, y: Array) -> Array:
        with np.errstate(divide="ignore"):
            return np.asarray(np.log(np.maximum(y, 0)))

    @override
    def affine(self, factor: Array, shift: Array) -> tuple[Family, Array, Array]:
        if shift.any() or (factor < 0).any():
            raise ValueError(
                "a lognormal target can be multiplied by a positive number, but not shifted; "
                "shift the answers instead"
            )
        return self, np.ones_like(factor), np.log(factor)

    def _alternative(self, value: float) -> str:
        return (
            "family=mx.families.Normal(low=0)" if value == 0 else "family='normal' or 'student_t'"
        )


@dataclass(frozen=True, init=False)
class VonMises(_Ranged):
    """Angles, and other periodic targets.

    Answers come back in the range, and the CDF starts at `low`. A component's scale is
    ``1 / sqrt(kappa)`` in y's units: for a narrow one, its standard deviation.

    Parameters
    ----------
    low, high : float
        One period, such as 0 and 360.
    """

    _kernel: ClassVar[int] = 2
    is_periodic: ClassVar[bool] = True
    can_be_censored: ClassVar[bool] = False

    def __init__(self, low: float, high: float) -> None:
        super().__init__(low, high)
        if self.low is None or self.high is None:
            raise ValueError("VonMises needs finite low and high, one period apart")

    @override
    def wrapped(self, u: Array) -> Array:
        low, high = self.bounds
        return np.asarray(low + (u - low) % (high - low))

    def _alternative(self, value: float) -> str:
        return "a VonMises whose range holds it, or wrap the values into this one"


type FamilyLike = Family | str | Sequence[Family | str]
_BY_NAME = {"normal": Normal(), "student_t": StudentT(), "lognormal": LogNormal()}


def as_families(family: Any, n_targets: int) -> tuple[Family, ...]:
    """Return one family for each target."""
    given = list(family) if isinstance(family, list | tuple) else [family] * n_targets
    if len(given) != n_targets:
        raise ValueError(f"family lists {len(given)} families, but there are {n_targets} targets")
    for one in given:
        if not isinstance(one, Family) and not (isinstance(one, str) and one in _BY_NAME):
            raise ValueError(
                f"family must be one of {', '.join(map(repr, _BY_NAME))} or an instance from "
                f"mixlet.families, such as VonMises(0, 360), not {one!r}"
            )
    return tuple(_BY_NAME[one] if isinstance(one, str) else one for one in given)


def to_working(families: Sequence[Family], values: Array) -> Array:
    """Return (n, L) values on their targets' working scales."""
    return np.column_stack([f.to_working(v) for f, v in zip(families, values.T, strict=True)])


def require_support(families: Sequence[Family], lower: Array, upper: Array, name: str) -> None:
    """Check (n, L) targets, in which NaN is unmeasured and unequal ends are an interval."""
    for j, family in enumerate(families):
        if upper is not lower and not family.can_be_censored and (lower[:, j] < upper[:, j]).any():
            raise ValueError(f"{family} cannot be censored; use family='normal' or 'lognormal'")
        if family.is_log or family.bounds != (-math.inf, math.inf):
            is_good = family._holds(lower[:, j], upper[:, j]) | np.isnan(lower[:, j])
            if not is_good.all():
                row = int(is_good.argmin())
                value = upper[row, j] if np.isfinite(upper[row, j]) else lower[row, j]
                where = f"row {row}" + (f", column {j}" if len(families) > 1 else "")
                raise ValueError(
                    f"{name} has {value} in {where}, which is outside the support of {family}; "
                    f"use {family._alternative(value)}"
                )

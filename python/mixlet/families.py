"""Kinds of mixture component: for counts, ratings, amounts, angles and heavy tails."""

import math
from collections.abc import Sequence
from dataclasses import KW_ONLY, dataclass, fields, replace
from numbers import Real
from typing import Any, ClassVar, override

import numpy as np

from mixlet import _checks
from mixlet._checks import Array

__all__ = [
    "Clipped",
    "Count",
    "Family",
    "Integer",
    "LogNormal",
    "NonNegative",
    "Normal",
    "StudentT",
    "VonMises",
]


class Family:
    """The kind of component that one target has.

    Components live on a *working scale*, which is y itself or a logarithm.
    """

    _kernel: ClassVar[int] = 0  # in the core's order
    is_periodic: ClassVar[bool] = False
    is_count: ClassVar[bool] = False
    is_clipped: ClassVar[bool] = False  # whether the ends of the support are point masses
    has_dof: ClassVar[bool] = False
    can_be_censored: ClassVar[bool] = True
    labels: tuple[Any, ...] = ()

    def __repr__(self) -> str:
        given = {f.name: getattr(self, f.name) for f in fields(self)}  # type: ignore[arg-type]
        shown = [f"{n}={v!r}" for n, v in given.items() if v != getattr(type(self), n)]
        return f"{type(self).__name__}({', '.join(shown)})"

    @property
    def support(self) -> tuple[float, float]:
        """The least and the greatest value."""
        return -math.inf, math.inf

    @property
    def bounds(self) -> tuple[float, float]:
        """The ends of the support, on the working scale."""
        if not self.is_log:
            return self.support
        low, high = self.to_working(np.array(self.support)).tolist()
        return low, high

    @property
    def lattice(self) -> tuple[float, float]:
        """The step between the values, and one of them. The step is 0 unless y is discrete."""
        return 0.0, 0.0

    @property
    def is_log(self) -> bool:
        """Whether the components are normals of ``log(y + shift)``."""
        return False

    @property
    def shift(self) -> float:
        """What is added to y before its logarithm is taken."""
        return 0.0

    @property
    def is_discrete(self) -> bool:
        """Whether all the probability is in point masses."""
        return self.lattice[0] > 0

    @property
    def has_normal_kernel(self) -> bool:
        """Whether the components are normals, before any truncation, clipping or rounding."""
        return self._kernel == 0

    @property
    def is_gaussian(self) -> bool:
        """Whether the components are plain normals on the working scale."""
        is_free = not self.is_clipped and self.bounds == (-math.inf, math.inf)
        return self.has_normal_kernel and is_free

    def core_options(self) -> tuple[float, ...]:
        """Return the family in the core's form."""
        return self._kernel, self.is_log, *self.support, self.is_clipped, *self.lattice, self.shift

    def to_working(self, y: Array) -> Array:
        """Return values on the working scale."""
        if not self.is_log:
            return y
        with np.errstate(divide="ignore"):
            return np.asarray(np.log(np.maximum(y + self.shift, 0)))

    def wrapped(self, u: Array) -> Array:
        """Return working values, moved into the range if the target is periodic."""
        return u

    def standardised(self, center: float, scale: float) -> Family:
        """Return the family of ``(u - center) / scale``, for working values u."""
        return self

    def affine(self, factor: Array, shift: Array) -> tuple[Family, Array, Array]:
        """Return the family of ``factor * y + shift``, and that map on the working scale."""
        if self.is_log:
            if shift.any() or (factor < 0).any():
                raise ValueError(
                    "a lognormal target can be multiplied by a positive number, but not shifted; "
                    "shift the answers instead"
                )
            return self._mapped(factor, shift), np.ones_like(factor), np.log(factor)
        return self._mapped(factor, shift), factor, shift

    def holds(self, lower: Array, upper: Array) -> Array:
        """Return whether each value, or some stretch of each interval, is in the support."""
        (low, high), (step, origin) = self.support, self.lattice
        if step:  # rounding may have put a value just beyond an end
            ends = np.array([lower, upper])
            steps = (np.where(np.isfinite(ends), ends, origin) - origin) / step
            is_whole = (abs(steps - steps.round()) < 1e-6).all(axis=0)
            return np.asarray(is_whole & (lower < high + step / 2) & (upper > low - step / 2))
        may_touch = (self.is_clipped | (lower == upper)) & np.isfinite(self.to_working(upper))
        touches = (lower <= high) & (upper >= low) & may_touch
        return np.asarray(((lower < high) & (upper > low)) | touches)

    def _mapped(self, factor: Array, shift: Array) -> Family:
        if not factor.size or not (self.is_clipped or self.shift or np.isfinite(self.bounds).any()):
            return self
        if np.ptp(factor) or np.ptp(shift):
            raise ValueError(
                f"all rows share the range of {self}, and so must share scale and shift"
            )
        return self._moved(float(factor.flat[0]), float(shift.flat[0]))

    def _moved(self, factor: float, shift: float) -> Family:
        """Return the family of ``factor * y + shift``."""
        return self

    def _alternative(self, value: float) -> str:
        return "a wider range, or family='normal'"


@dataclass(frozen=True, repr=False)
class _Ranged(Family):
    low: float | None = None
    high: float | None = None

    def __post_init__(self) -> None:
        for name, open_end in ("low", -math.inf), ("high", math.inf):
            end = getattr(self, name)
            if end is not None and (not isinstance(end, Real) or math.isnan(end)):
                raise ValueError(f"{name} must be a number or None, not {end!r}")
            vars(self)[name] = None if end in (None, open_end) else float(end)
        if not self.support[0] < self.support[1]:
            raise ValueError(f"low must be less than high, not {self.low} and {self.high}")

    @property
    def support(self) -> tuple[float, float]:
        return (
            -math.inf if self.low is None else self.low,
            math.inf if self.high is None else self.high,
        )

    def standardised(self, center: float, scale: float) -> Family:
        low, high = ((end - center) / scale for end in self.support)
        return replace(self, low=low, high=high)

    def _moved(self, factor: float, shift: float) -> Family:
        low, high = sorted(factor * end + shift for end in self.support)
        return replace(self, low=low, high=high)


@dataclass(frozen=True, repr=False)
class Normal(_Ranged):
    """Gaussian components, each truncated to a range if one is given.

    Parameters
    ----------
    low, high : float, optional
        Values exactly on a bound are valid, but have no probability of their own; see `Clipped`.
    """


@dataclass(frozen=True, repr=False)
class _MaybeLog(_Ranged):
    _: KW_ONLY
    log_shift: float | None = None

    def __post_init__(self) -> None:
        super().__post_init__()
        if self.log_shift is not None:
            vars(self)["log_shift"] = float(_checks.finite(self.log_shift, "log_shift"))
            if not self.support[0] + self.shift >= 0 or (
                self.is_clipped and np.isinf(self.bounds[0]) and self.low is not None
            ):
                raise ValueError(f"low + log_shift must be positive, not as in {self}")

    @property
    def is_log(self) -> bool:
        return self.log_shift is not None

    @property
    def shift(self) -> float:
        return self.log_shift or 0.0

    @property
    def support(self) -> tuple[float, float]:
        low, high = super().support
        return 0 - self.shift if self.is_log and self.low is None else low, high

    def standardised(self, center: float, scale: float) -> Family:
        linear = (Clipped if self.is_clipped else Normal)(*self.bounds)
        return _Ranged.standardised(linear, center, scale)

    def _moved(self, factor: float, shift: float) -> Family:
        if not self.is_log:
            return _Ranged._moved(Clipped(*self.support), factor, shift)
        low, high = (end and factor * end for end in (self.low, self.high))
        return replace(self, low=low, high=high, log_shift=factor * self.shift)


@dataclass(frozen=True, repr=False)
class Clipped(_MaybeLog):
    """Gaussian components, whose mass beyond a bound is a point mass on it.

    A component that lies wholly beyond a bound gives that point a weight of its own.

    Parameters
    ----------
    low, high : float, optional
    log_shift : float, optional
        If given, the components are normals of ``log(y + log_shift)``.
    """

    is_clipped: ClassVar[bool] = True


@dataclass(frozen=True, repr=False)
class NonNegative(Clipped):
    """Amounts that can be exactly zero: `Clipped` at 0, and perhaps at a cap.

    Parameters
    ----------
    low : float
        It must be 0.
    high : float, optional
    log_shift : float, optional
        It suits amounts that span decades, and should be about the size of a small one.
    """

    low: float = 0.0

    def __post_init__(self) -> None:
        super().__post_init__()
        if self.low != 0:
            raise ValueError("NonNegative starts at 0; give a cap as high=, or use Clipped")


@dataclass(frozen=True, repr=False)
class Integer(_Ranged):
    """Ratings, scores and ordered categories: Gaussian components, rounded to whole steps.

    Parameters
    ----------
    low, high : float, optional
        The first and the last value, which take all the mass beyond them.
    step : float
    origin : float
        One of the values, if there is no bound to count from.
    labels : sequence, optional
        The names of the values, from `low` up. A target or a query may then use them.
    """

    step: float = 1.0
    _: KW_ONLY
    origin: float = 0.0
    labels: tuple[Any, ...] = ()
    is_clipped: ClassVar[bool] = True

    def __post_init__(self) -> None:
        super().__post_init__()
        step = _checks.number(self.step, "step", positive=True)
        vars(self).update(step=step, labels=tuple(self.labels))
        _checks.finite(self.origin, "origin")
        if not self.holds(*np.array([self.support] * 2)[:, np.isfinite(self.support)]).all():
            raise ValueError(f"high must be a whole number of steps above low, not as in {self}")
        if self.labels and self.low is None:
            raise ValueError("labels need low, the value of the first")

    @property
    @override
    def lattice(self) -> tuple[float, float]:
        return self.step, next(v for v in (self.low, self.high, self.origin) if v is not None)

    @override
    def standardised(self, center: float, scale: float) -> Family:
        return self._moved(1 / scale, -center / scale)

    def _moved(self, factor: float, shift: float) -> Family:
        low, high = sorted(factor * end + shift for end in self.support)
        origin = factor * self.origin + shift if self.low is None and self.high is None else 0.0
        return Integer(low, high, abs(factor) * self.step, origin=origin)

    def _alternative(self, value: float) -> str:
        return "other bounds or another step, or family='normal'"


@dataclass(frozen=True, repr=False)
class Count(Family):
    """Counts: negative binomial components, which can take an exposure.

    A component's centre is the logarithm of its mean m. With the scale s, its variance is
    ``m + (s * m)^2``, so a small scale makes it Poisson.
    """

    _kernel: ClassVar[int] = 3
    is_count: ClassVar[bool] = True
    is_clipped: ClassVar[bool] = True
    can_be_censored: ClassVar[bool] = False

    @property
    @override
    def support(self) -> tuple[float, float]:
        return 0.0, math.inf

    @property
    @override
    def bounds(self) -> tuple[float, float]:
        return -math.inf, math.inf

    @property
    @override
    def lattice(self) -> tuple[float, float]:
        return 1.0, 0.0

    @override
    def to_working(self, y: Array) -> Array:
        """Return a rough stand-in for the logarithm of the mean behind each count."""
        return np.asarray(np.log(np.maximum(y, 0) + 0.5))

    def _mapped(self, factor: Array, shift: Array) -> Family:
        if shift.any() or (factor != 1).any():
            raise ValueError("a count has no other units; see with_exposure, or map the answers")
        return self

    def _alternative(self, value: float) -> str:
        return "family='nonnegative'" if value > 0 else "family='integer' or 'normal'"


@dataclass(frozen=True, repr=False)
class StudentT(Family):
    """Heavy-tailed components, whose degrees of freedom are learnt, and above 2."""

    _kernel: ClassVar[int] = 1
    has_dof: ClassVar[bool] = True
    can_be_censored: ClassVar[bool] = False


@dataclass(frozen=True, repr=False)
class LogNormal(_MaybeLog):
    """Positive targets: Gaussian components on log y, whose means and scales are on that scale.

    Parameters
    ----------
    low, high : float, optional
        Each component is truncated to this range.
    log_shift : float
        The components are on ``log(y + log_shift)``.
    """

    _: KW_ONLY
    log_shift: float = 0.0

    def _alternative(self, value: float) -> str:
        return "family='nonnegative'" if value == 0 else "family='normal' or 'student_t'"


@dataclass(frozen=True, init=False, repr=False)
class VonMises(_Ranged):
    """Angles, and other periodic targets.

    Answers come back in the range. The CDF and the quantiles start opposite each row's mean. A
    component's scale is ``1 / sqrt(kappa)`` in y's units: for a narrow one, its standard deviation.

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
_BY_NAME = {
    "normal": Normal(),
    "student_t": StudentT(),
    "lognormal": LogNormal(),
    "count": Count(),
    "integer": Integer(),
    "nonnegative": NonNegative(),
}


def per_target(family: Any, n_targets: int) -> list[Any]:
    """Return the argument `family` with one entry for each target."""
    given = list(family) if isinstance(family, list | tuple) else [family] * n_targets
    if len(given) != n_targets:
        raise ValueError(f"family lists {len(given)} families, but there are {n_targets} targets")
    return given


def as_families(family: Any, n_targets: int) -> tuple[Family, ...]:
    """Return one family for each target."""
    given = per_target(family, n_targets)
    for one in given:
        if not isinstance(one, Family) and not (isinstance(one, str) and one in _BY_NAME):
            raise ValueError(
                f"family must be one of {', '.join(map(repr, _BY_NAME))} or an instance from "
                f"mixlet.families, such as VonMises(0, 360), not {one!r}"
            )
    return tuple(_BY_NAME[one] if isinstance(one, str) else one for one in given)


def count_places(families: Sequence[Family]) -> list[int]:
    """Return which targets are counts."""
    return [j for j, family in enumerate(families) if family.is_count]


def require_counts(families: Sequence[Family]) -> None:
    """Check that an exposure has something to apply to."""
    if not count_places(families):
        raise ValueError(
            f"exposure is for counts, and not for {families[0]}. Fit counts with exposure= or "
            "family='count'; for an amount, fit y / exposure with sample_weight=exposure"
        )


def to_working(families: Sequence[Family], values: Array) -> Array:
    """Return (n, L) values on their targets' working scales."""
    return np.column_stack([f.to_working(v) for f, v in zip(families, values.T, strict=True)])


def require_support(families: Sequence[Family], lower: Array, upper: Array, name: str) -> None:
    """Check (n, L) targets, in which NaN is unmeasured and unequal ends are an interval."""
    for j, family in enumerate(families):
        if upper is not lower and not family.can_be_censored and (lower[:, j] < upper[:, j]).any():
            raise ValueError(
                f"{family} cannot be censored; use family='normal', 'lognormal' or 'integer'"
            )
        if family.is_clipped or np.isfinite(family.support).any():
            is_good = family.holds(lower[:, j], upper[:, j]) | np.isnan(lower[:, j])
            if not is_good.all():
                row = int(is_good.argmin())
                value = upper[row, j] if np.isfinite(upper[row, j]) else lower[row, j]
                where = f"row {row}" + (f", column {j}" if len(families) > 1 else "")
                raise ValueError(
                    f"{name} has {value} in {where}, which is outside the support of {family}; "
                    f"use {family._alternative(value)}"
                )

"""The loss of a mixture density network."""

import math
from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import Any, ClassVar, NamedTuple, override

import numpy as np

from mixlet import _checks, _core
from mixlet._checks import Array
from mixlet.data.censoring import ends, exposure_of, is_censored
from mixlet.data.rows import RowView, as_rows
from mixlet.export.operations import Vector
from mixlet.families import (
    Family,
    FamilyLike,
    as_families,
    count_places,
    require_counts,
    require_support,
)
from mixlet.losses import mixture_operations
from mixlet.losses.base import Loss
from mixlet.mixture import Mixture
from mixlet.mixture.parameters import Parameters

_COVARIANCES = ("spherical", "diag", "full")  # in the core's order
_FIRST_DOF_OUTPUT = 2.0  # about 9 degrees of freedom


class Units(NamedTuple):
    """From a network's targets to the user's: a factor and a shift for each group of K outputs."""

    factors: Array
    shifts: Array
    families: tuple[Family, ...]


@dataclass(frozen=True)
class MixtureNLL(Loss):
    """The negative log-likelihood of a mixture (PRML 5.153), constants included.

    The outputs come in groups of K, one for each component: the logits; the log scales (one group
    if spherical, otherwise one for each target); the means, target by target; and then either the
    couplings a[i, j], j < i, of a full covariance, row by row, or ``log(dof - 2.01)`` for each
    Student-t target.

    `T` may be made by `mixlet.censored`, or for counts by `mixlet.exposed`. With several targets,
    NaN marks one as unmeasured. None of these goes with full covariance.

    Parameters
    ----------
    n_components : int
        K.
    n_targets : int
        L. `T` has shape (n, L), or (n,) for one.
    covariance : {"spherical", "diag", "full"}
        Within a component, the targets share one scale, have one each, or are also correlated. With
        "full" and residuals r, ``(r[i] + sum(a[i, j] * r[j])) / scale[i]`` is standard normal. That
        is a triangular factor of the precision, so no factorisation can fail.
    min_scale : float, or one for each target
        A smooth floor: each scale is ``min_scale + exp(output)``. It keeps components from
        collapsing onto single rows or tied values.
    family : str, a `Family`, or a list with one for each target
        The names are "normal", "student_t", "lognormal", "count", "integer" and "nonnegative".
    max_scale : float, or one for each target
        A smooth ceiling: ``1 / (scale - min_scale)`` is larger by ``1 / (max_scale - min_scale)``.
        It keeps a light, wide lognormal component from dominating the mean.
    """

    n_components: int = 3
    n_targets: int = 1
    covariance: str = "spherical"
    min_scale: float | Sequence[float] = 0.0
    family: FamilyLike = "normal"
    max_scale: float | Sequence[float] = math.inf
    output_gain: ClassVar[float] = 0.25  # so that the biases decide where the components start

    def __post_init__(self) -> None:
        self._keep(
            n_components=_checks.count(self.n_components, "n_components", high=10**6),
            n_targets=_checks.count(self.n_targets, "n_targets", high=10**6),
            covariance=_checks.choice(self.covariance, "covariance", _COVARIANCES),
            family=tuple(self.family) if isinstance(self.family, list) else self.family,
        )
        self._keep(min_scale=self._limit("min_scale"), max_scale=self._limit("max_scale"))
        if not np.all(np.less(self.min_scale, self.max_scale)):
            raise ValueError("min_scale must be finite, and less than max_scale")
        others = [family for family in self.families if not family.is_gaussian]
        if others and self.is_correlated:
            raise ValueError(
                f"full covariance has no exact form with {others[0]}; use covariance='diag'"
            )

    def __repr__(self) -> str:
        shown = {name: getattr(self, name) for name in self.__dataclass_fields__}
        options = [
            f"{name}={v!r}"
            for name, v in shown.items()
            if v != getattr(type(self), name) or name == "n_components"
        ]
        return f"{type(self).__name__}({', '.join(options)})"

    @cached_property
    def families(self) -> tuple[Family, ...]:
        """The family of each target."""
        return as_families(self.family, self.n_targets)

    @cached_property
    def output_groups(self) -> dict[str, int]:
        """Logits, log scales, means, and any couplings or degrees of freedom."""
        return self._mixture_groups()

    def _mixture_groups(self) -> dict[str, int]:
        K, L = self.n_components, self.n_targets
        sizes = {
            "logits": 1,
            "log_scales": self.n_scales,
            "means": L,
            "couplings": L * (L - 1) // 2 if self.is_correlated else 0,
            "log_dof": sum(family.has_dof for family in self.families),
        }
        return {name: K * size for name, size in sizes.items() if size}

    @property
    def target_width(self) -> int:
        """One column for each target."""
        return self.n_targets

    @property
    def is_correlated(self) -> bool:
        """Whether the components have couplings."""
        return self.covariance == "full" and self.n_targets > 1

    @property
    def n_scales(self) -> int:
        """How many scales each component has."""
        return 1 if self.covariance == "spherical" else self.n_targets

    @cached_property
    def _own_units(self) -> Units:
        return self.units(np.zeros(self.n_targets), np.ones(self.n_targets), self.families)

    @cached_property
    def _has_limited_support(self) -> bool:
        return any(f.is_clipped or np.isfinite(f.support).any() for f in self.families)

    def _limit(self, name: str) -> float | tuple[float, ...]:
        values = np.ravel(getattr(self, name)).tolist()
        limits = tuple(
            value if value == math.inf else _checks.number(value, name) for value in values
        )
        if len(set(limits)) == 1:
            return limits[0]
        if len(limits) != self.n_targets or self.covariance == "spherical":
            raise ValueError(f"{name} must be one number or, unless spherical, one for each target")
        return limits

    @override
    def core_options(self) -> dict[str, list[float]]:
        return {
            "n_components": [self.n_components],
            "n_targets": [self.n_targets],
            "covariance": [_COVARIANCES.index(self.covariance)],
            "min_scale": np.broadcast_to(self.min_scale, self.n_targets).tolist(),
            "max_scale": np.broadcast_to(self.max_scale, self.n_targets).tolist(),
            "families": [option for f in self.families for option in f.core_options()],
        }

    @override
    def target_rows(self, T: Any, name: str) -> tuple[Array | _core.View, int]:
        L = self.n_targets
        if isinstance(T, RowView):
            return as_rows(T, name, L)
        lower, upper = ends(T, name)
        n_rows = as_rows(lower, name, L)[1]
        if self.is_correlated and (is_censored(T) or np.isnan(lower.min())):
            expected = (
                "exact values under full covariance; for gaps or censoring, use covariance='diag'"
            )
            _checks.require_all(lower == upper, lower, name, expected)
            upper = lower
        if upper is lower:
            if self._has_limited_support:
                columns = lower.reshape(n_rows, L)
                require_support(self.families, columns, columns, name)
            return lower, n_rows
        if L == 1:
            _checks.not_nan(lower, name)
        pairs = np.stack([lower, upper], axis=-1).reshape(n_rows, L, 2)
        require_support(self.families, pairs[..., 0], pairs[..., 1], name)
        counts = count_places(self.families)
        pairs[:, counts, 1] = 1
        if exposure_of(T) is not None:
            require_counts(self.families)
            pairs[:, counts, 1] = T["exposure"].reshape(n_rows, L)[:, counts]
        return pairs.reshape(n_rows, 2 * L), n_rows

    @override
    def prediction(self, network: _core.Fitted, X: _core.Rows, n_threads: int) -> Array:
        return self.distribution([(X, network, 1.0, None)], n_threads).mean()

    @override
    def distribution(self, members: Sequence[_core.Member], n_threads: int) -> Mixture:
        return self.mixture_of(
            self.table(members, self._own_units, n_threads), self.families, n_threads
        )

    def table(self, members: Sequence[_core.Member], units: Units, n_threads: int) -> Array:
        """Return the members' activated outputs in these units, as (n, component, group)."""
        table = _core.join(members, units.factors, units.shifts, n_threads)
        return table.reshape(len(table), len(units.factors), -1).swapaxes(1, 2)

    def groups_of(self, table: Array) -> tuple[Array, Array, Array, Array]:
        """Return views of the weights, scales, means and extras along the last axis."""
        first_mean, first_extra = 1 + self.n_scales, 1 + self.n_scales + self.n_targets
        scales, means = table[..., 1:first_mean], table[..., first_mean:first_extra]
        return table[..., 0], scales, means, table[..., first_extra:]

    def mixture_of(
        self, table: Array, families: tuple[Family, ...], n_threads: int, ripple: float = 0.0
    ) -> Mixture:
        """Return the distribution that such a table stands for."""
        L, (weights, scales, means, extras) = self.n_targets, self.groups_of(table)
        if self.is_correlated:
            factors = _core.factors_from_couplings(scales, extras, n_threads)
            return Mixture.from_parameters(
                Parameters.correlated(weights, means, factors, families, n_threads)
            )
        for j, family in enumerate(families):
            if family.is_periodic:
                means[..., j] = family.wrapped(means[..., j])
        dof = None
        if extras.shape[2]:
            dof = np.full(means.shape, np.inf)
            dof[..., [family.has_dof for family in families]] = extras
        scales = scales if self.n_scales == L else np.broadcast_to(scales, means.shape)
        return Mixture.from_parameters(
            Parameters(weights, means, scales, families, dof, None, n_threads, ripple)
        )

    def sensitivities(self, dist: Mixture, table: Array, target: int, level: float | None) -> Array:
        """Return the (group, n, component) derivatives of a mean or a quantile by the table."""
        found = dist.sensitivities(target, level)
        if self.n_targets == 1:
            return found
        by_table = np.zeros((table.shape[2], *table.shape[:2]))
        by_weights, by_scales, by_means, by_extras = self.groups_of(by_table.transpose(1, 2, 0))
        by_weights[:], by_means[..., target] = found[0], found[2]
        if not self.is_correlated:
            by_scales[..., target % self.n_scales] = found[1]
            if self.families[target].has_dof:
                by_extras[..., sum(f.has_dof for f in self.families[:target])] = found[3]
        elif found[1].any():  # the covariance is B D^2 B', where B inverts the couplings' matrix
            _, scales, _, couplings = self.groups_of(table)
            rows, columns = np.tril_indices(self.n_targets, -1)
            B = np.zeros(scales.shape)  # the target's row of it
            B[..., target] = 1
            for pair in reversed(range(len(rows))):
                B[..., columns[pair]] -= B[..., rows[pair]] * couplings[..., pair]
            pull = (found[1] / dist.scales[..., target])[..., None]
            by_scales[:] = pull * B**2 * scales
            by_extras[:] = -pull * B[..., rows] * dist.covariances[:, :, target, columns]
        return by_table

    def units(self, center: Array, scale: Array, families: tuple[Family, ...]) -> Units:
        """Return the units in which a target is ``center + scale *`` the network's."""
        rows, columns = np.tril_indices(self.n_targets if self.is_correlated else 0, -1)
        n_dof = sum(family.has_dof for family in families)
        factors = np.r_[1, scale[: self.n_scales], scale, scale[rows] / scale[columns], [1] * n_dof]
        shifts = np.zeros(len(factors))
        shifts[1 + self.n_scales :][: self.n_targets] = center
        return Units(factors, shifts, families)

    @override
    def activated(self, raw: Vector, dtype: np.dtype[Any]) -> Vector:
        return mixture_operations.activated(self, raw, dtype)

    @override
    def exported(self, parameters: Vector) -> dict[str, tuple[Vector, tuple[int, ...]]]:
        return mixture_operations.exported(self, parameters, self._own_units)

    def outputs_for(self, weights: Array, means: Array, scales: Array) -> Array:
        """Return the outputs that give (K,) weights, (K, L) means and (K, L) scales."""
        if self.covariance == "spherical":
            scales = np.sqrt(np.mean(scales**2, axis=1))
        # A scale at or beyond a limit cannot be reached, so it starts just within.
        floors = np.asarray(self.min_scale)
        span = np.asarray(self.max_scale) - floors
        excess = np.minimum(np.maximum(scales - floors, floors / 100), 0.99 * span)
        log_scales = -np.log(1 / excess - 1 / span)
        outputs = np.concatenate([np.log(weights), log_scales.T.ravel(), means.T.ravel()])
        rest = 0.0 if self.is_correlated else _FIRST_DOF_OUTPUT
        return np.pad(outputs, (0, self.n_outputs - len(outputs)), constant_values=rest)

    def typical_targets(self, T: Any, name: str) -> Array:
        """Return (n, L) stand-ins for the targets on the working scale; NaN if nothing is known."""
        n_rows = self.target_rows(T, name)[1]
        lower, upper = (end.reshape(n_rows, -1) for end in ends(T, name))
        exposure = None if exposure_of(T) is None else T["exposure"].reshape(n_rows, -1)
        return typical_values(self.families, lower, upper, exposure)


@dataclass(frozen=True, repr=False)
class AnchoredNLL(MixtureNLL):
    """A mixture's loss, plus `anchor` times that of one Gaussian about the mixture's mean.

    The likelihood alone neglects the mean wherever it can blame the noise. That Gaussian's log
    scales are L more outputs, at the end. For a count, Poisson's deviance takes the place of the
    squared error. It is for training only.
    """

    anchor: float = 1.0

    @cached_property
    def output_groups(self) -> dict[str, int]:
        """Those of the mixture, and the anchor's."""
        return self._mixture_groups() | {"anchors": self.n_targets}

    @override
    def core_options(self) -> dict[str, list[float]]:
        return super().core_options() | {"anchor": [self.anchor]}


def typical_values(
    families: Sequence[Family], lower: Array, upper: Array, exposure: Array | None = None
) -> Array:
    """Return the middle of each (n, L) interval on the working scale, or its one finite end."""
    middles = np.empty(lower.shape)
    for j, family in enumerate(families):
        a, b = (family.to_working(end[:, j]).clip(*family.bounds) for end in (lower, upper))
        a, b = np.where(np.isfinite(a), a, b), np.where(np.isfinite(b), b, a)
        middles[:, j] = np.where(np.isfinite(a), a, np.nan) / 2 + b / 2
        if family.is_count and exposure is not None:  # a short look says little of the rate
            middles[:, j] -= np.log(np.broadcast_to(exposure, lower.shape)[:, j] + 0.5)
    return middles

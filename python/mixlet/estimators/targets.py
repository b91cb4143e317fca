"""Users' targets, in the form that the networks learn."""

from __future__ import annotations

from typing import Any

import numpy as np
from sklearn.utils.multiclass import check_classification_targets
from sklearn.utils.validation import column_or_1d

from mixlet import _checks
from mixlet._checks import Array
from mixlet.censoring import censored, ends
from mixlet.estimators import policy, tables
from mixlet.estimators.inputs import Inputs
from mixlet.estimators.model import Model
from mixlet.estimators.scaling import Bulk
from mixlet.families import Family, FamilyLike, Normal, as_families, require_support, to_working
from mixlet.losses.mixture import typical_values


class Targets:
    """A description of the training targets.

    Attributes
    ----------
    center, scale : ndarray of shape (n_targets,)
    families : tuple of Family
        Empty, except for a mixture.
    """

    center: Array
    scale: Array
    families: tuple[Family, ...] = ()

    def read(self, y: Any, name: str, inputs: Inputs) -> tuple[Array, Array]:
        """Return the networks' (n, width) targets, and which rows would distort the fit."""
        raise NotImplementedError


class Numbers(Targets):
    """Real-valued targets."""

    def __init__(self, y: Any, inputs: Inputs, earlier: Model | None) -> None:
        self._describe(_finite_columns(y, "y"), inputs)
        if earlier is not None:
            self.center, self.scale = earlier.center, earlier.scale

    def read(self, y: Any, name: str, inputs: Inputs) -> tuple[Array, Array]:
        """Return the (n, n_targets) targets, and the rows with a wild target or input."""
        values = _finite_columns(y, name)
        return self._scaled(values, name), self._is_wild(values, inputs)

    def _is_wild(self, values: Array, inputs: Inputs) -> Array:
        is_wild = inputs.is_wild
        for j, column in enumerate(values.T):
            if not (self.families and self.families[j].is_periodic):  # no angle is far away
                is_wild |= _bulk(column, inputs).excludes(column, inputs.counts)
        return is_wild

    def _describe(self, values: Array, inputs: Inputs) -> None:
        bulks = [_bulk(column, inputs) for column in values.T]
        self.atoms = [bulk.atoms for bulk in bulks]
        self.steps = np.array([bulk.step for bulk in bulks])
        self.ranges = np.array([bulk.high - bulk.low for bulk in bulks])
        self.center = np.array([bulk.center for bulk in bulks])
        self.scale = np.array([bulk.spread or 1e-6 * (abs(bulk.center) or 1) for bulk in bulks])

    def _scaled(self, values: Array, name: str) -> Array:
        if values.shape[1] != len(self.center):
            raise ValueError(f"{name} has {values.shape[1]} targets, not {len(self.center)}")
        scaled = (values - self.center) / self.scale
        return np.where(np.isinf(values), values, scaled.clip(-1e15, 1e15))


class Measurements(Numbers):
    """A mixture's targets: of any family, and perhaps censored or partly missing.

    Attributes
    ----------
    is_complete : bool
        Whether all that have been read are exact values.
    """

    def __init__(
        self,
        y: Any,
        family: FamilyLike,
        inputs: Inputs,
        earlier: Model | None,
        covariance: str | None,
    ) -> None:
        self.families = as_families(family, _columns(ends(y, "y")[0], "y").shape[1])
        self.is_complete = True
        values = typical_values(self.families, *self._ends(y, "y"))
        if (is_empty := np.isnan(values).all(axis=0)).any():
            raise ValueError(f"y has no measurement in column {is_empty.argmax()}")
        self._describe(values, inputs)
        for j, one in enumerate(self.families):
            if one.is_periodic:  # the spread of a cluster on the seam would mislead
                self.scale[j] = np.ptp(one.bounds) / (2 * np.pi)
            if one.is_log:  # the grid is that of y, as it looks from a typical value
                self.steps[j] = Bulk.of(np.exp(values[:, j]), inputs.counts).step / np.exp(
                    self.center[j]
                )
        could_be_full = covariance in (None, "full") and all(f.is_gaussian for f in self.families)
        self._can_censor = len(self.families) == 1 or not could_be_full
        if covariance == "spherical":
            self.scale[:] = self.scale.max()
        if earlier is not None:
            if earlier.families != self.families:
                raise ValueError("a warm start needs the same targets and family as the first fit")
            self.center, self.scale = earlier.center, earlier.scale

    def read(self, y: Any, name: str, inputs: Inputs) -> tuple[Array, Array]:
        """Return the (n, n_targets) targets on the working scale, and the rows with wild values."""
        bounds = self._ends(y, name)
        is_wild = self._is_wild(typical_values(self.families, *bounds), inputs)
        lower, upper = (to_working(self.families, end) for end in bounds)
        radii = self._tie_radii(np.where(lower == upper, lower, np.nan))
        lower, upper = self._scaled(lower - radii, name), self._scaled(upper + radii, name)
        return censored(lower, upper) if (lower < upper).any() else lower, is_wild

    def standard_families(self) -> tuple[Family, ...]:
        """Return the families of the standardised targets."""
        parts = zip(self.families, self.center, self.scale, strict=True)
        return tuple(Normal() if f.is_log else f._standardised(c, s) for f, c, s in parts)

    def _tie_radii(self, exact: Array) -> Array:
        """Return how far each exact value is to reach on either side.

        The density at a value that many rows share has no maximum, and the chase for it spoils the
        fit to the other rows. The probability of a short interval around it stops at one.
        """
        radii = np.zeros(exact.shape)
        for j, family in enumerate(self.families):
            if self._can_censor and family.can_be_censored:
                radius, half_step = policy.TIE_RADIUS * self.scale[j], self.steps[j] / 2
                if half_step < radius:  # otherwise the floor on the scales does this job
                    radii[np.isin(exact[:, j], self.atoms[j]), j] = radius
                is_on_bound = np.isin(exact[:, j], family.bounds)
                radii[is_on_bound, j] = max(policy.MIN_SCALE * self.scale[j], half_step)
        return radii

    def _ends(self, y: Any, name: str) -> tuple[Array, Array]:
        lower, upper = ends(y, name)
        n_targets = len(self.families)
        if lower is upper:
            is_good = np.isfinite(lower) | (np.isnan(lower) & (n_targets > 1))
            _checks.require_all(is_good, lower, name, "finite numbers, not NaN or infinity")
        lower, upper = (
            _columns(end, name).astype(np.float64, copy=False) for end in (lower, upper)
        )
        if lower.shape[1] != n_targets:
            raise ValueError(f"{name} has {lower.shape[1]} targets, not {n_targets}")
        require_support(self.families, lower, upper, name)
        self.is_complete &= bool((lower == upper).all())
        return lower, upper


class Labels(Targets):
    """Class labels of any type."""

    def __init__(self, y: Any, known: Array | None) -> None:
        labels = column_or_1d(y, warn=True)
        if labels.dtype.kind == "f":
            _checks.finite(labels, "y")
        elif labels.dtype == object:
            is_known = np.array([label is not None for label in tables.labels(labels)])
            _checks.require_all(is_known, labels, "y", "a label in every row")
        check_classification_targets(labels)
        self.classes: Array = np.unique(labels) if known is None else known
        if len(self.classes) < 2:
            raise ValueError(
                f"y has only one class, {self.classes.item(0)!r}; a classifier needs two"
            )
        self.center, self.scale = np.zeros(1), np.ones(1)

    def read(self, y: Any, name: str, inputs: Inputs) -> tuple[Array, Array]:
        """Return the (n, 1) class numbers, and the rows whose wild input marks no class."""
        labels = column_or_1d(y)
        is_known = np.isin(labels, self.classes)
        _checks.require_all(is_known, labels, name, "a class of the first fit's y")
        codes = np.searchsorted(self.classes, labels)
        is_unusual = np.bincount(codes, inputs.is_wild) < np.bincount(codes) / 2
        return codes.astype(np.float64)[:, None], inputs.is_wild & is_unusual[codes]


def _bulk(target: Array, inputs: Inputs) -> Bulk:
    """Describe a target. Far values are not wild if an input foretells them."""
    bulk = Bulk.of(target, inputs.counts)
    is_foretold = inputs.mark(bulk.excludes(target, inputs.counts))
    return Bulk.of(target, inputs.counts, keep_wild=True) if is_foretold else bulk


def _finite_columns(y: Any, name: str) -> Array:
    return _columns(_checks.finite(y, name), name)


def _columns(values: Array, name: str) -> Array:
    """Return (n,) or (n, n_targets) values as the latter."""
    if values.ndim not in (1, 2) or not values.size:
        raise ValueError(f"{name} must have shape (n,) or (n, n_targets), not {values.shape}")
    return values.reshape(len(values), -1)

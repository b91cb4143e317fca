"""Users' targets, in the form that the networks learn."""

from __future__ import annotations

from typing import Any

import numpy as np
from sklearn.utils.multiclass import check_classification_targets
from sklearn.utils.validation import column_or_1d

from mixlet import _checks
from mixlet._checks import Array
from mixlet.censoring import censored, ends
from mixlet.estimators.model import Model
from mixlet.estimators.scaling import Bulk, wild_values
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

    def read(
        self, y: Any, name: str, counts: Array | None, has_wild_input: Array
    ) -> tuple[Array, Array]:
        """Return the networks' (n, width) targets, and which rows would distort the fit."""
        raise NotImplementedError


class Numbers(Targets):
    """Real-valued targets."""

    def __init__(self, y: Any, counts: Array | None, earlier: Model | None) -> None:
        self._describe(_finite_columns(y, "y"), counts)
        if earlier is not None:
            self.center, self.scale = earlier.center, earlier.scale

    def read(
        self, y: Any, name: str, counts: Array | None, has_wild_input: Array
    ) -> tuple[Array, Array]:
        """Return the (n, n_targets) targets, and the rows with a wild target or input."""
        values = _finite_columns(y, name)
        return self._scaled(values, name), has_wild_input | self._is_wild(values, counts)

    def _is_wild(self, values: Array, counts: Array | None) -> Array:
        is_wild = np.zeros(len(values), dtype=bool)
        for j, column in enumerate(values.T):
            if not (self.families and self.families[j].is_periodic):  # no angle is far away
                is_wild |= wild_values(column, counts)
        return is_wild

    def _describe(self, values: Array, counts: Array | None) -> None:
        bulks = [Bulk.of(column, counts) for column in values.T]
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
        counts: Array | None,
        earlier: Model | None,
        share_scale: bool,
    ) -> None:
        self.families = as_families(family, _columns(ends(y, "y")[0], "y").shape[1])
        self.is_complete = True
        values = typical_values(self.families, *self._ends(y, "y"))
        if (is_empty := np.isnan(values).all(axis=0)).any():
            raise ValueError(f"y has no measurement in column {is_empty.argmax()}")
        self._describe(values, counts)
        for j, one in enumerate(self.families):
            if one.is_periodic:  # the spread of a cluster on the seam would mislead
                self.scale[j] = np.ptp(one.bounds) / (2 * np.pi)
            if one.is_log:  # the grid is that of y, as it looks from a typical value
                self.steps[j] = Bulk.of(np.exp(values[:, j]), counts).step / np.exp(self.center[j])
        if share_scale:
            self.scale[:] = self.scale.max()
        if earlier is not None:
            if earlier.families != self.families:
                raise ValueError("a warm start needs the same targets and family as the first fit")
            self.center, self.scale = earlier.center, earlier.scale

    def read(
        self, y: Any, name: str, counts: Array | None, has_wild_input: Array
    ) -> tuple[Array, Array]:
        """Return the (n, n_targets) targets on the working scale, and the rows with wild values."""
        bounds = self._ends(y, name)
        is_wild = self._is_wild(typical_values(self.families, *bounds), counts)
        lower, upper = (self._scaled(to_working(self.families, end), name) for end in bounds)
        return censored(lower, upper) if (lower < upper).any() else lower, has_wild_input | is_wild

    def standard_families(self) -> tuple[Family, ...]:
        """Return the families of the standardised targets."""
        parts = zip(self.families, self.center, self.scale, strict=True)
        return tuple(Normal() if f.is_log else f._standardised(c, s) for f, c, s in parts)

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
        check_classification_targets(labels)
        self.classes: Array = np.unique(labels) if known is None else known
        if len(self.classes) < 2:
            raise ValueError(
                f"y has only one class, {self.classes.item(0)!r}; a classifier needs two"
            )
        self.center, self.scale = np.zeros(1), np.ones(1)

    def read(
        self, y: Any, name: str, counts: Array | None, has_wild_input: Array
    ) -> tuple[Array, Array]:
        """Return the (n, 1) class numbers, and the rows whose wild input marks no class."""
        labels = column_or_1d(y)
        is_known = np.isin(labels, self.classes)
        _checks.require_all(is_known, labels, name, "a class of the first fit's y")
        codes = np.searchsorted(self.classes, labels)
        is_unusual = np.bincount(codes, has_wild_input) < np.bincount(codes) / 2
        return codes.astype(np.float64)[:, None], has_wild_input & is_unusual[codes]


def _finite_columns(y: Any, name: str) -> Array:
    return _columns(_checks.finite(y, name), name)


def _columns(values: Array, name: str) -> Array:
    """Return (n,) or (n, n_targets) values as the latter."""
    if values.ndim not in (1, 2) or not values.size:
        raise ValueError(f"{name} must have shape (n,) or (n, n_targets), not {values.shape}")
    return values.reshape(len(values), -1)

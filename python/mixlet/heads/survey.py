"""What a mixture's targets are like: their units, the limits of the scales, ties and far values."""

from dataclasses import dataclass, field
from typing import Any

import numpy as np

from mixlet import _checks, tuning
from mixlet._checks import Array
from mixlet.data.censoring import ends, exposure_of
from mixlet.data.dataset import Dataset
from mixlet.families import Family, count_places, require_counts, require_support
from mixlet.heads.bulk import Bulk, bulk_of
from mixlet.heads.far import Tail, far_cells
from mixlet.heads.points import as_columns, standardisation
from mixlet.losses import MixtureNLL
from mixlet.losses.mixture import typical_values


@dataclass(frozen=True)
class Targets:
    """The checked (n, L) ends of the targets, and their (n,) exposures."""

    lower: Array
    upper: Array
    exposure: Array | None
    families: tuple[Family, ...]

    @classmethod
    def read(cls, y: Any, name: str, families: tuple[Family, ...], counts: Array) -> Targets:
        """Check them against the families. A row of no weight becomes a copy of another."""
        lower, upper = checked_ends(y, name, len(families))
        exposure = exposure_of(y)
        if not counts.all():
            rows = np.where(counts > 0, np.arange(len(counts)), counts.argmax())
            lower, upper, exposure = (
                lower[rows],
                upper[rows],
                None if exposure is None else exposure[rows],
            )
        require_support(families, lower, upper, name)
        if exposure is not None:
            require_counts(families)
            is_possible = (exposure > 1e-30) | ~(lower[:, count_places(families)] > 0).any(axis=1)
            _checks.require_all(
                is_possible, 0 * exposure, "exposure", "some, where there is a count"
            )
        return cls(lower, upper, exposure, families)

    def amounts(self) -> Array:
        """Return each value, an interval's middle or its finite end; NaN if nothing is known."""
        return typical_values([Family()] * len(self.families), self.lower, self.upper)

    def working(self) -> Array:
        """Return the same on the working scale."""
        return typical_values(
            self.families,
            self.lower,
            self.upper,
            None if self.exposure is None else self.exposure[:, None],
        )

    def tops(self, center: Array) -> Array | None:
        """Return the (L,) logarithms of values well above all of these, if some scale is one."""
        tops = np.full(len(self.families), np.inf)
        for j, family in enumerate(self.families):
            if family.is_log:
                tops[j] = family.to_working(np.nanmax(self.upper[:, j]))
            elif family.is_count:
                exposure = 1 if self.exposure is None else np.maximum(self.exposure, 1e-30)
                tops[j] = np.log(max(np.nanmax(self.lower[:, j] / exposure), np.exp(center[j])))
        return tops + np.log(tuning.HEADROOM) if np.isfinite(tops).any() else None

    def far_cells(self, data: Dataset) -> Array:
        """Return which are far, in y's units or on a logarithmic scale. No angle is."""
        amounts, is_log = self.amounts(), [family.is_log for family in self.families]
        amounts[:, [family.is_periodic for family in self.families]] = 0
        if self.exposure is not None:
            longer = np.maximum(self.exposure / self.exposure.mean(), 1)
            amounts[:, count_places(self.families)] /= longer[:, None]
        cells = far_cells(amounts, data)
        if any(is_log):
            cells[:, is_log] |= far_cells(self.working()[:, is_log], data)
        return cells


@dataclass(frozen=True)
class Survey:
    """What only training needs to know of the targets."""

    exact_floors: Array  # for members under the evidence, which cannot collapse onto single rows
    ties: list[Array]  # for each target, the values that are learnt as intervals
    radii: list[Array]  # and how far each reaches on either side
    spikes: Array  # standardised places of the first target that get a component of their own
    is_open: bool  # whether some interval is the user's
    is_regression: bool  # whether Gaussian noise about a curve comes near the likelihood
    may_grow: bool  # whether the number of components is open
    start: tuple[Array, ...] = ()  # the weights, means and scales of a new network
    pinned: Array = field(default_factory=lambda: np.empty(0, dtype=int))  # components


def checked_ends(y: Any, name: str, n_targets: int | None = None) -> tuple[Array, Array]:
    """Return the (n, L) lower and upper ends."""
    lower, upper = ends(y, name)
    columns = [
        as_columns(end, name, n_targets).astype(np.float64, copy=False) for end in (lower, upper)
    ]
    is_good = (lower < upper) | np.isfinite(lower) | (np.isnan(lower) & (columns[0].shape[1] > 1))
    _checks.require_all(is_good, lower, name, "finite numbers, not NaN or infinity")
    return columns[0], columns[0 if lower is upper else 1]


def describe(
    targets: Targets, data: Dataset, n_components: int | None, covariance: str, min_scale: Any
) -> tuple[MixtureNLL, Array, Array, Survey, Tail | None]:
    """Return a head's loss, center, scale, survey and tail. What is None is left to the data."""
    families, values, counts = targets.families, targets.working(), data.counts
    if (is_empty := np.isnan(values).all(axis=0)).any():
        raise ValueError(f"y has no measurement in column {is_empty.argmax()}")
    if np.count_nonzero(counts) < 2:
        raise ValueError("1 sample says nothing of the spread; a distribution needs at least 2")
    cells, amounts = targets.far_cells(data), targets.amounts()
    is_far, L = cells.any(axis=1), len(families)
    bulks = [bulk_of(column, data) for column in np.where(cells, np.nan, values).T]
    center, scale = standardisation(bulks)
    if not (scale.min() > 1e-120 and scale.max() < 1e120):
        raise ValueError(
            "y's spread is so extreme that its variance has no float; give it in other units"
        )
    steps = np.array([bulk.step for bulk in bulks])
    exposure = np.ones(len(counts)) if targets.exposure is None else targets.exposure
    for j, family in enumerate(families):
        if family.is_periodic:  # the spread of a cluster on the seam would mislead
            scale[j] = np.ptp(family.bounds) / (2 * np.pi)
        elif family.is_log:  # the grid is that of y, as it looks from a typical value
            steps[j] = Bulk.of(amounts[:, j], data.weights).step / np.exp(center[j])
        elif family.is_count:
            used = counts * ~(is_far | np.isnan(amounts[:, j]))
            rate = (np.nansum(used * amounts[:, j]) or 0.5) / np.sum(used * exposure)
            center[j], scale[j], steps[j] = np.log(rate), 1, 0
            amounts[:, j] /= np.average(exposure, weights=counts)
        elif family.is_discrete:  # it has no density to overrate, and one value may be certain
            scale[j], steps[j] = max(scale[j], family.lattice[0] / 2), family.lattice[0] / 3
    if covariance == "spherical" and L > 1:
        if count_places(families):
            raise ValueError("a count cannot share its scale; use covariance='diag'")
        scale[:] = scale.max()

    if min_scale is None:
        exact_floors = steps / np.sqrt(12) / scale
        exact_floors = np.full(L, exact_floors.max()) if covariance == "spherical" else exact_floors
        floors = np.maximum(exact_floors, tuning.MIN_SCALE)
    else:
        exact_floors = floors = MixtureNLL(1, L, covariance, min_scale).min_scale / scale
    # Nothing else stops a component with no weight from growing until it swamps the variance.
    widest = np.maximum(tuning.MAX_SCALE, [bulk.high - bulk.low for bulk in bulks] / scale)
    widest[count_places(families)] = tuning.MAX_COUNT_SCALE
    ceilings = floors + np.where([f.is_log for f in families], tuning.MAX_LOG_SCALE, widest)
    if covariance == "spherical":
        ceilings[:] = ceilings.min()
    is_few = np.count_nonzero(counts) < tuning.FEW_ROWS
    usual = tuning.N_COMPONENTS_OF_FEW if is_few else tuning.N_COMPONENTS
    loss = MixtureNLL(
        usual if n_components is None else n_components,
        L,
        covariance,
        tuple(floors),
        tuple(f.standardised(c, s) for f, c, s in zip(families, center, scale, strict=True)),
        tuple(ceilings),
    )

    pairs = [
        _ties(*parts) if not loss.is_correlated else (np.empty(0),) * 2
        for parts in zip(families, bulks, steps, scale, strict=True)
    ]
    ties, radii = map(list, zip(*pairs, strict=True))
    on_ends = [f.is_clipped * np.isin(v, f.bounds) for f, v in zip(families, values.T, strict=True)]
    is_regression = (
        all(family.has_normal_kernel for family in families)
        and np.average(on_ends, axis=1, weights=counts).max() < tuning.LEAST_TIED_SHARE
    )
    spikes = _spikes(families[0], bulks[0], ties[0], scale[0]) if L == 1 else np.empty(0)
    is_open = bool((targets.lower < targets.upper).any())
    survey = Survey(
        exact_floors,
        ties,
        radii,
        (spikes - center[0]) / scale[0],
        is_open,
        is_regression,
        n_components is None,
    )
    tail = None
    if is_far.any():
        far, share = np.where(cells, amounts, np.nan)[is_far], np.average(is_far, weights=counts)
        tail = Tail.fit(far, counts[is_far], float(share), loss, families, center, scale)
    return loss, center, scale, survey, tail


def _ties(family: Family, bulk: Bulk, step: float, scale: float) -> tuple[Array, Array]:
    """Return the values that are learnt as intervals, and their radii.

    The density at a value that many rows share has no maximum, and the chase for it spoils the fit
    to the other rows. The probability of a short interval around it stops at one.
    """
    if family.is_discrete or not family.can_be_censored:
        return np.empty(0), np.empty(0)
    radius = tuning.TIE_RADIUS * scale
    atoms = bulk.atoms[: None if step / 2 < radius else 0]  # or the scales' floor does this job
    atoms = atoms[~np.isin(atoms, family.bounds)]
    bounds = [] if family.is_clipped else family.bounds
    on_bounds = [max(tuning.MIN_SCALE * scale, step / 2)] * len(bounds)
    return np.r_[atoms, bounds], np.r_[[radius] * len(atoms), on_bounds]


def _spikes(family: Family, bulk: Bulk, ties: Array, scale: float) -> Array:
    """Return the places of components that hold the commonest values; for an end, beyond it."""
    if family.is_count:
        return np.empty(0)
    (low, high), atoms = family.bounds, bulk.atoms
    is_end = (atoms == low) | (atoms == high)
    has_one = np.where(is_end, family.is_clipped, family.is_discrete | np.isin(atoms, ties))
    return np.asarray(atoms + scale * is_end * np.where(atoms == low, -1, 1))[has_one]

"""Density estimation: targets of any family, perhaps censored or partly missing."""

from collections.abc import Sequence
from dataclasses import dataclass, field, fields, replace
from functools import cached_property
from typing import Any, ClassVar, Self

import numpy as np
from scipy.special import ndtri, softmax

from mixlet import _checks, _core, init, tuning
from mixlet._checks import Array
from mixlet.data.censoring import censored, ends, is_censored
from mixlet.data.dataset import Dataset
from mixlet.data.rows import RowView
from mixlet.export.operations import Vector, join
from mixlet.families import Family, Normal, as_families, require_support, to_working
from mixlet.heads import laplace
from mixlet.heads.base import Head, Outputs
from mixlet.heads.bulk import Bulk, bulk_of
from mixlet.heads.open_ends import with_tail
from mixlet.heads.points import are_near, as_columns, standardisation, standardised
from mixlet.losses import Loss, MixtureNLL, SquaredError, mixture_operations
from mixlet.losses.mixture import AnchoredNLL, Units, typical_values
from mixlet.mixture import Mixture
from mixlet.network.blocks import passthrough
from mixlet.network.network import Network
from mixlet.training.posterior import Posterior


@dataclass(frozen=True)
class Survey:
    """What only training needs to know of the targets."""

    exact_floors: Array  # for members under the evidence, which cannot collapse onto single rows
    ties: list[Array]  # for each target, the values that are learnt as intervals
    radii: list[Array]  # and how far each reaches on either side
    is_open: bool  # whether some interval is the user's
    may_grow: bool  # whether the number of components is open
    is_exact: bool = False  # whether every encoded target is there, and a single value
    start: tuple[Array, ...] = ()  # the weights, means and scales of a new network
    pinned: Array = field(default_factory=lambda: np.empty(0, dtype=int))  # components


@dataclass(frozen=True, eq=False)
class Densities(Head):
    """A mixture. An ensemble has the components of all its members.

    Attributes
    ----------
    families : tuple of Family
        Each target's, in its own units. For a lognormal one, `center` and `scale` give log y.
    """

    loss: MixtureNLL
    families: tuple[Family, ...]
    survey: Any = field(default=None, repr=False, metadata={"is_saved": False})

    widenings: ClassVar[tuple[float, float]] = (-1.5, 2.5)

    @classmethod
    def fit(
        cls,
        y: Any,
        y_val: Any,
        data: Dataset,
        family: Any,
        n_components: int | None,
        covariance: str | None,
        min_scale: Any,
    ) -> Self:
        """Describe the training targets. The last three are chosen from them if they are None."""
        L = as_columns(ends(y, "y")[0], "y").shape[1]
        families = as_families(family, L)
        lower, upper = _ends(y, "y", families)
        values = typical_values(families, lower, upper)
        if (is_empty := np.isnan(values).all(axis=0)).any():
            raise ValueError(f"y has no measurement in column {is_empty.argmax()}")
        if np.count_nonzero(data.counts) < 2:
            raise ValueError("1 sample says nothing of the spread; a distribution needs at least 2")
        bulks = [bulk_of(column, data) for column in values.T]
        center, scale = standardisation(bulks)
        steps = np.array([bulk.step for bulk in bulks])
        for j, one in enumerate(families):
            if one.is_periodic:  # the spread of a cluster on the seam would mislead
                scale[j] = np.ptp(one.bounds) / (2 * np.pi)
            if one.is_log:  # the grid is that of y, as it looks from a typical value
                steps[j] = Bulk.of(np.exp(values[:, j]), data.weights).step / np.exp(center[j])

        if covariance is None:
            sides = [(lower, upper), *([] if y_val is None else [ends(y_val, "y_val")])]
            is_plain = all(f.is_gaussian and not f.is_log for f in families)
            is_plain &= all(np.all(low == high) for low, high in sides)
            covariance = "full" if is_plain and 1 < L <= tuning.MOST_FULL_TARGETS else "diag"
        if covariance == "spherical":
            scale[:] = scale.max()
        if min_scale is None:
            exact_floors = steps / np.sqrt(12) / scale
            exact_floors = (
                np.full(L, exact_floors.max()) if covariance == "spherical" else exact_floors
            )
            floors = np.maximum(exact_floors, tuning.MIN_SCALE)
        else:
            exact_floors = floors = MixtureNLL(1, L, covariance, min_scale).min_scale / scale
        # Nothing else stops a component with no weight from growing until it swamps the variance.
        widest = np.maximum(tuning.MAX_SCALE, [bulk.high - bulk.low for bulk in bulks] / scale)
        ceilings = floors + np.where([f.is_log for f in families], tuning.MAX_LOG_SCALE, widest)
        if covariance == "spherical":
            ceilings[:] = ceilings.min()

        is_few = np.count_nonzero(data.counts) < tuning.FEW_ROWS
        usual = tuning.N_COMPONENTS_OF_FEW if is_few else tuning.N_COMPONENTS
        parts = zip(families, center, scale, strict=True)
        loss = MixtureNLL(
            usual if n_components is None else n_components,
            L,
            covariance,
            tuple(floors),
            tuple(Normal() if f.is_log else f.standardised(c, s) for f, c, s in parts),
            tuple(ceilings),
        )
        can_censor = L == 1 or covariance != "full"
        ties, radii = zip(
            *(
                _ties(*parts) if can_censor and parts[0].can_be_censored else (np.empty(0),) * 2
                for parts in zip(families, bulks, steps, scale, strict=True)
            ),
            strict=True,
        )
        is_open = bool((lower < upper).any())
        survey = Survey(exact_floors, list(ties), list(radii), is_open, n_components is None)
        return cls(loss, center, scale, families, survey)

    def encode(self, y: Any, name: str, data: Dataset) -> Dataset:
        """Return the rows with their standardised targets, on the working scale."""
        bounds = _ends(y, name, self.families)
        on_a_line = [not family.is_periodic for family in self.families]  # no angle is far away
        is_near = are_near(typical_values(self.families, *bounds)[:, on_a_line], name, data)
        lower, upper = (to_working(self.families, end) for end in bounds)
        for j, family in enumerate(self.families):
            if family.bounds[1] == np.inf and np.isposinf(upper[:, j]).any():
                ends_with_tail = with_tail(bounds[0][:, j], bounds[1][:, j], data.counts)
                lower[:, j], upper[:, j] = map(family.to_working, ends_with_tail)
        radii = np.zeros(lower.shape)
        for j, pairs in enumerate(zip(self.survey.ties, self.survey.radii, strict=True)):
            for tie, radius in zip(*pairs, strict=True):
                radii[(lower[:, j] == tie) & (upper[:, j] == tie), j] = radius
        lower, upper = standardised(self, lower - radii), standardised(self, upper + radii)
        return data.with_targets(
            censored(lower, upper) if (lower < upper).any() else lower, is_near
        )

    def guide(self, targets: Array) -> Array:
        """Return typical values of the first few targets; for an angle, its sine and cosine."""
        columns = []
        for family, column in zip(self.families, self._typical(targets).T, strict=True):
            columns += [np.sin(column), np.cos(column)] if family.is_periodic else [column]
        guide = np.nan_to_num(np.column_stack(columns[: tuning.MOST_EFFECTS]))
        return guide.clip(-tuning.LINEAR_UP_TO, tuning.LINEAR_UP_TO)

    def prepared(self, data: Dataset, seed: int) -> Self:
        """Return the head, knowing the clusters of the targets."""
        some = data.at_most(tuning.CLUSTERED_ROWS)
        net = Network.mlp(1, [], self.loss)
        clusters = init.kmeans(net, some.targets, sample_weight=some.weights, random_state=seed)
        is_exact = not is_censored(data.targets) and not np.isnan(data.targets).any()
        means, scales = clusters.means.copy(), np.maximum(clusters.scales, 0.5)
        # The component nearest to a tie keeps to it, so that training need not chase a spike.
        pinned: list[int] = []
        if self.loss.n_targets == 1 and self.families[0].bounds == (-np.inf, np.inf):
            ties = (self.survey.ties[0][:-2] - self.center) / self.scale
            for tie in ties[: self.loss.n_components // 3]:
                pinned.append(next(k for k in np.argsort(abs(means - tie)) if k not in pinned))
                means[pinned[-1]], scales[pinned[-1]] = tie, tuning.TIE_RADIUS / 5
        start = np.sqrt(clusters.weights), means, scales
        survey = replace(self.survey, is_exact=is_exact, start=start, pinned=np.array(pinned, int))
        return replace(self, survey=survey)

    def enlarged(self, outputs: list[Array], n_rows: int) -> Self | None:
        """Return a head with more components, if nearly all of them have become separate peaks."""
        K = self.loss.n_components
        larger = replace(self.loss, n_components=tuning.GROWTH * K)
        if not self.survey.may_grow or n_rows < tuning.ROWS_PER_OUTPUT * larger.n_outputs:
            return None
        reader = passthrough(self.loss)
        for one in outputs:
            peaks = reader.predict_dist(one[:100], n_threads=1).modes(min_prominence=0.001)
            if np.median(np.isfinite(peaks.masses).sum(axis=1)) > tuning.FULL_AT * K:
                return replace(self, loss=larger)
        return None

    @property
    def locations(self) -> slice:
        """The components' means."""
        return self.loss.outputs_of("means")

    @property
    def constants(self) -> Array:
        """The scales and means of the components that stay on tied values."""
        pinned = self.survey.pinned
        return np.r_[
            self.loss.outputs_of("log_scales").start + pinned, self.locations.start + pinned
        ]

    def initialise(self, net: Network) -> None:
        """Start a wide component on each cluster of the targets, to find rare branches."""
        if net.loss == self.loss:
            init.mixture(net, *self.survey.start)

    def anchored(self, anchor: float) -> Loss:
        """Return a loss that also minds the mean's squared error, where the mean is simple."""
        if not anchor or not self._has_plain_mean:
            return self.loss
        return AnchoredNLL(
            **{f.name: getattr(self.loss, f.name) for f in fields(self.loss)}, anchor=anchor
        )

    @property
    def evidence_loss(self) -> Loss:
        """Regression gives the better estimate of the noise, where it applies."""
        applies = self.survey.is_exact and all(f.is_gaussian for f in self.loss.families)
        return SquaredError(self.loss.n_targets) if applies else self.loss

    def from_evidence(
        self, posterior: Posterior, X: RowView, T: Array, weights: Array
    ) -> tuple[Network, Network | None]:
        """Return a mixture network that predicts what Laplace's approximation does."""
        if self.evidence_loss == self.loss:
            return posterior.network, None
        loss = replace(self.loss, min_scale=tuple(self.survey.exact_floors))
        return laplace.as_mixture(posterior, loss, X, T, weights)

    def with_leverage(self, outputs: Array, leverage: Array) -> Array:
        """Return the outputs, with the leverage in their log scales."""
        widened = outputs.copy()
        widened[:, self.loss.outputs_of("log_scales")] += (
            np.log1p(np.sum(leverage**2, 1))[:, None] / 2
        )
        return widened

    def widen(self, net: Network, amount: float) -> Network:
        """Multiply the scales' excess over the floor by ``exp(amount)``."""
        weights, graph = net.weights.copy(), net.topology
        weights[graph.offsets[graph.outputs[self.loss.outputs_of("log_scales")]]] += amount
        return net.copy(weights=weights)

    def centres(self, outputs: Array) -> Array:
        """Return the weighted means of the components' centres, on the working scale."""
        weights = softmax(outputs[:, self.loss.outputs_of("logits")], axis=1)
        means = outputs[:, self.locations].reshape(len(outputs), self.loss.n_targets, -1)
        return np.asarray(np.einsum("nk,nlk->nl", weights, means))

    def residuals(self, outputs: Array, targets: Array) -> Array | None:
        """Return the misses of the mean on the working scale, and 0 for an unmeasured target."""
        if not self._has_plain_mean:
            return None
        return np.nan_to_num(self.centres(outputs) - self._typical(targets))

    def normal_scores(self, members: Sequence[_core.Member], targets: Array) -> Array:
        """Return the (n,) first targets, as the standard normal's values of the same rank."""
        dist = self.loss.distribution(members, 1).marginal(0)
        levels = dist.cdf(np.nan_to_num(self._typical(targets)[:, 0]))
        return np.asarray(ndtri(levels.clip(1e-4, 1 - 1e-4)))

    def answer(
        self, members: Sequence[_core.Member], n_threads: int, spread: Array | None = None
    ) -> Mixture:
        """Return the mixture of all members' components, member by member."""
        added = None
        if spread is not None and (rows := np.flatnonzero(spread)).size:
            amounts = np.outer(spread[rows], _doubts(len(members)))
            added = rows, np.minimum(amounts[:, :, None], self._most_spread)
        return self.loss.distribution(members, n_threads, self._units, added)

    def merged(self, first: Mixture, second: Mixture, order: Array) -> Mixture:
        """Return the rows of two answers, one after the other, in this order."""
        return Mixture.concatenate([first, second])[order]

    def exported(self, parameters: list[Vector], weights: Vector, spread: Vector | None) -> Outputs:
        """Return the arrays of the `Mixture`."""
        K, M, place = self.loss.n_components, len(parameters), self.loss.outputs_of("log_scales")
        parts = []
        for i, one in enumerate(parameters):
            scales = one[place]
            if spread is not None and (doubt := _doubts(M)[i]):
                added = spread[[0] * scales.width] * doubt
                added = added.apply("minimum", self._most_spread.repeat(K))
                scales = (scales * scales + added * added).apply("sqrt")
            parts += [one[:K] * weights[i], scales, one[place.stop :]]
        by_group = np.arange(M * self.loss.n_outputs).reshape(M, -1, K).swapaxes(0, 1)
        return mixture_operations.exported(self.loss, join(parts)[by_group], self._units)

    @property
    def notes(self) -> dict[str, Any]:
        """The families."""
        return {"families": list(map(repr, self.families))}

    @cached_property
    def _most_spread(self) -> Array:
        """(n_scales,) A lognormal's mean would soon overflow, and an angle can only be anywhere."""
        limits = [
            tuning.MAX_LOG_SCALE if f.is_log else tuning.MAX_SCALE if f.is_periodic else 1e12
            for f in self.families
        ]
        return np.array(limits if self.loss.n_scales > 1 else [min(limits)])

    @cached_property
    def _units(self) -> Units:
        return self.loss.units(self.center, self.scale, self.families)

    @property
    def _has_plain_mean(self) -> bool:
        """Whether the components' centres average to the mean, and the targets show its misses."""
        is_free = all(f.bounds == (-np.inf, np.inf) for f in self.families)
        return is_free and not self.survey.is_open

    def _typical(self, targets: Array) -> Array:
        if not is_censored(targets):
            return targets
        return typical_values(self.loss.families, targets["lower"], targets["upper"])


def _ends(y: Any, name: str, families: tuple[Family, ...]) -> tuple[Array, Array]:
    """Return the checked (n, n_targets) lower and upper ends."""
    lower, upper = ends(y, name)
    if lower is upper:
        is_good = np.isfinite(lower) | (np.isnan(lower) & (len(families) > 1))
        _checks.require_all(is_good, lower, name, "finite numbers, not NaN or infinity")
    lower, upper = (
        as_columns(end, name, len(families)).astype(np.float64, copy=False)
        for end in (lower, upper)
    )
    require_support(families, lower, upper, name)
    return lower, upper


def _ties(family: Family, bulk: Bulk, step: float, scale: float) -> tuple[Array, Array]:
    """Return the values that are learnt as intervals, and their radii.

    The density at a value that many rows share has no maximum, and the chase for it spoils the fit
    to the other rows. The probability of a short interval around it stops at one.
    """
    radius = tuning.TIE_RADIUS * scale
    atoms = bulk.atoms[: None if step / 2 < radius else 0]  # or the scales' floor does this job
    on_bounds = [max(tuning.MIN_SCALE * scale, step / 2)] * 2
    return np.r_[atoms, family.bounds], np.r_[[radius] * len(atoms), on_bounds]


def _doubts(n_members: int) -> Array:
    """Return each member's multiple of the spread. They may be right, so half get none."""
    takes_it = np.arange(n_members) % 2 == 0
    return np.asarray(takes_it / np.sqrt(takes_it.mean()))

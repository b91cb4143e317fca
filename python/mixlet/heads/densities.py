"""Density estimation: targets of any family, perhaps censored or partly missing."""

from collections.abc import Sequence
from dataclasses import dataclass, field, fields, replace
from functools import cached_property
from typing import Any, ClassVar, Self

import numpy as np
from scipy.special import ndtri, softmax

from mixlet import _core, init, tuning
from mixlet._checks import Array
from mixlet.data.censoring import censored, ends, exposed, exposure_of, is_censored
from mixlet.data.dataset import Dataset
from mixlet.data.rows import RowView
from mixlet.export.operations import Vector
from mixlet.families import Clipped, Family, count_places, to_working
from mixlet.heads import laplace
from mixlet.heads.base import Head, Outputs
from mixlet.heads.far import Tail, warn_of
from mixlet.heads.open_ends import with_tail
from mixlet.heads.points import standardised
from mixlet.heads.pooling import Pooling
from mixlet.heads.survey import Targets, describe
from mixlet.losses import Loss, MixtureNLL, SquaredError
from mixlet.losses.mixture import AnchoredNLL, typical_values
from mixlet.mixture import Mixture
from mixlet.network.blocks import passthrough
from mixlet.network.network import Network
from mixlet.training.posterior import Posterior


@dataclass(frozen=True, eq=False)
class Densities(Head):
    """A mixture. An ensemble has the components of all its members.

    Attributes
    ----------
    families : tuple of Family
        Each target's, in its own units. `center` and `scale` lead to its working scale.
    reasons : tuple of str
        For those.
    tail : Tail or None
    tilts, tops : ndarray of shape (n_targets,) or None
        As for `Pooling`.
    has_exposure : bool
    """

    loss: MixtureNLL
    families: tuple[Family, ...]
    reasons: tuple[str, ...] = ()
    tail: Tail | None = None
    tilts: Array | None = None
    tops: Array | None = None
    has_exposure: bool = False
    survey: Any = field(default=None, repr=False, metadata={"is_saved": False})

    widenings: ClassVar[tuple[float, float]] = (-1.5, 2.5)

    def __post_init__(self) -> None:
        super().__post_init__()  # a head can also come from a file
        tilts, tops = (self.center if one is None else one for one in (self.tilts, self.tops))
        if not (
            tilts.shape == tops.shape == self.center.shape == (len(self.families),)
            and np.isfinite(tilts).all()
            and np.all(tops > -np.inf)
        ):
            raise ValueError("the targets' families and units do not fit together")

    @classmethod
    def fit(
        cls,
        y: Any,
        data: Dataset,
        families: tuple[Family, ...],
        n_components: int | None,
        covariance: str,
        min_scale: Any,
    ) -> Self:
        """Describe the training targets. What is None is chosen from them."""
        targets = Targets.read(y, "y", families, data.counts)
        loss, center, scale, survey, tail = describe(
            targets, data, n_components, covariance, min_scale
        )
        tops, has_exposure = targets.tops(center), targets.exposure is not None
        return cls(loss, center, scale, families, (), tail, None, tops, has_exposure, survey)

    def encode(self, y: Any, name: str, data: Dataset) -> Dataset:
        """Return the rows with their standardised targets, but for the far ones."""
        targets, is_far = self.standardised(y, name, data)
        fate = (
            "They are kept, in a light, wide component that moves every mean; correct any mistake"
        )
        warn_of(is_far, name, fate if name == "y" else "They do not judge the members")
        return data.with_targets(targets, y if is_censored(y) else ends(y, name)[0], ~is_far)

    def standardised(self, y: Any, name: str, data: Dataset) -> tuple[Array, Array]:
        """Return the targets that the networks learn, and which (n,) rows are far."""
        given = Targets.read(y, name, self.families, data.counts)
        lower, upper = (to_working(self.families, end) for end in (given.lower, given.upper))
        radii = np.zeros(lower.shape)
        for j, family in enumerate(self.families):
            if (
                not family.is_discrete
                and family.bounds[1] == np.inf
                and np.isposinf(upper[:, j]).any()
            ):
                ends_with_tail = with_tail(given.lower[:, j], given.upper[:, j], data.counts)
                lower[:, j], upper[:, j] = map(family.to_working, ends_with_tail)
            for tie, radius in zip(self.survey.ties[j], self.survey.radii[j], strict=True):
                radii[(lower[:, j] == tie) & (upper[:, j] == tie), j] = radius
        lower, upper = standardised(self, lower - radii), standardised(self, upper + radii)
        if counts := count_places(self.families):
            lower[:, counts] = upper[:, counts] = given.lower[:, counts]
        targets = censored(lower, upper) if (lower < upper).any() else lower
        if counts:  # the networks learn the logarithm of the rate, less its centre
            exposure = 1 if given.exposure is None else given.exposure[:, None]
            targets = exposed(targets, 1.0)
            targets["exposure"][:, counts] = exposure * np.exp(self.center[counts])
        return targets, given.far_cells(data).any(axis=1)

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
        means, scales = clusters.means.copy(), np.maximum(clusters.scales, 0.5)
        # The component nearest to a tie keeps to it, so that training need not chase a spike.
        pinned: list[int] = []
        for spike in self.survey.spikes[: self.loss.n_components // 3]:
            pinned.append(next(k for k in np.argsort(abs(means - spike)) if k not in pinned))
            means[pinned[-1]], scales[pinned[-1]] = spike, tuning.TIE_RADIUS / 5
        is_exact = not is_censored(data.targets) and not np.isnan(data.targets).any()
        survey = replace(
            self.survey,
            is_regression=self.survey.is_regression and is_exact,
            start=(np.sqrt(clusters.weights), means, scales),
            pinned=np.array(pinned, int),
        )
        return replace(self, survey=survey)

    def enlarged(self, outputs: list[Array], n_rows: int) -> Self | None:
        """Return a head with more components, if nearly all of them have become separate peaks."""
        K = self.loss.n_components
        larger = replace(self.loss, n_components=tuning.GROWTH * K)
        if not self.survey.may_grow or n_rows < tuning.ROWS_PER_OUTPUT * larger.n_outputs:
            return None
        if any(family.is_clipped for family in self.families) and len(self.families) > 1:
            return None
        reader = passthrough(self.loss)
        for one in outputs:
            peaks = reader.predict_dist(one[:100], n_threads=1).modes(min_prominence=0.001)
            if np.median(np.isfinite(peaks.masses).sum(axis=1)) > tuning.FULL_AT * K:
                return replace(
                    self, loss=larger, tail=self.tail and self.tail.repeated(tuning.GROWTH)
                )
        return None

    def balanced(
        self, members: Sequence[_core.Member], data: Dataset, some: Dataset, n_threads: int
    ) -> Self:
        """Return the head under which the means add up. `members` read `some` of the rows."""
        lower, upper = (end.reshape(len(data), -1) for end in ends(data.values, "y"))
        is_summed = ~(lower < upper).any(axis=0) & [not f.is_periodic for f in self.families]
        wanted = np.nansum(data.counts[:, None] * np.where(is_summed, lower, 0), axis=0)
        weights = some.counts[:, None] * ~np.isnan(ends(some.values, "y")[0].reshape(len(some), -1))
        if (exposure := exposure_of(some.values)) is not None:
            weights[:, count_places(self.families)] *= exposure[:, None]
        tilts = self.pooling.tilts_for(
            members, weights, np.where(is_summed, wanted, np.nan), n_threads
        )
        return replace(self, tilts=tilts)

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
        if not anchor or not self._has_simple_mean:
            return self.loss
        return AnchoredNLL(
            **{f.name: getattr(self.loss, f.name) for f in fields(self.loss)}, anchor=anchor
        )

    @property
    def evidence_loss(self) -> Loss:
        """Regression where it applies, which gives error bars; otherwise one component."""
        if self.survey.is_regression:
            return SquaredError(self.loss.n_targets)
        return replace(self.loss, n_components=1)

    def from_evidence(
        self, posterior: Posterior, X: RowView, T: Array, weights: Array
    ) -> tuple[Network, Network | None]:
        """Return a mixture network that predicts what Laplace's approximation does."""
        if not self.survey.is_regression:
            return laplace.repeated(posterior.network, self.loss), None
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
        """Return the means on the working scale, before any rounding."""
        if (reader := self._mean_reader) is not None:
            return reader.predict(outputs, n_threads=1).reshape(len(outputs), -1)
        weights = softmax(outputs[:, self.loss.outputs_of("logits")], axis=1)
        means = outputs[:, self.locations].reshape(len(outputs), self.loss.n_targets, -1)
        return np.asarray(np.einsum("nk,nlk->nl", weights, means))

    def residuals(self, outputs: Array, targets: Array) -> Array | None:
        """Return the misses of the mean on the working scale, and 0 for an unmeasured target."""
        if not self._has_simple_mean or count_places(self.families):
            return None
        return np.nan_to_num(self.centres(outputs) - self._typical(targets))

    def normal_scores(self, dist: Mixture, y: Array) -> Array:
        """Return the (n,) first targets, as the standard normal's values of the same rank."""
        lower, upper = (end.reshape(len(y), -1)[:, 0] for end in ends(y, "y"))
        is_gap = np.isnan(lower)
        first = censored(np.where(is_gap, -np.inf, lower), np.where(is_gap, np.inf, upper))
        return np.asarray(ndtri(dist.marginal(0).pit(first, 0).clip(1e-4, 1 - 1e-4)))

    @cached_property
    def pooling(self) -> Pooling:
        """How the members' outputs become the answer."""
        return Pooling(
            self.loss,
            self.loss.units(self.center, self.scale, self.families),
            self.tail,
            self.tilts,
            self.tops,
        )

    def answer(
        self, members: Sequence[_core.Member], n_threads: int, spread: Array | None = None
    ) -> Mixture:
        """Return the mixture of all members' components, member by member, and then the tail's."""
        return self.pooling.mixture(members, n_threads, spread)

    def gradient(
        self,
        members: Sequence[_core.Member],
        n_threads: int,
        spread: Array | None,
        level: float | None,
    ) -> tuple[Array, Array]:
        """Return the derivatives of the means, or of the quantiles at a level."""
        return self.pooling.gradient(members, n_threads, spread, level)

    def merged(self, first: Mixture, second: Mixture, order: Array) -> Mixture:
        """Return the rows of two answers, one after the other, in this order."""
        return Mixture.concatenate([first, second])[order]

    def exported(self, parameters: list[Vector], weights: Vector, spread: Vector | None) -> Outputs:
        """Return the arrays of the `Mixture`."""
        return self.pooling.exported(parameters, weights, spread)

    @property
    def notes(self) -> dict[str, Any]:
        """The families."""
        return {"families": list(map(repr, self.families))}

    @cached_property
    def _mean_reader(self) -> Network | None:
        """A network that turns outputs into means, if bounds keep those from being the centres'."""
        own = self.loss.families
        if (
            any(f.is_periodic or f.is_count for f in own)
            or not np.isfinite([f.bounds for f in own]).any()
        ):
            return None
        smooth = [Clipped(*f.bounds) if f.is_discrete else f for f in own]
        return passthrough(replace(self.loss, family=tuple(smooth)))

    @property
    def _has_simple_mean(self) -> bool:
        """Whether the anchor has a formula for the mean, and the targets show its misses."""
        is_boxed = any(np.isfinite(f.bounds).all() and not f.is_clipped for f in self.families)
        return not is_boxed and not self.survey.is_open

    def _typical(self, targets: Array) -> Array:
        if targets.dtype.names is None:
            return targets
        exposure = targets["exposure"] if "exposure" in targets.dtype.names else None
        return typical_values(self.loss.families, targets["lower"], targets["upper"], exposure)

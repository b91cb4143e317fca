"""Everything that can be asked of a predicted distribution."""

from typing import NamedTuple

import numpy as np
from numpy.typing import ArrayLike

from mixlet import _checks, tuning
from mixlet._checks import Array, Seed
from mixlet.data.labels import as_numbers
from mixlet.families import FamilyLike
from mixlet.mixture.batch import MixtureBatch
from mixlet.mixture.parameters import Parameters


class Modes(NamedTuple):
    """The peaks of each row's density, highest first, and padded with NaN.

    Attributes
    ----------
    locations : ndarray of shape (n, most modes), or (n, most modes, L)
    densities : ndarray of shape (n, most modes)
        For a point mass, its probability.
    masses : ndarray of shape (n, most modes)
        For one target, the probability between the valleys on either side. For several, the weight
        of the components whose own peak climbs to this one.
    """

    locations: Array
    densities: Array
    masses: Array


class Mixture(MixtureBatch):
    """A batch of n mixtures, each with K components over L targets. Indexing gives a smaller batch.

    With one target, a *value* is a scalar or one number for each row, (n,) or (n, 1), and so is a
    *probability*. With L targets, a value is (L,) or (n, L), a probability may also be (n, L), and
    answers gain a last axis of L, except that densities are joint.

    Parameters
    ----------
    weights : array_like of shape (n, K)
        Each row sums to 1.
    means : array_like of shape (n, K), or (n, K, L) for several targets
    scales : array_like of the same shape, optional
        Standard deviations, for components in which the targets are independent.
    covariances : array_like of shape (n, K, L, L), optional
        In place of `scales`.
    family : str, a `Family`, or a list with one for each target
        For a periodic target, `mean` is the circular mean, `var` is -2 log of the mean resultant's
        length, `prob` and `interval` may run across the seam, and `crps` goes around the circle.
    dof : float, or array_like of the shape of `means`, optional
        The degrees of freedom of Student-t components; above 2.
    """

    def __init__(
        self,
        weights: ArrayLike,
        means: ArrayLike,
        scales: ArrayLike | None = None,
        *,
        covariances: ArrayLike | None = None,
        family: FamilyLike = "normal",
        dof: ArrayLike | None = None,
    ) -> None:
        self._parameters = Parameters.checked(weights, means, scales, covariances, family, dof)

    def logpdf(self, y: ArrayLike) -> Array:
        """Return the (n,) log-densities at a value.

        A point mass or a censored value gives the logarithm of its probability. With several
        targets, one that is NaN is integrated out.
        """
        lower, upper = self._ends(y)
        if lower is upper and (self.n_targets == 1 or not np.isnan(lower).any()):
            return self._parameters.core().density(lower, True)[:, 0]
        return self._parameters.log_likelihood(lower, upper)

    def pdf(self, y: ArrayLike) -> Array:
        """Return the (n,) densities at a value."""
        return np.exp(self.logpdf(y))

    def cdf(self, y: ArrayLike) -> Array:
        """Return the (n,) probabilities of being at most a value; accurate when they are tiny."""
        return self._answer("cdf", self._values(y, "y"))[:, 0]

    def sf(self, y: ArrayLike) -> Array:
        """Return the (n,) probabilities of exceeding a value; accurate when they are tiny."""
        return self._answer("sf", self._values(y, "y"))[:, 0]

    def cdf_range(self, y: ArrayLike) -> tuple[Array, Array]:
        """Return the (n,) probabilities of being below a value, and of being at most that.

        They differ at a point mass, and for a censored value. A value that many of the rows share
        stands for a short interval, in case it has a spike. An unmeasured target gives NaN.
        """
        lower, upper = self._ends(y)
        is_gap, radii = self._squeeze(np.isnan(lower))[:, 0], np.zeros(lower.shape)
        for j, family in enumerate(self.families):
            exact = np.where(lower[:, 0, j] == upper[:, 0, j], lower[:, 0, j], np.nan)
            values, counts = np.unique(exact, return_counts=True, equal_nan=False)
            ties = values[counts >= max(tuning.LEAST_TIES, tuning.LEAST_TIED_SHARE * len(self))]
            ties = np.setdiff1d(ties, family.support if family.is_clipped else [])
            if ties.size and not family.is_discrete:
                radii[np.isin(exact, ties), 0, j] = tuning.TIE_RADIUS * np.nanstd(exact)
        below, up_to = self._answer("below", lower - radii), self._answer("cdf", upper + radii)
        return np.where(is_gap, np.nan, below[:, 0]), np.where(is_gap, np.nan, up_to[:, 0])

    def pit(self, y: ArrayLike, random_state: Seed = None) -> Array:
        """Return the probability integral transform, which is uniform if the model is calibrated.

        Parameters
        ----------
        y : value
        random_state : int or Generator, optional
            For the uniform draw within `cdf_range`, where that is not one number.

        Returns
        -------
        ndarray of shape (n,)
        """
        below, up_to = self.cdf_range(y)
        # Not the seed's own stream, which may be the one that made y.
        random = _checks.generator(_checks.seed(random_state))
        return np.asarray(below + (up_to - below) * random.uniform(size=below.shape))

    def prob(self, low: ArrayLike, high: ArrayLike) -> Array:
        """Return the (n,) probabilities from one value to another, both included."""
        low, high = self._values(low, "low"), self._values(high, "high")
        is_periodic = np.array([family.is_periodic for family in self.families])
        _checks.require_all(
            (low[:, 0] <= high[:, 0]) | is_periodic, low[:, 0], "low", "no more than high"
        )
        return self._answer("mass", low, high)[:, 0]

    def crps(self, y: ArrayLike) -> Array:
        """Return the (n,) continuous ranked probability scores of a value; lower is better."""
        return self._answer(
            "crps", self._values(_checks.finite(as_numbers(y, self.families), "y"), "y")
        )[:, 0]

    def ppf(self, q: ArrayLike) -> Array:
        """Return the (n,) least values of the support whose CDF reaches a probability."""
        return self._answer("quantile", self._levels(q, "q"))[:, 0]

    def quantiles(self, levels: ArrayLike) -> Array:
        """Return the (n, m) quantiles at m probabilities that all rows share."""
        return self._answer("quantile", self._shared(_probabilities(levels, "levels"), "levels"))

    def quantiles_by_row(self, levels: ArrayLike) -> Array:
        """Return the (n, m) quantiles at (n, m) probabilities."""
        levels = _probabilities(levels, "levels")
        if levels.ndim != 2 or len(levels) != len(self):
            raise ValueError(f"levels must have shape ({len(self)}, m), not {levels.shape}")
        return self._answer(
            "quantile", np.broadcast_to(levels[..., None], (*levels.shape, self.n_targets))
        )

    def median(self) -> Array:
        """Return the (n,) medians."""
        return self.ppf(0.5)

    def interval(self, coverage: ArrayLike = 0.9) -> tuple[Array, Array]:
        """Return the (n,) lower and (n,) upper ends of the central interval of a probability."""
        tail = (1 - self._levels(coverage, "coverage")) / 2
        return self._answer("quantile", tail)[:, 0], self._answer("quantile", 1 - tail)[:, 0]

    def tail_mean(self, q: ArrayLike, side: str = "upper") -> Array:
        """Return the mean beyond a quantile, also known as the expected shortfall.

        Parameters
        ----------
        q : probability
            The quantile's level.
        side : {"upper", "lower"}
            Whether to average the values above ``ppf(q)``, or below it.

        Returns
        -------
        ndarray of shape (n,)
        """
        is_upper = _checks.choice(side, "side", ["upper", "lower"]) == "upper"
        levels = self._levels(q, "q")
        mass = 1 - levels if is_upper else levels
        edge = self._parameters.core().answer("quantile", levels, levels)
        start = np.where(np.isfinite(edge), edge, 0)
        excess = self._parameters.core().answer(
            "excess_above" if is_upper else "excess_below", start, start
        )
        beyond = edge + (excess if is_upper else -excess) / np.where(mass > 0, mass, np.inf)
        for j, family in enumerate(self.families):
            beyond[..., j] = family.wrapped(beyond[..., j])
        if (is_whole := np.isinf(edge) & (mass == 1)).any():
            beyond = np.where(is_whole, self._parameters.core().moments(False)[0][:, None], beyond)
        return self._squeeze(beyond)[:, 0]

    def pdf_grid(self, values: ArrayLike) -> Array:
        """Return the (n, m) densities at (m,) values that all rows share; or at (m, L) points."""
        if self.n_targets > 1 and np.shape(values)[1:] == (self.n_targets,):
            points = _checks.not_nan(values, "values")
            return self._parameters.core().density(
                np.broadcast_to(points, (len(self), *points.shape)), False
            )
        return self._parameters.core().density(self._grid(values, "pdf_grid"), False)

    def cdf_grid(self, values: ArrayLike) -> Array:
        """Return the (n, m) CDFs at m values that all rows share. For one target."""
        return self._answer("cdf", self._grid(values, "cdf_grid"))

    def mean_pdf(self, values: ArrayLike, weights: ArrayLike | None = None) -> Array:
        """Return the density of a whole population, without an (n, m) array on the way.

        Parameters
        ----------
        values : array_like of shape (m,)
        weights : array_like of shape (n,), optional
            How many times each row counts.

        Returns
        -------
        ndarray of shape (m,)
        """
        n = len(self)
        counts = _checks.sample_weights(np.ones(n) if weights is None else weights, n, "weights")
        total = self._parameters.core().total_density(self._grid(values, "mean_pdf"), counts)
        return np.asarray(total / counts.sum())

    def mean(self) -> Array:
        """Return the (n,) means (PRML 5.158)."""
        return self._squeeze(self._parameters.core().moments(False)[0])

    def var(self) -> Array:
        """Return the (n,) variances."""
        return self._squeeze(self._parameters.core().moments(False)[1])

    def std(self) -> Array:
        """Return the (n,) standard deviations."""
        spread = np.sqrt(self.var())
        if np.isinf(spread).any() and all(f.is_gaussian and not f.is_log for f in self.families):
            return np.where(np.isinf(spread), 1e150 * self.affine(1e-150).var() ** 0.5, spread)
        return spread

    def sensitivities(self, target: int = 0, level: float | None = None) -> Array:
        """Return the derivatives of a target's mean, or of a quantile, by the parameters.

        Parameters
        ----------
        target : int
        level : float, optional
            The quantile's.

        Returns
        -------
        ndarray of shape (3, n, K), or (4, n, K)
            By `weights` (up to a constant in each row), `scales`, `means` and any `dof`.
        """
        one = self if self.n_targets == 1 else self.marginal(target)
        return one._parameters.core().sensitivities(0, None if level is None else one.ppf(level))

    def cov(self) -> Array:
        """Return the (n, L, L) covariance matrices."""
        if self.n_targets > 1 and any(family.is_periodic for family in self.families):
            raise ValueError("an angle has no covariance with other targets; use var, or sample")
        return self._parameters.core().moments(True)[1]

    def dominant_mean(self) -> Array:
        """Return the (n,) means of the heaviest components: PRML's stand-in for the mode."""
        return self.from_parameters(self._parameters.heaviest()).mean()

    def mode(self) -> Array:
        """Return the (n,) locations of the highest peaks; joint for several targets."""
        if self.n_targets == 1:
            return self.modes(0, max_modes=1).locations[:, 0]
        if any(family.is_clipped for family in self.families):
            return self._parameters.likeliest_peak()
        return self._parameters.core().highest_joint_peak()

    def modes(self, min_prominence: float | None = None, max_modes: int | None = None) -> Modes:
        """Find the peaks of the density.

        For one target, the search samples the slope on a grid finer than every component, and
        refines it wherever a turn could hide. It can miss only a peak that is within rounding of
        being a shoulder. For several targets no method can promise every peak: this one climbs from
        each component's mean and from each pair's overlap.

        Parameters
        ----------
        min_prominence : float, optional
            Leave out a peak that rises above the pass to a higher one by less than this fraction of
            the highest peak's density. Its mass goes to its neighbour. For several targets, the
            pass is sought along straight lines. By default all peaks count, except that an
            estimator's mixture of one target leaves out the ripples between its members.
        max_modes : int, optional
            Keep only so many of the highest.

        Returns
        -------
        Modes
        """
        if any(family.is_clipped for family in self.families):
            self._require_one_target("with point masses, modes")
        ripple = self._parameters.ripple if min_prominence is None else 0
        prominence = _checks.number(min_prominence or 0, "min_prominence")
        _probabilities(prominence, "min_prominence")
        limit = 2**31 if max_modes is None else _checks.count(max_modes, "max_modes")
        table = self._parameters.core().modes(prominence, ripple, limit)
        return Modes(self._squeeze(table[..., :-2]), table[..., -2], table[..., -1])

    def hdr(self, coverage: ArrayLike = 0.9) -> Array:
        """Return the highest-density region: the shortest set with a given probability.

        Parameters
        ----------
        coverage : probability

        Returns
        -------
        ndarray of shape (n, most pieces, 2)
            The lower and upper end of each of its intervals, ascending, and padded with NaN. A
            region that crosses a periodic target's seam has a piece on each side of it. With point
            masses, it has at least that probability.
        """
        self._require_one_target("hdr")
        levels = self._levels(coverage, "coverage")[:, 0, 0]
        return self._parameters.core().highest_density_region(levels)

    def sample(self, size: int = 1, random_state: Seed = None) -> Array:
        """Draw from each row's distribution; jointly for several targets.

        The rows are independent. For totals over rows, use `MDNRegressor.simulate`.

        Parameters
        ----------
        size : int
        random_state : int or Generator, optional

        Returns
        -------
        ndarray of shape (n, size), or (n, size, L)
        """
        seed = _checks.seed(random_state)
        return self._squeeze(self._parameters.core().sample(_checks.count(size, "size", 0), seed))

    def _answer(self, query: str, values: Array, upper: Array | None = None) -> Array:
        """Put a query to each target, at (n, m, L) values."""
        answers = self._parameters.core().answer(query, values, values if upper is None else upper)
        return self._squeeze(answers)

    def _levels(self, levels: ArrayLike, name: str) -> Array:
        """Return probabilities as (n, 1, L)."""
        return self._per_row(_probabilities(levels, name), name, self.n_targets)[:, None]

    def _shared(self, array: Array, name: str) -> Array:
        """Return m numbers that all rows and targets share as (n, m, L)."""
        if array.ndim > 1:
            raise ValueError(f"{name} must have shape (m,), not {array.shape}")
        return np.broadcast_to(array.reshape(-1, 1), (len(self), array.size, self.n_targets))

    def _grid(self, values: ArrayLike, query: str) -> Array:
        self._require_one_target(query)
        return self._shared(_checks.not_nan(values, "values"), "values")

    def _require_one_target(self, query: str) -> None:
        if self.n_targets > 1:
            raise ValueError(f"{query} is for one target; choose it first, with marginal(index)")


def _probabilities(levels: ArrayLike, name: str) -> Array:
    array = _checks.not_nan(levels, name)
    _checks.require_all((array >= 0) & (array <= 1), array, name, "probabilities, from 0 to 1")
    return array

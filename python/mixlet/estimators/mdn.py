"""The mixture density network as an estimator."""

from __future__ import annotations

from collections.abc import Iterator, Sequence
from typing import Any, cast

import numpy as np
from numpy.typing import ArrayLike
from sklearn.base import MultiOutputMixin, RegressorMixin

from mixlet import _checks, metrics
from mixlet._checks import Array, Seed
from mixlet.censoring import ends, is_censored
from mixlet.dask_arrays import lazy_on_dask
from mixlet.estimators import policy
from mixlet.estimators.base import SHARED_DOC, NetEstimator
from mixlet.estimators.densities import Densities
from mixlet.estimators.inputs import Inputs
from mixlet.estimators.model import Model
from mixlet.estimators.rows import Rows
from mixlet.estimators.targets import Measurements, Targets
from mixlet.estimators.tasks import Task
from mixlet.families import FamilyLike
from mixlet.losses import MixtureNLL
from mixlet.mixture import Mixture
from mixlet.solvers import Solver


class MDNRegressor(MultiOutputMixin, RegressorMixin, NetEstimator):
    """The whole distribution of y given X."""

    __doc__ = f"""The whole distribution of y given X, by an ensemble of mixture density networks.

    It takes raw data, and every answer is in y's own units. y may be made by `mixlet.censored`, and
    with several targets NaN marks one as unmeasured.

    Parameters
    ----------
    n_components : int, optional
        For each member. By default 6, or 4 with fewer than 500 rows; if those all become separate
        peaks, the fit starts again with three times as many.
    family : {{"normal", "student_t", "lognormal"}}, a `Family`, or a list with one for each target
    covariance : {{"spherical", "diag", "full"}}, optional
        By default, full for up to {policy.MOST_FULL_TARGETS} fully observed normal targets,
        and otherwise diagonal.
    min_scale : float, or one for each target, optional
        A floor under every component's scale, in the units of y, or of log y if lognormal.
        By default it is a thousandth of y's
        spread, or ``h / sqrt(12)`` if y is rounded to steps of h and that is more.
    {SHARED_DOC}
    """

    def __init__(
        self,
        hidden: Sequence[int] | None = None,
        *,
        n_components: int | None = None,
        family: FamilyLike = "normal",
        covariance: str | None = None,
        min_scale: float | Sequence[float] | None = None,
        activation: str | None = None,
        solver: Solver | str | None = None,
        weight_decay: Any = None,
        max_iter: int | None = None,
        n_members: int | None = None,
        warm_start: bool = False,
        progress: bool | None = None,
        n_threads: int | None = None,
        random_state: Seed = None,
    ) -> None:
        super().__init__(
            hidden,
            activation=activation,
            solver=solver,
            weight_decay=weight_decay,
            max_iter=max_iter,
            n_members=n_members,
            warm_start=warm_start,
            progress=progress,
            n_threads=n_threads,
            random_state=random_state,
        )
        self.n_components = n_components
        self.family = family
        self.covariance = covariance
        self.min_scale = min_scale

    @lazy_on_dask
    def predict_dist(self, X: Any) -> Mixture:
        """Predict each row's distribution.

        Parameters
        ----------
        X : array_like or data frame of shape (n, n_features)

        Returns
        -------
        Mixture
            With the components of every member.
        """
        return self._model.distribution(self._inputs(X), _checks.threads(self.n_threads))

    @lazy_on_dask
    def predict(self, X: Any, kind: str = "mean", return_std: bool = False) -> Any:
        """Predict one value for each row.

        Parameters
        ----------
        X : array_like or data frame of shape (n, n_features)
        kind : {"mean", "median", "mode"}
            Where there are several answers, the mean can lie between them; the mode is one of them.
        return_std : bool

        Returns
        -------
        values : ndarray of shape (n,), or (n, n_targets)
        std : ndarray of the same shape
            Only with `return_std`.
        """
        queries = [
            _checks.choice(kind, "kind", ["mean", "median", "mode"]),
            *["std"] * bool(return_std),
        ]
        answers = [
            [getattr(dist, query)() for query in queries] for dist in self._chunks(self._inputs(X))
        ]
        joined = tuple(np.concatenate(parts) for parts in zip(*answers, strict=True))
        return joined if return_std else joined[0]

    @lazy_on_dask
    def predict_variance(self, X: Any) -> tuple[Array, Array]:
        """Split the predicted variance in two.

        Parameters
        ----------
        X : array_like or data frame of shape (n, n_features)

        Returns
        -------
        noise : ndarray of shape (n,), or (n, n_targets)
            The mean of the members' own variances.
        disagreement : ndarray of the same shape
            The variance of the members' means, which more data would shrink.
        """
        weights, parts = self._model.weights, []
        for dist in self._chunks(self._inputs(X)):
            members = [Mixture._of(p) for p in dist._parameters.split(len(weights))]
            noise = np.average([member.var() for member in members], axis=0, weights=weights)
            parts.append((noise, np.maximum(dist.var() - noise, 0)))
        noises, disagreements = zip(*parts, strict=True)
        return np.concatenate(noises), np.concatenate(disagreements)

    def score(self, X: Any, y: Any, sample_weight: ArrayLike | None = None) -> float:
        """Return the mean log-likelihood, so that a search compares densities.

        Parameters
        ----------
        X : array_like or data frame of shape (n, n_features)
        y : array_like of shape (n,) or (n, n_targets)
        sample_weight : array_like of shape (n,), optional

        Returns
        -------
        float
        """
        matrix, values = self._inputs(X), y if is_censored(y) else _checks.floats(y, "y")
        if values.shape[:1] != (len(matrix),):
            raise ValueError(f"X has {len(matrix)} rows, but y has shape {values.shape}")
        if len(self._model.center) == 1:  # here, so that an error names the right row
            _checks.not_nan(ends(values, "y")[0], "y")
        logs, start = [], 0
        for dist in self._chunks(matrix):
            logs.append(dist.logpdf(values[start : start + len(dist)]))
            start += len(dist)
        return metrics._average(np.concatenate(logs), sample_weight)

    def _chunks(self, matrix: Array) -> Iterator[Mixture]:
        n_threads = _checks.threads(self.n_threads)
        return (self.model_.distribution(rows, n_threads) for rows in self.model_.chunks(matrix))

    def _predict(self, matrix: Array) -> Array:
        return next(self._chunks(matrix)).mean()

    def _read_targets(self, y: Any, inputs: Inputs, earlier: Model | None) -> Targets:
        return Measurements(y, self.family, inputs, earlier, self.covariance)

    def _task(self, targets: Targets, rows: Rows, seed: int, earlier: Model | None) -> Task:
        assert isinstance(targets, Measurements)
        n_targets = len(targets.center)
        covariance = self.covariance
        if covariance is None:
            is_plain = targets.is_complete and all(
                f.is_gaussian and not f.is_log for f in targets.families
            )
            covariance = (
                "full" if is_plain and 1 < n_targets <= policy.MOST_FULL_TARGETS else "diag"
            )
        if self.min_scale is None:
            exact_floors = targets.steps / np.sqrt(12) / targets.scale
            if covariance == "spherical":
                exact_floors[:] = exact_floors.max()
            floors = np.maximum(exact_floors, policy.MIN_SCALE)
        else:
            asked = MixtureNLL(1, n_targets, covariance, self.min_scale).min_scale
            exact_floors = floors = asked / targets.scale
        if self.n_components is not None:
            n_components = self.n_components
        elif earlier is not None:
            n_components = cast(MixtureNLL, earlier.loss).n_components
        else:
            n_components = policy.n_components(len(rows))
        # Nothing else stops a component with no weight from growing until it swamps the variance.
        is_log = [family.is_log for family in targets.families]
        widest = np.maximum(policy.MAX_SCALE, targets.ranges / targets.scale)
        ceilings = floors + np.where(is_log, policy.MAX_LOG_SCALE, widest)
        if covariance == "spherical":
            ceilings[:] = ceilings.min()
        loss = MixtureNLL(
            n_components,
            n_targets,
            covariance,
            tuple(floors),
            targets.standard_families(),
            tuple(ceilings),
        )
        may_grow = self.n_components is None and earlier is None
        return Densities(loss, exact_floors, rows, seed, may_grow)

"""The mixture density network as an estimator."""

from collections.abc import Sequence
from dataclasses import replace
from typing import Any, Self, cast

import numpy as np
from numpy.typing import ArrayLike
from sklearn.base import MultiOutputMixin, RegressorMixin

from mixlet import _checks, _threads, metrics, tuning
from mixlet._checks import Array, Seed
from mixlet.data.censoring import ends, is_censored
from mixlet.data.dataset import Dataset, group_numbers
from mixlet.data.table import require_same_order
from mixlet.estimators.base import SHARED_DOC, NetEstimator
from mixlet.families import FamilyLike
from mixlet.heads.base import Head
from mixlet.heads.densities import Densities
from mixlet.mixture import Mixture
from mixlet.model import conformal, worlds
from mixlet.model.model import Model
from mixlet.network.dask_arrays import lazy_on_dask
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
        By default, full for up to {tuning.MOST_FULL_TARGETS} fully observed normal targets,
        and otherwise diagonal.
    min_scale : float, or one for each target, optional
        A floor under every component's scale, in the units of y, or of log y if lognormal.
        By default it is a thousandth of y's
        spread, or ``h / sqrt(12)`` if y is rounded to steps of h and that is more.
    {SHARED_DOC}
    held_out_dist_ : Mixture
        A row for each of `held_out_rows_`, from members that did not train on it. It is not saved.
    """

    _head_type = Densities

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
        effort: float = 1.0,
        cv: Any = None,
        categorical_features: Any = None,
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
            effort=effort,
            cv=cv,
            categorical_features=categorical_features,
            warm_start=warm_start,
            progress=progress,
            n_threads=n_threads,
            random_state=random_state,
        )
        self.n_components = n_components
        self.family = family
        self.covariance = covariance
        self.min_scale = min_scale

    @property
    def held_out_dist_(self) -> Mixture:
        """The distributions of `held_out_rows_`, from members that did not train on them."""
        return cast(Mixture, self._model.head.answer(self._held_out.members(), 1))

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
        return cast(Mixture, self._answer(X))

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
            [getattr(dist, query)() for query in queries] for dist in self._answers(self._matrix(X))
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
            The rest, which more data would shrink: the variance of the members' means, and what
            distance from the training data adds.
        """
        model, n_threads, parts = self._model, _threads.count(self.n_threads), []
        for rows in model.chunks(self._matrix(X)):
            members, weights = model.parts(rows, n_threads)
            noise = np.einsum("nm,mn...->n...", weights, [member.var() for member in members])
            parts.append((noise, np.maximum(model.answer(rows, n_threads).var() - noise, 0)))
        noises, disagreements = zip(*parts, strict=True)
        return np.concatenate(noises), np.concatenate(disagreements)

    def conformalize(self, X: Any, y: ArrayLike) -> Self:
        """Calibrate `predict_interval` on rows that the model was not fitted to.

        Its intervals then hold a new target at least as often as asked, however wrong the model is,
        if the new rows are exchangeable with these. Another `fit` undoes it.

        Parameters
        ----------
        X : array_like or data frame of shape (m, n_features)
        y : array_like of shape (m,) or (m, n_targets)
            Exact values. For a coverage c, m must be at least ``c / (1 - c)``.

        Returns
        -------
        self
        """
        require_same_order(X, y, ("X", "y"))
        dist, values = self._answer(X), _checks.finite(y, "y")
        if values.shape[:1] != (len(dist),):
            raise ValueError(f"X has {len(dist)} rows, but y has shape {values.shape}")
        scores = np.sort(conformal.scores(dist, values), axis=0)
        self.model_ = replace(self._model, conformal_scores=scores)
        return self

    @lazy_on_dask
    def predict_interval(self, X: Any, coverage: float = 0.9) -> tuple[Array, Array]:
        """Predict central intervals. After `conformalize` they have a guarantee.

        Parameters
        ----------
        X : array_like or data frame of shape (n, n_features)
        coverage : float

        Returns
        -------
        lower, upper : ndarray of shape (n,), or (n, n_targets)
            Infinite, if `conformalize` had too few rows for this coverage.
        """
        coverage, scores = (
            _checks.number(coverage, "coverage", below=1),
            self._model.conformal_scores,
        )
        ends = [
            dist.interval(coverage)
            if scores is None
            else conformal.interval(dist, scores, coverage)
            for dist in self._answers(self._matrix(X))
        ]
        lower, upper = map(np.concatenate, zip(*ends, strict=True))
        return lower, upper

    def simulate(
        self, X: Any, size: int, groups: ArrayLike | None = None, *, random_state: Seed = None
    ) -> Array:
        """Draw possible worlds. Sum over the rows for the distribution of a total.

        Within a world, all rows share the model's error. Each row alone follows `predict_dist`.

        Parameters
        ----------
        X : array_like or data frame of shape (n, n_features)
        size : int
            The number of worlds.
        groups : array_like of shape (n,), optional
            The rows of one group also share what those of a group did in `fit`; if that had no
            groups, what neighbouring rows did.
        random_state : int or Generator, optional

        Returns
        -------
        ndarray of shape (n, size), or (n, size, n_targets)
        """
        model, n_threads = self._model, _threads.count(self.n_threads)
        if model.sharing is None:
            raise ValueError(
                "this model is from a file of format 1, and cannot simulate; fit again"
            )
        matrix, numbers = self._matrix(X), None if groups is None else group_numbers(groups)
        require_same_order(X, groups, ("X", "groups"))
        if numbers is not None and len(numbers) != len(matrix):
            raise ValueError(f"X has {len(matrix)} rows, but groups has {len(numbers)}")
        dist, parts = model.answer(matrix, n_threads), model.parts(matrix, n_threads)
        size, random = _checks.count(size, "size"), _checks.generator(random_state)
        return worlds.simulate(dist, *parts, model.sharing, numbers, size, random)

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
        matrix, values = self._matrix(X), y if is_censored(y) else _checks.floats(y, "y")
        if values.shape[:1] != (len(matrix),):
            raise ValueError(f"X has {len(matrix)} rows, but y has shape {values.shape}")
        if len(self._model.head.center) == 1:  # here, so that an error names the right row
            _checks.not_nan(ends(values, "y")[0], "y")
        logs, start = [], 0
        for dist in self._answers(matrix):
            logs.append(dist.logpdf(values[start : start + len(dist)]))
            start += len(dist)
        return metrics.average(np.concatenate(logs), sample_weight)

    def _make_head(self, y: Any, y_val: Any, data: Dataset, earlier: Model | None) -> Head:
        K = self.n_components
        if K is None and earlier is not None:
            K = cast(Densities, earlier.head).loss.n_components
        return Densities.fit(y, y_val, data, self.family, K, self.covariance, self.min_scale)

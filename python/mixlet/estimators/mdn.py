"""The mixture density network as an estimator."""

from collections.abc import Callable, Sequence
from dataclasses import replace
from typing import Any, Self, cast

import numpy as np
from numpy.typing import ArrayLike
from sklearn.base import MultiOutputMixin, RegressorMixin

from mixlet import _checks, _threads, metrics, tuning
from mixlet._checks import Array, Seed
from mixlet.data.censoring import ends, exposure_of, exposures, is_censored, without_exposure
from mixlet.data.dataset import Dataset, Given, group_numbers
from mixlet.data.labels import as_numbers
from mixlet.data.table import frame_like, local, require_same_order
from mixlet.ensemble.audition import Request, make_head
from mixlet.estimators.base import SHARED_DOC, NetEstimator
from mixlet.families import Family, FamilyLike
from mixlet.heads.base import Head
from mixlet.heads.densities import Densities
from mixlet.mixture import Mixture
from mixlet.model import conformal, worlds
from mixlet.model.model import Model
from mixlet.network.dask_arrays import lazy_on_dask
from mixlet.solvers import Solver
from mixlet.wrappers import require_exposure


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
    family : str, a `Family`, or a list with one for each target
        "normal", "student_t", "lognormal", "count", "integer" or "nonnegative". With "auto", y's
        values propose families, and held-out scores choose among them.
    covariance : {{"spherical", "diag", "full"}}, optional
        By default, full for up to {tuning.MOST_FULL_TARGETS} fully observed normal targets,
        and otherwise diagonal.
    min_scale : float, or one for each target, optional
        A floor under every component's scale, in the units of y, or of log y if lognormal.
        By default it is a thousandth of y's
        spread, or ``h / sqrt(12)`` if y is rounded to steps of h and that is more.
    {SHARED_DOC}
    family_ : list of Family
        What was used for each target.
    has_exposure_ : bool
    held_out_dist_ : Mixture
        A row for each of `held_out_rows_`, from members that did not train on it. It is not saved.
    """

    _head_type = Densities

    def __init__(
        self,
        hidden: Sequence[int] | None = None,
        *,
        n_components: int | None = None,
        family: FamilyLike = "auto",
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

    def fit(
        self,
        X: Any,
        y: Any,
        sample_weight: ArrayLike | None = None,
        groups: ArrayLike | None = None,
        exposure: ArrayLike | None = None,
        *,
        X_val: Any = None,
        y_val: Any = None,
        sample_weight_val: ArrayLike | None = None,
        exposure_val: ArrayLike | None = None,
    ) -> Self:
        """Fit the ensemble. After an error or Ctrl-C, the estimator is as it was before.

        Parameters
        ----------
        X, y, sample_weight, groups
            As for `NetRegressor.fit`. y may also be censored, or an ordered categorical.
        exposure : array_like of shape (n,), optional
            The time, area or population over which each row's count was taken.
        X_val, y_val, sample_weight_val, exposure_val : optional
            Rows to judge every member on, in place of folds.

        Returns
        -------
        self
        """
        validation = Given(X_val, y_val, sample_weight_val, None, exposure_val)
        return self._fit(Given(X, y, sample_weight, groups, exposure), validation)

    @property
    def family_(self) -> list[Family]:
        """The family of each target."""
        return list(self._model.families)

    @property
    def has_exposure_(self) -> bool:
        """Whether it was fitted with exposures."""
        return cast(Densities, self._model.head).has_exposure

    @property
    def held_out_dist_(self) -> Mixture:
        """The distributions of `held_out_rows_`, from members that did not train on them."""
        dist: Mixture = self._held_out.answer(self._model.head, _threads.count(self.n_threads))
        return dist.with_names(self._model.target_names)

    @lazy_on_dask
    def predict_dist(self, X: Any, exposure: ArrayLike | None = None) -> Mixture:
        """Predict each row's distribution.

        Parameters
        ----------
        X : array_like or data frame of shape (n, n_features)
        exposure : float, or array_like of shape (n,), optional
            For counts. By default it is 1, which gives the rate.

        Returns
        -------
        Mixture
            With the components of every member.
        """
        require_same_order(X, exposure, ("X", "exposure"))
        dist: Mixture = self._answer(X).with_names(self._model.target_names)
        return dist if exposure is None else dist.with_exposure(exposure)

    @lazy_on_dask
    def predict(
        self,
        X: Any,
        kind: str = "mean",
        return_std: bool = False,
        exposure: ArrayLike | None = None,
    ) -> Any:
        """Predict one value for each row.

        Parameters
        ----------
        X : array_like or data frame of shape (n, n_features)
        kind : {"mean", "median", "mode"}
            Where there are several answers, the mean can lie between them; the mode is one of them.
        return_std : bool
        exposure : float, or array_like of shape (n,), optional
            For counts. By default it is 1, which gives the rate.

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
        answers = self._ask(X, exposure, lambda dist, _: [getattr(dist, q)() for q in queries])
        return answers if return_std else answers[0]

    def predict_frame(
        self,
        X: Any,
        quantiles: Sequence[float] = (0.05, 0.5, 0.95),
        exposure: ArrayLike | None = None,
    ) -> Any:
        """Predict a table to hand on.

        Parameters
        ----------
        X : array_like or data frame of shape (n, n_features)
        quantiles : sequence of float
        exposure : float, or array_like of shape (n,), optional
            For counts. By default it is 1, which gives the rate.

        Returns
        -------
        data frame
            Of X's own library and index; for an array, of pandas. Its columns are "mean", "std",
            "q0.05" and so on, and "novelty". With several targets, a name goes before each.
        """
        X = local(X)
        levels, model = np.atleast_1d(_checks.finite(quantiles, "quantiles")).tolist(), self._model
        means, stds, found = self._ask(
            X, exposure, lambda d, _: (d.mean(), d.std(), d.quantiles(levels))
        )
        named = {"mean": means, "std": stds} | {f"q{q}": found[:, i] for i, q in enumerate(levels)}
        if means.ndim > 1:
            named = {
                f"{t}_{key}": v[:, j]
                for j, t in enumerate(model.targets)
                for key, v in named.items()
            }
        return frame_like(X, named | {"novelty": self.novelty(X)})

    @lazy_on_dask
    def gradient(self, X: Any, of: str | float = "mean") -> Array:
        """Differentiate an answer by the columns, in the units of both.

        Parameters
        ----------
        X : array_like or data frame of shape (n, n_features)
        of : "mean", or a quantile's level

        Returns
        -------
        ndarray of shape (n, n_features), or (n, n_targets, n_features)
            NaN for a category or a gap. A date's is for each second. A quantile that is a point
            mass has the derivative 0.
        """
        if isinstance(of, str) and of != "mean":
            raise ValueError(f"of must be 'mean' or a quantile's level, such as 0.5, not {of!r}")
        return self._gradient(
            X, None if of == "mean" else _checks.number(of, "of", positive=True, below=1)
        )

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
            bulk, members, weights = model.parts(rows, n_threads)
            noise = np.einsum("nm,mn...->n...", weights, [member.var() for member in members])
            disagreement = np.maximum(bulk.var() - noise, 0)
            if cast(Densities, model.head).tail:
                noise = model.answer(rows, n_threads).var() - disagreement
            parts.append((noise, disagreement))
        noises, disagreements = zip(*parts, strict=True)
        return np.concatenate(noises), np.concatenate(disagreements)

    def conformalize(self, X: Any, y: ArrayLike, exposure: ArrayLike | None = None) -> Self:
        """Calibrate `predict_interval` on rows that the model was not fitted to.

        Its intervals then hold a new target at least as often as asked, however wrong the model is,
        if the new rows are exchangeable with these. Another `fit` undoes it.

        Parameters
        ----------
        X : array_like or data frame of shape (m, n_features)
        y : array_like of shape (m,) or (m, n_targets)
            Exact values. For a coverage c, m must be at least ``c / (1 - c)``.
        exposure : array_like of shape (m,), optional

        Returns
        -------
        self
        """
        require_same_order(X, y, ("X", "y"))
        y, exposure = self._counts(y, exposure)
        dist, values = self.predict_dist(X, exposure), _checks.finite(y, "y")
        if values.shape[:1] != (len(dist),):
            raise ValueError(f"X has {len(dist)} rows, but y has shape {values.shape}")
        scores = np.sort(conformal.scores(dist, values), axis=0)
        self.model_ = replace(self._model, conformal_scores=scores)
        return self

    @lazy_on_dask
    def predict_interval(
        self, X: Any, coverage: float = 0.9, exposure: ArrayLike | None = None
    ) -> tuple[Array, Array]:
        """Predict central intervals. After `conformalize` they have a guarantee.

        Parameters
        ----------
        X : array_like or data frame of shape (n, n_features)
        coverage : float
        exposure : float, or array_like of shape (n,), optional
            For counts. By default it is 1, which gives the rate.

        Returns
        -------
        lower, upper : ndarray of shape (n,), or (n, n_targets)
            Infinite, if `conformalize` had too few rows for this coverage.
        """
        coverage, scores = (
            _checks.number(coverage, "coverage", below=1),
            self._model.conformal_scores,
        )

        def interval(dist: Mixture, rows: slice) -> tuple[Array, Array]:
            return (
                dist.interval(coverage)
                if scores is None
                else conformal.interval(dist, scores, coverage)
            )

        lower, upper = self._ask(X, exposure, interval)
        return lower, upper

    def simulate(
        self,
        X: Any,
        size: int,
        groups: ArrayLike | None = None,
        exposure: ArrayLike | None = None,
        random_state: Seed = None,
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
        exposure : float, or array_like of shape (n,), optional
            For counts. By default it is 1, which gives the rate.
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
        bulk, members, weights = model.parts(matrix, n_threads)
        dists = [
            model.answer(matrix, n_threads) if cast(Densities, model.head).tail else bulk,
            bulk,
            *members,
        ]
        require_same_order(X, exposure, ("X", "exposure"))
        dist, bulk, *members = (d if exposure is None else d.with_exposure(exposure) for d in dists)
        size, random = _checks.count(size, "size"), _checks.generator(random_state)
        return worlds.simulate(dist, bulk, members, weights, model.sharing, numbers, size, random)

    def score(
        self,
        X: Any,
        y: Any,
        sample_weight: ArrayLike | None = None,
        exposure: ArrayLike | None = None,
    ) -> float:
        """Return the mean log-likelihood, so that a search compares densities.

        A value outside the family's support counts as in `mixlet.metrics.nll`.

        Parameters
        ----------
        X : array_like or data frame of shape (n, n_features)
        y : array_like of shape (n,) or (n, n_targets)
        sample_weight, exposure : array_like of shape (n,), optional

        Returns
        -------
        float
        """
        y, exposure = self._counts(y, exposure)
        values = y if is_censored(y) else _checks.floats(y, "y")
        if len(self.family_) == 1:  # here, so that an error names the right row
            _checks.not_nan(ends(values, "y")[0], "y")
        (logs,) = self._ask(
            X, exposure, lambda dist, rows: [metrics.log_scores(dist, values[rows])], values
        )
        return metrics.average(logs, sample_weight)

    def _counts(self, y: Any, exposure: Any) -> tuple[Any, Any]:
        """Return targets as numbers, and their exposures from either argument."""
        exposure = exposure_of(y) if exposure is None else exposure
        require_exposure(self, exposure)
        return as_numbers(without_exposure(y), self.family_), exposure

    def _ask(
        self,
        X: Any,
        exposure: Any,
        query: Callable[[Mixture, slice], Sequence[Array]],
        y: Array | None = None,
    ) -> tuple[Array, ...]:
        """Put a query to a few rows' distributions at a time, and join each of its answers."""
        matrix, answers, start = self._matrix(X), [], 0
        if y is not None and y.shape[:1] != (len(matrix),):
            raise ValueError(f"X has {len(matrix)} rows, but y has shape {y.shape}")
        if exposure is not None:
            require_same_order(X, exposure, ("X", "exposure"))
            exposure = exposures(exposure, len(matrix))
        for dist in self._answers(matrix):
            rows = slice(start, start := start + len(dist))
            answers.append(
                query(dist if exposure is None else dist.with_exposure(exposure[rows]), rows)
            )
        return tuple(map(np.concatenate, zip(*answers, strict=True)))

    def _make_head(
        self, given: Given, validation: Given, data: Dataset, earlier: Model | None, seed: int
    ) -> tuple[Head, Any, Any]:
        request = Request(self.family, self.n_components, self.covariance, self.min_scale)
        before = cast(Densities, earlier.head) if earlier else None
        return make_head(
            request, given, validation, data, before, seed, _threads.count(self.n_threads)
        )

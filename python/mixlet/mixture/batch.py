"""A batch of mixtures as a value: its parameters, and ways to make new batches from it."""

from collections.abc import Iterable, Mapping, Sequence
from dataclasses import replace
from os import PathLike
from typing import Any, Self

import numpy as np
from numpy.typing import ArrayLike

from mixlet import _checks, files
from mixlet._checks import Array
from mixlet.data.censoring import ends, exposure_of, exposures
from mixlet.data.labels import as_numbers
from mixlet.families import Family, FamilyLike, as_families, require_counts
from mixlet.mixture.parameters import Parameters
from mixlet.mixture.reduction import reduced

_CHUNK_VALUES = 2**18  # of one parameter, in the rows that are reduced together


class MixtureBatch:
    """The part of `Mixture` that asks nothing of the distribution."""

    _parameters: Parameters

    @classmethod
    def from_parameters(cls, parameters: Parameters) -> Self:
        """Wrap arrays that need no check."""
        batch = object.__new__(cls)
        batch._parameters = parameters
        return batch

    def __len__(self) -> int:
        return len(self._parameters.weights)

    def __getitem__(self, rows: Any) -> Self:
        if not isinstance(rows, slice):
            if isinstance(rows, tuple) or np.ndim(rows) > 1:
                raise IndexError("a Mixture has one axis, its rows; for targets, use marginal")
            rows = np.atleast_1d(rows) if np.size(rows) else slice(0)
        return self.from_parameters(self._parameters.take(rows))

    def __repr__(self) -> str:
        return f"<Mixture: n={len(self)}, K={self.n_components}, L={self.n_targets}>"

    @property
    def n_components(self) -> int:
        """K."""
        return self._parameters.means.shape[1]

    @property
    def n_targets(self) -> int:
        """L."""
        return self._parameters.means.shape[2]

    @property
    def weights(self) -> Array:
        """(n, K) The mixing coefficients."""
        return _checks.read_only(self._parameters.weights.view())

    @property
    def means(self) -> Array:
        """(n, K) or (n, K, L) The components' centres, on the family's working scale."""
        return _checks.read_only(self._squeeze(self._parameters.means.view()))

    @property
    def scales(self) -> Array:
        """(n, K) or (n, K, L) The components' scales: for normal ones, standard deviations."""
        return _checks.read_only(self._squeeze(self._parameters.scales.view()))

    @property
    def covariances(self) -> Array:
        """(n, K, L, L) The components' scale matrices: for normal ones, covariances."""
        return self._parameters.scale_matrices()

    @property
    def families(self) -> tuple[Family, ...]:
        """The family of each target."""
        return self._parameters.families

    @property
    def names(self) -> tuple[str, ...]:
        """Those of the targets, for plots; or none."""
        return self._parameters.names

    def with_names(self, names: Sequence[str]) -> Self:
        """Return the batch with a name for each target, or with none."""
        if len(names) not in (0, self.n_targets):
            raise ValueError(f"there are {self.n_targets} targets, but {len(names)} names")
        return self.from_parameters(replace(self._parameters, names=tuple(map(str, names))))

    def with_families(self, family: FamilyLike) -> Self:
        """Return the same parameters in other families, such as "lognormal" for ``exp(y)``."""
        families, given = as_families(family, self.n_targets), self._parameters
        if [f.has_dof for f in families] != [f.has_dof for f in given.families] or (
            given.factors is not None and not all(f.is_gaussian for f in families)
        ):
            raise ValueError(f"these parameters do not suit {families}")
        return self.from_parameters(replace(given, families=families))

    @property
    def dof(self) -> Array | None:
        """(n, K) or (n, K, L) The degrees of freedom, if any target is Student-t."""
        dof = self._parameters.dof
        return None if dof is None else _checks.read_only(self._squeeze(dof.view()))

    def marginal(self, indices: int | Sequence[int]) -> Self:
        """Return the distribution of some targets, whatever the others are.

        Parameters
        ----------
        indices : int or sequence of int
            The targets to keep, in the order wanted.

        Returns
        -------
        Mixture
        """
        return self.from_parameters(
            self._parameters.marginal(self._targets(np.atleast_1d(indices), "indices"))
        )

    def condition(self, given: Mapping[int, ArrayLike]) -> Self:
        """Return the distribution of the other targets, once some are known.

        Parameters
        ----------
        given : dict
            From a target's index to its value: a scalar, or one for each row.

        Returns
        -------
        Mixture
        """
        if not isinstance(given, Mapping):
            raise TypeError("given must be a dict from a target's index to its values")
        targets = self._targets(given, "given")
        if len(targets) == self.n_targets:
            raise ValueError("given must leave at least one target free")
        values = [self._per_row(_checks.finite(v, "given"), "given", 1) for v in given.values()]
        return self.from_parameters(self._parameters.condition(targets, np.hstack(values)))

    def affine(self, scale: ArrayLike = 1.0, shift: ArrayLike = 0.0) -> Self:
        """Return the distribution of ``scale * y + shift``: the same in other units.

        Parameters
        ----------
        scale, shift : float, or array_like shaped like the values of `logpdf`
            `scale` may be negative, but not zero. A lognormal target takes only a positive scale.

        Returns
        -------
        Mixture
        """
        scale, shift = _checks.finite(scale, "scale"), _checks.finite(shift, "shift")
        _checks.require_all(scale != 0, scale, "scale", "numbers other than zero")
        factor, offset = self._values(scale, "scale"), self._values(shift, "shift")
        return self.from_parameters(self._parameters.affine(factor, offset))

    def with_exposure(self, exposure: ArrayLike) -> Self:
        """Return the distribution of counts over so many times the time, area or population.

        Parameters
        ----------
        exposure : float, or array_like of shape (n,)

        Returns
        -------
        Mixture
        """
        require_counts(self.families)
        logs = np.outer(np.log(exposures(exposure, len(self))), [f.is_count for f in self.families])
        given = self._parameters
        return self.from_parameters(replace(given, means=given.means + logs[:, None]))

    def reduce(self, k: int) -> Self:
        """Return nearly the same distributions, with at most k components a row.

        Again and again, the pair that loses least becomes one, with the same mean and variance.

        Parameters
        ----------
        k : int

        Returns
        -------
        Mixture
        """
        if _checks.count(k, "k") >= self.n_components:
            return self
        if not len(self):
            return self.from_parameters(self._parameters.take(np.s_[:, :k]))
        size = max(1, _CHUNK_VALUES // self._parameters.means[0].size)
        starts = range(0, len(self), size)
        parts = [reduced(self._parameters.take(slice(i, i + size)), k) for i in starts]
        return self.from_parameters(Parameters.concatenate(parts))

    def save(self, path: str | PathLike[str]) -> None:
        """Write the batch to a file for `mixlet.load`. A failure leaves an earlier file intact.

        Parameters
        ----------
        path : str or path
        """
        files.save(self, path)

    def record(self) -> dict[str, Any]:
        """Return what a file holds."""
        return {name: v for name, v in vars(self._parameters).items() if name != "n_threads"}

    @classmethod
    def from_record(cls, record: dict[str, Any]) -> Self:
        """Rebuild a batch from what `record` gave."""
        given = Parameters(**record)
        Parameters.checked(
            given.weights, given.means, given.scales, None, given.families, given.dof
        )
        given.core()  # it checks the shapes
        if given.factors is not None:
            _checks.finite(given.factors, "factors")
        given = replace(given, ripple=_checks.number(given.ripple, "ripple"))
        return cls.from_parameters(given).with_families(given.families).with_names(given.names)

    @classmethod
    def mix(cls, mixtures: Iterable[Self], weights: ArrayLike | None = None) -> Self:
        """Pool m predictions for the same rows into one, as an ensemble does.

        Parameters
        ----------
        mixtures : iterable of Mixture
        weights : array_like of shape (m,) or (n, m), optional
            They are scaled to sum to 1. By default they are equal.

        Returns
        -------
        Mixture
            With the components of all.
        """
        parts = _parameters_of(mixtures)
        n, m = len(parts[0].weights), len(parts)
        if any(len(part.weights) != n for part in parts):
            raise ValueError("the mixtures must have the same number of rows")
        shares = np.ones(m) if weights is None else _checks.finite(weights, "weights")
        if shares.shape not in ((m,), (n, m)):
            raise ValueError(f"weights must have shape ({m},) or ({n}, {m}), not {shares.shape}")
        _checks.require_all(shares >= 0, shares, "weights", "no negative weights")
        totals = np.atleast_2d(shares).sum(axis=1, keepdims=True)
        _checks.require_all(totals > 0, totals, "the sum of the weights", "a positive number")
        return cls.from_parameters(Parameters.mix(parts, shares / totals))

    def split(self, n_parts: int) -> list[Self]:
        """Undo `mix`, for parts that have equal numbers of components, as an ensemble's members do.

        Parameters
        ----------
        n_parts : int

        Returns
        -------
        list of Mixture
        """
        if self.n_components % _checks.count(n_parts, "n_parts"):
            raise ValueError(f"{self.n_components} components do not make {n_parts} equal parts")
        return [self.from_parameters(part) for part in self._parameters.split(n_parts)]

    @classmethod
    def concatenate(cls, mixtures: Iterable[Self]) -> Self:
        """Join batches, row after row. Those with fewer components get more, of weight zero.

        Parameters
        ----------
        mixtures : iterable of Mixture

        Returns
        -------
        Mixture
        """
        return cls.from_parameters(Parameters.concatenate(_parameters_of(mixtures)))

    def _squeeze(self, array: Array) -> Array:
        """Drop the last axis, that of the targets, if there is only one."""
        return array[..., 0] if self.n_targets == 1 else array

    def _targets(self, indices: Iterable[Any], name: str) -> list[int]:
        L = self.n_targets
        targets = [_checks.count(i, f"each index in {name}", -L, L - 1) % L for i in indices]
        if not targets or len(set(targets)) < len(targets):
            raise ValueError(f"{name} must name at least one target, and none twice")
        return targets

    def _per_row(self, array: Array, name: str, width: int) -> Array:
        """Return a scalar, (n,), (n, 1) or (n, width) array as (n, width)."""
        n = len(self)
        if array.shape not in ((), (n,), (n, 1), (n, width)):
            raise ValueError(
                f"{name} must be a scalar or have one value for each of the {n} rows, not shape "
                f"{array.shape}; for values shared by all rows, see quantiles and the grids"
            )
        return np.broadcast_to(array[:, None] if array.ndim == 1 else array, (n, width))

    def _values(self, values: ArrayLike, name: str) -> Array:
        """Return values of the targets as (n, 1, L)."""
        return self._shaped(_checks.not_nan(as_numbers(values, self.families), name), name)

    def _ends(self, y: Any) -> tuple[Array, Array]:
        """Return the (n, 1, L) ends of values, which may be censored or, with several, missing."""
        if exposure_of(y) is not None:
            raise ValueError("y has exposures; pass the counts alone, to with_exposure(exposure)")
        lower, upper = ends(as_numbers(y, self.families), "y")
        if self.n_targets == 1:
            _checks.not_nan(lower, "y")
        shaped = self._shaped(lower.astype(np.float64, copy=False), "y")
        return shaped, shaped if upper is lower else self._shaped(upper, "y")

    def _shaped(self, array: Array, name: str) -> Array:
        n, L = len(self), self.n_targets
        if L == 1:
            return self._per_row(array, name, 1)[:, None]
        if array.shape not in ((), (L,), (n, L)):
            raise ValueError(f"{name} must have shape ({L},) or ({n}, {L}), not {array.shape}")
        return np.broadcast_to(array, (n, L))[:, None]


def _parameters_of(mixtures: Iterable[MixtureBatch]) -> list[Parameters]:
    batches = [] if isinstance(mixtures, MixtureBatch) else list(mixtures)
    if not batches or not all(isinstance(batch, MixtureBatch) for batch in batches):
        raise TypeError("mixtures must be a list of one or more Mixture objects")
    return [batch._parameters for batch in batches]

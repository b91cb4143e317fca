"""A fitted model as plain data. Prediction, saving and the exporters all read this."""

from __future__ import annotations

from collections.abc import Iterator
from dataclasses import dataclass
from functools import cached_property
from typing import Any

import numpy as np

from mixlet import _core
from mixlet._checks import Array
from mixlet.estimators.tables import Categories
from mixlet.families import Family
from mixlet.losses import Loss
from mixlet.losses.mixture import Units
from mixlet.mixture import Mixture
from mixlet.network import Network
from mixlet.rows import Feature

_CHUNK_VALUES = 2**20  # outputs of all members together, for one chunk of rows


@dataclass(frozen=True, eq=False)
class Member:
    """One network of an ensemble.

    Attributes
    ----------
    recipe : str
        The name of the way it was made.
    features : ndarray of shape (n_inputs, 8)
        The `Feature` rows that turn the columns into its inputs.
    network : Network
        It predicts standardised targets.
    weight : float
        Its share of the ensemble.
    history : dict of str to ndarray
    leverage : Network or None
        If there is one, with outputs u, the scales widen by ``sqrt(1 + |u|^2)``: the part of
        Laplace's variance that grows away from the data.
    """

    recipe: str
    features: Array
    network: Network
    weight: float
    history: dict[str, Array]
    leverage: Network | None = None

    @cached_property
    def ceilings(self) -> Array:
        """The mixture's `max_scale` for each of its scales, which also binds the leverage."""
        loss: Any = self.network.loss
        return np.resize(loss.max_scale, loss._n_scales).repeat(loss.n_components)

    def parameters(self, X: Array, n_threads: int | None) -> Array:
        """Return the network's (n, n_outputs) activated outputs for a matrix of columns."""
        return _core.average([self._core(X)], n_threads) / self.weight

    def _core(self, X: Array) -> _core._Member:
        leverage = None
        if self.leverage is not None:
            first_scale = self.network.loss.outputs_of("log_scales").start
            leverage = self.leverage._fitted(), first_scale, self.ceilings
        return _core.View(X, None, self.features), self.network._fitted(), self.weight, leverage


@dataclass(frozen=True, eq=False)
class Model:
    """Columns -> each member's features -> its layers -> their weighted pool, in the users' units.

    Attributes
    ----------
    n_columns : int
    categories : dict
        For each categorical column, the categories in the order of their codes.
    members : list of Member
    center, scale : ndarray of shape (n_targets,)
        A target is ``center + scale *`` its standardised value. For classes they are 0 and 1.
    families : tuple of Family
        For a mixture, each target's, in its own units. For a lognormal one, `center` and `scale`
        give log y.
    seed, n_folds : int
        How the rows were dealt into folds, which a warm start must do alike.
    """

    n_columns: int
    categories: Categories
    members: list[Member]
    center: Array
    scale: Array
    families: tuple[Family, ...]
    seed: int
    n_folds: int

    def __post_init__(self) -> None:
        # A model can also come from a file.
        tables = [member.features for member in self.members]
        if not (
            all(0 <= j < self.n_columns and isinstance(c, list) for j, c in self.categories.items())
            and all(t.ndim == 2 and t.shape[1] == len(Feature._fields) for t in tables)
            and all(np.isfinite(array).all() for array in [self.center, self.scale, *tables])
            and np.all(self.scale > 0)
            and np.all(self.weights > 0)
            and np.isclose(self.weights.sum(), 1)
        ):
            raise ValueError("the model's parts do not fit together")

    @property
    def loss(self) -> Loss:
        """The first member's loss, which says what the outputs of all mean."""
        return self.members[0].network.loss

    @property
    def weights(self) -> Array:
        """(n_members,) The members' shares."""
        return np.array([member.weight for member in self.members])

    @cached_property
    def units(self) -> Units:
        """For a mixture, how its members' outputs become those in the user's units."""
        loss: Any = self.loss
        return loss._units(self.center, self.scale, self.families)

    def chunks(self, X: Array) -> Iterator[Array]:
        """Yield so few rows at a time that their distributions take little memory."""
        size = max(256, _CHUNK_VALUES // (len(self.members) * self.loss.n_outputs))
        return (X[start : start + size] for start in range(0, len(X), size))

    def average(self, X: Array, n_threads: int | None) -> Array:
        """Return the (n, n_outputs) point predictions or class probabilities."""
        pooled = _core.average([member._core(X) for member in self.members], n_threads)
        return np.asarray(self.center + self.scale * pooled)

    def distribution(self, X: Array, n_threads: int | None) -> Mixture:
        """Return the mixture of all members' components, member by member."""
        members = [member._core(X) for member in self.members]
        return self.loss._distribution(members, n_threads, self.units)

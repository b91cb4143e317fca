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
from mixlet.mixture import Mixture
from mixlet.network import Network
from mixlet.rows import Feature

_CHUNK_VALUES = 2**21  # outputs of all members together, for one chunk of rows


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
        return np.repeat(
            loss.max_scale, loss.output_groups["log_scales"] // np.size(loss.max_scale)
        )

    def parameters(self, X: Array, n_threads: int | None) -> Array:
        """Return the network's (n, n_outputs) activated outputs for a matrix of columns."""
        rows, net = _core.View(X, None, self.features), self.network
        parameters = net._run(rows, True, n_threads)
        if self.leverage is not None:
            u = self.leverage._run(rows, False, n_threads)
            widening = np.sqrt(1 + np.einsum("ij,ij->i", u, u))
            scales = parameters[:, net.loss.outputs_of("log_scales")]
            np.minimum(scales * widening[:, None], self.ceilings, out=scales)
        return parameters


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

    def chunks(self, X: Array) -> Iterator[Array]:
        """Yield so few rows at a time that the working memory stays small."""
        leverages = [member.leverage.n_outputs for member in self.members if member.leverage]
        size = max(64, _CHUNK_VALUES // (len(self.members) * self.loss.n_outputs + sum(leverages)))
        return (X[start : start + size] for start in range(0, len(X), size))

    def parameters(self, X: Array, n_threads: int | None) -> Array:
        """Return all members' activated outputs, as (n, n_members, n_outputs)."""
        table = np.empty((len(X), len(self.members), self.loss.n_outputs))
        for i, member in enumerate(self.members):
            table[:, i] = member.parameters(X, n_threads)
        return table

    def average(self, X: Array, n_threads: int | None) -> Array:
        """Return the (n, n_outputs) point predictions or class probabilities."""
        pooled = [
            np.einsum("nmk,m->nk", self.parameters(rows, n_threads), self.weights)
            for rows in self.chunks(X)
        ]
        return np.asarray(self.center + self.scale * np.concatenate(pooled))

    def distribution(self, X: Array, n_threads: int | None) -> Mixture:
        """Return the mixture of all members' components, member by member."""
        loss: Any = self.loss
        K, M = loss.n_components, len(self.members)
        table = np.empty((len(X), loss.n_outputs // K, M, K))
        start = 0
        for rows in self.chunks(X):
            part = self.parameters(rows, n_threads).reshape(len(rows), M, -1, K)
            part[:, :, 0] *= self.weights[:, None] / part[:, :, 0].sum(axis=2, keepdims=True)
            table[start : start + len(rows)] = part.swapaxes(1, 2)
            start += len(rows)
        return loss._mixture_of(
            table.reshape(len(X), -1, M * K), self.center, self.scale, self.families
        )

"""A fitted model as plain data. Prediction, saving and the exporters all read this."""

from collections.abc import Iterator
from dataclasses import dataclass, field, replace
from functools import cached_property
from itertools import cycle, islice
from typing import Any

import numpy as np

from mixlet import _core, _threads
from mixlet._checks import Array
from mixlet.data.rows import Features
from mixlet.data.schema import Schema
from mixlet.heads.base import Head
from mixlet.model.doubt import Doubt
from mixlet.model.worlds import Sharing
from mixlet.network.network import Network

_CHUNK_VALUES = 2**20  # outputs of all members together, for one chunk of rows


@dataclass(frozen=True, eq=False, repr=False)
class Member:
    """One network of an ensemble.

    Attributes
    ----------
    recipe : str
        The name of the way it was made.
    features : Features
        They turn the columns into its inputs, as in ``RowView(X, None, member.features)``. As an
        array of shape (n_inputs, 8), they are `Feature` rows.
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
    features: Features
    network: Network
    weight: float
    history: dict[str, Array]
    leverage: Network | None = None

    def __repr__(self) -> str:
        return (
            f"<Member: {self.recipe}, weight {self.weight:.3g}, {self.network.n_weights} weights>"
        )

    @cached_property
    def ceilings(self) -> Array:
        """The mixture's `max_scale` for each of its scales, which also binds the leverage."""
        loss: Any = self.network.loss
        return np.resize(loss.max_scale, loss.n_scales).repeat(loss.n_components)

    def parameters(self, X: Array, n_threads: int | None) -> Array:
        """Return the network's (n, n_outputs) activated outputs for a matrix of columns."""
        return _core.average([self.core(X)], _threads.count(n_threads)) / self.weight

    def core(self, X: Array) -> _core.Member:
        """Return what the core needs to run it on a matrix of columns."""
        leverage = None
        if self.leverage is not None:
            first_scale = self.network.loss.outputs_of("log_scales").start
            leverage = self.leverage.packed(), first_scale, self.ceilings
        return _core.View(X, None, self.features.core), self.network.packed(), self.weight, leverage


@dataclass(frozen=True, eq=False)
class Model:
    """Columns -> each member's features -> its layers -> their weighted pool, in the user's units.

    Attributes
    ----------
    schema : Schema
    head : Head
    members : list of Member
    seed : int
        It dealt the rows into folds, which a warm start must do alike.
    stand_ins : list of Member
        Any number of them. They were trained with columns hidden, and answer for the rows that have
        an unknown.
    doubt : Doubt or None
        A model from a file of format 1 has none, nor any of the following.
    folds : str
        What was held out, and why.
    sharing : Sharing or None
    conformal_scores : ndarray of shape (m,) or (m, n_targets), or None
        Ascending.
    """

    schema: Schema
    head: Head
    members: list[Member]
    seed: int
    stand_ins: list[Member] = field(default_factory=list)
    doubt: Doubt | None = None
    folds: str = ""
    sharing: Sharing | None = None
    conformal_scores: Array | None = None

    def __post_init__(self) -> None:
        # A model can also come from a file.
        if not (
            isinstance(self.schema, Schema)
            and all(
                member.network.n_outputs == self.head.loss.n_outputs
                for member in self.members + self.stand_ins
            )
            and np.all(self.weights > 0)
            and np.isclose(self.weights.sum(), 1)
        ):
            raise ValueError("the model's parts do not fit together")

    @property
    def weights(self) -> Array:
        """(n_members,) The members' shares."""
        return np.array([member.weight for member in self.members])

    @cached_property
    def places(self) -> list[Member]:
        """The stand-ins, in turn in each member's place, so that all answers have one shape."""
        evenly = [replace(member, weight=1 / len(self.members)) for member in self.stand_ins]
        return list(islice(cycle(evenly), len(self.members)))

    def answer(self, X: Array, n_threads: int, with_distance: bool = True) -> Any:
        """Return the head's answer for a matrix of columns, perhaps without what distance adds."""
        n_unknown, spread = self.doubt.read(X, n_threads) if self.doubt else (np.zeros(1), None)

        def pool(members: list[Member], rows: Array | slice) -> Any:
            if not with_distance:
                members = [replace(member, leverage=None) for member in members]
            some, added = X[rows], spread[rows] if spread is not None and with_distance else None
            return self.head.answer([member.core(some) for member in members], n_threads, added)

        if not self.stand_ins or not n_unknown.any():
            return pool(self.members, slice(None))
        if n_unknown.all():
            return pool(self.places, slice(None))
        is_unknown = n_unknown > 0
        order = np.argsort(np.argsort(is_unknown, kind="stable"))
        return self.head.merged(
            pool(self.members, ~is_unknown), pool(self.places, is_unknown), order
        )

    def parts(self, X: Array, n_threads: int) -> tuple[list[Any], Array]:
        """Return the members' mixtures without distance's part, and their (n, n_members) shares."""
        dist, M = self.answer(X, n_threads, with_distance=False), len(self.members)
        return dist.split(M), dist.weights.reshape(len(X), M, -1).sum(axis=2)

    def chunks(self, X: Array) -> Iterator[Array]:
        """Yield so few rows at a time that their answers take little memory."""
        size = max(256, _CHUNK_VALUES // (len(self.members) * self.head.loss.n_outputs))
        return (X[start : start + size] for start in range(0, len(X), size))

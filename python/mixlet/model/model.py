"""A fitted model as plain data. Prediction, saving and the exporters all read this."""

from collections.abc import Callable, Iterator
from dataclasses import dataclass, field, replace
from functools import cached_property, partial
from itertools import cycle, islice
from typing import Any

import numpy as np

from mixlet import _core, _threads
from mixlet._checks import Array
from mixlet._plain import Plain
from mixlet.data.rows import Features
from mixlet.data.schema import Schema
from mixlet.families import Family
from mixlet.heads.base import Head
from mixlet.heads.densities import Densities
from mixlet.model.doubt import Doubt
from mixlet.model.scores import Scores
from mixlet.model.worlds import Sharing
from mixlet.network.network import Network

_CHUNK_VALUES = 2**20  # outputs of all members together, for one chunk of rows


@dataclass(frozen=True, eq=False, repr=False)
class Member(Plain):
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

    @cached_property
    def precise(self) -> tuple[Network, Network | None]:
        """The network and the leverage, in float64."""
        return self.network.copy("float64"), self.leverage and self.leverage.copy("float64")

    def core(self, X: Array, is_precise: bool = False) -> _core.Member:
        """Return what the core needs to run it on a matrix of columns, perhaps in float64."""
        net, terms = self.precise if is_precise else (self.network, self.leverage)
        leverage = None
        if terms is not None:
            leverage = terms.packed(), net.loss.outputs_of("log_scales").start, self.ceilings
        return _core.View(X, None, self.features.core), net.packed(), self.weight, leverage


@dataclass(frozen=True, eq=False)
class Model(Plain):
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
    scores : Scores or None
    target_names : list of str
        If y had names.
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
    scores: Scores | None = None
    target_names: list[str] = field(default_factory=list)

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

    @property
    def families(self) -> tuple[Family, ...]:
        """Each target's, or none if the answer is no mixture."""
        return self.head.families if isinstance(self.head, Densities) else ()

    @property
    def targets(self) -> list[str]:
        """A name for each."""
        n = len(self.head.center)
        if len(set(self.target_names)) == n:
            return self.target_names
        return ["y"] if n == 1 else [f"y{j}" for j in range(n)]

    @cached_property
    def places(self) -> list[Member]:
        """The stand-ins, in turn in each member's place, so that all answers have one shape."""
        evenly = [replace(member, weight=1 / len(self.members)) for member in self.stand_ins]
        return list(islice(cycle(evenly), len(self.members)))

    def answer(self, X: Array, n_threads: int) -> Any:
        """Return the head's answer for a matrix of columns, computed in its precision."""

        def pool(members: list[Member], rows: Array, spread: Array | None) -> Any:
            cores = [member.core(rows, X.dtype == np.float64) for member in members]
            return self.head.answer(cores, n_threads, spread)

        return self._by_kind(X, n_threads, pool, self.head.merged)

    def gradient(self, X: Array, level: float | None, n_threads: int) -> Array:
        """Return the (n, L, n_columns) derivatives of the means, or of the quantiles at a level."""

        def pool(members: list[Member], rows: Array, spread: Array | None) -> Array:
            cores = [member.core(rows, is_precise=True) for member in members]
            slopes, by_spread = self.head.gradient(cores, n_threads, spread, level)
            if self.doubt and (far := np.flatnonzero(by_spread.any(axis=1))).size:
                slopes[far] += (
                    by_spread[far, :, None] * self.doubt.slopes(rows[far], n_threads)[:, None]
                )
            return slopes

        slopes = self._by_kind(X, n_threads, pool, partial(Head.merged, self.head))
        has_none = np.isnan(X) | [column.has_levels for column in self.schema.columns]
        return np.where(has_none[:, None], np.nan, slopes)

    def parts(self, X: Array, n_threads: int) -> tuple[Any, list[Any], Array]:
        """Return the mixture without any far targets' tail, and its members with their shares.

        The members lack what distance adds too. The shares are (n, n_members).
        """
        head: Any = self.head
        head = replace(head, tail=None) if head.tail else head

        def pool(members: list[Member], rows: Array, spread: Array | None) -> Any:
            cores = [member.core(rows, X.dtype == np.float64) for member in members]
            whole = head.answer(cores, n_threads, spread)
            if not any(core[3] for core in cores) and (spread is None or not spread.any()):
                return whole, whole
            return whole, head.answer([(*core[:3], None) for core in cores], n_threads)

        def merged(first: Any, second: Any, order: Array) -> Any:
            return [head.merged(*pair, order) for pair in zip(first, second, strict=True)]

        (whole, near), M = self._by_kind(X, n_threads, pool, merged), len(self.members)
        return whole, near.split(M), near.weights.reshape(len(X), M, -1).sum(axis=2)

    def _by_kind[T](
        self,
        X: Array,
        n_threads: int,
        pool: Callable[[list[Member], Array, Array | None], T],
        merged: Callable[[T, T, Array], T],
    ) -> T:
        """Ask the members about the usual rows, and the stand-ins about those with an unknown."""
        if self.doubt is None:
            return pool(self.members, X, None)
        n_unknown, spread = self.doubt.read(X, n_threads)
        if not self.stand_ins or not n_unknown.any():
            return pool(self.members, X, spread)
        if (is_unknown := n_unknown > 0).all():
            return pool(self.places, X, spread)
        usual = pool(self.members, X[~is_unknown], spread[~is_unknown])
        others = pool(self.places, X[is_unknown], spread[is_unknown])
        return merged(usual, others, np.argsort(np.argsort(is_unknown, kind="stable")))

    def chunks(self, X: Array) -> Iterator[Array]:
        """Yield so few rows at a time that their answers take little memory."""
        size = max(256, _CHUNK_VALUES // (len(self.members) * self.head.loss.n_outputs))
        return (X[start : start + size] for start in range(0, len(X), size))

"""How far a row lies from the training data, and how much doubt that adds. It holds no such row."""

from dataclasses import dataclass
from typing import NamedTuple

import numpy as np

from mixlet import _core
from mixlet._checks import Array
from mixlet.data.rows import Features, RowView
from mixlet.export.operations import Vector
from mixlet.network import lowering
from mixlet.network.network import Network


@dataclass(frozen=True, eq=False)
class Probe:
    """A linear map of some features."""

    features: Features
    network: Network

    def __call__(self, X: Array, n_threads: int) -> Array:
        """Return its (n, n_outputs) values for a matrix of columns."""
        return self.network.forward(RowView(X, None, self.features), n_threads=n_threads)

    def pull_back(self, X: Array, by_outputs: Array, n_threads: int) -> Array:
        """Turn (n, n_outputs) derivatives into (n, n_columns) ones."""
        member = _core.View(X, None, self.features.core), self.network.packed(), 1.0, None
        return _core.pull_back([member], by_outputs, np.ones(1), n_threads)

    def exported(self, row: Vector) -> Vector:
        """Return the same as operations."""
        return lowering.layers(self.network, lowering.features(row, self.features))


@dataclass(frozen=True, eq=False)
class Distance:
    """That to the nearest of some clusters' centres.

    Attributes
    ----------
    probe : Probe
        Its first `n_axes` outputs are a row's place z. The others are ``2 c.z - c.c``, for each
        centre c.
    n_axes : int
    """

    probe: Probe
    n_axes: int

    def __call__(self, X: Array, n_threads: int) -> Array:
        """Return the (n,) distances of a matrix of columns."""
        outputs = self.probe(X, n_threads)
        place, closeness = outputs[:, : self.n_axes], outputs[:, self.n_axes :]
        squares = np.einsum("na,na->n", place, place) - closeness.max(axis=1)
        return np.sqrt(np.maximum(squares, 0))

    def slopes(self, X: Array, n_threads: int) -> Array:
        """Return their (n, n_columns) derivatives."""
        outputs = self.probe(X, n_threads)
        nearest = self.n_axes + outputs[:, self.n_axes :].argmax(axis=1)
        outputs[:, self.n_axes :] = 0
        outputs[np.arange(len(X)), nearest] = -0.5
        return self.probe.pull_back(X, outputs / (self(X, n_threads)[:, None] + 1e-100), n_threads)

    def exported(self, row: Vector) -> Vector:
        """Return the same as operations."""
        outputs = self.probe.exported(row)
        place, closest = outputs[: self.n_axes], outputs[self.n_axes :]
        while (half := (closest.width + 1) // 2) < closest.width:
            closest = closest[:half].apply("maximum", closest[-half:])
        squares = (place * place).dense(np.ones((1, self.n_axes)), np.zeros(1)) - closest
        return squares.apply("maximum", 0).apply("sqrt")


class Reading[T](NamedTuple):
    """What a prediction needs to know of each row."""

    n_unknown: T  # of its gaps and levels, how many training did not have
    spread: T  # to add to the answer's, in standard deviations of the target


@dataclass(frozen=True, eq=False)
class Doubt:
    """The measures of a row's strangeness.

    Attributes
    ----------
    edges : Probe
        It gives a row's number of unknowns; the spread that its numbers add by lying beyond their
        ranges; and by how many ranges they do so.
    drift : Distance
        On axes that are scaled by how much each moves the answer.
    usual_drift : float
        The most of any row that the clusters were not fitted to. What is more becomes spread.
    oddness : Distance
        On decorrelated axes.
    usual_oddness : ndarray
        Its quantiles among those rows, at even steps.
    """

    edges: Probe
    drift: Distance
    usual_drift: float
    oddness: Distance
    usual_oddness: Array

    def read(self, X: Array, n_threads: int) -> Reading[Array]:
        """Return the (n,) readings of a matrix of columns."""
        n_unknown, beyond, _ = self.edges(X, n_threads).T
        return Reading(n_unknown, np.maximum(beyond, self.drift(X, n_threads) - self.usual_drift))

    def slopes(self, X: Array, n_threads: int) -> Array:
        """Return the spread's (n, n_columns) derivatives."""
        is_beyond = self.edges(X, n_threads)[:, 1] >= self.drift(X, n_threads) - self.usual_drift
        beyond = self.edges.pull_back(X, np.tile([0.0, 1, 0], (len(X), 1)), n_threads)
        return np.where(is_beyond[:, None], beyond, self.drift.slopes(X, n_threads))

    def exported(self, row: Vector) -> Reading[Vector]:
        """Return `read` as operations."""
        edges, drift = self.edges.exported(row), self.drift.exported(row) - self.usual_drift
        return Reading(edges[:1], edges[1:2].apply("maximum", drift))

    def novelty(self, X: Array, n_threads: int) -> Array:
        """Return the (n,) shares of the usual rows that are less odd."""
        n_unknown, _, n_ranges = self.edges(X, n_threads).T
        # Its axes stop at the range; a quarter of a range further is as odd as the oddest row.
        oddness = self.oddness(X, n_threads) + n_ranges * self.usual_oddness[-1] * 4
        below, up_to = (
            np.searchsorted(self.usual_oddness, oddness, side) for side in ("left", "right")
        )
        return np.where(n_unknown > 0, 1.0, (below + up_to) / 2 / len(self.usual_oddness))

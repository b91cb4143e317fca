"""A finished graph, as flat arrays."""

from dataclasses import dataclass
from functools import cached_property

import numpy as np

from mixlet._checks import Array

ACTIVATIONS = ("identity", "tanh", "sigmoid", "relu", "silu", "sin")  # in the core's order
BIAS = 0  # the bias unit's number

MAX_UNITS = 200_000
MAX_WEIGHTS = 50_000_000
MAX_MATRIX_WEIGHTS = 5_000  # 200 MB in float64


def check_size(n_units: int, n_weights: int) -> None:
    """Refuse a network that is too large, before any memory is spent on it."""
    for size, limit, what in (n_weights, MAX_WEIGHTS, "weights"), (n_units, MAX_UNITS, "units"):
        if size > limit:
            raise ValueError(f"the network would have {size:,} {what}; the limit is {limit:,}")


def check_matrix_size(n_weights: int, alternative: str) -> None:
    """Refuse a weights-by-weights matrix that is too large."""
    if n_weights > MAX_MATRIX_WEIGHTS:
        raise ValueError(
            f"a full matrix over {n_weights:,} weights is too large; the limit is "
            f"{MAX_MATRIX_WEIGHTS:,}. Use {alternative} instead"
        )


@dataclass(frozen=True, eq=False)
class Topology:
    """The units and links of a network. Units are numbered in order of creation; 0 is the bias.

    Attributes
    ----------
    names, activations : tuple of str, one for each unit
    inputs, outputs : ndarray of int
        The numbers of those units.
    offsets : ndarray of shape (n_units + 1,)
        The weights into unit u are ``weights[offsets[u]:offsets[u + 1]]``.
    sources : ndarray of shape (n_weights,)
        The unit that each weight comes from.
    """

    names: tuple[str, ...]
    activations: tuple[str, ...]
    inputs: Array
    outputs: Array
    offsets: Array
    sources: Array

    def __post_init__(self) -> None:
        # A topology can also come from a file. The core checks what lies within the arrays.
        check_size(len(self.names), len(self.sources))
        arrays = self.inputs, self.outputs, self.offsets, self.sources
        if (
            not all(isinstance(name, str) for name in self.names)
            or not all(array.dtype == np.int32 and array.ndim == 1 for array in arrays)
            or not len(set(self.names)) == len(self.names) == len(self.offsets) - 1
        ):
            raise ValueError("the graph's names and arrays do not fit together")

    @property
    def n_weights(self) -> int:
        """The number of links."""
        return len(self.sources)

    @property
    def fan_in(self) -> Array:
        """(n_units,) The number of links into each unit."""
        return np.diff(self.offsets)

    @property
    def targets(self) -> Array:
        """(n_weights,) The unit that each weight goes to."""
        return np.repeat(np.arange(len(self.names)), self.fan_in)

    @property
    def is_bias(self) -> Array:
        """(n_weights,) Whether each weight is a bias."""
        return np.asarray(self.sources == BIAS)

    def links_into(self, unit: int) -> slice:
        """Return the place in the flat order of the weights into a unit."""
        return slice(int(self.offsets[unit]), int(self.offsets[unit + 1]))

    @cached_property
    def depths(self) -> Array:
        """(n_units,) The longest path to each unit from an input or the bias."""
        unknown, pending = -1, -2
        depths = np.where(self.fan_in == 0, 0, unknown).astype(np.int32)
        (fed,) = np.nonzero(self.fan_in)
        for depth in range(1, 9):  # a few layers at once settle most networks
            if depths.min() >= 0:
                break
            is_ready = np.minimum.reduceat(depths[self.sources], self.offsets[fed]) >= 0
            depths[fed[is_ready & (depths[fed] == unknown)]] = depth
        for start in np.flatnonzero(depths == unknown).tolist():
            path = [start] if depths[start] == unknown else []
            while path:  # depth first, towards the inputs
                depths[path[-1]] = pending
                sources = self.sources[self.links_into(path[-1])]
                source = int(sources[depths[sources].argmin()])
                if depths[source] == pending:
                    cycle = [source, *reversed(path[path.index(source) :])]
                    names = " -> ".join(repr(self.names[unit]) for unit in cycle)
                    raise ValueError(f"the graph has a cycle: {names}")
                if depths[source] == unknown:
                    path.append(source)
                else:
                    depths[path.pop()] = depths[sources].max() + 1
        return depths

    @property
    def order(self) -> list[int]:
        """The units that are computed, each after all of its sources."""
        return [int(u) for u in np.argsort(self.depths, kind="stable") if self.depths[u] > 0]

    @cached_property
    def numbers(self) -> dict[str, int]:
        """Each unit's number, by name."""
        return {name: number for number, name in enumerate(self.names)}

    def position(self, source: str, target: str) -> int:
        """Return the place in the flat order of the weight between two units."""
        for name in source, target:
            if name not in self.numbers:
                raise KeyError(f"there is no unit named {name!r}")
        links = self.links_into(self.numbers[target])
        (found,) = np.nonzero(self.sources[links] == self.numbers[source])
        if not found.size:
            raise KeyError(f"there is no link from {source!r} to {target!r}")
        return links.start + int(found[0])

    def link(self, position: int) -> tuple[str, str]:
        """Return the names of the source and the target of a weight."""
        target = int(np.searchsorted(self.offsets, position, side="right")) - 1
        return self.names[self.sources[position]], self.names[target]

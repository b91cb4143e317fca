"""Networks from whole blocks of units, with no loop over the units."""

from functools import lru_cache
from typing import Self

import numpy as np
from numpy.typing import ArrayLike, DTypeLike

from mixlet._checks import Array
from mixlet.losses import Loss
from mixlet.network.network import Network
from mixlet.network.topology import BIAS, Topology, check_size


class Builder:
    """Adds units, each after its sources. The last ones become the outputs.

    Attributes
    ----------
    inputs : ndarray of shape (n_inputs,)
        Their unit numbers.
    n_weights : int
        So far.
    """

    def __init__(self, n_inputs: int) -> None:
        self.inputs, self.n_weights = np.arange(1, n_inputs + 1), 0
        self._activations = ["identity"] * (1 + n_inputs)
        self._fan_in = [np.zeros(1 + n_inputs, dtype=int)]
        self._sources: list[Array] = []
        self._weights: list[Array] = []

    @classmethod
    def extending(cls, net: Network, n_units: int | None = None) -> Self:
        """Start from the first units of a network that was built this way; by default, all."""
        graph, builder = net.topology, cls(net.n_inputs)
        builder._activations = list(graph.activations[:n_units])
        builder.n_weights = int(graph.offsets[len(builder._activations)])
        builder._fan_in = [graph.fan_in[:n_units]]
        builder._sources = [graph.sources[: builder.n_weights]]
        builder._weights = [net.weights[: builder.n_weights]]
        return builder

    @classmethod
    def without_outputs(cls, net: Network) -> Self:
        """Start from its inputs and hidden units."""
        return cls.extending(net, int(net.topology.outputs[0]))

    def reserve(self, n_units: int, fan_in: int) -> None:
        """Refuse a block that would make the network too large, before its weights are drawn."""
        check_size(len(self._activations) + n_units, self.n_weights + n_units * fan_in)

    def add(self, sources: ArrayLike, weights: Array, activation: str = "identity") -> Array:
        """Add a unit for each row of `weights`, and return their numbers.

        `sources` is ascending, and either one row for all the units or one for each.
        """
        (n_units, fan_in), first = weights.shape, len(self._activations)
        self._activations += [activation] * n_units
        self._fan_in.append(np.full(n_units, fan_in))
        self._sources.append(np.broadcast_to(sources, weights.shape).ravel())
        self._weights.append(weights.ravel())
        self.n_weights += weights.size
        return np.arange(first, first + n_units)

    def network(self, loss: Loss, dtype: DTypeLike) -> Network:
        """Return the network, with units named as those of `Network.mlp` are."""
        n_units = len(self._activations)
        sizes = len(self.inputs), n_units - 1 - len(self.inputs) - loss.n_outputs, loss.n_outputs
        names = [f"{kind}{i + 1}" for kind, n in zip("xzy", sizes, strict=True) for i in range(n)]
        topology = Topology(
            ("bias", *names),
            tuple(self._activations),
            inputs=self.inputs.astype(np.int32),
            outputs=np.arange(n_units - loss.n_outputs, n_units, dtype=np.int32),
            offsets=np.cumsum(np.concatenate([[0], *self._fan_in]), dtype=np.int32),
            sources=np.concatenate(self._sources).astype(np.int32),
        )
        return Network.from_parts(topology, loss, np.concatenate(self._weights).astype(dtype))


@lru_cache(32)
def passthrough(loss: Loss) -> Network:
    """Return a network whose outputs are its inputs, which gives the loss of stored outputs.

    It is shared, so change only a copy.
    """
    builder = Builder(loss.n_outputs)
    sources = np.column_stack([np.full(loss.n_outputs, BIAS), builder.inputs])
    builder.add(sources, np.tile([0.0, 1.0], (loss.n_outputs, 1)))
    return builder.network(loss, "float32")

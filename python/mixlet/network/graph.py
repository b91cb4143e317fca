"""The builder: any acyclic network, unit by unit."""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass, field
from itertools import pairwise

import numpy as np

from mixlet import _checks
from mixlet._checks import Array
from mixlet.network.topology import ACTIVATIONS, BIAS, Topology, check_size

_NO_SOURCES = np.empty(0, dtype=np.int32)


@dataclass(frozen=True)
class Unit:
    """One unit of a `Graph`, which makes it.

    Attributes
    ----------
    name : str
    graph : Graph
    """

    name: str
    graph: Graph = field(repr=False)


class Graph:
    """The shape of a feed-forward network: units, and links between them.

    Attributes
    ----------
    bias : Unit
        A constant 1, named ``"bias"``. A unit has a bias only if this is linked to it.

    Examples
    --------
    >>> g = Graph()
    >>> x1, x2 = g.inputs("x1", "x2")
    >>> z1, z2 = g.units("z1", "z2", activation="tanh")
    >>> (y,) = g.outputs("y")
    >>> g.link([g.bias, x1, x2], [z1, z2])
    >>> g.link([x1, z1, z2], y)
    """

    def __init__(self) -> None:
        self._numbers: dict[str, int] = {}
        self._activations: list[str] = []
        self._sources: list[Array] = []  # ascending, for each unit
        self.core_inputs: set[int] = set()
        self._outputs: list[int] = []
        self._n_links = 0
        (self.bias,) = self._add(["bias"], "identity")

    def inputs(self, *names: str) -> tuple[Unit, ...]:
        """Add inputs, which take the columns of `X` in order of creation.

        Parameters
        ----------
        *names : str

        Returns
        -------
        tuple of Unit
        """
        units = self._add(names, "identity")
        self.core_inputs.update(self._numbers[name] for name in names)
        return units

    def units(self, *names: str, activation: str = "tanh") -> tuple[Unit, ...]:
        """Add hidden units.

        Parameters
        ----------
        *names : str
        activation : {"identity", "tanh", "sigmoid", "relu", "silu", "sin"}

        Returns
        -------
        tuple of Unit
        """
        return self._add(names, activation)

    def outputs(self, *names: str, activation: str = "identity") -> tuple[Unit, ...]:
        """Add outputs, which reach the loss in order of creation. They may feed other units too.

        Parameters
        ----------
        *names : str
        activation : {"identity", "tanh", "sigmoid", "relu", "silu", "sin"}

        Returns
        -------
        tuple of Unit
        """
        units = self._add(names, activation)
        self._outputs.extend(self._numbers[name] for name in names)
        return units

    def link(
        self, sources: Unit | str | Iterable[Unit | str], targets: Unit | str | Iterable[Unit | str]
    ) -> None:
        """Link every source to every target. After an error, the graph is unchanged.

        Parameters
        ----------
        sources, targets : Unit, its name, or a list of those
        """
        source_names, target_names = self._names_of(sources), self._names_of(targets)
        n_links = self._n_links + len(source_names) * len(target_names)
        check_size(len(self._numbers), n_links)
        new = np.array(sorted(self._numbers[name] for name in source_names), dtype=np.int32)
        linked: dict[int, Array] = {}
        for name in target_names:
            target = self._numbers[name]
            if target == BIAS or target in self.core_inputs:
                kind = "the bias" if target == BIAS else "an input"
                raise ValueError(f"cannot link {source_names[:3]} into {name!r}, which is {kind}")
            merged = np.sort(np.concatenate([linked.get(target, self._sources[target]), new]))
            if (repeated := merged[1:][merged[1:] == merged[:-1]]).size:
                source = list(self._numbers)[repeated[0]]
                raise ValueError(f"the link from {source!r} to {name!r} is repeated")
            linked[target] = merged
        for target, merged in linked.items():
            self._sources[target] = merged
        self._n_links = n_links

    def topology(self) -> Topology:
        """Check the graph, and return it in a form that later changes do not affect.

        Returns
        -------
        Topology
        """
        if not self.core_inputs or not self._outputs:
            raise ValueError(f"the graph has no {'outputs' if self.core_inputs else 'inputs'}")
        names = tuple(self._numbers)
        fan_in = [len(sources) for sources in self._sources]
        unfed = [
            name
            for unit, name in enumerate(names)
            if not fan_in[unit] and unit != BIAS and unit not in self.core_inputs
        ]
        if unfed:
            raise ValueError(f"nothing feeds {', '.join(map(repr, unfed[:10]))}; add a link")
        return Topology(
            names,
            tuple(self._activations),
            inputs=_checks.read_only(np.array(sorted(self.core_inputs), dtype=np.int32)),
            outputs=_checks.read_only(np.array(self._outputs, dtype=np.int32)),
            offsets=_checks.read_only(np.cumsum([0, *fan_in], dtype=np.int32)),
            sources=_checks.read_only(np.concatenate(self._sources)),
        )

    def _add(self, names: Sequence[str], activation: str) -> tuple[Unit, ...]:
        _checks.choice(activation, "activation", ACTIVATIONS)
        check_size(len(self._numbers) + len(names), self._n_links)
        seen = set()
        for name in names:
            if not isinstance(name, str):
                raise TypeError(f"a unit's name must be a string, not {name!r}")
            if name in self._numbers or name in seen:
                raise ValueError(f"there is already a unit named {name!r}")
            seen.add(name)
        for name in names:
            self._numbers[name] = len(self._numbers)
            self._activations.append(activation)
            self._sources.append(_NO_SOURCES)
        return tuple(Unit(name, self) for name in names)

    def _names_of(self, units: Unit | str | Iterable[Unit | str]) -> list[str]:
        names = []
        for unit in [units] if isinstance(units, Unit | str) else units:
            if not isinstance(unit, Unit | str):
                raise TypeError(f"expected a unit or a flat list of units, not {unit!r}")
            if isinstance(unit, Unit) and unit.graph is not self:
                raise ValueError(f"the unit {unit.name!r} belongs to another graph")
            names.append(unit if isinstance(unit, str) else unit.name)
            if names[-1] not in self._numbers:
                raise ValueError(f"there is no unit named {unit!r}")
        return names


def widths_of(hidden: Sequence[int]) -> list[int]:
    """Return the checked widths of hidden layers."""
    if isinstance(hidden, str) or not isinstance(hidden, Iterable):
        raise TypeError(f"hidden must be a sequence of widths, such as (64, 64), not {hidden!r}")
    return [_checks.count(width, "each width in hidden") for width in hidden]


def layered(
    n_inputs: int, hidden: Sequence[int], n_outputs: int, activation: str, skip: bool
) -> Graph:
    """Return the graph of a multilayer perceptron, as `Network.mlp` describes it."""
    _checks.choice(activation, "activation", ACTIVATIONS)
    hidden = widths_of(hidden)
    widths = [_checks.count(n_inputs, "n_inputs"), *hidden, n_outputs]
    check_size(sum(widths), sum((below + 1) * above for below, above in pairwise(widths)))

    graph = Graph()
    inputs = below = graph.inputs(*(f"x{i + 1}" for i in range(n_inputs)))
    n_hidden = 0
    for width in hidden:
        layer = graph.units(*(f"z{n_hidden + i + 1}" for i in range(width)), activation=activation)
        graph.link([graph.bias, *below], layer)
        below, n_hidden = layer, n_hidden + width
    outputs = graph.outputs(*(f"y{i + 1}" for i in range(n_outputs)))
    graph.link([graph.bias, *below, *(inputs if skip and hidden else ())], outputs)
    return graph

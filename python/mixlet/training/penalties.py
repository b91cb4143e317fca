"""Weight decay, by group of weights."""

from collections.abc import Mapping
from typing import Any

import numpy as np
from numpy.typing import ArrayLike

from mixlet import _checks
from mixlet._checks import Array
from mixlet.network.network import Network

type Group = tuple[str, str]
type WeightDecay = ArrayLike | Mapping[Group, float]


def weight_groups(net: Network, per: str = "layer") -> dict[Group, Array]:
    """Divide the weights, biases left out, into groups that can each have a penalty.

    A hidden unit's layer is the length of the longest path to it from an input.

    Parameters
    ----------
    net : Network
    per : {"layer", "input"}
        With "input", each input's weights are groups of their own.

    Returns
    -------
    dict
        From a (source, target) pair, such as ``("inputs", "layer 1")``, ``("x2", "layer 1")`` or
        ``("layer 1", "outputs")``, to the positions of its weights in the flat order.
    """
    _checks.choice(per, "per", ["layer", "input"])
    graph = net.topology
    labels = np.array([f"layer {depth}" for depth in graph.depths], dtype=object)
    labels[graph.outputs] = "outputs"
    labels[graph.inputs] = "inputs" if per == "layer" else [graph.names[u] for u in graph.inputs]
    names, codes = np.unique(labels, return_inverse=True)

    (positions,) = np.nonzero(~graph.is_bias)
    pairs = (codes[graph.sources] * len(names) + codes[graph.targets])[positions]
    order = np.argsort(pairs, kind="stable")
    distinct, starts = np.unique(pairs[order], return_index=True)
    groups = {
        (names[pair // len(names)], names[pair % len(names)]): members
        for pair, members in zip(distinct, np.split(positions[order], starts[1:]), strict=False)
    }
    return dict(sorted(groups.items(), key=lambda group: group[1][0]))


def penalties_for(net: Network, weight_decay: Any) -> Array:
    """Return the penalty on each weight, or an empty array if there is none."""
    if isinstance(weight_decay, Mapping):
        groups = weight_groups(net, "input") | weight_groups(net, "layer")
        penalties = np.zeros(net.n_weights)
        for group, penalty in weight_decay.items():
            if group not in groups:
                known = ", ".join(map(str, weight_groups(net)))
                raise ValueError(f"weight_decay names no group {group!r}; the layers are {known}")
            penalties[groups[group]] += _checks.number(penalty, "each value of weight_decay")
    elif np.ndim(weight_decay):
        penalties = net.like_weights(weight_decay, "weight_decay")
        _checks.require_all(penalties >= 0, penalties, "weight_decay", "no negative penalties")
    else:
        penalties = _checks.number(weight_decay, "weight_decay") * ~net.topology.is_bias
    return penalties if penalties.any() else np.empty(0)

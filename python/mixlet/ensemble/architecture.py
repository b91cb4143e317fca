"""A recipe's network."""

from itertools import groupby
from typing import NamedTuple

import numpy as np

from mixlet import _checks, _core
from mixlet._checks import Array
from mixlet.ensemble.recipes import Recipe
from mixlet.heads.base import Head
from mixlet.losses import Loss
from mixlet.network.blocks import Builder
from mixlet.network.network import GAINS, Network
from mixlet.network.topology import ACTIVATIONS, BIAS


class Architecture(NamedTuple):
    """A new network, and how many of its first weights are gates, and gates or frequencies."""

    network: Network
    n_gates: int
    n_spared: int


def build(
    recipe: Recipe,
    n_inputs: int,
    numbers: Array,
    head: Head,
    dtype: str,
    random: np.random.Generator,
) -> Architecture:
    """Return a network with fresh weights. `numbers` are the inputs that may get waves."""
    builder, loss = Builder(n_inputs), head.evidence_loss if recipe.is_simple else head.loss
    below = inputs = builder.inputs

    def dense(sources: Array, n_units: int, activation: str, gain: float) -> Array:
        builder.reserve(n_units, fan_in := 1 + len(sources))
        weights = random.normal(0, gain / np.sqrt(fan_in), (n_units, fan_in))
        return builder.add(np.r_[BIAS, sources], weights, activation)

    if recipe.has_gates:
        below = builder.add(inputs[:, None], np.ones((n_inputs, 1)))
    n_gates = n_spared = builder.n_weights
    if recipe.waves and len(numbers):
        n_mixes, n_sines, spread = recipe.waves
        sources = np.column_stack([np.full(len(numbers), BIAS), inputs[numbers]])
        size = len(numbers) * n_sines
        phases, frequencies = random.uniform(-np.pi, np.pi, size), random.normal(0, spread, size)
        sines = builder.add(
            sources.repeat(n_sines, 0), np.column_stack([phases, frequencies]), "sin"
        )
        n_spared = builder.n_weights
        sources = sines.reshape(-1, n_sines).repeat(n_mixes, 0)
        below = np.r_[
            below, builder.add(sources, random.normal(0, 0.5 / n_sines**0.5, sources.shape))
        ]
    activation = _checks.choice(recipe.activation, "activation", ACTIVATIONS)
    for width in recipe.hidden:
        below = dense(below, width, activation, GAINS.get(activation, 1.0))

    links = {"usual": below, "skip": np.r_[inputs, below], "none": below[:0]}
    kinds = np.full(loss.n_outputs, "usual")
    if recipe.skip and recipe.hidden:
        kinds[head.locations if loss is head.loss else slice(None)] = "skip"
    if loss is head.loss:
        kinds[head.constants] = "none"
    for kind, run in groupby(kinds):
        dense(links[kind], len(list(run)), "identity", loss.output_gain)
    return Architecture(builder.network(loss, dtype), n_gates, n_spared)


def with_loss(net: Network, loss: Loss) -> Network:
    """Return the network with another loss, whose further outputs are biases of 0."""
    if loss is net.loss:
        return net
    builder = Builder.extending(net)
    builder.add([BIAS], np.zeros((loss.n_outputs - net.n_outputs, 1)))
    return builder.network(loss, net.dtype)


def absorbed(net: Network, weights: Array, matrix: Array) -> Array:
    """Return the weights that do to inputs x what these do to ``matrix @ x``."""
    is_first = np.isin(net.topology.sources, net.topology.inputs)
    result = weights.copy()
    result[is_first] = _core.matmul(weights[is_first].reshape(-1, len(matrix)), matrix).ravel()
    return result

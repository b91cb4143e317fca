"""Networks and their inputs as operations."""

from __future__ import annotations

from bisect import bisect_right
from typing import TYPE_CHECKING

import numpy as np

from mixlet._checks import Array
from mixlet.operations import Program, Vector, join
from mixlet.topology import ACTIVATIONS

if TYPE_CHECKING:
    from mixlet.network import Network


def features(columns: Vector, table: Array) -> Vector:
    """Return the inputs that rows of `Feature` make from the columns."""
    column, center, factor, low, high, missing, is_match, _ = table.T
    x = columns[column.astype(int)]
    inputs = ((x - center) * factor).clip(low, high)
    if is_match.any():
        matches = x.apply("if_equal", center, high, low)
        inputs = join([inputs, matches])[np.arange(x.width) + x.width * (is_match != 0)]
    return x.apply("if_nan", missing, inputs)


def layers(net: Network, inputs: Vector) -> Vector:
    """Return a network's raw outputs, through the dense layers that the core runs."""
    blocks, starts = [inputs.cast(net.dtype)], [0, inputs.width]

    def gather(lines: list[int]) -> Vector:
        owners = [bisect_right(starts, line) - 1 for line in lines]
        used = sorted(set(owners))
        offsets = dict(zip(used, np.cumsum([0, *(blocks[b].width for b in used)]), strict=False))
        places = [line - starts[b] + offsets[b] for line, b in zip(lines, owners, strict=True)]
        return join([blocks[b] for b in used])[places]

    planned, output_lines = net._engine.layers(net._weights)
    for activation, sources, weights, biases in planned:
        if not sources:  # only the bias feeds it
            sources, weights = [0], np.zeros((len(biases), 1))
        a = gather(sources).dense(weights, biases)
        name = ACTIVATIONS[activation]
        if name == "silu":  # onnxruntime 1.20 fuses a * sigmoid(a) into a kernel that lacks float64
            blocks.append(a / ((a * -1).apply("exp") + 1))
        else:
            blocks.append(a if name == "identity" else a.apply(name))
        starts.append(starts[-1] + a.width)
    return gather(output_lines).cast(np.float64)


def network_programs(net: Network) -> dict[str, Program]:
    """Return the programs of `Network.forward`, and of what the network predicts."""
    raw = layers(net, Vector("input", (), net.n_inputs))
    notes = {"inputs": [net.topology.names[unit] for unit in net.topology.inputs]}
    predictions = net.loss._exported(net.loss._activated(raw, net.dtype))
    return {
        "forward": Program(net.n_inputs, {"outputs": (raw, (raw.width,))}, notes),
        "predict": Program(net.n_inputs, predictions, notes),
    }

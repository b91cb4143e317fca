"""Networks and their inputs as operations."""

from bisect import bisect_right
from typing import TYPE_CHECKING

import numpy as np

from mixlet._checks import Array
from mixlet.data.rows import Curve, Features
from mixlet.export.operations import Program, Vector, join, total
from mixlet.network.topology import ACTIVATIONS

if TYPE_CHECKING:
    from mixlet.network.network import Network


def features(columns: Vector, given: Features) -> Vector:
    """Return the inputs that features make from the columns."""
    column, center, factor, low, high, missing, is_match, _ = given.table.T
    x = raw = columns[given.columns]
    if given.curves:
        places = np.where(column < 0, columns.width - 1 - column, column).astype(int)
        x = join([columns, _curves(columns, given.curves)])[places]
    inputs = ((x - center) * factor).clip(low, high)
    return raw.apply(
        "if_nan", missing, _where(is_match != 0, x.apply("if_equal", center, high, low), inputs)
    )


def _curves(columns: Vector, curves: list[Curve]) -> Vector:
    """Return the derived columns. Where a column is NaN they are finite, and mean nothing."""
    x = columns[[curve.column for curve in curves]]
    x = x.apply("if_nan", 0, x)
    steps, periods = np.array([(curve.step or 1, curve.period or 1) for curve in curves]).T
    x = _where(np.array([c.step > 0 for c in curves]), (x / steps).apply("floor"), x)
    remainders = x - (x / periods).apply("floor") * periods
    x = _where(np.array([c.period > 0 for c in curves]), remainders, x)

    # All the curves bisect in step, in one table.
    tables = [(c.knots, c.values) if len(c.knots) else (np.arange(2.0),) * 2 for c in curves]
    knots, values = map(np.concatenate, zip(*tables, strict=True))
    sizes = np.array([len(table[0]) for table in tables])
    piece, n_left = x * 0 + (np.cumsum(sizes) - sizes), sizes - 1
    while (half := n_left // 2).any():
        piece = x.apply("if_less", (piece + half).lookup(knots), piece, piece + half)
        n_left = n_left - half
    start, height, after = piece.lookup(knots), piece.lookup(values), piece + 1
    share = ((x - start) / (after.lookup(knots) - start)).clip(0, 1)
    has_knots = np.array([len(c.knots) > 0 for c in curves])
    return _where(has_knots, height + share * (after.lookup(values) - height), x)


def _where(is_first: Array, first: Vector, second: Vector) -> Vector:
    if is_first.all() or not is_first.any():
        return first if is_first[0] else second
    return join([second, first])[np.arange(first.width) + first.width * is_first]


def _thin(links: Vector, weights: Array, biases: Array, starts: Array) -> Vector:
    """Return each unit's sum over its own stretch of the links."""
    terms = []
    for i in range(np.diff(starts).max()):
        is_link = (places := starts[:-1] + i) < starts[1:]
        terms.append(links[places * is_link] * (weights[places * is_link] * is_link))
    return total(terms) + biases


def layers(net: Network, inputs: Vector) -> Vector:
    """Return a network's raw outputs, through the dense layers that the core runs."""
    blocks, starts = [inputs.cast(net.dtype)], [0, inputs.width]

    def gather(lines: list[int]) -> Vector:
        owners = [bisect_right(starts, line) - 1 for line in lines]
        used = sorted(set(owners))
        offsets = dict(zip(used, np.cumsum([0, *(blocks[b].width for b in used)]), strict=False))
        places = [line - starts[b] + offsets[b] for line, b in zip(lines, owners, strict=True)]
        return join([blocks[b] for b in used])[places]

    planned, output_lines = net.engine.layers(net.own_weights)
    for activation, sources, weights, biases, first_links in planned:
        if not sources:  # only the bias feeds it
            sources, weights, first_links = [0], np.zeros((len(biases), 1)), []
        x = gather(sources)
        a = (
            _thin(x, weights, biases, np.array(first_links))
            if first_links
            else x.dense(weights, biases)
        )
        name = ACTIVATIONS[activation]
        if name == "silu":  # onnxruntime fuses a * sigmoid(a) into a kernel that lacks float64
            blocks.append(a / ((a * -1).apply("exp") + 1))
        else:
            blocks.append(a if name == "identity" else a.apply(name))
        starts.append(starts[-1] + a.width)
    return gather(output_lines).cast(np.float64)


def network_programs(net: Network) -> dict[str, Program]:
    """Return the programs of `Network.forward`, and of what the network predicts."""
    raw = layers(net, Vector("input", (), net.n_inputs))
    notes = {"inputs": [net.topology.names[unit] for unit in net.topology.inputs]}
    predictions = net.loss.exported(net.loss.activated(raw, net.dtype))
    return {
        "forward": Program(net.n_inputs, {"outputs": (raw, (raw.width,))}, notes),
        "predict": Program(net.n_inputs, predictions, notes),
    }

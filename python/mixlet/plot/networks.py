"""A network's shape, and the course of its training."""

import math

import numpy as np
from matplotlib.axes import Axes
from matplotlib.collections import LineCollection, PolyCollection

from mixlet import _checks
from mixlet._checks import Array
from mixlet.network.network import Network
from mixlet.network.topology import BIAS, Topology
from mixlet.plot.common import PLAIN_TEXT, axes
from mixlet.training.posterior import Posterior
from mixlet.training.train import TrainResult


def history(
    result: TrainResult | dict[str, Array], which: str = "error", ax: Axes | None = None
) -> Axes:
    """Draw one column of the training history against the iteration.

    Parameters
    ----------
    result : TrainResult, or one of an estimator's `histories_`
    which : str
        A key of ``result.history``. The error is drawn with the validation error, if there is one.
    ax : Axes, optional

    Returns
    -------
    Axes
    """
    columns = result.history if isinstance(result, TrainResult) else result
    _checks.choice(which, "which", columns)
    ax = axes(ax)
    iterations = columns["iteration"]
    ax.plot(iterations, columns[which], label="training")
    if which == "error" and "validation_error" in columns:
        is_known = ~np.isnan(errors := columns["validation_error"])
        marker = "" if is_known.all() else "o"
        ax.plot(
            iterations[is_known],
            errors[is_known],
            marker=marker,
            label="validation" if isinstance(result, TrainResult) else "held out",
        )
        if isinstance(result, TrainResult):
            ax.axvline(result.best_iter, color="0.6", linestyle=":", label="kept")
        ax.legend()
    if which == "comparison_ratio":
        ax.set_ylim(-1, 2.5)  # a rejected step's can be hugely negative
    ax.set(xlabel="iteration", ylabel=which.replace("_", " "))
    return ax


def network(net: Network, ax: Axes | None = None) -> Axes:
    """Draw the units from left to right, and each link by its weight: red positive, blue negative.

    Parameters
    ----------
    net : Network
    ax : Axes, optional

    Returns
    -------
    Axes
    """
    graph, weights = net.topology, net.weights
    places = _layout(graph)
    ax = axes(ax)
    strength = abs(weights) / (abs(weights).max() or 1)
    ax.add_collection(
        LineCollection(
            list(_curves(places[graph.sources], places[graph.targets])),
            colors=np.where(weights >= 0, "C3", "C0").tolist(),
            linewidths=0.4 + 2.6 * strength,
            alpha=0.7,
            zorder=1,
        )
    )
    colours = np.full(len(places), "white", dtype=object)
    colours[graph.inputs], colours[graph.outputs], colours[BIAS] = "#d9f0d3", "#fee8c8", "0.88"
    shown = np.arange(0 if graph.is_bias.any() else BIAS + 1, len(places))
    tallest = np.bincount(places[:, 0].astype(int)).max()
    diameter = min(26, 200 / tallest)
    x, y = places[shown].T
    ax.scatter(x, y, s=diameter**2, c=list(colours[shown]), edgecolors="0.2", zorder=2)
    for unit in shown if diameter > 15 else ():
        x, y = places[unit]
        ax.text(x, y, graph.names[unit], ha="center", va="center", fontsize=8, **PLAIN_TEXT)
    ax.margins(0.1)
    ax.set_axis_off()
    return ax


def hinton(net: Network, ax: Axes | None = None) -> Axes:
    """Draw a square for each weight, with its size as the area: white positive, black negative.

    Parameters
    ----------
    net : Network
    ax : Axes, optional

    Returns
    -------
    Axes
    """
    graph, weights = net.topology, net.weights
    sources, x = np.unique(graph.sources, return_inverse=True)
    targets, y = np.unique(graph.targets, return_inverse=True)
    half_sides = 0.47 * np.sqrt(abs(weights) / (abs(weights).max() or 1))
    corners = half_sides[:, None, None] * np.array([[-1, -1], [-1, 1], [1, 1], [1, -1]])
    squares = np.column_stack([x, y])[:, None] + corners
    ax = axes(ax)
    colours = np.where(weights >= 0, "white", "black").tolist()
    ax.add_collection(PolyCollection(list(squares), facecolors=colours, linewidths=0))
    for axis, units, angle in (ax.xaxis, sources, 90), (ax.yaxis, targets, 0):
        places = range(0, len(units), math.ceil(len(units) / 40))
        axis.set_ticks(
            places, [graph.names[units[i]] for i in places], rotation=angle, **PLAIN_TEXT
        )
    ax.set(xlim=(-0.6, len(sources) - 0.4), ylim=(len(targets) - 0.4, -0.6))
    ax.set(facecolor="0.55", aspect="equal", xlabel="from", ylabel="to")
    return ax


def relevance(posterior: Posterior, ax: Axes | None = None) -> Axes:
    """Draw a bar for the relevance of each input.

    Parameters
    ----------
    posterior : Posterior
    ax : Axes, optional

    Returns
    -------
    Axes
    """
    graph = posterior.network.topology
    ax = axes(ax)
    places = range(len(graph.inputs))
    ax.barh(places, posterior.relevance)
    ax.set_yticks(places, [graph.names[unit] for unit in graph.inputs], **PLAIN_TEXT)
    ax.yaxis.set_inverted(True)
    ax.set_xlabel("root-mean-square derivative")
    return ax


def _layout(graph: Topology) -> Array:
    """Return (n_units, 2) places: a column for each depth, and the last for final outputs."""
    columns = graph.depths.copy()
    columns[np.setdiff1d(graph.outputs, graph.sources)] = columns.max()
    heights = np.zeros(len(columns))
    for depth in np.unique(columns):
        (units,) = np.nonzero(columns == depth)
        if depth == 0 and not graph.is_bias.any():
            units = units[1:]
        heights[units] = -(np.arange(len(units)) + 0.5) / len(units)
    return np.column_stack([columns, heights])


def _curves(starts: Array, ends: Array) -> Array:
    """Return (n, 16, 2) paths, bowed where they would otherwise pass through units."""
    t = np.linspace(0, 1, 16)
    paths = starts[:, None] + t[:, None] * (ends - starts)[:, None]
    skips = ends[:, 0] - starts[:, 0] > 1
    side = np.where(starts[:, 1] + ends[:, 1] >= -1, 1, -1)
    paths[:, :, 1] += (0.5 * skips * side)[:, None] * t * (1 - t)
    return np.asarray(paths)

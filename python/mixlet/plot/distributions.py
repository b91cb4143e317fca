"""Predicted distributions: bands across an input, single rows, and calibration."""

from collections.abc import Sequence
from typing import Any

import numpy as np
from matplotlib import colormaps
from matplotlib.axes import Axes
from numpy.typing import ArrayLike

from mixlet import metrics
from mixlet._checks import Array
from mixlet.mixture import Mixture
from mixlet.plot._common import axes, column, draw_contours, draw_data, input_grid, span
from mixlet.wrappers import predict_dist


def fan(
    model: Any,
    X: ArrayLike,
    T: ArrayLike,
    coverages: Sequence[float] = (0.5, 0.8, 0.95),
    ax: Axes | None = None,
) -> Axes:
    """Draw the median and central intervals across one input, over the data.

    Parameters
    ----------
    model : Network or estimator
    X, T : array_like of shape (n,) or (n, 1)
    coverages : sequence of float
    ax : Axes, optional

    Returns
    -------
    Axes
    """
    grid, inputs = input_grid(model, X)
    dist = predict_dist(model, inputs)
    ax = axes(ax)
    for coverage, style in _bands(coverages):
        ax.fill_between(grid, *dist.interval(coverage), **style)
    ax.plot(grid, dist.median(), color="C3", label="median")
    draw_data(ax, X, T, color="black", alpha=0.5)
    ax.legend()
    return ax


def hdr(
    model: Any,
    X: ArrayLike,
    T: ArrayLike,
    coverages: Sequence[float] = (0.5, 0.9),
    ax: Axes | None = None,
) -> Axes:
    """Draw highest-density regions across one input, over the data. They split where it does.

    Parameters
    ----------
    model : Network or estimator
    X, T : array_like of shape (n,) or (n, 1)
    coverages : sequence of float
    ax : Axes, optional

    Returns
    -------
    Axes
    """
    grid, inputs = input_grid(model, X)
    dist = predict_dist(model, inputs)
    ax = axes(ax)
    for coverage, style in _bands(coverages):
        # A bar for each piece at each input: pieces appear and merge, so they form no smooth bands.
        pieces = dist.hdr(coverage)
        rows, which = np.nonzero(~np.isnan(pieces[..., 0]))
        low, high = pieces[rows, which].T
        bars = ax.bar(grid[rows], high - low, grid[1] - grid[0], low, antialiased=False, **style)
        for bar in bars:
            bar.sticky_edges.y.clear()
    draw_data(ax, X, T, color="black", alpha=0.5)
    ax.legend(loc="upper left")
    return ax


def pdf(dist: Mixture, row: int = 0, coverage: float | None = 0.9, ax: Axes | None = None) -> Axes:
    """Draw one row's density, with its modes and its highest-density region.

    Parameters
    ----------
    dist : Mixture
        Of one target.
    row : int
    coverage : float or None
        The probability of the region to shade.
    ax : Axes, optional

    Returns
    -------
    Axes
    """
    one = dist[row]
    pieces = [] if coverage is None else one.hdr(coverage)[0]
    modes = one.modes(min_prominence=0.01)
    # Quantiles put points where the density is, however narrow a component may be.
    values = one.quantiles(np.linspace(0.001, 0.999, 400))[0]
    values = np.sort(
        np.concatenate([values, span(values, 400, 0.05), np.ravel(pieces), modes.locations[0]])
    )
    values = values.clip(*one.quantiles([0, 1])[0])
    heights = one.pdf_grid(values)[0]
    ax = axes(ax)
    ax.plot(values, heights)
    for low, high in pieces:
        ax.fill_between(
            values,
            heights,
            where=(low <= values) & (values <= high),
            color="C0",
            alpha=0.25,
            linewidth=0,
        )
    ax.plot(modes.locations[0], modes.densities[0], "o", color="C3", markersize=4)
    ax.set(xlabel="target", ylabel="density", ylim=(0, None))
    return ax


def joint(
    dist: Mixture,
    row: int = 0,
    targets: tuple[int, int] = (0, 1),
    filled: bool = True,
    ax: Axes | None = None,
) -> Axes:
    """Draw contours of one row's density over two targets, with its modes.

    Parameters
    ----------
    dist : Mixture
    row : int
    targets : (int, int)
    filled : bool
    ax : Axes, optional

    Returns
    -------
    Axes
    """
    one = dist[row].marginal(targets)
    levels = one.quantiles(np.linspace(0.001, 0.999, 150))[0].T
    x, y = (np.unique(np.concatenate([values, span(values, 150, 0.15)])) for values in levels)
    points = np.stack(np.meshgrid(x, y), axis=-1).reshape(-1, 2)
    heights: Array = one[np.zeros(len(points), int)].pdf(points).reshape(len(y), len(x))
    ax = axes(ax)
    draw_contours(ax, x, y, heights, filled, {})
    ax.plot(*one.modes(min_prominence=0.05).locations[0].T, "+", color="C3")
    ax.set(xlabel=f"target {targets[0]}", ylabel=f"target {targets[1]}")
    return ax


def pit(dist: Mixture, y: ArrayLike, bins: int = 20, ax: Axes | None = None) -> Axes:
    """Draw the histogram of the CDFs at held-out targets.

    It is flat for a calibrated model, U-shaped for one that is too sure, and humped for one that is
    too wide. The grey band holds 95% of the bars of a calibrated model.

    Parameters
    ----------
    dist : Mixture
        Of one target.
    y : array_like of shape (n,)
    bins : int
    ax : Axes, optional

    Returns
    -------
    Axes
    """
    values = column(metrics.pit(dist, y), "one target")
    ax = axes(ax)
    ax.hist(values, bins=bins, range=(0, 1), density=True, edgecolor="white")
    spread = 1.96 * np.sqrt((bins - 1) / len(values))
    ax.axhspan(max(0, 1 - spread), 1 + spread, color="0.5", alpha=0.25, linewidth=0)
    ax.set(xlabel="predicted CDF at the target", ylabel="density", xlim=(0, 1))
    return ax


def _bands(coverages: Sequence[float]) -> list[tuple[float, dict[str, Any]]]:
    """Return the coverages, widest first, each with its style."""
    shades = colormaps["Blues"](np.linspace(0.22, 0.6, len(coverages)))
    return [
        (coverage, {"color": shade, "linewidth": 0, "label": f"{100 * coverage:g}%"})
        for coverage, shade in zip(sorted(coverages, reverse=True), shades, strict=True)
    ]

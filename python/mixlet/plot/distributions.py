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
from mixlet.plot.common import (
    axes,
    band_styles,
    column,
    draw_data,
    fill_band,
    input_grid,
    label_target,
    span,
)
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
    for coverage, style in band_styles(coverages):
        fill_band(ax, grid, *dist.interval(coverage), dist.families[0], **style)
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
    for coverage, style in band_styles(coverages):
        # A bar for each piece at each input: pieces appear and merge, so they form no smooth bands.
        pieces = dist.hdr(coverage)
        rows, which = np.nonzero(~np.isnan(pieces[..., 0]))
        low, high = (pieces[rows, which] + np.array([-0.4, 0.4]) * dist.families[0].lattice[0]).T
        bars = ax.bar(grid[rows], high - low, grid[1] - grid[0], low, antialiased=False, **style)
        for bar in bars:
            bar.sticky_edges.y.clear()
    draw_data(ax, X, T, color="black", alpha=0.5)
    ax.legend(loc="upper left")
    return ax


def pdf(dist: Mixture, row: int = 0, coverage: float | None = 0.9, ax: Axes | None = None) -> Axes:
    """Draw one row's density or probabilities, with its modes and its highest-density region.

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
    one, ax = dist[row], axes(ax)
    pieces = np.empty((0, 2)) if coverage is None else one.hdr(coverage)[0]
    # Where the density is high, and a margin: a skewed target's last percent would dwarf the rest.
    family, (low, high) = (
        one.families[0],
        np.ravel(one.hdr(min(max(coverage or 0, 0.9), 0.999)))[[0, -1]],
    )
    margin, (first, last) = (high - low) * 0.6, one.quantiles([0.0005, 0.9995])[0]
    if family.is_periodic:
        first, last = family.bounds
    elif step := family.lattice[0]:
        margin = step * (margin // step + 4)
    low, high = (
        max(low - (margin or np.inf), min(first, low)),
        min(high + (margin or np.inf), max(last, high)),
    )
    (_draw_values if family.is_discrete else _draw_density)(ax, one, low, high, pieces)
    label_target(ax.xaxis, one)
    ax.set_ylim(0, None)
    return ax


def joint(
    dist: Mixture,
    row: int = 0,
    targets: tuple[int, int] = (0, 1),
    filled: bool = True,
    ax: Axes | None = None,
) -> Axes:
    """Draw contours of one row's density over two targets, with its modes.

    They hold 20%, 50%, 80%, 95% and 99% of the probability. With point masses, it shows draws.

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
    draws, ax = one.sample(2000, random_state=0)[0], axes(ax)
    if any(family.is_clipped for family in one.families):  # point masses have no contours
        places, counts = np.unique(draws, axis=0, return_counts=True)
        ax.scatter(
            places[:, 0],
            places[:, 1],
            s=3 + 300 * (counts - 1) / counts.max(),
            alpha=0.5,
            linewidths=0,
        )
    else:
        # Each component's own neighbourhood is on the grid, however sharp it is.
        near = np.sort(draws, axis=0)[1:-1:14].T
        x, y = (np.union1d(values, span(values, 120, 0.15)) for values in near)
        points = np.stack(np.meshgrid(x, y), axis=-1).reshape(1, -1, 2)
        heights = one.pdf_grid(points[0])[0].reshape(len(y), len(x))
        levels = np.unique(np.quantile(one.pdf_grid(draws)[0], [0.01, 0.05, 0.2, 0.5, 0.8]))
        if filled:
            ax.contourf(
                x,
                y,
                heights,
                [*levels, max(heights.max(), 2 * levels[-1])],
                colors=colormaps["Blues"](np.linspace(0.2, 0.9, len(levels))),
            )
        ax.contour(x, y, heights, levels, colors="C0", linewidths=0.7)
        ax.plot(*one.modes(min_prominence=0.05).locations[0].T, "+", color="C3", markersize=4)
    for axis, j in (ax.xaxis, 0), (ax.yaxis, 1):
        label_target(axis, one.marginal(j), default=f"target {targets[j]}")
    return ax


def pit(dist: Mixture, y: ArrayLike, bins: int = 20, ax: Axes | None = None) -> Axes:
    """Draw the histogram of `Mixture.pit` at held-out targets.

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


def _draw_values(ax: Axes, one: Mixture, low: float, high: float, pieces: Array) -> None:
    """Draw a discrete target's probabilities; those in the region more darkly."""
    step = one.families[0].lattice[0]
    values = np.arange(low, high + step / 2, step * np.ceil((high - low + step) / step / 400))
    is_in = ((pieces[:, 0] <= values[:, None]) & (values[:, None] <= pieces[:, 1])).any(axis=1)
    shades = np.where(is_in | (not len(pieces)), 1, 0.4)
    colors = [("C0", shade) for shade in shades]
    width = 0.8 * step if len(values) < 60 else values[1] - values[0]
    ax.bar(values, one.pdf_grid(values)[0], width, color=colors, linewidth=0)
    ax.set_ylabel("probability")


def _draw_density(ax: Axes, one: Mixture, low: float, high: float, pieces: Array) -> None:
    """Draw a density with its modes, and each point mass as a stem that says its probability."""
    family, modes = one.families[0], one.modes(min_prominence=0.01)
    ends = np.array([end for end in family.support if family.is_clipped and np.isfinite(end)])
    # Quantiles put points where the density is, however narrow a component may be.
    values = [one.quantiles(np.linspace(0.001, 0.999, 400))[0], np.linspace(low, high, 400)]
    points = np.concatenate([*values, pieces.ravel(), modes.locations[0]])
    points = np.setdiff1d(points[(low <= points) & (points <= high)], ends)
    heights = one.pdf_grid(points)[0]
    ax.plot(points, heights)
    for first, last in pieces:
        is_in = (first <= points) & (points <= last)
        ax.fill_between(points, heights, where=is_in, color="C0", alpha=0.25, linewidth=0)
    is_peak = np.isin(modes.locations[0], points)
    ax.plot(modes.locations[0, is_peak], modes.densities[0, is_peak], "o", color="C3", markersize=4)
    for end, mass in zip(ends, one.pdf_grid(ends)[0], strict=True):
        if mass >= 0.001:  # its height is its share of the axes'
            at = ax.get_xaxis_transform()
            ax.plot(
                [end, end],
                [0, 0.9 * mass],
                "o-",
                color="C1",
                markevery=[1],
                linewidth=2,
                transform=at,
            )
            ax.annotate(
                f"{mass:.1%} at {end:g}",
                (end, 0.9 * mass),
                (4 if end == family.support[0] else -4, 5),
                at,
                "offset points",
                ha="left" if end == family.support[0] else "right",
                color="C1",
                bbox={"color": "white", "alpha": 0.8, "pad": 1},
            )
    ax.set_ylabel("density")

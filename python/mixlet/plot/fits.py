"""A model with one input, over its data."""

from typing import Any

from matplotlib.axes import Axes
from numpy.typing import ArrayLike

from mixlet import _checks
from mixlet.init import Clusters
from mixlet.plot.common import (
    PLAIN_TEXT,
    axes,
    column,
    draw_contours,
    draw_data,
    input_grid,
    label_of,
    span,
)
from mixlet.wrappers import predict_dist


def fit(
    model: Any, X: ArrayLike, T: ArrayLike, kind: str = "mean", ax: Axes | None = None, **style: Any
) -> Axes:
    """Draw the prediction over the data.

    Parameters
    ----------
    model : Network or estimator
    X, T : array_like of shape (n,) or (n, 1)
    kind : {"mean", "median", "mode", "dominant_mean"}
        All but the first need a mixture, and are drawn as dots, since they jump between branches.
    ax : Axes, optional
    **style
        For ``Axes.plot``.

    Returns
    -------
    Axes
    """
    _checks.choice(kind, "kind", ["mean", "median", "mode", "dominant_mean"])
    grid, inputs = input_grid(model, X)
    ax = axes(ax)
    draw_data(ax, X, T)
    if kind == "mean":
        ax.plot(grid, model.predict(inputs), **{"color": "C3", **style})
    else:
        curve = getattr(predict_dist(model, inputs), kind)()
        ax.plot(grid, curve, ".", **{"color": "C3", "markersize": 3, **style})
    return ax


def parameters(model: Any, X: ArrayLike, which: str = "means", ax: Axes | None = None) -> Axes:
    """Draw one curve for each component: its weight, mean or scale against the input.

    Parameters
    ----------
    model : Network or estimator
    X : array_like of shape (n,) or (n, 1)
        It sets the range.
    which : {"weights", "means", "scales"}
    ax : Axes, optional

    Returns
    -------
    Axes
    """
    symbols = {"weights": r"$\pi_k$", "means": r"$\mu_k$", "scales": r"$\sigma_k$"}
    _checks.choice(which, "which", symbols)
    grid, inputs = input_grid(model, X)
    curves = getattr(predict_dist(model, inputs), which)
    if curves.ndim != 2:
        raise ValueError(f"this plot needs one target, but the model has {curves.shape[2]}")
    ax = axes(ax)
    for k, curve in enumerate(curves.T):
        ax.plot(grid, curve, color=f"C{k}", label=f"k = {k + 1}")
    ax.set_xlabel(label_of(X, "input"), **PLAIN_TEXT)
    ax.set_ylabel(symbols[which])
    return ax


def density(
    model: Any,
    X: ArrayLike,
    T: ArrayLike,
    filled: bool = True,
    show_data: bool = True,
    ax: Axes | None = None,
    **style: Any,
) -> Axes:
    """Draw contours of the target's density, given the input.

    The levels are evenly spaced in the logarithm, so that a light branch shows beside a sharp one.

    Parameters
    ----------
    model : Network or estimator
    X, T : array_like of shape (n,) or (n, 1)
        They set the ranges.
    filled : bool
        Whether to fill the contours, or draw lines.
    show_data : bool
    ax : Axes, optional
    **style
        For ``Axes.contourf`` or ``Axes.contour``.

    Returns
    -------
    Axes
    """
    grid, inputs = input_grid(model, X)
    values = span(column(T, "T"), 400, margin=0.08)
    heights = predict_dist(model, inputs).pdf_grid(values).T
    ax = axes(ax)
    draw_contours(ax, grid, values, heights, filled, style)
    draw_data(ax, X, T, s=4, color="black", alpha=0.5, visible=show_data)
    ax.set(xlim=grid[[0, -1]], ylim=values[[0, -1]])
    return ax


def clusters(found: Clusters, X: ArrayLike, T: ArrayLike, ax: Axes | None = None) -> Axes:
    """Draw the rows in the colours of their clusters, and a line at each cluster's mean target.

    Parameters
    ----------
    found : Clusters
        From `mixlet.init.kmeans`.
    X, T : array_like of shape (n,) or (n, 1)
    ax : Axes, optional

    Returns
    -------
    Axes
    """
    ax = axes(ax)
    draw_data(ax, X, T, c=[f"C{k}" for k in found.labels])
    for k, mean in enumerate(column(found.means, "the clusters' means")):
        ax.axhline(mean, color=f"C{k}", linewidth=1, linestyle="--")
    return ax

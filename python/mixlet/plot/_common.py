"""What the plots share."""

from typing import Any

import numpy as np
from matplotlib.axes import Axes

from mixlet._checks import Array
from mixlet.data.censoring import ends

# Users' names are drawn as they are, never as mathematics or TeX.
PLAIN_TEXT: dict[str, Any] = {"parse_math": False, "usetex": False}


def axes(ax: Axes | None) -> Axes:
    """Return the given axes, or those of a new figure."""
    if ax is not None:
        return ax
    from matplotlib import pyplot

    return pyplot.subplots(layout="constrained")[1]


def column(values: Any, name: str) -> Array:
    """Return (n,) or (n, 1) values as (n,)."""
    lower, upper = ends(values, name)  # an interval is drawn at a finite end
    array = np.where(np.isfinite(lower), lower, np.where(np.isfinite(upper), upper, np.nan))
    if array.ndim == 0 or array.shape[1:] not in ((), (1,)) or not array.size:
        raise ValueError(f"this plot needs {name} of shape (n,) or (n, 1), not {array.shape}")
    return array.ravel()


def label_of(values: Any, default: str) -> str:
    """Return the name of a series or of a one-column frame, if it has one."""
    name = values.columns[0] if hasattr(values, "columns") else getattr(values, "name", None)
    return default if name in (None, "") else str(name)


def span(values: Array, n_points: int, margin: float = 0.0) -> Array:
    """Return evenly spaced points over the range of the values, and a margin on each side."""
    low, high = np.nanmin(values), np.nanmax(values)
    extra = margin * (high - low) if high > low else 1.0
    return np.linspace(low - extra, high + extra, n_points)


def input_grid(model: Any, X: Any) -> tuple[Array, Any]:
    """Return points across one input, as a vector and in the form that the model takes."""
    grid = span(column(X, "X"), 400)
    if hasattr(X, "columns") and hasattr(model, "feature_names_in_"):
        return grid, type(X)({X.columns[0]: grid})
    return grid, grid[:, None]


def draw_data(ax: Axes, X: Any, T: Any, **style: Any) -> None:
    """Scatter the rows, and label the axes."""
    x = column(X, "X")
    style = {
        "s": np.clip(2000 / len(x), 4, 30),
        "linewidths": 0,
        **({} if "c" in style else {"color": "0.35"}),
        **style,
    }
    ax.scatter(x, column(T, "T"), **style)
    ax.set_xlabel(label_of(X, "input"), **PLAIN_TEXT)
    ax.set_ylabel(label_of(T, "target"), **PLAIN_TEXT)


def draw_contours(
    ax: Axes, x: Any, y: Any, heights: Any, filled: bool, style: dict[str, Any]
) -> None:
    """Draw (len(y), len(x)) densities, at levels that span a factor of 200."""
    top = max(np.quantile(heights.max(axis=0), 0.9), 1e-300)
    levels = np.geomspace(top / 200, top, 14 if filled else 6)
    style = {"levels": levels, "norm": "log", "cmap": "Blues" if filled else "viridis", **style}
    if "colors" in style:
        del style["cmap"]
    heights = np.maximum(heights, top / 1e6)
    if filled:
        ax.contourf(x, y, heights, **{"extend": "max", **style})
    else:
        ax.contour(x, y, heights, **{"linewidths": 0.9, **style})

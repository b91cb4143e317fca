"""What the plots share."""

from collections.abc import Sequence
from typing import Any

import numpy as np
from matplotlib import colormaps
from matplotlib.axes import Axes
from matplotlib.axis import Axis
from matplotlib.ticker import MaxNLocator

from mixlet._checks import Array
from mixlet.data.censoring import ends
from mixlet.families import Family
from mixlet.mixture import Mixture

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


def short(label: Any, length: int = 32) -> str:
    """Return a name on one line, cut to a length that leaves room for the plot."""
    text = " ".join(str(label).split())
    return text if len(text) <= length else text[: length - 1] + "…"


def label_target(axis: Axis, dist: Mixture, name: str = "", default: str = "target") -> None:
    """Name the axis of a mixture's one target, and give a discrete one ticks that it can be."""
    axis.set_label_text(name or (dist.names[0] if dist.names else default), **PLAIN_TEXT)
    family, (step, origin) = dist.families[0], dist.families[0].lattice
    if family.labels:
        places = origin + step * np.arange(len(family.labels))
        axis.set_ticks(places, [short(label, 14) for label in family.labels], **PLAIN_TEXT)
    elif step and step % 1 == 0:
        axis.set_major_locator(MaxNLocator("auto", integer=True, min_n_ticks=1))


def band_styles(coverages: Sequence[float]) -> list[tuple[float, dict[str, Any]]]:
    """Return the coverages, widest first, each with its style."""
    shades = colormaps["Blues"](np.linspace(0.22, 0.6, len(coverages)))
    return [
        (coverage, {"color": shade, "linewidth": 0, "label": f"{100 * coverage:g}%"})
        for coverage, shade in zip(sorted(coverages, reverse=True), shades, strict=True)
    ]


def fill_band(ax: Axes, x: Array, low: Array, high: Array, family: Family, **style: Any) -> None:
    """Fill an interval at each x. A discrete one covers its end values; an angle's may wrap."""
    half, wraps = family.lattice[0] * 0.4, family.is_periodic & (low > high)
    style["step"] = "mid" if family.is_discrete or family.is_periodic else None
    ax.fill_between(x, low - half, np.where(wraps, family.bounds[1], high + half), **style)
    if wraps.any():
        bottom = family.bounds[0]
        style["label"] = None
        ax.fill_between(x, bottom, np.where(wraps, high, bottom), **style)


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

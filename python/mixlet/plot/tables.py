"""Quantile bands for models of any table: along an ordering of the rows, and along each input."""

from collections.abc import Sequence
from typing import Any

import numpy as np
from matplotlib import dates
from matplotlib.axes import Axes

from mixlet import _checks
from mixlet._checks import Array
from mixlet.data.labels import as_numbers
from mixlet.data.schema import Column
from mixlet.data.table import Distinct, Table
from mixlet.mixture import Mixture
from mixlet.plot.common import (
    PLAIN_TEXT,
    axes,
    band_styles,
    column,
    fill_band,
    label_of,
    label_target,
    short,
)
from mixlet.wrappers import final_step, predict_dist

_MOST_PANELS, _MOST_LEVELS, _MOST_CLASSES = 9, 10, 6
_N_POINTS, _N_OTHERS = 30, 40  # along an input, and rows to average over at each


def bands(
    dist: Mixture,
    x: Any = None,
    y: Any = None,
    coverages: Sequence[float] = (0.5, 0.9),
    ax: Axes | None = None,
) -> Axes:
    """Draw each row's median and central intervals, in the order of x.

    Parameters
    ----------
    dist : Mixture
        Of one target.
    x : array_like of shape (n,), optional
        Numbers, dates or labels. By default, the rows' positions.
    y : array_like of shape (n,), optional
        The actual values, to draw as dots.
    coverages : sequence of float
    ax : Axes, optional

    Returns
    -------
    Axes
    """
    if dist.n_targets > 1:
        raise ValueError("bands is for one target; choose it first, with marginal(index)")
    places = np.arange(len(dist)) if x is None else np.asarray(x).ravel()
    values = None if y is None else column(as_numbers(y, dist.families), "y")
    for name, given in ("x", places), ("y", values):
        if given is not None and len(given) != len(dist):
            raise ValueError(f"dist has {len(dist)} rows, but {name} has {len(given)}")
    ax = axes(ax)
    places = _placed(ax, places)
    order = np.argsort(places, kind="stable")
    places, dist, family = places[order], dist[order], dist.families[0]
    for coverage, style in band_styles(coverages):
        fill_band(ax, places, *dist.interval(coverage), family, **style)
    line: dict[str, Any] = {"linestyle": "none", "marker": "."} if family.is_periodic else {}
    ax.plot(
        places,
        dist.median(),
        color="C3",
        linewidth=1,
        label="median",
        drawstyle="steps-mid" if family.is_discrete else "default",
        **line,
    )
    if values is not None:
        size = np.clip(2000 / len(values), 4, 20)
        ax.scatter(places, values[order], size, "black", alpha=0.6, linewidths=0, label="actual")
    ax.set_xlabel(label_of(x, "row" if x is None else "x"), **PLAIN_TEXT)
    label_target(ax.yaxis, dist, label_of(y, ""))
    ax.legend(loc="upper left", ncols=4, fontsize="small")
    return ax


def effects(
    model: Any,
    X: Any,
    columns: Sequence[Any] | None = None,
    target: int = 0,
    ax: Sequence[Axes] | None = None,
) -> Array:
    """Draw how the prediction changes along each input, averaged over the other inputs of X's rows.

    A mixture gives its mean and its 50% and 90% intervals, and a classifier its probabilities.

    Parameters
    ----------
    model : estimator, Network, Pipeline or search
    X : array_like or data frame of shape (n, n_features)
    columns : sequence of names or positions, optional
        By default all, or of more than 9 those that change the prediction most.
    target : int
    ax : sequence of Axes, optional
        One for each column.

    Returns
    -------
    ndarray of Axes, of shape (n_columns,)
    """
    table = Table(X, "X")
    chosen = list(range(table.shape[1])) if columns is None else table.positions(columns, "columns")
    if columns is None and len(chosen) > _MOST_PANELS:
        changes = [np.ptp(_profile(model, table, j, target, 5, 8)[1], axis=0).max() for j in chosen]
        chosen = np.argsort(np.negative(changes), kind="stable")[:_MOST_PANELS].tolist()
    panels = _new_panels(len(chosen)) if ax is None else np.ravel(np.array(ax, dtype=object))
    if len(panels) != len(chosen):
        raise ValueError(f"there are {len(chosen)} columns, but {len(panels)} axes")
    classes = getattr(final_step(model), "classes_", None)
    names = getattr(getattr(final_step(model), "model_", None), "targets", None)
    for panel, j in zip(panels, chosen, strict=True):
        values, curves = _profile(model, table, j, target, _N_POINTS, _N_OTHERS)
        places, is_line = _placed(panel, values), values.dtype != object
        style: dict[str, Any] = (
            {} if is_line and len(values) > _MOST_LEVELS else {"marker": "o", "markersize": 4}
        )
        style["linestyle"] = "-" if is_line else "none"
        if classes is not None:
            shown = (
                [1]
                if len(classes) == 2
                else np.sort(np.argsort(-curves.mean(axis=0))[:_MOST_CLASSES])
            )
            lines, labels = (
                panel.plot(places, curves[:, shown], **style),
                [short(c, 16) for c in classes[shown]],
            )
        else:
            lines, labels = panel.plot(places, curves[:, 0], color="C3", **style), ["mean"]
            for (_, band), (low, high) in zip(
                band_styles([0.5, 0.9]), curves[:, 1:].T.reshape(-1, 2, len(places)), strict=False
            ):
                lines.append(
                    panel.fill_between(places, low, high, **band)
                    if is_line
                    else panel.bar(places, high - low, 0.7, low, **band)
                )
                labels.append(band["label"])
        panel.use_sticky_edges = False
        panel.set_xlabel(short(table.labels[j]) if table.is_frame else f"x{j}", **PLAIN_TEXT)
        panel.set_ylabel(
            "probability" if classes is not None else short(names[target] if names else "target"),
            **PLAIN_TEXT,
        )
        if panel is panels[0]:
            for text in panel.legend(lines, labels, fontsize="small").get_texts():
                text.set(**PLAIN_TEXT)
        else:
            panel.sharey(panels[0])
    panels[0].autoscale(axis="y")
    return panels


def _profile(
    model: Any, table: Table, j: int, target: int, n_points: int, n_others: int
) -> tuple[Array, Array]:
    """Return m values of a column, and the (m, n_curves) average answers there."""
    reading = Column.infer(table, j, is_declared=False)
    if (kind := reading.kind) in ("levels", "unused"):
        labels, which = table.distinct(j)
        common = np.argsort(-np.bincount(which), kind="stable")[:_MOST_LEVELS].tolist()
        common = sorted(common, key=lambda i: (len(s := str(labels[i])) * s.isdigit(), s))
        donors = np.unique(which, return_index=True)[1][common]
        values = np.array([str(labels[i]) for i in common], dtype=object)
    else:  # the rows' own values, so that each is one that the column can have
        numbers = np.asarray(reading.read(table, j, None), dtype=np.float64)
        order = np.argsort(numbers)[: max(1, np.count_nonzero(~np.isnan(numbers)))]
        donors = order[(np.linspace(0.01, 0.99, n_points) * len(order)).astype(int)]
        values, first = np.unique(numbers[donors], return_index=True)
        donors = donors[first]
        values = (values * 1e6).astype("M8[us]") if kind in ("date", "instant") else values
    others = np.random.default_rng(0).permutation(table.shape[0])[:n_others]
    rows = table.crossed(np.tile(others, len(donors)), j, donors.repeat(len(others)))
    if hasattr(model, "predict_proba"):
        answers = model.predict_proba(rows)
    elif (dist := _distribution(model, rows)) is not None:
        dist = dist.marginal(target)
        answers = np.column_stack([dist.mean(), dist.quantiles([0.05, 0.95, 0.25, 0.75])])
        if (family := dist.families[0]).is_periodic:  # each near one direction, to average well
            period, anchor = np.ptp(family.bounds), answers[len(answers) // 2, 0]
            means = anchor + (answers[:, :1] - anchor + period / 2) % period - period / 2
            answers = means + (answers - answers[:, :1] + period / 2) % period - period / 2
    else:
        predictions = np.reshape(model.predict(rows), (len(others) * len(donors), -1))
        answers = predictions[:, [_checks.count(target, "target", 0, predictions.shape[1] - 1)]]
    return values, answers.reshape(len(donors), len(others), -1).mean(axis=1)


def _distribution(model: Any, X: Any) -> Mixture | None:
    last = final_step(model)
    has_one = hasattr(last, "predict_dist") and hasattr(getattr(last, "loss", last), "n_components")
    return predict_dist(model, X) if has_one else None


def _placed(ax: Axes, values: Array) -> Array:
    """Return numbers that stand for the values on the x axis, and prepare it for them."""
    first = values[0]
    if values.dtype.kind == "M" or hasattr(first, "timetuple"):
        ax.xaxis.set_major_locator(locator := dates.AutoDateLocator(minticks=2, maxticks=6))
        ax.xaxis.set_major_formatter(
            dates.ConciseDateFormatter(locator, getattr(first, "tzinfo", None))
        )
        return np.asarray(dates.date2num(values))
    if values.dtype.kind == "m":
        return np.asarray(values / np.timedelta64(1, "s"))
    if not isinstance(first, str) and not hasattr(first, "strftime"):
        return _checks.floats(values, "x")
    labels = list(dict.fromkeys(values.tolist()))
    ticks = range(0, len(labels), -(-len(labels) // (2 * _MOST_LEVELS)))
    ax.set_xticks(
        ticks, [short(labels[i], 14) for i in ticks], rotation=40, ha="right", **PLAIN_TEXT
    )
    ax.set_xlim(-0.6, len(labels) - 0.4)
    return Distinct.of(values.tolist()).which


def _new_panels(count: int) -> Array:
    from matplotlib import pyplot

    n_columns = min(count, 3)
    n_rows = -(-count // n_columns)
    figure = pyplot.figure(figsize=(3.4 * n_columns + 0.6, 2.8 * n_rows), layout="constrained")
    return np.array(
        [figure.add_subplot(n_rows, n_columns, i + 1) for i in range(count)], dtype=object
    )

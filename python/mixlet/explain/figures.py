"""A report's figures. They stay out of pyplot, so no window opens and none is left behind."""

from collections.abc import Sequence
from typing import Any

import numpy as np
from matplotlib.axes import Axes
from matplotlib.figure import Figure
from sklearn.calibration import calibration_curve
from sklearn.metrics import confusion_matrix

from mixlet import plot
from mixlet._checks import Array
from mixlet.data.censoring import ends
from mixlet.explain.cases import Cases
from mixlet.plot.common import PLAIN_TEXT, column, short

type Targets = Sequence[tuple[int, str]]
_MOST_CLASSES = 12


def against_actual(cases: Cases, targets: Targets) -> Figure:
    """Draw each target against its predicted mean."""
    figure, panels = _panels(len(targets), 3.6)
    means = (cases.answer.mean() if cases.has_distributions else cases.answer).reshape(
        cases.y.shape
    )
    for ax, (j, name) in zip(panels, targets, strict=True):
        actual = column(cases.y[:, j], "y")
        ax.scatter(
            means[:, j], actual, s=8, alpha=np.clip(500 / len(actual), 0.2, 0.8), linewidths=0
        )
        ax.plot(*[[means[:, j].min(), means[:, j].max()]] * 2, color="0.3", linewidth=1)
        if cases.has_distributions and (family := cases.answer.families[j]).is_log:
            least = family.shift or np.nanmin(abs(actual)) or 1
            ax.set_xscale("symlog", linthresh=least)
            ax.set_yscale("symlog", linthresh=least)
        ax.set_xlabel(f"predicted {short(name)}", **PLAIN_TEXT)
        ax.set_ylabel(f"actual {short(name)}", **PLAIN_TEXT)
    return figure


def calibration(cases: Cases, targets: Targets) -> Figure:
    """Draw each target's PIT."""
    figure, panels = _panels(len(targets), 2.8)
    for ax, (j, name) in zip(panels, targets, strict=True):
        is_known = ~np.isnan(ends(cases.y[:, j], "y")[0])
        plot.pit(cases.answer[is_known].marginal(j), cases.y[is_known, j], bins=10, ax=ax)
        ax.set_xlabel(f"place of the actual {short(name)}", **PLAIN_TEXT)
        ax.set_ylabel("rows, over those expected")
    return figure


def examples(cases: Cases, targets: Targets) -> Figure:
    """Draw three rows' distributions of each target."""
    figure, panels = _panels(3 * len(targets), 2.5)
    for three, (j, name) in zip(panels.reshape(-1, 3), targets, strict=True):
        dist, actual = cases.answer.marginal(j), column(cases.y[:, j], "y")
        order = np.argsort(dist.mean())
        for ax, i in zip(
            three, order[(len(order) * np.array([0.1, 0.5, 0.9])).astype(int)], strict=True
        ):
            plot.pdf(dist, i, ax=ax).axvline(actual[i], color="0.2", linestyle="--", linewidth=1)
            ax.set_title(f"row {cases.rows[i]}", fontsize=10)
            ax.set_xlabel(short(name), **PLAIN_TEXT)
    return figure


def reliability(cases: Cases) -> Figure:
    """Draw how often a class is right against its probability."""
    figure, (ax,) = _panels(1, 3.6)
    shares = cases.answer
    is_true = cases.y[:, None] == np.arange(shares.shape[1])
    found, claimed = calibration_curve(
        is_true.ravel(), shares.ravel().clip(0, 1), n_bins=10, strategy="uniform"
    )
    ax.plot([0, 1], [0, 1], color="0.3", linewidth=1)
    ax.plot(claimed, found, "o-")
    ax.set(xlabel="predicted probability", ylabel="share that was right")
    return figure


def confusion(cases: Cases) -> Figure:
    """Draw the confusion matrix of the commonest classes."""
    assert cases.classes is not None
    figure, (ax,) = _panels(1, 4.2)
    sizes = np.bincount(cases.y, minlength=len(cases.classes))
    shown = np.sort(np.argsort(-sizes, kind="stable")[:_MOST_CLASSES])
    counts = confusion_matrix(cases.y, cases.answer.argmax(axis=1), labels=shown)
    shares = counts / np.maximum(sizes[shown, None], 1)
    ax.imshow(shares, cmap="Blues", vmin=0, vmax=1)
    for (i, j), count in np.ndenumerate(counts):
        ax.text(
            j,
            i,
            str(count),
            ha="center",
            va="center",
            fontsize=8,
            color="white" if shares[i, j] > 0.5 else "black",
        )
    labels = [short(label, 16) for label in cases.classes[shown]]
    ax.set_xticks(range(len(shown)), labels, rotation=40, ha="right", **PLAIN_TEXT)
    ax.set_yticks(range(len(shown)), labels, **PLAIN_TEXT)
    ax.set(xlabel="predicted", ylabel="actual")
    return figure


def importances(losses: Array, names: list[str]) -> Figure:
    """Draw a bar for each column."""
    figure, (ax,) = _panels(1, 0.9 + 0.25 * len(names), width=7)
    ax.barh(range(len(names)), losses)
    ax.set_yticks(range(len(names)), list(map(short, names)), **PLAIN_TEXT)
    ax.invert_yaxis()
    ax.set_xlabel("loss of score when shuffled")
    return figure


def effects(estimator: Any, X: Any, columns: list[int], targets: Targets) -> Figure:
    """Draw the effects of the columns at these positions, on each target in turn."""
    figure, panels = _panels(len(columns) * len(targets), 2.8, n_columns=min(len(columns), 3))
    for own, (j, _) in zip(panels.reshape(len(targets), -1), targets, strict=True):
        plot.effects(estimator, X, columns, j, ax=own)
    return figure


def _panels(count: int, height: float, width: float = 5, n_columns: int = 0) -> tuple[Figure, Any]:
    n_columns = n_columns or (2 if count == 4 else min(count, 3))
    n_rows = -(-count // n_columns)
    figure = Figure(figsize=(min(9.4, width * n_columns), height * n_rows), layout="constrained")
    panels: list[Axes] = [figure.add_subplot(n_rows, n_columns, i + 1) for i in range(count)]
    return figure, np.array(panels, dtype=object)

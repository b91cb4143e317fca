"""Targets far beyond all the others. No network sees them, and a mixture keeps them apart."""

import warnings
from dataclasses import dataclass, replace
from typing import Any, Self

import numpy as np

from mixlet import _core, tuning
from mixlet._checks import Array
from mixlet.data.dataset import Dataset
from mixlet.families import Family
from mixlet.heads.bulk import bulk_of
from mixlet.heads.laplace import repeated
from mixlet.losses import MixtureNLL
from mixlet.network.blocks import Builder
from mixlet.network.network import Network
from mixlet.network.topology import BIAS


def far_cells(values: Array, data: Dataset) -> Array:
    """Return which of the (n, any) targets are far."""
    cells = np.zeros(values.shape, dtype=bool)
    for j, column in enumerate(values.T):
        cells[:, j] = bulk_of(column, data).excludes(column, data.weights)
    return cells


def warn_of(is_far: Array, name: str, fate: str) -> None:
    """Name the (n,) rows that are marked, since they may be typing errors."""
    if (rows := np.flatnonzero(is_far)).size:
        listed = ", ".join(f"row {row}" for row in rows[:10]) + ", ..." * (len(rows) > 10)
        warnings.warn(
            f"{len(rows)} row(s) of {name} have a target far beyond all the others: {listed}. "
            + fate,
            stacklevel=6,
        )


@dataclass(frozen=True, eq=False)
class Tail:
    """Light, wide components with the far targets' mean, which are the same for every row.

    Attributes
    ----------
    network : Network
        Its outputs are only biases.
    share : float
        Of the probability.
    """

    network: Network
    share: float

    def __post_init__(self) -> None:
        if not (0 < self.share < 1 and self.network.n_inputs == 1):
            raise ValueError("the far targets' share does not fit the model")

    @classmethod
    def fit(
        cls,
        values: Array,
        weights: Array,
        share: float,
        loss: MixtureNLL,
        families: tuple[Family, ...],
        center: Array,
        scale: Array,
    ) -> Self:
        """Describe the far rows' (m, L) values. They are NaN where a target is ordinary."""
        K, parts = loss.n_components, []
        order = np.lexsort(np.nan_to_num(values, nan=-np.inf).T)
        groups = np.array_split(order, min(K, len(order)))
        for rows in groups:
            columns = zip(families, values[rows].T, center, scale, strict=True)
            parts.append([_component(*column, weights[rows]) for column in columns])
        which = np.arange(K) % len(groups)
        sizes = np.array([weights[rows].sum() for rows in groups]) / np.bincount(which)
        means, scales = np.array(parts)[which].transpose(2, 0, 1)
        loss, builder = replace(loss, min_scale=0.0, max_scale=np.inf), Builder(1)
        builder.add([BIAS], loss.outputs_for(sizes[which], means, scales)[:, None])
        return cls(builder.network(loss, "float64"), share)

    def repeated(self, times: int) -> Self:
        """Return the same, with so many copies of each component."""
        loss: Any = self.network.loss
        return replace(
            self,
            network=repeated(self.network, replace(loss, n_components=times * loss.n_components)),
        )

    def beside(self, members: list[_core.Member], n_rows: int) -> list[_core.Member]:
        """Return the members, with this as one more."""
        kept = [(X, net, weight * (1 - self.share), more) for X, net, weight, more in members]
        return [*kept, (np.zeros((n_rows, 1)), self.network.packed(), self.share, None)]


def _component(
    family: Family, values: Array, center: float, scale: float, weights: Array
) -> tuple[float, float]:
    """Return the standardised centre and scale that have the mean of these values."""
    if not (is_far := ~np.isnan(values)).any():
        return 0.0, 1.0
    mean = np.average(values[is_far].clip(-1e300, 1e300), weights=weights[is_far] / weights.sum())
    # Each keeps three digits, so that no row's own target is in the model.
    if family.is_log or family.is_count:
        mean = (
            np.log(float(f"{mean + family.shift:.3g}")) - family.is_log * tuning.TAIL_WIDTH**2 / 2
        )
        return min(mean - center, 100) / scale, tuning.TAIL_WIDTH / scale
    mean = float(f"{np.clip(mean - center, -1e15 * scale, 1e15 * scale) / scale:.3g}")
    return mean, 1 + tuning.TAIL_WIDTH * abs(mean)

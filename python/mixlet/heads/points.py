"""Point regression, and what it shares with densities: real targets, standardised."""

import warnings
from dataclasses import dataclass
from typing import Any, Self

import numpy as np

from mixlet import _checks, tuning
from mixlet._checks import Array
from mixlet.data.dataset import Dataset
from mixlet.heads.base import Head
from mixlet.heads.bulk import Bulk, bulk_of
from mixlet.losses import SquaredError
from mixlet.network.network import Network


@dataclass(frozen=True, eq=False)
class Points(Head):
    """One value for each target. An ensemble averages its members' outputs."""

    @classmethod
    def fit(cls, y: Any, data: Dataset) -> Self:
        """Describe the training targets."""
        bulks = [bulk_of(column, data) for column in as_columns(_checks.finite(y, "y"), "y").T]
        return cls(SquaredError(len(bulks)), *standardisation(bulks))

    def encode(self, y: Any, name: str, data: Dataset) -> Dataset:
        """Return the rows with their standardised targets."""
        values = as_columns(_checks.finite(y, name), name, len(self.center))
        return data.with_targets(standardised(self, values), are_near(values, name, data))

    def guide(self, targets: Array) -> Array:
        """Return the first few targets."""
        return targets[:, : tuning.MOST_EFFECTS].clip(-tuning.LINEAR_UP_TO, tuning.LINEAR_UP_TO)

    def errors(self, reader: Network, outputs: Array, targets: Array) -> None:
        """It has no likelihood."""

    def residuals(self, outputs: Array, targets: Array) -> Array:
        """Return the misses."""
        return np.asarray(outputs - targets)


def standardisation(bulks: list[Bulk]) -> tuple[Array, Array]:
    """Return the (n_targets,) centres and scales."""
    scales = [bulk.spread or 1e-6 * (abs(bulk.center) or 1) for bulk in bulks]
    return np.array([bulk.center for bulk in bulks]), np.array(scales)


def standardised(head: Head, values: Array) -> Array:
    """Return (n, n_targets) values in the networks' units. Open ends stay infinite."""
    scaled = (values - head.center) / head.scale
    return np.where(np.isinf(values), values, scaled.clip(-1e15, 1e15))


def are_near(values: Array, name: str, data: Dataset) -> Array:
    """Return which rows have no target far beyond all the others, and warn of the rest."""
    is_far = np.zeros(len(values), dtype=bool)
    for column in values.T:
        is_far |= bulk_of(column, data).excludes(column, data.weights)
    if is_far.any():
        warnings.warn(
            f"{is_far.sum()} row(s) are left out, because a target lies far beyond all the others; "
            f"the first is row {is_far.argmax()}, in {name}. To keep such rows, transform the "
            "target, for example by its logarithm",
            stacklevel=5,
        )
    return ~is_far


def as_columns(values: Array, name: str, n_targets: int | None = None) -> Array:
    """Return (n,) or (n, n_targets) values as the latter."""
    if values.ndim not in (1, 2) or not values.size:
        raise ValueError(f"{name} must have shape (n,) or (n, n_targets), not {values.shape}")
    columns = values.reshape(len(values), -1)
    if n_targets not in (None, columns.shape[1]):
        raise ValueError(f"{name} has {columns.shape[1]} targets, not {n_targets}")
    return columns

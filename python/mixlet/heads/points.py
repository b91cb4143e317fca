"""Point regression, and what it shares with densities: real targets, standardised."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any, Self

import numpy as np

from mixlet import _checks, _core, tuning
from mixlet._checks import Array
from mixlet.data.dataset import Dataset
from mixlet.heads.base import Head
from mixlet.heads.bulk import Bulk, bulk_of
from mixlet.heads.far import far_cells, warn_of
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
        is_far = far_cells(values, data).any(axis=1)
        warn_of(is_far, name, "They are left out; MDNRegressor would keep them")
        return data.with_targets(standardised(self, values), values, ~is_far)

    def guide(self, targets: Array) -> Array:
        """Return the first few targets."""
        return targets[:, : tuning.MOST_EFFECTS].clip(-tuning.LINEAR_UP_TO, tuning.LINEAR_UP_TO)

    def errors(self, reader: Network, outputs: Array, targets: Array) -> None:
        """It has no likelihood."""

    def residuals(self, outputs: Array, targets: Array) -> Array:
        """Return the misses."""
        return np.asarray(outputs - targets)

    def gradient(
        self,
        members: Sequence[_core.Member],
        n_threads: int,
        spread: Array | None,
        level: float | None,
    ) -> tuple[Array, Array]:
        """Return the derivatives of the predictions."""
        shape = len(members[0][0]), len(members), len(self.scale)
        by_columns = [
            _core.pull_back(members, np.broadcast_to(seed, shape), np.ones(1), n_threads)
            for seed in np.diag(self.scale)
        ]
        return np.stack(by_columns, axis=1), np.zeros(shape[::2])


def standardisation(bulks: list[Bulk]) -> tuple[Array, Array]:
    """Return the (n_targets,) centres and scales."""
    scales = [bulk.spread or 1e-6 * (abs(bulk.center) or 1) for bulk in bulks]
    return np.array([bulk.center for bulk in bulks]), np.array(scales)


def standardised(head: Head, values: Array) -> Array:
    """Return (n, n_targets) values in the networks' units. Open ends stay infinite."""
    scaled = (values - head.center) / head.scale
    return np.where(np.isinf(values), values, scaled.clip(-1e15, 1e15))


def as_columns(values: Array, name: str, n_targets: int | None = None) -> Array:
    """Return (n,) or (n, n_targets) values as the latter."""
    if values.ndim not in (1, 2) or not values.size:
        raise ValueError(f"{name} must have shape (n,) or (n, n_targets), not {values.shape}")
    columns = values.reshape(len(values), -1)
    if n_targets not in (None, columns.shape[1]):
        raise ValueError(f"{name} has {columns.shape[1]} targets, not {n_targets}")
    return columns

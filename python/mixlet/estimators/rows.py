"""The rows that an ensemble is trained or judged on."""

from __future__ import annotations

from dataclasses import dataclass

from mixlet._checks import Array
from mixlet.rows import RowView


@dataclass(frozen=True)
class Rows:
    """Some rows of a matrix of columns, with their standardised targets and their weights."""

    X: Array
    indices: Array
    T: Array
    counts: Array | None

    def __len__(self) -> int:
        return len(self.indices)

    def __getitem__(self, which: Array | slice) -> Rows:
        counts = None if self.counts is None else self.counts[which]
        return Rows(self.X, self.indices[which], self.T[which], counts)

    def view(self, features: Array) -> RowView:
        """Return a member's inputs."""
        return RowView(self.X, self.indices, features)

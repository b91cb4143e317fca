"""The rows that an ensemble is trained or judged on."""

from dataclasses import dataclass, replace
from typing import Any, Self

import numpy as np

from mixlet import _checks
from mixlet._checks import Array
from mixlet.data import cells
from mixlet.data.rows import Features, RowView
from mixlet.data.schema import Schema
from mixlet.data.table import Distinct, Table, require_same_order


@dataclass(frozen=True, eq=False)
class Dataset:
    """Some rows of a table. Indexing gives fewer, and never copies the matrix.

    Attributes
    ----------
    schema : Schema
    matrix : ndarray of shape (n_in_all, n_columns)
    rows : ndarray of shape (n,)
        Their positions in the matrix.
    weights : ndarray of shape (n,) or None
    groups : ndarray of shape (n,) or None
        Whole numbers. A group is never split between training and judging.
    targets : ndarray of shape (n, width)
        As a head encodes them; until then there are no columns.
    """

    schema: Schema
    matrix: Array
    rows: Array
    weights: Array | None
    groups: Array | None
    targets: Array

    @classmethod
    def read(
        cls, schema: Schema, table: Table, X: Any, y: Any, sample_weight: Any, groups: Any = None
    ) -> Self:
        """Read the table that was made of `X`, and check what goes with it."""
        n, suffix = table.shape[0], table.name.removeprefix("X")
        given = {"y": y, "sample_weight": sample_weight, "groups": groups}
        for name, values in given.items():
            if values is not None:
                shape = (
                    values.shape if hasattr(values, "shape") else np.asarray(values, object).shape
                )
                if shape[:1] != (n,):
                    raise ValueError(
                        f"X{suffix} has {n} rows, but {name}{suffix} has shape {shape}"
                    )
                require_same_order(X, values, (table.name, name + suffix))
        weights = None
        if sample_weight is not None:
            weights = _checks.sample_weights(sample_weight, n, "sample_weight" + suffix)
            weights = weights / min(1, weights[weights > 0].mean())  # fractions would mean no data
        numbers = None if groups is None else group_numbers(groups)
        return cls(schema, schema.read(table), np.arange(n), weights, numbers, np.empty((n, 0)))

    def __len__(self) -> int:
        return len(self.rows)

    def __getitem__(self, which: Array | slice) -> Self:
        weights, groups = (None if a is None else a[which] for a in (self.weights, self.groups))
        rows, targets = self.rows[which], self.targets[which]
        return replace(self, rows=rows, weights=weights, groups=groups, targets=targets)

    @property
    def counts(self) -> Array:
        """(n,) The weights, or ones."""
        return np.ones(len(self)) if self.weights is None else self.weights

    def with_targets(self, targets: Array, is_kept: Array) -> Self:
        """Return the rows that are kept and have weight, with their targets."""
        return replace(self, targets=targets)[is_kept & (self.counts > 0)]

    def at_most(self, n_rows: int) -> Self:
        """Return evenly spaced rows."""
        return self if len(self) <= n_rows else self[np.arange(n_rows) * len(self) // n_rows]

    def column(self, j: int) -> Array:
        """Return the (n,) values of a column, in float64."""
        return self.matrix[self.rows, j].astype(np.float64, copy=False)

    def view(self, features: Features) -> RowView:
        """Return a network's inputs."""
        return RowView(self.matrix, self.rows, features)


def group_numbers(groups: Any) -> Array:
    """Return a number for each row's label, in order of appearance."""
    labels = np.asarray(groups)
    if labels.shape[1:] not in ((), (1,)):
        raise ValueError(f"groups must have shape (n,), not {labels.shape}")
    values, which = Distinct.of(labels.ravel().tolist())
    is_known = np.array([cells.label(value) is not None for value in values])
    _checks.require_all(is_known[which], labels.ravel(), "groups", "a label in every row")
    return which


def distinct(column: Array, counts: Array | None) -> tuple[Array, Array]:
    """Return the ascending values that count, and the total weight of each."""
    known = ~np.isnan(column) if counts is None else ~np.isnan(column) & (counts > 0)
    if counts is None:
        values, repeats = np.unique(column[known], return_counts=True)
        return values.astype(np.float64), repeats.astype(np.float64)
    values, which = np.unique(column[known], return_inverse=True)
    return values.astype(np.float64), np.bincount(which, counts[known])

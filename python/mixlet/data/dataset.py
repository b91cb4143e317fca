"""The rows that an ensemble is trained or judged on."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from typing import Any, NamedTuple, Self

import numpy as np

from mixlet import _checks
from mixlet._checks import Array
from mixlet.data import cells
from mixlet.data.rows import Features, RowView
from mixlet.data.schema import Schema
from mixlet.data.table import Distinct, Table, require_same_order

_BY_ROW = ("rows", "weights", "groups", "targets", "values")


class Given(NamedTuple):
    """The arguments of `fit` that have a value for each row."""

    X: Any
    y: Any
    sample_weight: Any = None
    groups: Any = None
    exposure: Any = None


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
    values : ndarray of shape (n, ...)
        The same in the user's units.
    """

    schema: Schema
    matrix: Array
    rows: Array
    weights: Array | None
    groups: Array | None
    targets: Array
    values: Array

    @classmethod
    def read(cls, schema: Schema, table: Table, given: Given) -> Self:
        """Read the table that was made of `given.X`, and check what goes with it."""
        n, suffix = table.shape[0], table.name.removeprefix("X")
        X, _, sample_weight, groups, _ = given
        for name, values in zip(given._fields[1:], given[1:], strict=True):
            if values is not None and not (name == "exposure" and np.isscalar(values)):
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
        none = np.empty((n, 0))
        return cls(schema, schema.read(table), np.arange(n), weights, numbers, none, none)

    @classmethod
    def concatenate(cls, parts: Sequence[Self]) -> Self:
        """Join selections from one table."""
        names = [name for name in _BY_ROW if getattr(parts[0], name) is not None]
        joined: dict[str, Any] = {
            name: np.concatenate([getattr(p, name) for p in parts]) for name in names
        }
        return replace(parts[0], **joined)

    def __len__(self) -> int:
        return len(self.rows)

    def __getitem__(self, which: Array | slice) -> Self:
        arrays = {name: getattr(self, name) for name in _BY_ROW}
        return replace(self, **{name: a[which] for name, a in arrays.items() if a is not None})

    @property
    def counts(self) -> Array:
        """(n,) The weights, or ones."""
        return np.ones(len(self)) if self.weights is None else self.weights

    def with_targets(self, targets: Array, values: Array, is_kept: Array) -> Self:
        """Return the rows that are kept and have weight, with their targets."""
        return replace(self, targets=targets, values=values)[is_kept & (self.counts > 0)]

    def at_most(self, n_rows: int) -> Self:
        """Return evenly spaced rows."""
        return self if len(self) <= n_rows else self[np.arange(n_rows) * len(self) // n_rows]

    def representative(self, sizes: Array, order: Array, n_rows: int) -> Self:
        """Return at most so many rows, whose weighted sums estimate those of all.

        They are taken at even steps along `order`, and the more often the greater their `sizes`.
        """
        if len(self) <= n_rows:
            return self
        reach = np.cumsum((self.counts * sizes)[order])
        steps = (np.arange(n_rows) + 0.5) * reach[-1] / n_rows
        rows = np.sort(order[np.searchsorted(reach, steps)])
        return replace(self[rows], weights=reach[-1] / n_rows / sizes[rows])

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

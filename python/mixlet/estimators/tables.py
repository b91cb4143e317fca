"""Users' tables as matrices of numbers, in which a category is its code and a gap is NaN."""

from __future__ import annotations

from typing import Any, TypeAlias

import numpy as np

from mixlet import _checks
from mixlet._checks import Array

# For each categorical column, its categories; a category's code is its place in that list.
Categories: TypeAlias = dict[int, list[Any]]


def find_categories(X: Any) -> Categories:
    """Return the values that occur in each categorical column of a pandas or polars frame."""
    return {
        j: sorted(set(_labels(_column(X, j))) - {None}, key=repr)
        for j, dtype in enumerate(X.dtypes if _is_frame(X) else ())
        if str(dtype).lower().startswith(("categor", "enum"))
    }


def as_matrix(X: Any, categories: Categories, name: str) -> Array:
    """Return an (n, n_columns) float array: `X` itself, if it is one."""
    if _is_frame(X) and not categories and set(map(str, X.dtypes)) in ({"float64"}, {"float32"}):
        X = np.asarray(X)  # pandas can give that without a copy
    if categories and not _is_frame(X):
        X = require_table(np.asarray(X, dtype=object), name)
    if _is_frame(X) or categories:
        matrix = np.empty(X.shape)
        for j in range(X.shape[1]):
            matrix[:, j] = _numbers(X, j, categories.get(j), name)
    else:
        matrix = _checks.floats(X, name)
    require_table(matrix, name)
    _checks.require_all(~np.isinf(matrix), matrix, name, "finite numbers, or NaN for a gap")
    return matrix


def require_table(array: Array, name: str) -> Array:
    """Return an array that has rows and columns. The messages are those of scikit-learn."""
    if array.ndim != 2:
        raise ValueError(
            f"{name} must have shape (n, n_features), not {array.shape}. Reshape your data with "
            f"{name}.reshape(-1, 1) if it has one feature, or {name}.reshape(1, -1) if one row"
        )
    if not array.size:
        what = "feature" if len(array) else "sample"
        raise ValueError(
            f"{name} has 0 {what}(s) (shape={array.shape}) while a minimum of 1 is required."
        )
    return array


def _is_frame(X: Any) -> bool:
    return hasattr(X, "columns") and hasattr(X, "dtypes")


def _column(X: Any, j: int) -> Any:
    return X.iloc[:, j] if hasattr(X, "iloc") else X[:, j]


def _numbers(X: Any, j: int, categories: list[Any] | None, name: str) -> Array:
    if categories is None:
        label = X.columns[j] if _is_frame(X) else j
        try:
            return _checks.floats(_column(X, j), f"{name}'s column {label!r}")
        except ValueError as error:
            raise ValueError(f"{error}. If it is categorical, give it that dtype") from None
    codes = {category: code for code, category in enumerate(categories)}
    return np.array([codes.get(label, np.nan) for label in _labels(_column(X, j))])


def _labels(column: Any) -> list[Any]:
    """Return a column's values as plain Python ones that a model file can hold, or None."""

    def plain(value: Any) -> Any:
        if value is None or type(value).__name__ in ("NAType", "NaTType") or value != value:
            return None
        value = value.item() if isinstance(value, np.generic) else value
        return value if isinstance(value, str | int | float) else str(value)

    values = column.to_list() if hasattr(column, "to_list") else column.tolist()
    known = {value: plain(value) for value in set(values)}
    return [known.get(value) for value in values]

"""Users' tables as matrices of numbers, in which a category is its code and a gap is NaN."""

from __future__ import annotations

import warnings
from collections.abc import Iterable
from typing import Any, TypeAlias

import numpy as np

from mixlet import _checks
from mixlet._checks import Array

# For each categorical column, its categories; a category's code is its place in that list.
Categories: TypeAlias = dict[int, list[Any]]


def find_categories(X: Any) -> Categories:
    """Return the values that occur in each categorical column of a pandas or polars frame."""
    return {
        j: sorted(set(labels(column)) - {None}, key=repr)
        for j, (_, column) in enumerate(_columns(X) if is_frame(X) else ())
        if str(column.dtype).lower().startswith(("categor", "enum"))
    }


def is_frame(X: Any) -> bool:
    """Return whether this is a data frame."""
    if hasattr(type(X), "collect_schema") and not hasattr(type(X), "iter_columns"):
        raise TypeError("a LazyFrame has no rows yet; call its collect()")
    return hasattr(type(X), "dtypes") and hasattr(X, "columns")


def as_matrix(X: Any, categories: Categories, name: str) -> Array:
    """Return an (n, n_columns) float array: `X` itself, if it is one."""
    if categories and not is_frame(X):
        X = _require_table(np.asarray(X, dtype=object), name)
    if categories or (is_frame(X) and not _holds_one_kind_of_float(X)):
        matrix = np.empty(X.shape)
        for j, (label, column) in enumerate(_columns(X)):
            matrix[:, j] = _numbers(column, categories.get(j), f"{name}'s column {label!r}")
    else:
        matrix = _checks.floats(X, name)
    _require_table(matrix, name)
    _checks.require_all(~np.isinf(matrix), matrix, name, "finite numbers, or NaN for a gap")
    return matrix


def _require_table(array: Array, name: str) -> Array:
    """Return an array that has rows and columns. The messages are those of scikit-learn."""
    if array.ndim != 2:
        raise ValueError(
            f"{name} must have shape (n, n_features), not {array.shape}. Reshape your data with "
            f"np.reshape({name}, (-1, 1)) if it has one feature, or (1, -1) if one row; for a "
            "Series, use to_frame()"
        )
    if not array.size:
        what = "feature" if len(array) else "sample"
        raise ValueError(
            f"{name} has 0 {what}(s) (shape={array.shape}) while a minimum of 1 is required."
        )
    return array


def _holds_one_kind_of_float(frame: Any) -> bool:
    """Return whether the frame can give its array whole, which pandas does without a copy."""
    names = ["Float64", "Float32"] if hasattr(frame, "iter_columns") else ["float64", "float32"]
    first, *others = set(frame.dtypes) or [None]
    return not others and str(first) in names


def _columns(table: Any) -> Iterable[tuple[Any, Any]]:
    """Return the labels and columns of an array, or of a polars or pandas frame."""
    if isinstance(table, np.ndarray):
        return enumerate(table.T)
    if hasattr(table, "iter_columns"):
        return zip(table.columns, table.iter_columns(), strict=True)
    return iter(table.items())


def _numbers(column: Any, categories: list[Any] | None, name: str) -> Array:
    if categories is None:
        try:
            return _checks.floats(column, name)
        except ValueError as error:
            raise ValueError(f"{error}. If it is categorical, give it that dtype") from None
    codes = {category: code for code, category in enumerate(categories)}
    given = labels(column)
    kinds = [{isinstance(v, str) for v in set(values) - {None}} for values in (given, categories)]
    if all(kinds) and kinds[0].isdisjoint(kinds[1]):
        warnings.warn(
            f"{name} has categories such as {categories[0]!r}, but holds values of another type, "
            "which all count as missing",
            stacklevel=2,
        )
    return np.array([codes.get(label, np.nan) for label in given])


def labels(column: Any) -> list[Any]:
    """Return a column's values as plain Python ones that a model file can hold, or None."""

    def plain(value: Any) -> Any:
        if value is None or type(value).__name__ in ("NAType", "NaTType") or value != value:
            return None
        value = value.item() if isinstance(value, np.generic) else value
        return value if isinstance(value, str | int | float) else str(value)

    values = column.to_list() if hasattr(column, "to_list") else column.tolist()
    known = {value: plain(value) for value in set(values)}
    return [known.get(value) for value in values]

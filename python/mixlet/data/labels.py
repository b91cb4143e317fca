"""Targets that are ordered categories."""

from collections.abc import Sequence
from typing import Any

import narwhals.stable.v2 as nw
import numpy as np

from mixlet import _checks
from mixlet._checks import Array
from mixlet.data.table import Distinct


def ordered_levels(y: Any) -> dict[int, list[Any]]:
    """Return the levels, in order, of each column of y whose type gives them one."""
    if getattr(y, "ordered", False):  # a bare pandas.Categorical
        return {0: y.categories.tolist()}
    return {
        j: column.cat.get_categories().to_list()
        for j, column in enumerate(_columns(y))
        if nw.is_ordered_categorical(column)
    }


def target_names(y: Any) -> list[str]:
    """Return the names of y's columns, or none if it has none."""
    names = [column.name for column in _columns(y)]
    return list(map(str, names)) if all(isinstance(name, str) and name for name in names) else []


def as_numbers(y: Any, families: Sequence[Any]) -> Any:
    """Return values of the targets, with each label of an `Integer` family as its number."""
    is_numeric = isinstance(y, np.ndarray) and y.dtype.kind in "fiubV"
    if is_numeric or not any(getattr(family, "labels", ()) for family in families):
        return y
    cells: Array = np.array(y, dtype=object)
    for family, column in zip(families, cells.reshape(-1, len(families)).T, strict=True):
        if labels := getattr(family, "labels", ()):
            numbers = {label: family.low + i * family.step for i, label in enumerate(labels)}
            values, which = Distinct.of(column.tolist())
            is_known = np.array([v in numbers or not isinstance(v, str) for v in values])
            _checks.require_all(is_known[which], column, "y", f"one of {list(labels)}")
            column[:] = np.array([numbers.get(v, v) for v in values], dtype=object)[which]
    return _checks.floats(cells, "y")


def _columns(y: Any) -> list[Any]:
    opened = nw.from_native(y, allow_series=True, pass_through=True)
    if isinstance(opened, nw.DataFrame):
        return list(opened.iter_columns())
    return [opened] if isinstance(opened, nw.Series) else []

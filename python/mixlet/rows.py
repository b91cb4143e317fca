"""Arrays as the core reads them."""

from __future__ import annotations

from collections.abc import Sequence
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import ArrayLike

from mixlet import _checks, _core
from mixlet._checks import Array


class Feature(NamedTuple):
    """One network input, made from one column: ``clip((x - center) * factor, low, high)``.

    With the right numbers that is a scaled value, one piece of a piecewise-linear code, or a flag
    for missingness.

    Attributes
    ----------
    column : int
    center, factor, low, high : float
    missing : float
        The input's value where x is NaN.
    is_match : bool
        If so, the input is instead `high` where x equals `center`, and `low` elsewhere.
    noise : float
        The standard deviation of Gaussian noise that SGD and Adam add afresh in each batch.
    """

    column: int
    center: float = 0.0
    factor: float = 1.0
    low: float = -1e30
    high: float = 1e30
    missing: float = 0.0
    is_match: bool = False
    noise: float = 0.0


class RowView:
    """Some rows of an array, transformed as they are read. It goes wherever `X` goes.

    Hold-outs, scaling and binning then need no copy of a large or memory-mapped array.

    Parameters
    ----------
    array : array_like of shape (n, n_columns)
    indices : array_like of int, shape (m,), optional
        The rows to use. The targets that go with the view have m rows.
    features : sequence of Feature, optional
        The network's inputs. By default they are the columns as they are.

    Attributes
    ----------
    shape : (int, int)
        The number of rows and of inputs.
    """

    def __init__(
        self,
        array: ArrayLike,
        indices: ArrayLike | None = None,
        features: Sequence[Feature] | Array = (),
    ) -> None:
        array = _checks.floats(array, "array")
        if array.ndim != 2:
            raise ValueError(f"array must have shape (n, n_columns), not {array.shape}")
        if indices is not None:
            indices = np.asarray(indices)
            if indices.ndim != 1 or indices.dtype.kind not in "iu":
                raise ValueError("indices must be a 1-D array of integers")
            indices = indices.astype(np.intp, copy=False)
        features = _checks.finite(features, "features")
        if features.size and features.shape[1:] != (len(Feature._fields),):
            raise ValueError("features must be a sequence of Feature")
        self.shape = (len(array if indices is None else indices), len(features) or array.shape[1])
        self._view = _core.View(array, indices, features)
        self._recipe = array, indices, features

    def __len__(self) -> int:
        return self.shape[0]

    def __getitem__(self, rows: slice) -> RowView:
        array, indices, features = self._recipe
        if indices is None:
            return RowView(array[rows], None, features)
        return RowView(array, indices[rows], features)

    def rows(self) -> Array:
        """Return the (m, n_columns) rows in use, before any features are made."""
        array, indices, _ = self._recipe
        return array if indices is None else array[indices]

    def __reduce__(self) -> tuple[type, tuple[Any, ...]]:
        return RowView, self._recipe


def as_rows(values: Any, name: str, width: int) -> tuple[Array | _core.View, int]:
    """Return `values` in the core's form, and their number of rows. The core checks each value."""
    rows: Array | _core.View
    if isinstance(values, RowView):
        rows, shape = values._view, values.shape
    else:
        rows = _checks.floats(values, name)
        shape = rows.shape
    if shape[1:] != (width,) and not (width == 1 and len(shape) == 1):
        expected = "(n,) or (n, 1)" if width == 1 else f"(n, {width})"
        hint = f"; for one row, pass [{name}]" if shape == (width,) else ""
        raise ValueError(f"{name} must have shape {expected}, not {shape}{hint}")
    if shape[0] == 0:
        raise ValueError(f"{name} has no rows")
    return rows, shape[0]

"""Arrays as the core reads them."""

from collections.abc import Sequence
from dataclasses import dataclass, field
from functools import cached_property
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import ArrayLike, DTypeLike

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


@dataclass(frozen=True, eq=False)
class Curve:
    """A column that is derived from another, x, as it is read. NaN stays NaN.

    Attributes
    ----------
    column : int
    step : float
        Unless it is 0, x first becomes its number of whole steps.
    period : float
        Unless it is 0, x then becomes its remainder after whole periods.
    knots, values : ndarray of shape (m,)
        Unless they are empty, x then becomes ``np.interp(x, knots, values)``.
    """

    column: int
    step: float = 0.0
    period: float = 0.0
    knots: Array = field(default_factory=lambda: np.empty(0))
    values: Array = field(default_factory=lambda: np.empty(0))


@dataclass(frozen=True, eq=False)
class Features:
    """All the inputs of a network. As an array, it is its `table`.

    Attributes
    ----------
    table : ndarray of shape (n_inputs, 8)
        A `Feature` in each row. Its column -1 is the first curve, -2 the second, and so on.
    curves : list of Curve
    """

    table: Array
    curves: list[Curve] = field(default_factory=list)

    def __post_init__(self) -> None:
        # They can also come from a file. The core checks the columns.
        arrays = [self.table, *(a for curve in self.curves for a in (curve.knots, curve.values))]
        is_table = not self.table.size or self.table.shape[1:] == (len(Feature._fields),)
        if not is_table or not np.isfinite(np.concatenate(arrays, axis=None)).all():
            raise ValueError("features must be a sequence of Feature, with finite numbers")

    def __len__(self) -> int:
        return len(self.table)

    def __getitem__(self, index: Any) -> Any:
        return self.table[index]

    def __array__(self, dtype: DTypeLike | None = None, copy: bool | None = None) -> Array:
        return np.array(self.table, dtype, copy=copy)

    def __reduce__(self) -> tuple[type, tuple[Any, ...]]:
        return Features, (self.table, self.curves)

    @property
    def shape(self) -> tuple[int, ...]:
        """That of the table."""
        return self.table.shape

    @property
    def columns(self) -> Array:
        """(n_inputs,) The column of the data that each input is made from."""
        sources = self.table[:, 0].astype(int)
        return np.array([j if j >= 0 else self.curves[-1 - j].column for j in sources])

    @cached_property
    def core(self) -> _core.Features:
        """The core's copy."""
        curves = [(c.column, c.step, c.period, c.knots, c.values) for c in self.curves]
        return _core.Features(self.table, curves)


class RowView:
    """Some rows of an array, transformed as they are read. It goes wherever `X` goes.

    Hold-outs, scaling and binning then need no copy of a large or memory-mapped array.

    Parameters
    ----------
    array : array_like of shape (n, n_columns)
    indices : array_like of int, shape (m,), optional
        The rows to use. The targets that go with the view have m rows.
    features : sequence of Feature, or a member's `features`, optional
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
        features: Sequence[Feature] | Array | Features = (),
    ) -> None:
        array = _checks.floats(array, "array")
        if array.ndim != 2:
            raise ValueError(f"array must have shape (n, n_columns), not {array.shape}")
        if indices is not None:
            indices = np.asarray(indices)
            if indices.ndim != 1 or indices.dtype.kind not in "iu":
                raise ValueError("indices must be a 1-D array of integers")
            indices = indices.astype(np.intp, copy=False)
        if not isinstance(features, Features):
            features = Features(_checks.finite(features, "features"))
        self.shape = (len(array if indices is None else indices), len(features) or array.shape[1])
        self._view = _core.View(array, indices, features.core)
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

    def inputs(self, dtype: DTypeLike = "float64") -> Array:
        """Return the (m, n_inputs) inputs that a network would get, as float64 or float32."""
        return (self._view.read32 if np.dtype(dtype) == np.float32 else self._view.read64)(1)

    def __reduce__(self) -> tuple[type, tuple[Any, ...]]:
        return RowView, self._recipe


class HidingView(RowView):
    """Ready inputs, of which SGD and Adam hide some afresh in each batch.

    Those with the same number in `columns` go together, unless it is negative, and take their
    `values`. A row's rate is `rate` times the square of a uniform draw.
    """

    def __init__(self, inputs: Array, columns: Array, values: Array, rate: float) -> None:
        super().__init__(inputs)
        self._view.hide(columns.tolist(), values.tolist(), rate)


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

"""A user's frame, array or list of rows, behind one interface. Frames go through narwhals."""

from collections.abc import Iterable
from functools import cached_property
from numbers import Integral
from typing import Any, NamedTuple

import narwhals.stable.v2 as nw
import numpy as np

from mixlet import _checks
from mixlet._checks import Array
from mixlet.data import cells

_FEW_ROWS = 16  # whose cells take less time to fetch than a frame's columns do


class Distinct(NamedTuple):
    """A column as its different values, in order of appearance, and which is in each row."""

    values: list[Any]
    which: Array

    @classmethod
    def of(cls, items: list[Any]) -> Distinct:
        """Number the items."""
        places = {value: i for i, value in enumerate(dict.fromkeys(items))}
        return cls(list(places), np.fromiter(map(places.__getitem__, items), np.intp, len(items)))

    def describe(self, i: int) -> str:
        """Name a value, and the first row that has it."""
        return f"{self.values[i]!r} in row {np.argmax(self.which == i)}"


class Table:
    """Rows and columns of anything.

    Attributes
    ----------
    name : str
        That of the argument, for messages.
    source : data frame or ndarray
    shape : (int, int)
    """

    def __init__(self, X: Any, name: str) -> None:
        self.name, self._distinct, X = name, dict[int, Distinct](), local(X)
        opened = X if isinstance(X, np.ndarray) else nw.from_native(X, pass_through=True)
        if isinstance(opened, nw.LazyFrame):
            raise TypeError(f"{name} is lazy, and has no rows yet; call its collect()")
        self._frame = opened if isinstance(opened, nw.DataFrame) else None
        self.source: Any = _as_array(X, name) if self._frame is None else X
        self.shape: tuple[int, int] = self.source.shape
        _require_cells(self.shape, name)

    @property
    def is_frame(self) -> bool:
        """Whether it has named columns."""
        return self._frame is not None

    @cached_property
    def labels(self) -> list[Any]:
        """The columns' names, or for an array their positions."""
        return list(range(self.shape[1])) if self._frame is None else self._frame.columns

    def title(self, j: int) -> str:
        """Name a column for a message."""
        return f"{self.name}'s column {self.labels[j]!r}"

    def storage(self, j: int) -> str:
        """Return the kind that a column's type says it holds, "levels", or "objects"."""
        if self._frame is None:
            kinds = {"M": "date", "m": "duration"} | dict.fromkeys("fiub", "number")
            return kinds.get(self.source.dtype.kind, "objects")
        dtype = self._dtypes[j]
        if dtype.is_numeric() or dtype == nw.Boolean:
            return "number"
        if dtype in (nw.Datetime, nw.Date):
            return "instant" if getattr(dtype, "time_zone", None) else "date"
        if dtype in (nw.Categorical, nw.Enum):
            return "levels"
        return "duration" if dtype == nw.Duration else "objects"

    def block(self, has_only_numbers: bool) -> Array | None:
        """Return all the cells at once, where that is quicker than column by column."""
        frame, is_short = self._frame, self.shape[0] <= _FEW_ROWS
        if frame is None:
            return np.asarray(self.source)
        if frame.implementation.is_pandas():  # it hands over a block of floats without a copy
            if has_only_numbers or is_short:
                return np.asarray(self.source.to_numpy(None if has_only_numbers else object))
        elif is_short:
            return np.array(frame.rows(), dtype=object)
        elif has_only_numbers and len(set(self._dtypes)) == 1 and self._dtypes[0].is_float():
            return frame.to_numpy()
        return None

    def numbers(self, j: int) -> Array:
        """Return a column whose `storage` is one of `cells.KINDS`, with NaN for gaps."""
        kind = self.storage(j)
        if self._frame is None:
            values = self.source[:, j]
        elif kind == "number":
            values = self._column(j).cast(nw.Float64).to_numpy()
        elif kind == "instant":
            values = (
                self._column(j).dt.convert_time_zone("UTC").dt.replace_time_zone(None).to_numpy()
            )
        else:
            values = self._column(j).to_numpy()
        if kind == "number":
            return np.asarray(values)
        stamps = values.astype("m8[us]" if kind == "duration" else "M8[us]")
        return np.asarray(cells.seconds(stamps))

    def distinct(self, j: int, block: Array | None = None) -> Distinct:
        """Return a column of any type."""
        if j not in self._distinct:
            block = self.source if self._frame is None else block
            if block is None:
                items = self._column(j).to_list()
            else:
                items = list(block[:, j]) if block.dtype.kind in "mM" else block[:, j].tolist()
            try:
                self._distinct[j] = Distinct.of(items)
            except TypeError as error:
                raise TypeError(
                    f"{self.title(j)} is nested ({error}); each cell of the argument must be a "
                    "string, a number or a date"
                ) from None
        return self._distinct[j]

    def positions(self, chosen: Any, name: str) -> list[int]:
        """Return the columns that an argument gives by name, by position, or as a mask."""
        is_many = isinstance(chosen, Iterable) and not isinstance(chosen, str)
        items, n = list(chosen) if is_many else [chosen], self.shape[1]
        if len(items) == n and all(isinstance(item, bool | np.bool_) for item in items):
            return np.flatnonzero(items).tolist()
        if unknown := [
            item for item in items if not isinstance(item, Integral) and item not in self.labels
        ]:
            raise ValueError(f"{name} names {unknown[0]!r}, which is no column of {self.name}")
        return [
            _checks.count(item, f"each position in {name}", -n, n - 1) % n
            if isinstance(item, Integral)
            else self.labels.index(item)
            for item in items
        ]

    def crossed(self, rows: Array, j: int, donors: Array) -> Any:
        """Return these rows in the table's own type, but with column j from the donors."""
        if self._frame is None:
            crossed = self.source[rows]
            crossed[:, j] = self.source[donors, j]
            return crossed
        return (
            nw.maybe_reset_index(self._frame[rows])
            .with_columns(nw.maybe_reset_index(self._column(j)[donors]))
            .to_native()
        )

    @cached_property
    def _dtypes(self) -> list[Any]:
        assert self._frame is not None
        return self._frame.schema.dtypes()

    def _column(self, j: int) -> Any:
        assert self._frame is not None
        return self._frame.get_column(self.labels[j])


def local(values: Any) -> Any:
    """Return the values, computed if they are a Dask collection."""
    return values.compute() if hasattr(values, "__dask_graph__") else values


def frame_like(X: Any, columns: dict[str, Array]) -> Any:
    """Return a frame of X's own library and index; if X is no frame, of pandas."""
    opened = nw.from_native(X, pass_through=True)
    if not isinstance(opened, nw.DataFrame):
        return nw.from_dict(columns, backend="pandas").to_native()
    frame = nw.from_dict(columns, backend=opened.implementation).to_native()
    return frame if (index := nw.maybe_get_index(opened)) is None else frame.set_axis(index)


def require_same_order(X: Any, other: Any, names: tuple[str, str]) -> None:
    """Refuse two pandas objects whose rows have the same labels, but in different places."""
    pair = [nw.from_native(one, allow_series=True, pass_through=True) for one in (X, other)]
    if not all(isinstance(one, nw.DataFrame | nw.Series) for one in pair):
        return
    ours, theirs = map(nw.maybe_get_index, pair)
    if ours is None or theirs is None or ours.equals(theirs):
        return
    if ours.isin(theirs).all() and theirs.isin(ours).all():
        first, second = names
        raise ValueError(
            f"{first} and {second} have the same index labels in another order. To pair rows by "
            f"label, pass {second}.loc[{first}.index]; by position, {second}.to_numpy()"
        )


def _as_array(X: Any, name: str) -> Array:
    if isinstance(X, np.ma.MaskedArray) and X.dtype.kind not in "fiub":
        return np.where(np.ma.getmaskarray(X), np.array(None), X.data.astype(object))
    if isinstance(X, list | tuple):
        try:
            array = np.asarray(X)
        except ValueError as error:
            raise ValueError(f"{name} must be a rectangular table: {error}") from None
        X = np.array(X, dtype=object) if array.dtype.kind in "US" else array
    elif not hasattr(X, "tocsr"):
        X = np.asanyarray(X)
    return np.asarray(X) if X.dtype.kind in "OUSTmM" else _checks.floats(X, name)


def _require_cells(shape: tuple[int, ...], name: str) -> None:
    """The messages are those that scikit-learn's users know."""
    if len(shape) != 2:
        raise ValueError(
            f"{name} must have shape (n, n_features), not {shape}. Reshape your data with "
            f"np.reshape({name}, (-1, 1)) if it has one feature, or (1, -1) if one row; for a "
            "Series, use to_frame()"
        )
    if 0 in shape:
        what = "feature" if shape[0] else "sample"
        raise ValueError(
            f"{name} has 0 {what}(s) (shape={shape}) while a minimum of 1 is required."
        )

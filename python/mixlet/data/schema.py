"""How each column is read. A table becomes one matrix of floats, with NaN for a gap."""

import math
import warnings
from collections import Counter
from contextlib import suppress
from dataclasses import dataclass, field
from functools import cached_property
from typing import Any

import numpy as np

from mixlet import _checks, tuning
from mixlet._checks import Array
from mixlet._plain import Plain
from mixlet.data import cells
from mixlet.data.table import Distinct, Table

UNSEEN = -1.0  # the code of a level that training did not have


@dataclass(frozen=True)
class Column(Plain):
    """One column of the training data.

    Attributes
    ----------
    kind : str
        "number"; "date", "instant", "time" or "duration", which become seconds; "levels", each of
        which becomes its place in `levels`; "codes", which are levels that came as plain numbers;
        or "unused".
    levels : list
    unseen : float
        What any other level becomes.
    """

    kind: str = "number"
    levels: list[cells.Label] = field(default_factory=list)
    unseen: float = UNSEEN

    def __post_init__(self) -> None:
        _checks.choice(self.kind, "a column's kind", [*cells.KINDS, "levels", "codes", "unused"])
        if not all(isinstance(value, str | int | float) for value in [*self.levels, self.unseen]):
            raise ValueError("a column's levels must be plain values")

    @property
    def has_levels(self) -> bool:
        """Whether its values have no order."""
        return self.kind in ("levels", "codes")

    @classmethod
    def infer(cls, table: Table, j: int, is_declared: bool) -> Column:
        """Decide how to read a column. One that is declared categorical has levels."""
        storage = table.storage(j)
        if storage in cells.KINDS and not is_declared:
            return cls(storage)
        values, which = table.distinct(j)
        labels = list(map(cells.label, values))
        levels = sorted({label for label in labels if label is not None}, key=repr)
        if is_declared or storage == "levels":
            return cls("codes" if storage == "number" else "levels", levels)

        kinds = Counter(cells.meaning(value)[0] for value in values)
        del kinds["gap"]
        n_values, n_text = kinds.total(), kinds.pop("text", 0)
        n_numeric = (
            sum(cells.meaning(value)[0] in kinds or cells.looks_numeric(value) for value in values)
            if n_text
            else n_values
        )
        if not n_text or (n_values > tuning.FEW_LABELS and n_numeric >= tuning.MOSTLY * n_values):
            return cls(kinds.most_common(1)[0][0] if kinds else "number")
        n_filled = np.array([label is not None for label in labels])[which].sum()
        return cls("unused") if len(levels) == n_filled > 1 else cls("levels", levels)

    def read(self, table: Table, j: int, block: Array | None) -> Array | float:
        """Return the (n,) numbers. `block` is the table's, if it gave one."""
        if self.kind == "unused":
            return math.nan
        if (block is None or block.dtype != object) and table.storage(j) == self.kind != "levels":
            return table.numbers(j)
        column = table.distinct(j, block)
        convert = self._codes if self.has_levels else self._numbers
        return np.array(convert(column, table, j), dtype=np.float64)[column.which]

    def _numbers(self, column: Distinct, table: Table, j: int) -> list[float]:
        meanings = list(map(cells.meaning, column.values))
        for i, (kind, _) in enumerate(meanings):
            if kind not in (self.kind, "gap"):
                raise ValueError(
                    f"{table.title(j)} has {column.describe(i)}; expected {cells.KINDS[self.kind]}."
                    " Convert the column (text must be like 1234.5 or 2024-12-31 23:59), or if it "
                    "holds labels, name it in categorical_features"
                )
        return [number for _, number in meanings]

    def _codes(self, column: Distinct, table: Table, j: int) -> list[float]:
        labels = list(map(cells.label, column.values))
        codes = [self._code(label) for label in labels]
        if unseen := [i for i, code in enumerate(codes) if code is None]:
            self._check_unseen(column, labels, unseen, table, j)
        return [self.unseen if code is None else code for code in codes]

    def _code(self, label: cells.Label | None) -> float | None:
        if label is None:
            return math.nan
        code = self._places.get(label)
        return self._places_by_number.get(_rounded(label)) if code is None else code

    def _check_unseen(
        self, column: Distinct, labels: list[Any], unseen: list[int], table: Table, j: int
    ) -> None:
        """Catch the unseen levels that are more likely mistakes."""
        given = {label for label in labels if label is not None}
        is_text = [{isinstance(label, str) for label in side} for side in (given, self.levels)]
        are_codes = self.kind == "levels" and all(v in range(-1, len(self.levels)) for v in given)
        if (are_codes and table.storage(j) != "levels") or (
            self.levels and is_text[0].isdisjoint(is_text[1]) and _rounded(self.levels[0]) is None
        ):
            raise ValueError(
                f"{table.title(j)} has {column.describe(unseen[0])}, but was fitted on levels such "
                f"as {self.levels[0]!r}; pass the labels, not their codes"
            )
        for i in unseen:
            if (known := self._spellings.get(str(labels[i]).strip().casefold())) is not None:
                warnings.warn(
                    f"{table.title(j)} has {column.describe(i)}, which counts as an unseen level; "
                    f"training had {known!r}",
                    stacklevel=2,
                )
                return

    @cached_property
    def _places(self) -> dict[cells.Label, int]:
        return {level: code for code, level in enumerate(self.levels)}

    @cached_property
    def _places_by_number(self) -> dict[float | None, int]:
        """So that 0.1 is one level as text, float32 and float64."""
        places = {_rounded(level): code for level, code in self._places.items()}
        places.pop(None, None)
        return places

    @cached_property
    def _spellings(self) -> dict[str, cells.Label]:
        return {str(level).strip().casefold(): level for level in self.levels}


@dataclass(frozen=True)
class Schema(Plain):
    """The columns of the training data."""

    columns: list[Column]

    def __post_init__(self) -> None:
        # A schema can also come from a file.
        if not isinstance(self.columns, list) or {*map(type, self.columns)} != {Column}:
            raise ValueError("a schema must be a list of columns")

    @classmethod
    def infer(cls, table: Table, categorical_features: Any) -> Schema:
        """Decide how to read each column."""
        chosen = [] if categorical_features is None else categorical_features
        declared = set(table.positions(chosen, "categorical_features"))
        return cls([Column.infer(table, j, j in declared) for j in range(table.shape[1])])

    def read(self, table: Table) -> Array:
        """Return the (n, n_columns) matrix: the table's own array, if it is one of floats."""
        numbers, others = self._groups
        block = table.block(has_only_numbers=not others)
        if block is not None and not others and block.dtype.kind in "fiub":
            matrix = _checks.floats(block, table.name)
        else:
            matrix, pending = np.empty(table.shape), range(table.shape[1])
            if block is not None and block.dtype.kind in "Of":
                with suppress(TypeError, ValueError):  # otherwise each column says what is wrong
                    matrix[:, numbers], pending = block[:, numbers], others  # type: ignore[assignment]
            for j in pending:
                matrix[:, j] = self.columns[j].read(table, j, block)
        _checks.require_all(
            ~np.isinf(matrix), matrix, table.name, "finite numbers, or NaN for a gap"
        )
        return matrix

    @cached_property
    def _groups(self) -> tuple[Array, list[int]]:
        """The places of the plain numbers, and of the other columns."""
        is_number = np.array([column.kind == "number" for column in self.columns])
        return np.flatnonzero(is_number), np.flatnonzero(~is_number).tolist()


def _rounded(label: cells.Label) -> float | None:
    kind, number = cells.meaning(label)
    if kind != "number":
        return None
    return number if number.is_integer() else float(np.float32(number))

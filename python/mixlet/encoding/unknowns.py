"""Gaps and levels of which training saw too few to learn what they mean."""

from dataclasses import dataclass, replace
from typing import Self

import numpy as np

from mixlet import tuning
from mixlet._checks import Array
from mixlet.data.dataset import Dataset, distinct
from mixlet.data.rows import Curve, Feature
from mixlet.data.schema import UNSEEN
from mixlet.encoding.columns import GAP_FLAG, Encoding, Input


@dataclass(frozen=True)
class Unknowns:
    """The columns in which a gap or an unseen level would be a surprise.

    Attributes
    ----------
    flags : dict
        For each such column, an input that is 1 where the surprise happens.
    hidden : ndarray of shape (n_columns,)
        The value that hides each column: NaN, or the code of an unseen level.
    """

    flags: dict[int, Input]
    hidden: Array

    @classmethod
    def find(cls, data: Dataset, encodings: list[Encoding]) -> Self:
        """Count each column's gaps, and its levels of one row, which foretell unseen ones."""
        flags, hidden = {}, np.full(len(encodings), np.nan)
        for j, (column, encoding) in enumerate(zip(data.schema.columns, encodings, strict=True)):
            if not encoding.inputs["soft"]:
                continue
            values = data.column(j)
            lacks_gaps = int(np.isnan(values).sum()) < tuning.ROWS_TO_LEARN
            if column.has_levels and np.sum(distinct(values, None)[1] == 1) < tuning.ROWS_TO_LEARN:
                flag = Feature(0, UNSEEN, 1, 0, 1, missing=lacks_gaps, is_match=True)
                flags[j], hidden[j] = Input(flag, Curve(j)), UNSEEN
            elif lacks_gaps:
                flags[j] = Input(GAP_FLAG, Curve(j))
        return cls(flags, hidden)

    def flagged(self, encodings: list[Encoding]) -> list[Encoding]:
        """Return the encodings with these flags, in place of any for gaps that they cover."""
        result = list(encodings)
        for j, flag in self.flags.items():
            inputs = {
                shape: [
                    one for one in old if not (flag.feature.missing and one.feature == GAP_FLAG)
                ]
                for shape, old in encodings[j].inputs.items()
            }
            result[j] = replace(encodings[j], inputs=inputs) + Encoding.of([flag])
        return result

    def hide_some(self, data: Dataset, random: np.random.Generator) -> Dataset:
        """Return a copy of the rows, each with one or more of these columns hidden."""
        columns, n = np.array(list(self.flags)), len(data)
        rates = tuning.MOST_HIDDEN * random.uniform(size=(n, 1)) ** 2
        is_hidden = random.uniform(size=(n, len(columns))) < rates
        is_hidden[np.arange(n), random.integers(len(columns), size=n)] = True
        matrix = data.matrix[data.rows].astype(np.float64)
        matrix[:, columns] = np.where(is_hidden, self.hidden[columns], matrix[:, columns])
        return replace(data, matrix=matrix, rows=np.arange(n))

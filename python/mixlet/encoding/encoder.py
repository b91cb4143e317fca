"""One member's inputs, fitted on its own training rows so that level effects cannot leak."""

from dataclasses import dataclass
from typing import Self

import numpy as np

from mixlet import _core, tuning
from mixlet._checks import Array
from mixlet.data.dataset import Dataset
from mixlet.data.folds import deal
from mixlet.data.rows import Features
from mixlet.encoding.columns import NOTHING, Encoding, Levels, as_features, lookup, values_of
from mixlet.encoding.effects import level_effects


@dataclass(frozen=True)
class Encoder:
    """The inputs of one network.

    Attributes
    ----------
    features : Features
        They make the inputs of any new row.
    numbers : ndarray
        The places of the inputs that are quantities.
    training_inputs : ndarray of shape (n, n_inputs)
        Those of the training rows, in which no row's own target has a part.
    """

    features: Features
    numbers: Array
    training_inputs: Array

    @classmethod
    def fit(
        cls,
        encodings: list[Encoding],
        data: Dataset,
        guide: Array,
        shape: str,
        numbers_have_levels: bool,
        dtype: str,
        seed: int,
    ) -> Self:
        """Fit on rows whose targets are summed up by the (n, any) standardised `guide`."""
        inputs = [one for encoding in encodings for one in encoding.inputs[shape]]
        inputs = inputs or [NOTHING]
        matrix = data.view(as_features(inputs)).inputs(dtype)
        numbers = np.flatnonzero([one.is_number for one in inputs])
        candidates = [
            found
            for encoding in encodings
            for found in encoding.levels
            if numbers_have_levels or not found.is_ordered
        ]
        if candidates:
            codes = [_codes(found, data) for found in candidates]
            folds = deal(data, tuning.N_INNER_FOLDS, None, seed)
            effects = level_effects(codes, matrix[:, numbers], guide, data.counts, folds)
            columns = []
            for found, places, of_column in zip(candidates, codes, effects, strict=True):
                for heights, cross_fitted in of_column:
                    spread = np.sqrt(np.mean(cross_fitted**2)) or 1.0
                    padded = np.pad(heights[1:], (0, len(found.keys) + 1 - len(heights)))
                    inputs.append(lookup(found, padded / spread))
                    columns.append((places > 0) * cross_fitted / spread)
            matrix = np.column_stack([matrix, *(column.astype(dtype) for column in columns)])
        return cls(as_features(inputs), numbers, matrix)

    def telling_numbers(self, guide: Array, count: int) -> Array:
        """Return at most so many of `numbers`: those that best foretell y or its square."""
        if len(self.numbers) <= count:
            return self.numbers
        step = -(-len(guide) // tuning.MOST_SURVEYED)
        inputs, targets = map(
            _with_squares, (self.training_inputs[::step, self.numbers], guide[::step])
        )
        strengths = (
            np.square(_core.matmul(inputs.T, targets)).sum(axis=1).reshape(2, -1).sum(axis=0)
        )
        return np.sort(self.numbers[np.argsort(-strengths, kind="stable")[:count]])

    def whiten(self) -> Array:
        """Decorrelate the numbers in `training_inputs`, and return the matrix that does it."""
        step = -(-len(self.training_inputs) // tuning.MOST_HELD_OUT)
        values = self.training_inputs[::step, self.numbers].astype(np.float64)
        moments = _core.matmul(values.T, values) / len(values)
        matrix = np.eye(len(self.features))
        ridge = np.full(len(self.numbers), tuning.RIDGE)
        matrix[np.ix_(self.numbers, self.numbers)] = _core.posterior_root(moments, ridge)
        for rows in np.array_split(self.training_inputs, 8 * step):
            rows[:] = _core.matmul(rows, matrix.T)
        return matrix


def _with_squares(values: Array) -> Array:
    columns = np.hstack([values, values**2], dtype=np.float64)
    return np.asarray((columns - columns.mean(axis=0)) / (columns.std(axis=0) + 1e-9))


def _codes(found: Levels, data: Dataset) -> Array:
    """Return each row's place among the keys, from 1; or 0 for a gap or any other value."""
    values = values_of(found.curve, data.column(found.curve.column))
    places = np.searchsorted(found.keys, values).clip(max=len(found.keys) - 1)
    return np.where(found.keys[places] == values, places + 1, 0)

"""Which rows to hold out together, when the user does not say."""

import numpy as np

from mixlet import tuning
from mixlet._checks import Array
from mixlet.data.copies import copy_groups, input_groups
from mixlet.data.dataset import Dataset
from mixlet.data.order import block_length, is_sorted
from mixlet.encoding.columns import Encoding
from mixlet.encoding.effects import linear_fitter
from mixlet.encoding.encoder import Encoder
from mixlet.heads.base import Head


def find_groups(
    head: Head, data: Dataset, encodings: list[Encoding], may_be_ordered: bool
) -> tuple[Array | None, str]:
    """Return each row's group, and the reason in words."""
    if may_be_ordered and (length := _block_length(head, data, encodings)) > 1:
        reason = f"blocks of {length} rows, because neighbouring rows have like errors"
        return np.arange(len(data)) // length, reason
    if (groups := input_groups(data)) is not None:
        return groups, "random, but rows with the same inputs stay together"
    if (groups := copy_groups(data)) is not None:
        return groups, "random, but copies of a row stay together"
    return None, "random, because nothing ties one row to another"


def _block_length(head: Head, data: Dataset, encodings: list[Encoding]) -> int:
    some = data[-tuning.MOST_SURVEYED :]
    guide = head.guide(some.targets)
    if len(some) < tuning.FEWEST_ORDERED or any(map(is_sorted, guide.T)):  # sorted by y
        return 1
    encoder = Encoder.fit(encodings, some, guide, "soft", False, "float64", 0)
    inputs, columns = encoder.training_inputs, encoder.features.columns
    fit = linear_fitter(inputs, np.ones(len(some)))
    residuals = np.column_stack([target - fit(target) for target in guide.T])
    unsorted = [j for j in np.unique(columns) if not is_sorted(some.column(j))]
    return block_length(residuals, inputs[:, np.isin(columns, unsorted)], len(data))

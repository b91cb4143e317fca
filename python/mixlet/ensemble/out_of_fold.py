"""The members' outputs on rows that they did not train on. Every choice is read from these."""

from collections.abc import Mapping, Sequence
from copy import copy
from typing import NamedTuple, Self

import numpy as np

from mixlet import tuning
from mixlet._checks import Array
from mixlet.heads.base import Head
from mixlet.losses import Loss
from mixlet.network.blocks import passthrough


class Entry(NamedTuple):
    """One recipe's (n, n_outputs) outputs at each stage, and the loss that they are for."""

    loss: Loss
    stages: Sequence[Array]


class Choice(NamedTuple):
    """How one recipe takes part in the ensemble."""

    stage: int
    steps: int  # of widening
    weight: float
    split: int = 0  # further steps for a few of the members, which gives the ensemble heavy tails

    def widening(self, is_wide: bool) -> float:
        """Return a member's amount for `Head.widen`."""
        return (self.steps + is_wide * self.split) * tuning.WIDENING_STEP


class Pool(NamedTuple):
    """Predictions, as far as the score needs them. A head may lack either part."""

    logs: Array | None  # (n,) log-likelihoods
    residuals: Array | None  # (n, n_targets) misses of the mean
    is_staged: float  # the share of it whose stage was chosen on these rows

    def blend(self, other: Pool, share: float) -> Pool:
        """Return the pool in which the other has this share, above 0 and below 1."""
        logs = residuals = None
        if self.logs is not None and other.logs is not None:
            top = np.maximum(self.logs, other.logs)  # several times faster than np.logaddexp
            logs = top + np.log(
                (1 - share) * np.exp(self.logs - top) + share * np.exp(other.logs - top)
            )
        if self.residuals is not None and other.residuals is not None:
            residuals = self.residuals + share * (other.residuals - self.residuals)
        return Pool(logs, residuals, self.is_staged + share * (other.is_staged - self.is_staged))


class OutOfFold:
    """Outputs by recipe, stage and row, with the rows' encoded targets and weights.

    The score of a pool is the mean negative log-likelihood, plus the logarithm of the mean's RMSE.
    The second is the same measure for a Gaussian of constant width, and minds what the first
    neglects: the mean of the rows that are noisy. Classes have no mean, so the root of their log
    loss takes the RMSE's place, under which a gain counts for more where there is little left.
    """

    def __init__(
        self, head: Head, entries: Mapping[str, Entry], targets: Array, weights: Array
    ) -> None:
        self.head, self.entries, self.targets = head, entries, targets
        self.shares = weights / weights.sum()
        self.n_rows = 1 / np.sum(self.shares**2)  # as many equal rows would tell as much
        self._predictions: dict[tuple[str, int, int], Pool] = {}
        self._residuals: dict[tuple[str, int], Array | None] = {}

    def with_entry(self, name: str, entry: Entry) -> Self:
        """Return the table with other outputs for one recipe, under the same loss."""
        other = copy(self)
        other.entries = {**self.entries, name: entry}
        other._predictions = {k: v for k, v in self._predictions.items() if k[0] != name}
        other._residuals = {k: v for k, v in self._residuals.items() if k[0] != name}
        return other

    def prediction(self, name: str, choice: Choice) -> Pool:
        """Return one recipe's."""
        narrow = self._widened(name, choice.stage, choice.steps)
        if not choice.split:
            return narrow
        wide = self._widened(name, choice.stage, choice.steps + choice.split)
        return narrow.blend(wide, tuning.WIDE_SHARE)

    def _widened(self, name: str, stage: int, steps: int) -> Pool:
        if (key := (name, stage, steps)) not in self._predictions:
            loss, stages = self.entries[name]
            reader = self.head.widen(passthrough(loss), steps * tuning.WIDENING_STEP)
            errors = self.head.errors(reader, stages[stage], self.targets)
            if (name, stage) not in self._residuals:
                self._residuals[name, stage] = self.head.residuals(stages[stage], self.targets)
            logs = None if errors is None else -np.fmin(errors, 1e30).astype(np.float64)
            self._predictions[key] = Pool(logs, self._residuals[name, stage], len(stages) > 1)
        return self._predictions[key]

    def pool(self, choices: Mapping[str, Choice]) -> Pool:
        """Return the pool of one or more predictions, by their relative weights."""
        (pool, total), *others = (
            (self.prediction(name, c), c.weight) for name, c in choices.items()
        )
        for prediction, weight in others:
            total += weight
            pool = pool.blend(prediction, weight / total)
        return pool

    def score(self, pool: Pool, penalty: float = 0.0) -> float:
        """Return the score, in nats for each row; lower is better. `penalty` is for all rows."""
        score = 0.0 if pool.logs is None else -np.einsum("n,n", self.shares, pool.logs)
        score += (penalty + tuning.OPTIMISM * pool.is_staged) / self.n_rows
        if pool.residuals is not None:
            squares = np.einsum("n,nl->l", self.shares, np.square(pool.residuals))
            score += np.log(squares + 1e-30).sum() / 2
        elif self.head.is_certain_at_best:
            score += np.log(score + 1 / self.n_rows) / 2
        return float(score)

"""Judging a recipe by its members' held-out rows: how long to train it, and how much to widen it.

A network goes on improving an ensemble's mean well after it has become too sure of itself, so
stopping each at its own best likelihood stops too early. Instead, a recipe's stage and widening are
chosen together, on the held-out rows of all its members. Members come in pairs that share those
rows, which shows how much their disagreement already widens the ensemble. One of a pair may be
widened more than the other, which gives the ensemble heavy tails.
"""

from __future__ import annotations

from dataclasses import dataclass, replace

import numpy as np

from mixlet._checks import Array
from mixlet.estimators.members import Trial
from mixlet.estimators.model import Member
from mixlet.estimators.tasks import Task

_WIDENING_PRIOR = 0.5  # the standard deviation of a widening, for when there are few rows


@dataclass(frozen=True)
class Calibration:
    """The choice for one recipe."""

    stage: int
    widenings: tuple[float, float]  # for alternate members
    losses: list[Array]  # for each fold, those of its rows
    optimism: float  # about how much the choosing has lowered their sum

    def apply(self, task: Task, trial: Trial, number: int) -> Member:
        """Return a recipe's member of the given number."""
        net = trial.member.network.copy(weights=trial.stages[self.stage])
        return replace(trial.member, network=task.widen(net, self.widenings[number % 2]))


def calibrate(
    task: Task, folds: list[list[Trial]], counts: list[Array], can_split: bool
) -> Calibration:
    """Choose for the members of each fold, whose held-out rows have weights of mean 1."""
    amounts = task.widenings
    splits = (0, 2, 4, 6) if can_split else (0,)
    options = np.array([(i, i + split) for split in splits for i in range(len(amounts) - split)])
    n_stages = min(len(trial.stages) for trials in folds for trial in trials)
    tables = []
    for trials in folds:
        # (member, stage, widening, row, width)
        table = task.pool(np.array([trial.assessments[:n_stages] for trial in trials]))
        if len(amounts) > 1:  # either member could be the wider one, so let both be both
            table = task.pool(
                np.stack([table[:, options[:, 0]], table[:, options[:, 1]]])[..., None]
            )
        tables.append(table)
    # (stage, option)
    totals = sum(np.einsum("son,n->so", table, c) for table, c in zip(tables, counts, strict=True))
    totals = totals + np.mean(amounts[options] ** 2, axis=1) / (2 * _WIDENING_PRIOR**2)
    stage, option = np.unravel_index(np.argmin(totals), totals.shape)
    losses = [table[stage, option] for table in tables]
    n_choices = (totals.shape[0] > 1) + (len(amounts) > 1)
    unit = task.loss_unit(np.concatenate(losses))
    return Calibration(int(stage), tuple(amounts[options[option]]), losses, n_choices * unit)

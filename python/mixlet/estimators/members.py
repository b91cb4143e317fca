"""Training one member, and assessing it on held-out rows at several stages of its training."""

from __future__ import annotations

from dataclasses import dataclass, replace

import numpy as np

from mixlet._checks import Array
from mixlet.estimators.model import Member
from mixlet.estimators.policy import Recipe
from mixlet.estimators.rows import Rows
from mixlet.estimators.screening import screen
from mixlet.estimators.tasks import Task
from mixlet.evidence import as_evidence
from mixlet.network import Network
from mixlet.training import Progress, train

STAGES = np.array([1, 2, 4, 8, 16, 32, 48, 64]) / 64  # fractions of the training


@dataclass
class Switch:
    """Lets the thread that gets Ctrl-C stop those that train."""

    is_on: bool = True

    def is_off(self) -> bool:
        """Return whether to stop."""
        return not self.is_on


@dataclass(frozen=True)
class Trial:
    """A trained member, before the choice of a stage and a widening."""

    member: Member
    stages: list[Array]  # its weights at each
    assessments: Array  # (stages, widenings, held-out rows, width), or empty


@dataclass(frozen=True)
class Job:
    """Everything that training one member needs, so that it can run anywhere."""

    task: Task
    recipe: Recipe
    features: Array
    start: Network | None  # for a warm start
    rows: Rows
    is_training: Array | slice
    held_out: Rows | None
    n_stages: int  # training stops after so many
    seed: int
    n_threads: int
    switch: Switch

    def run(self) -> Trial:
        """Train and assess."""
        task, recipe, rows = self.task, self.recipe, self.rows[self.is_training]
        if recipe.screens and self.start is None:
            kept = screen(
                task, rows.view(self.features), rows.T, rows.counts, self.seed, self.switch.is_off
            )
            return replace(
                self, features=self.features[kept], recipe=replace(recipe, screens=False)
            ).run()
        net = self._first_network()
        X, counts = rows.view(self.features), rows.counts
        if recipe.is_simple and counts is not None:
            counts = counts / counts.mean()  # the evidence takes their sum for the number of rows
        has_stages = self.held_out is not None and as_evidence(recipe.weight_decay) is None
        ends = np.ceil(STAGES[: self.n_stages] * recipe.max_iter).tolist() if has_stages else [0]
        stages: list[Array] = []

        def keep_stage(progress: Progress) -> bool:
            if progress.iteration in ends:
                stages.extend([net.weights] * ends.count(progress.iteration))
            return progress.iteration == ends[-1] < recipe.max_iter or self.switch.is_off()

        result = train(
            net,
            X,
            rows.T,
            recipe.solver,
            recipe.max_iter,
            sample_weight=counts,
            weight_decay=recipe.weight_decay,
            callback=keep_stage,
            progress=False,
            n_threads=self.n_threads,
            random_state=self.seed,
        )
        member = Member(recipe.name, self.features, net, 1.0, result.history)
        if recipe.is_simple:
            assert result.posterior is not None
            member = task.from_evidence(member, result.posterior, X, rows.T, counts)
        stages += [member.network.weights] * (len(ends) - len(stages))
        return Trial(member, stages, self._assess(member, stages))

    def _first_network(self) -> Network:
        recipe, task = self.recipe, self.task
        loss = task.evidence_loss if recipe.is_simple else task.loss
        if self.start is not None and self.start.n_outputs == loss.n_outputs:
            return Network._of(self.start.topology, loss, self.start.weights)
        net = Network.mlp(
            len(self.features),
            recipe.hidden,
            loss,
            activation=recipe.activation,
            skip=recipe.skip,
            dtype="float32" if recipe.needs_hold_out and not recipe.is_simple else "float64",
            random_state=self.seed,
        )
        task.initialise(net)
        return net

    def _assess(self, member: Member, stages: list[Array]) -> Array:
        if self.held_out is None or self.switch.is_off():
            return np.empty(0)
        X, T = self.held_out.view(self.features), self.held_out.T

        def assess(net: Network) -> list[Array]:
            widened = (self.task.widen(net, amount) for amount in self.task.widenings)
            return [self.task.assess(replace(member, network=wide), X, T) for wide in widened]

        return np.array([assess(member.network.copy(weights=weights)) for weights in stages])

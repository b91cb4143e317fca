"""Building an ensemble: recipes take turns to add members, and those that fall behind drop out."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import dataclass, field, replace
from math import ceil

import numpy as np
from joblib import Parallel, delayed, effective_n_jobs
from joblib.parallel import get_active_backend

from mixlet import _checks
from mixlet._checks import Array
from mixlet._progress import ProgressBar
from mixlet.estimators import policy
from mixlet.estimators.calibration import Calibration, calibrate
from mixlet.estimators.inputs import Inputs
from mixlet.estimators.members import STAGES, Job, Switch, Trial
from mixlet.estimators.model import Member
from mixlet.estimators.policy import Recipe
from mixlet.estimators.rows import Rows
from mixlet.estimators.tasks import Task


@dataclass
class _Entrant:
    """A recipe, and its members so far."""

    recipe: Recipe
    earlier: list[Member]  # for a warm start
    trials: list[Trial] = field(default_factory=list)
    n_stages: int = len(STAGES)
    lag: float = 0.0  # in standard errors behind the best

    @property
    def per_fold(self) -> int:
        return 1 if self.recipe.is_simple else 2


class Race:
    """One fit of an ensemble. `validation`, if given, takes the place of every fold."""

    def __init__(
        self,
        task: Task,
        inputs: Inputs,
        rows: Rows,
        validation: Rows | None,
        seed: int,
        n_folds: int,
        n_threads: int,
    ) -> None:
        self.task, self.inputs, self.rows, self.validation = task, inputs, rows, validation
        self.seed, self.n_folds, self.n_threads = seed, n_folds, n_threads
        # Dealing block by block keeps each row's fold when rows are appended for a warm start.
        blocks = np.random.default_rng(seed).random((ceil(len(rows) / n_folds), n_folds))
        self.folds = blocks.argsort(axis=1).ravel()[: len(rows)].astype(np.int8)
        self.n_distinct_folds = n_folds if validation is None else 1
        self.spent = 0.0

    def run(
        self,
        recipes: list[Recipe],
        n_members: int | None,
        earlier: Sequence[Member],
        progress: bool | None,
    ) -> list[Member]:
        """Return the members, with their weights: `n_members` of one recipe, if that is set."""
        if earlier:
            recipes = [r for r in recipes if any(m.recipe == r.name for m in earlier)] or recipes
        self.holds_out = self.validation is not None or (
            recipes[0].needs_hold_out
            and len(self.rows) >= max(policy.FEWEST_ROWS, self.n_folds)
            and self.n_folds > 1
        )
        if not self.holds_out:
            recipes = [min(recipes, key=lambda recipe: not recipe.is_simple)]
        alive = [_Entrant(r, [m for m in earlier if m.recipe == r.name]) for r in recipes]
        self.budget = policy.budget(len(self.rows), recipes)

        with ProgressBar(progress, 100, "%") as self.bar:
            n_folds = 0
            while len(alive) > 1 and self._goes_on(alive, n_folds, n_members):
                # A first look, with one member each, spares the hopeless a second.
                n_folds += any(entrant.trials for entrant in alive)
                self._train([(e, max(1, n_folds * e.per_fold)) for e in alive])
                alive = self._survivors(alive)
            # With too few held-out rows to drop it earlier, a recipe can end with next to no share.
            alive = [entrant for entrant in alive if entrant.lag < policy.NEGLIGIBLE_AT]
            if n_members is not None:
                alive = [min(alive, key=lambda entrant: entrant.lag)]
            if len(alive) == 1:
                self._train([(alive[0], n_members or self._affordable(alive[0]))])
            self.bar.show(100)

        shares = np.array([np.exp(-(entrant.lag**2)) for entrant in alive])
        members = []
        for entrant, share in zip(alive, shares / shares.sum(), strict=True):
            finished = self._finish(entrant, n_members)
            members += [replace(member, weight=float(share / len(finished))) for member in finished]
        return members

    def _goes_on(self, alive: list[_Entrant], n_folds: int, n_members: int | None) -> bool:
        if not alive[0].trials:
            return True
        if (
            n_members is not None
            and max(n_folds, 1) * len(self._held_out(0)) >= policy.ROWS_TO_CHOOSE
        ):
            return False
        if n_folds == 0:
            return True
        next_round = sum(entrant.per_fold * self._cost(entrant) for entrant in alive)
        n_next = (n_folds + 1) * sum(entrant.per_fold for entrant in alive)
        return (
            n_folds < policy.MOST_ROUNDS
            and n_next <= policy.MOST_IN_ALL
            and (self.spent + next_round / 2 <= self.budget or n_folds < self._fewest_folds())
        )

    def _affordable(self, entrant: _Entrant) -> int:
        if not self.holds_out:
            return 1 if entrant.recipe.is_simple else 4
        if entrant.recipe.is_simple:
            return max(len(entrant.trials), min(self.n_distinct_folds, policy.MOST_ROUNDS))
        n_pairs = int((len(entrant.trials) + (self.budget - self.spent) / self._cost(entrant)) // 2)
        n_pairs = min(max(n_pairs, self._fewest_folds()), policy.MOST_MEMBERS // 2)
        return max(len(entrant.trials), 2 * n_pairs)

    def _fewest_folds(self) -> int:
        """Return how many to use whatever they cost, since one small fold can be lucky."""
        needed = ceil(policy.ROWS_TO_TRUST / len(self._held_out(0)))
        return min(needed, self.n_distinct_folds, policy.MOST_ROUNDS)

    def _cost(self, entrant: _Entrant) -> float:
        recipe = entrant.recipe
        n_weights = (
            entrant.trials[0].member.network.n_weights
            if entrant.trials
            else recipe.n_weights(len(self.inputs.plain), self.task.loss.n_outputs)
        )
        share = 0.25 if recipe.is_simple else STAGES[entrant.n_stages - 1]
        return float(share * policy.cost(recipe, len(self.rows), n_weights))

    def _held_out(self, fold: int) -> Rows:
        if self.validation is not None:
            return self.validation[:: ceil(len(self.validation) / policy.MOST_HELD_OUT)]
        (rows,) = np.nonzero(self.folds == fold % self.n_folds)
        return self.rows[rows[:: ceil(len(rows) / policy.MOST_HELD_OUT)]]

    def _train(self, wanted: list[tuple[_Entrant, int]]) -> None:
        """Bring each entrant up to so many members."""
        turns = [
            (entrant, i) for entrant, count in wanted for i in range(len(entrant.trials), count)
        ]
        if not turns:
            return
        switch, n_jobs = Switch(), min(self.n_threads, len(turns))
        backend, _ = get_active_backend(prefer="threads")
        # Within one process the core shares the threads out, and the last job gets all of them.
        n_sharing = 1 if getattr(backend, "uses_threads", False) else effective_n_jobs(n_jobs)
        n_threads = max(1, self.n_threads // n_sharing)
        jobs = (self._job(entrant, i, n_threads, switch) for entrant, i in turns)
        try:
            return_as = "generator" if backend.supports_return_generator else "list"
            pool = Parallel(n_jobs, prefer="threads", return_as=return_as, batch_size=1)
            trials = pool(delayed(job.run)() for job in jobs)
            for trial, (entrant, _) in zip(trials, turns, strict=True):
                entrant.trials.append(trial)
                self.spent += self._cost(entrant)
                self.bar.show(min(99, int(100 * self.spent / self.budget)))
        finally:
            switch.is_on = False

    def _job(self, entrant: _Entrant, number: int, n_threads: int, switch: Switch) -> Job:
        recipe, fold = entrant.recipe, number // entrant.per_fold
        random = np.random.default_rng([self.seed, number, *recipe.name.encode()])
        features, start = self.inputs.plain, None
        if number < len(entrant.earlier):
            features, start = entrant.earlier[number].features, entrant.earlier[number].network
        elif recipe.n_bins:
            features = self.inputs.binned(recipe.n_bins, recipe.bin_noise, random)
        uses_folds = self.holds_out and self.validation is None
        return Job(
            self.task,
            recipe,
            features,
            start,
            self.rows,
            is_training=self.folds != fold % self.n_folds if uses_folds else slice(None),
            held_out=self._held_out(fold) if self.holds_out else None,
            n_stages=entrant.n_stages,
            seed=_checks.seed(random),
            n_threads=n_threads,
            switch=switch,
        )

    def _counts(self, n_folds: int) -> list[Array]:
        """Return the weights of the first folds' held-out rows, scaled to a mean of 1."""
        folds = [self._held_out(fold) for fold in range(n_folds)]
        counts = [np.ones(len(rows)) if rows.counts is None else rows.counts for rows in folds]
        return [c / np.concatenate(counts).mean() for c in counts]

    def _calibrate(self, entrant: _Entrant, can_split: bool) -> Calibration:
        folds: dict[int, list[Trial]] = {}
        for number, trial in enumerate(entrant.trials):
            folds.setdefault(number // entrant.per_fold % self.n_distinct_folds, []).append(trial)
        return calibrate(self.task, list(folds.values()), self._counts(len(folds)), can_split)

    def _survivors(self, alive: list[_Entrant]) -> list[_Entrant]:
        """Set each entrant's lag, and return those that are still in the race."""
        calibrations = [self._calibrate(entrant, not entrant.recipe.is_simple) for entrant in alive]
        counts = np.concatenate(self._counts(len(calibrations[0].losses)))
        for entrant, chosen in zip(alive, calibrations, strict=True):
            if len(counts) >= policy.ROWS_TO_SHORTEN:  # on noisy data, later members stop sooner
                entrant.n_stages = min(entrant.n_stages, chosen.stage + 3)
        losses = (
            np.array([np.concatenate(c.losses) + c.optimism / len(counts) for c in calibrations])
            * counts
        )
        gaps = losses - losses[losses.sum(axis=1).argmin()]
        errors = np.sqrt(np.sum((gaps - gaps.mean(axis=1, keepdims=True)) ** 2, axis=1))
        lags = gaps.sum(axis=1) / np.maximum(errors, 1e-300)
        lags = np.minimum(lags, 10) - [entrant.recipe.head_start for entrant in alive]
        for entrant, lag in zip(alive, lags - lags.min(), strict=True):
            entrant.lag = float(lag)
        is_enough = len(counts) >= min(policy.ROWS_TO_DROP, len(self.rows))
        return [entrant for entrant in alive if entrant.lag < policy.DROP_AT or not is_enough]

    def _finish(self, entrant: _Entrant, n_members: int | None) -> list[Member]:
        trials = entrant.trials[:n_members]
        if not self.holds_out:
            return [trial.member for trial in trials]
        chosen = self._calibrate(entrant, len(trials) > 1 and not entrant.recipe.is_simple)
        return [chosen.apply(self.task, trial, number) for number, trial in enumerate(trials)]

"""Where the effort goes.

Every recipe is first tried briefly, on as few folds as can judge it. One that has a part in the
pool, and was still improving when it ended, is tried for longer, and again while that pays. Those
that earn their keep are then trained on the other folds, no further than their best stage needs.
"""

from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace
from itertools import accumulate

import numpy as np

from mixlet import tuning
from mixlet.data.dataset import Dataset
from mixlet.ensemble import stacking
from mixlet.ensemble.out_of_fold import Choice, Entry, OutOfFold
from mixlet.ensemble.recipes import Recipe
from mixlet.ensemble.trial import Trial
from mixlet.heads.base import Head


@dataclass(frozen=True)
class Candidate:
    """A recipe, and its members so far: one for each of the first folds."""

    recipe: Recipe
    trials: tuple[Trial, ...] = ()
    n_stages: int = len(tuning.STAGES)


type Candidates = dict[str, Candidate]
#: Brings each candidate up to so many trials.
type Train = Callable[[Candidates, int], Candidates]


def n_to_judge(held_out: Sequence[Dataset]) -> int:
    """Return how many of the first folds it takes to tell recipes apart."""
    totals = list(accumulate(map(len, held_out[: tuning.N_FOLDS])))
    return next((i + 1 for i, n in enumerate(totals) if n >= tuning.ROWS_TO_JUDGE), len(totals))


def tabulate(head: Head, candidates: Candidates, held_out: Sequence[Dataset]) -> OutOfFold:
    """Return the table of the candidates' outputs, for the folds that all have been trained on."""
    folds = held_out[: min(len(c.trials) for c in candidates.values())]
    step = -(-sum(map(len, folds)) // tuning.MOST_SCORED)
    entries = {}
    for name, candidate in candidates.items():
        stages = zip(*(trial.outputs for trial in candidate.trials[: len(folds)]), strict=False)
        outputs = [np.concatenate([part[::step] for part in parts]) for parts in stages]
        entries[name] = Entry(candidate.trials[0].member.network.loss, outputs)
    targets = np.concatenate([fold.targets[::step] for fold in folds])
    return OutOfFold(head, entries, targets, np.concatenate([f.counts[::step] for f in folds]))


def shortlist(
    head: Head, tried: Candidates, held_out: Sequence[Dataset], train: Train
) -> Candidates:
    """Return the candidates to finish, at the lengths that suit them."""
    n_folds, rising = n_to_judge(held_out), set(tried)
    table = tabulate(head, tried, held_out)
    choices = stacking.stack(table)
    while rising:
        longer = {
            name: Candidate(replace(recipe, max_iter=tuning.LONGER * recipe.max_iter))
            for name, choice in choices.items()
            if tuning.LONGER * (recipe := tried[name].recipe).max_iter <= recipe.longest
            and name in rising
            and tuning.STAGES[choice.stage] >= tuning.STILL_IMPROVING
        }
        longer, rising = train(longer, n_folds), set()
        for name, candidate in longer.items():
            other = table.with_entry(
                name, tabulate(head, {name: candidate}, held_out).entries[name]
            )
            changed = choices | {name: stacking.calibrate(other, name, choices)}
            gain = table.score(table.pool(choices)) - other.score(other.pool(changed))
            if gain > tuning.PROMISING:
                rising.add(name)
            if gain > tuning.WORTHWHILE:
                tried, table, choices = tried | {name: candidate}, other, changed
    kept = stacking.weigh(table, choices)
    if table.n_rows < tuning.ROWS_TO_JUDGE / 2:  # too few to tell; the simple ones cost little
        return {name: c for name, c in tried.items() if name in kept or c.recipe.is_simple}
    kept = prune(table, kept)
    return {name: replace(tried[name], n_stages=choice.stage + 2) for name, choice in kept.items()}


def prune(table: OutOfFold, kept: dict[str, Choice]) -> dict[str, Choice]:
    """Drop recipes, the least useful first, for as long as the pool hardly misses them."""
    limit = table.score(table.pool(kept)) + tuning.DISPENSABLE
    while len(kept) > 1:
        options = [{n: c for n, c in kept.items() if n != dropped} for dropped in kept]
        scores = [table.score(table.pool(option)) for option in options]
        if min(scores) > limit:
            break
        kept = options[int(np.argmin(scores))]
    return kept

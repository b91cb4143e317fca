"""One fit of an ensemble: folds, members, the choices among them, and the model."""

from collections.abc import Sequence
from dataclasses import replace
from functools import partial
from math import ceil
from numbers import Integral
from typing import Any

import numpy as np

from mixlet import tuning
from mixlet._checks import Array
from mixlet._progress import ProgressBar
from mixlet.data.censoring import ends
from mixlet.data.dataset import Dataset
from mixlet.data.rows import RowView
from mixlet.encoding.columns import encode_columns
from mixlet.encoding.unknowns import Unknowns
from mixlet.ensemble import schedule, stacking
from mixlet.ensemble.gauging import fit_doubt
from mixlet.ensemble.grouping import find_groups
from mixlet.ensemble.held_out import HeldOut
from mixlet.ensemble.out_of_fold import Choice
from mixlet.ensemble.recipes import Settings, recipes_for
from mixlet.ensemble.schedule import Candidate, Candidates
from mixlet.ensemble.scoring import score
from mixlet.ensemble.trainer import Trainer
from mixlet.heads.base import Head
from mixlet.heads.densities import Densities
from mixlet.model.model import Member, Model
from mixlet.model.worlds import Sharing

_REASONS = {Dataset: "the rows of X_val", str: "later rows, as asked", object: "as cv gave them"}


def fit_ensemble(
    head: Head,
    data: Dataset,
    cv: Any,
    settings: Settings,
    starts: Sequence[Member],
    seed: int,
    n_threads: int,
    progress: bool | None,
) -> tuple[Model, HeldOut | None]:
    """Fit encoded rows. `cv` is as for `make_folds`, or the rows of X_val."""
    encodings, n_rows = encode_columns(data), len(data.matrix)
    shared, reason = data.groups, _REASONS.get(type(cv), _REASONS[object])
    if data.groups is not None and (cv is None or isinstance(cv, Integral)):
        reason = "whole groups, as given"
    elif cv is None or isinstance(cv, Integral):
        groups, reason = find_groups(head, data, encodings, may_be_ordered=cv is None)
        data = replace(data, groups=groups)
    unknowns, record, stand_ins = Unknowns.find(data, encodings), None, []
    with ProgressBar(progress, 100, "%") as bar:
        trainer = Trainer.on_folds(
            head, encodings, data, cv, settings.n_members, starts, seed, n_threads, bar
        )
        trainer, tried = _first_round(trainer, settings)
        head = trainer.head
        if trainer.held_out:
            count = settings.n_members or len(trainer.held_out)
            candidates, choices = _choose(trainer, tried, settings.n_members)
            record, judged = HeldOut.gather(trainer, candidates, choices)
            if _is_one_sided(trainer):  # the choices stand, for members that see all the rows
                fresh = {
                    n: Candidate(c.recipe, (), choices[n].stage + 1) for n, c in candidates.items()
                }
                candidates = replace(trainer, training=[slice(None)], held_out=[])(fresh, count)
        else:
            ((name, only),) = tried.items()
            count, reason = settings.n_members or (1 if only.recipe.is_simple else 4), "none"
            candidates, choices = trainer(tried, count), {name: Choice(-1, 0, 1.0)}
        members = _members(head, candidates, choices, count)
        if trainer.held_out and unknowns.flags and settings.leaves_recipes_open:
            stand_ins = _stand_ins(trainer, unknowns, tried, choices, len(members))
        bar.show(100)

    doubt = fit_doubt(partial(_locate, head, members), data, encodings, unknowns, seed)
    head, sharing, scores = (
        _balanced(head, members, data, n_threads),
        Sharing(0.0, 1 / len(data)),
        None,
    )
    if record is not None:
        scores = score(head, trainer, record, judged)
        if isinstance(cv, Dataset):
            record = replace(record, rows=record.rows + n_rows)
        else:
            sharing = _sharing(head, record, judged, shared)
    model = Model(data.schema, head, members, seed, stand_ins, doubt, reason, sharing, None, scores)
    return model, record


def _stand_ins(
    trainer: Trainer,
    unknowns: Unknowns,
    tried: Candidates,
    choices: dict[str, Choice],
    n_places: int,
) -> list[Member]:
    """Train the leading recipe again with columns hidden, and judge it on rows that lack some."""
    able = [name for name, candidate in tried.items() if candidate.recipe.can_hide]
    if not able:
        return []
    name = max(able, key=lambda name: choices[name].weight if name in choices else 0)
    recipe = tried[name].recipe
    if recipe.longest:
        recipe = replace(recipe, max_iter=tuning.STAND_IN_LENGTH * recipe.max_iter)
    count = min(n_places, ceil(tuning.STAND_IN_FOLDS * len(trainer.held_out)))
    random = np.random.default_rng(trainer.seed)
    # Hiding other columns makes a new case of a row, so a few rows are used several times.
    held_out = [
        unknowns.hide_some(
            fold[np.resize(np.arange(len(fold)), tuning.MOST_GAUGED // count)], random
        )
        for fold in trainer.held_out[:count]
    ]
    trainer = replace(
        trainer,
        encodings=unknowns.flagged(trainer.encodings),
        training=trainer.training[:count],
        held_out=held_out,
        starts=[],
        unknowns=unknowns,
    )
    candidates = trainer({name: Candidate(recipe)}, count)
    choices = stacking.stack(schedule.tabulate(trainer.head, candidates, held_out))
    return _members(trainer.head, candidates, choices, count)


def _locate(head: Head, members: list[Member], X: Array) -> Array:
    """Return the centres of the answers, from one member of each recipe."""
    firsts = {member.recipe: member for member in members}
    weights = [sum(m.weight for m in members if m.recipe == name) for name in firsts]
    outputs = [
        m.network.forward(RowView(X, None, m.features), n_threads=1) for m in firsts.values()
    ]
    return np.asarray(np.average(list(map(head.centres, outputs)), axis=0, weights=weights))


def _sharing(head: Head, record: HeldOut, judged: Dataset, groups: Array | None) -> Sharing:
    """Return what held-out rows' errors share: in these groups, or else with a neighbour."""
    if not isinstance(head, Densities):
        return Sharing(0.0, 1 / len(judged))
    scores = head.normal_scores(record.answer(head), judged.values)
    return Sharing.estimate(
        scores, np.arange(len(judged)) // 2 if groups is None else np.asarray(judged.groups)
    )


def _balanced(head: Head, members: list[Member], data: Dataset, n_threads: int) -> Head:
    """Return the head under which the means add up."""
    if not isinstance(head, Densities):
        return head
    # Large targets count for more in a total, so the sample that estimates it favours them.
    first = np.nan_to_num(
        ends(data.values, "y")[0].reshape(len(data), -1)[:, 0], posinf=0, neginf=0
    )
    sizes = abs(first - np.median(first))
    some = data.representative(
        sizes + (2 * sizes.mean() or 1), np.argsort(first, kind="stable"), tuning.MOST_SURVEYED
    )
    X = some.matrix[some.rows]
    return head.balanced([member.core(X) for member in members], data, some, n_threads)


def _members(
    head: Head, candidates: Candidates, choices: dict[str, Choice], count: int
) -> list[Member]:
    members, n_wide = [], round(count * tuning.WIDE_SHARE)
    for name, choice in choices.items():
        for number, trial in enumerate(candidates[name].trials[:count]):
            net = trial.member.network.copy(weights=trial.stages[choice.stage])
            widened = head.widen(net, choice.widening(is_wide=number >= count - n_wide))
            members.append(replace(trial.member, network=widened, weight=choice.weight / count))
    return members


def _first_round(trainer: Trainer, settings: Settings) -> tuple[Trainer, Candidates]:
    """Try every recipe, under a head that is large enough for the data."""
    data, head = trainer.data, trainer.head.prepared(trainer.data, trainer.seed)
    trainer = replace(trainer, head=head)
    recipes = recipes_for(settings, len(data), trainer.n_inputs, head.loss, head.evidence_loss)
    if not trainer.held_out or not recipes[0].needs_hold_out:
        safest = min(recipes, key=lambda recipe: not recipe.is_simple)
        return replace(trainer, training=[slice(None)], held_out=[]), {
            safest.name: Candidate(safest)
        }

    n_folds = schedule.n_to_judge(trainer.held_out)
    if len(recipes) == 1 and not recipes[0].longest:
        n_folds = min(n_folds, settings.n_members or n_folds)
    tried = trainer({recipe.name: Candidate(recipe) for recipe in recipes}, n_folds)
    larger = head.enlarged([c.trials[0].outputs[-1] for c in tried.values()], len(data))
    return (
        (trainer, tried)
        if larger is None
        else _first_round(replace(trainer, head=larger), settings)
    )


def _choose(
    trainer: Trainer, tried: Candidates, n_members: int | None
) -> tuple[Candidates, dict[str, Choice]]:
    """Finish the recipes that are worth it, or for `n_members` the best one, and stack them."""
    head, held_out = trainer.head, trainer.held_out
    candidates = schedule.shortlist(head, tried, held_out, trainer)
    if n_members is not None:
        table = schedule.tabulate(head, candidates, held_out)
        alone = stacking.calibrate_each(table)
        best = min(alone, key=lambda name: table.score(table.pool({name: alone[name]})))
        candidates = {best: candidates[best]}
    candidates = trainer(candidates, n_members or len(held_out))
    table = schedule.tabulate(head, candidates, held_out)
    choices = stacking.stack(
        table, can_split=round((n_members or len(held_out)) * tuning.WIDE_SHARE) > 0
    )
    return {name: candidates[name] for name in choices}, choices


def _is_one_sided(trainer: Trainer) -> bool:
    """Return whether some rows are in no fold's training, as the newest are under folds in time."""
    is_used = np.zeros(len(trainer.data), dtype=bool)
    for rows in trainer.training:
        is_used[rows] = True
    return not is_used.all()

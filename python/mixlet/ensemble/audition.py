"""Choosing a mixture's families: the targets' values propose, and held-out scores decide."""

from dataclasses import dataclass, replace
from typing import Any

import numpy as np

from mixlet import tuning
from mixlet._checks import Array
from mixlet._progress import ProgressBar
from mixlet.data.censoring import censored, exposed, exposure_of
from mixlet.data.dataset import Dataset, Given
from mixlet.data.labels import as_numbers, ordered_levels
from mixlet.encoding.columns import encode_columns
from mixlet.ensemble import schedule, stacking
from mixlet.ensemble.held_out import HeldOut
from mixlet.ensemble.recipes import Settings, recipes_for
from mixlet.ensemble.schedule import Candidate
from mixlet.ensemble.trainer import Trainer
from mixlet.families import Count, Family, Normal, as_families, per_target
from mixlet.heads.densities import Densities
from mixlet.heads.proposals import Proposals, for_levels, propose
from mixlet.heads.survey import checked_ends

_RECIPES = ("sparse", "linear")  # the quickest


@dataclass(frozen=True)
class Request:
    """What the user asked of the mixture. None, and the family "auto", leave it to the data."""

    family: Any
    n_components: int | None
    covariance: str | None
    min_scale: Any


def make_head(
    request: Request,
    given: Given,
    validation: Given,
    data: Dataset,
    earlier: Densities | None,
    seed: int,
    n_threads: int,
) -> tuple[Densities, Any, Any]:
    """Return the head, and both sets of targets as numbers.

    A warm start keeps the kinds of family that still apply.
    """
    shape = getattr(given.y, "shape", None) or np.asarray(given.y, object).shape
    wanted = per_target(request.family, shape[1] if len(shape) == 2 else 1)
    for j, levels in ordered_levels(given.y).items():
        if wanted[j] in ("auto", "integer"):
            wanted[j] = for_levels(levels)
    y, y_val = (_numbers(one, wanted) for one in (given, validation))
    if y_val is not None and (exposure_of(y) is None) != (exposure_of(y_val) is None):
        raise ValueError("with X_val, give both exposure and exposure_val, or neither")
    lower, upper = checked_ends(y, "y")
    weights, L = data.counts, lower.shape[1]
    if y_val is not None:  # the support must hold those too
        more = checked_ends(y_val, "y_val", L)
        lower, upper = np.vstack([lower, more[0]]), np.vstack([upper, more[1]])
        weights = np.r_[weights, np.ones(len(more[0]))]
    may_correlate = 1 < L <= tuning.MOST_FULL_TARGETS and bool((lower == upper).all())
    options = []
    for j, asked in enumerate(wanted):
        if isinstance(asked, str) and asked == "auto":
            found = _proposals(lower[:, j], upper[:, j], weights, exposure_of(y) is not None)
            found = {f: why for f, why in found.items() if _suits(f, request, L, may_correlate)}
            known = [type(f) for f in earlier.families[j : j + 1]] if earlier else []
            found = {f: why for f, why in found.items() if type(f) in known} or found
            options.append(found or {Normal(): "it suits the settings, and the other targets"})
        else:
            options.append({as_families(asked, 1)[0]: "as asked, or as y's type says"})

    def head_for(families: tuple[Family, ...]) -> Densities:
        is_plain = may_correlate and all(family == Normal() for family in families)
        covariance = request.covariance or ("full" if is_plain else "diag")
        K = request.n_components
        K = earlier.loss.n_components if K is None and earlier else K
        return Densities.fit(y, data, families, K, covariance, request.min_scale)

    firsts, lasts = (tuple(list(found)[i] for found in options) for i in (0, -1))
    heads = {families: head_for(families) for families in dict.fromkeys([firsts, lasts])}
    gains = np.zeros(L)
    if firsts != lasts:
        gains = _gains(heads[firsts], heads[lasts], y, data, seed, n_threads)
    chosen = tuple(
        last if gain > 0 else first for first, last, gain in zip(firsts, lasts, gains, strict=True)
    )
    reasons = [
        found[family]
        + "".join(f"; on held-out rows, {f} did no better" for f in found if f != family)
        for family, found in zip(chosen, options, strict=True)
    ]
    return replace(heads.get(chosen) or head_for(chosen), reasons=tuple(reasons)), y, y_val


def _numbers(given: Given, families: list[Any]) -> Any:
    if given.y is None:
        return None
    y = as_numbers(given.y, families)
    return y if given.exposure is None else exposed(y, given.exposure)


def _proposals(lower: Array, upper: Array, weights: Array, is_exposed: bool) -> Proposals:
    if is_exposed and (Count().holds(lower, upper) | np.isnan(lower) | (weights == 0)).all():
        return {Count(): "the values are counts, with an exposure"}
    return propose(lower, upper, weights)


def _suits(family: Family, request: Request, n_targets: int, may_correlate: bool) -> bool:
    """Return whether the settings keep their meaning under this family."""
    is_logarithmic = family.is_log or family.is_count
    if is_logarithmic and (
        request.min_scale is not None or (request.covariance == "spherical" and n_targets > 1)
    ):
        return False
    if request.covariance == "full" and n_targets > 1:
        return family.is_gaussian
    # A bound that no value is on is not worth the targets' correlations.
    return (
        family.is_gaussian
        or family.is_clipped
        or not (may_correlate and request.covariance is None)
    )


def _gains(
    first: Densities, second: Densities, y: Any, data: Dataset, seed: int, n_threads: int
) -> Array:
    """Return by how much the second's log score is the better for each target, less its error."""
    encoded = [head.standardised(y, "y", data) for head in (first, second)]
    is_near, lower, upper = ~(encoded[0][1] | encoded[1][1]), *checked_ends(y, "y")
    # A density is no measure at a tie, so both are asked about the same short interval.
    radii = np.zeros(lower.shape)
    for j, ties in enumerate(first.survey.ties):
        radii[np.isin(lower[:, j], ties), j] = tuning.TIE_RADIUS * first.scale[j]
    intervals, logs, encodings = censored(lower - radii, upper + radii), [], None
    for head, (targets, _) in zip((first, second), encoded, strict=True):
        rows = data.with_targets(targets, intervals, is_near).at_most(tuning.MOST_SURVEYED)
        encodings = encodings or encode_columns(rows)
        head, bar = head.prepared(rows, seed), ProgressBar(False, 100, "%")
        trainer = Trainer.on_folds(
            head, encodings, rows, tuning.N_FOLDS, None, [], seed, n_threads, bar
        )
        if not trainer.held_out:
            return np.zeros(lower.shape[1])
        recipes = recipes_for(
            Settings(effort=tuning.AUDITION_EFFORT),
            len(rows),
            trainer.n_inputs,
            head.loss,
            head.evidence_loss,
        )
        tried = {recipe.name: Candidate(recipe) for recipe in recipes if recipe.name in _RECIPES}
        tried = trainer(tried, schedule.n_to_judge(trainer.held_out))
        choices = stacking.stack(schedule.tabulate(head, tried, trainer.held_out))
        record, judged = HeldOut.gather(trainer, tried, choices)
        dist, values = record.answer(head), judged.values
        is_gap = np.isnan(values["lower"])
        values["lower"][is_gap], values["upper"][is_gap] = -np.inf, np.inf
        logs.append([dist.marginal(j).logpdf(column) for j, column in enumerate(values.T)])
    gains = np.nan_to_num(np.subtract(logs[1], logs[0])).clip(-tuning.MOST_GAIN, tuning.MOST_GAIN)
    mean = np.average(gains, axis=1, weights=judged.counts)
    return np.asarray(mean - gains.std(axis=1) / np.sqrt(len(judged)))

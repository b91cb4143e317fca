"""Scoring the held-out predictions, beside a constant and a linear model on the same folds."""

from collections.abc import Iterator
from typing import Any

import numpy as np

from mixlet import metrics, tuning
from mixlet._checks import Array
from mixlet.data.censoring import ends, exposure_of, without_exposure
from mixlet.data.dataset import Dataset
from mixlet.encoding.columns import NOTHING, as_features
from mixlet.ensemble.held_out import HeldOut
from mixlet.ensemble.trainer import Trainer
from mixlet.families import Family
from mixlet.heads.base import Head
from mixlet.heads.classes import Classes
from mixlet.losses import Loss, SquaredError
from mixlet.mixture import Mixture
from mixlet.model.scores import Scores
from mixlet.network.network import Network
from mixlet.training.train import train


def score(head: Head, trainer: Trainer, record: HeldOut, judged: Dataset) -> Scores:
    """Score an even sample of the rows that `record` is for."""
    n_rows = min(len(judged), tuning.CLUSTERED_ROWS)
    which = np.arange(n_rows) * len(judged) // n_rows
    some, answer = judged[which], record[which].answer(head, trainer.n_threads)
    find = _of_classes if isinstance(head, Classes) else _of_numbers
    errors, calibration = find(head, trainer, some, answer)
    return Scores(len(trainer.data), n_rows, errors, calibration)


def _of_classes(
    head: Head, trainer: Trainer, some: Dataset, shares: Array
) -> tuple[list[Any], list[Any]]:
    labels, weights, data = some.targets[:, 0].astype(np.intp), some.counts, trainer.data
    linear = _linear(trainer, some, head.loss, lambda rows: (rows.targets, rows.counts))
    sizes = np.bincount(data.targets[:, 0].astype(np.intp), data.counts, shares.shape[1]) + 0.5
    rivals = shares, linear, np.broadcast_to(sizes / sizes.sum(), shares.shape)
    losses = [-np.log(p[np.arange(len(p)), labels] + 1e-15) for p in rivals]
    mistakes = [p.argmax(axis=1) != labels for p in rivals]
    errors = [
        (name, 0, *np.average(values, axis=1, weights=weights).tolist())
        for name, values in [("Log loss", losses), ("Error rate", mistakes)]
    ]
    claimed, found = np.average(
        [shares.max(axis=1), ~mistakes[0]], axis=1, weights=weights
    ).tolist()
    return errors, [("The likeliest class", 0, claimed, found)]


def _of_numbers(
    head: Head, trainer: Trainer, some: Dataset, answer: Any
) -> tuple[list[Any], list[Any]]:
    is_dist, L = isinstance(answer, Mixture), len(head.center)
    families = answer.families if is_dist else (Family(),) * L
    values, exposure = _exact(some, families)
    all_values, all_exposure = _exact(trainer.data, families)
    is_known = ~np.isnan(all_values) * trainer.data.counts[:, None]
    center = np.nansum(is_known * all_values, axis=0) / (
        np.sum(is_known * all_exposure, axis=0) + 1e-300
    )
    scale = np.nanmax(abs(all_values / all_exposure - center), axis=0, initial=1e-300)

    def rates(rows: Dataset) -> tuple[Array, Array]:
        y, times = _exact(rows, families)
        return np.nan_to_num((y / times - center) / scale), rows.counts * times.max(
            axis=1
        ) / all_exposure.mean()

    linear = center + scale * _linear(trainer, some, SquaredError(L), rates).reshape(-1, L)
    means = (answer.mean() if is_dist else answer).reshape(-1, L)
    misses = values - np.array([means, linear * exposure, center * exposure])
    errors, calibration = list[Any](), list[Any]()
    for j, family in enumerate(families):
        is_exact = ~np.isnan(values[:, j])
        if is_exact.any():
            weights, missed = some.counts[is_exact], misses[:, is_exact, j]
            if family.is_periodic:
                period = np.ptp(family.bounds)
                missed = (missed + period / 2) % period - period / 2
            errors.append(("RMSE", j, *np.sqrt(np.average(missed**2, 1, weights)).tolist()))
            if is_dist:
                ours = metrics.crps(answer[is_exact].marginal(j), values[is_exact, j], weights)
                errors.append(("CRPS", j, ours, *(_own_crps(m, weights) for m in missed[1:])))
        if is_dist:
            calibration += _coverages(answer.marginal(j), j, some)
    return errors, calibration


def _coverages(dist: Mixture, j: int, some: Dataset) -> Iterator[tuple[str, int, float, float]]:
    y = without_exposure(some.values).reshape(len(some), -1)[:, j]
    if (is_known := ~np.isnan(ends(y, "y")[0])).any():
        ranks = abs(dist[is_known].pit(y[is_known], 0) - 0.5)
        for level in 0.5, 0.9:
            yield (
                f"The {level:.0%} interval",
                j,
                level,
                metrics.average(ranks <= level / 2, some.counts[is_known]),
            )


def _exact(rows: Dataset, families: tuple[Family, ...]) -> tuple[Array, Array]:
    """Return the (n, L) values, with NaN for an interval, and their exposures."""
    lower, upper = (end.reshape(len(rows), -1) for end in ends(rows.values, "y"))
    exposure = exposure_of(rows.values)
    times = np.where(
        [f.is_count for f in families], 1.0 if exposure is None else exposure[:, None], 1
    )
    return np.where(lower == upper, lower, np.nan).astype(np.float64), np.broadcast_to(
        times, lower.shape
    )


def _own_crps(misses: Array, weights: Array) -> float:
    """Return the score of a forecast that adds the misses' own distribution to its point."""
    order = np.argsort(misses)
    shares = weights[order] / weights.sum()
    return float(np.sum(shares * misses[order] * (2 * np.cumsum(shares) - shares - 1)))


def _linear(trainer: Trainer, some: Dataset, loss: Loss, targets_of: Any) -> Array:
    """Return a ridge-penalised linear model's out-of-fold predictions."""
    inputs = [one for encoding in trainer.encodings for one in encoding.inputs["linear"]]
    features = as_features(inputs or [NOTHING])
    net = Network.mlp(len(features), [], loss, dtype="float32", random_state=0)
    predictions, is_left = np.empty((len(some), loss.n_outputs)), np.ones(len(some), dtype=bool)
    for training, fold in zip(trainer.training, trainer.held_out, strict=True):
        if (is_here := is_left & np.isin(some.rows, fold.rows)).any():
            rows = trainer.data[training].at_most(tuning.CLUSTERED_ROWS)
            T, weights = targets_of(rows)
            net.weights = np.zeros(net.n_weights)
            X = rows.view(features).inputs("float32")
            train(
                net,
                X,
                T,
                "scg",
                30,
                sample_weight=weights,
                weight_decay=1.0,
                progress=False,
                n_threads=1,
            )
            found = net.predict(some[is_here].view(features), n_threads=1)
            predictions[is_here], is_left = found.reshape(len(found), -1), is_left & ~is_here
    return predictions

"""Fitting a model's `Doubt`.

Beyond the data a trend may go on or stop. So a step past the end of a column's range adds about as
much spread as the same step inside it changes the answer. That also allows for an effect that is
rough or periodic, and adds nothing for a column that does not matter.
"""

from collections.abc import Callable
from dataclasses import dataclass

import numpy as np

from mixlet import _core, init, tuning
from mixlet._checks import Array
from mixlet.data.dataset import Dataset
from mixlet.data.folds import deal
from mixlet.data.rows import Curve, Feature
from mixlet.encoding.columns import NOTHING, Encoding, Extent, Input, as_features
from mixlet.encoding.unknowns import Unknowns
from mixlet.losses import SquaredError
from mixlet.model.doubt import Distance, Doubt, Probe
from mixlet.network.blocks import Builder
from mixlet.network.topology import BIAS

#: From a matrix of columns to the (n, any) centres of the answers, standardised.
type Locate = Callable[[Array], Array]

_FURTHEST = 1e6  # ranges beyond the end, after which the spread stays finite


@dataclass(frozen=True)
class Response:
    """How much the answer changes over each of `tuning.LAGS`, inwards from a column's ends."""

    column: int
    extent: Extent
    changes: Array  # (n_lags,)


def fit_doubt(
    locate: Locate, data: Dataset, encodings: list[Encoding], unknowns: Unknowns, seed: int
) -> Doubt:
    """Measure a fitted ensemble on its training rows."""
    some = data[np.sort(np.random.default_rng(seed).permutation(len(data))[: tuning.MOST_GAUGED])]
    responses = _responses(locate, some, encodings)
    slopes = {r.column: r.changes[-1] / tuning.LAGS[-1] for r in responses}
    axes = [one for encoding in encodings for one in encoding.inputs["ranked"]] or [NOTHING]
    axes.sort(key=lambda one: -slopes.get(one.curve.column, 0) if one.is_number else 1)
    axes = axes[: tuning.MOST_AXES]
    places = some.view(as_features(axes)).inputs()

    # The clusters are fitted to some groups of rows, and the usual distances found on the others.
    is_fitted = deal(some, 2, None, seed) == 0
    is_fitted |= is_fitted.all() or not is_fitted.any()
    judged = some.matrix[some.rows[~is_fitted if not is_fitted.all() else is_fitted]]
    centred = places[is_fitted] - places[is_fitted].mean(axis=0)
    moments = _core.matmul(centred.T, centred) / len(centred)
    whitening = _core.posterior_root(moments, np.full(len(axes), tuning.RIDGE))
    centres = _centres(places[is_fitted], whitening, seed)

    weights = [one.is_number * slopes.get(one.curve.column, 0) for one in axes]
    scaling = np.diag(weights / np.maximum(np.ptp(places, axis=0), 1e-9))
    drift, oddness = (_distance(axes, matrix, centres) for matrix in (scaling, whitening))
    usual = np.quantile(oddness(judged, 1), np.linspace(0, 1, tuning.N_QUANTILES))
    return Doubt(_edges(responses, unknowns), drift, float(drift(judged, 1).max()), oddness, usual)


def _responses(locate: Locate, data: Dataset, encodings: list[Encoding]) -> list[Response]:
    """Move the outermost rows of each column inwards. Columns that move with it go along."""
    extents = {j: e.extent for j, e in enumerate(encodings) if e.extent is not None}
    if not extents:
        return []
    columns = np.array(list(extents))
    lows, highs, spans = np.array(list(extents.values())).T
    ranked = data.view(as_features([encodings[j].inputs["ranked"][0] for j in columns])).inputs()
    ranked -= ranked.mean(axis=0)
    ranked /= np.sqrt(np.sum(ranked**2, axis=0)) + 1e-30
    correlations = _core.matmul(ranked.T, ranked)
    correlations *= abs(correlations) > tuning.MOVING_TOGETHER
    np.fill_diagonal(correlations, 1)

    n_rows = min(len(data), max(4, min(len(data) // 10, tuning.MOST_MOVED // len(columns), 32)))
    steps = np.outer([1, -1], [0, *tuning.LAGS])[:, :, None, None]  # (end, lag, row, column)
    responses = []
    for i, (j, extent) in enumerate(extents.items()):
        order = np.argsort(ranked[:, i], kind="stable")
        outermost = data.matrix[data.rows[[order[:n_rows], order[-n_rows:]]]].astype(np.float64)
        moved = outermost[:, None].repeat(steps.shape[1], axis=1)
        shifted = moved[..., columns] + steps * correlations[i] * spans
        moved[..., columns] = shifted.clip(lows, highs)
        answers = locate(moved.reshape(-1, moved.shape[-1])).reshape(*moved.shape[:3], -1)
        changes = np.sqrt(np.mean((answers[:, 1:] - answers[:, :1]) ** 2, axis=(0, 2, 3)))
        share = 1 / np.sum(correlations[i] ** 2)  # the others will be beyond their ranges too
        changes *= share
        if data.schema.columns[j].kind == "date":
            changes = np.hypot(changes, tuning.TIME_DOUBT * _over_time(locate, data, j, extent))
        responses.append(Response(j, extent, np.maximum.accumulate(changes)))
    return responses


def _over_time(locate: Locate, data: Dataset, j: int, extent: Extent) -> Array:
    """Return how much the average answer has changed over each lag, through whatever column.

    A column that has followed the passing of time may stop doing so.
    """
    times, centres = data.column(j), locate(data.matrix[data.rows])
    n_bins, (low, _, span), is_known = round(1 / tuning.LAGS[0]), extent, ~np.isnan(times)
    bins = ((times[is_known] - low) / span * n_bins).clip(0, n_bins - 1).astype(np.intp)
    sizes = np.bincount(bins, minlength=n_bins)
    means = [np.bincount(bins, c, n_bins) for c in centres[is_known].T] / np.maximum(sizes, 1)
    changes = []
    for lag in (round(lag * n_bins) for lag in tuning.LAGS):
        precisions = sizes[lag:] * sizes[:-lag] / np.maximum(sizes[lag:] + sizes[:-lag], 1)
        squares = np.mean((means[:, lag:] - means[:, :-lag]) ** 2, axis=0)
        by_chance = np.count_nonzero(precisions) * centres.var(axis=0).mean()
        changes.append(max(np.sum(precisions * squares) - by_chance, 0) / (precisions.sum() or 1))
    return np.sqrt(changes)


def _edges(responses: list[Response], unknowns: Unknowns) -> Probe:
    inputs = [NOTHING, *unknowns.flags.values()]
    weights = [(0.0, 0.0, 0.0), *[(1.0, 0.0, 0.0)] * len(unknowns.flags)]
    starts = np.array([0, *tuning.LAGS])
    lengths = np.append(np.diff(starts), _FURTHEST)
    for response in responses:
        low, high, span = response.extent
        changes = response.changes
        slopes = np.append(np.diff(changes, prepend=0) / lengths[:-1], changes[-1] / starts[-1])
        for end, sign in (low, -1), (high, 1):
            for start, length, slope in zip(starts, lengths, slopes, strict=True):
                ramp = Feature(0, end + sign * start * span, sign / span, 0, length)
                inputs.append(Input(ramp, Curve(response.column)))
                weights.append((0, tuning.TREND_DOUBT * slope, 1))
    return _probe(inputs, np.array(weights).T, np.zeros(3))


def _centres(places: Array, whitening: Array, seed: int) -> Array:
    """Return the means of clusters, none so small that it would give a row away."""
    n_clusters = min(tuning.MOST_CLUSTERS, len(places) // (2 * tuning.ROWS_PER_CLUSTER))
    if n_clusters < 2:
        return places.mean(axis=0, keepdims=True)
    labels = init.cluster_labels(_core.matmul(places, whitening.T), n_clusters, seed)
    (large,) = np.nonzero(np.bincount(labels) >= tuning.ROWS_PER_CLUSTER)
    return np.array([places[labels == label].mean(axis=0) for label in large])


def _distance(axes: list[Input], matrix: Array, centres: Array) -> Distance:
    mapped = _core.matmul(centres, matrix.T)
    weights = np.vstack([matrix, 2 * _core.matmul(mapped, matrix)])
    biases = np.r_[np.zeros(len(matrix)), -np.sum(mapped**2, axis=1)]
    return Distance(_probe(axes, weights, biases), len(matrix))


def _probe(inputs: list[Input], weights: Array, biases: Array) -> Probe:
    builder = Builder(len(inputs))
    builder.add(np.r_[BIAS, builder.inputs], np.column_stack([biases, weights]))
    return Probe(as_features(inputs), builder.network(SquaredError(len(biases)), "float64"))

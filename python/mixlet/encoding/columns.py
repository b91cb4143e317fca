"""The encodings of numbers, levels and dates. They see no target, so all members share them."""

import hashlib
from dataclasses import dataclass, replace
from typing import NamedTuple

import numpy as np

from mixlet import tuning
from mixlet._checks import Array
from mixlet.data.dataset import Dataset, distinct
from mixlet.data.rows import Curve, Feature, Features

_DAY, _YEAR = 86_400, 365.2425
GAP_FLAG = Feature(0, low=0, high=0, missing=1)
SHAPES = ("linear", "soft", "ranked")


class Input(NamedTuple):
    """One input of a network: a feature of a curve. Its own `column` is filled in later."""

    feature: Feature
    curve: Curve
    is_number: bool = False  # as opposed to a flag or a statistic of a level


class Levels(NamedTuple):
    """The values of a curve that can each have an effect of their own."""

    curve: Curve
    keys: Array  # ascending
    is_ordered: bool


class Extent(NamedTuple):
    """A quantity's range, and its width without the long empty stretches."""

    low: float
    high: float
    span: float


@dataclass(frozen=True)
class Encoding:
    """What a network is told about one column.

    Attributes
    ----------
    inputs : dict
        For each of `SHAPES`. Numbers are standardised; "soft" also draws long tails in, and
        "ranked" goes half way to their ranks and stops at the training range.
    levels : list of Levels
    extent : Extent or None
        If the column is a quantity; its first input then stands for that.
    """

    inputs: dict[str, list[Input]]
    levels: list[Levels]
    extent: Extent | None = None

    @classmethod
    def of(cls, inputs: list[Input], *levels: Levels) -> Encoding:
        """Make one that is the same in all shapes."""
        return cls(dict.fromkeys(SHAPES, inputs), list(levels))

    def __add__(self, other: Encoding) -> Encoding:
        inputs = {shape: self.inputs[shape] + other.inputs[shape] for shape in SHAPES}
        return Encoding(inputs, self.levels + other.levels, self.extent)


#: An input that is always 0, for a network that would otherwise have none.
NOTHING = Input(Feature(0, low=0, high=0), Curve(0))


def encode_columns(data: Dataset) -> list[Encoding]:
    """Return each column's encoding. That of a constant or repeated one is empty."""
    encodings, seen = [], set()
    for j, column in enumerate(data.schema.columns):
        values, encoding = data.column(j), Encoding.of([])
        if (digest := (column.kind, hashlib.sha256(values.data).digest())) not in seen:
            seen.add(digest)
            encode = levels if column.has_levels else _BY_KIND.get(column.kind, numbers)
            encoding = encode(Curve(j), values, data.weights)
            if 0 < np.isnan(values).sum() < len(values):
                encoding += Encoding.of([Input(GAP_FLAG, Curve(j))])
        encodings.append(encoding)
    return encodings


def as_features(inputs: list[Input]) -> Features:
    """Number the curves, and fill in the features' columns."""
    places: dict[Curve, int] = {}
    table = []
    for feature, curve, _ in inputs:
        is_derived = curve.step or curve.period or len(curve.knots)
        column = -1 - places.setdefault(curve, len(places)) if is_derived else curve.column
        table.append((column, *feature[1:]))
    return Features(np.array(table, dtype=np.float64), list(places))


def values_of(curve: Curve, column: Array) -> Array:
    """Return what a curve with no knots makes of its column."""
    steps = np.floor(column / curve.step) if curve.step else column
    return steps - curve.period * np.floor(steps / curve.period) if curve.period else steps


def numbers(curve: Curve, column: Array, weights: Array | None) -> Encoding:
    """Encode a quantity by a rising function, under which no far value can squeeze the others."""
    values, counts = distinct(values_of(curve, column), weights)
    if len(values) < 2 or values[-1] / 2 - values[0] / 2 <= 4 * np.spacing(abs(values).max()):
        return Encoding.of([])  # it varies only by rounding, if at all
    shares, gaps = counts / counts.sum(), np.diff(values / 2)
    longest = tuning.LONGEST_GAP * _usual_span(gaps)
    places = np.r_[0, np.cumsum(np.minimum(gaps, longest) / longest)]
    linear = places - np.sum(shares * places)
    linear /= np.sqrt(np.sum(shares * linear**2))
    excess = np.maximum(abs(linear) - tuning.LINEAR_UP_TO, 0)
    soft = linear + np.sign(linear) * (np.log1p(excess) - excess)
    ranks = np.cumsum(shares) - shares / 2
    ranked = (soft + np.sqrt(12) * (ranks - 0.5)) / 2

    # The knots are at quantiles, closer in the tails, and at both ends of the longest gaps.
    wanted = (1 - np.cos(np.linspace(0, np.pi, tuning.N_KNOTS))) / 2
    (breaks,) = np.nonzero(gaps > longest)
    breaks = breaks[np.argsort(gaps[breaks], kind="stable")[-tuning.N_KNOTS // 2 :]]
    knots = np.unique(np.r_[np.searchsorted(ranks[:-1], wanted), breaks, breaks + 1])

    def shaped(heights: Array, is_straight: bool, reach: float) -> list[Input]:
        x, z = values[knots], heights[knots]
        margin = reach * (z[-1] - z[0])
        feature = Feature(0, low=z[0] - margin, high=z[-1] + margin)
        if is_straight:
            factor = (z[-1] - z[0]) / 2 / (x[-1] / 2 - x[0] / 2)
            feature = feature._replace(center=x[0] - z[0] / factor, factor=factor)
            return [Input(feature, curve, len(values) > 2)]
        return [Input(feature, _extended(curve, x, z, margin), True)]

    inputs = {
        "linear": shaped(linear, not breaks.size, tuning.REACH),
        "soft": shaped(soft, not (breaks.size or excess.any()), tuning.REACH),
        "ranked": shaped(ranked, len(values) == 2, 0),
    }
    extent = None if curve.period else Extent(values[0], values[-1], 2 * longest * places[-1])
    return Encoding(inputs, _repeated(curve, values, counts), extent)


def levels(curve: Curve, column: Array, weights: Array | None) -> Encoding:
    """Encode unordered codes: flags for the commonest, and if there are more, their counts."""
    codes, counts = distinct(values_of(curve, column), weights)
    common = np.sort(codes[np.argsort(-counts, kind="stable")[: tuning.MOST_FLAGS]])
    inputs = [Input(Feature(0, code, 1, 0, 1, is_match=True), curve) for code in common]
    found = Levels(curve, codes, is_ordered=False)
    if len(codes) > len(common):
        inputs.append(lookup(found, np.log(counts.clip(1)) / np.log1p(counts.max())))
    return Encoding.of(inputs, *[found] * (len(codes) > 2))


def dates(curve: Curve, column: Array, weights: Array | None) -> Encoding:
    """Encode seconds as a trend, and as each cycle that the data go all the way around."""
    encoding = numbers(curve, column, weights)
    if not encoding.inputs["linear"]:
        return encoding
    n_days = (np.nanmax(column) - np.nanmin(column)) / _DAY
    if n_days >= _YEAR:
        encoding += _cycle(replace(curve, step=_DAY, period=_YEAR), column, weights)
    if n_days >= 7:
        encoding += levels(replace(curve, step=_DAY, period=7), column, weights)
    if n_days >= 1 and np.nanstd(column % _DAY) > 0:
        days = replace(curve, step=_DAY)
        encoding += Encoding.of([], *_repeated(days, *distinct(values_of(days, column), weights)))
        encoding += times(curve, column, weights)
    return encoding


def times(curve: Curve, column: Array, weights: Array | None) -> Encoding:
    """Encode seconds by their time of day."""
    return _cycle(replace(curve, step=60, period=_DAY / 60), column, weights)


def lookup(found: Levels, heights: Array) -> Input:
    """Return an input that has these heights at the levels, and 0 at any other level."""
    keys = found.keys
    step = np.diff(keys).min()
    # Between neighbours it is linear, so that rounding or a small change of a number does no harm.
    is_apart = np.diff(keys) > 2.5 * step
    has_one_between = ~is_apart & (np.diff(keys) > 1.5 * step)
    zeros = np.r_[
        keys[np.r_[True, is_apart]] - step, keys[np.r_[is_apart | has_one_between, True]] + step
    ]
    knots, first = np.unique(np.r_[keys, zeros], return_index=True)
    values = np.r_[heights, np.zeros(len(zeros))][first]
    return Input(Feature(0), replace(found.curve, knots=knots, values=values))


def _usual_span(gaps: Array) -> float:
    """Return the sum of most of the gaps: the shortest, short of a leap among the last few."""
    ordered = np.sort(gaps)
    sums, n_usual = np.cumsum(ordered), max(1, int(tuning.USUAL_GAPS * len(gaps)))
    (leaps,) = np.nonzero(ordered[1:] / tuning.LEAP > sums[:-1])
    return float(sums[leaps[leaps >= len(gaps) - 5].min(initial=n_usual - 1)])


def _repeated(curve: Curve, values: Array, counts: Array) -> list[Levels]:
    """Return a number's values as levels, if they repeat enough to be such."""
    keys = values[counts > 1]
    has_levels = len(keys) > 2 and len(values) * tuning.ROWS_PER_LEVEL <= counts.sum()
    return [Levels(curve, keys, is_ordered=True)] if has_levels else []


def _cycle(curve: Curve, column: Array, weights: Array | None) -> Encoding:
    """Encode a phase as a number, and as a point on a circle, which has no seam."""
    turns = np.linspace(0, 1, 2 * tuning.N_KNOTS + 1)
    circle = [
        Input(
            Feature(0), replace(curve, knots=curve.period * turns, values=wave(2 * np.pi * turns))
        )
        for wave in (np.sin, np.cos)
    ]
    return numbers(curve, column, weights) + Encoding.of(circle)


def _extended(curve: Curve, x: Array, z: Array, margin: float) -> Curve:
    """Return the curve through these points, going on for `margin` as steeply as it ends."""
    with np.errstate(over="ignore", divide="ignore", invalid="ignore"):
        runs = margin * (np.diff(x) / np.diff(z))[[0, -1]]
        knots = np.r_[x[0] - runs[0], x, x[-1] + runs[1]]
    is_used = np.r_[-1e307 < knots[0] < x[0], np.ones(len(x), bool), x[-1] < knots[-1] < 1e307]
    values = np.r_[z[0] - margin, z, z[-1] + margin]
    return replace(curve, knots=knots[is_used], values=values[is_used])


_BY_KIND = {"date": dates, "instant": dates, "time": times}

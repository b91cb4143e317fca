"""Folds, encodings, stacking and the schedule, each alone. Nothing here trains an ensemble."""

from dataclasses import replace

import numpy as np
import pandas as pd
import pytest
from hypothesis import given
from hypothesis import strategies as st
from scipy import stats

import mixlet as mx
from helpers import assert_close
from mixlet import tuning
from mixlet.data.copies import copy_groups
from mixlet.data.dataset import Dataset, Given
from mixlet.data.folds import make_folds
from mixlet.data.order import block_length
from mixlet.data.rows import Curve, Features
from mixlet.data.schema import Schema
from mixlet.data.table import Table
from mixlet.encoding.columns import SHAPES, as_features, encode_columns
from mixlet.encoding.encoder import Encoder
from mixlet.ensemble import architecture, schedule, stacking
from mixlet.ensemble.out_of_fold import Entry, OutOfFold
from mixlet.ensemble.recipes import RECIPES, Recipe
from mixlet.ensemble.trial import Trial
from mixlet.heads.densities import Densities
from mixlet.heads.points import Points
from mixlet.losses.mixture import AnchoredNLL
from mixlet.model.model import Member
from mixlet.model.worlds import Sharing
from mixlet.solvers import Adam


def dataset(X, y=None, groups=None, weights=None):
    table = Table(X, "X")
    y = np.zeros(table.shape[0]) if y is None else y
    data = Dataset.read(Schema.infer(table, None), table, Given(X, y, weights, groups))
    return data.with_targets(np.asarray(y, float)[:, None], np.asarray(y), np.ones(len(y), bool))


def inputs(data, shape, X=None):
    features = as_features([one for e in encode_columns(data) for one in e.inputs[shape]])
    return mx.RowView(data.matrix if X is None else X, None, features).inputs()


def test_folds_hold_out_each_row_once_and_keep_groups_whole():
    groups = np.random.default_rng(0).integers(30, size=200)
    folds = make_folds(dataset(np.zeros((200, 1)), groups=groups), None, None, 0)
    assert sorted(np.concatenate([fold.held_out for fold in folds])) == list(range(200))
    assert not any(set(groups[a]) & set(groups[b]) for a, b in folds)


def test_appended_rows_leave_the_folds_of_the_others_alone():
    few, many = (make_folds(dataset(np.zeros((n, 1))), 4, None, 0) for n in (50, 90))
    for before, after in zip(few, many, strict=True):
        assert set(before.held_out) == {row for row in after.held_out if row < 50}


def test_each_fold_has_its_share_of_a_rare_class():
    strata = (np.arange(100) % 20 == 0).astype(int)
    folds = make_folds(dataset(np.zeros((100, 1))), 5, strata, 0)
    assert [strata[fold.held_out].sum() for fold in folds] == [1] * 5


def test_folds_in_time_train_only_on_the_past():
    folds = make_folds(dataset(np.zeros((100, 1))), "time", None, 0)
    assert all(a.max() < b.min() for a, b in folds) and folds[0].held_out[-1] == 99


def test_given_folds_skip_rows_without_weight():
    data = dataset(np.zeros((6, 1)), weights=[1, 0, 1, 1, 0, 1])
    ((training, held_out),) = make_folds(data, [([0, 1, 2], [3, 4, 5])], None, 0)
    assert (data.rows[training].tolist(), data.rows[held_out].tolist()) == ([0, 2], [3, 5])
    for bad in [([0, 2], [2])], [([0], [9])], [], "random", 1:
        with pytest.raises(ValueError, match="cv"):
            make_folds(data, bad, None, 0)


def test_copies_form_groups_but_chance_repeats_do_not():
    random = np.random.default_rng(0)
    X, y, rows = random.normal(size=(100, 2)), random.normal(size=100), np.r_[:100, :30]
    assert copy_groups(dataset(X[rows], y[rows])).tolist() == rows.tolist()
    assert len(set(copy_groups(dataset(X.round(), y > 0)))) > 90


@given(
    st.lists(st.floats(-1e300, 1e300, allow_subnormal=False), min_size=2, max_size=60, unique=True),
    st.sampled_from(SHAPES),
)
def test_any_numbers_are_encoded_in_order_and_within_bounds(values, shape):
    data = dataset(np.sort(values)[:, None])
    if encode_columns(data)[0].inputs[shape]:
        encoded = inputs(data, shape)[:, 0]
        assert (np.diff(encoded) >= -1e-9).all() and 1 < np.ptp(encoded) < 20


@pytest.mark.parametrize("far", [[-9999] * 300, [1e300, -500, 1e9], [-9999, 9999] * 5])
@pytest.mark.parametrize("is_binary", [False, True])
def test_far_values_do_not_squeeze_the_others(far, is_binary):
    bulk = np.random.default_rng(0).normal(size=700)
    bulk = bulk > 0 if is_binary else bulk
    encoded = inputs(dataset(np.r_[bulk, far][:, None]), "soft")[:700, 0]
    assert encoded.std() > 0.2 and np.corrcoef(encoded, bulk)[0, 1] > 0.999


def test_units_and_weights_of_a_column():
    x = np.random.default_rng(0).lognormal(size=(300, 1))
    counts = np.tile([1, 2, 3], 100)
    for shape in SHAPES:
        expected = inputs(dataset(x.repeat(counts, 0)), shape, x)
        assert_close(inputs(dataset(1e-9 * x + 1e-3, weights=counts), shape), expected, 1e-6)


def test_a_date_gives_its_season_weekday_and_time_of_day():
    times = pd.date_range("2019", "2021", freq="7h")
    design = np.c_[inputs(dataset(pd.DataFrame({"t": times})), "soft"), np.ones(len(times))]
    season, clock = np.cos(2 * np.pi * times.day_of_year / 365), np.sin(2 * np.pi * times.hour / 24)
    for part in season, clock, times.day_of_week == 5, np.arange(len(times)):
        part = np.asarray(part, float)
        assert np.std(design @ np.linalg.lstsq(design, part)[0] - part) < 0.02 * part.std()


def test_a_curve_is_numpys_interpolation():
    random = np.random.default_rng(0)
    x = np.r_[random.normal(0, 50, 300), np.nan]
    for n_knots in 2, 3, 17, 200:
        knots, values = np.sort(random.uniform(0, 9, n_knots)), random.normal(size=n_knots)
        curves = [Curve(0, 0, 0, knots, values), Curve(0, 2, 9.5, knots, values)]
        features = Features(
            np.array([mx.Feature(-1, missing=7), mx.Feature(-2, missing=7)]), curves
        )
        expected = np.interp([x, x // 2 % 9.5], knots, values).T
        assert_close(
            mx.RowView(x[:, None], None, features).inputs(), np.nan_to_num(expected, nan=7), 1e-12
        )


def effect_of_levels(spread, X=None):
    """Return the last input for 400 levels: that of the training rows, and that of new ones."""
    random = np.random.default_rng(0)
    level, x, effects = (
        random.integers(400, size=2000),
        random.normal(size=2000),
        random.normal(size=400),
    )
    noise = random.normal(size=2000)
    data = dataset(
        pd.DataFrame({"x": x, "level": level.astype(str)}).astype({"level": "category"}),
        3 * x + spread * effects[level] + noise,
    )
    encoder = Encoder.fit(encode_columns(data), data, data.targets, "soft", False, "float64", 0)
    return encoder, mx.RowView(data.matrix, None, encoder.features).inputs(), effects[level], noise


def test_level_effects_are_found_and_leak_no_rows_own_target():
    encoder, for_new_rows, truth, noise = effect_of_levels(2.0)
    assert np.corrcoef(for_new_rows[:, -1], truth)[0, 1] > 0.95
    assert np.corrcoef(for_new_rows[:, -1] - truth / truth.std(), noise)[0, 1] > 0.25
    assert (
        abs(np.corrcoef(encoder.training_inputs[:, -1] - truth / truth.std(), noise)[0, 1]) < 0.08
    )
    assert len(effect_of_levels(0.0)[0].features) == len(encoder.features) - 1


def test_whitening_decorrelates_and_folds_into_the_weights():
    random = np.random.default_rng(0)
    data = dataset(random.normal(size=(500, 4)) @ np.triu(np.ones((4, 4))))
    encoder = Encoder.fit(encode_columns(data), data, data.targets, "linear", False, "float64", 0)
    X, matrix = encoder.training_inputs.copy(), encoder.whiten()
    assert_close(np.cov(encoder.training_inputs.T), np.eye(4), 0.05)
    net = mx.Network.mlp(4, [3], skip=True, random_state=0)
    folded = net.copy(weights=architecture.absorbed(net, net.weights, matrix))
    assert_close(folded.forward(X), net.forward(X @ matrix.T), 1e-12)


@given(
    st.lists(st.integers(-50, 50), min_size=5, max_size=60),
    st.integers(-20, 20),
    st.integers(-9, 9),
)
def test_a_numbers_inputs_do_not_depend_on_its_units_or_on_the_rows_order(values, power, shift):
    column = np.array(values, float)[:, None]
    for shape in "soft", "ranked", "linear":
        expected = inputs(dataset(column), shape, column)
        moved = (column + shift) * 2.0**power
        np.testing.assert_allclose(inputs(dataset(moved[::-1]), shape, moved), expected, atol=1e-7)


@given(st.lists(st.integers(0, 45), min_size=20, max_size=200))
def test_equal_levels_get_equal_inputs_whatever_the_container(codes):
    labels = [f"level {code}" for code in [*codes, codes[0]]]
    as_text, as_categories = (
        pd.DataFrame({"a": labels}),
        pd.DataFrame({"a": labels}, dtype="category"),
    )
    found = inputs(dataset(as_text), "soft")
    np.testing.assert_array_equal(found, inputs(dataset(as_categories), "soft"))
    np.testing.assert_array_equal(found[0], found[-1])


@given(
    st.lists(st.integers(0, 10**9), min_size=5, max_size=40, unique=True),
    st.sampled_from(["Asia/Kolkata", "America/Lima"]),
)
def test_an_instants_inputs_do_not_depend_on_its_zone_or_unit(seconds, zone):
    utc = pd.Series(pd.to_datetime(seconds, unit="s", utc=True))
    expected = inputs(dataset(utc.to_frame("t")), "soft")
    found = inputs(dataset(utc.dt.tz_convert(zone).dt.as_unit("ms").to_frame("t")), "soft")
    assert np.isfinite(found).all() and found.tolist() == expected.tolist()


def density_head(y):
    return Densities.fit(
        y, dataset(np.zeros((len(y), 1))), (mx.families.Normal(),), 2, "diag", None
    )


@pytest.mark.parametrize("n_rows", [5, 64, 150])
@pytest.mark.parametrize("recipe", RECIPES[:5], ids=lambda recipe: recipe.name)
def test_each_recipes_gradient_is_that_of_the_reference(recipe, n_rows):
    random = np.random.default_rng(0)
    X, T = random.normal(size=(n_rows, 9)), random.normal(size=n_rows)
    head = density_head(T)
    net = architecture.build(
        replace(recipe, hidden=(6, 5)), 9, np.arange(2, 9), head, "float64", random
    ).network
    net = architecture.with_loss(net, head.anchored(recipe.anchor))
    assert isinstance(net.loss, AnchoredNLL) == (recipe.anchor > 0)
    error, gradient = mx.reference.error_and_gradient(net, X, T)
    for dtype, tolerance in ("float64", 1e-11), ("float32", 1e-3):
        ours = net.copy(dtype).error_and_gradient(X, T)
        assert ours[0] == pytest.approx(error, rel=tolerance)
        assert_close(ours[1], gradient, tolerance)
    if n_rows == 5:
        assert mx.check_gradient(net, X, T).max_error < 1e-5 * abs(gradient).max()


def test_dropout_shrinks_the_weights_as_theory_says():
    # A ReLU unit that is dropped half of the time: E[(m w - 1)^2] is least at 1/2.
    g = mx.Graph()
    g.inputs("x"), g.units("z", activation="relu"), g.outputs("y")
    g.link("x", "z"), g.link("z", "y")
    net, ones = mx.Network(g), np.ones(5000)
    net.weights = [1, 1]
    mx.train(net, ones, ones, Adam(dropout=0.5), 30, random_state=0)
    assert net.predict([1]) == pytest.approx(0.5, abs=0.02)


def test_stacking_finds_the_stage_the_width_and_the_weights():
    random = np.random.default_rng(0)
    y = random.normal(size=4000) + 6 * (is_high := random.uniform(size=4000) < 0.75)
    boxed = (mx.families.Normal(-99, 99),)  # so that only the likelihood counts
    head = Densities(mx.losses.MixtureNLL(1), np.zeros(1), np.ones(1), boxed)

    def outputs(mean, scale):
        return np.tile(np.float32([0, np.log(scale), mean]), (4000, 1))

    entries = {
        "low": Entry(head.loss, [outputs(0, 2)]),
        "high": Entry(head.loss, [outputs(9, 1), outputs(6, 0.6), outputs(4, 1)]),
        "useless": Entry(head.loss, [outputs(-40, 1)]),
    }
    table = OutOfFold(head, entries, y[:, None], np.ones(4000))
    start = {"low": stacking.Choice(0, 0, 0.5), "high": stacking.Choice(0, 0, 0.5)}
    start["high"] = stacking.calibrate(table, "high", start)
    start["low"] = stacking.calibrate(table, "low", start)
    choices = stacking.weigh(table, start | {"useless": stacking.Choice(0, 0, 1)})
    assert set(choices) == {"low", "high"} and choices["high"].stage == 1
    assert choices["high"].weight == pytest.approx(is_high.mean(), abs=0.05)
    assert np.exp([c.widening(False) for c in choices.values()]) * [2, 0.6] == pytest.approx(
        1, abs=0.15
    )
    best = -np.log(0.25 * stats.norm.pdf(y) + 0.75 * stats.norm.pdf(y, 6)).mean()
    assert table.score(table.pool(choices)) == pytest.approx(best, abs=0.01)


@pytest.mark.parametrize(("noise", "length", "n_stages"), [(0.0, 90, 7), (1.0, 10, 3)])
def test_the_schedule_goes_on_only_while_the_held_out_score_improves(noise, length, n_stages):
    data = dataset(np.zeros((1000, 1)))
    head = Points(mx.losses.SquaredError(), np.zeros(1), np.ones(1))
    misses = np.random.default_rng(0).normal(size=(500, 1))

    def train(candidates, count):
        """The error falls with each pass, and with noise it soon rises again."""
        trained = {}
        for name, candidate in candidates.items():
            passes = np.array(tuning.STAGES) * candidate.recipe.max_iter
            outputs = [misses * ((name == "bad") * 9 + 1 / n + noise * n / 1.5) for n in passes]
            member = Member(name, None, mx.Network.mlp(1, []), 1.0, {})
            trained[name] = replace(candidate, trials=(Trial(member, [], outputs),) * count)
        return trained

    recipes = {
        name: schedule.Candidate(Recipe(name, max_iter=10, longest=100)) for name in ("good", "bad")
    }
    kept = schedule.shortlist(head, train(recipes, 1), [data[:500], data[500:]], train)
    assert list(kept) == ["good"]
    assert (kept["good"].recipe.max_iter, kept["good"].n_stages) == (length, n_stages)


def test_sines_go_to_the_numbers_that_tell_most():
    X = np.random.default_rng(0).normal(size=(2000, 30))
    guide = (X[:, 3] + X[:, 7] ** 2 + X[:, 20] * X[:, 21])[:, None]
    encoder = Encoder(None, np.arange(30), X)
    assert encoder.telling_numbers(guide, 2).tolist() == [3, 7]
    assert encoder.telling_numbers(guide, 30).tolist() == list(range(30))


def test_blocks_need_like_errors_and_like_inputs():
    random = np.random.default_rng(0)
    shared, apart = random.normal(size=(100, 2)).repeat(20, axis=0), random.normal(size=(2000, 2))
    assert block_length(shared[:, :1], shared[:, 1:], 2000) >= 100
    assert block_length(shared[:, :1], apart, 2000) == block_length(apart, shared, 2000) == 1
    apart[:60] += 50  # a few rows that the simple model misses
    assert block_length(apart, shared, 2000) == 1


def test_sharing_is_the_correlation_within_a_group():
    random, groups = np.random.default_rng(0), np.arange(2000).repeat(5)
    scores = random.normal(size=2000)[groups] + 2 * random.normal(size=10_000)
    assert Sharing.estimate(scores, groups).in_group == pytest.approx(1 / 5, abs=0.03)

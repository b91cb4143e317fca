"""Default fits of tables with text, levels, dates, codes and groups."""

import numpy as np
import pandas as pd
import pyarrow as pa
import pytest
from sklearn import config_context
from sklearn.model_selection import GroupKFold, TimeSeriesSplit
from sklearn.pipeline import make_pipeline

import mixlet as mx

QUICK = {"hidden": (8,), "solver": "adam", "max_iter": 10, "random_state": 0}


def rmse(model, X, y):
    return np.sqrt(np.mean((model.predict(X) - y) ** 2))


def with_levels(n_levels, n_rows, n_columns):
    """The noise is 0.6, and the levels' effects 2. A thousand more rows follow, to test on."""
    random = np.random.default_rng(0)
    level, Z = (
        random.integers(n_levels, size=n_rows + 1000),
        random.normal(size=(n_rows + 1000, n_columns)),
    )
    y = Z[:, 0] + random.normal(0, 2, n_levels)[level] + random.normal(0, 0.6, len(level))
    sizes = np.bincount(level[:n_rows], minlength=n_levels) + 0.6**2 / 2**2
    oracle = (
        Z[:, 0] + (np.bincount(level[:n_rows], (y - Z[:, 0])[:n_rows], n_levels) / sizes)[level]
    )
    best = np.sqrt(np.mean((oracle - y)[n_rows:] ** 2))
    return pd.DataFrame(Z).add_prefix("x").assign(level=level), y, best


@pytest.mark.parametrize("cls", [mx.MDNRegressor, mx.NetRegressor])
def test_hundreds_of_levels(cls):
    X, y, best = with_levels(600, 3000, 1)
    X["level"] = "site " + X["level"].astype(str)
    assert rmse(cls(random_state=0).fit(X[:3000], y[:3000]), X[3000:], y[3000:]) < 1.08 * best


def test_a_hundred_thousand_levels(tmp_path):
    X, y, best = with_levels(100_000, 300_000, 1)
    model = mx.NetRegressor(categorical_features=["level"], effort=0.2, n_members=1, random_state=0)
    model.fit(X[:-1000], y[:-1000]).save(tmp_path / "m")
    assert rmse(mx.load(tmp_path / "m"), X[-1000:], y[-1000:]) < 1.2 * best


@pytest.mark.parametrize(("declared", "most"), [(None, 0.85), (["level"], 0.70)])
def test_unordered_levels_held_as_integers(declared, most):
    X, y, _ = with_levels(100, 1000, 4)
    model = mx.MDNRegressor(categorical_features=declared, random_state=0).fit(X[:1000], y[:1000])
    assert rmse(model, X[1000:], y[1000:]) < most


def test_trend_season_weekday_and_time_of_day_are_learnt():
    random = np.random.default_rng(0)
    days = random.uniform(0, 1100, 4000)
    times = pd.Timestamp("2021", tz="UTC") + pd.to_timedelta(days, "D").round("s")
    y = (
        days / 500
        + np.cos(2 * np.pi * days / 365.25)
        + (times.day_of_week >= 5)
        + np.sin(2 * np.pi * days)
    )
    X = pd.DataFrame({"time": times})
    model = mx.NetRegressor(random_state=0).fit(X[:2000], (y + random.normal(0, 0.2, 4000))[:2000])
    assert rmse(model, X[2000:], y[2000:]) < 0.08
    elsewhere = pa.table({"time": times.tz_convert("Asia/Tokyo").as_unit("ms")})
    np.testing.assert_array_equal(model.predict(elsewhere), model.predict(X))


def test_a_code_in_a_binary_column_gets_its_own_answer():
    random = np.random.default_rng(0)
    X = np.c_[random.integers(2, size=600), random.normal(size=(600, 2))]
    X[:30, 0] = -9999
    mean = np.where(X[:, 0] < 0, 6, 3 * X[:, 0]) + X[:, 1]
    model = mx.MDNRegressor(random_state=0).fit(X, mean + random.normal(0, 0.3, 600))
    assert len(model.held_out_rows_) == 600
    assert rmse(model, X[:30], mean[:30]) < 0.25 and rmse(model, X[30:], mean[30:]) < 0.12


def test_a_warm_start_with_new_levels_and_a_wider_range():
    random = np.random.default_rng(0)
    x, is_new = random.uniform(size=1800), np.arange(1800) >= 400
    X = pd.DataFrame({"x": x + 10 * is_new, "kind": np.where(is_new & (x > 0.5), "new", "old")})
    y = np.sin(6 * X["x"]) + 3 * (X["kind"] == "new") + random.normal(0, 0.1, 1800)
    warm = mx.MDNRegressor(warm_start=True, random_state=0).fit(X[:400], y[:400])
    assert rmse(warm.fit(X[:800], y[:800]), X[800:], y[800:]) < 0.12


@pytest.mark.parametrize(
    "labels",
    [
        np.array(["2020-01", "2021-07"], "datetime64[M]"),
        np.array(["a", "速"], np.dtypes.StringDType()),
    ],
    ids=["dates", "strings"],
)
def test_class_labels_of_any_type_are_saved(labels, tmp_path):
    x = np.linspace(-1, 1, 100)[:, None]
    model = mx.NetClassifier(**QUICK | {"max_iter": 50}).fit(x, labels[(x[:, 0] > 0).astype(int)])
    model.save(tmp_path / "m")
    np.testing.assert_array_equal(mx.load(tmp_path / "m").predict([[-1], [1]]), labels, strict=True)


def test_held_out_predictions_are_as_good_as_those_of_new_rows(tmp_path):
    random = np.random.default_rng(0)
    X = random.normal(size=(4000, 3))
    y, weights = np.sin(2 * X[:, 0]) + random.normal(0, 0.3, 4000), np.arange(1000) % 10 > 0
    model = mx.MDNRegressor(random_state=0).fit(X[:1000], y[:1000], weights)
    assert model.held_out_rows_.tolist() == np.flatnonzero(weights).tolist()
    held_out = model.held_out_dist_.logpdf(y[model.held_out_rows_]).mean()
    assert held_out == pytest.approx(model.score(X[1000:], y[1000:]), abs=0.1)
    model.save(tmp_path / "m")
    with pytest.raises(AttributeError, match="Fit again"):
        _ = mx.load(tmp_path / "m").held_out_dist_


def test_groups_reach_the_folds_directly_through_a_splitter_and_by_routing():
    random = np.random.default_rng(0)
    groups = random.permutation(np.arange(40).repeat(10))
    X = random.normal(size=(40, 5))[groups] + random.normal(0, 0.01, (400, 5))
    y = random.normal(size=40)[groups] + random.normal(0, 0.1, 400)
    settings = QUICK | {"max_iter": 200}
    models = [
        mx.MDNRegressor(cv=cv, **settings).fit(X, y, groups=groups) for cv in (4, GroupKFold(4))
    ]
    with config_context(enable_metadata_routing=True):
        last = mx.MDNRegressor(cv=4, **settings).set_fit_request(groups=True)
        models.append(make_pipeline(last).fit(X, y, groups=groups)[-1])
    for model in models:  # a subject's effect cannot be foretold
        assert np.std(model.held_out_dist_.mean() - y) > 0.8 * y.std()
    np.testing.assert_array_equal(models[0].predict(X), models[2].predict(X))


@pytest.mark.parametrize("cv", ["time", TimeSeriesSplit(3)], ids=["time", "splitter"])
def test_the_members_of_folds_in_time_know_the_newest_rows(cv):
    random = np.random.default_rng(0)
    X = np.c_[random.normal(size=1000), np.arange(1000) >= 950]
    y = X[:, 0] + 0.5 * X[:, 1] + random.normal(0, 0.1, 1000)
    model = mx.NetRegressor(cv=cv, random_state=0).fit(X, y)
    assert model.held_out_rows_[[0, -1]].tolist() in ([500, 999], [250, 999])
    assert rmse(model, X[950:], y[950:]) < 0.2


def test_effort_scales_the_training():
    X = np.random.default_rng(0).normal(size=(3000, 2))
    settings = {"hidden": (4,), "solver": "adam", "n_members": 1, "random_state": 0}
    lengths = [
        mx.NetRegressor(effort=e, **settings).fit(X, np.sin(3 * X[:, 0])).n_iter_ for e in (0.1, 1)
    ]
    assert lengths[1] > 3 * lengths[0]
    with pytest.raises(ValueError, match="effort must be above 0"):
        mx.NetRegressor(effort=0).fit(X, X[:, 0])

"""Copies, codes, ties, skew and irrelevant columns, under default settings."""

import numpy as np
import pandas as pd
import polars as pl
import pytest
from sklearn.metrics import log_loss, r2_score

import mixlet as mx


def noisy_line(seed, n_rows, n_columns):
    random = np.random.default_rng(seed)
    X = random.normal(size=(n_rows, n_columns))
    return X, X[:, 0] + random.normal(size=n_rows)


@pytest.mark.parametrize("n_columns", [1, 5])
def test_copies_of_rows_are_not_learnt_by_heart(n_columns):
    X, y = noisy_line(0, 2200, n_columns)
    copies = np.arange(200).repeat(np.tile([1, 2, 3, 2], 50))
    copied = mx.MDNRegressor(random_state=0).fit(X[copies], y[copies])
    assert copied.score(X[200:], y[200:]) > -1.5  # the noise alone gives -1.42


def test_discrete_rows_that_repeat_by_chance_stay_apart():
    random = np.random.default_rng(0)
    kinds, effects = random.integers(80, size=800), random.normal(size=80)
    X = pd.DataFrame({"kind": pd.Categorical(kinds)})
    assert mx.NetRegressor(random_state=0).fit(X, effects[kinds]).score(X, effects[kinds]) > 0.99

    doses = random.integers(3, size=(1500, 1))
    responds = random.uniform(size=1500) < np.array([0.2, 0.9, 0.4])[doses[:, 0]]
    shares = mx.NetClassifier(random_state=0).fit(doses, responds).predict_proba([[0], [1], [2]])
    np.testing.assert_allclose(shares[:, 1], [0.2, 0.9, 0.4], atol=0.06)


@pytest.mark.parametrize("share", [0.005, 0.03, 0.3])
def test_codes_for_missing_values_do_no_harm(share):
    random = np.random.default_rng(0)
    X = random.normal(size=(3000, 3))
    y = np.sin(2 * X[:, 0]) + X[:, 1] + random.normal(0, 0.1, 3000)
    is_coded = np.arange(3000) % round(1 / share) == 0
    X[is_coded, 0] = -9999
    misses = mx.NetRegressor(random_state=0).fit(X[:400], y[:400]).predict(X) - y
    assert np.sqrt(np.mean(misses[~is_coded] ** 2)) < 0.25
    assert abs(misses[is_coded]).max() < 3


def test_far_targets_that_an_input_foretells_are_kept():
    X, y = noisy_line(0, 1000, 2)
    is_rare = np.arange(1000) % 125 == 0
    table = pd.DataFrame({"x": X[:, 0], "kind": pd.Categorical(np.where(is_rare, "rare", "usual"))})
    predicted = mx.MDNRegressor(random_state=0).fit(table, y + 800 * is_rare).predict(table)
    np.testing.assert_allclose(predicted, X[:, 0] + 800 * is_rare, atol=3)


@pytest.mark.parametrize("family", ["normal", mx.families.Normal(low=0)], ids=str)
def test_amounts_that_are_mostly_zero(family):
    random = np.random.default_rng(0)
    X = random.normal(size=(4000, 2))
    chance = 1 / (1 + np.exp(1.5 - X[:, 0]))
    y = (random.uniform(size=4000) < chance) * random.gamma(3, 300 * np.exp(0.3 * X[:, 1]))
    dist = mx.MDNRegressor(family=family, random_state=0).fit(X[:2000], y[:2000]).predict_dist(X)
    assert r2_score(chance * 900 * np.exp(0.3 * X[:, 1]), dist.mean()) > 0.9
    assert np.mean(abs(dist.sf(20) - chance)) < 0.04


def test_very_skewed_inputs():
    random = np.random.default_rng(0)
    X = random.lognormal(0, 3, (2000, 3))
    y = np.log(X[:, 0]) + np.sin(np.log(X[:, 1])) + random.normal(0, 0.3, 2000)
    assert mx.NetRegressor(random_state=0).fit(X[:400], y[:400]).score(X[400:], y[400:]) > 0.96


def test_a_few_columns_that_matter_among_many(tmp_path):
    random = np.random.default_rng(1)
    X = random.normal(size=(2500, 100))
    y = 2 * np.sin(2 * X[:, 10]) + X[:, 20] * X[:, 30] + random.normal(0, 0.3, 2500)
    model = mx.MDNRegressor(random_state=0).fit(X[:1500], y[:1500])
    assert r2_score(y[1500:], model.predict(X[1500:])) > 0.9  # the most is 0.97
    model.set_params(warm_start=True).fit(X[:1500], y[:1500]).save(tmp_path / "m")
    assert r2_score(y[1500:], mx.load(tmp_path / "m").predict(X[1500:])) > 0.9

    y = 2 * X[:, 0] - X[:, 1] + random.normal(0, 0.5, 2500)
    assert mx.NetRegressor(random_state=0).fit(X[:60], y[:60]).score(X[60:], y[60:]) > 0.85


def test_the_evidence_gets_a_network_that_it_can_afford():
    X, y = noisy_line(0, 60, 2)
    model = mx.MDNRegressor(weight_decay="evidence", max_iter=50, n_members=1).fit(X, y)
    assert model.networks_[0].n_weights < 500


@pytest.mark.parametrize(
    ("X", "y", "message"),
    [
        (np.eye(4), ["a", "b", None, "a"], "y has None in row 2"),
        (pd.Series(range(4)), [0, 1, 0, 1], "to_frame"),
        (pl.LazyFrame({"a": range(4)}), [0, 1, 0, 1], "collect"),
        (pd.DataFrame({"list": [[1]] * 4}), [0, 1, 0, 1], "column 'list' is nested"),
    ],
)
def test_errors_say_what_to_do(X, y, message):
    with pytest.raises((ValueError, TypeError), match=message):
        mx.NetClassifier().fit(X, y)


def test_one_lucky_fold_does_not_make_a_wide_classifier_worse_than_guessing():
    random = np.random.default_rng(1)
    X = random.normal(size=(3200, 200))
    scores = X[:, :5] @ random.normal(0, 0.67, (5, 4))
    y = (scores + random.gumbel(size=scores.shape)).argmax(axis=1)
    model = mx.NetClassifier(random_state=1).fit(X[:200], y[:200])
    assert log_loss(y[200:], model.predict_proba(X[200:])) < np.log(4)

"""Default fits of counts, zeros, ratings and costs, against their oracles."""

from dataclasses import replace
from functools import partial

import dask.array as da
import numpy as np
import pandas as pd
import polars as pl
import pytest
import sklearn
from scipy import stats
from sklearn.model_selection import GridSearchCV, cross_val_score

import mixlet as mx
from mixlet.families import Clipped, Count, Integer, LogNormal, NonNegative, Normal
from mixlet.heads.proposals import propose

QUICK = {"solver": "adam", "n_members": 1, "max_iter": 10, "random_state": 0}
_random = np.random.default_rng(0)
_z = _random.normal(size=2000)


def fit(X, y, **given):
    return mx.MDNRegressor(random_state=0).fit(X, y, **given)


@pytest.mark.parametrize(
    ("y", "expected"),
    [
        (_z, [Normal()]),
        (100 + _z, [Normal()]),
        (np.round(200_000 + 20_000 * _z, -1), [Normal()]),
        (np.round(500 + 60 * _z), [Normal()]),
        (np.abs(3 + _z), [Normal(low=0)]),
        (np.exp(2 * _z), [Normal(low=0), LogNormal()]),
        (np.where(_z > 0, np.round(3000 + 500 * _z), 0), [NonNegative()]),
        (np.where(_z < -1, 0, np.minimum(80 + 20 * _z, 100)), [NonNegative(high=100)]),
        (np.minimum(_z, 1), [Clipped(high=1)]),
        (np.maximum(_z, -0.5), [Clipped(low=-0.5)]),
        (_random.poisson(6, 2000), [Count(), Integer(low=0)]),
        (np.round(3 + _z).clip(1, 5), [Count(), Integer(1, 5)]),
        (np.repeat([0, 1, 2], [222, 67, 11]), [Count(), Integer(low=0)]),
        (np.round(5 * _z), [Integer()]),
        (10 * np.round(2 + _z).clip(0, 4), [Integer(0, 40, 10)]),
        (np.arange(5), [Normal()]),
    ],
)
def test_values_propose_families(y, expected):
    y = np.asarray(y, float)
    assert list(propose(y, y, np.ones(len(y)))) == expected


@pytest.mark.parametrize("dispersion", [1e-9, 0.6])
def test_counts_are_fitted_as_well_as_by_their_own_law(dispersion):
    random = np.random.default_rng(0)
    X = random.normal(size=(4000, 3))
    law = stats.nbinom(1 / dispersion, 1 / (1 + dispersion * np.exp(0.8 * X[:, 0] - 0.3 * X[:, 1])))
    y = law.rvs(random_state=random)
    model = fit(X[:1000], y[:1000])
    assert model.family_ == [Count()]
    assert model.score(X[1000:], y[1000:]) > law.logpmf(y)[1000:].mean() - 0.02
    dist = model.predict_dist(X[1000:])
    for values in dist.quantiles([0.05, 0.5, 0.95]), dist.sample(3), model.simulate(X[:50], 9):
        assert values.min() >= 0 and not (values % 1).any()


def test_very_skewed_counts_keep_their_quiet_rows_quiet():
    random = np.random.default_rng(1)
    X = random.normal(size=(2300, 1))
    mean = np.exp(2.5 * X[:, 0])
    y = random.poisson(mean * random.gamma(1.5, 1 / 1.5, len(X)))
    dist = fit(X[:300], y[:300]).predict_dist(X)
    assert 0 < dist.mean()[mean < 0.1].mean() < 0.15
    assert dist.pdf(0)[:300].mean() == pytest.approx(np.mean(y[:300] == 0), abs=0.03)


def test_exposure_scales_the_rate():
    random = np.random.default_rng(0)
    X, days = random.normal(size=(2500, 2)), random.integers(1, 366, 2500)
    rate = 0.01 * np.exp(0.6 * X[:, 0])
    y = random.poisson(rate * days)
    model = fit(X, y, exposure=days)
    for length in 1, 30, 365:
        assert model.predict(X, exposure=length).sum() == pytest.approx(
            length * rate.sum(), rel=0.06
        )
    assert model.predict(X, exposure=days).sum() == pytest.approx(y.sum(), rel=0.005)
    best = stats.poisson.logpmf(y, rate * days).mean()
    assert model.score(X, y, exposure=days) == model.score(X, mx.exposed(y, days)) > best - 0.02
    lazy = model.predict(da.from_array(X, chunks=900), "mean", False, days)
    assert lazy.compute().tolist() == model.predict(X, exposure=days).tolist()
    assert model.held_out_dist_.logpdf(y[model.held_out_rows_]).mean() > best - 0.02
    totals = model.simulate(X[:500], 300, exposure=days[:500], random_state=0).sum(axis=0)
    assert totals.mean() == pytest.approx(rate[:500] @ days[:500], rel=0.06)
    with sklearn.config_context(enable_metadata_routing=True):
        routed = (
            mx.MDNRegressor(**QUICK).set_fit_request(exposure=True).set_score_request(exposure=True)
        )
        for scoring in None, mx.metrics.nll_scorer:
            scores = cross_val_score(routed, X, y, cv=2, scoring=scoring, params={"exposure": days})
            assert scores.mean() > best - 0.1
    with pytest.raises(ValueError, match=r"exposure has 0.0 in row \d+; expected some"):
        fit(X, y, exposure=0 * days)
    for call in model.score, model.conformalize, partial(mx.metrics.crps_scorer, model):
        with pytest.raises(ValueError, match="fitted with exposures"):
            call(X, y)
    with pytest.raises(ValueError, match="exposure is for counts"):
        fit(X, y + 0.5, exposure=days)


def test_amounts_that_are_often_zero():
    random = np.random.default_rng(0)
    X = random.normal(size=(4000, 3))
    p = 1 / (1 + np.exp(X[:, 0] - 0.5))
    y = (random.uniform(size=4000) > p) * random.lognormal(6 + 0.7 * X[:, 1], 1)
    model = fit(X[:2000], y[:2000])
    dist = model.predict_dist(X[2000:])
    assert dist.ppf(0.001).min() == 0 and dist.mean().min() > 0
    assert abs(dist.pdf(0) - p[2000:]).mean() < 0.06
    assert dist.pdf(0).mean() == pytest.approx(np.mean(y[:2000] == 0), abs=0.03)
    assert stats.kstest(dist.pit(y[2000:], 0), "uniform").statistic < 0.05
    assert model.predict(X[:2000]).sum() == pytest.approx(y[:2000].sum(), rel=0.01)
    lower, upper = model.conformalize(X[2000:3000], y[2000:3000]).predict_interval(X[3000:])
    assert np.mean((lower <= y[3000:]) & (y[3000:] <= upper)) > 0.87


def test_ratings_and_ordered_categories():
    random, cuts = np.random.default_rng(0), np.array([-2, -0.5, 0.1, 1.5])
    X = random.normal(size=(3000, 2))
    codes = np.digitize(X[:, 0] + random.normal(size=3000), cuts)
    p = np.diff(stats.norm.cdf(cuts - X[:, :1]), prepend=0, append=1)
    model = fit(X[:1500], codes[:1500] + 1)
    assert model.family_ == [Integer(1, 5)]
    found = model.predict_dist(X).pdf_grid(range(1, 6))
    np.testing.assert_allclose(found.sum(axis=1), 1)
    assert abs(found - p).mean() < 0.035
    assert np.isfinite(model.score(X[:2], [7, 2.5]))

    labels = ["awful", "poor", "fair", "good", "best"]
    named = pd.Series(pd.Categorical.from_codes(codes, labels, ordered=True))
    models = [
        mx.MDNRegressor(**QUICK).fit(X, y)
        for y in (named, named.array, pl.Series(named.tolist(), dtype=pl.Enum(labels)))
    ]
    assert len({model.score(X, named.tolist()) for model in models}) == 1
    assert models[0].score(X, named) == models[0].score(X, codes) > -1.35
    assert models[0].predict_dist(X[:1]).cdf("fair") == models[0].predict_dist(X[:1]).cdf(2)
    with pytest.raises(ValueError, match="'great' in row 1"):
        models[0].score(X[:2], ["good", "great"])


def test_categories_that_are_numbers_stand_for_themselves():
    X = _z[:300, None]
    stars = pd.Series(
        pd.Categorical(np.round(2 + X[:, 0]).clip(1, 3) / 2, [0.5, 1, 1.5, 2], ordered=True)
    )
    model = mx.MDNRegressor(**QUICK).fit(X, stars)
    assert model.family_ == [Integer(0.5, 2, 0.5)]
    assert model.score(X, stars) == model.score(X, stars.to_numpy()) > -1.2


def test_a_row_of_no_weight_may_be_outside_the_support():
    y = np.r_[-1, _random.poisson(2, 299)]
    assert mx.MDNRegressor(**QUICK).fit(_z[:300, None], y, y >= 0).family_[0].is_discrete


def test_the_only_censored_row_may_have_no_weight():
    y = mx.censored(_z[:40], np.r_[np.inf, _z[1:40]])
    model = mx.MDNRegressor(max_iter=5).fit(_z[40:80, None], y, np.arange(40) > 0)
    assert abs(model.predict([[0]])) < 1


def test_a_search_survives_a_value_that_its_folds_rule_out():
    X = _z[:300, None]
    y = np.r_[-0.5, _random.poisson(np.exp(X[1:, 0]))]
    search = GridSearchCV(mx.MDNRegressor(**QUICK), {"n_components": [1, 2]}, cv=2).fit(X, y)
    assert np.isfinite(search.cv_results_["mean_test_score"]).all()


def test_five_decades():
    random = np.random.default_rng(0)
    X = random.uniform(0, 5, (6000, 1))
    y = 10 ** X[:, 0] * random.lognormal(0, 0.1, 6000)
    lower, upper = fit(X[:2000], y[:2000]).predict_interval(X)
    decade = X[:, 0].astype(int)
    coverages = np.bincount(decade, (lower < y) & (y < upper)) / np.bincount(decade)
    assert coverages.min() > 0.85 and coverages.max() < 0.95
    assert np.quantile((upper - lower) / 10 ** X[:, 0], 0.99) < 2 * 0.33


def test_idle_components_do_not_swamp_a_logarithms_mean():
    X = np.random.default_rng(0).uniform(size=(300, 3))
    model = mx.MDNRegressor(family="lognormal", random_state=0, effort=0.25)
    y = np.exp(6 * X[:, 0]) * np.random.default_rng(1).lognormal(0, 0.05, 300)
    model.fit(X, y)
    # The trend goes on far above the largest target.
    lower, upper = model.predict_interval([[2, 0.5, 0.5]])
    assert lower < np.exp(12) < upper

    member = model.members_[0]
    net, weights = member.network, member.network.weights.copy()
    for group, bias in ("logits", -14), ("means", 20), ("log_scales", 9):
        weights[net.topology.offsets[net.topology.outputs[net.loss.outputs_of(group)]][0]] = bias
    members = [replace(member, network=net.copy(weights=weights)), *model.members_[1:]]
    model.model_ = replace(model.model_, members=members)
    dist = model.predict_dist(X)
    assert np.median(abs(dist.mean() / y - 1)) < 0.1 and np.median(dist.std()) < y.std() / 5


@pytest.mark.parametrize("family", ["auto", "normal"])
def test_giant_claims_count_and_leave_the_bulk_alone(family):
    random = np.random.default_rng(0)
    X = random.normal(size=(2000, 2))
    law = stats.gamma(2, scale=500 * np.exp(0.5 * X[:, 0]))
    y = law.rvs(random_state=random)
    y[[3, 50, 700]] = 0.9e6, 1e6, 1.2e6
    with pytest.warns(UserWarning, match="row 3, row 50, row 700. They are kept"):
        model = mx.MDNRegressor(family=family, random_state=0).fit(X, y)
    dist, bulk = model.predict_dist(X), y < 1e5
    assert dist.mean().sum() == pytest.approx(y.sum(), rel=0.01)
    assert dist.logpdf(y)[bulk].mean() > law.logpdf(y)[bulk].mean() - 0.06
    assert np.median(abs(dist.median() / law.median() - 1)) < 0.08
    assert dist.mode().max() < 1e4 and dist.sf(3e5).mean() == pytest.approx(3 / 2000, rel=0.1)
    noise, disagreement = model.predict_variance(X[:9])
    np.testing.assert_allclose(noise + disagreement, dist.var()[:9])
    assert (disagreement < noise / 100).all()


@pytest.mark.parametrize("n_rows", [400, 12_000])
def test_skewed_costs_add_up(n_rows):
    random = np.random.default_rng(n_rows)
    X, weights = random.normal(size=(n_rows, 3)), random.integers(1, 4, n_rows)
    y = random.lognormal(0.5 * X[:, 0], 1.5)
    model = mx.MDNRegressor(effort=0.25, random_state=0).fit(X, y, weights)
    assert weights @ model.predict(X) == pytest.approx(weights @ y, rel=0.02)


def test_an_ensembles_ripples_are_no_modes():
    random = np.random.default_rng(0)
    X = random.normal(size=(2000, 2))
    skewed = X[:, 0] + random.gamma(2, 1, 2000)
    branched = X[:, 0] + 0.3 * random.normal(size=2000) + 4 * (random.uniform(size=2000) < 0.04)
    for y, n_modes in (skewed, 1), (branched, 2):
        found = np.isfinite(fit(X, y).predict_dist(X).modes().masses).sum(axis=1)
        assert np.mean(found == n_modes) > 0.95


def test_each_target_gets_its_own_family():
    random = np.random.default_rng(0)
    X = random.normal(size=(600, 2))
    Y = np.column_stack(
        [random.poisson(np.exp(X[:, 0])), X[:, 1] + _z[:600], np.maximum(X[:, 0] + _z[600:1200], 0)]
    )
    Y[5, 0] = np.nan
    model = mx.MDNRegressor(effort=0.3, family=["count", "auto", "auto"], random_state=0).fit(X, Y)
    assert [type(family) for family in model.family_] == [Count, Normal, NonNegative]
    np.testing.assert_allclose(np.sum(model.predict(X) * ~np.isnan(Y), 0), np.nansum(Y, 0), atol=2)
    assert model.predict(X[:5], kind="mode").shape == (5, 3)

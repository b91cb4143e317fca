"""The default ensemble on targets as they really come."""

import numpy as np
import pytest
from scipy import stats
from sklearn.model_selection import cross_val_score

import mixlet as mx


def test_right_censored_lifetimes():
    random = np.random.default_rng(0)
    X = random.uniform(-1, 1, (5000, 2))
    median = np.exp(1 + np.sin(2 * X[:, 0]) + 0.3 * X[:, 1])
    life, limit = median * random.lognormal(0, 0.5, 5000), np.exp(random.normal(1.65, 0.8, 5000))
    assert np.mean(life > limit) == pytest.approx(0.3, abs=0.02)
    y = mx.censored(np.minimum(life, limit), np.where(life > limit, np.inf, life))
    dist = mx.MDNRegressor(family="lognormal", random_state=0).fit(X, y).predict_dist(X)
    assert np.mean(abs(dist.median() / median - 1)) < 0.05
    assert np.mean(abs(dist.ppf(0.8) / (median * np.exp(0.5 * stats.norm.ppf(0.8))) - 1)) < 0.1

    quick = mx.MDNRegressor(
        family="lognormal", solver="adam", n_members=1, max_iter=10, random_state=0
    )
    scores = cross_val_score(quick, X, y, cv=2, params={"X_val": X[:99], "y_val": y[:99]})
    np.testing.assert_allclose(scores, dist.logpdf(y).mean(), atol=0.1)


def test_partly_measured_rows_help():
    random = np.random.default_rng(0)
    X = random.uniform(-2, 2, (4000, 2))
    shared = random.normal(0, 0.3, (4000, 1))
    Y = np.sin(X @ [[2, 1, 0], [0, 1, 2]]) + shared + random.normal(0, 0.15, (4000, 3))
    gappy = np.where(random.uniform(size=(600, 3)) < 0.4, np.nan, Y[:600])
    complete = ~np.isnan(gappy).any(axis=1)
    with_gaps = mx.MDNRegressor(random_state=0).fit(X[:600], gappy).score(X[600:], Y[600:])
    without = (
        mx.MDNRegressor(random_state=0)
        .fit(X[:600][complete], gappy[complete])
        .score(X[600:], Y[600:])
    )
    assert with_gaps > without + 0.1


def test_every_family_at_once():
    random = np.random.default_rng(0)
    x = random.uniform(-1, 1, 2500)
    laws = [
        stats.vonmises(8, 0.5 * x),
        stats.truncnorm(-x, np.inf, x),
        stats.t(3, x, 0.5),
        stats.lognorm(1, scale=np.exp(x)),
    ]
    Y = np.column_stack([law.rvs(random_state=random) for law in laws])
    best = np.mean(sum(law.logpdf(y) for law, y in zip(laws, Y.T, strict=True))[1000:]) + np.log(
        np.pi / 180
    )
    Y[:, 0], Y[0, 1] = np.degrees(Y[:, 0]) % 360, 0
    families = [mx.families.VonMises(0, 360), mx.families.Normal(low=0), "student_t", "lognormal"]
    model = mx.MDNRegressor(family=families, random_state=0).fit(x[:1000, None], Y[:1000])
    assert model.score(x[1000:, None], Y[1000:]) > best - 0.08

    dist = model.predict_dist([[0.0]])
    assert dist.marginal(0).modes(min_prominence=0.05).locations.shape == (1, 1)
    assert dist.mean()[0, 3] == pytest.approx(np.exp(0.5), rel=0.15)
    draws = dist.sample(2000, random_state=0)[0]
    assert draws[:, [0, 1, 3]].min() >= 0 and draws[:, 0].max() <= 360


def test_lognormal_scales_have_a_floor_and_a_ceiling():
    random = np.random.default_rng(0)
    X, y = random.normal(size=(30, 10)), random.integers(1, 6, 30)
    dist = (
        mx.MDNRegressor(family="lognormal", random_state=0)
        .fit(X, y)
        .predict_dist(np.vstack([X, 1e6 * X]))
    )
    assert dist.scales.min() > 0.05 and dist.scales[:30].max() < 1.25 * np.log(y).std() + 0.2
    assert dist.scales.max() < np.hypot(1.25, 1.25) * np.log(y).std() + 0.2  # distance adds as much


def test_an_angle_does_not_hide_another_targets_wild_value():
    Y = np.random.default_rng(0).normal(3, 0.5, (100, 2))
    Y[4, 1] = 1e9
    model = mx.MDNRegressor(family=[mx.families.VonMises(0, 360), "normal"], max_iter=5)
    with pytest.warns(UserWarning, match="1 row.* row 4"):
        model.fit(Y[:, :1], Y)

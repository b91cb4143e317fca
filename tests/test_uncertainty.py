"""Default fits on rows that are unlike the training rows. The right answers come from the truth."""

import numpy as np
import pandas as pd
import pytest
from scipy import special, stats

import mixlet as mx


def fit(X, y, seed=0, **keywords):
    return mx.MDNRegressor(random_state=seed).fit(X, y, **keywords)


def coverage(model, X, y, level=0.9):
    lower, upper = model.predict_interval(X, level)
    return np.mean((lower <= y) & (y <= upper))


def blanked(X, column=0):
    X = X.copy()
    X[:, column] = np.nan
    return X


@pytest.fixture(scope="module")
def plane():
    random = np.random.default_rng(0)
    X = random.normal(size=(5000, 3))
    y = 4 * X[:, 0] + np.sin(X[:, 1]) + 0.1 * random.normal(size=5000)
    return fit(X[:1500], y[:1500]), X[1500:], y[1500:]


def test_a_gap_in_a_complete_column_is_as_wide_as_that_column_matters(plane):
    model, X, y = plane
    assert 0.85 < coverage(model, blanked(X), y) < 0.95
    lower, upper = model.predict_interval(blanked(X))
    assert np.mean(upper - lower) < 1.25 * 2 * 1.645 * 4
    assert model.predict_dist(X).std().mean() < 0.13
    assert model.predict_dist(blanked(X, 2)).std().mean() < 0.8  # one that does not matter
    assert np.all(model.novelty(blanked(X)) == 1)


def test_a_row_gets_the_same_answer_whatever_rows_come_with_it(plane):
    model, X, _ = plane
    mixed = X[:9].copy()
    mixed[::3, 0], mixed[1, 1] = np.nan, 40
    alone = [model.predict(row[None], return_std=True) for row in mixed]
    np.testing.assert_allclose(np.hstack(alone), model.predict(mixed, return_std=True), rtol=1e-6)


def test_novelty_is_uniform_on_ordinary_rows(plane):
    model, X, _ = plane
    assert stats.kstest(model.novelty(X), "uniform").statistic < 0.08


def test_a_classifier_averages_over_a_column_that_is_missing():
    random = np.random.default_rng(1)
    X = random.normal(size=(2500, 2))
    y = random.uniform(size=2500) < special.expit(8 * X[:, 0] + 4 * X[:, 1])
    model = mx.NetClassifier(random_state=0).fit(X[:2000], y[:2000])
    draws = stats.norm.ppf((np.arange(400) + 0.5) / 400)
    truth = special.expit(8 * draws + 4 * X[2000:, 1:]).mean(axis=1)
    assert np.abs(model.predict_proba(blanked(X[2000:]))[:, 1] - truth).mean() < 0.05


@pytest.mark.parametrize(("n_levels", "rows_each"), [(25, 60), (150, 10)])
def test_an_unseen_level_is_as_wide_as_the_levels_differ(n_levels, rows_each):
    random = np.random.default_rng(2)
    levels = np.r_[np.arange(n_levels).repeat(rows_each), n_levels + np.arange(2000)]
    effects = stats.norm.ppf((random.permutation(n_levels) + 0.5) / n_levels)
    effects = 2 * np.r_[effects, random.normal(size=2000)]
    X = pd.DataFrame({"x": random.normal(size=len(levels)), "site": [f"s{k}" for k in levels]})
    y = (X["x"] + effects[levels] + 0.3 * random.normal(size=len(X))).to_numpy()
    seen = random.permutation(n_levels * rows_each)
    model = fit(X.iloc[seen], y[seen])
    assert 0.82 < coverage(model, X[-2000:], y[-2000:]) < 0.97
    assert model.predict_dist(X.iloc[seen]).std().mean() < 0.5


def subjects(n_subjects, jitter, seed):
    random = np.random.default_rng(seed)
    who = np.arange(n_subjects).repeat(8)
    X = random.normal(size=(n_subjects, 6))[who] + jitter * random.normal(size=(len(who), 6))
    return X, X[:, 0] + random.normal(size=n_subjects)[who] + 0.2 * random.normal(size=len(X)), who


@pytest.mark.parametrize(
    ("jitter", "is_shuffled", "has_groups", "reason"),
    [(0.02, True, True, "as given"), (0.02, False, False, "blocks"), (0, True, False, "inputs")],
)
def test_new_subjects_are_covered(jitter, is_shuffled, has_groups, reason):
    X, y, who = subjects(200, jitter, 3)
    order = np.random.default_rng(0).permutation(len(y)) if is_shuffled else np.arange(len(y))
    model = fit(X[order], y[order], groups=who[order] if has_groups else None)
    assert reason in model.folds_
    assert 0.85 < coverage(model, *subjects(2000, jitter, 4)[:2]) < 0.95


def test_overlapping_windows_are_covered():
    def windows(n, seed):
        steps = np.random.default_rng(seed).normal(size=n + 39)
        seen = np.lib.stride_tricks.sliding_window_view(steps, 40)
        return seen[:, :20].cumsum(axis=1), seen[:, 20:].sum(axis=1)

    model = fit(*windows(1500, 5))
    assert "blocks" in model.folds_
    assert coverage(model, *windows(20_000, 6)) > 0.82


@pytest.mark.parametrize("order", ["shuffled", "by y", "by x"])
def test_rows_that_are_no_series_get_random_folds(order):
    random = np.random.default_rng(7)
    X = random.uniform(-3, 3, (400, 2))
    y = np.sin(2 * X[:, 0]) + X[:, 1] + 0.2 * random.normal(size=400)
    rows = np.argsort({"shuffled": np.arange(400), "by y": y, "by x": X[:, 0]}[order])
    assert mx.MDNRegressor(effort=0.1).fit(X[rows], y[rows]).folds_.startswith("random")


@pytest.mark.parametrize("seed", range(3))
def test_a_trend_is_covered_past_its_end(seed):
    t = np.arange(1000.0)[:, None]
    y = 0.02 * t[:, 0] + np.sin(t[:, 0] / 9) + 0.3 * np.random.default_rng(seed).normal(size=1000)
    model = fit(t[:800], y[:800], seed)
    assert coverage(model, t[800:], y[800:]) > 0.7
    assert model.predict_dist(t[800:]).std().mean() < y.std()


def test_a_column_that_followed_time_may_stop_doing_so():
    random, t = np.random.default_rng(17), np.linspace(0, 1, 1200)
    level = np.sin(7 * t)
    X = pd.DataFrame({"day": pd.Timestamp("2020") + pd.to_timedelta(200 * t, "D"), "index": level})
    model = fit(X, 5 * level + 0.3 * random.normal(size=1200))
    later = X[-1:].assign(day=pd.Timestamp("2020-08-20"))
    assert model.predict_dist(X[-1:]).std() < 0.5 < 1 < model.predict_dist(later).std()


@pytest.mark.parametrize("n_rows", [30, 600])
def test_width_keeps_growing_with_distance(n_rows):
    random = np.random.default_rng(8)
    x = random.uniform(size=(n_rows, 1))
    model = fit(x, 2 * x[:, 0] + 0.05 * random.normal(size=n_rows))
    far = np.array([[0.5], [1.5], [4], [10], [1000]])
    lower, upper = model.predict_interval(far)
    assert np.all((lower < 2 * far[:, 0]) & (2 * far[:, 0] < upper))
    assert np.all(np.diff(np.log(upper - lower)) > np.log(2))
    noise, disagreement = model.predict_variance(far)
    assert np.all(disagreement[2:] > 5 * noise[2:])
    np.testing.assert_allclose(noise + disagreement, model.predict_dist(far).var(), rtol=1e-5)


@pytest.mark.parametrize("shape", ["diagonal", "ring"])
def test_a_row_inside_each_range_can_still_be_novel(shape):
    random = np.random.default_rng(9)
    t = random.uniform(-np.pi, np.pi, 1200)
    X = np.column_stack([t, t] if shape == "diagonal" else [3 * np.cos(t), 3 * np.sin(t)])
    X += 0.1 * random.normal(size=X.shape)
    model = fit(X, X[:, 0] * X[:, 1] / 3 + X[:, 0] + 0.1 * random.normal(size=1200))
    odd = [[-2, 2]] if shape == "diagonal" else [[0, 0]]
    assert model.novelty(odd) > 0.99
    noise, disagreement = model.predict_variance(odd)
    assert disagreement > noise


@pytest.mark.parametrize("n_rows", [2, 3, 5])
def test_a_handful_of_rows_gives_wide_answers(n_rows):
    random, shares = np.random.default_rng(10), []
    for _ in range(30):
        X = random.normal(size=(n_rows + 100, 2))
        y = X[:, 0] + random.normal(size=len(X))
        shares.append(coverage(fit(X[:n_rows], y[:n_rows]), X[n_rows:], y[n_rows:]))
    assert np.mean(shares) > 0.7


def test_one_row_is_refused():
    with pytest.raises(ValueError, match="1 sample"):
        fit([[1.0]], [2.0])


def test_heavy_tails_do_not_widen_the_middle():
    shares = []
    for seed in range(8):
        random = np.random.default_rng(seed)
        X = random.normal(size=(4200, 3))
        y = X[:, 0] + random.standard_t(2, size=4200)
        shares.append(coverage(fit(X[:200], y[:200], seed), X[200:], y[200:], 0.5))
    assert 0.45 < np.mean(shares) < 0.56


def test_survival_goes_on_past_the_end_of_a_study():
    random = np.random.default_rng(11)
    X = random.normal(size=(1500, 2))
    scales = 14 * np.exp(0.3 * X[:, 0])
    times = random.exponential(scales)
    model = fit(X, mx.censored(np.minimum(times, 10), np.where(times > 10, np.inf, times)))
    assert abs(model.predict_dist(X).sf(15).mean() - np.exp(-15 / scales).mean()) < 0.1


def days(n_days, seed):
    random = np.random.default_rng(seed)
    day, X = np.arange(n_days).repeat(20), random.normal(size=(20 * n_days, 2))
    return X, X[:, 0] + random.normal(size=n_days)[day] + random.normal(size=len(day)), day


@pytest.mark.parametrize("has_groups", [True, False])
def test_simulated_totals_of_a_day_are_covered(has_groups):
    X, y, day = days(150, 12)
    model = fit(X, y, groups=day if has_groups else None)
    X, y, day = days(400, 13)
    draws = model.simulate(X, 300, day, random_state=0)
    lower, upper = np.quantile(draws.reshape(400, 20, -1).sum(axis=1), [0.05, 0.95], axis=1)
    totals = np.bincount(day, y)
    assert 0.8 < np.mean((lower < totals) & (totals < upper)) < 0.96
    assert stats.kstest(model.predict_dist(X).cdf(draws[:, 0]), "uniform").statistic < 0.08


def test_simulation_keeps_the_dependence_between_targets():
    random = np.random.default_rng(14)
    Y = random.multivariate_normal([0, 0], [[1, 0.8], [0.8, 1]], 600)
    draws = fit(random.normal(size=(600, 1)), Y).simulate([[0.0], [1.0]], 2000, random_state=0)
    assert draws.shape == (2, 2000, 2)
    assert np.corrcoef(draws[0].T)[0, 1] == pytest.approx(0.8, abs=0.07)


@pytest.mark.parametrize("offset", [0, 3, 1e4])
def test_conformal_intervals_meet_their_coverage_however_wrong_the_model(plane, offset, tmp_path):
    model, X, y = plane
    model.save(tmp_path / "model")
    model, random, shares = mx.load(tmp_path / "model"), np.random.default_rng(15), []
    y = y + offset * (1 + random.normal(size=len(y)))
    for _ in range(150):
        rows = random.permutation(len(y))[:150]
        model.conformalize(X[rows[:50]], y[rows[:50]])
        shares.append(coverage(model, X[rows[50:]], y[rows[50:]]))
    assert np.mean(shares) == pytest.approx(46 / 51, abs=0.015)  # the rank that it must take

    model.save(tmp_path / "model")
    again = mx.load(tmp_path / "model")
    np.testing.assert_array_equal(again.predict_interval(X[:5]), model.predict_interval(X[:5]))
    assert np.isinf(model.predict_interval(X[:5], 0.99)).all()


def test_a_saved_model_holds_no_training_row(tmp_path):
    random = np.random.default_rng(16)
    X = random.normal(size=(300, 4))
    fit(X, X[:, 0] + random.normal(size=300)).save(tmp_path / "model")
    stored = (tmp_path / "model").read_bytes()
    for row in *X, *X.astype(np.float32):
        assert not all(value.tobytes() in stored for value in row)

"""Data that gives other libraries trouble, under default settings."""

import numpy as np
import pytest
from scipy import stats
from sklearn.datasets import load_breast_cancer
from sklearn.metrics import log_loss
from sklearn.neural_network import MLPClassifier, MLPRegressor
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import StandardScaler

import mixlet as mx
from helpers import inverse_problem


def curve(seed, n_rows=400):
    random = np.random.default_rng(seed)
    X = random.uniform(-2, 2, size=(n_rows, 2))
    return X, np.sin(2 * X[:, 0]) + 0.5 * X[:, 1] + random.normal(0, 0.2, n_rows)


def fit(X, y, **settings):
    return mx.MDNRegressor(random_state=0, **settings).fit(X, y)


def rmse(predicted, actual):
    return np.sqrt(np.mean((predicted - actual) ** 2))


X, Y = curve(0)
X_TEST, Y_TEST = curve(1, 3000)


@pytest.fixture(scope="module")
def clean_score():
    score = fit(X, Y).score(X_TEST, Y_TEST)
    assert score > -stats.norm(0, 0.2).entropy() - 0.08
    return score


@pytest.mark.parametrize("cls", [mx.MDNRegressor, mx.NetRegressor])
@pytest.mark.parametrize(
    "targets", [lambda x: 2 * x, lambda x: np.maximum(x, 0), lambda x: 0 * x + 7]
)
def test_degenerate_targets(cls, targets):
    model = cls(random_state=0).fit(X[:200, :1], targets(X[:200, 0]))
    x = np.linspace(-1.9, 1.9, 50)
    np.testing.assert_allclose(model.predict(x[:, None]), targets(x), atol=0.03)
    assert np.isfinite(model.score(x[:, None], targets(x)))


def test_wild_values_and_far_inputs(clean_score):
    wild_X, wild_y = X.copy(), Y.copy()
    wild_X[:3, 0], wild_y[3:7] = [1e9, -500, 1e300], [1e6, -1e4, 300, 1e200]
    with pytest.warns(UserWarning, match="4 row.* row 3.* kept") as caught:
        model = fit(wild_X, wild_y)
    assert len(caught) == 1
    assert model.score(X_TEST, Y_TEST) > clean_score - 0.04
    assert rmse(model.predict(X_TEST, "median"), Y_TEST) < 0.22
    far = model.predict_dist([[1e300, -1e300], [-1e6, 0], [50, 50]])
    assert np.all(np.diff(np.ptp(far.interval(), axis=0)) <= 0)
    assert np.isfinite([far.mean(), far.std(), far.mode(), far.logpdf(0), *far.interval()]).all()


@pytest.mark.parametrize(("factor", "shift"), [(1e6, 1e9), (1e-6, 0)])
def test_units_and_useless_columns_change_nothing(clean_score, factor, shift):
    def convert(X):
        return np.column_stack(
            [X * [1e-12, 1e7] + [0, 1.7e9], np.full(len(X), 3.3), X[:, 0] * 1e-12]
        )

    score = fit(convert(X), factor * Y + shift).score(convert(X_TEST), factor * Y_TEST + shift)
    assert score + np.log(factor) == pytest.approx(clean_score, abs=0.02)


def test_many_targets_and_all_but_equal_ones():
    random = np.random.default_rng(0)
    many = 1e3 * (random.normal(size=(100, 200)) + X[:100, :1])
    assert np.isfinite(fit(X[:100], many, max_iter=20).score(X[:100], many))
    twins = np.column_stack([Y, Y + 1e-9 * random.normal(size=400)])
    model = fit(X, twins, covariance="full")
    assert 2 < model.score(X_TEST, np.column_stack([Y_TEST, Y_TEST])) < np.inf


def test_rounded_targets_get_no_spikes():
    assert fit(X, np.round(2 * Y) / 2).predict_dist(X_TEST).scales.min() >= 0.999 * 0.5 / np.sqrt(
        12
    )
    assert fit(X, np.round(Y), min_scale=0, max_iter=200).predict_dist(X_TEST).scales.min() < 0.1


def test_ties_do_not_spoil_the_other_rows(clean_score):
    is_tied = np.arange(400) % 5 == 0
    assert fit(X, np.where(is_tied, 1.0, Y)).score(X_TEST, Y_TEST) > clean_score + np.log(0.8) - 0.2


def test_too_many_components_do_no_harm():
    scores = [fit(X[:200], Y[:200], n_components=K).score(X_TEST, Y_TEST) for K in (1, 50)]
    assert scores[1] > scores[0] - 0.1


@pytest.mark.parametrize("seed", range(3))
def test_a_rare_branch_is_found_with_its_weight(seed):
    random = np.random.default_rng(seed)
    x, is_rare = random.uniform(-1, 1, (1000, 1)), random.uniform(size=1000) < 0.03
    y = x[:, 0] + 4 * is_rare + random.normal(0, 0.1, 1000)
    grid = np.linspace(-0.9, 0.9, 50)
    dist = mx.MDNRegressor(random_state=seed).fit(x, y).predict_dist(grid[:, None])
    assert dist.prob(grid + 3.5, grid + 4.5).mean() == pytest.approx(is_rare.mean(), abs=0.01)


@pytest.mark.parametrize("cls", [mx.MDNRegressor, mx.NetRegressor])
def test_thirty_rows_and_thirty_hidden_units(cls):
    x, grid, errors = np.linspace(0, 1, 30)[:, None], np.linspace(0, 1, 200)[:, None], []
    for seed in range(3):
        y = np.sin(2 * np.pi * x[:, 0]) + np.random.default_rng(seed).normal(0, 0.3, 30)
        model = cls(hidden=(30,), random_state=seed).fit(x, y)
        errors.append(rmse(model.predict(grid), np.sin(2 * np.pi * grid[:, 0])))
    assert np.mean(errors) < 0.19


@pytest.mark.filterwarnings("ignore::sklearn.exceptions.ConvergenceWarning")
def test_a_noise_free_function_is_fitted_far_better_than_by_scikit_learn():
    inputs = np.random.default_rng(0).uniform(-1, 1, (3000, 7))
    a, b, c, d, e, f, g = inputs.T
    y = np.sin(2 * a + b) + c * d + np.exp(e) * f + g**2
    models = mx.NetRegressor(random_state=0), MLPRegressor(random_state=0)
    ours, theirs = (
        rmse(m.fit(inputs[:2000], y[:2000]).predict(inputs[2000:]), y[2000:]) for m in models
    )
    assert ours < theirs / 10


@pytest.mark.parametrize(("n_rows", "n_columns"), [(5, 1), (5, 3), (20, 60)])
def test_very_few_rows_give_wide_intervals(n_rows, n_columns):
    coverages = []
    for seed in range(6):
        random = np.random.default_rng(seed)
        inputs = random.normal(size=(n_rows + 300, n_columns))
        y = inputs[:, 0] + random.normal(size=len(inputs))
        coverages.append(
            mx.metrics.coverage(
                fit(inputs[:n_rows], y[:n_rows]).predict_dist(inputs[n_rows:]), y[n_rows:]
            )
        )
    assert np.mean(coverages) > 0.75


@pytest.mark.parametrize(("n_rows", "n_columns", "signal"), [(50, 20, 1), (100, 10, 0), (50, 1, 1)])
def test_linear_data_is_fitted_as_well_as_by_least_squares(n_rows, n_columns, signal):
    gaps = []
    for seed in range(4):
        random = np.random.default_rng(seed)
        design = np.column_stack(
            [np.ones(n_rows + 2000), random.normal(size=(n_rows + 2000, n_columns))]
        )
        y = signal * design @ random.normal(size=n_columns + 1) + random.normal(size=len(design))
        A, B, freedom = design[:n_rows], design[n_rows:], n_rows - n_columns - 1
        w, squares, *_ = np.linalg.lstsq(A, y[:n_rows], rcond=None)
        spread = np.sqrt(squares / freedom * (1 + np.sum(B @ np.linalg.inv(A.T @ A) * B, axis=1)))
        exact = stats.t.logpdf(y[n_rows:], freedom, B @ w, spread).mean()
        gaps.append(exact - fit(A[:, 1:], y[:n_rows]).score(B[:, 1:], y[n_rows:]))
    assert np.mean(gaps) < 0.08


def test_the_inverse_problem():
    # The true density scores 1.28, three well-matched Gaussians 1.15, and one Gaussian about 0.5.
    t, x = inverse_problem(100, 20_000)
    models = [fit(a[:, None], b) for a, b in map(inverse_problem, range(5))]
    assert np.median([model.score(t[:, None], x) for model in models]) > 0.95
    for model in models:  # each of the three answers to t = 0.5 has its share, and the gaps do not
        dist = model.predict_dist([[0.5]] * 3)
        assert dist.prob([0.1, 0.38, 0.7], [0.3, 0.62, 0.9]).min() > 0.12
        assert dist.cdf(0.05)[0] + dist.sf(0.95)[0] < 0.03


def test_validation_rows_are_used_as_given():
    # The last rows follow a reversed trend, so only validating on them can widen the intervals.
    later = -Y_TEST[:200]
    validated = mx.MDNRegressor(random_state=0).fit(X, Y, X_val=X_TEST[:200], y_val=later)
    assert validated.predict_dist(X).std().mean() > 1
    # And no row is held out: each of four lone points is learnt by the one member.
    points, values = np.eye(4), [1.0, -2.0, 3.0, 0.5]
    model = mx.NetRegressor(solver="adam", n_members=1, random_state=0).fit(
        points, values, X_val=points, y_val=values
    )
    np.testing.assert_allclose(model.predict(points), values, atol=0.01)


def test_a_wild_validation_target_is_left_out(clean_score):
    with pytest.warns(UserWarning, match="1 row.* y_val"):
        model = mx.MDNRegressor(random_state=0).fit(
            X, Y, X_val=X_TEST[:200], y_val=np.r_[1e9, Y_TEST[1:200]]
        )
    assert model.score(X_TEST, Y_TEST) > clean_score - 0.04


def test_a_distant_branch_or_class_is_not_taken_for_wild_values():
    is_rare = np.arange(400) % 25 == 0
    y = 5 * is_rare + np.random.default_rng(0).normal(0, 0.01, 400)
    assert fit(X, y).predict_dist(X_TEST).sf(4).mean() == pytest.approx(0.04, abs=0.015)
    is_marked = np.arange(400) % 80 == 0
    marked = X + [1000, 0] * is_marked[:, None]
    assert (
        mx.NetClassifier(random_state=0).fit(marked, is_marked).predict(marked) == is_marked
    ).all()


def test_weights_count_as_dropped_and_repeated_rows():
    counts, y = np.tile([0, 1, 3], 40), Y[:120].copy()
    y[0] = 1e9
    settings = {
        "hidden": (3,),
        "n_components": 2,
        "solver": "scg",
        "weight_decay": 1.0,
        "max_iter": 15,
        "n_members": 1,
    }
    weighted = mx.MDNRegressor(random_state=0, **settings).fit(X[:120], y, counts)
    repeated = fit(X[:120].repeat(counts, axis=0), y.repeat(counts), **settings)
    np.testing.assert_allclose(weighted.predict(X), repeated.predict(X), atol=1e-6)
    assert mx.MDNRegressor(random_state=0).fit(X[:120], y, counts).score(X_TEST, Y_TEST) > -0.3


@pytest.mark.filterwarnings("ignore::sklearn.exceptions.ConvergenceWarning")
def test_the_classifier_matches_scikit_learns():
    inputs, labels = load_breast_cancer(return_X_y=True)
    names = np.array(["malignant", "benign"])[labels]
    models = (
        mx.NetClassifier(random_state=0),
        make_pipeline(StandardScaler(), MLPClassifier(random_state=0)),
    )
    ours, theirs = (
        log_loss(names[1::2], m.fit(inputs[::2], names[::2]).predict_proba(inputs[1::2]))
        for m in models
    )
    assert ours <= theirs


@pytest.mark.parametrize(("n_branches", "n_components"), [(3, 6), (9, 18)])
def test_the_components_multiply_when_the_answers_outnumber_them(n_branches, n_components):
    random = np.random.default_rng(0)
    X = random.normal(size=(3000, 2))
    y = X[:, 0] + 2 * random.integers(n_branches, size=3000) + random.normal(0, 0.1, 3000)
    best = -np.log(n_branches * 0.1 * np.sqrt(2 * np.pi * np.e))
    model = mx.MDNRegressor(random_state=0).fit(X[:1000], y[:1000])
    assert model.networks_[0].loss.n_components == n_components
    assert model.score(X[1000:], y[1000:]) > best - 0.15

    # A warm start goes on with those networks, and a number that the user gives is kept.
    model.set_params(warm_start=True, max_iter=5).fit(X[:1000], y[:1000])
    assert model.networks_[0].loss.n_components == n_components
    fixed = mx.MDNRegressor(n_components=2, n_members=1, max_iter=50).fit(X, y)
    assert fixed.networks_[0].loss.n_components == 2


def test_ten_periods_of_a_sine_are_followed():
    random = np.random.default_rng(0)
    x = random.uniform(size=(3000, 1))
    y = np.sin(20 * np.pi * x[:, 0]) + random.normal(0, 0.1, 3000)
    residuals = fit(x[:400], y[:400]).predict(x[400:]) - y[400:]
    assert residuals.std() < 0.2

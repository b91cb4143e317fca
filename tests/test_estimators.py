"""The estimators' interface."""

import copy
import pickle
from dataclasses import replace

import joblib
import numpy as np
import pandas as pd
import polars as pl
import pytest
from sklearn import config_context
from sklearn.base import BaseEstimator, TransformerMixin, clone
from sklearn.exceptions import NotFittedError
from sklearn.frozen import FrozenEstimator
from sklearn.model_selection import GridSearchCV, cross_val_score
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import StandardScaler
from sklearn.utils.estimator_checks import parametrize_with_checks

import mixlet as mx
from helpers import inverse_problem, run_python
from test_rows import CONTAINERS, spoiled
from test_rows import T as ROW_SUMS
from test_rows import X as BINARY

QUICK = {"hidden": (8,), "solver": "adam", "max_iter": 40, "n_members": 2, "random_state": 0}
ESTIMATORS = [mx.MDNRegressor, mx.NetRegressor, mx.NetClassifier]
X, Y = inverse_problem(0)
X = X[:, None]


def expected_failures(estimator):
    failures = {
        "check_sample_weight_equivalence_on_dense_data": "folds and batches are drawn by row"
    }
    if isinstance(estimator, mx.MDNRegressor):
        failures["check_regressors_train"] = "score is a log-likelihood, which need not exceed 0.5"
    return failures


@parametrize_with_checks(
    [cls(**QUICK) for cls in ESTIMATORS], expected_failed_checks=expected_failures
)
@pytest.mark.filterwarnings("ignore::sklearn.exceptions.SkipTestWarning")
def test_scikit_learns_checks(estimator, check):
    check(estimator)


def test_explicit_settings_give_prmls_network():
    model = mx.MDNRegressor(
        hidden=(5,),
        n_components=3,
        covariance="spherical",
        activation="tanh",
        solver="scg",
        n_members=1,
        random_state=0,
    ).fit(X, Y)
    (net,) = model.networks_
    assert (net.n_weights, net.loss.covariance) == (64, "spherical")
    assert set(net.topology.activations) == {"identity", "tanh"}
    assert "comparison_ratio" in model.histories_[0]
    assert model.predict_dist(X).n_components == 3
    assert -200 * model.score(X, Y) < -200


@pytest.mark.parametrize("n_members", [1, 3])
def test_members_and_components_are_counted(n_members):
    model = mx.MDNRegressor(n_components=2, n_members=n_members, max_iter=30, random_state=0).fit(
        X, Y
    )
    assert len(model.networks_) == n_members
    assert model.predict_dist(X).n_components == 2 * n_members
    assert model.n_iter_ <= 30


@pytest.mark.parametrize("covariance", ["spherical", "diag", "full"])
def test_answers_are_in_the_users_units(covariance):
    noise = np.random.default_rng(0).normal(size=(200, 2)) @ [[1, 30], [0, 40]]
    T = noise + np.array([5, -300]) * X + [1000, 0]
    model = mx.MDNRegressor(covariance=covariance, **QUICK).fit(X, T)
    dist = model.predict_dist(X)
    mean, std = model.predict(X, return_std=True)
    np.testing.assert_allclose([mean, std], [dist.mean(), dist.std()])
    np.testing.assert_allclose(model.predict(X, kind="mode"), dist.mode())
    np.testing.assert_allclose(model.predict(X, kind="median"), dist.median())
    np.testing.assert_allclose(sum(model.predict_variance(X)), dist.var())
    assert model.score(X, T) == pytest.approx(dist.logpdf(T).mean())

    fitted, head = model.model_, model.model_.head
    dist = replace(fitted, head=replace(head, tilts=None)).answer(X, 1)
    errors = [
        m.network.row_errors(mx.RowView(X, None, m.features), (T - head.center) / head.scale)
        for m in model.members_
    ]
    expected = np.log(fitted.weights @ np.exp(-np.array(errors)) / head.scale.prod())
    np.testing.assert_allclose(dist.logpdf(T), expected, rtol=1e-5)
    assert (dist.scales[..., 0] == dist.scales[..., 1]).all() == (covariance == "spherical")


def test_prediction_in_chunks_changes_nothing():
    model = mx.MDNRegressor(**QUICK).fit(X, Y)
    many = np.tile(X, (700, 1))
    np.testing.assert_array_equal(model.predict(many)[-200:], model.predict(X))
    np.testing.assert_array_equal(
        model.predict_dist(many)[-200:].scales, model.predict_dist(X).scales
    )
    assert model.score(many, np.tile(Y, 700)) == pytest.approx(model.score(X, Y))


def test_a_search_through_a_pipeline_picks_several_components():
    pipeline = make_pipeline(StandardScaler(), mx.MDNRegressor(random_state=0))
    search = GridSearchCV(pipeline, {"mdnregressor__n_components": [1, 3]}, cv=3, n_jobs=2).fit(
        X, Y
    )
    assert search.best_params_ == {"mdnregressor__n_components": 3}
    dist = mx.predict_dist(search, X)
    assert mx.metrics.nll_scorer(search, X, Y) == pytest.approx(search.score(X, Y))
    assert mx.metrics.crps_scorer(search, X, Y) == -dist.crps(Y).mean()
    scores = cross_val_score(
        mx.MDNRegressor(**QUICK), X, Y, scoring=mx.metrics.coverage_scorer(0.8), cv=2
    )
    assert (scores > -0.2).all()
    with pytest.raises(TypeError, match="predicts no distribution"):
        mx.predict_dist(StandardScaler(), X)


def test_scorers_get_the_weights_with_or_without_routing():
    counts, scorers = (
        np.arange(200) % 4,
        {"nll": mx.metrics.nll_scorer, "crps": mx.metrics.crps_scorer},
    )
    model = mx.MDNRegressor(**QUICK)
    dist = clone(model).fit(X[:100], Y[:100], counts[:100]).predict_dist(X[100:])
    search = GridSearchCV(
        model, {}, scoring=scorers, refit=False, cv=[(np.r_[:100], np.r_[100:200])]
    )
    assert np.isfinite(search.fit(X, Y, sample_weight=counts).cv_results_["mean_test_nll"])
    with config_context(enable_metadata_routing=True):
        model.set_fit_request(sample_weight=True)
        results = search.fit(X, Y, sample_weight=counts).cv_results_
    assert results["mean_test_crps"] == pytest.approx(-mx.metrics.crps(dist, Y[100:], counts[100:]))


def test_predict_dist_sees_through_any_pipeline_that_predicts():
    class Twice(TransformerMixin, BaseEstimator):
        def fit(self, X, y=None):
            return self

        def transform(self, X):
            return 2 * X

    pipeline = make_pipeline("passthrough", Twice(), mx.MDNRegressor(**QUICK)).fit(X, Y)
    for model in pipeline, FrozenEstimator(pipeline):
        np.testing.assert_allclose(mx.predict_dist(model, X).mean(), pipeline.predict(X))


def test_a_handful_of_validation_rows_leaves_no_idle_members():
    model = mx.MDNRegressor(random_state=0).fit(X[:180], Y[:180], X_val=X[180:], y_val=Y[180:])
    assert model.model_.weights.min() > 1e-5


def test_a_members_parameters_are_its_part_of_the_mixture():
    model = mx.MDNRegressor(random_state=0).fit(X[:20], X[:20, 0] + Y[20:40])
    assert any(member.leverage for member in model.members_)
    dist, fitted = replace(model.model_, doubt=None).answer(3 * X, 1), model.model_.head
    for member, scales in zip(
        model.members_, np.hsplit(dist.scales, len(model.members_)), strict=True
    ):
        inputs, place = (
            mx.RowView(3 * X, None, member.features),
            fitted.loss.outputs_of("log_scales"),
        )
        expected = member.network.predict_dist(inputs).scales
        if member.leverage:
            widening = np.sqrt(
                1 + np.sum(member.leverage.forward(inputs) ** 2, axis=1, keepdims=True)
            )
            expected = np.minimum(expected * widening, member.ceilings)
        np.testing.assert_allclose(member.parameters(3 * X, None)[:, place], expected, rtol=1e-6)
        np.testing.assert_allclose(scales, expected * fitted.scale, rtol=1e-6)


@pytest.mark.parametrize("convert", CONTAINERS.values(), ids=CONTAINERS)
def test_containers_give_the_same_fit(convert):
    expected = mx.MDNRegressor(**QUICK).fit(BINARY, ROW_SUMS).predict(BINARY)
    data = convert(BINARY)
    model = mx.MDNRegressor(**QUICK).fit(data, list(ROW_SUMS))
    is_single = np.asarray(data).dtype == np.float32  # predictions follow the input's precision
    np.testing.assert_allclose(model.predict(data), expected, 1e-6 * is_single)
    assert (np.asarray(data) == BINARY).all()


@pytest.mark.parametrize("library", ["pandas", "polars"])
def test_categories_and_gaps_are_visible_to_the_network(library):
    def frame(kinds, sizes):
        if library == "polars":
            return pl.DataFrame(
                {"kind": pl.Series(kinds, dtype=pl.Categorical), "size": sizes}, strict=False
            )
        return pd.DataFrame(
            {"kind": pd.Categorical(kinds), "size": pd.array(sizes, dtype="Float64")}
        )

    random = np.random.default_rng(0)
    effects = {"a": 0, "b": 5, "c": -3, None: 9}
    kinds = [list(effects)[i] for i in random.integers(4, size=400)]
    sizes = [None if random.uniform() < 0.2 else random.normal() for _ in kinds]
    y = [effects[k] + (20 if s is None else s) for k, s in zip(kinds, sizes, strict=True)]
    model = mx.NetRegressor(random_state=0).fit(frame(kinds, sizes), y)
    predicted = model.predict(frame(["c", "b", None], [1.0, None, 0.0]))
    np.testing.assert_allclose(predicted, [-2, 25, 9], atol=0.1)


def test_feature_names_are_checked_after_fitting_and_loading(tmp_path):
    table = pd.DataFrame(BINARY, columns=["a", "b", "c"])
    model = mx.MDNRegressor(**QUICK).fit(table, ROW_SUMS)
    model.save(tmp_path / "m")
    for fitted in model, mx.load(tmp_path / "m"):
        for wrong in table[["b", "a", "c"]], table.rename(columns={"a": "z"}):
            with pytest.raises(ValueError, match="feature names should match"):
                fitted.predict_dist(wrong)


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        ({"X": spoiled(np.inf)}, "X has inf in row 70, column 2"),
        ({"X": spoiled(1j, complex)}, "X has 1j in row 70, column 2"),
        (
            {"X": pd.DataFrame({"a": ROW_SUMS, "town": ["x", *range(149)]})},
            "column 'town' has 'x' in row 0.*categorical",
        ),
        ({"X": BINARY[:0], "y": []}, "X has 0 sample"),
        ({"y": ROW_SUMS[1:]}, r"X has 150 rows, but y has shape \(149,\)"),
        ({"y": spoiled(np.nan)[:, 2]}, "y has nan in row 70"),
        ({"sample_weight": spoiled(-1)[:, 2]}, "sample_weight has -1.0 in row 70"),
        ({"X_val": spoiled(np.inf), "y_val": ROW_SUMS}, "X_val has inf in row 70"),
        ({"X_val": BINARY}, "X_val and y_val"),
    ],
)
def test_bad_data_is_named_and_leaves_the_estimator_as_it_was(arguments, message):
    model = mx.MDNRegressor(**QUICK).fit(X, Y)
    before = model.predict(X)
    with pytest.raises(ValueError, match=message):
        model.fit(**{"X": BINARY, "y": ROW_SUMS} | arguments)
    np.testing.assert_array_equal(model.predict(X), before)


@pytest.mark.parametrize(
    "setting",
    [
        {"hidden": 5},
        {"n_members": 0},
        {"solver": "lbfgs"},
        {"min_scale": -1},
        {"covariance": "tied"},
        {"activation": "gelu"},
    ],
)
def test_bad_settings_are_named(setting):
    model = mx.MDNRegressor(**setting)
    with pytest.raises((ValueError, TypeError), match=next(iter(setting))):
        model.fit(X, Y)
    with pytest.raises(NotFittedError):
        model.predict_dist(X)


def test_a_warm_start_goes_on():
    model = mx.NetRegressor(**QUICK | {"max_iter": 3, "warm_start": True})
    first = model.fit(X, X[:, 0] ** 2).score(X, X[:, 0] ** 2)
    for _ in range(20):
        model.fit(X, X[:, 0] ** 2)
    assert model.score(X, X[:, 0] ** 2) > max(first, 0.95)


@pytest.mark.filterwarnings("ignore:.*fork.*:DeprecationWarning")
def test_the_seed_alone_fixes_the_bits():
    def fit(n_threads):
        np.random.seed(n_threads)  # noqa: NPY002
        model = mx.MDNRegressor(max_iter=60, n_threads=n_threads, random_state=0).fit(X, Y)
        assert np.random.rand() == np.random.RandomState(n_threads).rand()  # noqa: NPY002
        return model.predict_dist(X).logpdf(Y)

    expected = fit(1)
    np.testing.assert_array_equal(fit(5), expected)
    for backend in "loky", "multiprocessing":
        with joblib.parallel_config(backend=backend):
            np.testing.assert_array_equal(fit(2), expected)


@pytest.mark.parametrize(
    "duplicate",
    [copy.deepcopy, lambda m: pickle.loads(pickle.dumps(m)), lambda m: clone(m).fit(X, Y)],
)
def test_duplicates_predict_alike(duplicate):
    model = mx.MDNRegressor(**QUICK).fit(X, Y)
    np.testing.assert_array_equal(duplicate(model).predict(X), model.predict(X))


def test_progress_bar(capsys):
    mx.NetRegressor(progress=True, **QUICK).fit(X, Y)
    assert "100%" in capsys.readouterr().err


def test_ctrl_c_stops_every_member():
    code = """
    import signal, threading, _thread, numpy as np, mixlet as mx
    signal.signal(signal.SIGINT, signal.default_int_handler)
    X = np.random.default_rng(0).normal(size=(300, 3))
    model = mx.NetRegressor(solver="adam", max_iter=10**8, n_threads=2)
    threading.Timer(0.5, _thread.interrupt_main).start()
    try:
        model.fit(X, X[:, 0])
    except KeyboardInterrupt:
        for thread in set(threading.enumerate()) - {threading.current_thread()}:
            thread.join()
        print(hasattr(model, "n_features_in_"))
    """
    assert run_python(code) == "False\n"

"""Gradients, frames, smaller mixtures, and scikit-learn's and Dask's ways of calling a model."""

import subprocess
import sys

import joblib
import numpy as np
import pandas as pd
import polars as pl
import pyarrow as pa
import pytest
from scipy import optimize
from sklearn.compose import TransformedTargetRegressor
from sklearn.preprocessing import QuantileTransformer, StandardScaler

import mixlet as mx
import samples
from helpers import assert_close
from mixlet.families import Integer, NonNegative, Normal, VonMises

QUICK = {"solver": "adam", "n_members": 2, "max_iter": 20, "random_state": 0}
_random = np.random.default_rng(0)
X = _random.normal(size=(400, 3))
y = np.sin(X[:, 0]) + X[:, 1] + 0.3 * _random.normal(size=400)


@pytest.mark.parametrize("level", [None, 0.2])
@pytest.mark.parametrize(
    "name", [name for name in samples.NAMES if name not in ("levels", "classifier")]
)
def test_gradients_match_finite_differences(name, level):
    model = samples.fitted(name).model_
    if level and not hasattr(model.head, "families"):
        return
    rows = samples.fitted(name).numeric_inputs(samples.table(12, samples.fitted(name)))
    rows[:, 0] += 0.0123
    rows[:, 1] += 0.77
    rows[1, 0], rows[2, 1] = 2.9, np.nan  # beyond the range, and a gap that stand-ins answer for

    def answer(rows):
        found = model.answer(rows, 1)
        if hasattr(found, "ppf"):
            found = found.ppf(level) if level else found.mean()
        return found.reshape(len(rows), -1)

    found = model.gradient(rows, level, 1)
    assert np.isnan(found[:, :, 2]).all()
    for j, step in (0, 2.0**-18), (1, 2.0**-7):
        change = np.eye(rows.shape[1])[j] * step
        expected = (answer(rows + change) - answer(rows - change)) / (2 * step)
        is_known = ~np.isnan(rows[:, j])
        assert np.isnan(found[~is_known, :, j]).all()
        assert_close(found[is_known, :, j], expected[is_known], 1e-6)


def test_scipy_finds_the_optimum_of_predict():
    bowl = np.sum((X[:, :2] - [0.3, -0.4]) ** 2, axis=1) + 0.02 * X[:, 2]
    model = mx.MDNRegressor(random_state=0, effort=0.5).fit(X[:, :2], bowl)
    for jac in None, lambda x: model.gradient([x])[0]:
        found = optimize.minimize(lambda x: model.predict([x])[0], [1.5, 1.0], jac=jac)
        np.testing.assert_allclose(found.x, [0.3, -0.4], atol=0.15)
    with pytest.raises(ValueError, match="of must be 'mean' or"):
        model.gradient(X[:, :2], "median")


@pytest.mark.parametrize("library", [pd.DataFrame, pl.DataFrame, pa.table])
def test_a_frame_of_answers_keeps_the_library_and_the_index(library):
    frame = library({"a": X[:, 0], "b": X[:, 1]})
    if library is pd.DataFrame:
        frame.index = pd.Index(np.arange(400) // 2 * -1, name="id")
    model = mx.MDNRegressor(**QUICK).fit(frame, y)
    answers, dist = model.predict_frame(frame), model.predict_dist(frame)
    assert type(answers) is type(frame)
    assert list(getattr(answers, "column_names", answers.columns)) == [
        "mean",
        "std",
        "q0.05",
        "q0.5",
        "q0.95",
        "novelty",
    ]
    np.testing.assert_array_equal(answers["q0.95"], dist.ppf(0.95))
    np.testing.assert_array_equal(answers["novelty"], model.novelty(frame))
    if library is pd.DataFrame:
        pd.testing.assert_index_equal(answers.index, frame.index)


def test_several_targets_name_their_columns():
    model = mx.MDNRegressor(**QUICK).fit(X, pd.DataFrame({"u": y, "v": -y + X[:, 2]}))
    answers = model.predict_frame(X[:3], [0.1])
    assert list(answers) == ["u_mean", "u_std", "u_q0.1", "v_mean", "v_std", "v_q0.1", "novelty"]
    assert model.gradient(X[:5]).shape == (5, 2, 3)


@pytest.mark.parametrize(
    "family",
    [
        "normal",
        "lognormal",
        "student_t",
        "count",
        Normal(0),
        NonNegative(),
        Integer(0, 9),
        VonMises(0, 8),
    ],
    ids=str,
)
def test_reduce_keeps_the_distribution(family, tmp_path):
    random = np.random.default_rng(0)
    means = np.tile([0.3, 3.0], (50, 15)) + random.normal(0, 0.15, (50, 30))
    dof = 6 if family == "student_t" else None
    dist = mx.Mixture(
        random.dirichlet(np.ones(30), 50),
        means,
        random.uniform(0.35, 0.5, (50, 30)),
        family=family,
        dof=dof,
    )
    small, values = dist.reduce(3), dist.quantiles([0.1, 0.3, 0.7, 0.9]).T
    assert small.n_components == 3 and small.reduce(5) is small
    assert max(abs(small.cdf(v) - dist.cdf(v)).max() for v in values) < 0.02
    if not dist.families[0].is_periodic:
        np.testing.assert_allclose(small.mean(), dist.mean(), rtol=1e-4)
        np.testing.assert_allclose(small.var(), dist.var(), rtol=1e-2)
    small.with_names(["z"]).save(tmp_path / "dist")
    loaded = mx.load(tmp_path / "dist")
    assert (
        loaded.names == ("z",)
        and loaded.logpdf(values[1]).tolist() == small.logpdf(values[1]).tolist()
    )


def test_reduce_keeps_a_full_covariance(tmp_path):
    dist = samples.fitted("full").predict_dist(samples.table(9))
    dist.reduce(2).save(tmp_path / "dist")
    np.testing.assert_allclose(mx.load(tmp_path / "dist").cov(), dist.cov(), rtol=1e-9)
    assert dist[:0].reduce(1).weights.shape == (0, 1)


@pytest.mark.parametrize(
    ("transform", "target"),
    [
        ({"transformer": StandardScaler()}, 50 * y + 7),
        ({"func": np.log, "inverse_func": np.exp}, np.exp(y)),
        ({"transformer": StandardScaler()}, 7.3 * y.clip(0)),
        ({"func": np.log, "inverse_func": np.exp}, np.exp(abs(y) + 0.1 * X[:, 2] ** 2)),
        ({"func": np.log, "inverse_func": np.exp}, np.exp(y).clip(1)),
        ({"func": np.log10, "inverse_func": lambda u: 10**u}, np.exp(y)),
        ({"func": np.log1p, "inverse_func": np.expm1}, np.expm1(y + 9)),
        ({"func": np.log1p, "inverse_func": np.expm1}, np.expm1(y).clip(0)),
    ],
)
def test_a_transformed_target_is_carried_through(transform, target):
    wrapper = TransformedTargetRegressor(mx.MDNRegressor(**QUICK), **transform).fit(X, target)
    inner = wrapper.regressor_.predict_dist(X).ppf(0.7)[:, None]
    expected = wrapper.transformer_.inverse_transform(inner)[:, 0]
    dist = mx.predict_dist(wrapper, X)
    assert np.mean(np.isclose(dist.ppf(0.7), expected, 1e-6, 1e-8)) > 0.9
    assert np.isfinite(dist.logpdf(target)).all()
    assert dist.mean().mean() == pytest.approx(target.mean(), rel=0.5)


def test_a_transform_that_leaves_no_mixture_is_refused():
    ranks = QuantileTransformer(n_quantiles=50, output_distribution="normal")
    wrapper = TransformedTargetRegressor(mx.MDNRegressor(**QUICK), transformer=ranks).fit(X, y**3)
    with pytest.raises(TypeError, match=r"QuantileTransformer.*fit y as it is"):
        mx.predict_dist(wrapper, X)


def test_class_weights_are_row_weights():
    labels = np.where(y > 1, "rare", "usual")
    balanced = mx.NetClassifier(class_weight="balanced", **QUICK).fit(X, labels)
    plain = mx.NetClassifier(**QUICK).fit(X, labels)
    assert balanced.predict_proba(X)[:, 0].mean() > plain.predict_proba(X)[:, 0].mean() + 0.03
    by_class = mx.NetClassifier(class_weight={"rare": 3}, **QUICK).fit(X, labels)
    by_row = mx.NetClassifier(**QUICK).fit(X, labels, np.where(labels == "rare", 3, 1))
    np.testing.assert_allclose(by_class.predict_proba(X), by_row.predict_proba(X), atol=0.03)


@pytest.mark.parametrize("name", ["simple", "periodic", "levels", "amounts"])
def test_predicting_changes_no_hash(name, tmp_path):
    samples.fitted(name).save(tmp_path / "model")
    for model in mx.load(tmp_path / "model"), samples.MAKERS[name]():
        before, table = joblib.hash(model), samples.table(20, model)
        (
            model.predict(table),
            model.predict(table.assign(**{table.columns[1]: np.nan})),
            model.novelty(table),
        )
        assert joblib.hash(model) == before


def test_scg_takes_an_infinite_limit():
    found = optimize.minimize(
        optimize.rosen, [0, 0], jac=optimize.rosen_der, method=mx.scg, options={"maxiter": np.inf}
    )
    np.testing.assert_allclose(found.x, 1, atol=1e-4)


def test_killed_saves_leave_no_pile_of_drafts(tmp_path):
    code = (
        "import os, sys, mixlet; os.fsync = os._exit; mixlet.Network.mlp(1, []).save(sys.argv[1])"
    )
    for _ in range(2):
        subprocess.run([sys.executable, "-c", code, tmp_path / "net"], check=False)
        assert len(list(tmp_path.iterdir())) == 1
    mx.Network.mlp(1, []).save(tmp_path / "net")
    assert [path.name for path in tmp_path.iterdir()] == ["net"]


def test_dask_collections_behave_as_local_ones():
    import dask.array as da
    import dask.dataframe as dd

    model, chunked = mx.MDNRegressor(**QUICK).fit(X, y), da.from_array(X, chunks=(150, 3))
    assert mx.metrics.nll_scorer(model, chunked, da.from_array(y)) == pytest.approx(
        model.score(X, y)
    )
    unknown, kept = chunked[chunked[:, 0] > 0], X[:, 0] > 0
    assert model.score(unknown, y[kept]) == model.score(X[kept], y[kept])
    np.testing.assert_allclose(model.predict(unknown).compute(), model.predict(X[kept]))
    again = mx.MDNRegressor(**QUICK).fit(unknown, da.from_array(y, chunks=150)[chunked[:, 0] > 0])
    np.testing.assert_array_equal(
        again.predict(X), mx.MDNRegressor(**QUICK).fit(X[kept], y[kept]).predict(X)
    )

    frame = pd.DataFrame({"a": X[:, 0], "site": pd.Categorical(np.where(X[:, 1] > 0, "n", "s"))})
    lazy, local = dd.from_pandas(frame, npartitions=3), mx.MDNRegressor(**QUICK).fit(frame, y)
    fitted = mx.MDNRegressor(**QUICK).fit(lazy, dd.from_pandas(pd.Series(y), npartitions=2))
    np.testing.assert_array_equal(np.asarray(fitted.predict(lazy)), local.predict(frame))

    weights, nets = (
        (np.arange(400) >= 150) * 1.0,
        [mx.Network.mlp(3, [4], random_state=0) for _ in "ab"],
    )
    mx.train(nets[0], chunked, y, max_iter=5, sample_weight=weights)
    mx.train(nets[1], X, y, max_iter=5, sample_weight=weights)
    np.testing.assert_allclose(nets[0].weights, nets[1].weights, 1e-5)

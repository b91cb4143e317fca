"""Small fitted models of every kind. Run this file to write a new format's fixtures."""

from dataclasses import replace
from functools import cache
from pathlib import Path
from unittest import mock

import numpy as np
import pandas as pd
import pytest

import mixlet as mx
from helpers import AWKWARD_NAMES
from mixlet.ensemble import recipes
from mixlet.files.container import FORMAT_VERSION


def table(n_rows=120, model=None):
    """Numbers with gaps, Unix times and categories under awkward names; more for a wide model."""
    i = np.arange(n_rows)
    kinds = pd.Categorical([[*AWKWARD_NAMES[13:17], None][k] for k in i % 5])
    columns = [np.where(i % 9, 2 * np.sin(i), np.nan), 1.7e9 + 3600 * np.cos(0.37 * i), kinds]
    frame = pd.DataFrame(dict(zip(AWKWARD_NAMES[3:6], columns, strict=True)))
    return frame if model is None or model.n_features_in_ == 3 else frame.assign(**_more(i))


def _more(i):
    return {
        "when": pd.Timestamp("2020") + pd.to_timedelta(i * 7919 % 20_000, "h"),
        "site": [f"s{k}" for k in i * 7 % 40],
        "dose": np.where(i % 13, i % 6 / 4, -9999),
    }


def _wide(cls, recipe, y):
    """Two members of one default recipe, on every kind of column."""
    X = table(len(y)).assign(**_more(np.arange(len(y))))
    with mock.patch.object(recipes, "RECIPES", [r for r in recipes.RECIPES if r.name == recipe]):
        return cls(max_iter=8, n_members=2, random_state=0).fit(X, y)


def coded_table(n_rows=400):
    """Sixteen numbers, with gaps in one and the code -9999 in another, and a category with gaps."""
    i = np.arange(n_rows)
    frame = pd.DataFrame({f"x{j}": np.sin((1.1 + j) ** 1.5 * i) for j in range(16)})
    frame.loc[i % 7 == 1, "x1"] = np.nan
    frame.loc[i % 11 == 2, "x2"] = -9999
    return frame.assign(kind=pd.Categorical([["b", "a", "c", None][k] for k in i % 4]))


def queries(model):
    """Rows of `coded_table` for a model: ordinary ones, far ones, and an unseen category."""
    frame = coded_table(12).astype({"kind": object})
    frame.loc[9:, "x0"], frame.loc[8, "kind"] = [3, -40, 1e9], "new"
    return frame.astype({"kind": "category"})[list(model.feature_names_in_)]


def _fit(cls, y, **settings):
    quick = {"hidden": (4,), "solver": "adam", "max_iter": 8, "n_members": 2, "random_state": 0}
    return cls(**quick | settings).fit(table(len(y)), y)


_x = table().iloc[:, 0].fillna(0).to_numpy()
_Y = _x[:, None] * [1, -20, 0.3, 0.5] + np.random.default_rng(0).normal(size=(120, 4))
_Z = (
    np.sin(np.arange(240) * 7 % 40 * 2.0) + (np.arange(240) % 6 == 2) + np.resize(_Y[:, 0], 240) / 9
)
_FAMILIES = [mx.families.VonMises(-4, 4), mx.families.Normal(low=0), "student_t", "lognormal"]
_MASSES = np.column_stack(
    [
        abs(_Y[:, 0]).round(),
        _Y[:, 2].round().clip(-1, 1),
        _Y[:, 1].round(),
        _Y[:, 3].clip(0, 1),
        abs(_Y[:, 1] * (_x > 0)),
    ]
)
_MASSES = np.column_stack([_MASSES, 1 + abs(_Y[:, 0])])
_WITH_MASSES = [
    "count",
    mx.families.Integer(-1, 1),
    mx.families.Integer(high=60),
    mx.families.NonNegative(high=1),
    mx.families.NonNegative(log_shift=2),
    mx.families.LogNormal(low=1),
]


def _amounts():
    """A truncated family, with a far target."""
    with pytest.warns(UserWarning, match="row 7"):
        y = np.where(np.arange(120) == 7, 900, abs(_Y[:, 0]))
        return _fit(mx.MDNRegressor, y, family=mx.families.Normal(0), n_components=2)


def _lowered():
    """Logarithmic scales, with tops so low that they hold many components down."""
    model = _fit(mx.MDNRegressor, _MASSES[:, [0, 5]], family=["count", "lognormal"], n_components=3)
    head = model.model_.head
    model.model_ = replace(model.model_, head=replace(head, tops=head.center - 0.1))
    return model


MAKERS = {
    "simple": lambda: _fit(mx.MDNRegressor, _Y[:, 0], hidden=None, solver=None, n_components=2),
    "periodic": lambda: _wide(mx.MDNRegressor, "periodic", _Z),
    "whitened": lambda: _wide(mx.NetRegressor, "whitened", _Z),
    "levels": lambda: _wide(mx.NetClassifier, "levels", np.digitize(_Z, [0, 1])),
    "full": lambda: _fit(mx.MDNRegressor, _Y[:, :3], n_components=2, solver=mx.solvers.Adam(0.02)),
    "spherical": lambda: _fit(mx.MDNRegressor, _Y[:, :2], covariance="spherical", solver="scg"),
    "families": lambda: _fit(mx.MDNRegressor, abs(_Y) % 4, family=_FAMILIES, n_components=2),
    "masses": lambda: _fit(mx.MDNRegressor, _MASSES, family=_WITH_MASSES, n_components=2),
    "amounts": _amounts,
    "lowered": _lowered,
    "regressor": lambda: _fit(mx.NetRegressor, _Y[:, :2], activation="relu"),
    "classifier": lambda: _fit(mx.NetClassifier, np.array(AWKWARD_NAMES)[np.arange(120) % 7]),
}
NAMES = list(MAKERS)


@cache
def fitted(name):
    return MAKERS[name]()


def answers(model, X):
    """What an exported model should give, by the name of each output."""
    if hasattr(model, "predict_proba"):
        return {"probabilities": model.predict_proba(X)}
    if not hasattr(model, "predict_dist"):
        return {"prediction": model.predict(X)}
    dist = model.predict_dist(X)
    found = {"weights": dist.weights, "means": dist.means, "scales": dist.scales}
    if dist.dof is not None:
        found["dof"] = (
            dist.dof[..., [f.has_dof for f in dist.families]] if dist.n_targets > 1 else dist.dof
        )
    if dist._parameters.factors is not None:
        found["covariances"] = dist.covariances
    return found


if __name__ == "__main__":
    folder = Path(__file__).parent / "models" / f"version{FORMAT_VERSION}"
    folder.mkdir()
    net = mx.Network.mlp(2, [3], mx.losses.MixtureNLL(2), skip=True, random_state=0)
    net.save(folder / "network.mixlet")
    expected = {"network.outputs": net.forward([[1, 2]])}
    for name in NAMES:
        fitted(name).save(folder / f"{name}.mixlet")
        expected |= {
            f"{name}.{key}": value
            for key, value in answers(fitted(name), table(10, fitted(name))).items()
        }
    fitted("masses").predict_dist(table(3)).save(folder / "mixture.mixlet")
    expected["mixture.means"] = fitted("masses").predict_dist(table(3)).mean()
    np.savez_compressed(folder / "expected.npz", **expected)

"""Small fitted models of every kind. Run this file to write a new format's fixtures."""

from functools import cache
from pathlib import Path

import numpy as np
import pandas as pd

import mixlet as mx
from helpers import AWKWARD_NAMES
from mixlet.files.container import FORMAT_VERSION


def table(n_rows=120):
    """Numbers with gaps, Unix times and categories, under awkward names."""
    i = np.arange(n_rows)
    kinds = pd.Categorical([[*AWKWARD_NAMES[13:17], None][k] for k in i % 5])
    columns = [np.where(i % 9, 2 * np.sin(i), np.nan), 1.7e9 + 3600 * np.cos(0.37 * i), kinds]
    return pd.DataFrame(dict(zip(AWKWARD_NAMES[3:6], columns, strict=True)))


def _fit(cls, y, **settings):
    quick = {"hidden": (4,), "solver": "adam", "max_iter": 8, "n_members": 2, "random_state": 0}
    return cls(**quick | settings).fit(table(len(y)), y)


_x = table().iloc[:, 0].fillna(0).to_numpy()
_Y = _x[:, None] * [1, -20, 0.3, 0.5] + np.random.default_rng(0).normal(size=(120, 4))
_FAMILIES = [mx.families.VonMises(-4, 4), mx.families.Normal(low=0), "student_t", "lognormal"]
_MAKERS = {
    "simple": lambda: _fit(mx.MDNRegressor, _Y[:, 0], hidden=None, solver=None, n_components=2),
    "binned": lambda: _fit(
        mx.NetRegressor,
        np.sin(9 * table(600).iloc[:, 0].fillna(0)),
        hidden=None,
        solver=None,
        max_iter=60,
        n_members=1,
    ),
    "full": lambda: _fit(mx.MDNRegressor, _Y[:, :3], n_components=2, solver=mx.solvers.Adam(0.02)),
    "spherical": lambda: _fit(mx.MDNRegressor, _Y[:, :2], covariance="spherical", solver="scg"),
    "families": lambda: _fit(mx.MDNRegressor, abs(_Y) % 4, family=_FAMILIES, n_components=2),
    "regressor": lambda: _fit(mx.NetRegressor, _Y[:, :2], activation="relu"),
    "classifier": lambda: _fit(mx.NetClassifier, np.array(AWKWARD_NAMES)[np.arange(120) % 7]),
}
NAMES = list(_MAKERS)


@cache
def fitted(name):
    return _MAKERS[name]()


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
            f"{name}.{key}": value for key, value in answers(fitted(name), table(10)).items()
        }
    np.savez_compressed(folder / "expected.npz", **expected)

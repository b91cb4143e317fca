"""Test scores and fit times on public data, beside other libraries.

    python benchmarks/accuracy.py DATA [--sets yacht ...] [--models mixlet ...] [--splits 20]

See data.py for the layout of DATA. A peer that is not installed is left out.
"""

import argparse
import time
import warnings
from collections.abc import Callable
from pathlib import Path
from typing import Any

import numpy as np
from sklearn.compose import TransformedTargetRegressor
from sklearn.impute import SimpleImputer
from sklearn.neural_network import MLPRegressor
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import StandardScaler

import data
import mixlet as mx

# A fit returns a predictor, which gives a Mixture, (n, 19) quantiles at LEVELS, or (n,) values.
type Predict = Callable[[np.ndarray], Any]
LEVELS = np.arange(1, 20) / 20


def fit_ngboost(X: np.ndarray, y: np.ndarray, seed: int, **options: Any) -> Predict:
    from ngboost import NGBRegressor

    gaps = SimpleImputer(add_indicator=True).fit(X)
    model = NGBRegressor(verbose=False, random_state=seed, **options).fit(gaps.transform(X), y)
    best = model.best_val_loss_itr

    def predict(X: np.ndarray) -> mx.Mixture:
        normal = model.pred_dist(gaps.transform(X), None if best is None else best + 1).params
        return mx.Mixture(np.ones((len(X), 1)), normal["loc"][:, None], normal["scale"][:, None])

    return predict


def fit_skpro(X: np.ndarray, y: np.ndarray, seed: int) -> Predict:
    import pandas as pd
    from skpro.regression.mdn import MDNRegressor

    scaler = make_pipeline(SimpleImputer(), StandardScaler()).fit(X)
    model = MDNRegressor(random_state=seed)
    model.fit(pd.DataFrame(scaler.transform(X)), pd.DataFrame((y - y.mean()) / y.std()))

    def predict(X: np.ndarray) -> mx.Mixture:
        found = model.predict_proba(pd.DataFrame(scaler.transform(X)))
        parameters = (np.reshape(p, (len(X), -1)) for p in (found.pi, found.mu, found.sigma))
        return mx.Mixture(*parameters).affine(y.std(), y.mean())

    return predict


def fit_lightgbm(X: np.ndarray, y: np.ndarray, seed: int) -> Predict:
    from lightgbm import LGBMRegressor

    models = [
        LGBMRegressor(objective="quantile", alpha=q, verbose=-1, random_state=seed).fit(X, y)
        for q in LEVELS
    ]
    return lambda X: np.sort(np.column_stack([model.predict(X) for model in models]))


def fit_mlp(X: np.ndarray, y: np.ndarray, seed: int) -> Predict:
    mlp = TransformedTargetRegressor(MLPRegressor(random_state=seed), transformer=StandardScaler())
    return make_pipeline(SimpleImputer(), StandardScaler(), mlp).fit(X, y).predict


MODELS: dict[str, Callable[..., Predict]] = {
    "mixlet": lambda X, y, seed: mx.MDNRegressor(random_state=seed).fit(X, y).predict_dist,
    "ngboost": fit_ngboost,
    "ngboost-stopped": lambda *a: fit_ngboost(*a, n_estimators=2000, early_stopping_rounds=50),
    "skpro": fit_skpro,
    "lightgbm": fit_lightgbm,
    "mixlet-point": lambda X, y, seed: mx.NetRegressor(random_state=seed).fit(X, y).predict,
    "sklearn-mlp": fit_mlp,
}


def row_scores(name: str, prediction: Any, y: np.ndarray) -> np.ndarray:
    """Return each row's NLL, CRPS, squared error and whether its 90% interval holds it."""
    unknown = np.full(len(y), np.nan)
    if isinstance(prediction, mx.Mixture):
        # Wine's quality is a whole number, so its score is a probability.
        logs = np.log(prediction.prob(y - 0.5, y + 0.5)) if name == "wine" else prediction.logpdf(y)
        lower, upper = prediction.interval(0.9)
        covered = (lower <= y) & (y <= upper)
        return np.array([-logs, prediction.crps(y), (prediction.mean() - y) ** 2, covered])
    if prediction.ndim == 1:
        return np.array([unknown, unknown, (prediction - y) ** 2, unknown])
    misses = y[:, None] - prediction
    crps = 2 * np.maximum(LEVELS * misses, (LEVELS - 1) * misses).sum(axis=1) / 20
    covered = (misses[:, 0] >= 0) & (misses[:, -1] <= 0)
    return np.array([unknown, crps, misses.mean(axis=1) ** 2, covered])


def report(root: Path, name: str, model: str, n_splits: int) -> str:
    scores, seconds = [], []
    for seed, (X, y, X_test, y_test) in enumerate(data.splits(root, name, n_splits)):
        start = time.perf_counter()
        predict = MODELS[model](X, y, seed)
        seconds.append(time.perf_counter() - start)
        scores.append(row_scores(name, predict(X_test), y_test))
    rows = np.hstack(scores)
    nll, crps, _, coverage = rows.mean(axis=1)
    errors = rows.std(axis=1) / np.sqrt(rows.shape[1])
    rmse = np.mean([np.sqrt(split[2].mean()) for split in scores])
    cells = [
        f"{nll:.3f} ± {errors[0]:.3f}",
        f"{crps:.4g} ± {errors[1]:.2g}",
        f"{rmse:.4g}",
        f"{coverage:.1%}",
    ]
    cells = ["" if "nan" in cell else cell for cell in cells]
    return f"| {name} | {model} | {len(scores)} | {' | '.join(cells)} | {np.mean(seconds):.1f} |"


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("root", type=Path)
    parser.add_argument(
        "--sets", nargs="+", default=data.UCI, choices=[*data.UCI, *data.REAL_TARGETS]
    )
    parser.add_argument("--models", nargs="+", default=MODELS, choices=MODELS)
    parser.add_argument("--splits", type=int, default=20)
    arguments = parser.parse_args()
    warnings.simplefilter("ignore")

    installed = []
    for model in arguments.models:
        try:  # a tiny fit, which also keeps imports out of the times
            MODELS[model](np.arange(40.0)[:, None], np.sin(np.arange(40.0)), 0)
            installed.append(model)
        except ImportError as error:
            print(f"Leaving out {model}: {error}")
    print("| Data | Model | Splits | NLL | CRPS | RMSE | 90% coverage | Fit, s |")
    print("|---|---|--:|--:|--:|--:|--:|--:|")
    for name in arguments.sets:
        for model in installed:
            print(report(arguments.root, name, model, arguments.splits), flush=True)

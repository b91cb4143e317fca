"""The scoreboard: default fits of raw tables, as ratios to stored scores. Lower is better.

    python benchmarks/tables.py DATA [--tables ames ...] [--peers catboost lightgbm] [--effort 1]

DATA/tables holds NAME.csv.gz, whose column is_test marks the test rows, and index.json, which gives
each table's task, target, date columns and stored scores. The training rows are shuffled, and
tables of under 1,000 rows get three seeds. A peer that is not installed is left out.
"""

import argparse
import json
import time
import warnings
from collections.abc import Iterator
from importlib import import_module
from importlib.util import find_spec
from pathlib import Path
from statistics import geometric_mean
from typing import Any

import numpy as np
import pandas as pd
from sklearn.metrics import log_loss

import mixlet as mx

LEVELS = np.arange(1, 20) / 20
type Split = tuple[pd.DataFrame, pd.Series, pd.DataFrame, pd.Series]


def read_index(root: Path) -> dict[str, Any]:
    return json.loads((root / "tables" / "index.json").read_text("utf-8"))


def splits(root: Path, name: str, entry: dict[str, Any]) -> Iterator[Split]:
    """Yield the table as its user holds it, once for each seed."""
    table = pd.read_csv(root / "tables" / f"{name}.csv.gz", parse_dates=entry["dates"])
    is_test = table.pop("is_test").astype(bool)
    for seed in range(3 if len(table) < 1000 else 1):
        training, test = table[~is_test].sample(frac=1, random_state=seed), table[is_test].copy()
        y, y_test = training.pop(entry["target"]), test.pop(entry["target"])
        yield training, y, test, y_test


def for_trees(X: pd.DataFrame) -> pd.DataFrame:
    """Return the table with text as categories, and each date as four numbers."""
    columns = {}
    for j, (_, column) in enumerate(X.items()):
        if column.dtype.kind == "M":
            days = (column - pd.Timestamp("2000")) / pd.Timedelta(days=1)
            parts = days, column.dt.day_of_year, column.dt.day_of_week, column.dt.hour
            columns |= {f"x{j}_{i}": part for i, part in enumerate(parts)}
        else:
            is_number = column.dtype.kind in "biuf"
            columns[f"x{j}"] = column if is_number else column.fillna("").astype("category")
    return pd.DataFrame(columns)


def peer_seconds(peer: str, is_regression: bool, X: pd.DataFrame, y: pd.Series) -> float:
    """Time a default fit; for LightGBM, that of the mean alone."""
    library, X = import_module(peer), for_trees(X)
    if peer == "catboost":
        kind = library.CatBoostRegressor if is_regression else library.CatBoostClassifier
        levels = list(X.select_dtypes("category"))
        model = kind(cat_features=levels, verbose=False, allow_writing_files=False)
    else:
        model = (library.LGBMRegressor if is_regression else library.LGBMClassifier)(verbose=-1)
    start = time.perf_counter()
    model.fit(X, y)
    return time.perf_counter() - start


def pinball_crps(quantiles: np.ndarray, y: np.ndarray) -> float:
    misses = y[:, None] - np.sort(quantiles)
    return 2 * np.maximum(LEVELS * misses, (LEVELS - 1) * misses).mean()


def ratios(model: Any, X: pd.DataFrame, y: pd.Series, stored: dict[str, Any]) -> dict[str, float]:
    if isinstance(model, mx.NetClassifier):
        loss = log_loss(y, model.predict_proba(X), labels=model.classes_)
        return {f"Log loss / {name}": loss / scores["logloss"] for name, scores in stored.items()}
    dist, y = model.predict_dist(X), y.to_numpy(float)
    crps = pinball_crps(dist.quantiles(LEVELS), y)
    return {
        "CRPS / mixlet": crps / stored["mixlet"]["crps"],
        "CRPS / lightgbm": crps / stored["lightgbm"]["crps"],
        "RMSE / catboost": np.sqrt(np.mean((dist.mean() - y) ** 2)) / stored["catboost"]["rmse"],
        "90% coverage": mx.metrics.coverage(dist, y),
    }


def measure(root: Path, name: str, entry: Any, peers: list[str], **settings: Any) -> pd.Series:
    runs, is_regression = [], entry["task"] == "regression"
    for seed, (X, y, X_test, y_test) in enumerate(splits(root, name, entry)):
        kind = mx.MDNRegressor if is_regression else mx.NetClassifier
        start = time.perf_counter()
        model = kind(random_state=seed, **settings).fit(X, y)
        times = {"mixlet, s": time.perf_counter() - start}
        times |= {f"{peer}, s": peer_seconds(peer, is_regression, X, y) for peer in peers}
        runs.append(ratios(model, X_test, y_test, entry["scores"]) | times)
    return pd.DataFrame(runs).mean()


def print_line(name: str, cells: Any) -> None:
    texts = (cell if isinstance(cell, str) else f"{cell:.3f}" for cell in cells)
    print(f"| {name} | {' | '.join(texts)} |", flush=True)


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("root", type=Path)
    parser.add_argument("--tables", nargs="+")
    parser.add_argument("--peers", nargs="+", default=[], choices=["catboost", "lightgbm"])
    parser.add_argument("--effort", type=float, default=1.0)
    arguments = parser.parse_args()
    warnings.simplefilter("ignore")
    index, peers = read_index(arguments.root), list(filter(find_spec, arguments.peers))

    seconds = pd.Series(dtype=float)
    for task in "regression", "classification":
        lines = []
        for name in (n for n in arguments.tables or index if index[n]["task"] == task):
            line = measure(arguments.root, name, index[name], peers, effort=arguments.effort)
            if not lines:
                print()
                print_line("Table", line.index)
                print("|---" + "|--:" * len(line) + "|")
            print_line(name, line)
            lines.append(line)
        if lines:
            board = pd.DataFrame(lines)
            print_line("Geometric mean", board.apply(geometric_mean))
            print_line("Highest", board.max())
            seconds = seconds.add(board.filter(like=", s").sum(), fill_value=0)
    print("\nTotal times:", "; ".join(f"{name}: {total:.1f}" for name, total in seconds.items()))

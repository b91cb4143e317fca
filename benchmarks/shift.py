"""Coverage and CRPS when the test rows are unlike the training rows, beside LightGBM's quantiles.

    python benchmarks/shift.py DATA [--tables ames ...]

It takes the regression tables of tables.py, cut to 5,000 rows. A column's importance is its gain in
LightGBM. Training rows are shuffled, except under the shift in time.
"""

import argparse
import warnings
from collections.abc import Iterator
from pathlib import Path
from statistics import geometric_mean
from typing import Any

import numpy as np
import pandas as pd
from lightgbm import LGBMRegressor

import mixlet as mx
from tables import LEVELS, for_trees, pinball_crps, print_line, read_index

# A shift's name, the table, and the positions of the training and the test rows.
type Shift = tuple[str, pd.DataFrame, np.ndarray, np.ndarray]


def shifts(
    X: pd.DataFrame, y: np.ndarray, is_test: np.ndarray, dates: list[str]
) -> Iterator[Shift]:
    numbers = X.select_dtypes("number")
    gains = LGBMRegressor(importance_type="gain", verbose=-1).fit(numbers.to_numpy(), y)
    top = numbers.columns[np.argmax(gains.feature_importances_)]
    blanked = X.assign(**{top: X[top].where(~is_test)})
    yield "Column blanked", blanked, np.flatnonzero(~is_test), np.flatnonzero(is_test)

    sizes = X.select_dtypes("str").nunique()
    if len(sizes) and sizes.max() >= 20:
        column = X[sizes.idxmax()]
        unseen = np.random.default_rng(0).permutation(column.dropna().unique())[: sizes.max() // 5]
        yield "Levels unseen", X, *map(np.flatnonzero, (~column.isin(unseen), column.isin(unseen)))
    if dates:
        order = np.argsort(X[dates[0]].to_numpy(), kind="stable")
        yield "Last fifth in time", X, *np.split(order, [len(X) * 4 // 5])
    order = np.argsort(X[top].fillna(X[top].min()).to_numpy(), kind="stable")
    yield "Top tenth unseen", X, *map(np.sort, np.split(order, [len(X) * 9 // 10]))


def measure(X: pd.DataFrame, y: np.ndarray, training: np.ndarray, test: np.ndarray) -> list[float]:
    model = mx.MDNRegressor(random_state=0).fit(X.iloc[training], y[training])
    ours, trees = model.predict_dist(X.iloc[test]).quantiles(LEVELS), for_trees(X)
    peers = (LGBMRegressor(objective="quantile", alpha=level, verbose=-1) for level in LEVELS)
    theirs = np.sort(
        np.column_stack(
            [p.fit(trees.iloc[training], y[training]).predict(trees.iloc[test]) for p in peers]
        )
    )
    coverages = [np.mean((q[:, 0] <= y[test]) & (y[test] <= q[:, -1])) for q in (ours, theirs)]
    return [*coverages, pinball_crps(ours, y[test]) / pinball_crps(theirs, y[test])]


def read(root: Path, name: str, entry: Any) -> tuple[pd.DataFrame, np.ndarray, np.ndarray]:
    table = pd.read_csv(root / "tables" / f"{name}.csv.gz", parse_dates=entry["dates"])
    table = table.sample(min(len(table), 5000), random_state=0)
    is_test, y = table.pop("is_test").to_numpy(bool), table.pop(entry["target"]).to_numpy(float)
    return table, y, is_test


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("root", type=Path)
    parser.add_argument("--tables", nargs="+")
    arguments = parser.parse_args()
    warnings.simplefilter("ignore")
    index, results = read_index(arguments.root), {}

    print("| Shift | Table | 90% coverage | LightGBM's | CRPS over LightGBM's |")
    print("|---|---|--:|--:|--:|")
    for name in (n for n in arguments.tables or index if index[n]["task"] == "regression"):
        X, y, is_test = read(arguments.root, name, index[name])
        for shift, table, training, test in shifts(X, y, is_test, index[name]["dates"]):
            results.setdefault(shift, []).append(line := measure(table, y, training, test))
            print_line(shift, [name, *line])
    print(
        "\n| Shift | Tables | Median coverage | Worst | LightGBM's worst | CRPS over LightGBM's |"
    )
    print("|---" + "|--:" * 5 + "|")
    for shift, lines in results.items():
        ours, theirs, ratios = np.transpose(lines)
        print_line(
            shift,
            [str(len(lines)), np.median(ours), min(ours), min(theirs), geometric_mean(ratios)],
        )

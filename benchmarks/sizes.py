"""Default fits and their calls: through each interface, and at ten times each usual size.

python benchmarks/sizes.py [interfaces | tenfold | fits]
"""

import sys
import time
import warnings
from collections.abc import Callable
from contextlib import ExitStack
from functools import partial
from inspect import getmembers, isclass
from typing import Any
from unittest import mock

import numpy as np
import pandas as pd
import polars as pl
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import FunctionTransformer

import mixlet as mx
from mixlet import _core
from timing import best_times, duration

random = np.random.default_rng(0)


def problem(n_rows: int, n_columns: int = 12, n_levels: int = 0, n_targets: int = 1) -> Any:
    X = random.normal(size=(n_rows, n_columns))
    y = np.sin(2 * X[:, :1]) + X[:, 1:2] * X[:, 2:3] + random.normal(0, 0.3, (n_rows, n_targets))
    if not n_levels:
        return X, y.squeeze()
    codes = random.integers(n_levels, size=n_rows)
    frame = pd.DataFrame(X).add_prefix("x").assign(site=np.char.add("s", codes.astype(str)))
    return frame, y.squeeze() + np.sin(codes)


def seconds(call: Callable[[], object]) -> float:
    start = time.perf_counter()
    call()
    return time.perf_counter() - start


def line(*cells: object) -> None:
    print(
        "|",
        " | ".join(duration(c) if isinstance(c, float) else str(c) for c in cells),
        "|",
        flush=True,
    )


def interfaces() -> None:
    import onnxruntime

    frame, y = problem(10**6, n_levels=20)
    model = mx.MDNRegressor(random_state=0).fit(frame[:3000], y[:3000])
    X = model.numeric_inputs(frame)
    plain = mx.MDNRegressor(categorical_features=[12], random_state=0).fit(X[:3000], y[:3000])
    session = onnxruntime.InferenceSession(model.to_onnx().SerializeToString())
    pipeline = make_pipeline(FunctionTransformer().fit(frame[:1]), model)

    def onnx(X: np.ndarray) -> None:
        for start in range(0, len(X), 1000):
            session.run(["mean"], {"X": X[start : start + 1000]})

    print(f"| Call, {len(model.members_)} members | One row | A million rows |\n|---|--:|--:|")
    for name, call, rows in [
        ("`predict`, float32 array", plain.predict, X.astype(np.float32)),
        ("`predict`, array", plain.predict, X),
        ("`predict`, pandas", model.predict, frame),
        ("`predict`, polars", model.predict, pl.DataFrame(frame.to_dict("list"))),
        ("`predict`, pipeline", pipeline.predict, frame),
        ("The mean, by onnxruntime", onnx, X),
        ("`predict_interval`", model.predict_interval, frame),
        ("`predict_frame`", model.predict_frame, frame),
        ("`predict_variance`", model.predict_variance, frame),
        ("`gradient`", model.gradient, frame),
        ("`novelty`", model.novelty, frame),
    ]:
        one = best_times({name: partial(call, rows[:1])}, 0.2, 1)[name]
        line(name, one, seconds(partial(call, rows)))


def tenfold() -> None:
    print("| 3,000 rows of | Members | `fit` | `predict` | Its `interval` | `gradient` |")
    print("|---|--:|--:|--:|--:|--:|")
    usual = problem(3000)
    cases: dict[str, Any] = {
        "12 columns": (mx.MDNRegressor(), *usual),
        "120 columns": (mx.MDNRegressor(), *problem(3000, 120)),
        "20 levels": (mx.MDNRegressor(), *problem(3000, n_levels=20)),
        "200 levels": (mx.MDNRegressor(), *problem(3000, n_levels=200)),
        "3 targets": (mx.MDNRegressor(), *problem(3000, n_targets=3)),
        "30 targets": (mx.MDNRegressor(), *problem(3000, n_targets=30)),
        "60 components": (mx.MDNRegressor(n_components=60), *usual),
        "counts": (mx.MDNRegressor(), usual[0], random.poisson(np.exp(usual[1] / 2))),
        "ratings": (mx.MDNRegressor(), usual[0], np.round(3 + usual[1]).clip(1, 5)),
        "5 classes": (mx.NetClassifier(), usual[0], pd.qcut(usual[1], 5, labels=False)),
        "50 classes": (mx.NetClassifier(), usual[0], pd.qcut(usual[1], 50, labels=False)),
    }
    for name, (model, X, y) in cases.items():
        fit = seconds(partial(model.set_params(random_state=0).fit, X, y))
        calls = {"predict": partial(model.predict, X)}
        if hasattr(model, "predict_dist"):
            calls |= {
                "interval": model.predict_dist(X).interval,
                "gradient": partial(model.gradient, X),
            }
        line(name, len(model.members_), fit, *[*best_times(calls, 0.2, 1).values(), "", ""][:3])


def fits() -> None:
    print("| Rows | One core | Two cores | Ratio | Outside C++ |\n|--:|--:|--:|--:|--:|")
    for n_rows in 300, 10_000, 300_000:
        X, y = problem(n_rows)
        one, two = (partial(mx.MDNRegressor(random_state=0, n_threads=n).fit, X, y) for n in (1, 2))
        alone, together = seconds(one), seconds(two)
        line(
            f"{n_rows:,}",
            alone,
            together,
            f"{alone / together:.2f}",
            f"{1 - share_in_core(one):.0%}",
        )


def share_in_core(call: Callable[[], object]) -> float:
    """Return the share of a call on one thread that the core's functions take, with callbacks."""
    inside, depth = 0.0, 0

    def timed(function: Callable[..., Any]) -> Callable[..., Any]:
        def wrapper(*args: Any, **keywords: Any) -> Any:
            nonlocal inside, depth
            start, depth = time.perf_counter(), depth + 1
            result = function(*args, **keywords)
            depth -= 1
            inside += 0 if depth else time.perf_counter() - start
            return result

        return wrapper

    with ExitStack() as stack:
        for owner in _core, *dict(getmembers(_core, isclass)).values():
            for name, function in list(vars(owner).items()):
                if callable(function) and not isclass(function) and not name.startswith("_"):
                    stack.enter_context(mock.patch.object(owner, name, timed(function)))
        whole = seconds(call)
    return inside / whole


if __name__ == "__main__":
    warnings.simplefilter("ignore")
    mx.MDNRegressor(max_iter=1).fit(*problem(50))  # for the imports
    for name in sys.argv[1:] or ["interfaces", "tenfold", "fits"]:
        print()
        globals()[name]()

"""What each public call costs with a default model, on one row and on many. There are no peers."""

from collections.abc import Callable
from functools import partial

import numpy as np
import pandas as pd

import mixlet as mx
from timing import best_times, duration

N_FITTED, N_ROWS = 1500, 2000
FAMILIES = {
    "Lognormal": "lognormal",
    "Truncated": mx.families.Normal(low=0),
    "Student-t": "student_t",
    "Von Mises": mx.families.VonMises(0, 50),
}

random = np.random.default_rng(0)
X = random.normal(size=(N_ROWS, 12))
y = np.exp(
    np.sin(2 * X[:, 0]) * np.tanh(X[:, 1]) + np.sign(X[:, 2]) + random.normal(0, 0.2, N_ROWS)
)
Y = np.column_stack(
    [y, X[:, 3] + y * random.normal(size=N_ROWS), X[:, 4] + random.normal(size=N_ROWS)]
)


def fitted(inputs: object, targets: np.ndarray, **settings: object) -> mx.MDNRegressor:
    model = mx.MDNRegressor(random_state=0, **settings)
    return model.fit(inputs[:N_FITTED], targets[:N_FITTED])


def report(
    name: str, model: mx.MDNRegressor, call: Callable[..., object], *arguments: object
) -> None:
    """Time a call on the first row of each argument, and on all the rows."""
    sizes = {"one": 1, "all": N_ROWS}
    calls = {key: partial(call, *(a[:n] for a in arguments)) for key, n in sizes.items()}
    times = best_times(calls, seconds=0.2, rounds=1)
    cells = [name, len(model.members_), duration(times["one"]), duration(times["all"] / N_ROWS)]
    print("|", " | ".join(map(str, cells)), "|", flush=True)


if __name__ == "__main__":
    print("| Call | Members | One row | Each of 2,000 rows |\n|---|--:|--:|--:|")
    frame = pd.DataFrame(X).assign(site=pd.Categorical(random.choice(list("abc"), N_ROWS)))
    frame.columns = frame.columns.map(str)
    model = fitted(frame, y)
    report("`predict_dist`, a frame with a category", model, model.predict_dist, frame)

    model = fitted(X, y)
    dist = model.predict_dist(X)
    for method in "predict_dist", "predict", "predict_variance":
        report(f"`{method}`", model, getattr(model, method), X)
    for query in "interval", "mode", "hdr":
        report(f"`{query}`", model, getattr(mx.Mixture, query), dist)
    report("`logpdf`, censored", model, mx.Mixture.logpdf, dist, mx.censored(y, y + 1))
    report("`crps`", model, mx.Mixture.crps, dist, y)
    for name, family in FAMILIES.items():
        model = fitted(X, y, family=family)
        report(f"`crps`, {name}", model, mx.Mixture.crps, model.predict_dist(X), y)

    model = fitted(X, Y)
    dist = model.predict_dist(X)
    report("`predict_dist`, 3 correlated targets", model, model.predict_dist, X)
    report("Their `condition`", model, lambda dist, y: dist.condition({0: y}), dist, y)
    report("Their `mode`", model, mx.Mixture.mode, dist)

"""Error bars beyond the data, with a column missing, and for a total."""

import matplotlib.pyplot as plt
import numpy as np

import mixlet as mx

random = np.random.default_rng(0)


def days(n_days: int) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
    """Return 20 rows for each day, which share that day's error."""
    day, X = np.arange(n_days).repeat(20), random.uniform(0, 1, (20 * n_days, 2))
    errors = 0.15 * random.normal(size=n_days)[day] + 0.15 * random.normal(size=len(day))
    return X, 2 * X[:, 0] + 3 * X[:, 1] + errors, day


X, y, day = days(80)
model = mx.MDNRegressor(random_state=0).fit(X, y, groups=day)
figure, (far, gap, total) = plt.subplots(1, 3, figsize=(11, 3.4), layout="constrained")

x = np.linspace(0, 3, 200)
rows = np.column_stack([x, np.full(200, 0.5)])
far.fill_between(x, *model.predict_interval(rows), alpha=0.3, label="90% interval")
far.plot(x, 2 * x + 1.5, "k--", label="The trend goes on")
far.plot(x, 2 * np.minimum(x, 1) + 1.5, "k:", label="It stops")
far.set(title="Beyond the data", xlabel="First input; fitted on 0 to 1", ylabel="y")

grid = np.linspace(-1, 6, 300)
for label, row in ("Complete", [0.5, 0.5]), ("Second input missing", [0.5, np.nan]):
    gap.plot(grid, model.predict_dist([row] * len(grid)).pdf(grid), label=label)
    print(f"{label}: standard deviation {model.predict_dist([row]).std()[0]:.2f}")
gap.set(title="A gap that training never had", xlabel="y", ylabel="Density", ylim=(0, 2.8))

X, y, day = days(300)
worlds = {
    "simulate": model.simulate(X[:20], 4000, day[:20], random_state=0),
    "sample": model.predict_dist(X[:20]).sample(4000, random_state=0),
}
bins, expected = np.linspace(-10, 10, 41), model.predict(X)
total.hist(np.bincount(day, y - expected), bins, density=True, color="0.8", label="300 new days")
for label, draws in worlds.items():
    errors = draws.sum(axis=0) - expected[:20].sum()
    total.hist(errors, bins, density=True, histtype="step", linewidth=1.5, label=label)
total.set(title="A day's total", xlabel="Total, less its prediction", ylabel="Density")

for axes in far, gap, total:
    axes.legend(loc="upper left", frameon=False, fontsize=8)
figure.savefig("trust.png")

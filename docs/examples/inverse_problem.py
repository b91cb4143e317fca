"""One input, three answers: the inverse problem of PRML figures 5.19 and 5.21."""

import matplotlib.pyplot as plt
import numpy as np

import mixlet as mx

random = np.random.default_rng(0)
x = random.uniform(0, 1, 200)
t = x + 0.3 * np.sin(2 * np.pi * x) + random.uniform(-0.1, 0.1, 200)

# Squared error follows t given x, but for x given t it can only average the branches.
figure, (left, right) = plt.subplots(1, 2, figsize=(8, 3.4), layout="constrained")
for ax, inputs, targets, title in (left, x, t, "t from x"), (right, t, x, "x from t"):
    net = mx.Network.mlp(1, [6], random_state=0)
    result = mx.train(net, inputs, targets, mx.solvers.SCG(restart_every=50), max_iter=500)
    mx.plot.fit(net, inputs, targets, ax=ax).set_title(f"{title}: error {result.error:.3f}")
figure.savefig("inverse_problem_plain.png")

# A mixture density network has 64 weights here. From random ones it makes a slow start.
scg = mx.solvers.SCG(restart_every=25)
net = mx.Network.mlp(1, [5], mx.losses.MixtureNLL(n_components=3), random_state=0)
mx.init.normal(net, std=0.5)
print(f"From random weights, 30 iterations: {mx.train(net, t, x, scg, max_iter=30).error:.1f}")

# Better: put each component on a branch. The means come from k-means, and the rest by eye.
# These are raw units, as in the worksheet. Standardised data would converge sooner.
spreads = {"hidden": 1, "logits": 0.25, "log_scales": 0.1, "means": 0.1}
mx.init.normal(net, spreads, random_state=0)
clusters = mx.init.kmeans(net, x, X=t, random_state=0)
mx.init.mixture(net, weights=[0.4, 0.2, 0.4], means=clusters.means, scales=[0.025, 0.125, 0.025])

snapshots = {}


def log(progress: mx.Progress) -> None:
    if progress.iteration in (30, 130, 230, 330):
        snapshots[progress.iteration] = net.copy()
        print(
            f"iteration {progress.iteration:3}: comparison ratio "
            f"{progress.comparison_ratio:5.2f}, error {progress.error:.2f}"
        )


result = mx.train(net, t, x, scg, max_iter=330, callback=log)

figure, grid = plt.subplots(3, 4, figsize=(10, 6), sharex=True, sharey="row", layout="constrained")
for (iteration, snapshot), axes in zip(snapshots.items(), grid.T, strict=True):
    for which, ax in zip(("weights", "means", "scales"), axes, strict=True):
        mx.plot.parameters(snapshot, t, which, ax=ax).label_outer()
    axes[0].set_title(f"{iteration} iterations")
grid[2, 0].set_yscale("log")
figure.savefig("inverse_problem_parameters.png")

figure, grid = plt.subplots(2, 3, figsize=(10, 6), layout="constrained")
mx.plot.clusters(clusters, t, x, ax=grid[0, 0]).set_title("k-means start")
mx.plot.history(result, ax=grid[0, 1]).set_title("Training")
mx.plot.history(result, "comparison_ratio", ax=grid[0, 2]).set_title("Actual over predicted fall")
mx.plot.density(net, t, x, ax=grid[1, 0]).set_title("Density")
mx.plot.density(net, t, x, filled=False, show_data=False, ax=grid[1, 1]).set_title("Its contours")
mx.plot.fit(net, t, x, kind="dominant_mean", ax=grid[1, 2]).set_title("Heaviest component's mean")
figure.savefig("inverse_problem.png")
print("Wrote inverse_problem.png, inverse_problem_plain.png and inverse_problem_parameters.png")

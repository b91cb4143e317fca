"""One input, up to three answers: fit the whole distribution, and ask it questions."""

import matplotlib.pyplot as plt
import numpy as np

import mixlet as mx

random = np.random.default_rng(0)
y = random.uniform(0, 1, 1000)
X = (y + 0.3 * np.sin(2 * np.pi * y) + random.normal(0, 0.03, 1000))[:, None]

model = mx.MDNRegressor(random_state=0).fit(X, y)

dist = model.predict_dist([[0.5]])
modes = dist.modes()
print("At x = 0.5 the answers are", modes.locations[0].round(2))
print("with probabilities        ", modes.masses[0].round(2))
print("and 90% of the time y is in", dist.hdr(0.9)[0].round(2).tolist())

figure, (left, right) = plt.subplots(1, 2, figsize=(9, 3.6), layout="constrained")
mx.plot.density(model, X, y, ax=left).set(xlabel="x", ylabel="y", title="The density of y given x")
left.axvline(0.5, color="C3", linewidth=1)
mx.plot.pdf(dist, ax=right).set(xlabel="y", title="At x = 0.5: three modes, and the 90% region")
figure.savefig("quick_start.png")
print("Wrote quick_start.png")

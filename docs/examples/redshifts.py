"""Redshifts from colours. Near and far galaxies can look alike, so keep the whole distribution."""

import matplotlib.pyplot as plt
import numpy as np
import pandas as pd

import mixlet as mx

random = np.random.default_rng(0)
z = pd.Series(random.gamma(4, 0.2, 6000), name="redshift")
colours = pd.DataFrame({"g-r": np.sin(3.5 * z), "r-i": np.cos(7 * z) / 2})
colours += random.normal(0, 0.1, colours.shape)

model = mx.MDNRegressor(random_state=0).fit(colours[:5000], z[:5000])
dist = model.predict_dist(colours[5000:]).reduce(5)
dist.save("catalogue.mixlet")  # 120 bytes a galaxy
print("NLL", mx.metrics.nll(dist, z[5000:]), "and coverage", mx.metrics.coverage(dist, z[5000:]))

figure, (left, right) = plt.subplots(1, 2, figsize=(9, 3.4), layout="constrained")
mx.plot.pdf(dist, ax=left).set_title("One galaxy")
grid = np.linspace(0, 2.5, 200)
right.hist(z[5000:], bins=30, density=True, color="0.8")
right.plot(grid, dist.mean_pdf(grid))
right.set(xlabel="redshift", title="All of them, predicted and actual")
figure.savefig("redshifts.png")

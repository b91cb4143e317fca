"""Claim sizes are positive and heavy-tailed. A lognormal mixture puts no probability below zero."""

import numpy as np

import mixlet as mx

random = np.random.default_rng(0)
age = random.uniform(18, 80, (2000, 1))
is_serious = random.uniform(size=2000) < 0.1 + (age[:, 0] - 18) / 200
claim = random.lognormal(np.where(is_serious, 9, 6.5), 0.6)

model = mx.MDNRegressor(family="lognormal", random_state=0).fit(age, claim)
dist = model.predict_dist([[25], [70]])
print("At 25 and at 70")
print("  expected claim        ", dist.mean().round())
print("  chance of over 10,000 ", dist.sf(10_000).round(3))
print("  mean of the worst 1%  ", dist.tail_mean(0.99).round())

ax = mx.plot.fan(model, age, claim)
ax.set(yscale="log", xlabel="age", ylabel="claim")
ax.figure.savefig("claims.png")

"""A life test that ends before every part has failed. The survivors still carry information."""

import numpy as np

import mixlet as mx

random = np.random.default_rng(0)
load = random.uniform(1, 3, (1500, 1))
life = random.lognormal(3 - load[:, 0], 0.5)
end_of_test = 6.0
seen = np.minimum(life, end_of_test)

y = mx.censored(lower=seen, upper=np.where(life > end_of_test, np.inf, seen))
model = mx.MDNRegressor(family="lognormal", random_state=0).fit(load, y)
naive = mx.MDNRegressor(family="lognormal", random_state=0).fit(load, seen)
print(f"Median life at a load of 1.1: truly {np.exp(1.9):.1f}")
print(f"  with censoring {model.predict([[1.1]], kind='median')[0]:.1f}")
print(f"  without        {naive.predict([[1.1]], kind='median')[0]:.1f}")

ax = mx.plot.fan(model, load, y, coverages=[0.5, 0.8])
ax.set(xlabel="load", ylabel="life", ylim=(0, 12))
ax.figure.savefig("censoring.png")

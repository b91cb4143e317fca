"""Insurance: how often a policy claims, what a claim costs, and next year's total."""

import numpy as np
import pandas as pd

import mixlet as mx

random = np.random.default_rng(0)
age, town = random.uniform(18, 80, 8000), random.choice(["city", "village"], 8000)
policies, years = pd.DataFrame({"age": age, "town": town}), random.uniform(0.1, 1, 8000)
n_claims = random.poisson(years * (0.1 + 0.5 * np.exp((18 - age) / 10)) * (1 + (town == "city")))
claims = policies.loc[policies.index.repeat(n_claims)]
cost = random.lognormal(6.5 + claims["age"] / 100, 1)

frequency = mx.MDNRegressor(random_state=0).fit(policies, n_claims, exposure=years)
severity = mx.MDNRegressor(random_state=0).fit(claims, cost)
print("Families:", frequency.family_, severity.family_)

# 500 possible years, in each of which a policy's first, second, ... claim has its own cost.
counts = frequency.simulate(policies, 500, exposure=1, random_state=1)
totals = np.zeros(500)
for k in range(int(counts.max())):
    rows = (counts > k).any(axis=1)
    costs = severity.simulate(policies[rows], 500, random_state=2 + k)
    totals += np.sum(costs * (counts[rows] > k), axis=0) / 1e6
print("Next year's total, in millions: 5%, median, 95%", np.quantile(totals, [0.05, 0.5, 0.95]))
ax = pd.Series(totals).plot.hist(bins=25, xlabel="next year's total, millions", ylabel="years")
ax.axvspan(*np.quantile(totals, [0.05, 0.95]), alpha=0.15).figure.savefig("claims.png")

"""A forecast of daily demand, eight weeks ahead, from the date and the planned promotions."""

import numpy as np
import pandas as pd

import mixlet as mx

random, days = np.random.default_rng(0), pd.date_range("2022", periods=1150)
plan = pd.DataFrame({"date": days, "promotion": random.uniform(size=1150) < 0.1})
season = 0.3 * np.sin(2 * np.pi * days.day_of_year / 365) + 0.4 * (days.day_of_week >= 5)
sold = pd.Series(random.poisson(30 * np.exp(season + 0.5 * plan["promotion"])), name="units sold")
past, future = slice(None, -56), slice(-56, None)

model = mx.MDNRegressor(random_state=0).fit(plan[past], sold[past])
model.predict_frame(plan[future]).set_index(days[future]).to_csv("forecast.csv")
totals = model.simulate(plan[future], 1000, random_state=0).sum(axis=0)
print("Eight weeks' demand:", np.quantile(totals, [0.05, 0.95]), "Actual:", sold[future].sum())

ax = mx.plot.bands(model.predict_dist(plan[future]), plan["date"][future], sold[future])
ax.figure.savefig("demand.png")

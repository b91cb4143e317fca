"""A first look at a CSV file: what foretells one column, how well, and a page to send on."""

import numpy as np
import pandas as pd

import mixlet as mx

random = np.random.default_rng(0)
area, district = (
    random.lognormal(4.3, 0.4, 1500),
    random.choice(["Old town", "Docks", "Park"], 1500),
)
listed = pd.Timestamp("2021") + pd.to_timedelta(random.integers(1400, size=1500), "D")
rent = 14 * area * (1 + 0.4 * (district == "Park")) * 1.05 ** (listed.year - 2021)
flats = pd.DataFrame({"area": area.round(), "district": district, "listed": listed})
flats["floor"] = np.where(random.uniform(size=1500) < 0.1, np.nan, random.integers(9, size=1500))
flats.assign(rent=np.round(rent * random.lognormal(0, 0.12, 1500))).to_csv("flats.csv", index=False)

X = pd.read_csv("flats.csv")
y = X.pop("rent")
model = mx.MDNRegressor(random_state=0).fit(X, y)
print(model.summary())
model.report(X, y, "flats.html")
mx.plot.effects(model, X, ["area", "district", "listed"])[0].figure.savefig("quick_look.png")

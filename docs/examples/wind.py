"""Wind directions wrap around: 359 degrees is next to 1."""

import numpy as np

import mixlet as mx

random = np.random.default_rng(0)
hour = random.uniform(0, 24, (1500, 1))
is_sea_breeze = random.uniform(size=1500) < 0.9 * np.exp(-(((hour[:, 0] - 15) / 4) ** 2))
direction = np.degrees(random.vonmises(np.where(is_sea_breeze, np.radians(150), 0), 10)) % 360

model = mx.MDNRegressor(family=mx.families.VonMises(low=0, high=360), random_state=0)
night = model.fit(hour, direction).predict_dist([[3]])
print(f"At 3:00 the plain mean is {direction[abs(hour[:, 0] - 3) < 1].mean():.0f} degrees")
print("  circular mean      ", night.mean().round())
print("  chance of 340 to 20", night.prob(340, 20).round(2))
print("  90% region         ", night.hdr(0.9)[0].round().tolist())

ax = mx.plot.hdr(model, hour, direction)
ax.set(xlabel="hour", ylabel="direction, degrees", ylim=(0, 360))
ax.legend(loc="center left")
ax.figure.savefig("wind.png")

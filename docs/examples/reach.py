"""Steer a robot arm: learn where its hand goes, then follow the gradient to a goal."""

import matplotlib.pyplot as plt
import numpy as np
from scipy.optimize import least_squares

import mixlet as mx


def joints(angles: np.ndarray) -> np.ndarray:
    """Return the places of the elbow and the hand, as complex numbers."""
    return np.cumsum([0.55, 0.45] * np.exp(1j * np.cumsum(angles, axis=-1)), axis=-1)


random, goal = np.random.default_rng(0), np.array([0.3, 0.6])
angles = random.uniform([-1.5, -2.6], [1.5, 2.6], size=(2000, 2))
hand = joints(angles)[:, 1:].view(float) + random.normal(0, 0.01, (2000, 2))
model = mx.MDNRegressor(random_state=0).fit(angles, hand)

start = np.array([-0.5, 0.5])
found = least_squares(
    lambda a: model.predict([a])[0] - goal, start, lambda a: model.gradient([a])[0]
)
print("Angles", found.x.round(2), "miss the goal by", abs(joints(found.x)[1] - complex(*goal)))

ax = plt.subplots(figsize=(4.5, 4), subplot_kw={"aspect": "equal"})[1]
for pose, label in (start, "start"), (found.x, "found"):
    ax.plot(*np.r_[0, joints(pose)][:, None].view(float).T, "o-", linewidth=3, label=label)
ax.plot(*goal, "k*", markersize=14, label="goal")
ax.legend().figure.savefig("reach.png")

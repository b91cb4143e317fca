"""Inverse kinematics: most goals can be reached with the elbow up or with the elbow down."""

import matplotlib.pyplot as plt
import numpy as np

import mixlet as mx

UPPER_ARM, FOREARM = 0.55, 0.45
LOWEST, HIGHEST = np.array([-1.5, -2.6]), np.array([1.5, 2.6])  # shoulder and elbow, in radians


def joints(angles: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """Return where the elbow and the hand are, for (..., 2) angles."""
    directions = np.cumsum(angles, axis=-1)
    links = np.stack([np.cos(directions), np.sin(directions)], axis=-1)
    return UPPER_ARM * links[..., 0, :], np.array([UPPER_ARM, FOREARM]) @ links


random = np.random.default_rng(0)
angles = random.uniform(LOWEST, HIGHEST, size=(20_000, 2))
goals = joints(angles)[1]

# The two angles are tied to each other, so the components need full covariance.
loss = mx.losses.MixtureNLL(4, n_targets=2, covariance="full", min_scale=0.003)
net = mx.Network.mlp(2, [64, 64], loss, activation="silu", dtype="float32", random_state=0)
mx.init.kmeans(net, angles, random_state=0)
adam = mx.solvers.Adam(batch_size=128, warmup=0.05, clip_norm=1)
mx.train(net, 2 * goals, angles, adam, max_iter=100, random_state=0)

# New goals. The mirror image of a pose is the other solution, if the shoulder can get there.
angles = random.uniform(LOWEST, HIGHEST, size=(2_000, 2))
goals = joints(angles)[1]
mirrored_shoulder = 2 * np.arctan2(goals[:, 1], goals[:, 0]) - angles[:, 0]
goals = goals[(abs(mirrored_shoulder) < HIGHEST[0]) & (abs(angles[:, 1]) > 0.2)]

dist = net.predict_dist(2 * goals)
poses = dist.modes(min_prominence=0.02, max_modes=2).locations  # (goal, mode, joint)
misses = np.linalg.norm(joints(poses)[1] - goals[:, None], axis=-1)
solved = (poses[:, 0, 1] * poses[:, 1, 1] < 0) & (misses < 0.03 * (UPPER_ARM + FOREARM)).all(axis=1)
print(f"Both elbows found, each within 3% of the arm's length: {solved.mean():.1%} of {len(goals)}")
print(f"Median miss of the modes {np.nanmedian(misses):.4f}")
mean_misses = np.linalg.norm(joints(dist.mean())[1] - goals, axis=1)
print(f"Median miss of the mean  {np.median(mean_misses):.4f}")

figure, (left, right) = plt.subplots(1, 2, figsize=(9, 4), layout="constrained")
row = int(np.argmin(np.linalg.norm(goals - [0.7, 0.2], axis=1)))
for pose, label in zip(
    [*poses[row], dist.mean()[row]], ["first mode", "second mode", "mean"], strict=True
):
    left.plot(*np.vstack([[0, 0], *joints(pose)]).T, "o-", linewidth=3, label=label)
left.plot(*goals[row], "k*", markersize=14, label="goal")
left.set_aspect("equal")
left.legend()
mx.plot.joint(dist, row, ax=right).set(xlabel="shoulder angle", ylabel="elbow angle")
near = poses[row, 0, :, None] + [-0.015, 0.015]
right.set(xlim=near[0], ylim=near[1], title="The density near the first mode")
right.locator_params(nbins=4)
figure.savefig("two_link_arm.png")

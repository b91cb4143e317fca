"""PRML's ten noisy points of sin(2 pi x), fitted one shuffled row at a time."""

import matplotlib.pyplot as plt
import numpy as np

import mixlet as mx

x = np.linspace(0, 1, 10).round(6)
t = [0.349486, 0.830839, 1.007332, 0.971507, 0.133066]
t += [0.166823, -0.848307, -0.445686, -0.563567, 0.261502]

net = mx.Network.mlp(1, [4], random_state=0)
mx.init.normal(net, std=1)
sgd = mx.solvers.SGD(learning_rate=0.1, batch_size=1)
result = mx.train(net, x, t, sgd, max_iter=1000, random_state=0)
print(f"Half the sum of squares: {result.error:.4f}")

# At that rate the weights jump about with each row. A second call goes on from where they are.
settled = mx.train(net, x, t, mx.solvers.SGD(learning_rate=0.01), max_iter=50, random_state=0)
print(f"After 50 gentler passes: {settled.error:.4f}")

figure, (left, right) = plt.subplots(1, 2, figsize=(8, 3.4), layout="constrained")
grid = np.linspace(0, 1, 200)
left.plot(grid, np.sin(2 * np.pi * grid), color="C2", linestyle="--", label="truth")
mx.plot.fit(net, x, t, ax=left, label="1-4-1 network").legend()
mx.plot.history(result, ax=right)
figure.savefig("curve_fitting.png")

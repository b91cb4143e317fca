"""Networks that choose their own regularisation, with no validation data (PRML 5.7)."""

import matplotlib.pyplot as plt
import numpy as np

import mixlet as mx

figure, grid = plt.subplots(2, 2, figsize=(9, 7), layout="constrained")
random = np.random.default_rng(0)

# PRML's ten points, with error bars.
x = np.linspace(0, 1, 10)
t = [0.349486, 0.830839, 1.007332, 0.971507, 0.133066]
t += [0.166823, -0.848307, -0.445686, -0.563567, 0.261502]
x = (x - x.mean()) / x.std()
posterior = mx.train(
    mx.Network.mlp(1, [4], random_state=0), x, t, weight_decay="evidence"
).posterior
print(f"Noise {posterior.noise:.2f}; {posterior.n_effective:.1f} of 13 weights are determined")
mx.plot.fan(posterior, x, t, coverages=[0.68, 0.95], ax=grid[0, 0]).set_title("Error bars")

# The evidence rises until the network is large enough, and then hardly moves.
x = np.linspace(-2, 2, 60)
t = np.sin(3 * x) + random.normal(0, 0.2, 60)
for width in range(1, 11):
    nets = [mx.Network.mlp(1, [width], random_state=seed) for seed in range(4)]
    results = [mx.train(net, x, t, weight_decay="evidence") for net in nets]
    grid[0, 1].plot([width] * 4, [result.posterior.log_evidence for result in results], "C0+")
grid[0, 1].set(xlabel="hidden units", ylabel="log evidence", title="Four starts for each size")

# With a penalty for each input, those that do not matter are switched off.
X = random.normal(size=(300, 10))
t = np.sin(2 * X[:, 0]) + 0.5 * X[:, 1] + random.normal(0, 0.3, 300)
net = mx.Network.mlp(10, [8], random_state=0)
posterior = mx.train(net, X, t, weight_decay=mx.Evidence(per="input")).posterior
print("Relevance", posterior.relevance.round(2))
mx.plot.relevance(posterior, ax=grid[1, 0]).set_title("Only x1 and x2 matter")
mx.plot.hinton(net, ax=grid[1, 1]).set_title("The weights")
figure.savefig("evidence.png")

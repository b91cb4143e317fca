"""Speed given flow on a motorway, where the same flow can be free or jammed.

    python docs/examples/speed_flow.py speed_flow.csv

The file needs the columns `flow` and `speed`, as in the `lane2` and `lane3` data of the R package
hdrcde (Petty et al. 1996, California PATH).
"""

import sys

import numpy as np

import mixlet as mx

table = np.genfromtxt(sys.argv[1], delimiter=",", names=True)
flow, speed = table["flow"], table["speed"]
x, t = (flow - flow.mean()) / flow.std(), (speed - speed.mean()) / speed.std()
held_out = np.random.default_rng(0).uniform(size=len(x)) < 0.25

for n_components in 1, 3:
    loss = mx.losses.MixtureNLL(n_components, min_scale=0.01)
    net = mx.Network.mlp(1, [8], loss, random_state=0)
    mx.init.kmeans(net, t[~held_out], random_state=0)
    mx.train(net, x[~held_out], t[~held_out], weight_decay=0.3)
    nll = np.log(speed.std()) - net.predict_dist(x[held_out]).logpdf(t[held_out]).mean()
    print(f"K = {n_components}: held-out NLL {nll:.3f}")

ax = mx.plot.density(net, x, t)
ax.set(xlabel="flow, standardised", ylabel="speed, standardised")
ax.figure.savefig("speed_flow.png")

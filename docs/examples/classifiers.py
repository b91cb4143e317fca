"""Classifiers built from units: XOR with one hidden unit, and Fisher's irises."""

import matplotlib.pyplot as plt
import numpy as np
from sklearn.datasets import load_iris

import mixlet as mx

# One hidden unit is enough for XOR if the inputs also reach the output directly.
g = mx.Graph()
a, b = g.inputs("a", "b")
(z,) = g.units("z", activation="tanh")
(y,) = g.outputs("xor")
g.link([g.bias, a, b], [z, y])
g.link(z, y)

xor = mx.Network(g, mx.losses.BinaryCrossEntropy(), random_state=1)
corners = [[0, 0], [0, 1], [1, 0], [1, 1]]
mx.train(xor, corners, [0, 1, 1, 0], weight_decay=1e-3)
print("XOR:", xor.predict(corners).round(2))

# For the irises, the sepals and the petals each get hidden units of their own.
g = mx.Graph()
sepals, petals = g.inputs("SL", "SW"), g.inputs("PL", "PW")
sepal_units, petal_units = g.units("s1", "s2"), g.units("p1", "p2")
g.link([g.bias, *sepals], sepal_units)
g.link([g.bias, *petals], petal_units)
g.link([g.bias, *sepal_units, *petal_units], g.outputs("set", "ver", "vir"))

X, species = load_iris(return_X_y=True)
X = (X - X[::2].mean(axis=0)) / X[::2].std(axis=0)
iris = mx.Network(g, mx.losses.SoftmaxCrossEntropy(n_classes=3), random_state=0)
mx.train(iris, X[::2], species[::2], weight_decay=0.1)
accuracy = np.mean(iris.predict(X[1::2]).argmax(axis=1) == species[1::2])
print(f"Iris, held-out accuracy: {accuracy:.0%}")

figure, (left, right) = plt.subplots(1, 2, figsize=(9, 3.8), layout="constrained")
mx.plot.network(xor, ax=left).set_title("XOR")
mx.plot.network(iris, ax=right).set_title("Iris")
figure.savefig("classifiers.png")

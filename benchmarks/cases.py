"""The networks and data that the engine is timed on."""

from dataclasses import dataclass

import numpy as np

import mixlet as mx


@dataclass(frozen=True)
class Case:
    n_rows: int
    n_inputs: int
    hidden: tuple[int, ...]
    loss: mx.losses.Loss
    activation: str = "tanh"

    def build(self, dtype: str) -> tuple[mx.Network, np.ndarray, np.ndarray]:
        random = np.random.default_rng(0)
        net = mx.Network.mlp(
            self.n_inputs,
            self.hidden,
            self.loss,
            activation=self.activation,
            dtype=dtype,
            random_state=0,
        )
        X = random.normal(size=(self.n_rows, self.n_inputs))
        T = random.normal(size=(self.n_rows, self.loss.target_width)) / 2 + np.sin(X[:, :1])
        return net, X.astype(dtype), T.astype(dtype)


STANDARD = {
    "tiny": Case(200, 1, (5,), mx.losses.MixtureNLL(3)),
    "small": Case(1_000, 8, (50,), mx.losses.MixtureNLL(5)),
    "medium": Case(10_000, 8, (64, 64), mx.losses.MixtureNLL(5)),
    "batch": Case(256, 16, (128, 128), mx.losses.MixtureNLL(8, 2)),
    "large": Case(100_000, 16, (128, 128), mx.losses.MixtureNLL(8, 2)),
}
DTYPES = ("float64", "float32")

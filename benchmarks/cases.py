"""The networks and data that the engine is timed on."""

from dataclasses import dataclass, replace
from itertools import pairwise

import numpy as np

import mixlet as mx


@dataclass(frozen=True)
class Case:
    n_rows: int
    n_inputs: int
    hidden: tuple[int, ...]
    loss: mx.losses.Loss
    activation: str = "tanh"
    density: float = 1.0  # the fraction of the links into hidden units that exist

    @property
    def flops(self) -> int:
        """Those of one gradient's products, if the layers are dense."""
        sizes = [a * b for a, b in pairwise([self.n_inputs, *self.hidden, self.loss.n_outputs])]
        return self.n_rows * (6 * sum(sizes) - 2 * sizes[0])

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
        if self.density < 1:
            net = mx.Network(self._thinned(net, random), self.loss, dtype=dtype, random_state=0)
        X = random.normal(size=(self.n_rows, self.n_inputs))
        T = random.normal(size=(self.n_rows, self.loss.target_width)) / 2 + np.sin(X[:, :1])
        if isinstance(self.loss, mx.losses.SoftmaxCrossEntropy):
            T = random.integers(self.loss.n_classes, size=T.shape)
        elif isinstance(self.loss, mx.losses.BinaryCrossEntropy):
            T = T > 0
        elif getattr(self.loss, "family", "normal") != "normal":
            T = np.clip(np.exp(T / 2), 0, 5)
            T = np.floor(2 * T) if self.loss.families[0].is_count else T
        return net, X.astype(dtype), T.astype(dtype)

    def _thinned(self, net: mx.Network, random: np.random.Generator) -> mx.Graph:
        full, g = net.topology, mx.Graph()
        g.inputs(*full.names[1 : 1 + self.n_inputs])
        g.units(*full.names[1 + self.n_inputs : -net.n_outputs], activation=self.activation)
        g.outputs(*full.names[-net.n_outputs :])
        for unit in full.order:
            sources = full.sources[full.links_into(unit)]
            kept = (
                (random.uniform(size=len(sources)) < self.density)
                | (sources == 0)
                | (unit in full.outputs)
            )
            g.link([full.names[source] for source in sources[kept]], full.names[unit])
        return g


STANDARD = {
    "tiny": Case(200, 1, (5,), mx.losses.MixtureNLL(3)),
    "small": Case(1_000, 8, (50,), mx.losses.MixtureNLL(5)),
    "medium": Case(10_000, 8, (64, 64), mx.losses.MixtureNLL(5)),
    "batch": Case(256, 16, (128, 128), mx.losses.MixtureNLL(8, 2)),
    "large": Case(100_000, 16, (128, 128), mx.losses.MixtureNLL(8, 2)),
}
SHAPES = {
    "odd": Case(3_000, 7, (33, 100), mx.losses.MixtureNLL(3), "silu"),
    "deep": Case(3_000, 4, (7,) * 10, mx.losses.MixtureNLL(3)),
    "256-wide": Case(4_000, 16, (256, 256), mx.losses.MixtureNLL(5), "relu"),
    "512-wide": Case(2_000, 16, (512, 512), mx.losses.SquaredError(), "relu"),
    "sparse": Case(3_000, 100, (200, 200), mx.losses.SquaredError(), density=0.05),
    "500-inputs": Case(5_000, 500, (32,), mx.losses.MixtureNLL(3)),
    "K=1": Case(5_000, 8, (32,), mx.losses.MixtureNLL(1)),
    "K=50": Case(5_000, 8, (32,), mx.losses.MixtureNLL(50)),
    "full": Case(5_000, 8, (64,), mx.losses.MixtureNLL(4, 4, "full")),
    "10-classes": Case(5_000, 64, (100,), mx.losses.SoftmaxCrossEntropy(10), "relu"),
    "binary": Case(5_000, 30, (20,), mx.losses.BinaryCrossEntropy()),
}
FAMILIES = {
    f"{size}-{name}": replace(STANDARD[size], loss=mx.losses.MixtureNLL(5, family=family))
    for size in ("small", "medium")
    for name, family in {
        "lognormal": "lognormal",
        "truncated": mx.families.Normal(0, 5),
        "count": "count",
        "student": "student_t",
        "von-mises": mx.families.VonMises(0, 2 * np.pi),
    }.items()
}
GROUPS = {"standard": STANDARD, "shapes": SHAPES, "families": FAMILIES}
DTYPES = ("float64", "float32")

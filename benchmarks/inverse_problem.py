"""PRML's inverse problem over 40 draws of the data, and one run's time beside the reference's."""

import numpy as np

import mixlet as mx
from timing import best_times, duration

PUBLISHED_ERROR = -212.66


def start(seed: int) -> tuple[mx.Network, np.ndarray, np.ndarray, float]:
    """Return a network, standardised inputs and targets, and what raw units add to the error."""
    random = np.random.default_rng(seed)
    x = random.uniform(0, 1, 200)
    t = x + 0.3 * np.sin(2 * np.pi * x) + random.uniform(-0.1, 0.1, 200)
    inputs, targets = (t - t.mean()) / t.std(), (x - x.mean()) / x.std()
    net = mx.Network.mlp(1, [5], mx.losses.MixtureNLL(3), random_state=seed)
    mx.init.kmeans(net, targets, random_state=seed)
    return net, inputs, targets, len(x) * np.log(x.std())


def final_error(seed: int) -> float:
    net, X, T, to_raw_units = start(seed)
    return mx.train(net, X, T, max_iter=330).error + to_raw_units


if __name__ == "__main__":
    errors = np.array([final_error(seed) for seed in range(40)])
    print(f"Median error {np.median(errors):.1f}")
    print(f"{np.mean(errors <= PUBLISHED_ERROR):.0%} of the draws reach {PUBLISHED_ERROR}")

    net, X, T, _ = start(0)
    times = best_times(
        {
            "mixlet": lambda: mx.train(net.copy(), X, T, max_iter=330),
            "reference": lambda: mx.reference.scg(
                lambda w: mx.reference.error_and_gradient(net, X, T, weights=w), net.weights, 330
            ),
        }
    )
    print(", ".join(f"{name} {duration(seconds)}" for name, seconds in times.items()))

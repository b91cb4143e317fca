"""Whole runs of SCG and Adam, against the same in JAX's compiled loop, and in Python's."""

from collections.abc import Callable
from typing import Any

import numpy as np

import mixlet as mx
import peers
from cases import STANDARD, Case
from timing import Table, best_times, fastest

peers.needs("jax")
import jax  # noqa: E402
import jax.numpy as jnp  # noqa: E402


def jax_objective(case: Case, axis: int) -> Callable[..., Any]:
    return jax.value_and_grad(lambda layers, X, T: peers.error(peers.JAX, case, layers, X, T, axis))


def jax_scg(case: Case, axis: int, n_iter: int) -> Callable[..., Any]:
    """Return `mixlet.reference.scg` as one compiled loop."""

    def run(w: Any, X: Any, T: Any) -> Any:
        objective = jax.value_and_grad(
            lambda w: peers.error(peers.JAX, case, peers.split(case, w), X, T, axis)
        )

        def iterate(_: int, state: Any) -> Any:
            w, error, g, p, curvature, damping, success = state
            sigma = 1e-4 / jnp.linalg.norm(p)
            curvature = jax.lax.cond(
                success,
                lambda: p @ (objective(w + sigma * p)[1] - g) / sigma / (p @ p),
                lambda: curvature,
            )
            damping = jnp.where(curvature + damping <= 0, -2 * curvature, damping)
            delta, mu = (curvature + damping) * (p @ p), -p @ g
            trial = w + mu / delta * p
            new_error, new_g = objective(trial)
            ratio = jnp.nan_to_num(2 * delta * (error - new_error) / mu**2, nan=-1e30)
            raised = damping + (curvature + damping) * jnp.minimum(1 - ratio, 10)
            damping = jnp.where(
                ratio >= 0.75, damping / 4, jnp.where(ratio < 0.25, raised, damping)
            )
            new_p = new_g @ (new_g - g) / mu * p - new_g
            moved = trial, new_error, new_g, jnp.where(new_p @ new_g < 0, new_p, -new_g)
            kept = jax.lax.cond(ratio >= 0, lambda: moved, lambda: (w, error, g, p))
            return *kept, curvature, damping, ratio >= 0

        error, g = objective(w)
        return jax.lax.fori_loop(0, n_iter, iterate, (w, error, g, -g, 0.0, 1e-6, True))[1]

    return jax.jit(run)


def jax_adam(case: Case, axis: int, n_epochs: int, batch_size: int) -> Callable[..., Any]:
    objective = jax_objective(case, axis)

    def run(layers: Any, X: Any, T: Any, orders: Any) -> Any:
        def step(state: Any, rows: Any) -> Any:
            w, m, v, t = state
            g = objective(w, *((X[rows], T[rows]) if axis else (X[rows].T, T[rows].T)))[1]
            m = jax.tree.map(lambda m, g: 0.9 * m + 0.1 / batch_size * g, m, g)
            v = jax.tree.map(lambda v, g: 0.999 * v + 0.001 * (g / batch_size) ** 2, v, g)
            rate = 0.003 * jnp.sqrt(1 - 0.999**t) / (1 - 0.9**t)
            w = jax.tree.map(lambda w, m, v: w - rate * m / (jnp.sqrt(v) + 1e-8), w, m, v)
            return (w, m, v, t + 1), None

        zeros = jax.tree.map(jnp.zeros_like, layers)
        final = jax.lax.scan(step, (layers, zeros, zeros, jnp.float32(1)), orders)[0][0]
        return peers.error(peers.JAX, case, final, X, T, 1)

    return jax.jit(run)


def ready(function: Callable[..., Any], *arguments: Any) -> Callable[[], float]:
    on_device = jax.device_put(arguments)
    return lambda: float(function(*on_device))


def measure_scg(case: Case, n_iter: int) -> dict[str, float]:
    net, X, T = case.build("float64")

    def from_python(evaluate: Callable[[], Any]) -> Callable[[], None]:
        """Return a run's evaluations alone, which flatters a peer that Python drives."""
        return lambda: [evaluate() for _ in range(2 * n_iter)]

    expected = mx.train(net.copy(), X, T, max_iter=8).error
    np.testing.assert_allclose(ready(jax_scg(case, 1, 8), net.weights, X, T)(), expected, rtol=1e-6)
    calls = {
        name: from_python(fastest(ways))
        for name, ways in peers.gradient_calls(case, net, X, T).items()
        if "JAX" not in name
    }
    calls["JAX loop"] = fastest(
        [
            ready(jax_scg(case, axis, n_iter), net.weights, *peers.laid_out(X, T, axis))
            for axis in (0, 1)
        ]
    )
    return best_times(
        calls | {"mixlet": lambda: mx.train(net.copy(), X, T, max_iter=n_iter)}, rounds=2
    )


def measure_adam(case: Case, n_epochs: int, batch_size: int) -> dict[str, float]:
    net, X, T = case.build("float32")
    X, T = (array[: len(X) // batch_size * batch_size] for array in (X, T))
    random = np.random.default_rng(0)
    orders = np.concatenate([random.permutation(len(X)) for _ in range(n_epochs)]).reshape(
        -1, batch_size
    )
    theirs = fastest(
        [
            ready(
                jax_adam(case, axis, n_epochs, batch_size),
                peers.split(case, net.weights),
                X,
                T,
                orders,
            )
            for axis in (0, 1)
        ]
    )
    adam = mx.solvers.Adam(0.003, batch_size, schedule="constant")

    def ours() -> float:
        return mx.train(net.copy(), X, T, adam, n_epochs, random_state=0).error

    np.testing.assert_allclose(theirs() / len(X), ours() / len(X), atol=0.2)  # the shuffles differ
    return best_times({"JAX loop": theirs, "mixlet": ours}, rounds=2)


if __name__ == "__main__":
    table = Table("SCG, float64")
    for name, n_iter in ("tiny", 330), ("small", 100), ("medium", 15):
        table.add(f"{name}, {n_iter} iterations", measure_scg(STANDARD[name], n_iter))
    table = Table("Adam, float32")
    for name, n_epochs, size in (
        ("tiny", 300, 32),
        ("small", 50, 64),
        ("medium", 10, 64),
        ("medium", 10, 256),
        ("large", 1, 256),
    ):
        table.add(
            f"{name}, {n_epochs} passes in batches of {size}",
            measure_adam(STANDARD[name], n_epochs, size),
        )

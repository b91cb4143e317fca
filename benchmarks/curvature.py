"""A Hessian-vector product, against JAX's and against our own gradient."""

import numpy as np

import peers
from cases import DTYPES, STANDARD, Case
from timing import Table, best_times, fastest

peers.needs("jax")
import jax  # noqa: E402


def measure(case: Case, dtype: str) -> dict[str, float]:
    net, X, T = case.build(dtype)
    v = np.random.default_rng(1).normal(size=net.n_weights).astype(dtype)
    expected = net.hessian_vector(X, T, v)

    def jax_call(axis: int) -> peers.Evaluate:
        @jax.jit
        def product(w: peers.Layers, v: peers.Layers, X: jax.Array, T: jax.Array) -> peers.Layers:
            gradient = jax.grad(lambda w: peers.error(peers.JAX, case, w, X, T, axis))
            return jax.jvp(gradient, (w,), (v,))[1]

        arguments = jax.device_put(
            (peers.split(case, net.weights), peers.split(case, v), *peers.laid_out(X, T, axis))
        )
        np.testing.assert_allclose(
            peers.join(product(*arguments)), expected, atol=1e-3 * abs(expected).max()
        )
        return lambda: product(*arguments)[0][0].block_until_ready()

    return best_times(
        {
            "JAX jit": fastest([jax_call(0), jax_call(1)]),
            "mixlet": lambda: net.hessian_vector(X, T, v),
            "mixlet, one gradient": lambda: net.error_and_gradient(X, T),
        }
    )


if __name__ == "__main__":
    table = Table("Hessian times a vector")
    for name in "small", "medium":
        for dtype in DTYPES:
            table.add(f"{name}, {dtype}", measure(STANDARD[name], dtype))
